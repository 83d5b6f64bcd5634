"""The worked examples of docs/architecture.md, added to a copy of the project."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from tests.helpers import most_probable, simulated
from tests.printed.word_text import appendix_text

ROOT = Path(__file__).parents[1]
TABLE = simulated(200).assign(ward=["East", "West"] * 100, age=np.linspace(20, 90, 200))
WARDS = ["--ward", "Ward", "--age", "age"]  # in another letter case than the table's
IS_RIGHT = most_probable(TABLE) == TABLE["truth"]

# What the page leaves to the docstrings: a column, a measure, a result type, a finding and methods text.
FURTHER_QUESTION = {
    "options.py": """
from clineval.core.option_group import Names, OptionGroup, Publish, option

class WardOptions(OptionGroup):
    ward: str | None = option("Column of the ward.", names=Names.FACTOR, publish=Publish.COLUMN_NAME)
    age: str | None = option("Column of the age.", names=Names.MEASUREMENT)
    oldest: int = option("How many of the oldest cases to score.", 50)
""",
    "results.py": """
from typing import NamedTuple
from clineval.results.doubts import FindingKind, Informs
from clineval.results.keys import Level

class AgeFinding(FindingKind):
    OLDEST = Informs.NOTE

class LargestWard(NamedTuple):
    level: Level
    cases: int
""",
    "measures.py": """
from clineval.measures.counts import count_cases_where
from clineval.measures.measure import proportion

@proportion("ward_errors", "Errors on the ward", "Wrong $cases", needs="question", better="lower")
def ward_errors(tally):
    return count_cases_where(tally, tally.sample.calls != tally.sample.truth)
""",
    "analysis.py": """
from clineval.measures.catalogue import find_measure
from clineval.questions.wards.results import AgeFinding, LargestWard
from clineval.results.doubts import Finding
from clineval.results.keys import Level

def assess_wards(context):
    if column := context.get_column("ward"):
        main = context.cohorts[0].main
        factor = main.cases.factors[column]
        yield LargestWard(Level(column, factor.levels[0]), int((factor.codes == 0).sum()))
        sample = main.get_sample(main.cases.raters[0], among=factor.codes == 0)
        yield main.request_one(find_measure("ward_errors"), sample)
        age = main.cases.factors[context.get_column("age")].numbers
        is_oldest = (-age).argsort().argsort() < context.options.oldest
        sample = main.get_sample(main.cases.raters[0], among=is_oldest)
        yield main.request_one(find_measure("accuracy"), sample, view="oldest")
        yield Finding(AgeFinding.OLDEST, main.group, numbers={"cases": int(is_oldest.sum())})
""",
    "question.py": """
from clineval.questions import Question, Step
from clineval.questions.wards import analysis, results
from clineval.report.findings import Priority, Statement
from clineval.report.phrases import phrase

def describe(report):
    for finding in report.results.get_findings(results.AgeFinding.OLDEST):
        yield Statement("Age", Priority.HIGH, [phrase("the oldest are {cases}", **finding.numbers)])
    for ward in report.results.get_outputs(results.LargestWard):
        sentence = phrase("{column} {ward} had {count} $cases", column=report.results.options.ward,
                          ward=ward.level.value, count=ward.cases)
        yield Statement("Wards", Priority.HIGH, [sentence])

QUESTION = Question(
    analyses={Step.ESTIMATE: [analysis.assess_wards]},
    views=["oldest"],
    findings=[describe],
    methods={"Wards.": lambda report, cite: [f"Wards were counted {cite('Ames B. Wards. 2020.')}."]},
)
""",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    for name in ("clineval", "report_templates"):
        shutil.copytree(ROOT / name, folder / name)
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    files = dict(re.findall(r"^```python\n# (clineval/\S+)\n(.*?)^```", page, re.M | re.S))
    files |= {f"clineval/questions/wards/{name}": code for name, code in FURTHER_QUESTION.items()}
    for name, code in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(code, "utf-8")
    template = folder / "report_templates" / "tripod.toml"
    template.write_text(template.read_text("utf-8").replace('"calls",', '"calls", "rare_classes",'), "utf-8")
    TABLE.drop(columns=["predicted", "patient"]).to_csv(folder / "cases.csv", index=False)
    return folder


def run_command(project, *arguments):
    command = [sys.executable, "-m", "clineval", *arguments, "cases.csv", "--replicates", "20"]
    environment = os.environ | {"PYTHONPATH": str(project), "PYTHONUTF8": "1"}
    done = subprocess.run(command, cwd=project, env=environment, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def folder(project):
    options = ["--rare-below", "30", *WARDS, "--nouns", "case=slide"]
    run_command(project, "report", *options, "--formats", "docx", "--formats", "text", "-o", "out")
    return project / "out"


def find_row(folder, query):
    (row,) = pd.read_csv(folder / "results.csv").query(query).itertuples()
    return row


def test_a_measure_is_one_file(folder):
    is_colon, is_called = TABLE["truth"] == "colon", most_probable(TABLE) == "colon"
    row = find_row(folder, "metric == 'threat_score' and label == 'colon'")
    assert (row.numerator, row.denominator) == ((is_colon & is_called).sum(), (is_colon | is_called).sum())


def test_a_question_with_its_option_is_one_folder_and_one_line(project, folder):
    is_rare = TABLE["truth"].map(TABLE["truth"].value_counts()) < 30
    right, total = int(IS_RIGHT[is_rare].sum()), int(is_rare.sum())
    row = find_row(folder, "view == 'rare'")
    assert 0 < total < len(TABLE)
    assert (row.conf_low, row.conf_high) == pytest.approx(tuple(binomtest(right, total).proportion_ci()))
    appendix = appendix_text(folder / "appendix.docx")
    assert f"{right}/{total}" in appendix.rpartition("Accuracy on the slides of rare classes")[2]
    assert (
        f"{right}/{total}"
        in run_command(project, "summary", "--rare-below", "30").partition("Rare classes")[2]
    )
    assert "of rare classes" not in run_command(project, "summary")


def test_a_question_brings_its_own_column_measure_result_finding_and_methods(folder):
    row = find_row(folder, "metric == 'ward_errors'")
    assert (row.numerator, row.denominator) == ((~IS_RIGHT[TABLE["ward"] == "East"]).sum(), 100)
    assert "Ward East had 100 slides." in appendix_text(folder / "appendix.docx")
    methods = (folder / "methods.txt").read_text("utf-8")
    assert "Wards were counted [" in methods and "Ames B. Wards. 2020." in methods


@pytest.mark.parametrize(
    ("oldest", "is_published"), [(4, False), (5, True), (195, True), (196, False), (200, True)]
)
def test_the_gate_withholds_a_view_of_few_patients_or_of_all_but_a_few(
    project, tmp_path, oldest, is_published
):
    options = [
        *WARDS,
        "--oldest",
        str(oldest),
        "--metrics",
        "accuracy",
        "--formats",
        "docx",
        "-o",
        str(tmp_path),
    ]
    console = run_command(project, "report", *options)
    rows = pd.read_csv(tmp_path / "results.csv").query("view == 'oldest'")
    assert rows["numerator"].tolist() == ([IS_RIGHT.tail(oldest).sum()] if is_published else [])
    assert ("oldest of model (4 patients)" in console) != is_published
    appendix = appendix_text(tmp_path / "appendix.docx")
    assert (f"The oldest are {oldest}." in appendix) == ("East had 100" in appendix) == is_published
    assert (
        "One result is withheld for including, or leaving out, fewer than 5 patients." in appendix
    ) != is_published
