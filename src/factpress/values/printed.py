"""A value as it prints: a small tree, which each writer turns into its own format."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal

Look = Literal["", "unbroken", "italic", "upright", "bold", "underline", "superscript", "raw"]


@dataclass(frozen=True)
class Text:
    """Words, which a writer escapes."""

    text: str


@dataclass(frozen=True)
class Markup:
    """A label that its author wrote in LaTeX. Other formats show its source."""

    text: str


@dataclass(frozen=True)
class Digits:
    whole: str  # with the marks between thousands
    fraction: str = ""  # with the decimal mark

    @property
    def text(self) -> str:
        return self.whole + self.fraction


@dataclass(frozen=True)
class Symbol:
    """Characters that a format adds. In punctuation, ~ is a space at which no line breaks."""

    text: str
    role: Literal["sign", "relation", "unit", "stars", "p", "punctuation"] = "punctuation"


@dataclass(frozen=True)
class Group:
    """Nodes in a row. "unbroken" ones stay on one line, and "raw" ones are for a program."""

    parts: tuple[Printed, ...]
    look: Look = ""
    number: float | None = None  # if it is one number, what a reader takes that to be


@dataclass(frozen=True)
class Cell:
    content: Printed
    is_aligned: bool = False  # on the decimal mark
    rank: Look = ""  # "bold" for the best, and "underline" for the runner-up
    is_highlighted: bool = False  # its whole row is shaded
    behind: tuple[Printed, ...] = ()  # stars, a spread, a share or quartiles
    below: Printed | None = None  # a standard error or an interval
    is_repeat: bool = False  # an outer row label that the row above has too, so it is left blank
    key: str = ""  # empty for a row's label
    value: Any = None  # before rounding

    def ranked(self, node: Printed) -> Printed:
        """Its number or a part of that, in the look of its rank."""
        return Group((node,), self.rank) if self.rank else node

    @property
    def inline(self) -> Group:
        """All of it on one line."""
        content = self.ranked(self.content)
        return Group((content, *self.behind, *([Symbol(" "), self.below] if self.below else [])))


@dataclass(frozen=True)
class Grid:
    """A printed table."""

    alignment: str  # l, c or r for each column
    header: list[Printed]  # each column's whole name
    heads: list[list[Printed]]  # each column's label at every level
    sections: list[list[list[Cell]]]  # groups of rows, with a rule between them
    notes: list[Printed]
    form: str  # "long" breaks across pages, and "rows" is the body alone
    is_part: bool = False  # of a larger table

    @property
    def rows(self) -> list[list[Cell]]:
        return [row for section in self.sections for row in section]

    def spans(self, level: int) -> Iterator[tuple[Printed, int]]:
        """The labels of one level of the header, each with the number of columns under it."""
        for labels, columns in groupby(head[: level + 1] for head in self.heads):
            yield labels[-1], len(list(columns))


Printed = Text | Markup | Digits | Symbol | Group | Grid
NOTHING = Text("")


def leaves(node: Printed) -> list[Printed]:
    """The nodes that are no groups, in reading order."""
    if isinstance(node, Group):
        return [leaf for part in node.parts for leaf in leaves(part)]
    return [node]


def roles(node: Printed) -> list[str]:
    """For each leaf, its role if it is a symbol, and otherwise its kind, such as "digits"."""
    return [x.role if isinstance(x, Symbol) else type(x).__name__.lower() for x in leaves(node)]


def is_words(node: Printed) -> bool:
    """Whether it is only text, which a formula must not set in italics."""
    return set(roles(node)) in ({"text"}, {"markup"})


def is_raw(node: Printed) -> bool:
    """Whether a program may have to read it, or it ends a row, so nothing can stand around it."""
    return node.form == "rows" if isinstance(node, Grid) else getattr(node, "look", "") == "raw"


def is_long(node: Printed) -> bool:
    return isinstance(node, Grid) and node.form == "long"


def unboxed(node: Printed) -> list[Printed]:
    """Like `leaves`, but a group that is set in a box or a font of its own stays whole."""
    if isinstance(node, Group) and node.parts and node.look in ("", "raw"):
        return [leaf for part in node.parts for leaf in unboxed(part)]
    return [node]


def has_marks(node: Printed) -> bool:
    """Whether a mark other than a decimal point stands where a program would meet it."""
    digits = (x for x in unboxed(node) if isinstance(x, Digits))
    return any(x.whole.strip("0123456789") or x.fraction.strip(".0123456789") for x in digits)


def is_bare_numeral(node: Printed) -> bool:
    """Whether any program reads it rightly as a number."""
    text = "".join(getattr(part, "text", "?") for part in unboxed(node))
    return text.lstrip("+-").replace(".", "").isdecimal() and not has_marks(node)
