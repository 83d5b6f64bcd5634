"""Evaluate each model under its locked choices.

| View | Holds |
|---|---|
| `locked` | The answers at the cut-off, the classes at their thresholds, and the differentials |
| `locked_all` | A model whose choices change its calls, on all cases, before any cut-off |
| `locked_any` | The answers with a class or a family together. Each level of families has a view too |
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations
from typing import Any

import numpy as np

from clineval.core.cases import NO_CALL, Rater
from clineval.core.labels import find_label
from clineval.engine.case_set import CaseSet, Request
from clineval.engine.context import Context, Output
from clineval.engine.raters import get_probabilities, get_runs, restrict_rater, transform_rater
from clineval.engine.requests import (
    build_confusion_matrix,
    build_paired_term,
    request_confidence_curve,
    request_differences,
)
from clineval.engine.targets import THRESHOLD_METRICS, Target, list_targets
from clineval.intervals.contrast import Contrast
from clineval.measures.catalogue import find_measure, list_measures
from clineval.measures.measure import Measure
from clineval.questions.choices import analysis_applying as applying
from clineval.questions.choices.results import DifferentialPair
from clineval.questions.readers.analysis import request_panel_differences
from clineval.results.estimates import Caveat, CaveatKind, Estimate, Key, make_caveat
from clineval.results.keys import AVERAGE_READER, View, name_family_view
from clineval.results.lock import Lock, ModelChoices, Threshold
from clineval.results.metrics import Method
from clineval.results.summaries import Share

_MOST_PAIRS = 8
_AMONG_THE_ANSWERED = make_caveat(CaveatKind.AMONG_THE_ANSWERED)
_NONE_ANSWERED = make_caveat(CaveatKind.UNDEFINED, "no $case was answered")
# A verdict is made of these, so they are computed whatever the option `metrics` says.
_VERDICT_METRICS = ("accuracy", "answer_rate", "set_coverage", "set_size", *THRESHOLD_METRICS)
# What an internal review prints of the leading model. Any other measure is given if it is to be judged.
_REVIEW_METRICS = ("accuracy", "balanced_accuracy", "macro_auroc", "sensitivity", "ppv", "auroc", "oe_ratio")
# A case with no differential counts in these, as not covered. It has no length, so it leaves the others.
_LIST_METRICS_OF_ALL_CASES = ("set_coverage", "rare_set_coverage", "single_set_rate")


def _keep_listed(model: Rater) -> Rater:
    """Return the model on the cases for which it gave a differential."""
    return restrict_rater(model, lambda run: get_probabilities(run).present)


def _keep_always_answered(model: Rater) -> Rater:
    """Return the model on the cases that every run answered, so that a difference is of the same cases."""
    is_answered = np.all([run.calls >= 0 for run in get_runs(model)], axis=0)
    return restrict_rater(model, lambda run: is_answered)


def _explain_aim_not_shown(threshold: Threshold) -> Caveat:
    details = (threshold.metric.replace("_", " "), threshold.aim, threshold.patients)
    if threshold.patients_needed is None:
        return make_caveat(CaveatKind.AIM_OUT_OF_REACH, *details)
    return make_caveat(CaveatKind.AIM_NOT_SHOWN, *details, threshold.patients_needed)


@dataclass(frozen=True, eq=False)
class LockedModel:
    """One model under its choices, on one cohort or subgroup."""

    case_set: CaseSet
    lock: Lock
    name: str

    @property
    def choices(self) -> ModelChoices:
        """This model's part of the lock."""
        return self.lock.models[self.name]

    @property
    def _classes(self) -> tuple[str, ...]:
        return self.case_set.cases.classes

    @property
    def _is_subgroup(self) -> bool:
        return bool(self.case_set.group.subgroup)

    @cached_property
    def before_cut_off(self) -> Rater:
        """The model with its locked probabilities and calls."""
        return applying.prepare_model(self.case_set.get_rater(self.name), self.lock, self._classes)

    @cached_property
    def after_cut_off(self) -> Rater:
        """The model with no call where it is under its cut-off."""
        return transform_rater(
            self.before_cut_off, lambda run: applying.apply_cut_off(run, self.choices.cut_off)
        )

    @cached_property
    def with_differentials(self) -> Rater | None:
        """The model with its differentials flagged; None if it has no threshold for them."""
        if not self.choices.differential or self.choices.differential.value is None:
            return None
        flag = partial(applying.flag_differentials, choices=self.choices, classes=self._classes)
        return transform_rater(self.before_cut_off, flag)

    def request_results(self) -> Iterator[Output]:
        """Yield the requests and results of every choice that the model has."""
        if self.choices.cut_off:
            yield from self._record_threshold(self.choices.cut_off)
        yield from self._request_calls()
        yield from self._request_family_answers()
        yield from self._request_class_thresholds()
        yield from self._request_differentials()
        if self.choices.recalibration and not self._is_subgroup:
            measures = self.case_set.list_measures("scores", "probabilities", "top call")
            overall = [measure for measure in measures if not measure.per_class and measure.fit is None]
            yield from self._request(overall, self.before_cut_off)
            yield from request_confidence_curve(self.case_set, self.before_cut_off)

    def _build_row(self, metric: str, note: Caveat, label: str = "", view: View = "locked") -> Estimate:
        """Return a row with a note and no value."""
        key = Key(metric, self.name, label, self.case_set.group, view)
        return Estimate(key, find_measure(metric, "class" if label else "overall").metric, caveats=(note,))

    def _request(self, measures: Collection[Measure], rater: Rater, **details: Any) -> Iterator[Request]:
        """Request these measures; in a subgroup, only the overall ones."""
        wanted = (measure for measure in measures if measure.scope == "overall" or not self._is_subgroup)
        for measure, sample in self.case_set.pair_with_samples(wanted, rater):
            is_needed = measure.name in _VERDICT_METRICS
            yield self.case_set.request_one(measure, sample, always=is_needed, **details)

    def _record_threshold(
        self, threshold: Threshold, label: str = "", view: View = "locked"
    ) -> Iterator[Estimate]:
        """Yield the row of a threshold and its aim, or of why there is none. A subgroup has no such row."""
        if self._is_subgroup:
            return
        if threshold.value is None:
            yield self._build_row("cut_off", _explain_aim_not_shown(threshold), label, view)
        else:
            note = make_caveat(CaveatKind.AIM, threshold.metric, threshold.aim)
            row = self._build_row("cut_off", note, label, view)
            yield row._replace(estimate=threshold.value, methods=(Method.CHOSEN,))

    def _request_among_answered(
        self, measures: Collection[Measure], rater: Rater, view: View, **details: Any
    ) -> Iterator[Output]:
        """Request the answer rate on all cases, and the other measures on the cases that were answered."""
        rates = [measure for measure in measures if measure.name == "answer_rate"]
        yield from self._request(rates, rater, view=view)
        answered = restrict_rater(rater, lambda run: run.calls >= 0)
        if not answered.given.any():
            yield self._build_row("accuracy", _NONE_ANSWERED, view=view)
        others = [measure for measure in measures if measure not in rates]
        yield from self._request(others, answered, caveat=_AMONG_THE_ANSWERED, view=view, **details)

    def _request_calls(self) -> Iterator[Output]:
        cut_off, rater = self.choices.cut_off, self.after_cut_off
        labels = set(self._classes) - self.choices.class_thresholds.keys()
        if cut_off is None:
            yield from self._request(self.case_set.list_measures("calls"), rater, labels=labels)
        elif cut_off.value is None:
            for metric in ("accuracy", "answer_rate"):
                yield self._build_row(metric, _explain_aim_not_shown(cut_off))
            return
        else:
            yield from self._request_among_answered(
                self.case_set.list_measures("calls"), rater, "locked", labels=labels
            )
        if not self._is_subgroup and (sample := self.case_set.get_sample(rater)):
            yield build_confusion_matrix(sample, self.case_set.get_key(rater))

    def _convert_answers_to_calls(self, levels: Sequence[int], run: Rater) -> Rater:
        """Return the run with a call for each answer at these levels: right if it allows the true class."""
        answers = applying.compute_answers(run, self.choices, self.lock.families, self._classes)
        truth = self.case_set.cases.truth
        is_right = answers.covers[np.arange(len(truth)), truth]
        calls = np.where(is_right, truth, answers.covers.argmax(axis=1))
        calls = np.where(np.isin(answers.level, levels), calls, np.minimum(run.calls, NO_CALL))
        return Rater(run.name, run.role, calls)

    def _request_answers_at(self, levels: Sequence[int], view: View) -> Iterator[Output]:
        rater = transform_rater(self.before_cut_off, partial(self._convert_answers_to_calls, levels))
        measures = [find_measure("answer_rate", "overall"), find_measure("accuracy")]
        return self._request_among_answered(measures, rater, view)

    def _request_family_answers(self) -> Iterator[Output]:
        cut_offs = self.choices.family_cut_offs
        for index, cut_off in enumerate(cut_offs):
            view = name_family_view(index, locked=True)
            yield from self._record_threshold(cut_off, view=view)
            if cut_off.value is not None:
                yield from self._request_answers_at([index + 1], view)
        if cut_offs:
            yield from self._request_answers_at(range(len(cut_offs) + 1), "locked_any")

    def _request_class_thresholds(self) -> Iterator[Output]:
        thresholds = self.choices.class_thresholds
        if not thresholds or self._is_subgroup:
            return
        for label in self._classes:
            if threshold := thresholds.get(label):
                yield from self._record_threshold(threshold, label)
                if threshold.value is None:
                    for metric in THRESHOLD_METRICS:
                        yield self._build_row(metric, _explain_aim_not_shown(threshold), label)
        flag = partial(applying.apply_class_thresholds, choices=self.choices, classes=self._classes)
        yield from self._request(
            [find_measure(metric, "class") for metric in THRESHOLD_METRICS],
            transform_rater(self.before_cut_off, flag),
            labels=[label for label, threshold in thresholds.items() if threshold.value is not None],
            caveat=make_caveat(CaveatKind.AT_CLASS_THRESHOLD),
        )

    def _count_pairs(self, model: Rater) -> list[DifferentialPair]:
        """Return the pairs of classes that are most often listed together. Counts are means over runs."""
        runs = get_runs(model)
        listed = np.vstack([run.flagged[run.given] for run in runs if run.flagged is not None]).astype(float)
        truth = np.concatenate([self.case_set.cases.truth[run.given] for run in runs])
        is_true = truth[:, None] == np.arange(listed.shape[1])
        together = listed.T @ listed / len(runs)
        with_row_true = (listed * is_true).T @ listed / len(runs)
        with_either_true = with_row_true + with_row_true.T

        pairs = []
        for row, column in np.argwhere(np.triu(together, 1)):
            first, second = sorted([self._classes[row], self._classes[column]])
            count = float(together[row, column])
            of_lists = Share(count, len(listed) / len(runs))
            holds_truth = Share(float(with_either_true[row, column]), count)
            pairs.append(DifferentialPair(self.case_set.get_key(model), first, second, of_lists, holds_truth))
        pairs.sort(key=lambda pair: (-pair.of_lists.part, pair.first, pair.second))
        return pairs[:_MOST_PAIRS]

    def _request_differentials(self) -> Iterator[Output]:
        if model := self.with_differentials:
            for measure in list_measures("lists"):
                rater = model if measure.name in _LIST_METRICS_OF_ALL_CASES else _keep_listed(model)
                yield from self._request([measure], rater)
            if not self._is_subgroup and model.given.any():
                yield from self._count_pairs(model)
        elif self.choices.differential:
            for measure in list_measures("lists"):
                if not measure.per_class:
                    yield self._build_row(measure.name, _explain_aim_not_shown(self.choices.differential))

    def request_before_cut_off(self, targets: Sequence[Target], primary: str | None) -> list[Request]:
        """Return the requests of the view `locked_all`: what the targets judge, and what a review prints.

        A verdict must be about the model that goes into use. What it is set against stands as it was given.
        """
        targets = [target for target in targets if self._is_judged_by(target)]
        metrics = {target.metric for target in targets if not target.versus}
        if self.name == self.lock.model and not self._is_subgroup:
            metrics.update(_REVIEW_METRICS, [primary] if primary else [])
        measures = [measure for measure in self.case_set.list_measures() if measure.name in metrics]
        samples = self.case_set.pair_with_samples(measures, self.before_cut_off)
        requests = [self.case_set.request_one(measure, sample) for measure, sample in samples]
        for rival in dict.fromkeys(target.versus for target in targets if target.versus):
            metrics = {target.metric for target in targets if target.versus == rival}
            requests += (request for request in self._compare_with(rival) if request.key.metric in metrics)
        return [replace(request, key=request.key._replace(view="locked_all")) for request in requests]

    def _is_judged_by(self, target: Target) -> bool:
        """Return whether a target is about this model. One that names no rater is about the leading model."""
        if target.rater:
            return find_label(target.rater, [self.name]) is not None
        return self.name == self.lock.model

    def _compare_with(self, rival: str) -> Iterator[Request]:
        """Request the differences, before any cut-off, from a named rater or from the average reader."""
        cases, model = self.case_set.cases, self.before_cut_off
        index = find_label(rival, [*(rater.name for rater in cases.raters), AVERAGE_READER])
        if index == len(cases.raters):
            pairs = [(model, reader) for reader in cases.select_raters("reader")]
            yield from request_panel_differences(self.case_set, pairs, model.name)
        elif index is not None:
            yield from request_differences(self.case_set, [(model, cases.raters[index])])


