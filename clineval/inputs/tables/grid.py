"""Find the table in a grid of cells: under a title, between empty rows and columns, above notes.

`find_table` finds the header, and then tells the cases from remarks: the notes and totals under a table, and
the headings within it. No rule for remarks knows a word, so they hold in any language. A row that could as
well be a case stops the reading.

Rows and columns are indices from 0 here. A row is "apart" if it follows an empty row or a remark.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, zip_longest
from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clineval.core.cases import Flags, Floats, Ints
from clineval.core.errors import InputError
from clineval.core.labels import clean_text, format_count, format_list, format_quoted, normalise_label
from clineval.inputs.limits import check_extent
from clineval.inputs.log import Log
from clineval.inputs.tables.column import SAMPLE_SIZE, Column
from clineval.inputs.tables.table import Table
from clineval.results.doubts import Doubt, Informs

RowKind = Literal["case", "note", "totals", "unclear"]

HEAD_ROWS = 50  # the header is looked for within so many rows
_HEAD_CELLS = 10_000  # and within so many filled cells
_CELLS_PER_BATCH = 20_000
_CELLS_PER_COPY = 200_000
_MAX_TWO_ROW_HEADER_CELLS = 1000
_ROW_TYPE = pa.list_(pa.large_string())
_RULED_LINE = re.compile(r"[-=_]{3,}")
_LETTER = re.compile(r"[^\W\d_]")
_DIGIT = re.compile(r"\d")
_NOTE_MARK = re.compile(r"^([*†‡※]+\s*\w|#\s|```)|[:：]$")
_SENTENCE = re.compile(r": |：|\w = \w|(\S+\s+){4}\S|\s\S+\.$|。$")
_FOOT_ROWS = 50  # at the end of a table, where any row may be a remark
_MAX_CELLS_SEARCHED = 20_000
_MAX_COLUMNS_COMPARED = 10
_TYPICAL_CASES = 20  # the first cases, which show what a column usually holds


@dataclass(frozen=True)
class CellGrid:
    """Cells of text in one Arrow array, so that the work does not grow with the number of columns."""

    cells: pa.Array  # row after row, and last an empty one that stands for all that short rows lack
    starts: Ints  # for each row, the index of its first cell,
    widths: Ints  # the number of cells that it came with,
    filled: Ints  # and the number that are not empty

    @classmethod
    def from_batches(cls, batches: Iterable[pa.ListArray], file_name: str) -> Self:
        """Join batches of rows into a grid, and stop as soon as it is too large."""
        cell_batches, width_batches, filled_batches = [], [], []
        height = max_width = 0
        for batch in batches:
            cells = batch.values
            bounds = batch.offsets.to_numpy()
            if pc.any(pc.starts_with(cells, '="')).as_py():  # exports write ="007" to keep leading zeros
                cells = pc.replace_substring_regex(cells, r'^="([^"]*)"$', r"\1")
            widths = np.diff(bounds)
            height += len(batch)
            max_width = int(widths.max(initial=max_width))
            check_extent(file_name, height - HEAD_ROWS, max_width)
            cell_batches.append(cells)
            width_batches.append(widths)
            filled_batches.append(np.diff(np.searchsorted(np.flatnonzero(_is_filled(cells)), bounds)))
        widths = np.concatenate(width_batches, dtype=np.int64)
        cells = pa.concat_arrays([*cell_batches, pa.array([""], pa.large_string())])
        return cls(cells, np.cumsum(widths) - widths, widths, np.concatenate(filled_batches))

    @property
    def height(self) -> int:
        """The number of rows, empty ones included."""
        return len(self.widths)

    def get_row(self, row: int) -> list[str]:
        """Return the cells of a row, without the spaces around them."""
        return [cell.strip() for cell in self.cells.slice(self.starts[row], self.widths[row]).tolist()]

    def get_filled_cells(self, row: int) -> list[str]:
        """Return the cells of a row that are not empty."""
        return [cell for cell in self.get_row(row) if cell]

    def take_column(self, column: int, rows: Ints) -> pa.Array:
        """Return the cells of a column in these rows."""
        empty = len(self.cells) - 1
        return self.cells.take(np.where(column < self.widths[rows], self.starts[rows] + column, empty))

    def take_columns(self, count: int, rows: Ints) -> Iterator[pa.Array]:
        """Yield the first `count` columns. Several are copied in one step, since each has a fixed cost."""
        empty = len(self.cells) - 1
        step = max(1, _CELLS_PER_COPY // len(rows))
        starts, widths = self.starts[rows], self.widths[rows]
        for first in range(0, count, step):
            columns = np.arange(first, min(first + step, count))[:, None]
            block = self.cells.take(np.where(columns < widths, starts + columns, empty).ravel())
            for start in range(0, len(block), len(rows)):
                yield block.slice(start, len(rows))


class _GridHeader(NamedTuple):
    names: list[str]
    first_row: int
    last_row: int  # the same as the first, unless the header has two rows
    main_row: int  # the one with which later rows are compared


def pack_rows(rows: Iterable[Sequence[str]]) -> Iterator[pa.ListArray]:
    """Yield the rows in Arrow's memory, batch by batch: Python strings would take several times the room."""
    batch = []
    cell_count = 0
    for row in rows:
        batch.append(row)
        cell_count += len(row) + 1
        if cell_count >= _CELLS_PER_BATCH:
            yield pa.array(batch, _ROW_TYPE)
            batch = []
            cell_count = 0
    yield pa.array(batch, _ROW_TYPE)


