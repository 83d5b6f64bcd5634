"""The unseen patient: an imagined extra patient in each replicate, who stands for what a sample missed.

A resample can only hold results that the study saw, so 3 right of 3 would have limits of 1 to 1. Each
measure therefore adds a patient with a bad result for its lower limit, and one with a good result for its
upper limit. See "One rater" in docs/intervals.md.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from clineval.core.cases import Floats, Ints
from clineval.measures.sample import Sample, memoize
from clineval.measures.tuning import MACRO_UNSEEN_BASE, MACRO_UNSEEN_GROWTH, MAX_UNSEEN_PER_CLASS

# Which way the unseen patient is to move a measure.
LOWER, NEITHER, RAISE = -1, 0, 1

# Takes Gamma shapes and a stream, and returns draws as shapes by replicates. Streams are independent.
GammaSource = Callable[[tuple[float, ...], int], Floats]
PATIENT_STREAM, SECOND_PATIENT_STREAM, MACRO_STREAM, RANK_STREAM, REMOVAL_STREAM = range(5)


def draw_zeros(shapes: tuple[float, ...], stream: int) -> Floats:
    """Return draws that give the unseen patients no weight."""
    return np.zeros((len(shapes), 1))


def draw_ones(shapes: tuple[float, ...], stream: int) -> Floats:
    """Return draws that give each unseen patient the weight of exactly one patient."""
    return np.ones((len(shapes), 1))


def allocate_unseen_patients(class_patients: Ints | Floats, strength: float = 1.0) -> Floats:
    """Return how much of an unseen patient each class of a macro average gets, in proportion to 1/n."""
    rarity = np.where(class_patients > 0, 1 / np.maximum(class_patients, 1), 0)
    total = strength * (MACRO_UNSEEN_BASE + MACRO_UNSEEN_GROWTH * np.sqrt(rarity.sum()))
    return np.minimum(total * rarity / (rarity.sum() or 1), MAX_UNSEEN_PER_CLASS)


@lru_cache(maxsize=1024)
def _get_macro_shapes(class_patients: tuple[int, ...], strength: float) -> tuple[float, ...]:
    return tuple(allocate_unseen_patients(np.array(class_patients), strength).tolist())


@memoize
def _get_class_patient_weights(sample: Sample) -> Floats:
    """Return a column with the weight of a typical patient of each class: slides times any class weight."""
    slides_in_class = sample.class_sizes / np.maximum(sample.class_patients, 1)
    slides = np.maximum(slides_in_class, len(sample) / sample.n_patients)
    weights = slides if sample.class_weights is None else slides * sample.class_weights
    return weights[:, None]


@memoize
def get_patient_weight(sample: Sample) -> float:
    """Return the weight of a patient of any class: the mean slides, times the largest class weight."""
    heaviest = 1.0 if sample.class_weights is None else sample.class_weights.max()
    return heaviest * len(sample) / sample.n_patients


@dataclass(frozen=True, eq=False)
class Unseen:
    """Weights for unseen patients, by replicate. A measure places them to move its value towards `side`."""

    sample: Sample
    side: int = NEITHER
    gamma: GammaSource = draw_zeros

    @property
    def raises(self) -> bool:
        """Whether the upper limit is wanted."""
        return self.side == RAISE

    @property
    def lowers(self) -> bool:
        """Whether the lower limit is wanted."""
        return self.side == LOWER

    @cached_property
    def patient(self) -> Floats:
        """The weight of one patient of any class."""
        return self.gamma((1.0,), PATIENT_STREAM) * get_patient_weight(self.sample)

    @property
    def second_patient(self) -> Floats:
        """The weight of another such patient, drawn independently, for the other side of a ratio."""
        return self.gamma((1.0,), SECOND_PATIENT_STREAM) * get_patient_weight(self.sample)

    @property
    def in_class(self) -> Floats:
        """The weight of one patient of each class, for that class's own measures."""
        return self.gamma((1.0,), PATIENT_STREAM) * _get_class_patient_weights(self.sample)

    def share_among_classes(self, class_patients: Ints, strengths: tuple[float, float] = (1, 1)) -> Floats:
        """Return each class's part of the few unseen patients of a macro average.

        `strengths` multiply their number, for the lower limit and for the upper.
        """
        if self.side == NEITHER:
            return np.zeros((len(class_patients), 1))
        lower_strength, upper_strength = strengths
        strength = upper_strength if self.raises else lower_strength
        shapes = _get_macro_shapes(tuple(class_patients.tolist()), strength)
        return self.gamma(shapes, MACRO_STREAM) * _get_class_patient_weights(self.sample)

    def get_displaced_share(self, class_totals: Floats) -> Floats | float:
        """Return the share of each class that its unseen patient replaces, where the class cannot grow."""
        if not self.sample.fixed_mix or self.side == NEITHER:
            return 0.0
        return self.in_class / (class_totals + self.in_class)

    def remove_half_patient(self, totals: Floats, observed_totals: Floats) -> Floats:
        """Return the totals less half a patient, or 0 where the study saw only one.

        This is for the denominator of a ratio that is defined only because some patient was seen in it.
        """
        patients = np.round(observed_totals / get_patient_weight(self.sample))
        remaining_share = np.exp(-self.gamma((1.0,), REMOVAL_STREAM) / (2 * patients - 1))
        return totals * np.where(patients > 1, remaining_share, 0)

    def mean(self, total: Floats, weight: Floats, least: float = 0.0, most: float = 1.0) -> Floats:
        """Return the mean `total / weight` of a bounded score, with one unseen patient at a bound."""
        if self.side == NEITHER:
            return total / weight
        score = most if self.raises else least
        return (total + self.patient * score) / (weight + self.patient)
