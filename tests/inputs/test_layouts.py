"""Joined, long, counted and matrix tables give the cases of the plain one."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from clineval.core.cases import NO_CALL, NO_TRUTH, NOT_GIVEN, UNKNOWN_TRUTH
from clineval.inputs.loading import load
from tests.inputs.samples import (
    count_patients,
)

WIDE = pd.DataFrame(
    {
        "id": ["1", "2", "3", "4"],
        "truth": list("aabc"),
        "AI": list("abbc"),
        "Smith": ["a", "Don’t know", None, "c"],
        "Jones": list("aabb"),
        "Jones+AI": list("aabc"),
    }
)
PEOPLE = {"readers": ["Smith", "Jones"], "aided": {"Jones": "Jones+AI"}, "case": "id"}
LONG = WIDE.melt(["id", "truth"], var_name="who", value_name="pred").dropna()


def count_pairs(study):
    """Count the cases by their true class and their call, as in "ab"."""
    cases = study.cases
    return Counter(
        cases.classes[t] + cases.classes[c] for t, c in zip(cases.truth, cases.raters[0].calls, strict=True)
    )


def test_readers_side_by_side():
    study, _ = load(WIDE, models={"AI": {"predicted": "AI"}}, **PEOPLE)
    assert [(rater.name, rater.role, rater.unaided) for rater in study.cases.raters] == [
        ("AI", "model", None),
        ("Reader 1", "reader", None),
        ("Reader 2", "reader", None),
        ("Reader 2 aided", "aided", "Reader 2"),
    ]
    assert study.cases.raters[1].calls.tolist() == [0, NO_CALL, NOT_GIVEN, 2]
    assert study.identities.readers == {
        "Reader 1": "Smith",
        "Reader 2": "Jones",
        "Reader 2 aided": "Jones+AI",
    }


def test_long_layout_and_arrays_equal_wide(content):
    wide = content(load(WIDE, models={"AI": "AI"}, **PEOPLE)[0])
    assert content(load(LONG, rater="who", **PEOPLE)[0]) == wide
    truth_once = LONG.assign(truth=LONG.truth.where(LONG.who == "Jones"))
    assert content(load(truth_once, rater="who", **PEOPLE)[0]) == wide
    arrays = {"readers": WIDE[["Smith", "Jones"]], "aided": {"Jones": WIDE["Jones+AI"]}}
    assert content(load(truth=WIDE.truth, models={"AI": {"predicted": WIDE.AI}}, **arrays)[0]) == wide


def test_long_layout_problems(refusal):
    assert "with the case option" in refusal(LONG.drop(columns="id"), rater="who")
    torn = LONG.assign(truth=["b", *LONG.truth[1:]])
    assert 'differs between the rows of one case: "1"' in refusal(torn, rater="who", **PEOPLE)
    assert 'for the rater "AI"' in refusal(pd.concat([LONG, LONG[:1]]), rater="who", **PEOPLE)
    assert 'Did you mean "Smith"?' in refusal(LONG, rater="who", case="id", readers="Smyth")
    assert "cannot be called" in refusal(LONG.replace("AI", "Majority"), rater="who", **PEOPLE)
    assert "with the rater option" in refusal(LONG, case="id")


def test_stacked_raters_are_not_pooled():
    cases = load(LONG.rename(columns={"who": "reader"}).query("reader != 'Jones+AI'"), patient="id")[0].cases
    assert (len(cases), [rater.name for rater in cases.raters]) == (4, ["AI", "Reader 1", "Reader 2"])


@pytest.mark.parametrize("readers", [["Smith", "Jones"], "call"])
def test_one_file_for_each_reader(readers, write, content):
    files = [
        write(WIDE[["id", name]].dropna()[::-1].to_csv(index=False, header=["id", "call"]), f"{name}.csv")
        for name in ("Smith", "Jones")
    ]
    study, _ = load(WIDE[["id", "truth", "AI"]], predicted="AI", case="id", join=files, readers=readers)
    assert content(study) == content(load(WIDE, predicted="AI", readers=["Smith", "Jones"])[0])
    assert list(study.identities.readers.values()) == ["Smith", "Jones"]


def test_agreement_study_has_no_truth():
    cases = load(WIDE[["Smith", "Jones"]], readers=["Smith", "Jones"])[0].cases
    assert cases.truth.tolist() == [NO_TRUTH] * 4
    assert [rater.role for rater in cases.raters] == ["reader", "reader"]


def test_ranked_differentials():
    frame = pd.DataFrame({"truth": list("abc"), "r": ["b; a;c", "b;B;a", None], "r1": ["b", "b", None]})
    frame = frame.assign(r2=["a", "B", None], r3=["c", "a", None])
    for options in ({"readers": "r", "ranked": ";"}, {"readers": "r1", "ranked": {"r1": ["r2", "r3"]}}):
        reader = load(frame.assign(pred="a"), **options)[0].cases.raters[1]
        assert reader.calls.tolist() == [1, 1, NOT_GIVEN]
        assert reader.ranked.tolist() == [[1, 0, 2], [1, 0, NO_CALL], [NO_CALL] * 3]


def test_models_whose_patterns_overlap():
    frame = pd.DataFrame(
        {"truth": list("ab"), "p_a": [1, 0], "p_b": [0, 1], "p_v2_a": [0, 1], "p_v2_b": [1, 0]}
    )
    cases = load(frame, models={"v1": "p_{}", "v2": {"probabilities": "p_v2_{}"}})[0].cases
    assert [rater.calls.tolist() for rater in cases.raters] == [[0, 1], [1, 0]]


CALLS = pd.DataFrame({"id": ["007", "008", "009"], "pred": list("abb")})
DIAGNOSES = pd.DataFrame({"ID": [8, 7, 10], "truth": list("baz")})


@pytest.mark.parametrize(("first", "second"), [(CALLS, DIAGNOSES), (DIAGNOSES, CALLS)])
def test_join_counts_the_unmatched_on_both_sides(first, second, notes):
    study, _ = load(first, join=second, case="id")
    assert study.cases.classes == ("a", "b")
    assert sorted(zip(study.cases.truth, study.cases.raters[0].calls, strict=True)) == [
        (NO_TRUTH, 1),
        (0, 0),
        (1, 1),
    ]
    assert [(step.remaining, step.excluded) for step in study.flow] == [(4, 0), (3, 1)]
    assert "2 identifiers matched only without leading zeros" in notes(study)
    assert "Of 3 rows, 1 had no match in joined table 1. Of its own 3 rows, 1 had no match." in notes(study)


def test_join_never_multiplies_or_guesses(refusal):
    assert "multiply rows" in refusal(CALLS, join=pd.concat([DIAGNOSES, DIAGNOSES]), case="id")
    assert "No identifier" in refusal(CALLS, join=DIAGNOSES.assign(ID=list("xyz")), case="id")
    assert "--join-on id=No" in refusal(CALLS, join=DIAGNOSES.rename(columns={"ID": "No"}))
    study, _ = load(CALLS.assign(id=["07", "007", "8"]), join=DIAGNOSES, case="id")
    assert (study.cases.truth == NO_TRUTH).tolist() == [True, True, False]


def test_diagnoses_by_patient_join_to_slides():
    slides = CALLS.assign(patient=["x", "y", "y"])
    cases = load(slides, join=pd.DataFrame({"patient": ["y", "x"], "truth": ["b", "a"]}), case="id")[0].cases
    assert (cases.truth.tolist(), cases.n_patients) == ([1, 0, 0], 2)


def test_where(refusal, notes):
    frame = pd.DataFrame(
        {"truth": "a", "pred": "a", "site": ["x", "y", "z", None], "size": [3.0, 3.0, 3.0, 1.0]}
    )
    for where, rows in [
        (["site=X", "site=y", "size=3"], (1, 2)),
        ({"site": ["x", "y"], "size": 3}, (1, 2)),
        (["site!=x", "site!=y"], (3, 4)),
        ("site==z", (3,)),
        ("site=", (4,)),
        ("size>=3", (1, 2, 3)),
        ("size<3", (4,)),
        (["size>0,5", "size <= 1"], (4,)),
    ]:
        assert load(frame, where=where)[0].identities.rows == rows
    assert 'has no "w"' in refusal(frame, where="site=w")
    assert "No row is left" in refusal(frame, where=["site=x", "size=1"])
    assert "compares numbers" in refusal(frame, where="size>=two")
    assert 'No row has "w"' in notes(load(frame, where="site!=w")[0])


def test_counts_equal_the_expanded_table(content, refusal, write):
    frame = pd.DataFrame({"truth": list("aabz"), "pred": list("abbz"), "n": [2, 1, 4, 0]})
    assert content(load(frame, count="n")[0]) == content(load(frame.loc[frame.index.repeat(frame.n)])[0])
    for counts, cause in [
        (0.5, "counts of cases"),
        (-1, "counts of cases"),
        (np.nan, "blank"),
        (1e12, "add up"),
    ]:
        assert cause in refusal(frame.assign(n=counts), count="n")
    assert "thousands" in refusal(write("truth;pred;n\na;a;2.000\n"), count="n")


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c\na,1204,2,1\nb,0,3,0\n",
        'Table 2\n,Predicted,,,\nTruth,a,b,c,Total\na,"1,204",2,1,"1,207"\nb,,3,0,3\nTotal,1204,5,1,1210\n',
        ",,a,b,c\nActual,a,1204,2,1\n,b,0,3,0\n",
        "a b c\na 1204 2 1\nb 0 3 0\n",
    ],
)
def test_confusion_matrix(text, write):
    assert count_pairs(load(write(text), matrix="truth-in-rows")[0]) == {
        "aa": 1204,
        "ab": 2,
        "ac": 1,
        "bb": 3,
    }
    assert count_pairs(load(write(text), matrix="truth-in-columns")[0]) == {
        "aa": 1204,
        "ba": 2,
        "ca": 1,
        "bb": 3,
    }


def test_matrix_from_python_and_its_margins(write, refusal):
    crossed = pd.crosstab(WIDE.truth, WIDE.AI, margins=True)
    assert count_pairs(load(crossed, matrix="truth-in-rows")[0]) == {"aa": 1, "ab": 1, "bb": 1, "cc": 1}
    assert count_pairs(load([[2, 1], [0, 3]], matrix="truth-in-rows", classes=[0, 1])[0]) == {
        "00": 2,
        "01": 1,
        "11": 3,
    }
    assert load(write(",AML,ALL\nAML,5,1\nALL,2,7\n"), matrix="truth-in-rows")[0].cases.classes == (
        "ALL",
        "AML",
    )
    assert "is 4, but its cells add up to 3" in refusal(
        write(",a,b,Total\na,2,1,4\nb,0,1,1"), matrix="truth-in-rows"
    )


@pytest.mark.parametrize(("cells", "cause"), [("0,0", "holds no case"), ("0.9,0.1", "counts of cases")])
def test_a_matrix_needs_counts(cells, cause, write, refusal):
    assert cause in refusal(write(f",a,b\na,{cells}\nb,{cells}\n"), matrix="truth-in-rows")


def test_unit_patient_uses_mean_probabilities_and_readers_votes(notes):
    study, _ = load(
        truth=["a", "a", None, "b", "b"],
        probabilities={"a": [0.375, 0.375, 1, 0.25, 0.5]},
        readers={"r": list("bbaab")},
        patient=list("xxxyy"),
        by={"stain": ["HE", "IHC", "HE", "HE", "HE"]},
        unit="patient",
    )
    model, reader = study.cases.raters
    assert study.cases.truth.tolist() == model.calls.tolist() == [0, 1]
    np.testing.assert_allclose(model.probabilities.values[:, 0], [1.75 / 3, 0.375])
    assert reader.calls.tolist() == [1, NO_CALL]
    assert study.cases.factors["stain"].levels[study.cases.factors["stain"].codes[0]] == "(mixed)"
    assert (study.flow[-1].remaining, study.flow[-1].unit) == (2, "patients")
    assert "is no call: 1 case (Reader 1)" in notes(study)


def test_a_patient_with_two_diagnoses(notes, refusal):
    data = {
        "truth": ["a", "a", "b", "CUP", None],
        "predicted": list("aabaa"),
        "unknown": "CUP",
        "unit": "patient",
    }
    study, _ = load(**data, patient=[1, 1, 1, 2, 2])
    assert (study.cases.truth.tolist(), study.cases.n_patients) == ([0, 1, UNKNOWN_TRUTH], 2)
    assert "More than one reference diagnosis: 1 patient" in notes(study)
    assert "patient option" in refusal(**data)


def test_blank_patients_are_not_one_person():
    assert count_patients(truth=list("aaa"), predicted=list("aaa"), patient=[None, None, "x"]) == 3


def test_a_case_that_no_rater_had_is_left_out():
    joined = load(CALLS, join=DIAGNOSES.assign(dr=["b", "a", None]), case="id", readers="dr")[0]
    alone = load(pd.DataFrame({"truth": list("abzb"), "dr": ["a", "b", "NA", "?"]}), readers="dr")[0]
    for study in (joined, alone):
        assert (len(study.cases), study.flow[-1].excluded) == (3, 1)
        assert "z" not in study.cases.classes


def test_where_offers_a_near_value_and_shows_no_empty_exclusion(refusal, notes):
    frame = pd.DataFrame(
        {"truth": list("abab"), "pred": list("abba"), "site": ["Iğdır", "Site C", "Q1", "female"]}
    )
    assert 'Did you mean "Iğdır"?' in refusal(frame, where="site!=Igdir")
    assert 'Did you mean "Iğdır"?' in refusal(frame, where=["site=Q1", "site=Igdr"])
    for absent in ("Site D", "Q2", "male"):
        study, _ = load(frame, where=f"site!={absent}")
        assert len(study.flow) == 1 and "No row has" in notes(study)
    assert load(frame, where="site!=Iğdır")[0].flow[-1].title == "Left out, site is Iğdır"
