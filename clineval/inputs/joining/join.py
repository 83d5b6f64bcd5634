"""Join further tables to the first, counting the unmatched on both sides and multiplying no row."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from clineval.core.cases import Ints
from clineval.core.errors import InputError, blame_option
from clineval.core.labels import clean_text, find_label, format_count, format_quoted, normalise_label
from clineval.core.options import Options
from clineval.inputs.joining.keys import JoinKey, find_join_key, match_identifiers
from clineval.inputs.joining.reads import (
    convert_form,
    convert_reads,
    find_calls_column,
    find_form_pattern,
    find_reader_column,
)
from clineval.inputs.layout.readers import list_read_detail_names
from clineval.inputs.log import Join, Log
from clineval.inputs.names import CONVENTIONAL, IDENTIFIERS, is_named
from clineval.inputs.tables.cell_values import BLANK, Labels
from clineval.inputs.tables.column import Column, find_repeated_identifiers
from clineval.inputs.tables.splitting import FIELD, compose_column, extract_fields
from clineval.inputs.tables.table import NamedTable, Table, is_generated_name, match_column_names
from clineval.results.doubts import Informs


def join_tables(tables: Sequence[NamedTable], options: Options, log: Log) -> tuple[Table, Options]:
    """Return one table with every row of every table, and the options with the readers whom they brought."""
    first, *others = tables
    first, options = _convert_first_table(first, bool(others), options, log)
    if not others:
        return first.table, options
    files = [_mark_source(file) for file in (first, *others)]
    with blame_option("readers"):
        files, options = _name_readers_after_files(files, options)

    table = files[0].table
    waiting = files[1:]
    while waiting:
        other = _pick_next_file(table, waiting, options)
        waiting = [file for file in waiting if file is not other]
        with blame_option("join"):
            table, options = _join_file(table, other, options, log)

    for left_name, right_names in options.join_on.items():
        for name in (left_name, *right_names):
            if not any(file.table.has(name) for file in files) and not table.has(name):
                table.column(name, "join_on")  # raises, with the names that there are
    return _prefix_conflicting_columns(table, files, log), options


def _convert_first_table(
    first: NamedTable, has_others: bool, options: Options, log: Log
) -> tuple[NamedTable, Options]:
    """Give the first table a row for each case, if the options say that it is a form or a table of reads."""
    pattern = options.reads
    if pattern and "{}" in pattern and match_column_names(pattern, first.table.names):
        is_for_joined_form = has_others and pattern.strip() == "{}"  # it fits any table
        if not is_for_joined_form:
            return convert_form(first, pattern, None, options, log)
    if not options.read_by or not first.table.has(options.read_by):
        return first, options
    reader = first.table.column(options.read_by, "read_by")
    case_name = options.case or options.patient
    if case_name is None:
        raise InputError("With read_by, name the column of the case with the case option.", option="case")
    case = first.table.column(case_name, "case")
    calls = find_calls_column(first, first.table, (case.name, reader.name), options, log)
    return convert_reads(first, case, reader, calls, options, log)


def _mark_source(file: NamedTable) -> NamedTable:
    """Return the file with its role and name on each column. The columns of a stack keep their own files."""
    return file.replace_columns(
        replace(column, file=file.file if isinstance(column.file, str) else column.file, source=file.role)
        for column in file.table.columns
    )


def _pick_next_file(table: Table, waiting: list[NamedTable], options: Options) -> NamedTable:
    """Return the first file that can be joined by now. A form may need a key that a later file brings."""
    if len(waiting) > 1:
        for file in waiting:
            if _can_join(table, file, options):
                return file
    return waiting[0]


def _can_join(table: Table, other: NamedTable, options: Options) -> bool:
    try:
        if not find_form_pattern(table, other, options, Log()):
            find_join_key(table, other, options, Log())
    except InputError:
        return False
    return True


def _join_file(table: Table, other: NamedTable, options: Options, log: Log) -> tuple[Table, Options]:
    """Find the key, give a form or a table of reads a row for each case, and join it to the table."""
    form_pattern = find_form_pattern(table, other, options, log)
    if form_pattern:
        other, options = convert_form(other, form_pattern, table, options, log)
        key = JoinKey(other.table.names[0], other.table.names[0])
    else:
        key = find_join_key(table, other, options, log)
    table = _add_key_column(table, key.left, key)
    other = other._replace(table=_add_key_column(other.table, key.right, key))

    case = other.table.column(key.right, "join")
    reader = find_reader_column(other.table, options)
    if reader and not form_pattern and (options.read_by or case.to_levels().count_cells().max(initial=0) > 1):
        calls = find_calls_column(other, table, (case.name, reader.name), options, log)
        other, options = convert_reads(other, case, reader, calls, options, log)
    holds_reads = any(name in other.table.names for name in options.readers)
    return _join_outer(table, _mark_source(other), key, holds_reads, log), options


def _add_key_column(table: Table, name: str, key: JoinKey) -> Table:
    """Return the table with its side of the key, which may be made of several columns or be part of one."""
    if FIELD.search(name):
        return table.with_columns(compose_column(table, name, "join_on"))
    return table if table.has(name) else extract_fields(table, key.extract)


def _join_outer(table: Table, other: NamedTable, key: JoinKey, holds_reads: bool, log: Log) -> Table:
    """Return the table's rows with the other's columns, followed by the other's rows that match none."""
    left_key = table.column(key.left, "join")
    right_key = other.table.column(key.right, "join")
    partners = _find_partner_rows(left_key, right_key, other.file, other.role, log)
    unmatched_right = np.setdiff1d(np.arange(len(other.table)), partners)
    _note_unmatched_rows(other.role, partners, len(other.table), len(unmatched_right), holds_reads, log)
    n_matched = int(np.count_nonzero(partners >= 0))
    log.joins[other.role] = Join(left_key.name, right_key.name, n_matched, len(table))

    left_rows = np.concatenate([np.arange(len(table)), np.full(len(unmatched_right), BLANK)])
    right_rows = np.concatenate([partners, unmatched_right])
    row_numbers = np.concatenate([table.rows, other.table.rows[unmatched_right]])
    right = right_key.to_levels()
    new_identifiers = Labels(right.texts, right.codes[unmatched_right]).decode()
    identifiers = np.array([*left_key.to_levels().decode(), *new_identifiers], dtype=object)
    # The key keeps both of its names, so that a further table or an option may use either.
    key_names = [left_key.name] if table.has(right_key.name) else [left_key.name, right_key.name]
    columns = [Column(name, identifiers, row_numbers, source=other.role) for name in key_names]
    columns += [column.take(left_rows) for column in table.columns if column.name != left_key.name]
    columns += [
        replace(column.take(right_rows), joined_on=left_key.name)
        for column in other.table.columns
        if column.name != right_key.name
    ]
    return Table(tuple(columns), row_numbers)


