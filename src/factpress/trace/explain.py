"""Explain a result, a use or a figure: its value, its code and data, and where it is printed.

`why`, the editor, the audit page and the tinted PDFs all show these. Nothing here reads a file.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from factpress.pipeline.ledger import Ledger, LedgerProducer, LedgerUse
from factpress.render.sentences import plain_text
from factpress.results.facts import Facts, earlier_nodes
from factpress.results.fingerprints import PATH_KINDS, describe
from factpress.results.record import RUN_MARK
from factpress.results.steps.scripts import is_script
from factpress.syntax.numerals import Numeral, p_before
from factpress.trace.runs import accepted_in_words, run_behind, runs_in_words, with_runs
from factpress.values.keys import child_key, constants_among, lineage, meaning, members, parts
from factpress.values.tables import format_table
from factpress.values.value import StoredTable, Unprintable, as_value, is_number, is_single
from factpress.writers.text import as_text, write

FIGURE = "figure:"  # before a figure's name among the origins, since an analysis may share it

_LEAST_DIGITS = 4  # two results with fewer are often equal by chance
_MOST_LISTED = 8
# Kinds of input that have a field of their own, or that tell a reader nothing.
_NO_CONDITIONS = (
    "sources constants results labels code settings patterns caches written over".split()
)


class Mention(NamedTuple):
    """A place that prints a result, or leans on it."""

    use: int  # in the ledger's uses
    cell: int | None  # in that use's cells
    role: str  # prints, computes, claims, or equal: it prints another key with the same value


@dataclass(frozen=True)
class DataFile:
    name: str  # its pin's, or else its path
    path: str
    sha256: str
    credit: str = ""  # with the licence


@dataclass(frozen=True)
class Origin:
    """An analysis, a step or a figure's function, with what it read."""

    name: str
    title: str
    producer: LedgerProducer
    takes: list[str]  # the analyses and steps whose results or files it took
    scripts: list[str]  # of a step
    data: list[DataFile]
    constants: list[str]
    conditions: list[str]  # its other inputs in words, such as a variable's name or an absent file
    labels: dict[str, list[str]]  # a figure's, each with the keys that `show` was given for it
    runs: str  # of a sweep, in words
    accepted: list[str]  # each change that it was not rerun for, in words


@dataclass(frozen=True)
class Explanation:
    name: str
    makers: list[str]  # the origins that made it
    chain: list[str]  # those, and then all that they are built on
    text: str = ""  # as it prints; empty for a group of results
    exact: str = ""  # a float before rounding, if that reads differently
    about: str = ""
    members: dict[str, str] = field(default_factory=dict)  # what it holds or reads, in words
    variables: list[str] = field(default_factory=list)  # the template's, with their definitions
    keys: list[str] = field(default_factory=list)
    constants: list[str] = field(default_factory=list)  # that it reads itself
    places: list[Mention] = field(default_factory=list)
    figures: list[tuple[str, str]] = field(default_factory=list)  # each with its label
    files: list[str] = field(default_factory=list)  # if it is a figure or a step's output


