"""Findings about pass marks."""

from collections.abc import Iterator

from clineval.questions.verdict.results import Decision, PassMark
from clineval.report.numbers import Bare
from clineval.report.phrases import Phrase, phrase
from clineval.report.references import Citations
from clineval.report.report import Report
from clineval.report.row_names import judged
from clineval.report.statement import Priority, Statement
from clineval.report.withheld import withheld_verdicts

WORST_FIRST = ("not met", "too few cases to say", "met")
PASS_MARKS = "Pass marks"
_MOST_TOLD = 4


def bare_mark(mark: PassMark) -> Bare:
    return Bare(mark.mark, mark.actual.metric, mark.actual.is_difference)


def _pass_marks(report: Report) -> Iterator[Phrase]:
    every, decision = report.results.all_of(PassMark), report.results.one_of(Decision)
    for verdict in WORST_FIRST:
        marks = [
            phrase(
                "{subject} is {actual} against a mark of {mark}",
                subject=judged(report, mark.actual),
                actual=mark.actual,
                mark=bare_mark(mark),
            )
            for mark in every
            if mark.verdict == verdict
        ]
        if marks:
            most = _MOST_TOLD - 1 if verdict == "not met" else 1
            joint = ": " if len(marks) <= most else ", such as: "
            pattern = verdict + " ({count} of {total})" + joint + "{marks:clauses}"
            yield phrase(pattern, count=len(marks), total=len(every), marks=marks[:most])
    if decision:
        yield phrase("the verdict is {outcome}", outcome=decision.outcome)


def describe_pass_marks(report: Report) -> Iterator[Statement]:
    """Yield the finding on which pass marks were met, with the verdict."""
    sentences = [*_pass_marks(report), *withheld_verdicts(report, "pass_marks")]
    yield Statement(PASS_MARKS, Priority.PASS_MARKS, sentences, shown_in=("pass-marks",))


def describe_pass_mark_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentence of the methods on how a pass mark is judged."""
    if report.results.all_of(PassMark):
        yield "A pass mark is met when the whole interval reaches it, and not met when none of it does."
