"""The cases with no reference diagnosis: how they differ, how they were called, and what they allow."""

from collections.abc import Iterator, Sequence
from functools import partial

from clineval.analyses.estimates import Estimate
from clineval.analyses.missing_reference import MINUS_SCORED
from clineval.document.blocks import Block, Table
from clineval.document.report import Report, Subject, headed
from clineval.document.tables import COUNTED, TESTED, Field, Heads, Line, across

_KINDS = {"no_reference": "No reference diagnosis", "unknown": "Diagnosis not reached"}


def _bounds(report: Report, subjects: Sequence[Subject]) -> Iterator[Table]:
    fields = [
        Field("no_reference_rate", COUNTED, "Cases not scored"),
        Field("accuracy", title="Accuracy as scored"),
        Field("accuracy", COUNTED, "If all were wrong", {"view": "worst_case"}),
        Field("accuracy", COUNTED, "If all calls were right", {"view": "best_case"}),
    ]
    caption = report.say(
        "the accuracy of {whose}, had the cases with no reference diagnosis been scored.",
        whose=report.whose(subjects),
    )
    lines: list[Line] = [([each.name], each.get) for each in subjects]
    return across(
        report, Heads("accuracy-bounds", "Bounds on accuracy", caption), [""], [("", lines)], fields
    )


def _against_scored(report: Report, subjects: Sequence[Subject]) -> Iterator[Table]:
    def get(subject: Subject, kind: str, metric: str, difference: bool = False) -> Estimate | None:
        return subject.get(metric, view=kind + MINUS_SCORED if difference else kind)

    groups = [
        (each.name, [([title], partial(get, each, kind)) for kind, title in _KINDS.items()])
        for each in subjects
    ]
    fields = [
        Field("answer_rate", COUNTED),
        Field("mean_confidence"),
        Field("mean_confidence", TESTED, "Confidence, minus that of scored cases", {"difference": True}),
    ]
    caption = report.say(
        "results of {whose}. Confidence is the probability of the top call.",
        whose=report.whose(subjects),
    )
    return across(
        report, Heads("unscored", "The cases that were not scored", caption), ["Cases"], groups, fields
    )


def _calls(report: Report, subjects: Sequence[Subject]) -> Iterator[Table]:
    fields = [
        Field(
            "alert_rate",
            COUNTED if len(subjects) == 1 else ["fraction"],
            title,
            each.keys | {"view": kind},
            each.name,
        )
        for each in subjects
        for kind, title in _KINDS.items()
    ]
    lines: list[Line] = [
        ([name], partial(subjects[0].get, label=name))
        for name in report.classes
        if any(
            (row := subjects[0].get(each.metric, label=name, **each.keys)) and row.estimate for each in fields
        )
    ]
    caption = report.say(
        "how often each class was called, by {whose}.",
        whose=report.whose(subjects),
    )
    return across(
        report,
        Heads("unscored-calls", "Calls on the cases that were not scored", caption),
        ["Call"],
        [("", lines)],
        fields,
    )


def _body(report: Report, subjects: Sequence[Subject]) -> Iterator[Block]:
    for make in (_bounds, _against_scored, _calls):
        yield from make(report, subjects)


def blocks(report: Report) -> Iterator[Block]:
    subjects = [
        each
        for each in report.subjects
        if each.rater in each.cohort.models and len(each.cohort.population.all_cases) > len(each.cohort.cases)
    ]
    return headed("Cases with no reference diagnosis", _body(report, subjects) if subjects else ())
