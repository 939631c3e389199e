"""The terms and fit statistics of a fitted model, or of broom's tidy rows."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

FIT_STATISTICS = {
    "nobs": ("N", "digits(0)"),
    "rsquared": ("R²", "digits(3)"),
    "rsquared_adj": ("Adjusted R²", "digits(3)"),
    "prsquared": ("Pseudo R²", "digits(3)"),
    "llf": ("Log-likelihood", "digits(1)"),
    "aic": ("AIC", "digits(1)"),
    "bic": ("BIC", "digits(1)"),
}
_TIDY_COLUMNS = {
    "estimate": "value",
    "std.error": "spread",
    "p.value": "p",
    "conf.low": "low",
    "conf.high": "high",
}

Terms = dict[Any, dict[str, Any]]  # each term's value, p, and spread or low and high


def statistic_label(model: Any, statistic: str) -> str:
    """A statistic that cannot be compared with the usual one has a row of its own."""
    label = FIT_STATISTICS[statistic][0]
    if statistic.startswith("rsquared") and getattr(model, "k_constant", 1) == 0:
        return f"{label} (uncentred)"  # with no intercept, it is measured from 0, not the mean
    return f"{label} (REML)" if statistic == "llf" and getattr(model, "reml", False) else label


def fit_statistic(model: Any, name: str) -> Any:
    if not hasattr(model, "params"):
        return None
    design = getattr(model, "model", None)
    if name == "nobs" and type(design).__name__ == "PHReg":  # which has none
        return len(model.model.endog)
    # `nobs` counts rows, even those of no weight, and one row of whole frequencies is many cases.
    if name == "nobs" and type(design).__name__ == "WLS":
        return (model.model.weights > 0).sum()
    if name == "nobs" and type(design).__name__ == "GLM":
        counts = model.model.freq_weights * (model.model.var_weights > 0)
        return (counts > 0).sum() if (counts % 1).any() else counts.sum()
    # The `bic` of a GLM comes from its deviance, and cannot be compared with that of other models.
    if name == "bic" and hasattr(model, "bic_llf"):
        name = "bic_llf"
    try:
        return getattr(model, name, None)
    except NotImplementedError:
        return None


def ratio_name(model: Any) -> str:
    """What its exponentiated coefficients are called."""
    design = getattr(model, "model", None)
    link = getattr(getattr(design, "family", None), "link", design)
    return {"Logit": "OR", "ConditionalLogit": "OR", "PHReg": "HR"}.get(
        type(link).__name__, "Ratio"
    )


def terms_of(name: Any, model: Any, intervals: bool, exponentiate: bool) -> Terms:
    wanted = ["value", "p", *(["low", "high"] if intervals else ["spread"])]
    if hasattr(model, "fit") and not hasattr(model, "pvalues"):
        raise TypeError(f"{name} has no p-values; give what a statsmodels model's fit() returns")
    if hasattr(model, "params") and not hasattr(model, "pvalues"):
        raise TypeError(f"{name} has no p-values, as a penalised fit has none; use Table(...)")
    # A mixed model often stops short on a variance of 0, which leaves its fixed effects right.
    is_plain_fit = hasattr(model, "params") and not hasattr(model, "fe_params")
    if is_plain_fit and not getattr(model, "converged", True):
        raise ValueError(f"the fit of {name} did not converge; raise maxiter=, or change method=")
    rows = _model_rows(name, model, intervals) if hasattr(model, "params") else _tidy(name, model)
    needed = {column: part for column, part in _TIDY_COLUMNS.items() if part in wanted}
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
    if exponentiate:
        import numpy as np

        logs = [] if are_ratios else ["estimate", *(["conf.low", "conf.high"] if intervals else [])]
        rows = rows.assign(**{column: np.exp(rows[column].astype(float)) for column in logs})
        if not intervals:  # by the delta method, as Stata and modelsummary have it
            rows["std.error"] = rows["std.error"].astype(float) * rows["estimate"]
    records = rows.to_dict("records")
    parts = needed | {"is.arbitrary": "is_arbitrary"}
    return {str(row["term"]): {parts[x]: row[x] for x in parts if x in row} for row in records}


def _is_exponentiated(row: Mapping[str, Any]) -> bool:
    """broom's `exponentiate = TRUE` leaves `std.error` and `statistic` on the scale of logs."""
    numbers = [row.get(column) for column in ("estimate", "std.error", "statistic")]
    if not all(isinstance(number, Real) for number in numbers) or row["estimate"] <= 0:
        return False
    logged = row["statistic"] * row["std.error"]
    return math.isclose(math.log(row["estimate"]), logged, rel_tol=0.02, abs_tol=0.002)


def _is_arbitrary(design: Any) -> Any:
    """For each column, whether it is a combination of others. statsmodels shares their effect."""
    import numpy as np

    square = np.linalg.qr(design / np.linalg.norm(design, axis=0).clip(min=1e-300), mode="r")
    return np.diag(np.linalg.pinv(square, 1e-12) @ square) < 0.9999


def _tidy(name: Any, rows: Any) -> Any:
    import pandas as pd

    if not isinstance(rows, pd.DataFrame | Mapping | list):
        raise TypeError(f"{name} is a {type(rows).__name__}, not a fitted model or tidy rows")
    frame = pd.DataFrame(rows)
    if "term" not in frame and frame.index.name == "term":  # as a step's values have it
        frame = frame.reset_index()
    return frame.rename(columns=lambda column: str(column).replace("_", "."))


def _model_rows(name: Any, model: Any, intervals: bool) -> Any:
    """A fitted model as tidy rows."""
    import pandas as pd

    if getattr(model.params, "ndim", 1) > 1:
        raise TypeError(f"{name} has several equations; give each a column, as tidy rows")
    if hasattr(model.params, "keys"):
        terms = list(model.params.keys())
    else:  # statsmodels names the columns of an array const, x1, x2
        terms = getattr(getattr(model, "model", None), "exog_names", None) or []
    if len(terms) != len(model.params):
        raise TypeError(f"the terms of {name} have no names; fit it to a DataFrame")
    columns = {"estimate": model.params, "p.value": model.pvalues}
    if intervals:
        bounds = model.conf_int()
        bounds = bounds if hasattr(bounds, "iloc") else pd.DataFrame(bounds, index=terms)
        columns |= {"conf.low": bounds.iloc[:, 0], "conf.high": bounds.iloc[:, 1]}
    else:
        columns["std.error"] = model.bse if hasattr(model, "bse") else model.std_errors
    rows = pd.DataFrame({"term": terms})
    for column, numbers in columns.items():
        rows[column] = [numbers[term] for term in terms] if hasattr(numbers, "keys") else numbers
    # A mixed model's `params` end in scaled variances, which are not those of its summary.
    rows = rows.iloc[: len(getattr(model, "fe_params", terms))].copy()
    design: Any = getattr(getattr(model, "model", None), "exog", None)
    # Those of an ordered model end in the logs of steps, which would be read as its cut points.
    if hasattr(getattr(model, "model", None), "transform_threshold_params"):
        rows = rows.iloc[: model.model.k_vars].copy()
    if hasattr(design, "flat") and design.shape[1:] == (len(rows),):
        has_cases = design.any(axis=0)  # a level that no row has gets a dash, and not 0
        rows["estimate"] = rows["estimate"].where(has_cases)
        rows["is.arbitrary"] = _is_arbitrary(design) & has_cases
    return rows
