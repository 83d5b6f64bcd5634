"""Code what is known of the readers beside their calls: confidence, reading times, groups and aid."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd

from clineval.core.cases import Cases, Floats, Rater
from clineval.core.errors import InputError, suggest_nearest
from clineval.core.labels import (
    clean_text,
    find_label,
    fold_text,
    format_count,
    format_quoted,
    natural_sort_key,
    normalise_label,
    resolve_label,
)
from clineval.core.options import Options
from clineval.inputs.coding.grouping import RowGroups, group_rows
from clineval.inputs.layout.columns import RaterColumns, refuse_cells
from clineval.inputs.log import Log
from clineval.inputs.names import has_word
from clineval.inputs.tables.column import Column, make_problem_for_cells
from clineval.results.doubts import Informs
from clineval.results.reading import ReadScales, TimeUnit

_SURE = "(confident|sure|certain)"
# From the least sure up.
_CONFIDENCE_WORDS = (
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
_NUMBERED_LEVEL = re.compile(r"(\d+)\s*[-–:.=,()]?\s*\(?([^\W\d].*?)\)?")  # as a form's "4 - fairly sure"
_CODES_FOR_NO_ANSWER = (77, 88, 98, 99, 999)
_SHORT_SCALE_TOP = 10  # beside a scale that ends here, such a code stands out
_MAX_SCALE_RATIO = 8  # of one reader's median confidence to another's highest
_MAX_CONFIDENCE_LEVELS = 10  # more are shown in bands
_N_BANDS = 5
_STATE_THE_LEVELS = "List the levels in confidence_levels, from the least sure to the surest."

_WHOLE_MINUTES = re.compile(r"\d:\d\d:00$")
_MIN_WHOLE_MINUTE_TIMES = 3  # fewer different times may be whole minutes by chance


def add_confidence_and_time(
    raters: Mapping[RaterColumns, Rater], units: RowGroups | None, options: Options, log: Log
) -> tuple[list[Rater], ReadScales]:
    """Return the raters with the confidence and time of each read, and the scales of both."""
    confidences, scales = _code_confidences(raters, units, options, log)
    durations, time_unit = _code_durations(raters, units, log)
    completed = [
        replace(rater, sureness=confidences.get(columns), duration=durations.get(columns))
        for columns, rater in raters.items()
    ]
    return completed, replace(scales, time_unit=time_unit)


def _code_confidences(
    raters: Mapping[RaterColumns, Rater], units: RowGroups | None, options: Options, log: Log
) -> tuple[dict[RaterColumns, Floats], ReadScales]:
    """Return each reader's confidence in each case, and its scale. A unit's is the mean of its reads'."""
    columns = {reader: reader.sureness for reader in raters if reader.sureness is not None}
    if not columns:
        return {}, ReadScales()
    row_values, words = parse_confidences(list(columns.values()), options.confidence_levels)
    confidences = {}
    for reader, values in zip(columns, row_values, strict=True):
        if units is not None:
            values = units.mean(values)
        has_call = raters[reader].calls >= 0
        log.tally(
            Informs.NOTE,
            "No confidence, so left out of the measures that need it",
            reader.title,
            has_call & np.isnan(values),
            combined=True,
            in_print="Reads without a confidence have no part in the measures that need one",
        )
        confidences[reader] = np.where(has_call, values, np.nan)
    if not words:
        log.note(
            Informs.NOTE,
            "A reader's higher confidence is taken as surer.",
            "If it is not, give confidence_levels.",
        )
    return confidences, _build_confidence_scale(np.concatenate(row_values), words)


def _build_confidence_scale(values: Floats, words: Sequence[str]) -> ReadScales:
    """Return the levels in use or, if they are many numbers, bands with about equal numbers of reads."""
    values = values[~np.isnan(values)]
    levels = np.unique(values).tolist()
    if words:
        return ReadScales({level: clean_text(words[int(level) - 1]) for level in levels})
    if len(levels) <= _MAX_CONFIDENCE_LEVELS:
        return ReadScales(dict.fromkeys(levels, ""))
    band_starts = np.quantile(values, np.arange(_N_BANDS) / _N_BANDS, method="higher")
    return ReadScales(dict.fromkeys(band_starts.tolist(), ""), is_in_bands=True)


def parse_confidences(
    columns: Sequence[Column], stated_levels: Sequence[str]
) -> tuple[list[Floats], Sequence[str]]:
    """Return each column as numbers, higher for surer, and the words that 1, 2, ... stand for, if any."""
    levels = stated_levels or columns[0].categories or _sort_confidence_words(columns)
    if levels:
        return [_number_levels(column, levels) for column in columns], levels
    values = [_parse_confidence_numbers(column) for column in columns]
    _refuse_outlying_confidence(columns, values)
    _refuse_mixed_scales(values)
    return values, ()


