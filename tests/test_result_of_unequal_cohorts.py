"""`Result` answers for the rater, the cohort and the view that were asked for, where all of them differ."""

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import clineval
from clineval import InputError
from tests.document.spelled import spelled, with_probabilities

QUICK = {"replicates": 20, "metrics": ["accuracy", "sensitivity"]}
SURE = [0.9, 0.6, 0.8, 0.7, 0.5, 0.95, 0.55, 0.85, 0.65, 0.75, 0.45, 0.99, 0.62, 0.72]
TABLE = with_probabilities(
    spelled(
        site="NNNNNNNN SSSSSS",
        sex="FFFFFMMM MMFFMM",
        patient="ppqrstuv wxyzzk",
        truth="aaaabbbc aabbbc",
        old="aaaaaaac axbxbc",
        Kim="aaabbbbc a-bbaa",
        Lee="bbaabbcc aabbbc",
    ),
    "abbabcbc babacc",
    top=SURE,
)


@pytest.fixture(scope="module")
def result():
    return clineval.evaluate(
        TABLE,
        models={"old": {"predicted": "old"}, "new": {"probabilities": "p_{}"}},
        lead="new",
        readers=["Kim", "Lee"],
        abstain=["x"],
        cohort="site",
        by="sex",
        families={"gut": ["a", "b"], "skin": ["c"]},
        **QUICK,
    )


@pytest.mark.parametrize(
    ("asked", "counts"),
    [
        ({"cohort": "N"}, [[2, 2, 0], [0, 2, 1], [0, 0, 1]]),
        ({"cohort": "s"}, [[1, 1, 0], [1, 1, 1], [0, 0, 1]]),
        ({"cohort": "N", "rater": "OLD"}, [[4, 0, 0], [3, 0, 0], [0, 0, 1]]),
        ({"cohort": "S", "rater": "old"}, [[1, 0, 0, 1], [0, 2, 0, 1], [0, 0, 1, 0]]),
        ({"cohort": "N", "rater": "Lee"}, [[2, 2, 0], [0, 2, 1], [0, 0, 1]]),
        ({"cohort": "N", "rater": "Kim", "view": "Families"}, [[7, 0], [0, 1]]),
        ({"cohort": "S", "rater": "Lee", "view": "families"}, [[5, 0], [0, 1]]),
    ],
)
def test_the_matrix_is_that_of_the_cohort_rater_and_view(result, asked, counts):
    assert result.confusion(**asked).to_numpy().tolist() == counts


def test_the_axes_of_the_matrix_are_named_and_changing_it_changes_no_result(result):
    found = result.confusion("old", "S")
    assert (found.index.name, found.columns.name) == ("Reference", "Prediction")
    assert list(found.columns) == ["a", "b", "c", "(no call)"]
    found.iloc[0, 0] = 99
    assert result.confusion("old", "S").iloc[0, 0] == 1


def test_counts_against_the_rest_take_no_call_as_a_miss(result):
    assert result.two_by_two("old", "S").to_dict("list") == {
        "TP": [1, 2, 1],
        "FP": [0, 0, 0],
        "FN": [1, 1, 0],
        "TN": [4, 3, 5],
    }
    assert result.two_by_two("Lee", "N", "families").T.to_dict() == {
        "gut": {"TP": 6, "FP": 0, "FN": 1, "TN": 1},
        "skin": {"TP": 1, "FP": 1, "FN": 0, "TN": 6},
    }


def test_glance_holds_whole_cohorts_in_the_main_view_and_counts_cases(result):
    found = result.glance().set_index(["group", "rater"])
    assert "sensitivity" not in found and set(found.index.levels[0]) == {"site=N", "site=S"}
    expected = {("site=N", "new"): (8, 5), ("site=S", "new"): (6, 3), ("site=S", "old"): (6, 4)}
    for place, (cases, right) in (expected | {("site=N", "Kim"): (8, 7)}).items():
        assert (found.loc[place, "n"], found.loc[place, "accuracy"]) == (cases, pytest.approx(right / cases))


def test_readers_have_their_own_names_on_both_sides_of_a_comparison(result):
    rows = result.tidy()
    assert {"Kim", "Lee"} <= set(rows["rater"]) & set(rows["versus"])
    assert not rows[["rater", "versus"]].isin(["Reader 1", "Reader 2"]).any(axis=None)
    assert "Kim" in str(result) and "Kim" in result._repr_html_()


@pytest.mark.parametrize("site", ["N", "S"])
def test_the_curves_are_those_of_the_cohort_and_of_the_view(result, site):
    def area(points):
        heights = points["sensitivity"].rolling(2).mean()
        return (heights * points["false_positive_rate"].diff()).abs().sum()

    rows = TABLE[TABLE["site"] == site]
    points = result.curve("ROC", cohort=site)
    for label in "ab":
        expected = roc_auc_score(rows["truth"] == label, rows[f"p_{label}"])
        assert area(points[points["label"] == label]) == pytest.approx(expected)
    assert set(result.curve("roc", cohort=site, view="families")["label"]) == {"gut", "skin"}
    with pytest.raises(InputError, match="old has no probabilities here"):
        result.curve("roc", "old", site)


def test_a_study_of_one_cohort_needs_no_name_for_it_and_one_without_has_no_group():
    table = spelled(site="NNNN", truth="aabb", predicted="abbb")
    named = clineval.evaluate(table, cohort="site", **QUICK)
    assert named.confusion().to_numpy().tolist() == [[1, 1], [0, 2]]
    assert list(named.glance())[:3] == ["group", "rater", "n"]
    assert list(clineval.evaluate(table, **QUICK).glance())[:2] == ["rater", "n"]


@pytest.mark.parametrize(
    ("options", "passed", "verdict"),
    [
        ({}, True, None),
        ({"claims": {"accuracy": 0.9, "sensitivity:a": 0.8}}, True, None),
        ({"claims": {"accuracy": 0.9, "sensitivity:a": 0.5}}, False, None),
        ({"claims": {"accuracy": 0.9}, "pass_marks": {"accuracy": 0.6}}, True, "go"),
        ({"claims": {"accuracy": 0.5}, "pass_marks": {"accuracy": 0.6}}, False, "go"),
        ({"claims": {"accuracy": 0.9}, "pass_marks": {"accuracy": 0.99}}, False, "no go"),
    ],
)
def test_passing_takes_every_claim_and_a_go(options, passed, verdict):
    """36 of 40 are right, with exact limits of 0.76 and 0.97."""
    table = pd.DataFrame({"truth": list("a" * 20 + "b" * 20), "predicted": list("a" * 16 + "b" * 24)})
    found = clineval.evaluate(table, **QUICK, **options)
    assert (found.passed, found.verdict) == (passed, verdict)
