"""What is missing is filled in so as to hurt the very measure that a mark is about."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from clineval.questions.verdict.results import PassMark
from tests.helpers import COLUMNS, row
from tests.verdict.by_hand import counted, doubts, evaluate, join, missed, scored
from tests.verdict.reviews import cohort, new_patients, stack

RIGHT = [(40, "colon", "colon"), (30, "rectum", "rectum"), (20, "lung", "lung"), (10, "skin", "skin")]
BOWEL = {"families": {"bowel": ["colon", "rectum"]}}


def barely_met(table, key, **options):
    """The result under a mark at the very limit of the interval."""
    (mark,) = evaluate(table, {key: 0.5}, **options)._results.get_outputs(PassMark)
    limit = mark.actual.conf_low - 1e-9 if mark.at_least else mark.actual.conf_high + 1e-9
    return evaluate(table, {key: limit}, **options)


class TestFamilies:
    def test_an_absent_prediction_is_of_another_family(self):
        table = join(counted(*RIGHT)[25:55].assign(model="new"), counted(*RIGHT).assign(model="old"))
        table = join(table, counted(*RIGHT)[70:].assign(model="new"))
        result = evaluate(table, {"families/accuracy": 0.9}, rater="model", lead="new", **BOWEL)
        assert doubts(result) == ["no_prediction"] and missed(result) == [60 / 100]

    def test_a_blank_is_a_false_call_of_the_family(self):
        table = counted(*RIGHT, (6, "skin", None))
        result = evaluate(table, {"families/ppv:bowel": 0.9}, **BOWEL)
        assert doubts(result) == ["blank_predictions"] and missed(result) == [70 / 76]

    @pytest.mark.parametrize(
        ("key", "worst"),
        [
            ("accuracy", 100 / 114),
            ("sensitivity:bowel", 70 / 80),
            ("ppv:bowel", 70 / 74),
            ("sensitivity:lung", 20 / 24),
        ],
    )
    def test_a_missing_diagnosis_is_wrong_by_family(self, key, worst):
        table = counted(*RIGHT, (10, None, "lung"), (4, None, "rectum"))
        assert missed(barely_met(table, f"families/{key}", **BOWEL)) == [pytest.approx(worst)]

    def test_for_balanced_accuracy_it_is_of_the_rarest_family_and_not_the_rarest_class(self):
        table = counted(*RIGHT[:1], (5, "rectum", "rectum"), *RIGHT[2:], (2, None, "lung"))
        result = evaluate(table, {"families/balanced_accuracy": 0.5}, **BOWEL)
        assert result.verdict == "go"
        result = barely_met(table, "families/balanced_accuracy", **BOWEL)
        assert missed(result) == [pytest.approx((1 + 1 + 10 / 12) / 3)]

    @pytest.mark.parametrize("view", ["locked_any", "locked_families"])
    def test_under_a_lock_it_is_outside_the_family_that_was_answered(self, view):
        # Both the rarest class and the least probable one are within that family.
        unsure = dict(zip(COLUMNS, [0.5, 0.005, 0.005, 0.49, 0], strict=True))
        pending = pd.DataFrame({"patient": [f"{9000 + index:06}" for index in range(20)], **unsure})
        table = stack(tuning=cohort(3000, 0), test=join(new_patients(300), pending))
        options = {"cohort": "cohort", "aim": {"accuracy": 0.95}}
        options["families"] = {"abdomen": ["colon", "ovary", "kidney"], "chest": ["lung", "breast"]}
        result = barely_met(table, f"{view}/accuracy", **options)
        known = row(result.tidy(), "accuracy", group="cohort=test", view=view)
        assert missed(result) == [pytest.approx(known["numerator"] / (known["denominator"] + 20))]

    def test_each_level_has_its_own_families(self):
        families = {"bowel": ["colon", "rectum"], "inner": ["bowel", "lung"]}
        table = counted(*RIGHT, (10, None, "lung"))
        for view, label, worst in (("families", "bowel", 70 / 80), ("families_2", "skin", 10 / 20)):
            result = barely_met(table, f"{view}/sensitivity:{label}", families=families)
            assert missed(result) == [pytest.approx(worst)]


def test_a_missing_diagnosis_is_none_of_the_differential():
    rows = [(40, "a", "a;b"), (10, "b", "b;a"), (30, "c", "c;a"), (8, None, "a;b")]
    result = barely_met(counted(*rows), "top2_accuracy", ranked=";")
    assert missed(result) == [pytest.approx(80 / 88)]


def test_among_grades_it_is_the_farthest():
    rows = [(30, "low", "low"), (10, "mid", "mid"), (30, "high", "high"), (4, "low", "mid")]
    table = counted(*rows, (5, None, "high"), (5, None, "low"))
    grades = ["low", "mid", "high"]
    result = barely_met(table, "weighted_kappa", ordered=True, classes=grades)
    truth = [*table["truth"].dropna(), *["low"] * 5, *["high"] * 5]
    worst = cohen_kappa_score(truth, table["predicted"], labels=grades, weights="quadratic")
    assert missed(result) == [pytest.approx(worst)]


def test_with_costs_it_is_the_costliest():
    costs = pd.DataFrame([[0, 1, 1], [1, 0, 20], [9, 1, 0]], index=list("abc"), columns=list("abc"))
    table = counted((40, "a", "a"), (10, "b", "b"), (40, "c", "c"), (5, "a", "b"), (5, None, "a"))
    assert missed(barely_met(table, "expected_cost", costs=costs)) == [pytest.approx((5 * 1 + 5 * 9) / 100)]


def test_against_the_readers_it_is_their_answer():
    rows = [(40, "a", "a", "a"), (20, "a", "a", "b"), (10, "b", "b", "b"), (24, "c", "c", "c")]
    table = counted(*rows, (6, None, "a", "c"), columns=["truth", "predicted", "dr"])
    result = barely_met(table, "accuracy vs readers", readers="dr")
    assert missed(result) == [pytest.approx((94 - 80) / 100)]


def test_a_blank_of_one_score_is_put_at_the_wrong_end_of_its_range():
    scores = np.r_[np.linspace(20, 60, 40), np.linspace(50, 90, 40), [np.nan] * 6]
    truth = np.repeat(["benign", "cancer", "benign", "cancer"], [40, 40, 3, 3])
    table = pd.DataFrame({"truth": truth, "marker": scores})
    result = barely_met(table, "auroc:cancer", probabilities={"cancer": "marker"}, scale="score")
    beyond, tied = (
        roc_auc_score(truth == "cancer", np.r_[scores[:80], [90 + step] * 3, [20 - step] * 3])
        for step in (1, 0)
    )
    (worst,) = missed(result)
    assert doubts(result) == ["blank_predictions"] and beyond - 1e-9 <= worst <= tied + 1e-9


def test_a_mark_on_one_class_s_answer_rate_does_not_account_for_all_blanks():
    table = counted((50, "a", "a"), (40, "b", "b"), (10, "b", None))
    assert evaluate(table, {"ppv:a": 0.9, "answer_rate": 0.5}).verdict == "go"
    result = evaluate(table, {"ppv:a": 0.9, "answer_rate:a": 0.5})
    assert doubts(result) == ["blank_predictions"] and missed(result) == [50 / 60]


def test_a_word_for_a_failure_is_found_in_a_single_run():
    failing = scored(80, run=2).assign(
        predicted=lambda table: table["predicted"].mask(table.index < 24, "ERROR")
    )
    result = evaluate(join(scored(80, run=1), failing), {"answer_rate": 0.9}, run="run")
    assert doubts(result) == ["unclear_labels"] and missed(result) == [pytest.approx((80 + 56) / 160)]
