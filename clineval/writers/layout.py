"""Measure text, break it into lines and fit tables to the page, for the PDF and Word alike.

The page and the type sizes are in points. Widths of text and columns are in ems, which are multiples of the
type size, and are measured in the fonts of the PDF.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from reportlab.lib.pagesizes import A4, LETTER
from reportlab.lib.units import inch

from clineval.report.blocks import (
    FIGURE_WIDTH_INCHES,
    Cell,
    Document,
    PageSetup,
    ReportColumn,
    ReportTable,
    Subhead,
)
from clineval.report.fonts import TEXT_FONTS, Weight, make_printable, measure_ems
from clineval.writers.cells import CellRow, split_number

TEXT_WIDTH = FIGURE_WIDTH_INCHES * inch
TOP_MARGIN = 60.0
BOTTOM_MARGIN = 54.0

# A Times looks about a point smaller than a sans serif.
TITLE_SIZE = 18.0
SUBTITLE_SIZE = 11.0
HEADING_SIZES = {1: 13.0, 2: 10.5}
TEXT_SIZES = {"body": 9.5, "small": 8.0}
TABLE_SIZES = (8.0, 7.5, 7.0, 6.5)
CAPTION_SIZE = 8.5
CONTENTS_SIZE = 9.0
NOTE_SIZE = 7.5

# In ems.
COLUMN_GAP = 0.9
SUBHEAD_INDENT = 0.8  # of the rows under a subhead
_MIN_WRAPPED_WIDTH = 13.0  # text is not wrapped more narrowly than this
_MAX_COLUMN_WIDTH = 45.0
_MAX_HEADER_WORD = 9.0  # a longer word in a header may be broken
_MAX_PADDING = 4.0

_MIN_ROWS_ON_PAGE = 4

_ITALIC_P = re.compile(r"(\bP(?=\s?[=<>]\s?\.\d|\s[Vv]alues?\b))")
# A line does not end inside "P = .03", "95% CI" or "Table S1".
_BREAKING_SPACE = re.compile(r"(?<![=<>≤≥])(?<!Table)(?<!Figure)(?<!\bp\.)(?<!\bpp\.) (?![=<>≤≥] |CI\b)")
_AFTER_JOINER = re.compile(r"(?<=[ /_;\]-])")


class TextRun(NamedTuple):
    """A stretch of text in one weight."""

    text: str
    weight: Weight = "regular"


TextLine = list[TextRun]


def split_into_runs(text: str, weight: Weight = "regular") -> TextLine:
    """Return the text as runs in this weight, except for the italic P of the AMA's "P = .03"."""
    parts = _ITALIC_P.split(text)
    return [TextRun(part, "italic" if index % 2 else weight) for index, part in enumerate(parts) if part]


def measure_text(text: str, weight: Weight = "regular") -> float:
    """Return the printed width of a text's longest line, in ems."""
    text = make_printable(text)
    if "\n" in text:
        return max(measure_text(line, weight) for line in text.split("\n"))
    return measure_ems(TEXT_FONTS[weight], text)


def measure_line(line: TextLine) -> float:
    """Return the printed width of a line of runs, in ems."""
    return sum(measure_text(run.text, run.weight) for run in line)


def wrap_runs(runs: TextLine, max_width: float) -> list[TextLine]:
    """Break runs into printable lines of at most `max_width` ems, and return at least one line.

    A space is put between neighbouring runs.
    """
    max_width += 1e-6  # a column that is exactly as wide as its text holds it
    lines: list[TextLine] = [[]]
    line_width = 0.0
    for separator, piece in _split_into_pieces(runs, max_width):
        piece_width = measure_text(separator + piece.text, piece.weight)
        if separator == "\n" or (lines[-1] and line_width + piece_width > max_width):
            lines.append([])
            line_width = 0.0
        line = lines[-1]
        text = separator + piece.text if line else piece.text
        line_width += measure_text(text, piece.weight)
        if line and line[-1].weight == piece.weight:
            text = line.pop().text + text
        line.append(TextRun(text, piece.weight))
    return [[part for run in line for part in split_into_runs(*run)] for line in lines]


def _split_into_pieces(runs: TextLine, max_width: float) -> Iterator[tuple[str, TextRun]]:
    """Yield each unbreakable piece, after the space or line end that comes before it."""
    for text, weight in runs:
        if not text:
            continue
        for index, line in enumerate(make_printable(text).split("\n")):
            separator = "\n" if index else " "
            for word in _BREAKING_SPACE.split(line):
                for piece in _break_word(word, weight, max_width):
                    yield separator, TextRun(piece, weight)
                    separator = ""
                separator = " "


