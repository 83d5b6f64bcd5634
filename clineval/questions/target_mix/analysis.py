"""Reweight each cohort to the target mix, and measure how much of a gap between cohorts is only the mix."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from clineval.core.cases import Floats, Ints, Rater
from clineval.core.labels import format_list
from clineval.engine.case_set import CaseSet, Request
from clineval.engine.cohorts import CohortViews, drop_unscored, split_by_level
from clineval.engine.context import Context, Output
from clineval.engine.raters import flag_usable
from clineval.measures.catalogue import find_measure
from clineval.measures.sample import Sample
from clineval.questions.target_mix.results import MixFinding
from clineval.results.doubts import Finding
from clineval.results.estimates import CaveatKind, Estimate, Key, make_caveat
from clineval.results.keys import Level
from clineval.results.wording import quote


def build_target_view(views: CohortViews) -> Iterator[CaseSet]:
    """Yield the cohort reweighted to the target mix, unless that is the cohort's own mix."""
    study = views.study
    target = study.target_mix  # the share of each class, the name of a cohort, or None
    if isinstance(target, np.ndarray):
        yield reweight_to_mix(views.main, target)
    elif target is not None and study.cohort is not None and target != views.main.group.name:
        in_target = split_by_level(study.cases, study.cohort)[Level(study.cohort, target)]
        sizes = study.cases.take(in_target).class_sizes
        yield reweight_to_mix(views.main, sizes / sizes.sum())


def reweight_to_mix(case_set: CaseSet, shares: Floats) -> CaseSet:
    """Return the view in which the true classes are weighted to these shares.

    It leaves out the cases of a class whose share is 0.
    """
    has_share = shares[case_set.cases.truth] > 0
    cases = case_set.cases.take(has_share) if has_share.any() else case_set.cases
    scheme = replace(case_set.scheme, fixed_mix=True)
    return replace(case_set, cases=cases, view="target", target_mix=shares, scheme=scheme)


def find_absent_classes(context: Context) -> Iterator[Output]:
    """Yield a finding where a cohort has no case of a class in the target mix, and rows that say so."""
    for cohort in context.scored_cohorts:
        for case_set in cohort.views.values():
            if case_set.target_mix is None:
                continue
            if absent := case_set.find_missing_classes(case_set.cases.truth >= 0):
                yield Finding(MixFinding.LACKS_TARGET_CLASSES, cohort.group, names=tuple(absent))
            for rater in case_set.cases.raters:
                yield from _explain_missing_results(case_set, rater)


def _explain_missing_results(case_set: CaseSet, rater: Rater) -> Iterator[Estimate]:
    """Yield rows with a reason and no value, if the rater's cases lack a class and cannot be reweighted."""
    for measure in (find_measure("accuracy"), find_measure("brier")):  # one of calls, one of probabilities
        n_cases = int(flag_usable(rater, measure.needs).sum())
        absent = case_set.find_classes_missing_for(rater, measure.needs)
        if n_cases and absent:
            key = Key(measure.name, rater.name, group=case_set.group, view=case_set.view)
            reason = make_caveat(
                CaveatKind.LACKS_TARGET_CLASSES, format_list(quote("label", name) for name in absent)
            )
            yield Estimate(key, measure.metric, denominator=float(n_cases), cases=n_cases, caveats=(reason,))


def request_mix_effect(context: Context) -> Iterator[Request]:
    """Request the change in accuracy that comes from taking on the class mix of the target cohort.

    The target cohort's mix is a sample too, so the cases of all cohorts are resampled together.
    """
    target, column = context.study.target_mix, context.study.cohort
    if not isinstance(target, str) or column is None or not context.scored_cohorts:
        return
    pooled = drop_unscored(context.all_cases)
    pooled = replace(pooled, strata=pooled.cases.factors[column].codes)
    masks = split_by_level(pooled.cases, column)
    target_rows = np.flatnonzero(masks[Level(column, target)])
    for cohort in context.scored_cohorts:
        if "target" not in cohort.views:
            continue
        reweighted = cohort.views["target"]
        in_cohort = masks[Level(column, cohort.group.name)]
        for rater in reweighted.cases.raters:
            if rater.name not in cohort.summary.leaders or not reweighted.get_sample(rater):
                continue
            if sample := pooled.get_sample(pooled.get_rater(rater.name), among=in_cohort):
                yield pooled.request_one(
                    find_measure("mix_effect"),
                    _attach_target_rows(sample, target_rows),
                    group=cohort.group,
                    view="target",
                    always=pooled.wants("accuracy"),
                )


def _attach_target_rows(sample: Sample, target_rows: Ints) -> Sample:
    """Return a copy of the sample, and of its runs, that knows which rows are the target cohort's."""
    runs = tuple(_attach_target_rows(run, target_rows) for run in sample.runs)
    return replace(sample, target_rows=target_rows, runs=runs)
