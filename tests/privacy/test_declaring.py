"""Rare labels and models are declared in one step, and until then no file that is sent names them."""

import json
import os
import shlex
import subprocess
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from clineval.cli import main
from tests.privacy.searching import files_by_side

CLASSES = ["Lunge", "Darm", "Mamma"]
TRUTH = np.resize(CLASSES, 60)
TABLE = pd.DataFrame({"case": [f"Z{row:03}" for row in range(60)], "truth": TRUTH})
REMARKS = ["Frau Kowalczyk anrufen", "1951年3月12日生", "siehe E 4711/23", "ask dr adeyemi", "DR. YILDIRIMER"]
PEOPLE = ["Okafor", "McDonald", "schneider", "van der Berg", "MÜLLER", "田中"]
MODELS = ["UNI", "CONCH", "Virchow2", "GigaPath", "ResNet50", "Phikon", "TOAD"]


def calls(seed):
    return np.where(np.random.default_rng(seed).random(60) < 0.8, TRUTH, np.roll(TRUTH, 1))


def scores(prefix, seed):
    values = np.random.default_rng(seed).dirichlet(np.ones(3), 60) + (
        calls(seed)[:, None] == np.array(CLASSES)
    )
    return {f"{prefix}_{name}": values[:, place] / 2 for place, name in enumerate(CLASSES)}


