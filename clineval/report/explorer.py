"""One rater in one cohort or subgroup, as the page shows them: the report's own tables and figures."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from clineval.questions import load_questions
from clineval.questions.abstention.report import draw_answer_curves, list_cut_off_results
from clineval.questions.groups.report import list_headline_columns
from clineval.questions.summary.report import build_headline_table
from clineval.report.blocks import Figure, Quantity, ReportTable
from clineval.report.cells import COUNTED
from clineval.report.figures.charts import PLOT_KINDS
from clineval.report.report import Report, Subject, join_sentences
from clineval.report.tables import Caption, MeasureColumns, RowSource, build_class_rows, tabulate_across

_CLASS_METRICS = ("sensitivity", "specificity", "ppv", "npv", "auroc")
_CLASS_PLOTS = ("roc", "calibration", "decision")
_CLASS_PLOT_INCHES = 3.6


class CutOff(NamedTuple):
    """The texts for one position of the page's slider. Its script takes them in this order."""

    cut_off: str
    answered: str  # the share, with its interval
    of_all: str  # the counts behind that
    accuracy: str
    of_answered: str


def build_headline_tables(report: Report, subject: Subject) -> Iterator[ReportTable]:
    """Yield the first page's table for the cohort; then a row for the subject, unless that table has it."""
    if subject.subgroup is None:
        # The other cohorts are a menu away, so no footnote need say that they are left out.
        results = replace(report.results, cohorts=(subject.cohort,))
        tables = list(build_headline_table(replace(report, cohorts=results.cohorts, results=results)))
        yield from tables
        rows = [cell.source for table in tables for cell in table.cells if isinstance(cell, Quantity)]
        if not results.has_reference or any(row.key.rater == subject.rater for row in rows if row):
            return
    source = RowSource([report.title_of_rater(subject.rater)], subject.get)
    title = "Headline measures" if subject.subgroup else ""
    text = report.say("results of {whose}.", whose=subject.description)
    caption = Caption("headline", title, text, expects=(), numbered=False)
    yield from tabulate_across(report, caption, [""], [("", [source])], list_headline_columns(report))


def build_class_table(report: Report, subject: Subject, label: str = "") -> Iterator[ReportTable]:
    """Yield the one-vs-rest results of every class, or of `label` alone."""
    if label:
        sources = [RowSource([label], partial(subject.get, label=label))]
    else:
        _, sources = build_class_rows([subject], with_cases=not subject.facts.makes_calls)[0]
    text = report.say("each class against all the others, for {whose}.", whose=subject.description)
    measures = [MeasureColumns(name, ("value",) if name == "auroc" else COUNTED) for name in _CLASS_METRICS]
    return tabulate_across(
        report, Caption("class-calls", "", text, expects=()), ["Class"], [("", sources)], measures
    )


def list_cut_offs(report: Report, subject: Subject) -> list[CutOff]:
    """Return the share answered, and the accuracy among those, at each cut-off of confidence."""
    return [
        CutOff(
            report.style.format_exact(accuracy.key.threshold or 0),
            report.style.format_interval(answered),
            report.style.format_fraction(answered),
            report.style.format_interval(accuracy),
            report.style.format_fraction(accuracy),
        )
        for answered, accuracy in list_cut_off_results(subject)
    ]


def describe_cut_offs(report: Report, subject: Subject) -> str:
    """Return the caption of the slider."""
    pattern = (
        "accuracy of the top prediction among the $cases whose highest probability reaches the cut-off, for "
        "{whose}. In parentheses: {level} confidence intervals."
    )
    text = report.say(pattern, whose=subject.description, level=report.level)
    return join_sentences(text, report.warn_of_tuning_cohort([subject.cohort.group]))


def draw_answer_curve(report: Report, subject: Subject) -> Iterator[Figure]:
    """Yield the curve of accuracy against the share answered, if the subject has cut-offs."""
    if list_cut_off_results(subject):
        yield from draw_answer_curves(report, [subject])


def draw_class_figures(report: Report, subject: Subject, label: str) -> Iterator[Figure]:
    """Yield the curves of one class. They are of the whole cohort, since subgroups have none."""
    load_questions()  # their figures declare the kinds of plot
    room = replace(report.room, width=_CLASS_PLOT_INCHES)
    report = replace(report, cohorts=[subject.cohort], rater=subject.rater, classes=[label], room=room)
    for kind in _CLASS_PLOTS:
        draw, _ = PLOT_KINDS[kind]
        if figure := next(draw(report), None):
            yield figure
