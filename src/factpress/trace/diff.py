"""What today's documents print, against what they would print from a revision's results."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from operator import attrgetter
from typing import Any

from factpress.base.diagnostics import Failure
from factpress.base.git import Repository
from factpress.base.settings import Document, Project
from factpress.pipeline import rereading
from factpress.pipeline.documents import current_build
from factpress.render.rendering import Rendering, Use
from factpress.render.sentences import plain_text
from factpress.results.facts import Facts, facts_at, load_records, records_at
from factpress.results.partial import BLANK
from factpress.results.record import RESULTS_FOLDER, Record, load_tracked, output_checksums
from factpress.trace.evidence import Evidence
from factpress.trace.pairing import Turn, pair_turns, turns_of
from factpress.values.keys import lineage, parts
from factpress.writers.text import NamedCell

# The word for each kind of input that is listed, in the order of the list.
_INPUT_KINDS = {
    "sources": "source",
    "files": "file",
    "unnamed": "file",
    "folders": "folder",
    "variables": "variable",
    "constants": "constant",
    "code": "code",
    "notebooks": "code",
}
_Records = Mapping[str, Record]
_Inputs = dict[tuple[str, str], dict[str, Any]]  # by word and name, each reader's fingerprint
_COMMAND = attrgetter("file", "offset")  # both sides are today's text


@dataclass(frozen=True)
class Location:
    document: str
    file: str
    line: int
    pages: list[int] | None  # None when they are not known


@dataclass(frozen=True)
class NumberChange:
    """A printed value that differs. `old` or `new` is None on the side that does not print it."""

    expression: str
    keys: list[str]
    cell: tuple[str, str] | None  # in a table: the row and the column
    old: str | None
    new: str | None
    places: list[Location] = field(default_factory=list, compare=False)
    old_keys: list[str] | None = None  # if the place printed other keys, as `max` may


@dataclass(frozen=True)
class ClaimChange:
    """A claim whose verdict differs. It is None on the side that does not make the claim."""

    expression: str
    sentence: str
    old: bool | None
    new: bool | None
    places: list[Location] = field(default_factory=list, compare=False)


@dataclass(frozen=True)
class InputChange:
    kind: str
    name: str
    change: str  # added, removed or changed
    read_by: list[str]


@dataclass
class Difference:
    """Its fields are those of `diff --format json`."""

    revision: str
    commit: str
    numbers: list[NumberChange] = field(default_factory=list)
    claims: list[ClaimChange] = field(default_factory=list)
    unseen: int = 0  # values that moved too little to print differently
    figures: dict[str, str] = field(default_factory=dict)  # file -> added, removed or changed
    inputs: list[InputChange] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what could not be compared
    outputs: dict[str, str] = field(default_factory=dict)  # as `figures`, for the steps' files
    reread: list[rereading.Reread] = field(default_factory=list)
    format: int = 1


def compare(project: Project, revision: str = "HEAD") -> Difference:
    """Compare the results on disk with a revision's. Build first: that refreshes them and pages."""
    root, commit = project.root, Repository(project.root).require(revision)
    today, difference = Evidence(project), Difference(revision, commit)
    old, new = facts_at(root, commit) or Facts({}, {}), today.facts
    if new.records and not old.records:
        difference.notes.append(f"{revision} has no results in {RESULTS_FOLDER}/, so all is new.")
    unseen, found = set[str](), dict[str, NumberChange | ClaimChange]()
    for document in sorted(project.documents.values(), key=lambda document: not document.default):
        for before, after, place in _pairs(today, document, old, difference):
            for identity, change in _differences(before, after, unseen):
                places = found.setdefault(repr(identity), change).places
                # One that is built on request often repeats another, and has no pages to add.
                repeats = any((seen.file, seen.line) == (place.file, place.line) for seen in places)
                if place not in places and (document.default or place.pages or not repeats):
                    places.append(place)
    difference.numbers = [change for change in found.values() if isinstance(change, NumberChange)]
    difference.claims = [change for change in found.values() if isinstance(change, ClaimChange)]
    difference.unseen = len(unseen)

    figures = load_records(project, "figure", today.catalogue.figures)
    difference.figures = _changed_files("figure", records_at(root, commit, "figure"), figures)
    difference.outputs = _changed_files("step", old.records, new.records)
    # Private inputs are compared in their tracked form, which is all that the revision has.
    then, now, catalogue = {}, {}, today.catalogue
    for kind, names in (("analysis", catalogue.analyses), ("figure", catalogue.figures)):
        then[kind] = records_at(root, commit, kind, whole=False)
        now[kind] = {name: one for name in names if (one := load_tracked(root, kind, name))}
    difference.inputs = _input_changes(_inputs(then, old), _inputs(now, new))
    return difference


