"""Sentences with no `\\holds` whose numbers have changed sides since they were worded.

A build remembers the sides on which it first saw each wording. Git's history tells the rest.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from factpress.base.cache import Memo
from factpress.base.diagnostics import Diagnostic, Failure
from factpress.base.git import Repository
from factpress.base.tree import Committed
from factpress.data.constants import CONSTANTS_FILE
from factpress.render.renderer import render
from factpress.render.rendering import Rendering, Use
from factpress.render.sentences import Sentence, as_worded, sentences
from factpress.results.facts import Facts, facts_at
from factpress.results.record import record_file
from factpress.values.keys import leaves, parts
from factpress.values.value import is_number

Sides = dict[Hashable, tuple[str, str]]  # a number in a wording -> its side, and how it printed
_Number = tuple[Hashable, Sentence, Use, str]  # the last is one of the use's `sides`

FIRST_SEEN = "first-seen"  # a folder of the state
_MOST_COMMITS = 10  # that changed the results
_TURNS = {
    "p": "the p-value was {} and is {}",
    "interval": "the interval was {} and is {}",
    "ratio": "the interval was {} and is {}",
    "end": "this end of the interval was {} and is {}",
    "sign": "it was {} and is {}",
}


@dataclass(frozen=True)
class Reread:
    sentence: str
    file: str
    line: int
    expression: str
    old: str
    new: str
    why: str


def warnings(rendering: Rendering, facts: Facts) -> list[Diagnostic]:
    """One for each turned number. It stays until the sentence is guarded or reworded."""
    project, name = rendering.files.project, rendering.document.name
    if not (numbers := list(_numbers(rendering))):
        return []
    first_seen = Memo[Sides](project, f"{FIRST_SEEN}/{name}")
    seen = first_seen.load() or {}
    if any(identity not in seen for identity, *_ in numbers):
        first_seen.save(seen := _sides(numbers) | seen)
    found_by_tex = [p.name for p in rendering.pieces if p.kind == "enter" and not p.text]
    committed = Memo[Sides](project, f"committed-sides/{name}", found_by_tex)
    seen |= committed.load_or_make(lambda: _in_history(rendering, facts, numbers))
    message = 'reread this sentence: "{sentence}"\n{expression}: {old} -> {new}; {why}'
    hint = f"reword it, or say in a \\{project.commands['holds']} what it needs of the results"
    return [
        Diagnostic(one.file, one.line, message.format(**vars(one)), hint, warning=True, leads=True)
        for one in _turned(seen, numbers)
    ]


def between(old: Rendering, new: Rendering) -> list[Reread]:
    return _turned(_sides(list(_numbers(old))), list(_numbers(new)))


def _turned(then: Sides, numbers: list[_Number]) -> list[Reread]:
    found = {}
    for identity, sentence, use, aspect in numbers:
        now = use.sides[aspect]
        side, text = then.get(identity, (now, ""))
        if side != now:
            change = use.expression, text, use.text, _TURNS[aspect].format(side, now)
            found[id(use)] = Reread(sentence.text, use.file, use.line, *change)
    return list(found.values())


def _sides(numbers: list[_Number]) -> Sides:
    return {identity: (use.sides[aspect], use.text) for identity, _, use, aspect in numbers}


def _numbers(rendering: Rendering) -> Iterator[_Number]:
    """Those of unguarded sentences. The row of a table words nothing."""
    row = r"\s*\|" if rendering.document.is_markdown else r"(?s).*(?<!\\)&"
    unguarded = [
        (one, (*one.latex.split(), *map(_wording, one.values)))
        for one in sentences(rendering)
        if all(rendering.uses[use].kind != "holds" for use in one.uses)
        if not re.match(row, one.latex)
    ]
    repeats = Counter(wording for _, wording in unguarded)
    for sentence, wording in unguarded:
        for place, use in enumerate(as_worded(sentence, rendering)):
            turn = tuple(use.reads) if repeats[wording] > 1 else ()  # of a loop
            for aspect in use.sides:
                yield (wording, place, turn, aspect), sentence, use, aspect


def _wording(use: Use) -> str:
    """A word that the results choose, such as "rose" or "fell", is part of the wording."""
    return use.text if isinstance(use.value, str) else use.expression


def _in_history(rendering: Rendering, facts: Facts, numbers: list[_Number]) -> Sides:
    """The sides in the oldest commit that has each wording, among those just before new results."""
    project, found = rendering.files.project, Sides()
    if not (repository := Repository(project.root)).find():
        return found
    keys = {key for _, _, use, _ in numbers for key in use.reads}
    calculations = (use for _, _, use, _ in numbers if len(use.reads) > 1 or use.has_literal)
    computed = {key for use in calculations for key in use.reads}
    files = [CONSTANTS_FILE, *(record_file("analysis", n) for n in facts.analyses_behind(keys))]
    changes = repository.fields("log", "-z", "--format=%H^", f"-{_MOST_COMMITS}", "--", *files)
    is_edited = repository.ask("diff", "--name-only", "HEAD", "--", *files)
    for commit in filter(None, map(repository.find, ["HEAD", *changes] if is_edited else changes)):
        with suppress(Failure):  # a mistake in an old commit is no concern of this build
            old = facts_at(project.root, commit) or facts
            if _may_have_turned(old, facts, keys, computed):
                tree, facts = Committed(repository, commit), old
                then = _sides(list(_numbers(render(project, rendering.document, old, tree=tree))))
                if not (kept := {one: then[one] for one, *_ in numbers if one in then}):
                    break
                found |= kept
    return found


def _may_have_turned(old: Facts, new: Facts, keys: set[str], computed: set[str]) -> bool:
    """Whether a rendering is worth its time. The `computed` keys go into calculations."""

    def sides(facts: Facts, key: str) -> dict[str, object]:
        values = ((k, one.value) for k, one in leaves(facts.find(key), key))
        edges = (0, new.alpha, 1)
        return {
            k: f"{x:.9g}" if key in computed else [(x < edge, x > edge) for edge in edges]
            for k, x in values
            if is_number(x)
        }

    both = old.records.keys() & new.records.keys()
    alike = {name for name in both if old.records[name].checksum == new.records[name].checksum}
    due = (key for key in keys if parts(key)[0] not in alike or key.endswith((".holm", ".bh")))
    return old.alpha != new.alpha or any(
        sides(old, key) not in ({}, sides(new, key)) for key in due
    )
