"""A value inside an expression, with the results that it came from, which are its trace."""

from __future__ import annotations

import copy
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, Token
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

from jinja2 import Undefined

from factpress.results.partial import PRESENCE, SIZE, Part, is_list, need, size_of, unblanked
from factpress.syntax.numerals import Numeral
from factpress.values.dates import Date, moment
from factpress.values.formats import format_value
from factpress.values.keys import Column, child_key, is_year_or_id, members, row_description
from factpress.values.style import DEFAULT, Style
from factpress.values.value import (
    StoredTable,
    TeX,
    TeXName,
    Value,
    as_value,
    is_missing,
    is_number,
    without_markup,
)
from factpress.writers import text

Origins = dict[str, Any]  # key -> the stored result
Variables = dict[str, Origins]  # a definition, "flat = a < b and c" -> what decided its branches
MAPPING_METHODS = ("items", "keys", "values")  # the only methods that an expression can call
GIVE_A_SOURCE = "return it from an analysis, or cite it in data/constants.toml"
# Text that is a number, an amount or a date in all but its type.
_NUMERAL = re.compile(r"\W*(?:[A-Z]+\$|[A-Z]{3} )?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?\W*(?: \w+)?")
_DATE = re.compile(
    r"(?:\d+[-/.] ?\d+[-/.] ?\d+|\d\d?[-/]\d{4}|\d\d?\w*[-. ]+[^\W\d]{3,}[-., ]+\d\d+)\b.*"
    r"|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*[-. ]+(?:\d+\w*,? )?\d{4}\b.*"
)


class Term(NamedTuple):
    """What a number is, so that a claim's operand can be matched with a printed value."""

    name: str  # a key, or a calculation such as "(trial.new - trial.old)"
    factor: float = 1  # the number is this multiple of what `name` gives
    is_rounded: bool = False


class Comparison(NamedTuple):
    outcome: bool
    terms: tuple[str, ...]  # the names of its sides, except a literal's
    keys: tuple[str, ...]  # of all the results on either side


@dataclass
class Evaluation:
    """The setting in which an expression runs, and what it notes on the way."""

    style: Style = DEFAULT
    stand_ins: dict[Term | None, float] = field(default_factory=dict)  # to use for these terms
    decisive: Origins = field(default_factory=dict)  # what decided an `if`, `and` or `or`
    comparisons: list[Comparison] = field(default_factory=list)  # all but those with ==
    variables: Variables = field(default_factory=dict)  # those of the template that it has read

    def note(self, variables: Variables) -> None:
        for written, decisive in variables.items():
            self.variables[written] = self.variables.get(written, {}) | decisive


_evaluation: ContextVar[Evaluation] = ContextVar("evaluation")
current = _evaluation.get


@contextmanager
def evaluating(evaluation: Evaluation) -> Iterator[Evaluation]:
    outer = _evaluation.set(evaluation)
    try:
        yield evaluation
    finally:
        _evaluation.reset(outer)


def begin_definition(_: None) -> Token[Evaluation]:
    """Start separate notes of what is read, for a `set` or an `and` or `or`."""
    return _evaluation.set(replace(current(), decisive={}, variables={}))


def end_definition(begun: Token[Evaluation], value: Any, written: str) -> Any:
    """`value`, with the notes attached. Python's `a and b` gives `b`, with no trace of `a`."""
    inner = current()
    _evaluation.reset(begun)
    current().decisive.update(inner.decisive)
    current().note(inner.variables)
    if not isinstance(value, Traced):
        return value
    _ = value.members  # so that the copy shares them
    inner.note(value.variables)
    named, earlier = copy.copy(value), inner.variables.pop(written, {})
    named.variables = {written: earlier | inner.decisive, **inner.variables}
    return named


class Misuse(Exception):
    """A mistake in an expression, with a hint on how to mend it."""

    def __init__(self, message: str, hint: str) -> None:
        super().__init__(message)
        self.hint = hint


def defined(value: Any) -> Any:
    """The value itself. An unknown key raises its error here."""
    if isinstance(value, Undefined):
        value()  # every operation on it raises
    return value


