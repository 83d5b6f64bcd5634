"""No published result describes under five patients, and what is left out is counted."""

import numpy as np
import pandas as pd
import pytest

import clineval
from clineval.document.blocks import Paragraph
from clineval.document.findings import statements
from clineval.document.report import Report
from clineval.document.sections import blocks_of
from clineval.errors import InputError
from tests.document.building import build_document, printed, tables_in
from tests.helpers import COLUMNS, gated, simulated, with_readers

SIZE = 60
TABLE = simulated(SIZE)[["truth", "predicted", "patient"]]
SITES = ["A"] * 30 + ["B"] * 23 + ["C"] * 4 + ["D"] * 3
KEYS = ["group", "view", "rater", "versus", "metric", "label"]


def said_in(published, section):
    return " ".join(
        each.text for each in blocks_of(section, Report.of(published)) if isinstance(each, Paragraph)
    )


def characteristics(published):
    return printed(tables_in(published, "participants")["Characteristics of the cases"])[2:]


def test_the_file_is_the_part_of_tidy_that_is_about_enough_patients(tmp_path):
    result = clineval.evaluate(TABLE.assign(site=SITES), by="site", replicates=20, formats=[])
    own, sent = (
        result.tidy(),
        pd.read_csv(result.report(tmp_path) / "results.csv", keep_default_na=False, dtype=str),
    )
    is_small = own["group"].str.contains("site=[CD]")
    assert is_small.any() and sent[KEYS].equals(own.loc[~is_small, KEYS].reset_index(drop=True))
    np.testing.assert_array_equal(
        sent["conf_low"].replace("", "nan").map(float), own.loc[~is_small, "conf_low"]
    )
    assert "site=C" not in (tmp_path / "record.json").read_text()
    assert "site=C" in (result.report(tmp_path, min_patients=4) / "results.csv").read_text()
    assert "site=D" not in (tmp_path / "results.csv").read_text()


def test_small_subgroups_are_counted():
    published, _ = gated(TABLE.assign(site=SITES), by="site")
    assert said_in(published, "subgroups").startswith(
        "2 subgroups by site of under 5 patients are withheld (7 cases)."
    )
    assert characteristics(published)[:3] == [
        ["A", "30 (50.0%)"],
        ["B", "23 (38.3%)"],
        ["Levels of under 5 patients", "7 (11.7%)"],
    ]


def test_patients_count_and_not_their_slides():
    table = TABLE.assign(site=["A"] * 50 + ["B"] * 10, patient=[*range(50), *[50, 51] * 5])
    assert set(gated(table, by="site")[0].estimates.frame()["group"]) == {"", "site=A", "site=(all)"}


def test_a_level_may_be_small_in_one_cohort_alone():
    table = TABLE.assign(site=["A"] * 30 + ["B"] * 30, sex=["F", "M"] * 15 + ["F"] * 27 + ["M", "M", None])
    assert characteristics(gated(table, cohort="site", characteristics="sex")[0])[:4] == [
        ["F", "15 (50.0%)", "27 (90.0%)"],
        ["M", "15 (50.0%)", "withheld"],
        ["(missing)", "0 (0.0%)", "1 (3.3%)"],
        ["Levels of under 5 patients", "0 (0.0%)", "2 (6.7%)"],
    ]


def test_quartiles_need_five_patients_with_a_value():
    table = TABLE.assign(site=["A"] * 30 + ["B"] * 30, age=[*range(41, 71), 97, 33, 52, 64, *[None] * 26])
    rows = characteristics(gated(table, cohort="site", characteristics="age")[0])
    assert rows[0] == ["Median (quartiles)", "55.5 (48.2, 62.8)", "withheld"]


