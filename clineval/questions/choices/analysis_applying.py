"""Apply locked choices to a model's predictions. Nothing here sees a reference diagnosis.

Other questions use these functions too, so they are kept apart from `analysis`, which imports those.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clineval.core.cases import NO_CALL, Flags, Floats, Ints, Rater, find_most_probable
from clineval.engine.raters import get_probabilities, transform_rater
from clineval.questions.recalibration.analysis import apply_recalibration
from clineval.results.lock import Lock, ModelChoices, Threshold

FamilyLevel = Mapping[str, Sequence[str]]  # each family's classes, at one level of the hierarchy

NO_ANSWER = -1
_CLASS_LEVEL = 0  # the levels of families follow, from 1
_TOLERANCE = 1e-12


class Answers(NamedTuple):
    """What one run answers for each case: a class, a family or nothing."""

    level: Ints  # NO_ANSWER, 0 for a class, or the level of the family
    names: np.ndarray  # of the class or the family; empty for no answer
    probability: Floats  # of the answer; the highest, where there is none
    covers: Flags  # cases by classes: those that the answer allows


def _mark_reached(values: Floats, threshold: Threshold | None) -> Flags:
    """Return the mask of the values at or above a threshold. None reaches one that is absent or not shown."""
    if threshold is None or threshold.value is None:
        return np.zeros(values.shape, dtype=bool)
    return values >= threshold.value


def _withdraw_calls(run: Rater, is_unsure: Flags) -> Rater:
    return replace(run, calls=np.where(is_unsure & run.given, NO_CALL, run.calls))


def _call_by_threshold(run: Rater, label: str, choices: ModelChoices, classes: tuple[str, ...]) -> Rater:
    """Return a two-class run that calls `label` where its threshold is reached, and else the other class."""
    probabilities = get_probabilities(run)
    positive = classes.index(label)
    (negative,) = (classes.index(other) for other in choices.classes if other != label)
    is_positive = _mark_reached(probabilities.values[:, positive], choices.class_thresholds[label])
    is_called = run.given & probabilities.present & ((run.calls >= 0) | (not run.makes_calls))
    calls = np.where(is_called, np.where(is_positive, positive, negative), run.calls)
    return replace(run, calls=calls, makes_calls=True, ranked=None)


def prepare_model(model: Rater, lock: Lock, classes: tuple[str, ...]) -> Rater:
    """Return the model with its locked probabilities and calls, before any cut-off."""
    choices, minimum = lock.models[model.name], lock.min_confidence
    if choices.recalibration:
        model = apply_recalibration(model, choices.recalibration, classes, minimum)
    elif minimum is not None:
        model = transform_rater(
            model, lambda run: _withdraw_calls(run, run.top_scores < minimum - _TOLERANCE)
        )
    label = choices.deciding_class
    if label and choices.class_thresholds[label].value is not None:
        model = transform_rater(model, lambda run: _call_by_threshold(run, label, choices, classes))
    if choices.cut_off:
        # A case of the cohort for which the model gave nothing is one that it did not answer.
        not_given = ~model.given
        model = transform_rater(
            model, lambda run: replace(run, calls=np.where(not_given, NO_CALL, run.calls))
        )
    return model


def apply_cut_off(run: Rater, cut_off: Threshold | None) -> Rater:
    """Return the run with no call under the cut-off, and so none at all if its aim could not be shown."""
    return run if cut_off is None else _withdraw_calls(run, ~_mark_reached(run.top_scores, cut_off))


def find_likeliest_family(
    run: Rater, families: FamilyLevel, classes: tuple[str, ...]
) -> tuple[np.ndarray, Floats, Flags]:
    """Return the name, the probability and the mask of classes of each case's most probable family.

    The probability is NaN unless the family is likelier than not.
    """
    names = sorted(families)
    members = np.array([[label in families[name] for label in classes] for name in names])
    # Rounded, so that the order in which the classes are added cannot move a case across a cut-off.
    sums = np.round(get_probabilities(run).values @ members.T, 12)
    likeliest = np.nan_to_num(sums).argmax(axis=1)
    probability = np.where(sums.max(axis=1) > 0.5, sums.max(axis=1), np.nan)
    return np.array(names, dtype=object)[likeliest], probability, members[likeliest]


def compute_answers(
    run: Rater, choices: ModelChoices, levels: Sequence[FamilyLevel], classes: tuple[str, ...]
) -> Answers:
    """Return the class where the run is sure enough of it, and else the smallest family of which it is."""
    calls = apply_cut_off(run, choices.cut_off).calls
    answers = Answers(
        level=np.where(calls >= 0, _CLASS_LEVEL, NO_ANSWER),
        names=np.where(calls >= 0, np.array(classes, dtype=object)[np.maximum(calls, 0)], ""),
        probability=run.top_scores.copy(),
        covers=calls[:, None] == np.arange(len(classes)),
    )
    for level, (families, cut_off) in enumerate(zip(levels, choices.family_cut_offs, strict=False), 1):
        names, probability, members = find_likeliest_family(run, families, classes)
        is_answered = (answers.level == NO_ANSWER) & (run.calls >= 0) & _mark_reached(probability, cut_off)
        answers.level[is_answered] = level
        answers.names[is_answered] = names[is_answered]
        answers.probability[is_answered] = probability[is_answered]
        answers.covers[is_answered] = members[is_answered]
    return answers


def _flag_classes(run: Rater, flagged: Flags) -> Rater:
    """Return the run with these classes flagged. A case with no probabilities has none, and still counts."""
    probabilities = get_probabilities(run)
    flagged = flagged & probabilities.outputs & probabilities.present[:, None]
    return replace(run, makes_calls=True, ranked=None, flagged=flagged)


def apply_class_thresholds(run: Rater, choices: ModelChoices, classes: tuple[str, ...]) -> Rater:
    """Return the run with each class flagged wherever its probability reaches its own threshold."""
    columns = zip(get_probabilities(run).values.T, classes, strict=True)
    reached = [_mark_reached(values, choices.class_thresholds.get(label)) for values, label in columns]
    return _flag_classes(run, np.column_stack(reached))


def divide_by_expected_shares(run: Rater, shares: Mapping[str, float], classes: tuple[str, ...]) -> Floats:
    """Return each probability over its class's expected share, cases by classes; -inf without a share."""
    probabilities = get_probabilities(run)
    expected = np.array([shares.get(label, np.nan) for label in classes])
    return np.where(np.isnan(expected) | ~probabilities.outputs, -np.inf, probabilities.values / expected)


def flag_differentials(run: Rater, choices: ModelChoices, classes: tuple[str, ...]) -> Rater:
    """Return the run with the classes of each case's differential flagged.

    A differential always holds the most probable class, so it is never empty.
    """
    probabilities = get_probabilities(run)
    most_probable = find_most_probable(probabilities.ranking_scores, probabilities.column_order)
    is_most_probable = most_probable[:, None] == np.arange(len(classes))
    ratios = divide_by_expected_shares(run, choices.expected_shares, classes)
    return _flag_classes(run, is_most_probable | _mark_reached(ratios, choices.differential))
