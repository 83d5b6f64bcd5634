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
from clineval.inputs.limits import MAX_COLUMNS, MAX_ROWS
from clineval.inputs.log import Log
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Table
from clineval.labels import counted, label_key, listed, tidy

HEAD = 50  # the header, and likewise the notes, are looked for within so many rows
_CELLS_AT_ONCE = 100_000
_PROSE = re.compile(
    r"^\s*([*†‡]|#\s|```|notes?\b|source\b)|:( |$)|\w = \w|(\S+\s+){4}\S|\s\S+\.$", re.IGNORECASE
)
_SUMMARY = re.compile(r"(n|total|mean|average|accuracy|kappa|date|exported)\W*", re.IGNORECASE)
_DATE = re.compile(r"\d{1,4}[-./]\d\d?[-./]\d{2,4}\b")
_RULE = re.compile(r"[-=_]{3,}")
TOTALS = frozenset({"total", "totals", "grandtotal", "sum", "toplam", "geneltoplam", "gesamt", "summe"})


@dataclass(frozen=True)
class Grid:
    columns: list[pa.ChunkedArray]  # text, padded with ""
    widths: Ints  # for each row, the cells that it came with
    filled: Ints  # and those that are not empty

    def row(self, place: int) -> list[str]:
        return [column[place].as_py().strip() for column in self.columns]


def _batches(rows: Iterable[Sequence[str]], name: str) -> Iterator[list[Sequence[str]]]:
    batch: list[Sequence[str]] = []
    width = 1
    for number, row in enumerate(rows):
        if number > MAX_ROWS + HEAD or len(row) > MAX_COLUMNS:
            raise InputError(f"{name} is past the limit of {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns.")
        batch.append(row)
        width = max(width, len(row))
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
        # A matrix, and a table with row names, leave the corner empty.
        full = grid.filled[place] + (not cells[0] or grid.widths[place] < usual) >= usual
        heads_rows = place + 1 < len(grid.filled) and grid.filled[place + 1] > 0
        named = names_found(cells, wanted)
        if named == 1 and 2 * grid.filled[place] <= usual:
            named = 0  # one name may be a caption
        return named, bool(full and (heads_rows or grid.filled[place] >= usual)), bool(full)

    return max(places[filled >= least].tolist(), key=merit)


def _occurs_once(grid: Grid, place: int) -> bool:
    """Whether the first cell of a row is unlike all others in its column, as a label would not be."""
    column = next(column for column in grid.columns if column[place].as_py().strip())
    return bool(pc.sum(pc.equal(column, column[place])).as_py() == 1)


def _first_cell(grid: Grid, place: int) -> str:
    return next(cell for cell in grid.row(place) if cell)


def _is_dated(grid: Grid, place: int, header: int) -> bool:
    """Words, and a date under a column that holds no dates: Last updated | 12.03.2025."""
    filled = [(column, cell) for column, cell in enumerate(grid.row(place)) if cell]
    if len(filled) != 2 or re.search(r"\d", filled[0][1]) or not _DATE.match(filled[1][1]):
        return False
    above = grid.columns[filled[1][0]][header + 1 : place][:HEAD].to_pylist()
    return not any(map(_DATE.match, above))


def _is_note(grid: Grid, place: int, header: int, apart: bool) -> bool:
    """A last case with blank cells must not be taken for a note, so an odd shape alone is rarely enough."""
    first, lone = _first_cell(grid, place), grid.filled[place] == 1
    misshapen = grid.widths[place] < grid.widths[header]
    if _PROSE.search(first):
        fits = (
            lone
            or apart
            or misshapen
            or (first.endswith(":") and grid.filled[place] == 2)
            or bool(_PROSE.match(first) and grid.widths[place] > grid.widths[header])
        )
    else:
        fits = (apart or misshapen) and (
            lone or bool(_SUMMARY.fullmatch(first)) or _is_dated(grid, place, header)
        )
    return bool(fits and grid.filled[header] > 1 and _occurs_once(grid, place))


def _is_like_a_case(grid: Grid, place: int, header: int, cases: Ints) -> bool:
    """Whether a row fills the table's width, starts as these cases do, or shares a value with one."""
    if _is_note(grid, place, header, apart=True):
        return False
    cells = grid.row(place)
    known = [{label_key(cell) for cell in column.take(cases).to_pylist()} for column in grid.columns]
    lead = next(column for column, cell in enumerate(cells) if cell)
    shape, *shapes = (re.sub(r"\d+", "0", key) for key in (label_key(cells[lead]), *known[lead]))
    shares = any(cell and label_key(cell) in keys for cell, keys in zip(cells, known, strict=True))
    return shares or shape in shapes or bool(grid.filled[place] >= max(3, grid.filled[header]))


