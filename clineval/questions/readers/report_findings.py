"""The main findings of a reader study, and the choice of the cohorts, models and rows that are shown.

The summary and the main text use these too, so this module imports no other question.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial

from clineval.questions.readers.results import ReaderFinding
from clineval.report.descriptions import (
    describe_difference,
)
from clineval.report.findings import (
    Priority,
    Statement,
    add_consequences,
    add_value,
    describe_each_cohort,
    get_findings,
)
from clineval.report.numbers import MetricValue
from clineval.report.phrases import (
    Phrase,
    describe_range,
    format_cohort,
    lower_metric_title,
    name_estimate,
    name_metric,
    name_rater,
    phrase,
    pluralize,
)
from clineval.report.report import Report, Subject
from clineval.report.tables import RowSource
from clineval.results.estimates import CaveatKind, Estimate
from clineval.results.finished import Cohort
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER

AIDED_MINUS_UNAIDED = {"rater": AVERAGE_AIDED, "versus": AVERAGE_READER}  # the keys of such a row

_REFERENCE_MATCHES = {
    ReaderFinding.REFERENCE_IS_VOTE: "the $readers' majority vote in all {cases} without a tie",
    ReaderFinding.REFERENCE_IS_MEDIAN: "the $readers' median grade in all {cases} without a tie",
    ReaderFinding.REFERENCE_IS_READER: "the diagnosis of {who} in all {cases} that had one",
}


# What is shown


def list_reader_cohorts(report: Report) -> list[Cohort]:
    """Return the cohorts that have readers, or none if there is no reference standard."""
    return [cohort for cohort in report.cohorts if cohort.readers and report.results.has_reference]


def list_panels(report: Report) -> list[Subject]:
    """Return the average reader of each cohort, named by the cohort."""
    return report.name_subjects((cohort, AVERAGE_READER) for cohort in list_reader_cohorts(report))


def list_leading_models(report: Report) -> list[Subject]:
    """Return the first model of each cohort that has readers."""
    return report.name_subjects(
        (cohort, cohort.models[0]) for cohort in list_reader_cohorts(report) if cohort.models
    )


def choose_table_metrics(report: Report, among: Collection[str]) -> list[str]:
    """Return the two leading metrics for a table. Where readers gave scores, one of them is their AUROC."""
    names = report.list_headlines(2, among)
    if "macro_auroc" in among and "macro_auroc" not in names:
        return [names[0], "macro_auroc"]
    return names


def format_subhead(panel: Subject, title: str) -> str:
    """Return a table's subhead as "Cohort: title", without whichever is empty."""
    return ": ".join(filter(None, [format_cohort(panel.cohort.name), title]))


def build_rows_on_cases_read(report: Report, cohort: Cohort, models: Iterable[str]) -> list[RowSource]:
    """Return a table row for each of the models that had more cases than the readers read."""
    suffix = report.words("on the $cases read")
    subjects = (report.get_subject(cohort, name) for name in models)
    return [
        RowSource(
            [f"{report.title_of_rater(model.rater)}, {suffix}"], partial(model.get, view=model.read_view)
        )
        for model in subjects
        if model.read_view
    ]


def list_margin_rows(report: Report) -> list[Estimate]:
    """Return the differences on which the margin was judged."""
    return [row for row in report.results.estimates if row.readers and row.margin_verdict]


def format_margin(report: Report) -> tuple[str, str] | None:
    """Return the metric on which non-inferiority was judged and the lower limit to pass, if it was judged."""
    margin = report.results.options.margin
    rows = list_margin_rows(report) if margin else []
    if not (margin and rows):
        return None
    return lower_metric_title(rows[0].metric), report.style.format_value(
        MetricValue(-margin, rows[0].metric, True)
    )


def find_leading_difference(subject: Subject, rater: str) -> Estimate | None:
    """Return a rater minus the average reader: the row on which a margin was judged, or else the headline."""
    rows = [
        subject.get_defined(name, rater=rater, versus=AVERAGE_READER) for name in subject.results.headlines
    ]
    judged = [row for row in rows if row and row.margin_verdict]
    return next(filter(None, judged or rows), None)


# Findings


