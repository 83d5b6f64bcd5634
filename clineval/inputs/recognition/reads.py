"""Find what the table says of the readers' reads: their aid, confidence and time, and their unit.

A condition is a column that says whether a read was aided. Each reader's aided reads become a rater of their
own. `joining` uses the same rules for a table of reads.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from hashlib import sha256

import numpy as np
import pandas as pd

from clineval.core.cases import Flags
from clineval.core.errors import Answer, InputError
from clineval.core.labels import find_label, fold_text, format_count, format_quoted, natural_sort_key
from clineval.core.options import Options
from clineval.inputs.asking import ask
from clineval.inputs.coding.readers import parse_confidences, parse_durations
from clineval.inputs.layout.columns import refuse_cells
from clineval.inputs.layout.readers import READER
from clineval.inputs.log import Log
from clineval.inputs.names import IDENTIFIERS, has_word, is_named, is_prediction_name, split_words
from clineval.inputs.recognition.identifiers import find_key_candidates
from clineval.inputs.recognition.profile import Profile
from clineval.inputs.tables.cell_values import Labels
from clineval.inputs.tables.column import Column, pick_row_per_group
from clineval.inputs.tables.table import Table
from clineval.results.doubts import Informs
from clineval.results.wording import (
    quote_column,
)

_YES_AND_NO = (("1", "0"), ("yes", "no"), ("true", "false"), ("y", "n"), ("on", "off"))
_NUMBER_OR_LONE_LETTER = re.compile(r"\d+|(?<![^\W\d_])[^\W\d_](?![^\W\d_])")
# A bare "time" may be the time of day. With one of these words it is a time taken.
_DURATION_WORDS = {"reading", "read", "taken", "spent", "s", "min", "ms", "mm"}


def is_among(name: str, names: Sequence[str]) -> bool:
    """Return whether a name is one of these, allowing for case, spaces and punctuation."""
    return find_label(name, names) is not None


def order_readers(readers: Sequence[str], cases: Iterable[str]) -> list[str]:
    """Return the readers in the order in which they are numbered, where the user gave none.

    Codes keep their order. Names are shuffled, or a paper's list of authors would tell who is who. The
    shuffle rests on the identifiers of the `cases`, which are private and the same in any order of rows.

    >>> order_readers(["R10", "R2", "R1"], []), order_readers(["reader b", "reader a"], [])
    (['R1', 'R2', 'R10'], ['reader a', 'reader b'])
    """
    stems = {_NUMBER_OR_LONE_LETTER.sub("", fold_text(name)) for name in readers}
    if len(stems) <= 1:
        return sorted(readers, key=natural_sort_key)
    secret = "\n".join(sorted(map(fold_text, cases)))
    return sorted(
        readers, key=lambda name: sha256(f"{fold_text(name)}\n{secret}".encode(errors="replace")).digest()
    )


def _flag_readers_rows(raters: Labels, readers: Sequence[str]) -> Flags:
    return raters.mask_cells([is_among(text, readers) for text in raters.texts])


def _pair_conditions(name: str, values: list[str]) -> dict[str, str]:
    """Map the value of the unaided reads to that of the aided, if their words leave no doubt.

    >>> _pair_conditions("arm", ["AI", "no AI"]), _pair_conditions("aided", ["0", "1"])
    ({'no AI': 'AI'}, {'0': '1'})
    >>> _pair_conditions("arm", ["0", "1"])
    {}
    """
    if len(values) != 2:
        return {}
    for unaided, aided in (values, values[::-1]):
        is_shown_by_values = has_word(unaided, "unaided") and _is_word_for_aided(aided)
        is_shown_by_name = _is_word_for_aided(name) and (fold_text(aided), fold_text(unaided)) in _YES_AND_NO
        if is_shown_by_values or is_shown_by_name:
            return {unaided: aided}
    return {}


def _is_word_for_aided(text: str) -> bool:
    return has_word(text, "aided") and not has_word(text, "unaided")


def _is_clear_condition(column: Column) -> bool:
    return bool(_pair_conditions(column.name, column.to_levels().texts))


def _list_possible_conditions(columns: Iterable[Column], options: Options) -> list[Column]:
    """Return the columns of two values, to which the user gave no other role."""
    used = list(options.ignore)
    if isinstance(options.reader_groups, str):
        used.append(options.reader_groups)
    return [
        column
        for column in columns
        if column.holds_plain_values
        and not is_among(column.name, used)
        and len(column.to_levels().texts) == 2
    ]


def _ask_about_unpaired_condition(name: str, options: Options) -> InputError:
    """Return the question without which aided reads, one on each case, would pass for unaided ones."""
    return ask(
        f'Column "{name}" seems to say whether a read was aided, though no reader read a case both ways.',
        "condition",
        Answer("each reader read some cases with aid", {"condition": name}),
        Answer("different readers had the aid", {"reader_groups": name}),
        Answer("it says something else", {"ignore": (*options.ignore, name)}),
    )


def find_condition(
    columns: Sequence[Column], case: Column, reader: Column, is_read: Flags, options: Options, log: Log
) -> Column | None:
    """Return the condition among the columns: the stated one, or one whose words leave no doubt.

    Ask about any other that tells a reader's two calls on a case apart. `is_read` flags the rows that count.
    """
    if options.condition:
        index = find_label(options.condition, [column.name for column in columns])
        return None if index is None else replace(columns[index], option="condition")

    def has_repeats(*keys: Column) -> bool:
        codes = np.column_stack([key.to_levels().codes[is_read] for key in keys])
        return bool(pd.DataFrame(codes).duplicated().any())

    candidates = [
        column
        for column in _list_possible_conditions(columns, options)
        if not has_repeats(case, reader, column)
    ]
    clear = list(filter(_is_clear_condition, candidates))
    if len(clear) == 1:
        if not has_repeats(case, reader):
            raise _ask_about_unpaired_condition(clear[0].name, options)
        log.choose(options, condition=clear[0].name)
        return clear[0]
    if candidates and has_repeats(case, reader):
        names = [column.name for column in candidates]
        selection = f"{names[0]}={candidates[0].to_levels().texts[0]}"
        raise ask(
            f"A reader has two calls on a case, which differ in {format_quoted(names)}.",
            "condition",
            *(Answer("it says whether a read was aided", {"condition": name}) for name in names),
            Answer("one of them alone", {"where": (*options.where, selection)}),
        )
    return None


def _find_aided_value(condition: Column, values: list[str], options: Options, log: Log) -> str:
    """Return the one of the condition's two values that marks the aided reads; or ask."""
    if len(values) > 2:
        message = (
            f'Column "{condition.name}" holds {format_quoted(values)}, and condition needs two values: '
            "without and with aid. Keep two with where."
        )
        raise InputError(condition.make_problem(message))
    if not options.aided:
        options = log.choose(options, aided=_pair_conditions(condition.name, values))
    indices = [find_label(text, values) for pair in options.aided.items() for text in pair]
    if indices == [0, 1]:
        return values[1]
    if indices == [1, 0]:
        return values[0]
    raise ask(
        f'With condition, aided says which of {format_quoted(values)} in "{condition.name}" is the aided '
        "read.",
        "aided",
        *(
            Answer(f"{aided} is aided", {"aided": {unaided: aided}})
            for unaided, aided in (values, values[::-1])
        ),
    )


