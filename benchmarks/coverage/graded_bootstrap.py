"""The textbook percentile bootstrap of weighted kappa, written apart from clineval."""

import numpy as np
from numpy.typing import NDArray

from benchmarks.coverage.graded_worlds import Ints

Floats = NDArray[np.float64]

POWERS = {"weighted_kappa": 2, "linear_weighted_kappa": 1}


def draw_counts(rng: np.random.Generator, strata: Ints, replicates: int) -> Floats:
    """Return how often each unit (rows) is drawn in each replicate, with replacement within its stratum."""
    counts = np.zeros((len(strata), replicates))
    for stratum in np.unique(strata):
        members = np.flatnonzero(strata == stratum)
        drawn = rng.integers(0, len(members), (len(members), replicates)) * replicates + np.arange(replicates)
        counts[members] = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
    return counts


def weighted_kappas(first: Ints, second: Ints, weights: Floats) -> Floats:
    """Return kappa for each of `POWERS` (rows), under each column of case weights."""
    grades = np.arange(max(first.max(), second.max()) + 1)
    first_totals, second_totals = (
        (grades[:, None] == rater_grades) @ weights for rater_grades in (first, second)
    )
    kappas = []
    for power in POWERS.values():
        disagreement = np.abs(grades[:, None] - grades) ** float(power)
        by_chance = (first_totals * (disagreement @ second_totals)).sum(axis=0) / first_totals.sum(axis=0)
        kappas.append(1 - disagreement[first, second] @ weights / by_chance)
    return np.array(kappas)
