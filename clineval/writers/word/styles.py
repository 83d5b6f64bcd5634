"""The styles of the Word file. Changing one in Word restyles the whole appendix."""

from typing import Any

from docx.document import Document as WordDocument
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.shared import Pt, RGBColor

from clineval.report.fonts import ACCENT, GREY
from clineval.writers.grid import SIZES
from clineval.writers.typography import (
    CAPTION_SIZE,
    CONTENTS_SIZE,
    HEADING_SIZES,
    NOTE_SIZE,
    SUBTITLE_SIZE,
    TEXT_SIZES,
    TITLE_SIZE,
)
from clineval.writers.word.markup import element

# Every Word has it, and its letters are as wide as those of the PDF, by which columns are fitted.
_FONT = "Times New Roman"
TEXT_STYLES = {"body": "Body Text", "small": "Small Text"}


def table_style(size: float) -> str:
    return f"Table Text {SIZES.index(size) + 1}"


def define_styles(word: WordDocument) -> None:
    _style(word, "Normal", TEXT_SIZES["body"]).paragraph_format.widow_control = True
    _style(word, "Title", TITLE_SIZE, colour=ACCENT, bold=True, after=3)
    _style(word, "Subtitle", SUBTITLE_SIZE, colour=GREY)
    for level, size in HEADING_SIZES.items():
        style = _style(
            word, f"Heading {level}", size, colour=ACCENT, bold=True, before=22 - 6 * level, after=2
        )
        style.paragraph_format.keep_with_next = True
        style.element.pPr.append(element(f'<w:outlineLvl w:val="{level - 1}"/>'))
    for kind, name in TEXT_STYLES.items():
        _style(word, name, TEXT_SIZES[kind], before=4, after=1).paragraph_format.line_spacing = 1.08
    _style(word, "Caption", CAPTION_SIZE, before=10, after=4).paragraph_format.keep_together = True
    picture = _style(word, "Picture", TEXT_SIZES["body"], before=10).paragraph_format
    picture.keep_with_next, picture.alignment = True, WD_ALIGN_PARAGRAPH.CENTER
    for size in SIZES:
        _style(word, table_style(size), size, before=1.2, after=1.2)
    _style(word, "Table Note", NOTE_SIZE, before=3, after=4).paragraph_format.keep_together = True
    _style(word, "Contents Entry", CONTENTS_SIZE, after=1)
    _style(word, "Header", NOTE_SIZE, colour=GREY)
    _style(word, "Footer", NOTE_SIZE, colour=GREY).paragraph_format.alignment = WD_ALIGN_PARAGRAPH.RIGHT


def _style(
    word: WordDocument,
    name: str,
    size: float,
    *,
    colour: str | None = None,
    bold: bool = False,
    before: float = 0,
    after: float = 0,
) -> Any:
    """A paragraph style, cleared of the template's theme fonts, colours and borders."""
    styles: Any = word.styles
    style = styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
    for inherited in style.element.xpath("w:pPr | w:rPr | w:link"):
        style.element.remove(inherited)
    if name == "Normal":
        style.font.name = _FONT
    else:
        style.base_style = styles["Normal"]
    style.font.size, style.font.bold = Pt(size), bold
    if colour:
        style.font.color.rgb = RGBColor.from_string(colour.removeprefix("#"))
    spacing = style.paragraph_format
    spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(before), Pt(after), 1.0
    return style


def new_list(word: WordDocument, *, numbered: bool) -> str:
    """The paragraph properties of a list of its own, which counts from one."""
    numbering = word.part.numbering_part.element
    number = 1 + max(map(int, numbering.xpath("w:abstractNum/@w:abstractNumId")))
    form, marker = ("decimal", "%1.") if numbered else ("bullet", "•")
    definition = (
        f'<w:abstractNum w:abstractNumId="{number}"><w:lvl w:ilvl="0"><w:start w:val="1"/>'
        f'<w:numFmt w:val="{form}"/><w:lvlText w:val="{marker}"/><w:lvlJc w:val="left"/>'
        '<w:pPr><w:ind w:left="320" w:hanging="320"/></w:pPr></w:lvl></w:abstractNum>'
    )
    numbering.xpath("w:abstractNum")[-1].addnext(element(definition))
    return f'<w:numPr><w:ilvl w:val="0"/><w:numId w:val="{numbering.add_num(number).numId}"/></w:numPr>'
