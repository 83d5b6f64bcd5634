"""A table that is too long to read in print goes to the workbook, and a sentence says so."""

from collections.abc import Iterator
from dataclasses import replace

from clineval.report.blocks import Block, Paragraph, Table
from clineval.report.report import Report

_MOST_ROWS_IN_PRINT = 24


def printed_if_short(report: Report, table: Table, what: str) -> Iterator[Block]:
    """`what` is the table's contents, as the subject of a sentence."""
    is_chosen = any(
        table.anchor in report.template.chosen_from(each) for each in report.template.section_names
    )
    if report.on_console or is_chosen or len(table.rows) <= _MOST_ROWS_IN_PRINT:
        yield table
    elif table.anchor not in report.template.leave_out:
        has_workbook = "xlsx" in report.results.options.formats
        where = f'the supplementary workbook (tables.xlsx, sheet "{table.anchor}")'
        yield Paragraph(f"{what} are in {where if has_workbook else 'results.csv'}.")
        yield replace(table, numbered=False, in_workbook_only=True)
