"""Small simulated studies."""

import numpy as np
import pandas as pd
import pytest

from clineval.api import pipeline
from clineval.questions.probabilities.analysis import add_deferred_curves


class Simulation:
    """Cases of a long-tailed mix, to which raters can be added."""

    def __init__(self, n=120, classes=("Lung", "Colon", "Breast", "Kidney"), seed=0):
        self.random, self.classes = np.random.default_rng(seed), np.array(classes)
        self.mix = 1 / np.arange(1, len(classes) + 1) ** 1.5
        self.mix /= self.mix.sum()
        self.truth = np.r_[
            np.arange(len(classes)), self.random.choice(len(classes), n - len(classes), p=self.mix)
        ]
        self.columns = {"truth": self.classes[self.truth]}

    def probabilities(self, prefix="p_", *, balanced=False, power=1):
        """Exact posteriors, under the true class mix or under a balanced one."""
        signal = (
            self.random.normal(size=(len(self.truth), len(self.mix))) + 2 * np.eye(len(self.mix))[self.truth]
        )
        odds = (np.exp(2 * signal) * (1 if balanced else self.mix)) ** power
        shares = odds / odds.sum(axis=1, keepdims=True)
        self.columns |= {prefix + name: column for name, column in zip(self.classes, shares.T, strict=True)}
        return self

    def calls(self, *names, skill=0.7):
        for name in names:
            guess = self.random.choice(len(self.mix), len(self.truth), p=self.mix)
            self.columns[name] = self.classes[
                np.where(self.random.random(len(guess)) < skill, self.truth, guess)
            ]
        return self

    def table(self, **columns):
        cycled = {name: np.resize(values, len(self.truth)) for name, values in columns.items()}
        return pd.DataFrame(self.columns | cycled)


@pytest.fixture(scope="session")
def simulation():
    return Simulation


@pytest.fixture(scope="session")
def run():
    def results(table, **options):
        return add_deferred_curves(*pipeline.run(table, {"replicates": 40} | options))

    return results
