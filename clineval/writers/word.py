"""Write Word files with real styles, tables and links, so that authors and journals can edit them.

The folder for a paper's main text is written here too: one Word file, with its figures beside it.
"""

import io
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import docx
from docx.document import Document as WordDocument
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml.ns import qn
from docx.shared import Inches, Pt, RGBColor

from clineval.report.blocks import (
    FIGURE_WIDTH_INCHES,
    Block,
    Contents,
    Document,
    Figure,
    Heading,
    Listing,
    Paragraph,
    ReportTable,
)
from clineval.report.fonts import ACCENT, GREY, escape_controls
from clineval.report.manuscript import Manuscript
from clineval.writers import layout, outline
from clineval.writers.figure_files import DrawnCharts, draw_charts
from clineval.writers.word_xml import (
    KEEP_WITH_NEXT,
    TAB,
    TABLE_STYLES,
    LinkTargets,
    build_paragraph,
    build_runs,
    build_runs_with_lead,
    build_table,
    parse_element,
    to_twips,
)

# Every Word has it, and its letters are as wide as those of the PDF, by which columns are fitted.
_FONT = "Times New Roman"
_TEXT_STYLES = {"body": "Body Text", "small": "Small Text"}
_PNG_HEADER_BYTES, _PNG_END = 33, b"\0\0\0\0IEND\xaeB`\x82"
_MAX_TITLE_CHARACTERS = 255  # in the file's properties
_NEWEST_COMPATIBILITY_MODE = "15"


def write_word(document: Document, path: Path, drawn: DrawnCharts | None = None) -> None:
    """Write the document as a .docx file that has the same bytes on every run."""
    drawn = drawn or draw_charts(document)
    document = outline.add_anchors(document)
    targets = LinkTargets.from_document(document)
    word = docx.Document()
    _define_styles(word)
    _set_up_pages(word, document)
    _set_header_and_footer(word, document)
    _append(word, build_paragraph("Title", build_runs(document.title)))
    if document.subtitle:
        _append(word, build_paragraph("Subtitle", build_runs(document.subtitle)))
    pictures = {}
    for block in document.blocks:
        if isinstance(block, Figure):
            png = drawn.to_pixels(block.chart)
            # python-docx would spend long on compressing it again, so it gets only the header.
            stand_in = png[:_PNG_HEADER_BYTES] + _PNG_END + block.anchor.encode()
            pictures[stand_in] = png
            _add_figure(word, block, stand_in, targets)
        else:
            _add_block(word, block, document, targets)
    _turn_off_compatibility_mode(word)
    _set_metadata(word, document.title)
    _save_without_dates(word, path, pictures)


def write_manuscript(manuscript: Manuscript, folder: Path, drawn: DrawnCharts) -> None:
    """Make a folder with the main text as a Word file, and each figure at two widths in three formats."""
    folder.mkdir()
    drawn.write(manuscript.charts, folder, "tiff")
    write_word(manuscript.document, folder / "manuscript.docx", drawn)


def _append(word: WordDocument, *elements: str) -> None:
    end_of_body = word.element.body.sectPr
    for xml in elements:
        end_of_body.addprevious(parse_element(xml))


def _add_block(word: WordDocument, block: Block, document: Document, targets: LinkTargets) -> None:
    match block:
        case Heading(anchor=str(anchor)):
            starts_page = block.new_page and block is not document.blocks[0]
            page_break = "<w:pageBreakBefore/>" if starts_page else ""
            content = targets.build_bookmark(anchor, build_runs(block.text))
            _append(word, build_paragraph(f"Heading {block.level}", content, page_break))
        case Paragraph():
            keep = KEEP_WITH_NEXT if block.is_introduction else ""
            content = build_runs_with_lead(block.lead, block.text)
            _append(word, build_paragraph(_TEXT_STYLES[block.kind], content, keep))
        case Listing():
            numbering = _define_list(word, numbered=block.numbered)
            for item in block.items:
                _append(word, build_paragraph(_TEXT_STYLES[block.kind], build_runs(item), numbering))
        case ReportTable():
            _append(word, *build_table(block, targets))
        case Contents():
            _add_contents(word, document, targets)