def find_table(grid: CellGrid, wanted: Collection[str], file_name: str, role: str, log: Log) -> Table:
    """Return the table that a grid holds, and note the rows that are no part of it.

    `wanted` holds the keys of column names that help to tell the header from a title.
    """
    if not grid.filled.any():
        raise InputError(f"{file_name} is empty.")
    header = _find_header(grid, wanted)
    body = _find_body(grid, header, role, log)
    if not len(body):
        raise InputError(f"{file_name} has a header but no rows.")
    names = _name_columns(grid, header.names, body, file_name)
    named_width = max(index for index, name in enumerate(names) if name) + 1
    short_rows = body[grid.widths[body] < named_width]
    if len(short_rows):
        log.note(
            Informs.WARNING,
            f"In the {role}, {_format_rows(short_rows)} ended early. The cells left out were read as blank.",
        )
    rows = body + 1
    columns = []
    for number, (name, cells) in enumerate(zip(names, grid.take_columns(len(names), body), strict=True), 1):
        if name or _is_filled(cells).any():
            columns.append(Column(name or f"(column {number})", pd.arrays.ArrowExtensionArray(cells), rows))
    return Table(tuple(columns), rows)


def count_wanted_names(cells: Iterable[str], wanted: Collection[str]) -> int:
    """Return how many of the wanted keys of column names are among the cells."""
    return len({normalise_label(cell) for cell in set(cells)}.intersection(wanted))


def _is_filled(cells: pa.Array) -> Flags:
    return (np.asarray(pc.binary_length(cells)) > 0) & ~np.asarray(pc.utf8_is_space(cells))


# The header


def _find_header(grid: CellGrid, wanted: Collection[str]) -> _GridHeader:
    row = _find_header_row(grid, wanted)
    # If neither row of a two-row header is as full as the table, the row that was found is the first case.
    for top in (row - 1, row, row - 2):
        if names := _join_header_rows(grid, top, prefer_upper=top == row):
            return _GridHeader(names, top, top + 1, main_row=min(row, top + 1))
    return _GridHeader(grid.get_row(row), row, row, row)


