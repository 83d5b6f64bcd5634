"""Find the table in a grid of cells: under a title, between empty rows and columns, above notes."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, zip_longest

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clineval.errors import InputError
from clineval.inputs.cases import Flags, Ints
from clineval.inputs.limits import check_extent
from clineval.inputs.log import Log
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.remarks import rows_text, without_notes
from clineval.inputs.tables.table import Table
from clineval.labels import label_key, listed, tidy
from clineval.results.doubts import Informs

HEAD = 50  # the header is looked for within so many rows
_HEAD_CELLS = 10_000  # and within so many filled cells
_CELLS_AT_ONCE = 20_000
_ROWS = pa.list_(pa.large_string())
_WIDEST_WITH_TWO_ROWS = 1000  # cells of a header
_LETTER = re.compile(r"[^\W\d_]")
_RULE = re.compile(r"[-=_]{3,}")


@dataclass(frozen=True)
class Grid:
    """Cells of text in one Arrow array, so that the work does not grow with the number of columns."""

    cells: pa.Array  # row after row, and last an empty one that stands for all that short rows lack
    starts: Ints  # for each row, the place of its first cell,
    widths: Ints  # the cells that it came with,
    filled: Ints  # and those that are not empty

    def row(self, place: int) -> list[str]:
        return [cell.strip() for cell in self.cells.slice(self.starts[place], self.widths[place]).tolist()]

    def column(self, place: int, rows: Ints) -> pa.Array:
        return self.cells.take(
            np.where(place < self.widths[rows], self.starts[rows] + place, len(self.cells) - 1)
        )

    def columns(self, width: int, rows: Ints) -> Iterator[pa.Array]:
        """Yield the first columns. Several are copied in one step, since each step has a fixed cost."""
        step = max(1, 10 * _CELLS_AT_ONCE // len(rows))
        starts, widths = self.starts[rows], self.widths[rows]
        for first in range(0, width, step):
            places = np.arange(first, min(first + step, width))[:, None]
            block = self.cells.take(np.where(places < widths, starts + places, len(self.cells) - 1).ravel())
            yield from (block.slice(start, len(rows)) for start in range(0, len(block), len(rows)))


def pack_rows(rows: Iterable[Sequence[str]]) -> Iterator[pa.ListArray]:
    """Yield the rows in Arrow's memory, batch by batch: Python strings would take several times the room."""
    batch, cells = [], 0
    for row in rows:
        batch.append(row)
        if (cells := cells + len(row) + 1) >= _CELLS_AT_ONCE:
            yield pa.array(batch, _ROWS)
            batch, cells = [], 0
    yield pa.array(batch, _ROWS)


def _is_filled(cells: pa.Array) -> Flags:
    return (np.asarray(pc.binary_length(cells)) > 0) & ~np.asarray(pc.utf8_is_space(cells))


def to_grid(batches: Iterable[pa.ListArray], name: str) -> Grid:
    """Join batches of rows into a grid."""
    parts, widths, filled = [], [], []
    height = widest = 0
    for lists in batches:
        cells, bounds = lists.values, lists.offsets.to_numpy()
        if pc.any(pc.starts_with(cells, '="')).as_py():  # so exports keep Excel from dropping leading zeros
            cells = pc.replace_substring_regex(cells, r'^="([^"]*)"$', r"\1")
        parts.append(cells)
        widths.append(np.diff(bounds))
        height, widest = height + len(lists), int(widths[-1].max(initial=widest))
        check_extent(name, height - HEAD, widest)
        filled.append(np.diff(np.searchsorted(np.flatnonzero(_is_filled(cells)), bounds)))
    width = np.concatenate(widths, dtype=np.int64)
    cells = pa.concat_arrays([*parts, pa.array([""], pa.large_string())])
    return Grid(cells, np.cumsum(width) - width, width, np.concatenate(filled))


def names_found(cells: Iterable[str], wanted: Collection[str]) -> int:
    return len({label_key(cell) for cell in set(cells)}.intersection(wanted))


def _heads_a_matrix(grid: Grid, place: int) -> bool:
    """Return whether the row starts after two empty cells, under which stand a caption and its own labels."""
    cells = grid.row(place)
    if any(cells[:2]):
        return False
    below = np.arange(place + 1, min(place + 1 + len(cells), len(grid.widths)))
    left = next(at for at, cell in enumerate(cells) if cell) - 1
    return len(set(filter(None, cells)).intersection(grid.column(left, below).tolist())) > 1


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
        full = full or _heads_a_matrix(grid, place)
        heads_rows = place + 1 < len(grid.filled) and grid.filled[place + 1] > 0
        named = names_found(cells, wanted)
        if named == 1 and 2 * grid.filled[place] <= usual:
            named = 0  # one name may be a caption
        return named, bool(full and (heads_rows or grid.filled[place] >= usual)), bool(full)

    is_near = np.cumsum(filled) - filled < _HEAD_CELLS
    return max(places[(filled >= least) & is_near].tolist(), key=merit)


