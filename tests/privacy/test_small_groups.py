"""No published result describes under five patients, and what is left out is counted."""

import numpy as np
import pandas as pd
import pytest

import clineval
from clineval.core.errors import InputError
from clineval.questions.verdict.results import PassMark
from clineval.report.blocks import Paragraph
from clineval.report.findings import collect_statements
from clineval.report.report import Report
from clineval.report.sections import build_section
from tests.document.building import build_document, printed, tables_in
from tests.helpers import COLUMNS, gated, simulated, with_readers

SIZE = 60
TABLE = simulated(SIZE)[["truth", "predicted", "patient"]]
SITES = ["A"] * 30 + ["B"] * 23 + ["C"] * 4 + ["D"] * 3
KEYS = ["group", "view", "rater", "versus", "metric", "label"]


def said_in(published, section):
    return " ".join(
        each.text
        for each in build_section(section, Report.from_results(published))
        if isinstance(each, Paragraph)
    )


def characteristics(published):
    return printed(tables_in(published, "participants")["Characteristics of the cases"])[2:]


def test_the_file_is_the_part_of_tidy_that_is_about_enough_patients(tmp_path):
    result = clineval.evaluate(
        TABLE.assign(site=SITES), by="site", replicates=20, formats=[], publish="kidney"
    )
    own, sent = (
        result.tidy(),
        pd.read_csv(result.report(tmp_path) / "results.csv", keep_default_na=False, dtype=str),
    )
    assert set(sent.loc[sent["view"] == "standard", "group"]) == {""}  # only a report computes these
    sent = sent[sent["view"] != "standard"]
    is_small = own["group"].str.contains("site=[CD]")
    assert is_small.any() and sent[KEYS].equals(own.loc[~is_small, KEYS].reset_index(drop=True))
    np.testing.assert_array_equal(
        sent["conf_low"].replace("", "nan").map(float), own.loc[~is_small, "conf_low"]
    )
    assert "site=C" not in (tmp_path / "record.json").read_text()
    assert "site=C" not in (result.report(tmp_path, min_patients=4) / "results.csv").read_text(), "it hides D"
    lowered = (result.report(tmp_path, min_patients=3) / "results.csv").read_text()
    assert "site=(withheld level 2)" in lowered and "site=D" not in lowered, "a rare level may be a remark"
    assert "site=D" in (result.report(tmp_path, min_patients=3, publish="D") / "results.csv").read_text()


def test_small_subgroups_are_counted():
    published, _ = gated(TABLE.assign(site=SITES), by="site")
    assert said_in(published, "subgroups").startswith(
        "Two subgroups by site of fewer than 5 patients are withheld (7 cases)."
    )
    assert characteristics(published)[:3] == [
        ["A", "30 (50.0%)"],
        ["B", "23 (38.3%)"],
        ["Withheld levels together", "7 (11.7%)"],
    ]


def test_patients_count_and_not_their_slides():
    table = TABLE.assign(site=["A"] * 50 + ["B"] * 10, patient=[*range(50), *[50, 51] * 5])
    assert set(gated(table, by="site")[0].estimates.to_frame()["group"]) == {"", "site=(all)"}


def test_a_level_may_be_small_in_one_cohort_alone():
    table = TABLE.assign(site=["A"] * 30 + ["B"] * 30, sex=["F", "M"] * 15 + ["F"] * 27 + ["M", "M", None])
    assert characteristics(gated(table, cohort="site", characteristics="sex")[0])[:4] == [
        ["F", "15 (50.0%)", "withheld"],
        ["M", "15 (50.0%)", "withheld"],
        ["(missing)", "0 (0.0%)", "1 (3.3%)"],
        ["Withheld levels together", "0 (0.0%)", "29 (96.7%)"],
    ]


def test_quartiles_need_five_patients_with_a_value():
    table = TABLE.assign(site=["A"] * 30 + ["B"] * 30, age=[*range(41, 71), 97, 33, 52, 64, *[None] * 26])
    rows = characteristics(gated(table, cohort="site", characteristics="age")[0])
    assert rows[0] == ["Median (IQR)", "55.5 (48.2, 62.8)", "withheld"]


