"""The tables that an analysis makes of DataFrames: `Table`, and `summary_table`, a "Table 1"."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from factpress.values.tables import lacking
from factpress.values.value import PValue, TeX, Value, as_value

_MOST_LEVELS = 20
_NOTE = "Values are n (%), mean (SD), or median and quartiles, among those that are not missing."


@dataclass(frozen=True, init=False)
class Table(Value):
    """A table of results, with spreads, stars, the best cells in bold, and notes.

    Args:
        value: A DataFrame. Column levels become spanning headers, and row levels groups.
        format: One format for all its numbers, or a mapping from column names to formats.
        spread: A DataFrame with the same rows, and some or all of the columns. Each number
            prints behind a ±, and is the cell's `.spread`. A `Value` around the DataFrame gives
            them a format of their own, and its `about` becomes a note that says what ± means.
        best: "max" or "min", or a mapping from column names to those. A name at any level
            stands for all the columns under it. Cells that print like the best are bold too.
        best_per: "column", "row", or "group" for each column within each outermost row label.
        second: Underline the runner-up, and any cell that prints like it.
        highlight: The label of a row to shade, at any level, or a list of them.
        stars: A DataFrame of p-values, shaped like `spread`. Each is the cell's `.p`.
        star_levels: The p-values below which a cell earns one star, two, and so on. The default
            is 0.05, 0.01 and 0.001. An empty list prints no stars.
        notes: Text or `TeX` for under the table, or a list of them.
        about: What the table shows. `factpress why` and the audit page show it.
    """

    layout: dict[str, Any] = field(default_factory=dict)

    def __init__(
        self,
        value: Any,
        format: str | Mapping[Any, str] | None = None,
        *,
        spread: Any = None,
        best: str | Mapping[Any, str] | None = None,
        best_per: str = "column",
        second: bool = False,
        highlight: Any = None,
        stars: Any = None,
        star_levels: Sequence[float] | None = None,
        notes: str | TeX | Sequence[str | TeX] = (),
        about: str = "",
    ) -> None:
        _require_frame(value, "Table")
        if isinstance(format, Mapping):
            format = _by_column(value, format, "format")
        if second and best is None:
            raise ValueError('second needs best="max" or best="min"')
        layout: dict[str, Any] = {
            "second": bool(second),
            "highlight": [highlight] if isinstance(highlight, tuple) else as_list(highlight),
            "best": _best_rules(value, best, best_per),
            "best_per": "" if best_per == "column" else best_per,
            "notes": as_list(notes),
        }
        if meaning := as_value(spread).about:
            layout["notes"] = [f"±: {meaning.removesuffix('.')}.", *layout["notes"]]
        if star_levels is not None:
            if not all(0 < level < 1 for level in star_levels):
                raise ValueError(f"star_levels lie between 0 and 1, and these are {star_levels}")
            if len(star_levels) and stars is None and not _may_hold_stars(value):
                raise ValueError("star_levels needs stars=, a DataFrame of p-values")
            layout["star_levels"] = sorted(set(map(float, star_levels)), reverse=True)
        if spread is not None:
            value = _with_detail(value, "spread", as_value(spread), "spread")
        if stars is not None:
            value = _with_detail(value, "p", as_value(stars), "stars")
        super().__init__(value, format, about)
        vars(self).update(layout=layout)


def as_list(given: Any) -> list[Any]:
    """An option that is nothing, one item or several."""
    is_several = isinstance(given, Iterable) and not isinstance(given, str)
    return list(given) if is_several else [] if given is None else [given]


def levels_of(label: Any) -> tuple[Any, ...]:
    return label if isinstance(label, tuple) else (label,)


def _require_frame(frame: Any, subject: str) -> None:
    if not hasattr(type(frame), "iloc") or frame.ndim != 2:
        raise TypeError(f"{subject} takes a DataFrame, not a {type(frame).__name__}")


def _may_hold_stars(frame: Any) -> bool:
    """Whether it is another analysis's table, or has the cells of a regression."""
    return bool(frame.attrs) or any(as_value(cell).details for cell in frame.to_numpy().flat)


