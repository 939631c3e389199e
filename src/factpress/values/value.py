"""What an analysis returns: values that know how to print and what they mean."""

from __future__ import annotations

import copy
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, combinations
from typing import Any, Self

from factpress.values.options import MOST_PLACES, Format, parse_format
from factpress.values.rounding import Unprintable as Unprintable
from factpress.values.rounding import as_decimal, default_places, places_apart

_MARKUP = re.compile(
    r"\\(?:text)?color\{[^{}]*\}|\\(?:text|math)[a-z]{2}(?![a-z])"
    r"|\\(?:text|emph|mbox|underline|bm|boldsymbol|ensuremath|bf|it|sc|bfseries|itshape|scshape)\b"
    r"|\\[()]|[\\{}$]"
)


@dataclass(frozen=True)
class Value:
    """A result with its default format and its meaning.

    Args:
        value: A number, text, True or False, or a DataFrame.
        format: How it prints unless the document says otherwise, such as "percent(1)". For a
            DataFrame, one format for all its numbers, or a mapping from column names to formats.
        about: What it means, in a few words. `factpress why` and the audit page show it.
    """

    value: Any
    format: str | Mapping[Any, str] | None = None
    about: str = ""
    # The other numbers that belong to it: an interval's "low" and "high", a "spread", and the "p"
    # that earns its stars; a mean's "sd" and a count's "share". A sentence prints those in
    # `shown`, and a table all of them.
    details: Mapping[str, Value] = field(default_factory=dict, init=False, repr=False, hash=False)
    shown: tuple[str, ...] = field(default=("value",), init=False, repr=False)
    is_bold: bool = field(default=False, init=False, repr=False)  # by a filter; never stored

    def __post_init__(self) -> None:
        # Checked here so that the error points at the line of the analysis that has the mistake.
        for spec in self.format.values() if isinstance(self.format, Mapping) else [self.format]:
            if spec is not None:
                parse_format(spec)

    @property
    def parsed_format(self) -> Format | None:
        return parse_format(self.format) if isinstance(self.format, str) else None

    def changed(self, **fields: Any) -> Self:
        """A copy with other fields. Unlike `dataclasses.replace`, it keeps the details."""
        other = copy.copy(self)
        vars(other).update(fields)
        return other

    def in_format(self, format: str) -> Value:
        """A p-value stays one in any format, so that it is never rounded across a threshold."""
        if self.shown == ("p",):
            raise Unprintable("stars alone take no format")
        other = self.changed(format=format)
        if "spread" in self.shown:  # a later format is for both numbers
            spread = self.details["spread"].changed(format=None)
            other = other.changed(details={**self.details, "spread": spread})
        is_p = type(self) is Value and is_pvalue(self) and is_number(self.value)
        return PValue(self.value).changed(**vars(other)) if is_p and 0 <= self.value <= 1 else other

    def parts(self) -> dict[str, Value]:
        """Its numbers, by the names that end their keys. One with no format takes the value's."""
        if not self.details:
            return {}
        format = self.format
        with suppress(Unprintable):  # a missing end is reported where it is printed
            if not format and "low" in self.details:
                needed = self.places_needed(usual := self.usual_places())
                format = f"digits({needed})" if usual < needed <= MOST_PLACES else None
        parts = {"value": Value(self.value, about=self.about), **self.details}
        return {name: x if x.format else x.changed(format=format) for name, x in parts.items()}

    def usual_places(self) -> int:
        """The decimals that give three digits of the number, and of its interval's farther end."""
        ends = [self.details[end].value for end in ("low", "high") if end in self.details]
        farther = max(ends, key=lambda end: abs(end or 0), default=self.value)
        return max(default_places(self.value), default_places(farther))

    def places_needed(self, places: int) -> int:
        """The fewest decimals, from `places` up, at which its numbers do not mislead.

        None of them prints as zero, the number and its interval's ends all differ, and an interval
        that excludes 1, which is no effect for a ratio, does not seem to reach it.
        """
        own = {name: x.value for name, x in self.details.items() if not x.format}
        ends = [own[end] for end in ("low", "high") if end in own]
        pairs = [*combinations([self.value, *ends, 0], 2), (own.get("spread", 0), 0)]
        if ends and None not in ends and not ends[0] <= 1 <= ends[-1]:
            pairs += [(end, 1) for end in ends]
        return places_apart(pairs, places)


