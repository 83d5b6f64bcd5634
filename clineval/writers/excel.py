"""Write Excel workbooks. Text stays text: it never becomes a formula, a link, a date or a number."""

import io
import math
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Real
from pathlib import Path
from typing import Any

import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.worksheet import Worksheet

from clineval.core.errors import InputError
from clineval.report.blocks import Document, ReportColumn, ReportTable, Subhead
from clineval.report.fonts import escape_controls
from clineval.writers.cells import format_cell, format_rows, list_spanners
from clineval.writers.outline import FIXED_DATE, describe_locations, format_caption_lead

# In characters.
_MIN_TEXT_WIDTH = 5
_COLUMN_PADDING = 2
_MAX_COLUMN_WIDTH = 70
_MAX_HEADER_WIDTH = 18
_FILTER_BUTTON = "   "
_LINE_POINTS = 15

# Excel's limits.
_MAX_SHEET_NAME = 31
_MAX_ROWS = 1_048_575  # under the header
_MAX_ROW_POINTS = 409
_ALL_CELLS = "A1:XFD1048576"


class _SheetWriter:
    """A new worksheet. Each `style` holds XlsxWriter's format properties."""

    def __init__(self, book: Workbook, name: str) -> None:
        self._book = book
        self._formats: dict[tuple[tuple[str, Any], ...], Any] = {}
        self.worksheet: Worksheet = book.add_worksheet(_choose_sheet_name(book, name))
        self.worksheet.set_landscape()
        self.worksheet.fit_to_pages(1, 0)

    def write(self, row: int, column: int, value: Any, **style: Any) -> None:
        """Write one cell: blank, Boolean or a finite number, or else as text."""
        if pd.isna(value) or value == "":
            self.worksheet.write_blank(row, column, None, self._get_format(style))
        elif isinstance(value, bool):
            self.worksheet.write_boolean(row, column, value, self._get_format(style))
        elif isinstance(value, Real) and math.isfinite(value):
            self.worksheet.write_number(row, column, value, self._get_format(style))
        else:
            # The text format keeps the cell as text when someone edits it.
            text_format = self._get_format({**style, "num_format": "@"})
            self.worksheet.write_string(row, column, escape_controls(str(value)), text_format)

    def write_merged(self, row: int, first_column: int, count: int, text: str, **style: Any) -> None:
        """Write text in one cell that covers `count` columns."""
        if count > 1:
            last_column = first_column + count - 1
            self.worksheet.merge_range(row, first_column, row, last_column, "", self._get_format(style))
        self.write(row, first_column, text, **style)

    def write_paragraph(self, row: int, widths: Sequence[float], text: str) -> None:
        """Write wrapped text across all the columns, which have these widths."""
        self.write_merged(row, 0, len(widths), text, text_wrap=True)
        self.fit_row_height(row, [text], [sum(widths)])

    def fit_row_height(self, row: int, texts: Sequence[str], widths: Sequence[float]) -> None:
        """Make a row tall enough for its texts. Excel fits no merged row, and other programs fit no row."""
        lines = max(len(textwrap.wrap(text, int(width))) for text, width in zip(texts, widths, strict=True))
        if lines > 1:
            self.worksheet.set_row(row, min(_LINE_POINTS * lines, _MAX_ROW_POINTS))

    def set_column_widths(self, widths: Sequence[float]) -> None:
        """Set the widths of the first columns, in characters."""
        for column, width in enumerate(widths):
            self.worksheet.set_column(column, column, width)

    def _get_format(self, style: Mapping[str, Any]) -> Any:
        key = tuple(style.items())
        if key not in self._formats:
            self._formats[key] = self._book.add_format({"valign": "top", **style})
        return self._formats[key]


def write_tables(document: Document, path: Path) -> None:
    """Write a workbook with an index, and then one sheet for each table of the document."""
    labels = document.collect_labels()
    locations = describe_locations(document)
    buffer = io.BytesIO()
    with _open_workbook(buffer, document.title) as book:
        index = _SheetWriter(book, "Index")
        index.set_column_widths([14, _MAX_COLUMN_WIDTH, _MAX_SHEET_NAME + _COLUMN_PADDING])
        index.write(0, 0, document.title, bold=True, font_size=14)
        index.write(1, 0, document.subtitle)
        for column, title in enumerate(["Table", "Title", "Sheet"]):
            index.write(3, column, title, bold=True, bottom=1)
        for row, table in enumerate(document.all_tables, 4):
            sheet = _SheetWriter(book, table.anchor)
            _write_table(sheet, table, format_caption_lead(table, labels), locations, document.notice)
            sheet_name = sheet.worksheet.name
            index.write(row, 0, labels.get(table.anchor, ""))
            index.write(row, 1, table.title, text_wrap=True)
            index.worksheet.write_url(row, 2, f"internal:'{sheet_name}'!A1", string=sheet_name)
    path.write_bytes(buffer.getvalue())


