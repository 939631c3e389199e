"""Figures on the rise and fall of benchmarks, and on citations to the corrections."""

import math
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from statsmodels.stats.proportion import proportion_confint

from factpress import figure, show
from lifecycles import pinned_citations, sound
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


def mark_years(ax: Axes, most: int = 6) -> None:
    ax.xaxis.set_major_locator(MaxNLocator(most, integer=True, steps=[1, 2, 5, 10]))


@figure(slides=(96, 58))
def lifecycle_curves(lifecycles: Any) -> Figure:
    counts = pinned_citations().benchmarks
    declines, last = lifecycles.declines, counts.index[-1]
    fig = Figure()
    ax = fig.subplots()
    for row, name in enumerate(declines.index):
        floor, peak = row + 0.4, declines.Peak[name]
        curve = floor - 0.88 * counts[name] / counts[name].max()
        ax.fill_between(curve.index, floor, curve, color=PALE, lw=0)
        ax.fill_between(curve.loc[peak:].index, floor, curve.loc[peak:], color=BLUE, lw=0)
        ax.plot(peak, curve[peak], "o", color=INK, ms=3)
        label(ax, show(declines.Citations[name]), (last, row), GREY, (30, 0), ha="right")
        change = show(declines.Raw_last[name], "percent(0)")
        label(ax, change, (last, row), BLUE, (62, 0), ha="right")
    name_rows(ax, declines.index)
    label(ax, "peak", (last, -1), GREY, (30, 0), ha="right")
    label(ax, "since", (last, -1), BLUE, (62, 0), ha="right")
    label(ax, "Citations a year, scaled to each peak", (counts.index[0], -1))
    ax.margins(x=0)
    mark_years(ax)
    return fig


@figure(paper=(150, 88))
def lifecycle_panels() -> Figure:
    citations = pinned_citations()
    counts = sound(citations.benchmarks)
    names = counts.sum().sort_values(ascending=False).index
    fig = Figure()
    grid = fig.add_gridspec(math.ceil(len(names) / 3), 3, wspace=0.08)
    axes = grid.subplots(sharex=True, sharey=True, squeeze=False)
    for ax, name in zip(axes.flat, names, strict=False):
        normalised = counts[name] / citations.works
        ax.plot(normalised / normalised.max(), "--", color=VERMILION, label="per ML work")
        ax.plot(counts[name] / counts[name].max(), color=BLUE, label="raw")
        ax.set_title(f"{name} (peak {show(int(counts[name].max()))})")
        ax.set(yticks=[0, 0.5, 1], ylim=(0, 1.08))
        format_ticks(ax, "y", "percent(0)")
        mark_years(ax, most=3)
    for ax in axes.flat[len(names) :]:
        ax.set_visible(False)
    axes.flat[len(names) - 1].legend(loc="upper left", reverse=True, borderaxespad=0)
    fig.supylabel("Citations, as a share of the series' own peak")
    return fig


@figure(slides=(140, 46))
def lifecycle_coverage(lifecycles: Any) -> Figure:
    works, dip = lifecycles.works.Works, lifecycles.dip
    fig = Figure()
    index, falls = fig.subplots(1, 2, width_ratios=[1, 1.15], gridspec_kw={"wspace": 0.08})
    index.bar(
        works.index, works / 1000, color=[VERMILION if y == dip.year else PALE for y in works.index]
    )
    top = (dip.year, works[dip.year] / 1000)
    fall = show(-dip.fall, "percent(0)")
    label(index, fall, top, VERMILION, (0.5, 3), ha="center", va="bottom", rotation=90)
    index.set_title("Indexed ML works (thousands)")
    mark_years(index)

    declines = lifecycles.declines.sort_values("Raw_dip")
    rows = range(len(declines))
    falls.hlines(rows, declines.Raw_dip, declines.Normalised_dip, color=PALE)
    falls.plot(declines.Raw_dip, rows, "o", color=BLUE)
    falls.plot(declines.Normalised_dip, rows, "D", color=VERMILION, ms=4)
    label(falls, "raw", (declines.Raw_dip.iloc[-1], rows[-1]), BLUE, (-5, 0), ha="right")
    label(falls, "per ML work", (declines.Normalised_dip.iloc[0], 0), VERMILION, (6, 0))
    falls.axvline(0, color=GREY, lw=0.6, zorder=0)
    name_rows(falls, declines.index)
    format_ticks(falls, "x", "percent(0)")
    falls.set_title(f"Citations in {show(dip.year)}, against their peak")
    return fig


@figure(slides=(96, 58))
def lifecycle_concentration(lifecycles: Any) -> Figure:
    cited = (sound(pinned_citations().benchmarks) > 0).sum(axis=1)
    concentration = lifecycles.concentration
    effective = concentration.by_year.Effective
    fig = Figure()
    ax = fig.subplots()
    ax.plot(cited, "--", color=GREY)
    ax.plot(effective, "o-", color=BLUE)
    for year in {effective.index[0], int(concentration.highest_year), effective.index[-1]}:
        at = (year, effective[year])
        label(ax, show(effective[year], "digits(1)"), at, BLUE, (0, -10), ha="center")
    ax.set(ylabel="Benchmarks", ylim=(0, cited.max() + 0.5))
    mark_years(ax)
    ends = [
        EndLabel(cited.iloc[-1], "cited\nat all", GREY),
        EndLabel(effective.iloc[-1], "effective\nnumber", BLUE),
    ]
    label_ends(ax, ends)
    return fig


@figure(slides=(96, 58), paper=(110, 52))
def correction_adoption(adoption: Any) -> Figure:
    citations = pinned_citations()
    works = citations.works
    fig = Figure()
    ax = fig.subplots()
    ends = []
    looks = zip(adoption.corrections, [BLUE, GREEN, GREY], ["-", "--", "-."], strict=True)
    for name, colour, dashes in looks:
        counts = citations.corrections[name]
        low, high = proportion_confint(counts, works, ALPHA, method="wilson")
        ax.fill_between(works.index, low, high, color=colour, alpha=0.15, lw=0)
        ax.plot(counts / works, dashes, color=colour)
        last = adoption.corrections[name].last
        ends.append(EndLabel(last, name.replace("–", "–\n"), colour))
    ax.set(ylabel="ML works that cite it", ylim=(0, None))
    ax.margins(x=0)
    ax.locator_params(axis="y", nbins=4, steps=[1, 5, 10])
    format_ticks(ax, "y", "percent(2)")
    mark_years(ax)
    label_ends(ax, ends)
    return fig