def _best_rules(frame: Any, best: str | Mapping[Any, str] | None, per: str) -> dict[Any, str]:
    if per not in ("column", "row", "group"):
        raise ValueError(f'best_per is "column", "row" or "group", not {per!r}')
    if per == "group" and frame.index.nlevels < 2:
        raise ValueError('best_per="group" needs row labels of two or more levels')
    if best is None and per != "column":
        raise ValueError('best_per needs best="max" or best="min"')
    if best is None:
        return {}
    rules = list(best.values()) if isinstance(best, Mapping) else [best]
    if wrong := [rule for rule in rules if rule not in ("max", "min")]:
        raise ValueError(f'best is "max" or "min", not {wrong[0]!r}')
    if per == "row" and len(set(rules)) > 1:
        raise ValueError('the columns that compete in a row cannot mix "max" and "min"')
    return _by_column(frame, best, "best")


def _by_column(frame: Any, settings: Any, option: str) -> dict[Any, Any]:
    """One setting for all columns, or each by name. A whole name overrides a name at one level."""
    if not isinstance(settings, Mapping):
        return dict.fromkeys(frame.columns, settings)
    names = {}
    for column in frame.columns:
        levels = list(map(str, levels_of(column)))
        names[column] = [*levels, " ".join(filter(None, levels)), str(column)]
    known = [name for spellings in names.values() for name in spellings if name]
    given = {str(name): setting for name, setting in settings.items()}
    if unknown := [name for name in given if name not in known]:
        raise ValueError(f"in {option}=, {lacking('column', unknown[0], known)}")
    return {c: given[name] for c, spellings in names.items() for name in spellings if name in given}


def _aligned(frame: Any, other: Any, option: str) -> Any:
    """`other`, with its rows matched to those of `frame` by label."""
    _require_frame(other, option)
    if unknown := [name for name in other.columns if name not in list(frame.columns)]:
        raise ValueError(f"{option} has the column {unknown[0]!r}, which the table lacks")
    if not other.columns.is_unique:
        raise ValueError(f"{option} has two columns of the same name")
    if other.index.equals(frame.index):
        return other
    if odd := sorted(set(frame.index) ^ set(other.index), key=str):
        raise ValueError(f"the row {odd[0]!r} is in only one of the table and its {option}")
    if not (frame.index.is_unique and other.index.is_unique):
        raise ValueError(f"row labels repeat, so {option} needs them in the table's order")
    return other.loc[frame.index]


def _with_detail(frame: Any, detail: str, given: Value, option: str) -> Any:
    """A copy in which each cell has a `detail`, from the DataFrame that `option` gave."""
    import pandas as pd

    other = _aligned(frame, given.value, option)
    formats = _by_column(other, given.format, f"the format of {option}")
    details = {name: column.array for name, column in other.items()}
    columns = {}
    for place, (name, column) in enumerate(frame.items()):
        cells = columns[place] = list(column.array)
        for row, part in enumerate(details.get(name, ())):
            part = part if isinstance(part, Value) else Value(part, formats.get(name), given.about)
            cells[row] = detailed_cell(cells[row], {detail: part})
    return pd.DataFrame(columns, frame.index, dtype=object).set_axis(frame.columns, axis="columns")


def detailed_cell(number: Any, details: Mapping[str, Any]) -> Any:
    """The number with those of its details that are not missing."""
    import pandas as pd

    cell = as_value(number)
    kept = {name: as_value(x) for name, x in details.items() if not pd.isna(as_value(x).value)}
    if not kept or pd.isna(cell.value):
        return number
    if type(cell) is not Value or isinstance(cell.value, str):
        raise TypeError(f"only a plain number takes a spread or stars, not {number!r}")
    if texts := [x.value for x in kept.values() if isinstance(x.value, str)]:
        raise TypeError(f"a spread or a p-value is a number, not the text '{texts[0]}'")
    if "spread" in kept and kept["spread"].value < 0:
        raise ValueError(f"a spread cannot be negative, and one is {kept['spread'].value}")
    if "p" in kept and not isinstance(kept["p"], PValue):
        kept["p"] = Value(PValue(kept["p"].value).value, "pvalue")  # checked, but not counted
    return cell.changed(details={**cell.details, **kept})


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

    _require_frame(rows, "summary_table")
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
    format, cells = format or f"digits({places})", []
    for sample in samples:
        quartiles = {"low": sample.quantile(0.25), "high": sample.quantile(0.75)}
        centre = Value(sample.median() if is_median else sample.mean(), format)
        cells.append(detailed_cell(centre, quartiles if is_median else {"sd": sample.std()}))
    return "median" if is_median else "mean", cells