def _rank_confidence_word(text: str) -> int | None:
    word = re.sub(r"[\s_-]+", " ", fold_text(text)).removesuffix(" confidence")
    return next((rank for rank, pattern in enumerate(_CONFIDENCE_WORDS) if re.fullmatch(pattern, word)), None)


def _sort_confidence_words(columns: Sequence[Column]) -> list[str]:
    """Return the words of the columns from the least sure up; none, unless their order is beyond doubt."""
    spellings = {fold_text(text): text for column in columns for text in column.to_levels().texts}
    words_by_rank = {}
    for word in spellings.values():
        rank = _rank_confidence_word(word)
        if rank is None or rank in words_by_rank:
            return []
        words_by_rank[rank] = word
    return [words_by_rank[rank] for rank in sorted(words_by_rank)]


def _number_levels(column: Column, levels: Sequence[str]) -> Floats:
    """Return each cell's level, from 1. If the column has codes, the levels may be those or their labels."""
    for cells in (replace(column, codes=None).to_levels(), column.to_levels()):
        indices = [find_label(text, levels) for text in cells.texts]
        if None not in indices:
            return np.array([*indices, np.nan], dtype=float)[cells.codes] + 1
    mask = cells.mask_cells([index is None for index in indices])
    unknown = [text for text, index in zip(cells.texts, indices, strict=True) if index is None]
    message = (
        f"Column {column.locate(mask)} holds {format_quoted(unknown, 3)}, which confidence_levels lacks."
    )
    raise InputError(column.make_problem(f"{message} Add it in its place, or clear the cell.", mask))


def _parse_confidence_numbers(column: Column) -> Floats:
    """Return the cells as numbers. A cell such as "4 - fairly sure" gives its number."""
    cells = column.to_levels()
    matches = [_NUMBERED_LEVEL.fullmatch(text) for text in cells.texts]
    if not column.codes and any(matches):
        rank_of_number = {}
        for match in filter(None, matches):
            rank = _rank_confidence_word(match[2])
            if rank is not None:
                rank_of_number[int(match[1])] = rank
        if rank_of_number and rank_of_number[min(rank_of_number)] > rank_of_number[max(rank_of_number)]:
            message = (
                f'In column "{column.name}" a higher number seems less sure: {format_quoted(cells.texts)}.'
            )
            raise InputError(column.make_problem(f"{message} {_STATE_THE_LEVELS}"))
        texts = [match[1] if match else text for match, text in zip(matches, cells.texts, strict=True)]
        column = column.derive(column.name, np.array([*texts, ""], dtype=object)[cells.codes])
    try:
        return column.to_numbers()
    except InputError:
        message = f'The order of {format_quoted(cells.texts)} in column "{column.name}" is not clear.'
        raise InputError(column.make_problem(f"{message} {_STATE_THE_LEVELS}")) from None


def _refuse_outlying_confidence(columns: Sequence[Column], values_by_column: Sequence[Floats]) -> None:
    """Refuse an infinite confidence, and a code such as 99 beside a short scale."""
    all_values = np.concatenate(values_by_column)
    levels = np.unique(all_values[~np.isnan(all_values)])
    has_code = len(levels) > 2 and levels[-1] in _CODES_FOR_NO_ANSWER and levels[-2] <= _SHORT_SCALE_TOP
    if has_code or np.isinf(levels).any():
        outlier = levels[0] if np.isinf(levels[0]) else levels[-1]
        message = (
            f'The confidence in "{columns[0].name}" has the value {outlier:g}, far beyond all others. If it '
            f"stands for no answer, clear those cells. Otherwise: {_STATE_THE_LEVELS}"
        )
        masks = [values == outlier for values in values_by_column]
        raise InputError(make_problem_for_cells(message, zip(columns, masks, strict=True)))


def _refuse_mixed_scales(values_by_column: Sequence[Floats]) -> None:
    """Refuse readers of whom one seems to give fractions, say, and another percentages."""
    filled = [values for values in values_by_column if not np.isnan(values).all()]
    if not filled:
        return
    lowest_max = min(np.nanmax(values) for values in filled)
    highest_median = max(np.nanmedian(values) for values in filled)
    if 0 < lowest_max < highest_median / _MAX_SCALE_RATIO:
        message = (
            f"One reader's confidence is never above {lowest_max:g}, and another's is usually "
            f"{highest_median:g}. All readers must use one scale."
        )
        raise InputError(message, option="reader_confidence")


