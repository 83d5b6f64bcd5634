"""Report the cases with no reference diagnosis: the accuracy that they allow, and how they were called."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

from clineval.questions.missing_reference.results import ReferenceFinding
from clineval.report.blocks import Block, ReportTable
from clineval.report.cells import COUNTED, TESTED
from clineval.report.findings import (
    Priority,
    Statement,
    add_value,
    describe_each_cohort,
    get_findings,
)
from clineval.report.phrases import Phrase, name_rater, phrase, pluralize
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
        MeasureColumns("accuracy", COUNTED, "If all were incorrect", keys={"view": "worst_case"}),
        MeasureColumns("accuracy", COUNTED, "If all were correct", keys={"view": "best_case"}),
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


def describe_exclusion(report: Report) -> list[Phrase]:
    """Return a sentence that counts the cases with no reference diagnosis, if there are any."""
    leads = [report.get_subject(cohort) for cohort in report.cohorts]
    findings = {
        lead: found[0] for lead in leads if (found := get_findings(lead, ReferenceFinding.NO_REFERENCE))
    }
    if not findings:
        return []
    count = sum(finding.numbers["count"] for finding in findings.values())
    total = sum(findings[lead].numbers["total"] if lead in findings else lead.size.cases for lead in leads)
    pattern = "{count} of {total}"
    if total < sum(cohort.entered.cases for cohort in report.cohorts):
        pattern += " given to {who}"
    pattern += f" had no reference diagnosis and {'was' if count == 1 else 'were'} excluded"
    return [phrase(pattern, count=count, total=pluralize(total, "$case"), who=name_rater(leads[0].rater))]


def describe_missing_reference(report: Report) -> Iterator[Statement]:
    """Yield the finding on the cases with no reference diagnosis, and the accuracy that they allow."""
    yield Statement(
        "No reference diagnosis",
        Priority.MISSING_REFERENCE,
        describe_exclusion(report),
        shown_in=("accuracy-bounds",),
        details=describe_each_cohort(report, _describe_bounds),
    )


def _describe_bounds(lead: Subject) -> Phrase | None:
    worst = lead.get_defined("accuracy", view="worst_case")
    best = lead.get_defined("accuracy", view="best_case")
    if not (worst and best and get_findings(lead, ReferenceFinding.NO_REFERENCE)):
        return None
    claim = phrase(
        "without this exclusion, the accuracy of {who} could have been", who=name_rater(lead.rater)
    )
    return add_value(claim, phrase("{worst:value} to {best:value}", worst=worst, best=best))
