"""Fill in what a study lacks, or may have mislabelled, in the way that hurts one result most."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from clineval.core.cases import NO_CALL, NO_TRUTH, Cases, Confidence, Flags, Ints, Rater
from clineval.core.labels import normalise_label
from clineval.engine.cohorts import flag_group
from clineval.engine.raters import count_votes, get_runs, transform_rater
from clineval.inputs.study import Families, Study
from clineval.questions.choices.analysis_applying import (
    apply_class_thresholds,
    compute_answers,
    prepare_model,
)
from clineval.results.estimates import Estimate, Key
from clineval.results.keys import AVERAGE_READER, MAJORITY, name_family_view
from clineval.results.lock import Lock

_SCORE_QUANTILES = (0.25, 0.5, 0.75, 0.9)  # at which the cases without a diagnosis are split
_HURT_BY_COMMON_CLASSES = ("kappa", "mcc", "weighted_f1")  # these suffer most from errors in common classes


# In a view of families, an answer is wrong only if it is of another family, and a row's label is a family.


def _get_families(study: Study, key: Key) -> Families:
    """Return the families by which the row is scored. In any other view, each class is its own."""
    by_view = {name_family_view(level): families for level, families in enumerate(study.hierarchy)}
    classes = study.cases.classes
    return by_view.get(key.view, Families(classes, np.arange(len(classes))))


def _flag_row_classes(study: Study, key: Key) -> Flags:
    """Flag the row's class, or the members of its family. An overall row has none."""
    families = _get_families(study, key)
    return np.array([families.names[family] == key.label for family in families.family_of_class])


# The worst case for missing outputs.


@dataclass(frozen=True)
class GapFinder:
    """A search for gaps, which are the cases for which a model has no output."""

    absent: bool  # look for cases that it never had
    blank: bool  # look for cases that it had, and left without an answer or without scores
    min_confidence: float | None  # an abstention under this is a rule, and no blank
    runs_have_own_tests: bool  # each run split the cases anew, so it rightly lacks some

    def find(self, run: Rater, model: Rater, mask: Flags) -> Flags:
        """Flag the cases within the mask that are gaps in this run of the model."""
        is_gap = np.zeros(len(mask), dtype=bool)
        if self.absent and ((run.given & mask).any() or not (model.given & mask).any()):
            is_gap |= ~(model.given if self.runs_have_own_tests else run.given)
        if self.blank and run.makes_calls:
            is_gap |= (run.calls == NO_CALL) & ~(run.top_scores < (self.min_confidence or -np.inf))
        if self.blank and (run.probabilities is not None or run.confidence is not None):
            is_gap |= run.given & np.isnan(run.top_scores)
        return is_gap & mask

    def count(self, model: Rater, mask: Flags) -> int:
        """Count the cases within the mask that are gaps in any run of the model."""
        return int(np.any([self.find(run, model, mask) for run in get_runs(model)], axis=0).sum())


def find_rival(cases: Cases, key: Key) -> Rater | None:
    """Return the model that the row's rater is compared with, if there is one."""
    return next((model for model in cases.select_raters("model") if model.name == key.versus), None)


def _set_answers(run: Rater, mask: Flags, answers: Ints) -> Rater:
    """Return the run with these answers within the mask, at full confidence. A stated call stands."""
    calls = np.where(mask & (run.calls < 0), answers if run.makes_calls else NO_CALL, run.calls)
    probabilities, confidence = run.probabilities, run.confidence
    if probabilities is not None and mask.any():
        values = probabilities.values
        low, high = (np.nanmin(values), np.nanmax(values)) if probabilities.are_scores else (0.0, 1.0)
        certain = np.where(answers[:, None] == np.arange(values.shape[1]), high, low)
        probabilities = replace(probabilities, values=np.where(mask[:, None], certain, values), log_odds=None)
    if confidence is not None:
        top_call = np.where(mask, calls, confidence.top_call)
        confidence = Confidence(top_call, np.where(mask, 1.0, confidence.values))
    return replace(run, calls=calls, probabilities=probabilities, confidence=confidence)


def fill_outputs(study: Study, key: Key, gaps: GapFinder) -> Cases:
    """Return the cases with each gap of the row's model made a confident error, and its rival's blanks right.

    For an answer rate, a gap is made no answer instead.
    """
    cases, family = study.cases, _get_families(study, key).family_of_class
    model, rival = cases.get_rater(key.rater), find_rival(cases, key)
    mask = flag_group(cases, key.group) & (cases.truth >= 0)
    # The wrong answer is the row's class or else the commonest. Where that is right, it is the next.
    by_size = np.argsort(-cases.class_sizes, kind="stable")
    first = by_size[_flag_row_classes(study, key)[by_size].argmax()]
    second = by_size[(family[by_size] != family[first]).argmax()]
    wrong_answers = np.where(family[np.maximum(cases.truth, 0)] == family[first], second, first)

    def make_wrong(run: Rater) -> Rater:
        is_gap = gaps.find(run, model, mask)
        if key.metric == "answer_rate":
            return replace(run, calls=np.where(is_gap, np.maximum(run.calls, NO_CALL), run.calls))
        return _set_answers(run, is_gap, wrong_answers)

    def make_right(run: Rater) -> Rater:
        return _set_answers(run, replace(gaps, absent=False).find(run, run, mask), cases.truth)

    filled = {model: transform_rater(model, make_wrong)}
    if rival is not None and key.metric != "answer_rate":
        filled[rival] = transform_rater(rival, make_right)
    return replace(cases, raters=tuple(filled.get(rater, rater) for rater in cases.raters))


