"""The patient whom a resample cannot hold, because the study did not happen to see one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from clineval.core.cases import Floats, Ints
from clineval.measures.sample import Sample, kept
from clineval.measures.tuning import MACRO_TOTAL, MOST_IN_ONE_CLASS

LOWER, NEITHER, RAISE = -1, 0, 1

# Shapes, and a stream number, to one row of Gamma draws for each shape.
GammaSource = Callable[[tuple[float, ...], int], Floats]


def no_gamma(shapes: tuple[float, ...], stream: int) -> Floats:
    return np.zeros((len(shapes), 1))


def whole_patient(shapes: tuple[float, ...], stream: int) -> Floats:
    return np.ones((len(shapes), 1))


def shared_shapes(patients: Ints | Floats, strength: float = 1.0) -> Floats:
    """How much of an unseen patient each class of a macro average gets: in proportion to 1/n."""
    rarity = np.where(patients > 0, 1 / np.maximum(patients, 1), 0)
    base, growth = MACRO_TOTAL
    total = strength * (base + growth * np.sqrt(rarity.sum()))
    return np.minimum(total * rarity / (rarity.sum() or 1), MOST_IN_ONE_CLASS)


@lru_cache(maxsize=1024)
def _remembered_shapes(patients: tuple[int, ...], strength: float) -> tuple[float, ...]:
    return tuple(shared_shapes(np.array(patients), strength).tolist())


@kept
def _patient_sizes(sample: Sample) -> Floats:
    """The weight of a typical patient of each class: the mean number of slides, times any class weight."""
    in_class = sample.class_sizes / np.maximum(sample.class_patients, 1)
    slides = np.maximum(in_class, len(sample) / sample.n_patients)
    return slides if sample.class_weights is None else slides * sample.class_weights


@kept
def any_patient_size(sample: Sample) -> float:
    heaviest = 1.0 if sample.class_weights is None else sample.class_weights.max()
    return heaviest * len(sample) / sample.n_patients


@dataclass(frozen=True, eq=False)
class Unseen:
    """Weights for unseen patients. Each measure places them so as to move its value towards `side`."""

    sample: Sample
    side: int = NEITHER
    gamma: GammaSource = no_gamma

    @property
    def raises(self) -> bool:
        return self.side == RAISE

    @property
    def lowers(self) -> bool:
        return self.side == LOWER

    @cached_property
    def patient(self) -> Floats:
        """One patient of any class."""
        return self.gamma((1.0,), 0) * any_patient_size(self.sample)

    @property
    def other_patient(self) -> Floats:
        return self.gamma((1.0,), 1) * any_patient_size(self.sample)

    @property
    def in_class(self) -> Floats:
        """One patient of each class, for that class's own measures."""
        return self.gamma((1.0,), 0) * _patient_sizes(self.sample)[:, None]

    def shared(self, patients: Ints, strengths: tuple[float, float] = (1.0, 1.0)) -> Floats:
        """For a macro average: a few patients in all, shared among the classes."""
        if self.side == NEITHER:
            return np.zeros((len(patients), 1))
        shapes = _remembered_shapes(tuple(patients.tolist()), strengths[self.raises])
        return self.gamma(shapes, 2) * _patient_sizes(self.sample)[:, None]

    def displaced(self, class_totals: Floats) -> Floats | float:
        """The share of each class that its unseen patient takes over, where the class cannot grow."""
        if not self.sample.fixed_mix or self.side == NEITHER:
            return 0.0
        return self.in_class / (class_totals + self.in_class)

    def thinned(self, values: Floats, seen: Floats) -> Floats:
        """Sums less half a patient, or less their only one: for a ratio that exists because one was seen."""
        patients = np.round(seen / any_patient_size(self.sample))
        return values * np.where(patients > 1, np.exp(-self.gamma((1.0,), 4) / (2 * patients - 1)), 0)

    def mean(self, total: Floats, weight: Floats, least: float = 0.0, most: float = 1.0) -> Floats:
        """The weighted mean of a bounded score, with one unseen patient at its bound."""
        if self.side == NEITHER:
            return total / weight
        return (total + self.patient * (most if self.raises else least)) / (weight + self.patient)
