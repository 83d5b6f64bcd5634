"""Report the cases with no reference diagnosis: the accuracy that they allow, and how they were called."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

from clineval.questions.missing_reference.results import ReferenceFinding
from clineval.report.blocks import Block, ReportTable
from clineval.report.cells import COUNTED, TESTED
from clineval.report.findings import Priority, Statement, add_evidence, describe_each_cohort, get_findings
from clineval.report.phrases import Phrase, name_rater, phrase
from clineval.report.report import Report, Subject, add_heading
from clineval.report.tables import Caption, MeasureColumns, RowSource, tabulate_across

_VIEW_TITLES = {"no_reference": "No reference diagnosis", "unknown": "Diagnosis not reached"}


def build_missing_reference_section(report: Report) -> Iterator[Block]:
    """Yield the section's heading and tables, for the models of the cohorts that have unscored cases."""
    models = [
        subject
        for subject in report.subjects
        if subject.rater in subject.cohort.models and any(subject.cohort.unscored.values())
    ]
    if models:
        tables = chain(
            _build_bounds_table(report, models),
            _build_comparison_table(report, models),
            _build_predictions_table(report, models),
        )
        yield from add_heading(report.words("$Cases with no reference diagnosis"), tables)


# Tables


def _build_bounds_table(report: Report, models: Sequence[Subject]) -> Iterator[ReportTable]:
    rows = [RowSource([model.name], model.get) for model in models]
    measures = [
        MeasureColumns("no_reference_rate", COUNTED, report.words("$Cases not scored")),
        MeasureColumns("accuracy", COUNTED, "Accuracy as scored"),
        MeasureColumns("accuracy", COUNTED, "If all were wrong", keys={"view": "worst_case"}),
        MeasureColumns("accuracy", COUNTED, "If all were right", keys={"view": "best_case"}),
    ]
    text = report.say(
        "the accuracy of {whose}, had the $cases with no reference diagnosis been scored.",
        whose=report.describe_subjects(models),
    )
    caption = Caption("accuracy-bounds", "Bounds on accuracy", text)
    yield from tabulate_across(report, caption, [""], [("", rows)], measures)


def _build_comparison_table(report: Report, models: Sequence[Subject]) -> Iterator[ReportTable]:
    groups = []
    for model in models:
        rows = [RowSource([title], partial(model.get, view=view)) for view, title in _VIEW_TITLES.items()]
        groups.append((model.name, rows))
    difference_title = report.words("Confidence, minus that of scored $cases")
    measures = [
        MeasureColumns("answer_rate", COUNTED),
        MeasureColumns("mean_confidence"),
        MeasureColumns("mean_confidence", TESTED, difference_title, keys={"minus_view": "scored"}),
    ]
    text = report.say(
        "results of {whose}. Confidence is the probability of the top prediction.",
        whose=report.describe_subjects(models),
    )
    caption = Caption("unscored", report.words("The $cases that were not scored"), text)
    yield from tabulate_across(report, caption, ["Kind"], groups, measures)


def _build_predictions_table(report: Report, models: Sequence[Subject]) -> Iterator[ReportTable]:
    forms = COUNTED if len(models) == 1 else ("fraction",)
    # Each column's keys name its own rater and cohort, in place of the first model's.
    measures = [
        MeasureColumns("alert_rate", forms, title, keys=model.keys | {"view": view}, spanner=model.name)
        for model in models
        for view, title in _VIEW_TITLES.items()
    ]
    rows = []
    for label in report.classes:
        rates = (model.get("alert_rate", label=label, view=view) for model in models for view in _VIEW_TITLES)
        if any(rate and rate.estimate for rate in rates):
            rows.append(RowSource([label], partial(models[0].get, label=label)))
    title = report.words("Predictions for the $cases that were not scored")
    text = report.say(
        "how often each class was predicted, by {whose}. Classes that were never predicted are left out.",
        whose=report.describe_subjects(models),
    )
    caption = Caption("unscored-calls", title, text, expects=("models", "cohorts"))
    yield from tabulate_across(report, caption, ["Prediction"], [("", rows)], measures)


# The finding


def describe_missing_reference(report: Report) -> Iterator[Statement]:
    """Yield the finding on the cases with no reference diagnosis, and the accuracy that they allow."""
    phrases = describe_each_cohort(report, _describe_unscored_cases)
    yield Statement(
        "No reference diagnosis", Priority.MISSING_REFERENCE, phrases, shown_in=("accuracy-bounds",)
    )


def _describe_unscored_cases(lead: Subject) -> Phrase | None:
    findings = get_findings(lead, ReferenceFinding.NO_REFERENCE)
    if not findings:
        return None
    numbers = findings[0].numbers  # a cohort has one such finding at most
    worst = lead.get_defined("accuracy", view="worst_case")
    best = lead.get_defined("accuracy", view="best_case")
    pattern = "{count} of {total}"
    if numbers["total"] < lead.cohort.entered.cases:
        pattern += " given to {who}"
    if worst and best:
        pattern += (
            ", and with them the accuracy of {who} could be anything from {worst:value} to {best:value}"
        )
    claim = phrase("some $cases had no reference diagnosis and were left out")
    evidence = phrase(pattern, who=name_rater(lead.rater), worst=worst or "", best=best or "", **numbers)
    return add_evidence(claim, evidence)
