"""The cohorts side by side, and the differences between them."""

from collections.abc import Iterator

from clineval.analyses.findings.phrases import rater_title
from clineval.analyses.groups import patients_in_several
from clineval.analyses.readers import AVERAGE_READER
from clineval.document.blocks import Block, Paragraph
from clineval.document.report import Report, Subject, headed
from clineval.document.sections.levels import difference_fields, difference_lines, level_fields, level_lines
from clineval.document.tables import Heads, across


def _body(report: Report, column: str) -> Iterator[Block]:
    cases, first = report.results.study.cases, report.cohorts[0]
    names = dict.fromkeys(name for cohort in report.cohorts for name in cohort.models)
    has_readers = any(cohort.readers for cohort in report.cohorts)
    subjects = [Subject(first, name, rater_title(name)) for name in [*names, *[AVERAGE_READER] * has_readers]]
    levels = {cohort.name: cohort.population.group for cohort in report.cohorts}
    if cases.n_patients < len(cases):
        shared = patients_in_several(cases, column)
        count = report.style.count(shared) if shared else "none"
        yield Paragraph(
            f"The cohorts are never pooled. Patients with cases in more than one cohort: {count}."
        )
    heads = Heads("cohorts", "Results by cohort", "Each rater on the cases that they had in the cohort.")
    yield from across(
        report,
        heads,
        ["Cohort"],
        [(each.name, level_lines(each, levels)) for each in subjects],
        level_fields(report),
    )
    caption = (
        "A difference in accuracy can come from the class mix alone; averages over classes weigh each "
        "class equally."
    )
    groups = [(each.name, difference_lines(each, cases, column)) for each in subjects]
    heads = Heads("cohort-differences", "Differences between cohorts", caption)
    yield from across(report, heads, ["Cohorts"], groups, difference_fields(report))


def blocks(report: Report) -> Iterator[Block]:
    column = report.results.study.cohort
    several = report.results.has_reference and len(report.cohorts) > 1
    return headed("Cohorts", _body(report, column) if column and several else ())
