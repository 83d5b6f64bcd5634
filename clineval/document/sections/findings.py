"""The findings for which the summary has no room; all of them, in a report without a summary."""

from collections.abc import Iterator

from clineval.document.blocks import Block
from clineval.document.report import Report, headed
from clineval.document.sections import summary, verdict


def blocks(report: Report) -> Iterator[Block]:
    if "verdict" in report.template.whole_sections and "summary" not in report.template.whole_sections:
        return headed("Further findings", verdict.page(report).untold)
    if "summary" in report.template.whole_sections:
        return headed("Further findings", summary.page(report).untold)
    return headed("Findings", summary.finding_paragraphs(report))
