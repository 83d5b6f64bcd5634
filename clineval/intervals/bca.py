"""The bias-corrected and accelerated bootstrap (Efron, JASA 1987;82:171), as SciPy computes it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import ndtr, ndtri

from clineval.core.cases import Floats, Ints
from clineval.intervals.bootstrap import Tail, extend_p_values, make_tally_getter
from clineval.intervals.contrast import Contrast, Interval, zero_undefined
from clineval.intervals.resampler import MAX_JACKKNIFE_GROUPS, Resampler
from clineval.measures.sample import TallyGetter
from clineval.results.metrics import ROUNDING_ERROR, Method

# A resample lacks a class of so many patients less than once in a million times.
_NEVER_MISSING = 15


def choose_bca_resampler(contrast: Contrast, resampler: Resampler) -> Resampler:
    """Return the resampler, without its strata of the true class unless the contrast needs them.

    Strata keep a rare class in every replicate of a macro average. But they fix the class mix, which would
    make the limits of a PPV or a net benefit far too narrow.
    """
    measure = contrast.measure
    if (
        resampler.scheme.fixed_mix
        or contrast.first_sample.target is not None
        or measure.needs == "two cohorts"
    ):
        return resampler
    if measure.is_macro or measure.is_custom:
        fewest = min(run.class_patients[run.present].min() for run in contrast.all_runs)
        if fewest < _NEVER_MISSING:
            return resampler
    return resampler.without_class_strata


class _Bca:
    """One contrast's replicates, and the sums of its jackknife."""

    def __init__(self, contrast: Contrast, replicates: int, n_strata: int) -> None:
        self.contrast = contrast
        self.replicates = Tail(1, replicates)
        self.n_below = np.zeros(len(contrast.estimate))  # the estimate; a tie counts half
        self.n_at_most_zero, self.n_at_least_zero = np.zeros((2, len(contrast.estimate)))
        # The sums of the influences to the powers 0 to 3, as powers by rows by strata.
        self.power_sums = np.zeros((4, len(contrast.estimate), n_strata))

    def add_replicates(self, get_tally: TallyGetter) -> None:
        """Take in one chunk of the bootstrap."""
        values = self.contrast.compute_replicates(get_tally)
        self.replicates.add(values)
        excess = values - self.contrast.estimate[:, None]
        self.n_below += ((excess < -ROUNDING_ERROR).sum(axis=1) + (excess <= ROUNDING_ERROR).sum(axis=1)) / 2
        self.n_at_most_zero += (values <= ROUNDING_ERROR).sum(axis=1)
        self.n_at_least_zero += (values >= -ROUNDING_ERROR).sum(axis=1)

    def add_jackknife(self, get_tally: TallyGetter, column_strata: Ints) -> None:
        """Take in one chunk of the jackknife, each column of which leaves out patients of one stratum."""
        influences = zero_undefined(
            self.contrast.estimate[:, None] - self.contrast.compute_replicates(get_tally)
        )
        strata, starts = np.unique(column_strata, return_index=True)
        term = np.ones_like(influences)
        for sums in self.power_sums:
            sums[:, strata] += np.add.reduceat(term, starts, axis=1)
            term *= influences

    def _compute_acceleration(self) -> Floats:
        """Return the influences' skewness over 6, with each taken about the mean of its stratum."""
        size, total, squares, cubes = self.power_sums
        mean, scale = total / size, (size - 1) / size
        second = (scale**2 * (squares - size * mean**2)).sum(axis=1)
        third = (scale**3 * (cubes - 3 * mean * squares + 2 * size * mean**3)).sum(axis=1)
        return np.where(second > ROUNDING_ERROR**2, third / (6 * second**1.5), 0)

    def _convert_to_normal(self, count: Floats) -> Floats:
        """Return the normal quantile of a share of the replicates, kept finite."""
        n_defined = self.replicates.n_defined
        return ndtri(np.clip(count, 0.5, n_defined - 0.5) / n_defined)

    def compute_interval(self, level: float, method: Method) -> Interval:
        """Return the limits and, for a difference, the p value at which one of them would be zero."""
        estimate = self.contrast.estimate
        bias = zero_undefined(self._convert_to_normal(self.n_below))
        acceleration = self._compute_acceleration()

        def find_limit(z: float) -> Floats:
            stretch = np.maximum(1 - acceleration * (bias + z), ROUNDING_ERROR)
            return self.replicates.quantile(ndtr(bias + (bias + z) / stretch))

        low, high = find_limit(ndtri(0.5 - level / 2)), find_limit(ndtri(0.5 + level / 2))
        interval = Interval(estimate, low, high, [(method,)] * len(estimate))
        if not self.contrast.is_difference:
            return interval

        def find_z(n_below_limit: Floats) -> Floats:
            """Return the z whose limit has so many replicates below it."""
            shifted = self._convert_to_normal(n_below_limit) - bias
            return shifted / np.maximum(1 + acceleration * shifted, ROUNDING_ERROR) - bias

        lower_tail = ndtr(find_z(self.n_at_most_zero))
        upper_tail = ndtr(-find_z(self.replicates.n_defined - self.n_at_least_zero))
        p_values = np.minimum(2 * np.minimum(lower_tail, upper_tail), 1)
        is_one_sided = np.minimum(self.n_at_most_zero, self.n_at_least_zero) == 0
        return replace(interval, p_value=extend_p_values(p_values, is_one_sided, interval, level))


def _run_bca(
    contrasts: Sequence[Contrast], resampler: Resampler, progress: Callable[[float], None]
) -> list[Interval]:
    scheme = resampler.scheme
    bcas = [_Bca(contrast, scheme.replicates, resampler.n_strata) for contrast in contrasts]
    for weights, left_out, column_strata in resampler.draw_stratified_jackknife(MAX_JACKKNIFE_GROUPS):
        progress(0)  # a chance to cancel
        get_tally = make_tally_getter(weights, left_out)
        for bca in bcas:
            bca.add_jackknife(get_tally, column_strata)
    n_done = 0
    for weights, _ in resampler.draw_bootstrap():
        get_tally = make_tally_getter(weights.astype(float))  # ties with the estimate need double precision
        for bca in bcas:
            bca.add_replicates(get_tally)
        n_done += weights.shape[1]
        progress(n_done / scheme.replicates)
    method = Method.STRATIFIED_BCA if resampler.by_class and resampler.cases.has_reference else Method.BCA
    return [bca.compute_interval(scheme.level, method) for bca in bcas]


def compute_bca_intervals(
    contrasts: Sequence[Contrast], resampler: Resampler, progress: Callable[[float], None]
) -> list[Interval]:
    """Return each contrast's interval. `progress` is told the share of the replicates that is done."""
    by_resampler: dict[Resampler, list[Contrast]] = {}
    for contrast in contrasts:
        by_resampler.setdefault(choose_bca_resampler(contrast, resampler), []).append(contrast)

    def report(n_passes_done: int, share_of_pass: float) -> None:
        progress((n_passes_done + share_of_pass) / len(by_resampler))

    intervals: dict[Contrast, Interval] = {}
    for index, (chosen, batch) in enumerate(by_resampler.items()):
        intervals.update(zip(batch, _run_bca(batch, chosen, partial(report, index)), strict=True))
    return [intervals[contrast] for contrast in contrasts]
