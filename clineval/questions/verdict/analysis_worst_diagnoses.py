"""Fill in the missing diagnoses so that they go against a pass mark."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from clineval.core.cases import Cases, Flags, Ints, Rater
from clineval.engine.cohorts import rows_of
from clineval.engine.voting import votes_of
from clineval.inputs.study import Study
from clineval.questions.choices.analysis_applying import at_class_thresholds, prepared
from clineval.results.estimates import Key
from clineval.results.lock import Lock


def _spread_over_classes(cases: Cases, calls: Ints, allowed: Flags, missing: Ints, rows: Flags) -> Ints:
    """Give each missing case the allowed class whose sensitivity one more error would lower most."""
    scored = rows & (cases.truth >= 0)
    sizes = np.bincount(cases.truth[scored], minlength=len(cases.classes)).astype(float)
    right = np.bincount(cases.truth[scored & (calls == cases.truth)], minlength=len(sizes))
    chosen = np.empty(len(missing), dtype=np.int64)
    for place, choices in enumerate(allowed):
        loss = np.where(sizes > 0, right / np.maximum(sizes * (sizes + 1), 1), -1)
        chosen[place] = np.argmax(np.where(choices, loss, -2))
        sizes[chosen[place]] += 1
    return chosen


def _wrong_classes(model: Rater, missing: Ints, key: Key, study: Study) -> Flags:
    """Flag, for each missing case, the classes that would make the model's answer wrong."""
    every = np.arange(len(study.cases.classes))
    family = study.hierarchy[-1].family_of_class if study.hierarchy and "famil" in key.view else every
    named = model.calls[missing, None] if model.ranked is None else model.ranked[missing]
    wrong = ~((family[named][:, :, None] == family) & (named >= 0)[:, :, None]).any(axis=1)
    return np.where(wrong.any(axis=1, keepdims=True), wrong, every != model.calls[missing, None])


def _favours_class(model: Rater, label: int, key: Key, lock: Lock | None, cases: Cases) -> Flags:
    """Flag the cases that the model takes for this class, in the way that the row's measure does."""
    choices = lock and key.view == "locked" and lock.models.get(model.name)
    if choices and key.label in choices.class_thresholds:
        flagged = at_class_thresholds(model, choices, cases.classes).flagged
        return np.zeros(len(cases), dtype=bool) if flagged is None else flagged[:, label]
    if model.probabilities is not None and key.threshold is not None:
        return model.probabilities.values[:, label] >= key.threshold
    return model.calls == label


def _score_splits(model: Rater, label: int, missing: Ints) -> Iterator[Flags]:
    """Yield the missing cases with the higher scores for the class, for a few places to cut."""
    if model.probabilities is not None:
        scores = model.probabilities.ranking_scores[:, label]
        for cut in np.nanquantile(scores, [0.25, 0.5, 0.75, 0.9]):
            yield scores[missing] > cut


def _wrong_diagnoses(
    model: Rater, missing: Ints, key: Key, needs_calls: bool, study: Study, lock: Lock | None
) -> Iterator[Ints]:
    """Yield a diagnosis for each missing case, in each of the ways that could hurt the row most."""
    cases = study.cases
    allowed = _wrong_classes(model, missing, key, study)
    rows = rows_of(cases, key.group)
    wrong = _spread_over_classes(cases, model.calls, allowed, missing, rows)
    if key.label in cases.classes:
        label = cases.classes.index(key.label)
        others = allowed & (np.arange(len(cases.classes)) != label)
        others[~others.any(axis=1)] = np.arange(len(cases.classes)) != label
        not_label = _spread_over_classes(cases, model.calls, others, missing, rows)
        splits = [_favours_class(model, label, key, lock, cases)[missing]]
        if not needs_calls:
            splits += [np.zeros(len(missing), dtype=bool), np.ones(len(missing), dtype=bool)]
            splits += _score_splits(model, label, missing)
        yield from (np.where(is_favoured, not_label, label) for is_favoured in splits)
        return
    yield wrong
    present = cases.class_sizes > 0
    if key.metric in ("kappa", "mcc", "weighted_f1"):  # these suffer most from errors in common classes
        yield np.where(allowed, cases.class_sizes, -1).argmax(axis=1)
    if model.probabilities is not None and (
        not needs_calls or "famil" in key.view or key.view == "locked_any"
    ):
        scores = np.nan_to_num(model.probabilities.ranking_scores[missing])
        yield np.where(present, scores, np.inf).argmin(axis=1)
    if cases.ordered or study.costs is not None:
        calls, grades = model.calls[missing], np.arange(len(present))
        harm = np.abs(grades - calls[:, None]) if study.costs is None else study.costs[:, calls].T
        yield np.where(present & allowed, np.nan_to_num(harm), -1).argmax(axis=1)
    if key.versus:
        rivals = [each for each in cases.raters if each.name == key.versus] or cases.readers_with_calls
        votes = votes_of(cases, rivals)[missing] * allowed
        yield np.where(votes.any(axis=1), votes.argmax(axis=1), wrong)


def fill_diagnoses(study: Study, key: Key, needs_calls: bool, lock: Lock | None) -> Iterator[Cases]:
    """Yield the cases with every missing diagnosis of the row's group set against its rater.

    In a difference between groups, those of the group that is subtracted are set in the rater's favour.
    """
    cases = study.cases
    model, own = cases.get_rater(key.rater), rows_of(cases, key.group)
    if lock and key.view.startswith("locked") and model.name in lock.models:
        model = prepared(model, lock, cases.classes)
    truth = np.where(rows_of(cases, key.minus_group) & (cases.truth < 0), model.calls, cases.truth)
    missing = np.flatnonzero(own & (cases.truth < 0))
    for diagnoses in _wrong_diagnoses(model, missing, key, needs_calls, study, lock):
        filled = truth.copy()
        filled[missing] = diagnoses
        yield replace(cases, truth=filled)