def _comparison(relation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda left, right: trace(compare(relation, left, right), left, right)


@dataclass(eq=False)
class Traced:
    node: Any
    origins: Origins  # the stored results that it was computed from
    key: str | None = None  # set when this is a stored result itself
    term: Term | None = None
    variables: Variables = field(default_factory=dict)  # the definitions that it came through
    outer: Traced | None = field(default=None, repr=False)  # the result that it is a member of

    @classmethod
    def result(cls, key: str, node: Any) -> Traced:
        """The result stored at `key`. A year or an identifier prints without commas."""
        found, value = cls(node, {key: node}, key, Term(key)), as_value(node)
        if type(value) is Value and not value.format and is_year_or_id(key, value.value):
            return found.formatted("raw")
        return found

    @property
    def value(self) -> Value:
        return as_value(self._whole())

    @property
    def content(self) -> Any:
        return node.value if isinstance(node := self._whole(), Value) else node

    def _whole(self) -> Any:
        """The node, fully loaded and noted as needed, so that a private record keeps it."""
        need(self.key)
        self._note_variables()
        self._complete(self.key or "")
        unblanked(self.node.value if isinstance(self.node, Value) else self.node, self.name)
        return self.node

    def _note_variables(self) -> None:
        if self.variables and (evaluation := current(None)):  # None outside an expression
            evaluation.note(self.variables)

    def _complete(self, wanted: str) -> None:
        if isinstance(self.node, Part):
            self.node = self.origins[self.name] = self.node.whole(wanted)
            vars(self).pop("members", None)

    @property
    def name(self) -> str:
        return self.key or f"a value computed from {', '.join(self.origins)}"

    @cached_property
    def members(self) -> dict[str, tuple[Any, Any]]:
        """Each name and member, by the name as text, so that 2024 and "2024" find the same."""
        return {str(name): (name, node) for name, node in members(self.node).items()}

    def member(self, name: Any) -> Traced | None:
        self._note_variables()
        if isinstance(name, int) and is_list(self.node) and name < 0:
            name += len(self)
        if str(name) not in self.members:
            name = self._meant_by(name)
        if str(name) not in self.members:
            need(self.key and child_key(self.key, name), PRESENCE)
            return None
        name, node = self.members[str(name)]
        if not isinstance(node, Traced):
            key = self.key and child_key(self.key, name)
            node = Traced.result(key, node) if key else self.derived(node)
            node.outer = self
            self.members[str(name)] = name, node  # so that its own members are indexed once
        need(node.key, PRESENCE)
        return node

    def _meant_by(self, name: Any) -> Any:
        """A name that is not at hand may describe a row, be yet to load, or have LaTeX in it."""
        if "=" in str(name) and (rows := self._rows_described(str(name))):
            return rows[0]
        if str(name) not in getattr(self.node, "absent", ()):
            self._complete(child_key(self.key or "", name))
        if str(name) in self.members:
            return name
        for known in self.members if name not in MAPPING_METHODS else ():
            unblanked(known, child_key(self.name, name))  # a withheld name may be the one sought
        label, _ = self.members.get(without_markup(str(name)), (None, None))
        return label if isinstance(label, TeXName) else name

    def _rows_described(self, description: str) -> list[str]:
        """The name of the one row of this column that "task=tag, seed=2" describes, if any."""
        if (table := self.outer) is None:
            return []
        places = {f", {description}".find(f", {name}="): name for name in table.members}
        labels = {name: table.member(name) for at, name in sorted(places.items()) if at >= 0}
        columns = {name: column for name, column in labels.items() if column is not None}
        cells = {n: {str(r): x for r, x in members(c.node).items()} for n, c in columns.items()}
        rows = [
            row
            for row in self.members
            if row_description({name: x.get(row) for name, x in cells.items()}) == description
        ]
        if rows[1:] or (columns and not rows and isinstance(self.node, Column)):
            message = f"{len(rows)} rows of {table.name} have {description}"
            raise Misuse(message, "give the labels of exactly one, as in 'task=tag, seed=2'")
        for column, row in product(columns.values(), rows):
            need(column.key and child_key(column.key, self.members[row][0]))
        return rows

    def derived(self, node: Any) -> Traced:
        return Traced(node, self.origins)

    def formatted(self, format: str) -> Traced:
        return self.printed_as(self.value.in_format(format))

    def printed_as(self, node: Any) -> Traced:
        """The same result in another printed form."""
        return Traced(node, self.origins, self.key, self.term)

    def find_term(self, left: Any, operator: str, right: Any) -> None:
        """Give a term to the outcome of a calculation, if that is a multiple, a sum or a ratio."""
        if operator == "*" and not isinstance(left, Traced):
            left, right = right, left
        a, b = (x.term if isinstance(x, Traced) else Term(str(x)) for x in (left, right))
        if not (a and b) or len(a.name + b.name) > 200:  # a loop could double it at every turn
            return
        if operator in ("*", "/") and is_number(right) and right:
            self.term = a._replace(factor=a.factor * (right if operator == "*" else 1 / right))
        elif operator in "+-" and (a.factor, a.is_rounded) == (b.factor, b.is_rounded):
            self.term = a._replace(name=f"({a.name} {operator} {b.name})")
        elif operator == "/" and not (a.is_rounded or b.is_rounded):
            self.term = Term(f"({a.name} / {b.name})", a.factor / b.factor)

    def pairs(self) -> list[tuple[Traced, Any]]:
        """Each label or place, with its value, item or row."""
        self._whole()
        found = {name: self.member(name) for name, _ in self.members.values()}
        pairs: Iterable[tuple[Any, Any]] = found.items()
        if isinstance(self.content, StoredTable):
            rows = zip(*map(series, found.values()), strict=True)
            named = (self.derived(dict(zip(found, row, strict=True))) for row in rows)
            pairs = zip(self.content.labels, named, strict=False)
        elif not isinstance(self.content, dict | list):
            raise TypeError(f"{self.name} is a single value, not a series")
        return [(self.derived(_label(label)), member) for label, member in pairs]

    def __iter__(self) -> Iterator[Traced]:
        """A mapping's labels, a list's items, a table's rows or, as in pandas, a column's cells."""
        labels = isinstance(self.content, dict) and not isinstance(self.content, Column)
        return (label if labels else member for label, member in self.pairs())

    def __reversed__(self) -> Iterator[Traced]:
        return reversed(list(self))

    def __getitem__(self, part: slice) -> Any:
        """Only slices: Jinja takes every other subscript to the sandbox."""
        if isinstance(self.content, str):
            return self.derived(self.content[part])
        refuse_mapping(self, "[...]")
        labels = [label.content for label, _ in self.pairs()]
        start, stop = plain(part.start) or 0, plain(part.stop) or 0
        seems_labels = start > len(labels) or (stop > len(labels) and stop in labels)
        if seems_labels and not isinstance(self.content, list):
            raise ValueError(f"a slice counts rows, not labels, and there are {len(labels)}")
        return self.derived(list(self)[part])

    def __len__(self) -> int:
        need(self.key, SIZE)
        return size_of(self.node, self.key or "")

    def __bool__(self) -> bool:
        current().decisive.update(self.origins)
        if self.content is None:
            return False
        return bool(len(self) if isinstance(self.content, StoredTable) else comparable(self))

    def __str__(self) -> str:
        return text.write(format_value(self.value, current().style))

    def __index__(self) -> int:
        return operator.index(self.content)

    def __hash__(self) -> int:
        return hash(self.content)

    __eq__ = _comparison(operator.eq)
    __ne__ = _comparison(operator.ne)
    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)


