"""Do the probabilities look rebalanced: rare classes over-predicted, and common ones under-predicted?"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from clineval.measures.sample import Sample

SIGNIFICANCE = 0.01
# In a very large study any trifle is beyond chance; the rare classes must also be this far over-predicted.
MOST_OE_OF_RARE = 0.9


@dataclass(frozen=True)
class Tilt:
    """Rare classes are those with less than an equal share of the cases."""

    p_value: float
    n_rare: int
    rare_observed: float
    rare_expected: float

    @property
    def looks_rebalanced(self) -> bool:
        return self.p_value < SIGNIFICANCE and self.rare_observed < MOST_OE_OF_RARE * self.rare_expected


def tilt_towards_rare(sample: Sample) -> Tilt:
    """A one-sided score test of residuals along rarity, −ln(cases of the class).

    Each patient's rarity scale is counted from the other patients, so that a class which came up
    short by chance does not testify against itself.
    """
    held = sample.probabilities
    values = held.values[:, held.outputs]
    outcome = sample.truth[:, None] == np.flatnonzero(held.outputs)
    own = np.zeros((sample.n_patients, values.shape[1]))
    np.add.at(own, sample.patient, outcome)
    observed, expected = own.sum(axis=0), values.sum(axis=0)
    rarity = -np.log(observed - own[sample.patient] + 0.5)
    rarity -= rarity.mean(axis=1, keepdims=True)
    scores = np.bincount(sample.patient, ((outcome - values) * rarity).sum(axis=1))
    if held.exclusive:
        variance = ((values * rarity**2).sum(axis=1) - (values * rarity).sum(axis=1) ** 2).sum()
    else:
        variance = (values * (1 - values) * rarity**2).sum()
    variance = max(variance, ((scores - scores.mean()) ** 2).sum())
    rare = observed < observed.mean()
    return Tilt(
        float(ndtr(scores.sum() / np.sqrt(variance))) if variance > 0 else 1.0,
        int(rare.sum()),
        float(observed[rare].sum()),
        float(expected[rare].sum()),
    )
