"""Test whether accuracy differs between groups of cases, within true classes.

This is the generalised Cochran-Mantel-Haenszel test of mean scores (Landis, Heyman and Koch, Int Stat Rev
1978;46:237). The strata are the true classes, and a patient's score is their share of correct cases.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtrc

from clineval.core.cases import Floats, Ints

# A group whose number correct has less variance than this gets a continuity correction. Without it, one
# error among five patients would be significant wherever errors are rare.
SMALL_VARIANCE = 1.5
_NEGLIGIBLE = 1e-9


class StratifiedTest(NamedTuple):
    statistic: float  # chi-square; NaN, as is the p value, with no degree of freedom
    degrees_of_freedom: int
    p_value: float
    z_scores: Floats  # of each group: (observed − expected)/√variance, or NaN if it cannot be compared
    is_corrected: bool  # for continuity, in any group


def cochran_mantel_haenszel(correct: Floats, truth: Ints, group: Ints, patient: Ints) -> StratifiedTest:
    """Compare the groups' shares of correct cases, stratified by true class.

    Each argument has one entry for each case. `correct` is 0 or 1, or a mean of those over runs, and the
    others are codes from 0. A patient may have cases in several classes or groups.

    >>> correct = np.repeat([1.0, 0.0, 1.0, 0.0], [45, 5, 30, 20])
    >>> test = cochran_mantel_haenszel(correct, np.zeros(100, int), np.repeat([0, 1], 50), np.arange(100))
    >>> round(test.statistic, 2), test.degrees_of_freedom
    (11.88, 1)
    """
    # A unit is one patient's cases of one class in one group.
    n_groups, n_classes = group.max() + 1, truth.max() + 1
    codes = (patient * n_classes + truth) * n_groups + group
    _, first, unit, sizes = np.unique(codes, return_index=True, return_inverse=True, return_counts=True)
    scores = np.bincount(unit, correct) / sizes
    # A mean of several cases varies less than one case, which matters if groups differ in cases a patient.
    within_unit = _correlation(*_residuals_and_sds(correct, truth), unit)
    relative_variance = within_unit + (1 - within_unit) / sizes
    truth, group, patient = truth[first], group[first], patient[first]

    residuals, sds = _residuals_and_sds(scores, truth)
    sds = sds * np.sqrt(relative_variance / _class_means(relative_variance, truth))
    # The usual covariance takes the units to be independent. Those of one patient are not.
    within_patient = _correlation(residuals, sds, patient)
    covariance = (1 - within_patient) * _covariance(sds, truth, group, np.arange(len(sds)))
    if within_patient:
        covariance += within_patient * _covariance(sds, truth, group, patient)

    # The usual size of an error: 1 with one case a patient, and less where scores are shares.
    error_size = ((1 - scores) ** 2).sum() / max((1 - scores).sum(), _NEGLIGIBLE)
    return _chi_square_test(np.bincount(group, residuals).astype(float), covariance, error_size)


def _class_means(values: Floats, truth: Ints) -> Floats:
    """Return the mean of each entry's class."""
    return np.bincount(truth, values)[truth] / np.bincount(truth)[truth]


def _residuals_and_sds(scores: Floats, truth: Ints) -> tuple[Floats, Floats]:
    """Return each score less the mean of its class, and the sample standard deviation of its class."""
    residuals = scores - _class_means(scores, truth)
    variances = np.bincount(truth, residuals**2) / np.maximum(np.bincount(truth) - 1, 1)
    return residuals, np.sqrt(variances)[truth]


def _correlation(residuals: Floats, sds: Floats, cluster: Ints) -> float:
    """Estimate the correlation of two residuals in one cluster, from 0 to 1. With no such pair it is 0."""

    def sum_over_pairs(values: Floats) -> float:
        return float((np.bincount(cluster, values) ** 2 - np.bincount(cluster, values**2)).sum())

    if (most := sum_over_pairs(sds)) < _NEGLIGIBLE:
        return 0.0
    return float(np.clip(sum_over_pairs(residuals) / most, 0, 1))


def _covariance(sds: Floats, truth: Ints, group: Ints, cluster: Ints) -> Floats:
    """Return the covariance of the groups' summed residuals, if each cluster's units are fully correlated."""
    counts = csr_array((np.ones(len(sds)), (truth, group))).toarray()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    # A cluster adds `by_group - by_class @ shares`. That is dense, so the product is taken term by term.
    by_group, by_class = csr_array((sds, (cluster, group))), csr_array((sds, (cluster, truth)))
    cross = (by_group.T @ by_class) @ shares
    return (by_group.T @ by_group).toarray() - cross - cross.T + shares.T @ (by_class.T @ by_class @ shares)


def _chi_square_test(deviations: Floats, covariance: Floats, error_size: float) -> StratifiedTest:
    """Test the groups' deviations from their expected scores. A group with no variance takes no part."""
    variances = covariance.diagonal()
    z_scores, used = np.full(len(deviations), np.nan), variances > _NEGLIGIBLE
    if not used.any():
        return StratifiedTest(np.nan, 0, np.nan, z_scores, False)
    deviations, sds = deviations[used], np.sqrt(variances[used])
    z_scores[used] = deviations / sds
    is_small = variances[used] < SMALL_VARIANCE * error_size**2
    corrected = np.sign(deviations) * np.maximum(np.abs(deviations) - is_small * error_size / 2, 0)
    # The deviations sum to zero, so the matrix is singular. Its rank is the degrees of freedom.
    values, vectors = np.linalg.eigh(covariance[np.ix_(used, used)] / np.outer(sds, sds))
    kept = values > _NEGLIGIBLE
    statistic = float((((corrected / sds) @ vectors[:, kept]) ** 2 / values[kept]).sum())
    rank = int(kept.sum())
    return StratifiedTest(statistic, rank, float(chdtrc(rank, statistic)), z_scores, bool(is_small.any()))
