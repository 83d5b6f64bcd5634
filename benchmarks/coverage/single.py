"""One run of one scenario: a simulated study, evaluated through the public interface."""

import numpy as np
import pandas as pd

import clineval
from benchmarks.coverage import truths

WITH_OPTIONS = [
    "answer_rate",
    "expected_cost",
    "constant_call_cost",
    "errors_within_family",
    "weighted_kappa",
    "linear_weighted_kappa",
    "confident_share",
    "confident_accuracy",
]
IN_TARGET = ["accuracy", "ppv", "npv", "oe_ratio", "net_benefit"]


def _rows(tidy, view, key, which):
    rows = tidy[(tidy["view"] == view) & tidy["label"].isin(which)]
    columns = rows[["metric", "label", "threshold", "estimate", "conf_low", "conf_high"]]
    for metric, label, threshold, *numbers in columns.itertuples(index=False):
        yield (key, metric, which[label], None if np.isnan(threshold) else threshold), numbers


def _with_options(table, scenario, which, options):
    classes = scenario.classes
    result = clineval.evaluate(
        table,
        **options,
        classes=classes,
        ordered=True,
        min_confidence=truths.MIN_CONFIDENCE,
        costs=pd.DataFrame(truths.cost_matrix(len(classes)), index=classes, columns=classes),
        families={f"f{start}": classes[start : start + 2] for start in range(0, len(classes) - 1, 2)},
        metrics=WITH_OPTIONS,
    )
    yield from _rows(result.tidy(), "", "options", which)
    if scenario.design == "fixed":  # where every class of the target is sure to be present
        shares = dict(zip(classes, truths.target_mix(scenario), strict=True))
        result = clineval.evaluate(table, **options, target_mix=shares, metrics=IN_TARGET)
        yield from _rows(result.tidy(), "target", "target", which)


def run(scenario, truth, seed, **options):
    """Rows of key, true value, estimate and limits. With `metrics`, only those are computed."""
    table = scenario.study(np.random.default_rng([seed, scenario.n_classes, scenario.n_patients]))
    options |= {"design": scenario.design, "seed": seed}
    which = {"": ""} | {scenario.classes[index]: name for name, index in truths.watched(scenario).items()}
    result = clineval.evaluate(table, **options)
    found = dict(_rows(result.tidy(), "", "", which))
    if "metrics" not in options:
        found |= _with_options(table, scenario, which, options)
    if "calibration_slope" in options.get("metrics", ["calibration_slope"]):
        curve = result.curve("calibration")
        for label, point, *numbers in curve[curve["label"].isin(which)].itertuples(index=False):
            found["", "calibration_curve", which[label], point] = numbers
    present = np.isin(scenario.classes, table["truth"].unique())
    called = np.isin(range(scenario.n_classes), table.iloc[:, : scenario.n_classes].to_numpy().argmax(axis=1))
    computed = {key[:2] for key in found} | {("", "calibration_curve")}
    return [
        (*key, value, *found.get(key, [np.nan] * 3))
        for key, value in truth.for_study(present, called).items()
        if key[:2] in computed
    ]