def _code_durations(
    raters: Mapping[RaterColumns, Rater], units: RowGroups | None, log: Log
) -> tuple[dict[RaterColumns, Floats], TimeUnit]:
    """Return each reader's time for each case, and the unit of time."""
    columns = {reader: reader.duration for reader in raters if reader.duration is not None}
    row_values, time_unit = parse_durations(list(columns.values()))
    durations = {}
    for (reader, column), values in zip(columns.items(), row_values, strict=True):
        log.tally(
            Informs.WARNING,
            "A reading time of 0 is taken as not recorded",
            reader.title,
            values == 0,
            in_print="A reading time of 0 was taken as not recorded",
        )
        values = np.where(values > 0, values, np.nan)
        if units is not None:
            values = _sum_durations(column, values, units)
        was_read = raters[reader].given
        log.tally(
            Informs.NOTE,
            "No reading time, so left out of the measures that need it",
            reader.title,
            was_read & np.isnan(values),
            combined=True,
            in_print="Reads without a time have no part in the measures that need one",
        )
        durations[reader] = np.where(was_read, values, np.nan)
    return durations, time_unit


def _sum_durations(column: Column, values: Floats, units: RowGroups) -> Floats:
    """Return each unit's total. One read of an accession, copied beside each of its slides, counts once."""
    source_rows = np.arange(len(values)) if column.picks is None else column.picks
    reads = group_rows(units.group_of_row, source_rows)
    n_copies = np.bincount(reads.group_of_row)[reads.group_of_row]
    has_time = ~np.isnan(values)
    totals = np.bincount(units.group_of_row, np.where(has_time, values / n_copies, 0))
    return np.where(units.any(has_time), totals, np.nan)


def parse_durations(columns: Sequence[Column]) -> tuple[list[Floats], TimeUnit]:
    """Return each column's reading times as numbers, and their one unit, which is empty if not known."""
    values_by_column = []
    column_of_unit: dict[TimeUnit, str] = {}
    for column in columns:
        values, unit = _parse_duration_column(column)
        values_by_column.append(values)
        if not np.isnan(values).all():
            column_of_unit[unit] = column.name
    if len(column_of_unit) > 1:
        raise InputError(
            f"The reading times in {format_quoted(dict.fromkeys(column_of_unit.values()))} may be in "
            "different units. Write all in one way, and in one unit.",
            option="reading_time",
        )
    if _detect_minutes_stored_as_hours(columns):
        values_by_column = [values / 60 for values in values_by_column]
    return values_by_column, next(iter(column_of_unit), "")


def _parse_duration_column(column: Column) -> tuple[Floats, TimeUnit]:
    """Return the times and their unit. Plain numbers are in the unit that the column's name gives, if any."""
    cells = column.to_levels()
    unit: TimeUnit
    if re.search(r":|\d *[hms]", "\n".join(cells.texts)):
        starts_with_hours = _has_hours_in_name(column)
        seconds = [_parse_seconds(text, starts_with_hours) for text in cells.texts]
        values = np.array([*seconds, np.nan])[cells.codes]
        unit = "seconds"
    else:
        values = column.to_amounts()
        unit = next((word for word in get_args(TimeUnit) if word and has_word(column.name, word)), "")
    is_invalid = (cells.codes >= 0) & ~((values >= 0) & np.isfinite(values))
    invalid = dict.fromkeys(cells.texts[code] for code in cells.codes[is_invalid])
    remedy = "Write all as plain numbers, or all as 1:30 for a minute and a half."
    refuse_cells(
        column, is_invalid, f"must hold how long each read took, got {format_quoted(invalid, 3)}. {remedy}"
    )
    return values, unit


def _has_hours_in_name(column: Column) -> bool:
    return re.search(r"h\W?_?mm", column.name, re.IGNORECASE) is not None


def _parse_seconds(text: str, starts_with_hours: bool) -> float:
    """Return the seconds in 1:30, 0:01:30 or 90 s; NaN for anything else."""
    if text.count(":") == 1:
        text = f"{text}:00" if starts_with_hours else f"0:{text}"
    if not re.search("[:a-zA-Z]", text):  # pandas would take a bare number for nanoseconds
        return np.nan
    return float(pd.to_timedelta(text, errors="coerce").total_seconds())


