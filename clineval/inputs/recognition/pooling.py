"""Find the rows that must not be pooled unasked.

A split tells training and tuning rows, together called development rows, from test rows. It is known by its
words or, where those are not English, by how well the model does. Blocks are the rows of different raters
or tasks.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from clineval.core.cases import Flags
from clineval.core.errors import Answer, InputError
from clineval.core.general_options import ModelColumns
from clineval.core.labels import find_label, format_quoted, normalise_label
from clineval.core.options import Options
from clineval.inputs.asking import ask
from clineval.inputs.layout.columns import find_score_columns
from clineval.inputs.layout.roles import get_lone_model
from clineval.inputs.log import Log
from clineval.inputs.names import (
    IDENTIFIERS,
    has_word,
    is_for_training,
    is_named,
    is_plain_test_name,
    is_prediction_name,
    list_development_cohorts,
    list_test_cohorts,
    split_words,
)
from clineval.inputs.recognition.conventions import is_open
from clineval.inputs.recognition.dividers import offer_as_cohort, offer_first_value, offer_to_pool
from clineval.inputs.recognition.profile import (
    ROWS_GLANCED_AT,
    Keys,
    Profile,
    collect_classes,
    find_used_columns,
    have_same_labels,
    list_searched_names,
)
from clineval.inputs.recognition.score_groups import find_stated_group, is_separable
from clineval.inputs.tables.cell_values import Labels
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.stacking import SOURCE_FILE
from clineval.inputs.tables.table import Table
from clineval.results.doubts import Doubt, Informs
from clineval.results.wording import (
    COLUMN_IN_QUOTES,
    quote,
    quote_column,
    quote_list,
)

_MAX_PARTS = 30  # cohorts or blocks
_MAX_UNNAMED_PARTS = 4  # of a split that is known only by the data
_MIN_ROWS = 10  # of a part that is judged by its data
_MAX_TRAINING_ERROR = 0.05
_SIGNIFICANCE = 0.001
_MIN_ERRORS = 5  # with fewer, it says nothing that none crosses from one block to another
_YES = {"1", "true", "yes", "y"}
_NO = {"0", "false", "no", "n"}
_FILLER_WORDS = {"is", "in", "for", "used", "set", "split", "data"}  # in the name of a flag such as is_train


class Split(NamedTuple):
    """A column that marks some rows as for training or tuning."""

    column: str
    labels: Labels
    development_values: list[str]
    is_within_names: bool = False  # of files or cases, which no option can select by

    @property
    def is_development(self) -> Flags:
        """The mask of the training and tuning rows."""
        return self.labels.mask_cells([text in self.development_values for text in self.labels.texts])


def can_hold_cohorts(name: str) -> bool:
    """Return whether a column's name speaks of a split, a set or a cohort."""
    return name == SOURCE_FILE or has_word(name, "split") or is_named(name, "cohort")


def flag_development_rows(table: Table, options: Options) -> Flags:
    """Flag the rows that any column marks as for training or tuning."""
    masks = [split.is_development for split in _find_splits(table, options)]
    return np.any(masks, axis=0) if masks else np.zeros(len(table), dtype=bool)


def flag_predicted_rows(table: Table, options: Options) -> Flags:
    """Flag the rows that a file of predictions holds. The others came only from a joined file."""
    masks = [columns[0].present for columns in list_output_columns(table, options)]
    return np.any(masks, axis=0) if masks else np.ones(len(table), dtype=bool)


def list_output_columns(table: Table, options: Options) -> Iterator[list[Column]]:
    """Yield each model's columns of scores or, if it has none, its column of calls."""
    for model in _list_models(options):
        try:
            if model.probabilities:
                used = find_used_columns(table, options)
                yield [
                    column
                    for _, column in find_score_columns(model.probabilities, table, used, "probabilities")
                ]
            elif model.predicted:
                yield [table.column(model.predicted)]
        except InputError:  # it is reported when the table is arranged
            continue


def _list_models(options: Options) -> list[ModelColumns]:
    return list(options.models.values()) or [get_lone_model(options)]