class Explainer:
    """It knows only the results whose keys `may_show` accepts."""

    def __init__(
        self, ledger: Ledger, facts: Facts, may_show: Callable[[str], bool] = lambda _: True
    ) -> None:
        self.ledger, self.uses, self.facts = ledger, ledger.uses, facts
        self.origins = {
            prefix + name: _origin(name, producer, ledger, may_show)
            for prefix, producers in (("", ledger.analyses), (FIGURE, ledger.figures))
            for name, producer in producers.items()
        }
        self._originals = dict(_listed_tests(facts))
        listed = {original for key, original in self._originals.items() if may_show(key)}
        nodes = facts.nodes | earlier_nodes(ledger.earlier)
        self.nodes = {k: node for k, node in nodes.items() if k in listed or may_show(k)}
        self._places: dict[str, list[Mention]] = defaultdict(list)  # by the key that is read
        self._within: dict[str, set[str]] = defaultdict(set)  # the read keys inside each key
        self._printed_values: dict[float, set[str]] = defaultdict(set)
        for number, use in enumerate(self.uses):
            for place, cell in enumerate(use.cells):
                self._add(self.original(cell.key), Mention(number, place, "prints"))
            for key in use.keys:
                word = as_value(self.nodes.get(key)).value
                is_joined = isinstance(word, str) and "join" in use.expression and word in use.text
                role = "prints" if use.cells or is_joined or self._prints(use, key) else "computes"
                role = "claims" if use.kind == "claim" else role
                self._add(self.original(key), Mention(number, None, role))
        self.in_figures: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for figure in self.origins.values():
            for label, keys in figure.labels.items():
                for key in keys:
                    self.in_figures[key].append((figure.name, label))

    def _add(self, key: str, place: Mention) -> None:
        self._places[key].append(place)
        for outer in lineage(key)[:-1]:
            self._within[outer].add(key)
        if place.role == "prints" and (value := self._distinctive(key)):
            self._printed_values[value].add(key)

    def use(self, number: int) -> Explanation:
        """Of the stored result that one of `uses` prints, or else of its calculation or claim."""
        use = self.uses[number]
        key = use.keys[0] if use.cells and len(use.keys) == 1 else self.printed_key(use)
        found = self.result(key) if key and key in self.nodes else self.calculation([number])
        return replace(found, variables=use.variables)

    def result(self, key: str) -> Explanation:
        node, makers = self.nodes[key], self.makers([key])
        content = as_value(node).value
        labelled = [key, *(child_key(key, part) for part in as_value(node).parts())]
        is_group = isinstance(content, dict | list)
        inner = [child_key(key, name) for name in members(node) if is_group]
        text = as_text(node) if is_single(node) else ""
        with suppress(Unprintable):
            text = text if is_group or is_single(node) else write(format_table(as_value(node), key))
        earlier = filter(None, map(self.ledger.earlier.get, lineage(key)))
        dated = (f"As the revision {then['revision']} has it" for then in earlier)
        return Explanation(
            name=key,
            makers=makers,
            chain=self.chain(makers),
            text=text,
            exact=_exactly(content, text),
            about=": ".join(filter(None, [*dated, meaning(key, self.nodes)])),
            members={member: self.in_words(member) for member in inner},
            keys=[key],
            constants=constants_among([key]),
            places=self._places_of(key),
            figures=list(
                dict.fromkeys(x for one in labelled for x in self.in_figures.get(one, ()))
            ),
        )

    def calculation(self, numbers: Sequence[int]) -> Explanation:
        """Of some uses with one expression and text that print no stored result."""
        first = self.uses[numbers[0]]
        keys = list(dict.fromkeys(key for number in numbers for key in self.uses[number].keys))
        makers = self.makers(keys) or first.analyses
        name, text, about = first.expression, first.text, ""
        if first.kind == "claim":
            verdict = "Holds while" if first.value else "FAILS: it needs"
            name, text, about = f'"{plain_text(text)}"', "", f"{verdict} {name}"
        elif first.kind == "waiver":
            name, text, about = "typed", plain_text(text), f"Not a result: {name}"
        return Explanation(
            name=name,
            makers=makers,
            chain=self.chain(makers),
            text=text,
            exact=_exactly(first.value, text),
            about=about,
            members={key: self.in_words(key) for key in keys},
            variables=first.variables,
            keys=keys,
            constants=constants_among(keys),
            places=[Mention(number, None, "prints") for number in numbers],
        )

    def outputs(self) -> Iterator[Explanation]:
        """Of each figure, which has a file for each document, and of each file of a step."""
        for name, figure in self.ledger.figures.items():
            makers = [FIGURE + name]
            yield Explanation(name, makers, self.chain(makers), files=list(figure.outputs))
        for name, step in self.ledger.analyses.items():
            for file in step.outputs:
                yield Explanation(file, [name], self.chain([name]), files=[file])

    def makers(self, keys: Sequence[str]) -> list[str]:
        """The origins that returned these keys. For a cell of a sweep's table, that is its run."""
        runs = {key: run_behind(key, self.facts, self.ledger.analyses) for key in keys}
        others = self.facts.analyses_behind(key for key in keys if not runs[key])
        return [*others, *dict.fromkeys(filter(None, runs.values()))]

    def chain(self, names: Iterable[str]) -> list[str]:
        """Some origins, then those that they took from, and so on."""
        chain = [name for name in names if name in self.origins]
        for name in chain:  # the loop also visits what it appends
            chain += [taken for taken in self.origins[name].takes if taken not in chain]
        return chain

    def original(self, key: str) -> str:
        """The test that a cell of `tests.table` lists. Any other key is its own original."""
        return self._originals.get(key, key)

    def printed_key(self, use: LedgerUse) -> str | None:
        """The stored result that a use prints as it is, rather than computing something from it."""
        return next((self.original(key) for key in use.keys if self._prints(use, key)), None)

    def in_words(self, key: str) -> str:
        """A result as it prints, or the first few of those in it."""
        node = self.nodes.get(key, "no longer stored")
        if is_single(node):
            return as_text(node)
        inner = list(members(node).values())
        texts = [as_text(one) if is_single(one) else "…" for one in inner[:_MOST_LISTED]]
        return f"[{', '.join(texts)}{', …' if inner[_MOST_LISTED:] else ''}]"

    def holder(self, key: str) -> str | None:
        """The estimate or statistic that `key` is a part of. An adjusted p-value is no part."""
        for outer in lineage(key)[-2:-1]:
            node = self.nodes.get(outer, [])
            if is_single(node) and any(key == child_key(outer, name) for name in members(node)):
                return outer
        return None

    def table_labelled_by(self, key: str) -> str | None:
        """The table of which `key` is a row's label."""
        for outer in lineage(key)[-3:-2]:
            if isinstance(table := as_value(self.nodes.get(outer)).value, StoredTable):
                columns = table.named(table.header)[: table.levels]
                return outer if parts(key)[-2] in map(str, columns) else None
        return None

    def _prints(self, use: LedgerUse, key: str) -> bool:
        shown = use.value[0] if isinstance(use.value, list) and use.value else use.value
        node = self.nodes.get(key, [])
        return use.kind == "value" and is_single(node) and shown == as_value(node).value

    def _places_of(self, key: str) -> list[Mention]:
        """In the order of the documents. A table that prints many parts of `key` comes once."""
        holder = self.holder(key)
        found = [
            place._replace(role="computes")
            if other == holder and self._omits(place, key)
            else place
            for other in self._overlapping(key)
            for place in self._places.get(other, [])
        ]
        if not is_single(self.nodes.get(key)):
            found = [place._replace(cell=None) for place in found]
        for outer in lineage(key)[:-1]:  # a claim about a series is one about each of its items
            found += [place for place in self._places.get(outer, []) if place.role == "claims"]
        if table := self.table_labelled_by(key):  # it is printed with its row, or by a loop
            row, label = parts(key)[-1], as_text(self.nodes[key])
            found += [
                Mention(place.use, None, "prints")
                for other in self._overlapping(table)
                for place in self._places.get(other, [])
                if (place.cell is not None and parts(other)[-1] == row)
                or self.uses[place.use].text == label
            ]
        direct = {place[:2] for place in found}
        for other in self._equals(key):
            printing = (place for place in self._places[other] if place.role == "prints")
            found += [p._replace(role="equal") for p in printing if p[:2] not in direct]
        return sorted(set(found), key=lambda place: (place.use, place.cell or 0, place.role))

    def _omits(self, place: Mention, key: str) -> bool:
        """Whether a place prints `key`'s holder without it: an interval alone, or stars for a p."""
        use = self.uses[place.use]
        text = use.text if place.cell is None else use.cells[place.cell].text
        states_p = any(p_before(text, numeral.start) for numeral in Numeral.find(text))
        omits = {"value": re.match(r"(.*CI )?\[", text), "p": not states_p}
        return place.role == "prints" and bool(omits.get(parts(key)[-1]))

    def _overlapping(self, key: str) -> set[str]:
        inner = self._within.get(key, set())
        if is_single(self.nodes.get(key)):
            inner = {other for other in inner if self.holder(other) == key}
        return {key, self.holder(key) or key, *inner}

    def _distinctive(self, key: str) -> float | None:
        """Its value, if two results are unlikely to share that by chance, as they may a year."""
        value = as_value(self.nodes.get(key))
        if not is_number(value.value) or str(value.format).startswith("raw"):
            return None
        numeral = Numeral.parse(f"{value.value:.12g}")
        is_long = numeral and len(numeral.digits.rstrip("0")) >= _LEAST_DIGITS
        return float(value.value) if is_long else None

    def _equals(self, key: str) -> Iterator[str]:
        """The printed keys with this one's value, where one of the two analyses took the other."""
        if value := self._distinctive(key):
            own = set(self.facts.analyses_behind([key]))
            for other in self._printed_values.get(value, set()) - self._overlapping(key):
                theirs = set(self.facts.analyses_behind([other]))
                if own.intersection(self.chain(theirs)) or theirs.intersection(self.chain(own)):
                    yield other


