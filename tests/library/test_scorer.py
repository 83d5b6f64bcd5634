"""`scorer` in scikit-learn's cross-validation and searches."""

import warnings
from functools import partial

import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    TunedThresholdClassifierCV,
    cross_val_score,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from clineval import InputError, InputWarning, scorer

pytestmark = pytest.mark.filterwarnings("error::clineval.InputWarning")

X, NUMBERS = make_classification(150, 8, n_informative=5, n_classes=3, random_state=0)
NAMES = np.array(["lung", "breast", "colon"], dtype=object)[NUMBERS]
folds = partial(cross_val_score, cv=3, error_score="raise")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("macro_f1", "f1_macro"),
        ("macro_auroc", "roc_auc_ovr"),
        ("top2_accuracy", "top_k_accuracy"),
        ("log_loss", "neg_log_loss"),
        ("neg_log_loss", "neg_log_loss"),
        (metrics.zero_one_loss, metrics.make_scorer(metrics.zero_one_loss, greater_is_better=False)),
    ],
    ids=lambda value: value if isinstance(value, str) else "function",
)
def test_scores_equal_scikit_learns(ours, theirs):
    model = make_pipeline(StandardScaler(), LogisticRegression())
    assert folds(model, X, NAMES, scoring=scorer(ours)) == pytest.approx(
        folds(model, X, NAMES, scoring=theirs)
    )


@pytest.mark.parametrize("name", ["roc_auc", "average_precision", "f1", "neg_brier_score"])
def test_two_classes(name):
    models = [LogisticRegression()] if "brier" in name else [LogisticRegression(), RidgeClassifier()]
    for model in models:
        expected = folds(model, X, NUMBERS == 1, scoring=name)
        assert folds(model, X, NUMBERS == 1, scoring=scorer(name)) == pytest.approx(expected)


def test_a_search_in_two_processes_chooses_as_scikit_learn_does():
    scoring = {"ours": scorer("balanced_accuracy"), "theirs": "balanced_accuracy"}
    search = GridSearchCV(
        LogisticRegression(), {"C": [1e-4, 1]}, scoring=scoring, refit="ours", cv=3, n_jobs=2
    )
    results = search.fit(X, NAMES).cv_results_
    assert results["mean_test_ours"] == pytest.approx(results["mean_test_theirs"])


def test_a_rare_class_may_be_missing_from_either_side_of_a_fold():
    truth = NAMES.copy()
    truth[0] = "anus"  # the first fold is not trained on it, and the others are not tested on it
    names = ("macro_auroc", "balanced_accuracy", "log_loss")
    done = cross_validate(
        LogisticRegression(),
        X,
        truth,
        scoring={name: scorer(name) for name in names},
        cv=KFold(3),
        error_score="raise",
        return_estimator=True,
    )
    for index, (_, test) in enumerate(KFold(3).split(X)):
        model, y = done["estimator"][index], truth[test]
        columns = dict(zip(model.classes_, model.predict_proba(X[test]).T, strict=True))
        expected = (
            np.mean([metrics.roc_auc_score(y == name, columns[name]) for name in set(y) & set(columns)]),
            np.mean([np.mean(model.predict(X[test])[y == name] == name) for name in set(y)]),
            np.mean([np.log(columns[name][row] if name in columns else 1e-6) for row, name in enumerate(y)]),
        )
        assert [done[f"test_{name}"][index] for name in names] == pytest.approx(expected)
    with pytest.warns(InputWarning, match="sensitivity is undefined in this fold: no case of this class"):
        scores = folds(LogisticRegression(), X, truth, scoring=scorer("recall", label="anus"), cv=KFold(3))
    assert scores == pytest.approx([0, np.nan, np.nan], nan_ok=True)


def test_macro_precision_does_not_reward_a_model_that_ignores_classes():
    truth = np.where(np.arange(150) < 100, 0, NUMBERS)
    theirs = metrics.make_scorer(metrics.precision_score, average="macro", zero_division=0)
    for name in ("precision_macro", "macro_ppv"):
        model = LogisticRegression(C=1e-5)
        assert folds(model, X, truth, scoring=scorer(name)) == pytest.approx(
            folds(model, X, truth, scoring=theirs)
        )


def test_it_tunes_a_threshold_and_allows_a_search_with_weights():
    tuned = [
        TunedThresholdClassifierCV(LogisticRegression(), scoring=scoring, thresholds=10, cv=2).fit(
            X, NUMBERS == 1
        )
        for scoring in (scorer("balanced_accuracy"), "balanced_accuracy")
    ]
    assert tuned[0].best_threshold_ == pytest.approx(tuned[1].best_threshold_)
    scoring = {name: scorer(name) for name in ("accuracy", "log_loss")}
    search = GridSearchCV(LogisticRegression(), {"C": [1]}, scoring=scoring, refit="accuracy", cv=2)
    with warnings.catch_warnings(action="ignore"):  # that the scores are unweighted
        assert search.fit(X, NAMES, sample_weight=np.arange(150) % 2 + 1).best_score_ > 0.5


def test_a_threshold_that_leaves_a_metric_undefined_is_not_the_best():
    ours, theirs = (
        TunedThresholdClassifierCV(LogisticRegression(), scoring=scoring, thresholds=10, cv=2).fit(
            X, NUMBERS == 1
        )
        for scoring in (scorer("mcc"), "matthews_corrcoef")
    )
    assert (ours.best_threshold_, ours.best_score_) == pytest.approx(
        (theirs.best_threshold_, theirs.best_score_)
    )


def test_a_function_keeps_its_direction_in_a_fold_of_one_case():
    scores = folds(
        LogisticRegression(), X[:12], NAMES[:12], scoring=scorer(metrics.zero_one_loss), cv=KFold(12)
    )
    assert scores == pytest.approx(folds(LogisticRegression(), X[:12], NAMES[:12], cv=KFold(12)) - 1)


def test_grades_are_not_taken_in_alphabetical_order():
    theirs = metrics.make_scorer(metrics.cohen_kappa_score, weights="quadratic")
    expected = pytest.approx(folds(LogisticRegression(), X, NUMBERS, scoring=theirs))
    ours = scorer("weighted_kappa", classes=["lung", "breast", "colon"])
    assert folds(LogisticRegression(), X, NAMES, scoring=ours) == expected
    with pytest.raises(InputError, match="order of the grades"):
        folds(LogisticRegression(), X, NAMES, scoring=scorer("weighted_kappa"))


@pytest.mark.parametrize(("metric", "message"), [("macro_f2", "no metric"), ("prevalence", "can be ranked")])
def test_a_slip_shows_before_any_model_is_fitted(metric, message):
    with pytest.raises(InputError, match=message):
        scorer(metric)
