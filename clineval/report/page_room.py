"""A cautious reckoning of how much fits on a page, in lines of body text."""

from collections.abc import Sequence
from math import ceil

from clineval.report.blocks import Block, Figure, Paragraph, Subhead, Table
from clineval.report.report import Report

LINES_IN_INCH = 6.1
_LINES_ON_PAGE = {"a4": 57, "letter": 53}
_CHARACTERS_IN_LINE, _CHARACTERS_IN_CAPTION, _CHARACTERS_IN_FOOTNOTE = 120, 130, 150
_CHARACTERS_IN_TITLE = 55
_CHARACTERS_IN_CELL = 26  # at least
_CHARACTERS_IN_TABLE, _CHARACTERS_IN_COLUMN = 135, 19


def _lines(block: Block) -> float:
    if isinstance(block, Paragraph):
        return ceil(len(block.lead + block.text) / _CHARACTERS_IN_LINE) + 0.45
    if not isinstance(block, Table | Figure):
        return 2.2
    caption = ceil(len(block.title + block.caption) / _CHARACTERS_IN_CAPTION)
    if isinstance(block, Figure):
        return 1.8 + 0.9 * caption + LINES_IN_INCH * block.drawing.height
    first = max(_CHARACTERS_IN_CELL, _CHARACTERS_IN_TABLE - _CHARACTERS_IN_COLUMN * (len(block.columns) - 1))
    rows = (
        1.2 if isinstance(row, Subhead) else 0.2 + 0.8 * ceil(len(str(row[0])) / first) for row in block.rows
    )
    return 5 + caption + sum(rows) + 0.8 * ceil(len(block.footnote) / _CHARACTERS_IN_FOOTNOTE)


def lines_taken(report: Report, blocks: Sequence[Block]) -> float:
    return sum(map(_lines, list(blocks)))


def lines_on_page(report: Report) -> int:
    return _LINES_ON_PAGE[report.results.options.paper]


def room_on_first_page(report: Report) -> int:
    return lines_on_page(report) - 2 * (ceil(len(report.title) / _CHARACTERS_IN_TITLE) - 1)