def _add_figure(word: WordDocument, figure: Figure, png: bytes, targets: LinkTargets) -> None:
    lead = outline.format_caption_lead(figure, targets.labels)
    run = word.add_paragraph(style="Picture").add_run()
    width = Inches(min(figure.chart.width, FIGURE_WIDTH_INCHES))
    run.add_picture(io.BytesIO(png), width)
    (picture,) = run.element.xpath("w:drawing/wp:inline")
    for margin in ("distT", "distB", "distL", "distR"):
        picture.set(margin, "0")
    alt_text = escape_controls(f"{lead} {figure.caption}".strip())
    picture.find(qn("wp:docPr")).set("descr", alt_text)
    caption = targets.build_bookmark(figure.anchor, build_runs_with_lead(lead, figure.caption))
    _append(word, build_paragraph("Caption", caption, '<w:spacing w:before="60" w:after="120"/>'))


def _add_contents(word: WordDocument, document: Document, targets: LinkTargets) -> None:
    indent = to_twips(layout.measure_contents_indent(document))
    heading_properties = KEEP_WITH_NEXT + '<w:spacing w:before="120"/>'
    for kind, entries in outline.list_contents(document).items():
        _append(word, build_paragraph("Contents Entry", build_runs(kind, "bold"), heading_properties))
        for entry in entries:
            content = build_runs(entry.title)
            properties = ""
            if entry.label:
                content = build_runs(entry.label) + TAB + content
                properties = f'<w:ind w:left="{indent}" w:hanging="{indent}"/>'
            link = targets.build_link(entry.anchor, content)
            _append(word, build_paragraph("Contents Entry", link, properties))


def _define_list(word: WordDocument, *, numbered: bool) -> str:
    """Define a new list that counts from one, and return the paragraph properties of its items."""
    numbering = word.part.numbering_part.element
    definition_id = 1 + max(map(int, numbering.xpath("w:abstractNum/@w:abstractNumId")))
    number_format = "decimal" if numbered else "bullet"
    marker = "%1." if numbered else "•"
    definition = (
        f'<w:abstractNum w:abstractNumId="{definition_id}"><w:lvl w:ilvl="0"><w:start w:val="1"/>'
        f'<w:numFmt w:val="{number_format}"/><w:lvlText w:val="{marker}"/><w:lvlJc w:val="left"/>'
        '<w:pPr><w:ind w:left="320" w:hanging="320"/></w:pPr></w:lvl></w:abstractNum>'
    )
    numbering.xpath("w:abstractNum")[-1].addnext(parse_element(definition))
    list_id = numbering.add_num(definition_id).numId
    return f'<w:numPr><w:ilvl w:val="0"/><w:numId w:val="{list_id}"/></w:numPr>'


def _define_styles(word: WordDocument) -> None:
    """Define every style that we use. Changing one in Word then restyles the whole file."""
    body_size = layout.TEXT_SIZES["body"]
    _define_style(word, "Normal", body_size).paragraph_format.widow_control = True
    _define_style(word, "Title", layout.TITLE_SIZE, colour=ACCENT, bold=True, after=3)
    _define_style(word, "Subtitle", layout.SUBTITLE_SIZE, colour=GREY)
    for level, size in layout.HEADING_SIZES.items():
        before = 16 if level == 1 else 10
        heading = _define_style(
            word, f"Heading {level}", size, colour=ACCENT, bold=True, before=before, after=2
        )
        heading.paragraph_format.keep_with_next = True
        heading.element.pPr.append(parse_element(f'<w:outlineLvl w:val="{level - 1}"/>'))
    for kind, name in _TEXT_STYLES.items():
        text = _define_style(word, name, layout.TEXT_SIZES[kind], before=4, after=1)
        text.paragraph_format.line_spacing = 1.08
    caption = _define_style(word, "Caption", layout.CAPTION_SIZE, before=10, after=4)
    caption.paragraph_format.keep_together = True
    picture = _define_style(word, "Picture", body_size, before=10)
    picture.paragraph_format.keep_with_next = True
    picture.paragraph_format.alignment = WD_ALIGN_PARAGRAPH.CENTER
    for size, name in TABLE_STYLES.items():
        _define_style(word, name, size, before=1.2, after=1.2)
    note = _define_style(word, "Table Note", layout.NOTE_SIZE, before=3, after=4)
    note.paragraph_format.keep_together = True
    _define_style(word, "Contents Entry", layout.CONTENTS_SIZE, after=1)
    _define_style(word, "Header", layout.NOTE_SIZE, colour=GREY)
    footer = _define_style(word, "Footer", layout.NOTE_SIZE, colour=GREY)
    footer.paragraph_format.alignment = WD_ALIGN_PARAGRAPH.RIGHT


