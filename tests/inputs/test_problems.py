"""Each problem says which option, column and rows it is about. Row 1 of a file is its header."""

import pickle

import pytest

from clineval.core.errors import InputError
from clineval.core.flags import parse_flags
from tests.inputs.samples import (
    catch_error,
)

PLAIN = "id,truth,pred,site\n1,a,a,x\n2,b,a,x\n3,b,b,y\n"
SCORES = "truth,p_a,p_b\n"
LONG = "id,who,truth,pred\n"
BY_RATER = {"rater": "who", "case": "id"}
MATRIX = {"matrix": "truth-in-rows"}

BAD_INPUTS = {
    "a value out of range": (PLAIN, {"level": 2}, ("level", None, ())),
    "a misspelt option": (PLAIN, {"sede": 2}, ("sede", None, ())),
    "a misspelt key": (PLAIN, {"models": {"m": {"predictd": "pred"}}}, ("models", None, ())),
    "options that clash": (PLAIN, {"rater": "id", "count": "id"}, ("rater", None, ())),
    "an empty file": ("", {}, ("table", None, ())),
    "another encoding": ("truth,pred\né,é\n".encode("cp1252"), {}, ("encoding", None, ())),
    "a sheet of a text file": (PLAIN, {"sheet": "one"}, ("sheet", None, ())),
    "an open quotation": ('truth,pred\na,a\nb,"b\n', {}, ("table", None, (3,))),
    "too many cells": ("truth,pred\na,a\nb,b,b\na,b\n", {}, ("table", None, (3,))),
    "no such column": (PLAIN, {"cohort": "centre"}, ("cohort", None, ())),
    "no truth": ("dx,pred\na,a\n", {}, ("truth", None, ())),
    "no calls": ("truth,site\na,x\n", {}, ("predicted", None, ())),
    "a blank truth": ("truth,pred\n,a\n,b\n", {}, ("truth", "truth", ())),
    "one column twice": (PLAIN, {"predicted": "truth"}, ("predicted", "truth", ())),
    "a model's missing column": (PLAIN, {"models": {"m": {"probabilities": "q"}}}, ("models", None, ())),
    "a missing aided read": (PLAIN, {"aided": {"site": "site2"}}, ("aided", None, ())),
    "a repeated case": (PLAIN + "1,a,a,x\n", {"case": "id"}, ("case", "id", (2, 5))),
    "text as a score": (SCORES + "a,1,0\nb,high,1\n", {}, ("probabilities", "p_a", (3,))),
    "more rows than are quoted": (SCORES + "a,?,0\n" * 12, {}, ("probabilities", "p_a", tuple(range(2, 14)))),
    "under a title": ("My study\n\n" + SCORES + "a,1,0\nb,0,\n", {}, ("probabilities", "p_b", (5,))),
    "in two columns": (SCORES + "a,1,0\na,-1,0\nb,0,-1\n", {}, ("probabilities", None, (3, 4))),
    "a model's score": (SCORES + "a,1,0\nb,0,x\n", {"models": {"m": "p_{}"}}, ("models", "p_b", (3,))),
    "among the rows kept": (SCORES + "a,x,0\nb,x,1\n", {"where": "truth=b"}, ("probabilities", "p_a", (3,))),
    "no such value": (PLAIN, {"where": "site=z"}, ("where", "site", ())),
    "numbers against names": ("truth,pred\na,0\nb,1\n", {}, ("predicted", "pred", ())),
    "an identifier as a group": (PLAIN, {"by": "id", "case": "id"}, ("by", "id", ())),
    "a grade with no place": (
        PLAIN + "4,b,c,y\n",
        {"classes": ["a", "b"], "ordered": True},
        ("classes", "pred", (5,)),
    ),
    "a reader's name as a call": (
        "truth,ayse\na,a\nb,Ayse\n",
        {"readers": "ayse"},
        ("readers", "ayse", (3,)),
    ),
    "a share as a count": ("truth,pred,n\na,a,2\nb,b,0.5\n", {"count": "n"}, ("count", "n", (3,))),
    "an ambiguous count": ("truth,pred,n\na,a,2.000\nb,b,1\n", {"count": "n"}, ("count", "n", (2,))),
    "a blank count": ("truth,pred,n\na,a,2\nb,b,\n", {"count": "n"}, ("count", "n", (3,))),
    "a blank rater": (LONG + "1,m,a,a\n2,,b,b\n", BY_RATER, ("rater", "who", (3,))),
    "two truths": (LONG + "1,m,a,a\n2,m,b,b\n1,n,b,a\n", BY_RATER, ("truth", "truth", (2, 4))),
    "two calls": (LONG + "1,m,a,a\n1,n,a,a\n1,m,a,b\n", BY_RATER, ("case", "id", (2, 4))),
    "a matrix not declared": (",a,b\na,1,2\nb,3,4\n", {}, ("matrix", None, ())),
    "a wrong total below": (",a,b\na,1,2\nb,3,4\nTotal,4,7\n", MATRIX, ("matrix", "b", (4,))),
    "a wrong total beside": (",a,b,Total\na,1,2,4\nb,3,4,7\n", MATRIX, ("matrix", "Total", (2,))),
    "a label twice": ("dx,a,b\na,1,2\nb,3,4\na,0,1\n", MATRIX, ("matrix", "dx", (2, 4))),
    "no such model": (PLAIN, {"lead": "best"}, ("lead", None, ())),
    "no such class": (PLAIN, {"target_mix": {"z": 1}}, ("target_mix", None, ())),
    "a class in two families": (PLAIN, {"families": {"f": "a", "g": "a"}}, ("families", None, ())),
    "no patients": (PLAIN, {"unit": "patient"}, ("patient", None, ())),
    "no probabilities": (PLAIN, {"min_confidence": 0.5}, ("min_confidence", None, ())),
    "a ragged array": (PLAIN, {"probabilities": [[1, 0], [1], [0, 1]]}, ("probabilities", None, ())),
}


