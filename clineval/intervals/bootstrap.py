"""Bootstrap limits for many contrasts, in one pass over the weights."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np

from clineval.inputs.cases import Floats
from clineval.intervals.contrast import Contrast, Interval
from clineval.intervals.resampler import Resampler, Scheme
from clineval.intervals.tails import Tail
from clineval.measures.sample import Sample, Tally, tally_of
from clineval.measures.unseen import LOWER, RAISE, GammaSource
from clineval.results.methods import Method

# Enough for a model and an aided panel of thirty; beyond that tallies are redone rather than held.
TALLIES_HELD = 128


def tallies_under(weights: Floats, coarse: Floats | None = None) -> Callable[[Sample], Tally]:
    return lru_cache(maxsize=TALLIES_HELD)(partial(tally_of, weights=weights, coarse=coarse))


class _Replicates:
    """One contrast's two tails and, for a difference, how often each limit's replicates reach zero."""

    def __init__(self, contrast: Contrast, scheme: Scheme) -> None:
        self.contrast, self.repaired = contrast, scheme.repaired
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

    def interval(self) -> Interval:
        estimate, p_value = self.contrast.estimate, None
        if self.contrast.is_difference:
            sides = zip(self.reach_zero, (self.lower, self.upper), strict=True)
            p_value = np.minimum(
                2 * np.min([(count + 1) / (tail.defined + 1) for count, tail in sides], axis=0), 1
            )
        methods = [(Method.REPAIRED if self.repaired else Method.PERCENTILE,)] * len(estimate)
        low, high = self.lower.quantile(), 0 - self.upper.quantile()
        # Textbook resamples of a tiny class may all be alike, which is no evidence of a difference.
        return Interval(
            estimate, low, high, methods, None if p_value is None else np.where(low < high, p_value, np.nan)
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
