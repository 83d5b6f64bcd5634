"""Format blocks as plain text, with tables in the manner of R's print. Widths are in terminal columns."""

import sys
import textwrap
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from clineval.report.blocks import (
    Block,
    Cell,
    Command,
    Heading,
    Listing,
    Paragraph,
    ReportColumn,
    ReportTable,
    Subhead,
)
from clineval.report.fonts import escape_controls
from clineval.writers.cells import CellRow, format_cell, list_spanners, replace_links, split_number
from clineval.writers.outline import collect_titles

_COLUMN_GAP = "  "
_MIN_WRAPPED_WIDTH = 20  # text in a table is not wrapped more narrowly than this


@dataclass
class _TextColumn:
    """A table's column with its cells, whose numbers are padded so that they line up."""

    column: ReportColumn
    cells: list[str]
    width: int
    min_width: int

    def format_lines(self, text: str) -> list[str]:
        """Return the text wrapped and padded to the column's width."""
        return [_pad(line, self.width, self.column.align) for line in _wrap(text, self.width)]


def to_text(blocks: Sequence[Block], width: int = 100) -> str:
    """Return the blocks as text with no final line end, leaving out figures and the table of contents."""
    names = collect_titles(blocks)
    lines: list[str] = []
    follows_heading = False
    for block in blocks:
        block_lines = _format_block(block, names, width)
        if not block_lines:
            continue
        is_attached = isinstance(block, Command) or (follows_heading and not isinstance(block, Heading))
        if lines and not is_attached:
            lines.append("")
        lines += block_lines
        follows_heading = isinstance(block, Heading)
    return "\n".join(line.rstrip() for line in lines)


