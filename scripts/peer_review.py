"""Are ICLR papers that meet a reviewer's demand for experiments accepted more often, and why?

The lift is the acceptance rate of papers flagged as complying, minus that of the others.
"""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.discrete.discrete_model import Logit

import stratified
from factpress import Estimate, PValue, Value, analysis, constant
from iclr_papers import load_papers
from intervals import RESAMPLES, Array, percentile, wald, wilson

STRATA = ["Low", "Borderline", "Mid", "High"]
CUTS = [4.5, 5.5, 6.5]
MATCHING_BIN = 0.5
LAST_PUBLISHED_REGRESSION_YEAR = 2024
FAMILY = "review"

Results = dict[str, Any]


@analysis
def iclr() -> Results:
    return summarise(load_papers())


@analysis
def berkeley() -> Results:
    """Women's admission rate against men's in the six largest departments."""
    departments = "ABCDEF"
    counts = np.array(
        [
            constant(f"berkeley_{department.lower()}_{sex}_{outcome}")
            for department in departments
            for sex in ("women", "men")
            for outcome in ("admitted", "rejected")
        ]
    ).reshape(-1, 2, 2)
    women, men = (counts[..., 0] / counts.sum(-1)).T
    return {
        "applicants": Value(int(counts.sum()), about="Applicants to the departments"),
        "departments": {
            name: _admissions(table) for name, table in zip(departments, counts, strict=True)
        },
        "pooled": _admissions(counts.sum(0)),
        "favour_women": Value(int((women > men).sum()), about="Departments where women did better"),
        "gap": Estimate(
            *stratified.crude_difference(counts), "points(1)", about="Women minus men, pooled"
        ),
        "adjusted_gap": Estimate(
            *stratified.mantel_haenszel(counts), "points(1)", about="The same within departments"
        ),
    }


def summarise(papers: pd.DataFrame) -> Results:
    """Every result about the papers that `load_papers` gives."""
    papers = papers.assign(
        stratum=pd.cut(papers.score, [-np.inf, *CUTS, np.inf], right=False, labels=STRATA)
    )
    years = {int(str(year)): rows for year, rows in papers.groupby("year")}
    by_year = {
        year: {"pooled": bool(rows.pooled.all()), **funnel(rows, f"ICLR {year}")}
        for year, rows in years.items()
    }
    pooled_years = [year for year, row in by_year.items() if row["pooled"]]
    pool = papers[papers.pooled]
    pooled = funnel(pool, "pooled years")
    rows = {
        **{str(year): by_year[year] for year in pooled_years},
        "Pooled": pooled,
        **{f"{year} (not pooled)": row for year, row in by_year.items() if not row["pooled"]},
    }
    scored = population(pool).dropna(subset="score")
    return {
        "submissions": Value(len(papers), about="ICLR submissions in all years"),
        "first_year": Value(min(years), "raw", about="First ICLR year"),
        "last_year": Value(max(years), "raw", about="Last ICLR year"),
        "pooled_years": [Value(year, "raw", about="A pooled year") for year in pooled_years],
        "cuts": [Value(cut, "digits(1)", about="A boundary between strata") for cut in CUTS],
        "matching_bin": Value(MATCHING_BIN, "digits(1)", about="Width of a matching bin"),
        "resamples": Value(RESAMPLES, about="Bootstrap resamples"),
        "by_year": by_year,
        "pooled": pooled,
        "funnel_table": _table(
            rows, submitted="Submitted", decided="Decided", demanded="Demand", compliers="Complied"
        ),
        "lift_table": _table(rows, complier_rate="Compliers", other_rate="Others", lift="Lift"),
        "years_differ_p": _years_differ(population(pool)),
        "strata": by_stratum(scored),
        "cells": by_year_and_stratum(scored),
        "adjusted": adjust(scored),
        "adjusted_by_year": adjust_each_year(scored),
        "undecided": count_undecided_as_rejected(pool[pool.demand]),
        "no_demand": compare(pool[pool.decided & ~pool.demand], "papers without a demand"),
        "flagged": Value(int(pool.complied.sum()), about="Papers with the compliance flag"),
        "flagged_without_demand": Value(
            int((pool.complied & ~pool.demand).sum()), about="Of those, papers without a demand"
        ),
        "published_design": refit_published_regression(pool),
    }


def population(papers: pd.DataFrame) -> pd.DataFrame:
    """The papers that a lift is about: those with a demand and a decision."""
    return papers[papers.demand & papers.decided]


def tabulate(papers: pd.DataFrame, *strata: pd.Series) -> Array:
    return stratified.tabulate(papers.complied, papers.accepted, strata)


def funnel(papers: pd.DataFrame, name: str) -> Results:
    """From all submissions down to the compliers, and their lift."""
    demanded = population(papers)
    return {
        "submitted": Value(len(papers), about=f"Submissions, {name}"),
        "decided": Value(int(papers.decided.sum()), about=f"With a decision, {name}"),
        "demanded": Value(len(demanded), about=f"With a decision and a demand, {name}"),
        **compare(demanded, name),
    }