def _footer(grid: Grid, header: int, body: Ints, after_gaps: Ints) -> list[int]:
    """Everything from a note that follows a gap, unless cases go on below it."""
    for start in np.intersect1d(after_gaps, body[-HEAD:]).tolist():
        first = _first_cell(grid, start)
        in_words = _PROSE.search(first) or not re.search(r"\d", first)  # and so no identifier
        if in_words and _is_note(grid, start, header, apart=True):
            rest, cases = body[body >= start].tolist(), body[body < start][-4 * HEAD :]
            if not any(_is_like_a_case(grid, place, header, cases) for place in rest):
                return list(rest)
    return []


def _note_places(grid: Grid, header: int, body: Ints) -> list[int]:
    """The rows at the foot that are no cases."""
    after_gaps = body[1:][np.diff(body) > 1]
    footer = _footer(grid, header, body, after_gaps)
    body = body[: len(body) - len(footer)]
    notes = []
    for place in body[:0:-1][:HEAD].tolist():
        starts = after_gaps[after_gaps <= place]
        apart = len(starts) > 0 and _is_note(grid, starts[-1], header, apart=True)
        if not _is_note(grid, place, header, apart):
            break
        notes.append(place)
    return notes[::-1] + footer


def _interruptions(grid: Grid, header: int, body: Ints) -> list[int]:
    """Rows within the table that are no cases: the header again, a ruled line, a comment."""
    names = grid.row(header)
    lead = next(place for place, name in enumerate(names) if name)
    suspect = pc.or_(
        pc.equal(grid.columns[lead], grid.columns[lead][header]),
        pc.match_substring_regex(grid.columns[0], r"^(# |[-=_]{3,}$)"),
    ).to_numpy(zero_copy_only=False)
    lone_after_gap = (grid.filled == 1) & (np.roll(grid.filled, 1) == 0)
    found = []
    for place in body[(suspect | lone_after_gap)[body]].tolist():
        cells = grid.row(place)
        comment = cells[0].startswith("# ") and 2 * grid.filled[place] <= grid.filled[header]
        subheading = (
            lone_after_gap[place] and ":" in cells[lead] and _is_note(grid, place, header, apart=True)
        )
        if comment or subheading or cells == names or all(_RULE.fullmatch(cell) for cell in cells if cell):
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
        "Put quotes around text that holds the separator, or give each column a name.",
        rows=rows,
    )


def _rows_text(places: Iterable[int]) -> str:
    rows = [place + 1 for place in places]
    return f"{counted(len(rows), 'row')} (at {listed(rows)})"


def to_table(grid: Grid, wanted: Collection[str], name: str, role: str, log: Log) -> Table:
    """`wanted` holds the keys of column names that help to tell the header from a title."""
    if not grid.filled.any():
        raise InputError(f"{name} is empty.")
    header = _header_place(grid, wanted)
    body = np.flatnonzero(grid.filled)
    above, body = body[body < header], body[body > header]
    if len(above):
        log.note(f"Not read, as standing above the header of the {role}: {_rows_text(above)}.")
    if notes := _note_places(grid, header, body):
        doubtful = any(" " not in _first_cell(grid, place) for place in notes)
        (log.warn if doubtful else log.note)(f"Not read, as notes under the {role}: {_rows_text(notes)}.")
    body = body[: len(body) - len(notes)]
    if others := _interruptions(grid, header, body):
        log.note(f"Not read, as a repeated header, a line or a comment in the {role}: {_rows_text(others)}.")
        body = np.setdiff1d(body, others)
    if not len(body):
        raise InputError(f"{name} has a header but no rows.")
    names = _names(grid, header, body, name)
    named_width = max(place for place, title in enumerate(names) if title) + 1
    if len(short := body[grid.widths[body] < named_width]):
        log.warn(f"In the {role}, {_rows_text(short)} ended early. The cells left out were read as blank.")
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
            log.note(f"The row of totals (row {table.rows[-1]}) was not read.")
            return table.take(np.arange(len(table) - 1))
    return table
