"""A dropped file that may be a correction is asked about, and nothing is written meanwhile."""

import io
import json

import pandas as pd
import pytest

from clineval.app.tasks import JOURNAL_ARCHIVE
from tests.app.client import STEPS
from tests.app.studies import cases, csv, hospital, right, workbook
from tests.app.test_changes_on_disk import FOLDS, PAIRS, lay_out, make_quick
from tests.helpers import COLUMNS, with_runs

# Every call of fold 1 is right now.
FIXED = PAIRS.assign(predicted=PAIRS["predicted"].where(PAIRS.index % 4 != 1, PAIRS["truth"]))
FIXED_FOLD = csv(FIXED[1::4])
IN_FOLDS = PAIRS.index % 4 < 3


@pytest.fixture(autouse=True)
def quick_report(app):
    make_quick(app)


def answer(app, choice, original=None):
    """Send the question's form as the browser would, and return any refusal."""
    form = app.page("files").one(id="correction")
    assert form.one("button", value=choice)
    fields = {field.attributes["name"]: field.attributes["value"] for field in form.all("input")}
    for option in form.all("option"):
        if option.attributes["value"] == original or (not original and "selected" in option.attributes):
            fields["original"] = option.attributes["value"]
    return app.post("files/answer_correction", answer=choice, **fields)


@pytest.mark.parametrize("name", ["fold_1.csv", "fold_1 (2).csv", "fixed.csv", "fixed/fold_1.csv"])
def test_nothing_is_written_until_a_corrected_fold_has_its_answer(app, name):
    app.drop_named(FOLDS)
    app.post("results/list_cases", cell=json.dumps(["colon", "colon"]))
    old = app.write()
    assert app.is_offered("PRIVATE-cases.xlsx")
    assert not app.drop_named({name: FIXED_FOLD})
    assert all(app.page(step).one(id="correction") for step in STEPS)
    assert "First answer the question" in app.post("report/write")
    assert not app.page("results").all(id="headline")
    assert not app.is_offered(f"report/{JOURNAL_ARCHIVE}") and not app.is_offered("PRIVATE-cases.xlsx")

    assert not answer(app, "replace", "folds/fold_1.csv")
    new = app.write()
    assert right(FIXED[IN_FOLDS]) in app.headline and new["results.csv"] != old["results.csv"]
    assert "You replaced folds/fold_1.csv" in app.page("report").one(id="saving-advice").text
    app.drop_named(FOLDS | {"folds/fold_1.csv": FIXED_FOLD})
    assert app.write()["results.csv"] == new["results.csv"] and not app.page("report").all(id="saving-advice")


def test_the_old_file_is_suggested_by_its_name_and_is_otherwise_not_guessed(app):
    app.drop_named(FOLDS | {"folds/fold_10.csv": csv(PAIRS[3::4])})
    app.drop_named({"fixed.csv": FIXED_FOLD})
    assert answer(app, "replace") == "Choose the old file that fixed.csv replaces."
    answer(app, "discard")
    app.drop_named({"fold_10_new.csv": csv(PAIRS[3:100:4])})
    assert app.page("files").one(id="correction").one("select").chosen == "folds/fold_10.csv"


@pytest.mark.parametrize(
    ("choice", "rows"), [("add", PAIRS), ("discard", PAIRS[IN_FOLDS])], ids=["add", "out"]
)
def test_a_further_fold_is_added_or_left_out(app, choice, rows):
    app.drop_named(FOLDS)
    app.drop_named({"fold_3.csv": csv(PAIRS[3::4])})
    assert not answer(app, choice)
    assert right(rows) in app.headline and "results.csv" in app.write()
    app.post("common/undo")
    assert "First answer the question" in app.post("report/write")


def test_each_of_several_files_needs_its_answer(app):
    app.drop_named({"fold_0.csv": csv(PAIRS[0::4])})
    app.drop_named({f"fold_{fold}.csv": csv(PAIRS[fold::4]) for fold in (1, 2, 3)})
    answer(app, "add")
    assert "question about fold_2.csv" in app.post("report/write")
    assert "answered already" in app.post("files/answer_correction", file="fold_1.csv", answer="discard")
    answer(app, "add_all")
    assert right(PAIRS) in app.headline


@pytest.mark.parametrize(
    "files",
    [
        {"final.csv": csv(FIXED)},
        {"final.csv": csv(FIXED.assign(checked="yes", by="AB", on="Monday"))},
        {"cases.xlsx": workbook(Cases=FIXED)},
        {"final/a_1.csv": csv(FIXED[:60]), "final/a_2.csv": csv(FIXED[60:])},
    ],
    ids=["new name", "new columns", "new format", "folder"],
)
def test_a_table_under_a_new_name_takes_the_old_ones_place_in_the_study_file(app, files):
    app.drop(cases__csv=csv(PAIRS))
    app.drop_named(files)
    assert "replace cases.csv ?" in app.page("report").one(id="correction").text
    assert not answer(app, "replace")
    assert right(FIXED) in app.headline
    assert app.save_study()["table"] == next(iter(files)).partition("/")[0]
    assert len(app.page("files").all("select", name="use")) == 1