def _detect_minutes_stored_as_hours(columns: Sequence[Column]) -> bool:
    """Return whether all times are 60 times too long, as Excel stores a typed 1:30 as 1:30:00.

    If all are whole minutes and the column's name does not settle it, raise an error.
    """
    texts = {text for column in columns for text in column.to_levels().texts}
    if len(texts) < _MIN_WHOLE_MINUTE_TIMES or not all(map(_WHOLE_MINUTES.search, texts)):
        return False
    first = columns[0]
    if _has_hours_in_name(first):
        return False
    if not re.search(r"m\W?_?ss", first.name, re.IGNORECASE):
        message = (
            f'Column "{first.name}" holds only whole minutes, such as "{min(texts)}". Excel stores minutes '
            "and seconds so if you type them as 1:30. End the column's name with (mm:ss) if that "
            "happened, and otherwise with (hh:mm)."
        )
        raise InputError(first.make_problem(message))
    return True


def group_readers(raters: Sequence[RaterColumns], options: Options, log: Log) -> dict[str, tuple[str, ...]]:
    """Return each group of the option `reader_groups` with its readers, by their names in the results."""
    if not options.reader_groups:
        return {}
    readers = [rater for rater in raters if rater.role == "reader"]
    if isinstance(options.reader_groups, dict):
        group_of_reader = _match_listed_groups(options.reader_groups, readers)
    else:
        group_of_reader = _read_group_columns(raters)
    if n_ungrouped := len(readers) - len(group_of_reader):
        log.note(
            Informs.WARNING,
            f"In no group of $readers: {format_count(n_ungrouped, '$reader')}, "
            "who still count in the average of all.",
            in_print=True,
        )
    return {
        group: tuple(reader.name for reader in readers if group_of_reader.get(reader.name) == group)
        for group in group_of_reader.values()
    }


def _match_listed_groups(
    groups: Mapping[str, Sequence[str]], readers: Sequence[RaterColumns]
) -> dict[str, str]:
    """Return each reader's group, from the members that the option lists."""
    names = [reader.private_name for reader in readers]
    group_of_reader: dict[str, str] = {}
    for typed_group, members in groups.items():
        group = clean_text(typed_group)
        for member in members:
            index = find_label(member, names)
            if index is None:
                raise InputError(
                    f'reader_groups names "{member}", but the readers are {format_quoted(names)}.'
                    + suggest_nearest(member, names)
                )
            first_group = group_of_reader.setdefault(readers[index].name, group)
            if not group or first_group != group:
                raise InputError(f'reader_groups must put "{member}" into one group, which has a name.')
    return group_of_reader


def _read_group_columns(raters: Sequence[RaterColumns]) -> dict[str, str]:
    """Return each reader's group, from the cells beside the reads, in order of the groups' names."""
    group_of_reader: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for rater in raters:
        if rater.group is None:
            continue
        for text in rater.group.to_levels().texts:
            group = spellings.setdefault(normalise_label(text), text)
            first_group = group_of_reader.setdefault(rater.unaided or rater.name, group)
            if first_group != group:
                message = (
                    f'Column "{rater.group.name}" puts the reader "{rater.private_name}" into both '
                    f'"{first_group}" and "{group}". A reader belongs to one group.'
                )
                raise InputError(rater.group.make_problem(message))
    return dict(sorted(group_of_reader.items(), key=lambda item: natural_sort_key(item[1])))


def note_unpaired_aid(cases: Cases, log: Log) -> None:
    """Warn if there are aided reads, but no reader read any case both with and without aid."""
    aided = cases.select_raters("aided")
    is_paired = any((reader.given & cases.get_rater(str(reader.unaided)).given).any() for reader in aided)
    if aided and not is_paired:
        log.note(
            Informs.WARNING,
            "No $reader read $a_case both without and with aid, so each way has its average, and there is no "
            "difference between them.",
            in_print=True,
        )


def find_aiding_model(cases: Cases, options: Options, log: Log) -> str | None:
    """Return the name of the model whose calls the aided readers saw, if it is known.

    With several models or runs, only the option `aided_by` can say.
    """
    if not cases.select_raters("aided"):
        if options.aided_by is not None:
            raise InputError("aided_by needs aided reads. Name them with the aided option.")
        return None
    models = cases.select_raters("model")
    if options.aided_by is not None:
        return resolve_label("model", options.aided_by, [model.name for model in models])
    if len(models) == 1 and not models[0].runs:
        return models[0].name
    if models:
        log.note(
            Informs.NOTE,
            "It was not stated whose calls the aided readers saw, so the effect of aid is not split by "
            "whether they were right.",
            "Name the model with aided_by. Of a model with runs, that takes the ensemble's calls.",
        )
    return None
