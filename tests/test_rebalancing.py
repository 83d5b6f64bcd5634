"""The comparison of corrections for imbalance, against scikit-learn and imbalanced-learn."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as make_sampler_pipeline
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import balanced_accuracy_score, log_loss
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import clineval
from clineval import InputError
from clineval.cli import main
from clineval.rebalancing.features import read_features

EXAMPLES = Path(__file__).parents[1] / "examples" / "rebalancing"
TWO_CLASSES = runpy.run_path(str(EXAMPLES / "two_classes.py"))
MANY_CLASSES = runpy.run_path(str(EXAMPLES / "many_classes.py"))
X, Y = TWO_CLASSES["simulate"](300)
FOLDS = StratifiedKFold(5, shuffle=True, random_state=1)
METHODS = [
    "none",
    "class_weight",
    "effective_number",
    "undersample",
    "oversample",
    "smote",
    "adasyn",
    "threshold_shift",
]


def compare(estimator, features=X, truth=Y, patients=None, **options):
    """Compare the corrections quickly, with few replicates and metrics."""
    quick = {"replicates": 20, "metrics": ["accuracy", "balanced_accuracy", "log_loss", "sensitivity"]}
    return clineval.compare_rebalancing(estimator, features, truth, patients, **quick | options)


def get_estimates(result, metric, label=""):
    """Return each method's estimate of one metric."""
    numbers = result.tidy().query("versus == '' and metric == @metric and label == @label")
    return numbers.set_index("rater").estimate


def flatten_text(result):
    """Return the printed text on one line."""
    return " ".join(str(result).split())


def test_balancing_keeps_auroc_and_spoils_calibration_until_the_prior_is_corrected():
    markers, truth = TWO_CLASSES["simulate"]()
    assert np.mean(truth == "malignant") == pytest.approx(0.2, abs=0.015)
    metrics = ["auroc", "balanced_accuracy", "calibration_intercept"]
    result = compare(LogisticRegression(), markers, truth, training_mix="balanced", metrics=metrics)
    estimates = TWO_CLASSES["pattern"](result.tidy())
    balanced = estimates.loc[TWO_CLASSES["BALANCING"]]
    assert list(estimates.index) == METHODS
    assert np.ptp(estimates.auroc) < 0.01
    assert abs(estimates.intercept["none"]) < 0.05
    assert (balanced.intercept < -1).all()
    assert (balanced.intercept_corrected.abs() < 0.15).all()
    assert estimates.intercept["threshold_shift"] == estimates.intercept["none"]
    assert estimates.balanced_accuracy["threshold_shift"] > balanced.balanced_accuracy.max() - 0.01
    assert set(result.tidy().versus) == {"", "none"}


def test_methods_match_scikit_learn_and_imbalanced_learn_pipelines():
    uneven = X * [1, 100, 0.01, 1]  # SMOTE finds other neighbours unless it follows the scaling
    result = compare(make_pipeline(StandardScaler(), LogisticRegression()), uneven)
    for method, steps in {
        "none": [LogisticRegression()],
        "class_weight": [LogisticRegression(class_weight="balanced")],
        "smote": [SMOTE(random_state=1), LogisticRegression()],
    }.items():
        pipeline = make_sampler_pipeline(StandardScaler(), *steps)
        expected = cross_val_predict(pipeline, uneven, Y, cv=FOLDS, method="predict_proba")
        assert get_estimates(result, "log_loss")[method] == pytest.approx(log_loss(Y, expected), abs=1e-6)


def test_threshold_shift_calls_a_class_above_its_training_share():
    calls = np.empty_like(Y)
    for train, test in FOLDS.split(X, Y):
        risk = LogisticRegression().fit(X[train], Y[train]).predict_proba(X[test])[:, 1]
        calls[test] = np.where(risk > np.mean(Y[train] == "malignant"), "malignant", "benign")
    estimates = get_estimates(compare(LogisticRegression()), "balanced_accuracy")
    assert estimates["threshold_shift"] == pytest.approx(balanced_accuracy_score(Y, calls))


