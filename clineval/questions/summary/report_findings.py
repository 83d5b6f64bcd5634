"""The section of further findings. It stands apart since it imports the verdict, which imports `report`."""

from collections.abc import Iterator

from clineval.questions.summary.report import build_finding_paragraphs, lay_out_summary
from clineval.questions.verdict.report import lay_out_verdict_page
from clineval.report.blocks import Block
from clineval.report.report import Report, add_heading


def build_findings_section(report: Report) -> Iterator[Block]:
    """Yield the findings for which the first page has no room, or all if there is no such page."""
    if "summary" in report.template.whole_sections:
        return add_heading("Further findings", lay_out_summary(report).remaining_findings)
    if "verdict" in report.template.whole_sections:
        return add_heading("Further findings", lay_out_verdict_page(report).remaining_findings)
    return add_heading("Findings", build_finding_paragraphs(report))
