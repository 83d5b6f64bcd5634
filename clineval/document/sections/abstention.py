"""The cases with no call: how many, of which classes, and what declining them buys."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from clineval.analyses.findings.cohort import Cohort
from clineval.analyses.findings.phrases import rater_title
from clineval.document.blocks import Block, Figure, Table
from clineval.document.charts import figures, frame
from clineval.document.figures.panels import Panel, Trace, draw_panels
from clineval.document.figures.sheet import LOOKS, Scale
from clineval.document.report import Report, Subject, cohort_title, headed, subjects_of
from clineval.document.tables import COUNTED, Field, Heads, Line, across, rater_lines
from clineval.inputs.cases import NO_CALL

_ANSWERED = {"view": "answered"}
_CURVE = replace(LOOKS[0], marker="")
_AS_RUN = replace(LOOKS[1], dashes="none", size=3.5)


def _abstainers(cohort: Cohort) -> list[str]:
    names = dict.fromkeys([*cohort.leaders, *cohort.readers])
    return [name for name in names if (cohort.population.main.rater(name).calls == NO_CALL).any()]


def _overall(report: Report) -> Iterator[Table]:
    groups = [(cohort_title(cohort), rater_lines(cohort, _abstainers(cohort))) for cohort in report.cohorts]
    fields = [
        Field("answer_rate", COUNTED),
        Field("accuracy", title="Accuracy, all cases"),
        Field("accuracy", COUNTED, "Accuracy, answered", _ANSWERED),
        Field("balanced_accuracy", title="Balanced accuracy, answered", keys=_ANSWERED),
    ]
    caption = (
        "Over all cases, an abstention counts as wrong. Results among the answered leave out the cases "
        "that a rater declined."
    )
    return across(
        report,
        Heads("abstention", "Results over all cases and among the answered", caption),
        ["Rater"],
        groups,
        fields,
    )


def _by_class(report: Report) -> Iterator[Table]:
    subjects = [each for each in report.subjects if each.rater in _abstainers(each.cohort)]
    lines: list[Line] = [
        ([name], partial(subjects[0].get, label=name))
        for name in report.classes
        if any((row := each.get("answer_rate", label=name)) and row.estimate < 1 for each in subjects)
    ]
    fields = [Field("answer_rate", COUNTED, each.name, each.keys) for each in subjects]
    caption = report.say(
        "the share of each class's cases with a call, for {whose}. Classes that were always answered are "
        "left out.",
        whose=report.whose(subjects),
    )
    return across(
        report,
        Heads("class-abstention", "Answer rate by true class", caption),
        ["Class"],
        [("", lines)],
        fields,
    )


def _traces(subject: Subject) -> list[Trace]:
    along = partial(
        subject.cohort.results.estimates.along_thresholds,
        rater=subject.rater,
        group=subject.cohort.population.group,
    )
    pairs = zip(along("confident_share"), along("confident_accuracy"), strict=False)
    points = [
        (share.estimate, row.estimate, row.conf_low, row.conf_high) for share, row in pairs if row.defined
    ]
    if not points:
        return []
    x, y, low, high = np.transpose(points)
    rate, accuracy = subject.get("answer_rate"), subject.get("accuracy", **_ANSWERED)
    as_run = [Trace(_AS_RUN, [rate.estimate], [accuracy.estimate], points=True)] if rate and accuracy else []
    return [Trace(_CURVE, x, y, (low, high)), *as_run]


def curve_figures(report: Report) -> Iterator[Figure]:
    pairs = [
        (cohort, name) for cohort in report.cohorts for name in cohort.models if report.rater in (None, name)
    ]
    drawn = {
        each.name or rater_title(each.rater): traces
        for each in subjects_of(pairs)
        if (traces := _traces(each))
    }
    lowest = min((float(np.min(trace.y)) for traces in drawn.values() for trace in traces), default=0)
    accuracy = Scale.over(max(0, np.floor(10 * lowest - 1) / 10), 1, steps=5)
    panels = [Panel(name, traces, y=accuracy) for name, traces in drawn.items()]
    key = [("At each cut-off of confidence", _CURVE), ("As run in this study", _AS_RUN)]
    caption = (
        "Accuracy of the top call among the cases whose highest probability reaches a cut-off, against the "
        f"share of cases that do. The band is a pointwise {report.level} confidence interval. A cut-off "
        "chosen from this figure needs testing on new cases."
    )
    drawings = draw_panels(frame(report, key=key), panels, "Share of cases answered", "Accuracy if answered")
    return figures("abstention-curve", "Accuracy against the share answered", drawings, caption)


def _body(report: Report) -> Iterator[Block]:
    yield from _overall(report)
    yield from curve_figures(report)
    yield from _by_class(report)


def blocks(report: Report) -> Iterator[Block]:
    return headed("Abstention", _body(report) if report.results.has_reference else ())
