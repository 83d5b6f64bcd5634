"""Simulated slides of six primaries, one of them with four patients. Writes a report to out/rebalancing."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import clineval

PATIENTS = {"Colorectal": 260, "Pancreas": 120, "Breast": 60, "Lung": 36, "Ovary": 20, "Kidney": 4}
STAINS = ["CDX2", "CK19", "GATA3", "TTF1", "WT1", "PAX8"]  # each is stronger in one primary


def simulate(seed: int = 1) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    primary = np.repeat(np.arange(len(PATIENTS)), list(PATIENTS.values()))
    tumour = 2 * np.eye(len(STAINS))[primary] + rng.normal(0, 0.9, (len(primary), len(STAINS)))
    patient = np.repeat(np.arange(len(primary)), rng.choice((1, 2), len(primary), p=(0.8, 0.2)))
    slides = pd.DataFrame(tumour[patient] + rng.normal(0, 0.4, (len(patient), len(STAINS))), columns=STAINS)
    return slides.assign(patient=patient, primary=np.array(list(PATIENTS))[primary[patient]])


if __name__ == "__main__":
    slides = simulate()
    result = clineval.compare_rebalancing(
        make_pipeline(StandardScaler(), LogisticRegression()),
        slides[STAINS],
        slides.primary,
        slides.patient,
        title="Corrections for class imbalance: a simulated study",
    )
    print(result)
    result.report("out/rebalancing")
