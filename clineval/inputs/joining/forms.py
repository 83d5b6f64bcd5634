"""The export of a form has a row for each reader, and names the cases in its header."""

from collections import defaultdict

import numpy as np

from clineval.errors import Answer, InputError
from clineval.inputs.joining.keys import identifiers
from clineval.inputs.joining.reads import by_reader, hold_diagnoses, labels_in, reader_column
from clineval.inputs.log import Log
from clineval.inputs.names import splits, suggests
from clineval.inputs.questions import question
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Named, Table, matching
from clineval.labels import counted, fold, label_key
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
            if fold(part) in cases and not column.holds_fractions and not suggests(column.name, "reader"):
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
    if others := len(form.names) - len(cases) - (who.name in form.names):
        log.note(f"Not read from the form, as holding no call: {counted(others, 'column')}.")
    asked, rows = [form.column(each, "reads") for each in cases], np.tile(form.rows, len(cases))
    of_row = np.repeat(np.array(list(cases.values()), dtype=object), len(form))
    cells = np.concatenate([np.array(each.labels().spelled_out(), dtype=object) for each in asked])
    key = Column(name or options.case or "case", of_row, rows, other.file)
    calls = Column("calls", cells, rows, other.file, file_codes=asked[0].file_codes)
    who = who.take(np.tile(np.arange(len(form)), len(cases)))
    reads = other._replace(table=Table((key, who, calls), rows))
    return by_reader(reads, key, who, calls, options, log, in_order_of_rows=True)


def _cases(form: Table, fitting: dict[str, str], table: Table | None) -> tuple[str | None, dict[str, str]]:
    """The table's column of cases, and each question's case: one of those, or any that holds diagnoses."""
    if table is None:
        return None, fitting
    known = {name: set(map(fold, found.texts)) for name, found in identifiers(table).items()}
    name = max(known, key=lambda each: len(known[each].intersection(map(fold, fitting.values()))))
    ours = [column for column, case in fitting.items() if fold(case) in known[name]]
    answers = {
        label_key(text) for column in ours for text in form.column(column).as_classes().distinct().texts
    }
    return name, {
        column: case
        for column, case in fitting.items()
        if column in ours or hold_diagnoses([form.column(column)], answers)
    }
