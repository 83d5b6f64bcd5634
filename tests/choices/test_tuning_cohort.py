"""Every choice is made on one cohort, and no other has a part in it."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from clineval import InputError, InputWarning
from clineval.inputs.names import infer_tuning_cohort
from tests.choices.studies import EVERY_CHOICE, evaluated, of_cohort, two_cohorts, with_old_model, written
from tests.helpers import CLASSES, COLUMNS, row, value


@pytest.mark.parametrize(
    ("cohorts", "expected"),
    [
        ("test validation", "validation"),
        ("Test Train Val", "Val"),
        ("external internal", "internal"),
        ("Ankara Izmir tuning_set", "tuning_set"),
        ("Ankara development Izmir", "development"),
        ("development validation", "development"),
        ("development test validation", None),
        ("test train", None),
        ("training validation", None),
        ("Ankara Izmir external", None),
        ("external test", None),
    ],
)
def test_only_a_name_beyond_doubt_settles_it(cohorts, expected):
    assert infer_tuning_cohort(cohorts.split()) == infer_tuning_cohort(cohorts.split()[::-1]) == expected


@pytest.mark.parametrize("choice", [{"recalibrate": True}, {"aim": {"accuracy": 0.9}}])
def test_otherwise_it_is_a_question(choice):
    table = two_cohorts(60, 60).replace({"cohort": {"test": "A", "tuning": "B"}})
    with pytest.raises(InputError, match=r"(?s)--tune-on A.*--tune-on B"):
        evaluated(table, **choice)
    assert evaluated(table, tune_on="b", **choice).glance()["group"].tolist() == ["cohort=B", "cohort=A"]


def test_tune_on_must_name_a_cohort():
    with pytest.raises(InputError, match=r'no cohort "tunning"\. Did you mean "tuning"'):
        evaluated(two_cohorts(60, 60), tune_on="tunning")
    with pytest.raises(InputError, match="there are none"):
        evaluated(two_cohorts(60, 60).drop(columns="cohort"), tune_on="tuning")


def test_the_winner_is_that_of_validation_although_test_sorts_first():
    table = pd.DataFrame({"cohort": ["test"] * 10 + ["validation"] * 10, "truth": list("AB") * 10})
    is_test = table["cohort"] == "test"
    table = table.assign(
        m1=table["truth"].mask(is_test, "A"), m2=table["truth"].where(is_test, "A"), patient=range(20)
    )
    rows = evaluated(table, models={"m2": "m2", "m1": "m1"}, select_by="accuracy").tidy()
    assert row(rows, "accuracy", group="cohort=validation", view="bias_corrected")["rater"] == "m1"


@pytest.mark.parametrize(
    "more", [{}, {"training_mix": "balanced", "recalibrate": False, "target_mix": "test"}]
)
def test_another_cohorts_diagnoses_change_no_choice(more, tmp_path):
    table = with_old_model(two_cohorts(300, 400))
    # The classes' order of size changes, and one appears that the models cannot call.
    changed = table.assign(
        truth=table["truth"].where(table["cohort"] == "tuning", np.resize(["kidney", "kidney", "skin"], 700))
    )
    first, second = (
        written(each, tmp_path / name, **EVERY_CHOICE | more, rename={"skin": "skin"})[1]
        for name, each in (("a", table), ("b", changed))
    )
    assert first == second and first["model"] == "new" and "value" in first["models"]["new"]["cut_off"]


def test_a_test_cohort_takes_the_tuning_cohorts_recalibration(tmp_path):
    table = two_cohorts()
    result, lock = written(table, tmp_path, recalibrate=True, metrics=["log_loss", "oe_ratio"])
    by, (values, truth) = lock["models"]["model"]["recalibration"], of_cohort(table, "test")
    new = softmax(
        by["power"] * np.log(np.maximum(values, 1e-6)) + np.log([by["factors"][name] for name in CLASSES]),
        axis=1,
    )
    rows, keys = result.tidy(), {"view": "recalibrated", "group": "cohort=test"}
    assert value(rows, "log_loss", **keys) == pytest.approx(-np.log(new[np.arange(300), truth]).mean())
    assert value(rows, "oe_ratio", "lung", **keys) == pytest.approx((truth == 1).sum() / new[:, 1].sum())
    assert np.isnan(value(rows, "oe_ratio", "lung", view="recalibrated", group="cohort=tuning"))


def test_patients_in_both_are_named_and_have_no_part_in_the_choices(tmp_path):
    table = two_cohorts()
    shared = table.index[table["cohort"] == "tuning"][-3:]
    table.loc[shared, "patient"] = ["test7", "test8", "test9"]
    with pytest.warns(InputWarning, match="shares 3 patients .* test7, test8, test9"):
        result, lock = written(table, tmp_path / "a", aim={"accuracy": 0.9})
    assert (
        lock["models"]
        == written(table.drop(index=shared), tmp_path / "b", aim={"accuracy": 0.9})[1]["models"]
    )
    assert any("shares 3 patients" in each and "test7" not in each for each in result.findings())


def test_cohorts_that_number_their_own_patients_are_refused():
    table = two_cohorts(60, 60).assign(patient=np.tile(np.arange(60), 2))
    with pytest.raises(InputError, match="Every patient of the tuning cohort"):
        evaluated(table, aim={"accuracy": 0.9})


@pytest.mark.parametrize(
    ("aim", "message"),
    [
        ({"accuracy": 95}, "above 0 and under 1"),
        ({"macro_f1": 0.9}, "no choice can promise"),
        ({"accuracy@test": 0.9}, "and no more"),
        ({"ppv:skin": 0.9}, 'no class "skin"'),
        ({"sensitivity:*": 0.9, "specificity:*": 0.9}, "a class has one threshold"),
        ({"ppv:lung": 0.9, "specificity:Lung": 0.9}, "a class has one threshold"),
    ],
)
def test_an_aim_that_cannot_be_meant_is_refused(aim, message):
    with pytest.raises(InputError, match=message):
        evaluated(two_cohorts(60, 60), aim=aim)


def test_calls_alone_have_no_cut_off_but_a_confidence_does():
    table = two_cohorts()
    calls = table.drop(columns=COLUMNS).assign(call=table[COLUMNS].idxmax(axis=1).str[2:])
    with pytest.raises(InputError, match="needs probabilities or a confidence"):
        evaluated(calls, predicted="call", aim={"accuracy": 0.9})
    sure = evaluated(
        calls.assign(sure=table[COLUMNS].max(axis=1)),
        predicted="call",
        confidence="sure",
        aim={"accuracy": 0.9},
    )
    keys = {"view": "locked", "group": "cohort=test"}
    assert value(sure.tidy(), "cut_off", **keys) == value(
        evaluated(table, aim={"accuracy": 0.9}).tidy(), "cut_off", **keys
    )