def _pairs(
    today: Evidence, document: Document, old: Facts, difference: Difference
) -> Iterator[tuple[Turn | None, Turn | None, Location]]:
    """Each of a document's uses with old and new results. The rest goes to `difference`."""
    if (rendering := today.render(document)).stops:
        raise Failure(*(stop.diagnostic for stop in rendering.stops))
    then, earlier = _replay(today, document, old)
    turned = rereading.between(earlier, rendering)
    difference.reread += [one for one in turned if one not in difference.reread]
    difference.notes += [
        f"{stop.file}:{stop.line}: with the old results, the rest of this file cannot be "
        f"evaluated ({stop.message}), so it is not compared."
        for stop, _ in earlier.stops
    ]
    built = current_build(today.project, document, today.catalogue)
    pages = dict(zip(map(id, rendering.uses), built.pages if built else (), strict=False))
    now = turns_of(filter(_is_evaluated, rendering.uses), today.facts, _COMMAND)
    for before, after in pair_turns(turns_of(then, old, _COMMAND), now):
        use = next(filter(None, (after, before))).use
        had_keys = (key in old.nodes and key in today.facts.nodes for key in use.reads)
        if earlier.stops and not before and all(had_keys):
            continue  # perhaps not new: the old rendering stopped before it
        printed_on = pages.get(id(use)) if after else []
        yield before, after, Location(document.name, use.file, use.line, printed_on)


def _differences(
    old: Turn | None, new: Turn | None, unseen: set[str]
) -> Iterator[tuple[object, NumberChange | ClaimChange]]:
    """What prints differently, each after what identifies it in a document of any style.

    A value that moved and prints the same is added to `unseen`.
    """
    turn = next(filter(None, (new, old)))
    if (use := turn.use).kind == "holds":
        verdicts = (old.use.value if old else None, new.use.value if new else None)
        if verdicts[0] != verdicts[1]:
            claim = ClaimChange(use.expression, plain_text(use.text), *verdicts)
            yield claim, claim
        return
    then, now, keys = _printed(old), _printed(new), list(use.reads)
    old_keys = list(old.use.reads) if old and new and old.subject != new.subject else None
    old_keys = None if any(BLANK in key for key in old_keys or ()) else old_keys
    for cell in {**now, **then}:
        before, after = then.get(cell), now.get(cell)
        if not (before and after and before.text == after.text):
            texts = (before.text if before else None, after.text if after else None)
            what = (use.expression, keys, cell or turn.cell)
            values = [(one.value,) if one else None for one in (before, after)]
            yield (what, values, old_keys), NumberChange(*what, *texts, old_keys=old_keys)
        elif repr(before.value) != repr(after.value):  # NaN is not equal to itself
            unseen.add(repr((sorted(use.reads), cell, before.value, after.value)))


def _printed(turn: Turn | None) -> Mapping[tuple[str, str] | None, NamedCell | Use]:
    """A table's cells by row and column, or else the use itself under None."""
    if turn is None or (use := turn.use).value == []:  # a table with no rows
        return {}
    if not use.cells:
        return {None: use}
    return {(cell.row, cell.column): cell for cell in use.cells.values()}


def _is_evaluated(use: Use) -> bool:
    """Whether it is a value or a claim that met no error. Waivers do not depend on results."""
    return use.kind != "typed" and use.value is not None