def test_effective_number_gives_the_published_weights():
    truth = np.repeat(["a", "b"], [100, 25])
    result = compare(DummyClassifier(), X[:125], truth, beta=0.9)
    a, b = 80 / (1 - 0.9**80), 20 / (1 - 0.9**20)
    expected = -0.8 * np.log(a / (a + b)) - 0.2 * np.log(b / (a + b))
    assert get_estimates(result, "log_loss")["effective_number"] == pytest.approx(expected)


def test_a_patient_is_never_in_training_and_held_out():
    # The features tell nothing of the class, but a nearest neighbour would recognise a repeated slide.
    patients = np.repeat(np.arange(150), 3)
    truth = np.random.default_rng(0).choice(["a", "b"], 150, p=(0.7, 0.3))[patients]
    grouped = compare(KNeighborsClassifier(1), X[patients], truth, patients)
    leaky = compare(KNeighborsClassifier(1), X[patients], truth)
    assert get_estimates(grouped, "balanced_accuracy").max() < 0.62
    assert get_estimates(leaky, "balanced_accuracy")["none"] > 0.9
    assert "Not run: class_weight, effective_number. KNeighborsClassifier takes neither" in flatten_text(
        grouped
    )


def test_a_tiny_class_stops_only_the_methods_that_need_neighbours():
    slides = MANY_CLASSES["simulate"]()
    result = compare(LogisticRegression(), slides[MANY_CLASSES["STAINS"]], slides.primary, slides.patient)
    assert set(get_estimates(result, "accuracy").index) == set(METHODS) - {"smote", "adasyn"}
    assert "Not run: smote, adasyn" in flatten_text(result)
    assert "of Kidney" in flatten_text(result)


def test_a_class_of_one_patient_is_missed_and_named():
    result = compare(LogisticRegression(), truth=np.array(["lymphoma", *Y[1:]]))
    assert (get_estimates(result, "sensitivity", "lymphoma") == 0).all()
    assert "A training fold had no case of lymphoma" in flatten_text(result)


def test_cases_without_a_reference_train_no_model():
    truth = np.array([*["a"] * 80, *["b"] * 20, *[None] * 15, *["unknown"] * 15], dtype=object)
    result = compare(DummyClassifier(), X[:130], truth, unknown="unknown")
    assert get_estimates(result, "log_loss")["none"] == pytest.approx(-0.8 * np.log(0.8) - 0.2 * np.log(0.2))


def test_an_estimator_without_probabilities_is_compared_by_its_calls():
    result = compare(RidgeClassifier(), truth=(Y == "malignant").astype(int))
    expected = balanced_accuracy_score(Y, cross_val_predict(RidgeClassifier(), X, Y, cv=FOLDS))
    assert get_estimates(result, "balanced_accuracy")["none"] == pytest.approx(expected)
    assert "Not run: threshold_shift" in flatten_text(result)


def test_a_search_is_weighted_through_the_estimator_inside_it():
    search = GridSearchCV(LogisticRegression(), {"C": [1.0]}, cv=2)
    expected = get_estimates(compare(LogisticRegression()), "log_loss")
    pd.testing.assert_series_equal(get_estimates(compare(search), "log_loss"), expected)


def test_the_estimator_is_left_alone_and_the_seed_fixes_the_result():
    forest = RandomForestClassifier(3, class_weight="balanced")
    first, again, other = (compare(forest, folds=2, seed=seed) for seed in (1, 1, 2))
    pd.testing.assert_frame_equal(first.tidy(), again.tidy())
    assert not get_estimates(first, "log_loss").equals(get_estimates(other, "log_loss"))
    assert not hasattr(forest, "classes_")
    assert (forest.random_state, forest.class_weight) == (None, "balanced")
    assert "own class_weight was removed" in flatten_text(first)


