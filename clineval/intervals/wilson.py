"""Wilson's score interval for a proportion, and Newcombe's for a difference, which is built from two."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from clineval.core.cases import Floats
from clineval.intervals.bootstrap import make_tally_getter
from clineval.intervals.contrast import Contrast, Interval, zero_undefined
from clineval.intervals.resampler import MAX_JACKKNIFE_GROUPS, Resampler
from clineval.measures.measure import Measure
from clineval.measures.sample import Sample, Tally, get_observed_tally
from clineval.results.metrics import ROUNDING_ERROR, Method


def wilson_limits(proportion: Floats, trials: Floats, level: float) -> tuple[Floats, Floats]:
    """Return the limits of Wilson (JASA 1927;22:209). The number of trials need not be whole.

    statsmodels' `proportion_confint` gives the same, but takes longer to import than a small run takes.
    """
    ratio = ndtri(0.5 + level / 2) ** 2 / trials
    centre = (proportion + ratio / 2) / (1 + ratio)
    half_width = np.sqrt(ratio * proportion * (1 - proportion) + ratio**2 / 4) / (1 + ratio)
    return np.where(proportion == 0, 0, centre - half_width), np.where(
        proportion == 1, 1, centre + half_width
    )


def can_use_wilson(contrast: Contrast) -> bool:
    """Return whether the contrast is a ratio of plain counts, or a difference that Newcombe's limits suit."""
    first, second = contrast.terms[0]
    if not contrast.measure.binomial or contrast.why_no_limits:
        return False
    if contrast.panel or contrast.averages_runs or first.target is not None:
        return False
    if second is None:
        return True
    if contrast.paired:
        return contrast.measure.outcomes is not None and first.is_simple
    return contrast.n_patients == len(first) + len(second)


def _count(measure: Measure, tally: Tally) -> Floats:
    """Return the successes and the trials, each as rows by replicates."""
    assert measure.counts is not None
    return np.array(np.broadcast_arrays(*measure.counts(tally)), dtype=float)


def _count_observed(measure: Measure, sample: Sample) -> Floats:
    return _count(measure, get_observed_tally(sample.runs_or_self[0]))[:, :, 0]


def _compute_independent(contrast: Contrast, level: float) -> Interval:
    _, trials = _count_observed(contrast.measure, contrast.first_sample)
    low, high = wilson_limits(contrast.estimate, trials, level)
    return Interval(contrast.estimate, low, high, [(Method.WILSON,)] * len(low))


def _correlate_outcomes(contrast: Contrast) -> Floats:
    """Return the phi coefficient of two raters' successes, with Newcombe's correction for continuity."""
    get_outcomes = contrast.measure.outcomes
    assert get_outcomes is not None
    first, second = (get_outcomes(sample.runs_or_self[0]) for sample in contrast.samples)
    trials = (first >= 0).sum(axis=0, dtype=float)
    first_right, second_right = (first == 1).sum(axis=0), (second == 1).sum(axis=0)
    excess = trials * ((first == 1) & (second == 1)).sum(axis=0) - first_right * second_right
    corrected = np.where(excess > 0, np.maximum(excess - trials / 2, 0), excess)
    margins = first_right * (trials - first_right) * second_right * (trials - second_right)
    return zero_undefined(corrected / np.sqrt(margins))


def _compute_newcombe(contrast: Contrast, level: float) -> Interval:
    """Return method 10 of Newcombe (Stat Med 1998;17:873 and, for paired proportions, 17:2635).

    Two groups also get the p value of Pearson's chi-square test.
    """
    successes, trials = np.stack(
        [_count_observed(contrast.measure, sample) for sample in contrast.samples], 1
    )
    proportions = successes / trials
    lows, highs = wilson_limits(proportions, trials, level)
    below, above = proportions - lows, highs - proportions
    correlation = _correlate_outcomes(contrast) if contrast.paired else 0.0

    def add_in_quadrature(first: Floats, second: Floats) -> Floats:
        return np.sqrt(np.maximum(first**2 - 2 * correlation * first * second + second**2, 0))

    estimate = contrast.estimate
    low = estimate - add_in_quadrature(below[0], above[1])
    high = estimate + add_in_quadrature(above[0], below[1])
    if contrast.paired:
        return Interval(estimate, low, high, [(Method.NEWCOMBE_PAIRED,)] * len(low))
    pooled = successes.sum(axis=0) / trials.sum(axis=0)
    z = zero_undefined(estimate / np.sqrt(pooled * (1 - pooled) * (1 / trials).sum(axis=0)))
    return Interval(estimate, low, high, [(Method.NEWCOMBE, Method.CHI_SQUARE)] * len(low), 2 * ndtr(-abs(z)))


class _PatientSums:
    """Sums over patients, from which follows the effective size of a proportion of clustered cases."""

    def __init__(self, contrast: Contrast) -> None:
        self.contrast = contrast
        self.run = contrast.first_sample.runs_or_self[0]
        self.totals = _count_observed(contrast.measure, self.run)
        self.n_patients, self.squared_trials, self.squared_residuals = np.zeros((3, len(contrast.estimate)))

    def add(self, tally: Tally) -> None:
        """Take in one chunk of the jackknife. What a column lacks is its patient's own count."""
        successes, trials = np.round(self.totals[:, :, None] - _count(self.contrast.measure, tally))
        self.n_patients += (trials > 0).sum(axis=1)
        self.squared_trials += (trials**2).sum(axis=1)
        self.squared_residuals += ((successes - self.contrast.estimate[:, None] * trials) ** 2).sum(axis=1)

    def compute_interval(self, level: float) -> Interval:
        """Return Wilson's limits on the effective size of Rao and Scott (Biometrics 1992;48:577).

        It is at most the number of cases. Where the patients do not vary, each one's cases count as one.
        """
        proportion, trials = self.contrast.estimate, self.totals[1]
        variance = self.n_patients / (self.n_patients - 1) * self.squared_residuals / trials**2
        effective = np.where(
            self.squared_residuals > ROUNDING_ERROR,
            np.minimum(proportion * (1 - proportion) / variance, trials),
            trials**2 / self.squared_trials,
        )
        low, high = wilson_limits(proportion, effective, level)
        return Interval(proportion, low, high, [(Method.WILSON_CLUSTERED,)] * len(low))


def compute_wilson_intervals(contrasts: Sequence[Contrast], resampler: Resampler) -> dict[Contrast, Interval]:
    """Return the interval of each of these contrasts, all of which `can_use_wilson`."""
    level = resampler.scheme.level
    intervals = {}
    clustered = []
    for contrast in contrasts:
        if contrast.is_difference:
            intervals[contrast] = _compute_newcombe(contrast, level)
        elif contrast.first_sample.is_simple:
            intervals[contrast] = _compute_independent(contrast, level)
        else:
            clustered.append(_PatientSums(contrast))
    if clustered:
        for weights, left_out in resampler.draw_jackknife(MAX_JACKKNIFE_GROUPS):
            get_tally = make_tally_getter(weights, left_out)
            for sums in clustered:
                sums.add(get_tally(sums.run))
    return intervals | {sums.contrast: sums.compute_interval(level) for sums in clustered}
