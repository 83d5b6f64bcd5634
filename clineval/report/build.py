"""Build the whole document in the order that a template gives."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from clineval.core.data_files import load_template
from clineval.core.options import Options
from clineval.questions.checklist.report import check_checklists
from clineval.report.blocks import Block, Document, Figure, PageSetup, ReportTable
from clineval.report.fonts import check_font
from clineval.report.numbers import load_style
from clineval.report.report import Report
from clineval.report.sections import build_printed_section, check_template
from clineval.results.metrics import Metric, check_can_lead


def check_layout(options: Options, metrics: Iterable[Metric]) -> None:
    """Check all that the report will need, so that a slip shows before the long computation."""
    template = load_template(options.template)
    check_template(template)
    load_style(options.style)
    check_can_lead("primary_metric", options.primary_metric or template.primary_metric, metrics)
    check_checklists(options, template)
    check_font(options.font)


def build_document(report: Report) -> Document:
    """Return the appendix. For a file that may be sent, the results must have passed the privacy gate."""
    sections = report.template.section_names
    all_blocks = (block for section in sections for block in build_printed_section(section, report))
    blocks: list[Block] = []
    sheets = []
    for block in _make_anchors_unique(all_blocks):
        if isinstance(block, ReportTable) and block.in_workbook_only:
            sheets.append(block)
        else:
            blocks.append(block)
    options = report.results.options
    setup = PageSetup(
        options.paper, options.first_page, options.prefix, options.first_table, options.first_figure
    )
    return Document(report.title, report.template.subtitle, blocks, setup, report.notice, sheets)


def _make_anchors_unique(blocks: Iterable[Block]) -> Iterator[Block]:
    counts: Counter[str] = Counter()
    for block in blocks:
        if isinstance(block, ReportTable | Figure):
            counts[block.anchor] += 1
            if counts[block.anchor] > 1:
                block = replace(block, anchor=f"{block.anchor}-{counts[block.anchor]}")
        yield block
