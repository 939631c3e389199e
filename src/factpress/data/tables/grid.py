"""A table as columns of text under their names."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from factpress.base.diagnostics import Failure, did_you_mean, failure
from factpress.data.tables.cells import BLANKS, is_quantity, is_wording
from factpress.data.tables.sheet import Sheet, loosely


@dataclass(eq=False)
class Column:
    sheet: Sheet
    place: int
    name: str

    @cached_property
    def cells(self) -> list[str]:
        return [row[self.place].strip() for row in self.sheet.rows]

    @cached_property
    def distinct(self) -> Counter[str]:
        return Counter(self.cells)

    @cached_property
    def filled(self) -> list[str]:
        """The distinct cells, without the blank one and those like NA."""
        return [text for text in self.distinct if text not in BLANKS]

    @cached_property
    def wordings(self) -> set[str]:
        return set(filter(is_wording, self.distinct))

    @cached_property
    def is_measured(self) -> bool:
        """Whether it mostly holds quantities."""
        sample = self.cells[:: len(self.cells) // 30 + 1]
        return sum(map(is_quantity, sample)) > sum(map(is_wording, sample))

    def refuse(self, texts: Iterable[str], what: str, hint: str) -> None:
        """Fail at the first cell that has one of these texts, if there is any."""
        if wrong := set(texts):
            rows = [row for row, cell in enumerate(self.cells) if cell in wrong]
            cell = repr(self.cells[rows[0]][:60]) if self.cells[rows[0]] else "the empty cell"
            raise self.sheet.mistake(rows, f"column {self.name!r}: {cell} {what}", hint)


@dataclass(frozen=True)
class Grid:
    header: list[str]
    header_line: int
    sheet: Sheet  # the rows below the header, each at least as wide

    @cached_property
    def columns(self) -> list[Column]:
        return [Column(self.sheet, place, name) for place, name in enumerate(self.header)]

    @cached_property
    def named(self) -> list[Column]:
        """The columns with a name, and a first one without that holds row labels."""
        return [one for one in self.columns if one.name or (one.place == 0 and any(one.cells))]

    @cached_property
    def measured(self) -> list[Column]:
        return [column for column in self.named if column.is_measured]

    def column(self, name: str) -> Column:
        """The column of this name, under this spelling. An exact one wins over a loose one."""
        alike = [column for column in self.columns if loosely(column.name) == loosely(name)]
        found = [column for column in alike if column.name == name] or alike
        if len(found) > 1:
            places = f"{found[0].place + 1} and {found[1].place + 1}"
            message = f"columns {places} are both named {name!r}"
            raise self.mistake(message, "rename or delete one of them")
        if not found:
            present = f"the header has: {', '.join(filter(None, self.header))}"
            hint = did_you_mean(name, self.header) or present
            raise self.mistake(f"there is no column {name!r}", hint)
        return found[0] if found[0].name == name else replace(found[0], name=name)

    def without(self, rows: Collection[int]) -> Self:
        sheet = self.sheet
        kept = sorted(set(range(len(sheet.rows))).difference(rows))
        rest, lines = [sheet.rows[row] for row in kept], [sheet.lines[row] for row in kept]
        return replace(self, sheet=replace(sheet, rows=rest, lines=lines))

    def mistake(self, message: str, hint: str = "") -> Failure:
        """One in the header."""
        return failure(self.sheet.file, self.header_line, message, hint)
