"""The cases with no reference diagnosis: how they differ, how they were called, and what they allow."""

from collections.abc import Iterator, Sequence
from functools import partial

from clineval.questions.missing_reference.results import ReferenceFinding
from clineval.report.blocks import Block, Table
from clineval.report.phrases import Phrase, phrase, who
from clineval.report.report import Report, Subject, headed
from clineval.report.statement import Priority, Statement, backed, found, in_each
from clineval.report.tables import COUNTED, TESTED, Caption, MeasureColumns, RowSource, across

_KINDS = {"no_reference": "No reference diagnosis", "unknown": "Diagnosis not reached"}


def _bounds(report: Report, subjects: Sequence[Subject]) -> Iterator[Table]:
    measures = [
        MeasureColumns("no_reference_rate", COUNTED, "Cases not scored"),
        MeasureColumns("accuracy", COUNTED, "Accuracy as scored"),
        MeasureColumns("accuracy", COUNTED, "If all were wrong", {"view": "worst_case"}),
        MeasureColumns("accuracy", COUNTED, "If all were right", {"view": "best_case"}),
    ]
    text = report.say(
        "the accuracy of {whose}, had the cases with no reference diagnosis been scored.",
        whose=report.whose(subjects),
    )
    rows = [RowSource([each.name], each.get) for each in subjects]
    return across(
        report, Caption("accuracy-bounds", "Bounds on accuracy", text), [""], [("", rows)], measures
    )


def _against_scored(report: Report, subjects: Sequence[Subject]) -> Iterator[Table]:
    groups = [
        (each.name, [RowSource([title], partial(each.get, view=kind)) for kind, title in _KINDS.items()])
        for each in subjects
    ]
    measures = [
        MeasureColumns("answer_rate", COUNTED),
        MeasureColumns("mean_confidence"),
        MeasureColumns(
            "mean_confidence", TESTED, "Confidence, minus that of scored cases", {"minus_view": "scored"}
        ),
    ]
    text = report.say(
        "results of {whose}. Confidence is the probability of the top prediction.",
        whose=report.whose(subjects),
    )
    caption = Caption("unscored", "The cases that were not scored", text)
    return across(report, caption, ["Kind"], groups, measures)


def _calls(report: Report, subjects: Sequence[Subject]) -> Iterator[Table]:
    measures = [
        MeasureColumns(
            "alert_rate",
            COUNTED if len(subjects) == 1 else ["fraction"],
            title,
            each.keys | {"view": kind},
            each.name,
        )
        for each in subjects
        for kind, title in _KINDS.items()
    ]
    rows = [
        RowSource([name], partial(subjects[0].get, label=name))
        for name in report.classes
        if any(
            (row := subjects[0].get(each.metric, label=name, **each.keys)) and row.estimate
            for each in measures
        )
    ]
    text = report.say(
        "how often each class was predicted, by {whose}. Classes that were never predicted are left out.",
        whose=report.whose(subjects),
    )
    title = "Predictions for the cases that were not scored"
    caption = Caption("unscored-calls", title, text, expects=("models", "cohorts"))
    return across(report, caption, ["Prediction"], [("", rows)], measures)


def _body(report: Report, subjects: Sequence[Subject]) -> Iterator[Block]:
    for make in (_bounds, _against_scored, _calls):
        yield from make(report, subjects)


def build_missing_reference_section(report: Report) -> Iterator[Block]:
    subjects = [
        each
        for each in report.subjects
        if each.rater in each.cohort.models and any(each.cohort.unscored.values())
    ]
    return headed("Cases with no reference diagnosis", _body(report, subjects) if subjects else ())


def _describe_missing_reference(lead: Subject) -> Phrase | None:
    for each in found(lead, ReferenceFinding.NO_REFERENCE):
        pattern = "{count} of {total}"
        if each.numbers["total"] < lead.cohort.entered.cases:
            pattern += " given to {who}"
        worst, best = (lead.defined("accuracy", view=view) for view in ("worst_case", "best_case"))
        if worst and best:
            pattern += (
                ", and with them the accuracy of {who} could be anything from {worst:value} to {best:value}"
            )
        return backed(
            Phrase("some cases had no reference diagnosis and were left out"),
            phrase(pattern, who=who(lead.rater), worst=worst or "", best=best or "", **each.numbers),
        )
    return None


def describe_missing_reference(report: Report) -> Iterator[Statement]:
    """Yield the finding on the cases with no reference diagnosis, and the accuracy that they allow."""
    sentences = in_each(report, _describe_missing_reference)
    yield Statement(
        "No reference diagnosis", Priority.MISSING_REFERENCE, sentences, shown_in=("accuracy-bounds",)
    )
