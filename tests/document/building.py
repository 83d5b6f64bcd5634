"""From finished results to what is printed of them."""

from clineval.questions.checklist.report import list_missing_rows
from clineval.report import build
from clineval.report.blocks import Figure, Paragraph, ReportTable, Subhead
from clineval.report.manuscript import build_manuscript
from clineval.report.manuscript.abstract import write_abstract
from clineval.report.report import Report
from clineval.report.sections import build_section
from tests.printed.drawn import to_figure


def build_document(results):
    return build.build_document(Report.from_results(results))


def abstract_sentence(results):
    return write_abstract(Report.from_results(results))


def main_text(results):
    """The paragraphs and the figure legends of the manuscript."""
    report = Report.from_results(results)
    blocks = build_manuscript(report, build.build_document(report)).document.blocks
    paragraphs = [block.text for block in blocks if isinstance(block, Paragraph)]
    return " ".join(
        paragraphs + [block.caption for block in blocks if isinstance(block, Figure | ReportTable)]
    )


def methods_text(results):
    return list(build_section("methods", Report.from_results(results)))


def methods_paragraphs(results):
    return " ".join(block.text for block in methods_text(results) if isinstance(block, Paragraph))


def tables_in(results, section):
    """One section's tables, by their titles."""
    blocks = build_section(section, Report.from_results(results))
    return {block.title: block for block in blocks if isinstance(block, ReportTable)}


def figures_in(results, section):
    """One section's figures as matplotlib draws them, by their titles."""
    blocks = build_section(section, Report.from_results(results))
    return {block.title: to_figure(block.chart) for block in blocks if isinstance(block, Figure)}


def missing_checklist_rows(results):
    return list_missing_rows(Report.from_results(results))


def table_of(document, anchor):
    return next(
        block for block in document.blocks if isinstance(block, ReportTable) and block.anchor == anchor
    )


def printed(table):
    """The rows as text, without the subheads."""
    return [[str(cell) for cell in row] for row in table.rows if not isinstance(row, Subhead)]


def by_name(table):
    """Each row's name to its texts, under headings such as "Rank" or "PPV n/N"."""
    headings = [f"{column.spanner} {column.title}".strip() for column in table.columns]
    return {row[0]: dict(zip(headings[1:], row[1:], strict=True)) for row in printed(table)}
