"""Read the cells of an .xlsx workbook as text."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Collection
from dataclasses import replace
from decimal import Decimal
from itertools import chain
from typing import Any

from openpyxl import load_workbook

from factpress.base.diagnostics import failure
from factpress.data.tables.cells import is_numeral
from factpress.data.tables.sheet import Sheet, best_header, tidy

# A currency in a cell's format: [$€-407], "$", \£ or $. A bare [$-409] is only a language.
_CURRENCY = re.compile(r"\[\$([^]-]+)|(?<!\[)([$£¥€₹])")


def read_workbook(data: bytes, file: str, names: Collection[str], skip: int, decimal: str) -> Sheet:
    """The only sheet with cells, or the only one with the declared columns."""
    written, epoch = _load_workbook(data, file, computed=False)
    has_formulas = any(c.data_type == "f" for rows in written.values() for r in rows for c in r)
    cells = _load_workbook(data, file, computed=True)[0] if has_formulas else written
    sheets = {title: _sheet(rows, file, decimal) for title, rows in cells.items()}
    tables = {title: sheet.below(skip).rows for title, sheet in sheets.items()}
    found = {title: best_header(rows, names)[0] for title, rows in tables.items() if rows}
    if not found:
        return Sheet(file, [], [])
    best = [title for title in found if found[title] == max(found.values())]
    if len(best) > 1:
        message = f"the table could be on any of the sheets {', '.join(map(repr, best))}"
        hint = "declare columns= that only one sheet has, or save that sheet as its own file"
        raise failure(file, None, message, hint)
    [title] = best
    for formula, cell in zip(chain(*written[title]), chain(*cells[title]), strict=True):
        if formula.data_type == "f" and cell.value is None and cell.data_type != "str":
            message = f"the formula in cell {formula.coordinate} was never computed"
            raise failure(file, formula.row, message, "open it in a spreadsheet and save it")
    _spread_merged(sheets[title], _merged_ranges(data, title), names)
    return replace(sheets[title].below(skip), epoch=epoch)


def _merged_ranges(data: bytes, title: str) -> list[Any]:
    """Only openpyxl's slow, complete reader knows them, so it is used only if there are any."""
    with zipfile.ZipFile(io.BytesIO(data)) as book:
        sheets = (book.read(name) for name in book.namelist() if "worksheets/" in name)
        if not any(b"mergeCell" in sheet for sheet in sheets):
            return []
    with warnings.catch_warnings(action="ignore"):
        ranges = load_workbook(io.BytesIO(data))[title].merged_cells.ranges
    return sorted(ranges, key=lambda merged: (merged.min_col, merged.min_row))


def _spread_merged(sheet: Sheet, ranges: list[Any], names: Collection[str]) -> None:
    """A merged label belongs to each of its rows. A number may be each row's, or their total."""
    rows: dict[int, Any] = dict(zip(sheet.lines, sheet.rows, strict=True))
    margin = min(place for row in sheet.rows for place, cell in enumerate(row) if cell)
    for merged in ranges:
        line, place = merged.min_row, merged.min_col - 1
        spanned = [rows[later] for later in range(line + 1, merged.max_row + 1) if later in rows]
        if not spanned or place >= len(rows.get(line, ())):
            continue
        text = rows[line][place]
        if text and text in sheet.numbers and place != margin:
            above = [row[place] for earlier, row in rows.items() if earlier <= line]
            if not names or best_header([above], names)[0]:
                message = f"the number in {merged.coord} may be each row's, or their total"
                hint = "unmerge the cells and fill in each row, or leave it out of columns="
                raise failure(sheet.file, line, message, hint)
        for row in spanned:
            row[place] = text


def _load_workbook(data: bytes, file: str, *, computed: bool) -> tuple[dict[str, list[Any]], Any]:
    """The rows of each visible sheet, and the epoch."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = load_workbook(io.BytesIO(data), read_only=True, data_only=computed)
            visible: list[Any] = [s for s in book.worksheets if s.sheet_state == "visible"]
            for sheet in visible:
                sheet.reset_dimensions()  # some writers record too small a range
            return {sheet.title: list(sheet.iter_rows()) for sheet in visible}, book.epoch
    except Exception as error:  # a damaged archive fails in zipfile, in XML parsing or in openpyxl
        message = "this is not an .xlsx workbook, or it is damaged"
        raise failure(file, None, message, "save it as .xlsx or CSV") from error


def _sheet(cells: list[Any], file: str, decimal: str) -> Sheet:
    width = max(map(len, cells), default=0)
    rows, lines, numbers = [], [], set[str]()
    for line, row in enumerate(cells, 1):
        texts = [_cell_text(cell, decimal) for cell in row]
        if "".join(texts).strip():
            rows.append(texts + [""] * (width - len(texts)))
            lines.append(line)
            numbers.update(text for text, c in zip(texts, row, strict=True) if c.data_type == "n")
    return Sheet(file, rows, lines, numbers=numbers)


def _cell_text(cell: Any, decimal: str) -> str:
    value = cell.value
    if value is None:
        return ""
    if type(value) is int and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))  # an identifier, shown with its zeros
    if type(value) in (int, float):
        if re.search(r"[0#?][\\ \xa0]*%", cell.number_format):
            return f"{Decimal(repr(value)).scaleb(2):f}%".replace(".", decimal)
        currency = _CURRENCY.search(cell.number_format)
        text = repr(value).replace(".", decimal)
        amount = f"{text} {currency[1] or currency[2]}" if currency else text
        return amount if is_numeral(amount) else text
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return tidy(str(value))
