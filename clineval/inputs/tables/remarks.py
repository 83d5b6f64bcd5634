"""Tell the notes and totals under a table, and the headings within it, from its cases.

No rule knows a word, so they hold in any language. A row that could as well be a case stops the reading.
"""

import re
from collections.abc import Iterable
from itertools import chain
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clineval.errors import InputError
from clineval.inputs.cases import Floats, Ints
from clineval.inputs.log import Log
from clineval.inputs.tables.column import Column
from clineval.labels import counted, listed, quoted
from clineval.results.doubts import Doubt, Informs

if TYPE_CHECKING:
    from clineval.inputs.tables.grid import Grid

Kind = Literal["case", "note", "totals", "unclear"]
_FOOT = 50  # rows
_FEW_CELLS = 20_000
_COMPARED = 10  # columns
_MARKED = re.compile(r"^([*†‡※]+\s*\w|#\s|```)|[:：]$")
_SENTENCE = re.compile(r": |：|\w = \w|(\S+\s+){4}\S|\s\S+\.$|。$")
_DIGIT, _LETTER = re.compile(r"\d"), re.compile(r"[^\W\d_]")


def rows_text(places: Iterable[int]) -> str:
    rows = [place + 1 for place in places]
    return f"{counted(len(rows), 'row')} (at {listed(rows)})"


def _read_numbers(cells: pa.Array) -> Floats:
    """Return the cells as numbers, or all as NaN if they are words."""
    numbers = Column("", pd.arrays.ArrowExtensionArray(cells), np.arange(len(cells))).numbers_or_none()
    return np.full(len(cells), np.nan) if numbers is None else numbers


def _summarise(grid: "Grid", place: int, column: int, cases: Ints) -> str:
    """Return what a number is to the cells above it: "sum", "mean", "larger", their "count", or nothing."""
    cells = grid.column(column, np.append(cases, place))
    stated, above = _read_numbers(cells[-1:])[0], _read_numbers(cells[:-1])
    if not len(above := above[~np.isnan(above)]):
        return "count" if stated == len(cases) else ""
    cell = cells[-1].as_py()
    decimals = len(re.sub(r"^[^.,]*|\D", "", cell)) + (2 if "%" in cell else 0)
    rounding = 0.501 * 10.0**-decimals + 1e-9 * abs(stated)
    if abs(stated - above.sum()) <= rounding:
        return "sum"
    if decimals > 1 and abs(stated - above.mean()) <= rounding and above.min() < above.max():
        return "mean"
    return "larger" if stated > above.max() else ""


