"""The private lists of single cases, cell by cell, on studies small enough to read."""

import numpy as np
import pandas as pd
import pytest

from clineval.api import pipeline
from clineval.api.case_lists import (
    apply_titles,
    list_cases_in_cell,
    list_differing_cases,
    list_locked_answers,
    list_wrong_calls,
)
from clineval.results.keys import Group, Level, RaterKey
from clineval.results.lock import Lock, MadeOn, ModelChoices, Recalibration, Threshold
from tests.document.spelled import spelled, with_probabilities

QUICK = {"replicates": 20, "metrics": ["accuracy"]}
NORTH, SOUTH = Level("site", "N"), Level("site", "S")


def studied(table, **options):
    return pipeline.run(table, QUICK | options)


def cells(frame, *columns):
    return frame[list(columns)].astype(object).where(frame.notna(), None).to_numpy().tolist()


@pytest.fixture(scope="module")
def panel():
    """The second model leads. Lee did not read c4, and c11 has no diagnosis. "x" is an abstention."""
    table = spelled(
        case=[f"c{number}" for number in range(12)],
        patient=[f"p{number // 2}" for number in range(12)],
        site="NNNNNN SSSSSS",
        sex="FFMMFF MMFFMM",
        truth="aaaabb aabbc-",
        old="baaabb aabxca",
        Kim="abbabb baabca",
        Lee="abba-b baabca",
        Roy="aabcab baxbba",
    )
    sure = [0.9, 0.6, 0.8, 0.7, 0.5, 0.95, 0.55, 0.85, 0.65, 0.75, 0.45, 0.99]
    table = with_probabilities(table.assign(truth=table["truth"].fillna("a")), "abbbcb baaccb", top=sure)
    table.loc[11, "truth"] = None
    models = {"old": {"predicted": "old"}, "new": {"probabilities": "p_{}"}}
    options = {"cohort": "site", "by": "sex", "readers": ["Kim", "Lee", "Roy"], "abstain": ["x"]}
    return studied(table, models=models, lead="new", case="case", patient="patient", **options)


def test_wrong_calls_are_those_of_the_named_models_in_their_order_and_then_the_readers(panel):
    found = list_wrong_calls(panel[1], ["old", "new"])
    assert [(rater, " ".join(rows["Case"])) for rater, rows in found.groupby("Rater", sort=False)] == [
        ("old", "c0"),
        ("new", "c2 c9 c3 c8 c1 c6 c4"),
        ("Kim", "c1 c2 c6 c8"),
        ("Lee", "c1 c2 c6 c8"),
        ("Roy", "c2 c3 c4 c6 c10"),
    ]
    assert "old" not in set(list_wrong_calls(panel[1], ["new"])["Rater"])


def test_a_wrong_call_has_its_own_patient_levels_and_probabilities(panel):
    found = list_wrong_calls(panel[1], ["new"])[:2]
    assert cells(found, "Case", "Patient", "Reference", "Call", "site", "sex") == [
        ["c2", "p1", "a", "b", "N", "M"],
        ["c9", "p4", "b", "c", "S", "F"],
    ]
    assert list(found["Probability of the call"]) == pytest.approx([0.8, 0.75])
    assert list(found["Probability of the reference"]) == pytest.approx([0.1, 0.125])


@pytest.mark.parametrize(
    ("rater", "group", "truth", "call", "expected"),
    [
        ("new", Group(NORTH), "a", "b", "c2 c3 c1"),
        ("new", Group(SOUTH), "a", "b", "c6"),
        ("new", Group(SOUTH), "b", "a", "c8"),
        ("new", Group(NORTH, Level("sex", "F")), "a", "b", "c1"),
        ("new", Group(NORTH), "b", None, "c2 c3 c1 c4 c5"),
        ("new", Group(SOUTH), "b", None, "c9 c8 c6"),
        ("new", Group(SOUTH), None, None, "c9 c8 c6"),
        ("new", Group(SOUTH), None, "b", ""),
        ("old", Group(SOUTH), "b", "", "c9"),
        ("old", Group(SOUTH), None, None, "c9"),
        ("Reader 2", Group(NORTH), None, None, "c1 c2"),
        ("majority", Group(NORTH), "b", "", "c4"),
    ],
)
def test_a_cell_lists_the_scored_cases_of_its_group_with_sure_errors_first(
    panel, rater, group, truth, call, expected
):
    found = apply_titles(list_cases_in_cell(panel[1], RaterKey(rater, group), truth, call))
    assert " ".join(found["Case"]) == expected


