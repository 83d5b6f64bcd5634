"""What the page shows, against pandas and scikit-learn, and what it gives to download."""

import io
import json
import threading

import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import balanced_accuracy_score
from statsmodels.stats.proportion import proportion_confint

import clineval
from clineval.app import tasks
from clineval.app.tasks import JOURNAL_ARCHIVE, PRIVATE_ARCHIVE
from clineval.cli import main
from tests.app.studies import cases, csv, hospital, right
from tests.helpers import COLUMNS, with_runs

TABLE = cases(240)
LEEDS = TABLE[TABLE["town"] == "Leeds"]


@pytest.fixture
def study(app):
    app.drop(cases__csv=csv(TABLE))
    for column, role in {"Okafor": "readers", "Lindqvist": "readers", "town": "cohort", "sex": "by"}.items():
        app.set_role(column, role)
    return app


def read_counts(page):
    """Return the count in each cell that can be clicked."""
    buttons = page.one(id="matrix").one("tbody").all("button")
    cells = {tuple(json.loads(button.attributes["value"])): button.text for button in buttons}
    return {cell: int(text) for cell, text in cells.items() if cell[1] is not None}


def list_cases(app, truth=None, call=None):
    app.post("results/list_cases", cell=json.dumps([truth, call]))
    titles, *rows = app.page("results").one(id="cases").rows
    return pd.DataFrame(rows, columns=titles)


def export_cases(app):
    return pd.read_excel(io.BytesIO(app.download("PRIVATE-cases.xlsx")), engine="openpyxl")


@pytest.mark.parametrize(
    ("menus", "rows", "call"),
    [
        ({}, LEEDS, "predicted"),
        ({"cohort": "York"}, TABLE[TABLE["town"] == "York"], "predicted"),
        ({"rater": "Reader 2"}, LEEDS, "Lindqvist"),
        ({"rater": "Reader 1", "subgroup": '["sex", "M"]'}, LEEDS[LEEDS["sex"] == "M"], "Okafor"),
    ],
)
def test_the_menus_switch_matrix_estimates_and_cases(study, menus, rows, call):
    study.post("results/choose", **menus)
    page = study.page("results")
    assert read_counts(page) == rows.groupby(["truth", call]).size().to_dict()
    headline = page.one(id="headline").text
    low, high = proportion_confint((rows["truth"] == rows[call]).sum(), len(rows), method="beta")
    assert (
        f"{right(rows, call)} {(rows['truth'] == rows[call]).mean():.3f} ({low:.3f}, {high:.3f})" in headline
    )
    assert f"{balanced_accuracy_score(rows['truth'], rows[call]):.3f} (" in headline
    lung = rows[rows["truth"] == "lung"]
    assert ["lung", right(lung, call)] in [row[:2] for row in page.one(id="classes").rows]
    assert set(list_cases(study, "lung", "lung")["Case"]) == set(lung[lung[call] == "lung"]["slide_id"])


def check_same_numbers(results, at_least):
    shared = [(row, results.full.estimates.get_related(row)) for row in results.with_intervals.estimates]
    pairs = [(early, late) for early, late in shared if late and late.is_defined]
    assert len(pairs) > at_least
    for early, late in pairs:
        assert early[2:5] == pytest.approx(late[2:5], abs=1e-9, nan_ok=True), early.key
        assert results.without_intervals.estimates.get_related(early).estimate == early.estimate


def test_the_first_numbers_are_those_of_the_report(study):
    study.wait()
    check_same_numbers(study.workspace.results, 500)


def test_the_model_that_is_chosen_leads_from_the_start(app):
    app.drop(cases__csv=csv(TABLE))
    for column, role in {"Okafor": "predicted:", "town": "cohort"}.items():
        app.set_role(column, role)
    app.set_option("tune_on", "York")
    app.set_option("select_by", "accuracy")
    york = TABLE[TABLE["town"] == "York"]
    assert (york["Okafor"] == york["truth"]).sum() > (york["predicted"] == york["truth"]).sum()
    page = app.page("results")
    assert (page.one("select", name="rater").chosen, page.one("select", name="cohort").chosen) == (
        "Model 2",
        "Cohort Leeds",
    )
    assert (
        app.workspace.results.without_intervals.cohorts[0].lead
        == app.workspace.results.full.lock.model
        == "Model 2"
    )
    check_same_numbers(app.workspace.results, 300)
    app.post("results/choose", cohort="York")
    assert "is not a test" in app.page("results").one(id="matrix").text


