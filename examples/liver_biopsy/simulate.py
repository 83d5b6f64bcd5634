"""Simulate a study of tumour origin in liver biopsies. No row describes a real person.

Each primary is a point in a space of appearances, and primaries that are often confused lie close together.
A slide is its primary's point plus noise. Models and pathologists see it through further noise of their own.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax

SEED = 11

# Patients in the internal and in the external cohort.
PRIMARIES = {
    "Colorectal": (104, 44),
    "Pancreas": (62, 27),
    "Breast": (50, 21),
    "Lung": (44, 30),
    "Hepatocellular": (36, 46),
    "Biliary": (30, 29),
    "Neuroendocrine": (22, 10),
    "Stomach": (17, 19),
    "Melanoma": (12, 4),
    "Oesophagus": (9, 7),
    "Ovary": (7, 4),
    "Kidney": (5, 3),
    "Prostate": (5, 3),
    "Urothelial": (4, 3),
    "Thyroid": (3, 3),
}
CLASSES = np.array(list(PRIMARIES))
LOOK_ALIKE = {
    ("Pancreas", "Biliary"): 0.72,
    ("Stomach", "Oesophagus"): 0.75,
    ("Pancreas", "Stomach"): 0.45,
    ("Biliary", "Stomach"): 0.40,
    ("Pancreas", "Oesophagus"): 0.30,
    ("Biliary", "Oesophagus"): 0.25,
    ("Colorectal", "Stomach"): 0.35,
    ("Colorectal", "Oesophagus"): 0.25,
    ("Hepatocellular", "Biliary"): 0.25,
    ("Hepatocellular", "Kidney"): 0.35,
    ("Breast", "Ovary"): 0.40,
    ("Breast", "Lung"): 0.30,
    ("Lung", "Neuroendocrine"): 0.35,
    ("Lung", "Thyroid"): 0.40,
    ("Lung", "Urothelial"): 0.30,
    ("Prostate", "Urothelial"): 0.35,
}
SHARE_FEMALE = {"Breast": 1.0, "Ovary": 1.0, "Prostate": 0.0, "Hepatocellular": 0.25, "Oesophagus": 0.25}
SITES = {"internal": ("Hospital A", "Hospital B"), "external": ("Hospital C", "Hospital D")}
# Patients for whom no reference was recorded, and for whom the work-up found no primary.
UNRESOLVED = {"internal": {"": 4, "Unknown primary": 6}, "external": {"": 3, "Unknown primary": 4}}
# Each pathologist's own noise, and the share of patients that they read.
PATHOLOGISTS = {"a": (0.55, 1.0), "b": (0.7, 1.0), "c": (0.8, 0.85), "d": (0.95, 0.7), "e": (1.1, 0.6)}

SEPARATION = 3.25
PATIENT_NOISE, SLIDE_NOISE = 0.8, 0.4
INTERNAL_MIX = np.array([internal for internal, _ in PRIMARIES.values()], dtype=float)


def class_centres() -> np.ndarray:
    likeness = pd.DataFrame(np.eye(len(CLASSES)), CLASSES, CLASSES)
    for (one, other), value in LOOK_ALIKE.items():
        likeness.loc[one, other] = likeness.loc[other, one] = value
    return SEPARATION * np.linalg.cholesky(likeness.to_numpy())


CENTRES = class_centres()


def draw_patients(rng: np.random.Generator) -> pd.DataFrame:
    cohorts = []
    for column, (cohort, sites) in enumerate(SITES.items()):
        known = np.repeat(CLASSES, [sizes[column] for sizes in PRIMARIES.values()])
        unresolved = np.repeat(list(UNRESOLVED[cohort]), list(UNRESOLVED[cohort].values()))
        hidden = rng.choice(CLASSES, len(unresolved), p=INTERNAL_MIX / INTERNAL_MIX.sum())
        people = pd.DataFrame({"primary": [*known, *hidden], "reference": [*known, *unresolved]})
        people = people.iloc[rng.permutation(len(people))]
        cohorts.append(people.assign(cohort=cohort, site=rng.choice(sites, len(people), p=(0.6, 0.4))))
    people = pd.concat(cohorts, ignore_index=True)
    female = rng.random(len(people)) < people.primary.map(SHARE_FEMALE).fillna(0.45)
    age = rng.normal(np.where(people.cohort == "internal", 65, 61), 11).clip(24, 92)
    return people.assign(
        patient=[f"P{number:03}" for number in range(1, len(people) + 1)],
        sex=np.where(female, "Female", "Male"),
        age=age.round().astype(int),
    )


def draw_slides(people: pd.DataFrame, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """The slides, indexed by patient, and how each looks."""
    # A tumour whose origin stayed open is poorly differentiated: it looks less like its primary.
    typical = np.where(people.primary == people.reference, 1.0, 0.5)
    centre = CENTRES[pd.Index(CLASSES).get_indexer(people.primary)]
    tumour = typical[:, None] * centre + rng.normal(0, PATIENT_NOISE, centre.shape)
    per_patient = rng.choice((1, 2, 3), len(people), p=(0.84, 0.12, 0.04))
    slides = people.loc[people.index.repeat(np.where(people.primary == "Thyroid", 1, per_patient))]
    number = slides.groupby("patient").cumcount() + 1
    looks = tumour[slides.index] + rng.normal(0, SLIDE_NOISE, (len(slides), len(CLASSES)))
    return slides.assign(case=slides.patient + "-" + number.astype(str)), looks


def evidence(looks: np.ndarray, noise: float, rng: np.random.Generator) -> np.ndarray:
    """Each primary's log likelihood, for an observer who adds this much noise and allows for it."""
    seen = looks + rng.normal(0, noise, looks.shape)
    variance = PATIENT_NOISE**2 + SLIDE_NOISE**2 + noise**2
    return log_softmax(seen @ CENTRES.T / variance, axis=1)


