"""How a table's cells read and line up, alike in every format."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby

from clineval.report.blocks import Cell, Column, PageLink, Subhead, Table

TextRow = Sequence[str] | Subhead

# A long cell that opens with a number is a sentence, and may wrap.
_NUMBER = re.compile(r"((?:[Pp] ?)?[<>=≤≥]? ?[+−-]?(?:\d+(?:,\d{3})*|∞|Inf\b|(?=[.·]\d)))(.{0,48})")


def split_number(text: str, column: Column) -> tuple[str, str] | None:
    """A number, cut where it lines up: at its decimal point, or the slash of 23/25. None for words."""
    match = _NUMBER.fullmatch(text) if column.align == "right" else None
    return (match[1], match[2]) if match else None


def cell_text(cell: Cell, names: Mapping[str, str]) -> str:
    """A cell where there are no pages: a link names its targets."""
    if not isinstance(cell, PageLink):
        return str(cell)
    named = "; ".join(names[anchor] for anchor in cell.anchors if anchor in names)
    return f"{cell.text} {named}".strip()


def text_rows(table: Table, names: Mapping[str, str]) -> list[TextRow]:
    return [
        row if isinstance(row, Subhead) else [cell_text(cell, names) for cell in row] for row in table.rows
    ]


def spanners(columns: Sequence[Column]) -> list[tuple[str, int]]:
    """Each spanner, or gap between spanners, with its number of columns. Empty if there is no spanner."""
    runs = [(text, len(list(run))) for text, run in groupby(column.spanner for column in columns)]
    return runs if any(text for text, _ in runs) else []
