"""Which marks and doubts decide the verdict, and what the table of checks says of them."""

import pytest

from tests.verdict.by_hand import COUNTS, MISSING, RUNS, counted, doubts, evaluate, join, paragraph, scored
from tests.verdict.reviews import checks, console

SETTLE = "What would settle it."


def test_a_mark_that_cannot_fail_does_not_block_beside_one_that_can():
    assert evaluate(scored(100, 5), {"accuracy": 0.8, "sensitivity:a": 0}).verdict == "go"
    assert evaluate(scored(100, 5), {"sensitivity:a": 0, "accuracy": 0.8}).verdict == "go"
    assert doubts(evaluate(scored(100, 5), {"accuracy": 0, "sensitivity:a": 0})) == ["nothing_tested"]


@pytest.mark.parametrize(
    ("key", "mark", "can_fail"),
    [
        ("accuracy <", 1, False),
        ("accuracy <", 0.99, True),
        ("accuracy vs old", -1, False),
        ("accuracy vs old", 0, True),
    ],
)
def test_a_ceiling_and_a_difference_have_their_own_ends(key, mark, can_fail):
    table = join(scored(100, 10, model="new"), scored(100, 40, model="old"))
    result = evaluate(table, {key: mark}, rater="model", lead="new")
    assert doubts(result) == ([] if can_fail else ["nothing_tested"])


def test_a_check_is_accepted_only_if_all_its_doubts_are():
    table = scored(100, 5)
    options = {"marks": {"accuracy": 0}, "level": 0.8, "accept": "lenient_interval"}
    assert checks(evaluate(table, **options))["No other doubt"][0] == "Not passed"
    assert (
        checks(evaluate(table, **options | {"marks": {"accuracy": 0.8}}))["No other doubt"][0] == "Accepted"
    )


def test_nothing_is_said_to_hold_where_no_mark_is_met():
    table = counted((20, "a", "a"), (20, "b", "a"), (3, "b", None), (2, None, "a"))
    found = checks(evaluate(table, {"accuracy": 0.9}))
    assert found[COUNTS] == ("Passed", "The model's output is missing for 3 of 45 cases.")
    assert found[MISSING] == ("Not needed", "No mark is met, so none was tried.")


def test_a_reason_that_excluded_nobody_is_not_listed():
    result = evaluate(scored(60), {"accuracy": 0.7}, excluded={"Blurred": 0, "No tumour": 4})
    assert checks(result)[COUNTS][1].endswith("cases. Left out: 4 before the file was made (No tumour).")


def test_the_run_that_is_named_is_the_worst_also_under_a_ceiling():
    table = join(*(scored(100, errors, run=run) for run, errors in enumerate([30, 22, 16, 40, 31])))
    text = checks(evaluate(table, {"accuracy <": 0.8}))[RUNS][1]
    assert "84/100 in run 2, against a mark of 0.8 (and 1 more miss)" in text


def test_a_run_with_no_result_misses_the_mark():
    silent = scored(80, run=2).assign(predicted="b")
    result = evaluate(join(scored(80, run=1), silent), {"ppv:a": 0.5}, run="run")
    assert checks(result)[RUNS] == ("Not passed", "For a single run, a mark is no longer met.")


def test_a_mark_on_each_subgroup_asks_for_no_cases_of_unknown_subgroup():
    first = scored(90, cohort="first", sex=["F", "F", "M", "M", None, None] * 15)
    second = scored(60, 0, 100, cohort="second", sex=["F", "F", "M", "M"] * 15)
    assert evaluate(join(first, second), {"accuracy@sex=*": 0.7}, cohort="cohort", by="sex").verdict == "go"


def test_a_mark_on_each_family_asks_for_no_cases_of_their_members():
    table = counted((30, "colon", "colon"), (30, "rectum", "rectum"), (30, "lung", "lung"))
    for family in ("bowel", "tract"):  # before and after the class that is a family of its own
        result = evaluate(table, {"families/sensitivity:*": 0.7}, families={family: ["colon", "rectum"]})
        assert (result.verdict, paragraph(result, SETTLE)) == ("go", "")


def test_patients_across_folds_block_only_the_cohort_that_has_them():
    crossed = scored(
        60, cohort="crossed", fold=[0, 1, 2] * 20, patient=[n // 4 * 2 + n % 2 for n in range(60)]
    )
    clean = scored(60, 0, 100, cohort="clean", fold=[0, 1, 2] * 20, patient=range(100, 160))
    table = join(crossed, clean)
    assert doubts(evaluate(table, {"accuracy@crossed": 0.7}, cohort="cohort")) == ["patients_across_folds"]
    assert doubts(evaluate(table, {"accuracy@clean": 0.7}, cohort="cohort")) == []


def test_a_result_that_is_undefined_settles_nothing_on_either_side():
    result = evaluate(counted((30, "a", "b"), (30, "b", "b")), {"ppv:a >": 0.5})
    assert result.verdict == "not yet known" and "For 1 mark there is no result yet" in console(result)