def test_estimates_come_first_and_the_rest_can_be_cancelled(app, monkeypatch):
    first_look, waiting, go = tasks.analyse_first_look, threading.Event(), threading.Event()

    def held_up(*given, resample):
        if resample:
            waiting.set()
            go.wait(30)
        return first_look(*given, resample=resample)

    monkeypatch.setattr(tasks, "analyse_first_look", held_up)
    app.drop(cases__csv=csv(TABLE))
    assert waiting.wait(30)
    estimate = f"{balanced_accuracy_score(TABLE['truth'], TABLE['predicted']):.3f}"
    page = app.page("results", wait=False)
    assert estimate in page.one(id="headline").rows[2] and sum(read_counts(page).values()) == 240
    assert "still to come" in page.text and page.all("progress")
    app.post("common/cancel")
    go.set()
    assert "Some intervals are missing" in app.page("results").text
    app.post("common/resume")
    page = app.page("results")
    assert f"{estimate} (" in page.one(id="headline").text and "Some intervals" not in page.text


def test_a_title_or_a_viewer_starts_no_new_analysis(study):
    study.wait()
    before = study.workspace.results.full
    study.set_option("title", "Ours")
    study.set_option("style", "lancet")
    study.post("results/set_viewer", value="https://viewer.example/{slide_id}")
    assert "0·" in study.page("results").one(id="headline").text
    assert study.workspace.results.full is before


def test_the_slider_has_accuracy_and_share_at_each_cut_off(study):
    study.post("results/choose", subgroup='["sex", "F"]')
    card = study.page("results").one(id="cut-off")
    steps = {step[0]: step for step in json.loads(card.one(id="slider").attributes["data-steps"])}
    women = LEEDS[LEEDS["sex"] == "F"]
    for cut_off in (0.5, 0.8):
        sure = women[women[COLUMNS].max(axis=1) >= cut_off]
        assert steps[str(cut_off)][2::2] == [f"{len(sure)}/{len(women)}", right(sure)]
    assert "needs testing on new cases" in card.text


def test_a_class_lists_its_most_confident_errors_first(study):
    breast = LEEDS[(LEEDS["truth"] == "breast") | (LEEDS["predicted"] == "breast")]
    breast = breast.assign(right=breast["truth"] == breast["predicted"], top=breast[COLUMNS].max(axis=1))
    breast = breast.sort_values(["right", "top"], ascending=[True, False])
    shown = list_cases(study, "breast")
    assert list(shown["Case"]) == list(breast["slide_id"])
    assert list(shown["Probability of the call"]) == [f"{top:.3f}" for top in breast["top"]]
    assert list(shown["Lindqvist"]) == list(breast["Lindqvist"])
    assert [image.attributes["alt"] for image in study.page("results").one(id="classes").all("img")]
    assert list(export_cases(study)["Call of Okafor"]) == list(breast["Okafor"])


def test_a_characteristic_is_not_taken_for_a_call_or_a_confidence_by_its_name(app):
    table = TABLE[["slide_id", "truth", "predicted"]].assign(
        **{"Call of the GP": TABLE["sex"], "Confidence": TABLE["age"]}
    )
    app.drop(cases__csv=csv(table))
    for column in ("Call of the GP", "Confidence"):
        app.set_role(column, "characteristics")
    wrong = table[table["truth"] != table["predicted"]]
    assert list(list_cases(app)["Call of the GP"]) == list(wrong["Call of the GP"])[:50]
    assert list(export_cases(app)["Case"]) == list(wrong["slide_id"])


def test_the_export_has_every_page_of_the_list(app):
    app.drop(cases__csv=csv(table := cases(600)))
    wrong = table[table["truth"] != table["predicted"]]
    assert len(wrong) > 50 and len(list_cases(app)) == 50
    assert set(export_cases(app)["Case"]) == set(wrong["slide_id"])


def test_cases_with_no_answer_have_their_cell(study):
    study.set_option("min_confidence", "0.6")
    unsure = LEEDS[(LEEDS[COLUMNS].max(axis=1) < 0.6) & (LEEDS["truth"] == "lung")]
    assert read_counts(study.page("results"))["lung", ""] == len(unsure)
    assert set(list_cases(study, "lung", "")["Case"]) == set(unsure["slide_id"])


def test_a_model_with_runs_lists_the_calls_of_each(app):
    runs = with_runs(TABLE[[*COLUMNS, "truth", "predicted"]])
    app.drop(runs__csv=csv(runs))
    list_cases(app)
    wrong = runs[runs[COLUMNS].idxmax(axis=1) != "p_" + runs["truth"]]
    assert sorted(map(tuple, export_cases(app)[["Case", "Run"]].to_numpy())) == sorted(
        map(tuple, wrong[["case", "run"]].to_numpy())
    )


