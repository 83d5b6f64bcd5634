"""Drawings put together: lettered panels, and a figure under its notice."""

from collections.abc import Sequence
from dataclasses import replace
from string import ascii_uppercase

from clineval.report.figures.drawing import Drawing, Label
from clineval.report.figures.lettering import LEADING, SMALL, wrap
from clineval.report.figures.looks import INK, MUTED

PANEL_GAP = 0.15
LETTER_HEIGHT = 0.13
_LETTER_SIZE = 10.0


def lettered(rows: Sequence[Sequence[Drawing]], width: float) -> Drawing:
    """Panels A, B, C and so on, in the order of reading. A lone drawing needs no letter."""
    if len(rows) == len(rows[0]) == 1:
        return rows[0][0]
    parts: list[Drawing] = []
    letters, top = [], 0.0
    for row in rows:
        left = 0.0
        for panel in row:
            letter = ascii_uppercase[len(parts)]
            letters.append(
                Label(letter, left + 0.02, top + LETTER_HEIGHT, _LETTER_SIZE, True, "left", INK, 0)
            )
            parts.append(panel.moved(left, top + LETTER_HEIGHT))
            left += panel.width + PANEL_GAP
        top += LETTER_HEIGHT + max(panel.height for panel in row) + 0.05
    marks = [*(mark for part in parts for mark in part.marks), *letters]
    return Drawing(width, top - 0.05, marks, [plot for part in parts for plot in part.plots])


def with_notice(drawing: Drawing) -> Drawing:
    """For a file of its own, where no page's foot states the notice."""
    if not drawing.notice:
        return drawing
    lines, step = wrap(drawing.notice, drawing.width - 0.04, SMALL), SMALL * LEADING
    labels = [
        Label(line, drawing.width - 0.02, place * step - 0.01, SMALL, False, "right", MUTED, 0)
        for place, line in enumerate(lines, 1)
    ]
    moved = drawing.moved(0, len(lines) * step)
    return replace(moved, height=moved.height + len(lines) * step, marks=[*moved.marks, *labels], notice="")
