"""Everything that a document can print: the stored results, `const` and `tests`."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from factpress.base.files import decode_text
from factpress.base.git import Repository
from factpress.base.settings import Project
from factpress.base.tree import Committed
from factpress.data.constants import CONSTANTS_FILE, Constant, load_constants, parse_constants
from factpress.results.discover import RESERVED_KEYS, Catalogue
from factpress.results.multiplicity import ALPHA, Tests
from factpress.results.partial import NeedsData, Part, opened
from factpress.results.record import (
    FOLDERS,
    Record,
    load_record,
    parse_record,
    record_file,
    whole_of,
)
from factpress.values.codec import decode
from factpress.values.keys import child_key, leaves, lineage, members, parts, walk
from factpress.values.value import PValue, Value, as_value


class Facts(Mapping[str, Any]):
    """Decoded results, by the first part of their key. They may be those of any git revision."""

    def __init__(self, records: Mapping[str, Record], constants: Mapping[str, Constant]) -> None:
        self.records, self.constants = records, constants
        self.stamp = ""  # of all its content, if that is just what the project's files hold
        self._decoded: dict[str, Any] = {}
        self._members: dict[str, dict[str, Any]] = {}  # of each key that `find` has passed
        self._lacks_tests = any(r.withheld.get("tests", []) is None for r in records.values())

    def __iter__(self) -> Iterator[str]:
        return iter([*self.records, *RESERVED_KEYS])

    def __len__(self) -> int:
        return len(self.records) + len(RESERVED_KEYS)

    def __contains__(self, name: object) -> bool:
        return name in self.records or name in RESERVED_KEYS

    def __getitem__(self, name: str) -> Any:
        node = self.light(name)
        return node.load() if isinstance(node, Part) and node.load else node

    def light(self, name: str) -> Any:
        """As `self[name]`, except that what is large is a `Part` that loads when it is needed."""
        if name not in self._decoded:
            if name == "const":
                found = {name: _described(entry) for name, entry in self.constants.items()}
            elif name == "tests":
                found = self.tests.results()
                found = Part(alpha=found["alpha"]) if self._lacks_tests else found
            else:
                found = opened(self.records[name].outline)
            self._decoded[name] = found
        return self._decoded[name]

    def replacing(self, name: str, node: Any) -> Facts:
        """A copy in which one analysis has other results, but the same p-values."""
        other = Facts(self.records, self.constants)
        other.tests, other._decoded = self.tests, {**self._decoded, name: node}
        return other

    def lacks_part_of(self, name: str) -> bool:
        """Whether some of an analysis's results are private, and not at hand."""
        return name in self.records and self.records[name].lacks_values

    def adjusted(self, key: str | None, method: str) -> Value | None:
        """The p-value at `key`, corrected within its family."""
        if self._lacks_tests and key in self.tests.adjusted:
            raise NeedsData(f"{key}.{method}")
        return self.tests.adjusted.get(key or "", {}).get(method)

    def leaves(self) -> Iterator[tuple[str, Value]]:
        """Every single value, with its key, except those inside something large."""
        for name in self:
            yield from leaves(self.light(name), name)

    @cached_property
    def nodes(self) -> dict[str, Any]:
        """Everything that has a key, containers and adjusted p-values too."""
        found = {key: node for name in self for key, node in walk(self[name], name)}
        for key, adjusted in self.tests.adjusted.items():
            found |= {child_key(key, name): value for name, value in adjusted.items()}
        return found

    def find(self, key: str) -> Any:
        """As `nodes.get`, but it decodes only what lies on the way."""
        if not (holders := lineage(key)[:-1]):
            return self.get(key)
        if (outer := holders[-1]) not in self._members:
            inside = members(self.find(outer)) | self.tests.adjusted.get(outer, {})
            self._members[outer] = {child_key(outer, name): x for name, x in inside.items()}
        return self._members[outer].get(key)

    def analyses_behind(self, keys: Iterable[str]) -> list[str]:
        """The analyses that returned these keys. For `tests`, those that returned its p-values."""
        names, families = set(), set()
        for first, *rest in map(parts, keys):
            if first == "tests" and rest != ["alpha"]:
                families.add(rest[1] if len(rest) > 1 and rest[0] == "families" else None)
            elif first in self.records:
                names.add(first)
        tests = self.tests.pvalues.items() if families else ()
        names |= {parts(key)[0] for key, test in tests if families & {None, test.family}}
        return sorted(names)

    @cached_property
    def tests(self) -> Tests:
        # Only a p-value is stored with a family, so other records need not be decoded.
        testing = (n for n, one in self.records.items() if '"family": ' in json.dumps(one.outline))
        values = (leaf for name in testing for leaf in leaves(self.light(name), name))
        unnamed = {
            child_key(name, f"private test {place}"): PValue(p, family=family)
            for name, record in self.records.items()
            for place, (family, p) in enumerate(record.withheld.get("tests") or (), 1)
        }
        named = {key: value for key, value in values if isinstance(value, PValue)}
        return Tests(named | unnamed, self.alpha)

    @property
    def alpha(self) -> Any:
        level = self.constants.get("significance_level")
        return as_value(level.value).value if level else ALPHA


def _described(constant: Constant) -> Any:
    if isinstance(constant.value, list | dict):
        return constant.value
    return replace(as_value(constant.value), about=constant.about)


_latest: dict[str, Facts] = {}


def load_facts(project: Project, catalogue: Catalogue) -> Facts:
    """The same content gives the same object, so that a build decodes its results once."""
    records = load_records(project, "analysis", catalogue.analyses)
    constants = load_constants(project.root)
    content = repr([[(name, record.checksum) for name, record in records.items()], constants])
    facts = _latest.get(content) or Facts(records, constants)
    _latest.clear()
    _latest[content], facts.stamp = facts, content
    return facts


def load_records(project: Project, kind: str, names: Iterable[str]) -> dict[str, Record]:
    """The records on disk, however old. One that is missing or edited is left out."""
    return {name: record for name in names if (record := load_record(project.root, kind, name))}


def facts_at(root: Path, revision: str = "HEAD", *, whole: bool = True) -> Facts | None:
    """The facts at a git revision. None where there is no git, repository or such revision."""
    if not (commit := Repository(root).find(revision)):
        return None
    constants = Committed(Repository(root), commit).read(CONSTANTS_FILE) or b""
    records = records_at(root, commit, "analysis", whole=whole)
    return Facts(records, parse_constants(decode_text(constants)))


def records_at(root: Path, commit: str, kind: str, *, whole: bool = True) -> dict[str, Record]:
    """The records of analyses or of figures. One that had been edited is left out.

    With `whole`, a private one is replaced by its whole record, if this machine still has that.
    """
    tree = Committed(Repository(root), commit)
    names = sorted(n.removesuffix(".json") for n in tree.children(FOLDERS[kind]))
    records = {}
    for name in names:
        file = record_file(kind, name)
        if record := parse_record(tree.read(file) or b"", f"{commit[:7]}:{file}"):
            records[name] = (whole and whole_of(root, kind, name, record)) or record
    return records


def earlier_nodes(earlier: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """What the filter `at` read, and all that is inside it, by keys such as v1:trial.n."""
    return {k: x for name, then in earlier.items() for k, x in walk(decode(then["value"]), name)}
