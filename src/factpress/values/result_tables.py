"""`Table`: a DataFrame with spreads, stars, the best cells in bold, and notes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from factpress.values.tables import lacking
from factpress.values.value import PValue, TeX, Value, as_value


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
        require_frame(value, "Table")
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
        if spread is not None or stars is not None:
            value = _with_details(value, spread, stars)
        super().__init__(value, format, about)
        vars(self).update(layout=layout)


def as_list(given: Any) -> list[Any]:
    """An option that is nothing, one item or several."""
    is_several = isinstance(given, Iterable) and not isinstance(given, str)
    return list(given) if is_several else [] if given is None else [given]


def require_frame(frame: Any, subject: str) -> None:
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
    rules = best if isinstance(best, Mapping) else dict.fromkeys(frame.columns, best)
    if wrong := [rule for rule in rules.values() if rule not in ("max", "min")]:
        raise ValueError(f'best is "max" or "min", not {wrong[0]!r}')
    if per == "row" and len(set(rules.values())) > 1:
        raise ValueError('the columns that compete in a row cannot mix "max" and "min"')
    return _by_column(frame, rules, "best")


def _by_column(frame: Any, settings: Mapping[Any, str], option: str) -> dict[Any, str]:
    """Each column's setting. A whole name overrides a name at one level."""
    names = {}
    for column in frame.columns:
        levels = list(map(str, column)) if isinstance(column, tuple) else []
        names[column] = [*levels, " ".join(filter(None, levels)), str(column)]
    known = [name for spellings in names.values() for name in spellings if name]
    given = {str(name): setting for name, setting in settings.items()}
    for name in given:
        if name not in known:
            raise ValueError(f"in {option}=, {lacking('column', name, known)}")
    return {c: given[name] for c, spellings in names.items() for name in spellings if name in given}


def _aligned(frame: Any, other: Any, option: str) -> dict[Any, list[Any]]:
    """The columns of `other`, with their rows matched to those of `frame` by label."""
    if other is None:
        return {}
    described = as_value(other)
    require_frame(other := described.value, option)
    if unknown := [name for name in other.columns if name not in list(frame.columns)]:
        raise ValueError(f"{option} has the column {unknown[0]!r}, which the table lacks")
    if not other.columns.is_unique:
        raise ValueError(f"{option} has two columns of the same name")
    if not other.index.equals(frame.index):
        if odd := sorted(set(frame.index) ^ set(other.index), key=str):
            raise ValueError(f"the row {odd[0]!r} is in only one of the table and its {option}")
        if not (frame.index.is_unique and other.index.is_unique):
            raise ValueError(f"row labels repeat, so {option} needs them in the table's order")
        other = other.loc[frame.index]
    formats: Mapping[Any, str | None]
    if isinstance(described.format, Mapping):
        formats = _by_column(other, described.format, f"the format of {option}")
    else:
        formats = dict.fromkeys(other.columns, described.format)
    return {
        name: [
            cell if isinstance(cell, Value) else Value(cell, formats.get(name), described.about)
            for cell in other.iloc[:, place].array
        ]
        for place, name in enumerate(other.columns)
    }


def _with_details(frame: Any, spread: Any, stars: Any) -> Any:
    import pandas as pd

    sources = {"spread": _aligned(frame, spread, "spread"), "p": _aligned(frame, stars, "stars")}
    columns = {}
    for place, name in enumerate(frame.columns):
        found = {detail: source[name] for detail, source in sources.items() if name in source}
        cells = [
            detailed_cell(cell, {detail: column[row] for detail, column in found.items()})
            for row, cell in enumerate(frame.iloc[:, place].array)
        ]
        columns[place] = pd.Series(cells, dtype=object)
    return pd.DataFrame(columns).set_axis(frame.index).set_axis(frame.columns, axis="columns")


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
    return cell.changed(details=kept)
