"""Columns that tell training and tuning rows from test rows. Those must not be pooled unasked."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from clineval.errors import Answer, InputError
from clineval.inputs.cases import Flags
from clineval.inputs.cohort_names import is_for_training, is_the_test, named_for_testing, used_in_development
from clineval.inputs.layout.roles import lone_model
from clineval.inputs.layout.score_columns import score_columns
from clineval.inputs.log import Log
from clineval.inputs.names import IDENTIFIERS, has_word, is_named, words_of
from clineval.inputs.questions import question
from clineval.inputs.recognition.profile import Profile, searched_names, spoken_for
from clineval.inputs.recognition.training_rows import find_training_value
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.label_codes import Labels
from clineval.inputs.tables.paths import SOURCE_FILE
from clineval.inputs.tables.table import Table
from clineval.labels import find_label, label_key, quoted
from clineval.options import Options
from clineval.results.doubts import Doubt, Informs
from clineval.results.quotes import quotes

_MOST_COHORTS = 30
_YES, _NO = {"1", "true", "yes", "y"}, {"0", "false", "no", "n"}


class Split(NamedTuple):
    column: str
    values: Labels
    for_development: list[str]  # the values of training and tuning rows
    is_within_names: bool = False  # of files or cases, which no option can select by

    @property
    def development_rows(self) -> Flags:
        return self.values.among([text in self.for_development for text in self.values.texts])


def may_hold_cohorts(name: str) -> bool:
    """Return whether a column's name speaks of a split, a set or a cohort."""
    return name == SOURCE_FILE or has_word(name, "split") or is_named(name, "cohort")


def _development_values(name: str, values: list[str], is_the_cohort: bool) -> list[str]:
    """Return the values of a column that mark training or tuning rows."""
    if {value.lower() for value in values} <= _YES | _NO:  # a flag, such as is_train
        words = set(words_of(name)) - {"is", "in", "for", "used", "set", "split", "data"}
        is_of_tests = words == {"holdout"} or (words == {"test"} and len(words_of(name)) > 1)
        marked = _NO if is_of_tests else _YES if words in ({"train"}, {"training"}) else set()
        return [value for value in values if value.lower() in marked]
    used = used_in_development(values)
    if is_the_cohort or named_for_testing(values):
        return used
    if is_for_training(name):  # train_set=TCGA_train says what the model was trained on
        return []
    is_plainly_so = used == values or any(map(is_for_training, used))
    return used if is_plainly_so and may_hold_cohorts(name) else []


def _split_within_names(column: Column) -> Split | None:
    """Return the split that paths or identifiers spell out, as data/train/1.png and data/test/2.png do."""
    sample = column.some(200).labels().texts
    if not (any(map(is_for_training, sample)) and named_for_testing(sample)):
        return None
    found = column.distinct()
    sides = found.relabel(["train" if is_for_training(text) else "test" for text in found.texts])
    return Split(column.name, sides, ["train"], is_within_names=True)


def find_splits(table: Table, options: Options) -> Iterator[Split]:
    """Yield each column that marks some rows as for training or tuning, whether or not it is ignored."""
    not_splits = spoken_for(table, Options(truth=options.truth, predicted=options.predicted))
    for name in searched_names(table):
        try:
            column = table.column(name)
        except InputError:  # it is reported if the column is used
            continue
        if name in not_splits or not column.holds_plain_values:
            continue
        if len(column.some(200).labels().texts) > 2 * _MOST_COHORTS:
            if is_named(name, *IDENTIFIERS) and (split := _split_within_names(column)):
                yield split
            continue
        values, is_the_cohort = column.distinct(), find_label(options.cohort or "", [name]) == 0
        if is_the_cohort or len(values.texts) <= _MOST_COHORTS:
            marked = _development_values(name, values.texts, is_the_cohort)
            if is_the_cohort and (place := find_label(options.tune_on or "", values.texts)) is not None:
                marked.append(values.texts[place])
            if marked:
                yield Split(name, values, marked)


def development_rows(table: Table, options: Options) -> Flags:
    """Flag the rows that any column marks as for training or tuning."""
    flags = [split.development_rows for split in find_splits(table, options)]
    return np.any(flags, axis=0) if flags else np.zeros(len(table), dtype=bool)