def rename_aided_reads(
    reader: Column, condition: Column, is_read: Flags, options: Options, log: Log
) -> tuple[Column, dict[str, str]]:
    """Return the column of readers with "NAME aided" for aided reads, and the option aided that pairs them.

    `is_read` flags the rows that hold a reader's call.
    """
    names = np.array(reader.to_levels().decode(), object)
    labels = condition.to_levels()
    refuse_cells(condition, is_read & (labels.codes < 0), "is blank, beside a read.")
    values = sorted(labels.texts[code] for code in np.unique(labels.codes[is_read]))
    log.columns_used["condition"] = condition.name
    if len(values) < 2:
        log.note(Informs.WARNING, "All reads are of one condition, so none is taken as aided.")
        return reader, {}
    aided_value = _find_aided_value(condition, values, options, log)
    advice = f'Those with "{aided_value}" are aided.'
    log.note(Informs.NOTE, "A column tells the aided reads from the unaided.", advice)

    is_aided = is_read & (labels.codes == labels.texts.index(aided_value))
    aided = {name: f"{name} aided" for name in names[is_aided] if name}
    unaided = set(names[is_read & ~is_aided])
    if only_aided := [name for name in aided if name not in unaided]:
        message = (
            f"The readers {format_quoted(only_aided)} read only with aid, and the effect of aid is "
            "measured within each reader. Leave them out with where. To compare different people, leave "
            "out condition and give its column as reader_groups."
        )
        raise InputError(condition.make_problem(message))
    names[is_aided] = [aided.get(name, "") for name in names[is_aided]]
    # The option readers may be a choice among them.
    chosen = {name: aided[name] for name in aided if is_among(name, options.readers)}
    return reader.derive(reader.name, names), chosen or aided


def separate_aided_rows(table: Table, options: Options, log: Log) -> tuple[Table, Options]:
    """Return a long table with each reader's aided reads as a rater, if the options name a condition.

    The options come back with the readers: all the raters but those named as a model is.
    """
    if not options.condition:
        return table, options
    condition = table.column(options.condition, "condition")
    names = (
        [options.rater]
        if options.rater
        else [name for name in table.names if is_named(name, "reader", "doctor")]
    )
    if len(names) != 1:
        message = "With condition, name the column of the reader with the rater option."
        raise InputError(message, option="rater")
    rater = table.column(names[0], "rater")
    raters = rater.to_levels()
    cases = (text for labels in find_key_candidates(table).values() for text in labels.texts)
    readers = options.readers or order_readers(
        [name for name in raters.texts if not is_prediction_name(name)], cases
    )
    renamed, aided = rename_aided_reads(rater, condition, _flag_readers_rows(raters, readers), options, log)
    if not options.rater:
        options = log.choose(options, rater=rater.name)
    columns = tuple(renamed if column.name == rater.name else column for column in table.columns)
    return Table(columns, table.rows), options.model_copy(update={"readers": tuple(readers), "aided": aided})


