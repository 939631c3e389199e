"""Find a sheet's header, and make sure that everything below it is a row of data."""

import re
from collections.abc import Collection
from itertools import pairwise

from factpress.base.diagnostics import failure
from factpress.data.tables.cells import POINT, is_date, is_quantity, is_wording, number_in
from factpress.data.tables.grid import Column, Grid
from factpress.data.tables.sheet import TOP, Sheet, best_header, loosely

SKIP_HINT = "if the header is further down, say how many lines stand above it with skip="
_DELETE_HINT = "delete it: it would count as data"
_NOTE = re.compile(r"[#*†]|(sources?|notes?)\b|\(?\d+ rows?\b", re.IGNORECASE)
_QUALTRICS = '{"ImportId":'  # starts each cell of the last of its three header rows
_SURVEYMONKEY = {"Response", "Open-Ended Response"}
_YEAR = re.compile(r"(1[89]|2[01])\d\d")


def find_grid(
    sheet: Sheet, names: Collection[str], *, search: bool, header_rows: int | None
) -> Grid:
    """The table on a sheet. Without `search`, its header is the first row."""
    if not sheet.rows:
        raise failure(sheet.file, None, "the file has no header and no rows")
    found, top = best_header(sheet.rows, names) if search else (0, 0)
    if search and not found:
        top = _below_titles(sheet)
    header = [cell.strip() for cell in sheet.rows[top]]
    while not header[-1]:
        header.pop()
    below = enumerate(sheet.rows[top + 1 : top + 3], 2)
    qualtrics = (n for n, row in below if all(c.startswith(_QUALTRICS) for c in row if c))
    height = header_rows or next(qualtrics, 1)
    grid = Grid(header, sheet.lines[top], sheet.below(sheet.lines[: top + height][-1]))
    if not grid.sheet.rows:
        raise grid.mistake("there are no rows below the header")
    _check_widths(grid, len(sheet.rows[top]), declared=bool(names))
    _check_for_repeated_header(grid)
    if search and not header_rows and not found and _lacks_header(grid):
        hint = "add a row of names above it, or pass header_rows=1 if these are the names"
        raise grid.mistake("this row looks like data, not names", hint)
    if header_rows != 1:
        _check_for_second_header(grid, height)
    _check_for_note(grid)
    return grid


def _below_titles(sheet: Sheet) -> int:
    """The first row that is no title. A title fills the first cell of its row and no other."""
    filled = [[place for place, cell in enumerate(row) if cell.strip()] for row in sheet.rows[:TOP]]
    margin = min(places[0] for places in filled)
    return next((row for row, places in enumerate(filled) if places != [margin]), 0)


def _lacks_header(grid: Grid) -> bool:
    """Whether the header is like the rows below it."""
    if not grid.header[0] or any(is_wording(column.name) for column in grid.measured):
        return False
    likeness = {_is_like(one.name, one.cells) for one in grid.named if not one.is_measured}
    if likeness - {None} == {True}:
        return True
    numbered = [column for column in grid.measured if is_quantity(column.name)]
    return bool(numbered) and not _are_headings(numbered, is_beside_a_name=False in likeness)


def _are_headings(columns: list[Column], *, is_beside_a_name: bool) -> bool:
    """Whether numbers name the columns of a wide table, as years, dates, weeks or doses do."""
    names = [column.name for column in columns]
    rows = list(zip(*(column.cells[:TOP] for column in columns), strict=True))
    if all(map(is_date, names)):
        return not any(is_date(row[0]) for row in rows)
    unlike = sum(map(_is_unlike_its_cells, columns))
    if all(map(_YEAR.fullmatch, names)):
        in_years = sum(all(map(_YEAR.fullmatch, row)) for row in rows) * 2 > len(rows)
        return not in_years and (len(names) > 1 or unlike > 0)
    steps = [
        number_in(after, POINT) - number_in(before, POINT) for before, after in pairwise(names)
    ]
    is_round = all(len(re.sub(r"\D", "", name).strip("0")) < 3 for name in names)
    is_series = (is_round and unlike * 2 > len(names)) or (len(steps) > 2 and len({*steps}) == 1)
    return bool(steps) and all(step > 0 for step in steps) and (is_beside_a_name or is_series)


def _is_unlike_its_cells(column: Column) -> bool:
    """Whether the number that names a column differs from its cells in size, decimals or unit."""
    name, cells, number = column.name, column.cells[:TOP], number_in(column.name, POINT)
    is_near = any(number / 2 <= number_in(cell, POINT) <= number * 2 for cell in cells)
    has_fewer_decimals = name.isdecimal() and sum(map(str.isdecimal, cells)) * 2 < len(cells)
    return not is_near or has_fewer_decimals or ("%" in name and "%" not in "".join(cells))


