"""Shaded grids: confusion matrices, and maps of sensitivity and agreement."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from clineval.report.figures.drawing import (
    FAINT,
    INK,
    LARGE,
    LEADING,
    LOOKS,
    MUTED,
    NORMAL,
    SMALL,
    UNIT,
    WHITE,
    Box,
    Drawing,
    channels,
    is_dark,
    lines_for_a_label,
    width,
    wrap,
)
from clineval.report.figures.sheet import Frame, Sheet
from clineval.results.summaries import Points

_PALEST = 0.13  # of the darkest shade
_WIDEST_ROW_LABEL, _WIDEST_COLUMN_LABEL = 1.8, 1.45
_WIDEST_CELL, _NARROWEST_FOR_TEXT = 0.8, SMALL * LEADING * 0.9
_AXIS_TITLE, _SHADE_KEY, _LINE = 0.2, 0.3, 0.15
_FINEST_RULED = 0.04  # around smaller cells, lines would hide the shades
_SLANT = 0.71  # the sine of 45 degrees


@dataclass(frozen=True)
class HeatMap:
    """The shades, texts and titles of a heat map."""

    rows: Sequence[str]
    columns: Sequence[str]
    shades: Points  # from 0 to 1; NaN for an empty cell
    texts: Sequence[Sequence[str]]
    row_title: str
    column_title: str
    shade_title: str
    row_totals: Sequence[str] = ()  # with their title last
    column_totals: Sequence[str] = ()
    column_groups: Sequence[str] = ()  # for each column, a heading that its neighbours may share
    diagonal: Sequence[tuple[int, int]] = ()  # outlined cells
    families: Sequence[range] = ()  # of rows, and of the same columns, each outlined as a block
    of_shares: bool = True  # so a style may print the shades as percentages
    has_long_texts: bool = False  # such as decimals, which may not fit where whole counts would


@dataclass(frozen=True)
class HeatMapPlan:
    """The sizes of a heat map's cells, and how its labels are set."""

    row_labels: list[list[str]]
    column_labels: list[list[str]]
    cell: Box  # the first
    slanted: bool
    label_height: float
    has_texts: bool  # the cells are large enough for their numbers
    numbered: bool


def shade_colours(palette: Sequence[str], shades: Points) -> list[str]:
    """Return a colour for each shade, from nearly white to the first colour of the palette."""
    strength = _PALEST + (1 - _PALEST) * np.asarray(shades)[:, None]
    # Mixed as inks are, so that the middle shades keep their hue.
    mixed = np.round(255 * np.maximum(channels(palette[0]), 0.08) ** (strength**1.45)).astype(int)
    return ["#{:02X}{:02X}{:02X}".format(*each) for each in mixed.tolist()]


def _numbered(grid: HeatMap) -> tuple[Sequence[str], Sequence[str]]:
    """Where columns cannot be named, they get numbers, which the rows and the caption explain."""
    number = {name: str(place) for place, name in enumerate(dict.fromkeys([*grid.rows, *grid.columns]), 1)}
    return [f"{name} [{number[name]}]" for name in grid.rows], [number[name] for name in grid.columns]


def _label_size(frame: Frame, grid: HeatMap) -> float:
    return NORMAL if frame.width / len(grid.columns) > 0.25 else SMALL


def _texts_fit(grid: HeatMap, room: float) -> bool:
    return not grid.has_long_texts or all(width(text, SMALL) < room for row in grid.texts for text in row)