def test_a_small_cohort_is_left_out_with_its_diagnoses():
    table = TABLE.assign(site=["A"] * 59 + ["B"], truth=[*TABLE["truth"][:59], "thymus"])
    published, _ = gated(table, cohort="site", pass_marks={"accuracy": 0.5}, publish="kidney")
    assert [each.name for each in published.cohorts] == ["A"] and len(published.get_outputs(PassMark)) == 1
    assert published.reading.flow[-1].title == "Left out, in a cohort of under 5 patients"
    assert (published.size.cases, "thymus" in str(characteristics(published))) == (59, False)
    assert published.classes[-1] == "(withheld label 1)"
    report = Report.from_results(published)
    said = " ".join(each.render(report) for each in collect_statements(report))
    assert "One cohort of fewer than 5 patients is withheld (1 case)." in said
    assert "One pass mark on a withheld group cannot be shown here." in said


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
    rows = published.estimates.to_frame().query("group == 'site=B'")
    assert {"model", "Reader 2"} <= set(rows["rater"]) and "Reader 1" not in {*rows["rater"], *rows["versus"]}
    assert "readers" not in {*rows["rater"], *rows["versus"]}, "their mean would give Reader 1's away"
    assert "Reader 1" not in set(published.estimates.to_frame().query("group == 'site=A'")["rater"])
    assert "Results of Reader 1 are withheld in 2 subgroups, so that no group of fewer than 5" in said_in(
        published, "subgroups"
    )


def test_a_measure_may_apply_to_too_few_of_a_subgroup():
    table = simulated(SIZE).assign(site=["A"] * 30 + ["B"] * 30)
    table.loc[33:, COLUMNS] = np.nan
    published, disclosure = gated(table, by="site", metrics=["accuracy", "brier"])
    rows = published.estimates.to_frame()
    assert set(rows.loc[rows["metric"] == "brier", "group"]) == {""}
    assert {"site=A", "site=B"} <= set(rows.loc[rows["metric"] == "accuracy", "group"])
    assert [each.text for each in disclosure.withheld] == [
        "model in site=B (3 patients)",
        "model in site=A (30 patients)",
    ]
    assert "Results of the model are withheld in 2 subgroups" in said_in(published, "subgroups")


def test_no_difference_is_from_a_subgroup_of_which_the_model_had_too_few():
    table = TABLE.assign(site=["A"] * 30 + ["B"] * 30)
    long = pd.concat([table.assign(model="m1"), table[:33].assign(model="m2")])
    rows = gated(long, by="site", publish="m1 | m2")[0].estimates.to_frame()
    assert set(rows.loc[rows["group"] == "site=A - site=B", "rater"]) == {"m1"}


def test_a_fold_of_one_patient_has_neither_name_nor_results_and_takes_the_next_smallest_with_it():
    published, _ = gated(TABLE.assign(fold=["1", "2"] * 29 + ["1", "Okafor"]))
    assert set(published.estimates.to_frame()["group"]) == {"", "fold=1"}
    rows = printed(tables_in(published, "runs")["Results of each fold"])
    assert [row[0] for row in rows] == ["Fold 1", "Pooled"], "the mean and range of folds would give it away"
    assert "withheld in 2 folds or runs, so that no group of fewer than 5" in said_in(published, "runs")


def test_the_one_patient_over_90_cannot_be_had_by_subtraction():
    table = TABLE.assign(age=[95, *[40] * 19, *[70] * 40], hiv=["Positive"] * 2 + ["Negative"] * 58)
    published, _ = gated(table, by="age:50,90", characteristics="hiv")
    rows = published.estimates.to_frame().set_index("group")
    assert set(rows.index) == {"", "age group=50 to <90", "age group=(all)"}
    assert np.isnan(rows.loc["age group=(all)", "estimate"]), "the test compared a group that is withheld"
    assert {place.group.name for place in published.matrices} == {"", "50 to <90"}
    assert [row for row in characteristics(published) if len(row) == 2][:3] == [
        ["50 to <90", "40 (66.7%)"],
        ["Withheld levels together", "20 (33.3%)"],
        ["Withheld levels together", "60 (100.0%)"],
    ]
    assert said_in(published, "subgroups").startswith(
        "Two subgroups by age group are withheld (20 cases), so that no group of fewer than 5 patients can "
        "be derived by subtraction."
    )