def _find_splits(table: Table, options: Options) -> Iterator[Split]:
    """Yield each column whose words mark some rows as for training or tuning, even if it is ignored."""
    diagnoses = find_used_columns(table, Options(truth=options.truth, predicted=options.predicted))
    for name in list_searched_names(table):
        try:
            column = table.column(name)
        except InputError:  # it is reported if the column is used
            continue
        if name in diagnoses or not column.holds_plain_values:
            continue
        sample = column.sample(ROWS_GLANCED_AT).to_labels().texts
        if len(sample) > 2 * _MAX_PARTS:
            # Paths or identifiers may spell the split out, as data/train/1.png and data/test/2.png do.
            if (
                is_named(name, *IDENTIFIERS)
                and any(map(is_for_training, sample))
                and list_test_cohorts(sample)
            ):
                labels = column.to_levels()
                sides = labels.relabel(
                    ["train" if is_for_training(text) else "test" for text in labels.texts]
                )
                yield Split(column.name, sides, ["train"], is_within_names=True)
            continue
        labels = column.to_levels()
        is_the_cohort = find_label(options.cohort or "", [name]) is not None
        if not is_the_cohort and len(labels.texts) > _MAX_PARTS:
            continue
        development_values = _list_development_values(name, labels.texts, is_the_cohort)
        if is_the_cohort and (index := find_label(options.tune_on or "", labels.texts)) is not None:
            development_values.append(labels.texts[index])
        if development_values:
            yield Split(name, labels, development_values)


def _list_development_values(name: str, values: list[str], is_the_cohort: bool) -> list[str]:
    """Return the values of a column that mark training or tuning rows."""
    if {value.lower() for value in values} <= _YES | _NO:  # a flag, such as is_train
        words = set(split_words(name)) - _FILLER_WORDS
        if words == {"holdout"} or (words == {"test"} and len(split_words(name)) > 1):
            return [value for value in values if value.lower() in _NO]
        if words in ({"train"}, {"training"}):
            return [value for value in values if value.lower() in _YES]
        return []
    development_values = list_development_cohorts(values)
    if is_the_cohort or list_test_cohorts(values):
        return development_values
    if is_for_training(name):  # train_set=TCGA_train says what the model was trained on
        return []
    is_unmistakable = development_values == values or any(map(is_for_training, development_values))
    return development_values if is_unmistakable and can_hold_cohorts(name) else []


def check_splits(profile: Profile, options: Options, log: Log) -> None:
    """Ask about training rows that would be scored with test rows, and warn of other pooled cohorts."""
    splits = list(_find_splits(profile.table, options))
    _check_worded_splits(profile, splits, options, log)
    split_columns = {split.column for split in splits}
    others = [name for name in profile.list_free_columns(options) if name not in split_columns]
    for name in others:
        _check_is_no_unworded_split(profile, name, options)
    if not options.cohort:
        for name in filter(can_hold_cohorts, others):
            _check_pooled_cohorts(profile, name, options, log)


def _check_worded_splits(profile: Profile, splits: list[Split], options: Options, log: Log) -> None:
    """Ask about each split that has both sides in one cohort, or note a doubt if it cannot be the cohort."""
    free = profile.list_free_columns(options)
    is_predicted = flag_predicted_rows(profile.table, options)
    cohorts = np.zeros(len(profile.table), dtype=int)
    if options.cohort and profile.has_column(options.cohort):
        cohorts = profile.get_labels(options.cohort).codes
    for split in splits:
        is_development = split.is_development
        if not np.isin(cohorts[is_predicted & is_development], cohorts[is_predicted & ~is_development]).any():
            continue
        if split.is_within_names:
            log.note(
                Doubt.TRAINING_CASES,
                f"{quote('column', split.column, pattern=COLUMN_IN_QUOTES)} names both training and test "
                "$cases, which were pooled.",
                "Add a column with each row's cohort, or remove the training rows.",
                in_print=True,
                is_grave=True,
            )
        elif split.column in free:
            reason = "so some rows are cases on which the model was trained or tuned"
            raise _ask_about_split(profile, split.column, split.development_values, reason, options)
        else:
            _note_pooled(Doubt.TRAINING_CASES, split.column, split.labels.texts, log)


def _check_pooled_cohorts(profile: Profile, name: str, options: Options, log: Log) -> None:
    """Warn of a column that seems to hold cohorts, or ask if it holds the names of the files."""
    values = profile.get_labels(name).texts
    are_cohorts = normalise_label(name) == "cohort" or bool(list_test_cohorts(values))
    if not are_cohorts or not 1 < len(values) <= _MAX_PARTS:
        return
    if name == SOURCE_FILE:
        raise _ask_about_split(profile, name, [], "which sound like cohorts", options)
    log.likely["cohort"] = name
    _note_pooled(Informs.WARNING, name, values, log)


