"""A Table 1 and tables of ratios, against the figures of tableone and statsmodels."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from factpress import PValue, Table, regression_table, summary_table
from factpress.values.codec import Unstorable, decode, encode
from factpress.values.keys import leaves, members
from factpress.values.native import native
from factpress.values.style import STYLES
from factpress.values.tables import format_table
from factpress.writers import latex, text

pytestmark = pytest.mark.quick


@pytest.fixture(scope="module")
def patients():
    draw, n = np.random.default_rng(7), 403
    rows = pd.DataFrame(
        {
            "arm": draw.choice(["drug", "placebo"], n),
            "age": draw.normal(60, 11, n),
            "stay": draw.lognormal(1.5, 0.8, n),
            "stage": draw.choice(["I", "II", "III"], n),
            "smoker": draw.integers(0, 2, n),
        }
    )
    rows["died"] = (draw.random(n) < 0.2 + 0.3 * rows.smoker).astype(int)
    rows.loc[:16, "age"], rows.loc[30:38, "stage"] = np.nan, None
    return rows


def stored(table):
    return decode(encode(table, "t"))


def cells(table, style=None):
    """Each cell's text, by its column and its row."""
    grid = format_table(stored(table), "t", STYLES[style])
    return {(cell.column, cell.row): cell.text for cell in text.cells(grid)}


def test_a_table_1_has_the_figures_of_tableone(patients):
    from tableone import TableOne

    names = ["age", "stay", "stage", "smoker"]
    theirs = TableOne(
        patients, names, ["stage", "smoker"], groupby="arm", nonnormal=["stay"], include_null=False
    ).tableone.droplevel(0, axis="columns")
    ours = cells(summary_table(patients, by="arm", columns=names, median=["stay"]))
    spellings = {"n": "Total, n", "age": "age, mean", "stay": "stay, median"}
    assert len(theirs) == 8
    for (name, level), row in theirs.iterrows():
        name = name.split(",")[0]
        for group in ("drug", "placebo", "Overall"):
            own = ours[group, spellings.get(name, f"{name}, {level}")]
            assert re.findall(r"[\d.]+", own) == re.findall(r"[\d.]+", str(row[group]))
        if row["Missing"]:
            assert ours["Overall", f"{name}, missing"] == str(row["Missing"])
    assert re.fullmatch(r"\d+ \(\d\d\.\d%\)", ours["drug", "stage, II"])
    assert re.fullmatch(r"\d\.\d \[\d\.\d, \d\.\d]", ours["drug", "stay, median"])


def test_each_number_of_a_table_1_has_a_key(patients):
    table = summary_table(patients, by="arm", median="stay", rename={"age": "Age"})
    values = {key: value.value for key, value in leaves(stored(table), "t")}
    drug = patients[patients.arm == "drug"]
    assert values["t.drug['Age mean'].sd"] == pytest.approx(drug.age.std())
    assert values["t.drug['stay median'].high"] == drug.stay.quantile(0.75)
    assert values["t.drug['smoker 1'].share"] == drug.smoker.mean()
    assert values["t.drug['Total n']"] == len(drug)
    assert cells(native(stored(table))) == cells(table)  # as another analysis passes it on


def test_a_table_1_of_awkward_columns():
    rows = pd.DataFrame(
        {
            "arm": ["a", "a", "a", "b"],
            "dose": [0.011, 0.012, 0.016, 0.02],
            "cured": pd.array([True, False, True, None], "boolean"),
            "grade": pd.Categorical(["low", "low", "high", "low"], ["low", "mid", "high"]),
        }
    )
    assert text.write(format_table(stored(summary_table(rows, "arm", overall=False)), "t")).split("\n") == [
        " |  | a | b",
        "Total | n | 3 | 1",
        "dose | mean | 0.0130 (0.0026) | 0.0200",
        "cured | no | 1 (33.3%) | 0",
        "cured | yes | 2 (66.7%) | 0",
        "cured | missing | 0 | 1",
        "grade | low | 2 (66.7%) | 1 (100.0%)",
        "grade | mid | 0 (0.0%) | 0 (0.0%)",
        "grade | high | 1 (33.3%) | 0 (0.0%)",
    ]  # fmt: skip
    for given, options, message in [
        (rows.assign(name=list("wxyz")), {}, "'name' is not numeric, and has 4"),
        (rows, {"median": ["dse"]}, "did you mean 'dose'"),
        (rows, {"median": ["grade"]}, "'grade' is not numeric"),
        (rows, {"by": "cured"}, "some rows have no 'cured'"),
    ]:
        with pytest.raises(ValueError, match=message):
            summary_table(given, **options)


