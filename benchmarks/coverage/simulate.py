"""Simulated studies. Nothing here, or in truths.py, imports clineval."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import softmax

# How far a case's evidence for its own class stands out, in standard deviations.
SIGNAL = {"poor": 1.3, "good": 2.6, "excellent": 4.0}
# Share of the noise that a patient's slides have in common.
WITHIN_PATIENT = 0.6


@dataclass(frozen=True)
class Scenario:
    n_classes: int
    n_patients: int
    quality: str
    sharpness: float = 1.0  # over 1: over-confident
    atypical: float = 0.0  # share of patients who look like a class drawn at random
    several_slides: bool = False
    design: str = "consecutive"
    power: float | None = None  # class shares fall as rank to this power, however rare the last becomes

    def __str__(self):
        parts = [f"{self.n_classes} classes", f"{self.n_patients:,} patients", self.quality]
        parts += ["over-confident"] * (self.sharpness > 1) + ["under-confident"] * (self.sharpness < 1)
        parts += [f"{self.atypical:.0%} atypical"] * (self.atypical > 0) + ["slides"] * self.several_slides
        parts += [f"shares as rank^-{self.power}"] * (self.power is not None)
        return ", ".join(parts + ["fixed"] * (self.design == "fixed"))

    @cached_property
    def classes(self):
        return [f"c{index:02}" for index in range(self.n_classes)]

    @cached_property
    def mix(self):
        """A power law. By default the rarest class expects three patients, or at most half an equal share."""
        rarest = min(3 / self.n_patients, 0.5 / self.n_classes)

        def law(power):
            shares = np.arange(1.0, self.n_classes + 1) ** -power
            return shares / shares.sum()

        shares = law(self.power or brentq(lambda power: law(power)[-1] - rarest, 0, 10))
        return self.fixed_counts(shares) / self.n_patients if self.design == "fixed" else shares

    def fixed_counts(self, shares):
        counts = np.round(shares * self.n_patients).astype(int)
        counts[0] += self.n_patients - counts.sum()
        return counts

    def diagnoses(self, rng):
        if self.design == "fixed":
            return np.repeat(np.arange(self.n_classes), self.fixed_counts(self.mix))
        return rng.choice(self.n_classes, self.n_patients, p=self.mix)

    def patients_of_slides(self, rng, n_patients):
        slides = rng.choice([1, 2, 3, 5], n_patients, p=[0.45, 0.25, 0.2, 0.1]) if self.several_slides else 1
        return np.repeat(np.arange(n_patients), slides)

    def evidence(self, rng, diagnoses, patient):
        """What each slide shows of each class, and the noise in it. Rarer classes are a little harder."""
        size = self.n_classes
        is_atypical = rng.random(len(diagnoses)) < self.atypical
        looks = np.where(is_atypical, rng.choice(size, len(diagnoses), p=self.mix), diagnoses)[patient]
        noise = rng.standard_normal((len(diagnoses), size))[patient]
        if self.several_slides:
            noise = np.sqrt(WITHIN_PATIENT) * noise + np.sqrt(1 - WITHIN_PATIENT) * rng.standard_normal(
                noise.shape
            )
        return np.eye(size)[looks] * np.linspace(1.05, 0.9, size), noise

    def probabilities(self, pattern, noise, strength=1.0):
        """Bayes' rule for a world with no atypical patients, then sharpened or flattened."""
        signal = strength * SIGNAL[self.quality]
        reach = signal * np.linspace(1.05, 0.9, self.n_classes)
        logits = reach * (signal * pattern + noise) - reach**2 / 2 + np.log(self.mix)
        return softmax(self.sharpness * logits, axis=1)

    def study(self, rng):
        diagnoses = self.diagnoses(rng)
        patient = self.patients_of_slides(rng, len(diagnoses))
        table = pd.DataFrame(
            self.probabilities(*self.evidence(rng, diagnoses, patient)),
            columns=[f"p_{name}" for name in self.classes],
        )
        return table.assign(truth=np.array(self.classes)[diagnoses[patient]], patient=patient)

    def population(self, rng, size=500_000, least=12_000):
        """Diagnoses of a very large sample with rare classes oversampled, and the weights that undo that."""
        counts = np.maximum(self.mix * size, least).astype(int)
        diagnoses = np.repeat(np.arange(self.n_classes), counts)
        return diagnoses, (self.mix / counts)[diagnoses]


SCENARIOS = [
    Scenario(5, 150, "good"),
    Scenario(5, 150, "excellent", sharpness=0.6, atypical=0.05, design="fixed"),
    Scenario(5, 300, "poor", sharpness=1.6, several_slides=True),
    Scenario(5, 2000, "good", atypical=0.05, several_slides=True),
    Scenario(15, 150, "poor", design="fixed"),
    Scenario(15, 300, "good", sharpness=1.6, atypical=0.1),
    Scenario(15, 300, "excellent", several_slides=True),
    Scenario(15, 300, "good", sharpness=0.6, several_slides=True, design="fixed"),
    Scenario(15, 2000, "excellent", atypical=0.05),
    Scenario(40, 150, "good", atypical=0.05),
    Scenario(40, 300, "excellent", sharpness=1.6, design="fixed"),
    Scenario(40, 300, "poor", sharpness=0.6),
]
