"""A table with a row for each read gets a row for each case, and a column for each reader."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from clineval.errors import Answer, InputError
from clineval.inputs.cases import Flags, Ints
from clineval.inputs.joining.conditions import by_condition, find_condition
from clineval.inputs.joining.numbering import in_order_of_numbers
from clineval.inputs.layout.columns import refuse_cells
from clineval.inputs.layout.long import rows_by_case
from clineval.inputs.layout.readers import named_for_reads, names_of_scores
from clineval.inputs.layout.roles import later_columns
from clineval.inputs.layout.where import conditions, filtered
from clineval.inputs.limits import MAX_CLASSES, MAX_RATERS
from clineval.inputs.log import Log
from clineval.inputs.names import has_word, is_named, splits
from clineval.inputs.questions import question
from clineval.inputs.recognition.profile import searched_names
from clineval.inputs.recognition.reads import with_confidence_and_time
from clineval.inputs.tables.cells import later_choice
from clineval.inputs.tables.column import Column, one_for_each
from clineval.inputs.tables.table import Named, Table
from clineval.labels import counted, find_label, label_key, quoted
from clineval.options import Options
from clineval.results.doubts import Informs


def _searched_columns(table: Table) -> list[Column]:
    names = set(searched_names(table))
    return [column for column in table.columns if column.name in names]


def labels_in(table: Table) -> set[str]:
    """All that may name a class: the texts of its cells, and the parts of its columns' names."""
    found = {label_key(part) for name in table.names for _, part in splits(name)}
    for column in _searched_columns(table):
        if column.holds_plain_values and not column.holds_fractions:
            texts = column.as_classes().distinct().texts
            found.update(map(label_key, texts if len(texts) <= MAX_CLASSES else ()))
    return {key for key in found if not key.isdigit()}


def hold_diagnoses(columns: Iterable[Column], known: set[str]) -> bool:
    found = [column.as_classes().distinct() for column in columns if column.holds_plain_values]
    among = sum(each.among([label_key(text) in known for text in each.texts]).sum() for each in found)
    return bool(2 * among > sum(each.counts().sum() for each in found))


def reader_column(table: Table, options: Options, also: Iterable[str] = ()) -> Column | None:
    """Return the column that says who read: the stated one, a conventional one, or one of `also`."""
    is_of_readers = options.rater and (also or is_named(options.rater, "reader", "doctor"))
    for name in (options.read_by, options.rater if is_of_readers else None):
        if name and table.has(name):
            return table.column(name, "read_by")
    named = [*(name for name in table.names if is_named(name, "reader", "doctor")), *filter(table.has, also)]
    filled = (name for name in named if table.column(name).distinct().texts)
    return next((table.column(name, "read_by") for name in filled), None)


def calls_column(other: Named, table: Table, taken: Iterable[str], options: Options, log: Log) -> Column:
    reads = other.table
    for name in (options.reads, options.predicted, *reads.conventional("predicted")):
        if name and reads.has(name):
            return reads.column(name, "reads")
    free = [each for each in _searched_columns(reads) if each.name not in (*taken, options.truth)]
    free = [each for each in free if not has_word(each.name, "truth")]
    known, described = labels_in(table), named_for_reads(reads, options) | {options.condition}
    found = [each.name for each in free if hold_diagnoses([each], known) and each.name not in described]
    if not found and options.reader_scores and (scores := names_of_scores(options.reader_scores, reads)):
        return reads.column(scores[0], "reader_scores")
    if len(found) == 1:
        return reads.column(str(log.choose(options, reads=found[0]).reads), "reads")
    names = found or [each.name for each in free if not each.name.startswith("redcap_")]
    text = f"It is not clear which column of {other.file} holds the readers' calls."
    advice = "" if found else " If they are numbers, codes must say what they stand for."
    raise question(text + advice, "reads", *(Answer("the calls", {"reads": name}) for name in names))


def _later_choices(reads: Table, calls: Column, options: Options) -> tuple[list[Column], Options]:
    """Return the columns of second and later choices, and the options with ranked left for other raters.

    The option ranked names one such column, or lists them under the name of the first.
    """
    listed = later_columns(options)
    names = next((listed[first] for first in listed if _is_on(first, [calls.name])), ())
    if isinstance(options.ranked, str) and options.ranked.strip() in reads.names:
        names = (options.ranked,)
    if names:
        rest = {first: later for first, later in listed.items() if not _is_on(first, [calls.name])}
        options = options.model_copy(update={"ranked": rest or None})
    return [reads.column(name, "ranked") for name in names], options


