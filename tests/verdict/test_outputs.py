"""Python, the command, the report and the page all give one verdict, and say what has changed."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import clineval
from clineval import InputError
from clineval.cli import main
from clineval.results.doubts import Doubt, FindingKind, Informs
from tests.helpers import with_runs
from tests.privacy.searching import files_by_side
from tests.verdict.reviews import cohort, console, is_right, make_lock, new_patients, pages, review, stack

CASES = new_patients()
PENDING = CASES.assign(truth=CASES["truth"].where(is_right(CASES)))
ROOT = Path(clineval.__file__).parents[1]


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


@pytest.mark.parametrize("template", ["internal-review", "tripod"])
@pytest.mark.parametrize("accept", [[], ["--accept", "missing_diagnoses"]])
def test_every_output_follows_the_one_decision(template, accept, tmp_path):
    PENDING.to_csv(path := tmp_path / "cases.csv", index=False)
    flags = ["--pass-marks", "accuracy=0.95", "--require-pass", "--metrics", "accuracy", "--formats", "pdf"]
    done = run("report", path, *flags, *accept, "--template", template, "-o", tmp_path / "out")
    verdict = "go" if accept else "not yet known"
    assert done.exit_code == (0 if accept else 1)
    assert json.loads((tmp_path / "out" / "record.json").read_text())["verdict"] == verdict
    printed = pages(tmp_path / "out")
    reason = (
        "Accepted without evidence. The user states" if accept else "What would settle it. Add the missing"
    )
    screen = " ".join(done.output.split())
    assert f"Verdict: {verdict}" in screen and reason in screen
    for text in (
        printed[0] if template == "internal-review" else " ".join(printed),
        " ".join((tmp_path / "out" / "private" / "notes.txt").read_text("utf-8").split()),
    ):
        assert f"Verdict: {verdict}" in text and reason in text and "Holds for each run" in text
    assert f"erdict is {verdict}" in printed[0] or template == "internal-review"


@pytest.mark.parametrize(
    ("marks", "words"),
    [
        ({"accuracy": is_right(CASES).mean() - 0.02}, "would take about"),
        ({"accuracy": is_right(CASES).mean()}, "very many more cases"),
        ({"accuracy": is_right(CASES).mean() + 0.01}, "more cases would probably settle it as not met"),
    ],
)
def test_not_yet_known_says_what_would_settle_it(marks, words):
    before, _, after = console(review(CASES, marks)).partition("What would settle it.")
    assert "Verdict: not yet known" in before and words in after[:200]


def test_a_pass_cannot_be_required_of_nothing():
    with pytest.raises(InputError, match="require_pass needs pass marks"):
        clineval.evaluate(CASES, require_pass=True)


def test_accept_takes_only_the_names_of_doubts():
    with pytest.raises(InputError, match=r"accept must be among .*unmatched_patients"):
        review(CASES, accept="everything")


def test_a_crash_has_a_status_of_its_own(monkeypatch):
    monkeypatch.setattr("clineval.api.pipeline.run", lambda *arguments, **keywords: 1 / 0)
    done = run("summary", "cases.csv")
    assert done.exit_code == 70 and "ZeroDivisionError" in done.output


@pytest.mark.skipif(os.name == "nt", reason="Windows reports a closed pipe as another error")
@pytest.mark.parametrize("arguments", [["--help"], ["summary", "cases.csv", "--metrics", "accuracy"]])
def test_so_has_a_closed_pipe(arguments, tmp_path):
    CASES.to_csv(tmp_path / "cases.csv", index=False)
    reader, writer = os.pipe()
    os.close(reader)
    command, environment = (
        [sys.executable, "-m", "clineval", *arguments],
        os.environ | {"PYTHONPATH": str(ROOT)},
    )
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, cwd=tmp_path, env=environment)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_every_note_and_finding_declares_its_consequence():
    assert all(isinstance(kind.consequence, Doubt | Informs) for kind in FindingKind)
    calls = [
        (path.name, ast.unparse(node.args[0]))
        for path in (ROOT / "clineval" / "inputs").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call)
        and ast.unparse(node.func).endswith(("log.note", "log.tally", "log.exclude"))
    ]
    assert len(calls) > 80
    assert [each for each in calls if not each[1].startswith(("Doubt.", "Informs.", "consequence"))] == []


def test_the_manual_lists_every_doubt():
    manual = (ROOT / "docs" / "verdict.md").read_text("utf-8")
    assert [doubt.key for doubt in Doubt if f"| `{doubt.key}` |" not in manual] == []


class TestSinceAnEarlierReview:
    table = stack(**{"Hospital A": CASES, "Hospital B": cohort(300, 2, first=7001)}).assign(age=50)
    marks = {"accuracy": 0.9, "answer_rate": 0.5, "brier": 0.4}  # noqa: RUF012

    @pytest.fixture
    def earlier(self, lock, tmp_path_factory):
        result = review(self.table, self.marks, cohort="cohort", locked=lock, formats=[])
        return result.report(tmp_path_factory.mktemp("earlier"))

    def changes(self, earlier, lock, marks=marks, table=table, **options):
        result = review(table, marks, **{"cohort": "cohort", "locked": lock, "earlier": earlier} | options)
        told = console(result).partition("Changed since the earlier review. ")[2]
        return re.split(" What would settle| Checks for", told)[0]

    def test_the_same_review_has_no_change(self, earlier, lock):
        assert self.changes(earlier, lock) == ""
        assert self.changes(earlier, lock, {"model/Accuracy": 0.9, "answer_rate": 0.5, "brier": 0.4}) == ""

    @pytest.mark.parametrize("is_shared", [False, True])
    def test_marks_that_were_lowered_raised_dropped_or_added(self, earlier, lock, is_shared, tmp_path):
        if is_shared:
            earlier = shutil.copytree(earlier, tmp_path / "sent", ignore=shutil.ignore_patterns("private"))
        assert self.changes(earlier, lock, {"accuracy": 0.85, "brier": 0.5, "kappa": 0.1}) == (
            'The pass mark "accuracy" was lowered from 0.9 to 0.85, which is easier to meet. '
            'The pass mark "answer_rate" of 0.5 was dropped. '
            'The pass mark "brier" was raised from 0.4 to 0.5, which is easier to meet. '
            "One pass mark was added."
        )

    def test_the_lock_the_model_the_cohorts_and_the_exclusions(self, earlier, lock, tmp_path):
        other = make_lock(tmp_path, cohort(600, 9, first=9001))
        assert (
            self.changes(earlier, other)
            == "The locked file differs from the one that the earlier review made or used."
        )
        marks = self.marks | {"accuracy": 0.9}
        assert "lock is not applied" in self.changes(earlier, None, marks)
        assert "has 2 runs, where it had 1" in self.changes(
            earlier, lock, table=with_runs(self.table.assign(predicted=0), 2)
        )
        assert "v2 leads, where the model did" in self.changes(earlier, lock, models={"v2": "p_{}"})
        assert self.changes(earlier, lock, where="cohort=Hospital A", excluded={"Blurred": 9}) == (
            "This review lacks Hospital B. The option where is cohort=Hospital A, and was not set. "
            "The option excluded is Blurred=9, and was not set."
        )

    def test_an_aim_that_was_lowered(self, lock):
        result = review(cohort(600, 0), aim={"accuracy": 0.9}, earlier=lock.parent)
        assert "The option aim is accuracy=0.9, and was accuracy=0.93." in console(result)

    def test_cases_that_were_deleted(self, earlier, lock):
        assert self.changes(earlier, lock, table=self.table[160:]) == (
            "The data file differs: 640 cases were tested, against 800."
        )

    def test_a_model_that_now_stands_in_another_column(self, tmp_path):
        table = CASES.assign(old=CASES["truth"], weak="colon")
        options = {"marks": {"accuracy vs old": -0.5}, "where": ["truth!=lung", "truth!=ovary"]}
        first = review(table, models={"new": "p_{}", "old": "old"}, formats=[], **options).report(tmp_path)
        options["where"].reverse()
        same = review(table, models={"new": "p_{}", "old": "old"}, earlier=first, **options)
        other = review(table, models={"new": "p_{}", "old": "weak"}, earlier=first, **options)
        assert "Changed since" not in console(same) and "The option models has changed" in console(other)

    def test_an_option_that_only_private_could_tell_is_not_called_unchanged(self, tmp_path):
        first = review(CASES, where="truth!=lung", formats=[]).report(tmp_path)
        assert "Changed since" not in console(review(CASES, where="truth!=lung", earlier=first))
        assert "The option where has changed" in console(review(CASES, where="truth!=ovary", earlier=first))
        (first / "private" / "study.toml").unlink()
        assert "not known whether where changed" in console(
            review(CASES, where="truth!=ovary", earlier=first)
        )
        assert "The option where is not set, and was set" in console(review(CASES, earlier=first))

    def test_a_leading_model_is_followed_behind_its_placeholder(self, tmp_path):
        def later(name):
            return console(review(CASES.assign(who=name), rater="who", case="patient", earlier=tmp_path))

        review(CASES.assign(who="Heron"), rater="who", case="patient", formats=[]).report(tmp_path)
        assert "leads, where" not in later("Heron")
        assert "Osprey leads, where another model did" in later("Osprey")
        (tmp_path / "private" / "withheld.xlsx").unlink()
        assert "Another model may lead" in later("Heron")

    def test_a_lowered_mark_is_on_page_1_and_private_text_is_not(self, lock, tmp_path):
        table = self.table.assign(remark=["Quuxly withdrew", *["none"] * 799])
        options = {"cohort": "cohort", "locked": lock, "template": "internal-review"}
        first = review(table, self.marks, where="remark!=Quuxly withdrew", **options).report(tmp_path / "one")
        later = review(table, self.marks | {"accuracy": 0.8}, earlier=first, **options)
        page = pages(later.report(tmp_path / "two", formats=["pdf", "xlsx"]))[0]
        assert "was lowered from 0.9 to 0.8" in page and "The option where is not set" in page
        assert not any("Quuxly" in text for text in files_by_side(tmp_path / "two")[0].values())
