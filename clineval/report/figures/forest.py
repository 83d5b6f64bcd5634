"""Estimates and their intervals down the page: forest plots, and pass marks against their intervals."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from clineval.questions.verdict.results import PassMark, Verdict
from clineval.report.blocks import FIGURE_WIDTH_INCHES
from clineval.report.figures.drawing import (
    FAINT,
    GUIDE,
    INK,
    LARGE,
    LEADING,
    LOOKS,
    MUTED,
    NORMAL,
    SMALL,
    Box,
    Drawing,
    Line,
    Look,
    Plot,
    Scale,
    lines_for_a_label,
    width,
    wrap,
)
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
    """The title and the axis of one measure."""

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
    """Return a forest plot, as one drawing for each page. Columns with nothing to draw are left out.

    `annotate` gives a text to go beside each estimate.
    """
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
        index: f" ({POINTS_IN_SHORT})" if frame.style.is_in_points(each[0]) else ""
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
                text = annotate(estimate) if annotate and estimate.is_defined else ""
                sheet.text(box.right + text_width, head + depth, text, SMALL, align="right")
        drawings.append(sheet.done())
    return drawings


def _defined(rows: Sequence[ForestRow], index: int) -> list[Estimate]:
    return [
        estimate
        for row in rows
        if row.estimates
        for estimate in row.estimates[index]
        if estimate and estimate.is_defined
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


# Pass marks. All stand on one line, with the passing side shaded.

PITCH = 0.255
_HEAD = 0.17
_LABEL_WIDTH, _MARK, _PLOT, _PLOT_WIDTH, _RESULT, _VERDICT = 2.05, 2.53, 2.61, 1.45, 4.15, 5.55
_PASSING = "#E6F2EC"
_LOOKS: dict[Verdict, Look] = {
    "met": Look(LOOKS[2].colour, marker="o", size=4),
    "not met": Look(LOOKS[1].colour, marker="s", size=3.7),
    "too few cases to say": Look(INK, marker="o", size=4, hollow=True),
}
_WORDS: dict[Verdict, str] = {"met": "Met", "not met": "Not met", "too few cases to say": "Not settled"}


@dataclass(frozen=True)
class MarkRow:
    """A pass mark with the texts of its row."""

    mark: PassMark
    label: str
    bound: str  # the mark, with its sign
    result: str
    counts: str
    needed: str

    @property
    def scale_key(self) -> Hashable:
        """Rows of one mark share a scale, so that their cohorts and classes can be compared by eye."""
        row = self.mark.actual
        return row.key.metric, row.is_difference, self.mark.mark

    @property
    def reach(self) -> float:
        """The greatest distance of the estimate or a finite limit from the mark."""
        row = self.mark.actual
        distances = np.abs(np.array([row.estimate, row.conf_low, row.conf_high]) - self.mark.mark)
        return float(distances[np.isfinite(distances)].max(initial=1e-6))


def _two_lines(
    sheet: Sheet, x: float, y: float, first: str, second: str, colour: str = INK, *, bold: bool = False
) -> None:
    sheet.text(x, y - (0.052 if second else 0), first, align="left", colour=colour, bold=bold)
    if second:
        sheet.text(x, y + 0.058, second, SMALL, align="left", colour=MUTED)


def _interval(sheet: Sheet, box: Box, row: MarkRow, reach: float) -> None:
    mark, actual, look = row.mark, row.mark.actual, _LOOKS[row.mark.verdict]
    middle = box.left + box.width / 2
    sheet.fill(
        [box._replace(left=middle if mark.at_least else box.left, width=box.width / 2).corners], _PASSING
    )
    sheet.rule((middle, box.top), (middle, box.bottom), colour=INK, thickness=0.7)
    if actual.is_defined:
        scale = Scale(mark.mark - 1.1 * reach, mark.mark + 1.1 * reach, ())
        plot = sheet.plot(Plot(box, row.label, scale, Scale(-1, 1, ())))
        ends = np.clip([actual.conf_low, actual.conf_high], scale.low, scale.high)
        plot.marks.append(Line(Look(look.colour, thickness=1.3), ends, [0, 0]))
        plot.marks.append(Line(replace(look, dashes=None), [actual.estimate], [0]))


def draw_pass_mark_rows(frame: Frame, rows: Sequence[MarkRow], level: str) -> Drawing:
    """Return a drawing with a row for each pass mark. `level` is that of the intervals, such as "95%"."""
    frame = replace(frame, room=replace(frame.room, width=FIGURE_WIDTH_INCHES))  # its columns are fixed
    sheet = Sheet(frame, _HEAD + len(rows) * PITCH + 0.03)
    titles = {0.03: "Pass mark", _RESULT: f"Result ({level} CI)", _VERDICT: "Verdict"}
    for x, title in titles.items():
        sheet.text(x, _HEAD / 2, title, align="left", bold=True)
    sheet.text(_PLOT + _PLOT_WIDTH / 2, _HEAD / 2, "Interval and mark", bold=True)
    sheet.rule((0, _HEAD), (frame.width, _HEAD), colour=INK)
    for place, row in enumerate(rows):
        top = _HEAD + place * PITCH
        y = top + PITCH / 2
        lines = wrap(row.label, _LABEL_WIDTH, NORMAL, most=99)
        size = NORMAL if len(lines) <= 2 else SMALL
        sheet.lines(0.03, y, wrap(row.label, _LABEL_WIDTH, size, most=2), size, align="left")
        sheet.text(_MARK, y, row.bound, align="right")
        reach = max(each.reach for each in rows if each.scale_key == row.scale_key)
        _interval(sheet, Box(_PLOT, top, _PLOT_WIDTH, PITCH), row, reach)
        _two_lines(sheet, _RESULT, y, row.result, row.counts)
        _two_lines(
            sheet,
            _VERDICT,
            y,
            _WORDS[row.mark.verdict],
            row.needed,
            _LOOKS[row.mark.verdict].colour,
            bold=True,
        )
        sheet.rule((0, top + PITCH), (frame.width, top + PITCH), colour=FAINT, thickness=0.4)
    return sheet.done()