def _label(label: Any) -> Value:
    if isinstance(label, TeXName):
        return TeX(label.latex)
    return Value(label, None if isinstance(label, Date) else "raw")


def plain(value: Any) -> Any:
    """The same data with no trace and no format. An unknown key raises its error here."""
    content = defined(value)
    if isinstance(value, Traced):
        content = value.content
        stand_in = current().stand_ins.get(value.term)
        if stand_in is not None and stand_in != content:  # an equal float could not be an index
            content = stand_in
    if isinstance(content, Value):
        return unblanked(content.value)
    if isinstance(content, list | tuple):
        return [plain(item) for item in content]
    if isinstance(content, dict):
        return {plain(name): plain(item) for name, item in content.items()}
    return unblanked(content)


def comparable(value: Any) -> Any:
    """The plain data. A missing result is refused, since `x != 0` would hold for it."""
    if is_missing(content := plain(value)):
        raise ValueError(f"{_name(value)} is {'None' if content is None else 'NaN'}")
    return content


def compare(relation: Callable[[Any, Any], Any], left: Any, right: Any) -> bool:
    """Compare two values, and refuse a pair that is surely a slip, as a list and a number are."""
    equality = relation in (operator.eq, operator.ne)
    if equality and (left is None or right is None or plain(left) is plain(right) is None):
        return bool(relation(plain(left), plain(right)))
    a, b = comparable(left), comparable(right)
    several = [side for side in (left, right) if not isinstance(plain(side), int | float | str)]
    if several and not (equality and type(a) is type(b)):
        raise TypeError(f"{_name(several[0])} is not a single value; name one, or take min or max")
    refuse_numeral_as_text(a, b)
    _refuse_percentage(left, right)
    _refuse_percentage(right, left)
    a, b = _as_moments(a, b)
    if not equality and isinstance(a, str) and isinstance(b, str):
        _refuse_alphabetical_order(a, b)
    outcome = bool(relation(a, b))
    if relation is not operator.eq:  # noted, to check the claim against the printed numbers
        terms = tuple(x.term.name if x.term else "" for x in (left, right) if isinstance(x, Traced))
        current().comparisons.append(Comparison(outcome, terms, tuple(origins_of([left, right]))))
    return outcome


