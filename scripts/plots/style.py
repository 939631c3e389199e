"""What the study's figures share: colours with fixed meanings, and labels in place of legends.

Blue is what the figure is about, vermilion the warning or the contrast, green the remedy or a
third group, and grey the context. The Beamer theme in templates/ uses the same colours.
"""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullLocator
from scipy.optimize import isotonic_regression

from factpress import show

BLUE = "#0072B2"
VERMILION = "#D55E00"
GREEN = "#009E73"
GREY = "#8A9199"
PALE = "#D5D9DD"
INK = "#1F2933"

# Text needs a contrast of 4.5:1 on white, which marks and lines do not.
_TEXT = {VERMILION: "#B34A00", GREEN: "#007A59", GREY: "#5F6770", PALE: "#5F6770"}


class EndLabel(NamedTuple):
    """The name of a line that reaches height `y` at the right edge."""

    y: float
    text: str
    colour: str = INK


def text_colour(colour: str) -> str:
    """The shade of `colour` that is dark enough to read."""
    return _TEXT.get(colour, colour)


def label(
    ax: Axes,
    text: str,
    at: tuple[float, float],
    colour: str = INK,
    offset: tuple[float, float] = (0, 0),
    **options: Any,
) -> None:
    """Write `text` at a data point, moved by `offset` points. Options are those of `annotate`."""
    options = {"va": "center", "annotation_clip": False, **options}
    ax.annotate(text, at, offset, textcoords="offset points", color=text_colour(colour), **options)


def label_ends(ax: Axes, labels: Iterable[EndLabel]) -> None:
    """Name lines in the right margin, as near their ends as they can be without touching.

    Call it last: it lays the figure out to learn how tall a line of text is on these axes.
    """
    ax.get_figure(root=True).draw_without_rendering()  # type: ignore[union-attr]
    ordered = sorted(labels)
    to_axes = ax.transData + ax.transAxes.inverted()
    points = ax.bbox.height * 72 / ax.figure.dpi
    line = 1.15 * mpl.rcParams["font.size"] / points
    heights = [line * (1 + end.text.count("\n")) for end in ordered]
    stacked = [sum(heights[:i]) + height / 2 for i, height in enumerate(heights)]
    wanted = [to_axes.transform((ax.get_xlim()[1], end.y))[1] for end in ordered]
    # Labels are apart exactly when their slack above a tight stack never decreases.
    slack = isotonic_regression([y - floor for y, floor in zip(wanted, stacked, strict=True)]).x
    for end, floor, lift in zip(ordered, stacked, slack.clip(min=-line / 2), strict=True):
        label(ax, end.text, (1, floor + lift), end.colour, (4, 0), xycoords="axes fraction")


def format_ticks(ax: Axes, axis: Literal["x", "y"], spec: str) -> None:
    """Print an axis's ticks in one of the documents' formats, such as `percent(0)`."""
    ticks = ax.xaxis if axis == "x" else ax.yaxis
    ticks.set_major_formatter(FuncFormatter(lambda value, _: show(value, spec)))
    ticks.set_minor_locator(NullLocator())


def name_rows(ax: Axes, names: Iterable[str]) -> None:
    """Make the y axis a list of names, top down, for the rows drawn at heights 0, 1, 2, ..."""
    rows = list(names)
    ax.set_yticks(range(len(rows)), rows)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0, labelcolor=INK)
    ax.spines["left"].set_visible(False)
