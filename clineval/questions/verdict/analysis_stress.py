"""Judge the marks that are met once more: in the worst case for what is missing, and for each run alone.

Each scenario is an ordinary analysis of changed cases under the same choices, narrowed to the marks' rows.
"""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from clineval.core.cases import Cases, Rater
from clineval.engine.cohorts import build_cohorts, flag_group
from clineval.engine.context import Context
from clineval.engine.raters import add_majority_vote, get_runs
from clineval.engine.targets import list_rows_both_ways
from clineval.inputs.names import strip_seed
from clineval.questions import Step, list_analyses
from clineval.questions.verdict.analysis_worst_cases import (
    GapFinder,
    blank_unclear_labels,
    fill_diagnoses,
    fill_outputs,
    find_rival,
)
from clineval.questions.verdict.results import Concern, Evidence, MissedMark, PassMark
from clineval.results.doubts import Doubt
from clineval.results.estimates import Estimate, Key
from clineval.results.keys import Group, Level

# These are about the cases with no diagnosis, or about the choice of a model, so they lack nothing.
_COMPLETE_VIEWS = ("no_reference", "unknown", "contraction", "candidates", "bias_corrected")
# Once nothing is missing, the rows of these views may be those of the main view.
_PARTIAL_VIEWS = ("answered", "best_case", "worst_case", "read")
_MODEL_COLUMN = "model"  # stands for the column of runs, where each run was given as a model
# In the order in which they are tried.
_DOUBTS = (Doubt.NO_PREDICTION, Doubt.BLANK_PREDICTIONS, Doubt.MISSING_DIAGNOSES, Doubt.UNCLEAR_LABELS)


def _is_fold(run: Rater) -> bool:
    """Return whether the run is a single fold. One that pools disjoint folds is not."""
    return run.fold_of is not None


def _get_seed(run: Rater) -> str | None:
    """Return the name that a run shares with the other folds of its seed."""
    return run.fold_of or (run.run.value if run.run else None)


