"""Ways in which every mark could be met, and a go would still not be earned."""

import numpy as np
import pandas as pd
import pytest

from clineval import InputError, InputWarning
from clineval.questions.verdict.results import PassMark
from tests.choices.studies import TEST, evaluated, of_cohort, two_cohorts, with_old_model, written
from tests.helpers import COLUMNS, row, value

TUNED = {"aim": {"accuracy": 0.9}, "pass_marks": {"accuracy": 0.8}}


def test_a_case_for_which_the_model_gave_nothing_is_not_answered():
    cases = two_cohorts().assign(case=range(900))
    sure = cases[(cases["cohort"] == "tuning") | (cases[COLUMNS].max(axis=1) > 0.95)]
    table = pd.concat([sure.assign(model="new"), cases.assign(model="old")])
    result = evaluated(
        table, rater="model", case="case", lead="new", aim={"accuracy": 0.9}, pass_marks={"answer_rate": 0.9}
    )
    found = row(result.tidy(), "answer_rate", rater="new", **TEST)
    assert (found["numerator"], found["denominator"], result.verdict) == (len(sure) - 600, 300, "no go")


@pytest.mark.parametrize(
    ("key", "lacking"),
    [
        ("sensitivity:*", "sensitivity for kidney in the test cohort"),
        ("main/accuracy@sex=*", "in the test cohort, sex = M"),
    ],
)
def test_a_class_or_subgroup_without_a_case_was_not_tested(key, lacking):
    table = two_cohorts().assign(sex=np.resize(["F", "M"], 900))
    table = table[(table["cohort"] == "tuning") | ((table["truth"] != "kidney") & (table["sex"] == "F"))]
    result = evaluated(table, tune_on="tuning", by="sex", pass_marks={key: 0.1})
    assert (result.verdict, result.passed) == ("not yet known", False)
    assert lacking in " ".join(str(result).split())


def test_a_training_cohort_is_no_test():
    assert evaluated(two_cohorts().replace({"cohort": {"test": "train"}}), **TUNED).verdict == "not yet known"


def test_with_two_classes_one_threshold_makes_every_call():
    table = two_cohorts()
    table = table[["cohort", "patient", "p_lung"]].assign(
        truth=table["truth"].where(table["truth"] == "lung", "benign")
    )
    marks = {"sensitivity:benign": 0.5, "accuracy": 0.5, "specificity:lung": 0.5}
    result = evaluated(table, aim={"sensitivity:lung": 0.95}, pass_marks=marks)
    test = table[table["cohort"] == "test"]
    alert, ill = test["p_lung"] >= value(result.tidy(), "cut_off", "lung", **TEST), test["truth"] == "lung"
    counts = [
        (each.actual.numerator, each.actual.denominator) for each in result._results.get_outputs(PassMark)
    ]
    spared = ((~alert & ~ill).sum(), (~ill).sum())
    assert (
        counts == [spared, ((alert == ill).sum(), 300), spared] and (alert != (test["p_lung"] >= 0.5)).any()
    )


def test_marks_are_about_the_recalibrated_model_and_the_other_as_it_is_in_use(tmp_path):
    table, old = with_old_model(two_cohorts()), [name.replace("p_", "old_") for name in COLUMNS]
    table[COLUMNS] = (tilted := table[COLUMNS] * [1, 1, 1, 30, 30]).div(tilted.sum(axis=1), axis=0)
    marks = {"accuracy": 0.5, "accuracy vs old": -0.5}
    options = {"models": {"new": "p_{}", "old": "old_{}"}, "tune_on": "tuning", "recalibrate": True}
    result, lock = written(table, tmp_path, pass_marks=marks, **options)
    by, (values, truth) = lock["models"]["new"]["recalibration"], of_cohort(table, "test")
    new = np.mean(
        (values ** by["power"] * [by["factors"][name[2:]] for name in COLUMNS]).argmax(axis=1) == truth
    )
    in_use = np.mean(table.loc[table["cohort"] == "test", old].to_numpy().argmax(axis=1) == truth)
    assert [each.actual.estimate for each in result._results.get_outputs(PassMark)] == pytest.approx(
        [new, new - in_use]
    )
    assert new > np.mean(values.argmax(axis=1) == truth) + 0.05


def test_a_later_table_that_holds_tuning_patients_is_no_test(tmp_path):
    table = two_cohorts()
    written(table, tmp_path, **TUNED)
    later = table[:320].drop(columns="cohort")
    with pytest.warns(InputWarning, match="tuned on 20 patients of the test too.* tuning0, tuning1"):
        assert evaluated(later, locked=tmp_path, **TUNED).verdict == "not yet known"


def test_a_lock_that_was_edited_or_cut_short_says_so(tmp_path):
    table = two_cohorts()
    written(table, tmp_path, recalibrate=True, families={"Gut": ["colon", "kidney"]}, **TUNED)
    text, path = (tmp_path / "locked.toml").read_text("utf-8"), tmp_path / "locked.toml"
    assert not any("were edited" in each for each in evaluated(table, locked=path).findings())
    for edited in (text.replace("aim = 0.9", "aim = 0.95"), text.partition("[models.model.cut_off]")[0]):
        path.write_text(edited, "utf-8")
        assert any(
            "were edited after they were made" in each for each in evaluated(table, locked=path).findings()
        )


def test_marks_are_about_the_locked_model_also_where_the_first_cohort_lacks_it(tmp_path):
    cases = two_cohorts().assign(case=range(900))
    written(cases.assign(model="new"), tmp_path, rater="model", case="case", publish="new", **TUNED)
    later = cases[:300].assign(cohort=np.resize(["A", "B"], 300))
    table = pd.concat([later.assign(model="old"), later[later["cohort"] == "B"].assign(model="new")])
    with pytest.raises(InputError, match="gives no locked/accuracy for new in cohort=A"):
        evaluated(table, rater="model", case="case", locked=tmp_path, pass_marks={"accuracy": 0.5})