def _note_pooled(consequence: Doubt | Informs, name: str, values: list[str], log: Log) -> None:
    log.note(
        consequence,
        f"Column {quote_column(name)} holds {quote_list('level', values, name)}, and these cases were "
        "pooled.",
        "Give it as cohort, or keep one with where.",
        in_print=f"$Cases were pooled over {quote_column(name)}, which takes the values "
        f"{quote_list('level', values, name)}.",
        is_grave=True,
    )
    log.pooled.append(name)


def _ask_about_split(
    profile: Profile, name: str, development_values: list[str], reason: str, options: Options
) -> InputError:
    values = profile.get_labels(name).texts
    answers = [
        Answer(f"{value} alone", {"where": (*options.where, f"{name}={value}")})
        for value in sorted(values, key=is_plain_test_name, reverse=True)
        if value not in development_values
    ]
    # With folds, a case is in one cohort for one fold and in another for the next.
    has_folds = options.fold or any(is_named(other, "fold") for other in profile.names)
    can_be_cohort = not options.cohort and not has_folds
    if can_be_cohort:
        answers.insert(0, Answer("each apart", {"cohort": name}))
    return ask(
        f'Column "{name}" holds {format_quoted(values)}, {reason}.',
        "cohort" if can_be_cohort else "where",
        *answers,
        Answer("pooled", {"ignore": (*options.ignore, name)}),
        column=name,
    )


def _check_is_no_unworded_split(profile: Profile, name: str, options: Options) -> None:
    """Ask if a column's commonest value may mark the training cases, though no English word says so."""
    if profile.is_fractional(name) or not 1 < profile.count_values(name) <= _MAX_UNNAMED_PARTS:
        return
    labels = profile.get_labels(name)
    sizes = dict(zip(labels.texts, labels.count_cells().tolist(), strict=True))
    commonest = max(sizes, key=lambda value: sizes[value])
    has_smaller_test = any(
        is_plain_test_name(value) and size < sizes[commonest] for value, size in sizes.items()
    )
    if has_smaller_test and not list_test_cohorts([commonest]):
        reason = f'so "{commonest}" may be the cases on which the model was trained'
        raise _ask_about_split(profile, name, [commonest], reason, options)

    truth = profile.sample_keys(options.truth)
    keys = profile.sample_keys(name)
    if truth is None or keys is None or options.count or has_word(name, "confidence", "scores"):
        return
    calls = _find_first_models_calls(profile, truth, options)
    if calls is None:
        return
    is_commonest = keys == profile.make_key(commonest)
    has_both = (truth != "") & (calls != "")
    is_inside = is_commonest[has_both]
    is_right = (truth == calls)[has_both]
    if _is_memorised(is_inside, is_right, truth[has_both]) and not _is_most_confident(
        profile, is_commonest, options
    ):
        reason = (
            f'and the model is right in {_format_share(is_right[is_inside])} rows with "{commonest}" but in '
            f"{_format_share(is_right[~is_inside])} others, as if it had been trained on the first"
        )
        raise _ask_about_split(profile, name, [commonest], reason, options)


def _format_share(mask: Flags) -> str:
    return f"{mask.sum():,} of {len(mask):,}"


def _find_first_models_calls(profile: Profile, truth: Keys, options: Options) -> Keys | None:
    """Return the first model's calls, as stated or by its probabilities."""
    model = _list_models(options)[0]
    if model.predicted:
        return profile.sample_keys(model.predicted)
    if group := find_stated_group(profile, model.probabilities, options):
        return group.top_class
    if not isinstance(model.probabilities, dict) or len(model.probabilities) != 1:
        return None
    label, name = next(iter(model.probabilities.items()))
    scores = profile.sample_numbers(name)
    positive = profile.make_key(label)
    negatives = collect_classes(truth) - {positive}
    if scores is None or len(negatives) != 1 or not profile.is_from_0_to_1(name):
        return None
    calls = np.where(scores > 0.5, positive, negatives.pop())
    return np.where(np.isnan(scores), "", calls)


