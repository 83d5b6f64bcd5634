"""Results as a document, in the order that a template gives."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from clineval.core.options import Options
from clineval.core.templates import load_template
from clineval.questions.checklist.report import check_checklists
from clineval.report.blocks import Block, Document, Figure, Layout, Table
from clineval.report.installed_fonts import check_font
from clineval.report.numbers import load_style
from clineval.report.report import Report
from clineval.report.sections import check_template, printed_blocks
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
    """For a file that may be sent, the report must be of the results that passed the gate."""
    options = report.results.options
    blocks = [block for section in report.template.section_names for block in printed_blocks(section, report)]
    blocks = list(_with_unique_anchors(blocks))
    sheets = [each for each in blocks if isinstance(each, Table) and each.in_workbook_only]
    return Document(
        report.title,
        report.template.subtitle,
        [each for each in blocks if not (isinstance(each, Table) and each.in_workbook_only)],
        Layout(options.paper, options.first_page, options.prefix, options.first_table, options.first_figure),
        report.notice,
        sheets,
    )


def _with_unique_anchors(blocks: Iterable[Block]) -> Iterator[Block]:
    seen: Counter[str] = Counter()
    for block in blocks:
        if isinstance(block, Table | Figure):
            seen[block.anchor] += 1
            if seen[block.anchor] > 1:
                block = replace(block, anchor=f"{block.anchor}-{seen[block.anchor]}")
        yield block