def compare(papers: pd.DataFrame, name: str, family: str = FAMILY) -> Results:
    """Compliers against the others. Where one outcome never occurs there is nothing to test."""
    counts = tabulate(papers)
    if not counts.sum(-1).all():
        raise ValueError(f"{name}: a lift needs decided papers with and without compliance")
    results: Results = {}
    for group, (accepted, rejected) in zip(("complier", "other"), counts[0].tolist(), strict=True):
        size = accepted + rejected
        results[f"{group}s"] = Value(size, about=f"{group.title()}s, {name}")
        results[f"{group}s_accepted"] = Value(accepted, about=f"{group.title()}s accepted, {name}")
        results[f"{group}_rate"] = Estimate(
            *wilson(accepted, size), "percent(1)", about=f"Acceptance of {group}s, {name}"
        )
    results["lift"] = Estimate(
        *stratified.crude_difference(counts), "points(1)", about=f"Lift, {name}"
    )
    if stratified.informative(counts).all():
        results["p"] = PValue(stratified.crude_p(counts), family=family, about=f"Lift, {name}")
    return results


def by_stratum(papers: pd.DataFrame) -> Results:
    """The comparison within each band of mean scores, and each group's share in that band."""
    middle = [f"{low} to {high}" for low, high in pairwise(CUTS)]
    ranges = dict(zip(STRATA, [f"under {CUTS[0]}", *middle, f"from {CUTS[-1]}"], strict=True))
    return {
        str(name): {
            "scores": ranges[str(name)],
            **compare(rows, f"{str(name).lower()} scores"),
            "complier_share": Value(
                rows.complied.sum() / papers.complied.sum(),
                "percent(0)",
                about=f"Share of compliers in the stratum {name}",
            ),
            "other_share": Value(
                (~rows.complied).sum() / (~papers.complied).sum(),
                "percent(0)",
                about=f"Share of the others in the stratum {name}",
            ),
        }
        for name, rows in papers.groupby("stratum", observed=True)
        if rows.complied.nunique() > 1
    }


def by_year_and_stratum(papers: pd.DataFrame) -> Results:
    """The lift in each informative cell. Searching them for an effect is a family of its own."""
    cells = {
        f"{year}, {stratum.lower()}": compare(rows, f"{year}, {stratum.lower()} scores", "strata")
        for (year, stratum), rows in papers.astype({"year": str}).groupby(["year", "stratum"])
        if isinstance(stratum, str) and stratified.informative(tabulate(rows)).all()
    }
    return {
        name: {key: cell[key] for key in ("compliers", "others", "lift", "p")}
        for name, cell in cells.items()
    }


def adjust(papers: pd.DataFrame) -> Results:
    """The lift among papers with like scores, by several methods, and the Kitagawa split."""
    cells = tabulate(papers, papers.year, papers.stratum)
    bins = _matching_bins(papers)
    strata = tabulate(papers, papers.stratum)
    composition, within = stratified.kitagawa(strata)
    compositions, withins = stratified.kitagawa(stratified.resample(strata))
    return {
        "n": Value(len(papers), about="Papers with a demand, a decision and scores"),
        "mh": Estimate(
            *stratified.mantel_haenszel(cells),
            "points(1)",
            about="Mantel–Haenszel lift within year and score stratum",
        ),
        "odds_ratio": Estimate(
            *stratified.common_odds_ratio(cells), "digits(2)", about="Mantel–Haenszel odds ratio"
        ),
        "p": PValue(
            stratified.association_p(cells), family=FAMILY, about="Lift within year and stratum"
        ),
        "breslow_day_p": PValue(
            stratified.homogeneity_p(cells), family=FAMILY, about="Odds ratios differ by stratum"
        ),
        "exact": Estimate(
            *stratified.mantel_haenszel(tabulate(papers, papers.year, papers.score)),
            "points(1)",
            about="Mantel–Haenszel lift within year and exact mean score",
        ),
        "matched": Estimate(
            *percentile(
                stratified.matched_difference(bins),
                stratified.matched_difference(stratified.resample(bins)),
            ),
            "points(1)",
            about="Lift in pairs matched on year and score, averaged over all matchings",
        ),
        "pairs": Value(int(bins.sum(-1).min(-1).sum()), about="Matched pairs"),
        "matching_sd": Value(
            stratified.matching_sd(bins),
            "points(1, sign=false)",
            about="Standard deviation of the lift between random matchings",
        ),
        "logistic": regress(papers),
        "composition": Estimate(
            *percentile(composition, compositions),
            "points(1)",
            about="Part of the lift due to the groups' different scores",
        ),
        "within": Estimate(
            *percentile(within, withins), "points(1)", about="Part of the lift within strata"
        ),
        "composition_share": Estimate(
            *percentile(
                composition / (composition + within), compositions / (compositions + withins)
            ),
            "percent(0)",
            about="Share of the lift due to composition",
        ),
    }