def _find_partner_rows(left_key: Column, right_key: Column, file: str, role: str, log: Log) -> Ints:
    """Return the right row of each left row, or BLANK. Refuse a right key that repeats or matches nothing."""
    left = left_key.to_levels()
    right = right_key.to_levels()
    problem = find_repeated_identifiers(
        right_key,
        right,
        ", so joining would multiply rows. Keep one row for each, or, if the file is meant to "
        "have several, give it as the table and join the other to it. If its rows are reads, name the "
        "reader's column with read_by.",
    )
    if problem:
        raise InputError(problem)
    matches, n_without_zeros = match_identifiers(left, right)
    if not (matches >= 0).any():
        raise InputError(
            f'No identifier in "{right_key.name}" of {file} ({format_quoted(right.texts, 3)}) is in the '
            f"table ({format_quoted(left.texts, 3)}). Spell them alike in both files, or take one out of "
            "the other with extract.",
            column=right_key.name,
        )
    if n_without_zeros:
        text = f"In {role}, {format_count(n_without_zeros, 'identifier')} matched only without leading zeros."
        log.note(Informs.NOTE, text)
    row_of_identifier = np.full(len(right.texts) + 1, BLANK)  # the last entry is for those with no match
    row_of_identifier[right.codes[right.codes >= 0]] = np.flatnonzero(right.codes >= 0)
    return row_of_identifier[left.recode(matches)]


def _note_unmatched_rows(
    role: str, partners: Ints, n_right: int, n_unmatched_right: int, holds_reads: bool, log: Log
) -> None:
    """Note how many rows of each side had no match. Readers often read only some cases, which is no warning.

    The cases that are left without a prediction or a diagnosis raise doubts of their own.
    """
    n_unmatched_left = int(np.count_nonzero(partners < 0))
    is_unexpected = (n_unmatched_left > 0 and not holds_reads) or n_unmatched_right > 0
    log.note(
        Informs.WARNING if is_unexpected else Informs.NOTE,
        f"Of {format_count(len(partners), 'row')}, {n_unmatched_left:,} had no match in {role}. "
        f"Of its own {format_count(n_right, 'row')}, {n_unmatched_right:,} had no match.",
    )


