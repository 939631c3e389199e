"""`summary_table`: the "Table 1" that describes a study's groups."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from factpress.values.result_tables import Table, as_list, detailed_cell, require_frame
from factpress.values.tables import lacking
from factpress.values.value import TeX, Value

_MOST_LEVELS = 20
_NOTE = "Values are n (%), mean (SD), or median and quartiles, among those that are not missing."


def summary_table(
    rows: Any,
    by: str | None = None,
    *,
    columns: Sequence[str] | None = None,
    median: Sequence[str] = (),
    categorical: Sequence[str] = (),
    format: str | Mapping[str, str] | None = None,
    rename: Mapping[str, str | TeX] | None = None,
    overall: bool = True,
    notes: str | TeX | Sequence[str | TeX] = (),
    about: str = "",
) -> Table:
    """Counts with their shares, means or medians, and missing counts, with a column for each group.

    Args:
        rows: A DataFrame with one row for each case.
        by: The column that holds each case's group.
        columns: The columns to describe, in order. The default is all but `by`.
        median: Those that get a median with its quartiles, and not a mean with its SD.
        categorical: Numbers to count by value. Text, booleans and 0/1 are counted in any case.
        format: How means and medians print, for all columns or by name. The default has one
            decimal, or more if the spread needs them.
        rename: A column's label, which is also its name in keys.
        overall: Whether a last column, "Overall", describes all the cases.
        notes: Text or `TeX` for under the table, or a list of them.
        about: What the table shows.
    """
    import pandas as pd

    require_frame(rows, "summary_table")
    names = [x for x in rows.columns if x != by] if columns is None else as_list(columns)
    median, categorical, rename = as_list(median), as_list(categorical), rename or {}
    formats = format if isinstance(format, Mapping) else dict.fromkeys(names, format)
    for name in [*as_list(by), *names, *median, *categorical, *formats, *rename]:
        if name not in rows.columns:
            raise ValueError(lacking("column", name, rows.columns))
    if by is not None and rows[by].isna().any():
        raise ValueError(f"some rows have no '{by}'; drop them, or give them a group with fillna")
    groups = [] if by is None else list(rows.groupby(by, observed=True))
    groups += [("Overall", rows)] if overall or by is None else []
    lines: list[tuple[Any, Any, list[Any]]] = [("Total", "n", [len(x) for _, x in groups])]
    for name in names:
        whole, samples = rows[name].dropna(), [group[name].dropna() for _, group in groups]
        if name in categorical or (name not in median and _is_categorical(whole)):
            found = list(_counts(whole, samples))
        elif whole.infer_objects().dtype.kind not in "iuf" and len(whole):
            raise ValueError(f"'{name}' is not numeric, so it has no median; convert it to numbers")
        else:
            found = [_centre(whole, samples, name in median, formats.get(name))]
        if len(whole) < len(rows):
            found.append(("missing", [group[name].isna().sum() for _, group in groups]))
        lines += [(rename.get(name, name), level, cells) for level, cells in found]
    index = pd.MultiIndex.from_tuples([line[:2] for line in lines])
    frame = pd.DataFrame([line[2] for line in lines], index, [x for x, _ in groups], dtype=object)
    return Table(frame, notes=[_NOTE, *as_list(notes)], about=about)


def _is_categorical(column: Any) -> bool:
    """Names, dates and identifiers are refused, since a row for each would publish them."""
    if (column := column.infer_objects()).dtype.kind in "biuf":
        return bool(column.isin([0, 1]).all())
    if column.nunique() > _MOST_LEVELS or (column.is_unique and len(column) > 2):
        raise ValueError(
            f"'{column.name}' is not numeric, and has {column.nunique()} different values; "
            "leave it out with columns=, convert it to numbers, or name it in categorical="
        )
    return True


def _counts(whole: Any, samples: list[Any]) -> Iterator[tuple[Any, list[Any]]]:
    for level in whole.astype("category").cat.categories:
        cells = []
        for sample in samples:
            count = int((sample == level).sum())
            share = count / len(sample) if len(sample) else None
            cells.append(detailed_cell(count, {"share": Value(share, "percent(1)")}))
        yield ("yes" if level else "no") if isinstance(level, bool) else level, cells


def _centre(whole: Any, samples: list[Any], is_median: bool, format: str | None) -> tuple[str, Any]:
    whole, *samples = (numbers.astype(float) for numbers in (whole, *samples))
    spread = (is_median and whole.quantile(0.75) - whole.quantile(0.25)) or whole.std()
    places = 1 - math.floor(math.log10(spread)) if 0 < spread < 1 else 1  # two digits of it
    cells = []
    for sample in samples:
        quartiles = {"low": sample.quantile(0.25), "high": sample.quantile(0.75)}
        centre = Value(
            sample.median() if is_median else sample.mean(), format or f"digits({places})"
        )
        cells.append(detailed_cell(centre, quartiles if is_median else {"sd": sample.std()}))
    return "median" if is_median else "mean", cells
