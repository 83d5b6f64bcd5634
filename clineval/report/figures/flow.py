"""The flow of cases: a trunk of boxes, which may branch into cohorts."""

from collections.abc import Sequence
from dataclasses import dataclass

from clineval.report.figures.drawing import LEADING, MUTED, NORMAL, Box, Drawing, wrap
from clineval.report.figures.sheet import Frame, Sheet

_PADDING, _ARROW, _GAP, _EDGE = 0.06, 0.18, 0.14, 0.02
_WIDEST_CHAIN = 4.6
_ROOM_FOR_A_CENTRAL_ARROW = 3.0
_FILL = "#EEF3F9"


@dataclass(frozen=True)
class Stage:
    """The text of one box, and of the box beside it that says what was left out."""

    lines: Sequence[str]  # here and in the next, the first is a heading
    left_out: Sequence[str] = ()  # on the way to this stage


@dataclass(frozen=True)
class _Text:
    box: Box
    lines: list[tuple[str, bool]]  # each with whether it is bold


@dataclass(frozen=True)
class _Placed:
    main: _Text
    arrow: tuple[float, float]  # where the one that leads to it starts
    aside: _Text | None


def _boxed(texts: Sequence[str], left: float, top: float, room: float) -> _Text:
    lines = [
        (line, not place)
        for place, text in enumerate(texts)
        for line in wrap(text, room - 2 * _PADDING, bold=not place)
    ]
    return _Text(Box(left, top, room, len(lines) * NORMAL * LEADING + 2 * _PADDING), lines)


def _chain(stages: Sequence[Stage], left: float, top: float, room: float) -> list[_Placed]:
    x, placed = left + (room / 2 if room >= _ROOM_FOR_A_CENTRAL_ARROW else _GAP), []
    for stage in stages:
        aside, y = None, top + _ARROW if top else _EDGE
        if stage.left_out:
            aside = _boxed(stage.left_out, x + _GAP, top + 0.07, left + room - x - _GAP)
            y = aside.box.bottom + 0.09
        placed.append(_Placed(_boxed(stage.lines, left, y, room), (x, top), aside))
        top = placed[-1].main.box.bottom
    return placed


def draw_flow(frame: Frame, trunk: Sequence[Stage], branches: Sequence[Sequence[Stage]] = ()) -> Drawing:
    """Return a flow diagram: a chain of stages, and under it a chain for each branch."""
    whole, centre = frame.width - 2 * _EDGE, frame.width / 2
    span, room = min(_WIDEST_CHAIN, whole), (whole + _GAP) / max(len(branches), 1) - _GAP
    stem = _chain(trunk, centre - span / 2, 0, span)
    fork = stem[-1].main.box.bottom + 0.1
    limbs = [
        _chain(stages, _EDGE + place * (room + _GAP), fork, room) for place, stages in enumerate(branches)
    ]
    sheet = Sheet(frame, max(chain[-1].main.box.bottom for chain in [stem, *limbs]) + 0.03)
    if limbs:
        sheet.rule((centre, fork - 0.1), (centre, fork))
        sheet.rule((centre, fork), *(limb[0].arrow for limb in limbs))
    for chain in [stem, *limbs]:
        sheet.fill([placed.main.box.corners for placed in chain], _FILL)
        for placed in chain:
            _draw(sheet, placed)
    return sheet.done()


def _draw(sheet: Sheet, placed: _Placed) -> None:
    (x, start), top = placed.arrow, placed.main.box.top
    for each in filter(None, [placed.main, placed.aside]):
        sheet.outline(box := each.box)
        at, align = (
            (box.left + box.width / 2, "center") if each is placed.main else (box.left + _PADDING, "left")
        )
        for place, (line, is_bold) in enumerate(each.lines):
            sheet.text(
                at, box.top + _PADDING + (place + 0.5) * NORMAL * LEADING, line, align=align, bold=is_bold
            )
    if start:
        sheet.rule((x, start), (x, top - 0.04))
        sheet.fill([[(x, top), (x - 0.025, top - 0.06), (x + 0.025, top - 0.06)]], MUTED)
    if placed.aside:
        box = placed.aside.box
        y = box.top + box.height / 2
        sheet.rule((x, y), (box.left - 0.04, y))
        sheet.fill([[(box.left, y), (box.left - 0.06, y - 0.025), (box.left - 0.06, y + 0.025)]], MUTED)