def frames_to_xlsx(frames: Mapping[str, pd.DataFrame]) -> bytes:
    """Return a workbook to sort and filter: a sheet for each title, with column names in its first row."""
    buffer = io.BytesIO()
    with _open_workbook(buffer, next(iter(frames))) as book:
        for title, frame in frames.items():
            if len(frame) > _MAX_ROWS:
                raise InputError(
                    f'The table "{title}" would have {len(frame):,} rows, and a sheet holds {_MAX_ROWS:,}. '
                    'Keep fewer rows with "where".'
                )
            _write_frame(_SheetWriter(book, title), frame)
    return buffer.getvalue()


def frame_to_xlsx(frame: pd.DataFrame, title: str) -> bytes:
    """Return a workbook of one sheet, as `frames_to_xlsx` makes it."""
    return frames_to_xlsx({title: frame})


@contextmanager
def _open_workbook(buffer: io.BytesIO, title: str) -> Iterator[Workbook]:
    with Workbook(buffer, {"in_memory": True}) as book:
        book.set_properties({"title": escape_controls(title), "created": FIXED_DATE})
        yield book


def _choose_sheet_name(book: Workbook, title: str) -> str:
    """Return a name like `title` that Excel allows and that no other sheet has."""
    name = re.sub(r"[^\w .-]", "_", title)[:_MAX_SHEET_NAME] or "Sheet"
    taken = {"history", *(sheet.name.lower() for sheet in book.worksheets())}  # Excel reserves History
    if name.lower() not in taken:
        return name
    return f"{name[: _MAX_SHEET_NAME - 5]} {len(taken)}"


def _measure_column(texts: Sequence[str]) -> float:
    return min(max([_MIN_TEXT_WIDTH, *map(len, texts)]) + _COLUMN_PADDING, _MAX_COLUMN_WIDTH)


def _write_frame(sheet: _SheetWriter, frame: pd.DataFrame) -> None:
    widths = []
    for column, (name, series) in enumerate(frame.items()):
        values = series.tolist()
        has_fractions = pd.api.types.is_float_dtype(series) and (series.dropna() % 1 != 0).any()
        style = {"num_format": "0.000"} if has_fractions else {}
        sheet.write(0, column, str(name), bold=True, bottom=1)
        for row, value in enumerate(values, 1):
            sheet.write(row, column, value, **style)
        texts = [f"{name}{_FILTER_BUTTON}"]
        if not has_fractions:
            texts += map(str, values)
        widths.append(_measure_column(texts))
    sheet.set_column_widths(widths)
    sheet.worksheet.freeze_panes(1, 0)
    sheet.worksheet.autofilter(0, 0, len(frame), len(frame.columns) - 1)


def _write_table(
    sheet: _SheetWriter, table: ReportTable, lead: str, names: Mapping[str, str], notice: str
) -> None:
    body = [row for row in format_rows(table, names) if not isinstance(row, Subhead)]
    widths = [
        _measure_column([column.title[:_MAX_HEADER_WIDTH], *(row[index] for row in body)])
        for index, column in enumerate(table.columns)
    ]
    sheet.set_column_widths(widths)
    sheet.write(0, 0, lead, bold=True)
    sheet.write_paragraph(1, widths, table.caption)
    first_body_row = _write_header(sheet, table, 2, widths)
    _write_body(sheet, table, first_body_row, widths, names)
    sheet.write_paragraph(first_body_row + len(table.rows), widths, f"{table.footnote} {notice}".strip())
    sheet.worksheet.freeze_panes(first_body_row, 1)
    sheet.worksheet.hide_gridlines(2)  # on the screen and in print
    sheet.worksheet.ignore_errors({"number_stored_as_text": _ALL_CELLS, "two_digit_text_year": _ALL_CELLS})


def _write_header(sheet: _SheetWriter, table: ReportTable, row: int, widths: Sequence[float]) -> int:
    """Write the spanners and the column titles from this row on, and return the row under them."""
    spanners = list_spanners(table.columns)
    start = 0
    for text, count in spanners:
        sheet.write_merged(row, start, count, text, bold=True, align="center", top=1, bottom=1 if text else 0)
        start += count
    if spanners:
        row += 1
    style = {"bold": True, "valign": "bottom", "top": 0 if spanners else 1, "bottom": 1}
    for index, column in enumerate(table.columns):
        sheet.write(row, index, column.title, **_choose_alignment(index, column), **style)
    sheet.fit_row_height(row, [column.title for column in table.columns], widths)
    return row + 1


def _write_body(
    sheet: _SheetWriter, table: ReportTable, first_row: int, widths: Sequence[float], names: Mapping[str, str]
) -> None:
    last_row = first_row + len(table.rows) - 1
    for row, cells in enumerate(table.rows, first_row):
        if isinstance(cells, Subhead):
            sheet.write(row, 0, cells.text, bold=True)
            continue
        border = {"bottom": 1} if row == last_row else {}
        texts = [format_cell(cell, names) for cell in cells]
        for index, (cell, column) in enumerate(zip(cells, table.columns, strict=True)):
            value = cell if isinstance(cell, Real) else texts[index]
            sheet.write(row, index, value, **_choose_alignment(index, column), **border)
        sheet.fit_row_height(row, texts, widths)


def _choose_alignment(index: int, column: ReportColumn) -> dict[str, Any]:
    # The indent parts text from the number on its left.
    indent = 1 if index > 0 and column.align == "left" else 0
    return {"align": column.align, "text_wrap": True, "indent": indent}