def test_a_cell_has_the_calls_of_the_others_and_tells_no_answer_from_no_read(panel):
    found = apply_titles(list_cases_in_cell(panel[1], RaterKey("new"), "b", "c"))
    assert found.filter(like="Call of").to_dict("list") == {
        "Call of old": ["(no answer)", "b"],
        "Call of Kim": ["b", "b"],
        "Call of Lee": ["b", ""],
        "Call of Roy": ["b", "a"],
    }


def test_errors_that_most_readers_share_are_apart_from_those_of_the_model_alone(panel):
    sheets = list_differing_cases(panel[1], panel[0])
    columns = ["Case", "Cohort", "Model", "Reference", "Model's call", "Most readers' call"]
    columns += ["Readers with that call", "Readers of the case", "Its highest score"]
    assert cells(sheets["Reference in doubt"], *columns) == [
        ["c2", "N", "new", "a", "b", "b", 3, 3, pytest.approx(0.8)],
        ["c6", "S", "new", "a", "b", "b", 3, 3, pytest.approx(0.55)],
        ["c1", "N", "new", "a", "b", "b", 2, 3, pytest.approx(0.6)],
        ["c8", "S", "new", "b", "a", "a", 2, 3, pytest.approx(0.65)],
    ]
    assert cells(sheets["Model alone wrong"], *columns) == [
        ["c9", "S", "new", "b", "c", "b", 3, 3, pytest.approx(0.75)],
        ["c3", "N", "new", "a", "b", "a", 2, 3, pytest.approx(0.7)],
    ]


def test_an_abstention_is_no_lone_error_and_a_cohort_without_the_model_has_none():
    table = spelled(
        case=range(8),
        site="NNNNN SSS",
        truth="aaabb abb",
        predicted="xbabb ---",
        Kim="aaabb bab",
        Lee="aaabb bab",
        Roy="a-abb bab",
    )
    reads = table.melt(["case", "site", "truth"], var_name="rater", value_name="call").dropna()
    options = {"rater": "rater", "predicted": "call", "readers": ["Kim", "Lee", "Roy"], "abstain": ["x"]}
    results, study = studied(reads, cohort="site", **options)
    sheets = list_differing_cases(study, results)
    assert sheets["Reference in doubt"].empty
    lone = sheets["Model alone wrong"]
    assert cells(lone, "Case", "Readers with that call", "Readers of the case") == [["1", 2, 2]]
    assert "Its highest score" not in lone


def test_raw_scores_are_not_called_probabilities_and_rank_the_errors():
    table = spelled(case="wxyz", truth="aabb", s_a=[1, 2, 9, 0], s_b=[4, 7, 3, 5])
    found = list_wrong_calls(studied(table, probabilities="s_{}", scale="score")[1], ["model"])
    assert cells(found, "Case", "Score of the call", "Score of the reference") == [
        ["y", 9, 3],
        ["x", 7, 2],
        ["w", 4, 1],
    ]
    assert found.filter(like="Probability").empty


def test_a_models_confidence_and_a_readers_each_rank_their_own_errors():
    table = spelled(
        case="wxyz",
        truth="aabb",
        predicted="bbab",
        sure=[0.6, 0.9, 0.7, 0.8],
        Kim="abaa",
        Kim_level=[5, 1, 2, 4],
    )
    options = {"confidence": "sure", "readers": ["Kim"], "reader_confidence": "{reader}_level"}
    found = list_wrong_calls(studied(table, **options)[1], ["model"])
    assert cells(found, "Rater", "Case", "Probability of the call", "Confidence") == [
        ["model", "x", 0.9, None],
        ["model", "y", 0.7, None],
        ["model", "w", 0.6, None],
        ["Kim", "z", None, 4],
        ["Kim", "y", None, 2],
        ["Kim", "x", None, 1],
    ]


def test_each_run_has_its_own_errors_and_folds_and_the_readers_meet_the_ensemble():
    table = spelled(
        case="wxyz wxyz wxyz",
        run="1111 2222 3333",
        fold="1212 2112 1122",
        truth="aabb aabb aabb",
        predicted="babb baab aabb",
        Kim="aabb aabb aabb",
    )
    results, study = studied(table, readers=["Kim"], case="case")
    expected = [["1", "w", "1"], ["2", "w", "2"], ["2", "y", "1"]]
    assert cells(list_wrong_calls(study, ["model"]), "Run", "Case", "Fold") == expected
    in_cell = apply_titles(list_cases_in_cell(study, RaterKey("model"), None, None))
    assert cells(in_cell, "Run", "Case", "Fold") == expected
    lone = list_differing_cases(study, results)["Model alone wrong"]
    assert cells(lone, "Case", "Model") == [["w", "model (ensemble)"]]


