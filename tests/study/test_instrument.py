import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportions_ztest

from instrument import (
    against_leader,
    both_test_sets,
    read_leaderboard,
    smallest_gap,
    summarise_leaderboard,
    summarise_replication,
    summarise_scaling,
)

DATES = ["2020-10-29", "2021-10-28", "2022-12-30", "2023-11-20", "2024-08-22", "2025-10-30"]


@pytest.fixture(scope="module")
def boards(original):
    return {int(day[:4]): read_leaderboard(original(f"timm/imagenet-{day}.csv")) for day in DATES}


def board(top1, sizes=1.0):
    models = [f"m{i}" for i in range(len(top1))]
    return pd.DataFrame({"model": models, "img_size": 224, "top1": top1, "param_count": sizes})


def percent(result, digits):
    return round(100 * result.value, digits)


def test_ties_in_the_original_snapshots(boards):
    result = summarise_leaderboard(boards, 50_000)
    assert {
        year: [s["rows"].value, percent(s["top1"], 3), *(n.value for n in s["tied"].values())]
        for year, s in result["by_year"].items()
    } == {
        2020: [262, 88.352, 1, 1, 1, 1, 1],
        2021: [521, 88.584, 3, 3, 3, 3, 3],
        2022: [790, 89.796, 2, 4, 2, 2, 2],
        2023: [1080, 90.052, 2, 6, 5, 2, 5],
        2024: [1445, 90.054, 2, 6, 3, 2, 5],
        2025: [1556, 90.056, 2, 7, 3, 2, 5],
    }
    assert (result["latest"]["models"].value, result["latest"]["tied_all_pairs"].value) == (1266, 9)
    gaps = [percent(result[key], 3) for key in ("se", "significant_gap", "detectable_gap")]
    assert gaps == [0.134, 0.371, 0.530]
    assert result["led_since"].value == 2023


def test_replication_on_the_original_v2_scores(boards, original):
    v2 = read_leaderboard(original("timm/imagenetv2-2025-10-30.csv"))
    result = summarise_replication(both_test_sets(boards[2025], v2), 10_000)
    assert [result[key].value for key in ("rows", "dropped", "toys")] == [1556, 1556, 13]
    drops = [percent(result[key], 2) for key in ("mean_drop", "least_drop", "most_drop")]
    assert (drops, percent(result["se"], 3)) == ([10.85, 7.15, 15.87], 0.378)
    keys = "slope", "slope_without_toys", "tau", "tau_top"
    assert [round(result[key].value, 3) for key in keys] == [1.144, 1.229, 0.942, 0.622]
    assert [round(result[key].value, 2) for key in ("slope_probit", "tau_later")] == [0.96, 0.22]


def test_the_test_against_the_leader_is_the_pooled_z_test():
    expected = [proportions_ztest([900, other], [1000, 1000])[1] for other in (890, 850)]
    assert against_leader(np.array([0.9, 0.89, 0.85]), 1000) == pytest.approx(expected)


def test_the_detectable_gap_is_found_as_often_as_its_power_says():
    gap, images = smallest_gap(0.9, 50_000, power=0.8), 50_000
    scores = np.random.default_rng(0).binomial(images, [0.9, 0.9 - gap], (500, 2)) / images
    found = np.mean([against_leader(pair, images)[0] < 0.05 for pair in scores])
    assert found == pytest.approx(0.8, abs=0.06)


def test_a_planted_plateau_is_dated():
    boards = {2001 + i: board([best, 0.5]) for i, best in enumerate([0.7, 0.8, 0.899, 0.9])}
    plateau = summarise_leaderboard(boards, 50_000)["plateau"]
    assert (plateau["since"].value, plateau["gain"].value) == (2003, pytest.approx(0.001))


def test_a_planted_bend_is_found_and_toys_are_left_out():
    rows = board([0.6, 0.8, 0.9, 0.85, 0.99], sizes=[1, 10, 100, 1000, 1])
    rows.loc[4, "model"] = "test_toy"
    result = summarise_scaling(rows)
    assert result["budgets"].value.Cut.dropna().tolist() == pytest.approx([0.5, 0])
    assert (result["best_size"].value, result["larger"].value) == (100, 1)


def test_a_planted_shift_lowers_scores_and_keeps_ranks():
    top1 = np.linspace(0.9, 0.6, 120)
    v2 = stats.norm.cdf(stats.norm.ppf(top1) - 0.4)
    result = summarise_replication(both_test_sets(board(top1), board(v2)), 10_000)
    assert result["dropped"].value == 120
    assert [result[key].value for key in ("slope_probit", "tau")] == pytest.approx([1, 1])
