"""Bootstrap limits for many contrasts, in one pass over the weights."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr, ndtri

from clineval.core.cases import Flags, Floats, Ints
from clineval.intervals.contrast import Contrast, Interval
from clineval.intervals.resampler import Resampler, Scheme
from clineval.measures.sample import TallyGetter, make_tally
from clineval.measures.unseen import LOWER, RAISE, GammaSource
from clineval.results.metrics import Method

# Enough for a model and an aided panel of thirty; beyond that tallies are redone rather than held.
_MAX_CACHED_TALLIES = 128
# A tail is pruned once it holds this many values, and this multiple of those that it needs.
_MIN_VALUES_TO_PRUNE = 50_000
_MIN_EXCESS_TO_PRUNE = 8


def make_tally_getter(weights: Floats, left_out: csr_array | None = None) -> TallyGetter:
    """Return a function that gives each sample's tally under these weights, the same one every time."""
    get_tally = partial(make_tally, weights=weights, left_out=left_out)
    return lru_cache(maxsize=_MAX_CACHED_TALLIES)(get_tally)


class Tail:
    """A low quantile of each row of replicates that arrive in chunks.

    Unlike `np.nanquantile`, it needs little more than the lowest values in memory. It keeps them in single
    precision, which is far finer than the resampling error of a limit.
    """

    def __init__(self, probability: float, replicates: int) -> None:
        self._probability = probability
        self._n_needed = int(probability * replicates) + 2
        self._chunks: list[np.ndarray] = []
        self._n_columns = 0
        self.n_defined: Ints | int = 0  # for each row, the replicates that are not NaN

    def add(self, values: Floats, sign: int = 1) -> None:
        """Take in rows by replicates. With `sign=-1` they are negated, so that the upper tail is kept."""
        chunk = np.negative(values, dtype=np.float32) if sign < 0 else values.astype(np.float32, copy=False)
        has_nan = np.isnan(chunk.min())
        self.n_defined += (~np.isnan(chunk)).sum(axis=1) if has_nan else chunk.shape[1]
        self._chunks.append(chunk)
        self._n_columns += chunk.shape[1]
        has_excess = self._n_columns > _MIN_EXCESS_TO_PRUNE * self._n_needed
        if has_excess and self._n_columns * len(chunk) > _MIN_VALUES_TO_PRUNE:
            self._prune()

    def _prune(self) -> None:
        values = np.concatenate(self._chunks, axis=1)
        if self._n_columns > self._n_needed:
            values.partition(self._n_needed - 1, axis=1)
            self._n_columns = self._n_needed
        self._chunks = [values[:, : self._n_needed].copy()]

    def quantile(self, probabilities: Floats | None = None) -> Floats:
        """Return each row's quantile, interpolated as by default in R and NumPy, and ignoring NaN.

        `probabilities` gives each row a lower one in place of the tail's own.
        """
        self._prune()
        values = np.sort(self._chunks[0], axis=1).astype(float)
        probability = self._probability if probabilities is None else probabilities
        position = probability * np.maximum(np.asarray(self.n_defined) - 1, 0)
        index_below = position.astype(int)
        rows = np.arange(len(values))
        below = values[rows, index_below]
        above = values[rows, np.ceil(position).astype(int)]
        interpolated = below + (position - index_below) * (above - below)
        return np.where(np.isinf(below) | np.isinf(above), below, interpolated)


def extend_p_values(p_values: Floats, is_one_sided: Flags, interval: Interval, level: float) -> Floats:
    """Return p values that invert an interval, extended to rows whose replicates all lie on one side of 0.

    Those get the normal tail that fits the nearer limit.
    """
    estimate, low, high = interval.estimate, interval.low, interval.high
    standard_error = np.abs(estimate - np.where(estimate > 0, low, high)) / ndtri(0.5 + level / 2)
    extrapolated = np.fmin(p_values, 2 * ndtr(-np.abs(estimate) / standard_error))
    p_values = np.where(is_one_sided & (standard_error > 0), extrapolated, p_values)
    # Resamples of a tiny class may all be alike, which is no evidence of a difference.
    return np.where(low < high, p_values, np.nan)


def uses_default_method(contrast: Contrast, scheme: Scheme) -> bool:
    """Return whether the contrast has the default interval, which a user's function cannot have."""
    return scheme.repaired and not contrast.measure.is_custom


class _ContrastBootstrap:
    """One contrast's two tails and, for a textbook difference, how often its replicates reach zero."""

    def __init__(self, contrast: Contrast, scheme: Scheme) -> None:
        self.contrast = contrast
        self.scheme = scheme
        self.lower_tail = Tail((1 - scheme.level) / 2, scheme.replicates)
        self.upper_tail = Tail((1 - scheme.level) / 2, scheme.replicates)
        self.n_at_most_zero = np.zeros(len(contrast.estimate))
        self.n_at_least_zero = np.zeros(len(contrast.estimate))

    def add(self, get_tally: TallyGetter, gamma: GammaSource) -> None:
        """Take in one chunk of replicates."""
        contrast = self.contrast
        if uses_default_method(contrast, self.scheme):
            low = contrast.compute_replicates(get_tally, LOWER, gamma)
            high = contrast.compute_replicates(get_tally, RAISE, gamma)
        else:
            low = high = contrast.compute_replicates(get_tally)
        self.lower_tail.add(low)
        self.upper_tail.add(high, sign=-1)
        if contrast.is_difference:
            self.n_at_most_zero += (low <= 0).sum(axis=1)
            self.n_at_least_zero += (high >= 0).sum(axis=1)

    def compute_interval(self) -> Interval:
        """Return the percentile limits of the replicates so far."""
        estimate = self.contrast.estimate
        low = self.lower_tail.quantile()
        high = 0 - self.upper_tail.quantile()  # plain negation would turn 0 into -0
        method = Method.BAYESIAN if self.scheme.repaired else Method.PERCENTILE
        if uses_default_method(self.contrast, self.scheme):
            method = Method.REPAIRED
        interval = Interval(estimate, low, high, [(method,)] * len(estimate))
        if not self.contrast.is_difference:
            return interval
        n_past_zero = np.minimum(self.n_at_most_zero, self.n_at_least_zero)
        counted = np.minimum(2 * (n_past_zero + 1) / (self.lower_tail.n_defined + 1), 1)
        return replace(
            interval, p_value=extend_p_values(counted, n_past_zero == 0, interval, self.scheme.level)
        )


def compute_bootstrap_intervals(
    contrasts: Sequence[Contrast], resampler: Resampler, progress: Callable[[float], None]
) -> list[Interval]:
    """Return each contrast's interval. `progress` is told the share of the replicates that is done."""
    if not contrasts:
        return []
    bootstraps = [_ContrastBootstrap(contrast, resampler.scheme) for contrast in contrasts]
    n_done = 0
    for weights, gamma in resampler.draw_bootstrap():
        get_tally = make_tally_getter(weights)
        for bootstrap in bootstraps:
            bootstrap.add(get_tally, gamma)
        n_done += weights.shape[1]
        progress(n_done / resampler.scheme.replicates)
    return [bootstrap.compute_interval() for bootstrap in bootstraps]
