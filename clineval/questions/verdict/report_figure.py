"""The figure of the pass marks: for each, its interval beside the mark, with the passing side shaded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from clineval.questions.verdict.results import PassMark, Verdict
from clineval.report.blocks import FIGURE_WIDTH_INCHES
from clineval.report.figures.axes import Axes, add_text, get_font_size, shade_rows, stack_intervals
from clineval.report.figures.layout import AxesGrid, Chart, Frame
from clineval.report.figures.style import FAINT, HOLLOW, INK, MUTED, Style
from clineval.report.figures.text import NORMAL, SMALL, wrap

_PITCH = 0.255
_HEAD = 0.17
_LEFT, _PLOT_WIDTH, _LABEL_WIDTH = 2.61, 1.45, 2.05
_RESULT, _VERDICT = 0.09, 1.49  # inches to the right of the plot
_PASSING = "#E6F2EC"
# The colours say what the verdict is, so they do not follow the user's cycle.
_VERDICTS: dict[Verdict, tuple[str, Style]] = {
    "met": ("Met", {"color": "#00855F", "marker": "o"}),
    "not met": ("Not met", {"color": "#D55E00", "marker": "s"}),
    "too few cases to say": ("Not settled", {"color": INK, "marker": "o", **HOLLOW}),
}


@dataclass(frozen=True)
class MarkRow:
    """A pass mark with the texts of its row."""

    mark: PassMark
    label: str
    bound: str  # the mark, with its sign
    result: str
    counts: str
    needed: str


def lay_out_pass_marks(frame: Frame, rows: Sequence[MarkRow], level: str) -> Chart:
    """Return a chart with one axes for each pass mark. `level` is that of the intervals, such as "95%"."""
    frame = replace(frame, room=replace(frame.room, width=FIGURE_WIDTH_INCHES))  # its columns are fixed
    grid = AxesGrid(_PLOT_WIDTH, _PITCH, _LEFT, _HEAD, 0.03, n_axes=len(rows))
    return Chart(partial(_plot_pass_marks, rows, level), frame, grid, FIGURE_WIDTH_INCHES)


def _find_reach(mark: PassMark, marks: Sequence[PassMark]) -> float:
    """Return the axis's reach on each side. Rows of one mark share it, so that they can be compared."""
    kinds = [(other.actual.key.metric, other.actual.is_difference, other.mark) for other in (mark, *marks)]
    rows = [other.actual for other, kind in zip(marks, kinds[1:], strict=True) if kind == kinds[0]]
    distances = np.abs(stack_intervals(rows) - mark.mark)
    return 1.1 * float(distances[np.isfinite(distances)].max(initial=1e-6))


def _plot_pass_marks(rows: Sequence[MarkRow], level: str, axes: Sequence[Axes]) -> None:
    right = FIGURE_WIDTH_INCHES - _LEFT - _PLOT_WIDTH
    for ax, row in zip(axes, rows, strict=True):
        words, style = _VERDICTS[row.mark.verdict]
        _plot_interval(ax, row.mark, _find_reach(row.mark, [other.mark for other in rows]), style)
        shade_rows(ax, [(-1, -0.96)], _LEFT, right, FAINT)
        write = partial(add_text, ax, size=NORMAL, va="center")
        size = NORMAL if wrap(row.label, _LABEL_WIDTH).count("\n") < 2 else SMALL
        write(0, 0.5, wrap(row.label, _LABEL_WIDTH, size, most=2), right=0.03 - _LEFT, size=size)
        write(0, 0.5, row.bound, right=-0.08, ha="right")
        write(1, 0.7 if row.counts else 0.5, row.result, right=_RESULT)
        write(1, 0.27, row.counts, right=_RESULT, size=SMALL, color=MUTED)
        write(1, 0.7 if row.needed else 0.5, words, right=_VERDICT, color=style["color"], weight="bold")
        write(1, 0.27, row.needed, right=_VERDICT, size=SMALL, color=MUTED)
    shade_rows(axes[0], [(1, 1.05)], _LEFT, right, INK)
    write = partial(add_text, axes[0], up=_HEAD / 2, size=NORMAL, weight="bold")
    write(0, 1, "Pass mark", right=0.03 - _LEFT)
    write(0.5, 1, "Interval and mark", ha="center")
    write(1, 1, f"Result ({level} CI)", right=_RESULT)
    write(1, 1, "Verdict", right=_VERDICT)


def _plot_interval(ax: Axes, mark: PassMark, reach: float, style: Style) -> None:
    low, high, actual = mark.mark - reach, mark.mark + reach, mark.actual
    ax.set(xlim=(low, high), ylim=(-1, 1))
    ax.set_axis_off()
    ax.axvspan(mark.mark, high if mark.at_least else low, color=_PASSING, linewidth=0, zorder=-1)
    ax.axvline(mark.mark, color=INK, linewidth=0.7)
    if actual.is_defined:
        limits = np.clip([actual.conf_low, actual.conf_high], low, high)
        ax.plot(limits, [0, 0], color=style["color"], linewidth=1.3)
        ax.plot(actual.estimate, 0, linestyle="none", markersize=get_font_size(4), **style)