def _break_word(word: str, weight: Weight, max_width: float) -> list[str]:
    """Break a word that is too long for any line after its hyphens and slashes, or else anywhere."""
    if measure_text(word, weight) <= max_width:
        return [word]
    pieces = []
    for part in _AFTER_JOINER.split(word):
        if measure_text(part, weight) <= max_width:
            pieces.append(part)
        else:
            pieces.extend(list(part))
    return pieces


@dataclass(frozen=True)
class Paper:
    """A sheet of paper, in points."""

    width: float
    height: float

    @classmethod
    def from_layout(cls, layout: PageSetup) -> "Paper":
        """Return A4 or US letter, as the layout asks."""
        width, height = A4 if layout.paper == "a4" else LETTER
        return cls(width, height)

    @property
    def side_margin(self) -> float:
        """The margin on the left and on the right, which centres the text."""
        return (self.width - TEXT_WIDTH) / 2

    @property
    def text_height(self) -> float:
        """The height between the top and bottom margins."""
        return self.height - TOP_MARGIN - BOTTOM_MARGIN


def shorten_title(document: Document) -> TextLine:
    """Return the document's title cut to one line, for the page header."""
    first_line, *other_lines = wrap_runs([TextRun(document.title)], TEXT_WIDTH / NOTE_SIZE - 2)
    return [*first_line, TextRun(" …")] if other_lines else first_line


def measure_contents_indent(document: Document) -> float:
    """Return where titles start in the contents, in points: an em after the widest label."""
    widest_label = max(map(measure_text, document.collect_labels().values()), default=0)
    return min((widest_label + 1) * CONTENTS_SIZE, TEXT_WIDTH / 2)


@dataclass(frozen=True)
class FittedColumn:
    """A table's column with its widths, in ems."""

    index: int  # in the table
    column: ReportColumn
    width: float
    preferred_width: float  # at which nothing wraps
    before_point: float = 0.0  # the numbers' greatest width before the point at which they line up
    after_point: float = 0.0

    def find_number_offset(self, cell: Cell) -> float | None:
        """Return where a number starts if the column's numbers are centred as one block; None for words."""
        number = split_number(cell, self.column)
        if not number:
            return None
        return (self.width + self.before_point - self.after_point) / 2 - measure_text(number[0])

    def widen(self, extra: float) -> "FittedColumn":
        """Return the column with `extra` added to both its width and its preferred width."""
        return replace(self, width=self.width + extra, preferred_width=self.preferred_width + extra)


@dataclass(frozen=True)
class TablePanel:
    """The columns that stand side by side: all of them, unless the table is too wide for the page."""

    size: float  # of the type
    columns: Sequence[FittedColumn]

    @property
    def spans(self) -> list[list[FittedColumn]]:
        """Groups of neighbouring columns that share a spanner, and every other column alone."""
        return _group_by_spanner(self.columns)


def fit_table(table: ReportTable, rows: Sequence[CellRow], page_width: float) -> list[TablePanel]:
    """Return the fewest panels of `page_width` points that hold the table, in the largest type that does.

    `rows` are the table's, with links as they will be printed. Each panel repeats the first column.
    """
    body = [row for row in rows if not isinstance(row, Subhead)]
    columns = [
        _measure_column(index, column, [row[index] for row in body])
        for index, column in enumerate(table.columns)
    ]
    has_subheads = len(body) < len(rows)
    if has_subheads:
        columns[0] = columns[0].widen(SUBHEAD_INDENT)
    columns = [column for span in _group_by_spanner(columns) for column in _widen_for_spanner(span)]
    # Groups that stand side by side are expected to take several panels, so they keep the larger type.
    sizes = TABLE_SIZES[:2] if table.side_by_side else TABLE_SIZES
    size = min(sizes, key=lambda size: len(_split_columns(columns, page_width / size)))
    max_width = page_width / size
    return [TablePanel(size, _fill_width(part, max_width)) for part in _split_evenly(columns, max_width)]


def measure_columns(columns: Sequence[FittedColumn]) -> float:
    """Return the total width of neighbouring columns and the gaps between them, in ems."""
    return sum(column.width for column in columns) + COLUMN_GAP * (len(columns) - 1)