def plan_heat_map(frame: Frame, grid: HeatMap, numbered: bool = False) -> HeatMapPlan:
    """Return how a heat map fits its frame. `numbered` gives the columns numbers in place of names."""
    rows, columns = _numbered(grid) if numbered else (grid.rows, grid.columns)
    size = _label_size(frame, grid)
    row_labels = [
        wrap(name, min(_WIDEST_ROW_LABEL, 0.3 * frame.width), size, most=lines_for_a_label(len(rows)))
        for name in rows
    ]
    widest_column = min(max(width(name, SMALL) for name in columns), _WIDEST_COLUMN_LABEL)
    left = _AXIS_TITLE + 0.07 + max(width(line, size) for lines in row_labels for line in lines)
    left = max(left, widest_column * _SLANT + 0.05)
    right = 0.1 + max((width(text, SMALL) for text in grid.row_totals), default=0)
    wide = min((frame.width - left - right) / len(columns), _WIDEST_CELL)
    is_named = any(rows)
    if (
        is_named
        and not numbered
        and grid.diagonal
        and (wide < 0.115 or max(map(width, columns)) > _WIDEST_COLUMN_LABEL)
    ):
        return plan_heat_map(frame, grid, numbered=True)
    label_height = max(map(len, row_labels)) * size * LEADING if is_named else 0
    high = max(
        label_height + 0.012,
        min(
            wide * 0.7, 0.55 if len(rows) < 4 else 0.35 if len(rows) < 7 else 0.2 if len(rows) < 13 else 0.17
        ),
    )
    longest = max(width(text, SMALL) for text in set().union(*grid.texts))
    if wide - 0.005 < longest < 2 * wide and not grid.has_long_texts:  # such a count is set on its side
        high = max(high, longest + 0.01)
    slanted = not numbered and any(
        width(word, SMALL) > wide - 0.04 for name in columns for word in name.split()
    )
    column_labels = [
        wrap(name, _WIDEST_COLUMN_LABEL, SMALL, most=1)
        if slanted or numbered
        else wrap(name, wide - 0.04, SMALL, most=4)
        for name in columns
    ]
    below = max(map(len, column_labels)) * SMALL * LEADING
    if slanted or numbered:
        below = widest_column * (_SLANT if slanted else 1) + 0.04
    left += (frame.width - left - right - wide * len(columns)) / 2
    top = _SHADE_KEY + _LINE * any(grid.column_groups)
    if wanted := frame.pitch_to_fill(len(rows), top + _LINE + 0.06 + below + _AXIS_TITLE):
        high = max(label_height if longest < wide or not is_named else high, min(wanted, _WIDEST_CELL))
    return HeatMapPlan(
        row_labels,
        column_labels,
        Box(left, top, wide, high),
        slanted,
        below,
        min(wide, high) >= _NARROWEST_FOR_TEXT and _texts_fit(grid, max(wide, high)),
        numbered,
    )


def draw_heat_map(frame: Frame, grid: HeatMap) -> list[Drawing]:
    """Return a heat map, as one drawing for each page that it needs."""
    plan = plan_heat_map(frame, grid)
    title = wrap(grid.column_title, frame.width - 0.1, LARGE, most=3) if grid.column_title else []
    title_height = len(title) * LARGE * LEADING
    cell, labels = plan.cell, 0.06 + plan.label_height + title_height + (0.07 if title else 0)
    drawings = []
    for rows in frame.parts(
        range(len(grid.rows)), cell.height, cell.top + _totals_height(grid, plan) + labels
    ):
        totals = _totals_height(grid, plan) if rows[-1] == len(grid.rows) - 1 else 0
        foot = totals + labels
        box = cell._replace(width=cell.width * len(grid.columns), height=cell.height * len(rows))
        sheet = Sheet(frame, box.bottom + foot)
        _cells(sheet, grid, plan, rows)
        _rules(sheet, grid, box, cell, len(rows))
        _row_margins(sheet, grid, plan, box, rows)
        _column_labels(sheet, plan, box.bottom + totals + 0.06)
        if totals:
            sheet.text(
                box.left - 0.05,
                box.bottom + totals / 2,
                grid.column_totals[-1],
                SMALL,
                align="right",
                colour=MUTED,
            )
            for column, text in enumerate(grid.column_totals[:-1]):
                _fitted(
                    sheet, Box(box.left + column * cell.width, box.bottom, cell.width, totals), text, MUTED
                )
        half = max((width(line, LARGE) for line in title), default=0) / 2
        middle = min(box.left + box.width / 2, frame.width - half - 0.02)
        sheet.lines(middle, box.bottom + foot - 0.015 - title_height / 2, title, LARGE)
        _shade_key(sheet, grid, box.left + box.width / 2)
        drawings.append(sheet.done())
    return drawings


def _totals_height(grid: HeatMap, plan: HeatMapPlan) -> float:
    if not grid.column_totals or not plan.has_texts:
        return 0
    widest = max(width(text, SMALL) for text in grid.column_totals[:-1])
    return _LINE if widest < plan.cell.width - 0.01 else widest + 0.05


def _fitted(sheet: Sheet, box: Box, text: str, colour: str) -> None:
    """A number in the largest type that fits, on its side if it is too long for the cell."""
    size = next(
        (
            size
            for size in (LARGE, NORMAL)
            if width(text, size) < box.width - 0.1 and box.height > size * 0.026
        ),
        SMALL,
    )
    angle = 90 if width(text, size) > max(box.width - 0.005, 0) and box.height > box.width else 0
    sheet.text(box.left + box.width / 2, box.top + box.height / 2, text, size, colour=colour, angle=angle)


