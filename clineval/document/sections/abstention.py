"""The cases with no call: how many, of which classes, and what declining them buys."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from clineval.document.blocks import Block, Figure, Table
from clineval.document.charts import draws, figures, frame
from clineval.document.figures.panels import Panel, Trace, draw_panels
from clineval.document.figures.sheet import LOOKS, Scale
from clineval.document.phrases import cohort_title, rater_title
from clineval.document.report import Report, Subject, headed
from clineval.document.tables import COUNTED, Caption, MeasureColumns, RowSource, across, rater_rows
from clineval.results.finished import Cohort

_ANSWERED = {"view": "answered"}
_CURVE = replace(LOOKS[0], marker="")
_AS_RUN = replace(LOOKS[1], dashes="none", size=3.5)


def _abstainers(cohort: Cohort) -> list[str]:
    abstaining = {rater.name for rater in cohort.raters if rater.abstains}
    return [name for name in dict.fromkeys([*cohort.leaders, *cohort.readers]) if name in abstaining]


def _overall(report: Report) -> Iterator[Table]:
    groups = [
        (cohort_title(each.name), rater_rows(report, each, _abstainers(each))) for each in report.cohorts
    ]
    measures = [
        MeasureColumns("answer_rate", COUNTED),
        MeasureColumns("accuracy", title="Accuracy, all cases"),
        MeasureColumns("accuracy", COUNTED, "Accuracy, answered", _ANSWERED),
        MeasureColumns("balanced_accuracy", title="Balanced accuracy, answered", keys=_ANSWERED),
    ]
    text = (
        "Over all cases, an abstention counts as wrong. Results among the answered leave out the cases "
        "that a rater declined. A rater who always made a call has no row."
    )
    caption = Caption("abstention", "Results over all cases and among the answered", text, expects=())
    return across(report, caption, ["Rater"], groups, measures)


def _by_class(report: Report) -> Iterator[Table]:
    subjects = [each for each in report.subjects if each.rater in _abstainers(each.cohort)]
    rows = [
        RowSource([name], partial(subjects[0].get, label=name))
        for name in report.classes
        if any((row := each.get("answer_rate", label=name)) and row.estimate < 1 for each in subjects)
    ]
    measures = [MeasureColumns("answer_rate", COUNTED, each.name, each.keys) for each in subjects]
    text = report.say(
        "the share of each class's cases with a call, for {whose}. Classes that were always answered are "
        "left out.",
        whose=report.whose(subjects),
    )
    caption = Caption("class-abstention", "Answer rate by true class", text, expects=("models", "cohorts"))
    return across(report, caption, ["Class"], [("", rows)], measures)


def _traces(subject: Subject) -> list[Trace]:
    along, keys = subject.results.estimates.along_thresholds, subject.keys
    pairs = zip(along("confident_share", **keys), along("confident_accuracy", **keys), strict=False)
    points = [
        (share.estimate, row.estimate, row.conf_low, row.conf_high) for share, row in pairs if row.defined
    ]
    if not points:
        return []
    x, y, low, high = np.transpose(points)
    rate, accuracy = subject.get("answer_rate"), subject.get("accuracy", **_ANSWERED)
    as_run = [Trace(_AS_RUN, [rate.estimate], [accuracy.estimate], points=True)] if rate and accuracy else []
    return [Trace(_CURVE, x, y, (low, high)), *as_run]


@draws("abstention", "a model with a confidence, or one with probabilities that sometimes makes no call")
def _curves(report: Report) -> Iterator[Figure]:
    models = report.named(
        (each.cohort, each.rater) for each in report.every_model if report.rater in (None, each.rater)
    )
    drawn = {each.name or rater_title(each.rater): traces for each in models if (traces := _traces(each))}
    lowest = min((float(np.min(trace.y)) for traces in drawn.values() for trace in traces), default=0)
    accuracy = Scale.over(max(0, np.floor(10 * lowest - 1) / 10), 1, steps=5)
    panels = [Panel(name, traces, y=accuracy) for name, traces in drawn.items()]
    legend = [("At each cut-off of confidence", _CURVE)]
    if any(trace.points for traces in drawn.values() for trace in traces):
        legend.append(("As run in this study", _AS_RUN))
    caption = (
        "Accuracy of the top call among the cases whose highest probability reaches a cut-off, against the "
        f"share of cases that do. The band is a pointwise {report.level} confidence interval. A cut-off "
        "chosen from this figure needs testing on new cases."
    )
    drawings = draw_panels(
        frame(report, legend=legend), panels, "Share of cases answered", "Accuracy if answered"
    )
    return figures("abstention-curve", "Accuracy against the share answered", drawings, caption)


def _body(report: Report) -> Iterator[Block]:
    yield from _overall(report)
    yield from _curves(report)
    yield from _by_class(report)


def blocks(report: Report) -> Iterator[Block]:
    return headed("Abstention", _body(report) if report.results.has_reference else ())
