"""Workbooks. Text is always written as text, so it never becomes a formula, a link, a date or a number."""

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

from clineval.errors import InputError
from clineval.report.blocks import Column, Document, Subhead, Table
from clineval.report.fonts import without_controls
from clineval.writers import outline
from clineval.writers.cells import cell_text, spanners, text_rows

_WIDEST_COLUMN = 70
_WIDEST_HEADER = 18
_LONGEST_SHEET_NAME = 31
_MOST_ROWS = 1_048_575
_LINE_POINTS = 15
_TALLEST_ROW_POINTS = 409


class _Sheet:
    def __init__(self, book: Workbook, name: str) -> None:
        self._book = book
        self._formats: dict[tuple[tuple[str, Any], ...], Any] = {}
        self.cells: Worksheet = book.add_worksheet(self._free_name(name))
        self.cells.set_landscape()
        self.cells.fit_to_pages(1, 0)

    def _free_name(self, wanted: str) -> str:
        stem = re.sub(r"[^\w .-]", "_", wanted)[:_LONGEST_SHEET_NAME] or "Sheet"
        taken = {"history", *(sheet.name.lower() for sheet in self._book.worksheets())}  # Excel keeps History
        return stem if stem.lower() not in taken else f"{stem[: _LONGEST_SHEET_NAME - 5]} {len(taken)}"

    def _format(self, style: Mapping[str, Any]) -> Any:
        key = tuple(style.items())
        if key not in self._formats:
            self._formats[key] = self._book.add_format({"valign": "top", **style})
        return self._formats[key]

    def put(self, row: int, column: int, value: Any, **style: Any) -> None:
        if pd.isna(value) or value == "":
            self.cells.write_blank(row, column, None, self._format(style))
        elif isinstance(value, bool):
            self.cells.write_boolean(row, column, value, self._format(style))
        elif isinstance(value, Real) and math.isfinite(value):
            self.cells.write_number(row, column, value, self._format(style))
        else:
            # The text format keeps the cell as text when someone edits it.
            text_format = self._format({**style, "num_format": "@"})
            self.cells.write_string(row, column, without_controls(str(value)), text_format)

    def span(self, row: int, first: int, count: int, text: str, **style: Any) -> None:
        if count > 1:
            self.cells.merge_range(row, first, row, first + count - 1, "", self._format(style))
        self.put(row, first, text, **style)

    def paragraph(self, row: int, widths: Sequence[float], text: str, **style: Any) -> None:
        """Text across the table."""
        self.span(row, 0, len(widths), text, text_wrap=True, **style)
        self.fit_height(row, [text], [sum(widths)])

    def fit_height(self, row: int, texts: Sequence[str], widths: Sequence[float]) -> None:
        """Excel does not fit a merged row to its text, and other programs fit no row."""
        lines = max(len(textwrap.wrap(text, int(width))) for text, width in zip(texts, widths, strict=True))
        if lines > 1:
            self.cells.set_row(row, min(_LINE_POINTS * lines, _TALLEST_ROW_POINTS))

    def set_widths(self, widths: Sequence[float]) -> None:
        for column, width in enumerate(widths):
            self.cells.set_column(column, column, width)


def write_tables(document: Document, path: Path) -> None:
    """An index, then one sheet for each table."""
    tables = document.every_table
    labels, places = document.labels(), outline.places(document)
    content = io.BytesIO()
    with _workbook(content, document.title) as book:
        index = _Sheet(book, "Index")
        index.set_widths([14, 70, _LONGEST_SHEET_NAME + 2])
        index.put(0, 0, document.title, bold=True, font_size=14)
        index.put(1, 0, document.subtitle)
        for column, title in enumerate(["Table", "Title", "Sheet"]):
            index.put(3, column, title, bold=True, bottom=1)
        for row, table in enumerate(tables, 4):
            sheet = _Sheet(book, table.anchor)
            _write_table(sheet, table, outline.caption_lead(table, labels), places, document.notice)
            index.put(row, 0, labels.get(table.anchor, ""))
            index.put(row, 1, table.title, text_wrap=True)
            index.cells.write_url(row, 2, f"internal:'{sheet.cells.name}'!A1", string=sheet.cells.name)
    path.write_bytes(content.getvalue())