def _as_moments(a: Any, b: Any) -> tuple[Any, Any]:
    """Two dates as points in time, and any other pair as it is."""
    if (first := moment(a)) and (second := moment(b)):
        if bool(first.tzinfo) != bool(second.tzinfo):
            raise Misuse(f"only one of {a} and {b} has a time zone", "give both one, or neither")
        return first, second
    for date, other in ((a, b), (b, a)):
        if isinstance(date, Date) and re.search(r"\d", str(other)):
            hint = 'write a date as "2024-03-05", or compare its .year, .month or .day'
            raise Misuse(f"{date} is a date and {other!r} is not, so they do not compare", hint)
    return a, b


def _refuse_alphabetical_order(a: str, b: str) -> None:
    """As text, "9" comes after "10". Only digits of equal width, as codes have, sort rightly."""
    if _DATE.fullmatch(a) and _DATE.fullmatch(b):
        hint = "store them as dates: read_table reads them, or use datetime.date"
    elif _NUMERAL.fullmatch(a) and _NUMERAL.fullmatch(b):
        hint = 'store them as numbers, or convert them with |float or |map("float")'
    else:
        return
    codes = [re.fullmatch(r"(\d+)(\.? [^\W\d]+)?", text) for text in (a, b)]
    if not (codes[0] and codes[1] and len(codes[0][1]) == len(codes[1][1])):
        raise Misuse(f"'{a}' and '{b}' are text, which would be put in alphabetical order", hint)


def _refuse_percentage(share: Any, literal: Any) -> None:
    """Refuse `share > 50`: a share that prints as 62.5% is 0.625, so the author means 0.5."""
    is_share = isinstance(share, Traced) and is_number(share.content) and is_percentage(share.node)
    if is_share and is_number(literal) and abs(share.content) <= 1 < abs(literal):
        raise ValueError(
            f"{share.name} is a share, so {literal} means {literal * 100:,g}%; "
            f"write {literal / 100:g}, or multiply the share by 100"
        )


def is_percentage(node: Any) -> bool:
    """Whether its format multiplies it by 100."""
    return str(as_value(node).format).startswith(("percent", "points"))


def refuse_numeral_as_text(a: Any, b: Any) -> None:
    for word, number in ((a, b), (b, a)):
        if isinstance(word, str) and isinstance(number, int | float) and Numeral.parse(word):
            raise TypeError(f"'{word}' is text and {number} is a number, so they do not compare")


def refuse_mapping(value: Any, operation: str) -> None:
    """Jinja iterates over a mapping's labels, so `by_year|max` would give a year, not a value."""
    if isinstance(value, Traced) and type(value.content) is dict:
        raise TypeError(f"write .values(){operation} or .keys(){operation}, to say which you mean")


def _name(value: Any) -> str:
    return value.name if isinstance(value, Traced) else "one side of the comparison"


def origins_of(value: Any) -> Origins:
    if isinstance(value, Traced):
        return value.origins
    items = value.values() if isinstance(value, dict) else value
    if isinstance(value, dict | list | tuple):
        return {key: node for item in items for key, node in origins_of(item).items()}
    return {}


def trace(outcome: Any, *operands: Any) -> Any:
    """`outcome`, as computed from `operands`. From literals alone it stays a literal."""
    if isinstance(outcome, Traced) or not (origins := origins_of(operands)):
        return outcome
    return Traced(list(outcome) if isinstance(outcome, tuple) else outcome, origins)


def series(value: Any) -> list[Any]:
    """The items of a list, or the values of a mapping or of a table's column."""
    if isinstance(value, Traced):
        return [member for _, member in value.pairs()]
    return list(value.values() if isinstance(value, dict) else value)
