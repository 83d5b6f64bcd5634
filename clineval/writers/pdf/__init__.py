"""Write a document as PDF: cut its blocks into strips, deal the strips to pages, and draw the pages."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import assert_never

import pikepdf
from reportlab.lib.units import inch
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
    ReportTable,
)
from clineval.report.fonts import GREY, TEXT_FONTS, escape_controls
from clineval.writers.canvas import create_canvas
from clineval.writers.figure_files import DrawnCharts, draw_charts, save_pdf
from clineval.writers.layout import (
    BOTTOM_MARGIN,
    NOTE_SIZE,
    TEXT_WIDTH,
    TOP_MARGIN,
    Paper,
    TextRun,
    measure_line,
    shorten_title,
)
from clineval.writers.outline import add_anchors, collect_titles
from clineval.writers.pdf.pagination import PageStrips, TypesetBlock, paginate
from clineval.writers.pdf.strips import (
    FigureMark,
    PageMark,
    RuleMark,
    Strip,
    TextMark,
    draw_marks,
    typeset_contents,
    typeset_figure,
    typeset_heading,
    typeset_listing,
    typeset_paragraph,
    typeset_title,
)
from clineval.writers.pdf.tables import typeset_table

__all__ = ["write_pdf"]

# In points.
_HEADER_ABOVE_TEXT = 27
_HEADER_RULE_ABOVE_TEXT = 15
_FOOTER_BELOW_TEXT = 16
_SPACE_ABOVE_LINK_TARGET = 8


def write_pdf(document: Document, path: Path, drawn: DrawnCharts | None = None) -> dict[str, int]:
    """Write the document, and return the printed page number of each of its anchors."""
    original_anchors = collect_titles(document.blocks)
    document = add_anchors(document)
    pages = _lay_out_pages(document)
    with pikepdf.open(io.BytesIO(_draw_pages(document, pages))) as pdf:
        _place_charts(pdf, pages, Paper.from_layout(document.layout), drawn or draw_charts(document))
        path.write_bytes(save_pdf(pdf))
    page_numbers = _find_page_numbers(pages, document)
    return {anchor: number for anchor, number in page_numbers.items() if anchor in original_anchors}


def _lay_out_pages(document: Document) -> list[PageStrips]:
    """Paginate a draft to learn the page numbers, then set the blocks that print them again.

    The true numbers take no more room than the draft left for them, so nothing moves.
    """
    title = typeset_title(document)
    page_height = Paper.from_layout(document.layout).text_height
    page_numbers = dict.fromkeys(collect_titles(document.blocks), 0)
    blocks = [TypesetBlock(block, _typeset_block(block, document, page_numbers)) for block in document.blocks]
    page_numbers = _find_page_numbers(paginate(title, blocks, page_height), document)
    for index, block in enumerate(document.blocks):
        if _has_page_numbers(block):
            blocks[index] = TypesetBlock(block, _typeset_block(block, document, page_numbers))
    return paginate(title, blocks, page_height)


def _has_page_numbers(block: Block) -> bool:
    if isinstance(block, ReportTable):
        return any(isinstance(cell, PageLink) for cell in block.cells)
    return isinstance(block, Contents)


def _typeset_block(block: Block, document: Document, page_numbers: Mapping[str, int]) -> list[Strip]:
    match block:
        case Heading():
            return typeset_heading(block)
        case Paragraph():
            return typeset_paragraph(block)
        case Listing():
            return typeset_listing(block)
        case ReportTable():
            return typeset_table(block, document.collect_labels(), page_numbers)
        case Figure():
            return typeset_figure(block, document.collect_labels())
        case Contents():
            return typeset_contents(document, page_numbers)
    assert_never(block)


def _find_page_numbers(pages: Sequence[PageStrips], document: Document) -> dict[str, int]:
    numbered_pages = enumerate(pages, document.layout.first_page)
    return {strip.anchor: number for number, page in numbered_pages for _, strip in page if strip.anchor}


def _draw_pages(document: Document, pages: Sequence[PageStrips]) -> bytes:
    paper = Paper.from_layout(document.layout)
    first_page = document.layout.first_page
    last_page = first_page + len(pages) - 1
    top = paper.height - TOP_MARGIN
    header: list[tuple[PageMark, float]] = [
        (TextMark(shorten_title(document), NOTE_SIZE, colour=GREY), top + _HEADER_ABOVE_TEXT),
        (RuleMark(0.3, GREY), top + _HEADER_RULE_ABOVE_TEXT),
    ]
    title = escape_controls(document.title)
    canvas = create_canvas(paper.width, paper.height, TEXT_FONTS["regular"][0], title)
    canvas.addPageLabel(0, style="ARABIC", start=first_page)
    for number, page in enumerate(pages, first_page):
        canvas.translate(paper.side_margin, 0)
        if number > first_page:
            draw_marks(canvas, header)
        _draw_strips(canvas, page, top)
        _draw_footer(canvas, document.notice, f"Page {number} of {last_page}")
        canvas.showPage()
    _add_bookmarks(canvas, document)
    return canvas.getpdfdata()


def _place_charts(pdf: pikepdf.Pdf, pages: Sequence[PageStrips], paper: Paper, drawn: DrawnCharts) -> None:
    """Put each chart's vector page in its place, centred between the margins."""
    for page, strips in zip(pdf.pages, pages, strict=True):
        places = [(mark, offset) for offset, strip in strips for mark in strip.marks]
        charts = [(mark.chart, offset) for mark, offset in places if isinstance(mark, FigureMark)]
        for number, (chart, offset) in enumerate(charts):
            form = pdf.copy_foreign(drawn.get_page(chart).as_form_xobject())
            # `add_overlay` would give it a random name.
            name = page.add_resource(form, pikepdf.Name.XObject, pikepdf.Name(f"/Figure{number}"))
            left = (paper.width - inch * chart.width) / 2
            bottom = paper.height - TOP_MARGIN - offset - inch * chart.height
            page.contents_add(b"q\n", prepend=True)
            page.contents_add(f"\nQ q 1 0 0 1 {left:.2f} {bottom:.2f} cm {name} Do Q\n".encode())


