"""What one run of a model does under locked choices. None of this sees a reference diagnosis."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from clineval.core.cases import NO_CALL, Flags, Floats, Ints, Rater, find_most_probable
from clineval.engine.raters import changed
from clineval.questions.recalibration.analysis import recalibrated
from clineval.results.lock import Lock, ModelChoices, Threshold

Level = Mapping[str, Sequence[str]]  # each family's classes
NO_ANSWER, CLASS = -1, 0  # the levels of families follow


class Answers(NamedTuple):
    level: Ints
    names: np.ndarray  # of the class or the family; empty for no answer
    probability: Floats  # of the answer; the highest, where there is none
    covers: Flags  # cases by classes: those that the answer allows


def prepared(model: Rater, lock: Lock, classes: tuple[str, ...]) -> Rater:
    """With its locked probabilities and calls, before any cut-off."""
    choices, least = lock.models[model.name], lock.min_confidence
    if choices.recalibration:
        model = recalibrated(model, choices.recalibration, classes, least)
    elif least is not None:
        model = changed(model, lambda run: _without_calls(run, run.top_scores < least - 1e-12))
    if (name := choices.deciding_class) and choices.class_thresholds[name].value is not None:
        model = changed(model, partial(_decided, name=name, choices=choices, classes=classes))
    if choices.cut_off:
        # A case of the cohort for which the model gave nothing is one that it did not answer.
        lacking = ~model.given
        model = changed(model, lambda run: replace(run, calls=np.where(lacking, NO_CALL, run.calls)))
    return model


def _decided(run: Rater, name: str, choices: ModelChoices, classes: tuple[str, ...]) -> Rater:
    assert run.probabilities is not None
    own, other = (classes.index(each) for each in sorted(choices.classes, key=lambda each: each != name))
    calls = np.where(_reaches(run.probabilities.values[:, own], choices.class_thresholds[name]), own, other)
    is_called = run.given & run.probabilities.present & ((run.calls >= 0) | (not run.makes_calls))
    return replace(run, calls=np.where(is_called, calls, run.calls), makes_calls=True, ranked=None)


def _without_calls(run: Rater, unsure: Flags) -> Rater:
    return replace(run, calls=np.where(unsure & run.given, NO_CALL, run.calls))


def _reaches(values: Floats, threshold: Threshold | None) -> Flags:
    return values >= (np.nan if threshold is None or threshold.value is None else threshold.value)


def answering(run: Rater, cut_off: Threshold | None) -> Rater:
    """Where the aim could not be shown, it answers nothing."""
    return run if cut_off is None else _without_calls(run, ~_reaches(run.top_scores, cut_off))


def likeliest_family(run: Rater, level: Level, classes: tuple[str, ...]) -> tuple[np.ndarray, Floats, Flags]:
    """For each case: its name, its probability (NaN unless it is likelier than not) and its classes."""
    assert run.probabilities is not None
    names = sorted(level)
    members = np.array([[name in level[family] for name in classes] for family in names])
    # Rounded, so that the order in which the classes are added cannot move a case across a cut-off.
    sums = np.round(run.probabilities.values @ members.T, 12)
    best = np.nan_to_num(sums).argmax(axis=1)
    return (
        np.array(names, dtype=object)[best],
        np.where(sums.max(axis=1) > 0.5, sums.max(axis=1), np.nan),
        members[best],
    )


def answers(
    run: Rater, choices: ModelChoices, families: Sequence[Level], classes: tuple[str, ...]
) -> Answers:
    """The class if the model is sure enough of it, and otherwise the smallest family of which it is."""
    calls = answering(run, choices.cut_off).calls
    level = np.where(calls >= 0, CLASS, NO_ANSWER)
    names = np.where(calls >= 0, np.array(classes, dtype=object)[np.maximum(calls, 0)], "")
    covers = calls[:, None] == np.arange(len(classes))
    sure = run.top_scores.copy()
    for number, (each, cut_off) in enumerate(zip(families, choices.family_cut_offs, strict=False), 1):
        family, probability, members = likeliest_family(run, each, classes)
        now = (level == NO_ANSWER) & (run.calls >= 0) & _reaches(probability, cut_off)
        level[now], names[now], covers[now] = number, family[now], members[now]
        sure[now] = probability[now]
    return Answers(level, names, sure, covers)


def _flagging(run: Rater, flagged: Flags) -> Rater:
    """Return the run with these classes flagged. A case with no probabilities has none, and still counts."""
    assert run.probabilities is not None
    flagged = flagged & run.probabilities.outputs & run.probabilities.present[:, None]
    return replace(run, makes_calls=True, ranked=None, flagged=flagged)


def at_class_thresholds(run: Rater, choices: ModelChoices, classes: tuple[str, ...]) -> Rater:
    assert run.probabilities is not None
    columns = zip(run.probabilities.values.T, classes, strict=True)
    reached = [_reaches(values, choices.class_thresholds.get(name)) for values, name in columns]
    return _flagging(run, np.column_stack(reached))


def over_expected(run: Rater, shares: Mapping[str, float], classes: tuple[str, ...]) -> Floats:
    """Cases by classes: the probability over the class's expected share; -inf for a class without one."""
    assert run.probabilities is not None
    expected = np.array([shares.get(name, np.nan) for name in classes])
    return np.where(
        np.isnan(expected) | ~run.probabilities.outputs, -np.inf, run.probabilities.values / expected
    )


def listing(run: Rater, choices: ModelChoices, classes: tuple[str, ...]) -> Rater:
    """A differential always holds the most probable class, so it is never empty."""
    assert run.probabilities is not None
    top = find_most_probable(run.probabilities.ranking_scores, run.probabilities.column_order)
    first = top[:, None] == np.arange(len(classes))
    return _flagging(
        run, first | _reaches(over_expected(run, choices.expected_shares, classes), choices.differential)
    )
