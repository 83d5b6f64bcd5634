"""The names by which a template chooses tables and figures are those that the sections give them."""

import ast
from pathlib import Path

import clineval.document
from clineval.report.sections.exhibits import EXHIBITS

from clineval.core.data_files import DEMO_STUDY
from clineval.report.blocks import Figure, Table
from clineval.report.report import Report
from clineval.report.sections import SECTIONS, blocks_of

ROOT = Path(clineval.__file__).parent


def test_each_name_in_the_code_is_listed_and_in_the_manual():
    calls = [
        node
        for path in (ROOT / "document" / "sections").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("Caption", "Table", "Figure", "figures")
    ]
    listed = {name for names in EXHIBITS.values() for name in names}
    assert {call.args[0].value for call in calls if isinstance(call.args[0], ast.Constant)} <= listed
    manual = (ROOT.parent / "docs" / "templates.md").read_text("utf-8")
    assert [name for name in listed if f"`{name}`" not in manual] == []


def test_each_stands_under_its_own_section(run):
    report = Report.of(run(DEMO_STUDY, replicates=20))
    for section in SECTIONS:
        found = {each.anchor for each in blocks_of(section, report) if isinstance(each, Table | Figure)}
        assert found <= set(EXHIBITS.get(section, ())), section
