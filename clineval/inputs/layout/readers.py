"""Look up each reader's columns: the calls, and the scores, confidence, time and group that go with them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from clineval.core.cases import Floats
from clineval.core.errors import InputError, Problem, suggest_nearest
from clineval.core.labels import find_label, format_quoted
from clineval.core.options import Options
from clineval.inputs.layout.columns import RaterColumns, ScoreColumns, find_score_columns
from clineval.inputs.layout.roles import resolve_column_names
from clineval.inputs.log import Log
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Table, match_column_names
from clineval.results.doubts import Informs

READER = "{reader}"  # in a pattern, stands for each reader's name
# The options that name columns of each reader, with the field of `RaterColumns` that each fills.
READER_COLUMN_OPTIONS = {
    "reader_confidence": "sureness",
    "reading_time": "duration",
    "reader_groups": "group",
    "reader_scores": "scores",
}
_EXAMPLES = {
    "reader_confidence": "a pattern such as {reader}_confidence, or READER=COLUMN for each",
    "reading_time": "a pattern such as {reader}_seconds, or READER=COLUMN for each",
    "reader_groups": "GROUP=READER for each",
    "reader_scores": "a pattern such as {reader}_p_{}, or CLASS={reader}_rating",
}

_Spec = str | Mapping[str, str]  # such an option's value: a name, a pattern, or columns by reader or class


def _get_specs(options: Options) -> dict[str, _Spec]:
    """Return the value of each option that names columns of the readers in this study."""
    specs = {}
    for option in READER_COLUMN_OPTIONS:
        spec = getattr(options, option)
        lists_members = option == "reader_groups" and not isinstance(spec, str)
        if spec and not lists_members:
            specs[option] = spec
    return specs


def _fill_pattern(pattern: str, reader_name: str) -> str:
    """Put a reader's name in place of {reader} or {}."""
    return re.sub(r"\{(reader)?\}", lambda _: reader_name, pattern)


def _fill_score_spec(spec: _Spec, reader_name: str) -> _Spec:
    """Put a reader's name into the value of `reader_scores`. In a pattern, {} stands for the class."""
    if isinstance(spec, str):
        return spec.replace(READER, reader_name)
    return {label: _fill_pattern(name, reader_name) for label, name in spec.items()}


def list_reader_score_names(spec: _Spec, table: Table) -> list[str]:
    """Return the names of the columns that a value of `reader_scores` fits; none if it does not fit."""
    try:
        return [column.name for _, column in find_score_columns(spec, table, (), "reader_scores")]
    except InputError:
        return []


def list_read_detail_names(table: Table, options: Options) -> set[str]:
    """Return the names of the columns that hold any reader's scores, confidence, time or group."""
    reader_names = options.reader_names
    names = []
    for option, spec in _get_specs(options).items():
        if option == "reader_scores":
            names += list_reader_score_names(spec, table)
            for reader_name in reader_names:
                names += list_reader_score_names(_fill_score_spec(spec, reader_name), table)
        elif isinstance(spec, str):
            names.append(spec)
            names += [_fill_pattern(spec, reader_name) for reader_name in reader_names]
        else:
            names += spec.values()
    return resolve_column_names(names, table)


def add_reader_columns(
    reader: RaterColumns, table: Table, options: Options, *, has_rows: bool
) -> RaterColumns:
    """Return the reader with the columns that are found by the reader's name.

    A reader who `has_rows` in a long table already has the columns that all its raters share.
    """
    name = reader.private_name
    is_only_reader = len(options.readers) + len(options.aided) == 1
    # The table in which a plain name, such as "confidence", can only mean this reader's column.
    reads = table if has_rows or is_only_reader else None
    if not has_rows and (table.has(name) or not options.reader_scores):
        calls = table.column(name, reader.option, "readers")
        reader = replace(reader, choices=(calls,))
        if calls.of_read:
            reads = Table(calls.of_read, table.rows)
    fields: dict[str, Any] = {}
    for option, spec in _get_specs(options).items():
        if option == "reader_scores":
            fields["scores"] = _find_scores(spec, name, reads, table)
        else:
            fields[READER_COLUMN_OPTIONS[option]] = _find_column(option, spec, name, reads, table)
    reader = replace(reader, **fields)
    if not reader.columns:
        table.column(name, reader.option, "readers")  # raises the usual error about a missing column
    if any(calls.values is column.values for calls in reader.choices for _, column in reader.scores):
        return replace(reader, choices=())  # the reader's own column holds ratings
    return reader


def _find_column(
    option: str, spec: _Spec, reader_name: str, reads: Table | None, table: Table
) -> Column | None:
    if not isinstance(spec, str):
        index = find_label(reader_name, list(spec))
        return None if index is None else table.column(list(spec.values())[index], option)
    if reads is not None and reads.has(spec):
        return reads.column(spec, option)
    name = _fill_pattern(spec, reader_name)
    return table.column(name, option) if name != spec and table.has(name) else None


