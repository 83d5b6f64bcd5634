"""Read a table's cells as text or as a DataFrame, and line them up, alike in every format."""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from math import nan
from typing import Any

import pandas as pd

from clineval.report.blocks import AlignedText, Cell, PageLink, Quantity, ReportColumn, ReportTable, Subhead

TextRow = Sequence[str] | Subhead
CellRow = Sequence[Cell] | Subhead

_MAX_TAIL_CHARACTERS = 48  # a longer cell that opens with a number is a sentence, and may wrap


def split_number(cell: Cell, column: ReportColumn) -> tuple[str, str] | None:
    """Return a cell's text before and after the point at which it lines up, or None if it is words."""
    if column.align != "right" or isinstance(cell, str | PageLink):
        return None
    if not isinstance(cell, AlignedText):
        return str(cell), ""
    if cell.head is None:
        return None
    tail = cell.text.removeprefix(cell.head)
    return (cell.head, tail) if len(tail) <= _MAX_TAIL_CHARACTERS else None


def format_cell(cell: Cell, names: Mapping[str, str]) -> str:
    """Return a cell's text for a format without pages, where a link gives the `names` of its anchors."""
    if not isinstance(cell, PageLink):
        return str(cell)
    targets = "; ".join(names[anchor] for anchor in cell.anchors if anchor in names)
    return f"{cell.text} {targets}".strip()


def format_rows(table: ReportTable, names: Mapping[str, str]) -> list[TextRow]:
    """Return the table's rows with each cell as `format_cell` gives it. Subheads stay as they are."""
    return [
        row if isinstance(row, Subhead) else [format_cell(cell, names) for cell in row] for row in table.rows
    ]


def replace_links(table: ReportTable, format_link: Callable[[PageLink], str]) -> list[CellRow]:
    """Return the table's rows with each link replaced by its text, and all other cells as they are."""
    return [
        row
        if isinstance(row, Subhead)
        else [format_link(cell) if isinstance(cell, PageLink) else cell for cell in row]
        for row in table.rows
    ]


def list_spanners(columns: Sequence[ReportColumn]) -> list[tuple[str, int]]:
    """Return each spanner, or gap between spanners, with its number of columns; [] if there is no spanner."""
    if not any(column.spanner for column in columns):
        return []
    return [(text, len(list(span))) for text, span in groupby(column.spanner for column in columns)]


def to_frame(table: ReportTable, *, numbers: bool = False) -> pd.DataFrame:
    """Return a table as a DataFrame of its printed text or, with `numbers`, of the values behind that.

    Subheads become the column Group. The title, the caption and the footnote are in `attrs`.
    """
    rows = []
    groups = []
    group = ""
    for row in table.rows:
        if isinstance(row, Subhead):
            group = row.text
        else:
            groups.append(group)
            rows.append(row)
    parts = [pd.DataFrame({"Group": groups})] if any(groups) else []
    for column, cells in zip(table.columns, zip(*rows, strict=True), strict=False):
        if numbers:
            part = pd.DataFrame([_unpack_values(cell) for cell in cells])
        else:
            part = pd.DataFrame({"": [_get_printed_value(cell) for cell in cells]})
        parts.append(part.set_axis([_format_heading(column, suffix) for suffix in part], axis=1))
    frame = pd.concat(parts, axis=1)
    frame.attrs = {"title": table.title, "caption": table.caption, "footnote": table.footnote}
    return frame


def _format_heading(column: ReportColumn, suffix: str) -> str:
    title = "" if suffix and column.title == "n/N" else column.title
    return " ".join(filter(None, [column.spanner, title, suffix])) or "Name"


def _unpack_values(cell: Cell) -> dict[str, Any]:
    """Return a cell's values, keyed by the suffix of each one's column heading."""
    if not isinstance(cell, Quantity):
        return {} if cell == "" else {"": _get_printed_value(cell)}
    if len(cell.values) == 3:
        suffixes = ["", "low", "high"]
    elif len(cell.values) == 2:
        suffixes = ["n", "N"] if cell.is_fraction else ["low", "high"]
    else:
        suffixes = [""]
    return dict(zip(suffixes, cell.values or [nan], strict=True))


def _get_printed_value(cell: Cell) -> str | int:
    return cell.text if isinstance(cell, AlignedText | PageLink) else cell