def locate_problems(error):
    """Return the option, column and rows of each problem."""
    return [(problem.option, problem.column, problem.rows) for problem in error.problems]


@pytest.mark.parametrize("name", BAD_INPUTS)
def test_a_problem_knows_its_place(name, write):
    text, options, place = BAD_INPUTS[name]
    error = catch_error(write(text), **options)
    assert locate_problems(error)[0] == place
    assert all(type(row) is int for row in error.problems[0].rows)
    copy = pickle.loads(pickle.dumps(error))
    assert (copy.problems, str(copy)) == (error.problems, str(error))


@pytest.mark.parametrize(
    ("option", "text", "place"),
    [
        ("join", "id,sex\n3,f\n1,m\n3,m\n", ("join", "id", (2, 4))),
        ("join", "id,sex\n8,f\n9,m\n", ("join", "id", ())),
        ("join", "key,sex\n1,f\n", ("join_on", None, ())),
        ("join", "", ("join", None, ())),
        ("costs", "dx,a,b\na,0,1\nb,,0\n", ("costs", "a", (3,))),
        ("costs", "dx,a,b\na,0,high\nb,1,0\n", ("costs", "b", (2,))),
        ("costs", "dx,a,b\na,0,1\n", ("costs", None, ())),
    ],
)
def test_another_file_has_its_own_rows(option, text, place, write):
    assert locate_problems(catch_error(write(PLAIN), case="id", **{option: write(text, "other.csv")})) == [
        place
    ]


def test_each_of_several_problems_has_its_own_place():
    error = catch_error(truth=list("aba"), probabilities={"a": ["x", 0, 1], "b": [0, "y", "z"]})
    assert [problem.rows for problem in error.problems] == [(1,), (2, 3)]


def test_a_flag_is_named_as_its_option():
    with pytest.raises(InputError) as caught:
        parse_flags({"pass_marks": ("accuracy",)})
    assert locate_problems(caught.value) == [("pass_marks", None, ())]