def _find_scores(spec: _Spec, reader_name: str, reads: Table | None, table: Table) -> ScoreColumns:
    if reads is not None and list_reader_score_names(spec, reads):
        return find_score_columns(spec, reads, (), "reader_scores")
    filled = _fill_score_spec(spec, reader_name)
    if filled == spec or not list_reader_score_names(filled, table):
        return []
    text_columns = []
    if isinstance(filled, str) and "{}" in filled:
        # With the reader r1, the pattern r1_{} also fits r1_aided.
        text_columns = [
            name for name in match_column_names(filled, table.names) if not table.column(name).holds_numbers
        ]
    return find_score_columns(filled, table, text_columns, "reader_scores")


def drop_unused_reader_columns(raters: Sequence[RaterColumns], log: Log) -> tuple[RaterColumns, ...]:
    """Return the models, and then the readers with only the calls and scores that they filled in themselves.

    In a long table all raters share those columns. Each must already have one entry for each case.
    """
    models = [rater for rater in raters if rater.role == "model"]
    readers = [_drop_unused_columns(rater, models, log) for rater in raters if rater.role != "model"]
    return (*models, *readers)


def _drop_unused_columns(reader: RaterColumns, models: Sequence[RaterColumns], log: Log) -> RaterColumns:
    if not (reader.scores and reader.choices):
        return reader
    if not any(column.to_levels().texts for _, column in reader.scores):
        return replace(reader, scores=[])
    if any(_has_scores_of_model(reader, model) for model in models):
        log.note(
            Informs.NOTE,
            "The scores beside a reader's calls are a model's own, and were not taken for the reader's.",
        )
        return replace(reader, scores=[])
    return reader if reader.choices[0].to_levels().texts else replace(reader, choices=())


def _has_scores_of_model(reader: RaterColumns, model: RaterColumns) -> bool:
    """Return whether the scores beside a reader's reads repeat the model's, as a long table's may."""
    if [column.name for _, column in reader.scores] != [column.name for _, column in model.scores]:
        return False
    reader_scores, model_scores = _stack_scores(reader.scores), _stack_scores(model.scores)
    in_both = ~np.isnan(reader_scores + model_scores)
    return bool(in_both.any() and (reader_scores == model_scores)[in_both].all())


def _stack_scores(scores: ScoreColumns) -> Floats:
    """Return a matrix of cases by columns, with NaN for a column that holds no numbers."""
    columns = []
    for _, column in scores:
        numbers = column.to_numbers_or_none()
        columns.append(np.full(len(column), np.nan) if numbers is None else numbers)
    return np.column_stack(columns)


def check_reader_options(raters: Sequence[RaterColumns], table: Table, options: Options, log: Log) -> None:
    """Log a problem for each option that fits no reader's columns, and a note if it fits only some."""
    readers = [rater for rater in raters if rater.role != "model"]
    names = [reader.private_name for reader in readers]
    for option, spec in _get_specs(options).items():
        unknown = []
        if isinstance(spec, str):
            log.columns_used[option] = spec
        elif option == "reader_scores":  # its keys are classes, and not readers
            log.columns_used[option] = ", ".join(spec.values())
        else:
            unknown = [name for name in spec if find_label(name, names) is None]
        unmatched = [reader for reader in readers if not getattr(reader, READER_COLUMN_OPTIONS[option])]
        if unknown:
            message = f"{option} names {format_quoted(unknown)}, but the readers are {format_quoted(names)}."
            log.problems.append(Problem(message, option))
        elif len(unmatched) == len(readers):
            log.problems.append(_describe_unmatched_option(option, spec, readers, table))
        elif unmatched and option != "reader_groups":
            log.note(
                Informs.WARNING,
                f"The option {option} fits no column of {', '.join(reader.title for reader in unmatched)}.",
            )


def _describe_unmatched_option(
    option: str, spec: _Spec, readers: Sequence[RaterColumns], table: Table
) -> Problem:
    if not readers:
        return Problem(f"{option} needs readers. Name them with the readers option.", "readers")
    choices = [column for reader in readers for column in reader.choices]
    names_in_reads = dict.fromkeys(column.name for calls in choices for column in calls.of_read)
    names = list(names_in_reads) or table.names
    hint = suggest_nearest(spec, names) if isinstance(spec, str) and not table.has(spec) else ""
    return Problem(
        f"{option} fits no column of any reader.{hint} Name a column of the table of reads or, where each "
        f"reader has a column, give {_EXAMPLES[option]}. The columns are {format_quoted(names, 12)}.",
        option,
    )
