"""ImageNet as a measuring instrument, read off snapshots of the timm leaderboard."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.proportion import proportion_confint, test_proportions_2indep

from comparisons import Floats, rejections
from factpress import Estimate, Value, analysis, constant, read_table, source, sources
from method import ALPHA, POWER

# One model is listed once per image size, so its name alone joins rows that do not belong together.
KEY = ["model", "img_size"]
BUDGETS = (10, 100, 1000)  # millions of parameters
BLOCK = 50  # neighbouring ranks whose order is compared between the two test sets


def read_leaderboard(path: Path) -> pd.DataFrame:
    """One snapshot, best row first, with top-1 accuracy as a share and parameters in millions."""
    columns = {"model": str, "img_size": int, "top1": float, "param_count": float}
    rows: pd.DataFrame = read_table(path, columns=columns, key=KEY, thousands=",")
    rows["top1"] /= 100
    return rows.sort_values("top1", ascending=False, kind="stable", ignore_index=True)


def snapshots() -> dict[int, Path]:
    """The last snapshot of each year. Sources are named imagenet-YYYY-MM-DD."""
    return {int(name.split("-")[1]): path for name, path in sources("imagenet-*").items()}


def latest_leaderboard() -> pd.DataFrame:
    return read_leaderboard(list(snapshots().values())[-1])


def both_test_sets(imagenet: pd.DataFrame, v2: pd.DataFrame) -> pd.DataFrame:
    return imagenet.merge(v2[[*KEY, "top1"]].rename(columns={"top1": "v2"}), on=KEY)


def latest_pairs() -> pd.DataFrame:
    """The newest ImageNet-V2 scores beside the ImageNet scores of the same day."""
    name, path = list(sources("imagenetv2-*").items())[-1]
    same_day = source(name.replace("imagenetv2", "imagenet"))
    return both_test_sets(read_leaderboard(same_day), read_leaderboard(path))


def without_toys(rows: pd.DataFrame) -> pd.DataFrame:
    """Leave out the tiny models that timm keeps for its own unit tests."""
    return rows[~rows.model.str.startswith("test_")]


def standard_error(accuracy: float, images: int) -> float:
    return math.sqrt(accuracy * (1 - accuracy) / images)


def smallest_gap(accuracy: float, images: int, power: float = 0.5) -> float:
    """The true gap between two unpaired scores that a two-sided test finds with this power."""
    z = stats.norm.isf(ALPHA / 2) + stats.norm.ppf(power)
    return float(z * math.sqrt(2) * standard_error(accuracy, images))


def against_leader(accuracies: Floats, images: int) -> Floats:
    """P-values of the pooled z-test of the first score against each of the others."""
    correct = accuracies * images
    test = test_proportions_2indep(
        correct[0], images, correct[1:], images, method="score", correction=False
    )
    return np.asarray(test.pvalue)


def points(share: float, about: str, digits: int = 2) -> Value:
    return Value(share, f"points({digits}, sign=false)", about=about)


def summarise_snapshot(rows: pd.DataFrame, images: int) -> dict[str, Any]:
    best = rows.top1.iloc[0]
    low, high = proportion_confint(best * images, images, ALPHA, method="wilson")
    p = against_leader(rows.top1.to_numpy(), images)
    return {
        "rows": Value(len(rows), about="Leaderboard rows: one per model and image size"),
        "models": Value(rows.model.nunique(), about="Distinct models"),
        "leader": Value(rows.model.iloc[0], about="Model with the highest top-1 accuracy"),
        "top1": Estimate(best, low, high, "percent(2)", about="Its accuracy (Wilson interval)"),
        "tied": {
            rule: Value(int((~rejected).sum()), about="Other rows not told apart from the leader")
            for rule, rejected in rejections(p).items()
        },
        "tied_all_pairs": Value(
            int((p > ALPHA / math.comb(len(rows), 2)).sum()),
            about="The same, with Bonferroni over every pair of rows",
        ),
    }


def summarise_leaderboard(boards: dict[int, pd.DataFrame], images: int) -> dict[str, Any]:
    by_year = {year: summarise_snapshot(rows, images) for year, rows in boards.items()}
    best = {year: rows.top1.iloc[0] for year, rows in boards.items()}
    first, last = min(boards), max(boards)
    gap = smallest_gap(best[last], images)
    since = min(year for year in boards if best[last] - best[year] < gap)
    leader = boards[last].model.iloc[0]
    led_since = min(year for year, rows in boards.items() if rows.model.iloc[0] == leader)
    return {
        "first_year": Value(first, "raw", about="Year of the first snapshot"),
        "last_year": Value(last, "raw", about="Year of the last snapshot"),
        "by_year": by_year,
        "latest": by_year[last],
        "tests": Value(
            sum(len(rows) - 1 for rows in boards.values()),
            about="Tests against a leader, corrected within their snapshot",
        ),
        "se": points(standard_error(best[last], images), "Standard error of the leader's score", 3),
        "significant_gap": points(gap, "Smallest gap to the leader that is significant"),
        "detectable_gap": points(
            smallest_gap(best[last], images, POWER), "Smallest true gap found with the set power"
        ),
        "total_gain": points(best[last] - best[first], "Rise of the best score over all snapshots"),
        "led_since": Value(led_since, "raw", about="First snapshot that the last leader led"),
        "plateau": {
            "since": Value(since, "raw", about="First year within a significant gap of the last"),
            "gain": points(best[last] - best[since], "Rise of the best score since then"),
            "new_rows": Value(len(boards[last]) - len(boards[since]), about="Rows added since"),
        },
    }


def frontier(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows that beat every smaller model, from small to large."""
    by_size = rows.sort_values(["param_count", "top1"], ascending=[True, False])
    return by_size[by_size.top1 > by_size.top1.cummax().shift(fill_value=0)]