@dataclass(frozen=True, eq=False)
class StressTest:
    """The scenarios that a study's pass marks must survive for a go."""

    context: Context
    marks: Sequence[PassMark]

    def find_concerns(self) -> Iterator[Concern]:
        """Yield a concern for each doubt whose worst case fails a mark that is met, and for any weak run.

        The scenarios add up: each includes the earlier ones that all marks survived.
        """
        cases = self.context.study.cases
        met = [mark for mark in self.marks if mark.verdict == "met" and self._find_rater(mark)]
        survived: list[Doubt] = []
        for doubt in _DOUBTS:
            affected = [mark for mark in met if self._is_affected(cases, mark, doubt)]
            if misses := self._find_misses(cases, affected, [*survived, doubt]):
                yield Concern(doubt, misses=tuple(map(MissedMark, misses)))
            elif doubt.key not in self.context.options.accept:
                survived.append(doubt)
        # Rare classes that a single run never predicts would look like unclear labels.
        yield from self._check_runs(met, [doubt for doubt in survived if doubt is not Doubt.UNCLEAR_LABELS])

    def count_evidence(self) -> Evidence:
        """Return the counts of cases, missing values and runs in the cohorts where the marks were judged."""
        cases = self.context.study.cases
        cohorts = {mark.actual.key.group.whole_cohort for mark in self.marks}
        mask = np.any([flag_group(cases, cohort) for cohort in cohorts], axis=0)
        # Each cohort is counted by itself, since it may have runs of its own.
        judged = {(self._find_rater(mark), mark.actual.key.group.whole_cohort) for mark in self.marks}
        n_gaps: Counter[str] = Counter()
        for rater, cohort in judged:
            if rater and rater.role == "model":
                gaps = self._make_gap_finder(rater.name, cohort, absent=True, blank=True)
                n_gaps[rater.name] += gaps.count(rater, flag_group(cases, cohort))
        return Evidence(
            self.context.study.matching,
            cases=int(mask.sum()),
            without_output=max(n_gaps.values(), default=0),
            without_diagnosis=int(np.count_nonzero(cases.truth[mask] < 0)) if cases.has_reference else 0,
            runs=max(len(self._list_runs(mark)) for mark in self.marks),
        )

    def _find_rater(self, mark: PassMark) -> Rater | None:
        """Return the model or reader that the mark is about, or None if there is nothing to stress."""
        cases, key = self.context.study.cases, mark.actual.key
        if key.view in _COMPLETE_VIEWS or not cases.has_reference:
            return None
        return next((rater for rater in cases.raters if rater.name == key.rater), None)

    def _has_own_tests(self, name: str, group: Group) -> bool:
        """Return whether each run of this model was meant to score only a part of the group's cohort.

        Folds were, unless one of them scored it all, as each fold's model does on an external set.
        """
        study = self.context.study
        model = study.cases.get_rater(name)
        mask = flag_group(study.cases, group.whole_cohort) & model.given
        folds = [run.given[mask] for run in model.runs if _is_fold(run)]
        is_divided = any(given.any() for given in folds) and not any(given.all() for given in folds)
        return study.runs_have_own_tests or is_divided

    def _make_gap_finder(
        self, name: str, group: Group, *, absent: bool = False, blank: bool = False
    ) -> GapFinder:
        return GapFinder(absent, blank, self.context.options.min_confidence, self._has_own_tests(name, group))

    def _is_affected(self, cases: Cases, mark: PassMark, doubt: Doubt) -> bool:
        """Return whether the mark's cases lack anything that this doubt is about."""
        key = mark.actual.key
        mask, rater = flag_group(cases, key.group), cases.get_rater(key.rater)
        if doubt is Doubt.UNCLEAR_LABELS:
            return self._blank_undeclared_labels(cases, key) is not None
        if doubt is Doubt.MISSING_DIAGNOSES:
            return bool(((mask | flag_group(cases, key.minus_group)) & (cases.truth < 0)).any())
        if rater.role != "model":
            return False
        mask &= cases.truth >= 0
        if doubt is Doubt.NO_PREDICTION:
            return self._make_gap_finder(key.rater, key.group, absent=True).count(rater, mask) > 0
        blanks, rival = self._make_gap_finder(key.rater, key.group, blank=True), find_rival(cases, key)
        if not self._are_blanks_covered(mark) and blanks.count(rater, mask):
            return True
        return rival is not None and blanks.count(rival, mask) > 0

    def _are_blanks_covered(self, mark: PassMark) -> bool:
        """Return whether a mark on the answer rate accounts for the blanks, so that this one need not."""
        key = mark.actual.key
        other_keys = [other.actual.key for other in self.marks if other.can_fail]
        rates = [other for other in other_keys if other.metric == "answer_rate" and not other.label]
        is_covered = any(rate.rater == key.rater and rate.group.cohort == key.group.cohort for rate in rates)
        return is_covered and mark.actual.metric.needs == "calls"

    def _blank_undeclared_labels(self, cases: Cases, key: Key) -> Cases | None:
        options, lock = self.context.options, self.context.study.lock
        declared = [*options.classes, *options.rename.values(), *(lock.lead_choices.classes if lock else ())]
        return blank_unclear_labels(cases, key, declared)

    def _build_scenarios(self, cases: Cases, mark: PassMark, doubts: Collection[Doubt]) -> Iterator[Cases]:
        """Yield the cases with what these doubts are about filled in against the mark."""
        key = mark.actual.key
        if Doubt.UNCLEAR_LABELS in doubts and (blanked := self._blank_undeclared_labels(cases, key)):
            cases = blanked
            doubts = [*doubts, Doubt.MISSING_DIAGNOSES, Doubt.BLANK_PREDICTIONS]

        def applies(doubt: Doubt, scenario: Cases) -> bool:
            return doubt in doubts and self._is_affected(scenario, mark, doubt)

        scenarios = [cases]
        if applies(Doubt.MISSING_DIAGNOSES, cases):
            study = replace(self.context.study, cases=cases)
            scenarios = list(fill_diagnoses(study, mark.actual, self.context.choices.lock))
        for scenario in scenarios:
            gaps = self._make_gap_finder(
                key.rater,
                key.group,
                absent=applies(Doubt.NO_PREDICTION, scenario),
                blank=applies(Doubt.BLANK_PREDICTIONS, scenario),
            )
            has_gaps = gaps.absent or gaps.blank
            yield (
                fill_outputs(replace(self.context.study, cases=scenario), key, gaps) if has_gaps else scenario
            )

    def _find_misses(
        self, cases: Cases, marks: Sequence[PassMark], doubts: Collection[Doubt]
    ) -> list[PassMark]:
        """Return the marks that some scenario does not meet. Equal scenarios are analysed once."""
        scenarios: dict[bytes, tuple[Cases, list[PassMark]]] = {}
        for mark in marks:
            for scenario in self._build_scenarios(cases, mark, doubts):
                _, scenario_marks = scenarios.setdefault(_hash_cases(scenario), (scenario, []))
                scenario_marks.append(mark)
        judged = [mark for pair in scenarios.values() for mark in _judge_again(self.context, *pair)]
        missed = {(mark.actual.key, mark.at_least): mark for mark in judged if mark.verdict != "met"}
        return list(missed.values())

    def _list_runs(self, mark: PassMark) -> list[Rater]:
        """Return the runs that could be deployed. A mark on the ensemble or on one run has named its own."""
        rater, key = self._find_rater(mark), mark.actual.key
        if rater is None or key.view == "ensemble" or key.group.subgroup in [run.run for run in rater.runs]:
            return []
        if any(map(_is_fold, rater.runs)):
            return self._list_runs_among_folds(rater, key.group)
        return list(rater.runs) or self._list_runs_by_name(rater, key)

    def _list_runs_among_folds(self, model: Rater, group: Group) -> list[Rater]:
        """Return the runs that scored the group, and any that should have scored its cohort and did not.

        One cohort may be scored by single folds, and another by runs that pool them. Each seed must have
        scored it in one of these ways.
        """
        cases = self.context.study.cases
        in_group, in_cohort = flag_group(cases, group), flag_group(cases, group.whole_cohort)
        runs = [run for run in model.runs if run.given[in_group].any()]
        kinds = set(map(_is_fold, runs))
        seeds = {_get_seed(run) for run in model.runs if run.given[in_cohort].any()}
        for run in model.runs:
            is_expected = _is_fold(run) in kinds or _get_seed(run) not in seeds
            if is_expected and not run.given[in_cohort].any():
                runs.append(run)
        return runs if len(runs) > 1 else []

    def _list_runs_by_name(self, model: Rater, key: Key) -> list[Rater]:
        """Return as its runs the models whose names differ only in a seed, unless `select_by` chose it."""
        stem, lock = strip_seed(model.name), self.context.choices.lock
        if (lock and lock.made_on.selected_by) or (key.versus and strip_seed(key.versus) == stem):
            return []
        runs = [
            replace(other, name=model.name, run=Level(_MODEL_COLUMN, other.name))
            for other in self.context.study.cases.select_raters("model")
            if not other.runs and strip_seed(other.name) == stem
        ]
        return runs if len(runs) > 1 else []

    def _check_runs(self, marks: Sequence[PassMark], doubts: Collection[Doubt]) -> Iterator[Concern]:
        """Yield a concern if a single run misses a mark under these doubts, and one if a run is untested."""
        cases = self.context.study.cases
        marks_by_run: dict[tuple[Rater, bool], list[PassMark]] = {}
        for mark in marks:
            has_own_tests = self._has_own_tests(mark.actual.key.rater, mark.actual.key.group)
            for run in self._list_runs(mark):
                marks_by_run.setdefault((run, has_own_tests), []).append(mark)
        misses: list[MissedMark] = []
        is_untested = False
        for (run, has_own_tests), run_marks in marks_by_run.items():
            tested = [
                mark for mark in run_marks if (run.given & flag_group(cases, mark.actual.key.group)).any()
            ]
            is_untested |= len(tested) < len(run_marks)
            raters = [replace(run, run=None) if rater.name == run.name else rater for rater in cases.raters]
            run_doubts = set(doubts)
            if has_own_tests:
                run_doubts.discard(Doubt.NO_PREDICTION)
            name = run.run.value if run.run and run.run.column == _MODEL_COLUMN else run.run
            for mark in self._find_misses(replace(cases, raters=tuple(raters)), tested, run_doubts):
                # The cases that were filled in as errors do not hide the few patients whom the run scored.
                is_scored = run.given & flag_group(cases, mark.actual.key.group)
                actual = mark.actual._replace(
                    fewest_patients=min(len(np.unique(cases.patient[is_scored])), mark.actual.n_patients)
                )
                misses.append(MissedMark(replace(mark, actual=actual), name))
        if misses:
            yield Concern(Doubt.WEAK_RUN, misses=tuple(misses))
        if is_untested:
            yield Concern(Doubt.UNTESTED_RUNS, "A run has no prediction in a cohort where a mark is judged.")


