"""Judge the marks that are met once more: in the worst case for what is missing, and for each run alone.

Each scenario is an ordinary analysis of changed cases under the same choices, narrowed to the marks' rows.
"""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from clineval.analyses.cohorts import cohorts_of
from clineval.analyses.context import Analysis, Context
from clineval.analyses.judged_rows import either_way
from clineval.analyses.raters import each_run
from clineval.analyses.verdict.marks import judge
from clineval.analyses.verdict.worst_case import (
    Gaps,
    count_without_output,
    fill_diagnoses,
    fill_outputs,
    is_a_fold,
    rows_of,
)
from clineval.analyses.views import with_majority
from clineval.inputs.cases import Cases, Rater
from clineval.results.doubts import Doubt
from clineval.results.estimates import Estimate, Key
from clineval.results.verdict import Concern, Miss, PassMark

# These are about the cases with no diagnosis, or about the choice of a model, so they lack nothing.
_COMPLETE_VIEWS = ("no_reference", "unknown", "contraction", "candidates", "bias_corrected")
# Once nothing is missing, these may be the main view.
_PASSING_VIEWS = ("answered", "best_case", "worst_case", "read")


def _request_key(key: Key) -> tuple[object, ...]:
    """Return what a row shares with its request, whichever way round a difference is taken."""
    return key.metric, frozenset((key.rater, key.versus)), frozenset((key.group, key.minus_group)), key.view


def _keys_for(mark: PassMark) -> list[Key]:
    key = mark.actual.key
    return [key, key._replace(view="")] if key.view in _PASSING_VIEWS else [key]


def _fingerprint(cases: Cases, model: str) -> bytes:
    calls = (run.calls.tobytes() + run.highest.tobytes() for run in each_run(cases.rater(model)))
    return hashlib.sha256(b"".join([model.encode(), cases.truth.tobytes(), *calls])).digest()


