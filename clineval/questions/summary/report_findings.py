"""The findings for which the summary has no room; all of them, in a report without a summary."""

from collections.abc import Iterator

from clineval.questions.summary.report import finding_paragraphs, page
from clineval.questions.verdict import report as verdict
from clineval.report.blocks import Block
from clineval.report.report import Report, headed


def build_findings_section(report: Report) -> Iterator[Block]:
    if "verdict" in report.template.whole_sections and "summary" not in report.template.whole_sections:
        return headed("Further findings", verdict.page(report).untold)
    if "summary" in report.template.whole_sections:
        return headed("Further findings", page(report).untold)
    return headed("Findings", finding_paragraphs(report))
