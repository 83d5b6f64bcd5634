"""One model under its choices: its answers, its classes at their thresholds, and its differentials."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from clineval.core.cases import NO_CALL, Rater
from clineval.engine.case_set import CaseSet, Request
from clineval.engine.context import Output
from clineval.engine.judged_rows import AT_A_THRESHOLD
from clineval.engine.raters import changed, each_run, only_on, probabilities_of
from clineval.engine.requests import at_each_cut_off, matrix_of
from clineval.measures.catalogue import find_measure, list_measures
from clineval.measures.measure import Measure
from clineval.questions.choices import analysis_applying as applying
from clineval.questions.choices.analysis_applying import at_class_thresholds
from clineval.questions.choices.results import Pair
from clineval.results.caveats import Caveat, CaveatKind, caveat
from clineval.results.counts import Share
from clineval.results.estimates import Estimate, Key
from clineval.results.keys import View, family_view
from clineval.results.lock import Lock, ModelChoices, Threshold
from clineval.results.methods import Method

MOST_PAIRS = 8
AMONG_THE_ANSWERED = caveat(CaveatKind.AMONG_THE_ANSWERED)
# What a verdict is made of, whatever `metrics` says.
_ALWAYS = ("accuracy", "answer_rate", "set_coverage", "set_size", *AT_A_THRESHOLD)
# A case with no differential is not covered, but has no length either.
_OF_ALL_CASES = ("set_coverage", "rare_set_coverage", "single_set_rate")


def where_listed(model: Rater) -> Rater:
    """Return the model on the cases for which it gave a differential."""
    return only_on(model, lambda run: probabilities_of(run).present)


def _why_not(threshold: Threshold) -> Caveat:
    what = (threshold.metric.replace("_", " "), threshold.aim, threshold.patients)
    if threshold.patients_needed is None:
        return caveat(CaveatKind.AIM_OUT_OF_REACH, *what)
    return caveat(CaveatKind.AIM_NOT_SHOWN, *what, threshold.patients_needed)


@dataclass(frozen=True, eq=False)
class LockedModel:
    """One model under its choices, on one cohort or subgroup."""

    case_set: CaseSet
    lock: Lock
    name: str

    @property
    def choices(self) -> ModelChoices:
        return self.lock.models[self.name]

    @property
    def _classes(self) -> tuple[str, ...]:
        return self.case_set.cases.classes

    @cached_property
    def prepared(self) -> Rater:
        return applying.prepared(self.case_set.rater(self.name), self.lock, self._classes)

    @cached_property
    def answering(self) -> Rater:
        return changed(self.prepared, partial(applying.answering, cut_off=self.choices.cut_off))

    @cached_property
    def listing(self) -> Rater | None:
        if not (self.choices.differential and self.choices.differential.value is not None):
            return None
        return changed(self.prepared, partial(applying.listing, choices=self.choices, classes=self._classes))

    def _row(self, metric: str, label: str = "", view: View = "locked", **values: Any) -> Estimate:
        key = Key(metric, self.name, label, self.case_set.group, view)
        return Estimate(key, find_measure(metric, "class" if label else "overall").metric, **values)

    def _requests(self, measures: Collection[Measure], rater: Rater, **details: Any) -> Iterator[Request]:
        """In a subgroup, only the overall ones."""
        wanted = (each for each in measures if each.scope == "overall" or not self.case_set.group.subgroup)
        for measure, sample in self.case_set.samples_for(wanted, rater):
            yield self.case_set.request_one(measure, sample, always=measure.name in _ALWAYS, **details)

    def _chosen(self, threshold: Threshold, label: str = "", view: View = "locked") -> Iterator[Estimate]:
        if self.case_set.group.subgroup:
            return
        if threshold.value is None:
            yield self._row("cut_off", label, view, caveats=(_why_not(threshold),))
        else:
            aim = caveat(CaveatKind.AIM, threshold.metric, threshold.aim)
            values = {"estimate": threshold.value, "methods": (Method.CHOSEN,), "caveats": (aim,)}
            yield self._row("cut_off", label, view, **values)

    def _answered(self, rater: Rater, measures: Collection[Measure], **details: Any) -> Iterator[Output]:
        """Among the cases that it answers, beside the share of those."""
        rates = [each for each in measures if each.name == "answer_rate"]
        yield from self._requests(rates, rater, view=details["view"])
        answers = only_on(rater, lambda run: run.calls >= 0)
        if not answers.given.any():
            why = caveat(CaveatKind.UNDEFINED, "no case was answered")
            yield self._row("accuracy", view=details["view"], caveats=(why,))
        rest = [each for each in measures if each not in rates]
        yield from self._requests(rest, answers, caveat=AMONG_THE_ANSWERED, **details)

    def _calls(self) -> Iterator[Output]:
        cut_off, rater = self.choices.cut_off, self.answering
        labels = set(self._classes) - self.choices.class_thresholds.keys()
        if cut_off is None:
            yield from self._requests(list_measures("calls"), rater, labels=labels)
        elif cut_off.value is None:
            yield from (self._row(name, caveats=(_why_not(cut_off),)) for name in ("accuracy", "answer_rate"))
            return
        else:
            yield from self._answered(rater, list_measures("calls"), view="locked", labels=labels)
        if not self.case_set.group.subgroup and (calls := self.case_set.sample(rater)):
            yield matrix_of(calls, self.case_set.place(rater))

    def _at_levels(self, levels: Collection[int], run: Rater) -> Rater:
        """A call that is right if the answer allows the true class, and wrong if it does not."""
        given = applying.answers(run, self.choices, self.lock.families, self._classes)
        truth = self.case_set.cases.truth
        calls = np.where(given.covers[np.arange(len(truth)), truth], truth, given.covers.argmax(axis=1))
        return Rater(
            run.name,
            run.role,
            np.where(np.isin(given.level, list(levels)), calls, np.minimum(run.calls, NO_CALL)),
        )

    def _families(self) -> Iterator[Output]:
        cut_offs, measures = (
            self.choices.family_cut_offs,
            [find_measure("answer_rate", "overall"), find_measure("accuracy")],
        )
        for level, cut_off in enumerate(cut_offs):
            view = family_view(level, locked=True)
            yield from self._chosen(cut_off, view=view)
            if cut_off.value is not None:
                rater = changed(self.prepared, partial(self._at_levels, [level + 1]))
                yield from self._answered(rater, measures, view=view)
        if cut_offs:
            rater = changed(self.prepared, partial(self._at_levels, range(len(cut_offs) + 1)))
            yield from self._answered(rater, measures, view="locked_any")

    def _class_thresholds(self) -> Iterator[Output]:
        thresholds = self.choices.class_thresholds
        if not thresholds or self.case_set.group.subgroup:
            return
        for name in (name for name in self._classes if name in thresholds):
            yield from self._chosen(thresholds[name], name)
            if thresholds[name].value is None:
                yield from (
                    self._row(each, name, caveats=(_why_not(thresholds[name]),)) for each in AT_A_THRESHOLD
                )
        rater = changed(
            self.prepared, partial(at_class_thresholds, choices=self.choices, classes=self._classes)
        )
        yield from self._requests(
            [find_measure(name, "class") for name in AT_A_THRESHOLD],
            rater,
            labels=[name for name, each in thresholds.items() if each.value is not None],
            caveat=caveat(CaveatKind.AT_CLASS_THRESHOLD),
        )

    def _pairs(self, rater: Rater) -> Iterator[Pair]:
        """Mean counts of a run."""
        runs, truth = each_run(rater), self.case_set.cases.truth
        lists = np.vstack([run.flagged[run.given] for run in runs if run.flagged is not None]).astype(float)
        is_true = np.concatenate([truth[run.given] for run in runs])[:, None] == np.arange(lists.shape[1])
        together, with_truth = lists.T @ lists / len(runs), (lists * is_true).T @ lists / len(runs)
        pairs = sorted(
            (-together[one, other], *sorted([self._classes[one], self._classes[other]]), one, other)
            for one, other in np.argwhere(np.triu(together, 1))
        )
        for _, first, second, one, other in pairs[:MOST_PAIRS]:
            count, holding = (
                float(together[one, other]),
                float(with_truth[one, other] + with_truth[other, one]),
            )
            shares = Share(count, len(lists) / len(runs)), Share(holding, count)
            yield Pair(self.case_set.place(rater), first, second, *shares)

    def _differentials(self) -> Iterator[Output]:
        if self.listing:
            for measure in list_measures("lists"):
                rater = self.listing if measure.name in _OF_ALL_CASES else where_listed(self.listing)
                yield from self._requests([measure], rater)
            if not self.case_set.group.subgroup and self.listing.given.any():
                yield from self._pairs(self.listing)
        elif self.choices.differential:
            why = (_why_not(self.choices.differential),)
            yield from (
                self._row(each.name, caveats=why) for each in list_measures("lists") if not each.per_class
            )

    def outputs(self) -> Iterator[Output]:
        if self.choices.cut_off:
            yield from self._chosen(self.choices.cut_off)
        yield from (*self._calls(), *self._families(), *self._class_thresholds(), *self._differentials())
        if self.choices.recalibration and not self.case_set.group.subgroup:
            overall = [
                each for each in list_measures("scores", "probabilities", "top call") if not each.per_class
            ]
            yield from self._requests([each for each in overall if each.fit is None], self.prepared)
            yield from at_each_cut_off(self.case_set, self.prepared)
