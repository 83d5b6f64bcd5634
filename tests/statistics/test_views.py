"""Each view equals the result of preparing the same data by hand."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import softmax

import clineval
from tests.helpers import CLASSES, COLUMNS, row, simulated, tidy, value

KEYS = ["metric", "label", "threshold"]


def assert_same(found, by_hand, columns=("estimate", "conf_low", "conf_high"), leave=()):
    found, by_hand = (
        frame.fillna({"threshold": -1}).set_index(KEYS) for frame in (found, by_hand.query("view == ''"))
    )
    shared = [key for key in found.index if key[0] not in leave and key in by_hand.index]
    assert len(shared) > 40
    pd.testing.assert_frame_equal(
        found.loc[shared, list(columns)], by_hand.loc[shared, list(columns)], atol=1e-7
    )


@pytest.fixture(scope="module")
def table():
    table = simulated(260)
    return table.assign(
        site=np.where(table.index % 3, "north", "south"), sex=np.where(table.index % 2, "F", "M")
    )


def test_cohorts_and_subgroups(table):
    found = tidy(table, cohort="site", by="sex")
    assert "" not in set(found["group"])
    assert_same(found.query("group == 'site=south'"), tidy(table.query("site == 'south'")))
    assert_same(
        found.query("group == 'site=north; sex=F'"), tidy(table.query("site == 'north' and sex == 'F'"))
    )
    right = (table["truth"] == table["predicted"]).groupby(table["site"])
    difference = row(found, "accuracy", group="site=north - site=south")
    assert difference["estimate"] == approx(right.mean()["north"] - right.mean()["south"])
    wald = 3.92 * np.sqrt((right.var() / right.size()).sum())
    assert 0.95 < (difference["conf_high"] - difference["conf_low"]) / wald < 1.4


@pytest.mark.parametrize(
    ("count", "pairs"),
    [(6, list(combinations("ABCDEF", 2))), (7, [(site, "C") for site in "ABDEFG"])],
    ids=["every pair", "each against the largest"],
)
def test_which_levels_are_compared(count, pairs):
    """The cases with no site are the most, and are compared with none."""
    sites = np.repeat([None, *"ABCDEFG"[:count]], [50, 20, 10, 40, 15, 25, 30, 35][: count + 1])
    table = simulated(len(sites))[["truth", "predicted"]].assign(site=sites)
    found = tidy(table, by="site", metrics="accuracy", replicates=20).set_index("group")["estimate"]
    accuracy = (table["truth"] == table["predicted"]).groupby(table["site"]).mean()
    assert found.filter(like=" - ").to_dict() == approx(
        {f"site={first} - site={second}": accuracy[first] - accuracy[second] for first, second in pairs}
    )


def test_unlike_subgroups_and_shared_patients_are_pointed_out(table):
    table = table.query("truth != 'kidney' or sex == 'F'")
    assert (
        "both groups hold" in row(tidy(table, by="sex"), "balanced_accuracy", group="sex=F - sex=M")["note"]
    )
    twice = pd.concat([table, table.query("site == 'north'").head(2).assign(site="south")])
    assert any(
        "Two patients had cases in more than one cohort" in text
        for text in clineval.evaluate(twice, cohort="site", replicates=50).findings()
    )


def test_answered(table):
    found, sure = tidy(table, min_confidence=0.7), table[COLUMNS].max(axis=1) >= 0.7
    assert_same(found.query("view == 'answered'"), tidy(table[sure]), ["estimate"], leave=["answer_rate"])
    assert value(found, "accuracy") == approx((sure & (table["truth"] == table["predicted"])).mean())
    assert value(found, "answer_rate", "lung") == approx(sure[table["truth"] == "lung"].mean())
    assert value(found, "confident_accuracy", threshold=0.7) == approx(
        value(found, "accuracy", view="answered")
    )
    assert value(found, "confident_share", threshold=0.7) == approx(sure.mean())


def test_families(table):
    found = tidy(table, families={"women": ["breast", "ovary"]})
    merged = table.replace({"breast": "women", "ovary": "women"}).assign(
        p_women=table["p_breast"] + table["p_ovary"]
    )
    assert_same(found.query("view == 'families'"), tidy(merged.drop(columns=["p_breast", "p_ovary"])))
    wrong = table["truth"] != table["predicted"]
    within = row(found, "errors_within_family")
    assert (within["numerator"], within["denominator"]) == (
        (wrong & (merged["truth"] == merged["predicted"])).sum(),
        wrong.sum(),
    )


def test_target_mix(table):
    repeated = table.loc[
        table.index.repeat(table["truth"].map(dict(zip(CLASSES, [1, 2, 1, 3, 5], strict=True))))
    ]
    found = tidy(table, target_mix=repeated["truth"].value_counts(normalize=True).to_dict())
    smooths = [
        "ici",
        "ici_if_calibrated",
        "top_call_ici",
        "top_call_ici_if_calibrated",
    ]  # knots follow the cases seen
    assert_same(found.query("view == 'target'"), tidy(repeated), ["estimate"], leave=smooths)


def test_one_cohorts_mix_as_the_others_target(table):
    found, south = tidy(table, cohort="site", target_mix="north"), table.query("site == 'south'")
    sensitivity = (south["truth"] == south["predicted"]).groupby(south["truth"]).mean()
    expected = (sensitivity * table.query("site == 'north'")["truth"].value_counts(normalize=True)).sum()
    assert value(found, "accuracy", group="site=south", view="target") == approx(expected)


def test_a_target_class_with_no_case_is_an_error(table):
    with pytest.raises(clineval.InputError, match="kidney"):
        tidy(table.query("truth != 'kidney'"), target_mix=dict.fromkeys(CLASSES, 0.2))


def test_cases_with_no_reference_bound_the_accuracy():
    table = pd.DataFrame(
        {"truth": ["a", "a", "b", "b", None, None, "CUP"], "predicted": ["a", "b", "b", "b", "a", None, "b"]}
    )
    found = tidy(table, unknown="CUP")
    assert value(found, "accuracy") == 3 / 4
    assert value(found, "no_reference_rate") == value(found, "accuracy", view="worst_case") == approx(3 / 7)
    assert value(found, "accuracy", view="best_case") == approx(5 / 7)
    assert value(found, "alert_rate", "b", view="unknown") == 1
    assert value(found, "answer_rate", view="no_reference - scored") == -0.5


def test_costs():
    table = pd.DataFrame({"truth": list("aaab"), "p_a": [0.95, 0.7, 0.6, 0.6], "p_b": [0.05, 0.3, 0.4, 0.4]})
    found = tidy(table, costs=pd.DataFrame([[0, 1], [9, 0]], index=list("ab"), columns=list("ab")))
    assert value(found, "expected_cost") == 9 / 4
    assert tuple(row(found, "constant_call_cost")[["estimate", "note"]]) == (3 / 4, 'always "b"')
    assert value(found, "expected_cost", view="least_cost") == 2 / 4  # b wherever its probability is over 0.1


def test_prior_correction(table):
    found = tidy(table, training_mix="balanced")
    raised = table[COLUMNS] * table["truth"].value_counts()[CLASSES].to_numpy()
    by_hand = raised.div(raised.sum(axis=1), axis=0).assign(truth=table["truth"])
    assert_same(found.query("view == 'recalibrated'"), tidy(by_hand), ["estimate"])
    assert_same(found.query("view == ''"), tidy(table))


def test_refitting_undoes_a_temperature_and_a_shift():
    calibrated = simulated(2500, signal=1.5)
    spoiled = calibrated.drop(columns="predicted")
    spoiled[COLUMNS] = softmax(2 * np.log(calibrated[COLUMNS]) + np.arange(5), axis=1)
    metrics = ["log_loss", "calibration_slope"]
    found, ideal = (
        tidy(spoiled, recalibrate=True, metrics=metrics),
        value(tidy(calibrated, metrics=metrics), "log_loss"),
    )
    assert value(found, "log_loss") > ideal + 0.3
    assert value(found, "log_loss", view="recalibrated") == approx(ideal, abs=0.01)
    assert value(found, "calibration_slope", "colon", view="recalibrated") == approx(1, abs=0.1)


def test_refitting_never_sees_the_patient_that_it_scores():
    """With nothing to learn, a fit that saw its own patients would beat the class mix; this must not."""
    noise = pd.concat([simulated(30, signal=0.0).drop(columns="predicted")] * 10)
    found = tidy(noise, recalibrate=True, metrics="scaled_brier")
    assert value(found, "scaled_brier", view="recalibrated") < -0.005


def test_a_rater_of_some_cases_is_reweighted_to_the_target_by_itself():
    table = pd.DataFrame(
        {"truth": list("aaaabbbb"), "predicted": list("aaaaaaab"), "some": [*"aaaaa", *[None] * 3]}
    )
    table["only_a"] = table["predicted"].where(table["truth"] == "a")
    result = clineval.evaluate(
        table, readers=["some", "only_a"], target_mix={"a": 0.5, "b": 0.5}, replicates=100
    )
    found = result.tidy().query("view == 'target'")
    assert value(found, "accuracy", rater="some", view="target") == approx(0.5)
    assert tuple(row(found, "ppv", "a", rater="some", view="target")[["estimate", "denominator"]]) == approx(
        (0.5, 5)
    )
    assert "no such case of b" in row(found, "accuracy", rater="only_a", view="target")["note"]
    with pytest.raises(clineval.InputError, match="no counts"):
        result.confusion(view="target")


def test_one_vs_rest_scores_are_not_added_into_a_family():
    scores = {"p_a": [0.9, 0.8, 0.6, 0.5], "p_b": [0.8, 0.9, 0.5, 0.6], "p_c": [0.1, 0.1, 0.9, 0.9]}
    found = tidy(pd.DataFrame({"truth": list("abcc"), **scores}), families={"F": ["a", "b"]})
    assert np.isnan(value(found, "auroc", "F", view="families"))
    assert value(found, "auroc", "c", view="families") == 1


def test_balanced_one_vs_rest_scores_were_trained_at_one_half():
    found = tidy(
        truth=list("abcd"), probabilities=np.full((4, 4), 0.5), classes=list("abcd"), training_mix="balanced"
    )
    assert value(found, "oe_ratio", "a", view="recalibrated") == approx(1)


def test_a_fixed_design_does_not_fix_the_mix_of_a_subgroup(table):
    found = tidy(table, design="fixed", by="sex", metrics="prevalence")
    assert np.isnan(row(found, "prevalence", "lung")["conf_low"])
    assert row(found, "prevalence", "lung", group="sex=F")["conf_low"] > 0
