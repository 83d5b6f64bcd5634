"""The figure of the pass marks: for each, its interval beside the mark, with the passing side shaded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from clineval.questions.verdict.results import PassMark, Verdict
from clineval.report.blocks import FIGURE_WIDTH_INCHES
from clineval.report.figures.axes import Axes, get_font_size, shade_rows, shift
from clineval.report.figures.layout import AxesGrid, Chart, Frame
from clineval.report.figures.style import FAINT, HOLLOW, INK, MUTED, PALETTE, Style
from clineval.report.figures.text import NORMAL, SMALL, wrap

PITCH = 0.255
_HEAD = 0.17
_LEFT, _PLOT_WIDTH, _LABEL_WIDTH = 2.61, 1.45, 2.05
_RESULT, _VERDICT = 0.09, 1.49  # inches to the right of the plot
_PASSING = "#E6F2EC"
# The colours say what the verdict is, so they do not follow the user's cycle.
_VERDICTS: dict[Verdict, tuple[str, Style]] = {
    "met": ("Met", {"color": PALETTE[2], "marker": "o"}),
    "not met": ("Not met", {"color": PALETTE[1], "marker": "s"}),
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
    grid = AxesGrid(_PLOT_WIDTH, PITCH, _LEFT, _HEAD, 0.03, n_axes=len(rows))
    return Chart(partial(_plot_pass_marks, rows, level), frame, grid, FIGURE_WIDTH_INCHES)


def _find_reach(mark: PassMark, marks: Sequence[PassMark]) -> float:
    """Return the axis's reach on each side. Rows of one mark share it, so that they can be compared."""
    kind = (mark.actual.key.metric, mark.actual.is_difference, mark.mark)
    rows = [
        other.actual
        for other in marks
        if (other.actual.key.metric, other.actual.is_difference, other.mark) == kind
    ]
    distances = np.abs(np.array([(row.estimate, row.conf_low, row.conf_high) for row in rows]) - mark.mark)
    return 1.1 * float(distances[np.isfinite(distances)].max(initial=1e-6))


def _write(ax: Axes, x: float, y: float, inches: float, text: str, **settings: object) -> None:
    """Write at a place in the axes, moved so many inches to the right."""
    ax.text(x, y, text, va="center", transform=shift(ax, ax.transAxes, inches)).set(**settings)


def _plot_pass_marks(rows: Sequence[MarkRow], level: str, axes: Sequence[Axes]) -> None:
    right = FIGURE_WIDTH_INCHES - _LEFT - _PLOT_WIDTH
    for ax, row in zip(axes, rows, strict=True):
        words, style = _VERDICTS[row.mark.verdict]
        _plot_interval(ax, row.mark, _find_reach(row.mark, [other.mark for other in rows]), style)
        shade_rows(ax, [(-1, -0.96)], _LEFT, right, FAINT)
        size = NORMAL if wrap(row.label, _LABEL_WIDTH).count("\n") < 2 else SMALL
        _write(
            ax, 0, 0.5, 0.03 - _LEFT, wrap(row.label, _LABEL_WIDTH, size, most=2), size=get_font_size(size)
        )
        _write(ax, 0, 0.5, -0.08, row.bound, ha="right")
        _write(ax, 1, 0.7 if row.counts else 0.5, _RESULT, row.result)
        _write(ax, 1, 0.27, _RESULT, row.counts, size=get_font_size(), color=MUTED)
        _write(ax, 1, 0.7 if row.needed else 0.5, _VERDICT, words, color=style["color"], weight="bold")
        _write(ax, 1, 0.27, _VERDICT, row.needed, size=get_font_size(), color=MUTED)
    first, above = axes[0], 1 + _HEAD / PITCH / 2
    shade_rows(first, [(1, 1.05)], _LEFT, right, INK)
    _write(first, 0, above, 0.03 - _LEFT, "Pass mark", weight="bold")
    _write(first, 0.5, above, 0, "Interval and mark", weight="bold", ha="center")
    _write(first, 1, above, _RESULT, f"Result ({level} CI)", weight="bold")
    _write(first, 1, above, _VERDICT, "Verdict", weight="bold")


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
