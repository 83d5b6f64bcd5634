"""The list of sections, tables and figures."""

from collections.abc import Iterator

from clineval.questions.summary.report import page
from clineval.report.blocks import Block, Contents
from clineval.report.page_room import lines_on_page, lines_taken
from clineval.report.report import Report, headed


def build_contents_section(report: Report) -> Iterator[Block]:
    # A short summary would leave most of its page blank.
    has_summary = "summary" in report.template.whole_sections
    is_short = has_summary and lines_taken(report, page(report).blocks) < 0.75 * lines_on_page(report)
    return headed("Contents", [Contents()], new_page=not is_short)