def _find_header_row(grid: CellGrid, wanted: Collection[str]) -> int:
    """Return the row that names most wanted columns, else the first that is about as full as the table."""
    rows = np.flatnonzero(grid.filled)[:HEAD_ROWS]
    filled = grid.filled[rows]
    min_filled = min(2, filled.max())
    usual_filled = np.median(filled[filled >= min_filled])

    def score(row: int) -> tuple[int, bool, bool]:
        cells = grid.get_row(row)
        # A matrix, and a table with row names, leave the corner empty; a wider table may lack any one name.
        may_lack_one = not cells[0] or grid.widths[row] < usual_filled or usual_filled > 3
        is_full = bool(grid.filled[row] + may_lack_one >= usual_filled) or _is_matrix_header(grid, row)
        has_row_below = row + 1 < grid.height and grid.filled[row + 1] > 0
        is_convincing = is_full and bool(has_row_below or grid.filled[row] >= usual_filled)
        name_count = count_wanted_names(cells, wanted)
        if name_count == 1 and 2 * grid.filled[row] <= usual_filled:
            name_count = 0  # one name may be a caption
        return name_count, is_convincing, is_full

    is_near_top = np.cumsum(filled) - filled < _HEAD_CELLS
    return max(rows[(filled >= min_filled) & is_near_top].tolist(), key=score)


def _is_matrix_header(grid: CellGrid, row: int) -> bool:
    """Return whether the row starts after two empty cells, under which stand a caption and its own labels."""
    cells = grid.get_row(row)
    if any(cells[:2]):
        return False
    rows_below = np.arange(row + 1, min(row + 1 + len(cells), grid.height))
    label_column = next(column for column, cell in enumerate(cells) if cell) - 1
    row_labels = grid.take_column(label_column, rows_below).tolist()
    return len(set(filter(None, cells)).intersection(row_labels)) > 1


def _join_header_rows(grid: CellGrid, top: int, prefer_upper: bool) -> list[str] | None:
    """Return the names that a header of two rows gives, as Reader A does over "unaided" and "aided".

    Return None unless the lower row holds no case. It then repeats names under headings that span several
    columns; or it has cells only under such headings; or other headings are merged down into it.
    """
    if top < 0 or top + 2 >= grid.height or not 1 < grid.filled[top] < _MAX_TWO_ROW_HEADER_CELLS:
        return None
    pairs = list(zip_longest(grid.get_row(top), grid.get_row(top + 1), fillvalue=""))
    upper, lower = zip(*pairs, strict=True)
    headings: list[str] = list(accumulate(upper, lambda left, cell: cell or left))
    heading_spans = Counter(filter(None, headings))
    lower_counts = Counter(lower)

    # Each of these is a list of columns.
    merged_down = [
        column for column, cell in enumerate(lower) if cell == upper[column] and _LETTER.search(cell)
    ]
    subheaded = [column for column, cell in enumerate(lower) if cell and cell != upper[column]]
    spanned = [column for column in subheaded if heading_spans[headings[column]] > 1]
    repeated = [column for column in spanned if lower_counts[lower[column]] > 1]

    are_all_repeats_spanned = all(
        column in spanned for column in subheaded if lower_counts[lower[column]] > 1
    )
    has_no_gap = all(above or below for above, below in pairs)
    if repeated and are_all_repeats_spanned:
        evidence = repeated
    elif subheaded == spanned and 1 < len(spanned) < len(lower) and has_no_gap:
        evidence = spanned
    elif subheaded and len(merged_down) > 1:
        evidence = merged_down
    else:
        return None
    rows_below = np.arange(top + 2, min(top + SAMPLE_SIZE, grid.height))
    if not all(_can_be_name(lower[column], grid.take_column(column, rows_below)) for column in evidence):
        return None

    names = [(above or below) if prefer_upper else (below or above) for above, below in pairs]
    for column in spanned:
        names[column] = f"{headings[column]} {lower[column]}" if column in repeated else lower[column]
    return names if len({names[column] for column in repeated}) == len(repeated) else None


def _can_be_name(cell: str, cells_below: pa.Array) -> bool:
    """Return whether a cell is a word or a class's index, and is no value of its column."""
    values = cells_below.tolist()
    is_class_index = cell.isdigit() and not any(map(str.isdigit, values))
    return is_class_index or (bool(_LETTER.search(cell)) and cell not in values)


