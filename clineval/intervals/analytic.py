"""Limits and tests that need no resampling: exact ones, DeLong's, and those that a measure fits itself."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, betainccinv, betaincinv, gammaln, ndtr, ndtri

from clineval.core.cases import Floats, Ints
from clineval.intervals.contrast import Contrast, Interval
from clineval.measures.discrimination import find_rankable_classes
from clineval.measures.measure import Measure
from clineval.measures.runs import average_where, get_distinct_runs
from clineval.measures.sample import Sample, get_observed_tally, memoize
from clineval.results.metrics import Method


def clopper_pearson_limits(successes: Floats, trials: Floats, level: float) -> tuple[Floats, Floats]:
    """Return the exact limits of proportions, which are quantiles of Beta distributions.

    statsmodels' `proportion_confint(method="beta")` gives the same. But nearly every run needs these, and
    importing it, or `scipy.stats`, would make a small run a third slower.
    """
    tail = (1 - level) / 2
    failures = trials - successes
    low = betaincinv(successes, failures + 1, tail)
    high = betainccinv(successes + 1, failures, tail)
    return np.where(successes == 0, 0.0, low), np.where(failures == 0, 1.0, high)


def compute_exact_interval(contrast: Contrast, level: float) -> Interval:
    """Return the Clopper-Pearson interval of one rater's proportion of independent cases."""
    assert contrast.measure.counts is not None
    tally = get_observed_tally(contrast.first_sample.runs_or_self[0])
    successes, trials = np.broadcast_arrays(*contrast.measure.counts(tally))
    low, high = clopper_pearson_limits(successes[:, 0], trials[:, 0], level)
    return Interval(contrast.estimate, low, high, [(Method.CLOPPER_PEARSON,)] * len(low))


def no_information_p_value(sample: Sample, accuracy: float, rate: float) -> float:
    """Return the p value of the one-sided binomial test that accuracy exceeds the no-information rate.

    A patient's cases count as fully correlated, by Kish's effective size. That is no whole number, so
    `scipy.stats.binomtest` cannot take it. A patient's runs count as fully correlated too, and a case
    weighs as much as it does in the mean over them.
    """
    runs = get_distinct_runs(sample)
    case_weights = np.zeros(len(sample.cases))
    for run in runs:
        case_weights[run.rows] += run.case_weights * (len(runs[0]) / len(run))
    patient_weights = np.bincount(sample.patient, case_weights[sample.rows])
    trials = patient_weights.sum() ** 2 / (patient_weights**2).sum()
    successes = accuracy * trials
    return float(betainc(successes, trials - successes + 1, rate)) if accuracy > 0 else 1.0


def _count_patient_leads(contrast: Contrast) -> Ints:
    """Return how many more of each patient's cases the first rater got right, as patients by rows."""
    first, second = contrast.terms[0]
    get_outcomes = contrast.measure.outcomes
    assert second is not None and get_outcomes is not None
    case_leads = get_outcomes(first.runs_or_self[0]) - get_outcomes(second.runs_or_self[0])
    if first.is_simple:
        return case_leads.astype(np.int64)
    cases, rows = np.nonzero(case_leads)
    leads = np.zeros((first.n_patients, case_leads.shape[1]), dtype=np.int64)
    np.add.at(leads, (first.patient[cases], rows), case_leads[cases, rows])
    return leads


@lru_cache(maxsize=4096)  # a panel repeats the same small counts for many readers and classes
def _mcnemar_p_value(only_first_right: int, only_second_right: int) -> float:
    from statsmodels.stats.contingency_tables import mcnemar  # slow to import

    return float(mcnemar([[0, only_first_right], [only_second_right, 0]], exact=True).pvalue)


def _fair_coin_pmf(tosses: int) -> Floats:
    """Return the chances of 0, 1, ... heads, as `scipy.stats.binom.pmf` would after a slow import."""
    log_factorials = gammaln(np.arange(1, tosses + 2))
    return np.exp(log_factorials[-1] - log_factorials - log_factorials[::-1] - tosses * np.log(2))


def sign_flip_p_value(leads: Ints) -> float:
    """Return the two-sided exact p value from swapping the two raters within each patient.

    This is McNemar's test extended to patients with several cases. `leads` has, for each patient, how many
    more cases the first rater got right than the second.
    """
    sizes, patient_counts = np.unique(np.abs(leads[leads != 0]), return_counts=True)
    null_distribution = np.ones(1)  # of the sum of the positive leads
    for size, count in zip(sizes, patient_counts, strict=True):
        distribution = np.zeros(size * count + 1)
        distribution[::size] = _fair_coin_pmf(count)
        null_distribution = np.convolve(null_distribution, distribution)
    smaller_sum = min(leads[leads > 0].sum(), -leads[leads < 0].sum())
    return float(min(1.0, 2 * null_distribution[: smaller_sum + 1].sum()))


class ExactTest(NamedTuple):
    """The p value of each row of a difference, and the test that gave them."""

    p_values: Floats
    method: Method


