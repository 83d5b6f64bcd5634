"""The list of published text, the key, the full options, and stopping a run."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import clineval
from clineval.cli import main
from tests.privacy.marked import MarkedStudy

TABLE = pd.DataFrame(
    {
        "truth": ["Lung", "Colon", "Breast"] * 10,
        "predicted": ["Lung", "Colon"] * 15,
        "Okafor": ["ask Novak", "ask Yildiz", "Breast", *["Lung", "Colon", "Breast"] * 9],
        "site": ["Bursa"] * 28 + ["Konya"] * 2,
        "note": [""] * 5 + ["Rossi left", "Sato left"] + [""] * 23,
    }
)
FLAGS = ["--readers", "Okafor", "--by", "site", "--replicates", "20", "--formats", "text"]


def run(*arguments):
    done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


@pytest.fixture
def report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def report(folder, *flags, table=TABLE):
        table.to_csv("cases.csv", index=False)
        return run("report", "cases.csv", "-o", folder, *FLAGS, *flags)

    return report


def test_the_list_and_the_key(report):
    said = report("out", "--where", "note!=Rossi left")
    kept = Path("out/private/published.txt").read_text("utf-8")
    assert "Proofread private/published.txt" in said and '"ask Novak" is (withheld label 1)' in said
    strike = "Strike out whatever could point to a person, and release the rest with:"
    assert " ".join(kept.split()) == (
        "Your text in the files outside private/. Read it before you send them "
        "- Classes: Colon | Lung | Breast - Columns: site "
        "Withheld. private/withheld.xlsx has the whole key "
        'Rare labels that you have not declared: "ask Novak" is (withheld label 1), '
        '"ask Yildiz" is (withheld label 2). '
        "Each was scored as a class, so give any remark to --unknown, --abstain or --rename. "
        f'{strike} --publish "ask Novak | ask Yildiz" '
        "Results of under 5 patients: site=Konya (2 patients). To release: --min-patients 2 "
        "Results from which subtraction would give those of under 5 patients: site=Bursa (27 patients). "
        "To release: --min-patients 2 "
        f'Conditions of where: "note!=Rossi left" is selection criterion 1. {strike} '
        '--publish "note!=Rossi left" '
        "Or declare those labels and models in the study file, above any [section]. Strike out the same: "
        'publish = ["ask Novak", "ask Yildiz"]'
    )
    key = pd.read_excel("out/private/withheld.xlsx", engine="openpyxl").set_index("In the report")
    assert key.loc["(withheld label 2)", ["In the input", "To publish it"]].tolist() == [
        "ask Yildiz",
        '--publish "ask Yildiz"',
    ]


def test_the_study_file_can_release_text_and_small_groups(report):
    report("first", "--min-patients", "2", "--publish", "ask Novak | Konya")
    run("report", "first/private/study.toml", "-o", "again")
    results = Path("again/results.csv").read_text("utf-8")
    assert "ask Novak" in results and "site=Konya" in results and "ask Yildiz" not in results


def test_a_slip_in_publish_is_pointed_out(report):
    assert 'publish names "ask Nowak", which the report has no place for' in report(
        "out", "--publish", "ask Nowak"
    )


def test_python_logs_the_list_and_shows_the_user_their_own_data(tmp_path, caplog):
    result = clineval.evaluate(
        TABLE.drop(columns="Okafor"), by="site", where="note!=Rossi left", replicates=20
    )
    result.report(tmp_path, formats=[])
    assert '"note!=Rossi left" is selection criterion 1' in caplog.text
    assert "note is Rossi left" in str(result) and "Konya" in str(result)


@pytest.mark.parametrize("seed", [0, 2, 4, 5])
def test_the_private_study_file_makes_the_report_again(seed, tmp_path):
    study = MarkedStudy(seed + 9, tmp_path)
    clineval.api.pipeline.run(study.source, study.options | {"formats": []}, folder=tmp_path / "first")
    run("report", tmp_path / "first/private/study.toml", "-o", tmp_path / "again")
    assert (tmp_path / "first/results.csv").read_bytes() == (tmp_path / "again/results.csv").read_bytes()
    assert "Nothing changed" in run("diff", tmp_path / "first", tmp_path / "again")


def test_diff_sees_a_change_behind_a_placeholder(report):
    report("old", "--where", "note!=Rossi left")
    report("new", "--where", "note!=Sato left")
    assert 'where ["note!=Rossi left"] ["note!=Sato left"]' in " ".join(run("diff", "old", "new").split())
    Path("old/private/study.toml").unlink()
    said = " ".join(run("diff", "old", "new").split())
    assert "Changed options" not in said and "Nothing changed" not in said
    assert "Not compared, since private/study.toml is not in both folders: where, by." in said


def test_diff_matches_placeholders_by_what_they_stand_for(report):
    report("old")
    report("new", "--publish", "ask Novak")
    said = run("diff", "old", "new")
    assert "None of the" in said and "only in the" not in said
    assert "Okafor" not in said


@pytest.mark.parametrize("readers", [{}, {"pathologist_a": TABLE["truth"]}])
def test_init_does_not_declare_a_possible_person_a_model(readers, tmp_path):
    table = TABLE[["truth"]].assign(pred_okafor=TABLE["predicted"], pred_vit=TABLE["truth"], **readers)
    table.to_csv(tmp_path / "a.csv", index=False)
    run("init", tmp_path / "a.csv", "-o", tmp_path / "study.toml")
    run("report", tmp_path / "study.toml", "-o", tmp_path / "out", "--replicates", "20", "--formats", "text")
    raters = set(pd.read_csv(tmp_path / "out/results.csv")["rater"])
    assert "okafor" not in raters and raters >= {"Rater 1", "Rater 2"}


STOPPED = """
import os, signal, sys
from pathlib import Path
import clineval.api.publish, clineval.writers.folder
from clineval.cli import main

module, name, number = sys.modules[sys.argv[1]], sys.argv[2], signal.Signals[sys.argv[3]]
step = getattr(module, name)

def stopped(*arguments):
    step(*arguments)
    os.kill(os.getpid(), number)

signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
setattr(module, name, stopped)
main(sys.argv[4:])
"""


def stopped(module, step, name):
    Path("temporary").mkdir()
    command = [sys.executable, "-c", STOPPED, module, step, name, "report", "cases.csv", "-o", "out", *FLAGS]
    changes = {
        "TMPDIR": str(Path("temporary").resolve()),
        "PYTHONPATH": str(Path(clineval.__file__).parents[1]),
    }
    return subprocess.run([*command, "--seed", "2"], env=os.environ | changes, capture_output=True).returncode


def state():
    return {path.as_posix(): path.is_file() and path.read_bytes() for path in Path("out").rglob("*")}


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", -15), ("SIGHUP", -1)])
def test_a_stop_while_writing_leaves_nothing(name, status, report):
    report("out")
    before = state()
    assert stopped("clineval.api.publish", "_write_public", name) == status
    assert (state(), list(Path("temporary").iterdir())) == (before, [])


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", -15)])
def test_a_stop_while_files_change_places_waits(name, status, report):
    report("out")
    before = state()
    assert stopped("clineval.writers.folder", "_move", name) == status
    assert state().keys() == before.keys() and b"seed = 2" in state()["out/private/study.toml"]


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_even_a_kill_leaves_no_private_file(report):
    report("out")
    assert stopped("clineval.api.publish", "_write_public", "SIGKILL") == -signal.SIGKILL
    left = {path.name for path in Path("temporary").rglob("*") if path.is_file()}
    assert left == {"results.csv", "methods.txt", "abstract.txt"}
