"""Each reader's confusion matrix."""

from collections.abc import Iterator

from clineval.document.blocks import Block
from clineval.document.report import Report, headed
from clineval.document.sections.parts.matrices import matrices


def blocks(report: Report) -> Iterator[Block]:
    shown = [(each.cohort, each.rater) for each in report.subjects]
    pairs = [
        (cohort, each.name)
        for cohort in report.cohorts
        for each in cohort.raters
        if each.role == "reader" and each.makes_calls and (cohort, each.name) not in shown
    ]
    return headed("Each reader's calls", matrices(report, report.named(pairs) if shown else []))
