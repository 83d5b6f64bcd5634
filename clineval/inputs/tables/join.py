"""Join further tables on the case, counting the unmatched on both sides and multiplying no row."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clineval.errors import InputError, about
from clineval.inputs.cases import Ints
from clineval.inputs.log import Log
from clineval.inputs.tables.column import BLANK, Column, Labels, repeated
from clineval.inputs.tables.table import CONVENTIONAL, Table
from clineval.labels import counted, find_label, fold, label_key, quoted, tidy
from clineval.options import Options


class Named(NamedTuple):
    table: Table
    stem: str  # the file's name without its ending, which may name a reader
    file: str


def joined(first: Named, others: Sequence[Named], options: Options, log: Log) -> tuple[Table, Options]:
    """Every row of every table. The options come back with each reader's file as a reader."""
    with about("readers"):
        files, options = _name_readers([_marked(each) for each in (first, *others)], options)
    table = files[0].table
    for number, other in enumerate(files[1:], 1):
        with log.collecting("join"):
            table = _join_one(table, other, f"joined table {number}", options, log)
    log.stop_on_problems()
    return table, options


def _marked(named: Named) -> Named:
    columns = tuple(replace(column, file=named.file) for column in named.table.columns)
    return named._replace(table=Table(columns, named.table.rows))


def _called(named: Named, calls: Column, reader: str) -> Named:
    columns = tuple(
        replace(each, name=reader) if each.name == calls.name else each for each in named.table.columns
    )
    return named._replace(table=Table(columns, named.table.rows))


def _name_readers(files: list[Named], options: Options) -> tuple[list[Named], Options]:
    """Where each reader has a file, name its column of calls after the file."""
    readers: list[str] = []
    for name in options.readers:
        holders = [place for place, each in enumerate(files) if each.table.has(name)]
        if len(holders) < 2:
            readers.append(name)
            continue
        # In the first table the same name may be the reference's or the model's column.
        other_use = (options.truth, options.predicted, *CONVENTIONAL["truth"], *CONVENTIONAL["predicted"])
        first_is_reader = label_key(name) not in {label_key(use) for use in other_use if use}
        for place in holders if first_is_reader else [place for place in holders if place]:
            files[place] = _called(files[place], files[place].table.column(name), tidy(files[place].stem))
            readers.append(files[place].stem)
    if len(set(readers)) < len(readers):
        raise InputError(f"Each reader's file must have a name of its own, got {quoted(readers)}.")
    stems = [each.stem for each in files]
    for name in dict.fromkeys([*readers, *options.aided, *options.aided.values()]):
        found = find_label(name, stems)
        if found is not None and not files[found].table.has(name):
            files[found] = _called(files[found], _calls_column(files[found], options), tidy(name))
    return files, options.model_copy(update={"readers": tuple(readers)})


def _calls_column(named: Named, options: Options) -> Column:
    table = named.table
    keys = [table.column(name).name for name in (options.case, options.patient) if name and table.has(name)]
    rest = [
        name for name in table.names if name not in (*keys, *table.conventional("patient")) and name[0] != "("
    ]
    like_the_model = [options.predicted] if options.predicted and table.has(options.predicted) else []
    for names in (like_the_model, table.conventional("predicted"), rest):
        if len(names) == 1:
            return table.column(names[0])
    raise InputError(
        f"It is not clear which of {quoted(rest)} holds the calls in {named.file}. "
        "Give that column's name as readers: each file that has it is then one reader."
    )


def _key_columns(table: Table, other: Named, options: Options) -> tuple[Column, Column]:
    """The case; or the patient, for a file that has one row for each."""
    patient = (
        table.for_option("patient", options.patient)
        if not options.patient or table.has(options.patient)
        else None
    )
    for name in (options.case, patient and patient.name):
        if name and table.has(name) and other.table.has(name):
            return table.column(name), other.table.column(name)
    if options.case:
        table.column(options.case, "case")
        other.table.column(options.case, "case", f"case in {other.file}")
    shared = [name for name in table.names if other.table.has(name)]
    raise InputError(
        f"To join {other.file}, name the column that identifies a case in both files, with the case option. "
        + (f"Both have {quoted(shared)}." if shared else "They share no column name yet."),
        option="case",
    )


def _match(ours: Labels, theirs: Labels) -> tuple[Ints, int]:
    """For each of our identifiers the place of theirs, and how many match only without leading zeros."""
    our_keys = [fold(text) for text in ours.texts]
    unmatched = {fold(text): place for place, text in enumerate(theirs.texts)}
    match = np.array([unmatched.pop(key, BLANK) for key in our_keys], dtype=np.int64)
    # Excel turns 007 into 7. That is safe to undo only where neither file has both.
    ours_bare = Counter(key.lstrip("0") for key in our_keys if key.isdigit())
    theirs_bare = Counter(text.lstrip("0") for text in theirs.texts if text.isdigit())
    by_number = {key.lstrip("0"): place for key, place in unmatched.items() if key.isdigit()}
    exact = np.count_nonzero(match >= 0)
    for place in np.flatnonzero(match < 0):
        bare = our_keys[place].lstrip("0")
        if ours_bare[bare] == theirs_bare[bare] == 1:
            match[place] = by_number.get(bare, BLANK)
    return match, int(np.count_nonzero(match >= 0) - exact)


def _join_one(table: Table, other: Named, role: str, options: Options, log: Log) -> Table:
    our_key, their_key = _key_columns(table, other, options)
    ours, theirs = our_key.distinct(), their_key.distinct()
    if repeats := repeated(
        their_key,
        theirs,
        ", so joining would multiply rows. Keep one row for each, or, if the file is meant to "
        "have several, give it as the table and join the other to it.",
    ):
        raise InputError(repeats)
    match, without_zeros = _match(ours, theirs)
    if not (match >= 0).any():
        raise InputError(
            f'No identifier in "{their_key.name}" of {other.file} ({quoted(theirs.texts, 3)}) is in the '
            f"table ({quoted(ours.texts, 3)}). Spell them alike in both files.",
            column=their_key.name,
        )
    row_of = np.full(len(theirs.texts) + 1, BLANK)
    row_of[theirs.codes[theirs.codes >= 0]] = np.flatnonzero(theirs.codes >= 0)
    partner = row_of[ours.recode(match)]
    extra = np.setdiff1d(np.arange(len(other.table)), partner)
    if without_zeros:
        log.note(f"In {role}, {counted(without_zeros, 'identifier')} matched only without leading zeros.")
    alone = int(np.count_nonzero(partner < 0))
    (log.warn if alone or len(extra) else log.note)(
        f"Of {counted(len(table), 'row')}, {alone:,} had no match in {role}. "
        f"Of its own {counted(len(other.table), 'row')}, {len(extra):,} had no match."
    )
    our_places = np.concatenate([np.arange(len(table)), np.full(len(extra), BLANK)])
    their_places = np.concatenate([partner, extra])
    rows = np.concatenate([table.rows, other.table.rows[extra]])
    identifiers = np.array(
        [*ours.spelled_out(), *theirs._replace(codes=theirs.codes[extra]).spelled_out()], dtype=object
    )
    columns = (
        Column(our_key.name, identifiers, rows, our_key.file),
        *(column.take(our_places) for column in table.columns if column.name != our_key.name),
        *(column.take(their_places) for column in other.table.columns if column.name != their_key.name),
    )
    return Table(columns, rows)
