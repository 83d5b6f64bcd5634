"""Grids, notes and pairs of runs, where one class, mix, cohort or model is unlike the rest."""

import numpy as np
import pandas as pd
import pytest

from clineval.api import pipeline
from clineval.results.estimates import CaveatKind
from tests.helpers import row, simulated, tidy, with_runs

QUICK = {"replicates": 20}


def test_the_decision_curve_goes_down_to_a_tenth_of_the_rarest_share():
    """One case in 60 is 0.0167."""
    table = pd.DataFrame({"truth": ["a"] + ["b"] * 59, "p_a": np.linspace(0.9, 0.001, 60)})
    rows = tidy(table.assign(p_b=1 - table["p_a"]), metrics=["net_benefit"], thresholds=[0.125], **QUICK)
    found = set(rows.query("metric == 'net_benefit' and rater == 'model' and label == 'a'")["threshold"])
    assert found == {0.002, 0.005, 0.125, *(step / 100 for step in range(1, 100))}


def test_under_a_target_mix_accuracy_is_tested_against_the_commonest_class_of_that_mix():
    """Four in five of each class are right, which beats 0.5 and not 0.95."""
    table = pd.DataFrame({"truth": list("ab" * 30), "predicted": list("ab" * 24 + "ba" * 6)})
    rows = tidy(table, metrics=["accuracy"], target_mix={"a": 0.95, "b": 0.05}, **QUICK)
    plain, target = row(rows, "accuracy"), row(rows, "accuracy", view="target")
    assert plain["p_value"] < 0.001 and target["p_value"] > 0.9
    assert target["p_unadjusted"] == target["p_value"]


def test_a_difference_between_cohorts_has_the_fewer_cases_of_its_two_sides():
    truth = list("a" * 3 + "b" * 12 + "c" * 10 + "a" * 12 + "b" * 9 + "c" * 10)
    table = pd.DataFrame({"truth": truth, "predicted": np.roll(truth, 1), "site": ["N"] * 25 + ["S"] * 31})
    rows = tidy(table, metrics=["sensitivity"], cohort="site", **QUICK)
    notes = rows.query("group == 'site=N - site=S' and metric == 'sensitivity'").set_index("label")["note"]
    assert notes.str.findall(r"only (\d+) cases").to_dict() == {"a": ["3"], "b": ["9"], "c": []}


def test_guessing_scores_the_mean_of_what_it_would_in_each_run():
    table = pd.DataFrame({"case": range(10), "truth": list("aaaabbbbcc"), "predicted": list("aaaaabbbba")})
    runs = pd.concat([table.assign(run=1), table[:8].assign(run=2)])
    results, _ = pipeline.run(runs, QUICK | {"case": "case", "run": "run", "metrics": ["balanced_accuracy"]})
    assert results.estimates.get("balanced_accuracy", "model").by_guessing == pytest.approx(
        (1 / 3 + 1 / 2) / 2
    )


@pytest.mark.parametrize(("runs", "pairs"), [((2, 2), 2), ((2, 3), 6), ((3, 2), 6)])
def test_runs_are_paired_by_name_only_if_both_models_have_the_same(runs, pairs):
    table = pd.concat(
        with_runs(simulated(20), count, seed).assign(model=f"m{seed}") for seed, count in enumerate(runs)
    )
    results, _ = pipeline.run(table, QUICK | {"metrics": ["only_rater_right"]})
    found = (each.get_caveat(CaveatKind.MEAN_OF_RUN_PAIRS) for each in results.estimates if each.key.versus)
    assert {caveat.details for caveat in found if caveat} == {(pairs,)}


def test_ranked_lists_are_compared_by_class_and_not_by_family():
    table = with_runs(simulated(20), 2).rename(columns={"run": "model"})
    families = {"one": ["colon", "lung"], "two": ["breast"], "three": ["ovary"], "four": ["kidney"]}
    rows = tidy(table, metrics=["accuracy", "top2_accuracy"], families=families, **QUICK).query(
        "versus != ''"
    )
    assert set(rows.query("metric == 'top2_accuracy'")["view"]) == {""}
    assert set(rows.query("metric == 'accuracy'")["view"]) == {"", "families"}