def test_a_corrected_workbook_keeps_its_uses_and_settings(app):
    table, files = hospital()
    app.drop_named(files)
    app.post("labels/set_codes", target="table", sheet="diagnoses.xlsx#Codes")
    app.post("files/change_setting", file="diagnoses.xlsx", setting="sheet", value="Cases")
    sheets = pd.read_excel(io.BytesIO(files["diagnoses.xlsx"]), sheet_name=None, engine="openpyxl")
    table = table.assign(truth=[*table["predicted"][:30], *table["truth"][30:]])
    sheets["Cases"]["Final diagnosis"] = table["truth"]
    app.drop_named({"reviewed.xlsx": workbook(**sheets)})
    assert not answer(app, "replace")
    assert right(table) in app.headline
    assert app.save_study()["sheet"] == {"reviewed.xlsx": "Cases"} and "diagnoses" not in str(
        app.save_study()["codes"]
    )


def test_a_run_keeps_its_number_although_all_the_files_have_one_name(app):
    runs = with_runs(cases()[[*COLUMNS, "truth", "predicted"]], runs=4).groupby("run")
    *files, other = [csv(rows.drop(columns="run")) for _, rows in runs]
    folder = {f"out/seed{run}/preds.csv": text for run, text in enumerate(files)}
    app.drop_named(folder | {"out/seed1/preds.csv": other})
    expected = app.write()["results.csv"]
    app.drop_named(folder)
    app.drop(preds__csv=other)
    assert not answer(app, "replace", "out/seed1/preds.csv")
    assert app.write()["results.csv"] == expected


def test_a_correction_that_fits_the_studys_pattern_is_not_counted_twice(app):
    folds = {name.removeprefix("folds/"): text for name, text in FOLDS.items()}
    app.drop_named(folds | {"study.toml": 'table = "fold_*.csv"\nreplicates = 20'})
    app.drop_named({"fold_1_fixed.csv": FIXED_FOLD})
    assert not answer(app, "replace")
    assert right(FIXED[IN_FOLDS]) in app.headline


def test_a_study_file_does_not_pass_over_the_question(app):
    app.drop_named(FOLDS)
    study_file = app.download("study.toml")
    app.drop_named({"study.toml": study_file, "fold_1.csv": FIXED_FOLD})
    app.drop_named({"study.toml": study_file})
    assert "First answer the question" in app.post("report/write")
    assert not answer(app, "replace")
    assert right(FIXED[IN_FOLDS]) in app.headline


def test_a_file_that_the_study_still_needs_is_not_asked_about(app):
    app.drop(study__toml='table = ["a.csv", "b.csv"]\nreplicates = 20', a__csv=csv(PAIRS[:60]))
    app.drop(b__csv=csv(PAIRS[60:]))
    assert right(PAIRS) in app.headline


def test_a_fold_in_another_format_is_refused_and_still_waits(app):
    app.drop_named(FOLDS)
    app.drop(fold_1__xlsx=workbook(Fold=FIXED[1::4]))
    assert "save fold_1.xlsx as .csv" in answer(app, "replace")
    assert "First answer the question" in app.post("report/write")


def test_a_folder_from_the_command_line_is_corrected_by_the_user_alone(app, tmp_path):
    lay_out(tmp_path, FOLDS)
    app.start_with(tmp_path / "folds")
    make_quick(app)
    app.drop(fold_1__csv=FIXED_FOLD)
    assert "never changes your files" in answer(app, "replace")
    assert (tmp_path / "folds/fold_1.csv").read_bytes() == FOLDS["folds/fold_1.csv"].encode()
    assert "First answer the question" in app.post("report/write")
    lay_out(tmp_path, {"folds/fold_1.csv": FIXED_FOLD})
    app.write()
    assert right(FIXED[IN_FOLDS]) in app.headline


def test_a_table_from_the_command_line_is_replaced_by_a_dropped_one(app, tmp_path):
    lay_out(tmp_path, {"cases.csv": csv(PAIRS)})
    app.start_with(tmp_path / "cases.csv")
    app.drop(final__csv=csv(FIXED))
    assert not answer(app, "replace")
    assert right(FIXED) in app.headline and app.save_study()["table"] == "final.csv"
    assert (tmp_path / "cases.csv").read_bytes() == csv(PAIRS).encode()


@pytest.mark.parametrize("start", ["dropped", "command line"])
def test_one_of_several_loose_runs_is_replaced(app, tmp_path, start):
    runs = with_runs(cases()[[*COLUMNS, "truth", "predicted"]], runs=4).groupby("run")
    *files, other = [csv(rows.drop(columns="run")) for _, rows in runs]
    named = {f"seed{run}.csv": text for run, text in enumerate(files)}
    app.drop_named(named | {"seed1.csv": other})
    expected = app.write()["results.csv"]
    if start == "dropped":
        app.drop_named(named)
        app.drop(rerun__csv=other)
        assert not answer(app, "replace", "seed1.csv")
    else:
        lay_out(tmp_path, named)
        app.post("files/start_again")
        app.start_with(*(tmp_path / name for name in named))
        make_quick(app)
        app.drop(seed1__csv=other)
    assert app.write()["results.csv"] == expected
