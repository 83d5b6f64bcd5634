"""What is published of the user's text in the keys of options, in headings, in notes and in the flow."""

import numpy as np
import pandas as pd
import pytest

from tests.helpers import gated, published_account, simulated
from tests.privacy.test_patients_and_cases import cases

TABLE = cases(60, site=np.repeat(["North", "South", "Annex"], [30, 27, 3]), ward=["East", "West"] * 30)


def title(typed, reader="Jan Nowak", **columns):
    table = cases(20, **columns).assign(**{reader: "lung"})
    return gated(table, readers=[reader], title=typed)[0].options.title


def test_a_name_is_replaced_only_with_its_own_initial_and_a_short_ending():
    kept = "K. Nowak; Nowakowskiego J.; Nowa J."
    assert title(f"J. Nowak; Nowakiem J; {kept}") == f"(withheld name 1); (withheld name 2); {kept}"


def test_an_initial_beside_a_job_is_no_name():
    assert (
        title("Pathologist N, and J. Nowak", "Pathologist Jan Nowak")
        == "Pathologist N, and (withheld name 1)"
    )


@pytest.mark.parametrize(("reader", "shown"), [("王", "Read by (withheld name 1)"), ("W", "Read by W")])
def test_one_chinese_character_is_a_name_and_one_letter_is_not(reader, shown):
    assert title(f"Read by {reader}", reader) == shown


def test_a_number_with_a_leading_zero_is_an_identifier_however_small():
    patients = [f"{number:05}" for number in range(20)]
    assert title("Patient 00012 of 12", patient=patients) == "Patient (withheld name 1) of 12"


def last_step(where, **options):
    return gated(TABLE, where=where, **options)[0].reading.flow[-1].title


def test_one_rare_value_withholds_a_whole_condition():
    assert "North" in last_step(["site=North", "site=South"], characteristics="site")
    assert last_step(["site=North", "site=Annex"], characteristics="site").endswith("selection criterion 1")


def test_a_condition_is_released_only_by_all_of_its_values():
    where = ["site=North", "site=Annex"]
    assert "Annex" in last_step(where, publish=where)
    assert last_step(where, publish=where[:1]).endswith("selection criterion 1")


def test_a_condition_on_numbers_is_withheld_if_its_column_has_a_readers_name():
    table = TABLE.assign(Okafor="lung", **{"Okafor score": np.linspace(0, 1, 60)})
    options = {"readers": ["Okafor"], "characteristics": "Okafor score", "where": "Okafor score>0.2"}
    account = published_account(table, **options)
    assert "selection criterion 1" in account and "Okafor" not in account


def test_a_seed_of_many_digits_names_its_run_with_under_twenty_patients():
    table = pd.concat(cases(10, case=range(10), run=seed) for seed in (20240101, 20240102))
    assert {"run=20240101", "run=20240102"} <= set(gated(table)[0].estimates.to_frame()["group"])


def test_the_name_of_a_joined_file_is_not_in_a_heading(tmp_path):
    TABLE.assign(id=range(60)).to_csv(tmp_path / "Okafor.csv", index=False)
    pd.DataFrame({"id": range(60), "ward": ["Day"] * 30 + ["Night"] * 30}).to_csv(
        tmp_path / "Sato.csv", index=False
    )
    published, _ = gated(
        tmp_path / "Okafor.csv", join=[tmp_path / "Sato.csv"], by=["Okafor.ward", "Sato.ward"]
    )
    assert list(published.cohorts[0].subgroups) == ["(table) ward", "(joined table 1) ward"]


@pytest.mark.parametrize(("publish", "shown"), [([], "for each case"), (["block_no"], "for each block_no")])
def test_the_column_of_units_is_named_only_if_released(publish, shown):
    table = cases(40, block_no=np.resize(range(20), 40))
    assert gated(table, unit="block_no", publish=publish)[0].reading.flow[-1].title.endswith(shown)


def test_a_rare_class_is_withheld_even_if_it_is_spelled_as_a_word_of_ours():
    table = cases(20)
    table.loc[0, "truth"] = "other"
    table.loc[1, "truth"] = "target"
    published, _ = gated(table)
    assert set(published.classes) == {"lung", "colon", "(withheld label 1)", "target"}


def test_a_doctors_number_stays_in_the_key_of_a_claim():
    table = simulated(120).assign(doctor=np.repeat(["Novak", "Okafor", "Rossi"], 40))
    table.loc[::3, "truth"] = None
    claims = {
        "doctors/referral_rate@referred_by=Doctor 2": "0.7",
    }
    assert gated(table, referred_by="doctor", claims=claims)[0].reading.options["claims"] == claims


def test_each_side_of_a_difference_in_a_key_is_judged_alone():
    marks = {"accuracy@north - annex": -0.5, "accuracy@South; ward=*": 0.1}
    published, _ = gated(TABLE, cohort="site", by="ward", pass_marks=marks)
    assert list(published.options.pass_marks) == [
        "accuracy@North - (withheld level 1)",
        "accuracy@South; ward=*",
    ]
