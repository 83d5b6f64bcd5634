"""Each reader's columns: the calls, and the scores, confidence, time and group that go with them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from clineval.errors import InputError, Problem, did_you_mean
from clineval.inputs.layout.columns import RaterColumns
from clineval.inputs.layout.roles import with_later_choices
from clineval.inputs.layout.score_columns import ScoreColumns, score_columns
from clineval.inputs.log import Log
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Table, matching
from clineval.labels import find_label, quoted
from clineval.options import Options
from clineval.results.doubts import Informs

READER = "{reader}"
_FIELDS = {"reader_confidence": "sureness", "reading_time": "duration", "reader_groups": "group"}
_EXAMPLES = {
    "reader_confidence": "a pattern such as {reader}_confidence, or READER=COLUMN for each",
    "reading_time": "a pattern such as {reader}_seconds, or READER=COLUMN for each",
    "reader_groups": "GROUP=READER for each",
    "reader_scores": "a pattern such as {reader}_p_{}, or CLASS={reader}_rating",
}


def _for_reader(text: str, reader: str) -> str:
    return re.sub(r"\{(reader)?\}", lambda _: reader, text)


def _scores_for_reader(wanted: str | Mapping[str, str], reader: str) -> str | dict[str, str]:
    """In a pattern of scores, {} stands for the class."""
    if isinstance(wanted, str):
        return wanted.replace(READER, reader)
    return {label: _for_reader(name, reader) for label, name in wanted.items()}


def _column_options(options: Options) -> Iterator[tuple[str, str | Mapping[str, str]]]:
    for option in _FIELDS:
        given = getattr(options, option)
        if given and (option != "reader_groups" or isinstance(given, str)):
            yield option, given


def names_of_scores(wanted: str | Mapping[str, str], table: Table) -> list[str]:
    try:
        return [column.name for _, column in score_columns(wanted, table, (), "reader_scores")]
    except InputError:
        return []


def named_for_reads(table: Table, options: Options) -> set[str]:
    """The columns that the options about reads name, for any reader."""
    people = options.reader_names
    names = []
    for _, given in _column_options(options):
        if isinstance(given, str):
            names += [given, *(_for_reader(given, each) for each in people)]
        else:
            names += given.values()
    if wanted := options.reader_scores:
        for each in [wanted, *(_scores_for_reader(wanted, reader) for reader in people)]:
            names += names_of_scores(each, table)
    return {table.names[place] for name in names if (place := find_label(name, table.names)) is not None}


def _one_column(
    option: str, given: str | Mapping[str, str], name: str, own: Table | None, table: Table
) -> Column | None:
    if not isinstance(given, str):
        place = find_label(name, list(given))
        return None if place is None else table.column(list(given.values())[place], option)
    if own is not None and own.has(given):
        return own.column(given, option)
    named = _for_reader(given, name)
    return table.column(named, option) if named != given and table.has(named) else None


def _scores(wanted: str | Mapping[str, str], name: str, own: Table | None, table: Table) -> ScoreColumns:
    if own is not None and names_of_scores(wanted, own):
        return score_columns(wanted, own, (), "reader_scores")
    named = _scores_for_reader(wanted, name)
    if named == wanted or not names_of_scores(named, table):
        return []
    # With the reader r1, the pattern r1_{} also fits r1_aided and r1_seconds.
    taken = matching(named, table.names) if isinstance(named, str) and "{}" in named else {}
    return score_columns(
        named, table, [each for each in taken if not table.column(each).holds_numbers], "reader_scores"
    )


def with_own_columns(rater: RaterColumns, table: Table, options: Options, *, has_rows: bool) -> RaterColumns:
    """Add the columns that are found by the rater's name: a reader's own, and anyone's later choices.

    A reader who `has_rows` in a long table comes with the columns that all its raters share.
    """
    if rater.role != "model":
        rater = _with_reads(rater, table, options, has_rows)
    return with_later_choices(rater, table, options)


def _with_reads(reader: RaterColumns, table: Table, options: Options, has_rows: bool) -> RaterColumns:
    name = reader.private_name
    own = table if has_rows or len(options.readers) + len(options.aided) == 1 else None
    if not has_rows and (table.has(name) or not options.reader_scores):
        calls = table.column(name, reader.option, "readers")
        reader = replace(reader, choices=(calls,))
        own = Table(calls.of_read, table.rows) if calls.of_read else own
    columns: dict[str, Any] = {
        _FIELDS[option]: _one_column(option, given, name, own, table)
        for option, given in _column_options(options)
    }
    reader = replace(reader, **columns)
    if options.reader_scores:
        reader = replace(reader, scores=_scores(options.reader_scores, name, own, table))
    if not reader.columns:
        table.column(name, reader.option, "readers")
    if any(calls.values is column.values for calls in reader.choices for _, column in reader.scores):
        return replace(reader, choices=())  # the reader's own column holds ratings
    return reader


def _numbers(scores: ScoreColumns) -> np.ndarray:
    found = (column.numbers_or_none() for _, column in scores)
    return np.column_stack([np.full(len(scores[0][1]), np.nan) if each is None else each for each in found])


def _repeats(reader: RaterColumns, model: RaterColumns) -> bool:
    """A long table may have the model's scores again beside each read."""
    if [column.name for _, column in reader.scores] != [column.name for _, column in model.scores]:
        return False
    own, theirs = _numbers(reader.scores), _numbers(model.scores)
    both = ~np.isnan(own + theirs)
    return bool(both.any() and (own == theirs)[both].all())


