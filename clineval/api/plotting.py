"""Draw a figure of the report in matplotlib for `Result.plot`, with the user's size, colours or axes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import inf
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import is_color_like, to_hex
from matplotlib.figure import Figure

from clineval.core.errors import InputError
from clineval.report.figures.drawing import PALETTE, Drawing, add_notice
from clineval.report.figures.sheet import Room
from clineval.report.report import Report
from clineval.writers.figure_matplotlib import measure_axes, paint_panels, paint_within, to_figure

_MAX_INCHES = 40  # a larger size was meant as millimetres or pixels
_MIN_LAYOUT_INCHES = 2.5  # a narrower figure is laid out at this width, and shrunk


def _build_palette(colours: Any) -> list[str]:
    """Return our palette with the user's colours in place of its first ones."""
    if colours is None:
        return list(PALETTE)
    given = [colours] if is_color_like(colours) or not np.iterable(colours) else list(colours)
    if not all(map(is_color_like, given)) or (isinstance(colours, str) and len(given) > 1):
        raise InputError(
            f'colours must be a colour or a list of them, such as ["navy", "#D55E00"], got {colours!r}.'
        )
    return [*(to_hex(colour).upper() for colour in given), *PALETTE[len(given) :]]


def _parse_size(size: Any) -> tuple[float, float | None]:
    """Return the width and any height, in inches."""
    sides = list(size) if np.iterable(size) else [size]
    are_inches = all(isinstance(side, Real) and 0 < float(side) <= _MAX_INCHES for side in sides)
    if len(sides) not in (1, 2) or not are_inches:
        raise InputError(
            f"size must be a width in inches, or a width and a height such as (3.5, 3), got {size!r}."
        )
    return float(sides[0]), float(sides[1]) if len(sides) == 2 else None


def plot_in_matplotlib(
    report: Report, draw: Callable[[Report], Drawing], ax: Any, size: Any, colours: Any
) -> Figure:
    """Paint the drawing that `draw` makes, and return the figure. `Result.plot` explains the last three."""
    room = Room(tallest=inf, palette=_build_palette(colours))

    def draw_at(width: float, height: float | None) -> Drawing:
        scale = max(1, _MIN_LAYOUT_INCHES / width)
        sized = replace(room, width=scale * width, height=None if height is None else scale * height)
        return add_notice(draw(replace(report, room=sized)))

    if ax is None:
        width, height = _parse_size(room.width if size is None else size)
        drawing = draw_at(width, height)
        return to_figure(drawing, (width, height or drawing.height * width / drawing.width))
    all_axes: Sequence[Axes] = list(np.ravel(np.asarray(ax, dtype=object)))
    if not all_axes or not all(isinstance(axes, Axes) for axes in all_axes):
        raise InputError(f"ax must be matplotlib axes, or a list of them, got {type(ax).__name__}.")
    if size is not None:
        raise InputError("Give ax or size, not both: the axes have their own size.")
    drawing = draw_at(room.width, None)
    # Only a drawing that is all x-y plots can be spread over the user's axes.
    n_panels = len(drawing.plots) if all(plot.axis_titles for plot in drawing.plots) else 0
    if 0 < n_panels <= len(all_axes):
        paint_panels(all_axes, drawing, report.style)
    elif len(all_axes) == 1:
        paint_within(all_axes[0], draw_at(*measure_axes(all_axes[0])))
    else:
        needed = f"one, or one for each of its {n_panels} panels" if n_panels else "one"
        raise InputError(f"This plot was given {len(all_axes)} axes, and needs {needed}.")
    figure: Any = all_axes[0].figure
    return figure.figure  # of a subfigure, the whole figure
