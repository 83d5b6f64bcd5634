"""The axes of a ROC curve, opened up where the curves and the readers lie."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from clineval.report.figures.axes import Axes, format_ticks, set_range
from clineval.report.figures.layout import Room
from clineval.report.figures.style import GUIDE, Style
from clineval.report.numbers import NumberStyle
from clineval.results.summaries import Curve, Points

# Where most panels have a curve that climbs so high by so few false positives, an even axis would hide it.
_SENSITIVITY, _FALSE_POSITIVES = 0.7, 0.08
_MIN_LINEAR_WIDTH, _MAX_LINEAR_WIDTH = 0.0004, 0.005
_STEPS_ON_A_SLOPE = 24


def choose_linear_width(panels: Iterable[Sequence[Curve]], cases: int, room: Room) -> float:
    """Return how far from 0 a logarithmic axis stays linear, or 0 if these curves need an even axis."""
    climbed = [min(x[np.argmax(y >= _SENSITIVITY)] for x, y in curves) for curves in panels if curves]
    # A user will add a diagonal, or another library will, and a logarithmic axis would leave that straight.
    if room.in_users_axes or not climbed or np.median(climbed) > _FALSE_POSITIVES:
        return 0
    return min(max(1.5 / cases, _MIN_LINEAR_WIDTH), _MAX_LINEAR_WIDTH)


def get_roc_labelling(linear_width: float, room: Room) -> dict[str, Any]:
    """Return the keywords of `lay_out_panels` that title the axes and place a legend."""
    scale = " (log scale)" if linear_width and not room.stands_alone else ""
    return {"x_title": f"1 − specificity{scale}", "y_title": "Sensitivity", "corner": "lower right"}


def describe_roc_axes(linear_width: float) -> str:
    """Return what a caption must say of the axes."""
    if not linear_width:
        return "The grey diagonal is chance."
    return "The horizontal axis is logarithmic (linear near 0), and the grey line is chance."


def set_roc_axes(ax: Axes, style: NumberStyle, linear_width: float, room: Room) -> None:
    """Set the scales of a ROC plot, and plot the line of chance."""
    from matplotlib.ticker import FixedLocator, NullLocator

    set_range(ax.yaxis, style)
    if ax.get_xscale() == "linear":  # an axis that was opened for an earlier curve stays so
        set_range(ax.xaxis, style)
    if linear_width:
        ax.set_xscale("function", functions=(partial(_open_up, linear_width), partial(_close, linear_width)))
        ticks = [tick for tick in (0.001, 0.01, 0.1, 1) if tick >= 2 * linear_width]
        ax.xaxis.set(major_locator=FixedLocator([0, *ticks]), minor_locator=NullLocator())
        formatter = format_ticks(ax.xaxis, style)
        formatter.set_offset_string("log scale" if room.stands_alone else "")  # gone if the scale is changed
    plot_roc_curve(ax, Curve(np.array([0.0, 1]), np.array([0.0, 1])), GUIDE)


def _open_up(linear_width: float, x: Points) -> Points:
    """Map 0 to 1 onto itself by asinh. Unlike matplotlib's asinh scale, this suits an equal aspect."""
    inside = np.clip(x, 0, 1)
    return x - inside + np.arcsinh(inside / linear_width) / np.arcsinh(1 / linear_width)


def _close(linear_width: float, place: Points) -> Points:
    """Undo `_open_up`."""
    inside = np.clip(place, 0, 1)
    return place - inside + linear_width * np.sinh(inside * np.arcsinh(1 / linear_width))


def plot_roc_curve(ax: Axes, curve: Curve, style: Style) -> None:
    """Plot a ROC curve, with more points along each slope, since a logarithmic axis bends that."""
    x, y = curve
    slopes = np.flatnonzero(np.diff(x) * np.diff(y) > 0)
    # A slope that moves x by a small part of itself stays straight on either axis.
    slopes = slopes[x[slopes + 1] > 1.2 * x[slopes]]
    between = slopes[:, None] + np.geomspace(1e-3, 1, _STEPS_ON_A_SLOPE)[:-1]
    known = np.arange(len(x))
    places = np.sort(np.r_[known, between.ravel()])
    ax.plot(np.interp(places, known, x), np.interp(places, known, y), **style)