def describe_comparison(report: Report, rater: str = "") -> list[Phrase]:
    """Describe each cohort's lead, or this rater, against the readers. Non-inferiority comes first."""

    def find_row(cohort: Cohort) -> Estimate | None:
        return find_leading_difference(report.get_subject(cohort), rater or cohort.lead)

    def shows_something(row: Estimate | None) -> bool:
        if row and row.margin_verdict:
            return bool(row.get_caveat(CaveatKind.NON_INFERIOR))
        return bool(row and row.direction)

    shown = [cohort for cohort in report.cohorts if shows_something(find_row(cohort))]

    def describe(lead: Subject) -> Phrase | None:
        row = find_row(lead.cohort)
        return describe_difference(lead, row, follows=bool(shown)) if row else None

    cohorts = sorted(report.cohorts, key=lambda cohort: cohort not in shown)
    return describe_each_cohort(replace(report, cohorts=cohorts), describe)


def describe_average_reader(report: Report) -> list[Phrase]:
    """Return a sentence on the average reader's result in the metric on which the model is compared."""

    def describe(lead: Subject) -> Phrase | None:
        difference = find_leading_difference(lead, lead.rater) or find_leading_difference(lead, AVERAGE_AIDED)
        row = lead.get_headline(rater=AVERAGE_READER)
        if difference:
            row = lead.get_defined(difference.key.metric, rater=AVERAGE_READER)
        if not row:
            return None
        pattern = "the mean {what} of the {count:word} $readers was"
        if len(lead.cohort.readers) == 1:
            pattern = "the {what} of the $reader was"
        claim = phrase(pattern, what=name_estimate(row), count=len(lead.cohort.readers))
        pattern = "{row}" if row.cases == lead.cohort.size.cases else "{row} on {cases}"
        return add_value(claim, phrase(pattern, row=row, cases=pluralize(row.cases, "$case")))

    return describe_each_cohort(report, describe)


def describe_main_results(report: Report) -> list[Phrase]:
    """Return the sentences that open the section."""
    return describe_comparison(report) or describe_average_reader(report)


def describe_model_against_readers(report: Report) -> Iterator[Statement]:
    """Yield the finding on the model against the average reader, with any cautions about the readers."""
    if not report.results.has_reference:
        return
    comparison = describe_comparison(report)
    bias = describe_incorporation_bias(report)
    details = []
    if comparison:
        topic = "Comparison with $readers"
        comparison += describe_cases_read(report) + _describe_pairing(report)
        details = describe_each_cohort(report, partial(_describe_cases_read, is_main=False))
    elif bias:
        topic = "Incorporation bias"
    else:
        topic = "Few $readers"
    advice = "Say how the reference was made. If it was without these $readers, delete this caution."
    yield Statement(
        report.words(topic),
        Priority.INCORPORATION_BIAS if bias else Priority.MODEL_AGAINST_READERS,
        comparison + bias + describe_few_readers(report),
        report.words(advice) if bias else "",
        shown_in=("readers", "model-readers"),
        details=details,
    )


def describe_cases_read(report: Report) -> list[Phrase]:
    """Return sentences on the model's result on the readers' cases, where it had others too."""
    return describe_each_cohort(report, partial(_describe_cases_read, is_main=True))


def describe_subset_read(report: Report) -> list[Phrase]:
    """Return, for the abstract, the sentences on the cases compared, if the model had others too."""
    is_subset = any(report.get_subject(cohort).read_view for cohort in list_reader_cohorts(report))
    return describe_cases_read(report) + _describe_pairing(report) if is_subset else []


def _describe_pairing(report: Report) -> list[Phrase]:
    counts = [count for cohort in report.cohorts for count in report.get_subject(cohort).unequal_read_counts]
    if not counts:
        return []
    each = " per cohort" if len(list_reader_cohorts(report)) > 1 else ""
    pattern = f"differences are paired on each $reader's own {{counts}} $cases{each}"
    return [phrase(pattern + ", so they need not match the overall estimates", counts=describe_range(counts))]


