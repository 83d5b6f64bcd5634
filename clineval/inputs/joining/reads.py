"""A table with a row for each read gets a row for each case, and a column for each reader."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from clineval.errors import Answer, InputError
from clineval.inputs.cases import Flags
from clineval.inputs.joining.conditions import (
    by_condition,
    may_be_conditions,
    plain_sides,
    unpaired_condition,
)
from clineval.inputs.joining.numbering import in_order_of_numbers
from clineval.inputs.layout.readers import named_for_reads, names_of_scores
from clineval.inputs.layout.where import conditions, filtered
from clineval.inputs.limits import MAX_CLASSES, MAX_RATERS
from clineval.inputs.log import Log
from clineval.inputs.names import has_word, is_named, splits
from clineval.inputs.questions import question
from clineval.inputs.recognition.reads import with_confidence_and_time
from clineval.inputs.tables.cells import later_choice
from clineval.inputs.tables.column import BLANK, Column, Labels, one_for_each, repeated
from clineval.inputs.tables.table import Named, Table
from clineval.labels import counted, find_label, label_key, quoted
from clineval.options import Options
from clineval.results.doubts import Informs


def labels_in(table: Table) -> set[str]:
    """All that may name a class: the texts of its cells, and the parts of its columns' names."""
    found = {label_key(part) for name in table.names for _, part in splits(name)}
    for column in table.columns:
        if column.holds_plain_values and not column.holds_fractions:
            texts = column.as_classes().distinct().texts
            found.update(map(label_key, texts if len(texts) <= MAX_CLASSES else ()))
    return {key for key in found if not key.isdigit()}


def hold_diagnoses(columns: Iterable[Column], known: set[str]) -> bool:
    found = [column.as_classes().distinct() for column in columns if column.holds_plain_values]
    among = sum(each.among([label_key(text) in known for text in each.texts]).sum() for each in found)
    return bool(2 * among > sum(each.counts().sum() for each in found))


def reader_column(table: Table, options: Options, also: Iterable[str] = ()) -> Column | None:
    for name in (options.read_by, options.rater):
        if (
            name
            and table.has(name)
            and (name == options.read_by or also or is_named(name, "reader", "doctor"))
        ):
            return table.column(name, "read_by")
    named = [*(name for name in table.names if is_named(name, "reader", "doctor")), *filter(table.has, also)]
    return next(
        (table.column(name, "read_by") for name in named if table.column(name).distinct().texts), None
    )


def calls_column(other: Named, table: Table, taken: Iterable[str], options: Options, log: Log) -> Column:
    reads = other.table
    for name in (options.reads, options.predicted, *reads.conventional("predicted")):
        if name and reads.has(name):
            return reads.column(name, "reads")
    free = [
        each
        for each in reads.columns
        if each.name not in (*taken, options.truth) and not has_word(each.name, "truth")
    ]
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


def _condition(
    columns: Sequence[Column], key: Column, who: Column, made: Flags, options: Options, log: Log
) -> Column | None:
    """The stated one; one whose words leave no doubt; or a question, if it parts two calls on a case."""
    if options.condition:
        place = find_label(options.condition, [each.name for each in columns])
        return None if place is None else replace(columns[place], option="condition")

    def repeats(*parts: Column) -> bool:
        codes = np.column_stack([each.distinct().codes[made] for each in parts])
        return bool(pd.DataFrame(codes).duplicated().any())

    found = [each for each in may_be_conditions(columns, options) if not repeats(key, who, each)]
    if len(plain := [each for each in found if plain_sides(each.name, each.distinct().texts)]) == 1:
        if not repeats(key, who):
            raise unpaired_condition(plain[0].name, options)
        log.choose(options, condition=plain[0].name)
        return plain[0]
    if found and repeats(key, who):
        answers = [Answer("it says whether a read was aided", {"condition": each.name}) for each in found]
        one = {"where": (*options.where, f"{found[0].name}={found[0].distinct().texts[0]}")}
        text = f"A reader has two calls on a case, which differ in {quoted(each.name for each in found)}."
        raise question(text, "condition", *answers, Answer("one of them alone", one))
    return None


def _later_choices(reads: Table, calls: Column, options: Options) -> list[Column]:
    """The option ranked names one such column, or lists them under the name of the first."""
    if isinstance(options.ranked, str):
        return [reads.column(options.ranked, "ranked")] if options.ranked.strip() in reads.names else []
    listed = (names for first, names in (options.ranked or {}).items() if _is_on(first, [calls.name]))
    return [reads.column(name, "ranked") for name in next(listed, ())]


def _for_other_raters(ranked: object, calls: Column) -> dict[str, tuple[str, ...]] | None:
    listed = ranked if isinstance(ranked, dict) else {}
    return {first: names for first, names in listed.items() if not _is_on(first, [calls.name])} or None


