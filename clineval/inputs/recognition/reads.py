"""Which columns hold the readers' confidence, their reading time, and whether a read was aided."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from clineval.errors import InputError
from clineval.inputs.coding.read_values import confidences, durations
from clineval.inputs.joining.conditions import by_condition
from clineval.inputs.joining.keys import identifiers
from clineval.inputs.joining.numbering import in_order_of_numbers
from clineval.inputs.layout.readers import READER
from clineval.inputs.log import Log
from clineval.inputs.names import has_word, is_call, is_named, words_of
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Table
from clineval.labels import find_label
from clineval.options import Options
from clineval.results.doubts import Informs


def _is_named_for(name: str, kind: str) -> bool:
    """A bare "time" may be the time of day."""
    words = set(words_of(name))
    is_a_time_taken = "time" in words and bool(
        words & {"reading", "read", "taken", "spent", "s", "min", "ms", "mm"}
    )
    return has_word(name, kind) or (kind == "duration" and is_a_time_taken)


def _can_be_read(option: str, columns: Sequence[Column], options: Options, log: Log) -> bool:
    try:
        if option == "reader_confidence":
            confidences(columns, options.confidence_levels)
        else:
            durations(columns)
    except InputError as error:
        log.note(
            Informs.WARNING,
            f"A column that seems to be for the option {option} was not used.",
            str(error),
        )
        return False
    return True


def with_confidence_and_time(
    candidates: Mapping[str, Sequence[Column]], options: Options, log: Log
) -> Options:
    """Each candidate is what an option would say, with its columns. A faulty one stops nothing."""
    for option, kind in (("reader_confidence", "confidence"), ("reading_time", "duration")):
        named = [
            name
            for name, columns in candidates.items()
            if _is_named_for(name.replace(READER, ""), kind)
            and not is_call(name.replace(READER, ""))
            and find_label(name, options.ignore) is None
            and all(each.holds_plain_values for each in columns)
            and any(each.distinct().texts for each in columns)
        ]
        is_open = len(named) == 1 and not getattr(options, option)
        if is_open and _can_be_read(option, candidates[named[0]], options, log):
            options = log.choose(options, **{option: named[0]})
    return options


def with_columns_named_after_readers(table: Table, options: Options, log: Log) -> Options:
    """Side by side, as r1_confidence and r2_confidence stand beside r1 and r2."""
    people = [name for name in options.reader_names if name in table.names]
    patterns: dict[str, list[Column]] = defaultdict(list)
    for column in table.columns if people else ():
        owners = [each for each in people if column.name.startswith(each) or column.name.endswith(each)]
        if owners and column.name not in (*people, *options.ignore, options.confidence):
            patterns[column.name.replace(max(owners, key=len), READER, 1)].append(column)
    of_all = {name: each for name, each in patterns.items() if len(each) >= len(options.readers)}
    return with_confidence_and_time(of_all, options, log)


def with_aided_rows(table: Table, options: Options, log: Log) -> tuple[Table, Options]:
    """In a long table with a condition, the raters are people, but for those named as a model is."""
    if not options.condition:
        return table, options
    condition = table.column(options.condition, "condition")
    names = (
        [options.rater]
        if options.rater
        else [name for name in table.names if is_named(name, "reader", "doctor")]
    )
    if len(names) != 1:
        raise InputError(
            "With condition, name the column of the reader with the rater option.", option="rater"
        )
    who = table.column(names[0], "rater")
    found = who.distinct()
    cases = (text for each in identifiers(table).values() for text in each.texts)
    readers = options.readers or in_order_of_numbers(
        [each for each in found.texts if not is_call(each)], cases
    )
    reads = found.among([find_label(text, readers) is not None for text in found.texts])
    named, aided = by_condition(who, condition, reads, options, log)
    options = options if options.rater else log.choose(options, rater=who.name)
    columns = tuple(named if each.name == who.name else each for each in table.columns)
    return Table(columns, table.rows), options.model_copy(update={"readers": tuple(readers), "aided": aided})


def readers_rows(table: Table, options: Options) -> Table:
    """Of a long table."""
    who = table.column(str(options.rater)).distinct()
    people = options.reader_names
    return table.take(np.flatnonzero(who.among([find_label(text, people) is not None for text in who.texts])))
