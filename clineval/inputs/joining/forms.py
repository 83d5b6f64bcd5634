"""The export of a form has a row for each reader, and names the cases in its header."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from clineval.errors import Answer, InputError
from clineval.inputs.joining.keys import identifiers
from clineval.inputs.joining.reads import by_reader, hold_diagnoses, labels_in, reader_column
from clineval.inputs.log import Log
from clineval.inputs.names import has_word, splits
from clineval.inputs.questions import question
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Named, Table, matching
from clineval.labels import fold, label_key
from clineval.options import Options

_RESPONDENT = ("name", "full name", "your name", "initials", "email", "email address")


def form_pattern(table: Table, other: Named, options: Options, log: Log) -> str | None:
    """Of the columns that each ask for one case's diagnosis, if the file is a form about these cases."""
    cases = {fold(text) for found in identifiers(table).values() for text in found.texts}
    if options.reads is not None:
        fitting = matching(options.reads, other.table.names) if "{}" in options.reads else {}
        return options.reads if not cases.isdisjoint(map(fold, fitting.values())) else None
    asked = defaultdict(list)
    for column in other.table.columns:
        for pattern, part in splits(column.name):
            if fold(part) in cases and not column.holds_fractions and not has_word(column.name, "person"):
                asked[pattern].append(column)
    patterns = [pattern for pattern, columns in asked.items() if len(columns) > max(2, len(other.table) / 10)]
    known = labels_in(table) if patterns else set()
    patterns = [pattern for pattern in patterns if hold_diagnoses(asked[pattern], known)]
    if len(patterns) > 1:
        answers = (Answer("the calls", {"reads": pattern}) for pattern in patterns)
        raise question(f"Several questions of the form in {other.file} hold diagnoses.", "reads", *answers)
    return log.choose(options, reads=patterns[0]).reads if patterns else None


def from_form(
    other: Named, pattern: str, table: Table | None, options: Options, log: Log
) -> tuple[Named, Options]:
    """One row for each case, and a column for each reader. `table` is the one that the form is joined to."""
    form = other.table
    who = reader_column(form, options, _RESPONDENT)
    who = who or Column("row", np.array([f"row {row}" for row in form.rows], dtype=object), form.rows)
    name, cases = _cases(form, matching(pattern, [each for each in form.names if each != who.name]), table)
    if table is None and pattern.strip() == "{}":
        message = "A form whose headers are bare identifiers must be joined to a table of its cases."
        raise InputError(message, option="reads")
    rows = np.tile(form.rows, len(cases))
    of_row = np.repeat(np.array(list(cases.values()), dtype=object), len(form))
    key = Column(name or options.case or "case", of_row, rows, other.file)

    def stacked(title: str, headers: Iterable[str | None], option: str | None = None) -> Column:
        """One question of each case; blank where a case lacks it."""
        parts = [
            form.column(each, option).labels().spelled_out() if each else ("",) * len(form)
            for each in headers
        ]
        return Column(title, np.array(parts, dtype=object).ravel(), rows, other.file)

    calls = replace(stacked(pattern, cases, "reads"), file_codes=form.column(next(iter(cases))).file_codes)
    questions = _other_questions(form, cases)
    further = [stacked(title, map(headers.get, cases.values())) for title, headers in questions.items()]
    asked = {who.name, key.name, *cases, *(name for own in questions.values() for name in own.values())}
    each_case = np.tile(np.arange(len(form)), len(cases))
    of_reader = [each.take(each_case) for each in form.columns if each.name not in asked]
    who = who.take(each_case)
    reads = other._replace(table=Table((key, who, calls, *further, *of_reader), rows))
    return by_reader(reads, key, who, calls, options, log, is_form=True)


def _other_questions(form: Table, cases: dict[str, str]) -> dict[str, dict[str, str]]:
    """Each pattern that most cases have beside that of their calls, with each case's header."""
    known = {fold(case): case for case in cases.values()}
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for header in (each for each in form.names if each not in cases):
        for pattern, part in splits(header):
            if fold(part) in known:
                found[pattern][known[fold(part)]] = header
    return {pattern: headers for pattern, headers in found.items() if 2 * len(headers) > len(cases)}


def _cases(form: Table, fitting: dict[str, str], table: Table | None) -> tuple[str | None, dict[str, str]]:
    """The table's column of cases, and each question's case: one of those, or any that holds diagnoses."""
    if table is None:
        return None, fitting
    known = {name: set(map(fold, found.texts)) for name, found in identifiers(table).items()}
    name = max(known, key=lambda each: len(known[each].intersection(map(fold, fitting.values()))))
    ours = [form.column(header) for header, case in fitting.items() if fold(case) in known[name]]
    answers = {label_key(text) for column in ours for text in column.as_classes().distinct().texts}
    return name, {
        header: case
        for header, case in fitting.items()
        if fold(case) in known[name] or hold_diagnoses([form.column(header)], answers)
    }
