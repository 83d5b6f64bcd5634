"""Pass marks, each drawn against its interval. All marks stand on one line, with the passing side shaded."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from clineval.questions.verdict.results import PassMark, Verdict
from clineval.report.blocks import FIGURE_WIDTH_INCHES
from clineval.report.figures.drawing import Box, Drawing, Line, Plot
from clineval.report.figures.lettering import NORMAL, SMALL, wrap
from clineval.report.figures.looks import FAINT, INK, LOOKS, MUTED, Look
from clineval.report.figures.scales import Scale
from clineval.report.figures.sheet import Frame, Sheet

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
    if actual.defined:
        scale = Scale(mark.mark - 1.1 * reach, mark.mark + 1.1 * reach, ())
        plot = sheet.plot(Plot(box, row.label, scale, Scale(-1, 1, ())))
        ends = np.clip([actual.conf_low, actual.conf_high], scale.low, scale.high)
        plot.marks.append(Line(Look(look.colour, thickness=1.3), ends, [0, 0]))
        plot.marks.append(Line(replace(look, dashes=None), [actual.estimate], [0]))


def draw_marks(frame: Frame, rows: Sequence[MarkRow], level: str) -> Drawing:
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