@pytest.mark.parametrize("ratio", ["OR", "HR"])
def test_ratios_are_those_of_statsmodels(patients, ratio):
    rows = patients.dropna()
    if ratio == "OR":
        fit = smf.glm("died ~ smoker + age", rows, family=sm.families.Binomial()).fit()
        theirs = np.exp(fit.conf_int().assign(ratio=fit.params)).loc["smoker", ["ratio", 0, 1]]
        p, error = fit.pvalues.smoker, fit.bse.smoker
    else:
        fit = smf.phreg("stay ~ smoker + age", rows, status=rows.died).fit()
        theirs = fit.summary().tables[1].loc["smoker", ["HR", "[0.025", "0.975]"]]
        p, error = fit.pvalues[0], fit.bse[0]
    point, low, high = theirs
    options = {"keep": ["smoker"], "exponentiate": True}
    wide = regression_table({"M": fit}, intervals=True, layout="wide", **options)
    printed = cells(wide, "jama")
    assert printed[f"M {ratio}", "smoker"] == f"{point:.2f}"
    assert printed["M 95% CI", "smoker"] == f"{low:.2f}-{high:.2f}"
    assert (printed[f"M {ratio}", "N"], printed["M p", "N"]) == (str(len(rows)), "")
    tests = {key: x.value for key, x in leaves(stored(wide), "t") if isinstance(x, PValue)}
    assert tests == {"t['M p'].smoker": p}
    assert cells(native(stored(wide)), "jama") == printed
    stacked = members(stored(regression_table({"M": fit}, **options)))["M"]["smoker"]
    assert (stacked.value, stacked.details["spread"].value) == pytest.approx((point, point * error))


def test_ratios_from_broom_are_not_exponentiated_twice():
    row = {"term": "x", "std.error": 0.1, "statistic": 5.0, "p.value": 0.2}
    for estimate in (0.5, np.exp(0.5)):
        table = regression_table({"M": [row | {"estimate": estimate}]}, exponentiate=True)
        assert cells(table) == {("M", "x"): "1.65 (0.16)"}


def test_a_ratio_gains_digits_rather_than_seem_to_reach_1():
    row = {"term": "x", "estimate": 0.02, "conf.low": 0.002, "conf.high": 0.038, "p.value": 0.03}
    table = regression_table({"M": [row]}, exponentiate=True, intervals=True, layout="wide")
    assert list(cells(table, "lancet").values()) == ["1·020", "1·002–1·039", "0·030"]


def test_the_runner_up_and_a_shaded_row():
    scores = pd.DataFrame({"Acc": [0.9, 0.8001, 0.8, 0.7]}, ["Ours", "a", "b", "c"])
    grid = format_table(stored(Table(scores, "digits(2)", best="max", second=True, highlight="Ours")), "t")  # fmt: skip
    marks = [(cell.rank, cell.is_highlighted) for _, cell in grid.rows]
    assert marks == [("bold", True), *[("underline", False)] * 2, ("", False)]
    assert latex.write(grid).count(r"\cellcolor") == 2
    assert "colortbl" in latex.preamble([grid], STYLES[None])
    with pytest.raises(Unstorable, match="no row 'ours'; did you mean 'Ours'"):
        stored(Table(scores, highlight="ours"))
    with pytest.raises(ValueError, match="second needs best"):
        Table(scores, second=True)