def _replay(today: Evidence, document: Document, old: Facts) -> tuple[list[Use], Rendering]:
    """A document's uses with the old results, and its fullest rendering with them.

    A block that needs a result which did not exist yet would end its file, and hide every
    number after it. So that result is borrowed from today's, and whatever reads it is left out.
    """
    facts, new = _Borrowing(old), today.facts
    longest: dict[tuple[str, int], list[Use]] = {}  # the uses of each command
    while True:
        rendering = today.render(document, facts)
        commands = defaultdict(list)
        for use in filter(facts.is_old, filter(_is_evaluated, rendering.uses)):
            commands[_COMMAND(use)].append(use)
        for command, uses in commands.items():
            longest[command] = max(longest.get(command, []), uses, key=len)
        wanted = new.nodes.keys() & {stop.unknown_key for stop in rendering.stops}
        if not [key for key in sorted(wanted) if facts.borrow(key, new.nodes[key])]:
            return [use for uses in longest.values() for use in uses], rendering


class _Borrowing(Facts):
    """Old facts, to which some of today's results can be added."""

    def __init__(self, old: Facts) -> None:
        super().__init__(old.records, old.constants)
        self.tests, self.borrowed = old.tests, set[str]()

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or name in self.borrowed

    def borrow(self, key: str, node: Any) -> bool:
        """Add a result at the top level or to a mapping. False if it belongs anywhere else."""
        holder, name = lineage(key)[-2:-1], parts(key)[-1]
        parent: Any = self.nodes.get(holder[0]) if holder else self._decoded
        if key in self.borrowed or not isinstance(parent, dict):
            return False
        parent[int(name) if re.search(r"\[-?\d+]$", key) else name] = node
        self.borrowed.add(key)
        return True

    def is_old(self, use: Use) -> bool:
        """Whether a use reads nothing that was borrowed."""
        pairs = product(self.borrowed, use.reads)
        return not any(key in lineage(read) or read in lineage(key) for key, read in pairs)


def _changed_files(kind: str, old: _Records, new: _Records) -> dict[str, str]:
    def checksums(records: _Records) -> dict[str, str]:
        return {f: x for one in records.values() for f, x in output_checksums(kind, one).items()}

    return _changes(checksums(old), checksums(new))


def _inputs(records: Mapping[str, _Records], facts: Facts) -> _Inputs:
    """`records` are those of analyses and of figures."""
    inputs: _Inputs = defaultdict(dict)
    for producer, named in records.items():
        for name, record in named.items():
            reader = f"{'step' if record.step else producer}:{name}"
            if record.step:
                inputs["step", name][""] = record.step
            for kind, word in _INPUT_KINDS.items():
                for read, fingerprint in record.inputs.get(kind, {}).items():
                    if fingerprint is not None:
                        inputs[word, read][reader] = fingerprint
    for name, constant in facts.constants.items():
        inputs["constant", name][""] = constant.stored
    return dict(inputs)


def _input_changes(old: _Inputs, new: _Inputs) -> list[InputChange]:
    def has_changed(name: tuple[str, str]) -> bool:
        """Fingerprints are compared reader by reader: that of code covers only what one ran."""
        then, now = old[name], new[name]
        if readers := then.keys() & now.keys():
            return any(then[reader] != now[reader] for reader in readers)
        return name[0] != "code" and not any(seen in then.values() for seen in now.values())

    order = [*_INPUT_KINDS.values(), "step"]
    changes = [
        InputChange(name[0], name[1], change, sorted(filter(None, new.get(name) or old[name])))
        for name, change in _changes(old, new).items()
        if change != "changed" or has_changed(name)
    ]
    return sorted(changes, key=lambda change: order.index(change.kind))


def _changes(old: Mapping[Any, Any], new: Mapping[Any, Any]) -> dict[Any, str]:
    return {
        name: "added" if name not in old else "removed" if name not in new else "changed"
        for name in sorted({*old, *new})
        if old.get(name) != new.get(name)
    }
