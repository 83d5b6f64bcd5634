"""Give a table of reads, or the export of a form, a row for each case and a column for each reader.

A table of reads has a row for each read. A form has a row for each reader and names the cases in its header,
and is first stacked into a table of reads.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from clineval.core.cases import Flags, Ints
from clineval.core.errors import Answer, InputError
from clineval.core.labels import fold_text, format_count, format_quoted, normalise_label
from clineval.core.options import Options
from clineval.inputs.asking import ask
from clineval.inputs.layout.arrange import find_row_of_each_case
from clineval.inputs.layout.columns import refuse_cells
from clineval.inputs.layout.readers import list_read_detail_names, list_reader_score_names
from clineval.inputs.layout.roles import get_ranked_columns
from clineval.inputs.layout.where import filter_rows, parse_conditions
from clineval.inputs.limits import MAX_CLASSES, MAX_RATERS
from clineval.inputs.log import Log
from clineval.inputs.names import has_word, is_named, list_patterns
from clineval.inputs.recognition.identifiers import find_key_candidates
from clineval.inputs.recognition.profile import list_searched_columns
from clineval.inputs.recognition.reads import (
    choose_confidence_and_time,
    find_condition,
    is_among,
    order_readers,
    rename_aided_reads,
)
from clineval.inputs.tables.column import Column, pick_row_per_group
from clineval.inputs.tables.splitting import name_later_choice
from clineval.inputs.tables.table import NamedTable, Table, match_column_names
from clineval.results.doubts import Informs

_RESPONDENT_HEADERS = ("name", "full name", "your name", "initials", "email", "email address")
_MAX_READERS_PER_CASE = 10  # a table with more rows for each case in its header is no form


@dataclass(frozen=True, eq=False)
class _PivotedReads:
    """A table of reads with a row for each case, and what the pivot learnt that the options must say."""

    table: Table
    readers: list[str]  # in the order in which they are numbered
    aided: dict[str, str]  # each reader's column of aided reads
    has_condition: bool
    has_later_choices: bool
    read_columns: list[str]  # that describe a read, and not a case
    unexplained: list[str]  # those of them that have no role yet
    case_selection: tuple[str, ...]  # the conditions of `where` that are still to be applied


def find_reader_column(table: Table, options: Options, is_form: bool = False) -> Column | None:
    """Return the column that says who read: the stated one, a conventional one, or a form's respondent."""
    if options.read_by and table.has(options.read_by):
        return table.column(options.read_by, "read_by")
    if (
        options.rater
        and (is_form or is_named(options.rater, "reader", "doctor"))
        and table.has(options.rater)
    ):
        return table.column(options.rater, "read_by")
    names = [name for name in table.names if is_named(name, "reader", "doctor")]
    if is_form:
        names += filter(table.has, _RESPONDENT_HEADERS)
    for name in names:
        if table.column(name).to_levels().texts:
            return table.column(name, "read_by")
    return None


def find_calls_column(
    file: NamedTable, table: Table, used: Iterable[str], options: Options, log: Log
) -> Column:
    """Return the column of a file of reads that holds the calls, by its name or its labels; or ask.

    `table` is the one whose labels the calls should have, and the `used` columns have other roles.
    """
    reads = file.table
    for name in (options.reads, options.predicted, *reads.find_conventional_names("predicted")):
        if name and reads.has(name):
            return reads.column(name, "reads")
    free = [
        column
        for column in list_searched_columns(reads)
        if column.name not in (*used, options.truth) and not has_word(column.name, "truth")
    ]
    classes = _collect_possible_classes(table)
    details = list_read_detail_names(reads, options) | {options.condition}
    candidates = [
        column.name for column in free if _have_diagnoses([column], classes) and column.name not in details
    ]
    if len(candidates) == 1:
        log.choose(options, reads=candidates[0])
        return reads.column(candidates[0], "reads")

    text = f"It is not clear which column of {file.file} holds the readers' calls."
    if not candidates:
        if options.reader_scores and (scores := list_reader_score_names(options.reader_scores, reads)):
            return reads.column(scores[0], "reader_scores")
        candidates = [column.name for column in free if not column.name.startswith("redcap_")]
        text += " If they are numbers, codes must say what they stand for."
    raise ask(text, "reads", *(Answer("the calls", {"reads": name}) for name in candidates))


def _collect_possible_classes(table: Table) -> set[str]:
    """Return the keys of all words that may name a class: in the cells, and in the columns' names."""
    keys = {normalise_label(part) for name in table.names for _, part in list_patterns(name)}
    for column in list_searched_columns(table):
        if column.holds_plain_values and not column.holds_fractions:
            texts = column.as_classes().to_levels().texts
            if len(texts) <= MAX_CLASSES:
                keys.update(map(normalise_label, texts))
    return {key for key in keys if not key.isdigit()}


