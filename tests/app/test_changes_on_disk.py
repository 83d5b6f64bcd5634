"""Files that were named on the command line are followed, and a saved study file goes with its project."""

import hashlib
import io
import json
import os
import shutil

import pandas as pd
import pytest
from click.testing import CliRunner

import clineval
from clineval.app import reading
from clineval.app.tasks import JOURNAL_ARCHIVE, PRIVATE_ARCHIVE
from clineval.cli import main
from tests.app.studies import cases, csv, right
from tests.helpers import CLASSES, COLUMNS

TABLE = cases()
PAIRS = TABLE[["slide_id", "truth", "predicted"]]
CORRECTED = PAIRS.assign(truth=PAIRS["truth"].to_numpy()[::-1])  # of the same size as a file
QUICK = 'replicates = 20\nformats = ["text"]\n'


def lay_out(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8", newline="")


def report_from_the_command(study_file, out):
    done = CliRunner().invoke(main, ["report", str(study_file), "-o", str(out)])
    assert done.exit_code == 0, done.output
    return {name: (out / name).read_bytes() for name in ("results.csv", "abstract.txt")}


def make_quick(app):
    app.set_option("replicates", "20")
    app.set_option("formats", ["text"])


def read_export(content):
    return csv(pd.read_excel(io.BytesIO(content), engine="openpyxl"))


@pytest.fixture
def table(app, tmp_path):
    """The path of a table with which the page was started."""
    lay_out(tmp_path, {"project/cases.csv": csv(PAIRS)})
    app.start_with(tmp_path / "project/cases.csv")
    make_quick(app)
    return tmp_path / "project/cases.csv"


@pytest.fixture
def study(app, table):
    """The path of a study file with which the page was started."""
    lay_out(table.parent, {"study.toml": f'table = "cases.csv"\n{QUICK}'})
    app.start_with(table.with_name("study.toml"))
    return table.with_name("study.toml")


def test_the_second_report_has_the_new_numbers_and_the_new_hash(app, table):
    first = app.write()
    lay_out(table.parent, {"cases.csv": csv(CORRECTED)})
    second = app.write()
    assert second["results.csv"] != first["results.csv"]
    (source,) = json.loads(second["record.json"])["inputs"]
    assert source["sha256"] == hashlib.sha256(table.read_bytes()).hexdigest()
    assert right(CORRECTED) in app.headline
    assert "cases.csv changed on your computer" in app.page("report").one(id="remark").text


def test_a_change_is_analysed_although_an_action_reads_it_first(app, table):
    assert right(PAIRS) in app.headline
    lay_out(table.parent, {"cases.csv": csv(PAIRS[:50])})
    app.post("results/set_viewer", value="https://viewer.example/{slide_id}")
    assert right(PAIRS[:50]) in app.headline


def test_a_change_shows_although_size_and_time_are_the_same(app, table):
    before = table.stat()
    assert right(PAIRS) in app.headline
    lay_out(table.parent, {"cases.csv": csv(CORRECTED)})
    os.utime(table, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert table.stat().st_size == before.st_size
    app.write()
    assert right(CORRECTED) in app.headline


@pytest.mark.parametrize("request_", ["write", "download"])
def test_writing_and_downloading_do_not_trust_the_file_system(app, table, monkeypatch, request_):
    monkeypatch.setattr("clineval.app.file_access.read_status", lambda path: (1,))
    first = app.write()
    lay_out(table.parent, {"cases.csv": csv(CORRECTED)})
    if request_ == "write":
        assert app.write()["results.csv"] != first["results.csv"]
    else:
        assert not app.is_offered(f"report/{JOURNAL_ARCHIVE}")


@pytest.mark.parametrize("archive", [JOURNAL_ARCHIVE, PRIVATE_ARCHIVE])
def test_a_change_withdraws_the_written_report(app, table, archive):
    app.write()
    assert app.is_offered(f"report/{archive}")
    lay_out(table.parent, {"cases.csv": csv(CORRECTED)})
    assert not app.is_offered(f"report/{archive}")
    page = app.page("report")
    assert "is out of date" in page.one(id="remark").text and "Download the package" not in page.text


def test_the_list_of_cases_and_its_export_follow(app, table):
    app.post("results/list_cases", cell=json.dumps(["colon", "colon"]))
    app.page("results")
    corrected = PAIRS.replace({"slide_id": {"S24-": "S25-"}}, regex=True)
    lay_out(table.parent, {"cases.csv": csv(corrected)})
    with app.http.get("/PRIVATE-cases.xlsx") as response:  # the new results may have come by now
        assert response.status_code == 404 or "S24-" not in read_export(response.data)
    listed = app.page("results").one(id="cases").text
    exported = read_export(app.download("PRIVATE-cases.xlsx"))
    assert all("S25-" in text and "S24-" not in text for text in (listed, exported))


def test_the_open_page_is_told_of_a_change(app, table):
    def is_current():
        return app.http.get("/status").json["stamp"] == shown

    shown = app.page("results").one(id="page").attributes["data-stamp"]
    assert is_current()
    lay_out(table.parent, {"cases.csv": csv(CORRECTED[:50])})
    assert not is_current()


def test_saving_the_same_content_again_withdraws_nothing(app, table):
    app.write()
    lay_out(table.parent, {"cases.csv": csv(PAIRS), "notes.csv": "a\n1\n"})
    assert app.is_offered(f"report/{JOURNAL_ARCHIVE}") and not app.page("report").all(id="remark")


def test_a_deleted_table_stops_everything_until_it_is_back(app, table):
    app.write()
    table.unlink()
    assert app.post("report/write")
    assert "does not exist" in app.page("results").text and not app.is_offered(f"report/{JOURNAL_ARCHIVE}")
    lay_out(table.parent, {"cases.csv": csv(CORRECTED)})
    app.page("results")
    assert right(CORRECTED) in app.headline


def test_a_change_in_the_middle_of_the_reading_is_noticed(app, table, monkeypatch):
    def complete_and_change(*given):
        lay_out(table.parent, {"cases.csv": csv(CORRECTED)})
        return complete(*given)

    complete = reading.apply_template
    monkeypatch.setattr(reading, "apply_template", complete_and_change)
    app.set_option("seed", "3")
    app.write()
    assert right(CORRECTED) in app.headline


def test_a_dropped_copy_of_the_table_leaves_it_followed(app, table):
    app.drop(table)
    lay_out(table.parent, {"cases.csv": csv(CORRECTED)})
    app.write()
    assert right(CORRECTED) in app.headline


def test_a_table_that_is_dropped_with_a_study_file_replaces_its_namesake(app, table):
    app.drop(study__toml=f"table = '{table.as_posix()}'\n{QUICK}", cases__csv=csv(CORRECTED))
    assert right(CORRECTED) in app.headline
    assert "You replaced cases.csv on this page only" in app.page("report").one(id="saving-advice").text


def codes(labels):
    return csv(pd.DataFrame({"code": range(5), "label": labels}))


def costs(of_an_error):
    rows = [[0 if truth == call else of_an_error for call in CLASSES] for truth in CLASSES]
    return pd.DataFrame(rows, index=pd.Index(CLASSES, name="truth"), columns=CLASSES).to_csv()


def families(names):
    return csv(pd.DataFrame({"class": CLASSES, "family": list(names)}))


def template(mark):
    return f'format = 1\nsections = ["summary", "verdict"]\n[pass_marks]\naccuracy = {mark}\n'


NUMBERED = PAIRS.assign(
    truth=PAIRS["truth"].map(CLASSES.index), predicted=PAIRS["predicted"].map(CLASSES.index)
)
FOLDS = {f"folds/fold_{fold}.csv": csv(PAIRS[fold::4]) for fold in range(3)}
# For each kind of input: the lines of the study file, the files, and a change. None deletes a file.
INPUTS = {
    "join": (
        'table = "calls.csv"\njoin = "dx/truth.csv"',
        {"calls.csv": csv(PAIRS.drop(columns="truth")), "dx/truth.csv": csv(PAIRS[["slide_id", "truth"]])},
        {"dx/truth.csv": csv(CORRECTED[["slide_id", "truth"]])},
    ),
    "folder gains": ('table = "folds"', FOLDS, {"folds/fold_3.csv": csv(PAIRS[3::4])}),
    "folder changes": ('table = "folds"', FOLDS, {"folds/fold_1.csv": csv(CORRECTED[1::4])}),
    "glob loses": ('table = "folds/*.csv"', FOLDS, {"folds/fold_2.csv": None}),
    "fields gain": ('table = "folds/fold_{fold}.csv"', FOLDS, {"folds/fold_3.csv": csv(PAIRS[3::4])}),
    "costs": ('table = "cases.csv"\ncosts = "costs.csv"', {"costs.csv": costs(1)}, {"costs.csv": costs(5)}),
    "families": (
        'table = "cases.csv"\nfamilies = "families.csv"',
        {"families.csv": families("AABBB")},
        {"families.csv": families("ABABB")},
    ),
    "codes": (
        'table = "cases.csv"\ncodes = "codes.csv"',
        {"cases.csv": csv(NUMBERED), "codes.csv": codes(CLASSES)},
        {"codes.csv": codes(CLASSES[::-1])},
    ),
    "template": (
        'table = "cases.csv"\ntemplate = "ours.toml"',
        {"ours.toml": template(0.3)},
        {"ours.toml": template(0.3).replace("\n[", '\nprimary_metric = "macro_f1"\n[')},
    ),
    "style": (
        'table = "cases.csv"\nstyle = "ours.toml"',
        {"ours.toml": "format = 1\n"},
        {"ours.toml": "format = 1\npercentages = true\n"},
    ),
}


@pytest.mark.parametrize("kind", INPUTS)
def test_every_kind_of_input_is_followed_and_goes_with_a_copy_of_the_project(app, tmp_path, kind):
    lines, files, change = INPUTS[kind]
    project, copy = tmp_path / "project", tmp_path / "copy"
    lay_out(project, {"study.toml": f"{lines}\n{QUICK}", "cases.csv": csv(PAIRS)} | files)
    app.start_with(project / "study.toml")
    first = app.write()
    shutil.copytree(project, copy)
    (copy / "study.toml").write_bytes(app.download("study.toml"))
    for name, text in change.items():
        if text is None:
            (project / name).unlink()
        else:
            lay_out(project, {name: text})
    second = app.write()

    of_the_copy = report_from_the_command(copy / "study.toml", tmp_path / "old")
    of_the_project = report_from_the_command(project / "study.toml", tmp_path / "new")
    assert of_the_copy != of_the_project
    assert of_the_copy.items() <= first.items() and of_the_project.items() <= second.items()


def test_a_templates_checklist_is_followed(app, study):
    checklist = 'format = 1\ntitle = "Ours"\n[[rows]]\nitem = "1"\ntopic = "Stain"\nasks = "Which stain"\n'
    ours = 'format = 1\nsections = ["checklist"]\nchecklists = ["list.toml"]\n'
    lines = study.read_text() + 'template = "ours.toml"\n'
    lay_out(study.parent, {"ours.toml": ours, "list.toml": checklist, "study.toml": lines})
    app.page("report")
    assert not app.problems
    assert "which stain" in app.page("report").text
    lay_out(study.parent, {"list.toml": checklist.replace("Which stain", "Which scanner")})
    app.page("report")
    assert "which scanner" in app.page("report").text


def test_locked_choices_their_patients_and_an_earlier_report_are_followed(app, tmp_path):
    def write_earlier(rows, aim):
        table = rows.assign(cohort="tuning")
        options = {"cohort": "cohort", "tune_on": "tuning", "aim": {"accuracy": aim}, "replicates": 20}
        clineval.evaluate(table, **options).report(tmp_path / "tuning", formats=[])

    def hashes():
        return {
            source["role"]: source["sha256"] for source in json.loads(app.write()["record.json"])["inputs"]
        }

    table = TABLE[[*COLUMNS, "truth", "patient"]]
    write_earlier(table, 0.8)
    lines = f'table = "cases.csv"\nlocked = "tuning"\nearlier = "tuning"\n{QUICK}'
    lay_out(tmp_path, {"cases.csv": csv(table), "study.toml": lines})
    app.start_with(tmp_path / "study.toml")
    assert (app.save_study()["locked"], app.save_study()["earlier"]) == ("tuning", "tuning")
    first = hashes()
    write_earlier(table, 0.9)
    second = hashes()
    assert {role for role in first if first[role] != second[role]} == {"locked choices", "earlier results"}

    for name in ("locked.toml", "results.csv", "record.json", "private/tuning_patients.json"):
        path = tmp_path / "tuning" / name
        content = path.read_bytes()
        path.write_text("damaged")
        assert app.post("report/write"), name
        path.write_bytes(content)
        assert hashes() == second


def test_edits_to_the_study_file_join_those_on_the_page(app, study):
    app.set_option("title", "Typed on the page")
    app.post("report/answer", row="5a", text="From the page.")
    app.write()
    lines = f'table = "new.csv"\nseed = 7\n{QUICK}[checklist]\n"17" = "From the file."\n'
    lay_out(study.parent, {"study.toml": lines, "new.csv": csv(CORRECTED)})
    assert json.loads(app.write()["record.json"])["seed"] == 7
    assert right(CORRECTED) in app.headline
    options = app.save_study()
    assert (options["title"], options["table"]) == ("Typed on the page", "new.csv")
    assert options["checklist"].keys() == {"5a", "17"}
    lay_out(study.parent, {"study.toml": lines.replace("seed = 7\n", "")})
    assert "seed" not in app.save_study()


def test_saving_over_the_study_file_changes_nothing(app, study):
    app.set_option("seed", "7")
    app.write()
    study.write_bytes(app.download("study.toml"))
    assert app.is_offered(f"report/{JOURNAL_ARCHIVE}")
    app.post("common/undo")
    assert "seed" not in app.save_study()


@pytest.mark.parametrize("text", [None, "table = cases.csv", 'table = "cases.csv"\nlevel = 95'])
def test_a_study_file_that_is_gone_or_broken_stops_the_report(app, study, text):
    app.write()
    content = study.read_bytes()
    study.unlink()
    if text:
        study.write_text(text)
    assert "study.toml has changed on your computer" in app.post("report/write")
    assert not app.page("results").all(id="headline") and not app.is_offered(f"report/{JOURNAL_ARCHIVE}")
    study.write_bytes(content)
    assert "results.csv" in app.write()


@pytest.mark.parametrize(
    ("arguments", "expected", "home"),
    [
        (["cases.csv"], "cases.csv", ""),
        (["folds"], "folds", ""),
        (["folds/fold_*.csv"], "fold_*.csv", "folds"),
        (["folds/fold_0.csv", "more/fold_3.csv"], ["folds/fold_0.csv", "more/fold_3.csv"], ""),
    ],
)
def test_a_study_file_from_tables_belongs_beside_them(app, tmp_path, arguments, expected, home):
    lay_out(tmp_path, FOLDS | {"cases.csv": csv(PAIRS), "more/fold_3.csv": csv(PAIRS[3::4])})
    app.start_with(*(tmp_path / name for name in arguments))
    make_quick(app)
    assert app.save_study()["table"] == expected
    assert f"study file in {(tmp_path / home).resolve()}," in app.page("files").one(id="remark").text
    app.write()
    assert app.unzip(PRIVATE_ARCHIVE)["private/study.toml"] == app.download("study.toml")


def test_a_stored_study_file_with_absolute_paths_opens_and_is_saved_without(app, study, tmp_path):
    lay_out(tmp_path, {"costs.csv": costs(1)})
    study.write_text(f"table = '{study.with_name('cases.csv')}'\ncosts = '../costs.csv'\n{QUICK}")
    app.start_with(study)
    assert right(PAIRS) in app.headline
    assert (app.save_study()["table"], app.save_study()["costs"]) == ("cases.csv", "../costs.csv")
    assert f"Read from {study.with_name('cases.csv')}" in app.page("files").text
