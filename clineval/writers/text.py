"""Blocks as plain text, with tables in the manner of R's print."""

import sys
import textwrap
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, zip_longest

from clineval.report.blocks import Block, Column, Command, Heading, Listing, Paragraph, Subhead, Table
from clineval.report.fonts import without_controls
from clineval.writers.cells import TextRow, spanners, split_number, text_rows
from clineval.writers.outline import titles

_GAP = "  "
_NARROWEST_TEXT = 20


@dataclass
class _Column:
    column: Column
    cells: list[str]
    width: int
    least: int

    def lines(self, text: str) -> list[str]:
        return [_pad(line, self.width, self.column.align) for line in _wrap(text, self.width)]


def to_text(blocks: Sequence[Block], width: int = 100) -> str:
    """The blocks without figures and contents. The text has no final line end."""
    names = titles(blocks)
    lines: list[str] = []
    under_heading = False
    for block in blocks:
        if new := _lines(block, names, width):
            follows_on = isinstance(block, Command) or (under_heading and not isinstance(block, Heading))
            lines += new if not lines or follows_on else ["", *new]
            under_heading = isinstance(block, Heading)
    return "\n".join(line.rstrip() for line in lines)


def to_console(blocks: Sequence[Block]) -> str:
    """Text that `print` can write: a letter of a label that the console's code page lacks becomes \\u011f."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return to_text(blocks).encode(encoding, "backslashreplace").decode(encoding)


def _lines(block: Block, names: Mapping[str, str], width: int) -> list[str]:
    match block:
        case Heading():
            return _wrap(block.text, width)
        case Command():
            return [f"  {block.text}"]
        case Paragraph():
            return _wrap(" ".join(filter(None, [block.lead, block.text])), width)
        case Listing():
            return _listing(block, width)
        case Table():
            return _table(block, names, width)
    return []


def _listing(listing: Listing, width: int) -> list[str]:
    indent = len(f"{len(listing.items)}. " if listing.numbered else "- ")
    return [
        (marker or "").rjust(indent) + line
        for number, item in enumerate(listing.items, 1)
        for marker, line in zip_longest(
            [f"{number}. " if listing.numbered else "- "], _wrap(item, width - indent)
        )
    ]


def _table(table: Table, names: Mapping[str, str], width: int) -> list[str]:
    rows = text_rows(table, names)
    cells = [row for row in rows if not isinstance(row, Subhead)]
    columns = [_measured(column, [row[i] for row in cells]) for i, column in enumerate(table.columns)]
    lines = [line for text in (table.title, table.caption) if text for line in _wrap(text, width)]
    for number, panel in enumerate(_panels(columns, width)):
        _narrow(panel, width)
        if number:
            lines.append("")
        lines += _header(panel) + _body(panel, rows, width)
    return lines + (_wrap(table.footnote, width) if table.footnote else [])


def _measured(column: Column, cells: Sequence[str]) -> _Column:
    cells = [without_controls(cell) for cell in cells]
    numbers = [split_number(cell, column) for cell in cells]
    rest = max((_width(number[1]) for number in numbers if number), default=0)
    cells = [
        number[0] + _pad(number[1], rest, "left") if number else cell
        for cell, number in zip(cells, numbers, strict=True)
    ]
    unbroken = [cell for cell, number in zip(cells, numbers, strict=True) if number]
    widest = max([1, *(_width(line) for cell in cells for line in cell.split("\n"))])
    words = without_controls(column.title).split()
    least = max([min(max([widest, *map(_width, words)]), _NARROWEST_TEXT), *map(_width, unbroken)])
    return _Column(column, cells, max(least, widest, _width(without_controls(column.title))), least)


def _panels(columns: Sequence[_Column], width: int) -> list[list[_Column]]:
    """As R does, continue below with the columns that do not fit, after the first column again."""

    def fits(panel: Sequence[_Column]) -> bool:
        return _across([column.least for column in panel]) <= width

    first = columns[0]
    panels = [[first]]
    for spanner, run in groupby(columns[1:], lambda column: column.column.spanner):
        span = list(run)
        _make_room(span, spanner)
        for unit in [span] if spanner and fits([first, *span]) else [[column] for column in span]:
            if len(panels[-1]) > 1 and not fits(panels[-1] + unit):
                panels.append([first])
            panels[-1] += unit
    return panels


def _make_room(span: Sequence[_Column], spanner: str) -> None:
    word = min(max(map(_width, without_controls(spanner).split()), default=0), _NARROWEST_TEXT)
    span[0].least += max(0, word - _across([column.least for column in span]))
    span[0].width = max(span[0].width, span[0].least)


def _narrow(panel: Sequence[_Column], width: int) -> None:
    while _across([column.width for column in panel]) > width:
        slackest = max(panel, key=lambda column: column.width - column.least)
        if slackest.width == slackest.least:
            return
        slackest.width -= 1


def _header(panel: Sequence[_Column]) -> list[str]:
    above: list[list[str]] = []
    remaining = [column.width for column in panel]
    for text, count in spanners([column.column for column in panel]):
        span, remaining = _across(remaining[:count]), remaining[count:]
        above.append([_centred(line, span, "-" if text else " ") for line in _wrap(text, span)])
    lines = _side_by_side(above, at_foot=True)
    if any(column.column.title for column in panel):
        lines += _side_by_side([column.lines(column.column.title) for column in panel], at_foot=True)
    return lines


def _body(panel: Sequence[_Column], rows: Sequence[TextRow], width: int) -> list[str]:
    cells = zip(*(column.cells for column in panel), strict=True)
    lines: list[str] = []
    for row in rows:
        if isinstance(row, Subhead):
            lines += _wrap(f"{row.text}:", width)
        else:
            lines += _side_by_side(
                [column.lines(cell) for column, cell in zip(panel, next(cells), strict=True)]
            )
    return lines


def _side_by_side(stacks: Sequence[list[str]], *, at_foot: bool = False) -> list[str]:
    height = max(map(len, stacks), default=0)
    blanks = [[" " * _width(stack[0])] * (height - len(stack)) for stack in stacks]
    full = [blank + stack if at_foot else stack + blank for stack, blank in zip(stacks, blanks, strict=True)]
    return [_GAP.join(line) for line in zip(*full, strict=True)]


def _across(widths: Sequence[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def _width(text: str) -> int:
    """Places on a terminal, where a Chinese character takes two and a combining accent none."""
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(char) in "WF" for char in text)
    return len(text) + wide - sum(unicodedata.combining(char) > 0 for char in text)


def _pad(text: str, width: int, align: str) -> str:
    padding = " " * (width - _width(text))
    return text + padding if align == "left" else padding + text


def _centred(text: str, width: int, filler: str) -> str:
    text = f" {text} " if _width(text) + 2 <= width else text
    spare = width - _width(text)
    return filler * (spare // 2) + text + filler * (spare - spare // 2)


def _wrap(text: str, width: int) -> list[str]:
    lines = []
    for line in without_controls(text).split("\n"):
        wrapped, characters = [line], width
        while characters and any(_width(part) > width for part in wrapped):
            wrapped = textwrap.wrap(line, characters, break_on_hyphens=False) or [""]
            characters -= 1  # textwrap counts characters, so wide ones need a shorter line
        lines += wrapped
    return lines
