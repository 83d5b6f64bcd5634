"""The main findings of a reader study, and the choice of the cohorts, models and rows that are shown.

The summary and the main text use these too, so this module imports no other question.
"""

from collections.abc import Collection, Iterable, Iterator
from functools import partial

from clineval.questions.readers.results import ReaderFinding
from clineval.report.descriptions import (
    MARGIN_WORDS,
    add_margin_verdict,
    describe_difference,
    describe_shared_cases,
)
from clineval.report.findings import (
    Priority,
    Statement,
    add_evidence,
    describe_each_cohort,
    get_findings,
    mention_average_run,
)
from clineval.report.phrases import (
    Phrase,
    format_cohort,
    name_estimate,
    name_metric,
    name_rater,
    phrase,
    pluralize,
)
from clineval.report.report import Report, Subject
from clineval.report.tables import RowSource
from clineval.results.estimates import Estimate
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


def _has_margin_verdict(row: Estimate) -> bool:
    return any(map(row.get_caveat, MARGIN_WORDS))


def list_margin_rows(report: Report) -> list[Estimate]:
    """Return the differences on which the margin was judged."""
    return [row for row in report.results.estimates if row.readers and _has_margin_verdict(row)]


def find_leading_difference(subject: Subject, rater: str) -> Estimate | None:
    """Return a rater minus the average reader: the row on which a margin was judged, or else the headline."""
    rows = [
        subject.get_defined(name, rater=rater, versus=AVERAGE_READER) for name in subject.results.headlines
    ]
    judged = [row for row in rows if row and _has_margin_verdict(row)]
    return next(filter(None, judged or rows), None)


# Findings


def describe_model_against_readers(report: Report) -> Iterator[Statement]:
    """Yield the finding on the model against the average reader, with any cautions about the readers."""
    if not report.results.has_reference:
        return
    comparison = describe_each_cohort(report, _describe_leading_difference)
    bias = describe_each_cohort(report, describe_incorporation_bias)
    if comparison:
        topic = "Model against $readers"
    elif bias:
        topic = "Incorporation bias"
    else:
        topic = "Few $readers"
    advice = "Use a reference that was made without these $readers, or say how it was made." if bias else ""
    yield Statement(
        report.words(topic),
        Priority.INCORPORATION_BIAS if bias else Priority.MODEL_AGAINST_READERS,
        comparison + bias + describe_each_cohort(report, describe_few_readers),
        report.words(advice),
        shown_in=("readers", "model-readers"),
    )


def _describe_leading_difference(lead: Subject) -> Phrase | None:
    row = find_leading_difference(lead, lead.rater)
    return describe_difference_from_readers(lead, row) if row else None


def describe_difference_from_readers(model: Subject, row: Estimate) -> Phrase:
    """Describe a model minus the average reader, with its counts on their cases if it had others too."""
    matrix = model.results.matrices.get(model.get_key("read"))
    if matrix is None:
        return describe_difference(row, describe_shared_cases(model, row))
    cases = pluralize(matrix.size.cases, "$case")
    n_read, n_classes = len(matrix.size.classes), len(model.size.classes)
    if n_read < n_classes:
        cases = phrase("{cases} in {read} of {total} classes", cases=cases, read=n_read, total=n_classes)
    where = phrase(
        " on the {cases} that the $readers read, where {who} had {right:mean}/{count:mean} right{mean}",
        cases=cases,
        who=name_rater(model.rater),
        right=matrix.right,
        count=matrix.total,
        mean=mention_average_run(model),
    )
    return describe_difference(row, where)


def describe_few_readers(lead: Subject) -> Phrase | None:
    """Return the caution that the cohort has too few readers to generalise from, if it applies."""
    counts = [finding.numbers["readers"] for finding in get_findings(lead, ReaderFinding.FEW_READERS)]
    if not counts:
        return None
    return phrase(
        "with {readers}, the results are about {whom} only, not about $readers in general",
        readers=pluralize(counts[0], "$reader"),
        whom=Phrase("this $reader" if counts[0] == 1 else "these $readers"),
    )


def describe_incorporation_bias(lead: Subject) -> Phrase | None:
    """Return the cohort's finding of incorporation bias, if it has one."""
    effect = "favours the $readers over the model" if lead.cohort.models else "flatters the $readers"
    for kind, match in _REFERENCE_MATCHES.items():
        for finding in get_findings(lead, kind):
            return phrase(
                f"the reference standard matched {match}, which suggests that it was made from these reads; "
                f"if so, incorporation bias {effect}",
                who=name_rater(finding.rater),
                cases=pluralize(finding.numbers["cases"], "$case"),
            )
    return None


def format_incorporation_caution(report: Report) -> str:
    """Return the findings of incorporation bias in all cohorts, for a caption. Empty if there are none."""
    return report.say(
        "{findings:sentences}", findings=describe_each_cohort(report, describe_incorporation_bias)
    )


def describe_aid(report: Report) -> Iterator[Statement]:
    """Yield the finding on the effect of aid."""
    sentences = describe_each_cohort(report, describe_effect_of_aid)
    yield Statement("Reading with aid", Priority.READING_WITH_AID, sentences, shown_in=("aid",))


def describe_effect_of_aid(lead: Subject) -> Phrase | None:
    """Describe the average reader's change with aid, and the counts of changed diagnoses, if any."""
    row = find_leading_difference(lead, AVERAGE_AIDED)
    if not row:
        return None
    where = describe_shared_cases(lead, row, "read both ways")
    evidence = add_margin_verdict(phrase("difference {row}{where}", row=row, where=where), row)
    gained = lead.get_defined("wrong_to_right", **AIDED_MINUS_UNAIDED)
    lost = lead.get_defined("right_to_wrong", **AIDED_MINUS_UNAIDED)
    if gained and lost:
        evidence = phrase(
            "{effect}, with {gained} of {reads} diagnoses turned from wrong to right and {lost} the other "
            "way",
            effect=evidence,
            gained=gained.numerator,
            reads=gained.denominator,
            lost=lost.numerator,
        )
    verb = f"was {row.direction}" if row.direction else "did not clearly change"
    return add_evidence(
        phrase("the $readers' {what} {verb} with aid", what=name_estimate(row), verb=verb), evidence
    )


def describe_margin(report: Report) -> Iterator[Statement]:
    """Yield a finding if the margin could not be judged, or was judged on a metric that nobody stated."""
    results, options = report.results, report.results.options
    if not options.margin:
        return
    if not any(row.key.versus == AVERAGE_READER and row.readers for row in results.estimates):
        return
    judged = list_margin_rows(report)
    if not judged:
        sentence = phrase(
            "non-inferiority was not judged: that needs a difference from the $readers in {what}, with "
            "higher as better",
            what=name_metric(results.get_metric(options.primary_metric or "accuracy")),
        )
        advice = "Choose another primary_metric."
        yield Statement("Margin", Priority.MARGIN, [sentence], advice, shown_in=("model-readers",))
    elif not options.primary_metric:
        sentence = phrase(
            "no primary measure was stated, so the margin was judged on {what}", what=name_estimate(judged[0])
        )
        advice = "State it with primary_metric."
        yield Statement("Margin", Priority.MARGIN, [sentence], advice, is_detail=True)
