"""Rows and notes where runs, folds or models do not all have the same cases and classes."""

import numpy as np
import pandas as pd
import pytest

from tests.helpers import row, tidy

CLASSES = ["a", "b", "c", "d", "e"]
QUICK = {"replicates": 20}


def run(name, classes, **columns):
    """Six cases of each of these classes, all called rightly."""
    table = pd.DataFrame({"truth": np.repeat(CLASSES, 6), "case": range(30), "run": name})
    return table.assign(predicted=table["truth"], **columns)[table["truth"].isin(list(classes))]


@pytest.mark.parametrize(
    ("runs", "note"),
    [
        (["ab", "abc", "abcd"], "mean of 2 classes or mean of 3 classes or mean of 4 classes, depending on"),
        (["ab", "abc", "abcd", "abcde"], "differs between runs; in one, mean of 2 classes"),
    ],
)
def test_up_to_three_remarks_of_runs_are_listed(runs, note):
    table = pd.concat(run(number, classes) for number, classes in enumerate(runs))
    assert note in row(tidy(table, metrics=["balanced_accuracy"], **QUICK), "balanced_accuracy")["note"]


def test_a_difference_names_the_model_that_has_the_class_in_fewer_runs():
    runs = {"m1": ["abc", "abc", "ab"], "m2": ["abc", "ab", "ab"]}
    table = pd.concat(
        run(number, classes, model=model) for model in runs for number, classes in enumerate(runs[model])
    )
    found = row(tidy(table, metrics=["sensitivity"], **QUICK), "sensitivity", "c", versus="m2")
    assert "defined in only 1 of 3 runs" in found["note"] and "only 6 cases" in found["note"]


def test_a_fold_that_one_run_lacks_is_that_of_the_other_runs():
    first, second = (
        run(1, CLASSES, fold=np.resize([1, 2, 3], 30)),
        run(2, CLASSES, fold=np.resize([1, 2], 30)),
    )
    first.loc[[2, 5], "predicted"] = "e"
    found = row(tidy(pd.concat([first, second]), metrics=["accuracy"], **QUICK), "accuracy", group="fold=3")
    assert (found["estimate"], found["denominator"]) == (0.8, 10)


def test_a_model_is_compared_only_where_it_has_cases():
    table = run(1, CLASSES, site=np.resize(["A", "B"], 30)).drop(columns="run")
    long = pd.concat([table.assign(model="m1"), table[table["site"] == "A"].assign(model="m2")])
    for option in ("by", "cohort"):
        rows = tidy(long, metrics=["accuracy"], **QUICK, **{option: "site"}).query("group == 'site=B'")
        assert set(zip(rows["rater"], rows["versus"], strict=True)) == {("m1", "")}
