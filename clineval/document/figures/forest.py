"""Forest plots: estimates and their intervals down the page, with a column for each measure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from clineval.analyses.estimates import Estimate
from clineval.document.figures.lettering import LARGE, LEADING, NORMAL, SMALL, width, wrap
from clineval.document.figures.sheet import (
    FAINT,
    GUIDE,
    LOOKS,
    MUTED,
    WIDTH,
    Box,
    Drawing,
    Frame,
    Look,
    Scale,
    Sheet,
    corners,
    strokes,
)

_WIDEST_LABEL = 1.9
_SERIES_PITCH = 0.092
_FEW_MARKS = 16
_GAP, _INDENT, _FOOT = 0.2, 0.08, 0.2
_STRIPE = "#F4F4F4"


@dataclass(frozen=True)
class Tree:
    """One label's estimates: for each column, one for each series. With none, the label is a subheading."""

    label: str
    estimates: Sequence[Sequence[Estimate | None]] = ()
    bold: bool = False


@dataclass(frozen=True)
class Strip:
    title: str
    guide: float | None = None  # where a dashed line marks no difference, or the ideal
    span: tuple[float, float] | None = None  # without it, the range of the intervals


def draw_forest(
    frame: Frame,
    trees: Sequence[Tree],
    strips: Sequence[Strip],
    annotate: Callable[[Estimate], str] | None = None,
) -> list[Drawing]:
    """Columns with nothing to draw are left out. `annotate` gives the text beside each estimate."""
    found = {index: rows for index in range(len(strips)) if (rows := _defined(trees, index))}
    if not found:
        return []
    indent = _INDENT if any(not tree.estimates for tree in trees) else 0
    labels = [
        wrap(tree.label, _WIDEST_LABEL if tree.estimates else WIDTH, most=2, bold=tree.bold) for tree in trees
    ]
    left = (
        indent
        + _GAP
        + max(
            width(line, bold=tree.bold)
            for tree, lines in zip(trees, labels, strict=True)
            if tree.estimates
            for line in lines
        )
    )
    series = max(len(tree.estimates[0]) for tree in trees if tree.estimates)
    air = 0.09 if len(trees) * series <= _FEW_MARKS else 0.05
    pitch = air + max(series * _SERIES_PITCH, max(map(len, labels)) * NORMAL * LEADING)
    step = (WIDTH - left + _GAP - 0.08) / len(found)
    text_width = (
        max(width(annotate(row), SMALL) + 0.06 for rows in found.values() for row in rows) if annotate else 0
    )
    titles = {index: wrap(strips[index].title, step - _GAP, LARGE, most=3) for index in found}
    head = 0.1 + max(map(len, titles.values())) * LARGE * LEADING

    drawings = []
    for part in frame.parts(range(len(trees)), pitch, head + _FOOT):
        sheet, shown = Sheet(frame, head + len(part) * pitch + _FOOT), [trees[index] for index in part]
        _labels(sheet, shown, [labels[index] for index in part], Box(indent, head, WIDTH, pitch))
        for place, (index, rows) in enumerate(found.items()):
            box = Box(left + place * step, head, step - _GAP - text_width, len(part) * pitch)
            sheet.lines(box.left + box.width / 2, head / 2, titles[index], LARGE)
            marks = [
                (each, (line + 0.5) * pitch + (each - (series - 1) / 2) * _SERIES_PITCH, row)
                for line, tree in enumerate(shown)
                for each, row in enumerate(tree.estimates[index] if tree.estimates else ())
                if row
            ]
            _strip(sheet, box, strips[index], _scale(strips[index], rows, box.width), marks)
            if annotate:
                for _, depth, row in marks:
                    sheet.text(box.right + text_width, head + depth, annotate(row), SMALL, align="right")
        drawings.append(sheet.done())
    return drawings


def _defined(trees: Sequence[Tree], index: int) -> list[Estimate]:
    return [row for tree in trees if tree.estimates for row in tree.estimates[index] if row and row.defined]


def _labels(sheet: Sheet, trees: Sequence[Tree], labels: Sequence[list[str]], first: Box) -> None:
    stripes, striped = [], False
    for line, (tree, lines) in enumerate(zip(trees, labels, strict=True)):
        top, is_subheading = first.top + line * first.height, not tree.estimates
        x = 0.03 + (0 if is_subheading else first.left)
        sheet.lines(x, top + first.height / 2, lines, align="left", bold=tree.bold or is_subheading)
        if striped := not striped and not is_subheading:
            stripes.append(corners(Box(0, top, WIDTH, first.height)))
    sheet.fill(stripes, _STRIPE)


def _scale(strip: Strip, rows: Sequence[Estimate], room: float) -> Scale:
    values = np.array([(row.estimate, row.conf_low, row.conf_high) for row in rows]).ravel()
    values = np.append(values[np.isfinite(values)], [] if strip.guide is None else strip.guide)
    low, high = strip.span or (values.min(), values.max())
    return Scale.over(low, high, steps=5 if room > 1.3 else 3)


def _strip(
    sheet: Sheet, box: Box, strip: Strip, scale: Scale, marks: Sequence[tuple[int, float, Estimate]]
) -> None:
    """Each mark is a series, a depth under the top of the box, and an estimate."""
    sheet.x_axis(box, scale)
    for tick in scale.ticks:
        x = box.left + scale.share(tick) * box.width
        sheet.rule((x, box.top), (x, box.bottom), colour=FAINT, thickness=0.4)
    axes = sheet.axes(box, strip.title, scale, Scale(box.height, 0, ()))
    if strip.guide is not None:
        axes.add_artist(replace(GUIDE, colour=MUTED).line([strip.guide] * 2, [0, box.height]))
    for series, look in enumerate(LOOKS):
        own = [
            (depth, row.estimate, row.conf_low, row.conf_high) for each, depth, row in marks if each == series
        ]
        if own:
            depths, values, lows, highs = np.array(own).T
            ends = np.clip([lows, highs], scale.low, scale.high)
            axes.add_artist(Look(look.colour, thickness=0.8).line(strokes(*ends), strokes(depths, depths)))
            axes.add_artist(replace(look, dashes="none").line(values, depths))