def _name_columns(grid: CellGrid, header_cells: list[str], body: Ints, file_name: str) -> list[str]:
    """Return the name of each column, "" where it has none. Refuse rows that reach beyond the header."""
    names = [clean_text(cell) for cell in header_cells]
    long_rows = body[grid.widths[body] > len(names)]
    overflows = np.zeros(len(long_rows), dtype=bool)
    for column in range(len(names), grid.widths[body].max()):
        overflows |= _is_filled(grid.take_column(column, long_rows))
    if not overflows.any():
        return names
    if (grid.widths[body] == len(names) + 1).all() and len(grid.take_column(0, body).unique()) == len(body):
        return ["", *names]  # R writes no header for its row names
    rows = long_rows[overflows] + 1
    raise InputError(
        f"{file_name} has more cells than its header has names, in rows {format_list(rows)}. "
        "Put quotes around text that holds the separator, or give each column a name. "
        "If the cells were split at the wrong character, state it with the separator option.",
        rows=rows,
    )


# The body


def _find_body(grid: CellGrid, header: _GridHeader, role: str, log: Log) -> Ints:
    """Return the rows that hold cases, and note what became of the others."""
    if header.first_row != header.last_row:
        log.note(Informs.NOTE, f"The header of the {role} has two rows, whose names were joined.")
    rows = np.flatnonzero(grid.filled)
    above = rows[rows < header.first_row]
    body = rows[rows > header.last_row]
    if len(above):
        log.note(
            Informs.NOTE, f"Not read, as standing above the header of the {role}: {_format_rows(above)}."
        )
    if skipped := _find_interruptions(grid, header.main_row, body):
        log.note(
            Informs.NOTE,
            f"Not read, as a repeated header, a line or a comment in the {role}: {_format_rows(skipped)}.",
        )
        body = np.setdiff1d(body, skipped)
    return _drop_remarks(grid, header.main_row, body, role, log)


def _find_interruptions(grid: CellGrid, header: int, body: Ints) -> list[int]:
    """Return the rows of the body that are the header again, a ruled line or a comment."""
    names = grid.get_row(header)
    first_named = next(column for column, name in enumerate(names) if name)
    is_suspect = pc.or_(
        pc.equal(pc.utf8_trim_whitespace(grid.take_column(first_named, body)), names[first_named]),
        pc.match_substring_regex(grid.take_column(0, body), r"^(# |[-=_]{3,}$)"),
    )
    interruptions = []
    for row in body[np.asarray(is_suspect)].tolist():
        cells = grid.get_row(row)
        is_comment = cells[0].startswith("# ") and 2 * grid.filled[row] <= grid.filled[header]
        is_header = list(filter(None, cells)) == list(filter(None, names))
        is_line = all(_RULED_LINE.fullmatch(cell) for cell in cells if cell)
        if is_comment or is_header or is_line:
            interruptions.append(row)
    return interruptions


def _format_rows(rows: Iterable[int]) -> str:
    """Count rows of a grid and give their numbers from 1, as in "2 rows (at 7, 9)"."""
    numbers = [row + 1 for row in rows]
    return f"{format_count(len(numbers), 'row')} (at {format_list(numbers)})"


def _drop_remarks(grid: CellGrid, header: int, body: Ints, role: str, log: Log) -> Ints:
    """Return the rows of the body that are cases, and note the rest."""
    remarks = _find_remarks(grid, header, body)
    if unclear := [row for row, kind in remarks.items() if kind == "unclear"]:
        raise InputError(
            f"It is unclear whether the {role} has cases or a summary in {_format_rows(unclear)}: "
            f"{format_quoted(grid.get_filled_cells(unclear[0]), 4)}. Delete a summary or a note. "
            "Move a case to the top of the table.",
            rows=[row + 1 for row in unclear],
        )
    cases = np.setdiff1d(body, list(remarks), assume_unique=True)
    last_case = cases.max(initial=header)
    if headings := [row for row in remarks if row < last_case]:
        log.note(
            Doubt.UNREAD_ROWS,
            f"Not read, as headings within the {role}: {_format_rows(headings)}. "
            "The rows below them were read as $cases.",
        )
    if totals := [row for row, kind in remarks.items() if row > last_case and kind == "totals"]:
        log.note(Informs.NOTE, f"Not read, as the totals of the {role}: {_format_rows(totals)}.")
    if notes := [row for row, kind in remarks.items() if row > last_case and kind == "note"]:
        first_cells = (grid.get_filled_cells(row)[0] for row in notes)
        are_obvious = all(_NOTE_MARK.search(cell) or _SENTENCE.search(cell) for cell in first_cells)
        consequence = Informs.NOTE if are_obvious else Doubt.UNREAD_ROWS
        log.note(consequence, f"Not read, as notes under the {role}: {_format_rows(notes)}.")
    return cases


