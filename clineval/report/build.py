"""Build the whole document in the order that a template gives, with each finding beside its table."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from clineval.core.data_files import load_template
from clineval.core.options import Options
from clineval.questions import load_sections
from clineval.questions.checklist.report import check_checklists
from clineval.questions.summary.report_findings import list_remaining_findings
from clineval.report.blocks import (
    Block,
    Contents,
    Document,
    Figure,
    Heading,
    PageSetup,
    Paragraph,
    ReportTable,
)
from clineval.report.findings import Statement, collect_statements
from clineval.report.fonts import check_font
from clineval.report.numbers import load_style
from clineval.report.phrases import Phrase, count_in_words
from clineval.report.report import Report
from clineval.report.sections import build_printed_section, check_template, find_section_of
from clineval.results.metrics import Metric, check_can_lead

_OPENING_SENTENCES = 2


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
    findings: dict[str, list[Statement]] = {}
    for statement in collect_statements(report):
        findings.setdefault(find_section_of(statement, report), []).append(statement)
    untold = {statement.topic for statement in list_remaining_findings(report)}
    all_blocks = (
        block
        for section in report.template.section_names
        for block in _build_section_with_findings(section, report, findings.get(section, []), untold)
    )
    blocks: list[Block] = []
    sheets = []
    for block in _make_anchors_unique(all_blocks):
        if isinstance(block, ReportTable) and block.in_workbook_only:
            sheets.append(replace(block, numbered=False))
        else:
            blocks.append(block)
    if sheets:
        after_contents = (index + 1 for index, block in enumerate(blocks) if isinstance(block, Contents))
        pointer = _point_to_workbook(report, len(sheets))
        blocks.insert(next(after_contents, len(blocks)), pointer)
    options = report.results.options
    setup = PageSetup(
        options.paper, options.first_page, options.prefix, options.first_table, options.first_figure
    )
    return Document(report.title, report.template.subtitle, blocks, setup, report.notice, sheets)


def _build_section_with_findings(
    name: str, report: Report, findings: Sequence[Statement], untold: Collection[str]
) -> list[Block]:
    """Return a section's blocks, with its result under the heading and its findings beside their tables.

    `untold` are the topics of the findings that the first page does not have.
    """
    blocks = list(_set_secondary_aside(build_printed_section(name, report), name, report))
    if not (blocks and name in report.template.whole_sections):
        return blocks
    opening = _choose_opening(name, report, findings)
    said = {report.write([sentence]) for sentence in opening}
    for statement in findings:
        unsaid = [sentence for sentence in statement.all_sentences if report.write([sentence]) not in said]
        if not unsaid or statement.topic not in untold:
            continue
        paragraph = statement._replace(sentences=unsaid, details=()).build_paragraph(report)
        tables = (index for index, block in enumerate(blocks) if _shows(block, statement))
        blocks.insert(next(tables, len(blocks)), paragraph)
    if opening:
        blocks.insert(1, Paragraph(report.write(opening), is_introduction=len(blocks) > 1))
    # A section with nothing else to print stays, since the checklist may cite it.
    if all(isinstance(block, Heading) or _is_sheet(block) for block in blocks):
        titles = [f'"{block.title}"' for block in blocks if isinstance(block, ReportTable)]
        pattern = "see {titles} in the supplementary workbook"
        if not titles or "xlsx" not in report.results.options.formats:
            pattern = "this section's tables and figures are not printed"
        blocks.append(Paragraph(report.write([Phrase(pattern, {"titles": titles})])))
    return blocks


def _choose_opening(name: str, report: Report, findings: Sequence[Statement]) -> Sequence[Phrase]:
    describe = load_sections()[name].opening
    if describe and (sentences := describe(report)):
        return sentences
    return findings[0].all_sentences[:_OPENING_SENTENCES] if findings else []


def _is_sheet(block: Block) -> bool:
    return isinstance(block, ReportTable) and block.in_workbook_only


def _shows(block: Block, statement: Statement) -> bool:
    return (
        isinstance(block, ReportTable | Figure)
        and block.anchor in statement.shown_in
        and not _is_sheet(block)
    )


def _set_secondary_aside(blocks: Iterable[Block], section: str, report: Report) -> Iterator[Block]:
    """Mark the secondary tables for the workbook, and drop such figures, unless they are listed singly."""
    secondary = set(report.template.secondary).difference(report.template.list_chosen_exhibits(section))
    if section == "agreement" and not report.results.has_reference:  # it is all that such a study has
        secondary.clear()
    for block in blocks:
        if not (isinstance(block, ReportTable | Figure) and block.anchor in secondary):
            yield block
        elif isinstance(block, ReportTable):
            yield replace(block, in_workbook_only=True)


def _point_to_workbook(report: Report, n_tables: int) -> Paragraph:
    pattern = "{tables} in the supplementary workbook (tables.xlsx), and every estimate is in results.csv"
    if "xlsx" not in report.results.options.formats:
        pattern = "further results are in results.csv"
    tables = count_in_words(n_tables, "further table is", "further tables are")
    return Paragraph(report.write([Phrase(pattern, {"tables": tables})]))


def _make_anchors_unique(blocks: Iterable[Block]) -> Iterator[Block]:
    counts: Counter[str] = Counter()
    for block in blocks:
        if isinstance(block, ReportTable | Figure):
            counts[block.anchor] += 1
            if counts[block.anchor] > 1:
                block = replace(block, anchor=f"{block.anchor}-{counts[block.anchor]}")
        yield block