def _draw_strips(canvas: Canvas, page: PageStrips, top: float) -> None:
    for offset, strip in page:
        if strip.anchor:
            canvas.bookmarkPage(strip.anchor, fit="XYZ", left=0, top=top - offset + _SPACE_ABOVE_LINK_TARGET)
    draw_marks(canvas, [(mark, top - offset) for offset, strip in page for mark in strip.marks])


def _draw_footer(canvas: Canvas, notice: str, page_label: str) -> None:
    marks = [TextMark([TextRun(notice)], NOTE_SIZE, colour=GREY)] if notice else []
    line = [TextRun(page_label)]
    marks.append(TextMark(line, NOTE_SIZE, TEXT_WIDTH - measure_line(line) * NOTE_SIZE, GREY))
    draw_marks(canvas, [(mark, BOTTOM_MARGIN - _FOOTER_BELOW_TEXT) for mark in marks])


def _add_bookmarks(canvas: Canvas, document: Document) -> None:
    """Add the outline that a PDF viewer shows beside the pages."""
    labels = document.collect_labels()
    open_levels: list[int] = []  # of the headings that the current block stands under
    for block in document.blocks:
        if isinstance(block, Heading):
            open_levels = [level for level in open_levels if level < block.level]
            title = escape_controls(block.text) or " "
            canvas.addOutlineEntry(title, block.anchor, len(open_levels), closed=True)
            open_levels.append(block.level)
        elif isinstance(block, ReportTable | Figure) and block.anchor in labels:
            title = escape_controls(f"{labels[block.anchor]}. {block.title}")
            canvas.addOutlineEntry(title, block.anchor, len(open_levels))
    canvas.showOutline()