def _name_readers_after_files(
    files: Sequence[NamedTable], options: Options
) -> tuple[list[NamedTable], Options]:
    """Where each reader has a file, name its column of calls after the file. Return the files and options.

    The option readers then gives the name of a column that several files have, or the names of the files.
    """
    files = list(files)
    # In the first table the same name may be the reference's or the model's column.
    other_roles = (options.truth, options.predicted, *CONVENTIONAL["truth"], *CONVENTIONAL["predicted"])
    reserved = {normalise_label(name) for name in other_roles if name}
    readers: list[str] = []
    for name in options.readers:
        holders = [index for index, file in enumerate(files) if file.table.has(name)]
        if len(holders) < 2:
            readers.append(name)
            continue
        for index in holders:
            if index == 0 and normalise_label(name) in reserved:
                continue
            file = files[index]
            files[index] = _rename_calls(file, file.table.column(name), clean_text(file.stem))
            readers.append(file.stem)
    if len(set(readers)) < len(readers):
        raise InputError(f"Each reader's file must have a name of its own, got {format_quoted(readers)}.")

    stems = [file.stem for file in files]
    for name in dict.fromkeys([*readers, *options.aided, *options.aided.values()]):
        position = find_label(name, stems)
        if position is not None and not files[position].table.has(name):
            file = files[position]
            files[position] = _rename_calls(
                file, _find_calls_in_readers_file(file, options), clean_text(name)
            )
    return files, options.model_copy(update={"readers": tuple(readers)})


def _rename_calls(file: NamedTable, calls: Column, reader: str) -> NamedTable:
    columns = file.table.columns
    return file.replace_columns(
        replace(column, name=reader, of_read=columns) if column.name == calls.name else column
        for column in columns
    )


def _find_calls_in_readers_file(file: NamedTable, options: Options) -> Column:
    """Return the column named as the model's calls are, a conventional one, or the only one with no role."""
    table = file.table
    if options.predicted and table.has(options.predicted):
        return table.column(options.predicted)
    if len(conventional := table.find_conventional_names("predicted")) == 1:
        return table.column(conventional[0])
    used = {table.column(name).name for name in (options.case, options.patient) if name and table.has(name)}
    used |= {*list_read_detail_names(table, options), *table.find_conventional_names("patient")}
    used |= {name for name in table.names if is_named(name, *IDENTIFIERS) or is_generated_name(name)}
    free = [name for name in table.names if name not in used]
    if len(free) == 1:
        return table.column(free[0])
    raise InputError(
        f"It is not clear which of {format_quoted(free)} holds the calls in {file.file}. "
        "Give that column's name as readers: each file that has it is then one reader."
    )


def _prefix_conflicting_columns(table: Table, files: Sequence[NamedTable], log: Log) -> Table:
    """Put the file's name in front of columns of one name that disagree. Identifiers must still agree.

    Joined files may use one name for different things, as a competition's truth and submission do.
    """
    columns_by_name = defaultdict(list)
    for column in table.columns:
        columns_by_name[normalise_label(column.name)].append(column)
    shared = [
        column
        for column in table.columns
        if len(columns_by_name[normalise_label(column.name)]) > 1 and not is_named(column.name, *IDENTIFIERS)
    ]
    shared_names = {normalise_label(column.name) for column in shared}
    conflicting = {name for name in shared_names if not _can_merge(columns_by_name[name], table)}
    if not conflicting:
        return table
    # One class of a one-hot table may happen to agree, and belongs with the others all the same.
    conflicting |= {
        normalise_label(column.name) for column in shared if set(column.to_levels().texts) <= {"0", "1"}
    }
    prefixes = {file.role: file.stem for file in files}
    if len(set(prefixes.values())) < len(prefixes):
        prefixes = {role: role for role in prefixes}
    log.file_prefixes.update({f"{prefix}.": f"({role}) " for role, prefix in prefixes.items()})
    columns = (
        column.with_name(f"{prefixes[column.source]}.{column.name}")
        if normalise_label(column.name) in conflicting
        else column
        for column in table.columns
    )
    return Table(tuple(columns), table.rows)


def _can_merge(columns: list[Column], table: Table) -> bool:
    try:
        Table(tuple(columns), table.rows).merge_columns()
    except InputError:
        return False
    return True
