"""Results as a document, in the order that a template gives."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from clineval.analyses.results import Results
from clineval.document.abstract import for_abstract
from clineval.document.blocks import Block, Document, Figure, Layout, Table
from clineval.document.report import Report
from clineval.document.sections import blocks_of, checklist, methods


def build_document(results: Results) -> Document:
    report, options = Report.of(results), results.options
    with np.errstate(all="ignore"):
        blocks = [block for section in report.template.sections for block in blocks_of(section, report)]
    return Document(
        report.title,
        report.template.subtitle,
        list(_with_unique_anchors(blocks)),
        Layout(options.paper, options.first_page, options.prefix, options.first_table, options.first_figure),
    )


def _with_unique_anchors(blocks: Iterable[Block]) -> Iterator[Block]:
    seen: Counter[str] = Counter()
    for block in blocks:
        if isinstance(block, Table | Figure):
            seen[block.anchor] += 1
            if seen[block.anchor] > 1:
                block = replace(block, anchor=f"{block.anchor}-{seen[block.anchor]}")
        yield block


def methods_text(results: Results) -> Sequence[Block]:
    """The statistical methods with their references, for the manuscript."""
    return list(methods.blocks(Report.of(results)))


def abstract_sentence(results: Results) -> str:
    return for_abstract(Report.of(results))


def missing_checklist_rows(results: Results) -> list[tuple[str, str]]:
    """The key and topic of each row that neither the report nor the authors have answered in full."""
    with np.errstate(all="ignore"):
        return checklist.missing_rows(Report.of(results))
