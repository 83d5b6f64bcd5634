"""Judge the marks that are met once more: in the worst case for what is missing, and for each run alone.

Each scenario is an ordinary analysis of changed cases under the same choices, narrowed to the marks' rows.
"""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from clineval.core.cases import NO_CALL, NO_TRUTH, Cases, Confidence, Flags, Ints, Rater
from clineval.core.labels import normalise_label
from clineval.engine.cohorts import build_cohorts, flag_group
from clineval.engine.context import Context
from clineval.engine.raters import add_majority_vote, count_votes, get_runs, transform_rater
from clineval.engine.targets import list_rows_both_ways
from clineval.inputs.names import strip_seed
from clineval.inputs.study import Families, Study
from clineval.questions import Step, list_analyses
from clineval.questions.choices.analysis_applying import (
    apply_class_thresholds,
    compute_answers,
    prepare_model,
)
from clineval.questions.verdict.results import Concern, Evidence, MissedMark, PassMark
from clineval.results.doubts import Doubt
from clineval.results.estimates import Estimate, Key
from clineval.results.keys import AVERAGE_READER, MAJORITY, Group, Level, name_family_view
from clineval.results.lock import Lock

# These are about the cases with no diagnosis, or about the choice of a model, so they lack nothing.
_COMPLETE_VIEWS = ("no_reference", "unknown", "contraction", "candidates", "bias_corrected")
# Once nothing is missing, the rows of these views may be those of the main view.
_PARTIAL_VIEWS = ("answered", "best_case", "worst_case", "read")
_MODEL_COLUMN = "model"  # stands for the column of runs, where each run was given as a model
# In the order in which they are tried.
_DOUBTS = (Doubt.NO_PREDICTION, Doubt.BLANK_PREDICTIONS, Doubt.MISSING_DIAGNOSES, Doubt.UNCLEAR_LABELS)
_SCORE_QUANTILES = (0.25, 0.5, 0.75, 0.9)  # at which the cases without a diagnosis are split
_HURT_BY_COMMON_CLASSES = ("kappa", "mcc", "weighted_f1")  # these suffer most from errors in common classes


def _is_fold(run: Rater) -> bool:
    """Return whether the run is a single fold. One that pools disjoint folds is not."""
    return run.fold_of is not None


def _get_seed(run: Rater) -> str | None:
    """Return the name that a run shares with the other folds of its seed."""
    return run.fold_of or (run.run.value if run.run else None)


@dataclass(frozen=True)
class _GapFinder:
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
    ) -> _GapFinder:
        return _GapFinder(
            absent, blank, self.context.options.min_confidence, self._has_own_tests(name, group)
        )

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
        blanks, rival = self._make_gap_finder(key.rater, key.group, blank=True), _find_rival(cases, key)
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
        return _blank_unclear_labels(cases, key, declared)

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
            scenarios = list(_fill_diagnoses(study, mark.actual, self.context.choices.lock))
        for scenario in scenarios:
            gaps = self._make_gap_finder(
                key.rater,
                key.group,
                absent=applies(Doubt.NO_PREDICTION, scenario),
                blank=applies(Doubt.BLANK_PREDICTIONS, scenario),
            )
            has_gaps = gaps.absent or gaps.blank
            yield (
                _fill_outputs(replace(self.context.study, cases=scenario), key, gaps)
                if has_gaps
                else scenario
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


def _find_rival(cases: Cases, key: Key) -> Rater | None:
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


def _fill_outputs(study: Study, key: Key, gaps: _GapFinder) -> Cases:
    """Return the cases with each gap of the row's model made a confident error, and its rival's blanks right.

    For an answer rate, a gap is made no answer instead.
    """
    cases, family = study.cases, _get_families(study, key).family_of_class
    model, rival = cases.get_rater(key.rater), _find_rival(cases, key)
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


def _blank_unclear_labels(cases: Cases, key: Key, declared: Collection[str]) -> Cases | None:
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


def _fill_diagnoses(study: Study, row: Estimate, lock: Lock | None) -> Iterator[Cases]:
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
