"""The two simulated studies that the oracle checks: one that uses many options, and a plain one."""

import numpy as np
import pandas as pd

from tests.printed.simulation import draw_normal, to_thousandths

CLASSES = ["colon", "lung", "breast", "thyroid"]
COHORTS = ["internal", "external"]
MODELS = ["new", "old"]
READERS = [f"Reader {number}" for number in range(1, 6)]
UNKNOWN = "unknown primary"
NO_CALL = "no call"

MIN_CONFIDENCE = 0.5
MARGIN = 0.1
THRESHOLDS = [0.1, 0.3]
FAMILIES = {"thoracic": ["lung", "breast"]}
TARGET_MIX = {"colon": 0.3, "lung": 0.4, "breast": 0.2, "thyroid": 0.1}
TRAINING_MIX = {"colon": 0.2, "lung": 0.2, "breast": 0.25, "thyroid": 0.35}
# The truth runs down the rows.
COSTS = pd.DataFrame(
    [[0, 2, 3, 1, 1.5], [4, 0, 2, 3, 1.5], [6, 5, 0, 4, 2.5], [9, 8, 7, 0, 3.5]], CLASSES, [*CLASSES, NO_CALL]
)
CLAIMS = {"accuracy@internal": "0.87", "old/sensitivity:colon@external": "0.99"}
PASS_MARKS = {"accuracy": 0.7, "sensitivity:thyroid": 0.5, "old/accuracy": 0.85, "brier": 0.4}

# Patients of each class, then those whose diagnosis is blank, and those in whom none was reached.
PATIENTS = {"internal": ([36, 18, 10, 5], 3, 3), "external": ([21, 17, 9, 3], 2, 4)}


def _model(rng, name, truth, signal, sharpness, prior):
    """Calibrated where the sharpness equals the signal and the prior is the class mix."""
    evidence = np.reshape(signal, (-1, 1)) * np.eye(4)[truth] + draw_normal(rng, len(truth), 4)
    probabilities = to_thousandths(sharpness * evidence + np.log(prior))
    return {f"{name}_{label}": probabilities[:, index] for index, label in enumerate(CLASSES)}


def _calls(rng, truth, skill):
    wrong = (truth + 1 + (3 * rng.random(len(truth))).astype(int)) % 4
    return np.array(CLASSES, dtype=object)[np.where(rng.random(len(truth)) < skill, truth, wrong)]


def _cohort(rng, name, signal):
    sizes, blank, unknown = PATIENTS[name]
    labels = np.repeat([*CLASSES, "", UNKNOWN], [*sizes, blank, unknown])
    count = len(labels)
    hidden = np.r_[np.repeat(range(4), sizes), np.arange(blank + unknown) % 4]
    patient = np.repeat(range(count), 1 + (rng.random(count) < 0.15) + (rng.random(count) < 0.05))
    truth, n = hidden[patient], len(patient)
    sex = np.where(rng.random(count) < 0.55, "F", "M")[patient]
    table = pd.DataFrame(
        {
            "patient": [f"{name}-{number}" for number in patient],
            "cohort": name,
            "sex": sex,
            "age": np.round(62 + 12 * draw_normal(rng, count)).astype(int)[patient],
            "truth": labels[patient],
            **_model(rng, "new", truth, signal[0] + signal[1] * (sex == "F"), 2.6, [0.5, 0.28, 0.15, 0.07]),
            **_model(rng, "old", truth, 1.3, 1.9, list(TRAINING_MIX.values())),
        }
    )
    for reader, skill in zip(READERS, [0.55, 0.6, 0.66, 0.72, 0.78], strict=True):
        read, alone = rng.random(n) < 0.75, _calls(rng, truth, skill)
        alone[rng.random(n) < 0.03] = NO_CALL
        aided = np.where(rng.random(n) < 0.6, _calls(rng, truth, 0.92), alone)
        table[reader], table[f"{reader} aided"] = np.where(read, alone, ""), np.where(read, aided, "")
    return table


def full_table(seed=27):
    """Two cohorts, some patients with several slides, two models, and five readers without and with aid.

    The model `new` is the better one, and does worse in the external cohort. `old` is rebalanced.
    """
    rng = np.random.default_rng(seed)
    return pd.concat(
        [_cohort(rng, "internal", (2.2, 0)), _cohort(rng, "external", (0.3, 1.7))], ignore_index=True
    )


def full_options(folder):
    COSTS.to_csv(folder / "costs.csv")
    return {
        "title": "A simulated study",
        "template": "tripod-full",
        "truth": "truth",
        "classes": CLASSES,
        "unknown": [UNKNOWN],
        "patient": "patient",
        "models": {name: {"probabilities": name + "_{}"} for name in MODELS},
        "min_confidence": MIN_CONFIDENCE,
        "readers": READERS,
        "aided": {reader: f"{reader} aided" for reader in READERS},
        "margin": MARGIN,
        "cohort": "cohort",
        "by": ["sex"],
        "characteristics": ["age"],
        "families": FAMILIES,
        "costs": folder / "costs.csv",
        "thresholds": THRESHOLDS,
        "target_mix": TARGET_MIX,
        "training_mix": TRAINING_MIX,
        "claims": CLAIMS,
        "pass_marks": PASS_MARKS,
        "replicates": 200,
    }


def plain_table(seed=1):
    """One under-confident model that always answers, and one case from each patient."""
    rng = np.random.default_rng(seed)
    truth = np.repeat(range(4), [60, 32, 21, 7])
    model = _model(rng, "model", truth, 1.9, 1.0, [0.5, 0.27, 0.17, 0.06])
    return pd.DataFrame({"truth": np.array(CLASSES)[truth], **model})


PLAIN_OPTIONS = {
    "title": "A plain simulated study",
    "truth": "truth",
    "probabilities": "model_{}",
    "thresholds": THRESHOLDS,
    "replicates": 200,
}