def adjust_each_year(papers: pd.DataFrame) -> pd.DataFrame:
    """The adjusted lifts of each year that has both groups and both outcomes in some stratum."""
    rows = {}
    for year, group in papers.groupby("year"):
        cells = tabulate(group, group.stratum)
        if stratified.informative(cells).any():
            composition, within = stratified.kitagawa(cells)
            rows[year] = {
                "Within strata": Estimate(*stratified.mantel_haenszel(cells), "points(1)"),
                "Odds ratio": Estimate(*stratified.common_odds_ratio(cells), "digits(2)"),
                "Composition": Value(float(composition), "points(1)"),
                "Remainder": Value(float(within), "points(1)"),
                "Matched": Value(
                    float(stratified.matched_difference(_matching_bins(group))), "points(1)"
                ),
            }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("Year")


def regress(papers: pd.DataFrame) -> Results:
    """Logistic regression of acceptance on compliance, mean score and year."""
    years = pd.get_dummies(papers.year, drop_first=True, prefix="year")
    fit = _logit(papers.accepted, papers[["complied", "score"]].join(years))
    effects = fit.get_margeff(dummy=True)
    return {
        **_compliance_term(fit, "Compliance term, logistic regression"),
        "lift": Estimate(
            *wald(effects.margeff[0], effects.margeff_se[0]),
            "points(1)",
            about="Average marginal effect of compliance, given score and year",
        ),
    }


def count_undecided_as_rejected(demanded: pd.DataFrame) -> Results:
    """The lifts if papers without a decision, most of them presumably withdrawn, were rejected."""
    undecided = (~demanded.decided).groupby(demanded.complied).mean()
    scored = demanded.dropna(subset="score")
    cells = tabulate(scored, scored.year, scored.stratum)
    return {
        "n": Value(len(demanded), about="Papers with a demand, decided or not"),
        "compliers": Value(undecided[True], "percent(1)", about="Compliers left undecided"),
        "others": Value(undecided[False], "percent(1)", about="Others left undecided"),
        "lift": Estimate(
            *stratified.crude_difference(tabulate(demanded)),
            "points(1)",
            about="Lift with undecided papers as rejected",
        ),
        "mh": Estimate(
            *stratified.mantel_haenszel(cells), "points(1)", about="The same within strata"
        ),
        "p": PValue(
            stratified.association_p(cells),
            family=FAMILY,
            about="Lift within strata, undecided as rejected",
        ),
    }


def refit_published_regression(papers: pd.DataFrame) -> Results:
    """Tower's regression on his population, run to convergence. It lacks his review length."""
    rows = papers[
        (papers.year <= LAST_PUBLISHED_REGRESSION_YEAR) & papers.score.between(CUTS[0], CUTS[-1])
    ]
    standard = (rows.score - rows.score.mean()) / rows.score.std()
    fit = _logit(rows.accepted, rows[["complied"]].assign(score=standard))
    return {
        "n": Value(len(rows), about="Papers in the published regression"),
        "without_demand": Value(int((~rows.demand).sum()), about="Of those, without a demand"),
        "undecided": Value(int((~rows.decided).sum()), about="Of those, counted as rejected"),
        **_compliance_term(fit, "Compliance term, published design"),
        "score": Value(fit.params["score"], "digits(2)", about="Log odds per SD of mean score"),
        "matched": Value(
            float(stratified.matched_difference(_matching_bins(rows))),
            "points(1)",
            about="Matched lift in that population, averaged over all matchings",
        ),
    }


def _years_differ(papers: pd.DataFrame) -> PValue | None:
    years = tabulate(papers, papers.year)
    if stratified.informative(years).sum() < 2:
        return None
    return PValue(
        stratified.equal_differences_p(years), family=FAMILY, about="Lifts differ by year"
    )


def _matching_bins(papers: pd.DataFrame) -> Array:
    return tabulate(papers, papers.year, (papers.score / MATCHING_BIN).round())


def _logit(outcome: pd.Series, predictors: pd.DataFrame) -> Any:
    fit = Logit(outcome.astype(float), predictors.astype(float).assign(constant=1.0)).fit(disp=0)
    if not fit.mle_retvals["converged"]:
        raise ValueError("the logistic regression of acceptance did not converge")
    return fit


def _compliance_term(fit: Any, about: str) -> Results:
    error = fit.bse["complied"]
    return {
        "coefficient": Estimate(*wald(fit.params["complied"], error), "digits(2)", about=about),
        "se": Value(error, "digits(2)", about="Standard error of that term"),
        "p": PValue(fit.pvalues["complied"], family=FAMILY, about=about),
    }


def _table(rows: dict[str, Results], **headings: str) -> pd.DataFrame:
    cells = [[row[key] for key in headings] for row in rows.values()]
    return pd.DataFrame(cells, pd.Index(list(rows), name="Year"), list(headings.values()))


def _admissions(table: Array) -> Results:
    results: Results = {}
    for sex, (admitted, rejected) in zip(("women", "men"), table.tolist(), strict=True):
        results[f"{sex}_applied"] = Value(admitted + rejected, about=f"Applications by {sex}")
        results[sex] = Estimate(
            *wilson(admitted, admitted + rejected), "percent(0)", about=f"Share of {sex} admitted"
        )
    return results
