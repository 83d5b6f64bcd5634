"""A reader's confidence and reading time as numbers, however they were written."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd

from clineval.errors import InputError
from clineval.inputs.cases import Floats
from clineval.inputs.layout.columns import refuse_cells
from clineval.inputs.names import has_word
from clineval.inputs.tables.column import Column, problem_in
from clineval.labels import find_label, fold, quoted
from clineval.results.readers import TimeUnit

_SURE = "(confident|sure|certain)"
# From the least sure up.
_WORDS = (
    rf"very low|guess(ing)?|not at all( {_SURE})?|not {_SURE} at all|very (unsure|uncertain)",
    rf"low|unsure|uncertain|not( very)? {_SURE}",
    rf"slightly( {_SURE})?",
    rf"somewhat( {_SURE})?|possibl[ey]",
    rf"medium|intermediate|moderate|moderately( {_SURE})?",
    rf"(fairly|quite)( {_SURE})?|probabl[ey]|likely",
    rf"high|{_SURE}",
    rf"very high|(very|highly) {_SURE}",
    rf"(extremely|completely|absolutely)( {_SURE})?|definite(ly)?",
)
_NUMBERED = re.compile(r"(\d+)\s*[-–:.=,()]?\s*\(?([^\W\d].*?)\)?")  # as a form's "4 - fairly sure"
_WHOLE_MINUTES = re.compile(r"\d:\d\d:00$")
_CODES_FOR_NO_ANSWER = (77, 88, 98, 99, 999)
_STATE_THE_LEVELS = "List the levels in confidence_levels, from the least sure to the surest."


def _rank_of_word(text: str) -> int | None:
    plain = re.sub(r"[\s_-]+", " ", fold(text)).removesuffix(" confidence")
    return next((rank for rank, words in enumerate(_WORDS) if re.fullmatch(words, plain)), None)


def _in_known_order(columns: Sequence[Column]) -> list[str]:
    """The words of the columns from the least sure up; none, unless their order is beyond doubt."""
    texts = list({fold(text): text for each in columns for text in each.distinct().texts}.values())
    ranks = [_rank_of_word(text) for text in texts]
    if None in ranks or len(set(ranks)) < len(ranks):
        return []
    return [text for _, text in sorted(zip(ranks, texts, strict=True))]


def _by_level(column: Column, levels: Sequence[str]) -> Floats:
    """Numbered from 1. Where the column has codes, the levels may be either those or their labels."""
    for found in (replace(column, codes=None).distinct(), column.distinct()):
        places = [find_label(text, levels) for text in found.texts]
        if None not in places:
            return np.array([*places, np.nan], dtype=float)[found.codes] + 1
    flagged = found.among([place is None for place in places])
    strays = [text for text, place in zip(found.texts, places, strict=True) if place is None]
    message = f"Column {column.locate(flagged)} holds {quoted(strays, 3)}, which confidence_levels lacks."
    raise InputError(column.problem(f"{message} Add it in its place, or clear the cell.", flagged))


def _as_numbers(column: Column) -> Floats:
    found = column.distinct()
    numbered = [_NUMBERED.fullmatch(text) for text in found.texts]
    if not column.codes and any(numbered):
        pairs = ((int(each[1]), _rank_of_word(each[2])) for each in numbered if each)
        ranks = {number: rank for number, rank in pairs if rank is not None}
        if ranks and ranks[min(ranks)] > ranks[max(ranks)]:
            message = f'In column "{column.name}" a higher number seems less sure: {quoted(found.texts)}.'
            raise InputError(column.problem(f"{message} {_STATE_THE_LEVELS}"))
        texts = [each[1] if each else text for each, text in zip(numbered, found.texts, strict=True)]
        column = column.derived(column.name, np.array([*texts, ""], dtype=object)[found.codes])
    try:
        return column.numbers()
    except InputError:
        message = f'The order of {quoted(found.texts)} in column "{column.name}" is not clear.'
        raise InputError(column.problem(f"{message} {_STATE_THE_LEVELS}")) from None


def _check_are_one_scale(columns: Sequence[Column], values: Sequence[Floats]) -> None:
    known = [each[~np.isnan(each)] for each in values]
    used = np.unique(np.concatenate(known))
    if np.isinf(used).any() or (len(used) > 2 and used[-1] in _CODES_FOR_NO_ANSWER and used[-2] <= 10):
        stray = used[0] if np.isinf(used[0]) else used[-1]
        message = (
            f'The confidence in "{columns[0].name}" has the value {stray:g}, far beyond all others. If it '
            f"stands for no answer, clear those cells. Otherwise: {_STATE_THE_LEVELS}"
        )
        raise InputError(problem_in(message, zip(columns, (each == stray for each in values), strict=True)))
    filled = [each for each in known if len(each)]
    if filled and 0 < (least := min(map(np.max, filled))) < (most := max(map(np.median, filled))) / 8:
        message = (
            f"One reader's confidence is never above {least:g}, and another's is usually {most:g}. "
            "All readers must use one scale."
        )
        raise InputError(message, option="reader_confidence")


def confidences(columns: Sequence[Column], stated: Sequence[str]) -> tuple[list[Floats], Sequence[str]]:
    """Each column's values, higher for surer; and the levels that 1, 2, ... stand for, if they are words."""
    if levels := stated or columns[0].categories or _in_known_order(columns):
        return [_by_level(each, levels) for each in columns], levels
    values = list(map(_as_numbers, columns))
    _check_are_one_scale(columns, values)
    return values, ()


