"""The cases with no call: how many, of which classes, and what declining them buys."""

from collections.abc import Iterator
from functools import partial

from clineval.questions.abstention.report_curve import answer_curves
from clineval.report.blocks import Block, Figure, Table
from clineval.report.figures.charts import draws
from clineval.report.phrases import Phrase, cohort_title, phrase, who
from clineval.report.report import Report, Subject, headed
from clineval.report.statement import Priority, Statement, backed, in_a_mean_run, in_each
from clineval.report.tables import COUNTED, Caption, MeasureColumns, RowSource, across, rater_rows
from clineval.results.finished import Cohort

_ANSWERED = {"view": "answered"}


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
        "that were not answered. Those who answered every case have no row."
    )
    caption = Caption("abstention", "Results over all cases and among the answered", text, expects=())
    return across(report, caption, [""], groups, measures)


def _by_class(report: Report) -> Iterator[Table]:
    subjects = [each for each in report.subjects if each.rater in _abstainers(each.cohort)]
    rows = [
        RowSource([name], partial(subjects[0].get, label=name))
        for name in report.classes
        if any((row := each.get("answer_rate", label=name)) and row.estimate < 1 for each in subjects)
    ]
    measures = [MeasureColumns("answer_rate", COUNTED, each.name, each.keys) for each in subjects]
    text = report.say(
        "the share of each class's cases with an answer, for {whose}. Classes that were always answered are "
        "left out.",
        whose=report.whose(subjects),
    )
    caption = Caption("class-abstention", "Answer rate by true class", text, expects=("models", "cohorts"))
    return across(report, caption, ["Class"], [("", rows)], measures)


@draws("abstention", "a model with probabilities or a confidence", of_runs="")
def _curves(report: Report) -> Iterator[Figure]:
    pairs = ((each.cohort, each.rater) for each in report.every_model if report.rater in (None, each.rater))
    return answer_curves(report, report.named(pairs))


def _body(report: Report) -> Iterator[Block]:
    yield from _overall(report)
    yield from _curves(report)
    yield from _by_class(report)


def build_abstention_section(report: Report) -> Iterator[Block]:
    title = "Abstention" if any(map(_abstainers, report.cohorts)) else "Accuracy by confidence"
    return headed(title, _body(report) if report.results.has_reference else ())


def _describe_abstention(lead: Subject) -> Phrase | None:
    matrix = lead.results.matrices.get(lead.place())
    if matrix is None or not matrix.no_call:
        return None
    pattern = "{count:mean} of {total:mean}" + in_a_mean_run(lead)
    overall, answered = lead.defined("accuracy"), lead.defined("accuracy", view="answered")
    if overall and answered:
        pattern += ", with an accuracy of {overall:value} on all cases and {answered} on those answered"
    return backed(
        phrase("{who} left some cases unanswered, which count as wrong", who=who(lead.rater)),
        phrase(
            pattern, count=matrix.no_call, total=matrix.total, overall=overall or "", answered=answered or ""
        ),
    )


def describe_abstention(report: Report) -> Iterator[Statement]:
    """Yield the finding on how often the leading rater gave no answer."""
    sentences = in_each(report, _describe_abstention)
    yield Statement("Abstention", Priority.ABSTENTION, sentences, shown_in=("abstention",))
