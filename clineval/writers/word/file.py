"""Lay the blocks into a Word document."""

import io
import zipfile
from pathlib import Path
from typing import Any

import docx
from docx.document import Document as WordDocument
from docx.oxml.ns import qn
from docx.shared import Inches, Pt

from clineval.report.blocks import (
    FIGURE_WIDTH_INCHES,
    Block,
    Contents,
    Document,
    Figure,
    Heading,
    Listing,
    Paragraph,
    Table,
)
from clineval.report.fonts import without_controls
from clineval.writers import outline
from clineval.writers.figures.files import rendered
from clineval.writers.page import BOTTOM_MARGIN, TOP_MARGIN, Paper, contents_indent, running_title
from clineval.writers.word.markup import (
    KEEP_WITH_NEXT,
    TAB,
    Targets,
    element,
    led,
    page_number,
    paragraph,
    runs,
    twips,
)
from clineval.writers.word.styles import TEXT_STYLES, define_styles, new_list
from clineval.writers.word.tables import table_parts

_LONGEST_PROPERTY = 255


def write_word(document: Document, path: Path) -> None:
    document = outline.anchored(document)
    targets = Targets.of(document)
    word = docx.Document()
    define_styles(word)
    _set_pages(word, document)
    _append(word, paragraph("Title", runs(document.title)))
    if document.subtitle:
        _append(word, paragraph("Subtitle", runs(document.subtitle)))
    for block in document.blocks:
        _add(word, block, document, targets)
    _set_settings(word)
    _set_metadata(word, document.title)
    _save_undated(word, path)


def _append(word: WordDocument, *parts: str) -> None:
    end = word.element.body.sectPr
    for xml in parts:
        end.addprevious(element(xml))


def _add(word: WordDocument, block: Block, document: Document, targets: Targets) -> None:
    match block:
        case Heading(anchor=str(anchor)):
            breaks = block.new_page and block is not document.blocks[0]
            page_break = "<w:pageBreakBefore/>" if breaks else ""
            _append(
                word,
                paragraph(f"Heading {block.level}", targets.marked(anchor, runs(block.text)), page_break),
            )
        case Paragraph():
            keep = KEEP_WITH_NEXT if outline.introduces(block) else ""
            _append(word, paragraph(TEXT_STYLES[block.kind], led(block.lead, block.text), keep))
        case Listing():
            numbering = new_list(word, numbered=block.numbered)
            _append(
                word, *(paragraph(TEXT_STYLES[block.kind], runs(item), numbering) for item in block.items)
            )
        case Table():
            _append(word, *table_parts(block, targets))
        case Figure():
            _add_figure(word, block, targets)
        case Contents():
            _append(word, *_contents(document, targets))


def _add_figure(word: WordDocument, figure: Figure, targets: Targets) -> None:
    lead = outline.caption_lead(figure, targets.labels)
    run = word.add_paragraph(style="Picture").add_run()
    picture = run.add_picture(
        io.BytesIO(rendered(figure.drawing)), Inches(min(figure.drawing.width, FIGURE_WIDTH_INCHES))
    )
    picture._inline.attrib.update(dict.fromkeys(("distT", "distB", "distL", "distR"), "0"))
    picture._inline.docPr.set("descr", without_controls(f"{lead} {figure.caption}".strip()))
    caption = targets.marked(figure.anchor, led(lead, figure.caption))
    _append(word, paragraph("Caption", caption, '<w:spacing w:before="60" w:after="120"/>'))


def _contents(document: Document, targets: Targets) -> list[str]:
    indent = twips(contents_indent(document))
    parts = []
    for kind, entries in outline.contents(document).items():
        parts.append(
            paragraph("Contents Entry", runs(kind, "bold"), KEEP_WITH_NEXT + '<w:spacing w:before="120"/>')
        )
        for entry in entries:
            label = runs(entry.label) + TAB if entry.label else ""
            link = targets.link(entry.anchor, label + runs(entry.title))
            hanging = f'<w:ind w:left="{indent}" w:hanging="{indent}"/>' if label else ""
            parts.append(paragraph("Contents Entry", link, hanging))
    return parts


def _set_pages(word: WordDocument, document: Document) -> None:
    paper, section = Paper.of(document.layout), word.sections[0]
    section.page_width, section.page_height = Pt(paper.width), Pt(paper.height)
    section.left_margin = section.right_margin = Pt(paper.side_margin)
    section.top_margin, section.bottom_margin = Pt(TOP_MARGIN), Pt(BOTTOM_MARGIN)
    section.header_distance = section.footer_distance = Pt(30)
    section.different_first_page_header_footer = True
    start = element(f'<w:pgNumType w:start="{document.layout.first_page}"/>')
    word.element.body.sectPr.xpath("w:pgMar")[0].addnext(start)
    notice = runs(f"{document.notice}\N{EM SPACE}") if document.notice else ""
    footer = paragraph("Footer", notice + runs("Page ") + page_number(document.layout.first_page))
    header = paragraph("Header", "".join(runs(*run) for run in running_title(document)))
    for margin, xml in (
        (section.header, header),
        (section.footer, footer),
        (section.first_page_footer, footer),
    ):
        empty: Any = margin.paragraphs[0]._p
        empty.getparent().replace(empty, element(xml))


def _set_settings(word: WordDocument) -> None:
    """Keep Word from opening the file in compatibility mode."""
    settings = word.settings.element
    for mode in settings.xpath("w:compat/w:compatSetting[@w:name='compatibilityMode']"):
        mode.set(qn("w:val"), "15")


def _set_metadata(word: WordDocument, title: str) -> None:
    properties = word.core_properties
    properties.title = without_controls(title)[:_LONGEST_PROPERTY]
    properties.author = properties.last_modified_by = properties.comments = ""
    properties.created = properties.modified = outline.FIXED_DATE
    # The template's thumbnail and word counts describe the template.
    relationships = word.part.package.rels
    for key, relationship in list(relationships.items()):
        if relationship.reltype.endswith(("thumbnail", "extended-properties")):
            del relationships[key]


def _save_undated(word: WordDocument, path: Path) -> None:
    dated = io.BytesIO()
    word.save(dated)
    with zipfile.ZipFile(dated) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            packing = zipfile.ZIP_STORED if name.endswith(".png") else zipfile.ZIP_DEFLATED
            target.writestr(zipfile.ZipInfo(name), source.read(name), packing)
