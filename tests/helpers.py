"""Small simulated studies, and a short way to a row of the results."""

import numpy as np
import pandas as pd
from scipy.special import softmax

import clineval
from clineval.api import pipeline
from clineval.privacy import apply_gate

CLASSES = ["colon", "lung", "breast", "ovary", "kidney"]
COLUMNS = [f"p_{name}" for name in CLASSES]


def simulated(n=240, seed=0, signal=2.0, slides=False, decimals=None):
    rng = np.random.default_rng(seed)
    mix = np.array([0.4, 0.27, 0.18, 0.1, 0.05])
    truth = np.concatenate([np.arange(5), rng.choice(5, n - 5, p=mix)])
    patient = np.repeat(np.arange(n), rng.integers(1, 4, n) if slides else 1)
    truth = truth[patient]
    evidence = signal * np.eye(5)[truth] + rng.standard_normal((len(truth), 5))
    probabilities = softmax(signal * evidence + np.log(mix), axis=1)
    table = pd.DataFrame(
        probabilities if decimals is None else probabilities.round(decimals), columns=COLUMNS
    )
    names = np.array(CLASSES, dtype=object)
    return table.assign(truth=names[truth], predicted=names[probabilities.argmax(axis=1)], patient=patient)


def with_runs(table, runs=3, seed=0, noise=1.0, lift=0.0):
    """A long table: the same simulated cases under each run, whose logits get noise of their own."""
    rng, logs = np.random.default_rng(seed), np.log(table[COLUMNS].to_numpy())
    logs += lift * (table["truth"].to_numpy()[:, None] == np.array(CLASSES))
    cases = table.drop(columns=[*COLUMNS, "predicted"]).assign(case=np.arange(len(table)))
    scores = (softmax(logs + rng.normal(0, noise, logs.shape), axis=1) for _ in range(runs))
    parts = [
        cases.assign(run=run, **dict(zip(COLUMNS, each.T, strict=True))) for run, each in enumerate(scores, 1)
    ]
    return pd.concat(parts, ignore_index=True)


def most_probable(table):
    return table[COLUMNS].idxmax(axis=1).str.removeprefix("p_")


def with_readers(table, accuracies, seed=1):
    rng = np.random.default_rng(seed)
    return table.assign(
        **{
            f"dr{index}": table["truth"].where(
                rng.random(len(table)) < accuracy, rng.choice(CLASSES, len(table))
            )
            for index, accuracy in enumerate(accuracies)
        }
    )


def tidy(table=None, **options):
    return clineval.evaluate(table, **{"replicates": 200} | options).tidy()


def row(frame, metric, label="", threshold=None, **keys):
    wanted = {"group": "", "view": "", "versus": "", "metric": metric, "label": label} | keys
    found = frame[(frame[list(wanted)] == pd.Series(wanted)).all(axis=1)]
    found = found[found["threshold"].isna() if threshold is None else found["threshold"] == threshold]
    assert len(found) == 1, f"{len(found)} rows for {wanted}"
    return found.iloc[0]


def value(frame, metric, label="", threshold=None, **keys):
    return row(frame, metric, label, threshold, **keys)["estimate"]


def limits(found):
    return found["conf_low"], found["conf_high"]


def gated(table=None, **options):
    """What may be published of a study, and the author's account of it."""
    return apply_gate(*pipeline.run(table, {"replicates": 20, "metrics": ["accuracy"]} | options))


def published_account(table=None, **options):
    """The notes, the flow, the columns and the options, as they are published."""
    return str(gated(table, **options)[0].reading)