def choose_confidence_and_time(
    candidates: Mapping[str, Sequence[Column]], options: Options, log: Log
) -> Options:
    """Choose the readers' confidence and reading time by name. A faulty column is noted, and stops nothing.

    `candidates` maps each value that the options could take to the columns that it stands for.
    """
    for option, kind in (("reader_confidence", "confidence"), ("reading_time", "duration")):
        names = [
            name
            for name, columns in candidates.items()
            if _is_named_for(name.replace(READER, ""), kind)
            and not is_among(name, options.ignore)
            and all(column.holds_plain_values for column in columns)
            and any(column.to_levels().texts for column in columns)
        ]
        if len(names) != 1 or getattr(options, option):
            continue
        try:
            if kind == "confidence":
                parse_confidences(candidates[names[0]], options.confidence_levels)
            else:
                parse_durations(candidates[names[0]])
        except InputError as error:
            text = f"A column that seems to be for the option {option} was not used."
            log.note(Informs.WARNING, text, str(error))
        else:
            options = log.choose(options, **{option: names[0]})
    return options


def _is_named_for(name: str, kind: str) -> bool:
    """Return whether a column is named as a reader's "confidence" or "duration", and not as a model's."""
    words = split_words(name)
    is_time_taken = kind == "duration" and "time" in words and not _DURATION_WORDS.isdisjoint(words)
    return (has_word(name, kind) or is_time_taken) and not is_prediction_name(name)


def choose_read_details_in_wide_table(table: Table, options: Options, log: Log) -> Options:
    """Choose the confidence and time among columns named after the readers, as r1_confidence is after r1."""
    readers = [name for name in options.reader_names if name in table.names]
    if not readers:
        return options
    patterns: dict[str, list[Column]] = defaultdict(list)
    for column in table.columns:
        owners = [name for name in readers if column.name.startswith(name) or column.name.endswith(name)]
        if owners and column.name not in (*readers, *options.ignore, options.confidence):
            patterns[column.name.replace(max(owners, key=len), READER, 1)].append(column)
    complete = {
        pattern: columns for pattern, columns in patterns.items() if len(columns) >= len(options.readers)
    }
    return choose_confidence_and_time(complete, options, log)


def choose_read_details_in_long_table(profile: Profile, options: Options, log: Log) -> Options:
    """Choose the confidence and time among the columns that differ between a case's rows.

    Ask about such a column that seems to be a condition, and note any other that holds numbers.
    """
    if not (options.readers and profile.has_column(options.rater) and profile.has_column(options.case)):
        return options
    table = profile.table
    case_of_row = profile.group_rows([str(options.case)])
    is_read = _flag_readers_rows(profile.get_labels(str(options.rater)), options.reader_names)
    reads = table.take(np.flatnonzero(is_read))
    names = profile.list_free_columns(options)
    if options.confidence and profile.has_column(options.confidence):
        names.append(options.confidence)
    varying = []
    for name in names:
        _, disagrees = pick_row_per_group(table.column(name), case_of_row)
        if disagrees.any():
            varying.append(name)

    for column in _list_possible_conditions(map(reads.column, varying), options):
        if not options.aided and _is_clear_condition(column):
            raise _ask_about_unpaired_condition(column.name, options)
    options = choose_confidence_and_time({name: [reads.column(name)] for name in varying}, options, log)
    unused = [
        name
        for name in profile.list_free_columns(options)
        if name in varying
        and profile.is_numeric(name)
        and not (is_named(name, *IDENTIFIERS) or has_word(name, "scores"))
    ]
    if unused:
        log.note(
            Informs.NOTE,
            f"Not used, though holding a number for each read: {format_count(len(unused), 'column')}.",
            f"That is {format_quoted(unused)}. See the options for reader studies.",
        )
    return options


def choose_unit_of_reads(profile: Profile, case: str | None, options: Options, log: Log) -> Options:
    """Choose as the unit the key that the readers' calls were joined on, if it is coarser than the case.

    A read of an accession is one read, however many slides the accession has.
    """
    if log.is_given("unit"):
        return options
    for reader in options.readers:
        column = profile.find_column(reader)
        if not column or not column.joined_on or not profile.has_column(column.joined_on):
            continue
        key = column.joined_on
        if 0 < profile.count_values(key) < profile.count_cases_with(key, case):
            log.note(
                Informs.NOTE,
                f"The readers made one call for each {quote_column(key)}, so every rater is scored at "
                "that level.",
                in_print=f"The $readers gave one diagnosis for each {quote_column(key)}, so all "
                "results are at that level.",
            )
            return log.choose(options, unit="patient" if key == options.patient else key)
    return options
