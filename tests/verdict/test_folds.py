"""The checks for a go where the runs are folds: of a cross-validation, of an external set, or of both."""

import numpy as np
import pytest

from tests.verdict.by_hand import COUNTS, RUNS, doubts, evaluate, join, missed, scored
from tests.verdict.reviews import checks

MARK = {"accuracy": 0.7}
INTERNAL = scored(90, 5, cohort="internal", fold=np.arange(90) % 3)
EXTERNAL = join(*(scored(60, fold, 100, cohort="external", fold=fold) for fold in range(3)))
BOTH = join(INTERNAL, EXTERNAL)


def overlapping(errors=0):
    """Three folds that each test 60 of 100 cases. Only the last has errors."""
    return join(scored(60, fold=0), scored(60, 0, 20, fold=1), scored(60, errors, 40, fold=2))


@pytest.mark.parametrize("seeds", [1, 2])
def test_folds_that_each_test_a_part_lack_nothing(seeds):
    table = join(*(overlapping().assign(seed=seed) for seed in range(seeds)))
    result = evaluate(table, MARK)
    assert result.verdict == "go"
    assert checks(result)[COUNTS] == ("Passed", "The model gave its output for all 100 cases.")
    assert checks(result)[RUNS] == ("Passed", f"Every mark holds for each of the {3 * seeds} runs.")


def test_a_weak_fold_is_judged_on_its_own_cases():
    result = evaluate(overlapping(errors=15), MARK)
    assert doubts(result) == ["weak_run"] and missed(result) == [45 / 60]
    assert "45/60 in fold 2, against a mark of 0.7" in checks(result)[RUNS][1]


def test_cases_that_no_fold_scored_count_against_the_mean_but_not_against_each_fold():
    table = join(overlapping().assign(model="new"), scored(110, model="old", fold=0))
    result = evaluate(table, MARK, rater="model", lead="new")
    assert result.verdict == "go" and "missing for 10 of 110 cases" in checks(result)[COUNTS][1]
    result = evaluate(table, {"accuracy": 0.9}, rater="model", lead="new")
    assert doubts(result) == ["no_prediction"] and missed(result) == [pytest.approx(60 / 70)]


@pytest.mark.parametrize("seeds", [1, 2])
def test_a_cross_validation_and_an_external_set_each_have_their_own_runs(seeds):
    table = join(*(BOTH.assign(seed=seed) for seed in range(seeds)))
    result = evaluate(table, {"accuracy@internal": 0.7, "accuracy@external": 0.7}, cohort="cohort")
    assert result.verdict == "go"
    assert checks(result)[COUNTS] == ("Passed", "The model gave its output for all 150 cases.")
    assert checks(result)[RUNS] == ("Passed", f"Every mark holds for each of the {3 * seeds} runs.")


def test_pooled_folds_are_no_mean_over_runs():
    result = evaluate(BOTH, {"accuracy@internal": 0.7}, cohort="cohort")
    assert checks(result)[RUNS] == ("Not needed", "No mark is about a mean over runs.")


def test_a_fold_cannot_be_absent_from_an_external_set():
    second = (scored(60, 0, 200, cohort="second", fold=fold) for fold in range(2))
    assert doubts(evaluate(join(EXTERNAL, *second), MARK, cohort="cohort")) == ["untested_runs"]


@pytest.mark.parametrize(("cohort", "partial"), [("internal", EXTERNAL), ("external", INTERNAL)])
def test_nor_can_a_seed_be_absent_from_either_kind_of_cohort(cohort, partial):
    table = join(BOTH.assign(seed=0), BOTH.assign(seed=1), partial.assign(seed=2))
    assert doubts(evaluate(table, {f"accuracy@{cohort}": 0.7}, cohort="cohort")) == ["untested_runs"]


def test_a_run_with_fold_in_its_name_is_no_fold():
    table = join(scored(60, 25, run="a, fold 1")[25:], scored(60, run="a, fold 2")[:50])
    assert doubts(evaluate(table, MARK)) == ["no_prediction"]


def test_a_fold_may_have_no_case_of_a_subgroup():
    table = overlapping().assign(sex=lambda table: np.where(table["case"] < 40, "F", "M"))
    result = evaluate(table, {"accuracy@sex=F": 0.7}, by="sex")
    assert checks(result)[RUNS] == ("Passed", "Every mark holds for each of the 2 runs.")


def test_a_fold_cannot_hide_its_errors_on_a_set_that_the_others_scored_in_full():
    result = evaluate(join(EXTERNAL, scored(60, 25, 100, cohort="external", fold=3)[25:]), MARK)
    assert doubts(result) == ["weak_run"] and missed(result) == [35 / 60]
    assert "missing for 25 of 60 cases" in checks(result)[COUNTS][1]


def test_nor_can_a_run_that_happens_to_be_called_pooled():
    result = evaluate(join(scored(60, run="max"), scored(60, 25, run="pooled")[25:]), MARK)
    assert doubts(result) == ["weak_run"] and missed(result) == [35 / 60]


def test_seeds_that_are_compared_with_each_other_are_no_runs():
    table = join(scored(100, 2, model="vit_seed0"), scored(100, 40, model="vit_seed1"))
    options = {"rater": "model", "lead": "vit_seed0"}
    assert doubts(evaluate(table, MARK, **options)) == ["weak_run"]
    assert evaluate(table, {"accuracy vs vit_seed1": 0}, **options).verdict == "go"


def test_the_evidence_counts_the_runs_and_the_gaps_of_the_model_that_has_most():
    one = scored(60, model="one", run=1)[2:]
    three = (scored(60, run, model="three", run=run)[run + 3 :] for run in range(3))
    table = join(one, *three, scored(60, 20, model="whole", run=1))
    result = evaluate(table, {"one/accuracy": 0.7, "three/accuracy": 0.7}, rater="model")
    assert "missing for 5 of 60 cases" in checks(result)[COUNTS][1]
    assert checks(result)[RUNS] == ("Passed", "Every mark holds for each of the 3 runs.")
