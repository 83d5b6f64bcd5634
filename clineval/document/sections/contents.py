"""The list of sections, tables and figures."""

from collections.abc import Iterator

from clineval.document.blocks import Block, Contents
from clineval.document.report import Report, headed
from clineval.document.sections import summary


def blocks(report: Report) -> Iterator[Block]:
    # A short summary would leave most of its page blank.
    is_short = "summary" in report.template.whole_sections and summary.lines_taken(
        summary.page(report).blocks
    ) < 0.75 * summary.lines_on_page(report)
    return headed("Contents", [Contents()], new_page=not is_short)
