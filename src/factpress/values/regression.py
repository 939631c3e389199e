"""`regression_table`: fitted models, or tidy rows, side by side."""

import math
from collections.abc import Collection, Mapping, Sequence
from numbers import Real
from typing import Any

from factpress.base.diagnostics import hint_among
from factpress.values.result_tables import Table, as_list, detailed_cell, levels_of
from factpress.values.value import PValue, TeX, Value, as_value, is_missing, revealing

_FIT_STATISTICS = {
    "nobs": ("N", "digits(0)"),
    "rsquared": ("R²", "digits(3)"),
    "rsquared_adj": ("Adjusted R²", "digits(3)"),
    "prsquared": ("Pseudo R²", "digits(3)"),
    "llf": ("Log-likelihood", "digits(1)"),
    "aic": ("AIC", "digits(1)"),
    "bic": ("BIC", "digits(1)"),
}
_PARTS = {  # of a cell, by broom's names for them
    "estimate": "value",
    "std.error": "spread",
    "p.value": "p",
    "conf.low": "low",
    "conf.high": "high",
}
_RATIOS = {"Logit": "OR", "ConditionalLogit": "OR", "PHReg": "HR"}  # by a model's or link's class

_Terms = dict[str, dict[str, Any]]  # each term's value, p, and spread or low and high
_Rows = dict[Any, dict[Any, Any]]  # the cells, by row label and heading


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
    fits = {name: _terms(name, model, intervals, exponentiate) for name, model in models.items()}
    body = _coefficients(fits, keep, rename or {}, family)
    foot = _with_statistics(_added_rows(models, add_rows or {}), models, statistics)
    # Only statsmodels' default level is known.
    is_95 = all(type(model).__module__.startswith("statsmodels.") for model in models.values())
    columns, notes = {}, as_list(notes)
    for name, model in models.items():
        terms = [row.get(name) for row in body.values()]
        below = [row.get(name) for row in foot.values()]
        if not format and (exponentiate or layout == "wide"):
            terms = [_revealed(term, 2 if exponentiate else 3) for term in terms]
        if layout == "stacked":
            columns[name] = terms + below
            continue
        estimate = _ratio_name(model) if exponentiate else "Estimate"
        error = ("95% CI" if is_95 else "CI") if intervals else "SE"
        for place, head in enumerate([estimate, error, "p"]):
            cells = [_in_columns(term)[place] for term in terms]
            columns[*levels_of(name), head] = cells + ([None] * len(foot) if place else below)
    if layout == "stacked":
        brackets = f"{'95% confidence' if is_95 else 'Confidence'} intervals in brackets."
        meaning = brackets if intervals else "Standard errors in parentheses."
        notes.insert(0, f"Exponentiated coefficients. {meaning}" if exponentiate else meaning)
    frame = pd.DataFrame(dict(enumerate(columns.values())), [*body, *foot], dtype=object)
    frame.columns = list(columns)
    if any(isinstance(name, tuple) for name in columns):
        heads = list(map(levels_of, columns))
        depth = max(map(len, heads))
        frame.columns = pd.MultiIndex.from_tuples([x + ("",) * (depth - len(x)) for x in heads])
    table = Table(frame, format or "digits(3)", star_levels=star_levels, notes=notes, about=about)
    table.layout.update(stacked=True, footer=len(foot))
    return table


def _revealed(term: Any, places: int) -> Any:
    cell = as_value(term)
    return None if term is None else cell.changed(format=revealing(cell, places))


def _in_columns(term: Any) -> list[Any]:
    """A term's estimate, its interval or error, and its p-value."""
    if not (parts := as_value(term).parts()):
        return [term, None, None]
    ends = {end: term.details[end] for end in ("low", "high") if end in parts}
    interval = term.changed(details=ends, shown=tuple(ends)) if len(ends) == 2 else None
    return [parts["value"], parts.get("spread", interval), parts.get("p")]


def _coefficients(
    fits: Mapping[Any, _Terms], keep: Sequence[str] | None, rename: Mapping[str, Any], family: str
) -> _Rows:
    import pandas as pd

    known = list(dict.fromkeys(term for terms in fits.values() for term in terms))
    for term in [*as_list(keep), *rename]:
        if _spelling(term, known) is None:
            raise ValueError(f"no model has the term '{term}'; {hint_among(term, known, 'terms')}")
    rows: _Rows = {}
    for term in known if keep is None else as_list(keep):
        label = rename.get(_spelling(term, rename) or term, term)
        for name, terms in fits.items():
            if (own := _spelling(term, terms)) is None:
                continue
            details = terms.pop(own)  # so that its other spelling does not show it again
            if name in (row := rows.setdefault(label, {})):
                raise ValueError(f"two terms of {name} would have the label '{label}'")
            if details.pop("is_arbitrary", False):
                raise ValueError(
                    f"in {name}, '{term}' is a combination of other terms, so its coefficient is "
                    "arbitrary; drop one of them from the model, or leave it out with keep="
                )
            if not pd.isna(details["p"]):
                heading = " ".join(map(str, levels_of(name)))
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


