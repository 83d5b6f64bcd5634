"""The commands, and the output folder as a whole."""

import csv
import json
import re

import docx
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner
from pypdf import PdfReader

import clineval
from clineval.cli import main
from clineval.writers.results_csv import read_results
from tests.helpers import CLASSES, row, simulated, with_readers
from tests.privacy.searching import everything_in

ODD_NAMES = dict(zip(CLASSES, ["<b>&", "$x^2$", "=1+1", "../x", "İğne Ωμ Жук"], strict=True))
SECRETS = re.compile("PATIENTX|SLIDEX|zorblat|quuxly|secretfolder|secretfile", re.I)


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Identifiers, readers' names and paths that must stay private, and labels that must stay text."""
    folder = tmp_path_factory.mktemp("secretfolder")
    table = with_readers(simulated(90, slides=True), [0.6, 0.7, 0.8]).replace(ODD_NAMES)
    table = table.rename(columns={f"p_{old}": f"p_{new}" for old, new in ODD_NAMES.items()})
    table = table.rename(columns={"dr0": "Dr Zorblat", "dr1": "quuxly", "dr2": "quuxly_ai"})
    table = table.assign(
        patient="PATIENTX" + table["patient"].astype(str), slide="SLIDEX" + table.index.astype(str)
    )
    table.to_csv(folder / "secretfile.csv", index=False)
    (folder / "study.toml").write_text(
        'table = "secretfile.csv"\ncase = "slide"\nreaders = ["Dr Zorblat", "quuxly"]\nreplicates = 100\n'
        'aided = { quuxly = "quuxly_ai" }\nwhere = ["slide!=SLIDEX7"]\n'
        'pass_marks = { "quuxly/accuracy" = 0.5 }\n',
        "utf-8",
    )
    done = run("report", folder / "study.toml", "-o", folder / "out")
    assert done.exit_code == 0, done.output
    return folder


def pdf_text(path):
    reader = PdfReader(path)
    return " ".join(" ".join([str(reader.metadata), *(page.extract_text() for page in reader.pages)]).split())


def test_no_identifier_name_or_path_leaves_the_private_folder(study):
    files = [path for path in (study / "out").rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {
        ".pdf",
        ".docx",
        ".xlsx",
        ".tiff",
        ".svg",
        ".png",
        ".txt",
        ".csv",
        ".json",
        ".toml",
    }
    assert {path.name for path in files if SECRETS.search(everything_in(path))} == {
        "errors.xlsx",
        "readers.xlsx",
        "withheld.xlsx",
        "published.txt",
        "notes.txt",
        "study.toml",
    }
    assert all(path.parent.name == "private" for path in files if SECRETS.search(everything_in(path)))


def test_the_private_folder_has_the_key_and_the_wrong_calls_most_confident_first(study):
    key = pd.read_excel(study / "out/private/readers.xlsx", engine="openpyxl")
    assert key.to_numpy().tolist()[:2] == [["Reader 1", "Dr Zorblat"], ["Reader 2", "quuxly"]]
    errors = pd.read_excel(study / "out/private/errors.xlsx", engine="openpyxl").query("Rater == 'model'")
    table = pd.read_csv(study / "secretfile.csv").query("truth != predicted and slide != 'SLIDEX7'")
    assert list(errors["Case"]) == list(
        table.loc[table.filter(like="p_").max(axis=1).sort_values(ascending=False).index, "slide"]
    )


def test_pdf_word_and_excel_agree_with_results_csv(study):
    results = read_results(study / "out/results.csv")
    sheets = openpyxl.load_workbook(study / "out/tables.xlsx")
    tables = docx.Document(study / "out/appendix.docx").tables
    lines = {
        "xlsx": [
            " ".join(str(cell) for cell in cells if cell is not None)
            for sheet in sheets
            for cells in sheet.values
        ],
        "docx": [" ".join(cell.text for cell in cells.cells) for table in tables for cells in table.rows],
    }
    texts = {kind: " ".join(" ".join(found).split()) for kind, found in lines.items()}
    texts["pdf"] = pdf_text(study / "out/appendix.pdf")

    def format_result(metric, label="", digits=3):
        found = row(results, metric, label, rater="model")
        counts = (
            "" if pd.isna(found["numerator"]) else f"{found['numerator']:.0f}/{found['denominator']:.0f} "
        )
        return counts + "{:.{d}f} ({:.{d}f}, {:.{d}f})".format(
            *found[["estimate", "conf_low", "conf_high"]], d=digits
        )

    expected = [
        f"Accuracy {format_result('accuracy')}",
        f"Macro F1 {format_result('macro_f1')}",
        f"Brier score {format_result('brier')}",
    ]
    expected += [
        f"{name} {format_result('sensitivity', name, 2)} {format_result('specificity', name)} "
        f"{format_result('ppv', name, 2)}"
        for name in ODD_NAMES.values()
    ]
    assert {kind: [line for line in expected if line not in text] for kind, text in texts.items()} == {
        kind: [] for kind in texts
    }


def test_labels_are_no_formulas_and_steer_no_file(study):
    with (study / "out/results.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not any(cell.startswith("=") for cells in csv.reader(file) for cell in cells)
    for book in (study / "out").rglob("*.xlsx"):
        assert all(
            cell.data_type != "f"
            for sheet in openpyxl.load_workbook(book)
            for cells in sheet
            for cell in cells
        )
    assert {path.name for path in study.iterdir()} >= {"out", "secretfile.csv", "study.toml"}
    assert not list(study.rglob("x*"))
    page = clineval.evaluate(study / "study.toml")._repr_html_()
    assert "&lt;b&gt;&amp;" in page
    assert "<b>" not in page


def test_a_rerun_gives_the_same_bytes_and_a_revision_is_listed(study, tmp_path):
    again, revised = tmp_path / "again", tmp_path / "revised"
    run("report", study / "study.toml", "--formats", "text", "-o", again)
    assert (again / "results.csv").read_bytes() == (study / "out/results.csv").read_bytes()
    assert {path.name for path in again.iterdir()} == {
        "00_READ_ME.txt",
        "results.csv",
        "record.json",
        "methods.txt",
        "abstract.txt",
        "private",
    }
    assert json.loads((again / "record.json").read_text("utf-8"))["format"] == 1
    run("report", study / "study.toml", "--formats", "text", "--min-confidence", "0.8", "-o", revised)
    said = run("diff", again, revised).output
    assert "min_confidence" in said
    assert "Accuracy" in said or "accuracy" in said


def test_bad_input_gives_one_message_and_writes_nothing(study, tmp_path):
    done = run("report", study / "secretfile.csv", "--truth", "truht", "-o", tmp_path / "out")
    assert done.exit_code == 2
    assert 'Did you mean "truth"?' in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        (["--claims", "accuracy=0.10"], 1),
        (["--pass-marks", "accuracy=0.99"], 0),
        (["--pass-marks", "accuracy=0.99", "--require-pass"], 1),
        (["--pass-marks", "accuracy=0.3", "--require-pass"], 0),
    ],
)
def test_verdicts_set_the_exit_status(study, flags, status):
    assert run("summary", study / "secretfile.csv", "--metrics", "accuracy", *flags).exit_code == status


