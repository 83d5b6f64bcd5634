"""Join further tables, counting the unmatched on both sides and multiplying no row."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from clineval.errors import InputError, about
from clineval.inputs.joining.forms import form_pattern, from_form
from clineval.inputs.joining.keys import Key, key_of, matched
from clineval.inputs.joining.namesakes import told_apart
from clineval.inputs.joining.reader_files import with_readers_named
from clineval.inputs.joining.reads import by_reader, calls_column, reader_column
from clineval.inputs.log import Join, Log
from clineval.inputs.tables.column import Column, repeated
from clineval.inputs.tables.extract import FIELD, composed, extracted
from clineval.inputs.tables.label_codes import BLANK
from clineval.inputs.tables.table import Named, Table, matching
from clineval.labels import counted, quoted
from clineval.options import Options
from clineval.results.doubts import Informs


def joined(tables: Sequence[Named], options: Options, log: Log) -> tuple[Table, Options]:
    """Every row of every table. The options come back with the readers whom the tables brought."""
    first, *others = tables
    pattern = options.reads if options.reads and "{}" in options.reads else None
    if pattern and matching(pattern, first.table.names) and not (others and pattern.strip() == "{}"):
        first, options = from_form(first, pattern, None, options, log)
    elif options.read_by and first.table.has(options.read_by):
        who, name = first.table.column(options.read_by, "read_by"), options.case or options.patient
        if name is None:
            raise InputError("With read_by, name the column of the case with the case option.", option="case")
        case = first.table.column(name, "case")
        calls = calls_column(first, first.table, (case.name, who.name), options, log)
        first, options = by_reader(first, case, who, calls, options, log)
    if not others:
        return first.table, options
    with about("readers"):
        files, options = with_readers_named([_marked(each) for each in (first, *others)], options)
    table = files[0].table
    waiting = files[1:]
    while waiting:
        # A form may be known only by a key that a later file brings.
        ready = (each for each in waiting if len(waiting) > 1 and _can_be_joined(table, each, options))
        other = next(ready, waiting[0])
        waiting = [each for each in waiting if each is not other]
        with about("join"):
            table, options = _with_table(table, other, options, log)
    for name in (name for one, others in options.join_on.items() for name in (one, *others)):
        if not any(each.table.has(name) for each in files) and not table.has(name):
            table.column(name, "join_on")
    return told_apart(table, files, log), options


def _marked(named: Named) -> Named:
    return named.with_columns(
        replace(each, file=named.file if isinstance(each.file, str) else each.file, source=named.role)
        for each in named.table.columns
    )


def _can_be_joined(table: Table, other: Named, options: Options) -> bool:
    try:
        return bool(form_pattern(table, other, options, Log()) or key_of(table, other, options, Log()))
    except InputError:
        return False


def _with_table(table: Table, other: Named, options: Options, log: Log) -> tuple[Table, Options]:
    if pattern := form_pattern(table, other, options, log):
        other, options = from_form(other, pattern, table, options, log)
        key = Key(other.table.names[0], other.table.names[0])
    else:
        key = key_of(table, other, options, log)
    table = _with_key(table, key.ours, key)
    other = other._replace(table=_with_key(other.table, key.theirs, key))
    theirs, who = other.table.column(key.theirs, "join"), reader_column(other.table, options)
    if who and not pattern and (options.read_by or theirs.distinct().counts().max(initial=0) > 1):
        calls = calls_column(other, table, (theirs.name, who.name), options, log)
        other, options = by_reader(other, theirs, who, calls, options, log)
    of_reads = any(name in other.table.names for name in options.readers)
    return _join_one(table, _marked(other), key, of_reads, log), options


def _with_key(table: Table, name: str, key: Key) -> Table:
    """The key may be a part of one column, or be made of several."""
    if FIELD.search(name):
        return table.with_columns(composed(table, name, "join_on"))
    return table if table.has(name) else extracted(table, key.extract)


def _join_one(table: Table, other: Named, key: Key, of_reads: bool, log: Log) -> Table:
    """Readers often read only some of the cases, which is no cause for a warning."""
    our_key, their_key = table.column(key.ours, "join"), other.table.column(key.theirs, "join")
    ours, theirs, role = our_key.distinct(), their_key.distinct(), other.role
    if repeats := repeated(
        their_key,
        theirs,
        ", so joining would multiply rows. Keep one row for each, or, if the file is meant to "
        "have several, give it as the table and join the other to it. If its rows are reads, name the "
        "reader's column with read_by.",
    ):
        raise InputError(repeats)
    match, without_zeros = matched(ours, theirs)
    if not (match >= 0).any():
        raise InputError(
            f'No identifier in "{their_key.name}" of {other.file} ({quoted(theirs.texts, 3)}) is in the '
            f"table ({quoted(ours.texts, 3)}). Spell them alike in both files, or take one out of the other "
            "with extract.",
            column=their_key.name,
        )
    row_of = np.full(len(theirs.texts) + 1, BLANK)
    row_of[theirs.codes[theirs.codes >= 0]] = np.flatnonzero(theirs.codes >= 0)
    partner = row_of[ours.recode(match)]
    extra = np.setdiff1d(np.arange(len(other.table)), partner)
    if without_zeros:
        log.note(
            Informs.NOTE,
            f"In {role}, {counted(without_zeros, 'identifier')} matched only without leading zeros.",
        )
    alone = int(np.count_nonzero(partner < 0))
    # The cases that this leaves without a prediction or a diagnosis raise doubts of their own.
    log.note(
        Informs.WARNING if (alone and not of_reads) or len(extra) else Informs.NOTE,
        f"Of {counted(len(table), 'row')}, {alone:,} had no match in {role}. "
        f"Of its own {counted(len(other.table), 'row')}, {len(extra):,} had no match.",
    )
    log.joins[other.role] = Join(our_key.name, their_key.name, len(table) - alone, len(table))
    our_places = np.concatenate([np.arange(len(table)), np.full(len(extra), BLANK)])
    their_places = np.concatenate([partner, extra])
    rows = np.concatenate([table.rows, other.table.rows[extra]])
    identifiers = np.array(
        [*ours.spelled_out(), *theirs._replace(codes=theirs.codes[extra]).spelled_out()], dtype=object
    )
    names = [our_key.name] if table.has(their_key.name) else [our_key.name, their_key.name]
    # The key keeps both of its names, so that a further table or an option may use either.
    columns = [Column(name, identifiers, rows, source=role) for name in names]
    columns += [each.take(our_places) for each in table.columns if each.name != our_key.name]
    added = (each.take(their_places) for each in other.table.columns if each.name != their_key.name)
    columns += [replace(each, joined_on=our_key.name) for each in added]
    return Table(tuple(columns), rows)