def test_without_imbalanced_learn_the_other_methods_go_on(monkeypatch):
    for module in ("imblearn.over_sampling", "imblearn.under_sampling"):
        monkeypatch.setitem(sys.modules, module, None)
    result = compare(LogisticRegression())
    assert list(get_estimates(result, "accuracy").index) == [*METHODS[:3], "threshold_shift"]
    assert "pip install imbalanced-learn" in flatten_text(result)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"estimator": LinearRegression()}, "must be a scikit-learn classifier"),
        ({"estimator": LogisticRegression}, "must be a scikit-learn classifier"),
        ({"estimator": make_sampler_pipeline(SMOTE(), LogisticRegression())}, "already resamples"),
        ({"features": X[:10]}, "one row for each of the 300 cases"),
        ({"features": X * np.nan}, "cannot be fitted"),
        ({"truth": ["a"] * 300}, "at least two classes"),
        ({"truth": ["a"] * 299 + ["b"]}, "two patients each"),
        ({"folds": 1}, "at least 2"),
        ({"folds": 299}, "largest class"),
        ({"beta": 1}, "beta must be"),
        ({"where": "site=A"}, "beforehand"),
    ],
)
def test_bad_input_names_its_cause(given, message):
    with pytest.raises(InputError, match=message):
        compare(**{"estimator": LogisticRegression()} | given)


@pytest.fixture
def feature_table():
    return pd.DataFrame(X, columns=["CDX2", "CK7", "lipid", "TTF1"]).assign(
        dx=Y,
        sex=["F", "M", ""] * 100,
        person=np.arange(300) // 2,
        slide_id=np.arange(300) * 17,
        row=np.arange(300),
        label=[f"S-{number}" for number in range(300)],
    )


def test_identifiers_are_never_features(feature_table, tmp_path):
    feature_table.loc[:2, "CK7"] = np.nan
    feature_table.to_csv(tmp_path / "stains.csv", index=False)
    features, notes = read_features(
        tmp_path / "stains.csv", {"truth": "dx", "patient": "person", "ignore": ["TTF1"]}, ()
    )
    assert list(features) == ["CDX2", "CK7", "lipid", "sex"]
    assert notes[-2].text.endswith("training fold: 3.")
    assert notes[-1].with_advice.endswith("identifiers: 3 columns. Left out: slide_id, row, label.")
    with pytest.raises(InputError, match="cannot be features: person"):
        read_features(tmp_path / "stains.csv", {"truth": "dx", "patient": "person"}, ["CDX2", "person"])


def test_a_patient_under_a_foreign_name_is_asked_about(feature_table, tmp_path):
    table = feature_table.rename(columns={"person": "Patientennummer"})
    table.to_csv(tmp_path / "stains.csv", index=False)
    with pytest.raises(InputError) as asked:
        read_features(tmp_path / "stains.csv", {"truth": "dx"}, ())
    assert asked.value.problems[0].answers[0].options == {"patient": "Patientennummer"}


def test_a_stray_word_among_numbers_is_an_error(feature_table, tmp_path):
    feature_table.assign(CK7=["<5", *X[1:, 1]]).to_csv(tmp_path / "stains.csv", index=False)
    with pytest.raises(InputError, match=r'"CK7" \(row 2\) must hold numbers'):
        read_features(tmp_path / "stains.csv", {"truth": "dx", "patient": "person"}, ())


def test_the_command_says_which_columns_it_used_and_writes_a_report(feature_table, tmp_path):
    feature_table.to_csv(tmp_path / "stains.csv", index=False, sep=";", decimal=",")
    command = ["rebalancing", str(tmp_path / "stains.csv"), "--truth", "dx", "--replicates", "20"]
    printed = CliRunner().invoke(main, [*command, "--patient", "person"])
    assert printed.exit_code == 0, printed.output
    assert "CDX2, CK7, lipid, TTF1." in flatten_text(printed.output)

    chosen = ["--feature", "CDX2", "--feature", "CK7", "--formats", "text", "-o", str(tmp_path / "out")]
    written = CliRunner().invoke(main, [*command, *chosen, "--ignore", "person"])
    assert written.exit_code == 0, written.output
    numbers = pd.read_csv(tmp_path / "out" / "results.csv").query("rater == 'none' and metric == 'log_loss'")
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    expected = cross_val_predict(pipeline, X[:, :2], Y, cv=FOLDS, method="predict_proba")
    assert numbers.estimate.item() == pytest.approx(log_loss(Y, expected))