def _settled(reader: RaterColumns, models: Sequence[RaterColumns], log: Log) -> RaterColumns:
    """Of the columns that all rows share, a reader has those that the reader filled in."""
    if not (reader.scores and reader.choices):
        return reader
    if not any(column.distinct().texts for _, column in reader.scores):
        return replace(reader, scores=[])
    if any(_repeats(reader, model) for model in models):
        log.note(
            Informs.NOTE,
            "The scores beside a reader's calls are a model's own, and were not taken for the reader's.",
        )
        return replace(reader, scores=[])
    return reader if reader.choices[0].distinct().texts else replace(reader, choices=())


def _lacking(option: str, readers: Sequence[RaterColumns], table: Table, options: Options) -> Problem:
    given = getattr(options, option)
    if not readers:
        return Problem(f"{option} needs readers. Name them with the readers option.", "readers")
    about_reads = [each.name for reader in readers for calls in reader.choices for each in calls.of_read]
    names = list(dict.fromkeys(about_reads)) or table.names
    hint = did_you_mean(given, names) if isinstance(given, str) and not table.has(given) else ""
    return Problem(
        f"{option} fits no column of any reader.{hint} Name a column of the table of reads or, where each "
        f"reader has a column, give {_EXAMPLES[option]}. The columns are {quoted(names, 12)}.",
        option,
    )


def checked_readers(
    raters: Sequence[RaterColumns], table: Table, options: Options, log: Log
) -> tuple[RaterColumns, ...]:
    """Once each has one entry for each case. An option must fit some reader, and a note names the others."""
    models = [each for each in raters if each.role == "model"]
    readers = [_settled(each, models, log) for each in raters if each.role != "model"]
    asked = {option: _FIELDS[option] for option, _ in _column_options(options)}
    for option, field in (asked | ({"reader_scores": "scores"} if options.reader_scores else {})).items():
        given, names = getattr(options, option), [each.private_name for each in readers]
        without = [each for each in readers if not getattr(each, field)]
        strays = [key for key in given if find_label(key, names) is None] if isinstance(given, dict) else []
        if strays and option != "reader_scores":
            message = f"{option} names {quoted(strays)}, but the readers are {quoted(names)}."
            log.problems.append(Problem(message, option))
        elif len(without) == len(readers):
            log.problems.append(_lacking(option, readers, table, options))
        elif without and option != "reader_groups":
            log.note(
                Informs.WARNING,
                f"The option {option} fits no column of {', '.join(rater.title for rater in without)}.",
            )
        if isinstance(given, str) or option == "reader_scores":
            log.columns_used[option] = given if isinstance(given, str) else ", ".join(given.values())
    return (*models, *readers)
