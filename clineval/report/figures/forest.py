"""Forest plots: estimates and their intervals down the page, with a column for each measure."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from clineval.report.figures.drawing import Box, Drawing, Line, Plot
from clineval.report.figures.lettering import LARGE, LEADING, NORMAL, SMALL, lines_for_a_label, width, wrap
from clineval.report.figures.looks import FAINT, GUIDE, LOOKS, MUTED, Look
from clineval.report.figures.scales import Scale
from clineval.report.figures.sheet import Frame, Sheet, strokes
from clineval.report.numbers import POINTS_IN_SHORT
from clineval.results.estimates import Estimate

MEMBER = Look(MUTED, None, "o", size=2.6, hollow=True)
MARGIN = Look(LOOKS[1].colour, (1, 1.2), thickness=0.9)

_WIDEST_LABEL, _NARROWEST_PLOT = 1.9, 0.42
_SERIES_PITCH = 0.092
_AIR = 0.8  # shared among the rows, so that a few do not make a sliver
_INDENT, _FOOT = 0.08, 0.2
_DOT, _MOST_FOR_DOTS = 0.045, 1.6
_STRIPE = "#F4F4F4"


@dataclass(frozen=True)
class ForestRow:
    """One label's estimates: for each column, one for each series. With none, the label is a subheading."""

    label: str
    estimates: Sequence[Sequence[Estimate | None]] = ()
    bold: bool = False
    members: Sequence[float] = ()  # the values of which the first column's estimate is the mean


@dataclass(frozen=True)
class ForestColumn:
    title: str
    guide: float | None = None  # where a dashed line marks no difference, or the ideal
    span: tuple[float, float] | None = None  # without it, the range of the intervals
    margin: float | None = None  # where a dotted line marks the limit of non-inferiority


def draw_forest(
    frame: Frame,
    rows: Sequence[ForestRow],
    columns: Sequence[ForestColumn],
    annotate: Callable[[Estimate], str] | None = None,
) -> list[Drawing]:
    """Columns with nothing to draw are left out. `annotate` gives a text to go beside each estimate."""
    found = {index: estimates for index in range(len(columns)) if (estimates := _defined(rows, index))}
    if not found:
        return []
    keys = [(name, replace(look, dashes=()) if look in LOOKS else look) for name, look in frame.legend]
    frame = replace(frame, legend=keys)  # series differ in their markers, and all intervals are solid
    gap = 0.2 if frame.width > 4 else 0.14
    indent = _INDENT if any(not row.estimates for row in rows) else 0
    widest = min(_WIDEST_LABEL, 0.42 * frame.width)
    labels = [
        wrap(
            row.label,
            widest if row.estimates else frame.width - 0.1,
            most=lines_for_a_label(len(rows)),
            bold=row.bold or not row.estimates,
        )
        for row in rows
    ]
    named = [(row, lines) for row, lines in zip(rows, labels, strict=True) if row.estimates]
    left = indent + gap + max(width(line, bold=row.bold) for row, lines in named for line in lines)
    series = max(len(row.estimates[0]) for row, _ in named)
    step = (frame.width - left + gap - 0.12) / len(found)
    texts = [annotate(each) for estimates in found.values() for each in estimates] if annotate else []
    text_width = max((width(text, SMALL) + 0.4 * gap for text in texts), default=0)
    if step - gap - text_width < _NARROWEST_PLOT:
        annotate, text_width = None, 0
    units = {
        index: f" ({POINTS_IN_SHORT})" if frame.style.in_points(each[0]) else ""
        for index, each in found.items()
    }
    titles = {index: wrap(columns[index].title + units[index], step - 0.1, LARGE, most=4) for index in found}
    head = 0.1 + max(map(len, titles.values())) * LARGE * LEADING
    tight = max(series * _SERIES_PITCH, max(map(len, labels)) * NORMAL * LEADING)
    usual = tight + min(max(_AIR / (len(rows) * series), 0.04), 0.2)
    deepest = max((count for row in rows for count in Counter(row.members).values()), default=0)
    usual = max(usual, min(2 * _DOT * (deepest + 1), _MOST_FOR_DOTS / len(rows)) if deepest else 0)
    pitch = max(tight, frame.pitch_to_fill(len(rows), head + _FOOT) or usual)

    drawings = []
    for part in frame.parts(range(len(rows)), pitch, head + _FOOT):
        sheet, shown = Sheet(frame, head + len(part) * pitch + _FOOT), [rows[index] for index in part]
        _labels(sheet, shown, [labels[index] for index in part], Box(indent, head, frame.width, pitch))
        for place, (index, estimates) in enumerate(found.items()):
            box = Box(left + place * step, head, step - gap - text_width, len(part) * pitch)
            sheet.lines(box.left + (step - gap) / 2, head / 2, titles[index], LARGE)
            marks = [
                (each, (line + 0.5) * pitch + (each - (series - 1) / 2) * _SERIES_PITCH, estimate)
                for line, row in enumerate(shown)
                for each, estimate in enumerate(row.estimates[index] if row.estimates else ())
                if estimate
            ]
            members = [] if index else [value for row in rows for value in row.members]
            plot = _column(sheet, box, columns[index], _scale(columns[index], estimates, members, box.width))
            if members:
                plot.marks.append(_stacked(shown, pitch))
            _intervals(plot, marks)
            for _, depth, estimate in marks:
                text = annotate(estimate) if annotate and estimate.defined else ""
                sheet.text(box.right + text_width, head + depth, text, SMALL, align="right")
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
            stripes.append(Box(0, top, first.width, first.height).corners)
    sheet.fill(stripes, _STRIPE)