@dataclass(frozen=True)
class TeX(Value):
    r"""A label that the analysis's author wrote in LaTeX, such as `TeX(r"$\beta_1$")`.

    It is not a `str`, so pandas keeps it as it is. Text from data should never be put in one.

    Args:
        value: The LaTeX, as it would stand in a paragraph. It is not escaped.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.value, str):
            raise TypeError(f"TeX takes text, not {self.value!r}")
        code = re.sub(r"\\[^A-Za-z]", "", self.value)
        depths = [0, *accumulate((mark == "{") - (mark == "}") for mark in code)]
        if min(depths) < 0 or depths[-1] or code.count("$") % 2:
            raise ValueError(f"the braces or dollar signs of TeX({self.value!r}) do not pair up")
        # A % would hide the rest of the document's line, and the others are a lost backslash.
        if "%" in code or re.search(r"[\a\b\f\r\t\v]", code):
            raise ValueError(f'TeX({self.value!r}) needs a raw string, r"...", with \\% for a %')

    def __str__(self) -> str:
        return str(self.value)

    # pandas sorts labels, among which there may be plain text.
    def __lt__(self, other: object) -> bool:
        return str(self) < str(other)

    def __gt__(self, other: object) -> bool:
        return str(self) > str(other)


class TeXName(str):
    """What a key calls a label that is LaTeX."""

    latex: str


def without_markup(latex: str) -> str:
    r"""Ours for \textbf{Ours}, and beta_1 for $\beta_1$."""
    return " ".join(_MARKUP.sub("", re.sub(r"~|\\[ ,;\\]", " ", latex)).split())


@dataclass(frozen=True, init=False)
class Estimate(Value):
    """A point estimate with its interval. It prints as 0.42 [0.31, 0.53].

    Args:
        value: The point estimate. A document reads it alone as `KEY.value`.
        low: The interval's lower end, `KEY.low`.
        high: Its upper end, `KEY.high`, which cannot be below `low`.
        format: How all three numbers print, such as "percent(1)".
        about: What it means, such as "Odds ratio, 90% CI". APA style prints the level named here.
    """

    low: Any = None
    high: Any = None

    def __init__(
        self, value: Any, low: Any, high: Any, format: str | None = None, about: str = ""
    ) -> None:
        if low is not None and high is not None and low > high:
            raise ValueError(f"an interval cannot run from {low} down to {high}")
        super().__init__(value, format, about)
        details = {"low": Value(low, about=about), "high": Value(high, about=about)}
        vars(self).update(low=low, high=high, details=details, shown=("value", *details))


@dataclass(frozen=True)
class PValue(Value):
    """The p-value of one test. Every one that an analysis returns is counted in `tests`.

    Args:
        value: The p-value, from 0 to 1.
        format: How it prints. It is never rounded across 0.001, 0.01 or 0.05.
        about: What was tested.
        family: Tests of one family are corrected together, giving `KEY.holm` and `KEY.bh`.
            The default is the analysis's name.
    """

    format: str | None = "pvalue"
    family: str = field(default="", kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.value <= 1:
            raise ValueError(f"a p-value lies between 0 and 1, and this one is {self.value}")


@dataclass(frozen=True)
class StoredTable:
    """A DataFrame as a record holds it. The fields after `levels` are its layout."""

    header: list[Any]  # the name of each level of the row labels, and then of each column
    rows: list[list[Any]]  # the labels, and then the cells: `Value`s, bare numbers or text
    levels: int  # how many labels a row starts with
    heads: list[list[Any]] = field(default_factory=list)  # each column's labels, if it has several
    grouped: bool = False  # an outer row label is printed only where it changes
    tex: list[str] = field(default_factory=list)  # the labels and notes that are LaTeX
    best: dict[str, str] = field(default_factory=dict)  # "max" or "min", by column name
    best_per: str = ""  # "row" or "group", if cells do not compete with their whole column
    second: bool = False  # the runner-up is underlined
    highlight: list[str] = field(default_factory=list)  # the names of the rows that are shaded
    star_levels: list[float] | None = None  # None for the usual ones
    notes: list[str] = field(default_factory=list)
    stacked: bool = False  # a spread or an interval stands under its number, not beside it
    footer: int = 0  # how many of the last rows stand below a rule of their own
    positions: list[int] = field(default_factory=list)  # unprinted row numbers, if out of order
    # Only a document's filters set these two, so they are never stored.
    form: str = ""  # "long" or "rows"
    picked: list[Any] = field(default_factory=list)  # its rows' names in the whole table

    @property
    def layout(self) -> dict[str, Any]:
        """The fields of the layout that are set."""
        defaults = list(vars(StoredTable([], [], 0)).items())[3:]
        return {name: vars(self)[name] for name, usual in defaults if vars(self)[name] != usual}

    @property
    def columns(self) -> list[Any]:
        return self.header[self.levels :]

    @property
    def labels(self) -> list[Any]:
        """Each row's position, its label, or its labels joined."""
        if not self.levels:
            return self.positions or list(range(len(self.rows)))
        levels = [self.named([row[level] for row in self.rows]) for level in range(self.levels)]
        joined = (" ".join(map(str, labels)) for labels in zip(*levels, strict=True))
        return levels[0] if self.levels == 1 else list(joined)

    def named(self, labels: list[Any]) -> list[Any]:
        """Labels as a key calls them. LaTeX loses its markup, unless two would then be alike."""
        plain = {label: TeXName(without_markup(label)) for label in self.tex if label in labels}
        counts = Counter(plain.get(label, label) for label in set(labels))
        for label, name in plain.items():
            name.latex = label
        return [plain[x] if plain.get(x) and counts[plain[x]] == 1 else x for x in labels]

    @cached_property
    def row_names(self) -> list[Any]:
        """What a key calls each row: its label, with its number if another row has that label."""
        counts = Counter(labels := self.labels)
        return self.picked or [
            label if counts[label] == 1 else f"{label} (row {number})"
            for number, label in enumerate(labels, 1)
        ]

    def places(self, kind: str, name: Any) -> list[int]:
        """Where the "row" or "column" of this name is, or else all that have it at some level."""
        if kind == "row":  # with no index, a first column of text labels the rows
            names = self.row_names
            levels = [row[: self.levels or int(isinstance(row[0], str))] for row in self.rows]
        else:
            names, levels = self.named(self.columns), self.heads or [[x] for x in self.columns]
        if exact := [place for place, own in enumerate(names) if str(own) == str(name)]:
            return exact
        spellings = (map(str, labels + self.named(labels)) for labels in levels)
        return [place for place, own in enumerate(spellings) if str(name) in own]

    def part(self, rows: Sequence[int], columns: Sequence[int]) -> StoredTable:
        """The rows and columns at these places, with the layout that applies to them."""
        kept = [*range(self.levels), *(self.levels + column for column in columns)]
        header = [self.header[place] for place in kept]
        in_foot, labels = [row >= len(self.rows) - self.footer for row in rows], self.labels
        return replace(
            self,
            header=header,
            rows=[[self.rows[row][place] for place in kept] for row in rows],
            heads=[self.heads[column] for column in columns] if self.heads else [],
            best={name: rule for name, rule in self.best.items() if name in map(str, header)},
            footer=sum(in_foot) if in_foot == sorted(in_foot) else 0,  # if its rows are still last
            positions=[] if self.levels else [labels[row] for row in rows],
            picked=[self.row_names[row] for row in rows],
        )

    def cells_by_column(self, format: str | Mapping[Any, str] | None) -> list[list[Value]]:
        """The labels and cells under each header. A number with no format takes the table's."""
        columns = []
        for place, name in enumerate(self.header):
            cells = [as_value(row[place]) for row in self.rows]
            shared = format.get(str(name)) if isinstance(format, Mapping) else format
            for row, cell in enumerate(cells):
                if place < self.levels:
                    cells[row] = cell.changed(format="raw")
                elif is_number(cell.value) and shared and not cell.format:
                    is_default = self.stacked and shared == "digits(3)"  # of `regression_table`
                    cells[row] = cell.changed(format=revealing(cell, 3) if is_default else shared)
            columns.append(cells)
        return columns