def _define_style(
    word: WordDocument,
    name: str,
    size: float,
    *,
    colour: str | None = None,
    bold: bool = False,
    before: float = 0,
    after: float = 0,
) -> Any:
    """Define and return a paragraph style, cleared of the template's theme fonts, colours and borders."""
    styles: Any = word.styles
    style = styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
    for inherited in style.element.xpath("w:pPr | w:rPr | w:link"):
        style.element.remove(inherited)
    if name == "Normal":
        style.font.name = _FONT
    else:
        style.base_style = styles["Normal"]
    style.font.size = Pt(size)
    style.font.bold = bold
    if colour:
        style.font.color.rgb = RGBColor.from_string(colour.removeprefix("#"))
    style.paragraph_format.space_before = Pt(before)
    style.paragraph_format.space_after = Pt(after)
    style.paragraph_format.line_spacing = 1.0
    return style


def _set_up_pages(word: WordDocument, document: Document) -> None:
    paper = layout.Paper.from_layout(document.layout)
    section = word.sections[0]
    section.page_width, section.page_height = Pt(paper.width), Pt(paper.height)
    section.left_margin = section.right_margin = Pt(paper.side_margin)
    section.top_margin, section.bottom_margin = Pt(layout.TOP_MARGIN), Pt(layout.BOTTOM_MARGIN)
    section.header_distance = section.footer_distance = Pt(30)
    first_page = parse_element(f'<w:pgNumType w:start="{document.layout.first_page}"/>')
    word.element.body.sectPr.xpath("w:pgMar")[0].addnext(first_page)


def _set_header_and_footer(word: WordDocument, document: Document) -> None:
    """Put the notice and the page number under every page, and the title above all but the first."""
    title = "".join(build_runs(run.text, run.weight) for run in layout.shorten_title(document))
    notice = build_runs(f"{document.notice}\N{EM SPACE}") if document.notice else ""
    # PAGE is the one field that every viewer works out for itself.
    page_number = f'<w:fldSimple w:instr="PAGE">{build_runs(str(document.layout.first_page))}</w:fldSimple>'
    footer = build_paragraph("Footer", notice + build_runs("Page ") + page_number)
    section = word.sections[0]
    section.different_first_page_header_footer = True
    # Each part starts with one empty paragraph.
    section.header.part.element[0] = parse_element(build_paragraph("Header", title))
    section.footer.part.element[0] = parse_element(footer)
    section.first_page_footer.part.element[0] = parse_element(footer)


def _turn_off_compatibility_mode(word: WordDocument) -> None:
    for mode in word.settings.element.xpath("w:compat/w:compatSetting[@w:name='compatibilityMode']"):
        mode.set(qn("w:val"), _NEWEST_COMPATIBILITY_MODE)


def _set_metadata(word: WordDocument, title: str) -> None:
    properties = word.core_properties
    properties.title = escape_controls(title)[:_MAX_TITLE_CHARACTERS]
    properties.author = properties.last_modified_by = properties.comments = ""
    properties.created = properties.modified = outline.FIXED_DATE
    # The template's thumbnail and word counts describe the template.
    relationships = word.part.package.rels
    for key, relationship in list(relationships.items()):
        if relationship.reltype.endswith(("thumbnail", "extended-properties")):
            del relationships[key]


def _save_without_dates(word: WordDocument, path: Path, pictures: Mapping[bytes, bytes]) -> None:
    """Repack the file with each picture for its stand-in, and without python-docx's stamps of the time."""
    buffer = io.BytesIO()
    word.save(buffer)
    with zipfile.ZipFile(buffer) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            compression = zipfile.ZIP_STORED if name.endswith(".png") else zipfile.ZIP_DEFLATED
            content = source.read(name)
            target.writestr(zipfile.ZipInfo(name), pictures.get(content, content), compression)
