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
    "confident_sensitivity",
]
IN_TARGET = ["accuracy", "ppv", "npv", "oe_ratio", "net_benefit"]


def _rows(tidy, view, key, which):
    rows = tidy[(tidy["view"] == view) & tidy["label"].isin(which)]
    columns = rows[["metric", "label", "threshold", "estimate", "conf_low", "conf_high"]]
    for metric, label, threshold, *numbers in columns.itertuples(index=False):
        yield (key, metric, which[label], None if np.isnan(threshold) else threshold), numbers


def draw_study(scenario, seed, options):
    table = scenario.study(np.random.default_rng([seed, scenario.n_classes, scenario.n_patients]))
    which = {"": ""} | {
        scenario.classes[index]: name for name, index in truths.choose_watched_classes(scenario).items()
    }
    return table, which, options | {"design": scenario.design, "seed": seed}


def set_against_truth(found, table, scenario, truth, computed=()):
    """Rows of key, true value, estimate and limits. A value that was withheld has no estimate."""
    present = np.isin(scenario.classes, table["truth"].unique())
    calls = table.iloc[:, : scenario.n_classes].to_numpy().argmax(axis=1)
    computed = {key[:2] for key in found} | set(computed)
    return [
        (*key, value, *found.get(key, [np.nan] * 3))
        for key, value in truth.for_study(present, np.isin(range(scenario.n_classes), calls)).items()
        if key[:2] in computed
    ]


def run(scenario, truth, seed, **options):
    table, which, options = draw_study(scenario, seed, options)
    result = clineval.evaluate(table, **options)
    found = dict(_rows(result.tidy(), "", "", which))
    if "metrics" in options:
        return set_against_truth(found, table, scenario, truth)
    curve = result.curve("calibration")
    for label, point, *numbers in curve[curve["label"].isin(which)].itertuples(index=False):
        found["", "calibration_curve", which[label], point] = numbers
    return set_against_truth(found, table, scenario, truth, [("", "calibration_curve")])


def run_with_options(scenario, truth, seed):
    """The metrics that need abstention, costs, families, grades or a target mix."""
    (table, which, options), classes = draw_study(scenario, seed, {}), scenario.classes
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
    found = dict(_rows(result.tidy(), "", "options", which))
    if scenario.design == "fixed":  # where every class of the target is sure to be present
        shares = dict(zip(classes, truths.target_mix(scenario), strict=True))
        result = clineval.evaluate(table, **options, target_mix=shares, metrics=IN_TARGET)
        found |= _rows(result.tidy(), "target", "target", which)
    return set_against_truth(found, table, scenario, truth)