def _names_hours(column: Column) -> bool:
    return re.search(r"h\W?_?mm", column.name, re.IGNORECASE) is not None


def _seconds(text: str, is_from_hours: bool) -> float:
    """Of 1:30, 0:01:30 or 90 s; NaN for anything else."""
    if text.count(":") == 1:
        text = f"{text}:00" if is_from_hours else f"0:{text}"
    if not re.search("[:a-zA-Z]", text):  # pandas would take a bare number for nanoseconds
        return np.nan
    return float(pd.to_timedelta(text, errors="coerce").total_seconds())


def _of_column(column: Column) -> tuple[Floats, TimeUnit]:
    """Plain numbers are in the unit that the column's name gives, if it gives one."""
    found = column.distinct()
    units: list[TimeUnit]
    if re.search(r":|\d *[hms]", "\n".join(found.texts)):
        seconds = (_seconds(text, _names_hours(column)) for text in found.texts)
        values, units = np.array([*seconds, np.nan])[found.codes], ["seconds"]
    else:
        values = column.amounts()
        units = [unit for unit in get_args(TimeUnit) if unit and has_word(column.name, unit)]
    wrong = (found.codes >= 0) & ~((values >= 0) & np.isfinite(values))
    strays = dict.fromkeys(found.texts[code] for code in found.codes[wrong])
    remedy = "Write all as plain numbers, or all as 1:30 for a minute and a half."
    refuse_cells(column, wrong, f"must hold how long each read took, got {quoted(strays, 3)}. {remedy}")
    return values, next(iter(units), "")


def _is_from_minutes(columns: Sequence[Column]) -> bool:
    """Excel stores a typed 1:30 as 1:30:00, so times of whole minutes may all be 60 times too long."""
    texts = {text for each in columns for text in each.distinct().texts}
    if len(texts) < 3 or not all(map(_WHOLE_MINUTES.search, texts)) or _names_hours(columns[0]):
        return False
    first = columns[0]
    if not re.search(r"m\W?_?ss", first.name, re.IGNORECASE):
        message = (
            f'Column "{first.name}" holds only whole minutes, such as "{min(texts)}". Excel stores minutes '
            "and seconds so if you type them as 1:30. End the column's name with (mm:ss) if that "
            "happened, and otherwise with (hh:mm)."
        )
        raise InputError(first.problem(message))
    return True


def durations(columns: Sequence[Column]) -> tuple[list[Floats], TimeUnit]:
    read = list(map(_of_column, columns))
    pairs = zip(columns, read, strict=True)
    units = {unit: column.name for column, (values, unit) in pairs if not np.isnan(values).all()}
    if len(units) > 1:
        raise InputError(
            f"The reading times in {quoted(dict.fromkeys(units.values()))} may be in different units. "
            "Write all in one way, and in one unit.",
            option="reading_time",
        )
    scale = 60 if _is_from_minutes(columns) else 1
    return [values / scale for values, _ in read], next(iter(units), "")