def _find_remarks(grid: CellGrid, header: int, body: Ints) -> dict[int, RowKind]:
    """Return the rows that are no cases. They hold no label, and are set apart or end the table."""
    if grid.filled[header] < 2 or (grid.filled[body[:3]] < 2).all():
        return {}  # the cases themselves are lines of one cell
    cases = body[grid.filled[body] > 1]
    suspects = [
        row
        for row in _list_rows_to_check(grid, body)
        if _classify_row(grid, row, header, cases, is_apart=True) != "case"
    ]
    suspects = _drop_rows_with_labels(grid, suspects)
    last_case = np.setdiff1d(body, suspects, assume_unique=True).max(initial=header)
    is_double_spaced = len(body) > 2 and (np.diff(body) > 1).all()
    remarks: dict[int, RowKind] = {}
    for row in suspects:
        is_apart = (grid.filled[row - 1] == 0 and not is_double_spaced) or row - 1 in remarks
        if not is_apart and row <= last_case:
            continue
        kind = _classify_row(grid, row, header, cases, is_apart)
        if kind != "case":
            remarks[row] = kind
            if grid.filled[row] > 1:
                cases = cases[cases != row]
    return remarks


def _list_rows_to_check(grid: CellGrid, body: Ints) -> list[int]:
    """Return the foot of the table and, above it, the lines of one cell that follow an empty row."""
    # For each line of one cell, the row before its run of such lines; for any other row, that row.
    row_before_run = np.maximum.accumulate(np.where(grid.filled == 1, 0, np.arange(grid.height)))
    after_empty_row = body[grid.filled[row_before_run[body]] == 0]
    foot = body[1:][-_FOOT_ROWS:]
    cells_below = grid.filled[foot].sum() - np.cumsum(grid.filled[foot])
    return np.union1d(after_empty_row, foot[cells_below < _MAX_CELLS_SEARCHED]).tolist()


def _drop_rows_with_labels(grid: CellGrid, rows: list[int]) -> list[int]:
    """Return those of the rows that hold no label from the rest of the table."""
    if not rows:
        return []
    words_by_row = {}
    is_elsewhere = np.ones(len(grid.cells), dtype=bool)
    for row in rows:
        first, *others = grid.get_filled_cells(row)
        words = [first] if first.endswith(":") else [first, *filter(_LETTER.search, others)]
        words_by_row[row] = pc.utf8_lower(words).tolist()
        is_elsewhere[grid.starts[row] : grid.starts[row] + grid.widths[row]] = False
    all_words = pa.array(chain.from_iterable(words_by_row.values()), grid.cells.type)
    other_cells = pc.utf8_lower(pc.utf8_trim_whitespace(grid.cells.filter(is_elsewhere)))
    labels = set(other_cells.filter(pc.is_in(other_cells, all_words)).unique().tolist())
    return [row for row in rows if labels.isdisjoint(words_by_row[row])]


def _classify_row(grid: CellGrid, row: int, header: int, cases: Ints, is_apart: bool) -> RowKind:
    """Judge a row by its shape, whatever its labels."""
    first, *others = grid.get_filled_cells(row)
    has_odd_width = grid.widths[row] != grid.widths[header]
    if _NOTE_MARK.search(first) and (len(others) < 2 or has_odd_width):
        return "note"
    if has_odd_width and ": " in first:
        return "note"
    if not others:
        is_identifier = _DIGIT.search(first) and " " not in first
        is_like_note = is_apart or has_odd_width or _SENTENCE.search(first)
        return "note" if is_like_note and not is_identifier else "case"
    if _DIGIT.search(first):
        return "case"
    cases_above = cases[cases < row]
    return _classify_captioned_row(grid, row, cases_above, is_apart) if len(cases_above) else "case"