def differential(belief: np.ndarray) -> str:
    """Up to three primaries, the likeliest first."""
    order = np.argsort(-belief)[:3]
    if belief[order[0]] < 0.36:
        return "Don't know"
    return ";".join(CLASSES[order[belief[order] > 0.04]])


def manner(
    name: str, calls: np.ndarray, belief: np.ndarray, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Confidence from 1 to 5, and seconds. Doubt slows a read, and aid speeds it by about a sixth."""
    confidence = 1 + np.searchsorted([0.5, 0.7, 0.87, 0.98], belief + rng.normal(0, 0.06, len(belief)))
    noise = PATHOLOGISTS[name.split("_")[1]][0]
    pace = 45 * (0.5 + noise) * (0.84 if name.endswith("_aided") else 1) * rng.lognormal(0, 0.05)
    seconds = np.ceil(pace * rng.lognormal(1.2 * (1 - belief), 0.4)).astype(int)
    return {
        f"{name}_confidence": np.where(np.isin(calls, ["", "Don't know"]), "", confidence.astype(str)),
        f"{name}_seconds": np.where(calls == "", "", seconds.astype(str)),
    }


def simulate(seed: int = SEED) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    people = draw_patients(rng)
    slides, looks = draw_slides(people, rng)
    prior = np.log(INTERNAL_MIX)

    # The external laboratory stains and scans differently, which troubles the models alone.
    external = (slides.cohort == "external").to_numpy()[:, None]
    scanned = looks + external * rng.normal(0, 0.6, looks.shape)
    current = 1.1 * (evidence(scanned, 0.5, rng) + prior)  # a little overconfident
    previous = evidence(scanned, 0.7, rng)  # trained on balanced classes, so without the prior

    columns = {}
    for name, scores in {"v2": current, "v1": previous}.items():
        for label, values in zip(CLASSES, softmax(scores, axis=1).T, strict=True):
            columns[f"{name}_{label}"] = values.round(4)

    under_microscope = looks + rng.normal(0, 0.35, looks.shape)  # what misleads one misleads the others
    unaided, aided, beliefs = {}, {}, {}
    for letter, (noise, share) in PATHOLOGISTS.items():
        read = (rng.random(len(people)) < share)[slides.index]
        alone = evidence(under_microscope, noise, rng) + prior
        for reads, suffix, scores in ((unaided, "", alone), (aided, "_aided", 0.65 * alone + 0.35 * current)):
            name = f"pathologist_{letter}{suffix}"
            beliefs[name] = softmax(scores, axis=1)
            reads[name] = np.where(read, list(map(differential, beliefs[name])), "")

    manners = {}
    for name, calls in (unaided | aided).items():
        manners |= manner(name, calls, beliefs[name].max(axis=1), rng)

    described = slides[["case", "patient", "cohort", "site", "sex", "age", "reference"]]
    return described.reset_index(drop=True).assign(**unaided, **aided, **columns, **manners)


if __name__ == "__main__":
    simulate().to_csv(Path(__file__).with_name("cases.csv"), index=False, float_format="%.4f")
