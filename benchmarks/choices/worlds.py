"""Simulated models with long-tailed classes, from which any number of patients can be drawn."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax

FAMILY_COUNT = 5


@dataclass(frozen=True)
class Draw:
    truth: np.ndarray
    patient: np.ndarray
    runs: np.ndarray  # runs by cases by classes


@dataclass(frozen=True)
class World:
    name: str
    n_classes: int
    signal: float
    look_like_nothing: float = 0.08
    sureness: float = 1.0  # above 1, it is overconfident
    decimals: int | None = None
    most_slides: int = 1  # those with more slides are harder, and their slides look alike
    n_runs: int = 1
    is_balanced: bool = False  # trained as if all classes were equally common
    recalibrate: bool = False
    family_signal: float = 0.0

    @property
    def classes(self):
        return [f"c{place:03}" for place in range(self.n_classes)]

    @property
    def family_of(self):
        return np.arange(self.n_classes) % FAMILY_COUNT

    def draw(self, patients, rng):
        mix = 1 / np.arange(1, self.n_classes + 1) ** 1.1
        points = np.hstack(
            [self.signal * np.eye(self.n_classes), self.family_signal * np.eye(FAMILY_COUNT)[self.family_of]]
        )
        truth = rng.choice(self.n_classes, patients, p=mix / mix.sum())
        slides = np.minimum(rng.geometric(0.5, patients), self.most_slides)
        is_clear = rng.random(patients) > self.look_like_nothing * slides / slides.mean()
        patient = np.repeat(np.arange(patients), slides)
        own = rng.standard_normal((self.n_runs, len(patient), points.shape[1]))
        shared = rng.standard_normal((patients, points.shape[1]))[patient]
        evidence = (points[truth] * is_clear[:, None])[patient] + 0.9 * shared + 0.19**0.5 * own
        logits = evidence @ points.T + (0 if self.is_balanced else np.log(mix))
        runs = softmax(self.sureness * logits, axis=2)
        return Draw(truth[patient], patient, runs if self.decimals is None else runs.round(self.decimals))

    def table(self, draw):
        cases = {
            "truth": np.array(self.classes)[draw.truth],
            "patient": draw.patient,
            "case": np.arange(len(draw.truth)),
        }
        columns = [f"p_{name}" for name in self.classes]
        runs = [pd.DataFrame(run, columns=columns).assign(**cases) for run in draw.runs]
        return (
            runs[0]
            if len(runs) == 1
            else pd.concat([run.assign(run=number) for number, run in enumerate(runs)])
        )


# The method was designed on worlds like the first three. The others came afterwards.
WORLDS = (
    World("15 classes", 15, 2.9),
    World("40 classes", 40, 3.3),
    World("A weak model", 15, 2.2, look_like_nothing=0.02),
    World("100 classes", 100, 3.7, look_like_nothing=0.04),
    World("Overconfident, four decimals", 15, 2.9, 0.04, sureness=2, decimals=4),
    World("Up to 6 slides a patient", 15, 3.1, most_slides=6),
    World("Three runs", 15, 2.9, n_runs=3),
    World("Balanced, then recalibrated", 15, 2.9, is_balanced=True, recalibrate=True),
    World("Five families", 20, 2.2, 0.02, family_signal=2.6),
)