def _classify_captioned_row(grid: CellGrid, row: int, cases: Ints, is_apart: bool) -> RowKind:
    """Judge a row that starts with words, and has more cells, by the cases above it."""
    typical_cases = cases[:_TYPICAL_CASES]

    def take_typical(column: int) -> list[str]:
        return grid.take_column(column, typical_cases).tolist()

    cells = grid.get_row(row)
    lead, *others = (column for column, cell in enumerate(cells) if cell)
    if pc.any(pc.equal(grid.take_column(lead, cases[:_MAX_CELLS_SEARCHED]), cells[lead])).as_py():
        return "case"

    leads = take_typical(lead)
    are_leads_varied = len(set(leads)) > max(2, len(leads) // 3) and grid.filled[typical_cases].max() > 2
    is_under_identifiers = are_leads_varied and all(map(_DIGIT.search, leads))
    stands_out = is_apart and is_under_identifiers
    blank_columns = (
        column for column in range(lead, grid.widths[cases[0]]) if column >= len(cells) or not cells[column]
    )
    has_gap = any(all(take_typical(column)) for column in blank_columns)  # where every case has a value

    word_columns = [column for column in others if not _is_numeric(cells[column])]
    number_columns = [column for column in others if _is_numeric(cells[column])][:_MAX_COLUMNS_COMPARED]
    is_seen_above = [cells[column] in take_typical(column) for column in number_columns]  # as a class is
    relations = {_relate_to_column(grid, row, column, cases) for column in number_columns}

    # One sum of a few small numbers, as 0 + 1 + 2 = 3, may be chance.
    is_beyond_chance = (len(cases) > 3 or len(others) > 1 or has_gap) and not all(is_seen_above)
    if is_beyond_chance and relations <= {"sum", "count"}:
        if word_columns:
            return "unclear"
        return "totals" if "sum" in relations else "note"
    if any(is_seen_above):
        return "unclear" if stands_out else "case"
    if word_columns:
        if stands_out and len(others) == 1:
            return "note"
        return "unclear" if is_apart and ": " in cells[lead] and ": " not in cells[others[0]] else "case"

    is_under_words = any(all(map(_LETTER.search, take_typical(column))) for column in number_columns)
    are_means = relations == {"mean"}
    if is_under_identifiers and (is_under_words or has_gap):
        return "note"
    if is_apart and (is_under_words or are_means):
        return "note"
    are_stale_totals = has_gap and relations <= {"sum", "larger"}
    return "unclear" if is_under_words or stands_out or are_means or are_stale_totals else "case"


def _is_numeric(cell: str) -> bool:
    return bool(_DIGIT.search(cell)) and not _LETTER.search(cell)


def _relate_to_column(grid: CellGrid, row: int, column: int, cases: Ints) -> str:
    """Return what a number is to the cells above it: "sum", "mean", "larger", their "count", or ""."""
    cells = grid.take_column(column, np.append(cases, row))
    stated = _read_numbers(cells[-1:])[0]
    above = _read_numbers(cells[:-1])
    above = above[~np.isnan(above)]
    if not len(above):
        return "count" if stated == len(cases) else ""
    text = cells[-1].as_py()
    decimals = len(re.sub(r"^[^.,]*|\D", "", text)) + (2 if "%" in text else 0)
    rounding = 0.501 * 10.0**-decimals + 1e-9 * abs(stated)  # half the last digit, and floating-point error
    if abs(stated - above.sum()) <= rounding:
        return "sum"
    if decimals > 1 and abs(stated - above.mean()) <= rounding and above.min() < above.max():
        return "mean"
    return "larger" if stated > above.max() else ""


def _read_numbers(cells: pa.Array) -> Floats:
    """Return the cells as numbers, or all as NaN if they are words."""
    numbers = Column("", pd.arrays.ArrowExtensionArray(cells), np.arange(len(cells))).to_numbers_or_none()
    return np.full(len(cells), np.nan) if numbers is None else numbers