def _have_diagnoses(columns: Iterable[Column], classes: set[str]) -> bool:
    """Return whether most of the filled cells of these columns name one of the classes."""
    n_filled = n_diagnoses = 0
    for column in columns:
        if column.holds_plain_values:
            labels = column.as_classes().to_levels()
            n_filled += labels.count_cells().sum()
            n_diagnoses += labels.mask_cells(
                [normalise_label(text) in classes for text in labels.texts]
            ).sum()
    return bool(2 * n_diagnoses > n_filled)


def convert_reads(
    file: NamedTable,
    case: Column,
    reader: Column,
    calls: Column,
    options: Options,
    log: Log,
    is_form: bool = False,
) -> tuple[NamedTable, Options]:
    """Return a file of reads with a row for each case, and the options as they apply to that table.

    `case`, `reader` and `calls` are its columns of those. `is_form` says that it was stacked from a form,
    so that every other column describes a read, and the readers keep their order.
    """
    pivoted = _pivot_reads(file, case, reader, calls, options, log, is_form)
    options = _choose_read_details(file.table, pivoted, options, log)
    _check_readers_names(file, pivoted)
    return file._replace(table=pivoted.table), _update_options(options, pivoted, reader.name, calls.name)


def _pivot_reads(
    file: NamedTable, case: Column, reader: Column, calls: Column, options: Options, log: Log, is_form: bool
) -> _PivotedReads:
    """Make one row for each case. The columns about a case stay, and a reader's calls carry the rest."""
    reads = file.table
    cases = case.to_levels()
    n_cases = len(cases.texts)
    case_of_row = np.where(
        cases.codes < 0, n_cases, cases.codes
    )  # blanks are one more case, which is dropped
    row_of_case, _ = pick_row_per_group(case, case_of_row)
    others = tuple(column for column in reads.columns if column.name not in (case.name, reader.name))
    later_choices = _find_later_choices(reads, calls, options)
    explained = list_read_detail_names(reads, options) | {column.name for column in (calls, *later_choices)}

    columns = [case.take(row_of_case[:n_cases])]
    read_columns = []
    for column in others:
        if not column.holds_plain_values:
            continue
        is_of_read = is_form or column.name in explained
        rows = None if is_of_read else _find_row_with_value(column, case_of_row, row_of_case)
        if rows is None:
            read_columns.append(column.name)
        else:
            columns.append(column.take(rows[:n_cases]))

    is_read, case_selection = _select_reads(reads, [*read_columns, reader.name], options, log)
    is_read &= calls.to_levels().codes >= 0
    searched = others if options.condition else list_searched_columns(Table(others, reads.rows))
    condition = find_condition(searched, case, reader, is_read, options, log)
    aided = options.aided
    if condition is not None:
        reader, aided = rename_aided_reads(reader, condition, is_read, options, log)
        explained.add(condition.name)

    raters = reader.to_levels()
    refuse_cells(case, is_read & (cases.codes < 0), "is blank, beside a call.")
    refuse_cells(reader, is_read & (raters.codes < 0), "is blank, beside a call.")
    names = [raters.texts[code] for code in pd.unique(raters.codes) if code in raters.codes[is_read]]
    if not 0 < len(names) <= MAX_RATERS:
        raise InputError(f"{file.file} must hold the calls of 1 to {MAX_RATERS} readers, got {len(names):,}.")
    aided_names = [name for name in names if name in aided.values()]
    readers = [name for name in names if name not in aided_names]
    if not is_form:
        readers = order_readers(readers, cases.texts)

    for name in (*readers, *aided_names):
        is_by_reader = is_read & (raters.codes == raters.texts.index(name))
        advice = f' for the reader "{name}", who must have one call for each case. Keep the one that counts.'
        rows = find_row_of_each_case(case, cases, case_of_row, is_by_reader, advice)[:n_cases]
        columns.append(replace(calls, name=name, of_read=others).take(rows))
        for rank, column in enumerate(later_choices, 2):
            columns.append(column.take(rows).with_name(name_later_choice(name, rank)))
    return _PivotedReads(
        table=Table(tuple(columns), reads.rows[row_of_case[:n_cases]]),
        readers=readers,
        aided=aided,
        has_condition=condition is not None,
        has_later_choices=bool(later_choices),
        read_columns=read_columns,
        unexplained=[name for name in read_columns if name not in explained],
        case_selection=case_selection,
    )


