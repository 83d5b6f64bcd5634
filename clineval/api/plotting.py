"""`Result.plot`: a figure of the report in matplotlib, at the user's size and in their colours or axes."""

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
from clineval.report.figures.assembly import with_notice
from clineval.report.figures.drawing import Drawing
from clineval.report.figures.looks import PALETTE
from clineval.report.figures.sheet import Room
from clineval.report.report import Report
from clineval.writers.figure_matplotlib import measure_axes, paint_panels, paint_within, to_figure

_LARGEST = 40  # inches. A larger size was meant as millimetres or pixels
_NARROWEST = 2.5  # inches. A smaller figure is this one, shrunk


def _palette(colours: Any) -> list[str]:
    if colours is None:
        return list(PALETTE)
    given = [colours] if is_color_like(colours) or not np.iterable(colours) else list(colours)
    if not all(map(is_color_like, given)) or (isinstance(colours, str) and len(given) > 1):
        raise InputError(
            f'colours must be a colour or a list of them, such as ["navy", "#D55E00"], got {colours!r}.'
        )
    return [*(to_hex(each).upper() for each in given), *PALETTE[len(given) :]]


def _size(size: Any) -> tuple[float, float | None]:
    given = list(size) if np.iterable(size) else [size]
    if not (
        0 < len(given) <= 2 and all(isinstance(each, Real) and 0 < float(each) <= _LARGEST for each in given)
    ):
        raise InputError(
            f"size must be a width in inches, or a width and a height such as (3.5, 3), got {size!r}."
        )
    return float(given[0]), float(given[1]) if given[1:] else None


def plotted(report: Report, draw: Callable[[Report], Drawing], ax: Any, size: Any, colours: Any) -> Figure:
    room = Room(tallest=inf, palette=_palette(colours))

    def drawn(width: float, height: float | None) -> Drawing:
        scale = max(1, _NARROWEST / width)
        return with_notice(
            draw(replace(report, room=replace(room, width=scale * width, height=height and scale * height)))
        )

    if ax is None:
        width, height = _size(room.width if size is None else size)
        drawing = drawn(width, height)
        return to_figure(drawing, (width, height or drawing.height * width / drawing.width))
    every_axes: Sequence[Axes] = list(np.ravel(np.asarray(ax, dtype=object)))
    if not every_axes or not all(isinstance(each, Axes) for each in every_axes):
        raise InputError(f"ax must be matplotlib axes, or a list of them, got {type(ax).__name__}.")
    if size is not None:
        raise InputError("Give ax or size, not both: the axes have their own size.")
    drawing = drawn(room.width, None)
    panels = len(drawing.plots) if all(each.axis_titles for each in drawing.plots) else 0
    if 0 < panels <= len(every_axes):
        paint_panels(every_axes, drawing, report.style)
    elif len(every_axes) == 1:
        paint_within(every_axes[0], drawn(*measure_axes(every_axes[0])))
    else:
        needed = f"one, or one for each of its {panels} panels" if panels else "one"
        raise InputError(f"This plot was given {len(every_axes)} axes, and needs {needed}.")
    figure: Any = every_axes[0].figure
    return figure.figure  # of a subfigure, the whole figure
