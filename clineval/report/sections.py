"""Build a section as the template asks for it, check a template's names, and estimate room on the page."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from math import ceil

from clineval.core.data_files import Template
from clineval.core.errors import InputError, suggest_nearest
from clineval.questions import load_sections
from clineval.report.blocks import Block, Figure, Heading, Paragraph, ReportTable, Subhead
from clineval.report.findings import Statement
from clineval.report.report import Report

# These sections choose their own findings, by the room on their page.
FIRST_PAGES = ("summary", "verdict", "review")
# For cautious estimates of height, which are in lines of body text.
LINES_PER_INCH = 6.1
_LINES_PER_PAGE = {"a4": 57, "letter": 53}
_LINE_CHARACTERS = {"title": 55, "body": 120, "caption": 130, "table": 135, "footnote": 150}
_COLUMN_CHARACTERS = 19
_MIN_FIRST_COLUMN_CHARACTERS = 26


def get_section_anchor(section: str) -> str:
    """Return the anchor of a section's first heading."""
    return f"section-{section}"


def build_section(section: str, report: Report) -> Iterator[Block]:
    """Yield all blocks of the section with this name, each built only when it is asked for."""
    for index, block in enumerate(load_sections()[section].build(report)):
        if index == 0 and isinstance(block, Heading):
            block = replace(block, anchor=get_section_anchor(section))
        yield block


def build_printed_section(section: str, report: Report) -> Iterator[Block]:
    """Yield the blocks of a section that the template asks for, or nothing if only headings are left."""
    blocks = list(build_section(section, report))
    kept = [block for block in blocks if not _is_left_out(block, report.template)]
    if chosen := report.template.list_chosen_exhibits(section):
        exhibits = [block for block in kept if isinstance(block, ReportTable | Figure)]
        kept = [*blocks[:1], *(block for anchor in chosen for block in exhibits if block.anchor == anchor)]
    if not all(isinstance(block, Heading) for block in kept):
        yield from kept


def is_printed(section: str, report: Report) -> bool:
    """Return whether a section prints anything, building no more of it than is needed to tell."""
    if report.template.list_chosen_exhibits(section):
        return any(build_printed_section(section, report))
    blocks = build_section(section, report)
    return not all(isinstance(block, Heading) or _is_left_out(block, report.template) for block in blocks)


def _is_left_out(block: Block, template: Template) -> bool:
    return isinstance(block, ReportTable | Figure) and block.anchor in template.leave_out


def find_section_of(statement: Statement, report: Report) -> str:
    """Return the printed section in which a finding belongs, or "" if there is none."""
    for name in report.template.whole_sections:
        section = load_sections()[name]
        holds_exhibit = any(anchor in section.exhibits for anchor in statement.shown_in[:1])
        if holds_exhibit and name not in FIRST_PAGES and is_printed(name, report):
            return name
    return ""


def check_sections(owner: str, sections: Iterable[str]) -> None:
    """Raise `InputError` for any unknown section. `owner` says what lists them, such as "The template"."""
    known = list(load_sections())
    problems = [
        f'{owner} names an unknown section "{name}".'
        + (suggest_nearest(name, known) or f" The sections are {', '.join(known)}.")
        for name in sections
        if name not in known
    ]
    if problems:
        raise InputError(*problems, option="template")


def check_template(template: Template) -> None:
    """Raise `InputError` if a template names an unknown section, table or figure."""
    check_sections("The template", template.section_names)
    exhibits = [name for section in load_sections().values() for name in section.exhibits]
    problems = [
        f'The template has "{name}" in {key}, but that is no table or '
        f"figure.{suggest_nearest(name, exhibits)}"
        for key, names in (("leave_out", template.leave_out), ("secondary", template.secondary))
        for name in names
        if name not in exhibits
    ]
    for section, _, name in (entry.partition("/") for entry in template.sections if "/" in entry):
        known = load_sections()[section].exhibits
        if name not in known:
            others = f"It has {', '.join(known)}." if known else "It has none."
            problems.append(f'The section {section} has no table or figure "{name}". {others}')
    if problems:
        raise InputError(*problems, option="template")


def count_page_lines(report: Report) -> int:
    """Return how many lines of body text fit on a page."""
    return _LINES_PER_PAGE[report.results.options.paper]


def count_first_page_lines(report: Report) -> int:
    """Return how many lines of body text fit on the first page, where a long title takes some."""
    return count_page_lines(report) - 2 * (_count_lines(report.title, "title") - 1)


def estimate_lines(blocks: Sequence[Block]) -> float:
    """Return a cautious estimate of the blocks' height, in lines of body text."""
    return sum(map(_estimate_block_lines, blocks))


def _estimate_block_lines(block: Block) -> float:
    """The fractions allow for the space around a block, and for smaller type."""
    if isinstance(block, Paragraph):
        return _count_lines(block.lead + block.text, "body") + 0.45
    if not isinstance(block, ReportTable | Figure):
        return 2.2
    caption = _count_lines(block.title + block.caption, "caption")
    if isinstance(block, Figure):
        return 1.8 + 0.9 * caption + LINES_PER_INCH * block.chart.height
    other_columns = _COLUMN_CHARACTERS * (len(block.columns) - 1)
    first_column = max(_MIN_FIRST_COLUMN_CHARACTERS, _LINE_CHARACTERS["table"] - other_columns)
    rows = sum(
        1.2 if isinstance(row, Subhead) else 0.2 + 0.8 * ceil(len(str(row[0])) / first_column)
        for row in block.rows
    )
    return 5 + caption + rows + 0.8 * _count_lines(block.footnote, "footnote")


def _count_lines(text: str, kind: str) -> int:
    return ceil(len(text) / _LINE_CHARACTERS[kind])