def _added_rows(models: Mapping[Any, Any], added: Mapping[Any, Any]) -> _Rows:
    rows: _Rows = {}
    for label, cells in added.items():
        if not hasattr(cells, "keys"):
            if isinstance(cells, str) or len(cells) != len(models):
                raise ValueError(f"the row '{label}' needs one cell for each model")
            cells = zip(models, cells, strict=True)
        row = rows[label] = dict(cells)
        if unknown := [name for name in row if name not in models]:
            raise ValueError(f"the row '{label}' has a cell for {unknown[0]!r}, which is no model")
        if all(isinstance(x, str) or is_missing(x) or _is_whole(x) for x in row.values()):
            row |= {name: Value(x, "digits(0)") for name, x in row.items() if isinstance(x, Real)}
    return rows


def _is_whole(cell: Any) -> bool:
    return isinstance(cell, Real) and not isinstance(cell, bool) and float(cell).is_integer()


def _with_statistics(rows: _Rows, models: Mapping[Any, Any], wanted: Sequence[str] | None) -> _Rows:
    """The added `rows`, and then the statistics. One fills the added row that has its label."""
    for statistic in ("nobs", "rsquared", "prsquared") if wanted is None else as_list(wanted):
        if statistic not in _FIT_STATISTICS:
            raise ValueError(f"'{statistic}' is not one of {', '.join(_FIT_STATISTICS)}")
        numbers = {name: _fit_statistic(model, statistic) for name, model in models.items()}
        found = {name: number for name, number in numbers.items() if not is_missing(number)}
        if not found and wanted is not None:
            raise ValueError(f"no model has the statistic '{statistic}'")
        for name, number in found.items():
            label, format = _FIT_STATISTICS[statistic]
            # One that cannot be compared with the usual statistic has a row of its own.
            if statistic.startswith("rsquared") and getattr(models[name], "k_constant", 1) == 0:
                label += " (uncentred)"  # with no intercept, it is measured from 0, not the mean
            if statistic == "llf" and getattr(models[name], "reml", False):
                label += " (REML)"
            row = rows[label] = rows.pop(label, {})
            given = as_value(row.get(name)).value
            is_blank = is_missing(given) or given == ""
            if not is_blank and (isinstance(given, str) or abs(given - number) > 0.005):
                raise ValueError(
                    f"add_rows gives {name} the {label} {given!r}, but its own is {number:.10g}; "
                    f"give your row another label, or list statistics= without '{statistic}'"
                )
            row[name] = Value(number, format)
    return rows


def _fit_statistic(fit: Any, name: str) -> Any:
    if not hasattr(fit, "params"):
        return None
    # `nobs` counts rows, even those of no weight, and one row of whole frequencies is many cases.
    match name, type(getattr(fit, "model", None)).__name__:
        case "nobs", "PHReg":  # which has none
            return len(fit.model.endog)
        case "nobs", "WLS":
            return (fit.model.weights > 0).sum()
        case "nobs", "GLM":
            counts = fit.model.freq_weights * (fit.model.var_weights > 0)
            return (counts > 0).sum() if (counts % 1).any() else counts.sum()
        case "bic", _ if hasattr(fit, "bic_llf"):
            return fit.bic_llf  # a GLM's `bic` comes from its deviance, unlike other models'
    try:
        return getattr(fit, name, None)
    except NotImplementedError:
        return None


def _ratio_name(fit: Any) -> str:
    model = getattr(fit, "model", None)
    link = getattr(getattr(model, "family", None), "link", model)
    return _RATIOS.get(type(link).__name__, "Ratio")