def _scale(
    column: ForestColumn, estimates: Sequence[Estimate], others: Sequence[float], room: float
) -> Scale:
    limits = [value for each in estimates for value in (each.estimate, each.conf_low, each.conf_high)]
    values = np.array([*limits, *others, column.guide, column.margin], dtype=float)
    low, high = column.span or (values[np.isfinite(values)].min(), values[np.isfinite(values)].max())
    scale = Scale.over(low, high, steps=5 if room > 1.4 else 3, is_share=estimates[0].metric.is_share)
    return replace(scale, is_difference=estimates[0].is_difference)


def _column(sheet: Sheet, box: Box, column: ForestColumn, scale: Scale) -> Plot:
    sheet.x_axis(box, scale)
    for tick in scale.ticks:
        x = box.left + scale.share(tick) * box.width
        sheet.rule((x, box.top), (x, box.bottom), colour=FAINT, thickness=0.4)
    plot = sheet.plot(Plot(box, column.title, scale, Scale(box.height, 0, ())))
    for at, look in ((column.guide, replace(GUIDE, colour=MUTED)), (column.margin, MARGIN)):
        if at is not None:
            plot.marks.append(Line(look, [at, at], [0, box.height]))
    return plot


def _stacked(rows: Sequence[ForestRow], pitch: float) -> Line:
    """The members above their row's interval, with equal values one upon another."""
    x, y = [], []
    for line, row in enumerate(rows):
        counts = Counter(row.members)
        step = min(_DOT, (pitch / 2 - _DOT) / max(counts.values(), default=1))
        for value, count in counts.items():
            x += [value] * count
            y += [(line + 0.5) * pitch - _DOT - level * step for level in range(count)]
    return Line(MEMBER, x, y)


def _intervals(plot: Plot, marks: Sequence[tuple[int, float, Estimate]]) -> None:
    """Each mark is a series, a depth under the top of the plot, and an estimate."""
    for series, look in enumerate(LOOKS):
        own = [
            (depth, estimate.estimate, estimate.conf_low, estimate.conf_high)
            for each, depth, estimate in marks
            if each == series
        ]
        if own:
            depths, values, lows, highs = np.array(own).T
            ends = np.clip([lows, highs], plot.x.low, plot.x.high)
            plot.marks.append(Line(Look(look.colour, thickness=0.8), strokes(*ends), strokes(depths, depths)))
            plot.marks.append(Line(replace(look, dashes=None), values, depths))