def _origin(
    name: str, recorded: LedgerProducer, ledger: Ledger, may_show: Callable[[str], bool]
) -> Origin:
    producer = with_runs(recorded, ledger.analyses)
    inputs, data, conditions = defaultdict(dict, producer.inputs), [], []
    scripts = list(inputs["code"]) if producer.kind == "step" else []
    for pin, checksum in inputs["sources"].items():
        source = ledger.sources.get(pin)
        credit = f"{source.credit}. Licence: {source.licence}" if source else ""
        data.append(DataFile(pin, source.path if source else pin, checksum, credit))
    pinned = {file.path for file in data}
    for kind in (kind for kind in producer.inputs if kind not in _NO_CONDITIONS):
        for read in (read for read in inputs[kind] if read not in pinned):
            if (seen := inputs[kind][read]) is None and kind in PATH_KINDS:
                conditions.append(f"the absence of {read}")
            elif producer.kind == "step" and kind in ("files", "notebooks") and is_script(read):
                scripts.append(read)
            elif kind in ("files", "unnamed") and seen != "folder":
                data.append(DataFile(read, read, seen))
            else:
                conditions.append(describe(kind, read))
    taken = dict.fromkeys([*inputs["results"], *producer.after])
    called = name if RUN_MARK in name else f"{name}()"
    return Origin(
        name=name,
        title=f"step {name}" if producer.kind == "step" else called,
        producer=producer,
        takes=[other for other in taken if other in ledger.analyses],
        scripts=scripts,
        data=data,
        constants=[constant for constant in inputs["constants"] if constant in ledger.constants],
        conditions=conditions,
        labels={
            label: [] if keys is True else list(filter(may_show, keys))
            for label, keys in inputs["labels"].items()
        },
        runs=runs_in_words(recorded, ledger.analyses),
        accepted=accepted_in_words(name, recorded, ledger.analyses),
    )


def _exactly(content: object, text: str) -> str:
    bare = text.replace(",", "").replace("−", "-")
    is_rounded = isinstance(content, float) and repr(content) not in (bare, f"{bare}.0")
    return repr(content) if is_rounded else ""


def _listed_tests(facts: Facts) -> Iterator[tuple[str, str]]:
    """Each number of the built-in tables of tests, with the key that it repeats.

    There are no such tables where private p-values are withheld.
    """
    families = facts.tests.families
    tables = {child_key("tests.families", name): keys for name, keys in families.items()}
    tables["tests"] = [key for keys in families.values() for key in keys]
    for group, tests in tables.items() if "tests.table" in facts.nodes else ():
        columns = members(facts.nodes[f"{group}.table"])
        for column, ending in {"p": "", "Holm": ".holm", "BH": ".bh"}.items():
            for row, test in zip(columns[column], tests, strict=True):
                yield child_key(f"{group}.table.{column}", row), test + ending