def by_reader(
    other: Named, key: Column, who: Column, calls: Column, options: Options, log: Log, is_form: bool = False
) -> tuple[Named, Options]:
    """Make one row for each case. Columns that describe the case stay, and a reader's calls keep the rest."""
    reads, cases = other.table, key.distinct()
    case_of = np.where(cases.codes < 0, len(cases.texts), cases.codes)
    others = [each for each in reads.columns if each.name not in (key.name, who.name)]
    later, options = _later_choices(reads, calls, options)
    named = named_for_reads(reads, options) | {each.name for each in (calls, *later)}
    any_row = one_for_each(key, case_of)[0]
    first = any_row[: len(cases.texts)]
    columns, of_read = [key.take(first)], []
    for column in (each for each in others if each.holds_plain_values):
        rows = None if is_form or column.name in named else _row_of_each_case(column, case_of, any_row)
        if rows is None:
            of_read.append(column.name)
        else:
            columns.append(column.take(rows[: len(first)]))
    made, where = _choose_reads(reads, [*of_read, who.name], options, log)
    made &= calls.distinct().codes >= 0
    candidates = others if options.condition else _searched_columns(Table(tuple(others), reads.rows))
    aided, condition = options.aided, find_condition(candidates, key, who, made, options, log)
    if condition is not None:
        who, aided = by_condition(who, condition, made, options, log)
        named.add(condition.name)
    people = who.distinct()
    refuse_cells(key, made & (cases.codes < 0), "is blank, beside a call.")
    refuse_cells(who, made & (people.codes < 0), "is blank, beside a call.")
    everyone = [people.texts[code] for code in pd.unique(people.codes) if code in people.codes[made]]
    if not 0 < (count := len(everyone)) <= MAX_RATERS:
        raise InputError(f"{other.file} must hold the calls of 1 to {MAX_RATERS} readers, got {count:,}.")
    readers = [name for name in everyone if name not in aided.values()]
    readers = readers if is_form else in_order_of_numbers(readers, cases.texts)
    for reader in (*readers, *(name for name in everyone if name in aided.values())):
        own = made & (people.codes == people.texts.index(reader))
        sequel = (
            f' for the reader "{reader}", who must have one call for each case. Keep the one that counts.'
        )
        places = rows_by_case(key, cases, case_of, own, sequel)[: len(first)]
        columns.append(replace(calls, name=reader, of_read=tuple(others)).take(places))
        for rank, column in enumerate(later, 2):
            columns.append(column.take(places).renamed(later_choice(reader, rank)))
    options = _use_further_columns(reads, of_read, named, options, log)
    # Those whom the options name may be a choice among this file's readers.
    chosen = any(_is_on(name, readers) for name in options.readers)
    changes = {
        "readers": options.readers if chosen else (*options.readers, *readers),
        "aided": aided,
        "where": where,
        "condition": options.condition if condition is None else None,
        "rater": None if options.rater and _is_on(options.rater, [who.name]) else options.rater,
    }
    if len({label_key(each.name) for each in columns}) < len(columns):
        raise InputError(f"A reader in {other.file} has the name of a column: {quoted(readers)}. Rename one.")
    return other._replace(table=Table(tuple(columns), reads.rows[first])), options.model_copy(update=changes)


def _is_on(name: str, columns: list[str]) -> bool:
    return find_label(name, columns) is not None


def _row_of_each_case(column: Column, case_of: Ints, any_row: Ints) -> Ints | None:
    """Return a row of each case that holds its value; None if the column differs between its reads."""
    # To compare all cells as labels is slow, and a table may have thousands of features. So try two first.
    raw = pd.factorize(column.cells())[0]
    if not len(odd := np.flatnonzero(raw != raw[any_row[case_of]])):
        return any_row
    if len(column.take(np.array([odd[0], any_row[case_of[odd[0]]]])).distinct().texts) > 1:
        return None
    rows, torn = one_for_each(column, case_of)
    return None if torn.any() else rows


def _use_further_columns(
    reads: Table, of_read: list[str], named: set[str], options: Options, log: Log
) -> Options:
    """Find the confidence and time among the columns about each read, and note those that are left over."""
    about = {name: [reads.column(name)] for name in of_read if name not in named}
    options = with_confidence_and_time(about, options, log)
    ignored, used = (
        [name for name in options.ignore if _is_on(name, of_read)],
        named_for_reads(reads, options),
    )
    if unused := [name for name in about if name not in used and not _is_on(name, ignored)]:
        log.note(
            Informs.NOTE,
            f"Not read from the table of reads: {counted(len(unused), 'column')} about each read.",
            f"That is {quoted(unused)}. See the options for reader studies.",
        )
    return options.model_copy(
        update={"ignore": tuple(name for name in options.ignore if name not in ignored)}
    )


def _choose_reads(
    reads: Table, of_read: list[str], options: Options, log: Log
) -> tuple[Flags, tuple[str, ...]]:
    """Flag the reads that `where` keeps, and return its other conditions, which are on the cases.

    A condition on the read, such as that it is complete, chooses among reads and not among cases.
    """
    on_reads: list[str] = []
    on_cases: list[str] = []
    for each in conditions(options.where):
        (on_reads if _is_on(each.column, of_read) else on_cases).extend(each.texts)
    numbered, own = Table(reads.columns, np.arange(len(reads))), Log()
    kept = np.isin(numbered.rows, filtered(numbered, on_reads, own).rows)
    own.stop_on_problems()
    if not kept.all():
        text = f"The selection of reads excluded {counted(int((~kept).sum()), 'read')}."
        log.note(Informs.NOTE, text, in_print=True)
    return kept, tuple(on_cases)
