"""A study file, a template and an output folder that the first release made must keep working."""

import hashlib
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from clineval.cli import main
from tests.choices.studies import EVERY_CHOICE, evaluated, two_cohorts, with_old_model
from tests.printed.reading import read_tables

RELEASED = Path(__file__).with_name("released")
STORED = RELEASED / "report"
KEYS = ["group", "view", "rater", "versus", "metric", "label", "threshold"]
NUMBERS = ["estimate", "conf_low", "conf_high", "p_value", "numerator", "denominator"]
# A line of `diff` ends in the change of the estimate, or else in the name of what changed.
CHANGED_NUMBER = re.compile(r"  ([+-]\d\S*|NA|counts|interval|p value)$", re.MULTILINE)


def run(*arguments):
    done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def report(folder, *flags):
    run("report", RELEASED / "study.toml", "-o", folder, *flags)
    return folder


def outputs(folder):
    """The files that the record lists, each of which must have the hash that it gives."""
    listed = json.loads((folder / "record.json").read_text("utf-8"))["outputs"]
    assert {name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in listed} == listed
    return set(listed)


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    return report(tmp_path_factory.mktemp("new"))


def test_the_stored_files_are_as_they_were_written():
    assert {"results.csv", "tables.xlsx", "private/readers.xlsx"} <= outputs(STORED)


def test_the_study_file_gives_every_stored_number(new):
    old, now = (pd.read_csv(folder / "results.csv", encoding="utf-8-sig") for folder in (STORED, new))
    now = old[KEYS].merge(now, how="left", on=KEYS, validate="one_to_one", indicator=True)
    # The first release let the limits of an average cost fall under the least cost, which is 0 here.
    old.loc[
        (old["metric"] == "expected_cost") & old["versus"].isna() & ~old["group"].str.contains(" - "),
        "conf_low",
    ] = old["conf_low"].clip(lower=0)
    # Differences have another interval now, and so other p values wherever the test is not an exact one.
    is_rescored = now["method"].str.contains("score interval", na=False)
    assert is_rescored.any() and (old["versus"].notna() | old["group"].str.contains(" - "))[is_rescored].all()
    old.loc[is_rescored, ["conf_low", "conf_high"]] = now[["conf_low", "conf_high"]]
    old.loc[is_rescored & ~now["method"].str.contains("exact", na=False), "p_value"] = now["p_value"]
    same = np.isclose(now[NUMBERS], old[NUMBERS], rtol=1e-5, atol=1e-6, equal_nan=True).all(axis=1)
    assert old.loc[~same | (now["_merge"] != "both"), KEYS].to_dict("records") == []


def test_the_template_checklist_and_style_still_apply(new):
    tables = read_tables(new / "tables.xlsx")
    assert "class-calls" in tables
    assert "costs" not in tables, "the template has no section on utility"
    assert any(name.startswith("Sensitivity for breast") for name in tables["pass-marks"].names())
    cells = {text for table in tables.values() for _, row in table.rows for text in row.values()}
    assert "0,846 (0,719; 0,931)" in cells
    for answer in ("No scanner was used", "How the model compares with pathologists", "Funding statement"):
        assert any(answer.lower() in text.lower() for text in cells), answer


def test_diff_finds_changed_limits_but_no_changed_estimate(new):
    said = run("diff", STORED, new, "--all")
    assert re.search(r"Nothing changed|of the \d+ results in both folders", said), said
    assert "only in the old folder" not in said, said
    assert "readers changed" not in said, said
    changed = [line for line in said.split("Numbers\n")[-1].splitlines() if CHANGED_NUMBER.search(line)]
    assert changed and all(line.endswith(("interval", "p value")) for line in changed), said
    assert "accuracy, model, age group=age>=50" in said.split("Numbers\n")[0]


def test_a_new_report_replaces_the_stored_one_and_diff_sees_its_new_seed(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "report")
    (folder / "notes.txt").write_text("mine")
    report(folder, "--formats", "text", "--seed", 8)
    files = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
    assert files == outputs(folder) | {"record.json", "notes.txt"}
    assert "tables.xlsx" not in files
    assert CHANGED_NUMBER.search(run("diff", STORED, folder).split("Numbers\n")[-1])


def test_a_locked_file_of_format_1_is_applied_whole():
    table = with_old_model(two_cohorts())
    later, options = (
        table[table["cohort"] == "test"],
        {"models": EVERY_CHOICE["models"], "locked": RELEASED / "locked"},
    )
    result = evaluated(later, **options)
    assert not any("was changed" in each for each in result.findings())
    now = result.tidy().set_index(["view", "rater", "versus", "metric", "label"]).sort_index()
    stored = pd.read_csv(RELEASED / "locked" / "counts.csv", keep_default_na=False)
    for *key, numerator, denominator in stored.itertuples(index=False):
        assert tuple(now.loc[[tuple(key)], ["numerator", "denominator"]].iloc[0]) == (
            numerator,
            denominator,
        ), key
    assert any(
        "on 20 patients of the test too" in each
        for each in evaluated(table[:320].drop(columns="cohort"), **options).findings()
    )
