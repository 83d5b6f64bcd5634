"""Does a reader study of the planned size have the planned power?

    python -m benchmarks.comparisons.planned [STUDIES]

A plan for 80% is made from one large pilot, and from a new small pilot for every study. The study then draws
new patients and readers, and succeeds if `evaluate` gives a lower limit above minus the margin.
"""

import sys
from dataclasses import dataclass, replace
from functools import cached_property
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.special import softmax
from scipy.stats import norm, qmc
from sklearn.metrics import accuracy_score, balanced_accuracy_score, roc_auc_score
from threadpoolctl import threadpool_limits

import clineval
from benchmarks.comparisons.raters import Rater, Slides
from benchmarks.coverage.simulate import Scenario
from clineval.questions.readers.analysis import compare_models_with_readers
from clineval.questions.readers.analysis_aid import compare_aided_with_unaided

LARGE_PILOT, SMALL_PILOT = (40, 2000), (5, 150)  # readers and patients
PANELS = (6, 12)
MOST_PATIENTS = 600  # after a small pilot, the user takes the fewest readers who need no more


@dataclass(frozen=True)
class Planned:
    scenario: Scenario
    metric: str
    margin: float
    spread: float = 0.04  # of the readers' skill
    with_aid: bool = False
    share_read: float = 1.0

    def __str__(self):
        what = "aid" if self.with_aid else "model"
        size = f"{self.scenario.n_classes} classes" + ", slides" * self.scenario.several_slides
        read = f", {self.share_read:.0%} read" * (self.share_read < 1)
        return f"{what}, `{self.metric}`, margin {self.margin}; {size}{read}"

    def _reads(self, rng, traits, patients):
        """The slides, and the beliefs of the model and of each reader without and with aid."""
        scenario = replace(self.scenario, n_patients=patients)
        slides = Slides(scenario, rng, scenario.diagnoses(rng), scenario.patients_of_slides(rng, patients))
        beliefs = {"model": slides.probabilities(Rater(0.9))}
        for place, (skill, trust) in enumerate(traits):
            alone = beliefs[f"r{place}"] = slides.probabilities(Rater(0.9 + self.spread * skill))
            if self.with_aid:
                trust = np.clip(0.3 + 0.08 * trust, 0, 1)
                blend = (1 - trust) * np.log(alone + 1e-300) + trust * np.log(beliefs["model"] + 1e-300)
                beliefs[f"r{place}a"] = softmax(blend, axis=1)
        return slides, beliefs

    @cached_property
    def difference(self):
        """The true one, by scikit-learn."""
        slides, beliefs = self._reads(np.random.default_rng(0), evenly_spread(40), 60_000)

        def value(name):
            if self.metric == "macro_auroc":
                return roc_auc_score(slides.truth, beliefs[name][:, 1])
            score = accuracy_score if self.metric == "accuracy" else balanced_accuracy_score
            return score(slides.truth, beliefs[name].argmax(axis=1))

        pairs = [(f"r{place}a" if self.with_aid else "model", f"r{place}") for place in range(40)]
        return float(np.mean([value(first) - value(second) for first, second in pairs]))

    def table(self, rng, traits, patients):
        """With its options."""
        slides, beliefs = self._reads(rng, traits, patients)
        names, readers = np.array(self.scenario.classes), [f"r{place}" for place in range(len(traits))]
        read = {reader: (rng.random(patients) < self.share_read)[slides.patient] for reader in readers}
        columns = {
            name: pd.Series(
                belief[:, 1] if self.metric == "macro_auroc" else names[belief.argmax(axis=1)]
            ).where(read.get(name.removesuffix("a"), np.ones(len(belief), dtype=bool)))
            for name, belief in beliefs.items()
            if name != "model" or not self.with_aid
        }
        options = {"readers": readers, "primary_metric": self.metric, "margin": self.margin or None}
        if self.with_aid:
            options["aided"] = {reader: f"{reader}a" for reader in readers}
        else:
            options["predicted"] = "model"
        if self.metric == "macro_auroc":
            options["reader_scores"] = {names[1]: "{reader}"}
        table = pd.DataFrame(columns | {"truth": names[slides.truth], "patient": slides.patient})
        return table, options | {"patient": "patient"}

    def plan(self, rng, traits, patients):
        table, options = self.table(rng, traits, patients)
        return clineval.plan(table, power=0.8, difference=self.difference, **options).tidy()

    def succeeds(self, rng, readers, patients):
        table, options = self.table(rng, rng.standard_normal((int(readers), 2)), int(patients))
        with patch(
            "clineval.engine.run.list_analyses",
            return_value=(compare_models_with_readers, compare_aided_with_unaided),
        ):
            rows = clineval.evaluate(table, metrics=[self.metric], replicates=20, **options).tidy()
        (low,) = rows.query("versus == 'readers'")["conf_low"]
        return low > -self.margin


def evenly_spread(readers):
    traits = norm.ppf(qmc.LatinHypercube(2, scramble=False, seed=1).random(readers))
    return traits / traits.std(axis=0, ddof=1)


def after_a_large_pilot(world, readers, studies):
    """The patients that are planned, and the power that they give."""
    plan = world.plan(np.random.default_rng(1), evenly_spread(LARGE_PILOT[0]), LARGE_PILOT[1])
    (patients,) = plan[(plan["readers"] == readers) & ~plan["cautious"]]["patients"]
    draws = (np.random.default_rng([2, seed]) for seed in range(studies))
    return patients, np.mean([world.succeeds(rng, readers, patients) for rng in draws])


def after_small_pilots(world, studies):
    """The power as planned and cautiously, among the pilots that give a plan; and the share that do."""
    found = {False: [], True: []}
    for rng in (np.random.default_rng([3, seed]) for seed in range(studies)):
        plan = world.plan(rng, rng.standard_normal((SMALL_PILOT[0], 2)), SMALL_PILOT[1])
        for cautious, own in plan[plan["patients"] <= MOST_PATIENTS].groupby("cautious"):
            found[cautious].append(world.succeeds(rng, *own.iloc[0][["readers", "patients"]]))
    return [(np.mean(outcomes), len(outcomes) / studies) for outcomes in found.values()]


WORLDS = (
    Planned(Scenario(5, 0, "good", power=0.7), "accuracy", 0.05),
    Planned(Scenario(10, 0, "good", several_slides=True, power=1), "accuracy", 0.06, 0.05, share_read=0.5),
    Planned(Scenario(6, 0, "good", power=0.6), "balanced_accuracy", 0.06),
    Planned(Scenario(15, 0, "good", power=1.1), "balanced_accuracy", 0.08),
    Planned(Scenario(8, 0, "poor", power=0.8), "accuracy", 0, with_aid=True),
    Planned(Scenario(2, 0, "poor", power=0.8), "macro_auroc", 0, with_aid=True),
)

if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 400
    for world in WORLDS:
        with threadpool_limits(1):
            large = [after_a_large_pilot(world, readers, count) for readers in PANELS]
            small = after_small_pilots(world, count)
        cells = [f"{power:.0%} ({patients:,.0f})" for patients, power in large]
        cells += [f"{power:.0%}" + f" (of {share:.0%})" * (share < 0.995) for power, share in small]
        print(f"| {world} | {' | '.join(cells)} |", flush=True)
