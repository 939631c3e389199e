"""Figures on ImageNet as an instrument, and on wearing a test set out."""

from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from factpress import figure, show
from instrument import frontier, latest_leaderboard, latest_pairs, without_toys
from method import ALPHA
from plots.style import (
    BLUE,
    GREEN,
    GREY,
    INK,
    PALE,
    VERMILION,
    EndLabel,
    format_ticks,
    label,
    label_ends,
    name_rows,
)
from reuse import simulate_reuse


@figure(slides=(96, 58), paper=(74, 52))
def imagenet_saturation(leaderboard: Any) -> Figure:
    years = list(leaderboard.by_year)
    best = [snapshot.top1 for snapshot in leaderboard.by_year.values()]
    top, gap = best[-1].value, leaderboard.significant_gap
    fig = Figure()
    ax = fig.subplots()
    ax.axhspan(top - gap, top, color=VERMILION, alpha=0.14, lw=0)
    text = f"within {show(gap)}:\nnot significant"
    label(ax, text, (years[0], top), VERMILION, (-6, 3), va="bottom")
    ax.vlines(years, [b.low for b in best], [b.high for b in best], color=BLUE, lw=0.9)
    ax.plot(years, [b.value for b in best], "o-", color=BLUE)
    label(ax, show(top, "percent(2)"), (years[-1], best[-1].high), BLUE, (0, 7), ha="center")
    ax.set(ylabel="Best top-1 accuracy", xticks=years, ylim=(None, top + 0.006))
    ax.margins(x=0.09)
    ax.locator_params(axis="y", nbins=3)
    format_ticks(ax, "y", "percent(0)")
    return fig


@figure(slides=(96, 58), paper=(74, 52))
def imagenet_scaling(scaling: Any) -> Figure:
    rows = without_toys(latest_leaderboard())
    edge = frontier(rows)
    fig = Figure()
    ax = fig.subplots()
    ax.plot(rows.param_count, 1 - rows.top1, "o", color=PALE, ms=2, mew=0)
    sizes, errors = [*edge.param_count, scaling.largest], [*(1 - edge.top1), scaling.best_error]
    ax.step(sizes, errors, where="post", color=BLUE)
    for size, error in scaling.budgets.Error.items():
        ax.plot(size, error, "o", color=BLUE)
        label(ax, show(error, "percent(1)"), (size, error), BLUE, (2, -9), ha="right")
    label(ax, "every model", (110, 0.37), GREY)
    ax.set(xscale="log", yscale="log", yticks=[0.1, 0.2, 0.4], ylim=(0.08, None))
    ax.set(xlabel="Parameters (millions)", ylabel="Top-1 error (log scale)")
    format_ticks(ax, "x", "digits(0)")
    format_ticks(ax, "y", "percent(0)")
    return fig


@figure(slides=(96, 58), paper=(74, 52))
def imagenet_v2(replication: Any) -> Figure:
    pairs = latest_pairs()
    fig = Figure()
    ax = fig.subplots()
    span = [pairs.top1.min(), pairs.top1.max()]
    ax.plot(span, span, "--", color=GREY, lw=1)
    ax.plot(pairs.top1, pairs.v2, "o", color=BLUE, ms=2.2, mew=0, alpha=0.5)
    middle = float(np.mean(span))
    label(ax, "equal scores", (middle, middle), GREY, (-4, 6), ha="right")
    text = f"{show(replication.mean_drop)} lower\non average"
    label(ax, text, (middle, middle - replication.mean_drop), BLUE, (4, -22))
    ax.set(xlabel="ImageNet accuracy", ylabel="ImageNet-V2 accuracy")
    ax.locator_params(nbins=5, steps=[1, 2, 10])
    format_ticks(ax, "x", "percent(0)")
    format_ticks(ax, "y", "percent(0)")
    return fig


@figure(slides=(96, 58), paper=(74, 52))
def reuse_curves(reuse: Any) -> Figure:
    fig = Figure()
    ax = fig.subplots()
    ends = [EndLabel(reuse.accuracy, "true", GREY)]
    for refresh, name, colour in [(None, "reused", VERMILION), (reuse.refresh, "refreshed", GREEN)]:
        scores = simulate_reuse(refresh)
        low, high = np.quantile(scores, [ALPHA / 2, 1 - ALPHA / 2], axis=1)
        ax.fill_between(range(len(scores)), low, high, color=colour, alpha=0.15, lw=0)
        ax.plot(scores.mean(axis=1), color=colour)
        ends.append(EndLabel(scores[-1].mean(), name, colour))
    ax.axhline(reuse.accuracy, color=GREY, ls="--", lw=1)
    label(ax, "Simulation", (0.03, 0.96), GREY, xycoords="axes fraction")
    ax.set(xlabel="Worthless tweaks tried", ylabel="Test score", xlim=(0, reuse.tweaks))
    ax.locator_params(nbins=5, steps=[1, 5, 10])
    format_ticks(ax, "y", "percent(0)")
    label_ends(ax, ends)
    return fig


@figure(slides=(96, 56))
def leaderboard_ties(leaderboard: Any) -> Figure:
    boards, rules = leaderboard.by_year, list(leaderboard.latest.tied)
    ties = np.array([[board.tied[rule] for board in boards.values()] for rule in rules])
    fig = Figure()
    ax = fig.subplots()
    shades = LinearSegmentedColormap.from_list("ties", ["white", BLUE])
    columns, rows = range(len(boards)), range(len(rules))
    ax.pcolormesh(columns, rows, ties, cmap=shades, vmin=0, edgecolors="white", lw=1.5)
    for (row, column), count in np.ndenumerate(ties):
        colour = "white" if count > 0.75 * ties.max() else INK
        label(ax, show(int(count)), (column, row), colour, ha="center", size="large")
    name_rows(ax, rules)
    ax.set_xticks(columns, [f"{year}\n{show(board.rows)}" for year, board in boards.items()])
    ax.tick_params(axis="x", length=0)
    ax.spines["bottom"].set_visible(False)
    ax.set(title="Entries not told apart from the leader", xlabel="Snapshot, and its entries")
    return fig
