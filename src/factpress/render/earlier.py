"""The filter `at`: a result as a git revision has it, or as it was stored where git lacks that.

Only committed records are read, so every clone gets the same and git learns nothing private.
"""

from typing import Any

from factpress.base.cache import REVISION, Memo
from factpress.base.diagnostics import Failure, did_you_mean
from factpress.base.files import digest, encode_text
from factpress.base.git import Repository
from factpress.render.expressions.sandbox import key_named
from factpress.render.expressions.traced import Misuse, Term, Traced
from factpress.render.rendering import Rendering
from factpress.results.facts import facts_at
from factpress.results.partial import Part, is_blank
from factpress.results.record import parse_record
from factpress.values.codec import decode, encode
from factpress.values.keys import walk
from factpress.values.value import as_value


class At:
    """The filter for one rendering. What it gives has a key such as `submitted:trial.n`."""

    def __init__(self, rendering: Rendering) -> None:
        self.rendering, self.project = rendering, rendering.files.project

    def __call__(self, value: Any, revision: Any = None) -> Traced:
        if not (isinstance(revision, str) and revision):
            raise Misuse("at needs a git revision", 'name a tag or a commit: at("submitted")')
        if not (key := key_named(value)):
            raise Misuse("at needs a result's own key", 'put it first: trial.n|at("v1")|digits(1)')
        earlier, name = self.rendering.earlier, f"{revision}:{key}"
        if name not in earlier:
            earlier[name] = self._find(revision, key, name)
        node = decode(earlier[name]["value"])
        return Traced(Traced.result(key, node).node, {name: node}, term=Term(name))

    def _find(self, revision: str, key: str, name: str) -> dict[str, Any]:
        text = self.rendering.files.text(file := self.rendering.earlier_file) or ""
        stored = record.values if (record := parse_record(encode_text(text), file)) else {}
        repository, commits = Repository(self.project.root), self.rendering.commits
        if (asked := REVISION + revision) not in commits:
            commits[asked] = repository.find(revision)
        if not commits[asked] and name in stored:  # as in an archive or a shallow clone
            return dict(stored[name])
        try:
            commit = commits[asked] or repository.require(revision)
        except Failure as failed:
            raise Misuse(failed.diagnostics[0].message, failed.diagnostics[0].hint) from None
        memo = Memo[dict[str, Any]](self.project, f"at/{digest(name)[:20]}", commit)
        return memo.load_or_make(lambda: self._read(revision, commit, key))

    def _read(self, revision: str, commit: str, key: str) -> dict[str, Any]:
        facts = facts_at(self.project.root, commit, whole=False)
        assert facts is not None
        records = [facts.records[name] for name in facts.analyses_behind([key])]
        inside = [node for _, node in walk(facts.nodes.get(key, Part()), key)]
        if any(isinstance(node, Part) or is_blank(as_value(node).value) for node in inside):
            if any(record.lacks_values for record in records):
                message = f"'{revision}' does not hold {key}: it is private, and was not printed"
                raise Misuse(message, "name a value that a document printed then")
            raise Misuse(f"'{revision}' has no key '{key}'", did_you_mean(key, facts.nodes))
        is_private = any(record.is_reduced for record in records)
        return {
            "key": key,
            "revision": revision,
            "private": is_private,
            "value": encode(inside[0], key),
        }