def output_columns(table: Table, options: Options) -> Iterator[list[Column]]:
    """Yield each model's columns of scores or, if it has none, its column of calls."""
    for model in options.models.values() or [lone_model(options)]:
        try:
            if model.probabilities:
                taken = spoken_for(table, options)
                yield [pair[1] for pair in score_columns(model.probabilities, table, taken, "probabilities")]
            elif model.predicted:
                yield [table.column(model.predicted)]
        except InputError:  # it is reported when the table is arranged
            continue


def predicted_rows(table: Table, options: Options) -> Flags:
    """Flag the rows that a file of predictions holds. The others came only from a joined file."""
    flags = [columns[0].present for columns in output_columns(table, options)]
    return np.any(flags, axis=0) if flags else np.ones(len(table), dtype=bool)


def check_pooling(profile: Profile, options: Options, log: Log) -> None:
    """Ask about training rows that would be scored with test rows, and warn of other pooled cohorts."""
    table, free = profile.table, profile.free(options)
    predicted = predicted_rows(table, options)
    cohort = np.zeros(len(table), dtype=int)
    if options.cohort and profile.column(options.cohort):
        cohort = profile.distinct(options.cohort).codes
    splits = list(find_splits(table, options))
    for split in splits:
        used = split.development_rows
        if not np.isin(cohort[predicted & used], cohort[predicted & ~used]).any():
            continue
        if split.is_within_names:
            log.note(
                Doubt.TRAINING_CASES,
                f"Column {quotes('column', [split.column])} names both training and test cases, "
                "which were pooled.",
                "Add a column with each row's cohort, or remove the training rows.",
                in_print=True,
                is_grave=True,
            )
        elif split.column in free:
            why = "so some rows are cases on which the model was trained or tuned"
            raise _ask_about(split, why, table, options)
        else:
            _note_pooled(Doubt.TRAINING_CASES, split.column, split.values.texts, log)
    for name in free:
        is_known = name in (split.column for split in splits)
        if not is_known and (found := find_training_value(profile, name, options)):
            raise _ask_about(Split(name, profile.distinct(name), [found[0]]), found[1], table, options)
    for name in () if options.cohort else free:
        if not may_hold_cohorts(name) or name in (split.column for split in splits):
            continue
        texts = profile.distinct(name).texts
        is_named_so = label_key(name) == "cohort" or bool(named_for_testing(texts))
        if not (is_named_so and 1 < len(texts) <= _MOST_COHORTS):
            continue
        if name == SOURCE_FILE:
            raise _ask_about(
                Split(name, profile.distinct(name), []), "which sound like cohorts", table, options
            )
        log.likely["cohort"] = name
        _note_pooled(Informs.WARNING, name, texts, log)


def _note_pooled(consequence: Doubt | Informs, name: str, values: list[str], log: Log) -> None:
    log.note(
        consequence,
        f"Column {quotes('column', [name])} holds {quotes('level', values, name)}, and these cases were "
        "pooled.",
        "Give it as cohort, or keep one with where.",
        in_print=f"Cases were pooled over {quotes('column', [name])}, which takes the values "
        f"{quotes('level', values, name)}.",
        is_grave=True,
    )
    log.pooled.append(name)


def _ask_about(split: Split, why: str, table: Table, options: Options) -> InputError:
    name, values = split.column, split.values.texts
    answers = [
        Answer(f"{value} alone", {"where": (*options.where, f"{name}={value}")})
        for value in sorted(values, key=is_the_test, reverse=True)
        if value not in split.for_development
    ]
    # With folds, a case is in one cohort for one fold and in another for the next.
    if not (options.cohort or options.fold or any(is_named(each, "fold") for each in searched_names(table))):
        answers.insert(0, Answer("each apart", {"cohort": name}))
    return question(
        f'Column "{name}" holds {quoted(values)}, {why}.',
        "cohort" if answers and "cohort" in answers[0].options else "where",
        *answers,
        Answer("pooled", {"ignore": (*options.ignore, name)}),
        column=name,
    )