def test_a_combined_case_links_to_each_of_its_slides(app):
    table = pd.DataFrame(
        {
            "patient": list("aabc"),
            "slide_id": ["a/1", "a 2&x=#", "b1", "c1"],
            "truth": list("xxyy"),
            "predicted": list("yyyx"),
        }
    )
    app.drop(cases__csv=csv(table))
    app.set_option("unit", "patient")
    assert 'no column "slide"' in app.post("results/set_viewer", value="https://viewer.example/?id={slide}")
    app.post("results/set_viewer", value="https://viewer.example/?id={slide_id}")
    assert list(list_cases(app, "x", "y")["Case"]) == ["a/1; a 2&x=#"]
    assert [
        link.attributes["href"] for link in app.page("results").one(id="cases").one("tbody").all("a")
    ] == [
        "https://viewer.example/?id=a%2F1",
        "https://viewer.example/?id=a%202%26x%3D%23",
    ]


@pytest.mark.parametrize(
    "pattern",
    [
        "javascript:alert(1)//{a}",
        "file:///{a}",
        "{a}",
        "https://{a}/x",
        "https://ok.example{a}",
        "https://a@b/{a}",
        "https://x/",
    ],
)
def test_a_viewer_is_a_web_address_whose_host_no_cell_chooses(pattern):
    with pytest.raises(clineval.InputError, match="viewer must start with http"):
        clineval.evaluate(truth=list("ab"), predicted=list("ab"), viewer=pattern)


def test_a_study_of_agreement_has_its_table(app):
    app.drop(cases__csv=csv(TABLE[["Okafor", "Lindqvist"]].set_axis(["reader_1", "reader_2"], axis=1)))
    agreed = (TABLE["Okafor"] == TABLE["Lindqvist"]).mean()
    assert f"{agreed:.3f}" in app.page("results").one(id="headline").text


def test_each_section_of_the_appendix_can_be_shown(study):
    menu = study.page("results").one("select", name="section").all("option")[1:]
    assert len(menu) > 6
    for section in menu:
        study.post("results/choose", section=section.attributes["value"])
        card = study.page("results").one(id="appendix")
        assert card.all("table") or card.all("img") or len(card.all("p")) > 1, section.text


def test_the_package_and_the_study_file(app, tmp_path):
    table, files = hospital()
    app.drop_named(files)
    app.post("labels/set_codes", target="table", sheet="diagnoses.xlsx#Codes")
    app.set_option("title", "Origin of metastases")
    app.set_option("formats", ["xlsx", "text", "pdf"])
    app.post("results/set_viewer", value="https://viewer.example/{slide_id}")
    app.post("report/answer", row="5a", text="Consecutive biopsies.", manuscript="p. 4")
    assert "Answered" in app.page("report").one(id="item-5a").text
    app.post("report/write")
    assert "Classes: colon" in app.page("report").text
    public, private = app.unzip(JOURNAL_ARCHIVE), app.unzip(PRIVATE_ARCHIVE)
    assert {"appendix.pdf", "results.csv"} <= public.keys() and not any("private" in name for name in public)
    assert all(name.startswith("private/") for name in private)
    errors = pd.read_excel(io.BytesIO(private["private/errors.xlsx"]), engine="openpyxl")
    assert list(errors["Viewer"]) == list("https://viewer.example/" + errors["Case"] + "_A1_HE")
    sheets = pd.read_excel(io.BytesIO(public["tables.xlsx"]), sheet_name=None, engine="openpyxl")
    text = " ".join([*(sheet.to_csv() for sheet in sheets.values()), public["record.json"].decode()])
    assert "Consecutive biopsies." in text
    assert not any(
        secret in text for secret in ("Okafor", "MRN7", "S24-1", "viewer.example", "private to the page")
    )

    study_file = app.download("study.toml")
    assert private["private/study.toml"] == study_file
    for name, content in (files | {"study.toml": study_file}).items():
        (tmp_path / name).write_bytes(content)
    done = CliRunner().invoke(main, ["report", str(tmp_path / "study.toml"), "-o", str(tmp_path / "again")])
    assert done.exit_code == 0 and right(table) in done.output
    assert (tmp_path / "again" / "results.csv").read_bytes() == public["results.csv"]

    app.set_option("title", "Another title")
    assert app.http.get(f"/report/{JOURNAL_ARCHIVE}").status_code == 404


def test_a_report_that_the_gate_refuses_says_why(study):
    study.set_option("min_patients", "1000")
    study.post("report/write")
    assert "The report was not written." in study.page("report").text
