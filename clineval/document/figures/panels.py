"""Small multiples: one panel of curves and points for each class, or for each model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from clineval.document.figures.lettering import LARGE, LEADING, NORMAL, SMALL, width, wrap
from clineval.document.figures.sheet import (
    BAND_OPACITY,
    FAINT,
    MUTED,
    UNIT,
    WIDTH,
    Box,
    Frame,
    Look,
    Scale,
    Sheet,
    strokes,
)
from clineval.results.curves import Histograms

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from clineval.document.figures.artists import Drawing

_LARGEST_SIDE = 2.3
_MANY_PANELS = 20
_TICK_LABELS = 0.14
_STRIP = 0.22  # of a panel's side
_RESOLUTION = 400  # steps along a panel's side, beyond which points of a curve cannot be told apart


@dataclass(frozen=True)
class Trace:
    """A line, with its limits as a band; or points, with their limits as bars."""

    look: Look
    x: ArrayLike
    y: ArrayLike
    limits: tuple[ArrayLike, ArrayLike] | None = None
    points: bool = False


@dataclass(frozen=True)
class Panel:
    title: str
    traces: Sequence[Trace]
    notes: Sequence[tuple[str, str]] = ()  # lines under the title, each with its colour
    x: Scale = UNIT
    y: Scale = UNIT
    histograms: Histograms | None = None  # along x, in a strip under the panel
    labels: Sequence[tuple[float, float, str]] = ()  # of points, each under its own and to the left


def draw_panels(frame: Frame, panels: Sequence[Panel], x_title: str, y_title: str) -> list["Drawing"]:
    if not panels:
        return []
    frame = replace(frame, notice="")  # these curves are of probabilities, whatever calls were made of them
    columns = (
        len(panels) if len(panels) <= 4 else 3 if len(panels) in (5, 6) else 4 if len(panels) <= 12 else 5
    )
    if columns < 3:
        panels = [replace(each, x=_finer(each.x), y=_finer(each.y)) for each in panels]
    own_x, own_y = (any(getattr(each, axis) != getattr(panels[0], axis) for each in panels) for axis in "xy")
    tick_width = 0.06 + max(width(frame.style.exact(tick), SMALL) for each in panels for tick in each.y.ticks)
    gap, margin = (tick_width + 0.05 if own_y else 0.13), 0.18 + tick_width
    side = min((WIDTH - margin - 0.07 - gap * (columns - 1)) / columns, _LARGEST_SIDE)
    left = margin + (WIDTH - margin - 0.07 - columns * side - gap * (columns - 1)) / 2
    titles = [wrap(each.title, side + 0.05, most=4) for each in panels]
    notes_height = max(len(each.notes) for each in panels) * SMALL * LEADING
    head = 0.11 + max(map(len, titles)) * NORMAL * LEADING + notes_height
    tall = side * (0.85 if len(panels) <= _MANY_PANELS else 0.7) + (
        side * _STRIP if any(each.histograms for each in panels) else 0
    )
    pitch, foot = (head + tall + _TICK_LABELS, 0.18) if own_x else (head + tall, 0.18 + _TICK_LABELS)

    drawings = []
    for rows in frame.parts(range(ceil(len(panels) / columns)), pitch, foot):
        sheet = Sheet(frame, len(rows) * pitch + foot)
        shown = range(rows[0] * columns, min((rows[-1] + 1) * columns, len(panels)))
        for index in shown:
            row, column = divmod(index - shown.start, columns)
            box, panel = Box(left + column * (side + gap), row * pitch + head, side, tall), panels[index]
            _head(sheet, box, titles[index], panel.notes, notes_height)
            sheet.x_axis(box, panel.x, labelled=own_x or index + columns not in shown)
            _plot(sheet, box, panel, labelled=own_y or not column)
        sheet.text(left + (columns * (side + gap) - gap) / 2, len(rows) * pitch + foot - 0.08, x_title, LARGE)
        sheet.text(left - margin + 0.07, (len(rows) * pitch + head) / 2, y_title, LARGE, angle=90)
        drawings.append(sheet.done())
    return drawings


def _finer(scale: Scale) -> Scale:
    return Scale.over(0, 1, steps=5) if scale == UNIT else scale


def _head(
    sheet: Sheet, box: Box, title: list[str], notes: Sequence[tuple[str, str]], notes_height: float
) -> None:
    y = box.top - 0.025 - notes_height
    sheet.lines(box.left, y - len(title) * NORMAL * LEADING / 2, title, align="left")
    for place, (text, colour) in enumerate(notes):
        sheet.text(box.left, y + (place + 0.5) * SMALL * LEADING, text, SMALL, align="left", colour=colour)


def _plot(sheet: Sheet, box: Box, panel: Panel, *, labelled: bool) -> None:
    if panel.histograms:
        strip = box.width * _STRIP
        _histograms(sheet, Box(box.left, box.bottom - strip, box.width, strip), panel.x, panel.histograms)
        box = box._replace(height=box.height - strip)
    sheet.rule((box.left, box.top), (box.right, box.top), (box.right, box.bottom), colour=FAINT)
    sheet.y_axis(box, panel.y, labelled=labelled)
    axes = sheet.axes(box, panel.title, panel.x, panel.y)
    for trace in panel.traces:
        (_points if trace.points else _curve)(axes, trace, panel)
    for x, y, text in panel.labels:
        left, top = box.left + panel.x.share(x) * box.width, box.bottom - panel.y.share(y) * box.height
        sheet.text(left - 0.025, top + 0.075, text, SMALL, align="right", colour=MUTED)


def _histograms(sheet: Sheet, box: Box, scale: Scale, histograms: Histograms) -> None:
    """Back to back, each scaled to its tallest bar. A square root keeps single cases in sight."""
    middle, (last, above, below) = box.top + box.height / 2, histograms
    sheet.rule((box.left, box.top), (box.right, box.top), colour=FAINT)
    sheet.rule((box.left, middle), (box.right, middle), colour=FAINT)
    step = (scale.share(last) - scale.share(0)) * box.width / len(above)
    for counts, sign, colour in ((above, -1, "#000000"), (below, 1, MUTED + "B0")):
        heights = np.sqrt(counts)
        for index in np.flatnonzero(heights):
            x = box.left + scale.share(0) * box.width + (index + 0.5) * step
            reach = max(0.015, 0.42 * box.height * heights[index] / heights.max())
            sheet.rule((x, middle), (x, middle + sign * reach), colour=colour, thickness=round(step * 54, 2))


def _curve(axes: "Axes", trace: Trace, panel: Panel) -> None:
    from matplotlib.patches import Polygon

    x, y = np.asarray(trace.x, dtype=float), np.asarray(trace.y, dtype=float)
    if trace.limits and len(x):
        low, high = (np.clip(limit, panel.y.low, panel.y.high) for limit in trace.limits)
        band = np.column_stack([np.r_[x, x[::-1]], np.r_[low, high[::-1]]])
        axes.add_artist(Polygon(band, facecolor=trace.look.colour, edgecolor="none", alpha=BAND_OPACITY))
    kept = np.ones(len(x), dtype=bool)
    if len(x) > _RESOLUTION:
        moves = np.diff(np.round(np.array([x, y]) * _RESOLUTION)).any(axis=0)
        kept[1:-1] = moves[:-1]
    axes.add_artist(replace(trace.look, marker="").line(x[kept], y[kept]))


def _points(axes: "Axes", trace: Trace, panel: Panel) -> None:
    if trace.limits:
        bars = Look(trace.look.colour, thickness=0.5)
        axes.add_artist(bars.line(strokes(trace.x, trace.x), strokes(*trace.limits)))
    axes.add_artist(replace(trace.look, dashes="none").line(trace.x, trace.y, zorder=3))