# The worst case for labels that may be no class.


def _replace_calls(run: Rater, class_mask: Flags, new_calls: Ints | int) -> Rater:
    is_replaced = (run.calls >= 0) & class_mask[run.calls]
    return replace(run, calls=np.where(is_replaced, new_calls, run.calls)) if is_replaced.any() else run


def blank_unclear_labels(cases: Cases, key: Key, declared: Collection[str]) -> Cases | None:
    """Return the cases with each label that may be no class taken as missing; None if the row has none.

    Such a label, like "pending" or "failed", is undeclared and stands only in the reference or only among the
    calls. Overall measures count the former as errors already. A rival's are taken to be right.
    """
    models = cases.select_raters("model")
    known = set(map(normalise_label, declared))
    is_unclear = np.array([normalise_label(label) not in known for label in cases.classes])
    for model in models:
        if model.probabilities is not None:
            is_unclear &= ~model.probabilities.outputs
    calls = [run.calls for model in models for run in get_runs(model)]
    only_true = is_unclear & (cases.class_sizes > 0) & ~np.isin(np.arange(len(is_unclear)), calls)
    only_true &= np.array([bool(key.label) and label != key.label for label in cases.classes])
    only_called = is_unclear & (cases.class_sizes == 0)
    truth = np.where((cases.truth >= 0) & only_true[cases.truth], NO_TRUTH, cases.truth)
    blanked = {}
    for rater in cases.raters:
        is_in_panel = rater.role == "reader" and key.versus in (AVERAGE_READER, MAJORITY)
        is_in_row = is_in_panel or rater.name in (key.rater, key.versus)
        if is_in_row and any(only_called[run.calls[run.calls >= 0]].any() for run in get_runs(rater)):
            answers = NO_CALL if rater.name == key.rater else np.maximum(truth, NO_CALL)
            blanked[rater] = transform_rater(
                rater, partial(_replace_calls, class_mask=only_called, new_calls=answers)
            )
    if not blanked and not only_true.any():
        return None
    return replace(cases, truth=truth, raters=tuple(blanked.get(rater, rater) for rater in cases.raters))


# The worst case for missing diagnoses. Below, `missing` has the indices of the cases that lack one.


def fill_diagnoses(study: Study, row: Estimate, lock: Lock | None) -> Iterator[Cases]:
    """Yield the cases with the missing diagnoses of the row's group set against its rater, in several ways.

    In a difference between groups, those of the group that is subtracted are set in the rater's favour.
    """
    cases, key = study.cases, row.key
    model = cases.get_rater(key.rater)
    if lock and key.view.startswith("locked") and model.name in lock.models:
        model = prepare_model(model, lock, cases.classes)
    truth = np.where(flag_group(cases, key.minus_group) & (cases.truth < 0), model.calls, cases.truth)
    missing = np.flatnonzero(flag_group(cases, key.group) & (cases.truth < 0))
    if _flag_row_classes(study, key).any():
        choices = _choose_against_class(study, model, missing, row, lock)
    elif lock and key.view in _list_views_of_locked_families(lock):
        choices = _choose_outside_answers(study, model, missing, key, lock)
    else:
        choices = _choose_against_overall(study, model, missing, row)
    for diagnoses in choices:
        filled = truth.copy()
        filled[missing] = diagnoses
        yield replace(cases, truth=filled)


def _flag_wrong_classes(study: Study, model: Rater, missing: Ints, key: Key) -> Flags:
    """Flag, for each missing case, the classes that would make the model's answer wrong."""
    classes = np.arange(len(study.cases.classes))
    family = _get_families(study, key).family_of_class
    answers = model.calls[missing, None] if model.ranked is None else model.ranked[missing]
    is_wrong = ~((family[answers][:, :, None] == family) & (answers >= 0)[:, :, None]).any(axis=1)
    return np.where(is_wrong.any(axis=1, keepdims=True), is_wrong, classes != model.calls[missing, None])


