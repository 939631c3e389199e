"""Find the rows that sum up other rows. Since Total is also a company, the numbers decide."""

import re
from functools import cached_property
from typing import Any

import numpy as np

from factpress.data.tables.cells import COMMA, POINT, number_in
from factpress.data.tables.grid import Column, Grid
from factpress.data.tables.sheet import TOP

_TOTAL = (
    "tota(?:ls?|le|al|lt|ux)|summ[ae]|(?:ins)?gesamt|suma|razem|celkem|összesen|yhteensä|toplam"
    "|итого|всего|合計|合计"
)
_MEAN = "mean|average|avg|mittelwert|durchschnitt|moyenne|m[eé]dia|promedio"
# A short label, and no number. Its group is its kind, from the surest kind down.
_LABEL = re.compile(
    r"(?![-\d.,]+$|.{40}|(?:\S+ ){4})(?:"
    r"(?P<certain>(?:grand |sub-?)totals?:?|zwischensumme|gesamtergebnis|total général)"
    rf"|(?P<total>(?:{_TOTAL})\s*(?:\(.*\))?:?)"
    rf"|(?:.*[ (_-])?(?:(?P<sum>{_TOTAL}|sum|ergebnis)|(?P<all>all|overall|combined)"
    rf"|(?P<mean>{_MEAN})|(?P<median>median))\b.*|(?P<blank>))",
    re.IGNORECASE,
)
_ANY_WORD = re.compile(f"{_TOTAL}|{_MEAN}|sum|ergebnis|all|combined")


def rows_of_totals(grid: Grid) -> list[int]:
    labelled = [_labelled_rows(column, column is grid.named[0]) for column in grid.named]
    table, found = _Table(grid), list[int]()
    for kind in _LABEL.groupindex:
        for rows in (by_kind[kind] for by_kind in labelled if kind in by_kind):
            if kind == "certain" or table.are_totals(rows, found, kind):
                found += rows
            elif rows[-1] == table.last and table.are_totals([table.last], found, kind):
                found.append(table.last)
    return sorted(set(found)) or list(filter(table.is_sum_beyond_chance, {0, table.last}))


def _labelled_rows(column: Column, is_first: bool) -> dict[str | None, list[int]]:
    """A column's rows that are named like totals, by the group of `_LABEL` that matches."""
    has_word = _ANY_WORD.search("\n".join(column.distinct).lower())  # far quicker than each cell
    suspects = column.distinct.keys() - {""} if has_word else set()
    if is_first and "" in column.distinct:
        suspects.add("")
    kinds = {label.string: label.lastgroup for label in map(_LABEL.fullmatch, suspects) if label}
    rows: dict[str | None, list[int]] = {}
    for row, cell in enumerate(column.cells if kinds else ()):
        if cell in kinds:
            rows.setdefault(kinds[cell], []).append(row)
    return rows


class _Table:
    def __init__(self, grid: Grid) -> None:
        self.grid, self.last = grid, len(grid.sheet.rows) - 1

    @cached_property
    def columns(self) -> list[tuple[list[str], Any]]:
        """Each column of quantities: its cells, and their numbers in either notation."""
        columns = []
        for column in self.grid.measured:
            may_have_comma = re.search(r",|\.\d{3}\b", "\n".join(column.distinct))
            ways = [POINT, COMMA] if may_have_comma else [POINT]
            read = ({cell: number_in(cell, way) for cell in column.distinct} for way in ways)
            numbers = [list(map(by_cell.get, column.cells)) for by_cell in read]
            columns.append((column.cells, np.array(numbers)))
        return columns

    def are_totals(self, rows: list[int], found: list[int], kind: str) -> bool:
        """Whether they sum up all other rows, or else most of them their own run of rows."""
        stops = np.unique([-1, *rows, *found, self.last + 1])
        others = np.setdiff1d(np.arange(self.last + 1), stops)
        if not len(others):
            return False
        is_at_an_end = rows in ([0], [self.last])
        if kind == "total" and is_at_an_end and not self._is_exceeded(rows[0], others):
            # It may hold weighted means, which no sum can confirm.
            return bool(re.search(r"\d", "".join(self.grid.sheet.rows[rows[0]])))
        is_middle = kind in ("mean", "median")
        if (is_at_an_end or not is_middle) and self._agree(rows, others, kind):
            return True
        agreeing = 0
        for row, at in zip(rows[:TOP], np.searchsorted(stops, rows), strict=False):
            above, below = np.arange(stops[at - 1] + 1, row), np.arange(row + 1, stops[at + 1])
            runs = [above] if is_middle else [above, below]
            agreeing += any(self._agree([row], run, kind) for run in runs)
        return agreeing * 2 > len(rows[:TOP])

    def is_sum_beyond_chance(self, row: int) -> bool:
        """Whether a row with any label, such as World, is the others' sum to three digits."""
        sample = slice(1, -1, self.last // 10 + 1)  # spares reading every number
        is_large = (
            number_in(column.cells[row], way)
            >= np.nansum([number_in(cell, way) for cell in column.cells[sample]])
            > 0
            for column in self.grid.measured
            for way in (POINT, COMMA)
        )
        if self.last < 3 or not any(is_large):
            return False
        others = np.delete(np.arange(self.last + 1), row)
        cells = self._agreeing([row], others, "sum")
        digits = "".join(re.sub(r"\D", "", cell).strip("0") for cell in cells if "%" not in cell)
        return len(digits) >= 3 and self._agree([row], others, "sum")

    def _is_exceeded(self, row: int, others: Any) -> bool:
        """Whether a column of counts has a larger number in another row, so this is no total."""
        return any(
            "%" not in cells[row]
            and (numbers % 1 == 0).all()
            and numbers[row] < max(numbers[others])
            for cells, (numbers, *_) in self.columns
        )

    def _agree(self, rows: list[int], parts: Any, kind: str) -> bool:
        """One column that agrees is enough for rows named Total. Others need half of them."""
        agreeing = len(self._agreeing(rows, parts, kind))
        filled = sum(not np.isnan(numbers[:, rows[0]]).all() for _, numbers in self.columns)
        return agreeing > 0 and (kind == "total" or agreeing * 2 >= filled)

    def _agreeing(self, rows: list[int], parts: Any, kind: str) -> list[str]:
        """The first row's cells in the columns where `rows` add up to a summary of `parts`."""
        agreeing, is_last = {}, rows == [self.last]
        for place, (cells, readings) in enumerate(self.columns):
            decimals = re.search(r"[.,](\d+)", cell := cells[rows[0]])
            slack = 0.501 * 10.0 ** -len(decimals[1]) if decimals else 0
            for numbers in readings:
                own, given = numbers[rows].sum(), numbers[parts][np.isfinite(numbers[parts])]
                # Among a few small whole numbers, one is too easily the sum or mean of others.
                is_telling = bool(is_last or decimals or len(given) > 2)
                if kind in ("total", "sum", "all") or (kind == "blank" and is_telling):
                    share = 0.04 if kind == "total" else 1e-12  # a total may be out of date
                    is_sum = np.isclose(given.sum(), own, share, slack * len(given) ** 0.5)
                    if is_sum and np.count_nonzero(given) > 1:
                        agreeing[place] = cell
                is_named = kind in ("mean", "median") and len(rows) == 1 and is_telling
                if (is_last or is_named) and kind != "sum" and len(set(given)) > 1:
                    middle = np.median(given) if kind == "median" else given.mean()
                    if abs(middle - own) <= (slack or (0.501 if is_named and is_last else 1e-9)):
                        agreeing[place] = cell
        return list(agreeing.values())
