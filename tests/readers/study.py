"""A simulated reader study as two tidy tables, and the same study side by side."""

import numpy as np
import pandas as pd
from scipy.special import softmax

import clineval
from tests.helpers import CLASSES, COLUMNS, simulated

OF_MODEL = {"case": "case", "truth": "truth", "probabilities": "p_{}"}


def simulate(n=150, readers=6, seed=3, share_read=0.9):
    """The cases with the model's probabilities, and a row for each read."""
    rng, names = np.random.default_rng(seed), np.array(CLASSES, dtype=object)
    cases = simulated(n, seed, signal=1.6).drop(columns=["patient", "predicted"])
    cases.insert(0, "case", [f"S{number:04}" for number in range(n)])
    is_true, advice = cases["truth"].to_numpy()[:, None] == names, np.log(cases[COLUMNS].to_numpy())
    misleading, parts = rng.standard_normal(is_true.shape), []
    for place in range(readers):
        is_senior, read = place < readers // 2, rng.random(n) < share_read
        alone = 2 * (
            (1.3 + 0.5 * is_senior) * is_true + 0.7 * (misleading + rng.standard_normal(is_true.shape))
        )
        for arm, evidence in (("no AI", alone), ("AI", 0.6 * alone + 0.4 * advice)):
            belief = softmax(evidence, axis=1)
            lists = [[names[at] for at in np.argsort(-each)[:3] if each[at] > 0.15] for each in belief]
            part = {
                "case": cases["case"],
                "reader": f"dr{place + 1:02}",
                "grade": "senior" if is_senior else "junior",
                "arm": arm,
                "call": [each[0] for each in lists],
                "list": [";".join(each) for each in lists],
                "confidence": 1 + np.digitize(belief.max(axis=1), [0.6, 0.85]),
                "seconds": np.ceil(rng.lognormal(4 + 0.1 * place - 0.2 * (arm == "AI"), 0.4, n)).astype(int),
                **{f"s_{name}": belief[:, at].round(3) for at, name in enumerate(CLASSES)},
            }
            parts.append(pd.DataFrame(part)[read])
    return cases, pd.concat(parts, ignore_index=True)


def side_by_side(cases, reads, calls="call", extras=("confidence", "seconds")):
    """The table, and its options."""
    table, readers = cases.copy(), list(reads["reader"].unique())
    for (reader, arm), own in reads.groupby(["reader", "arm"]):
        name, own = reader + "_aided" * (arm == "AI"), own.set_index("case").reindex(cases["case"])
        columns = {name: own[calls], **{f"{name}_{extra}": own[extra] for extra in extras}}
        table = pd.concat([table, pd.DataFrame(columns).reset_index(drop=True)], axis=1)
    grades = reads.groupby("grade", sort=False)["reader"].unique()
    options = {"readers": readers, "reader_groups": {grade: list(own) for grade, own in grades.items()}}
    if (reads["arm"] == "AI").any():
        options["aided"] = {name: f"{name}_aided" for name in readers}
    return table, OF_MODEL | options


def evaluated(table, **options):
    return clineval.evaluate(table, **{"replicates": 50} | options)
