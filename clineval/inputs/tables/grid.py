"""Find the table in a grid of cells: under a title, between empty rows and columns, above notes."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clineval.errors import InputError
from clineval.inputs.cases import Ints
from clineval.inputs.limits import MAX_COLUMNS, MAX_PROBABILITIES, MAX_ROWS
from clineval.inputs.log import Log
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.remarks import rows_text, without_notes
from clineval.inputs.tables.table import Table
from clineval.labels import label_key, listed, tidy
from clineval.results.doubts import Informs

HEAD = 50  # the header is looked for within so many rows
MAX_CELLS = MAX_PROBABILITIES * 5 // 4  # with room for the other columns
_CELLS_AT_ONCE = 100_000
_RULE = re.compile(r"[-=_]{3,}")
TOTALS = frozenset({"total", "totals", "grandtotal", "sum", "toplam", "geneltoplam", "gesamt", "summe"})


@dataclass(frozen=True)
class Grid:
    columns: list[pa.ChunkedArray]  # text, padded with ""
    widths: Ints  # for each row, the cells that it came with
    filled: Ints  # and those that are not empty

    def row(self, place: int) -> list[str]:
        return [column[place].as_py().strip() for column in self.columns]

    def copy(self) -> "Grid":
        """For `to_table`, which uses up the one that it is given. No cell is copied."""
        return Grid(list(self.columns), self.widths, self.filled)


def check_size(name: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{name} is past the limit of {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells."
        )


def _batches(rows: Iterable[Sequence[str]], name: str) -> Iterator[list[Sequence[str]]]:
    batch: list[Sequence[str]] = []
    width = 1
    for number, row in enumerate(rows):
        width = max(width, len(row))
        check_size(name, number - HEAD, width)
        batch.append(row)
        if len(batch) * width >= _CELLS_AT_ONCE:
            yield batch
            batch = []
    if batch:
        yield batch


def _is_filled(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    return pc.not_equal(pc.utf8_trim_whitespace(cells), "")


def to_grid(rows: Iterable[Sequence[str]], name: str) -> Grid:
    """Pack rows into Arrow columns batch by batch: Python strings would take several times the room."""
    packed: list[list[pa.Array]] = []
    widths: list[int] = []
    filled: list[int] = []
    for batch in _batches(rows, name):
        widths += map(len, batch)
        width = max(1, *map(len, batch))
        padded = (row if len(row) == width else [*row, *[""] * (width - len(row))] for row in batch)
        cells = pa.array(list(chain.from_iterable(padded)), pa.string())
        filled += _is_filled(cells).to_numpy(zero_copy_only=False).reshape(-1, width).sum(axis=1).tolist()
        packed.append([cells.take(np.arange(place, len(cells), width)) for place in range(width)])
    columns = [
        pa.chunked_array(
            [part[place] if place < len(part) else pa.repeat("", len(part[0])) for part in packed]
        )
        for place in range(max(map(len, packed), default=0))
    ]
    return Grid(columns, np.array(widths, dtype=np.int64), np.array(filled, dtype=np.int64))


def names_found(cells: Iterable[str], wanted: Collection[str]) -> int:
    return len({label_key(cell) for cell in cells}.intersection(wanted))


def _header_place(grid: Grid, wanted: Collection[str]) -> int:
    """The row that names most of the wanted columns, else the first that is about as full as the table."""
    places = np.flatnonzero(grid.filled)[:HEAD]
    filled = grid.filled[places]
    least = min(2, filled.max())
    usual = np.median(filled[filled >= least])

    def merit(place: int) -> tuple[int, bool, bool]:
        cells = grid.row(place)
        # A matrix, and a table with row names, leave the corner empty; a wider table may lack any one name.
        full = grid.filled[place] + (not cells[0] or grid.widths[place] < usual or usual > 3) >= usual
        heads_rows = place + 1 < len(grid.filled) and grid.filled[place + 1] > 0
        named = names_found(cells, wanted)
        if named == 1 and 2 * grid.filled[place] <= usual:
            named = 0  # one name may be a caption
        return named, bool(full and (heads_rows or grid.filled[place] >= usual)), bool(full)

    return max(places[filled >= least].tolist(), key=merit)


def _interruptions(grid: Grid, header: int, body: Ints) -> list[int]:
    """Rows within the table that are no cases: the header again, a ruled line, a comment."""
    names = grid.row(header)
    lead = next(place for place, name in enumerate(names) if name)
    suspect = pc.or_(
        pc.equal(grid.columns[lead], grid.columns[lead][header]),
        pc.match_substring_regex(grid.columns[0], r"^(# |[-=_]{3,}$)"),
    ).to_numpy(zero_copy_only=False)
    found = []
    for place in body[suspect[body]].tolist():
        cells = grid.row(place)
        comment = cells[0].startswith("# ") and 2 * grid.filled[place] <= grid.filled[header]
        if comment or cells == names or all(_RULE.fullmatch(cell) for cell in cells if cell):
            found.append(place)
    return found


def _names(grid: Grid, header: int, body: Ints, name: str) -> list[str]:
    names = [tidy(cell) for cell in grid.row(header)]
    width = grid.widths[header]
    overflow = np.zeros(len(grid.filled), dtype=bool)
    for column in grid.columns[width:]:
        overflow |= _is_filled(column).to_numpy(zero_copy_only=False)
    if not overflow[body].any():
        return names
    if (grid.widths[body] == width + 1).all() and len(grid.columns[0].take(body).unique()) == len(body):
        return ["", *names[:-1]]  # R writes no header for its row names
    rows = body[overflow[body]] + 1
    raise InputError(
        f"{name} has more cells than its header has names, in rows {listed(rows)}. "
        "Put quotes around text that holds the separator, or give each column a name. "
        "If the cells were split at the wrong character, state it with the separator option.",
        rows=rows,
    )


def to_table(grid: Grid, wanted: Collection[str], name: str, role: str, log: Log) -> Table:
    """`wanted` holds the keys of column names that help to tell the header from a title."""
    if not grid.filled.any():
        raise InputError(f"{name} is empty.")
    header = _header_place(grid, wanted)
    body = np.flatnonzero(grid.filled)
    above, body = body[body < header], body[body > header]
    if len(above):
        log.note(Informs.NOTE, f"Not read, as standing above the header of the {role}: {rows_text(above)}.")
    if others := _interruptions(grid, header, body):
        log.note(
            Informs.NOTE,
            f"Not read, as a repeated header, a line or a comment in the {role}: {rows_text(others)}.",
        )
        body = np.setdiff1d(body, others)
    body = without_notes(grid, header, body, role, log)
    if not len(body):
        raise InputError(f"{name} has a header but no rows.")
    names = _names(grid, header, body, name)
    named_width = max(place for place, title in enumerate(names) if title) + 1
    if len(short := body[grid.widths[body] < named_width]):
        log.note(
            Informs.WARNING,
            f"In the {role}, {rows_text(short)} ended early. The cells left out were read as blank.",
        )
    unbroken = body[-1] - body[0] + 1 == len(body)
    rows = body + 1
    columns = []
    for place, title in enumerate(names):
        whole = grid.columns[place]
        cells = whole.slice(body[0], len(body)) if unbroken else whole.take(body)
        grid.columns[place] = cells  # lets go of the original, so that a large file is not held twice
        if title or pc.any(_is_filled(cells)).as_py():
            columns.append(
                Column(title or f"(column {place + 1})", pd.arrays.ArrowExtensionArray(cells), rows)
            )
    return Table(tuple(columns), rows)


def without_total_row(table: Table, log: Log) -> Table:
    """A spreadsheet's last row is often its sum."""
    if len(table) < 2:
        return table
    last = [str(column.values[-1]) for column in table.columns[:2] if column.picks is None]
    for column, text in zip(table.columns, last, strict=False):
        if label_key(text).rstrip(":") in TOTALS and np.count_nonzero(column.values == text) == 1:
            log.note(Informs.NOTE, f"The row of totals (row {table.rows[-1]}) was not read.")
            return table.take(np.arange(len(table) - 1))
    return table