def is_kept_with_next_row(index: int, rows: Sequence[CellRow]) -> bool:
    """Return whether a page break after this row would leave too few rows on one side of it."""
    if index == len(rows) - 1:
        return False
    if index < _MIN_ROWS_ON_PAGE - 1 or index >= len(rows) - _MIN_ROWS_ON_PAGE:
        return True
    if isinstance(rows[index + 1], Subhead):
        return False
    # Nor is the first or the last row under a subhead parted from the others.
    return isinstance(rows[index - 1], Subhead) or isinstance(rows[index + 2], Subhead)


def _measure_column(index: int, column: ReportColumn, cells: Sequence[Cell]) -> FittedColumn:
    """Return the column at its narrowest."""
    before_point = after_point = text_width = 0.0
    for cell in cells:
        if number := split_number(cell, column):
            before_point = max(before_point, measure_text(number[0]))
            after_point = max(after_point, measure_text(number[1]))
        else:
            text_width = max(text_width, measure_text(str(cell)))
    header_word = _measure_header_word(column.title)
    width = max(before_point + after_point, min(text_width, _MIN_WRAPPED_WIDTH), header_word, 1.0)
    if column.is_to_fill_in:
        preferred_width = _MAX_COLUMN_WIDTH
    else:
        header_width = min(measure_text(column.title, "bold"), _MIN_WRAPPED_WIDTH)
        preferred_width = max(width, min(text_width, _MAX_COLUMN_WIDTH), header_width)
    return FittedColumn(index, column, width, preferred_width, before_point, after_point)


def _measure_header_word(header: str) -> float:
    """Return the width that keeps a header's longest word unbroken, up to a limit."""
    words = (word for line in header.splitlines() for word in _BREAKING_SPACE.split(line))
    return min(max((measure_text(word, "bold") for word in words), default=0.0), _MAX_HEADER_WORD)


def _group_by_spanner(columns: Sequence[FittedColumn]) -> list[list[FittedColumn]]:
    return [list(span) for _, span in groupby(columns, lambda fitted: fitted.column.spanner or fitted.index)]


def _widen_for_spanner(span: list[FittedColumn]) -> list[FittedColumn]:
    shortfall = max(0.0, _measure_header_word(span[0].column.spanner) - measure_columns(span))
    return [column.widen(shortfall / len(span)) for column in span]


def _split_columns(columns: list[FittedColumn], max_width: float) -> list[list[FittedColumn]]:
    """Fill one panel after another. Columns under one spanner are parted only if they fit no panel."""
    first = columns[0]
    panels = [[first]]
    for span in _group_by_spanner(columns[1:]):
        fits_one_panel = measure_columns([first, *span]) <= max_width
        groups = [span] if fits_one_panel else [[column] for column in span]
        for group in groups:
            if len(panels[-1]) > 1 and measure_columns(panels[-1] + group) > max_width:
                panels.append([first])
            panels[-1] += group
    return panels


def _split_evenly(columns: list[FittedColumn], max_width: float) -> list[list[FittedColumn]]:
    """Return as few panels as fit, of like widths, so that the last is not left with one column."""
    panel_count = len(_split_columns(columns, max_width))
    span_widths = [measure_columns([columns[0], *span]) for span in _group_by_spanner(columns[1:])]
    min_width = max((width for width in span_widths if width <= max_width), default=0)
    trial_widths = (max(max_width * twentieths / 20, min_width) for twentieths in range(10, 21))
    trials = (_split_columns(columns, width) for width in trial_widths)
    return next(panels for panels in trials if len(panels) <= panel_count)


def _fill_width(columns: list[FittedColumn], full_width: float) -> list[FittedColumn]:
    """Widen the columns to the full width: first so that less text wraps, then with padding."""
    spare = full_width - measure_columns(columns)
    shortfall = sum(column.preferred_width - column.width for column in columns)
    share_granted = min(1.0, max(spare, 0.0) / shortfall) if shortfall else 0.0
    spare -= share_granted * shortfall
    padding = spare / len(columns)
    if columns[-1].column.align == "left":
        padding = min(padding, _MAX_PADDING)
    widths = [
        column.width + share_granted * (column.preferred_width - column.width) + padding for column in columns
    ]
    widths[-1] += spare - padding * len(columns)
    return [replace(column, width=width) for column, width in zip(columns, widths, strict=True)]
