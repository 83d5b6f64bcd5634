"""Judge the marks that are met once more: in the worst case for what is missing, and for each run alone.

Each scenario is an ordinary analysis of changed cases under the same choices, narrowed to the marks' rows.
"""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from clineval.core.cases import Cases, Rater
from clineval.engine.cohorts import cohorts_of, rows_of
from clineval.engine.context import Context
from clineval.engine.judged_rows import either_way
from clineval.engine.raters import each_run
from clineval.engine.voting import with_majority
from clineval.inputs.names import strip_seed
from clineval.questions import Step, list_analyses
from clineval.questions.verdict.analysis_marks import judge
from clineval.questions.verdict.analysis_worst_diagnoses import fill_diagnoses
from clineval.questions.verdict.analysis_worst_outputs import (
    Gaps,
    blank_unclear_labels,
    count_gaps,
    fill_outputs,
    is_a_fold,
    rival_model,
)
from clineval.questions.verdict.results import Concern, Miss, PassMark
from clineval.results.doubts import Doubt
from clineval.results.estimates import Estimate, Key
from clineval.results.keys import Level

# These are about the cases with no diagnosis, or about the choice of a model, so they lack nothing.
_COMPLETE_VIEWS = ("no_reference", "unknown", "contraction", "candidates", "bias_corrected")
# Once nothing is missing, these may be the main view.
_PASSING_VIEWS = ("answered", "best_case", "worst_case", "read")
_AS_MODEL = "model"  # stands for the column of runs, where each run was given as a model
_STEPS = (Doubt.NO_PREDICTION, Doubt.BLANK_PREDICTIONS, Doubt.MISSING_DIAGNOSES, Doubt.UNCLEAR_LABELS)


def _request_key(key: Key) -> tuple[object, ...]:
    """Return what a row shares with its request, whichever way round a difference is taken."""
    return key.metric, frozenset((key.rater, key.versus)), frozenset((key.group, key.minus_group)), key.view


def _keys_for(mark: PassMark) -> list[Key]:
    key = mark.actual.key
    return [key, key._replace(view="")] if key.view in _PASSING_VIEWS else [key]


def _fingerprint(cases: Cases) -> bytes:
    digest = hashlib.sha256(cases.truth.tobytes())
    for run in (run for rater in cases.raters for run in each_run(rater)):
        digest.update(run.calls.tobytes() + run.top_scores.tobytes())
    return digest.digest()


@dataclass(frozen=True, eq=False)
class Stress:
    context: Context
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
        return list(rater.runs) or self._runs_by_name(rater, key)

    def _runs_by_name(self, model: Rater, key: Key) -> list[Rater]:
        """Return as its runs the models whose names differ only in a seed, unless `select_by` chose it."""
        family, lock = strip_seed(model.name), self.context.choices.lock
        if (lock and lock.made_on.selected_by) or (key.versus and strip_seed(key.versus) == family):
            return []
        runs = [
            replace(each, name=model.name, run=Level(_AS_MODEL, each.name))
            for each in self.context.study.cases.raters
            if each.role == "model" and not each.runs and strip_seed(each.name) == family
        ]
        return runs if len(runs) > 1 else []

    def gaps(self, *, absent: bool, blank: bool) -> Gaps:
        return Gaps(
            absent, blank, self.context.options.min_confidence, self.context.study.runs_have_own_tests
        )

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
        key = mark.actual.key
        if Doubt.UNCLEAR_LABELS in doubts and (blanked := self._blank_unclear(cases, mark)):
            cases, doubts = blanked, [*doubts, Doubt.MISSING_DIAGNOSES, Doubt.BLANK_PREDICTIONS]
        filled = [cases]
        if Doubt.MISSING_DIAGNOSES in doubts and self._is_missing(cases, mark, Doubt.MISSING_DIAGNOSES):
            study, needs_calls = replace(self.context.study, cases=cases), mark.actual.metric.needs == "calls"
            filled = list(fill_diagnoses(study, key, needs_calls, self.context.choices.lock))
        for each in filled:
            absent, blank = (
                doubt in doubts and self._is_missing(each, mark, doubt)
                for doubt in (Doubt.NO_PREDICTION, Doubt.BLANK_PREDICTIONS)
            )
            yield fill_outputs(each, key, self.gaps(absent=absent, blank=blank)) if absent or blank else each

    def _blank_unclear(self, cases: Cases, mark: PassMark) -> Cases | None:
        options, lock = self.context.options, self.context.study.lock
        declared = [*options.classes, *options.rename.values(), *(lock.of_lead.classes if lock else ())]
        return blank_unclear_labels(cases, mark.actual.key, declared)

    def _is_missing(self, cases: Cases, mark: PassMark, doubt: Doubt) -> bool:
        """Whether the mark's cases lack anything that this doubt is about."""
        key = mark.actual.key
        rows, rater = rows_of(cases, key.group), cases.get_rater(key.rater)
        if doubt is Doubt.UNCLEAR_LABELS:
            return self._blank_unclear(cases, mark) is not None
        if doubt is Doubt.MISSING_DIAGNOSES:
            return bool(((rows | rows_of(cases, key.minus_group)) & (cases.truth < 0)).any())
        if rater.role != "model":
            return False
        rows &= cases.truth >= 0
        if doubt is Doubt.NO_PREDICTION:
            return count_gaps(rater, rows, self.gaps(absent=True, blank=False)) > 0
        models = filter(None, [rater if self._counts_blanks(mark) else None, rival_model(cases, key)])
        return any(count_gaps(model, rows, self.gaps(absent=False, blank=True)) for model in models)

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
        for analysis in list_analyses(before=Step.CONCLUDE):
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
                scenarios.setdefault(_fingerprint(each), (each, []))[1].append(mark)
        judged = [mark for scenario in scenarios.values() for mark in self._judge_again(*scenario)]
        missed = {(each.actual.key, each.at_least): each for each in judged if each.verdict != "met"}
        return list(missed.values())

    def concerns(self) -> Iterator[Concern]:
        """Yield a concern for each step that a mark does not survive. Those that all survive add up."""
        cases = self.context.study.cases
        met = [each for each in self.marks if each.verdict == "met" and self.rater_of(each)]
        survived: list[Doubt] = []
        for doubt in _STEPS:
            affected = [each for each in met if self._is_missing(cases, each, doubt)]
            if misses := self._misses(cases, affected, [*survived, doubt]):
                yield Concern(doubt, misses=tuple(map(Miss, misses)))
            elif doubt.key not in self.context.options.accept:
                survived.append(doubt)
        # Rare classes that a single run never predicts would look like unclear labels.
        yield from self._concerns_of_runs(
            met, [each for each in survived if each is not Doubt.UNCLEAR_LABELS]
        )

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
            has_own_test = self.context.study.runs_have_own_tests or is_a_fold(run.run)
            filled = [each for each in doubts if not (each is Doubt.NO_PREDICTION and has_own_test)]
            name = run.run.value if run.run and run.run.column == _AS_MODEL else run.run
            misses += (
                Miss(each, name) for each in self._misses(replace(cases, raters=raters), tested, filled)
            )
        if misses:
            yield Concern(Doubt.WEAK_RUN, misses=tuple(misses))
        if is_untested:
            yield Concern(Doubt.UNTESTED_RUNS, "A run has no prediction in a cohort where a mark is judged.")