def with_labels(labels):
    return TABLE.assign(truth=[*labels, *TRUTH[len(labels) :]], predicted=calls(0))


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, typed=None):
    done = CliRunner().invoke(main, arguments, input=typed, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def report(source, *flags):
    """Return the author's list of what was published, and all that the files to send hold."""
    run("report", source, "-o", "out", "--replicates", "20", "--formats", "xlsx", "--formats", "text", *flags)
    said = Path("out/private/published.txt").read_text("utf-8")
    return said, " ".join(files_by_side(Path("out"))[0].values())


def saved(table):
    table.to_csv("cases.csv", index=False)
    return "cases.csv"


def printed_flags(said):
    return [line.strip() for line in said.splitlines() if line.startswith("  --publish")]


def named(column):
    return set(pd.read_csv("out/results.csv", keep_default_na=False)[column])


def test_remarks_in_the_reference_are_not_published():
    _, sent = report(saved(with_labels(REMARKS)))
    assert "Lunge" in sent and not any(remark in sent for remark in REMARKS)


def test_people_under_a_german_heading_are_not_published():
    parts = (TABLE.assign(Befunder=name, **scores("p", seed)) for seed, name in enumerate(["AI", *PEOPLE]))
    _, sent = report(saved(pd.concat(parts)), "--rater", "Befunder")
    assert "Rater 7" in sent and not any(name in sent for name in [*PEOPLE, "Befunder"])


def test_people_with_probabilities_are_not_published():
    columns = {}
    for seed, name in enumerate(["AI", *PEOPLE[:3]]):
        columns |= scores(name, seed)
    _, sent = report(saved(TABLE.assign(**columns)))
    assert "Rater 4" in sent and not any(name in sent for name in PEOPLE)


def test_a_title_that_shares_a_word_with_the_readers_is_as_typed():
    table = TABLE.assign(predicted=calls(0), **{"Pathologe 1": calls(1), "Pathologe 2": calls(2)})
    title = "KI und Pathologen im Vergleich"
    said, sent = report(
        saved(table), "--readers", "Pathologe 1", "--readers", "Pathologe 2", "--title", title
    )
    assert title in sent and f"- Title: {title}" in said and "Nothing was withheld" in said


@pytest.mark.parametrize(
    "cohorts",
    [["Frankfurt", "Ankara"], ["Dr. Lütfi Kırdar Şehir Hastanesi", "Helios Dr. Horst Schmidt Kliniken"]],
)
def test_cohorts_that_resemble_people_are_as_typed(cohorts):
    table = TABLE.assign(predicted=calls(0), Diagnose_Frank=calls(1), Kohorte=cohorts * 30)
    said, _ = report(saved(table), "--cohort", "Kohorte", "--readers", "Diagnose_Frank")
    assert {f"Kohorte={name}" for name in cohorts} <= named("group") and "Nothing was withheld" in said


def test_one_flag_releases_the_labels_and_one_all_seven_models():
    table = with_labels(["Anus", "Ewing sarcoma"]).drop(columns="predicted")
    source = saved(table.assign(**{f"pred_{name}": calls(seed) for seed, name in enumerate(MODELS)}))
    said, _ = report(source)
    assert named("rater").isdisjoint(MODELS)
    flags = printed_flags(said)
    assert flags == ['--publish "Anus | Ewing sarcoma"', f'--publish "{" | ".join(MODELS)}"']
    said, _ = report(source, *shlex.split(" ".join(flags)))
    assert named("rater") == set(MODELS) and "Ewing sarcoma" in named("label")
    assert "Nothing was withheld" in said


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
def test_the_flag_survives_a_shell_and_the_line_a_study_file():
    labels = ['5" mass', "$HOME", "`date`", "Hodgkin's", "A | B", "why!not", "back\\"]
    said, _ = report(saved(with_labels(labels)))
    (flag,) = printed_flags(said)
    words = subprocess.run(["sh", "-c", f"printf '%s\\n' {flag}"], capture_output=True, text=True).stdout
    assert "Nothing was withheld" in report("cases.csv", *words.splitlines())[0]
    line = next(line for line in said.splitlines() if line.startswith("  publish = "))
    Path("study.toml").write_text(f'table = "cases.csv"\n{line}\n', encoding="utf-8")
    assert "Nothing was withheld" in report("study.toml")[0] and set(labels) <= named("label")


def test_the_flag_adds_to_what_the_study_file_declares():
    saved(with_labels(["Anus", "Thymus", "Vulva"]))
    Path("study.toml").write_text('table = "cases.csv"\npublish = ["Anus"]\n', encoding="utf-8")
    said, _ = report("study.toml", "--publish", "Thymus")
    assert {"Anus", "Thymus"} <= named("label") and 'publish = ["Anus", "Thymus", "Vulva"]' in said


def test_the_console_names_what_is_withheld_and_gives_a_short_flag():
    source = saved(with_labels(["Anus", "Ewing sarcoma"]))
    screen = run("report", source, "-o", "out", "--replicates", "20", "--formats", "text")
    assert 'Withheld: "Anus" is (withheld label 1), "Ewing sarcoma" is (withheld label 2).' in screen
    assert printed_flags(screen) == ['--publish "Anus | Ewing sarcoma"']


def test_a_long_flag_is_left_to_the_private_list():
    labels = [f"Rare tumour of the kind number {number} in the long list" for number in range(40)]
    options = ["--replicates", "20", "--formats", "text", "--metrics", "sensitivity"]
    screen = run("report", saved(with_labels(labels)), "-o", "out", *options)
    assert not printed_flags(screen) and "private/published.txt" in screen and "- Withheld: " in screen
    (flag,) = printed_flags(Path("out/private/published.txt").read_text("utf-8"))
    assert set(shlex.split(flag)[1].split(" | ")) == set(labels)


@pytest.mark.parametrize(("template", "rows"), [("tripod", ["5a"]), ("internal-review", [])])
def test_an_answer_that_is_not_printed_is_not_sent(template, rows):
    answers = ["--checklist", "5a=From two hospitals", "--checklist", "stard-6=For another journal"]
    said, sent = report(saved(with_labels([])), "--template", template, *answers)
    assert (
        list(json.loads(Path("out/record.json").read_text("utf-8"))["options"].get("checklist", {})) == rows
    )
    assert "another journal" not in sent and ("From two hospitals" in said) == bool(rows)


class TestInit:
    @pytest.fixture(autouse=True)
    def table(self, in_a_folder):
        table = with_labels(["Anus", "Anus", "ask Novak"]).drop(columns="predicted")
        saved(table.assign(pred_UNI=calls(1), pred_Okafor=calls(2)))

    def written(self):
        return tomllib.loads(Path("study.toml").read_text("utf-8"))

    @pytest.mark.parametrize(
        ("typed", "declared"),
        [
            ("all\n", ["Anus", "ask Novak", "UNI", "Okafor"]),
            ("none\n", []),
            ("2\nall but 9\nAll but 2, 4\n", ["Anus", "UNI"]),
        ],
    )
    def test_on_a_terminal_it_asks_once(self, typed, declared, monkeypatch):
        monkeypatch.setattr("clineval.cli.init._is_interactive", lambda: True)
        said = run("init", "cases.csv", typed=typed)
        assert said.count("1. Anus   (label, 2 patients)") == said.count("3. UNI   (rater, 60 patients)") == 1
        assert self.written().get("publish", []) == declared and "models" not in self.written()
        report("study.toml")
        assert (named("label") | named("rater")) & {"Anus", "ask Novak", "UNI", "Okafor"} == set(declared)

    def test_elsewhere_it_lists_them_and_declares_nothing(self):
        assert "2. ask Novak   (label, 1 patient)" in run("init", "cases.csv")
        assert self.written().keys().isdisjoint({"publish", "models"})
        assert '\n# publish = ["Anus", "ask Novak", "UNI", "Okafor"]\n' in Path("study.toml").read_text(
            "utf-8"
        )

    def test_it_asks_nothing_where_the_data_settle_it(self, monkeypatch):
        monkeypatch.setattr("clineval.cli.init._is_interactive", lambda: True)
        assert "withholds" not in run("init", saved(with_labels([])))
        assert "publish" not in Path("study.toml").read_text("utf-8")