def revealing(term: Value, places: int) -> str:
    """So many decimals, or a format with more if those would hide a coefficient or its error."""
    with suppress(Unprintable):  # a missing number is reported where it is printed
        parts = [term, *(part for name, part in term.details.items() if name != "p")]
        size = max(abs(as_decimal(part.value)) for part in parts)
        if 0 < size < 1e-6:
            return "sci(2)"
        places = term.places_needed(max(places, 1 - size.adjusted()) if size else places)
    return f"digits({places})"


def as_value(node: Any) -> Value:
    return node if isinstance(node, Value) else Value(node)


def is_single(node: Any) -> bool:
    """Whether a result is one value or estimate, and not a mapping, list or table."""
    content = node.value if isinstance(node, Value) else node
    return not isinstance(content, dict | list | StoredTable)


def is_missing(content: Any) -> bool:
    """None, or the NaN that pandas puts in an empty cell."""
    return content is None or (isinstance(content, float) and math.isnan(content))


def unrounded(node: Any) -> Any:
    """A value as plain data: an estimate is [value, low, high], and a table a list of rows."""
    value = as_value(node)
    if isinstance(value.value, StoredTable):
        return [list(map(unrounded, row)) for row in value.value.rows]
    parts = value.parts()
    if value.details:
        parts = {name: parts[name] for name in ("value", *value.shown) if name != "p"}
    if len(parts) > 1:
        return [part.value for part in parts.values()]
    return None if is_missing(value.value) else value.value


def is_pvalue(value: Value) -> bool:
    return isinstance(value, PValue) or str(value.format).startswith("pvalue")


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
