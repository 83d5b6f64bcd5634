"""Runs and folds: each one's results, how far they vary, and patients who were on both sides of a split."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from clineval.core.cases import Cases, Flags, Rater
from clineval.engine.case_set import CaseSet, Request
from clineval.engine.cohorts import CohortViews, with_sampled_mix
from clineval.engine.context import Context, Output
from clineval.engine.raters import each_run, folds_of, in_fold, only_on
from clineval.engine.requests import matrix_of
from clineval.engine.spread import spreads
from clineval.intervals.contrast import Contrast
from clineval.measures.catalogue import list_performance_measures
from clineval.measures.measure import Measure
from clineval.measures.runs import get_distinct_runs
from clineval.questions.runs.results import FoldSpread, RunFinding
from clineval.results.estimates import Estimate
from clineval.results.findings import Finding
from clineval.results.keys import Group, Level, Place
from clineval.results.methods import Method


def _overall() -> list[Measure]:
    return [measure for measure in list_performance_measures() if measure.scope == "overall"]


def each_run_alone(context: Context) -> Iterator[Output]:
    """Asked of the cohort's own case set, so that the sums behind the mean serve these rows too."""
    for cohort in context.scored:
        main = cohort.main
        for model in main.cases.select_raters("model"):
            for run in model.runs:
                group = Group(cohort.group.cohort, run.run)
                for measure, sample in main.samples_for(_overall(), run):
                    yield main.request_one(measure, sample, rater=model.name, group=group)
                if calls := main.sample(run):
                    yield matrix_of(calls, Place(model.name, group))


def _fold(main: CaseSet, fold: Level, models: list[Rater]) -> CaseSet:
    """Each model on its own fold of that name; with runs, each run on its own."""
    raters = tuple(only_on(model, partial(in_fold, fold=fold)) for model in models)
    cases = replace(main.cases, raters=raters).take(np.any([each.given for each in raters], axis=0))
    return replace(with_sampled_mix(main), cases=cases, group=Group(main.group.cohort, fold))


def each_fold(context: Context) -> Iterator[Request]:
    # The ICI is the only fit among them. It runs the higher the fewer the cases, so a fold's would mislead.
    measures = [measure for measure in _overall() if measure.fit is None]
    for cohort in context.scored:
        folds = {model: folds_of(model) for model in cohort.main.cases.select_raters("model")}
        subgroups = {each.group for each in cohort.case_sets}
        for fold in dict.fromkeys(fold for own in folds.values() for fold in own):
            case_set = _fold(cohort.main, fold, [model for model, own in folds.items() if fold in own])
            for model in case_set.cases.raters if case_set.group not in subgroups else ():
                for measure, sample in case_set.samples_for(measures, model):
                    # Resampling every fold of every run would take half as long again as all the rest.
                    why = Method.FOLD_OF_RUNS if len(get_distinct_runs(sample, measure)) > 1 else None
                    yield case_set.request(
                        Contrast(measure, ((sample, None),), why_no_limits=why), model.name
                    )


def between_folds(context: Context) -> Iterator[FoldSpread]:
    for cohort in context.scored:
        for model in (each for each in cohort.finished.raters if each.folds):
            estimates = context.estimates
            pooled = (estimates.get(each.name, model.name, group=cohort.group) for each in _overall())
            for row in filter(None, pooled):
                of_folds = filter(None, (estimates.like(row, group=fold) for fold in model.folds))
                values = [[each.estimate] for each in of_folds]
                if values and (spread := spreads(np.array(values))[0]):
                    yield FoldSpread(row.key, spread)


def _across_folds(cases: Cases, run: Rater) -> Flags:
    """The cases of the patients who have cases in more than one fold."""
    folds = folds_of(run).values()
    visits = np.zeros(cases.patient.max() + 1, dtype=int)
    for rows in folds:
        visits[np.unique(cases.patient[rows])] += 1
    return (visits[cases.patient] > 1) & np.any(list(folds), axis=0)


def patients_across_folds(context: Context) -> Iterator[Finding]:
    """When such a patient's case was tested, the model had been trained on another of their cases."""
    for cohort in context.cohorts:
        cases = cohort.entered
        for model in cases.select_raters("model"):
            leaked = np.any([_across_folds(cases, run) for run in each_run(model)], axis=0)
            if leaked.any():
                numbers = {"patients": len(np.unique(cases.patient[leaked])), "cases": int(leaked.sum())}
                yield Finding(RunFinding.PATIENTS_ACROSS_FOLDS, cohort.group, model.name, numbers=numbers)


def _range(row: Estimate | None) -> float:
    return row.spread.highest - row.spread.lowest if row and row.spread else 0.0


def differences_within_the_spread(context: Context) -> Iterator[Finding]:
    """A clear difference between models that is no larger than the range of either's runs."""
    for cohort in (each for each in context.scored if "ensemble" in each.views):
        estimates, models = context.estimates, cohort.featured
        for row in estimates:
            key = row.key
            is_main = key.group == cohort.group and not key.view and row.metric.can_lead
            if row.direction and is_main and key.rater in models and key.versus in models:
                ranges = {
                    name: _range(estimates.like(row, rater=name, versus=""))
                    for name in (key.rater, key.versus)
                }
                widest = max(ranges, key=ranges.__getitem__)
                if abs(row.estimate) <= ranges[widest]:
                    names = (key.versus, key.metric, widest)
                    yield Finding(RunFinding.WITHIN_SPREAD_OF_RUNS, cohort.group, key.rater, names)


def of_ensembles(case_set: CaseSet) -> CaseSet | None:
    """Each model that has runs as one rater, with the calls and scores of their ensemble."""
    raters = tuple(replace(each, runs=()) for each in case_set.cases.raters if each.runs)
    return (
        replace(case_set, cases=replace(case_set.cases, raters=raters), view="ensemble") if raters else None
    )


def build_ensemble_view(views: CohortViews) -> Iterator[CaseSet | None]:
    """Yield the view in which each model with runs is their ensemble."""
    yield of_ensembles(views.main)
