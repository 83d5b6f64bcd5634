"""Simulated raters who see the same patients, and how skilled a rival must be to equal the first."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

from benchmarks.coverage.profiles import Profile

# Share of the noise that all raters of a slide have in common.
CASE_DIFFICULTY = 0.5
POPULATION, LEAST_IN_CLASS = 120_000, 2000


class Rater(NamedTuple):
    skill: float = 1.0  # a multiple of the scenario's signal
    rebalanced: bool = False  # as if trained on equal classes
    lapses: float = 0.0  # share of patients in whom it sees nothing


class Slides:
    """One study's evidence. Each rater adds noise of its own."""

    def __init__(self, scenario, rng, diagnoses, patient):
        self.scenario, self.rng, self.diagnoses, self.patient = scenario, rng, diagnoses, patient
        self.truth = diagnoses[patient]
        self.pattern, self.common = scenario.evidence(rng, diagnoses, patient)

    def probabilities(self, rater, rng=None):
        rng, scenario = rng or self.rng, self.scenario
        own = scenario.evidence(rng, self.diagnoses, self.patient)[1]
        noise = np.sqrt(CASE_DIFFICULTY) * self.common + np.sqrt(1 - CASE_DIFFICULTY) * own
        sees = (rng.random(len(self.diagnoses)) >= rater.lapses)[self.patient, None]
        values = scenario.probabilities(self.pattern * sees, noise, rater.skill)
        return softmax(np.log(values + 1e-300) - np.log(scenario.mix), axis=1) if rater.rebalanced else values


class Population(Slides):
    def __init__(self, scenario):
        rng = np.random.default_rng(0)
        diagnoses, _ = scenario.population(rng, POPULATION, LEAST_IN_CLASS)
        super().__init__(scenario, rng, diagnoses, np.arange(len(diagnoses)))

    def profile(self, rater, ranks=True):
        """With the same draws for every rater, so that equal raters have equal profiles."""
        return Profile(self.truth, self.probabilities(rater, np.random.default_rng(1)), ranks)

    def match_rival(self, rival, metric):
        """The rival with the skill at which it equals the plain rater, over the classes of usual studies."""
        scenario, rng, ranks = self.scenario, np.random.default_rng(2), "auroc" in metric
        held = [np.isin(range(scenario.n_classes), scenario.diagnoses(rng)) for _ in range(20)]

        def value(rater):
            profile = self.profile(rater, ranks)
            return np.mean([profile.values(scenario.mix, class_mask)[1][metric] for class_mask in held])

        aim = value(Rater())
        return rival._replace(
            skill=brentq(lambda skill: value(rival._replace(skill=skill)) - aim, 0.3, 2, xtol=2e-3)
        )
