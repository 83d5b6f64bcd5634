"""What is printed and drawn of corrections for imbalance, and of recalibrated probabilities."""

import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from clineval.rebalancing.compare import compare_methods
from tests.document.building import by_name, figures_in, tables_in
from tests.helpers import CLASSES, COLUMNS, simulated
from tests.printed import drawn, textbook
from tests.printed.reading import assert_says, reads

# Class c is the rarest that has ten cases.
TRUTH = np.repeat(list("abcd"), [90, 50, 20, 6])
FEATURES = 1.5 * pd.get_dummies(TRUTH).to_numpy(float) + np.random.default_rng(0).normal(size=(166, 4))
METHODS = {
    "none": LogisticRegression(),
    "class_weight": LogisticRegression(class_weight="balanced"),
    "undersample": make_pipeline(RandomUnderSampler(random_state=1), LogisticRegression()),
}
DRAWN = {
    "Macro AUROC": ("macro_auroc", ""),
    "Calibration intercept, class c": ("calibration_intercept", "c"),
    "Scaled Brier score": ("scaled_brier", ""),
    "Balanced accuracy": ("balanced_accuracy", ""),
}
TABULATED = DRAWN | {"Accuracy": ("accuracy", "")}


def as_cases(truth, probabilities):
    truth = pd.Series(truth)
    patient, weight = pd.Series(truth.index), pd.Series(1.0, truth.index)
    return textbook.Cases(truth, probabilities.idxmax(axis=1), patient, weight, probabilities)


def prior_corrected(cases):
    """By Bayes' rule, from balanced classes to the mix of these cases."""
    raised = cases.probabilities * cases.truth.value_counts()
    return as_cases(cases.truth, raised.div(raised.sum(axis=1), axis=0))


def interval(results, cases, rater, metric, label, view=""):
    """The textbook's estimate, with the limits that the results hold."""
    value = textbook.of_class(metric, cases, label) if label else textbook.overall(metric, cases)
    row = results.estimates.get(metric, rater, label, view=view)
    return [float(value), row.conf_low, row.conf_high]


@pytest.fixture(scope="module")
def compared():
    metrics = [metric for metric, _ in TABULATED.values()]
    options = {"truth": TRUTH, "training_mix": "balanced", "metrics": metrics, "replicates": 20}
    return compare_methods(LogisticRegression(), FEATURES, None, options, folds=2, beta=0.99)[0]


@pytest.fixture(scope="module")
def out_of_fold():
    folds = StratifiedKFold(2, shuffle=True, random_state=1)
    predicted = {
        method: cross_val_predict(model, FEATURES, TRUTH, cv=folds, method="predict_proba")
        for method, model in METHODS.items()
    }
    return {method: as_cases(TRUTH, pd.DataFrame(p, columns=list("abcd"))) for method, p in predicted.items()}


def test_table_of_methods(compared, out_of_fold):
    rows = by_name(tables_in(compared, "rebalancing")["Results by method"])
    for method, cases in out_of_fold.items():
        assert list(rows[method]) == ["Cases", *TABULATED]
        assert rows[method]["Cases"] == "166"
        for title, measure in TABULATED.items():
            assert reads(rows[method][title], "{ci}", interval(compared, cases, method, *measure)), title


def test_forest_of_methods_before_and_after_the_prior_correction(compared, out_of_fold):
    (figure,) = figures_in(compared, "rebalancing").values()
    for title, measure in DRAWN.items():
        before, after = (
            {method: mark for method, _, mark in drawn.forest(figure, title, series)}
            for series in ("Original", "Prior-corrected")
        )
        for method, cases in out_of_fold.items():
            corrected = interval(compared, prior_corrected(cases), method, *measure, "recalibrated")
            assert before[method] == pytest.approx(interval(compared, cases, method, *measure), abs=1e-4)
            assert after[method] == pytest.approx(corrected, abs=1e-4)
        guides = [line[:, 0].tolist() for line in drawn.curves(drawn.panel(figure, title))]
        assert guides == ([[0, 0]] if "intercept" in title else [])


@pytest.fixture(scope="module")
def recalibrated(run):
    """The results, the cases after the prior correction, and the figures."""
    table = simulated().drop(columns="predicted")
    results = run(
        table, training_mix="balanced", recalibrate=True, metrics=["oe_ratio", "calibration_intercept"]
    )
    cases = as_cases(table["truth"], table[COLUMNS].set_axis(CLASSES, axis=1))
    return results, prior_corrected(cases), figures_in(results, "recalibration")


def test_calibration_curves_after_the_prior_correction(recalibrated):
    results, cases, figures = recalibrated
    for label in CLASSES:
        axes = drawn.panel(figures["Calibration curves after the prior correction"], label)
        own, p = cases.truth == label, cases.probabilities[label]
        groups = textbook.calibration_groups(pd.DataFrame({"p": p, "outcome": own}))
        assert_allclose(drawn.points(axes, "Grouped cases"), [group.mean() for group in groups])
        x, y = drawn.curve(axes, "Smooth curve").T
        assert_allclose(y, textbook.smooth(own, p, x), atol=1e-5)
        ratio = interval(results, cases, "model", "oe_ratio", label, "recalibrated")
        assert_says(drawn.above(axes), "O:E {ci}", ratio)


def test_calibration_curves_after_refitting(recalibrated):
    results, _, figures = recalibrated
    (curves,) = (each for place, each in results.curves.items() if place.view == "refitted")
    for label in CLASSES:
        axes, curve = (
            drawn.panel(figures["Calibration curves after refitting"], label),
            curves.calibration[label],
        )
        assert_allclose(drawn.points(axes, "Grouped cases").T, curve.grouped[:2])
        assert_allclose(drawn.curve(axes, "Smooth curve").T, curve.smooth[:2])
        # A fitted intercept makes each class's expected cases all but equal to those observed.
        for metric in ("oe_ratio", "calibration_intercept"):
            row = results.estimates.get(metric, "model", label, view="refitted")
            assert not row.is_defined and "no result" in row.note
        assert "O:E" not in str(drawn.above(axes))
