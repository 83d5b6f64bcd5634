"""Forest plots: estimates and their intervals down the page, with a column for each measure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from clineval.document.figures.lettering import LARGE, LEADING, NORMAL, SMALL, width, wrap
from clineval.document.figures.sheet import (
    FAINT,
    GUIDE,
    LOOKS,
    MUTED,
    WIDTH,
    Box,
    Frame,
    Look,
    Scale,
    Sheet,
    corners,
    strokes,
)
from clineval.results.estimates import Estimate

if TYPE_CHECKING:
    from clineval.document.figures.artists import Drawing

_WIDEST_LABEL = 1.9
_SERIES_PITCH = 0.092
_FEW_MARKS = 16
_GAP, _INDENT, _FOOT = 0.2, 0.08, 0.2
_STRIPE = "#F4F4F4"


@dataclass(frozen=True)
class ForestRow:
    """One label's estimates: for each column, one for each series. With none, the label is a subheading."""

    label: str
    estimates: Sequence[Sequence[Estimate | None]] = ()
    bold: bool = False


@dataclass(frozen=True)
class ForestColumn:
    title: str
    guide: float | None = None  # where a dashed line marks no difference, or the ideal
    span: tuple[float, float] | None = None  # without it, the range of the intervals


def draw_forest(
    frame: Frame,
    rows: Sequence[ForestRow],
    columns: Sequence[ForestColumn],
    annotate: Callable[[Estimate], str] | None = None,
) -> list["Drawing"]:
    """Columns with nothing to draw are left out. `annotate` gives the text beside each estimate."""
    found = {index: estimates for index in range(len(columns)) if (estimates := _defined(rows, index))}
    if not found:
        return []
    indent = _INDENT if any(not row.estimates for row in rows) else 0
    labels = [
        wrap(row.label, _WIDEST_LABEL if row.estimates else WIDTH, most=2, bold=row.bold) for row in rows
    ]
    left = (
        indent
        + _GAP
        + max(
            width(line, bold=row.bold)
            for row, lines in zip(rows, labels, strict=True)
            if row.estimates
            for line in lines
        )
    )
    series = max(len(row.estimates[0]) for row in rows if row.estimates)
    air = 0.09 if len(rows) * series <= _FEW_MARKS else 0.05
    pitch = air + max(series * _SERIES_PITCH, max(map(len, labels)) * NORMAL * LEADING)
    step = (WIDTH - left + _GAP - 0.08) / len(found)
    text_width = (
        max(width(annotate(estimate), SMALL) + 0.06 for estimates in found.values() for estimate in estimates)
        if annotate
        else 0
    )
    titles = {index: wrap(columns[index].title, step - _GAP, LARGE, most=3) for index in found}
    head = 0.1 + max(map(len, titles.values())) * LARGE * LEADING

    drawings = []
    for part in frame.parts(range(len(rows)), pitch, head + _FOOT):
        sheet, shown = Sheet(frame, head + len(part) * pitch + _FOOT), [rows[index] for index in part]
        _labels(sheet, shown, [labels[index] for index in part], Box(indent, head, WIDTH, pitch))
        for place, (index, estimates) in enumerate(found.items()):
            box = Box(left + place * step, head, step - _GAP - text_width, len(part) * pitch)
            sheet.lines(box.left + box.width / 2, head / 2, titles[index], LARGE)
            marks = [
                (each, (line + 0.5) * pitch + (each - (series - 1) / 2) * _SERIES_PITCH, estimate)
                for line, row in enumerate(shown)
                for each, estimate in enumerate(row.estimates[index] if row.estimates else ())
                if estimate
            ]
            _column(sheet, box, columns[index], _scale(columns[index], estimates, box.width), marks)
            if annotate:
                for _, depth, estimate in marks:
                    sheet.text(box.right + text_width, head + depth, annotate(estimate), SMALL, align="right")
        drawings.append(sheet.done())
    return drawings


def _defined(rows: Sequence[ForestRow], index: int) -> list[Estimate]:
    return [
        estimate
        for row in rows
        if row.estimates
        for estimate in row.estimates[index]
        if estimate and estimate.defined
    ]


def _labels(sheet: Sheet, rows: Sequence[ForestRow], labels: Sequence[list[str]], first: Box) -> None:
    stripes, striped = [], False
    for line, (row, lines) in enumerate(zip(rows, labels, strict=True)):
        top, is_subheading = first.top + line * first.height, not row.estimates
        x = 0.03 + (0 if is_subheading else first.left)
        sheet.lines(x, top + first.height / 2, lines, align="left", bold=row.bold or is_subheading)
        if striped := not striped and not is_subheading:
            stripes.append(corners(Box(0, top, WIDTH, first.height)))
    sheet.fill(stripes, _STRIPE)


def _scale(column: ForestColumn, estimates: Sequence[Estimate], room: float) -> Scale:
    values = np.array(
        [(estimate.estimate, estimate.conf_low, estimate.conf_high) for estimate in estimates]
    ).ravel()
    values = np.append(values[np.isfinite(values)], [] if column.guide is None else column.guide)
    low, high = column.span or (values.min(), values.max())
    return Scale.over(low, high, steps=5 if room > 1.3 else 3)


def _column(
    sheet: Sheet, box: Box, column: ForestColumn, scale: Scale, marks: Sequence[tuple[int, float, Estimate]]
) -> None:
    """Each mark is a series, a depth under the top of the box, and an estimate."""
    sheet.x_axis(box, scale)
    for tick in scale.ticks:
        x = box.left + scale.share(tick) * box.width
        sheet.rule((x, box.top), (x, box.bottom), colour=FAINT, thickness=0.4)
    axes = sheet.axes(box, column.title, scale, Scale(box.height, 0, ()))
    if column.guide is not None:
        axes.add_artist(replace(GUIDE, colour=MUTED).line([column.guide] * 2, [0, box.height]))
    for series, look in enumerate(LOOKS):
        own = [
            (depth, estimate.estimate, estimate.conf_low, estimate.conf_high)
            for each, depth, estimate in marks
            if each == series
        ]
        if own:
            depths, values, lows, highs = np.array(own).T
            ends = np.clip([lows, highs], scale.low, scale.high)
            axes.add_artist(Look(look.colour, thickness=0.8).line(strokes(*ends), strokes(depths, depths)))
            axes.add_artist(replace(look, dashes="none").line(values, depths))
