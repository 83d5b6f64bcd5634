"""Score each rater, compare accuracy with guessing, and find the classes that are small or missed."""

from collections.abc import Iterator

import numpy as np

from clineval.core.cases import Flags
from clineval.engine.case_set import Request
from clineval.engine.context import Context
from clineval.engine.requests import build_confusion_matrix, request_every_measure
from clineval.measures.catalogue import find_measure
from clineval.measures.counts import mean_confusion_counts
from clineval.measures.runs import has_same_cases_in_all_runs
from clineval.measures.sample import Sample
from clineval.questions.performance.results import PerformanceFinding
from clineval.results.doubts import Finding
from clineval.results.keys import Group
from clineval.results.metrics import FEW_CASES
from clineval.results.summaries import Matrix


def score_each_rater(context: Context) -> Iterator[Request]:
    """Request every measure of each rater, in every view and subgroup."""
    for cohort in context.scored_cohorts:
        for case_set in cohort.case_sets:
            is_drawn = case_set.group == cohort.group and case_set.view != "ensemble"
            for rater in case_set.cases.raters:
                needs_decision_curve = is_drawn and rater.name in cohort.featured_models
                yield from request_every_measure(case_set, rater, needs_decision_curve)
                # Prevalence is counted with the calls, but an average precision cannot be read without it.
                if not rater.makes_calls and (sample := case_set.get_sample(rater, "scores")):
                    yield case_set.request_one(find_measure("prevalence"), sample)


def count_confusions(context: Context) -> Iterator[Matrix]:
    """Yield the confusion matrix of every rater in each view, and of the leading raters in each subgroup."""
    for cohort in context.scored_cohorts:
        for case_set in cohort.case_sets:
            if case_set.target_mix is not None:  # reweighted cases have no counts
                continue
            everyone = [rater.name for rater in case_set.cases.raters]
            names = cohort.summary.leaders if case_set.group.subgroup else everyone
            for sample in case_set.get_samples(names):
                yield build_confusion_matrix(sample, case_set.get_key(sample.rater))


def compare_with_guessing(context: Context) -> Iterator[Finding]:
    """Yield a finding for each leading rater whose accuracy is not clearly above the no-information rate."""
    for cohort in context.scored_cohorts:
        for name in cohort.summary.leaders:
            accuracy = context.estimates.get("accuracy", name, group=cohort.group)
            rate = context.estimates.get("no_information_rate", name, group=cohort.group)
            if not accuracy or not rate:
                continue
            if accuracy.spread and accuracy.spread.sd:
                # The test gains nothing from averaging runs, so it could contradict the interval beside it.
                is_unclear = accuracy.conf_low <= rate.estimate
            else:
                is_unclear = accuracy.p_value >= (1 - context.options.level) / 2
            if is_unclear and accuracy.estimate > rate.estimate:
                yield Finding(PerformanceFinding.NOT_CLEARLY_ABOVE_GUESSING, cohort.group, name)
            elif is_unclear:
                yield Finding(PerformanceFinding.NOT_ABOVE_GUESSING, cohort.group, name)


def find_small_and_missed_classes(context: Context) -> Iterator[Finding]:
    """Yield findings on the classes that the leading raters miss, and on the first one's small classes."""
    for cohort in context.scored_cohorts:
        leaders = cohort.summary.leaders
        for sample in cohort.main.get_samples(leaders):
            yield from _find_missed_classes(sample, cohort.group)
        for sample in cohort.main.get_samples(leaders[:1]) or cohort.main.get_samples(leaders[:1], "scores"):
            yield from _find_small_classes(sample, cohort.group)


def _mask_classes_not_output(run: Sample) -> Flags:
    probabilities = run.rater.probabilities
    return np.zeros(run.n_classes, dtype=bool) if probabilities is None else ~probabilities.outputs


def _find_missed_classes(sample: Sample, group: Group) -> Iterator[Finding]:
    """Yield the classes that cannot be output, were never found, or were predicted without a true case.

    A class is never found, or cannot be output, only if that is so in every run.
    """
    matrix = mean_confusion_counts(sample)[:, :-1]
    calls = matrix.sum(axis=0)
    is_not_output = np.all([_mask_classes_not_output(run) for run in sample.runs_or_self], axis=0)
    is_impossible = sample.present & (calls == 0) & is_not_output
    is_missed = sample.present & (np.diag(matrix) == 0) & ~is_impossible
    for kind, mask, key, counts in (
        (PerformanceFinding.CANNOT_OUTPUT, is_impossible, "cases", sample.class_sizes),
        (PerformanceFinding.NEVER_FOUND, is_missed, "cases", sample.class_sizes),
        (PerformanceFinding.ONLY_PREDICTED, ~sample.present & (calls > 0), "calls", calls),
    ):
        if names := tuple(sample.cases.select_classes(mask)):
            yield Finding(kind, group, sample.rater.name, names, {key: counts[mask].sum().item()})


def _find_small_classes(sample: Sample, group: Group) -> Iterator[Finding]:
    sizes = sample.class_sizes[sample.present]
    min_size = int(sizes.min())
    n_small = int((sizes < FEW_CASES).sum())
    if n_small:
        numbers: dict[str, float] = {"size": min_size, "small": n_small, "classes": len(sizes)}
        if sample.rater.makes_calls and has_same_cases_in_all_runs(sample):
            numbers["step"] = 1 / (len(sizes) * min_size)
        smallest = tuple(sample.cases.select_classes(sample.class_sizes == min_size))
        yield Finding(PerformanceFinding.SMALL_CLASSES, group, sample.rater.name, smallest, numbers)
