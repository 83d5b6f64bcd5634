"""Bootstrap limits for many contrasts, in one pass over the weights."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np
from tqdm import tqdm

from clineval.inputs.cases import Floats
from clineval.intervals.contrast import Contrast, Interval
from clineval.intervals.resampler import Resampler
from clineval.intervals.tails import LowerTail
from clineval.measures.sample import Sample, Tally
from clineval.measures.unseen import LOWER, NEITHER, RAISE

REPAIRED = "stratified bootstrap with unseen patients"
PERCENTILE = "stratified percentile bootstrap"
# Enough for a model and an aided panel of thirty; beyond that tallies are redone rather than held.
TALLIES_HELD = 128


def tallies_under(weights: Floats) -> Callable[[Sample], Tally]:
    return lru_cache(maxsize=TALLIES_HELD)(partial(Tally, weights=weights))


def bootstrap(contrasts: Sequence[Contrast], resampler: Resampler) -> list[Interval]:
    if not contrasts:
        return []
    scheme = resampler.scheme
    new_tail = partial(LowerTail, (1 - scheme.level) / 2, scheme.replicates)
    tails = [(new_tail(), new_tail()) for _ in contrasts]
    with tqdm(
        total=scheme.replicates, desc="Resampling", unit=" replicates", delay=1, leave=False, disable=None
    ) as bar:
        for weights, gamma in resampler.bootstrap():
            tally = tallies_under(weights)
            for contrast, (lower, upper) in zip(contrasts, tails, strict=True):
                low = contrast.mean(contrast.replicates(tally, LOWER if scheme.repaired else NEITHER, gamma))
                lower.add(low)
                high = contrast.mean(contrast.replicates(tally, RAISE, gamma)) if scheme.repaired else low
                upper.add(-high)
            bar.update(weights.shape[1])
    method = REPAIRED if scheme.repaired else PERCENTILE
    return [_interval(contrast, *pair, method) for contrast, pair in zip(contrasts, tails, strict=True)]


def _interval(contrast: Contrast, lower: LowerTail, upper: LowerTail, method: str) -> Interval:
    beyond_zero = np.minimum(*((tail.not_above_zero + 1) / (tail.defined + 1) for tail in (lower, upper)))
    p_value = np.minimum(2 * beyond_zero, 1) if contrast.is_difference else None
    return Interval(
        contrast.estimate, lower.quantile(), -upper.quantile(), [method] * len(contrast.estimate), p_value
    )
