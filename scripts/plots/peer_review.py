"""Figures on demands for experiments at ICLR, and the Berkeley example."""

from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from factpress import figure, show
from plots.dots import Row, dot, forest
from plots.style import BLUE, GREY, INK, PALE, VERMILION, format_ticks, label, name_rows

STAGES = {
    "submitted": ("Submitted", PALE),
    "decided": ("With a decision", PALE),
    "demanded": ("and a demand", GREY),
    "compliers": ("and compliance", BLUE),
}


@figure(slides=(140, 44))
def iclr_funnel(iclr: Any) -> Figure:
    fig, axes = plt.subplots(1, len(iclr.by_year), sharex=True, sharey=True, squeeze=False)
    widest = max(counts.submitted for counts in iclr.by_year.values())
    for ax, (year, counts) in zip(axes[0], iclr.by_year.items(), strict=True):
        for y, (stage, (_, colour)) in enumerate(STAGES.items()):
            ax.barh(y, counts[stage], 0.68, color=colour)
            inside = counts[stage] > 0.6 * widest
            shift, align = (-3, "right") if inside else (3, "left")
            shade = BLUE if colour == BLUE else INK
            label(ax, show(counts[stage]), (counts[stage], y), shade, (shift, 0), ha=align)
        ax.set(title=_year_name(year, counts), xticks=[], xlim=(0, widest))
        ax.spines["bottom"].set_visible(False)
        name_rows(ax, (name for name, _ in STAGES.values()))
    return fig


@figure(slides=(96, 58))
def iclr_lift(iclr: Any, method: Any) -> Figure:
    def row(name: str, counts: Any, colour: str) -> Row:
        return Row(f"{name}\nn = {show(counts.demanded)}", counts.lift, colour)

    years = [
        row(_year_name(year, counts), counts, GREY if counts.pooled else VERMILION)
        for year, counts in sorted(iclr.by_year.items(), key=lambda item: not item[1].pooled)
    ]
    years.insert(len(iclr.pooled_years), row("Pooled", iclr.pooled, BLUE))
    fig, ax = plt.subplots()
    forest(ax, years)
    _lift_axis(ax, method)
    return fig


@figure(slides=(96, 58))
def berkeley_admissions(berkeley: Any) -> Figure:
    rows = {"All six": berkeley.pooled} | {
        f"Dept. {name}": rates for name, rates in berkeley.departments.items()
    }
    fig, ax = plt.subplots()
    ax.axhspan(-0.55, 0.5, color=PALE, alpha=0.4, linewidth=0)
    for y, rates in enumerate(rows.values()):
        dot(ax, rates.women, y - 0.15, BLUE)
        dot(ax, rates.men, y + 0.15, VERMILION, "s")
        share = rates.women_applied / (rates.women_applied + rates.men_applied)
        label(ax, show(share, "percent(0)"), (1.13, y), BLUE, ha="right")
    label(ax, "Women among\napplicants", (1.13, -0.6), BLUE, ha="right", va="bottom")
    label(ax, "Women", (berkeley.pooled.women.low, -0.05), BLUE, (-4, 0), ha="right")
    label(ax, "Men", (berkeley.pooled.men.high, 0.05), VERMILION, (4, 0))
    name_rows(ax, rows)
    ax.set(xlim=(0, 1), xlabel="Admitted")
    format_ticks(ax, "x", "percent(0)")
    return fig


@figure(slides=(140, 48), paper=(150, 48))
def iclr_strata(iclr: Any) -> Figure:
    """Where each group's papers lie, beside how they fare there."""
    fig, (shares, rates) = plt.subplots(1, 2, sharey=True, gridspec_kw={"wspace": 0.08})
    for y, stratum in enumerate(iclr.strata.values()):
        for group, shift, colour, marker in (
            ("complier", -0.2, BLUE, "o"),
            ("other", 0.2, GREY, "s"),
        ):
            share = stratum[f"{group}_share"]
            shares.barh(y + shift, share, 0.38, color=colour)
            name = f" of {group}s" if y == 0 else ""
            label(shares, show(share) + name, (share, y + shift), colour, (3, -0.5))
            dot(rates, stratum[f"{group}_rate"], y + shift, colour, marker)
            if y == 0:
                end = (stratum[f"{group}_rate"].high, shift)
                label(rates, f"{group}s", end, colour, (5, 0))
    for ax in (shares, rates):
        name_rows(ax, (f"{name}\n{stratum.scores}" for name, stratum in iclr.strata.items()))
        format_ticks(ax, "x", "percent(0)")
    shares.margins(x=0.3)
    shares.set_title("Share of each group, by mean score")
    rates.set(title="Accepted, at that score", xlim=(-0.03, 1.03))
    return fig


@figure(slides=(96, 58), paper=(120, 58))
def iclr_forest(iclr: Any, method: Any) -> Figure:
    adjusted = iclr.adjusted
    fig, ax = plt.subplots()
    forest(
        ax,
        [
            Row("Unadjusted", iclr.pooled.lift, GREY),
            Row("Same score band", adjusted.mh),
            Row("Same exact score", adjusted.exact),
            Row("Matched pairs", adjusted.matched),
            Row("Logistic model", adjusted.logistic.lift),
            Row("Same band, undecided\ncounted as rejected", iclr.undecided.mh, VERMILION),
            Row("No demand, unadjusted", iclr.no_demand.lift, GREY),
        ],
    )
    _lift_axis(ax, method)
    return fig


def _year_name(year: int, counts: Any) -> str:
    return str(year) if counts.pooled else f"{year} (not pooled)"


def _lift_axis(ax: Axes, method: Any) -> None:
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda lift, _: show(100 * lift, "digits(0)")))
    ax.set_xlabel(f"Lift in pp, with {show(method.confidence)} interval")
