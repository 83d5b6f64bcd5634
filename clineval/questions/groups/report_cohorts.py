"""The cohorts side by side, and the differences between them."""

from collections.abc import Iterator

from clineval.questions.groups.report import difference_rows, difference_table, level_measures
from clineval.questions.groups.report_tests import explain_p, p_column, with_test
from clineval.questions.groups.results import GroupFinding
from clineval.report.blocks import Block, Paragraph
from clineval.report.phrases import counted, rater_title
from clineval.report.report import Report, headed, sentences
from clineval.report.tables import Caption, RowSource, across
from clineval.results.findings import WithheldFinding
from clineval.results.keys import AVERAGE_READER


def _body(report: Report) -> Iterator[Block]:
    results = report.results
    names = dict.fromkeys([*(each.rater for each in report.every_model), AVERAGE_READER])
    if results.size.patients < results.size.cases:
        shared = [each.numbers["patients"] for each in results.found(GroupFinding.SHARED_PATIENTS)]
        whom = counted(shared[0], "patient") if shared else "no patient"
        yield Paragraph(
            report.say("the cohorts were not pooled, and {whom} had cases in more than one.", whom=whom)
        )
    subjects = {rater_title(name): report.subject(report.cohorts[0], name) for name in names}
    groups, tests = [], []
    for title, subject in subjects.items():
        rows = [RowSource([each.name], report.subject(each, subject.rater).get) for each in report.cohorts]
        own_tests = subject.group_tests(of_subgroups=False)
        groups.append((title, with_test(rows, next(iter(own_tests), None))))
        tests += own_tests
    text = sentences("Each on their own cases in the cohort.", explain_p(report, tests, "cohorts"))
    caption, measures = (
        Caption("cohorts", "Results by cohort", text),
        [*level_measures(report), p_column(report)],
    )
    yield from across(report, caption, ["Cohort"], groups, measures)
    text = "Averages over classes weigh each class equally."
    if results.found(WithheldFinding.WITHHELD_COHORTS) and not tests:
        text += " Comparisons with a cohort that is withheld count in the adjustment."
    groups = [(title, difference_rows(each)) for title, each in subjects.items()]
    caption = Caption("cohort-differences", "Differences between cohorts", text)
    yield from difference_table(report, caption, "cohorts", groups)


def build_cohorts_section(report: Report) -> Iterator[Block]:
    return headed(
        "Cohorts", _body(report) if report.results.has_reference and len(report.cohorts) > 1 else ()
    )
