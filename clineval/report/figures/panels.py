"""Small multiples: one panel of curves and points for each class, or for each model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from numpy.typing import ArrayLike

from clineval.report.figures.drawing import (
    BAND_OPACITY,
    FAINT,
    LARGE,
    LEADING,
    MUTED,
    NORMAL,
    SMALL,
    UNIT,
    Box,
    Drawing,
    Fill,
    Line,
    Look,
    Plot,
    Scale,
    width,
    wrap,
)
from clineval.report.figures.sheet import Frame, Sheet, strokes
from clineval.results.summaries import Histograms

_NARROWEST, _WIDEST, _TALLEST = 1.3, 3.6, 2.3  # of a panel, in inches
_FLATTEST_SHAPE, _USUAL_SHAPE, _TALLEST_SHAPE = 0.62, 0.85, 1.2  # its height over its width
_MOST_OF_A_PAGE = 0.68
_ROOM_FOR_FINE_TICKS = 1.8
_TICK_LABELS = 0.14
_STRIP = 0.26
_NOTE = 6.5  # points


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
    """The title, the traces and the scales of one panel."""

    title: str
    traces: Sequence[Trace]
    notes: Sequence[tuple[str, str]] = ()  # lines under the title, each with its colour
    x: Scale = UNIT
    y: Scale = UNIT
    histograms: Histograms | None = None  # along x, in a strip under the panel
    labels: Sequence[tuple[float, float, str]] = ()  # of points, each under its own and to the left


def _columns(count: int, frame: Frame) -> int:
    """A few panels make even rows. More fill a page, and are as large as that allows."""
    if height := frame.room.height:
        return max(range(1, count + 1), key=lambda n: min(frame.width / n, 1.1 * height / ceil(count / n)))
    most = max(1, int((frame.width - 0.45) / (_NARROWEST + 0.13)))
    return ceil(count / ceil(count / most)) if count < 9 else min(most, 3) if count <= 12 else most


def draw_panels(frame: Frame, panels: Sequence[Panel], x_title: str, y_title: str) -> list[Drawing]:
    """Return the panels in a grid, as one drawing for each page that they need."""
    if not panels:
        return []
    frame = replace(frame, notice="")  # these curves are of probabilities, whoever abstained
    columns = _columns(len(panels), frame)
    rows = ceil(len(panels) / columns)
    if frame.width / columns > _ROOM_FOR_FINE_TICKS + 0.4:
        panels = [replace(each, x=_finer(each.x), y=_finer(each.y)) for each in panels]
    own_x, own_y = (any(getattr(each, axis) != getattr(panels[0], axis) for each in panels) for axis in "xy")
    ticks = (
        frame.style.format_exact(tick, is_share=each.y.is_share) for each in panels for tick in each.y.ticks
    )
    tick_width = 0.06 + max(width(text, SMALL) for text in ticks)
    gap = max(tick_width + 0.05 if own_y else 0.13, 0.2 if frame.style.percentages else 0)
    margin = 0.19 + tick_width
    side = (frame.width - margin - 0.1 - gap * (columns - 1)) / columns
    side = side if frame.room.height else min(side, _WIDEST)
    left = margin + (frame.width - margin - 0.1 - columns * side - gap * (columns - 1)) / 2
    titles = [wrap(each.title, side + 0.05, most=4) if each.title else [] for each in panels]
    notes = [
        [(line, colour) for text, colour in each.notes for line in wrap(text, side + 0.08, _NOTE)]
        for each in panels
    ]
    notes_height = max(map(len, notes)) * _NOTE * LEADING
    head = 0.11 + max(map(len, titles)) * NORMAL * LEADING + notes_height
    x_lines = wrap(x_title, frame.width - 0.1, LARGE)
    foot = 0.05 + len(x_lines) * LARGE * LEADING + (0 if own_x else _TICK_LABELS)
    strip = _STRIP if any(each.histograms for each in panels) else 0
    around = head + strip + (_TICK_LABELS if own_x else 0)
    pitch = _pitch(frame, rows, side, around, foot)

    drawings = []
    for part in frame.parts(range(rows), pitch, foot):
        sheet = Sheet(frame, len(part) * pitch + foot)
        shown = range(part[0] * columns, min((part[-1] + 1) * columns, len(panels)))
        for index in shown:
            (row, column), panel = divmod(index - shown.start, columns), panels[index]
            box = Box(left + column * (side + gap), row * pitch + head, side, pitch - around + strip)
            _head(sheet, box, titles[index], notes[index], notes_height)
            sheet.x_axis(box, panel.x, labelled=own_x or index + columns not in shown)
            _plot(sheet, box, panel, (x_title, y_title), labelled=own_y or not column)
        half = max(width(line, LARGE) for line in x_lines) / 2
        middle = min(left + (columns * (side + gap) - gap) / 2, frame.width - half - 0.02)
        sheet.lines(
            middle, len(part) * pitch + foot - 0.02 - len(x_lines) * LARGE * LEADING / 2, x_lines, LARGE
        )
        _y_title(sheet, y_title, left - margin + 0.08, head, len(part) * pitch + foot)
        drawings.append(sheet.done())
    return drawings


def _pitch(frame: Frame, rows: int, side: float, around: float, foot: float) -> float:
    """From one row of panels to the next. They flatten to save a page, and grow to fill one."""
    if wanted := frame.pitch_to_fill(rows, foot):
        return max(wanted, around + 0.5)
    usual, least = (around + min(side * shape, _TALLEST) for shape in (_USUAL_SHAPE, _FLATTEST_SHAPE))
    most_rows = len(frame.parts(range(rows), least, foot)[0])
    filling = (frame.room.tallest - frame.top - foot) / most_rows
    if usual > _MOST_OF_A_PAGE * filling:
        usual = around + side * _TALLEST_SHAPE
    return max(least, min(usual, filling))


def _y_title(sheet: Sheet, title: str, x: float, top: float, bottom: float) -> None:
    size = next((size for size in (LARGE, NORMAL) if width(title, size) < bottom - 0.04), SMALL)
    half = width(title, size) / 2
    sheet.text(x, max(min((top + bottom - 0.3) / 2, bottom - half), half), title, size, angle=90)


def _finer(scale: Scale) -> Scale:
    return Scale.over(0, 1, steps=5, is_share=True) if scale == UNIT else scale


def _head(
    sheet: Sheet, box: Box, title: list[str], notes: Sequence[tuple[str, str]], notes_height: float
) -> None:
    y = box.top - 0.025 - notes_height
    sheet.lines(box.left, y - len(title) * NORMAL * LEADING / 2, title, align="left")
    for place, (text, colour) in enumerate(notes):
        sheet.text(box.left, y + (place + 0.5) * _NOTE * LEADING, text, _NOTE, align="left", colour=colour)


def _plot(sheet: Sheet, box: Box, panel: Panel, axis_titles: tuple[str, str], *, labelled: bool) -> None:
    if panel.histograms:
        _histograms(sheet, Box(box.left, box.bottom - _STRIP, box.width, _STRIP), panel.x, panel.histograms)
        box = box._replace(height=box.height - _STRIP)
    sheet.rule((box.left, box.top), (box.right, box.top), (box.right, box.bottom), colour=FAINT)
    for tick in panel.x.ticks[1:] if panel.x.knee else ():
        x = box.left + panel.x.share(tick) * box.width
        sheet.rule((x, box.top), (x, box.bottom), colour=FAINT, thickness=0.3)
    sheet.y_axis(box, panel.y, labelled=labelled)
    bands = [_band(trace, panel.y) for trace in panel.traces if trace.limits and not trace.points]
    curves = [Line(replace(each.look, marker=""), each.x, each.y) for each in panel.traces if not each.points]
    points = [line for trace in panel.traces if trace.points for line in _points(trace)]
    sheet.plot(Plot(box, panel.title, panel.x, panel.y, [*bands, *curves, *points], axis_titles, panel.notes))
    for x, y, text in panel.labels:
        left, top = box.left + panel.x.share(x) * box.width, box.bottom - panel.y.share(y) * box.height
        if left - width(text, SMALL) > box.left + 0.025 and top + 0.1 < box.bottom:
            sheet.text(left - 0.025, top + 0.075, text, SMALL, align="right", colour=MUTED)


def _histograms(sheet: Sheet, box: Box, scale: Scale, histograms: Histograms) -> None:
    """Back to back, each scaled to its tallest bar. A square root keeps single cases in sight."""
    middle, (last, above, below) = box.top + box.height / 2, histograms
    sheet.rule((box.left, box.top), (box.right, box.top), colour=FAINT)
    sheet.rule((box.left, middle), (box.right, middle), colour=FAINT)
    step = (scale.share(last) - scale.share(0)) * box.width / len(above)
    for counts, sign, colour in ((above, -1, "#000000"), (below, 1, "#959595")):
        heights = np.sqrt(counts)
        for index in np.flatnonzero(heights):
            x = box.left + scale.share(0) * box.width + (index + 0.5) * step
            reach = max(0.015, 0.42 * box.height * heights[index] / heights.max())
            sheet.rule((x, middle), (x, middle + sign * reach), colour=colour, thickness=round(step * 54, 2))


def _band(trace: Trace, scale: Scale) -> Fill:
    x = np.asarray(trace.x, dtype=float)
    low, high = (np.clip(limit, scale.low, scale.high) for limit in trace.limits or ())
    outline = np.column_stack([np.r_[x, x[::-1]], np.r_[low, high[::-1]]])
    return Fill([outline], [trace.look.colour], BAND_OPACITY)


def _points(trace: Trace) -> list[Line]:
    points = Line(replace(trace.look, dashes=None), trace.x, trace.y)
    if not trace.limits:
        return [points]
    bars = Look(trace.look.colour, thickness=0.5)
    return [Line(bars, strokes(trace.x, trace.x), strokes(*trace.limits)), points]


# The axis of false positives in a ROC figure, opened up where the curves and the readers lie.

# Where most panels have a curve that climbs so high by so few false positives, an even axis would hide it.
_SENSITIVITY, _FALSE_POSITIVES = 0.7, 0.08
_FINEST = 0.0004


def _climbed_by(trace: Trace) -> float:
    x, y = np.asarray(trace.x), np.asarray(trace.y)
    return 1.0 if trace.points else float(x[np.argmax(y >= _SENSITIVITY)])


def open_roc_axis(panels: Sequence[Panel], cases: int) -> tuple[list[Panel], str]:
    """Return the panels, with a logarithmic axis if they need one, and what their caption must say of it."""
    climbed = [min(map(_climbed_by, panel.traces)) for panel in panels]
    if not climbed or np.median(climbed) > _FALSE_POSITIVES:
        return list(panels), "The grey diagonal is chance."
    scale = Scale.opened_near_zero(min(max(1.5 / cases, _FINEST), 0.005), 1, is_share=True)
    words = (
        "The horizontal axis is logarithmic (linear near 0), which opens up the region of high "
        "specificity. The grey line is chance."
    )
    return [replace(each, x=scale) for each in panels], words
