"""A simulated study with a tuning cohort, and plain arithmetic on its table."""

import tomllib

import numpy as np
import pandas as pd

import clineval
from tests.helpers import CLASSES, COLUMNS, simulated

QUICK = {"replicates": 40, "metrics": ["accuracy"]}
TEST = {"group": "cohort=test", "view": "locked"}
EVERY_CHOICE = {
    "models": {"old": "old_{}", "new": "p_{}"},
    "select_by": "accuracy",
    "recalibrate": True,
    "families": {"Gut": ["colon", "kidney", "skin"], "Female": ["breast", "ovary"]},
    "aim": {"accuracy": 0.9, "set_coverage": 0.9, "specificity:*": 0.95, "sensitivity:colon": 0.8},
}


def two_cohorts(tuning=600, test=300, seed=0, **more):
    parts = [
        simulated(size, seed + place, **more).drop(columns="predicted").assign(cohort=name)
        for place, (name, size) in enumerate({"test": test, "tuning": tuning}.items())
    ]
    table = pd.concat(parts, ignore_index=True)
    return table.assign(patient=table["cohort"] + table["patient"].astype(str))


def with_old_model(table, seed=5):
    """The columns old_colon and so on: the same model with noise."""
    noisy = table[COLUMNS].to_numpy() * np.exp(np.random.default_rng(seed).normal(0, 2, (len(table), 5)))
    return table.assign(
        **{f"old_{name}": each for name, each in zip(CLASSES, (noisy.T / noisy.sum(axis=1)), strict=True)}
    )


def evaluated(table, **options):
    usual = {"truth": "truth", "patient": "patient"} | ({"cohort": "cohort"} if "cohort" in table else {})
    if "models" not in options and "predicted" not in options:
        usual["probabilities"] = "p_{}"
    return clineval.evaluate(table, **QUICK | usual | options)


def written(table, folder, **options):
    """The result, and its locked file as it was written."""
    result = evaluated(table, formats=[], **options)
    path = result.report(folder) / "locked.toml"
    return result, tomllib.loads(path.read_text("utf-8"))


def of_cohort(table, name):
    """Its probabilities, and its true classes as columns of those."""
    own = table[table["cohort"] == name]
    return own[COLUMNS].to_numpy(), own["truth"].map(CLASSES.index).to_numpy()
