"""Contraction, by hand and against a simulation in which every diagnosis is known."""

import numpy as np
import pandas as pd
import pytest

import clineval
from benchmarks.choices import referrals
from clineval import InputError
from tests.document.building import by_name, tables_in
from tests.helpers import published_account, row
from tests.privacy.searching import files_by_side

OPTIONS = {
    "truth": "truth",
    "probabilities": "p_{}",
    "referred_by": "doctor",
    "metrics": "accuracy",
    "replicates": 100,
}
STRICT = {"view": "contraction", "group": "referred_by=Doctor 2", "label": "cancer"}


def by_hand():
    """Each sees ten cases, which stand by falling risk. Okafor refers eight, and Lindqvist four."""
    truth = (
        "cancer - cancer benign cancer benign benign cancer benign - cancer - benign - benign - - benign - -"
    )
    risk = np.tile([0.9, 0.8, 0.7, 0.6, 0.5, 0.5, 0.4, 0.3, 0.2, 0.1], 2)
    diagnoses = [each.strip("-") for each in truth.split()]
    return pd.DataFrame(
        {"truth": diagnoses, "p_cancer": risk, "doctor": np.repeat(["Okafor", "Lindqvist"], 10)}
    )


def test_by_hand():
    result = clineval.evaluate(by_hand(), **OPTIONS)
    rows = result.tidy()
    # Of Okafor's referrals the model keeps 0.9, 0.7, 0.6 and one of two at 0.5, of which one is a cancer.
    assert row(rows, "cases_found", rater="model", **STRICT)["estimate"] == pytest.approx(2.5 / 10)
    assert row(rows, "cases_found", rater="doctors", **STRICT)["numerator"] == 1
    assert row(rows, "cases_found", rater="model", versus="doctors", **STRICT)["estimate"] == pytest.approx(
        0.15
    )
    # Among all of Okafor's cases it would refer the one at 0.8, which has no diagnosis.
    assert row(rows, "contraction_bound", **STRICT)["estimate"] == pytest.approx(0.1)
    assert "benign" not in set(rows.query("view == 'contraction'")["label"])
    printed = by_name(tables_in(result._results, "referrals")["The model against each doctor"])["Doctor 2"]
    assert printed["Referred n/N"] == "4/10" and printed["Found per 1000 seen Model"].startswith("250 (")
    assert "as if at random" in " ".join(result.findings())


def test_a_case_without_a_score_or_a_diagnosis_might_have_stood_first():
    table = by_hand()
    table = table.assign(call="benign", p_cancer=table["p_cancer"].where(table["truth"] != ""))
    rows = clineval.evaluate(table, predicted="call", **OPTIONS).tidy()
    assert row(rows, "contraction_bound", **STRICT)["estimate"] == pytest.approx(0.2)


def test_it_finds_the_known_answer_of_a_simulation():
    rng = np.random.default_rng(3)
    known, found = (
        referrals.known_answers(rng, 0.3, 400_000),
        referrals.estimates(referrals.study(40_000, rng, 0.3), 100),
    )
    for (doctor, model, among_all), (ours, difference, bound) in zip(known, found, strict=True):
        assert ours["estimate"] == pytest.approx(model, abs=0.01)
        assert 0 < difference["conf_low"] < model - doctor < difference["conf_high"]
        assert abs(among_all - model) <= bound["estimate"]


def test_cases_that_do_not_come_at_random_get_a_finding():
    table = referrals.study(1000, np.random.default_rng(0))
    sicker = table.assign(doctor=table["doctor"].mask(table["p_cancer"] > 0.5, "d0"))
    told = [" ".join(clineval.evaluate(each, **OPTIONS).findings()) for each in (table, sicker)]
    assert ["do not seem to come at random" in each for each in told] == [False, True]


def test_several_classes_can_be_sought_as_one():
    table = by_hand()
    table = table.assign(
        truth=table["truth"].mask(table.index == 0, "sarcoma"), p_benign=1 - table["p_cancer"]
    )
    table["p_sarcoma"] = table["p_cancer"] = table["p_cancer"] / 2
    rows = clineval.evaluate(table, referred_for=["cancer", "sarcoma"], **OPTIONS).tidy()
    assert row(rows, "cases_found", rater="model", **STRICT | {"label": ""})["estimate"] == pytest.approx(
        0.25
    )


def test_no_doctor_is_named_and_one_of_few_patients_is_left_out(tmp_path):
    rare = pd.DataFrame({"truth": "cancer", "p_cancer": [0.9, 0.8], "doctor": "Tanaka"})
    options = OPTIONS | {
        "formats": ["xlsx", "text"],
        "title": "Okafor's audit",
        "pass_marks": {"cases_found:cancer vs doctors": -0.9},
    }
    result = clineval.evaluate(pd.concat([rare, by_hand()], ignore_index=True), **options)
    public, private = files_by_side(result.report(tmp_path))
    assert not [
        name
        for name, text in public.items()
        if any(each in text for each in ("Okafor", "Lindqvist", "Tanaka"))
    ]
    assert "Lindqvist" in private["private/doctors.xlsx"] and "Doctor 1" not in public["results.csv"]
    assert result.verdict == "go"


def test_nor_is_a_doctor_who_is_left_out_with_where():
    table = pd.concat([by_hand(), by_hand().assign(doctor="Tanaka")], ignore_index=True).rename(
        columns={"doctor": "source"}
    )
    account = published_account(table, **OPTIONS | {"referred_by": "source", "where": "source!=Tanaka"})
    assert "Tanaka" not in account and "selection criterion 1" in account


def test_what_allows_no_comparison_says_why():
    table = by_hand()
    with pytest.raises(InputError, match="needs the cases that were not referred too"):
        clineval.evaluate(table[table["truth"] != ""], **OPTIONS)
    assert "two doctors who each saw 10" in " ".join(
        clineval.evaluate(table.assign(doctor="Okafor"), **OPTIONS).findings()
    )
