"""`regression_table`: fitted models, or tidy rows, side by side."""

from collections.abc import Collection, Mapping, Sequence
from numbers import Real
from typing import Any

from factpress.base.diagnostics import did_you_mean
from factpress.values.models import (
    FIT_STATISTICS,
    Terms,
    fit_statistic,
    ratio_name,
    statistic_label,
    terms_of,
)
from factpress.values.result_tables import Table, as_list, detailed_cell
from factpress.values.value import PValue, TeX, Value, as_value, is_missing, revealing


def regression_table(
    models: Mapping[Any, Any],
    format: str | None = None,
    *,
    keep: Sequence[str] | None = None,
    rename: Mapping[str, str | TeX] | None = None,
    exponentiate: bool = False,
    intervals: bool = False,
    layout: str = "stacked",
    star_levels: Sequence[float] | None = None,
    statistics: Sequence[str] | None = None,
    add_rows: Mapping[str | TeX, Sequence[Any] | Mapping[Any, Any]] | None = None,
    notes: str | TeX | Sequence[str | TeX] = (),
    about: str = "",
    family: str = "",
) -> Table:
    """Coefficients with stars and standard errors, one model to a column.

    The p-values of the terms that it keeps are counted in `tests`.

    Args:
        models: Each column's heading, with a fitted model that has `params`, `bse` and `pvalues`
            by term, or with rows that have broom's `term`, `estimate`, `std.error` and `p.value`.
            Headings such as ("Wage", "(1)") give a spanning header.
        format: How coefficients and their errors print. The default has three decimals, or two
            for ratios, and more for a term that those would misrepresent.
        keep: The terms to show, in order, as the models name them. The default is all of them.
            An interaction is one term, whichever factor comes first.
        rename: The label of a term, which is also its name in keys. Terms of different models
            that have one label share a row.
        exponentiate: Show odds, hazard or other ratios. A standard error is then the ratio's own.
        intervals: Show the model's `conf_int()`, or `conf.low` and `conf.high`, for the errors.
        layout: "wide" gives each model three columns: the estimate, its interval or error, and p.
        star_levels: As for a `Table`.
        statistics: Rows for the foot, among nobs, rsquared, rsquared_adj, prsquared, llf, aic
            and bic. The default is nobs, rsquared and prsquared, where a model has them.
        add_rows: More rows for the foot: each label with a cell for every model, or with cells
            by heading. A label such as "N" fills the blanks of that statistic, and must agree with
            the models that have it.
        notes: Text or `TeX` for under the table, or a list of them.
        about: What the table shows.
        family: As for a `PValue`.
    """
    import pandas as pd

    if not isinstance(models, Mapping) or not models:
        raise TypeError('regression_table takes models by their headings, as in {"(1)": fit}')
    if layout not in ("stacked", "wide"):
        raise ValueError(f'layout is "stacked" or "wide", not {layout!r}')
    if layout == "wide" and star_levels:
        raise ValueError('layout="wide" prints p-values and no stars, so leave out star_levels')
    fits = {name: terms_of(name, model, intervals, exponentiate) for name, model in models.items()}
    body = _coefficients(fits, None if keep is None else as_list(keep), rename or {}, family)
    foot = _foot(models, None if statistics is None else as_list(statistics), add_rows)
    for row in body.values() if not format and (exponentiate or layout == "wide") else ():
        for name, cell in row.items():
            row[name] = as_value(cell).changed(
                format=revealing(as_value(cell), 2 if exponentiate else 3)
            )
    # Only statsmodels' default level is known.
    is_95 = all(type(model).__module__.startswith("statsmodels.") for model in models.values())
    meaning = "Standard errors in parentheses."
    if intervals:
        meaning = f"{'95% confidence' if is_95 else 'Confidence'} intervals in brackets."
    columns, notes = {}, as_list(notes)
    for name, model in models.items():
        terms, below = (
            [row.get(name) for row in body.values()],
            [x.get(name) for x in foot.values()],
        )
        if layout == "stacked":
            columns[name] = terms + below
            continue
        estimate = ratio_name(model) if exponentiate else "Estimate"
        heads = estimate, ("95% CI" if is_95 else "CI") if intervals else "SE", "p"
        for place, head in enumerate(heads):
            cells = [_in_columns(term)[place] for term in terms]
            columns[*_head(name), head] = cells + ([None] * len(foot) if place else below)
    if layout == "stacked":
        notes.insert(0, f"Exponentiated coefficients. {meaning}" if exponentiate else meaning)
    frame = pd.DataFrame(dict(enumerate(columns.values())), [*body, *foot], dtype=object)
    frame.columns = _headings(list(columns))
    table = Table(frame, format or "digits(3)", star_levels=star_levels, notes=notes, about=about)
    table.layout.update(stacked=True, footer=len(foot))
    return table


