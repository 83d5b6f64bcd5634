"""Each reader's confusion matrix."""

from collections.abc import Iterator

from clineval.document.blocks import Block
from clineval.document.report import Report, headed, subjects_of
from clineval.document.sections.calls import matrices


def blocks(report: Report) -> Iterator[Block]:
    pairs = [
        (cohort, reader)
        for cohort in report.cohorts
        for reader in cohort.readers
        if not any(each.cohort is cohort and each.rater == reader for each in report.subjects)
    ]
    subjects = subjects_of(pairs) if report.results.has_reference else []
    return headed("Each reader's calls", matrices(report, subjects))
