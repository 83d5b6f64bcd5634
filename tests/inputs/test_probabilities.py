"""Probabilities and scores are checked, scaled and turned into calls."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from clineval import evaluate
from clineval.core.cases import NO_CALL
from clineval.inputs.loading import load
from tests.inputs.samples import (
    join_notes,
)

VALUES = [[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.2, 0.2, 0.6]]


def load_model(rows, **options):
    """Load rows of probabilities for the classes a, b and c, and return the model and the notes."""
    study, _ = load(truth=list("abc")[: len(rows)], probabilities=rows, classes=list("abc"), **options)
    return study.cases.raters[0], join_notes(study)


@pytest.mark.parametrize(
    ("names", "wanted"),
    [
        ([".pred_c", ".pred_a", ".pred_b"], None),
        (["Prob_C", "PROB_A", "prob_b"], None),
        (["c score", "a score", "b score"], "{} score"),
        (["c", "a", "b"], "c:b"),
        (["p_c", "p_a", "p_b"], "p_c:p_b"),
        (["x", "y", "z"], {"a": "y", "b": "z", "c": "x"}),
    ],
)
def test_columns_are_matched_by_name(names, wanted):
    frame = pd.DataFrame(np.array(VALUES)[:, [2, 0, 1]], columns=names).assign(obs=list("abc"))
    frame[".pred_class"] = frame.obs
    assert load(frame, probabilities=wanted)[0].cases.raters[0].probabilities.values.tolist() == VALUES


def test_arrays_in_every_shape(content):
    truth = list("abc")
    expected = content(load(pd.DataFrame(VALUES, columns=["p_a", "p_b", "p_c"]).assign(truth=truth))[0])
    for given in (
        {"probabilities": np.array(VALUES), "classes": np.array(truth)},
        {"probabilities": pd.DataFrame(VALUES), "classes": truth},
        {"probabilities": pd.DataFrame(VALUES, columns=truth)},
        {"probabilities": dict(zip(truth, np.array(VALUES).T, strict=True))},
    ):
        assert content(load(truth=pd.Series(truth, index=[7, 3, 9]), **given)[0]) == expected


def test_arrays_that_cannot_be_matched(refusal):
    assert "classes=model.classes_" in refusal(truth=list("abc"), probabilities=VALUES)
    assert "must name its class" in refusal(truth=[1, 2], probabilities=[0.2, 0.9])
    assert "lengths" in refusal(truth=[0, 1], predicted=[0, 1, 1])
    series = pd.Series(list("ab"))
    assert "different orders" in refusal(truth=series, predicted=series[::-1])


def test_the_users_data_is_left_alone():
    values = np.array(VALUES) * 100
    frame = pd.DataFrame(values, columns=["p_a", "p_b", "p_c"]).assign(truth=list("abc"))
    before = frame.copy()
    first, _ = load(frame)
    load_model(values)
    assert frame.equals(before)
    assert values.flags.writeable and values[0, 0] == 70
    assert first.sources == load(before)[0].sources != load(frame[::-1])[0].sources


def test_one_column_for_two_classes(refusal):
    frame = pd.DataFrame({"truth": [0, 0, 1], "score": [0.75, 0.25, 0.5]})
    for wanted in ({1: "score"}, "1=score"):
        rater = load(frame, probabilities=wanted)[0].cases.raters[0]
        assert rater.probabilities.values.tolist() == [[0.25, 0.75], [0.75, 0.25], [0.5, 0.5]]
        assert rater.probabilities.exclusive
    assert "CLASS=COLUMN" in refusal(frame, probabilities="score")
    assert "only for two classes" in refusal(frame.assign(truth=[0, 1, 2]), probabilities="1=score")


def test_rounding_is_used_as_given_and_other_sums_are_one_vs_rest():
    rater, _ = load_model([[0.33, 0.33, 0.33]])
    assert rater.probabilities.exclusive and rater.probabilities.values.sum() == pytest.approx(0.99)
    rater, said = load_model([[0.333, 0.333, 0.324], VALUES[0]])
    assert not rater.probabilities.exclusive
    assert "one-vs-rest" in said and "1 case" in said
    assert load_model(np.float32([[1 / 3, 1 / 7, 11 / 21]]))[0].probabilities.exclusive


def test_logits():
    rater, _ = load_model(np.log(VALUES) + 800, scale="logit")
    np.testing.assert_allclose(rater.probabilities.values, VALUES)
    cases = load(truth=[0, 1], probabilities={1: [np.log(3), np.nan]}, scale="logit")[0].cases
    np.testing.assert_allclose(cases.raters[0].probabilities.values, [[0.25, 0.75], [np.nan, np.nan]])


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([[2.1, -0.3, 0.4]] * 3, "set scale to logit"),
        ([[70, 0.2, 0.1], *VALUES[1:]], "(row 1)"),
        ([[70, 20, 10], [10, 80, 10], VALUES[2]], "one scale"),
        ([[1, 5, 3]] * 3, "from 0 to 1"),
        ([[np.nan, 0.2, 0.1], *VALUES[1:]], "blank, though"),
        ([[np.inf, 0.2, 0.1], *VALUES[1:]], "finite"),
    ],
)
def test_scores_that_are_no_probabilities(rows, cause, refusal):
    assert cause in refusal(truth=list("abc"), probabilities=rows, classes=list("abc"))


def test_ties_disagreements_and_cases_without_probabilities_are_counted():
    rater, said = load_model([[0.2, 0.4, 0.4], [np.nan] * 3])
    assert rater.calls.tolist() == [1, NO_CALL]
    assert rater.probabilities.present.tolist() == [True, False]
    assert "first column is the call: 1 case" in said and "need them: 1 case" in said
    rater, said = load_model([[0.2, 0.4, 0.4], *VALUES[1:]], predicted=list("cac"))
    assert rater.calls.tolist() == [2, 0, 2]
    assert "and stands: 1 case" in said


def test_min_confidence_keeps_the_probabilities(refusal):
    rater, said = load_model(VALUES, min_confidence=0.7)
    assert rater.calls.tolist() == [0, 1, NO_CALL]
    assert rater.probabilities.values.tolist() == VALUES
    assert "under 0.7: 1 case" in said
    assert "needs a model's probabilities" in refusal(truth=[1], predicted=[1], min_confidence=0.5)


def compute_auroc(truth, probabilities, **options):
    """Return the AUROC by class."""
    results = evaluate(truth=truth, probabilities=probabilities, replicates=20, **options).tidy()
    return results[(results.metric == "auroc") & (results.view == "")].set_index("label").estimate.to_dict()


@pytest.mark.parametrize("unit", ["case", "patient"])
def test_ranking_uses_the_scores_as_given(unit):
    random = np.random.default_rng(0)
    ill = np.arange(40) % 2
    logits = ill + random.standard_normal(40)
    expected = pytest.approx(dict.fromkeys("01", roc_auc_score(ill, logits)))
    given = {"patient": np.arange(40), "unit": unit}
    assert compute_auroc(ill, {1: logits + 60}, scale="logit", **given) == expected
    assert compute_auroc(ill, {0: -logits, 1: logits + 900}, scale="logit", **given) == expected
    assert compute_auroc(ill, {1: np.exp(logits - 60)}, **given) == expected
    assert compute_auroc(ill, {1: 30 * logits}, scale="score", **given) == expected


@pytest.mark.parametrize("bits", [10, 7])
def test_half_precision_is_rounding(bits):
    """float16 keeps ten bits after the first, and bfloat16 seven."""
    fraction, exponent = np.frexp(np.random.default_rng(0).dirichlet([0.5] * 3, 3))
    assert load_model(np.ldexp(np.round(fraction * 2 ** (bits + 1)), exponent - bits - 1))[
        0
    ].probabilities.exclusive


def test_one_column_from_0_to_100_is_a_question(refusal):
    given = {"truth": [0, 1, 1], "probabilities": {1: [4.7, 65, 12]}}
    assert "--scale percent" in refusal(**given) and "--scale score" in refusal(**given)
    assert load(**given, scale="percent")[0].cases.raters[0].probabilities.values[1, 0] == 0.65
    assert not load(**given, scale="score")[0].cases.raters[0].makes_calls
    assert 'scale is "score"' in refusal(**given, scale="score", recalibrate=True)


def test_the_limit_is_checked_before_the_counts_are_expanded(refusal, monkeypatch):
    monkeypatch.setattr("clineval.inputs.layout.columns.ColumnLayout.take", None)
    table = pd.DataFrame(np.full((2, 400), 1 / 400)).add_prefix("p_").assign(truth=[0, 1], n=900_000)
    assert "1,800,000 cases with 400 probabilities" in refusal(table, count="n")
