"""Building blocks of small simulated studies. No row is a real person.

Every random number comes from `Generator.random`, and probabilities are whole thousandths, so that every
machine builds the same tables. Classes differ in size and errors lean one way, so that a swap shows.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtri, softmax


def draw_normal(rng, *shape):
    """Return standard normal numbers that do not depend on NumPy's version."""
    return ndtri(rng.random(shape))


def to_thousandths(logits):
    """Return probabilities from 0.001 up, which sum to 1."""
    counts = np.maximum(np.round(1000 * softmax(logits, axis=1)), 1)
    counts[np.arange(len(counts)), counts.argmax(axis=1)] += 1000 - counts.sum(axis=1)
    return counts / 1000


class Cohort:
    """Patients of given classes. The `add_` methods add columns to `table`, and return the cohort.

    `sizes` gives the number of patients of each class, and `slides` the most cases that a patient has.
    """

    def __init__(self, sizes, seed, name="", slides=1):
        self.rng, self.classes = np.random.default_rng(seed), list(sizes)
        diagnoses = np.repeat(range(len(sizes)), list(sizes.values()))
        diagnoses = diagnoses[np.argsort(self.rng.random(len(diagnoses)))]
        n_slides = 1 + (slides * self.rng.random(len(diagnoses)) ** 2).astype(int)
        self.patient = np.repeat(range(len(diagnoses)), n_slides)
        self.truth = diagnoses[self.patient]
        self.table = pd.DataFrame(
            {
                "case": [f"{name}S{number:04}" for number in range(len(self.truth))],
                "patient": [f"{name}P{number:04}" for number in self.patient],
                "truth": self.to_labels(self.truth),
            }
        )
        if name:
            self.table["cohort"] = name

    def to_labels(self, indices):
        """Return the names of the classes with these indices."""
        return np.array(self.classes, dtype=object)[indices]

    def draw_evidence(self, signal):
        """Return noise for each case and class, raised at the true class and a little at the next one."""
        is_true = np.eye(len(self.classes))[self.truth]
        lift = is_true + 0.3 * np.roll(is_true, 1, axis=1)
        return np.reshape(signal, (-1, 1)) * lift + draw_normal(self.rng, *is_true.shape)

    def add_model(self, prefix="p", signal=2.0, sharpness=2.0, balanced=False):
        """Add probabilities, in columns such as p_lung. A balanced model ignores the class mix."""
        prior = 0 if balanced else np.log(np.bincount(self.truth, minlength=len(self.classes)) + 1)
        probabilities = to_thousandths(sharpness * self.draw_evidence(signal) + prior)
        self.table[[f"{prefix}_{label}" for label in self.classes]] = probabilities
        return self

    def add_calls(self, **signals):
        """Add a column of calls under each name."""
        for name, signal in signals.items():
            self.table[name] = self.to_labels(self.draw_evidence(signal).argmax(axis=1))
        return self

    def add_factor(self, column, **shares):
        """Add a characteristic of the patient, whose levels have about these shares."""
        draws = self.rng.random(self.patient.max() + 1)[self.patient]
        levels = np.digitize(draws, np.cumsum(list(shares.values()))[:-1])
        self.table[column] = np.array(list(shares), dtype=object)[levels]
        return self

    def blank(self, columns, share, value=np.nan):
        """Replace these columns by the value in about this share of the cases."""
        self.table.loc[self.rng.random(len(self.table)) < share, columns] = value
        return self

    def with_runs(self, signals, **model):
        """Return a long table that has the cases once for each run of a model."""
        runs = [self.add_model(signal=signal, **model).table.copy() for signal in signals]
        return stack(*(run.assign(run=number) for number, run in enumerate(runs, 1)))


def stack(*parts):
    """Return one table of these cohorts or tables."""
    tables = [part.table if isinstance(part, Cohort) else part for part in parts]
    return pd.concat(tables, ignore_index=True)


def predict(table, prefix="p"):
    """Return the most probable class of each case."""
    return table.filter(regex=f"^{prefix}_").idxmax(axis=1).str.removeprefix(f"{prefix}_")