def _describe_cases_read(model: Subject, *, is_main: bool) -> Phrase | None:
    """Describe the model on all the cases read, either where that is a main result or where it is a detail.

    It is a detail if the readers read different cases, since no reader is then compared with it. It remains a
    main result if those cases lack a class.
    """
    difference = find_leading_difference(model, model.rater)
    row = difference and model.get_defined(difference.key.metric, view="read")
    if not row:
        return None
    cases = pluralize(row.cases, "$case")
    matrix = model.results.matrices.get(model.get_key("read"))
    n_classes = len(model.size.classes)
    n_read = len(matrix.size.classes) if matrix else n_classes
    if is_main != (n_read < n_classes or not model.unequal_read_counts):
        return None
    if n_read < n_classes:
        cases = phrase("{cases} in {read} of {total} classes", cases=cases, read=n_read, total=n_classes)
    pattern = "on the {cases} that the $readers read, the {what} of {who} was"
    claim = phrase(pattern, cases=cases, what=name_estimate(row), who=name_rater(model.rater))
    return add_value(claim, phrase("{row:counted}", row=row))


def describe_few_readers(report: Report) -> list[Phrase]:
    """Return the caution that there are too few readers to generalise from, if it applies."""

    def describe(lead: Subject) -> Iterator[Phrase]:
        for finding in get_findings(lead, ReaderFinding.FEW_READERS):
            count = finding.numbers["readers"]
            whom = "this $reader" if count == 1 else "these {count:word} $readers"
            yield phrase(f"the results apply to {whom} only, and not to $readers in general", count=count)

    by_cohort = [list(describe(report.get_subject(cohort))) for cohort in report.cohorts if cohort.readers]
    if by_cohort and all(sentences == by_cohort[0] for sentences in by_cohort):
        return by_cohort[0]
    return describe_each_cohort(report, describe)


def describe_incorporation_bias(report: Report) -> list[Phrase]:
    """Return the sentences on a reference standard that seems to be made from the reads, if there is one."""

    def describe(lead: Subject) -> Phrase | None:
        for kind, match in _REFERENCE_MATCHES.items():
            for finding in get_findings(lead, kind):
                cases = pluralize(finding.numbers["cases"], "$case")
                return phrase(
                    f"the reference standard matched {match}", who=name_rater(finding.rater), cases=cases
                )
        return None

    over = " over the model" if report.all_models else ""
    consequence = f"if it was made from these reads, incorporation bias favours the $readers{over}"
    return add_consequences(describe_each_cohort(report, describe), consequence)


def describe_aid(report: Report) -> Iterator[Statement]:
    """Yield the finding on the effect of aid."""
    sentences = describe_comparison(report, AVERAGE_AIDED)
    details = describe_each_cohort(report, _count_changed_diagnoses) if sentences else []
    yield Statement(
        "Reading with aid", Priority.READING_WITH_AID, sentences, shown_in=("aid",), details=details
    )


def _count_changed_diagnoses(lead: Subject) -> Phrase | None:
    gained = lead.get_defined("wrong_to_right", **AIDED_MINUS_UNAIDED)
    lost = lead.get_defined("right_to_wrong", **AIDED_MINUS_UNAIDED)
    if not (gained and lost):
        return None
    pattern = "aid corrected {gained} of {reads} diagnoses and made {lost} incorrect"
    return phrase(pattern, gained=gained.numerator, reads=gained.denominator, lost=lost.numerator)


def describe_margin(report: Report) -> Iterator[Statement]:
    """Yield a finding if the margin could not be judged, or was judged on a metric that nobody stated."""
    results, options = report.results, report.results.options
    if not options.margin:
        return
    if not any(row.key.versus == AVERAGE_READER and row.readers for row in results.estimates):
        return
    judged = list_margin_rows(report)
    if not judged:
        metric = results.get_metric(options.primary_metric or "accuracy")
        reason = (
            "the $readers have no {what}"
            if metric.better == "higher"
            else "{what} is not a measure in which higher is better"
        )
        sentence = phrase(f"non-inferiority was not tested, since {reason}", what=name_metric(metric))
        advice = "Choose another primary_metric."
        yield Statement("Margin", Priority.MARGIN, [sentence], advice, shown_in=("model-readers",))
    elif not options.primary_metric:
        sentence = phrase(
            "no primary measure was stated, so the margin was applied to {what}",
            what=name_estimate(judged[0]),
        )
        advice = "State it with primary_metric."
        yield Statement(
            "Margin", Priority.MARGIN, [], advice, shown_in=("model-readers",), details=[sentence]
        )
