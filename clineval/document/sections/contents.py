"""The list of sections, tables and figures."""

from collections.abc import Iterator

from clineval.document.blocks import Block, Contents
from clineval.document.report import Report, headed


def blocks(report: Report) -> Iterator[Block]:
    return headed("Contents", [Contents()], new_page=True)
