"""Exact limits and tests."""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, betainc, betainccinv, betaincinv, gammaln

from clineval.core.cases import Floats, Ints
from clineval.intervals.contrast import Contrast, Interval
from clineval.measures.runs import distinct_runs
from clineval.measures.sample import Sample, observed
from clineval.results.methods import Method


def exact_limits(successes: Floats, trials: Floats, level: float) -> tuple[Floats, Floats]:
    """Clopper and Pearson's. Importing statsmodels for them would take longer than most analyses."""
    tail, failures = (1 - level) / 2, trials - successes
    low, high = betaincinv(successes, failures + 1, tail), betainccinv(successes + 1, failures, tail)
    return np.where(successes == 0, 0.0, low), np.where(failures == 0, 1.0, high)


def exact_interval(contrast: Contrast, level: float) -> Interval:
    assert contrast.measure.counts is not None
    successes, trials = np.broadcast_arrays(
        *contrast.measure.counts(observed(contrast.terms[0][0].each_run[0]))
    )
    low, high = exact_limits(successes[:, 0], trials[:, 0], level)
    return Interval(contrast.estimate, low, high, [(Method.CLOPPER_PEARSON,)] * len(low))


def p_above_rate(sample: Sample, accuracy: float, rate: float) -> float:
    """One-sided binomial test. A patient's cases count as fully correlated (Kish's effective size).

    So do a patient's runs, and a case weighs as much as it does in the mean over them.
    """
    of_case, runs = np.zeros(len(sample.cases)), distinct_runs(sample)
    for run in runs:
        of_case[run.rows] += run.case_weights * (len(runs[0]) / len(run))
    weights = np.bincount(sample.patient, of_case[sample.rows])
    size = weights.sum() ** 2 / (weights**2).sum()
    return float(betainc(accuracy * size, size - accuracy * size + 1, rate)) if accuracy > 0 else 1.0


def patient_leads(contrast: Contrast) -> Ints:
    """Patients by rows: how many more of a patient's cases the first rater got right than the second."""
    (first, second), outcomes = contrast.terms[0], contrast.measure.outcomes
    assert second is not None and outcomes is not None
    lead = outcomes(first.each_run[0]) - outcomes(second.each_run[0])
    if first.simple:
        return lead.astype(np.int64)
    cases, rows = np.nonzero(lead)
    leads = np.zeros((first.n_patients, lead.shape[1]), dtype=np.int64)
    np.add.at(leads, (first.patient[cases], rows), lead[cases, rows])
    return leads


def _fair_coin(tosses: int) -> Floats:
    log_factorials = gammaln(np.arange(1, tosses + 2))
    return np.exp(log_factorials[-1] - log_factorials - log_factorials[::-1] - tosses * np.log(2))


def sign_flip_p(leads: Ints) -> float:
    """Two-sided exact test that swaps the raters within each patient."""
    sizes, patients = np.unique(np.abs(leads[leads != 0]), return_counts=True)
    distribution = np.ones(1)
    for size, count in zip(sizes, patients, strict=True):
        spaced = np.zeros(size * count + 1)
        spaced[::size] = _fair_coin(count)
        distribution = np.convolve(distribution, spaced)
    smaller = min(leads[leads > 0].sum(), -leads[leads < 0].sum())
    return float(min(1.0, 2 * distribution[: smaller + 1].sum()))


class ExactTest(NamedTuple):
    p_values: Floats
    method: Method


def exact_test(contrast: Contrast) -> ExactTest | None:
    """For proportions of two raters. A panel, or a mean over runs, cannot be swapped with one rater."""
    if not contrast.paired or contrast.panel or contrast.measure.outcomes is None or contrast.averages_runs:
        return None
    leads = patient_leads(contrast)
    if not contrast.terms[0][0].simple:
        return ExactTest(np.array([sign_flip_p(row) for row in leads.T]), Method.SIGN_FLIP)
    ahead, behind = (leads > 0).sum(axis=0), (leads < 0).sum(axis=0)
    return ExactTest(np.minimum(2 * bdtr(np.minimum(ahead, behind), ahead + behind, 0.5), 1), Method.MCNEMAR)


def holm(p_values: Floats) -> Floats:
    """Holm's adjustment within each row, ignoring NaN. (statsmodels collects garbage at every call.)"""
    order = np.argsort(p_values, axis=1)
    remaining = (~np.isnan(p_values)).sum(axis=1, keepdims=True) - np.arange(p_values.shape[1])
    stepped = np.maximum.accumulate(np.take_along_axis(p_values, order, axis=1) * remaining, axis=1)
    return np.minimum(np.take_along_axis(stepped, np.argsort(order, axis=1), axis=1), 1)