def _interruptions(grid: Grid, header: int, body: Ints) -> list[int]:
    """Rows within the table that are no cases: the header again, a ruled line, a comment."""
    names = grid.row(header)
    lead = next(place for place, name in enumerate(names) if name)
    suspect = pc.or_(
        pc.equal(pc.utf8_trim_whitespace(grid.column(lead, body)), names[lead]),
        pc.match_substring_regex(grid.column(0, body), r"^(# |[-=_]{3,}$)"),
    )
    found = []
    for place in body[np.asarray(suspect)].tolist():
        cells = grid.row(place)
        comment = cells[0].startswith("# ") and 2 * grid.filled[place] <= grid.filled[header]
        is_header = list(filter(None, cells)) == list(filter(None, names))
        if comment or is_header or all(_RULE.fullmatch(cell) for cell in cells if cell):
            found.append(place)
    return found


def _join_header_rows(grid: Grid, top: int, header: int) -> list[str] | None:
    """Return the names that a header of two rows gives, as Reader A does over "unaided" and "aided".

    The lower row holds no case. It repeats names under headings that span several columns; or it has cells
    only under such headings; or other headings are merged down into it.
    """
    if top < 0 or top + 2 >= len(grid.widths) or not 1 < grid.filled[top] < _WIDEST_WITH_TWO_ROWS:
        return None
    upper, lower = zip(*zip_longest(grid.row(top), grid.row(top + 1), fillvalue=""), strict=True)
    headings: list[str] = list(accumulate(upper, lambda left, cell: cell or left))
    spans, uses = Counter(filter(None, headings)), Counter(lower)
    merged = [at for at, cell in enumerate(lower) if cell == upper[at] and _LETTER.search(cell)]
    own = [at for at, cell in enumerate(lower) if cell and cell != upper[at]]
    spanned = [at for at in own if spans[headings[at]] > 1]
    repeated = [at for at in spanned if uses[lower[at]] > 1]
    has_no_gap = all(one or other for one, other in zip(upper, lower, strict=True))
    if repeated and all(at in spanned for at in own if uses[lower[at]] > 1):
        evidence = repeated
    elif own == spanned and 1 < len(own) < len(lower) and has_no_gap:
        evidence = spanned
    elif own and len(merged) > 1:
        evidence = merged
    else:
        return None
    below = np.arange(top + 2, min(top + 200, len(grid.widths)))
    if not all(_could_be_a_name(lower[at], grid.column(at, below)) for at in evidence):
        return None
    names = [
        (one or other) if top == header else (other or one) for one, other in zip(upper, lower, strict=True)
    ]
    for at in spanned:
        names[at] = f"{headings[at]} {lower[at]}" if at in repeated else lower[at]
    return names if len({names[at] for at in repeated}) == len(repeated) else None


def _could_be_a_name(cell: str, below: pa.Array) -> bool:
    """Return whether a cell is a word or a class's index, and is no value of its column."""
    is_an_index = cell.isdigit() and not any(map(str.isdigit, below.tolist()))
    return is_an_index or (bool(_LETTER.search(cell)) and cell not in below.tolist())


def _names(grid: Grid, cells: list[str], body: Ints, name: str) -> list[str]:
    names = [tidy(cell) for cell in cells]
    width, longer = len(names), body[grid.widths[body] > len(names)]
    overflow = np.zeros(len(longer), dtype=bool)
    for place in range(width, grid.widths[body].max()):
        overflow |= _is_filled(grid.column(place, longer))
    if not overflow.any():
        return names
    if (grid.widths[body] == width + 1).all() and len(grid.column(0, body).unique()) == len(body):
        return ["", *names]  # R writes no header for its row names
    rows = longer[overflow] + 1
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
    top, last, cells = header, header, grid.row(header)
    # If neither of its rows is as full as the table, the row that was found is the first case.
    for first in (header - 1, header, header - 2):
        if joined := _join_header_rows(grid, first, header):
            top, last, cells = first, first + 1, joined
            header = min(header, last)
            log.note(Informs.NOTE, f"The header of the {role} has two rows, whose names were joined.")
            break
    body = np.flatnonzero(grid.filled)
    above, body = body[body < top], body[body > last]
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
    names = _names(grid, cells, body, name)
    named_width = max(place for place, title in enumerate(names) if title) + 1
    if len(short := body[grid.widths[body] < named_width]):
        log.note(
            Informs.WARNING,
            f"In the {role}, {rows_text(short)} ended early. The cells left out were read as blank.",
        )
    rows = body + 1
    columns = (
        Column(title or f"(column {place})", pd.arrays.ArrowExtensionArray(cells), rows)
        for place, (title, cells) in enumerate(zip(names, grid.columns(len(names), body), strict=True), 1)
        if title or _is_filled(cells).any()
    )
    return Table(tuple(columns), rows)