def _spread_over_classes(study: Study, model: Rater, key: Key, allowed: Flags) -> Ints:
    """Give each missing case in turn the allowed class whose sensitivity one more error would lower most."""
    cases, family = study.cases, _get_families(study, key).family_of_class
    is_scored = flag_group(cases, key.group) & (cases.truth >= 0)
    truth = family[np.maximum(cases.truth, 0)]
    is_right = (model.calls >= 0) & (family[np.maximum(model.calls, 0)] == truth)
    sizes = np.bincount(truth[is_scored], minlength=len(cases.classes)).astype(float)
    n_right = np.bincount(truth[is_scored & is_right], minlength=len(sizes))
    diagnoses = np.empty(len(allowed), dtype=np.int64)
    for index, is_allowed in enumerate(allowed):
        loss = np.where(sizes > 0, n_right / np.maximum(sizes * (sizes + 1), 1), -1)
        diagnoses[index] = np.argmax(np.where(is_allowed, loss[family], -np.inf))
        sizes[family[diagnoses[index]]] += 1
    return diagnoses


def _flag_positives(study: Study, model: Rater, key: Key, lock: Lock | None) -> Flags:
    """Flag the cases that the model takes for the row's class, in the way that the row's measure does."""
    cases, members = study.cases, np.flatnonzero(_flag_row_classes(study, key))
    choices = lock.models.get(model.name) if lock and key.view == "locked" else None
    if choices and key.label in choices.class_thresholds:
        flagged = apply_class_thresholds(model, choices, cases.classes).flagged
        assert flagged is not None
        return flagged[:, members[0]]
    if model.probabilities is not None and key.threshold is not None:
        return model.probabilities.values[:, members].sum(axis=1) >= key.threshold
    return np.isin(model.calls, members)


def _choose_against_class(
    study: Study, model: Rater, missing: Ints, row: Estimate, lock: Lock | None
) -> Iterator[Ints]:
    """Yield diagnoses that make the model's positives for the row's class false, and its negatives too.

    A measure of scores has no one set of positives, so several splits are tried.
    """
    key = row.key
    is_other = ~_flag_row_classes(study, key)
    members = np.flatnonzero(~is_other)
    allowed = _flag_wrong_classes(study, model, missing, key) & is_other
    allowed[~allowed.any(axis=1)] = is_other
    other_diagnoses = _spread_over_classes(study, model, key, allowed)
    splits = [_flag_positives(study, model, key, lock)[missing]]
    if row.metric.needs != "calls":
        splits += [np.zeros(len(missing), dtype=bool), np.ones(len(missing), dtype=bool)]
        if model.probabilities is not None:
            scores = model.probabilities.ranking_scores[:, members[0]]
            if len(members) > 1:
                scores = model.probabilities.values[:, members].sum(axis=1)
            splits += (scores[missing] > cut for cut in np.nanquantile(scores, _SCORE_QUANTILES))
    for is_positive in splits:
        yield np.where(is_positive, other_diagnoses, members[0])


def _list_views_of_locked_families(lock: Lock) -> list[str]:
    return ["locked_any", *(name_family_view(level, locked=True) for level in range(len(lock.families)))]


def _choose_outside_answers(
    study: Study, model: Rater, missing: Ints, key: Key, lock: Lock
) -> Iterator[Ints]:
    """Yield diagnoses outside the class or family that the locked model answers, for each of its runs."""
    for run in get_runs(model):
        answers = compute_answers(run, lock.models[model.name], lock.families, study.cases.classes)
        yield _spread_over_classes(study, run, key, ~answers.covers[missing])


def _choose_against_overall(study: Study, model: Rater, missing: Ints, row: Estimate) -> Iterator[Ints]:
    """Yield wrong diagnoses in each of the ways that could hurt an overall measure most."""
    cases, key = study.cases, row.key
    allowed = _flag_wrong_classes(study, model, missing, key)
    spread = _spread_over_classes(study, model, key, allowed)
    yield spread
    is_present = cases.class_sizes > 0
    if key.metric in _HURT_BY_COMMON_CLASSES:
        yield np.where(allowed, cases.class_sizes, -1).argmax(axis=1)
    if row.metric.needs != "calls" and model.probabilities is not None:  # the class with the lowest score
        scores = np.nan_to_num(model.probabilities.ranking_scores[missing])
        yield np.where(is_present, scores, np.inf).argmin(axis=1)
    if cases.ordered or study.costs is not None:  # the farthest grade, or the costliest error
        calls, grades = model.calls[missing], np.arange(len(is_present))
        harm = np.abs(grades - calls[:, None]) if study.costs is None else study.costs[:, calls].T
        yield np.where(is_present & allowed, np.nan_to_num(harm), -1).argmax(axis=1)
    if key.versus:  # the rivals' answer
        rivals = [rater for rater in cases.raters if rater.name == key.versus] or cases.readers_with_calls
        votes = count_votes(cases, rivals)[missing] * allowed
        yield np.where(votes.any(axis=1), votes.argmax(axis=1), spread)