def test_a_case_that_is_made_of_slides_lists_them_all():
    table = spelled(
        case=["s1", "s2", "s3", "s4"], accession="AABC", patient="ppqr", truth="aabb", predicted="bbba"
    )
    found = list_wrong_calls(studied(table, unit="accession")[1], ["model"])
    assert cells(found, "accession", "Case", "Patient") == [["A", "s1; s2", "p"], ["C", "s4", "r"]]


SCORED = pd.DataFrame(
    [
        ("u", "N", "a", 0.85, 0.10, 0.05),
        ("v", "N", "c", 0.05, 0.90, 0.05),
        ("w", "N", "a", 0.35, 0.60, 0.05),
        ("x", "S", "b", 0.30, 0.25, 0.45),
        ("y", "S", "c", 0.55, 0.40, 0.05),
        ("z", "S", None, 0.05, 0.05, 0.90),
    ],
    columns=["case", "site", "truth", "p_a", "p_b", "p_c"],
)


def answers(study, output="probabilities", families=(), **choices):
    """Under a lock whose leading model is not its first."""
    models = {"other": ModelChoices("calls", ("a",)), "model": ModelChoices(output, tuple("abc"), **choices)}
    return list_locked_answers(study, Lock("model", 0.95, MadeOn(9, 9, ""), models, families=families))


@pytest.fixture(scope="module")
def scored():
    return studied(SCORED, cohort="site")[1]


def test_a_locked_answer_is_a_class_a_family_or_nothing_and_is_judged_where_it_can_be(scored):
    found = answers(
        scored,
        families=({"gut": ("a", "b"), "skin": ("c",)},),
        cut_off=Threshold("accuracy", 0.9, 9, 0.8),
        family_cut_offs=(Threshold("accuracy", 0.9, 9, 0.9),),
    )
    assert cells(found, "Case", "Cohort", "Reference", "Answer", "Answered with", "Answer is right") == [
        ["u", "N", "a", "a", "class", "yes"],
        ["v", "N", "c", "b", "class", "no"],
        ["w", "N", "a", "gut", "family", "yes"],
        ["x", "S", "b", "", "nothing", ""],
        ["y", "S", "c", "gut", "family", "no"],
        ["z", "S", "", "c", "class", ""],
    ]
    assert list(found["Confidence"]) == pytest.approx([0.85, 0.9, 0.95, 0.45, 0.95, 0.9])
    assert not {"Differential", "At their thresholds"} & set(found)


def test_locked_lists_of_classes_have_the_most_probable_first(scored):
    found = answers(
        scored,
        differential=Threshold("set_coverage", 0.9, 9, 0.65),
        expected_shares={"a": 0.5, "b": 0.3, "c": 0.2},  # so from 0.325, 0.195 and 0.13
        class_thresholds={"a": Threshold("ppv", 0.9, 9, 0.3), "b": Threshold("ppv", 0.9, 9, 0.5)},
    )
    assert cells(found, "Differential", "Holds the reference", "At their thresholds") == [
        ["a", "yes", "a"],
        ["b", "no", "b"],
        ["b; a", "yes", "b; a"],
        ["c; b", "yes", "a"],
        ["a; b", "no", "a"],
        ["c", "", ""],
    ]


def test_a_differential_that_was_not_shown_is_not_listed_and_a_score_is_no_confidence(scored):
    assert "Differential" not in answers(scored, differential=Threshold("set_coverage", 0.9, 9))
    assert list(answers(scored, "scores"))[-1] == "Highest score"


def test_locked_answers_follow_the_recalibration(scored):
    found = answers(scored, recalibration=Recalibration({"a": 1, "b": 2, "c": 1}))
    assert "".join(found["Answer"]) == "abbbbc"
    assert found["Confidence"][4] == pytest.approx(0.8 / 1.4)


def test_each_run_answers_for_the_cases_that_it_had():
    second = SCORED[1:].assign(run=2, p_a=SCORED["p_b"], p_b=SCORED["p_a"])
    found = answers(studied(pd.concat([SCORED.assign(run=1), second]), case="case")[1])
    assert ["".join(found[name]) for name in ("Run", "Case", "Answer")] == [
        "11111122222",
        "uvwxyzvwxyz",
        "abbcacaacbc",
    ]
    assert np.isfinite(found["Confidence"]).all()