def summarise_scaling(rows: pd.DataFrame) -> dict[str, Any]:
    rows = without_toys(rows)
    best = frontier(rows).iloc[-1]
    error = pd.Series({size: 1 - rows.top1[rows.param_count <= size].max() for size in BUDGETS})
    steps = pd.DataFrame({"Error": error, "Cut": -error.pct_change()})
    return {
        "rows": Value(len(rows), about="Rows of the last snapshot, without toy models"),
        "budgets": Value(
            steps.rename_axis("Millions"),
            {"Error": "percent(1)", "Cut": "percent(0)"},
            about="Lowest error within a parameter budget; share cut from a tenth of that budget",
        ),
        "best_size": Value(
            best.param_count, "digits(0)", about="Best model's parameters, millions"
        ),
        "best_error": Value(1 - best.top1, "percent(1)", about="Best model's top-1 error"),
        "larger": Value(
            int((rows.param_count > best.param_count).sum()), about="Rows larger than the best one"
        ),
        "largest": Value(rows.param_count.max(), "digits(0)", about="Most parameters, millions"),
    }


def slope(x: Any, y: Any, about: str) -> Estimate:
    fit = stats.linregress(x, y)
    margin = stats.t.isf(ALPHA / 2, len(x) - 2) * fit.stderr
    return Estimate(fit.slope, fit.slope - margin, fit.slope + margin, "digits(3)", about=about)


def summarise_replication(pairs: pd.DataFrame, v2_images: int) -> dict[str, Any]:
    """How scores and ranks move to ImageNet-V2. `pairs` is sorted by ImageNet accuracy."""

    def tau(rows: pd.DataFrame) -> float:
        return float(stats.kendalltau(rows.top1, rows.v2).statistic)

    drop, real = pairs.top1 - pairs.v2, without_toys(pairs)
    blocks = [tau(pairs.iloc[end - BLOCK : end]) for end in range(BLOCK, len(pairs) + 1, BLOCK)]
    return {
        "rows": Value(len(pairs), about="Rows scored on both test sets"),
        "dropped": Value(int((drop > 0).sum()), about="Rows that score lower on V2"),
        "toys": Value(len(pairs) - len(real), about="Toy models among the rows"),
        "mean_drop": points(drop.mean(), "Mean fall in accuracy on V2"),
        "least_drop": points(drop.min(), "Smallest fall"),
        "most_drop": points(drop.max(), "Largest fall"),
        "se": points(standard_error(pairs.v2.max(), v2_images), "SE of the best V2 score", 3),
        "slope": slope(pairs.top1, pairs.v2, "OLS slope of V2 on ImageNet accuracy"),
        "slope_without_toys": slope(real.top1, real.v2, "The same without toy models"),
        "slope_probit": slope(
            stats.norm.ppf(pairs.top1), stats.norm.ppf(pairs.v2), "The same on the probit scale"
        ),
        "block": Value(BLOCK, about="Rows in a block of neighbouring ranks"),
        "tau": Value(tau(pairs), "digits(2)", about="Kendall's tau-b between the two test sets"),
        "tau_top": Value(blocks[0], "digits(2)", about="The same within the top block"),
        "tau_later": Value(np.median(blocks[1:]), "digits(2)", about="Median over later blocks"),
    }


@analysis
def leaderboard() -> dict[str, Any]:
    boards = {year: read_leaderboard(path) for year, path in snapshots().items()}
    return summarise_leaderboard(boards, constant("imagenet_val_size"))


@analysis
def scaling() -> dict[str, Any]:
    return summarise_scaling(latest_leaderboard())


@analysis
def replication() -> dict[str, Any]:
    return summarise_replication(latest_pairs(), constant("imagenetv2_size"))