def run_exact_test(contrast: Contrast) -> ExactTest | None:
    """Return the exact test of two raters' proportions on the same cases, or None for any other contrast.

    A panel, or a mean over runs, cannot be swapped with one rater.
    """
    if not contrast.paired or contrast.panel or contrast.measure.outcomes is None or contrast.averages_runs:
        return None
    leads = _count_patient_leads(contrast)
    if not contrast.first_sample.is_simple:
        return ExactTest(np.array([sign_flip_p_value(column) for column in leads.T]), Method.SIGN_FLIP)
    discordant_counts = zip((leads > 0).sum(axis=0), (leads < 0).sum(axis=0), strict=True)
    return ExactTest(np.array([_mcnemar_p_value(*counts) for counts in discordant_counts]), Method.MCNEMAR)


def adjust_holm(p_values: Floats) -> Floats:
    """Return the p values with Holm's adjustment within each row, ignoring NaN.

    statsmodels' `multipletests` takes one family at a time and collects garbage at every call, which is too
    slow for the thousands of families of a study.
    """
    order = np.argsort(p_values, axis=1)
    n_remaining = (~np.isnan(p_values)).sum(axis=1, keepdims=True) - np.arange(p_values.shape[1])
    adjusted = np.maximum.accumulate(np.take_along_axis(p_values, order, axis=1) * n_remaining, axis=1)
    return np.minimum(np.take_along_axis(adjusted, np.argsort(order, axis=1), axis=1), 1)


def can_use_delong(contrast: Contrast) -> bool:
    """Return whether the contrast is of unweighted AUROCs. DeLong's placements cannot take a target mix."""
    return contrast.measure.name in ("auroc", "macro_auroc") and contrast.first_sample.target is None


def _compute_placements(scores: Floats, other_scores: Floats) -> Floats:
    """Return the share of the other scores that lie below each score. Ties count half."""
    ordered = np.sort(other_scores)
    n_below = (np.searchsorted(ordered, scores, "left") + np.searchsorted(ordered, scores, "right")) / 2
    return n_below / len(ordered)


@memoize
def _compute_delong_influences(run: Sample) -> Floats:
    """Return patients by classes, whose squares add up to each variance. NaN where a side has one patient."""
    patient = run.cases.patient[run.rows]
    influences = np.zeros((run.cases.patient.max() + 1, run.n_classes))
    for index in np.flatnonzero(find_rankable_classes(run)):
        scores = run.probabilities.ranking_scores[:, index]
        is_positive = run.truth == index
        for side, sign in ((is_positive, 1), (~is_positive, -1)):
            placements = sign * _compute_placements(scores[side], scores[~side])
            n_patients = len(np.unique(patient[side]))
            scale = np.sqrt(n_patients / (n_patients - 1)) / side.sum() if n_patients > 1 else np.nan
            deviations = np.bincount(patient[side], placements - placements.mean(), len(influences))
            influences[:, index] += deviations * scale
    return influences


def _average_delong_influences(contrast: Contrast, sample: Sample) -> Floats:
    """Return patients by rows, averaged over the runs and, for the macro AUROC, over the classes."""
    run_influences = []
    for run in contrast.get_distinct_runs(sample):
        influences = _compute_delong_influences(run)
        if contrast.measure.is_macro:  # a class of one patient adds no variance
            n_classes = max(find_rankable_classes(run).sum(), 1)
            influences = np.nansum(influences, axis=1, keepdims=True) / n_classes
        run_influences.append(influences)
    n_runs = (~np.isnan(contrast.estimate_runs(sample))).sum(axis=0)
    return np.sum(run_influences, axis=0) / n_runs


def compute_delong_interval(contrast: Contrast, level: float) -> Interval:
    """Return DeLong's limits for AUROCs, and his test for a difference (Biometrics 1988;44:837).

    A patient's cases are summed before they are squared (Obuchowski, Biometrics 1997;53:567).
    """
    first, second = contrast.terms[0]
    estimate = contrast.estimate
    influences = _average_delong_influences(contrast, first)
    if second:
        influences = influences - _average_delong_influences(contrast, second)
    standard_errors = np.linalg.norm(influences, axis=0)
    half_width = ndtri(0.5 + level / 2) * standard_errors
    methods = [(Method.ONE_PATIENT if np.isnan(error) else Method.DELONG,) for error in standard_errors]
    p_values = None
    if second:
        z_without_variance = np.where(estimate == 0, 0, np.nan)
        z = np.where(standard_errors == 0, z_without_variance, estimate / standard_errors)
        p_values = 2 * ndtr(-np.abs(z))
    return Interval(estimate, estimate - half_width, estimate + half_width, methods, p_values)


def compute_fitted_interval(measure: Measure, sample: Sample, level: float) -> Interval:
    """Return the interval of a measure that brings its own limits.

    Over runs it takes the mean of the estimates and of each limit. That is the interval of the mean if the
    runs err alike on every patient, and wider than it otherwise.
    """
    assert measure.fit is not None
    run_fits = [measure.fit(run, level) for run in get_distinct_runs(sample, measure)]
    numbers = np.array([[(fit.estimate, fit.low, fit.high) for fit in fits] for fits in run_fits])
    run_estimates = numbers[:, :, 0]
    estimates, lows, highs = average_where(~np.isnan(run_estimates), list(numbers)).T
    methods = []
    for row, low in enumerate(lows):
        row_methods = [method for fits in run_fits if (method := fits[row].method)][:1]
        if len(run_fits) > 1 and not np.isnan(low):
            row_methods.append(Method.MEAN_OF_LIMITS)
        methods.append(tuple(row_methods))
    reasons = [fit.why_undefined for fit in run_fits[0]]
    return Interval(estimates, lows, highs, methods, None, reasons, run_estimates)