def _update_options(
    options: Options, pivoted: _PivotedReads, reader_column: str, calls_column: str
) -> Options:
    """Return the options with the readers of a pivoted table, and without what the pivot has used up."""
    # Those whom the options name may be a choice among this file's readers.
    is_a_choice = any(is_among(name, pivoted.readers) for name in options.readers)
    is_rater_used = options.rater and is_among(options.rater, [reader_column])
    changes: dict[str, Any] = {
        "readers": options.readers if is_a_choice else (*options.readers, *pivoted.readers),
        "aided": pivoted.aided,
        "where": pivoted.case_selection,
        "condition": None if pivoted.has_condition else options.condition,
        "rater": None if is_rater_used else options.rater,
        "ignore": tuple(name for name in options.ignore if not is_among(name, pivoted.read_columns)),
    }
    if pivoted.has_later_choices:
        ranked = get_ranked_columns(options)
        of_other_raters = {
            first: later for first, later in ranked.items() if not is_among(first, [calls_column])
        }
        changes["ranked"] = of_other_raters or None
    return options.model_copy(update=changes)


def _find_later_choices(reads: Table, calls: Column, options: Options) -> list[Column]:
    """Return the columns of the readers' second and later choices.

    The option ranked names one such column, or lists them under the name of the first.
    """
    if isinstance(options.ranked, str) and options.ranked.strip() in reads.names:
        return [reads.column(options.ranked, "ranked")]
    for first, later in get_ranked_columns(options).items():
        if is_among(first, [calls.name]):
            return [reads.column(name, "ranked") for name in later]
    return []


def _find_row_with_value(column: Column, case_of_row: Ints, row_of_case: Ints) -> Ints | None:
    """Return a row of each case that holds its value; None if the column differs between a case's reads.

    `row_of_case` has any row of each case.
    """
    # To compare all cells as labels is slow, and a table may have thousands of features. So try two first.
    raw_codes = pd.factorize(column.get_cells())[0]
    differing_rows = np.flatnonzero(raw_codes != raw_codes[row_of_case[case_of_row]])
    if not len(differing_rows):
        return row_of_case
    row = differing_rows[0]
    if len(column.take(np.array([row, row_of_case[case_of_row[row]]])).to_levels().texts) > 1:
        return None
    rows, disagrees = pick_row_per_group(column, case_of_row)
    return None if disagrees.any() else rows


def _select_reads(
    reads: Table, read_columns: list[str], options: Options, log: Log
) -> tuple[Flags, tuple[str, ...]]:
    """Flag the reads that `where` keeps, and return its other conditions, which are on the cases.

    A condition on the read, such as that it is complete, chooses among reads and not among cases.
    """
    on_reads: list[str] = []
    on_cases: list[str] = []
    for condition in parse_conditions(options.where):
        if is_among(condition.column, read_columns):
            on_reads += condition.texts
        else:
            on_cases += condition.texts
    numbered = Table(reads.columns, np.arange(len(reads)))
    scratch_log = Log()  # these rows are no cases, and do not belong in the flow
    is_kept = np.isin(numbered.rows, filter_rows(numbered, on_reads, scratch_log).rows)
    scratch_log.stop_on_problems()
    if not is_kept.all():
        text = f"The selection of reads excluded {format_count(int((~is_kept).sum()), 'read')}."
        log.note(Informs.NOTE, text, in_print=True)
    return is_kept, tuple(on_cases)


def _choose_read_details(reads: Table, pivoted: _PivotedReads, options: Options, log: Log) -> Options:
    """Choose the confidence and time among the columns about each read, and note those that are left over."""
    candidates = {name: [reads.column(name)] for name in pivoted.unexplained}
    options = choose_confidence_and_time(candidates, options, log)
    used = list_read_detail_names(reads, options)
    ignored = [name for name in options.ignore if is_among(name, pivoted.read_columns)]
    if unused := [name for name in candidates if name not in used and not is_among(name, ignored)]:
        log.note(
            Informs.NOTE,
            f"Not read from the table of reads: {format_count(len(unused), 'column')} about each read.",
            f"That is {format_quoted(unused)}. See the options for reader studies.",
        )
    return options


def _check_readers_names(file: NamedTable, pivoted: _PivotedReads) -> None:
    columns = pivoted.table.columns
    if len({normalise_label(column.name) for column in columns}) < len(columns):
        raise InputError(
            f"A reader in {file.file} has the name of a column: {format_quoted(pivoted.readers)}. Rename one."
        )


