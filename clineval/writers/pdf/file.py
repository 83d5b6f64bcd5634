"""Draw the pages, then put the vector figures into the places kept for them."""

import io
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, assert_never

from pypdf import PdfWriter
from pypdf.generic import NameObject
from reportlab.pdfgen.canvas import Canvas

from clineval.document.blocks import Block, Contents, Document, Figure, Heading, Listing, Paragraph, Table
from clineval.document.fonts import GREY, TEXT_FONTS, without_controls
from clineval.version import __version__
from clineval.writers import outline
from clineval.writers.figures import PDF_HEADER, pdf_pages
from clineval.writers.page import BOTTOM_MARGIN, TOP_MARGIN, Paper, running_title
from clineval.writers.pdf import prose
from clineval.writers.pdf.pagination import Page, paginate
from clineval.writers.pdf.strips import Rule, Strip, Text, right_aligned
from clineval.writers.pdf.tables import table_strips
from clineval.writers.typography import NOTE_SIZE, Run, registered


def write_pdf(document: Document, path: Path) -> dict[str, int]:
    """Write the document, and return the printed page number of each anchor."""
    asked = outline.titles(document.blocks)
    document = outline.anchored(document)
    draft = _typeset(document, dict.fromkeys(outline.titles(document.blocks), 0))
    pages = _typeset(document, _page_numbers(draft, document))
    writer = PdfWriter(clone_from=io.BytesIO(_drawn(document, pages)))
    _fill_forms(writer, _figures(document))
    writer.pdf_header = PDF_HEADER
    writer.metadata = None
    writer.add_metadata({"/Title": without_controls(document.title), "/Creator": f"clineval {__version__}"})
    writer.write(path)
    return {anchor: page for anchor, page in _page_numbers(pages, document).items() if anchor in asked}


def _figures(document: Document) -> dict[str, Figure]:
    return {_form(block): block for block in document.blocks if isinstance(block, Figure)}


def _form(figure: Figure) -> str:
    return figure.anchor.encode().hex()


def _typeset(document: Document, pages: Mapping[str, int]) -> list[Page]:
    blocks = [(block, _strips(block, document, pages)) for block in document.blocks]
    return paginate(prose.title_strips(document), blocks, Paper.of(document.layout).text_height)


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
            return prose.figure_strips(block, _form(block), document.labels())
        case Contents():
            return prose.contents_strips(document, pages)
    assert_never(block)


def _page_numbers(pages: Sequence[Page], document: Document) -> dict[str, int]:
    numbered = enumerate(pages, document.layout.first_page)
    return {strip.anchor: number for number, page in numbered for _, strip in page if strip.anchor}


def _drawn(document: Document, pages: Sequence[Page]) -> bytes:
    paper, first = Paper.of(document.layout), document.layout.first_page
    font = registered(TEXT_FONTS["regular"][0])
    canvas = Canvas(None, (paper.width, paper.height), invariant=True, initialFontName=font, lang="en")
    _reserve_forms(canvas, _figures(document))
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
    return canvas.getpdfdata()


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


def _reserve_forms(canvas: Canvas, figures: Mapping[str, Figure]) -> None:
    """An empty form for each figure, left uncompressed so that its content can be replaced."""
    canvas.setPageCompression(False)
    for name, figure in figures.items():
        canvas.beginForm(name, 0, 0, *(float(inches) * 72 for inches in figure.drawing.get_size_inches()))
        canvas.endForm()
    canvas.setPageCompression(True)


def _fill_forms(writer: PdfWriter, figures: Mapping[str, Figure]) -> None:
    """Copy each figure's page into its form. Unlike merging pages, this need not parse the drawing."""
    sources = dict(zip(figures, pdf_pages(list(figures.values())), strict=True))
    for page in writer.pages:
        resources: Any = page["/Resources"]
        for name, reference in resources.get("/XObject", {}).items():
            source: Any = sources[name.rpartition(".")[2]]
            form = reference.get_object()
            form.set_data(zlib.compress(source["/Contents"].get_data()))
            form[NameObject("/Filter")] = NameObject("/FlateDecode")
            form[NameObject("/Resources")] = source["/Resources"].clone(writer)
