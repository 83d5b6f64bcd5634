"""Write the simulated files of this example. No row describes a real person, hospital or model."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax

HERE = Path(__file__).parent
FAMILIES = pd.read_csv(HERE / "families.csv")
CLASSES = FAMILIES["class"].to_numpy()
COMMONEST_FIRST = [
    *("Lung adenocarcinoma", "Colorectal", "Breast ductal", "Pancreas", "Prostate", "Lung squamous"),
    *("Ovary serous", "Stomach", "Skin melanoma", "Urothelial", "Kidney clear cell", "Small cell"),
]
# How much of each slide's evidence a model sees, and how overconfident it is.
MODELS = {"current": (0.90, 1.3), "cnn": (0.93, 1.2), "mil": (0.95, 1.1), "transformer": (0.985, 1.25)}
SEEDS = (1, 2, 3)
# The patients of each cohort, and how clear its slides are.
FIRST = {"tuning": (1000, 1.0), "Hospital A": (700, 1.0), "Hospital B": (500, 0.97)}
NEXT_QUARTER = {"Hospital A": (300, 1.0), "Hospital B": (160, 0.95)}
OF_THE_CLASS, OF_THE_FAMILY, OF_THE_LINEAGE = 2.45, 2.3, 1.0
LOOK_LIKE_NOTHING = 0.025


def class_mix() -> np.ndarray:
    order = [*COMMONEST_FIRST, *(name for name in CLASSES if name not in COMMONEST_FIRST)]
    mix = np.array([1 / (order.index(name) + 2) ** 1.15 for name in CLASSES])
    return mix / mix.sum()


def appearances() -> np.ndarray:
    """Each class is a point, near those of its family and less near those of its lineage."""
    parts = zip(FAMILIES, (OF_THE_CLASS, OF_THE_FAMILY, OF_THE_LINEAGE), strict=True)
    return np.hstack([weight * pd.get_dummies(FAMILIES[name], dtype=float) for name, weight in parts])


def slides(cohorts: dict, letter: str, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """The table of slides, and what there is to see on each. One patient in eight has two alike."""
    cohort = np.repeat(list(cohorts), [size for size, _ in cohorts.values()])
    truth = rng.choice(len(CLASSES), len(cohort), p=class_mix())
    clarity = np.array([cohorts[name][1] for name in cohort]) * (rng.random(len(cohort)) > LOOK_LIKE_NOTHING)
    signal = appearances()[truth] * clarity[:, None]
    patient = np.repeat(np.arange(len(cohort)), 1 + (rng.random(len(cohort)) < 1 / 8))
    noise = 0.8 * rng.standard_normal(signal.shape)[patient]
    noise += 0.6 * rng.standard_normal(noise.shape)
    table = {
        "slide": [f"{letter}{number:04}" for number in range(1, len(patient) + 1)],
        "patient": [f"P{letter}{number + 1:04}" for number in patient],
        "cohort": cohort[patient],
        "diagnosis": CLASSES[truth[patient]],
    }
    return pd.DataFrame(table), signal[patient] + noise


def predictions(evidence: np.ndarray, model: str, rng: np.random.Generator) -> dict[int, np.ndarray]:
    """Of each seed. The seeds of a model share most of its mistakes."""
    (skill, sureness), points = MODELS[model], appearances()
    blind_spots, found = rng.standard_normal(evidence.shape), {}
    for seed in SEEDS:
        own = 0.8 * blind_spots + 0.6 * rng.standard_normal(evidence.shape)
        seen = skill * evidence + np.sqrt(1 - skill**2) * own
        found[seed] = softmax(sureness * (skill * seen @ points.T + np.log(class_mix())), axis=1)
    return found


def simulate() -> dict[str, pd.DataFrame]:
    """Each file's path and its table."""
    rng, files = np.random.default_rng(2027), {}
    for folder, cohorts, letter, models in (
        ("first", FIRST, "S", MODELS),
        ("next_quarter", NEXT_QUARTER, "T", ("current", "transformer")),
    ):
        table, evidence = slides(cohorts, letter, rng)
        files[f"{folder}/slides.csv"] = table
        for model in models:
            for seed, values in predictions(evidence, model, rng).items():
                scores = pd.DataFrame(values.round(4), columns=[f"p_{name}" for name in CLASSES])
                files[f"{folder}/{model}/seed{seed}.csv.gz"] = pd.concat([table["slide"], scores], axis=1)
    return files


if __name__ == "__main__":
    for name, table in simulate().items():
        (HERE / name).parent.mkdir(parents=True, exist_ok=True)
        packing = {"method": "gzip", "mtime": 0} if name.endswith(".gz") else None
        table.to_csv(HERE / name, index=False, float_format="%g", lineterminator="\n", compression=packing)
