"""The gate counts patients and not their slides, and its sentences say which it counted."""

import numpy as np
import pandas as pd
import pytest

from clineval.core.errors import InputError
from clineval.questions.verdict.results import Decision
from tests.document.building import printed, tables_in
from tests.helpers import COLUMNS, gated, simulated
from tests.privacy.test_small_groups import said_in, shown_groups


def cases(count, **columns):
    """Two classes in turn, and a model that is always right."""
    truth = np.resize(["lung", "colon"], count)
    return pd.DataFrame({"truth": truth, "predicted": truth, **columns})


def withheld(disclosure):
    return {each.text: each.release_options for each in disclosure.withheld}


@pytest.mark.parametrize("patients", [4, 5])
def test_a_measure_that_applies_to_many_slides_of_few_patients_of_a_subgroup_is_withheld(patients):
    table = simulated(90).assign(site=np.repeat(list("ABC"), [40, 20, 30]))
    table.loc[60:67, "patient"] = 100 + np.arange(8) % patients
    table.loc[68:, COLUMNS] = np.nan
    published, disclosure = gated(table, by="site", metrics=["accuracy", "log_loss"], publish="kidney")
    rows = published.estimates.to_frame().query("metric != 'accuracy' and group.str.fullmatch('site=.')")
    assert set(rows["group"]) == ({"site=A", "site=B", "site=C"} if patients == 5 else {"site=A"})
    few = f"model in site=C ({patients} patients)"
    expected = {key: {"min_patients": patients} for key in [few, "model in site=B (20 patients)"]}
    assert withheld(disclosure) == ({} if patients == 5 else expected)


def check_of_runs(table, **options):
    published, _ = gated(table, **options)
    assert published.get_output(Decision).concerns
    return printed(tables_in(published, "judgements")["Checks for a go"])[-1][1:]


@pytest.mark.parametrize(("patients", "is_shown"), [(4, False), (5, True)])
def test_the_verdict_gives_no_result_of_a_withheld_run(patients, is_shown):
    whole = cases(60, case=range(60), patient=range(60))
    weak = cases(10, case=range(60, 70), patient=100 + np.arange(10) % patients, run=3)
    weak["predicted"] = weak["truth"][::-1].to_numpy()
    table = pd.concat([whole.assign(run=1), whole.assign(run=2), weak, whole.assign(run=4)])
    status, evidence = check_of_runs(table, pass_marks={"accuracy": 0.3})
    assert status == "Not passed"
    assert ("in run 3" in evidence) == is_shown
    assert (evidence == "For a single run, a mark is no longer met.") != is_shown


@pytest.mark.parametrize(("patients", "is_shown"), [(4, False), (5, True)])
def test_nor_one_of_a_run_on_few_patients_of_a_subgroup(patients, is_shown):
    table = cases(90, case=range(90), patient=range(90), site=["A"] * 40 + ["B"] * 50)
    table.loc[40:49, "patient"] = 100 + np.arange(10) % patients
    weak = table[:50].assign(run=3)
    weak.loc[40:, "predicted"] = weak["truth"][:39:-1].to_numpy()
    table = pd.concat([table.assign(run=1), table.assign(run=2), weak]).rename(columns={"run": "fold"})
    _, evidence = check_of_runs(table, by="site", pass_marks={"accuracy@site=B": 0.2})
    # Its 10 calls in site B are wrong, and the 40 cases that it lacks count as errors.
    assert ("0/50 in fold 3" in evidence) == is_shown
    assert (evidence == "For a single run, a mark is no longer met.") != is_shown


def test_withheld_subgroups_are_counted_in_cases_and_released_by_their_patients():
    table = cases(
        60, site=["A"] * 45 + ["B"] * 8 + ["C"] * 7, patient=[*range(45), *[50, 51] * 4, 60, 61, *[62] * 5]
    )
    published, disclosure = gated(table, by="site")
    assert said_in(published, "subgroups").startswith(
        "Two subgroups by site of fewer than 5 patients are withheld (15 cases)."
    )
    assert withheld(disclosure) == {
        "site=B (2 patients)": {"min_patients": 2},
        "site=C (3 patients)": {"min_patients": 3},
    }


def test_the_next_smallest_has_the_fewest_patients_and_the_reason_says_why_it_goes():
    patients = [*range(20), *np.resize(range(20, 25), 37), 30, 31, 32]
    published, disclosure = gated(
        cases(60, site=["A"] * 20 + ["B"] * 37 + ["C"] * 3, patient=patients), by="site"
    )
    assert shown_groups(published) == {"site=A"}
    assert {each.text: each.reason for each in disclosure.withheld} == {
        "site=C (3 patients)": "Results of under 5 patients",
        "site=B (5 patients)": "Results from which subtraction would give those of under 5 patients",
    }


def test_a_cohort_of_many_slides_and_few_patients_is_left_out_and_one_of_five_stays():
    table = cases(40, site=np.repeat(list("ABC"), [20, 10, 10]))
    table["patient"] = [*range(20), *np.resize(range(20, 25), 10), *np.resize(range(30, 34), 10)]
    published, _ = gated(table, cohort="site")
    assert [cohort.name for cohort in published.cohorts] == ["A", "B"]
    assert tuple(published.size) == (30, 25, {"lung": 15, "colon": 15})
    assert published.reading.flow[-1].excluded == 10


def test_a_small_tuning_cohort_is_refused_beside_another_small_one():
    table = cases(60, site=["pilot"] * 10 + ["few"] * 10 + ["test"] * 40, other="lung")
    options = {"models": {"m1": "predicted", "m2": "other"}, "select_by": "accuracy", "tune_on": "pilot"}
    with pytest.raises(InputError, match="The tuning cohort has under 11"):
        gated(table, cohort="site", min_patients=11, **options)


def test_a_subgroup_that_a_reader_did_not_read_is_no_cover_for_one_that_they_hardly_read():
    table = cases(80, site=np.repeat(list("ABCD"), 20))
    table["dr"] = table["truth"].where((table.index < 32) | table.index.isin([40, 41]))
    published, disclosure = gated(table, readers=["dr"], by="site")
    assert list(withheld(disclosure)) == [
        "Reader 1 in site=C (2 patients)",
        "Reader 1 in site=B (12 patients)",
    ]
    assert "site=A" in set(published.estimates.to_frame().query("rater == 'Reader 1'")["group"])


def test_a_level_that_exposes_a_patient_takes_the_smallest_other_with_it():
    """Ward x is one patient of site B, and what ward w leaves of site A."""
    table = cases(100, site=np.repeat(list("AB"), [40, 60]), ward=np.repeat(list("wxyz"), [30, 11, 49, 10]))
    assert shown_groups(gated(table, by=["site", "ward"])[0]) == {"site=A", "site=B", "ward=w", "ward=y"}
