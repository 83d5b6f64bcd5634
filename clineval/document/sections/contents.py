"""The list of sections, tables and figures."""

from collections.abc import Iterator

from clineval.document.blocks import Block, Contents
from clineval.document.report import Report, headed
from clineval.document.sections import summary
from clineval.document.sections.parts.page_room import lines_on_page, lines_taken


def blocks(report: Report) -> Iterator[Block]:
    # A short summary would leave most of its page blank.
    has_summary = "summary" in report.template.whole_sections
    is_short = has_summary and lines_taken(report, summary.page(report).blocks) < 0.75 * lines_on_page(report)
    return headed("Contents", [Contents()], new_page=not is_short)
