"""Simulated grading studies, and their true kappas. Nothing here imports clineval."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.stats import norm
from statsmodels.stats.inter_rater import cohens_kappa

Ints = NDArray[np.int64]

WEIGHTS = {"weighted_kappa": "quadratic", "linear_weighted_kappa": "linear"}
# Shares of the noise that a patient's slides have in common, and that all raters of a slide have.
WITHIN_PATIENT, BETWEEN_RATERS = 0.6, 0.3
POPULATION = 1_000_000
LEAST_RANDOM_READERS, READER_SPREAD = 5, 0.12  # the SD of the logarithm of a reader's noise


@dataclass(frozen=True)
class World:
    """A rater sees the true grade plus normal noise, and rounds it.

    In a gross error the rater sees a grade drawn at random instead. Half of those patients mislead every
    rater alike, and the other half mislead one rater.
    """

    mix: tuple[float, ...]
    n_patients: int
    noise: float  # its SD, in grades
    gross: float = 0.0  # share of patients
    n_readers: int = 3
    several_slides: bool = False

    def __str__(self) -> str:
        parts = [f"{len(self.mix)} grades", f"{self.n_patients} patients", f"noise {self.noise}"]
        parts.append(f"{self.gross:.0%} gross" if self.gross else "near misses")
        parts.append(f"{self.n_readers} readers")
        return ", ".join(parts + ["slides"] * self.several_slides)

    @property
    def has_random_readers(self) -> bool:
        """Whether each study has new readers. Otherwise they are the same people every time."""
        return self.n_readers >= LEAST_RANDOM_READERS

    @property
    def weaker_noise(self) -> float:
        """Return the noise of a rater whom a study of this size often finds worse, and often does not."""
        return self.noise * (1 + 3 / np.sqrt(self.n_patients))

    def typical_readers(self, count: int) -> NDArray[np.float64]:
        """Return the noise of readers at evenly spaced quantiles."""
        return self.noise * np.exp(READER_SPREAD * norm.ppf((np.arange(count) + 0.5) / count))

    def draw_readers(self, rng: np.random.Generator) -> NDArray[np.float64]:
        """Return the noise of one study's readers."""
        if self.has_random_readers:
            return self.noise * np.exp(rng.normal(0, READER_SPREAD, self.n_readers))
        return self.typical_readers(self.n_readers)

    @cached_property
    def true_kappas(self) -> dict[str, dict[str, float]]:
        """Return, by metric, the kappa of the model, a weaker one, the average reader and two models."""
        slides = Slides(self, np.random.default_rng(0), POPULATION, several=False)
        model, twin, weaker = map(slides.grade, (self.noise, self.noise, self.weaker_noise))
        panel = self.typical_readers(25 if self.has_random_readers else self.n_readers)
        tables = {
            "model": [self._table(slides.truth, model), self._table(slides.truth, twin)],
            "weaker": [self._table(slides.truth, weaker)],
            "readers": [self._table(slides.truth, slides.grade(noise)) for noise in panel],
            "pair": [self._table(model, twin)],
        }
        return {
            metric: {
                name: float(np.mean([cohens_kappa(table, wt=weights).kappa for table in own]))
                for name, own in tables.items()
            }
            for metric, weights in WEIGHTS.items()
        }

    def _table(self, first: Ints, second: Ints) -> Ints:
        size = len(self.mix)
        return np.bincount(first * size + second, minlength=size**2).reshape(size, size)


class Slides:
    """One study's slides, with what all of its raters see alike."""

    def __init__(self, world: World, rng: np.random.Generator, n_patients: int, several: bool) -> None:
        self.world, self.rng, self.n_patients = world, rng, n_patients
        counts = rng.choice([1, 2, 3, 5], n_patients, p=[0.45, 0.25, 0.2, 0.1]) if several else 1
        self.patient = np.repeat(np.arange(n_patients), counts)
        grades = rng.choice(len(world.mix), n_patients, p=world.mix)
        self.truth = grades[self.patient]
        self._looks, self._common_noise = self._with_gross_errors(grades), self._draw_noise()

    def _with_gross_errors(self, grades: Ints) -> Ints:
        misleads = self.rng.random(self.n_patients) < self.world.gross / 2
        return np.where(misleads, self.rng.integers(0, len(self.world.mix), self.n_patients), grades)

    def _draw_noise(self) -> NDArray[np.float64]:
        of_patient = self.rng.standard_normal(self.n_patients)[self.patient]
        of_slide = self.rng.standard_normal(len(self.patient))
        return np.sqrt(WITHIN_PATIENT) * of_patient + np.sqrt(1 - WITHIN_PATIENT) * of_slide

    def grade(self, noise: float) -> Ints:
        """Return the calls of a new rater whose noise has this SD."""
        looks = self._with_gross_errors(self._looks)[self.patient]
        error = (
            np.sqrt(BETWEEN_RATERS) * self._common_noise + np.sqrt(1 - BETWEEN_RATERS) * self._draw_noise()
        )
        return np.clip(np.round(looks + noise * error), 0, len(self.world.mix) - 1).astype(int)


_FIVE = (0.22, 0.33, 0.22, 0.12, 0.11)
_SIX = (0.28, 0.25, 0.13, 0.12, 0.11, 0.11)
# The method was chosen on these,
TUNING = [
    World(_FIVE, 87, 0.5, n_readers=6),
    World(_FIVE, 90, 0.3),
    World(_FIVE, 500, 0.5),
    World(_FIVE, 100, 0.5, several_slides=True),
    World(_FIVE, 87, 0.5, 0.03),
    World(_FIVE, 200, 0.5, 0.02, n_readers=6),
    World(_SIX, 100, 0.6, 0.05, several_slides=True),
    World((0.6, 0.1, 0.2, 0.05, 0.05), 200, 0.4, 0.03),
]
# and these are reported.
REPORTED = [
    World((0.3, 0.3, 0.25, 0.15), 60, 0.55),
    World((0.25, 0.45, 0.3), 120, 0.45, n_readers=5),
    World((0.15, 0.3, 0.25, 0.2, 0.1), 150, 0.35, n_readers=4),
    World((0.5, 0.2, 0.15, 0.1, 0.05), 400, 0.6, n_readers=7),
    World((0.2, 0.25, 0.2, 0.15, 0.1, 0.1), 80, 0.7, several_slides=True),
    World((0.3, 0.3, 0.25, 0.15), 100, 0.5, 0.04, n_readers=5),
    World((0.2, 0.25, 0.2, 0.15, 0.1, 0.1), 250, 0.55, 0.02),
    World((0.5, 0.2, 0.15, 0.1, 0.05), 450, 0.45, 0.01, n_readers=6),
    World((0.15, 0.3, 0.25, 0.2, 0.1), 140, 0.5, 0.03, n_readers=4, several_slides=True),
]
