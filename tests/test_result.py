"""The R-style text and the result's tables."""

import numpy as np
import pandas as pd
import pytest

import clineval
from tests.helpers import simulated, with_readers


def test_the_text_has_carets_layout_with_counts_and_intervals():
    lines = str(clineval.evaluate(truth=list("aaaaabbbbc"), predicted=list("aaaabbbbaa"))).splitlines()
    assert lines[:2] == [
        "Confusion Matrix and Statistics",
        "Data: 10 cases from 10 patients, 3 classes (largest 5, smallest 1)",
    ]
    squeezed = [" ".join(line.split()) for line in lines]
    # binom.test(7, 10) in R: 0.348 to 0.933, and one-sided p = 0.172 against 0.5.
    for expected in (
        "a 4 1 0",
        "Accuracy : 0.700 (0.348, 0.933) 7/10",
        "P-Value [Acc > NIR] : 0.172",
        "a 4/5 0.80 (0.28, 0.99) 3/5 0.600 (0.147, 0.947) 4/6 0.67 (0.22, 0.96)",
        "* Never predicted.",
    ):
        assert expected in squeezed


@pytest.mark.parametrize(("count", "shown"), [(15, " 1 A class"), (40, "too wide for the console")])
def test_many_classes_fit_in_100_columns(count, shown):
    names = np.array([f"A class with a rather long name, {index}" for index in range(count)])
    truth = np.repeat(np.arange(count), 3)
    text = str(clineval.evaluate(truth=names[truth], predicted=names[np.roll(truth, 1)], replicates=50))
    assert shown in text
    assert max(map(len, text.splitlines())) <= 100


@pytest.fixture(scope="module")
def result():
    table = with_readers(simulated(120), [0.6, 0.8]).assign(site=["north", "south"] * 60)
    return clineval.evaluate(table, readers=["dr0", "dr1"], cohort="site", replicates=50), table


def test_glance_has_a_row_for_each_rater_in_each_cohort(result):
    found, table = result[0].glance(), result[1].query("site == 'south'")
    assert list(found["rater"]) == ["model", "dr0", "dr1", "readers"] * 2
    row = found.set_index(["group", "rater"]).loc["site=south", "dr1"]
    assert (row["n"], row["accuracy"]) == (60, pytest.approx((table["dr1"] == table["truth"]).mean()))


def test_a_reader_answers_to_either_name(result):
    table = result[1].query("site == 'north'")
    expected = pd.crosstab(table["truth"], table["dr1"])
    for name in ("dr1", "Reader 2"):
        found = result[0].confusion(name, cohort="north")
        assert (found.loc[expected.index, expected.columns].to_numpy() == expected.to_numpy()).all()


def test_cohorts_are_never_pooled(result):
    with pytest.raises(clineval.InputError, match="north, south"):
        result[0].confusion()


def test_only_the_layout_may_change_when_writing(result, tmp_path):
    result[0].report(tmp_path, style="lancet", formats="text")
    assert "0·" in (tmp_path / "abstract.txt").read_text("utf-8")
    with pytest.raises(clineval.InputError, match="give it to evaluate"):
        result[0].report(tmp_path, seed=2)


def test_the_user_chooses_the_leading_model():
    models = {"first": {"predicted": list("abb")}, "second": {"predicted": list("aab")}}
    result = clineval.evaluate(truth=list("aab"), models=models, lead="Second", replicates=50)
    assert list(result.glance()["rater"]) == ["second", "first"]
    assert result.confusion().loc["a", "a"] == 2
