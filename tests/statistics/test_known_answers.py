"""Small inputs, worked by hand, on which well-known tools go wrong."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import clineval
from tests.helpers import limits, row, simulated, tidy, value


def calls(truth, predicted, **options):
    return tidy(truth=list(truth), predicted=list(predicted), **options)


def scores(truth, of_class_1, **options):
    return tidy(truth=list(truth), probabilities={"1": of_class_1}, **options)


def counts(tp, fn, fp, tn, name="stroke"):
    return pd.DataFrame(
        {
            "truth": [name, name, "none", "none"],
            "predicted": [name, "none", name, "none"],
            "n": [tp, fn, fp, tn],
        }
    )


def test_a_class_that_is_only_predicted_is_named_and_not_averaged():
    result = clineval.evaluate(truth=list("aabb"), predicted=list("aabc"))
    assert value(result.tidy(), "balanced_accuracy") == 0.75
    assert list(result.confusion().columns) == ["a", "b", "c"]
    assert any("prediction of c, which had no true case" in finding for finding in result.findings())


def test_a_class_that_is_never_predicted_has_f1_zero_and_no_ppv():
    found = calls("aabbc", "aabba")
    assert value(found, "macro_f1") == approx(0.6)
    assert np.isnan(value(found, "ppv", "c"))
    assert row(found, "ppv", "c")["note"] == "never predicted"
    assert row(found, "macro_ppv")["note"] == "mean of 2 classes out of 3"


def test_an_unused_class_is_not_averaged():
    assert value(calls("ab", "ab", classes=list("abc")), "macro_f1") == 1


def test_a_probability_column_with_no_case_is_not_averaged():
    probabilities = [[0.7, 0.2, 0.1], [0.6, 0.3, 0.1], [0.2, 0.7, 0.1], [0.1, 0.8, 0.1]]
    found = tidy(truth=list("aabb"), probabilities=np.array(probabilities), classes=list("abc"))
    assert value(found, "macro_auroc") == value(found, "hand_till_auroc") == 1


def test_a_constant_call_gets_one_over_the_number_of_classes():
    assert value(calls("abcdefghijklmnopqrst", "a" * 20), "balanced_accuracy") == approx(0.05)


def test_kappa_of_one_class_is_undefined_with_the_reason():
    found = calls("aa", "aa")
    assert tuple(row(found, "accuracy")[["numerator", "denominator"]]) == (2, 2)
    assert np.isnan(value(found, "kappa"))
    assert "chance agreement is 1" in row(found, "kappa")["note"]


def test_probability_columns_are_matched_by_name():
    names = ["lung", "breast", "colon"]
    found = tidy(
        pd.DataFrame(0.1 + 0.7 * np.eye(3), columns=[f"p_{name}" for name in names]).assign(truth=names)
    )
    assert value(found, "macro_auroc") == 1
    assert value(found, "log_loss") == approx(0.2231, abs=1e-4)


def test_the_reference_runs_down_the_matrix():
    result = clineval.evaluate(truth=list("aaabc"), predicted=list("abbbc"))
    assert value(result.tidy(), "sensitivity", "a") == approx(1 / 3)
    matrix = result.confusion()
    assert (matrix.index.name, matrix.columns.name, matrix.loc["a", "b"]) == ("Reference", "Prediction", 2)
    assert result.two_by_two().loc["b"].to_dict() == {"TP": 1, "FP": 2, "FN": 0, "TN": 2}


def test_whole_numbers_are_one_label_however_written():
    found = calls([1, 2, 3], [1.0, 2.0, 3.0])
    assert value(found, "accuracy") == 1
    assert set(found["label"]) == {"", "1", "2", "3"}


def test_none_is_a_class():
    assert row(calls(["None", "None", "a"], ["None", "a", "a"]), "sensitivity", "None")["denominator"] == 2


def test_the_direction_of_a_score_is_never_guessed():
    assert value(scores("0011", [0.9, 0.8, 0.2, 0.1]), "auroc", "1") == 0


def test_a_constant_score_has_the_prevalence_as_average_precision():
    found = scores("1000000000", [0.3] * 10)
    assert value(found, "average_precision", "1") == approx(0.1)
    assert value(found, "auroc", "1") == approx(0.5)


def test_probabilities_of_zero_and_one_keep_their_cases():
    found = scores("00101110", [0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0, 1])
    assert tuple(row(found, "brier", "1")[["estimate", "denominator"]]) == approx((0.3725, 8))
    assert "2 of 8 cases" in row(found, "log_loss")["note"]


def test_a_probability_at_the_threshold_is_an_alert():
    assert value(scores("1100", [0.2, 0.9, 0.1, 0.1]), "net_benefit", "1", 0.2) == 0.5
    assert value(scores("0011", [0.8, 0.1, 0.9, 0.9]), "net_benefit", "0", 0.2) == 0.5  # 1 - 0.8 < 0.2


def test_no_call_is_wrong_and_stays_in_the_denominator():
    found = calls("aabb", ["a", None, "b", None])
    assert value(found, "accuracy") == value(found, "answer_rate") == 0.5
    assert value(found, "accuracy", view="answered") == 1
    assert value(found, "answer_rate", view="answered") == 0.5


def test_the_intercept_is_fitted_with_an_offset():
    found = scores("00001011" * 5, [0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9] * 5)
    assert value(found, "calibration_intercept", "1") == approx(-0.908972, abs=1e-6)
    assert value(found, "calibration_slope", "1") == approx(2.733662, abs=1e-6)


def test_rounded_probabilities_are_used_as_given():
    found = tidy(truth=list("abc"), probabilities=np.full((3, 3), 0.33), classes=list("abc"))
    assert value(found, "log_loss") == approx(-np.log(0.33))


def test_one_vs_rest_scores_have_no_overall_brier_score():
    found = tidy(truth=list("abc"), probabilities=0.3 + 0.6 * np.eye(3), classes=list("abc"))
    assert value(found, "brier", "a") == approx((0.01 + 0.09 + 0.09) / 3)
    for metric in ("brier", "scaled_brier", "log_loss"):
        assert np.isnan(value(found, metric))
        assert "do not sum to 1" in row(found, metric)["note"]


def test_a_class_that_the_model_cannot_output():
    table = pd.DataFrame(
        {"truth": list("aabbz"), "p_a": [0.9, 0.8, 0.2, 0.1, 0.5], "p_b": [0.1, 0.2, 0.8, 0.9, 0.5]}
    )
    found = tidy(table)
    assert value(found, "accuracy") == 0.8
    assert "top2_accuracy" not in set(found["metric"])  # of two outputs, it could not be wrong
    assert np.isnan(
        [value(found, "auroc", "z"), value(found, "oe_ratio", "z"), value(found, "log_loss")]
    ).all()
    assert row(found, "macro_auroc")["note"] == "mean of 2 classes out of 3"


def test_top_k_ranks_the_stated_call_first_and_gives_no_credit_for_a_tie():
    probabilities = np.array([[0.5, 0.3, 0.1, 0.1], [1, 0, 0, 0], [0.4, 0.3, 0.2, 0.1]])
    found = tidy(truth=list("bbd"), predicted=list("cad"), probabilities=probabilities, classes=list("abcd"))
    assert [row(found, f"top{depth}_accuracy")["numerator"] for depth in (2, 3)] == [1, 2]


def test_a_case_with_no_probabilities_leaves_only_those_measures():
    table = simulated(60)
    table.iloc[:4, :5] = np.nan
    found = tidy(table)
    assert (row(found, "accuracy")["denominator"], row(found, "brier")["denominator"]) == (60, 56)


def test_separation_is_said():
    found = scores("0" * 12 + "1" * 12, np.linspace(0.05, 0.95, 24))
    assert "separate" in row(found, "calibration_slope", "1")["note"]


@pytest.mark.parametrize(("predicted", "expected"), [("aaaaa", (0.478, 1)), ("ab", (0.013, 0.987))])
def test_exact_limits(predicted, expected):
    assert limits(row(calls("a" * len(predicted), predicted), "accuracy")) == approx(expected, abs=5e-4)


def test_repeating_a_patients_slide_adds_no_precision():
    table = simulated(150)
    once, five_times = (tidy(cases, replicates=20_000) for cases in (table, pd.concat([table] * 5)))
    before, after = (frame["conf_high"] - frame["conf_low"] for frame in (once, five_times))
    ratios = (after / before).dropna()
    assert len(ratios) > 600
    assert ratios.min() >= 0.9


def test_a_reader_is_scored_and_compared_on_the_cases_read():
    table = pd.DataFrame({"truth": list("aabb"), "predicted": list("abbb"), "dr": ["a", "a", None, None]})
    found = tidy(table, readers="dr")
    assert tuple(row(found, "accuracy", rater="dr")[["numerator", "denominator"]]) == (2, 2)
    assert tuple(row(found, "accuracy", rater="model", versus="dr")[["estimate", "denominator"]]) == (-0.5, 2)


def test_a_target_mix_reweights_the_true_classes():
    found = calls("aabbcc", "aabacc", target_mix={"a": 0.1, "b": 0.8, "c": 0.1})
    assert value(found, "ppv", "a", view="target") == approx(0.2)


def test_weighted_kappa_follows_the_stated_order():
    truth, predicted = ["neg", "neg", "ind", "pos", "pos"], ["neg", "ind", "ind", "pos", "ind"]
    found = calls(truth, predicted, classes=["neg", "ind", "pos"], ordered=True)
    # Squared distance: 2/5 observed, and 30/25 by chance.
    assert value(found, "weighted_kappa") == approx(1 - (2 / 5) / (30 / 25))
    with pytest.raises(clineval.InputError, match="order"):
        calls(truth, predicted, ordered=True)


def test_a_model_that_never_finds_a_stroke():
    result = clineval.evaluate(counts(0, 249, 0, 4861), count="n", replicates=100)
    found = result.tidy()
    assert value(found, "accuracy") == value(found, "no_information_rate") == approx(0.951, abs=5e-4)
    assert value(found, "balanced_accuracy") == 0.5
    assert any("was zero for stroke (0 of 249 cases)" in finding for finding in result.findings()[:2])


def test_sepsis_alerts():
    found = tidy(counts(843, 1709, 6128, 29775, "sepsis"), count="n", replicates=40)
    assert tuple(row(found, "alert_rate", "sepsis")[["estimate", "denominator"]]) == approx(
        (0.18, 38455), abs=0.005
    )
    assert 1 - value(found, "sensitivity", "sepsis") == approx(0.67, abs=0.005)
    assert value(found, "ppv", "sepsis") == approx(0.121, abs=5e-4)
    assert value(found, "alerts_per_case_found", "sepsis") == approx(8.3, abs=0.05)


def test_claims_that_the_counts_do_not_support():
    claims = {"ppv:stroke": "0.78", "sensitivity:stroke": "0.84", "f1:stroke": "0.80"}
    result = clineval.evaluate(counts(14, 37, 54, 917), count="n", claims=claims, replicates=100)
    assert not result.passed
    verdicts = [line for line in str(result).splitlines() if "does not hold" in line]
    assert [any(number in line for line in verdicts) for number in ("0.206", "0.275", "0.235")] == [True] * 3
