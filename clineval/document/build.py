"""Results as a document, in the order that a template gives."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from clineval.document.blocks import Block, Document, Figure, Layout, Table
from clineval.document.numbers import load_style
from clineval.document.report import Report
from clineval.document.sections import blocks_of, check_sections
from clineval.document.sections.checklist import check_checklists
from clineval.options import Options
from clineval.results.metrics import Metric, check_can_lead
from clineval.results.published import PublishedResults
from clineval.templates import load_template


def check_layout(options: Options, metrics: Iterable[Metric]) -> None:
    """Check all that the report will need, so that a slip shows before the long computation."""
    template = load_template(options.template)
    check_sections("The template", template.sections)
    load_style(options.style)
    check_can_lead("primary_metric", options.primary_metric or template.primary_metric, metrics)
    check_checklists(options, template)


def build_document(published: PublishedResults) -> Document:
    report, options = Report.of(published), published.options
    blocks = (block for section in report.template.sections for block in blocks_of(section, report))
    return Document(
        report.title,
        report.template.subtitle,
        list(_with_unique_anchors(blocks)),
        Layout(options.paper, options.first_page, options.prefix, options.first_table, options.first_figure),
        report.notice,
    )


def _with_unique_anchors(blocks: Iterable[Block]) -> Iterator[Block]:
    seen: Counter[str] = Counter()
    for block in blocks:
        if isinstance(block, Table | Figure):
            seen[block.anchor] += 1
            if seen[block.anchor] > 1:
                block = replace(block, anchor=f"{block.anchor}-{seen[block.anchor]}")
        yield block
