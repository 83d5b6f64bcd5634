"""The one figure that shows a study's answer, for the first page and for the manuscript."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from clineval.questions.readers.report_findings import judged_rows, leading_difference
from clineval.questions.readers.report_subjects import reader_cohorts
from clineval.report.blocks import Figure
from clineval.report.figures.charts import drawn_classes, draws, figures, frame, whose_frame
from clineval.report.figures.forest import MARGIN, MEMBER, ForestColumn, ForestRow, draw_forest
from clineval.report.figures.looks import LOOKS
from clineval.report.figures.panels import Panel, Trace, draw_panels
from clineval.report.figures.scales import Scale
from clineval.report.numbers import POINTS, POINTS_IN_SHORT, Bare
from clineval.report.phrases import in_sentence, marked_title, rater_title
from clineval.report.report import Report, Subject, sentences
from clineval.results.estimates import Estimate
from clineval.results.finished import Cohort
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER

_MOST_MODELS, _MOST_READERS_IN_ROWS = 3, 8


def _reader_metric(report: Report, cohorts: Sequence[Cohort]) -> str | None:
    """That on which the model is set against the readers, or else their headline."""
    leads = [report.subject(cohort) for cohort in cohorts]
    compared = (leading_difference(each, name) for each in leads for name in (each.rater, AVERAGE_AIDED))
    rows = [*compared, *(each.headline(rater=AVERAGE_READER) for each in leads)]
    return next((row.key.metric for row in rows if row), None)


def _reader_rows(report: Report, cohort: Cohort, metric: str, *, each_in_a_row: bool) -> Iterator[ForestRow]:
    panels = {AVERAGE_READER: cohort.readers, AVERAGE_AIDED: cohort.with_role("aided")}
    if len(report.cohorts) > 1:
        yield ForestRow(marked_title(cohort))
    for name in [*cohort.models[:_MOST_MODELS], *panels, *(cohort.readers if each_in_a_row else ())]:
        subject, members = report.subject(cohort, name), [] if each_in_a_row else panels.get(name, [])
        values = [row.estimate for reader in members if (row := subject.defined(metric, rater=reader))]
        if own := subject.get(metric, view=subject.beside_readers if name in cohort.models else ""):
            estimates: list[list[Estimate | None]] = [[own], [subject.get(metric, versus=AVERAGE_READER)]]
            is_bold = each_in_a_row and name not in cohort.readers
            yield ForestRow(rater_title(name), estimates, is_bold, values if len(values) > 1 else ())


@draws("against_readers", "a reference standard and readers")
def against_readers(report: Report) -> Iterator[Figure]:
    cohorts = reader_cohorts(report)
    if not (name := _reader_metric(report, cohorts)):
        return iter(())
    are_few = len(cohorts) == 1 and 1 < len(cohorts[0].readers) <= _MOST_READERS_IN_ROWS
    rows = [row for each in cohorts for row in _reader_rows(report, each, name, each_in_a_row=are_few)]
    metric, margin = report.results.metric(name), report.results.options.margin
    margin = margin if any(row.key.metric == name for row in judged_rows(report)) else None
    columns = [
        ForestColumn(metric.title),
        ForestColumn("Difference from the average reader", guide=0, margin=margin and -margin),
    ]
    legend = [("Each reader", MEMBER)] if any(row.members for row in rows) else []
    legend += [("Margin of non-inferiority", MARGIN)] if margin else []
    differences = [each for row in rows if row.estimates and (each := row.estimates[1][0])]
    caption = sentences(
        f"The {in_sentence(metric)} on the cases that were read, with {report.level} confidence intervals.",
        "Each difference is paired, on the cases that both had, so it need not equal the gap between the "
        "points on the left."
        if differences
        else "",
        "Non-inferiority is shown where its interval lies above "
        f"{report.style.bare(Bare(-margin, metric, True))}."
        if margin
        else "",
        f"{POINTS_IN_SHORT}, {POINTS}." if any(map(report.style.in_points, differences)) else "",
    )
    drawings = draw_forest(
        frame(report, legend=legend),
        rows,
        columns,
        lambda row: report.style.interval(row, signed=row.is_difference),
    )
    title = "The model against the readers" if any(each.models for each in cohorts) else "The readers"
    return figures("overview", title, drawings, caption)


def _by_size(report: Report, subjects: Sequence[Subject], metric: str) -> Iterator[Trace]:
    for place, (subject, look) in enumerate(zip(subjects, LOOKS, strict=False)):
        rows = [
            (subject.size.classes[name] * 1.04**place, row.estimate, row.conf_low, row.conf_high)
            for name in drawn_classes(report, [subject])
            if (row := subject.defined(metric, label=name))
        ]
        if rows:
            sizes, values, low, high = np.transpose(rows)
            yield Trace(replace(look, dashes=None), sizes, values, (low, high), points=True)


@draws("class_sizes", "a reference standard")
def by_size_of_class(report: Report) -> Iterator[Figure]:
    """For more classes than can be named."""
    subjects = [each for each in report.subjects if each.size.classes][: len(LOOKS)]
    makes_calls = any(each.facts.makes_calls for each in subjects)
    x = Scale.of_counts(max((size for each in subjects for size in each.size.classes.values()), default=1))
    panels = [
        Panel(report.title_of(metric), traces, x=x)
        for metric in (("sensitivity", "ppv") if makes_calls else ("auroc",))
        if (traces := list(_by_size(report, subjects, metric)))
    ]
    if not panels:
        return iter(())
    caption = report.say(
        "results of {whose}. Each point is a class, with its {level} confidence interval; classes with the "
        "same size and result coincide.{terms}",
        whose=report.whose(subjects),
        level=report.level,
        terms=" PPV, positive predictive value." if makes_calls else "",
    )
    drawings = draw_panels(
        whose_frame(report, subjects), panels, "Cases in the class (logarithmic scale)", ""
    )
    return figures("overview", "Results by size of class", drawings, caption)