def _is_like(text: str, cells: list[str]) -> bool | None:
    """Whether text is one of a column's categories or codes. None if nothing shows it."""
    if text and text in cells and len(set(cells) - {""}) > 1 and len(set(cells)) < len(cells):
        return True
    shape, *others = {re.sub(r"\d+", "0", cell) for cell in cells[:TOP]}
    return None if others or "0" not in shape else shape == re.sub(r"\d+", "0", text)


def _check_for_second_header(grid: Grid, height: int) -> None:
    """Survey tools add a row of questions, and instruments one of units, to `height` known rows."""
    labels, measured = grid.named[0], grid.measured
    for row in range(len(labels.cells) if measured else 1):
        if any(is_quantity(column.cells[row]) for column in measured):
            continue
        cells = {column: column.cells[row] for column in measured}
        # A word that recurs among numbers, such as "refused", is an answer.
        words = {c: x for c, x in cells.items() if c.distinct[x] == 1 and x in c.wordings}
        is_odd = any(len(column.wordings) == 1 or " " in word for column, word in words.items())
        has_no_label = bool(measured) and not labels.cells[row] and labels.distinct[""] == 1
        if row == 0 and height == 1 and len(labels.cells) > 1:
            is_header = has_no_label or _continues_header(grid, is_odd)
        else:
            is_header = has_no_label and is_odd
        if is_header or len(set(words.values())) > 1:
            message = "this row looks like a second row of the header"
            if words:
                message += f": it has {next(iter(words.values()))[:40]!r} in a column of numbers"
            mend = "delete it" if row else f"pass header_rows={height + 1}"
            hint = f"{mend} if it is part of the header, or pass header_rows=1 if it is data"
            raise grid.sheet.mistake([row], message, hint)


def _continues_header(grid: Grid, has_words_above_numbers: bool) -> bool:
    """Whether the first row has questions, units, or the names again in other words."""
    echoes = 0
    for column in grid.named:
        first, *rest = column.cells
        if not column.is_measured and _is_like(first, rest):
            has_words_above_numbers = False  # they are remarks in a row of data, like "withdrew"
        if _is_question(first, rest) or (first in _SURVEYMONKEY and not grid.columns[0].cells[0]):
            return True
        letters = {re.sub(r"[\W\d_]", "", text).casefold() for text in (first, column.name)}
        echoes += len(letters) == 1 and not re.search(r"\d|^$", first) and first not in rest
    return has_words_above_numbers or echoes > 1


def _is_question(text: str, answers: list[str]) -> bool:
    asks = "?" in text[1:] and "?" not in "".join(answers)
    is_long = text.count(" ") > 3 and len(text) > 2 * max(map(len, answers))
    has_choices = len(set(answers)) * 2 <= len(answers)
    return (asks or (is_long and has_choices)) and answers.count("") * 2 < len(answers)


def _check_widths(grid: Grid, written: int, *, declared: bool) -> None:
    """`written` counts the header's cells with the empty ones at its end."""
    named, widths = len(grid.header), set(map(len, grid.sheet.rows))
    for row, cells in enumerate(grid.sheet.rows if widths != {named} else ()):
        spills = "".join(cells[written if declared else named :]).strip()
        # An unquoted separator, as in 1,014, pushes a blank last cell beyond the header's width.
        if len(cells) < named or spills or (len(cells) > written and len(widths) > 1):
            message = f"the header on line {grid.header_line} is {named} wide; this row is "
            hint = "fill in or delete the row"
            if len(cells) > named:
                hint = "name every column, and quote a cell that holds the separator"
            raise grid.sheet.mistake([row], f"{message}{len(cells)}", f"{hint}; {SKIP_HINT}")


def _check_for_repeated_header(grid: Grid) -> None:
    """Files that were joined each bring a header, perhaps with its columns in another order."""
    columns = [column for column in grid.named if column.name]
    spellings = {form(column.name) for column in columns for form in (loosely, str.casefold)}
    for row, label in enumerate(columns[0].cells):
        if label.casefold() not in spellings:
            continue
        # A survey's tick boxes hold their own name or nothing.
        telling = (c.name for c in columns if not c.distinct.keys() <= {c.name, ""})
        names = {loosely(name) for name in telling if not is_quantity(name)}
        needed = names if len(names) > 1 else set(map(loosely, grid.header))
        if names and needed <= set(map(loosely, grid.sheet.rows[row])):
            raise grid.sheet.mistake([row], "this row repeats the header", _DELETE_HINT)


def _check_for_note(grid: Grid) -> None:
    rows, lines = grid.sheet.rows, grid.sheet.lines
    text, *others = (cell.strip() for cell in rows[-1] if cell.strip())
    if len(rows) > 1 and len(grid.named) > 1 and not others:
        is_set_apart = lines[-1] - lines[-2] > 1 and " " in text
        if is_set_apart or _NOTE.match(text):
            raise grid.sheet.mistake([-1], "this row is a note below the table", _DELETE_HINT)