@dataclass(frozen=True, eq=False)
class Stress:
    context: Context
    analyses: Sequence[Analysis]  # those that request estimates
    marks: Sequence[PassMark]

    def rater_of(self, mark: PassMark) -> Rater | None:
        """Return the model or reader that the mark is about, or None if there is nothing to stress."""
        cases, key = self.context.study.cases, mark.actual.key
        if key.view in _COMPLETE_VIEWS or not cases.has_reference:
            return None
        return next((each for each in cases.raters if each.name == key.rater), None)

    def runs_of(self, mark: PassMark) -> list[Rater]:
        """Return the runs that could be deployed. A mark on the ensemble or on one run has named its own."""
        rater, key = self.rater_of(mark), mark.actual.key
        if rater is None or key.view == "ensemble" or key.group.subgroup in [run.run for run in rater.runs]:
            return []
        if any(is_a_fold(run.run) for run in rater.runs):  # each cohort may then have runs of its own
            rows = rows_of(self.context.study.cases, key.group)
            return [run for run in rater.runs if (run.given & rows).any()]
        return list(rater.runs)

    def gaps(self, *, absent: bool, blank: bool) -> Gaps:
        return Gaps(absent, blank, self.context.options.min_confidence)

    def _counts_blanks(self, mark: PassMark) -> bool:
        """Whether blanks must be set against it, since no mark on the answer rate accounts for them."""
        key = mark.actual.key
        if mark.actual.metric.needs != "calls":
            return True
        rates = (
            each.actual.key
            for each in self.marks
            if each.actual.key.metric == "answer_rate" and each.can_fail
        )
        return not any(
            (rate.rater, rate.group.cohort, rate.label) == (key.rater, key.group.cohort, "") for rate in rates
        )

    def _scenarios(self, cases: Cases, mark: PassMark, doubts: Collection[Doubt]) -> Iterator[Cases]:
        """Yield the cases with what these doubts are about filled in against the mark."""
        key, filled = mark.actual.key, [cases]
        if Doubt.MISSING_DIAGNOSES in doubts and self._is_missing(cases, mark, Doubt.MISSING_DIAGNOSES):
            study, needs_calls = replace(self.context.study, cases=cases), mark.actual.metric.needs == "calls"
            filled = list(fill_diagnoses(study, key, needs_calls, self.context.choices.lock))
        blanks = Doubt.BLANK_PREDICTIONS in doubts and self._counts_blanks(mark)
        for each in filled:
            absent = Doubt.NO_PREDICTION in doubts and self._is_missing(each, mark, Doubt.NO_PREDICTION)
            if absent or (blanks and self._is_missing(each, mark, Doubt.BLANK_PREDICTIONS)):
                yield fill_outputs(each, key, self.gaps(absent=absent, blank=blanks))
            else:
                yield each

    def _is_missing(self, cases: Cases, mark: PassMark, doubt: Doubt) -> bool:
        key = mark.actual.key
        rows, rater = rows_of(cases, key.group), cases.rater(key.rater)
        if doubt is Doubt.MISSING_DIAGNOSES:
            return bool(((rows | rows_of(cases, key.minus_group)) & (cases.truth < 0)).any())
        absent = doubt is Doubt.NO_PREDICTION
        if rater.role != "model" or not (absent or self._counts_blanks(mark)):
            return False
        return (
            count_without_output(rater, rows & (cases.truth >= 0), self.gaps(absent=absent, blank=not absent))
            > 0
        )

    def _judge_again(self, cases: Cases, marks: Sequence[PassMark]) -> Iterator[PassMark]:
        context, keys = self.context, [key for mark in marks for key in _keys_for(mark)]
        named = {context.study.aided_by, *(name for key in keys for name in (key.rater, key.versus))}
        cases = replace(
            cases, raters=tuple(each for each in cases.raters if each.role != "model" or each.name in named)
        )
        study = replace(context.study, cases=cases)
        whole = replace(
            context.whole, cases=with_majority(cases), metrics=frozenset(key.metric for key in keys)
        )
        groups = {group.whole_cohort for key in keys for group in (key.group, key.minus_group) if group}
        cohorts = cohorts_of(whole, study, context.options, context.choices, groups)
        wanted = set(map(_request_key, keys))
        again = Context(
            study,
            context.options,
            whole,
            context.choices,
            cohorts,
            lambda share: context.progress(1),  # a chance to cancel
            lambda key: _request_key(key) in wanted,
        )
        for analysis in self.analyses:
            again.run(analysis)
        rows = {row.key: row for metric in whole.metrics for row in either_way(again, metric)}
        for mark in marks:
            undefined = Estimate(mark.actual.key, mark.actual.metric, is_difference=mark.actual.is_difference)
            row = next((rows[key] for key in _keys_for(mark) if key in rows), undefined)
            yield judge(row, mark.mark, mark.at_least)

    def _misses(self, cases: Cases, marks: Sequence[PassMark], doubts: Collection[Doubt]) -> list[PassMark]:
        """Return the marks that some scenario does not meet. Equal scenarios are analysed once."""
        scenarios: dict[bytes, tuple[Cases, list[PassMark]]] = {}
        for mark in marks:
            for each in self._scenarios(cases, mark, doubts):
                scenarios.setdefault(_fingerprint(each, mark.actual.key.rater), (each, []))[1].append(mark)
        judged = [mark for scenario in scenarios.values() for mark in self._judge_again(*scenario)]
        missed = {(each.actual.key, each.at_least): each for each in judged if each.verdict != "met"}
        return list(missed.values())

    def concerns(self) -> Iterator[Concern]:
        """Yield a concern for each step that a mark does not survive. Those that all survive add up."""
        cases = self.context.study.cases
        met = [each for each in self.marks if each.verdict == "met" and self.rater_of(each)]
        survived: list[Doubt] = []
        for doubt in (Doubt.NO_PREDICTION, Doubt.BLANK_PREDICTIONS, Doubt.MISSING_DIAGNOSES):
            affected = [each for each in met if self._is_missing(cases, each, doubt)]
            if misses := self._misses(cases, affected, [*survived, doubt]):
                yield Concern(doubt, misses=tuple(map(Miss, misses)))
            elif doubt.key not in self.context.options.accept:
                survived.append(doubt)
        yield from self._concerns_of_runs(met, survived)

    def _concerns_of_runs(self, marks: Sequence[PassMark], doubts: Collection[Doubt]) -> Iterator[Concern]:
        cases, by_run = self.context.study.cases, dict[Rater, list[PassMark]]()
        for mark in marks:
            for run in self.runs_of(mark):
                by_run.setdefault(run, []).append(mark)
        misses: list[Miss] = []
        is_untested = False
        for run, own in by_run.items():
            tested = [each for each in own if (run.given & rows_of(cases, each.actual.key.group)).any()]
            is_untested |= len(tested) < len(own)
            raters = tuple(replace(run, run=None) if each.name == run.name else each for each in cases.raters)
            # A fold was not meant to score the other folds' cases.
            filled = [each for each in doubts if not (each is Doubt.NO_PREDICTION and is_a_fold(run.run))]
            misses += (
                Miss(each, run.run) for each in self._misses(replace(cases, raters=raters), tested, filled)
            )
        if misses:
            yield Concern(Doubt.WEAK_RUN, misses=tuple(misses))
        if is_untested:
            yield Concern(Doubt.UNTESTED_RUNS, "A run has no prediction in a cohort where a mark is judged.")
