"""`init` writes what it recognised, asks what it cannot know, and leaves no file that would not run."""

import re
import tomllib

import pytest
from click.testing import CliRunner

from clineval.cli import main
from clineval.core.validation import validate_options
from clineval.inputs.loading import load
from tests.inputs.samples import (
    CALLS,
    RIGHT,
    SIZE,
    SLIDES,
    TRUTH,
    count_right,
    load_and_count,
    make_frame,
    name_scores,
    simulate_reads,
    to_names,
)

pytestmark = pytest.mark.usefixtures("in_tmp_path")

UNCLEAR = make_frame(sample=SLIDES, histology=to_names(TRUTH), methylation=to_names(CALLS))


def init(*words, typed=None):
    """Run `clineval init`, with `typed` as the answers on the terminal."""
    return CliRunner().invoke(main, ["init", *words], input=typed, catch_exceptions=False)


def test_it_prints_its_choices_and_some_cases_and_the_file_runs(tmp_path):
    people = {
        "Pathologist A": to_names(simulate_reads(1)),
        "Pathologist A (aided)": to_names(simulate_reads(2)),
    }
    make_frame({"slide_id": SLIDES, "Diagnosis": to_names(TRUTH)}, name_scores("{} score"), people).to_csv(
        "cases.csv"
    )
    done = init("cases.csv", "--rename", 'Kidney=K "1"', "-o", "analysis/study.toml")
    assert (
        "  --truth Diagnosis\n" in done.output
        and "60 cases from 60 patients, 4 classes, 1 model, 1 reader" in done.output
    )
    assert re.search(
        rf"\n  S002 +{to_names(TRUTH)[2]} +{to_names(CALLS)[2]} +{to_names(simulate_reads(1))[2]}",
        done.output,
    )
    study, options = load(tmp_path / "analysis/study.toml")
    assert count_right(study)["model"] == (RIGHT, SIZE) and list(count_right(study))[1:] == [
        "Reader 1",
        "Reader 1 aided",
    ]
    assert (options.truth, options.probabilities, options.case) == ("Diagnosis", "{} score", "slide_id")
    text = (tmp_path / "analysis/study.toml").read_text("utf-8")
    assert len(text.splitlines()) < 60
    with_examples = tomllib.loads(re.sub(r'(?m)^# ([\w"]+ = )', r"\1", text))
    assert {"by", "margin", "checklist"} <= validate_options(
        {name: value for name, value in with_examples.items() if name not in ("format", "table")}
    ).model_fields_set
    assert "exists already" in init("cases.csv", "-o", "analysis/study.toml").stderr
    assert (tmp_path / "analysis/study.toml").read_text("utf-8") == text


def test_off_a_terminal_it_stops_with_the_flags_and_writes_nothing(tmp_path):
    UNCLEAR.to_csv("cases.csv", index=False)
    done = init("cases.csv")
    assert done.exit_code == 2 and "--truth histology" in done.stderr and "--truth methylation" in done.stderr
    assert not (tmp_path / "study.toml").exists()


def test_on_a_terminal_it_asks(tmp_path, monkeypatch):
    UNCLEAR.to_csv("cases.csv", index=False)
    monkeypatch.setattr("clineval.cli.init._is_interactive", lambda: True)
    done = init("cases.csv", typed="9\n1\n")
    assert "  1. --truth histology" in done.output and done.exit_code == 0
    assert load(tmp_path / "study.toml")[1].truth == "histology"


def test_paths_with_fields_and_files_of_codes_stay_relative_to_the_study_file(
    tmp_path, save, write, monkeypatch
):
    table = make_frame({"slide": SLIDES, "Y": TRUTH}, name_scores(labels=range(4)))
    for fold in (0, 1):
        save(table[fold::2], f"data/k{fold}.csv")
    write("code,label\n0,Lung\n1,Breast\n2,Colon\n3,Kidney\n", "codes.csv")
    assert init("data/k{fold}.csv", "--codes", "codes.csv", "-o", "paper/study.toml").exit_code == 0
    monkeypatch.chdir(tmp_path / "data")
    study, _ = load("../paper/study.toml")
    assert count_right(study) == {"model": (RIGHT, SIZE)} and "Lung" in study.cases.classes


@pytest.mark.parametrize("name", ["AI", "ResNet50"])
def test_the_model_stays_when_the_readers_are_added(name):
    people = {"reader1": to_names(simulate_reads(1)), "reader2": to_names(simulate_reads(2))}
    make_frame({"truth": to_names(TRUTH), name: to_names(CALLS)}, people).to_csv("cases.csv", index=False)
    init("cases.csv")
    found = load_and_count("study.toml")
    assert (found["model"], len(found)) == ((RIGHT, SIZE), 3)


def test_the_flags_of_an_answer_can_be_typed():
    ill = (TRUTH == 0) * 1
    make_frame(y_true=ill, prob_xgb=0.2 + ill / 2, prob_lr=0.1 + ill / 10).to_csv("cases.csv", index=False)
    flags = re.search(r"(--models .*?) +\(each is a model", init("cases.csv").output)[1]
    init("cases.csv", *flags.split())
    assert load_and_count("study.toml") == {"xgb": (SIZE, SIZE), "lr": (int((1 - ill).sum()), SIZE)}
