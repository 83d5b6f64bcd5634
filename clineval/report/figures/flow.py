"""The flow of cases: a trunk of boxes, which may branch into cohorts. Its axes are in inches, downward."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from clineval.report.figures.axes import Axes, add_segments, get_font_size
from clineval.report.figures.layout import AxesGrid, Chart, Frame
from clineval.report.figures.style import INK, MUTED, WHITE
from clineval.report.figures.text import LEADING, NORMAL, SMALL, wrap

_PADDING, _ARROW, _FORK, _GAP, _EDGE = 0.06, 0.18, 0.1, 0.14, 0.02
_WIDEST_CHAIN, _LEAST_CHAIN = 4.6, 2.2
_ROOM_FOR_A_CENTRAL_ARROW = 3.0
_FILL = "#EEF3F9"


@dataclass(frozen=True)
class Stage:
    """The text of one box, and of the box beside it that says what was left out."""

    lines: Sequence[str]  # here and in the next, the first is a heading
    left_out: Sequence[str] = ()  # on the way to this stage


class _Box(NamedTuple):
    lines: list[tuple[str, bool]]  # each with whether it is bold
    size: float
    left: float
    top: float
    width: float
    arrow_start: tuple[float, float]
    is_aside: bool

    @property
    def bottom(self) -> float:
        return self.top + len(self.lines) * self.size * LEADING + 2 * _PADDING


def lay_out_flow(frame: Frame, trunk: Sequence[Stage], branches: Sequence[Sequence[Stage]] = ()) -> Chart:
    """Return a flow diagram: a chain of stages, and under it a chain for each branch.

    Its text is as large as the room's height allows.
    """
    whole = frame.width - 2 * _EDGE
    span, room = min(_WIDEST_CHAIN, whole), (whole + _GAP) / max(len(branches), 1) - _GAP
    for size in (NORMAL, SMALL, frame.room.smallest_text):
        stem = _place_chain(trunk, size, (frame.width - span) / 2, 0, span)
        fork = max(box.bottom for box in stem) + _FORK
        limbs = [
            _place_chain(stages, size, _EDGE + place * (room + _GAP), fork, room)
            for place, stages in enumerate(branches)
        ]
        height = max(box.bottom for chain in [stem, *limbs] for box in chain) + 0.03
        if frame.top + height <= (frame.room.height or frame.room.tallest):
            break
    grid = AxesGrid(frame.width, height)
    return Chart(partial(_plot_flow, stem, limbs, grid), frame, grid, _LEAST_CHAIN * max(len(branches), 1))


def _place_chain(stages: Sequence[Stage], size: float, left: float, top: float, room: float) -> list[_Box]:
    def wrap_lines(texts: Sequence[str], width: float) -> list[tuple[str, bool]]:
        wrapped = (wrap(text, width - 2 * _PADDING, size, bold=not place) for place, text in enumerate(texts))
        return [(line, not place) for place, text in enumerate(wrapped) for line in text.splitlines()]

    x = left + (room / 2 if room >= _ROOM_FOR_A_CENTRAL_ARROW else _GAP)
    boxes = []
    for stage in stages:
        asides, y = [], top + _ARROW if top else _EDGE
        if stage.left_out:
            width = left + room - x - _GAP
            lines = wrap_lines(stage.left_out, width)
            asides = [_Box(lines, size, x + _GAP, top + 0.07, width, (x, top), is_aside=True)]
            y = asides[0].bottom + 0.09
        main = _Box(wrap_lines(stage.lines, room), size, left, y, room, (x, top), is_aside=False)
        boxes += [main, *asides]
        top = main.bottom
    return boxes


def _plot_flow(stem: list[_Box], limbs: list[list[_Box]], grid: AxesGrid, axes: Sequence[Axes]) -> None:
    (ax,) = axes
    ax.set(xlim=(0, grid.width), ylim=(grid.height, 0))
    ax.set_axis_off()
    if limbs:
        (first, fork), (last, _) = limbs[0][0].arrow_start, limbs[-1][0].arrow_start
        middle = grid.width / 2
        ends = ([middle, min(first, middle)], [fork - _FORK, fork], [middle, max(last, middle)], fork)
        add_segments(ax, *ends, color=MUTED, linewidth=0.5)
    for chain in [stem, *limbs]:
        for box in chain:
            _plot_box(ax, box)


def _plot_box(ax: Axes, box: _Box) -> None:
    from matplotlib.patches import Rectangle

    height, fill = box.bottom - box.top, WHITE if box.is_aside else _FILL
    ax.add_patch(Rectangle((box.left, box.top), box.width, height, fc=fill, ec=MUTED, linewidth=0.5))
    x, align = (box.left + _PADDING, "left") if box.is_aside else (box.left + box.width / 2, "center")
    for place, (line, is_bold) in enumerate(box.lines):
        y = box.top + _PADDING + (place + 0.8) * box.size * LEADING
        weight = "bold" if is_bold else "normal"
        ax.text(x, y, line, ha=align, size=get_font_size(box.size), weight=weight, color=INK)
    x, y = box.arrow_start
    head = {"head_width": 0.05, "head_length": 0.06, "length_includes_head": True}
    if box.is_aside:
        ax.arrow(x, box.top + height / 2, box.left - x, 0, width=0.007, color=MUTED, linewidth=0, **head)
    elif y:
        ax.arrow(x, y, 0, box.top - y, width=0.007, color=MUTED, linewidth=0, **head)
