"""Simulated patients, 20% with a malignant tumour: what balancing the classes does to a risk model."""

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import clineval

BALANCING = ["class_weight", "undersample", "oversample", "smote", "adasyn"]


def simulate(patients: int = 3000, seed: int = 1) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    markers = rng.normal(size=(patients, 4))
    risk = expit(-1.8 + markers @ [0.9, 0.7, 0.5, 0.3])
    return markers, np.where(rng.random(patients) < risk, "malignant", "benign")


def pattern(numbers: pd.DataFrame) -> pd.DataFrame:
    """For each method, four numbers from the results table."""
    own = numbers[(numbers.versus == "") & numbers.label.isin(["malignant", ""])]

    def by_method(metric: str, view: str = "") -> pd.Series:
        return own[(own.metric == metric) & (own["view"] == view)].set_index("rater").estimate

    return pd.concat(
        {
            "auroc": by_method("auroc"),
            "balanced_accuracy": by_method("balanced_accuracy"),
            "intercept": by_method("calibration_intercept"),
            # The correction undoes training on equal classes, so it suits only the methods that do that.
            "intercept_corrected": by_method("calibration_intercept", "recalibrated")[BALANCING],
        },
        axis="columns",
    )


if __name__ == "__main__":
    result = clineval.compare_rebalancing(LogisticRegression(), *simulate(), training_mix="balanced")
    print(pattern(result.tidy()).round(3).to_string(na_rep=""))