def _in_columns(term: Any) -> list[Any]:
    """A term's estimate, its interval or error, and its p-value."""
    if not (parts := as_value(term).parts()):
        return [term, None, None]
    ends = {end: term.details[end] for end in ("low", "high") if end in parts}
    interval = term.changed(details=ends, shown=tuple(ends)) if len(ends) == 2 else None
    return [parts["value"], parts.get("spread", interval), parts.get("p")]


def _head(name: Any) -> tuple[Any, ...]:
    return name if isinstance(name, tuple) else (name,)


def _headings(names: list[Any]) -> Any:
    import pandas as pd

    if not any(isinstance(name, tuple) for name in names):
        return names
    heads = list(map(_head, names))
    depth = max(map(len, heads))
    return pd.MultiIndex.from_tuples([head + ("",) * (depth - len(head)) for head in heads])


def _coefficients(
    fits: Mapping[Any, Terms],
    keep: Sequence[str] | None,
    rename: Mapping[str, str | TeX],
    family: str,
) -> dict[Any, dict[Any, Any]]:
    """The cells, by row label and heading."""
    import pandas as pd

    known = list(dict.fromkeys(term for terms in fits.values() for term in terms))
    for term in [*(keep if keep is not None else ()), *rename]:
        if _spelling(term, known) is None:
            hint = did_you_mean(term, known) or f"there are {', '.join(known)}"
            raise ValueError(f"no model has the term '{term}'; {hint}")
    rows: dict[Any, dict[Any, Any]] = {}
    shown = set()
    for term in known if keep is None else keep:
        label = rename.get(_spelling(term, rename) or term, term)
        for name, terms in fits.items():
            if (own := _spelling(term, terms)) is None or (name, own) in shown:
                continue
            shown.add((name, own))
            if name in (row := rows.setdefault(label, {})):
                raise ValueError(f"two terms of {name} would have the label '{label}'")
            details = dict(terms[own])
            if details.pop("is_arbitrary", False):
                raise ValueError(
                    f"in {name}, '{term}' is a combination of other terms, so its coefficient is "
                    "arbitrary; drop one of them from the model, or leave it out with keep="
                )
            if not pd.isna(details["p"]):
                heading = " ".join(map(str, _head(name)))
                test = f"{label if isinstance(label, str) else term} in {heading}"
                details["p"] = PValue(details["p"], about=test, family=family)
            estimate = details.pop("value")
            row[name] = float("nan") if pd.isna(estimate) else detailed_cell(estimate, details)
    return rows


def _spelling(term: str, terms: Collection[str]) -> str | None:
    """How `terms` write this one: an interaction a:b may be b:a there."""
    if term in terms:
        return term
    factors = sorted(str(term).split(":"))
    return next((x for x in terms if ":" in x and sorted(x.split(":")) == factors), None)


def _foot(
    models: Mapping[Any, Any], statistics: Sequence[str] | None, added: Mapping[Any, Any] | None
) -> dict[Any, dict[Any, Any]]:
    """The cells under the coefficients, by row label and heading."""
    rows: dict[Any, dict[Any, Any]] = {}
    for label, cells in (added or {}).items():
        if not hasattr(cells, "keys"):
            if isinstance(cells, str) or len(cells) != len(models):
                raise ValueError(f"the row '{label}' needs one cell for each model")
            cells = zip(models, cells, strict=True)
        rows[label] = dict(cells)
        if unknown := [name for name in rows[label] if name not in models]:
            raise ValueError(f"the row '{label}' has a cell for {unknown[0]!r}, which is no model")
        if all(isinstance(cell, str) or _is_whole(cell) for cell in rows[label].values()):
            rows[label] = {
                name: Value(cell, "digits(0)") if isinstance(cell, Real) else cell
                for name, cell in rows[label].items()
            }
    for statistic in ("nobs", "rsquared", "prsquared") if statistics is None else statistics:
        if statistic not in FIT_STATISTICS:
            raise ValueError(f"'{statistic}' is not one of {', '.join(FIT_STATISTICS)}")
        numbers = {name: fit_statistic(model, statistic) for name, model in models.items()}
        found = {name: number for name, number in numbers.items() if not is_missing(number)}
        if not found and statistics is not None:
            raise ValueError(f"no model has the statistic '{statistic}'")
        for name, number in found.items():
            label = statistic_label(models[name], statistic)
            row = rows[label] = rows.pop(label, {})
            given = as_value(row.get(name)).value
            is_blank = is_missing(given) or given == ""
            if not is_blank and (isinstance(given, str) or abs(given - number) > 0.005):
                raise ValueError(
                    f"add_rows gives {name} the {label} {given!r}, but its own is {number:.10g}; "
                    f"give your row another label, or list statistics= without '{statistic}'"
                )
            row[name] = Value(number, FIT_STATISTICS[statistic][1])
    return rows


def _is_whole(cell: Any) -> bool:
    """Whether it is a whole number, or a blank."""
    is_number = isinstance(cell, Real) and not isinstance(cell, bool)
    return is_missing(cell) or (is_number and float(cell).is_integer())
