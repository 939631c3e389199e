"""Estimates as dots with their intervals, one to a row."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes

from factpress import show
from plots.style import BLUE, GREY, label, name_rows


class Row(NamedTuple):
    name: str
    estimate: Any
    colour: str = BLUE


def dot(ax: Axes, estimate: Any, y: float, colour: str, marker: str = "o") -> None:
    ax.plot([estimate.low, estimate.high], [y, y], color=colour, solid_capstyle="butt")
    ax.plot(float(estimate), y, marker, color=colour)


def forest(ax: Axes, rows: Sequence[Row], reference: float = 0) -> None:
    """Rows from the top down, against a reference line, each with its value in the right margin."""
    ax.axvline(reference, color=GREY, linewidth=0.7)
    margin = ax.get_yaxis_transform()
    for y, (_, estimate, colour) in enumerate(rows):
        dot(ax, estimate, y, colour)
        label(ax, show(estimate.value, estimate.format), (1, y), colour, (3, 0), xycoords=margin)
    name_rows(ax, (row.name for row in rows))