def _request_difference(
    case_set: CaseSet, metric: str, first: Rater, second: Rater, note: Caveat | None = None
) -> Iterator[Request]:
    measure = find_measure(metric, "overall")
    if term := build_paired_term(case_set, measure, first, second):
        contrast = Contrast(measure, (term,), paired=True)
        yield case_set.request(contrast, first.name, versus=second.name, caveat=note)


def _compare_locked_models(
    case_set: CaseSet, names: Sequence[str], locked: Mapping[str, LockedModel]
) -> Iterator[Request]:
    """Request the differences of the named models from each other and from the readers.

    A model without choices stands as it is. One whose cut-off could not be shown has no answers to compare.
    """
    models = {}
    for name in names:
        if name not in locked:
            models[name] = case_set.get_rater(name)
            continue
        cut_off = locked[name].choices.cut_off
        if cut_off is None or cut_off.value is not None:
            models[name] = locked[name].after_cut_off
    answered = {name: _keep_always_answered(model) for name, model in models.items()}
    note = make_caveat(CaveatKind.BOTH_ANSWERED)
    for first, second in combinations(models, 2):
        yield from _request_difference(case_set, "answer_rate", models[first], models[second])
        yield from _request_difference(case_set, "accuracy", answered[first], answered[second], note)

    with_differentials = [model.with_differentials for model in locked.values() if model.with_differentials]
    for model, rival in combinations(with_differentials, 2):
        yield from _request_difference(case_set, "set_coverage", model, rival)
        yield from _request_difference(case_set, "set_size", _keep_listed(model), _keep_listed(rival))

    for name in locked:
        if name in answered:
            pairs = [(answered[name], reader) for reader in case_set.cases.select_raters("reader")]
            for request in request_panel_differences(case_set, pairs, name):
                if request.key.metric in ("accuracy", "balanced_accuracy"):
                    yield replace(request, caveat=_AMONG_THE_ANSWERED)


def request_locked_results(context: Context) -> Iterator[Output]:
    """Yield the results of each model under its choices, in each cohort and subgroup that they apply to."""
    lock = context.choices.lock
    if not lock:
        return
    targets = list_targets(context.study, context.options)
    for cohort in context.scored_cohorts:
        if not cohort.is_locked:
            continue
        note = make_caveat(CaveatKind.NOT_A_TEST) if cohort.is_tuning else None
        for original in cohort.case_sets:
            if original.view:
                continue
            case_set = replace(original, view="locked", caveat=note)
            locked = {
                name: LockedModel(case_set, lock, name)
                for name in cohort.featured_models
                if name in lock.models and original.get_rater(name).given.any()
            }
            for model in locked.values():
                yield from model.request_results()
                if model.choices.changes_calls:
                    yield from model.request_before_cut_off(targets, context.options.primary_metric)
            if original is cohort.main:
                yield from _compare_locked_models(case_set, cohort.featured_models, locked)


def get_selection_results(context: Context) -> Iterator[Output]:
    """Yield the ranking behind the choice of the leading model, and its value corrected for that choice."""
    if selection := context.choices.selection:
        yield from selection.ranking
        yield selection.corrected