def test_a_small_cohort_is_left_out_with_its_diagnoses():
    table = TABLE.assign(site=["A"] * 59 + ["B"], truth=[*TABLE["truth"][:59], "thymus"])
    published, _ = gated(table, cohort="site", pass_marks={"accuracy": 0.5})
    assert [each.name for each in published.cohorts] == ["A"] and len(published.pass_marks) == 1
    assert published.reading.flow[-1].title == "Left out, in a cohort of under 5 patients"
    assert (published.size.cases, "thymus" in str(characteristics(published))) == (59, False)
    assert published.classes[-1] == "(withheld label 1)"
    report = Report.of(published)
    said = " ".join(each.text(report) for each in statements(report))
    assert "1 cohort of under 5 patients is withheld (1 case)." in said
    assert "Not judged here, as being about a group that is withheld: 1 pass mark." in said


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"min_patients": 31}, "Every cohort"),
        ({"target_mix": "D"}, "The cohort of target_mix"),
        ({"where": "site!=A", "min_patients": 24}, "Every cohort"),
    ],
)
def test_a_report_that_rests_on_a_small_cohort_is_refused(options, cause):
    with pytest.raises(InputError, match=f"{cause} has under .* lower min_patients"):
        gated(TABLE.assign(site=SITES), cohort="site", **options)


def test_so_is_one_whose_winner_was_chosen_in_a_small_cohort():
    table = TABLE.assign(site=["pilot"] * 20 + ["test"] * 40)
    options = {"models": {"m1": "predicted", "m2": "other"}, "select_by": "accuracy", "min_patients": 21}
    with pytest.raises(InputError, match="The tuning cohort has under 21"):
        gated(table.assign(other="lung"), cohort="site", **options)


def test_a_reader_may_have_read_too_few_of_a_subgroup():
    table = with_readers(TABLE, [0.7, 0.7]).assign(site=["A"] * 30 + ["B"] * 30)
    table.loc[34:, "dr0"] = None
    published, _ = gated(table, readers=["dr0", "dr1"], by="site")
    rows = published.estimates.frame().query("group == 'site=B'")
    assert {"model", "Reader 2"} <= set(rows["rater"]) and "Reader 1" not in {*rows["rater"], *rows["versus"]}
    assert "Results of Reader 1 that rest on under 5 patients are withheld in 1 subgroup." in said_in(
        published, "subgroups"
    )


def test_a_measure_may_apply_to_too_few_of_a_subgroup():
    table = simulated(SIZE).assign(site=["A"] * 30 + ["B"] * 30)
    table.loc[33:, COLUMNS] = np.nan
    published, disclosure = gated(table, by="site", metrics=["accuracy", "brier"])
    assert set(published.estimates.frame().query("group == 'site=B'")["metric"]) == {"accuracy"}
    assert [each.text for each in disclosure.withheld] == ["some of model in site=B (3 patients)"]
    assert "Results of the model that rest on under 5 patients are withheld" in said_in(
        published, "subgroups"
    )


def test_no_difference_is_from_a_subgroup_of_which_the_model_had_too_few():
    table = TABLE.assign(site=["A"] * 30 + ["B"] * 30)
    long = pd.concat([table.assign(model="m1"), table[:33].assign(model="m2")])
    rows = gated(long, by="site")[0].estimates.frame()
    assert set(rows.loc[rows["group"] == "site=A - site=B", "rater"]) == {"m1"}


def test_a_fold_of_one_patient_has_neither_name_nor_results():
    published, _ = gated(TABLE.assign(fold=["1", "2"] * 29 + ["1", "Okafor"]))
    assert set(published.estimates.frame()["group"]) == {"", "fold=1", "fold=2"}
    rows = printed(tables_in(published, "runs")["Results of each fold"])
    assert [row[0] for row in rows[:3]] == ["Fold 1", "Fold 2", "Mean of 3 folds"]
    assert "withheld in 1 fold or run" in said_in(published, "runs")


@pytest.mark.parametrize("template", ["tripod", "reader-study", "internal-review"])
def test_a_report_stands_when_every_level_is_withheld(template):
    table = with_readers(TABLE, [0.7, 0.7]).assign(ward=np.arange(SIZE) // 3)
    published, _ = gated(table, readers=["dr0", "dr1"], by="ward", metrics=[], template=template)
    assert build_document(published).blocks
    assert "20 subgroups by ward of under 5 patients are withheld (60 cases)" in said_in(
        published, "subgroups"
    )
