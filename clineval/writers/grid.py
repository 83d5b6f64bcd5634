"""Fit a table's columns to a page, for the PDF and Word alike. Widths are in ems until a size is chosen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from clineval.report.blocks import Cell, Column, Subhead, Table
from clineval.writers.cells import TextRow, split_number
from clineval.writers.typography import ems, longest_word

SIZES = (8.0, 7.5, 7.0, 6.5)
GAP = 0.9  # between columns
INDENT = 0.8  # of the rows under a subhead
_NARROWEST_TEXT = 13.0
_WIDEST_TEXT = 45.0
_LONGEST_HEADER_WORD = 9.0
_MOST_AIR = 4.0
_FEWEST_ROWS = 4


@dataclass(frozen=True)
class Fitted:
    index: int
    column: Column
    width: float
    wanted: float  # the width at which nothing wraps
    whole: float = 0.0  # the numbers' greatest width before their point of alignment
    rest: float = 0.0  # and after it

    def number_offset(self, text: str) -> float | None:
        """Where a number starts, with all the column's numbers centred as one block. None for words."""
        number = split_number(text, self.column)
        return (self.width + self.whole - self.rest) / 2 - ems(number[0]) if number else None


@dataclass(frozen=True)
class Panel:
    """The columns that stand side by side: all of them, unless the table is too wide."""

    size: float
    columns: Sequence[Fitted]

    def spans(self) -> list[list[Fitted]]:
        return _spans(self.columns)


def fit(table: Table, rows: Sequence[TextRow], points: float) -> list[Panel]:
    """The fewest panels that hold the table, in the largest type. Each repeats the first column."""
    cells = [row for row in rows if not isinstance(row, Subhead)]
    columns = [_narrowest(i, column, [row[i] for row in cells]) for i, column in enumerate(table.columns)]
    if len(cells) < len(rows):
        columns[0] = replace(columns[0], width=columns[0].width + INDENT, wanted=columns[0].wanted + INDENT)
    columns = [column for span in _spans(columns) for column in _under_spanner(span)]
    size = min(SIZES, key=lambda size: len(_split(columns, points / size)))
    return [Panel(size, _widened(part, points / size)) for part in _balanced(columns, points / size)]


def held_to_next(row: int, rows: Sequence[Sequence[Cell] | Subhead]) -> bool:
    """Whether a page should not end after this row, which would leave too few rows on one side."""
    if row == len(rows) - 1:
        return False
    if row < _FEWEST_ROWS - 1 or row >= len(rows) - _FEWEST_ROWS:
        return True
    # Nor is one row parted from the others under its subhead.
    after = [isinstance(each, Subhead) for each in rows[row + 1 : row + 3]]
    return not after[0] and (after[1] or isinstance(rows[row - 1], Subhead))


def _narrowest(index: int, column: Column, cells: Sequence[str]) -> Fitted:
    whole = rest = words = 0.0
    for cell in set(cells):
        if number := split_number(cell, column):
            whole, rest = max(whole, ems(number[0])), max(rest, ems(number[1]))
        else:
            words = max(words, ems(cell))
    header = min(longest_word(column.title, "bold"), _LONGEST_HEADER_WORD)
    width = max(whole + rest, min(words, _NARROWEST_TEXT), header, 1.0)
    wanted = max(width, min(words, _WIDEST_TEXT), min(ems(column.title, "bold"), _NARROWEST_TEXT))
    return Fitted(index, column, width, _WIDEST_TEXT if column.is_to_fill_in else wanted, whole, rest)


def _spans(columns: Sequence[Fitted]) -> list[list[Fitted]]:
    """Neighbours that share a spanner, and every other column alone."""
    return [list(span) for _, span in groupby(columns, lambda fitted: fitted.column.spanner or fitted.index)]


def _under_spanner(span: list[Fitted]) -> list[Fitted]:
    word = min(longest_word(span[0].column.spanner, "bold"), _LONGEST_HEADER_WORD)
    extra = max(0.0, word - total_width(span)) / len(span)
    return [replace(fitted, width=fitted.width + extra, wanted=fitted.wanted + extra) for fitted in span]


def total_width(columns: Sequence[Fitted]) -> float:
    return sum(fitted.width for fitted in columns) + GAP * (len(columns) - 1)


def _split(columns: list[Fitted], limit: float) -> list[list[Fitted]]:
    first = columns[0]
    parts = [[first]]
    for span in _spans(columns[1:]):
        together = total_width([first, *span]) <= limit
        for unit in [span] if together else [[fitted] for fitted in span]:
            if len(parts[-1]) > 1 and total_width(parts[-1] + unit) > limit:
                parts.append([first])
            parts[-1] += unit
    return parts


def _balanced(columns: list[Fitted], limit: float) -> list[list[Fitted]]:
    """As few panels as fit, of like widths, so that the last is not left with one column."""
    count = len(_split(columns, limit))
    spans = (total_width([columns[0], *span]) for span in _spans(columns[1:]))
    floor = max((width for width in spans if width <= limit), default=0)
    trials = (_split(columns, max(limit * share / 20, floor)) for share in range(10, 21))
    return next(parts for parts in trials if len(parts) <= count)


def _widened(columns: list[Fitted], limit: float) -> list[Fitted]:
    """Spare room first spares text from wrapping, then becomes air."""
    spare = limit - total_width(columns)
    lacking = sum(fitted.wanted - fitted.width for fitted in columns)
    granted = min(1.0, max(spare, 0.0) / lacking) if lacking else 0.0
    spare -= granted * lacking
    air = spare / len(columns)
    if columns[-1].column.align == "left":
        air = min(air, _MOST_AIR)
    widths = [fitted.width + granted * (fitted.wanted - fitted.width) + air for fitted in columns]
    widths[-1] += spare - air * len(columns)
    return [replace(fitted, width=width) for fitted, width in zip(columns, widths, strict=True)]
