"""Explain a result, a use or a figure: its value, its code and data, and where it is printed.

`why`, the editor, the audit page and the tinted PDFs all show these.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from factpress.pipeline.door import Door
from factpress.pipeline.ledger import LedgerUse, Pages, constants_of, uses_of
from factpress.render.rendering import Rendering
from factpress.render.sentences import plain_text
from factpress.results.facts import Facts, earlier_nodes
from factpress.results.sweeps import run_name
from factpress.syntax.numerals import Numeral, p_before
from factpress.trace.evidence import Evidence
from factpress.trace.origins import FIGURE, origins_of
from factpress.values.keys import child_key, constants_among, lineage, meaning, members, parts
from factpress.values.tables import format_table
from factpress.values.value import StoredTable, Unprintable, as_value, is_number, is_single
from factpress.writers.text import as_text, write

_LEAST_DIGITS = 4  # two results with fewer are often equal by chance
_MOST_LISTED = 8


class Mention(NamedTuple):
    """A place that prints a result, or leans on it."""

    use: int  # in the explainer's uses
    cell: int | None  # in that use's cells
    role: str  # prints, computes, claims, or equal: it prints another key with the same value


@dataclass
class Explanation:
    name: str
    keys: list[str]
    makers: list[str]  # the origins that made it
    chain: list[str]  # those, and then all that they are built on
    constants: list[str]  # that it reads itself
    text: str = ""  # as it prints; empty for a group of results
    exact: str = ""  # a float before rounding, if that reads differently
    about: str = ""
    members: dict[str, str] = field(default_factory=dict)  # what it holds or reads, in words
    variables: list[str] = field(default_factory=list)  # the template's, with their definitions
    places: list[Mention] = field(default_factory=list)
    figures: list[tuple[str, str]] = field(default_factory=list)  # each with its label
    files: list[str] = field(default_factory=list)  # if it is a figure or a step's output


class Explainer:
    """Of some documents, each with the pages of its uses if TeX has seen it.

    Given a `door`, it knows only what an archive may hold: no other key, and no use on no page.
    """

    def __init__(
        self,
        evidence: Evidence,
        documents: Sequence[tuple[Rendering, Pages]],
        door: Door | None = None,
    ) -> None:
        def may_show(key: str) -> bool:
            return not (door and (door.private or door.earlier)) or bool(door.key(key, "archive"))

        self.facts = facts = evidence.facts
        self.origins, self.constants = origins_of(evidence), constants_of(evidence.project, facts)
        self._earlier = {k: then for one, _ in documents for k, then in one.earlier.items()}
        self._originals = dict(_listed_tests(facts))
        listed = {original for key, original in self._originals.items() if may_show(key)}
        nodes = facts.nodes | earlier_nodes(self._earlier)
        self.nodes = {k: node for k, node in nodes.items() if k in listed or may_show(k)}
        self.uses: list[LedgerUse] = []  # with the original of each key
        self._places: dict[str, list[Mention]] = defaultdict(list)  # by the key that is read
        self._within: dict[str, set[str]] = defaultdict(set)  # the read keys inside each key
        self._printed_values: dict[float, set[str]] = defaultdict(set)
        for use in (use for one, pages in documents for use in uses_of(one, facts, pages)):
            use.keys = [self.original(key) for key in use.keys if may_show(key)]
            for cell in use.cells:
                cell.key = self.original(cell.key)
            if not (door and use.pages == []):
                self._add(use)
        self.in_figures: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for figure in self.origins.values():
            for label, keys in figure.labels.items():
                figure.labels[label] = list(filter(may_show, keys))
                for key in figure.labels[label]:
                    self.in_figures[key].append((figure.producer.name, label))

    def _add(self, use: LedgerUse) -> None:
        number = len(self.uses)
        self.uses.append(use)
        found = [(cell.key, Mention(number, n, "prints")) for n, cell in enumerate(use.cells)]
        found += [(key, Mention(number, None, self._role(use, key))) for key in use.keys]
        for key, place in found:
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
        node, found = self.nodes[key], self._explanation(key, [key], self.makers([key]))
        value = as_value(node)
        if isinstance(value.value, dict | list):
            inner = (child_key(key, name) for name in members(node))
            found.members = {member: self.in_words(member) for member in inner}
        else:
            with suppress(Unprintable):
                found.text = as_text(node) if is_single(node) else write(format_table(value, key))
        found.exact, found.places = _exactly(value.value, found.text), self._places_of(key)
        earlier = filter(None, map(self._earlier.get, lineage(key)))
        dated = (f"As the revision {then['revision']} has it" for then in earlier)
        found.about = ": ".join(filter(None, [*dated, meaning(key, self.nodes)]))
        own = [key, *(child_key(key, part) for part in value.parts())]
        found.figures = list(dict.fromkeys(x for one in own for x in self.in_figures.get(one, ())))
        return found

    def calculation(self, numbers: Sequence[int]) -> Explanation:
        """Of some uses with one expression and text that print no stored result."""
        first = self.uses[numbers[0]]
        keys = list(dict.fromkeys(key for number in numbers for key in self.uses[number].keys))
        found = self._explanation(first.expression, keys, self.makers(keys) or first.analyses)
        if first.kind == "claim":
            verdict = "Holds while" if first.value else "FAILS: it needs"
            found.name, found.about = f'"{plain_text(first.text)}"', f"{verdict} {first.expression}"
        elif first.kind == "waiver":
            found.name, found.text = "typed", plain_text(first.text)
            found.about = f"Not a result: {first.expression}"
        else:
            found.text, found.exact = first.text, _exactly(first.value, first.text)
        found.members, found.variables = {key: self.in_words(key) for key in keys}, first.variables
        found.places = [Mention(number, None, "prints") for number in numbers]
        return found

    def outputs(self) -> Iterator[Explanation]:
        """Of each figure, which has a file for each document, and of each file of a step."""
        for maker, origin in sorted(self.origins.items(), key=lambda item: FIGURE not in item[0]):
            files = {file: [file] for file in origin.outputs}
            if origin.producer.kind == "figure":
                files = {origin.producer.name: origin.outputs}
            for name, own in files.items():
                yield replace(self._explanation(name, [], [maker]), files=own)

    def _explanation(self, name: str, keys: list[str], makers: list[str]) -> Explanation:
        return Explanation(name, keys, makers, self.chain(makers), constants_among(keys))

    def makers(self, keys: Sequence[str]) -> list[str]:
        """The origins that returned these keys. For a cell of a sweep's table, that is its run."""
        runs = {key: self._run_behind(key) for key in keys}
        others = self.facts.analyses_behind(key for key in keys if not runs[key])
        return [*others, *dict.fromkeys(filter(None, runs.values()))]

    def _run_behind(self, key: str) -> str | None:
        """Each row of a sweep's table begins with the point of its run."""
        sweep, *place = parts(key)
        if not (sweep in self.origins and place[1:] and place[1].isdecimal()):
            return None
        table, row = as_value(self.facts.nodes.get(sweep)).value, int(place[1])
        if not (isinstance(table, StoredTable) and row < len(table.rows)):
            return None
        names, cells = self.origins[sweep].grid, table.rows[row]
        point = {name: as_value(cell).value for name, cell in zip(names, cells, strict=False)}
        return run if (run := run_name(sweep, point)) in self.origins else None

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
        return next((key for key in use.keys if self._prints(use, key)), None)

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

    def _role(self, use: LedgerUse, key: str) -> str:
        if use.kind == "claim":
            return "claims"
        word = as_value(self.nodes.get(key)).value
        is_joined = isinstance(word, str) and "join" in use.expression and word in use.text
        return "prints" if use.cells or is_joined or self._prints(use, key) else "computes"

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
