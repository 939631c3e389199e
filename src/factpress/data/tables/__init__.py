"""Read a table as people and spreadsheets save it, or say where it is ambiguous.

`sheet` or `workbook` reads the cells, `layout` finds the `grid` that they form, `totals` its rows
of sums, and `columns` its types. `cells` knows how numbers and dates are spelled.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from factpress.base.diagnostics import failure

if TYPE_CHECKING:
    from pandas import DataFrame

ZIP_OR_OLD_EXCEL = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    path: str | PathLike[str],
    columns: Mapping[str, Any] | None = None,
    *,
    key: str | Sequence[str] | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    skip: int | None = None,
    header_rows: int | None = None,
    totals: str | None = None,
) -> DataFrame:
    """Read a CSV, TSV or .xlsx file.

    Args:
        path: The file.
        columns: The names to return, each with `str`, `int`, `float`, `bool`, `datetime.date` or
            `datetime.datetime`. `T | None` allows blanks. By default, every column is returned,
            with the type that its cells suggest.
        key: The column or columns that tell rows apart. A blank or repeated key is an error.
        decimal: The decimal mark, "." or ",".
        thousands: The mark that groups digits.
        day_first: Whether 05/03/2024 is in March.
        encoding: The name of a Python codec. Without it, text must be UTF-8, or UTF-16 with a
            byte-order mark.
        skip: The number of lines above the header.
        header_rows: How many rows the header takes. The first gives the names; the others, such as
            the wording of questions or units, are left out.
        totals: "drop" or "keep" the rows that sum up others. By default they are an error.
    """
    from factpress.data.tables.cells import stated_notation
    from factpress.data.tables.columns import ColumnType, Converter, check_key
    from factpress.data.tables.layout import find_grid
    from factpress.data.tables.sheet import decode, read_delimited
    from factpress.data.tables.totals import rows_of_totals

    file = Path(path).as_posix().removeprefix(f"{Path.cwd().as_posix()}/")
    try:
        notation = stated_notation(decimal, thousands)
        kinds = {name: ColumnType.declared(name, kind) for name, kind in (columns or {}).items()}
        if skip is not None and skip < 0:
            raise ValueError("skip= counts the lines above the header, so it cannot be negative")
        if header_rows is not None and header_rows < 1:
            raise ValueError("header_rows= counts the row of names too, so it is at least 1")
        if totals not in (None, "drop", "keep") or day_first not in (None, True, False):
            raise ValueError('totals= is "drop" or "keep", and day_first= is True or False')
        data = Path(path).read_bytes()
    except ValueError as error:
        raise failure(file, None, str(error)) from None
    except OSError as error:
        raise failure(file, None, f"cannot be read: {error.strerror}") from error
    if data.startswith(ZIP_OR_OLD_EXCEL):
        from factpress.data.tables.workbook import read_workbook

        sheet = read_workbook(data, file, kinds, skip or 0, notation.decimal if notation else ".")
    else:
        sheet = read_delimited(decode(data, file, encoding), file, kinds, skip or 0)
    grid = find_grid(sheet, kinds, search=skip is None, header_rows=header_rows)
    if totals != "keep" and (rows := rows_of_totals(grid)):
        if not totals:
            hint = 'pass totals="drop" to leave such rows out, or totals="keep" if they are data'
            raise grid.sheet.mistake(rows, "this row holds totals", hint)
        grid = grid.without(rows)
    frame = Converter(grid, kinds, notation, day_first).frame()
    check_key(frame, grid.sheet, [key] if isinstance(key, str) else list(key or ()))
    return frame
