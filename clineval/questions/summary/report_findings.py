"""The section of further findings. It stands apart since it imports the verdict, which imports `report`."""

from collections.abc import Iterator

from clineval.questions.summary.report import lay_out_summary
from clineval.questions.verdict.report import lay_out_verdict_page
from clineval.report.blocks import Block
from clineval.report.findings import Statement, collect_statements
from clineval.report.report import Report, add_heading
from clineval.report.sections import find_section_of


def list_remaining_findings(report: Report) -> list[Statement]:
    """Return the findings for which the first page has no room, or all if there is no such page."""
    if "summary" in report.template.whole_sections:
        return lay_out_summary(report).remaining_findings
    if "verdict" in report.template.whole_sections:
        return lay_out_verdict_page(report).remaining_findings
    return collect_statements(report)


def build_findings_section(report: Report) -> Iterator[Block]:
    """Yield the findings that stand neither on the first page nor in a section of their own."""
    findings = [
        finding for finding in list_remaining_findings(report) if not find_section_of(finding, report)
    ]
    has_first_page = not {"summary", "verdict"}.isdisjoint(report.template.whole_sections)
    paragraphs = (finding.build_paragraph(report) for finding in findings)
    return add_heading("Further findings" if has_first_page else "Findings", paragraphs)