def sheets_to_filter(frames: Mapping[str, pd.DataFrame]) -> bytes:
    """A workbook to sort and filter: a sheet for each title, with the frame's columns in its first row."""
    content = io.BytesIO()
    with _workbook(content, next(iter(frames))) as book:
        for title, frame in frames.items():
            if len(frame) > _MOST_ROWS:
                raise InputError(
                    f'The table "{title}" would have {len(frame):,} rows, and a sheet holds {_MOST_ROWS:,}. '
                    'Keep fewer rows with "where".'
                )
            _write_frame(_Sheet(book, title), frame)
    return content.getvalue()


def one_sheet(frame: pd.DataFrame, title: str) -> bytes:
    return sheets_to_filter({title: frame})


def _write_frame(sheet: _Sheet, frame: pd.DataFrame) -> None:
    widths = []
    for column, (name, series) in enumerate(frame.items()):
        values = series.tolist()
        fractions = pd.api.types.is_float_dtype(series) and (series.dropna() % 1 != 0).any()
        style = {"num_format": "0.000"} if fractions else {}
        sheet.put(0, column, str(name), bold=True, bottom=1)
        for row, value in enumerate(values, 1):
            sheet.put(row, column, value, **style)
        widths.append(_width([f"{name}   ", *([] if fractions else map(str, values))]))  # and its button
    sheet.set_widths(widths)
    sheet.cells.freeze_panes(1, 0)
    sheet.cells.autofilter(0, 0, len(frame), len(frame.columns) - 1)


@contextmanager
def _workbook(content: io.BytesIO, title: str) -> Iterator[Workbook]:
    with Workbook(content, {"in_memory": True}) as book:
        book.set_properties({"title": without_controls(title), "created": outline.FIXED_DATE})
        yield book


def _width(texts: Sequence[str]) -> float:
    return min(max([5, *map(len, texts)]) + 2, _WIDEST_COLUMN)


def _write_table(sheet: _Sheet, table: Table, lead: str, names: Mapping[str, str], notice: str) -> None:
    texts = [row for row in text_rows(table, names) if not isinstance(row, Subhead)]
    widths = [
        _width([column.title[:_WIDEST_HEADER], *(row[i] for row in texts)])
        for i, column in enumerate(table.columns)
    ]
    sheet.set_widths(widths)
    sheet.put(0, 0, lead, bold=True)
    sheet.paragraph(1, widths, table.caption)
    first = _write_header(sheet, table, 2)
    sheet.fit_height(first - 1, [column.title for column in table.columns], widths)
    for number, row in enumerate(table.rows, first):
        rule = {"bottom": 1} if number == first + len(table.rows) - 1 else {}
        if isinstance(row, Subhead):
            sheet.put(number, 0, row.text, bold=True)
            continue
        for i, (cell, column) in enumerate(zip(row, table.columns, strict=True)):
            value = cell if isinstance(cell, Real) else cell_text(cell, names)
            sheet.put(number, i, value, **_alignment(i, column), **rule)
        sheet.fit_height(number, [cell_text(cell, names) for cell in row], widths)
    sheet.paragraph(first + len(table.rows), widths, f"{table.footnote} {notice}".strip())
    sheet.cells.freeze_panes(first, 1)
    sheet.cells.hide_gridlines(2)
    sheet.cells.ignore_errors(
        {"number_stored_as_text": "A1:XFD1048576", "two_digit_text_year": "A1:XFD1048576"}
    )


def _alignment(index: int, column: Column) -> dict[str, Any]:
    """The indent parts text from the number on its left."""
    return {"align": column.align, "text_wrap": True, "indent": int(index > 0 and column.align == "left")}


def _write_header(sheet: _Sheet, table: Table, row: int) -> int:
    """Returns the row under the header."""
    spans = spanners(table.columns)
    first = 0
    for text, count in spans:
        sheet.span(row, first, count, text, bold=True, align="center", top=1, bottom=int(bool(text)))
        first += count
    row += bool(spans)
    style = {"bold": True, "valign": "bottom", "top": int(not spans), "bottom": 1}
    for i, column in enumerate(table.columns):
        sheet.put(row, i, column.title, **_alignment(i, column), **style)
    return row + 1
