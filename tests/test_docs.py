"""The manual's `sh` and `python` blocks run, page by page, and its links and generated tables are current."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from clineval.cli import main
from clineval.core.data_files import DEMO_STUDY
from clineval.inputs.tables import reading

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "tests" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    """Return each block's language and code, but not files of the package, which test_extending.py runs."""
    return re.findall(r"^```(sh|python)\n(?!# clineval/)(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_commands_and_code_run(page, tmp_path, monkeypatch):
    shutil.copy(DEMO_STUDY.with_name("cases.csv"), tmp_path)
    monkeypatch.chdir(tmp_path)
    checked, quick = reading.validate_options, {"replicates": 100, "formats": ["xlsx"]}
    monkeypatch.setattr(reading, "validate_options", lambda raw: checked(quick | raw))
    names = {}
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            program, *arguments = shlex.split(line)
            done = CliRunner().invoke(main, arguments, catch_exceptions=False)
            assert (program, done.exit_code) == ("clineval", 0), f"{line}\n{done.output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_generated_tables_are_current():
    for path, text in runpy.run_path(str(ROOT / "docs" / "update.py"))["updated"]():
        assert path.read_text("utf-8") == text, "run: python docs/update.py"
