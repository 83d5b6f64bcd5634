"""Does the rebalancing finding fire when it should, and is the winner's bias removed? All simulated.

python -m benchmarks.flattery
"""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import clineval
from benchmarks.coverage.simulate import Scenario
from benchmarks.coverage.truths import of_calls

MIX = np.array([0.3, 0.2, 0.15, 0.1, 0.08, 0.06, 0.05, 0.03, 0.02, 0.01])
SKILL = 0.75


def warns_of_rebalancing(seed, balanced, scenario=Scenario(8, 500, "poor")):  # noqa: B008
    """The calibrated model gives Bayes' probabilities; the other is fitted with balanced class weights."""
    rng = np.random.default_rng(seed)
    table = scenario.study(rng)
    if balanced:
        training = Scenario(scenario.n_classes, scenario.n_patients, scenario.quality)
        earlier = pd.concat([training.study(rng) for _ in range(4)])
        columns = table.columns[: scenario.n_classes]

        def features(frame):
            logs = np.log(frame[columns].to_numpy())
            return logs - logs.mean(axis=1, keepdims=True)

        model = LogisticRegression(class_weight="balanced", max_iter=500).fit(
            features(earlier), earlier["truth"]
        )
        table[columns] = model.predict_proba(features(table))
    return any("rebalanced" in text for text in clineval.evaluate(table, metrics="accuracy").findings())


def _calls(rng, truth, difficulty, skill):
    """A call is right with chance `skill`, less in rarer classes; hard cases are hard for every model."""
    luck = np.where(rng.random(len(truth)) < 0.4, difficulty, rng.random(len(truth)))
    return np.where(luck < skill - 0.02 * truth, truth, rng.choice(len(MIX), len(truth), p=MIX))


def candidates(rng, count=144, lead=0.0, n_patients=300):
    """Equally good models, but for the first's lead."""
    truth, difficulty = rng.choice(len(MIX), n_patients, p=MIX), rng.random(n_patients)
    skills = {f"m{index}": SKILL + lead * (index == 0) for index in range(count)}
    table = pd.DataFrame(
        {"truth": truth} | {name: _calls(rng, truth, difficulty, skill) for name, skill in skills.items()}
    )
    return table, {name: {"predicted": name} for name in skills}, skills


def _true_values(skill):
    rng = np.random.default_rng(0)
    truth = rng.choice(len(MIX), 2_000_000, p=MIX)
    by_class, overall = of_calls(truth, _calls(rng, truth, rng.random(len(truth)), skill), None, len(MIX))
    return {
        "accuracy": np.full(len(MIX), overall["accuracy"]),
        "balanced_accuracy": by_class["sensitivity"],
        "macro_f1": by_class["f1"],
    }


def winners_bias(lead, runs):
    truths, errors = {skill: _true_values(skill) for skill in (SKILL, SKILL + lead)}, []
    for seed in range(runs):
        table, models, skills = candidates(np.random.default_rng(seed), lead=lead)
        for metric in truths[SKILL]:
            options = {
                "models": models,
                "select_by": metric,
                "metrics": "no_reference_rate",
                "replicates": 200,
            }
            tidy = clineval.evaluate(table, **options).tidy()
            apparent, corrected = (
                tidy[tidy["view"] == view].iloc[0] for view in ("candidates", "bias_corrected")
            )
            true = truths[skills[corrected["rater"]]][metric][np.unique(table["truth"])].mean()
            held = corrected["conf_low"] <= true <= corrected["conf_high"]
            errors.append((metric, apparent["estimate"] - true, corrected["estimate"] - true, held))
    frame = pd.DataFrame(errors, columns=["metric", "apparent", "corrected", "held"]).groupby("metric")
    return (100 * frame.mean().assign(error_of_mean=frame["corrected"].sem())).round(1)


if __name__ == "__main__":
    for scenario in (
        Scenario(2, 500, "poor"),
        Scenario(8, 500, "poor"),
        Scenario(15, 500, "good", several_slides=True),
    ):
        rates = [
            np.mean([warns_of_rebalancing(seed, kind, scenario) for seed in range(200)])
            for kind in (True, False)
        ]
        print(
            f"{scenario}: fires for {rates[0]:.1%} of rebalanced and {rates[1]:.1%} of calibrated models",
            flush=True,
        )
    for lead in (0, 0.08):
        print(
            f"\nLead {lead}: mean error in points, and intervals that held (%)\n{winners_bias(lead, 100)}",
            flush=True,
        )
