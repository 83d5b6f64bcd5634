"""Tell the notes under a table, and the headings within it, from its cases. In doubt a row is a case."""

import re
from collections.abc import Iterable
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clineval.inputs.cases import Ints
from clineval.inputs.log import Log
from clineval.labels import counted, listed
from clineval.results.doubts import Doubt, Informs

if TYPE_CHECKING:
    from clineval.inputs.tables.grid import Grid

_FOOT = 50  # rows
_MARKED = re.compile(r"^([*†‡]+\s*\w|#\s|```|(notes?|source)\s*:)|:$", re.IGNORECASE)
_SENTENCE = re.compile(r": |\w = \w|(\S+\s+){4}\S|\s\S+\.$")
_SUMMARY = re.compile(r"(n|total|mean|average|accuracy|kappa|date|exported)\W*", re.IGNORECASE)
_DIGIT, _LETTER = re.compile(r"\d"), re.compile(r"[^\W\d_]")


def rows_text(places: Iterable[int]) -> str:
    rows = [place + 1 for place in places]
    return f"{counted(len(rows), 'row')} (at {listed(rows)})"


def _reads_as_note(grid: "Grid", place: int, header: int, apart: bool) -> bool:
    """Whether a row is words alone, or a caption and its value. `apart` is after an empty row or a note."""
    (lead, first), *rest = ((column, cell) for column, cell in enumerate(grid.row(place)) if cell)
    misshapen = grid.widths[place] != grid.widths[header]
    if _MARKED.search(first):
        return bool(len(rest) < 2 or misshapen)
    if not rest:
        is_identifier = _DIGIT.search(first) and " " not in first
        return bool(not is_identifier and (apart or misshapen or _SENTENCE.search(first)))
    if not apart or _DIGIT.search(first):
        return False
    if (is_summary := bool(_SUMMARY.fullmatch(first))) or len(rest) > 1:
        return is_summary
    # Any two words could be a truth and a call, but not words among identifiers, or a number among words.
    cases = header + 1 + np.flatnonzero(grid.filled[header + 1 : place] > 1)[:20]
    firsts, seconds = (grid.columns[column].take(cases).to_pylist() for column in (lead, rest[0][0]))
    varied = len(set(firsts)) > max(2, len(firsts) // 3)
    identifiers = grid.filled[header] > 2 and varied and all(map(_DIGIT.search, firsts))
    words = all(map(_LETTER.search, seconds)) and not _LETTER.search(rest[0][1])
    return bool(len(cases) and (identifiers or words))


def _without_labels(grid: "Grid", places: list[int]) -> list[int]:
    """The rows among these that hold no label from the rest of the table."""
    words = {}
    for place in places:
        first, *rest = filter(None, pc.utf8_lower(grid.row(place)).to_pylist())
        words[place] = [first] if first.endswith(":") else [first, *filter(_LETTER.search, rest)]
    others = pa.array(~np.isin(np.arange(len(grid.filled)), places))
    sought = pa.array(chain.from_iterable(words.values()), pa.string())
    known = set()
    for column in grid.columns if places else ():
        cells = pc.utf8_lower(pc.utf8_trim_whitespace(column.filter(others)))
        known.update(cells.filter(pc.is_in(cells, sought)).unique().to_pylist())
    return [place for place in places if known.isdisjoint(words[place])]


def _notes(grid: "Grid", header: int, body: Ints) -> list[int]:
    """Rows that read as notes, hold no label, and follow an empty row or a note, or end the table."""
    if grid.filled[header] < 2 or (grid.filled[body[:3]] < 2).all():
        return []  # the cases themselves are lines of one cell
    # Above the foot, only lines of one cell that follow an empty row are looked at.
    before_lone = np.maximum.accumulate(np.where(grid.filled == 1, 0, np.arange(len(grid.filled))))
    suspects = np.union1d(body[grid.filled[before_lone[body]] == 0], body[1:][-_FOOT:]).tolist()
    likely = _without_labels(grid, [place for place in suspects if _reads_as_note(grid, place, header, True)])
    last_case = np.setdiff1d(body, likely, assume_unique=True).max(initial=header)
    double_spaced = len(body) > 2 and (np.diff(body) > 1).all()
    notes: list[int] = []
    for place in likely:
        apart = (grid.filled[place - 1] == 0 and not double_spaced) or notes[-1:] == [place - 1]
        if apart or (place > last_case and _reads_as_note(grid, place, header, False)):
            notes.append(place)
    return notes


def without_notes(grid: "Grid", header: int, body: Ints, role: str, log: Log) -> Ints:
    notes = _notes(grid, header, body)
    body = np.setdiff1d(body, notes, assume_unique=True)
    last_case = body.max(initial=header)
    if headings := [place for place in notes if place < last_case]:
        log.note(
            Doubt.UNREAD_ROWS,
            f"Not read, as headings within the {role}: {rows_text(headings)}. "
            "The rows below them were read as cases.",
        )
    if under := notes[len(headings) :]:
        firsts = (next(filter(None, grid.row(place))) for place in under)
        plain = all(_MARKED.search(first) or _SENTENCE.search(first) for first in firsts)
        consequence = Informs.NOTE if plain else Doubt.UNREAD_ROWS
        log.note(consequence, f"Not read, as notes under the {role}: {rows_text(under)}.")
    return body