def _terms(name: Any, fit: Any, intervals: bool, exponentiate: bool) -> _Terms:
    import numpy as np

    is_model = hasattr(fit, "params") or hasattr(fit, "fit")
    rows = _rows_of_fit(name, fit, intervals) if is_model else _tidy(name, fit)
    ends = ["conf.low", "conf.high"] if intervals else []
    needed = ["estimate", *([] if intervals else ["std.error"]), "p.value", *ends]
    if missing := [column for column in ["term", *needed] if column not in rows]:
        raise ValueError(f"the rows of {name} lack the column '{missing[0]}'")
    if not rows["term"].is_unique:
        raise ValueError(f"the rows of {name} repeat a term; give each model a column of its own")
    if texts := [x for column in needed for x in rows[column] if isinstance(x, str)]:
        raise ValueError(f"the rows of {name} have the text '{texts[0]}' in place of a number")
    are_ratios = len(rows) and all(map(_is_exponentiated, rows.to_dict("records")))
    if are_ratios and not (intervals or exponentiate):
        raise ValueError(
            f"the estimates of {name} are exponentiated, but not their errors; "
            "use intervals=True, or exponentiate=True"
        )
    if exponentiate and not are_ratios:
        rows[["estimate", *ends]] = np.exp(rows[["estimate", *ends]].astype(float))
    if exponentiate and not intervals:  # by the delta method, as Stata and modelsummary have it
        rows["std.error"] = rows["std.error"].astype(float) * rows["estimate"]
    cells = rows.filter([*needed, "is_arbitrary"]).rename(columns=_PARTS).to_dict("records")
    return dict(zip(map(str, rows["term"]), cells, strict=True))


def _is_exponentiated(row: Mapping[str, Any]) -> bool:
    """broom's `exponentiate = TRUE` leaves `std.error` and `statistic` on the scale of logs."""
    numbers = [row.get(column) for column in ("estimate", "std.error", "statistic")]
    if not all(isinstance(number, Real) for number in numbers) or row["estimate"] <= 0:
        return False
    logged = row["statistic"] * row["std.error"]
    return math.isclose(math.log(row["estimate"]), logged, rel_tol=0.02, abs_tol=0.002)


def _tidy(name: Any, rows: Any) -> Any:
    import pandas as pd

    if not isinstance(rows, pd.DataFrame | Mapping | list):
        raise TypeError(f"{name} is a {type(rows).__name__}, not a fitted model or tidy rows")
    frame = pd.DataFrame(rows)
    if "term" not in frame and frame.index.name == "term":  # as a step's values have it
        frame = frame.reset_index()
    return frame.rename(columns=lambda column: str(column).replace("_", "."))


def _rows_of_fit(name: Any, fit: Any, intervals: bool) -> Any:
    """A fitted model as tidy rows."""
    import numpy as np
    import pandas as pd

    if not hasattr(fit, "pvalues") and hasattr(fit, "fit"):
        raise TypeError(f"{name} has no p-values; give what a statsmodels model's fit() returns")
    if not hasattr(fit, "pvalues"):
        raise TypeError(f"{name} has no p-values, as a penalised fit has none; use Table(...)")
    # A mixed model often stops short on a variance of 0, which leaves its fixed effects right.
    if not (hasattr(fit, "fe_params") or getattr(fit, "converged", True)):
        raise ValueError(f"the fit of {name} did not converge; raise maxiter=, or change method=")
    if getattr(fit.params, "ndim", 1) > 1:
        raise TypeError(f"{name} has several equations; give each a column, as tidy rows")
    model: Any = getattr(fit, "model", None)
    array_names = getattr(model, "exog_names", None) or []  # const, x1, x2
    terms = list(fit.params.keys()) if hasattr(fit.params, "keys") else array_names
    if len(terms) != len(fit.params):
        raise TypeError(f"the terms of {name} have no names; fit it to a DataFrame")
    columns = {"estimate": fit.params, "p.value": fit.pvalues}
    if intervals:
        bounds = fit.conf_int()
        bounds = bounds if hasattr(bounds, "iloc") else pd.DataFrame(bounds, index=terms)
        columns |= {"conf.low": bounds.iloc[:, 0], "conf.high": bounds.iloc[:, 1]}
    else:
        columns["std.error"] = fit.bse if hasattr(fit, "bse") else fit.std_errors
    rows = pd.DataFrame({"term": terms})
    for column, numbers in columns.items():
        rows[column] = [numbers[term] for term in terms] if hasattr(numbers, "keys") else numbers
    # A mixed model's `params` end in scaled variances, which are not those of its summary, and an
    # ordered model's in the logs of steps, which would be read as its cut points.
    is_ordered = hasattr(model, "transform_threshold_params")
    rows = rows.head(model.k_vars if is_ordered else len(getattr(fit, "fe_params", terms))).copy()
    design: Any = getattr(model, "exog", None)
    if hasattr(design, "flat") and design.shape[1:] == (len(rows),):
        has_cases = design.any(axis=0)  # a level that no row has gets a dash, and not 0
        rows["estimate"] = rows["estimate"].where(has_cases)
        # statsmodels shares one effect among columns that are combinations of each other.
        square = np.linalg.qr(design / np.linalg.norm(design, axis=0).clip(min=1e-300), mode="r")
        is_combination = np.diag(np.linalg.pinv(square, 1e-12) @ square) < 0.9999
        rows["is_arbitrary"] = is_combination & has_cases
    return rows