def _cells(sheet: Sheet, grid: HeatMap, plan: HeatMapPlan, rows: Sequence[int]) -> None:
    def place(row: int, column: int) -> Box:
        cell = plan.cell
        return cell._replace(
            left=cell.left + column * cell.width, top=cell.top + (row - rows[0]) * cell.height
        )

    filled = [(row, column) for row, column in np.argwhere(~np.isnan(grid.shades)).tolist() if row in rows]
    shades = np.clip([grid.shades[at] for at in filled], 0, 1)
    # Without its number, a single case must still stand out from an empty cell.
    least = 0.2 if grid.diagonal and not plan.has_texts else 0
    colours = shade_colours(sheet.frame.room.palette, least + (1 - least) * shades)
    sheet.fill([place(*at).corners for at in filled], colours)
    for (row, column), colour in zip(filled, colours, strict=True):
        if plan.has_texts:
            _fitted(sheet, place(row, column), grid.texts[row][column], WHITE if is_dark(colour) else INK)
    for row, column in grid.diagonal:
        if row in rows and plan.cell.width > _FINEST_RULED:
            sheet.outline(place(row, column), INK)
    for family in grid.families:
        if shown := [row for row in family if row in rows]:
            corner = place(shown[0], family[0])
            block = corner._replace(width=len(family) * corner.width, height=len(shown) * corner.height)
            sheet.outline(block, LOOKS[1].colour, 0.9)


def _rules(sheet: Sheet, grid: HeatMap, box: Box, cell: Box, n_rows: int) -> None:
    step, down = (1 if side > _FINEST_RULED else 10 for side in (cell.width, cell.height))
    for x in box.left + cell.width * np.arange(step, len(grid.columns), step):
        sheet.rule((x, box.top), (x, box.bottom), colour=FAINT, thickness=0.25)
    for y in box.top + cell.height * np.arange(down, n_rows, down):
        sheet.rule((box.left, y), (box.right, y), colour=FAINT, thickness=0.25)
    left = box.left
    for name, run in groupby(grid.column_groups or [""] * len(grid.columns)):
        group = box._replace(left=left, width=len(list(run)) * cell.width)
        sheet.outline(group, INK, 1.1 if name else 0.5)
        if name:
            sheet.lines(
                left + group.width / 2,
                box.top - _LINE / 2,
                wrap(name, group.width, most=1, bold=True),
                bold=True,
            )
        left = group.right


def _row_margins(sheet: Sheet, grid: HeatMap, plan: HeatMapPlan, box: Box, rows: Sequence[int]) -> None:
    size = _label_size(sheet.frame, grid)
    total_width = max((width(text, SMALL) for text in grid.row_totals), default=0)
    for line, row in enumerate(rows):
        y = box.top + (line + 0.5) * plan.cell.height
        sheet.lines(box.left - 0.05, y, plan.row_labels[row], size, align="right")
        if grid.row_totals:
            sheet.text(
                box.right + 0.05 + total_width, y, grid.row_totals[row], SMALL, align="right", colour=MUTED
            )
    if grid.row_totals:
        sheet.text(
            box.right + 0.05 + total_width,
            box.top - 0.06,
            grid.row_totals[-1],
            SMALL,
            align="right",
            colour=MUTED,
        )
    widest = max(width(line, size) for lines in plan.row_labels for line in lines)
    size = LARGE if width(grid.row_title, LARGE) < box.height + box.top else SMALL
    middle = max(box.top + box.height / 2, width(grid.row_title, size) / 2)
    sheet.text(box.left - widest - _AXIS_TITLE, middle, grid.row_title, size, angle=90)


def _column_labels(sheet: Sheet, plan: HeatMapPlan, top: float) -> None:
    cell, last = plan.cell, len(plan.column_labels) - 1
    if not any(map(any, plan.column_labels)):
        return
    is_thinned = not plan.has_texts and (plan.numbered or cell.width < _NARROWEST_FOR_TEXT)
    for column, lines in enumerate(plan.column_labels):
        x = cell.left + (column + 0.5) * cell.width
        if is_thinned and column != last and ((column + 1) % 5 or column > last - 3):
            continue
        if is_thinned:
            sheet.rule((x, top - 0.06), (x, top - 0.025))
        if plan.slanted:
            sheet.text(x + 0.01, top, lines[0], SMALL, align="right", angle=45)
        elif max(width(line, SMALL) for line in lines) > cell.width - 0.02:
            sheet.text(x, top - 0.01, lines[0], SMALL, align="right", angle=90)
        else:
            sheet.lines(x, top + len(lines) * SMALL * LEADING / 2 - 0.02, lines, SMALL)


def _shade_key(sheet: Sheet, grid: HeatMap, centre: float) -> None:
    title, scale = grid.shade_title, replace(UNIT, is_share=grid.of_shares)
    steps, step = np.linspace(0, 1, 11), 0.07
    left = centre + (width(title, SMALL) + 0.1 - len(steps) * step) / 2
    sheet.fill(
        [Box(left + place * step, 0.06, step, 0.08).corners for place in range(len(steps))],
        shade_colours(sheet.frame.room.palette, steps),
    )
    sheet.text(left - 0.04, 0.1, f"{title}:  {sheet.tick_text(scale, 0)}", SMALL, align="right", colour=MUTED)
    sheet.text(
        left + len(steps) * step + 0.04, 0.1, sheet.tick_text(scale, 1), SMALL, align="left", colour=MUTED
    )
