"""Coverage of the mean over runs, and of a difference of such means, in small simulated studies.

    python -m benchmarks.coverage.runs [STUDIES]

The runs are fixed, as trained models are, and each study draws new patients for them.
"""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.metrics import roc_auc_score

import clineval

METRICS = ("accuracy", "balanced_accuracy", "macro_auroc")
POPULATION, REPLICATES = 200_000, 1000
# How far each run lifts the true class's logit. "twin" is as good as "first", with noise of its own.
SKILLS = {"first": (1.6, 2.0, 2.4), "twin": (1.6, 2.0, 2.4), "weaker": (1.2, 1.6, 2.0)}


class Scenario(NamedTuple):
    title: str
    classes: int
    patients: int
    most_slides: int = 1
    share_in_run: float = 1.0


SCENARIOS = (
    Scenario("4 classes, 60 patients", 4, 60),
    Scenario("10 classes, 150 patients", 10, 150),
    Scenario("4 classes, 60 patients of 1 to 3 slides", 4, 60, most_slides=3),
    Scenario("4 classes, 120 patients, half in each run", 4, 120, share_in_run=0.5),
)


def draw(scenario, patients, rng):
    """Truth, patient, and each model's probabilities in each run. All share a patient's difficulty."""
    mix = 1 / np.arange(1, scenario.classes + 1)
    patient = np.repeat(np.arange(patients), rng.integers(1, scenario.most_slides + 1, patients))
    truth = rng.choice(scenario.classes, patients, p=mix / mix.sum())[patient]
    shared = 0.8 * rng.standard_normal((patients, scenario.classes))[patient]
    own_class = np.eye(scenario.classes)[truth]
    runs = {
        (model, run): softmax(skill * own_class + shared + rng.normal(0, 0.6, shared.shape), axis=1)
        for model, skills in SKILLS.items()
        for run, skill in enumerate(skills)
    }
    return truth, patient, runs


def true_values(scenario):
    """For each run: its accuracy, and each class's sensitivity and AUROC."""
    truth, _, runs = draw(scenario, POPULATION, np.random.default_rng(0))
    classes = range(scenario.classes)
    return {
        key: (
            (values.argmax(axis=1) == truth).mean(),
            np.array([(values[truth == index].argmax(axis=1) == index).mean() for index in classes]),
            np.array([roc_auc_score(truth == index, values[:, index]) for index in classes]),
        )
        for key, values in runs.items()
    }


def one_study(scenario, population, rng):
    """A row for each interval: whether it held the truth. An average aims at the classes of each run."""
    truth, patient, runs = draw(scenario, scenario.patients, rng)
    tested = rng.random((len(SKILLS["first"]), scenario.patients))[:, patient] < scenario.share_in_run
    cases = pd.DataFrame({"case": np.arange(len(truth)), "patient": patient, "truth": truth})
    parts, aims = [], {model: [] for model in SKILLS}
    for (model, run), values in runs.items():
        parts.append(
            cases.join(pd.DataFrame(values).add_prefix("p_")).assign(model=model, run=run)[tested[run]]
        )
        accuracy, *by_class = population[model, run]
        aims[model].append(
            [accuracy, *(class_values[np.unique(truth[tested[run]])].mean() for class_values in by_class)]
        )
    aim = {
        model: dict(zip(METRICS, np.mean(run_aims, axis=0), strict=True)) for model, run_aims in aims.items()
    }
    columns = {"rater": "model", "case": "case", "patient": "patient", "run": "run"}
    frame = clineval.evaluate(pd.concat(parts), metrics=METRICS, replicates=REPLICATES, **columns).tidy()
    for row in frame.query("group == '' and view == '' and rater == 'first'").itertuples():
        true = aim["first"][row.metric] - (aim[row.versus][row.metric] if row.versus else 0)
        kind = {"": "mean", "twin": "no difference", "weaker": "difference"}[row.versus]
        yield {"kind": kind, "metric": row.metric, "held": row.conf_low <= true <= row.conf_high}


def main(studies):
    for scenario in SCENARIOS:
        population, rng = true_values(scenario), np.random.default_rng(1)
        rows = pd.DataFrame(row for _ in range(studies) for row in one_study(scenario, population, rng))
        held = rows.pivot_table("held", "kind", "metric", sort=False)
        print(f"{scenario.title}, {studies} studies, % held\n{(100 * held).round(1)}\n", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 400)
