"""locked.toml holds every choice, with each comment beside the value that it explains."""

import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

from clineval.results.lock import Lock, MadeOn, ModelChoices, Recalibration, Threshold
from clineval.writers.lock import format_lock

RELEASED = next((Path(__file__).parents[1] / "released").rglob("locked.toml")).read_text("utf-8")


def build_lock(model, label):
    choices = ModelChoices(
        "probabilities",
        (label, "other"),
        recalibration=Recalibration({label: 1.5, "other": 0.0}, 2.0),
        cut_off=Threshold("accuracy", 0.9, 40, 0.0),
        family_cut_offs=(Threshold("accuracy", 0.9, 30, None, 72), Threshold("accuracy", 0.9, 20, 0.7)),
        class_thresholds={label: Threshold("ppv", 0.8, 12, 0.25)},
        differential=Threshold("set_coverage", 0.95, 40, 0.5),
        expected_shares={label: 0.25, "other": 0.75},
    )
    return Lock(model, 0.95, MadeOn(50, 40, "f"), {model: choices}, families=({label: (label, "other")},))


def comments(text):
    """The last part of the key on each line that has a comment, with that comment."""
    lines = (line.split(" # ", 1) for line in text.splitlines() if " # " in line)
    return [(start.split(" = ")[0].strip("[]").split(".")[-1], comment) for start, comment in lines]


@pytest.mark.parametrize("name", ["lung", "level", "model", "cut_off", "factors", "metric"])
def test_each_comment_stands_once_as_in_the_first_release_whatever_the_users_names(name):
    text = format_lock(build_lock(name, name))
    assert comments(text) == list(dict(comments(RELEASED)).items())
    assert text.splitlines()[:4] == RELEASED.splitlines()[:4]


def test_a_value_of_zero_is_kept_and_an_absent_one_is_left_out():
    lock = build_lock("m", "lung")
    text = format_lock(lock)
    found = tomllib.loads(text)
    choices = found["models"]["m"]
    assert found["made_on"] == {"cases": 50, "patients": 40, "fingerprint": "f", "unit": "case"}
    assert (choices["cut_off"]["value"], found["checksum"]) == (0, lock.checksum)
    assert choices["recalibration"] == {"power": 2, "factors": {"lung": 1.5, "other": 0}}
    assert choices["family_cut_offs"] == [
        {"metric": "accuracy", "aim": 0.9, "patients": 30, "patients_needed": 72},
        {"metric": "accuracy", "aim": 0.9, "patients": 20, "value": 0.7},
    ]
    assert 'lung = {metric = "ppv", aim = 0.8, patients = 12, value = 0.25}' in text.splitlines()
    assert "families" not in tomllib.loads(format_lock(replace(lock, families=())))


def test_only_a_long_list_of_classes_takes_a_line_for_each():
    assert 'classes = ["lung", "other"]\n' in format_lock(build_lock("m", "lung"))
    assert '\n    "other",\n' in format_lock(build_lock("m", "lung" * 25))
