"""What differs on Windows, tested on any system."""

import os
import re
import runpy
import sys
from importlib.metadata import entry_points
from pathlib import Path
from types import SimpleNamespace

import click.core
import pytest

from clineval.cli import main
from clineval.core.errors import InputError
from clineval.inputs.loading import load

ROOT = Path(__file__).parents[1]


def console_script():
    entry_points(group="console_scripts")["clineval"].load()()


def as_module():
    runpy.run_module("clineval", run_name="__main__")


@pytest.mark.parametrize("start", [console_script, as_module])
def test_only_the_home_folder_is_expanded(start, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cases.csv").touch()
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    flags = ["--title", "*.csv", "--pass-marks", "sensitivity:*=0.5", "--unknown", "~"]
    monkeypatch.setattr(sys, "argv", ["clineval", "summary", "~\\cases.csv", *flags])
    given = {}
    monkeypatch.setattr(main.commands["summary"], "callback", given.update)
    with pytest.raises(SystemExit, match="0"):
        start()
    assert (given["title"], given["pass_marks"], given["unknown"]) == (
        "*.csv",
        ("sensitivity:*=0.5",),
        ("~",),
    )
    assert given["source"] == (Path(f"{Path.home()}\\cases.csv"),)


def test_the_manual_chains_no_commands():
    """Windows PowerShell has no &&."""
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    assert [page.name for page in pages if "&&" in page.read_text("utf-8")] == []


@pytest.mark.parametrize("option", ["table", "join", "costs", "template", "style"])
@pytest.mark.parametrize(
    "path", [r"data\new.csv", r"C:\temp\b.csv", r"C:\Users\a.csv", r"data\cases.csv", "C:\\temp\\"]
)
def test_a_backslash_between_double_quotes_is_explained(option, path, tmp_path):
    lines = {"table": "cases.csv", option: path}
    (tmp_path / "study.toml").write_text("".join(f'{key} = "{value}"\n' for key, value in lines.items()))
    with pytest.raises(InputError, match=r"backslash.*forward slashes.*single quotes") as caught:
        load(tmp_path / "study.toml")
    (problem,) = caught.value.problems
    assert problem.option == option
    assert f'"{path}"' in problem.message


@pytest.mark.parametrize("path", [r"data\new.csv", r"data\cases.csv"])
def test_a_backslash_in_a_list_of_paths(path, tmp_path):
    (tmp_path / "study.toml").write_text(f'table = "a.csv"\njoin = [\n  "b.csv",\n  "{path}",\n]\n')
    with pytest.raises(InputError, match=re.escape(path) + "(?s:.*)backslash") as caught:
        load(tmp_path / "study.toml")
    assert caught.value.problems[0].option == "join"


@pytest.mark.parametrize("written", ['"data/new.csv"', f"'data{os.sep}new.csv'"])
def test_the_remedies_work_and_other_text_may_hold_a_line_break(written, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/new.csv").write_text("truth,pred\na,a\nb,a\n")
    (tmp_path / "study.toml").write_text(f'table = {written}\ntitle = "One\\nTwo"\n')
    assert load(tmp_path / "study.toml")[1].title == "One\nTwo"