def test_a_few_blanks_keep_their_count_but_have_no_results_by_subtraction():
    published, _ = gated(TABLE.assign(sex=["F"] * 30 + ["M"] * 28 + [None] * 2), by="sex")
    assert characteristics(published)[:3] == [
        ["F", "30 (50.0%)"],
        ["M", "28 (46.7%)"],
        ["(missing)", "2 (3.3%)"],
    ]
    assert shown_groups(published) == {"sex=F"}


def shown_groups(published):
    groups = published.estimates.to_frame()["group"]
    return {group for group in groups if group and " - " not in group and "(all)" not in group}


@pytest.mark.parametrize(
    ("second", "shown"),
    [
        (["x"] * 21 + ["y"] * 39, set()),  # x is A and one patient
        (["x"] * 41 + ["y"] * 19, set()),  # x is A, B and one patient
        (["x"] * 20 + ["y"] * 40, {"ward=x", "ward=y"}),
        (["x"] * 25 + ["y"] * 35, {"ward=x", "ward=y"}),
    ],
)
def test_two_columns_that_differ_by_a_few_patients(second, shown):
    table = TABLE.assign(site=["A"] * 20 + ["B"] * 20 + ["C"] * 20, ward=second)
    assert shown_groups(gated(table, by=["site", "ward"])[0]) == {"site=A", "site=B", "site=C"} | shown


@pytest.mark.parametrize(("needles", "is_shown"), [(17, False), (14, True)])
def test_three_columns_that_leave_a_few_patients(needles, is_shown):
    rows = np.arange(SIZE)
    table = TABLE.assign(
        site=np.where(rows < 40, "A", "B"),
        scanner=np.where(rows < 20, "X", "Y"),
        sample=np.where((rows >= 20) & (rows < 20 + needles), "needle", "excision"),
    )
    shown = shown_groups(gated(table, by=["site", "scanner", "sample"])[0])
    assert {"site=A", "scanner=X"} <= shown and ("sample=needle" in shown) == is_shown


def test_a_fold_that_differs_from_a_subgroup_by_one_patient():
    table = TABLE.assign(site=np.repeat(list("ABC"), 20), fold=np.repeat([1, 2, 3], [21, 19, 20]))
    assert shown_groups(gated(table, by="site")[0]) == {"site=A", "site=B", "site=C", "fold=3"}


def test_a_doctor_of_two_patients_is_not_all_that_the_compared_doctors_leave():
    doctors = ["Novak"] * 50 + ["Okafor"] * 45 + ["Rossi"] * 43 + ["Sato"] * 2
    table = simulated(140).assign(doctor=doctors)
    table.loc[::3, "truth"] = None
    published, _ = gated(table, referred_by="doctor", metrics=[])
    assert list(published.estimates.to_frame().query("metric == 'referral_rate'")["group"]) == [""]
    assert "Results of single doctors are withheld" in said_in(published, "referrals")
    assert build_document(published).blocks
    rest, _ = gated(table, referred_by="doctor", where="doctor!=Sato")
    assert len(rest.estimates.to_frame().query("metric == 'referral_rate'")) == 4
    strict, _ = gated(table, referred_by="doctor", where="doctor!=Sato", min_patients=44, metrics=[])
    assert strict.estimates.to_frame().query("'doctors' in rater or 'doctors' in versus").empty
    assert build_document(strict).blocks


@pytest.mark.parametrize("template", ["tripod", "reader-study", "internal-review"])
def test_a_report_stands_when_every_level_is_withheld(template):
    table = with_readers(TABLE, [0.7, 0.7]).assign(ward=np.arange(SIZE) // 3)
    published, _ = gated(table, readers=["dr0", "dr1"], by="ward", metrics=[], template=template)
    assert build_document(published).blocks
    assert "Twenty subgroups by ward of fewer than 5 patients are withheld (60 cases)" in said_in(
        published, "subgroups"
    )
