"""The cohorts side by side, and the differences between them."""

from collections.abc import Iterator

from clineval.document.blocks import Block, Paragraph
from clineval.document.phrases import counted, rater_title
from clineval.document.report import Report, headed
from clineval.document.sections.parts.group_tests import table_of_tests
from clineval.document.sections.parts.levels import (
    difference_rows,
    difference_table,
    level_measures,
)
from clineval.document.tables import Caption, RowSource, across
from clineval.results.findings import FindingKind
from clineval.results.keys import AVERAGE_READER


def _body(report: Report) -> Iterator[Block]:
    results = report.results
    names = dict.fromkeys([*(each.rater for each in report.every_model), AVERAGE_READER])
    if results.size.patients < results.size.cases:
        shared = [each.numbers["patients"] for each in results.found(FindingKind.SHARED_PATIENTS)]
        whom = counted(shared[0], "patient") if shared else "no patient"
        yield Paragraph(
            report.say("the cohorts were not pooled, and {whom} had cases in more than one.", whom=whom)
        )
    groups = [
        (
            rater_title(name),
            [RowSource([each.name], report.subject(each, name).get) for each in report.cohorts],
        )
        for name in names
    ]
    caption = Caption("cohorts", "Results by cohort", "Each on their own cases in the cohort.")
    yield from across(report, caption, ["Cohort"], groups, level_measures(report))
    subjects = {rater_title(name): report.subject(report.cohorts[0], name) for name in names}
    tests = [(title, row) for title, each in subjects.items() for row in each.group_tests(of_subgroups=False)]
    yield from table_of_tests(report, Caption("cohort-tests", "Accuracy compared between cohorts"), "", tests)
    text = "Averages over classes weigh each class equally."
    if results.found(FindingKind.WITHHELD_COHORTS) and not tests:
        text += " Comparisons with a cohort that is withheld count in the adjustment."
    groups = [(title, difference_rows(each)) for title, each in subjects.items()]
    caption = Caption("cohort-differences", "Differences between cohorts", text)
    yield from difference_table(report, caption, "cohorts", groups)


def blocks(report: Report) -> Iterator[Block]:
    return headed(
        "Cohorts", _body(report) if report.results.has_reference and len(report.cohorts) > 1 else ()
    )