def to_console(blocks: Sequence[Block]) -> str:
    """Return text that `print` can write: a letter that the console's code page lacks becomes \\u011f."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return to_text(blocks).encode(encoding, "backslashreplace").decode(encoding)


def _format_block(block: Block, names: Mapping[str, str], width: int) -> list[str]:
    match block:
        case Heading():
            return _wrap(block.text, width)
        case Command():
            return [f"  {block.text}"]
        case Paragraph():
            return _wrap(" ".join(filter(None, [block.lead, block.text])), width)
        case Listing():
            return _format_listing(block, width)
        case ReportTable():
            return _format_table(block, names, width)
    return []


def _format_listing(listing: Listing, width: int) -> list[str]:
    indent = len(f"{len(listing.items)}. " if listing.numbered else "- ")
    lines = []
    for number, item in enumerate(listing.items, 1):
        marker = f"{number}. " if listing.numbered else "- "
        first_line, *other_lines = _wrap(item, width - indent)
        lines.append(marker.rjust(indent) + first_line)
        lines += [" " * indent + line for line in other_lines]
    return lines


def _format_table(table: ReportTable, names: Mapping[str, str], width: int) -> list[str]:
    rows = replace_links(table, lambda link: format_cell(link, names))
    body = [row for row in rows if not isinstance(row, Subhead)]
    columns = [
        _measure_column(column, [row[index] for row in body]) for index, column in enumerate(table.columns)
    ]
    lines = []
    for text in (table.title, table.caption):
        if text:
            lines += _wrap(text, width)
    for index, panel in enumerate(_split_into_panels(columns, width)):
        _shrink_to_fit(panel, width)
        if index > 0:
            lines.append("")
        lines += _format_header(panel) + _format_body(panel, rows, width)
    if table.footnote:
        lines += _wrap(table.footnote, width)
    return lines


def _measure_column(column: ReportColumn, cells: Sequence[Cell]) -> _TextColumn:
    """Return the column at a width where nothing wraps. At its minimum width, no number does."""
    texts = [escape_controls(str(cell)) for cell in cells]
    numbers = [split_number(cell, column) for cell in cells]
    after_point = max((_measure(number[1]) for number in numbers if number), default=0)
    widest_number = 0
    for index, number in enumerate(numbers):
        if number:
            texts[index] += " " * (after_point - _measure(number[1]))
            widest_number = max(widest_number, _measure(texts[index]))
    widest_cell = max([1, *(_measure(line) for text in texts for line in text.split("\n"))])
    widest_text = max(widest_cell, _measure_longest_word(column.title))
    min_width = max(min(widest_text, _MIN_WRAPPED_WIDTH), widest_number)
    width = max(min_width, widest_cell, _measure(escape_controls(column.title)))
    return _TextColumn(column, texts, width, min_width)


def _split_into_panels(columns: Sequence[_TextColumn], width: int) -> list[list[_TextColumn]]:
    """As R does, continue below with the columns that do not fit, after the first column again."""

    def can_fit(panel: Sequence[_TextColumn]) -> bool:
        return _sum_with_gaps([column.min_width for column in panel]) <= width

    first = columns[0]
    panels = [[first]]
    for spanner, neighbours in groupby(columns[1:], lambda column: column.column.spanner):
        span = list(neighbours)
        _widen_for_spanner(span, spanner)
        groups = [span] if spanner and can_fit([first, *span]) else [[column] for column in span]
        for group in groups:
            if len(panels[-1]) > 1 and not can_fit(panels[-1] + group):
                panels.append([first])
            panels[-1] += group
    return panels


def _widen_for_spanner(span: Sequence[_TextColumn], spanner: str) -> None:
    needed = min(_measure_longest_word(spanner), _MIN_WRAPPED_WIDTH)
    span[0].min_width += max(0, needed - _sum_with_gaps([column.min_width for column in span]))
    span[0].width = max(span[0].width, span[0].min_width)


def _shrink_to_fit(panel: Sequence[_TextColumn], width: int) -> None:
    while _sum_with_gaps([column.width for column in panel]) > width:
        roomiest = max(panel, key=lambda column: column.width - column.min_width)
        if roomiest.width == roomiest.min_width:
            return
        roomiest.width -= 1


def _format_header(panel: Sequence[_TextColumn]) -> list[str]:
    spanners = []
    start = 0
    for text, count in list_spanners([column.column for column in panel]):
        width = _sum_with_gaps([column.width for column in panel[start : start + count]])
        spanners.append([_centre(line, width, "-" if text else " ") for line in _wrap(text, width)])
        start += count
    lines = _join_cells(spanners, align_bottom=True)
    if any(column.column.title for column in panel):
        titles = [column.format_lines(column.column.title) for column in panel]
        lines += _join_cells(titles, align_bottom=True)
    return lines


def _format_body(panel: Sequence[_TextColumn], rows: Sequence[CellRow], width: int) -> list[str]:
    lines = []
    body_index = 0  # the columns hold no cell for a subhead
    for row in rows:
        if isinstance(row, Subhead):
            lines += _wrap(f"{row.text}:", width)
        else:
            lines += _join_cells([column.format_lines(column.cells[body_index]) for column in panel])
            body_index += 1
    return lines


def _join_cells(cells: Sequence[list[str]], *, align_bottom: bool = False) -> list[str]:
    """Return the lines of a row, given the padded lines of each of its cells."""
    height = max(map(len, cells), default=0)
    filled_cells = []
    for lines in cells:
        blanks = [" " * _measure(lines[0])] * (height - len(lines))
        filled_cells.append(blanks + lines if align_bottom else lines + blanks)
    return [_COLUMN_GAP.join(parts) for parts in zip(*filled_cells, strict=True)]


def _sum_with_gaps(widths: Sequence[int]) -> int:
    return sum(widths) + len(_COLUMN_GAP) * (len(widths) - 1)


def _measure(text: str) -> int:
    """Return the width on a terminal, where a Chinese character takes two columns and an accent none."""
    if text.isascii():
        return len(text)
    wide_count = sum(unicodedata.east_asian_width(char) in ("W", "F") for char in text)
    combining_count = sum(unicodedata.combining(char) > 0 for char in text)
    return len(text) + wide_count - combining_count


def _measure_longest_word(text: str) -> int:
    return max(map(_measure, escape_controls(text).split()), default=0)


def _pad(text: str, width: int, align: str) -> str:
    padding = " " * (width - _measure(text))
    return text + padding if align == "left" else padding + text


def _centre(text: str, width: int, filler: str) -> str:
    if _measure(text) + 2 <= width:
        text = f" {text} "
    spare = width - _measure(text)
    return filler * (spare // 2) + text + filler * (spare - spare // 2)


def _wrap(text: str, width: int) -> list[str]:
    """Return at least one line, each no wider than `width`."""
    lines = []
    for line in escape_controls(text).split("\n"):
        wrapped = [line]
        max_characters = width
        while max_characters and any(_measure(part) > width for part in wrapped):
            wrapped = textwrap.wrap(line, max_characters, break_on_hyphens=False) or [""]
            max_characters -= 1  # textwrap counts characters, so wide ones need a shorter line
        lines += wrapped
    return lines
