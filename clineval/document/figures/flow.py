"""The flow of cases: a trunk of boxes, which may branch into cohorts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from clineval.document.figures.lettering import LEADING, NORMAL, wrap
from clineval.document.figures.sheet import MUTED, WIDTH, Box, Frame, Sheet, corners

if TYPE_CHECKING:
    from clineval.document.figures.artists import Drawing

_PADDING, _ARROW, _GAP = 0.06, 0.16, 0.14
_MAIN_SHARE = 0.56
_WIDEST_CHAIN = 5.6
_FILL = "#EEF3F9"


@dataclass(frozen=True)
class Stage:
    lines: Sequence[str]
    left_out: Sequence[str] = ()  # on the way to this stage


@dataclass(frozen=True)
class _Placed:
    box: Box
    lines: list[str]
    start: float  # of the arrow that leads to it
    aside: "_Placed | None" = None


def _boxed(texts: Sequence[str], left: float, top: float, room: float) -> tuple[Box, list[str]]:
    lines = [line for text in texts for line in wrap(text, room - 2 * _PADDING, most=4)]
    return Box(left, top, room, len(lines) * NORMAL * LEADING + 2 * _PADDING), lines


def _chain(stages: Sequence[Stage], left: float, top: float, room: float) -> list[_Placed]:
    main, placed = room * _MAIN_SHARE, []
    for stage in stages:
        aside, y = None, top + _ARROW * bool(top)
        if stage.left_out:
            aside = _Placed(
                *_boxed(stage.left_out, left + main + _GAP / 2, top + 0.03, room - main - _GAP / 2), top
            )
            y = aside.box.bottom + 0.05
        placed.append(_Placed(*_boxed(stage.lines, left, y + 0.02 * (not top), main), top, aside))
        top = placed[-1].box.bottom
    return placed


def draw_flow(frame: Frame, trunk: Sequence[Stage], branches: Sequence[Sequence[Stage]] = ()) -> "Drawing":
    room = (WIDTH - 0.04 + _GAP) / max(len(branches), 1) - _GAP
    centre = WIDTH / 2 - (1 - _MAIN_SHARE) / 2 * min(room, _WIDEST_CHAIN)
    if not branches and not any(stage.left_out for stage in trunk):
        centre = WIDTH / 2
    span = min(_WIDEST_CHAIN, (WIDTH - 0.02 - centre) / (1 - _MAIN_SHARE / 2))
    stem = _chain(trunk, centre - span * _MAIN_SHARE / 2, 0, span)
    fork = stem[-1].box.bottom + 0.1
    limbs = [
        _chain(stages, 0.02 + place * (room + _GAP), fork, room) for place, stages in enumerate(branches)
    ]
    sheet = Sheet(frame, max(chain[-1].box.bottom for chain in [stem, *limbs]) + 0.03)
    if limbs:
        sheet.rule((centre, fork - 0.1), (centre, fork))
        sheet.rule(*((_middle(limb[0].box), fork) for limb in limbs))
    for chain in [stem, *limbs]:
        sheet.fill([corners(placed.box) for placed in chain], _FILL)
        for placed in chain:
            _draw(sheet, placed)
    return sheet.done()


def _middle(box: Box) -> float:
    return box.left + box.width / 2


def _draw(sheet: Sheet, placed: _Placed) -> None:
    x, top = _middle(placed.box), placed.box.top
    for each in filter(None, [placed, placed.aside]):
        sheet.outline(each.box)
        sheet.lines(_middle(each.box), each.box.top + each.box.height / 2, each.lines)
    if placed.start:
        sheet.rule((x, placed.start), (x, top - 0.04))
        sheet.fill([[(x, top), (x - 0.025, top - 0.06), (x + 0.025, top - 0.06)]], MUTED)
    if placed.aside:
        box = placed.aside.box
        y = box.top + box.height / 2
        sheet.rule((x, y), (box.left - 0.04, y))
        sheet.fill([[(box.left, y), (box.left - 0.06, y - 0.025), (box.left - 0.06, y + 0.025)]], MUTED)