def _hash_cases(cases: Cases) -> bytes:
    digest = hashlib.sha256(cases.truth.tobytes())
    for rater in cases.raters:
        for run in get_runs(rater):
            digest.update(run.calls.tobytes() + run.top_scores.tobytes())
    return digest.digest()


def _identify_request(key: Key) -> tuple[object, ...]:
    """Return what a row shares with its request, whichever way round a difference is taken."""
    return key.metric, frozenset((key.rater, key.versus)), frozenset((key.group, key.minus_group)), key.view


def _list_keys(mark: PassMark) -> list[Key]:
    """Return the keys under which a scenario may have the mark's row, in order of preference."""
    key = mark.actual.key
    return [key, key._replace(view="")] if key.view in _PARTIAL_VIEWS else [key]


def _estimate_again(context: Context, cases: Cases, keys: Sequence[Key]) -> dict[Key, Estimate]:
    """Analyse other cases under the study's choices, and return the rows that these keys need."""
    names = {context.study.aided_by, *(key.rater for key in keys), *(key.versus for key in keys)}
    raters = tuple(rater for rater in cases.raters if rater.role != "model" or rater.name in names)
    study = replace(context.study, cases=replace(cases, raters=raters))
    metrics = frozenset(key.metric for key in keys)
    whole = replace(context.all_cases, cases=add_majority_vote(study.cases), metrics=metrics)
    groups = {group.whole_cohort for key in keys for group in (key.group, key.minus_group) if group}
    requests = set(map(_identify_request, keys))
    scenario = Context(
        study,
        context.options,
        whole,
        context.choices,
        build_cohorts(whole, study, context.options, context.choices, groups),
        lambda share: context.progress(1),  # a chance to cancel
        lambda key: _identify_request(key) in requests,
    )
    for analysis in list_analyses(before=Step.CONCLUDE):
        scenario.run(analysis)
    return {row.key: row for metric in metrics for row in list_rows_both_ways(scenario, metric)}


def _judge_again(context: Context, cases: Cases, marks: Sequence[PassMark]) -> Iterator[PassMark]:
    """Yield each mark as judged on other cases."""
    rows = _estimate_again(context, cases, [key for mark in marks for key in _list_keys(mark)])
    for mark in marks:
        undefined = Estimate(mark.actual.key, mark.actual.metric, is_difference=mark.actual.is_difference)
        row = next((rows[key] for key in _list_keys(mark) if key in rows), undefined)
        yield PassMark.from_estimate(row, mark.mark, mark.at_least)