def by_reader(
    other: Named,
    key: Column,
    who: Column,
    calls: Column,
    options: Options,
    log: Log,
    *,
    is_form: bool = False,
) -> tuple[Named, Options]:
    """One row for each case. Columns that describe the case stay, and a reader's calls keep the rest."""
    cases = key.distinct()
    case_of = np.where(cases.codes < 0, len(cases.texts), cases.codes)
    others = [each for each in other.table.columns if each.name not in (key.name, who.name)]
    later = _later_choices(other.table, calls, options)
    named = named_for_reads(other.table, options) | {each.name for each in (calls, *later)}
    of_case = {each.name: one_for_each(each, case_of) for each in others if each.holds_plain_values}
    of_read = [name for name, (_, torn) in of_case.items() if torn.any() or is_form or name in named]
    made = calls.distinct().codes >= 0
    made &= _kept_by_where(other.table, [*of_read, who.name], options, log)
    aided, condition = options.aided, _condition(others, key, who, made, options, log)
    if condition is not None:
        who, aided = by_condition(who, condition, made, options, log)
    people = who.distinct()
    for column, found in ((key, cases), (who, people)):
        if (blank := made & (found.codes < 0)).any():
            raise InputError(column.problem(f"Column {column.locate(blank)} is blank, beside a call.", blank))
    readers = [
        people.texts[code] for code in dict.fromkeys(people.codes.tolist()) if code in people.codes[made]
    ]
    with_aid = [name for name in readers if name in aided.values()]
    readers = [name for name in readers if name not in with_aid]
    readers = readers if is_form else in_order_of_numbers(readers, cases.texts)
    if not 0 < (count := len(readers) + len(with_aid)) <= MAX_RATERS:
        raise InputError(f"{other.file} must hold the calls of 1 to {MAX_RATERS} readers, got {count:,}.")
    first = one_for_each(key, case_of)[0][: len(cases.texts)]
    columns = [key.take(first)]
    columns += [
        each.take(of_case[each.name][0][: len(first)])
        for each in others
        if each.name in of_case.keys() - set(of_read)
    ]
    for reader in (*readers, *with_aid):
        own = made & (people.codes == people.texts.index(reader))
        sequel = (
            f' for the reader "{reader}", who must have one call for each case. Keep the one that counts.'
        )
        if repeats := repeated(key, Labels(cases.texts, np.where(own, cases.codes, BLANK)), sequel):
            raise InputError(repeats)
        places = np.full(len(first), BLANK)
        places[case_of[own]] = np.flatnonzero(own)
        columns.append(replace(calls, of_read=tuple(others)).take(places).renamed(reader))
        columns += [
            each.take(places).renamed(later_choice(reader, rank)) for rank, each in enumerate(later, 2)
        ]
    about = {name: [other.table.column(name)] for name in of_read if name not in named}
    options = with_confidence_and_time(about, options, log)
    ignored = [name for name in options.ignore if _is_on(name, of_read)]
    used = {*named_for_reads(other.table, options), *([] if condition is None else [condition.name])}
    if unused := [name for name in about if name not in used and not _is_on(name, ignored)]:
        log.note(
            Informs.NOTE,
            f"Not read from the table of reads: {counted(len(unused), 'column')} about each read.",
            f"That is {quoted(unused)}. See the options for reader studies.",
        )
    # Those whom the options name may be a choice among this file's readers.
    chosen = any(find_label(name, readers) is not None for name in options.readers)
    changes = {
        "readers": options.readers if chosen else (*options.readers, *readers),
        "aided": aided,
        "ranked": _for_other_raters(options.ranked, calls) if later else options.ranked,
        "ignore": tuple(name for name in options.ignore if name not in ignored),
        "condition": options.condition if condition is None else None,
        "where": tuple(
            text
            for each in conditions(options.where)
            if not _is_on(each.column, [*of_read, who.name])
            for text in each.texts
        ),
        "rater": None if options.rater and _is_on(options.rater, [who.name]) else options.rater,
    }
    if len({label_key(each.name) for each in columns}) < len(columns):
        raise InputError(f"A reader in {other.file} has the name of a column: {quoted(readers)}. Rename one.")
    return other._replace(table=Table(tuple(columns), other.table.rows[first])), options.model_copy(
        update=changes
    )


def _is_on(name: str, columns: list[str]) -> bool:
    return find_label(name, columns) is not None


def _kept_by_where(reads: Table, of_read: list[str], options: Options, log: Log) -> np.ndarray:
    """A condition on the read, such as that it is complete, chooses among reads and not among cases."""
    where = [
        text for each in conditions(options.where) if _is_on(each.column, of_read) for text in each.texts
    ]
    numbered, own = Table(reads.columns, np.arange(len(reads))), Log()
    kept = np.isin(numbered.rows, filtered(numbered, where, own).rows)
    own.stop_on_problems()
    if not kept.all():
        log.note(
            Informs.NOTE,
            f"Left out by a condition on the reads: {counted(int((~kept).sum()), 'read')}.",
            in_print=f"The selection of reads excluded {counted(int((~kept).sum()), 'read')}.",
        )
    return kept
