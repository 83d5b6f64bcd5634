"""Typeset the blocks, and draw the pages."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import assert_never

from reportlab.pdfgen.canvas import Canvas

from clineval.report.blocks import (
    Block,
    Contents,
    Document,
    Figure,
    Heading,
    Listing,
    PageLink,
    Paragraph,
    Table,
)
from clineval.report.fonts import GREY, TEXT_FONTS, without_controls
from clineval.writers import outline
from clineval.writers.canvas import finished, new_canvas
from clineval.writers.page import BOTTOM_MARGIN, TOP_MARGIN, Paper, running_title
from clineval.writers.pdf import prose
from clineval.writers.pdf.pagination import Page, paginate
from clineval.writers.pdf.strips import Rule, Strip, Text, right_aligned
from clineval.writers.pdf.tables import table_strips
from clineval.writers.typography import NOTE_SIZE, Run


def write_pdf(document: Document, path: Path) -> dict[str, int]:
    """Write the document, and return the printed page number of each anchor."""
    asked = outline.titles(document.blocks)
    document = outline.anchored(document)
    drafts = [
        (block, _strips(block, document, dict.fromkeys(outline.titles(document.blocks), 0)))
        for block in document.blocks
    ]
    numbers = _page_numbers(_paginated(document, drafts), document)
    # Only what prints page numbers is set again, and that moves nothing.
    final = [
        (block, _strips(block, document, numbers) if _cites_pages(block) else strips)
        for block, strips in drafts
    ]
    pages = _paginated(document, final)
    path.write_bytes(_drawn(document, pages))
    return {anchor: page for anchor, page in _page_numbers(pages, document).items() if anchor in asked}


def _paginated(document: Document, blocks: Sequence[tuple[Block, Sequence[Strip]]]) -> list[Page]:
    return paginate(prose.title_strips(document), blocks, Paper.of(document.layout).text_height)


def _cites_pages(block: Block) -> bool:
    if isinstance(block, Table):
        return any(isinstance(cell, PageLink) for cell in block.cells)
    return isinstance(block, Contents)


def _strips(block: Block, document: Document, pages: Mapping[str, int]) -> list[Strip]:
    match block:
        case Heading():
            return prose.heading_strips(block)
        case Paragraph():
            return prose.paragraph_strips(block)
        case Listing():
            return prose.listing_strips(block)
        case Table():
            return table_strips(block, document.labels(), pages)
        case Figure():
            return prose.figure_strips(block, document.labels())
        case Contents():
            return prose.contents_strips(document, pages)
    assert_never(block)


def _page_numbers(pages: Sequence[Page], document: Document) -> dict[str, int]:
    numbered = enumerate(pages, document.layout.first_page)
    return {strip.anchor: number for number, page in numbered for _, strip in page if strip.anchor}


def _drawn(document: Document, pages: Sequence[Page]) -> bytes:
    paper, first = Paper.of(document.layout), document.layout.first_page
    canvas = new_canvas(paper.width, paper.height, TEXT_FONTS["regular"][0])
    canvas.addPageLabel(0, style="ARABIC", start=first)
    top = paper.height - TOP_MARGIN
    for number, page in enumerate(pages, first):
        canvas.translate(paper.side_margin, 0)
        if number > first:
            Text(running_title(document), NOTE_SIZE, 0, GREY).draw(canvas, top + 27)
            Rule(0.3, GREY).draw(canvas, top + 15)
        footer = right_aligned([Run(f"Page {number} of {first + len(pages) - 1}")], NOTE_SIZE, GREY)
        for distance, strip in page:
            if strip.anchor:
                canvas.bookmarkPage(strip.anchor, fit="XYZ", left=0, top=top - distance + 8)
            for mark in strip.marks:
                mark.draw(canvas, top - distance)
        if document.notice:
            Text([Run(document.notice)], NOTE_SIZE, 0, GREY).draw(canvas, BOTTOM_MARGIN - 16)
        footer.draw(canvas, BOTTOM_MARGIN - 16)
        canvas.showPage()
    _add_bookmarks(canvas, document)
    return finished(canvas, without_controls(document.title))


def _add_bookmarks(canvas: Canvas, document: Document) -> None:
    labels = document.labels()
    above: list[int] = []  # the levels of the headings that are open
    for block in document.blocks:
        if isinstance(block, Heading):
            above = [level for level in above if level < block.level]
            canvas.addOutlineEntry(without_controls(block.text) or " ", block.anchor, len(above), closed=True)
            above.append(block.level)
        elif isinstance(block, Table | Figure) and block.anchor in labels:
            title = without_controls(f"{labels[block.anchor]}. {block.title}")
            canvas.addOutlineEntry(title, block.anchor, len(above))
    canvas.showOutline()
