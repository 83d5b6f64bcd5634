"""One model in other views: among its answers, recalibrated, and under another cohort's mix."""

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

import clineval
from benchmarks.coverage.profiles import Profile, confusion_rates, of_confusion
from benchmarks.coverage.simulate import Scenario
from benchmarks.coverage.truths import MIN_CONFIDENCE

OF_CALLS = ["accuracy", "balanced_accuracy", "macro_f1"]
SCENARIOS = [
    Scenario(5, 150, "good", sharpness=0.6),
    Scenario(15, 300, "excellent", atypical=0.05, several_slides=True),
    Scenario(15, 200, "poor", sharpness=1.6),
    Scenario(40, 300, "good", power=1),
]


def _probabilities(scenario, rng, diagnoses, patient):
    return scenario.probabilities(*scenario.evidence(rng, diagnoses, patient))


def _as_if_balanced(scenario, probabilities):
    return log_softmax(np.log(probabilities + 1e-300) - np.log(scenario.mix), axis=1)


class ViewTruth:
    def __init__(self, scenario):
        rng = np.random.default_rng(0)
        self.truth, _ = scenario.population(rng, 60_000, 2000)
        probabilities = _probabilities(scenario, rng, self.truth, np.arange(len(self.truth)))
        self.profile, self.balanced = (
            Profile(self.truth, probabilities),
            _as_if_balanced(scenario, probabilities),
        )
        calls = np.where(probabilities.max(axis=1) >= MIN_CONFIDENCE, probabilities.argmax(axis=1), -1)
        self.answered = confusion_rates(self.truth, calls, scenario.n_classes)

    def recalibrate(self, intercepts, slope=1.0, least=0.0):
        """The confusion rates on new patients, with this correction taken as given."""
        calls = (slope * np.maximum(self.balanced, np.log(least + 1e-300)) + intercepts).argmax(axis=1)
        return confusion_rates(self.truth, calls, len(intercepts))


def _refit(logs, truth):
    """Intercepts and a temperature from the whole study, with the weak prior of the manual."""
    outcome = np.eye(logs.shape[1])[truth]

    def loss(values):
        fitted = log_softmax(values[-1] * logs + values[:-1], axis=1)
        residual = np.exp(fitted) - outcome
        slopes = np.append(residual.sum(axis=0) + values[:-1] / 9, (residual * logs).sum())
        return values[:-1] @ values[:-1] / 18 - (fitted * outcome).sum(), slopes

    values = minimize(loss, np.append(np.zeros(logs.shape[1]), 1), jac=True, method="L-BFGS-B").x
    return values[:-1], values[-1]


def _table(scenario, probabilities, truth, patient):
    table = pd.DataFrame(probabilities, columns=[f"p_{name}" for name in scenario.classes])
    return table.assign(truth=np.array(scenario.classes)[truth], patient=patient).reset_index(names="case")


def _judge_view(results, view, aims):
    found = results[(results["view"] == view) & (results["label"] == "") & results["metric"].isin(aims)]
    for row in found.itertuples():
        yield view, row.metric, "", None, aims[row.metric], row.estimate, row.conf_low, row.conf_high


def run(scenario, truth, seed):
    """Rows of key, true value, estimate and limits."""
    rng, size = np.random.default_rng([seed, scenario.n_classes, 2]), scenario.n_classes
    diagnoses = scenario.diagnoses(rng)
    patient = scenario.patients_of_slides(rng, len(diagnoses))
    probabilities, slides = _probabilities(scenario, rng, diagnoses, patient), diagnoses[patient]
    counts, table = np.bincount(slides, minlength=size), _table(scenario, probabilities, slides, patient)

    def results(cases, metrics, **options):
        return clineval.evaluate(cases, metrics=metrics, seed=seed, **options).tidy()

    def of_calls(rates, averaged):
        return {
            name: value
            for name, value in of_confusion(rates, scenario.mix, averaged)[1].items()
            if name in OF_CALLS
        }

    found = results(table, [*OF_CALLS, "micro_auroc"], min_confidence=MIN_CONFIDENCE)
    answered = np.isin(range(size), slides[probabilities.max(axis=1) >= MIN_CONFIDENCE])
    rows = [
        *_judge_view(found, "answered", of_calls(truth.answered, answered)),
        *_judge_view(
            found, "", {"micro_auroc": truth.profile.values(scenario.mix, counts > 0)[1]["micro_auroc"]}
        ),
    ]
    logs = _as_if_balanced(scenario, probabilities)
    rebalanced = _table(scenario, softmax(logs, axis=1), slides, patient)
    found = results(rebalanced, OF_CALLS, training_mix="balanced", recalibrate=True)
    refit = _refit(np.maximum(logs, np.log(1e-6)), slides)
    rows += _judge_view(
        found, "recalibrated", of_calls(truth.recalibrate(np.log(np.maximum(counts, 0.5))), counts > 0)
    )
    rows += _judge_view(found, "refitted", of_calls(truth.recalibrate(*refit, least=1e-6), counts > 0))

    # A second cohort with a flatter mix, of the classes that the first holds.
    mix = np.sqrt(scenario.mix) * (counts > 0) / (np.sqrt(scenario.mix) @ (counts > 0))
    others = rng.choice(size, len(diagnoses), p=mix)
    every = np.arange(len(others))
    target = _table(scenario, _probabilities(scenario, rng, others, every), others, every + len(diagnoses))
    both = pd.concat([table.assign(site="own"), target.assign(site="target", case=every + len(table))])
    effect = (mix - scenario.mix) @ np.diag(truth.profile.rates)
    return [
        *rows,
        *_judge_view(
            results(both, "accuracy", cohort="site", target_mix="target"), "target", {"mix_effect": effect}
        ),
    ]
