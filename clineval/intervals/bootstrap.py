"""Bootstrap limits for many contrasts, in one pass over the weights."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr, ndtri

from clineval.core.cases import Floats
from clineval.intervals.contrast import Contrast, Interval
from clineval.intervals.resampler import Resampler, Scheme
from clineval.intervals.tails import Tail
from clineval.measures.sample import Sample, Tally, tally_of
from clineval.measures.unseen import LOWER, RAISE, GammaSource
from clineval.results.methods import Method

# Enough for a model and an aided panel of thirty; beyond that tallies are redone rather than held.
TALLIES_HELD = 128


def tallies_under(
    weights: Floats, coarse: Floats | None = None, left_out: csr_array | None = None
) -> Callable[[Sample], Tally]:
    return lru_cache(maxsize=TALLIES_HELD)(
        partial(tally_of, weights=weights, coarse=coarse, left_out=left_out)
    )


class _Replicates:
    """One contrast's two tails and, for a textbook difference, how often its replicates reach zero."""

    def __init__(self, contrast: Contrast, scheme: Scheme) -> None:
        self.contrast, self.repaired, self.level = contrast, scheme.repaired, scheme.level
        self.lower, self.upper = (Tail((1 - scheme.level) / 2, scheme.replicates) for _ in range(2))
        self.reach_zero = np.zeros((2, len(contrast.estimate)))

    def add(self, tally: Callable[[Sample], Tally], gamma: GammaSource) -> None:
        contrast = self.contrast
        if self.repaired:
            low, high = (contrast.mean(contrast.replicates(tally, side, gamma)) for side in (LOWER, RAISE))
        else:
            low = high = contrast.mean(contrast.replicates(tally))
        self.lower.add(low)
        self.upper.add(high, sign=-1)
        if contrast.is_difference:
            self.reach_zero += [(low <= 0).sum(axis=1), (high >= 0).sum(axis=1)]

    def _p_values(self, low: Floats, high: Floats) -> Floats:
        """Beyond the last replicate, the tail is that of the normal distribution with the nearer limit."""
        estimate, fewer = self.contrast.estimate, self.reach_zero.min(axis=0)
        counted = np.minimum(2 * (fewer + 1) / (self.lower.defined + 1), 1)
        error = np.abs(estimate - np.where(estimate > 0, low, high)) / ndtri(0.5 + self.level / 2)
        beyond = np.fmin(counted, 2 * ndtr(-np.abs(estimate) / error))
        # Resamples of a tiny class may all be alike, which is no evidence of a difference.
        return np.where(low < high, np.where((fewer == 0) & (error > 0), beyond, counted), np.nan)

    def interval(self) -> Interval:
        estimate, low, high = self.contrast.estimate, self.lower.quantile(), 0 - self.upper.quantile()
        methods = [(Method.REPAIRED if self.repaired else Method.PERCENTILE,)] * len(estimate)
        return Interval(
            estimate, low, high, methods, self._p_values(low, high) if self.contrast.is_difference else None
        )


def bootstrap(
    contrasts: Sequence[Contrast], resampler: Resampler, progress: Callable[[float], None]
) -> list[Interval]:
    """`progress` is told the share of the replicates that is done."""
    if not contrasts:
        return []
    everything = [_Replicates(contrast, resampler.scheme) for contrast in contrasts]
    done = 0
    for weights, gamma in resampler.bootstrap():
        tally = tallies_under(weights, weights.astype(np.float32))
        for replicates in everything:
            replicates.add(tally, gamma)
        done += weights.shape[1]
        progress(done / resampler.scheme.replicates)
    return [replicates.interval() for replicates in everything]