def _is_memorised(is_inside: Flags, is_right: Flags, truth: Keys) -> bool:
    """Return whether the model is nearly perfect inside and clearly worse outside, in one mix of classes."""
    if min(is_inside.sum(), (~is_inside).sum()) < _MIN_ROWS:
        return False
    error_inside = 1 - is_right[is_inside].mean()
    error_outside = 1 - is_right[~is_inside].mean()
    # Where all outside are wrong, the column only says whether the model was right.
    if error_inside > _MAX_TRAINING_ERROR or not 4 * error_inside < error_outside < 1:
        return False
    from scipy.stats import chi2_contingency, fisher_exact  # slow to import

    is_clear = fisher_exact(pd.crosstab(is_inside, is_right)).pvalue < _SIGNIFICANCE
    return bool(is_clear and chi2_contingency(pd.crosstab(is_inside, truth)).pvalue > _SIGNIFICANCE)


def _is_most_confident(profile: Profile, mask: Flags, options: Options) -> bool:
    """Return whether these rows are just those with the highest probability, or the highest confidence."""
    group = find_stated_group(profile, _list_models(options)[0].probabilities, options)
    scores = np.nan_to_num(group.values).max(axis=1) if group else profile.sample_numbers(options.confidence)
    return scores is not None and is_separable(np.nan_to_num(scores), mask)


def check_blocks(profile: Profile, options: Options) -> None:
    """Ask about raters who each had their own cases, and about tasks that each have their own labels."""
    truth = profile.sample_keys(options.truth)
    for name in profile.list_free_columns(options):
        if profile.is_fractional(name) or not 1 < profile.count_values(name) < len(profile.table):
            continue
        keys = None if profile.is_coded(name) else profile.sample_keys(name)
        if truth is not None and keys is not None and have_same_labels(keys, truth):
            continue  # a rater's calls
        values = profile.get_labels(name).texts
        if _is_named_for_raters(name, options):
            raise _ask_about_pooled_raters(name, values, options)
        if len(values) <= _MAX_PARTS and _has_separate_task(profile, name, options):
            raise ask(
                f'Column "{name}" ({format_quoted(values, 3)}) splits the rows into parts with different '
                "labels, as separate tasks have.",
                "where",
                offer_first_value(name, values, options),
                *offer_as_cohort(name, options),
                offer_to_pool(name, options),
                column=name,
            )


def _is_named_for_raters(name: str, options: Options) -> bool:
    """Return whether a column's name suggests that it says whose call each row holds."""
    if options.count:
        return is_named(name, "model", "reader", "doctor", "run")
    if not is_open("rater", options) or options.readers or not options.has_model:
        return False
    if is_named(name, "model"):
        return True
    # Beside a model's output, a column such as pathologist says who signed the case out.
    if options.probabilities or options.confidence:
        return False
    has_models_calls = is_prediction_name(options.predicted or "") and options.predicted != "call"
    return is_named(name, "reader") or (is_named(name, "doctor") and not has_models_calls)


def _ask_about_pooled_raters(name: str, values: list[str], options: Options) -> InputError:
    text = f'Column "{name}" holds {format_quoted(values, 3)}, whose calls would be pooled as one model\'s.'
    answers = [offer_first_value(name, values, options), offer_to_pool(name, options)]
    if not options.case:
        text += " To compare them, name the column of the case with the case option."
    elif is_named(name, "model"):
        answers.insert(0, Answer("models", {"rater": name}))
    else:
        readers = [value for value in values if not is_prediction_name(value)]
        answers.insert(0, Answer("readers, each with their own cases", {"rater": name, "readers": readers}))
    return ask(text, "rater", *answers, column=name)


def _has_separate_task(profile: Profile, name: str, options: Options) -> bool:
    """Return whether a block has several classes that no other has, either as a diagnosis or as a call."""
    truth = profile.sample_keys(options.truth)
    calls = profile.sample_keys(options.predicted)
    blocks = profile.sample_keys(name)
    if truth is None or calls is None or blocks is None:
        return False
    has_both = (truth != "") & (calls != "")
    truth, calls, blocks = truth[has_both], calls[has_both], blocks[has_both]
    if np.count_nonzero(truth != calls) < _MIN_ERRORS:
        return False
    for block in np.unique(blocks).tolist():
        sides = (blocks == block, blocks != block)
        inside, outside = (collect_classes(truth[mask]) | collect_classes(calls[mask]) for mask in sides)
        can_be_tasks = all(mask.sum() >= _MIN_ROWS and len(np.unique(truth[mask])) > 1 for mask in sides)
        if can_be_tasks and inside.isdisjoint(outside):
            return True
    return False