@pytest.mark.parametrize("command", list(main.commands))
def test_help_has_examples(command):
    assert f"  clineval {command}" in run(command, "--help").output


def test_the_demo_runs(tmp_path):
    done = run(
        "demo", "--replicates", "20", "--template", "internal-review", "--formats", "pdf", "-o", tmp_path
    )
    assert done.exit_code == 0
    assert "simulated" in pdf_text(tmp_path / "appendix.pdf")


def test_a_template_without_a_place_for_the_earlier_report_says_so(tmp_path):
    simulated(60).to_csv(table := tmp_path / "cases.csv", index=False)
    flags = ("--replicates", 20, "--formats", "text")
    assert "earlier report" not in run("report", table, *flags, "-o", tmp_path / "old").output
    done = run("report", table, *flags, "--earlier", tmp_path / "old", "-o", tmp_path / "new")
    assert "no place for the comparison with the earlier report" in " ".join(done.output.split())


def test_a_heading_that_stands_twice_in_a_study_file_is_named(tmp_path):
    (tmp_path / "study.toml").write_text('table = "a.csv"\n[checklist]\n[checklist]\n')
    assert "The line is: [checklist]\nIt stands twice" in run("summary", tmp_path / "study.toml").output


def test_the_viewer_fills_the_private_workbook_from_a_flag_and_from_python(tmp_path):
    table = simulated(60, signal=1).assign(slide_id=[f"S {number}" for number in range(60)])
    table.to_csv(path := tmp_path / "cases.csv", index=False)
    viewer = "https://viewer.example/{slide_id}"
    run("report", path, "--viewer", viewer, "--replicates", 20, "--formats", "text", "-o", tmp_path / "flag")
    clineval.evaluate(table, viewer=viewer, replicates=20).report(tmp_path / "python", formats=["text"])
    wrong = {
        f"https://viewer.example/S%20{number}" for number in table.index[table["truth"] != table["predicted"]]
    }
    for route in ("flag", "python"):
        errors = pd.read_excel(tmp_path / route / "private" / "errors.xlsx", engine="openpyxl")
        assert wrong and set(errors["Viewer"]) == wrong