def _judge_caption(grid: "Grid", place: int, cases: Ints, apart: bool) -> Kind:
    """Judge a row that starts with words, and has more cells, by the cases above it."""

    def usual(column: int) -> list[str]:
        return grid.column(column, cases[:20]).tolist()

    row = grid.row(place)
    lead, *others = (column for column, cell in enumerate(row) if cell)
    if pc.any(pc.equal(grid.column(lead, cases[:_FEW_CELLS]), row[lead])).as_py():
        return "case"
    varied = len(set(usual(lead))) > max(2, len(usual(lead)) // 3) and grid.filled[cases[:20]].max() > 2
    among_identifiers = varied and all(map(_DIGIT.search, usual(lead)))
    is_set_apart = apart and among_identifiers
    # A gap is a blank where every case has a value.
    has_gap = any(all(usual(at)) for at in range(lead, grid.widths[cases[0]]) if not any(row[at : at + 1]))
    words = [column for column in others if _LETTER.search(row[column]) or not _DIGIT.search(row[column])]
    numbers = sorted(set(others).difference(words))[:_COMPARED]
    is_seen = {column: row[column] in usual(column) for column in numbers}  # then it may be a class
    summaries = {_summarise(grid, place, column, cases) for column in numbers}
    # One sum of a few small numbers, as 0 + 1 + 2 = 3, may be chance.
    is_telling = (len(cases) > 3 or len(others) > 1 or has_gap) and not all(is_seen.values())
    if is_telling and summaries <= {"sum", "count"}:
        return "unclear" if words else "totals" if "sum" in summaries else "note"
    if any(is_seen.values()):
        return "unclear" if is_set_apart else "case"
    if words:
        if is_set_apart and len(others) == 1:
            return "note"
        return "unclear" if apart and ": " in row[lead] and ": " not in row[others[0]] else "case"
    under_words = any(all(map(_LETTER.search, usual(column))) for column in numbers)
    are_means = summaries == {"mean"}
    if (among_identifiers and (under_words or has_gap)) or (apart and (under_words or are_means)):
        return "note"
    are_stale_totals = has_gap and summaries <= {"sum", "larger"}
    return "unclear" if under_words or is_set_apart or are_means or are_stale_totals else "case"


def _judge(grid: "Grid", place: int, header: int, cases: Ints, apart: bool) -> Kind:
    """Judge a row by its shape, whatever its labels. `apart` is after an empty row or a note."""
    first, *rest = filter(None, grid.row(place))
    misshapen = grid.widths[place] != grid.widths[header]
    if (_MARKED.search(first) and len(rest) < 2) or (misshapen and (_MARKED.search(first) or ": " in first)):
        return "note"
    if not rest:
        is_identifier = _DIGIT.search(first) and " " not in first
        return "note" if not is_identifier and (apart or misshapen or _SENTENCE.search(first)) else "case"
    if _DIGIT.search(first) or not len(above := cases[cases < place]):
        return "case"
    return _judge_caption(grid, place, above, apart)


def _without_labels(grid: "Grid", places: list[int]) -> list[int]:
    """Return the rows among these that hold no label from the rest of the table."""
    if not places:
        return []
    words = {}
    elsewhere = np.ones(len(grid.cells), dtype=bool)
    for place in places:
        first, *rest = filter(None, grid.row(place))
        own = [first] if first.endswith(":") else [first, *filter(_LETTER.search, rest)]
        words[place] = pc.utf8_lower(own).tolist()
        elsewhere[grid.starts[place] : grid.starts[place] + grid.widths[place]] = False
    sought = pa.array(chain.from_iterable(words.values()), grid.cells.type)
    cells = pc.utf8_lower(pc.utf8_trim_whitespace(grid.cells.filter(elsewhere)))
    known = set(cells.filter(pc.is_in(cells, sought)).unique().tolist())
    return [place for place in places if known.isdisjoint(words[place])]


def _find_other_rows(grid: "Grid", header: int, body: Ints) -> dict[int, Kind]:
    """Return the rows that are no cases. They hold no label, and follow an empty row or end the table."""
    if grid.filled[header] < 2 or (grid.filled[body[:3]] < 2).all():
        return {}  # the cases themselves are lines of one cell
    # Above the foot, only lines of one cell that follow an empty row are looked at.
    before_lone = np.maximum.accumulate(np.where(grid.filled == 1, 0, np.arange(len(grid.filled))))
    foot = body[1:][-_FOOT:]
    foot = foot[np.cumsum(grid.filled[foot][::-1])[::-1] - grid.filled[foot] < _FEW_CELLS]
    suspects = np.union1d(body[grid.filled[before_lone[body]] == 0], foot).tolist()
    cases = body[grid.filled[body] > 1]
    likely = _without_labels(
        grid, [place for place in suspects if _judge(grid, place, header, cases, True) != "case"]
    )
    last_case = np.setdiff1d(body, likely, assume_unique=True).max(initial=header)
    double_spaced = len(body) > 2 and (np.diff(body) > 1).all()
    found: dict[int, Kind] = {}
    for place in likely:
        apart = (grid.filled[place - 1] == 0 and not double_spaced) or place - 1 in found
        if (apart or place > last_case) and (kind := _judge(grid, place, header, cases, apart)) != "case":
            found[place] = kind
            cases = cases[cases != place] if grid.filled[place] > 1 else cases
    return found


def without_notes(grid: "Grid", header: int, body: Ints, role: str, log: Log) -> Ints:
    """Return the rows of the body that are cases, and note the rest."""
    kinds = _find_other_rows(grid, header, body)
    if unclear := [place for place, kind in kinds.items() if kind == "unclear"]:
        raise InputError(
            f"It is unclear whether the {role} has cases or a summary in {rows_text(unclear)}: "
            f"{quoted(filter(None, grid.row(unclear[0])), 4)}. Delete a summary or a note. "
            "Move a case to the top of the table.",
            rows=[place + 1 for place in unclear],
        )
    body = np.setdiff1d(body, list(kinds), assume_unique=True)
    last_case = body.max(initial=header)
    if headings := [place for place in kinds if place < last_case]:
        log.note(
            Doubt.UNREAD_ROWS,
            f"Not read, as headings within the {role}: {rows_text(headings)}. "
            "The rows below them were read as cases.",
        )
    if totals := [place for place, kind in kinds.items() if place > last_case and kind == "totals"]:
        log.note(Informs.NOTE, f"Not read, as the totals of the {role}: {rows_text(totals)}.")
    if under := [place for place, kind in kinds.items() if place > last_case and kind == "note"]:
        firsts = (next(filter(None, grid.row(place))) for place in under)
        plain = all(_MARKED.search(first) or _SENTENCE.search(first) for first in firsts)
        consequence = Informs.NOTE if plain else Doubt.UNREAD_ROWS
        log.note(consequence, f"Not read, as notes under the {role}: {rows_text(under)}.")
    return body
