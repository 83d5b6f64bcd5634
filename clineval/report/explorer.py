"""One rater in one cohort or subgroup, as the page shows them: the report's own tables and figures."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from clineval.questions import load_questions
from clineval.questions.abstention.report_curve import along_cut_offs, answer_curves
from clineval.questions.groups.report import level_measures
from clineval.questions.summary.report import headline_table
from clineval.report.blocks import Figure, Table
from clineval.report.figures.charts import PLOT_KINDS
from clineval.report.phrases import rater_title
from clineval.report.report import Report, Subject, sentences
from clineval.report.tables import COUNTED, Caption, MeasureColumns, RowSource, across, class_rows
from clineval.results.estimates import Estimate

_BY_CLASS = ("sensitivity", "specificity", "ppv", "npv", "auroc")
_OF_A_CLASS = ("roc", "calibration", "decision")


class CutOff(NamedTuple):
    cut_off: str
    answered: str  # with its interval
    of_all: str  # its counts
    accuracy: str
    of_answered: str


def headlines(report: Report, subject: Subject) -> Iterator[Table]:
    """The first page's table for the cohort; then a row for the subject, unless that table has it."""
    cohort = subject.cohort
    if subject.subgroup is None:
        tables = list(headline_table(_of_cohort(report, subject), [cohort]))
        yield from tables
        rows = (getattr(cell, "source", None) for table in tables for cell in table.cells)
        if not report.results.has_reference or any(row and row.key.rater == subject.rater for row in rows):
            return
    rows_of = [RowSource([rater_title(subject.rater)], subject.get)]
    text = report.say("results of {whose}.", whose=subject.described)
    caption = Caption(
        "headline", "Headline measures" if subject.subgroup else "", text, expects=(), numbered=False
    )
    yield from across(report, caption, [""], [("", rows_of)], level_measures(report))


def _of_cohort(report: Report, subject: Subject) -> Report:
    """The others are a menu away, so no footnote need say that they are left out."""
    return replace(
        report, cohorts=[subject.cohort], results=replace(report.results, cohorts=(subject.cohort,))
    )


def by_class(report: Report, subject: Subject, label: str | None = None) -> Iterator[Table]:
    """Of every class, or of the one."""
    sources = class_rows([subject], with_cases=not subject.facts.makes_calls)[0][1]
    if label is not None:
        sources = [RowSource([label], partial(subject.get, label=label))]
    text = report.say("each class against all the others, for {whose}.", whose=subject.described)
    measures = [MeasureColumns(name, ("value",) if name == "auroc" else COUNTED) for name in _BY_CLASS]
    return across(report, Caption("class-calls", "", text, expects=()), ["Class"], [("", sources)], measures)


def cut_offs(report: Report, subject: Subject) -> list[CutOff]:
    def told(row: Estimate) -> tuple[str, str]:
        return report.style.interval(row), report.style.fraction(row)

    return [
        CutOff(report.style.exact(row.key.threshold or 0), *told(share), *told(row))
        for share, row in along_cut_offs(subject)
    ]


def cut_off_caption(report: Report, subject: Subject) -> str:
    pattern = (
        "accuracy of the top prediction among the cases whose highest probability reaches the cut-off, for "
        "{whose}. In parentheses: {level} confidence intervals."
    )
    text = report.say(pattern, whose=subject.described, level=report.level)
    return sentences(text, report.not_a_test([subject.cohort.group]))


def answer_curve(report: Report, subject: Subject) -> Iterator[Figure]:
    return answer_curves(report, [subject]) if along_cut_offs(subject) else iter(())


def figures_of_class(report: Report, subject: Subject, label: str) -> Iterator[Figure]:
    """Of the whole cohort, since curves are not drawn for subgroups."""
    load_questions()  # their figures declare the kinds of plot
    room = replace(report.room, width=3.6)
    narrowed = replace(report, cohorts=[subject.cohort], rater=subject.rater, classes=[label], room=room)
    for kind in _OF_A_CLASS:
        if figure := next(PLOT_KINDS[kind][0](narrowed), None):
            yield figure
