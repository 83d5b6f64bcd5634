"""From finished results to what is printed of them."""

from clineval.document import build
from clineval.document.abstract import for_abstract
from clineval.document.blocks import Subhead, Table
from clineval.document.report import Report
from clineval.document.sections import blocks_of
from clineval.document.sections.checklist import missing_rows


def build_document(results):
    return build.build_document(Report.of(results))


def abstract_sentence(results):
    return for_abstract(Report.of(results))


def methods_text(results):
    return list(blocks_of("methods", Report.of(results)))


def missing_checklist_rows(results):
    return missing_rows(Report.of(results))


def table_of(document, anchor):
    return next(block for block in document.blocks if isinstance(block, Table) and block.anchor == anchor)


def printed(table):
    """The rows as text, without the subheads."""
    return [[str(cell) for cell in row] for row in table.rows if not isinstance(row, Subhead)]
