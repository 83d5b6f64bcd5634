"""Score each run and fold, measure how far they vary, and find patients on both sides of a split."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from clineval.core.cases import Cases, Flags, Rater
from clineval.engine.case_set import CaseSet, Request
from clineval.engine.cohorts import CohortViews, unfix_class_mix
from clineval.engine.context import Context, Output
from clineval.engine.estimates import compute_spreads
from clineval.engine.raters import flag_fold, get_runs, restrict_rater, split_by_fold
from clineval.engine.requests import build_confusion_matrix
from clineval.intervals.contrast import Contrast
from clineval.measures.measure import Measure
from clineval.measures.runs import get_distinct_runs
from clineval.questions.runs.results import FoldSpread, RunFinding
from clineval.results.doubts import Finding
from clineval.results.estimates import Estimate
from clineval.results.keys import Group, Level, RaterKey
from clineval.results.metrics import ROUNDING_ERROR, Method


def _list_overall_measures(case_set: CaseSet) -> list[Measure]:
    return [measure for measure in case_set.list_measures() if measure.scope == "overall"]


def build_ensemble_view(views: CohortViews) -> Iterator[CaseSet]:
    """Yield the view in which each model with runs is one rater, with its ensemble's calls and scores."""
    cases = views.main.cases
    if ensembles := tuple(replace(rater, runs=()) for rater in cases.raters if rater.runs):
        yield replace(views.main, cases=replace(cases, raters=ensembles), view="ensemble")


def score_each_run(context: Context) -> Iterator[Output]:
    """Request each run's overall results, and yield its confusion matrix.

    They are asked of the cohort's own case set, so that the sums behind the mean serve these rows too.
    """
    for cohort in context.scored_cohorts:
        case_set = cohort.main
        for model in case_set.cases.select_raters("model"):
            for run in model.runs:
                group = Group(cohort.group.cohort, run.run)
                for measure, sample in case_set.pair_with_samples(_list_overall_measures(case_set), run):
                    yield case_set.request_one(measure, sample, rater=model.name, group=group)
                if calls := case_set.get_sample(run):
                    yield build_confusion_matrix(calls, RaterKey(model.name, group))


def score_each_fold(context: Context) -> Iterator[Request]:
    """Request each fold's overall results, unless the fold is scored as a subgroup already."""
    # The ICI is the only fit among them. It runs the higher the fewer the cases, so a fold's would mislead.
    measures = [measure for measure in _list_overall_measures(context.all_cases) if measure.fit is None]
    for cohort in context.scored_cohorts:
        models_by_fold: dict[Level, list[Rater]] = {}
        for model in cohort.main.cases.select_raters("model"):
            for fold in split_by_fold(model):
                models_by_fold.setdefault(fold, []).append(model)
        subgroups = {case_set.group for case_set in cohort.case_sets}
        for fold, models in models_by_fold.items():
            case_set = _build_fold_case_set(cohort.main, fold, models)
            if case_set.group in subgroups:
                continue
            for model in case_set.cases.raters:
                for measure, sample in case_set.pair_with_samples(measures, model):
                    # Resampling every fold of every run would take half as long again as all the rest.
                    why = Method.FOLD_OF_RUNS if len(get_distinct_runs(sample, measure)) > 1 else None
                    contrast = Contrast(measure, ((sample, None),), why_no_limits=why)
                    yield case_set.request(contrast, model.name)


def _build_fold_case_set(main: CaseSet, fold: Level, models: list[Rater]) -> CaseSet:
    """Return a case set with each model on its own fold of that name; with runs, each run on its own."""
    raters = tuple(restrict_rater(model, partial(flag_fold, fold=fold)) for model in models)
    cases = replace(main.cases, raters=raters).take(np.any([rater.given for rater in raters], axis=0))
    return replace(unfix_class_mix(main), cases=cases, group=Group(main.group.cohort, fold))


def compute_fold_spreads(context: Context) -> Iterator[FoldSpread]:
    """Yield the mean, SD and range over folds of each overall result of each model."""
    for cohort in context.scored_cohorts:
        for model in cohort.summary.raters:
            if not model.folds:
                continue
            for measure in _list_overall_measures(cohort.main):
                pooled = context.estimates.get(measure.name, model.name, group=cohort.group)
                if not pooled:
                    continue
                rows = (context.estimates.get_related(pooled, group=fold) for fold in model.folds)
                values = [[row.estimate] for row in rows if row]
                if values and (spread := compute_spreads(np.array(values))[0]):
                    yield FoldSpread(pooled.key, spread)


def find_patients_across_folds(context: Context) -> Iterator[Finding]:
    """Yield a finding for each model that had a patient's cases in different folds.

    When such a patient's case was tested, the model had been trained on another of their cases.
    """
    for cohort in context.cohorts:
        cases = cohort.entered
        for model in cases.select_raters("model"):
            leaked = np.any([_mask_leaked_cases(cases, run) for run in get_runs(model)], axis=0)
            if leaked.any():
                numbers = {"patients": len(np.unique(cases.patient[leaked])), "cases": int(leaked.sum())}
                yield Finding(RunFinding.PATIENTS_ACROSS_FOLDS, cohort.group, model.name, numbers=numbers)


def _mask_leaked_cases(cases: Cases, run: Rater) -> Flags:
    """Mark the cases of the patients who have cases in more than one fold."""
    fold_masks = list(split_by_fold(run).values())
    folds_per_patient = np.zeros(cases.patient.max() + 1, dtype=int)
    for mask in fold_masks:
        folds_per_patient[np.unique(cases.patient[mask])] += 1
    return (folds_per_patient[cases.patient] > 1) & np.any(fold_masks, axis=0)


def find_differences_within_run_spread(context: Context) -> Iterator[Finding]:
    """Yield a finding for each clear difference between models that is within the range of either's runs."""
    for cohort in context.scored_cohorts:
        if "ensemble" not in cohort.views:
            continue
        models = cohort.featured_models
        for row in context.estimates:
            key = row.key
            is_main = key.group == cohort.group and not key.view and row.metric.can_lead
            if not (row.direction and is_main and key.rater in models and key.versus in models):
                continue
            ranges = {
                model: _compute_run_range(context.estimates.get_related(row, rater=model, versus=""))
                for model in (key.rater, key.versus)
            }
            widest = max(ranges, key=lambda model: ranges[model])
            if abs(row.estimate) <= ranges[widest] + ROUNDING_ERROR:
                names = (key.versus, key.metric, widest)
                yield Finding(RunFinding.WITHIN_SPREAD_OF_RUNS, cohort.group, key.rater, names)


def _compute_run_range(row: Estimate | None) -> float:
    return row.spread.highest - row.spread.lowest if row and row.spread else 0.0