def find_form_pattern(table: Table, file: NamedTable, options: Options, log: Log) -> str | None:
    """Return the pattern of the headers that each ask for a diagnosis, if a file is a form about the table.

    Its {} stands for a case. Ask if several patterns could be that one.
    """
    cases = {fold_text(text) for labels in find_key_candidates(table).values() for text in labels.texts}
    if options.reads is not None:
        if "{}" not in options.reads:
            return None
        asked_cases = match_column_names(options.reads, file.table.names).values()
        return None if cases.isdisjoint(map(fold_text, asked_cases)) else options.reads

    columns_by_pattern = defaultdict(list)
    for column in file.table.columns:
        for pattern, part in list_patterns(column.name):
            if (
                fold_text(part) in cases
                and not column.holds_fractions
                and not has_word(column.name, "person")
            ):
                columns_by_pattern[pattern].append(column)
    too_few = max(2, len(file.table) / _MAX_READERS_PER_CASE)
    patterns = [pattern for pattern, columns in columns_by_pattern.items() if len(columns) > too_few]
    if patterns:
        classes = _collect_possible_classes(table)
        patterns = [pattern for pattern in patterns if _have_diagnoses(columns_by_pattern[pattern], classes)]
    if not patterns:
        return None
    if len(patterns) > 1:
        answers = (Answer("the calls", {"reads": pattern}) for pattern in patterns)
        raise ask(f"Several questions of the form in {file.file} hold diagnoses.", "reads", *answers)
    log.choose(options, reads=patterns[0])
    return patterns[0]


def convert_form(
    file: NamedTable, pattern: str, table: Table | None, options: Options, log: Log
) -> tuple[NamedTable, Options]:
    """Return a form with a row for each case and a column for each reader, and the options for that table.

    `pattern` fits the headers of the diagnoses. `table` is the one that the form is joined to, if any.
    """
    form = file.table
    respondent = find_reader_column(form, options, is_form=True)
    if not respondent:
        respondent = Column("row", np.array([f"row {row}" for row in form.rows], dtype=object), form.rows)
    case_of_header = match_column_names(pattern, [name for name in form.names if name != respondent.name])
    case_name = None
    if table is not None:
        case_name, case_of_header = _match_form_to_cases(form, case_of_header, table)
    elif pattern.strip() == "{}":
        message = "A form whose headers are bare identifiers must be joined to a table of its cases."
        raise InputError(message, option="reads")

    # The table of reads lists all respondents for the first case, then for the second, and so on.
    cases = list(case_of_header.values())
    form_rows = np.tile(np.arange(len(form)), len(cases))
    row_numbers = form.rows[form_rows]

    def stack_answers(name: str, headers: Iterable[str | None], option: str | None = None) -> Column:
        """Return the answers to one question about each case; blank where a case has no such header."""
        blank = ("",) * len(form)
        answers = [
            form.column(header, option).to_labels().decode() if header else blank for header in headers
        ]
        return Column(name, np.array(answers, dtype=object).ravel(), row_numbers, file.file)

    case_of_row = np.repeat(np.array(cases, dtype=object), len(form))
    case = Column(case_name or options.case or "case", case_of_row, row_numbers, file.file)
    reader = respondent.take(form_rows)
    calls = stack_answers(pattern, case_of_header, "reads")
    calls = replace(calls, file_codes=form.column(next(iter(case_of_header))).file_codes)
    columns = [case, reader, calls]
    stacked = {respondent.name, case.name, *case_of_header}
    for other_pattern, header_of_case in _find_other_questions(form, case_of_header).items():
        columns.append(stack_answers(other_pattern, map(header_of_case.get, cases)))
        stacked.update(header_of_case.values())
    columns += [column.take(form_rows) for column in form.columns if column.name not in stacked]
    reads = file._replace(table=Table(tuple(columns), row_numbers))
    return convert_reads(reads, case, reader, calls, options, log, is_form=True)


def _match_form_to_cases(
    form: Table, case_of_header: dict[str, str], table: Table
) -> tuple[str, dict[str, str]]:
    """Return the table's column that has most of a form's cases, and the headers that ask about a case.

    A header counts if the table has its case, or if its answers are diagnoses as those of such headers are.
    """
    asked_cases = set(map(fold_text, case_of_header.values()))
    identifiers = {
        name: set(map(fold_text, labels.texts)) for name, labels in find_key_candidates(table).items()
    }
    case_name = max(identifiers, key=lambda name: len(identifiers[name] & asked_cases))
    known_headers = [
        header for header, case in case_of_header.items() if fold_text(case) in identifiers[case_name]
    ]
    classes: set[str] = set()
    for header in known_headers:
        classes.update(map(normalise_label, form.column(header).as_classes().to_levels().texts))
    return case_name, {
        header: case
        for header, case in case_of_header.items()
        if fold_text(case) in identifiers[case_name] or _have_diagnoses([form.column(header)], classes)
    }


def _find_other_questions(form: Table, case_of_header: dict[str, str]) -> dict[str, dict[str, str]]:
    """Return each pattern that most cases have beside that of their calls, with each case's header."""
    cases = {fold_text(case): case for case in case_of_header.values()}
    questions: dict[str, dict[str, str]] = defaultdict(dict)
    for header in form.names:
        if header in case_of_header:
            continue
        for pattern, part in list_patterns(header):
            if fold_text(part) in cases:
                questions[pattern][cases[fold_text(part)]] = header
    return {
        pattern: headers for pattern, headers in questions.items() if 2 * len(headers) > len(case_of_header)
    }
