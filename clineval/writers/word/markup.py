"""WordprocessingML for what python-docx lacks (links, bookmarks) or is slow at (cells)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from xml.sax.saxutils import escape

from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from clineval.report.blocks import Document
from clineval.report.fonts import Weight, without_controls
from clineval.writers import outline
from clineval.writers.typography import styled

TAB = "<w:r><w:tab/></w:r>"
KEEP_WITH_NEXT = "<w:keepNext/>"
_WEIGHTS: dict[Weight, str] = {
    "regular": "",
    "bold": "<w:rPr><w:b/></w:rPr>",
    "italic": "<w:rPr><w:i/></w:rPr>",
}


def element(xml: str) -> Any:
    return parse_xml(f"<w:body {nsdecls('w')}>{xml}</w:body>")[0]


def twips(points: float) -> int:
    return round(points * 20)


def runs(text: str, weight: Weight = "regular") -> str:
    def lines(part: str) -> str:
        return "<w:br/>".join(f'<w:t xml:space="preserve">{escape(line)}</w:t>' for line in part.split("\n"))

    return "".join(
        f"<w:r>{_WEIGHTS[run.weight]}{lines(run.text)}</w:r>"
        for run in styled(without_controls(text), weight)
    )


def led(lead: str, text: str) -> str:
    return runs(lead, "bold") + runs(f" {text}" if lead and text else text)


def paragraph(style: str, content: str, properties: str = "") -> str:
    """Word insists on the order of `properties`: keep, page break, numbering, spacing, indent, alignment."""
    return f'<w:p><w:pPr><w:pStyle w:val="{style.replace(" ", "")}"/>{properties}</w:pPr>{content}</w:p>'


def page_number(first: int) -> str:
    """The one field that every viewer works out for itself."""
    return f'<w:fldSimple w:instr="PAGE">{runs(str(first))}</w:fldSimple>'


@dataclass(frozen=True)
class Targets:
    """The headings, tables and figures that a link can lead to."""

    labels: Mapping[str, str]
    names: Mapping[str, str]
    places: Mapping[str, str]
    numbers: Mapping[str, int]

    @classmethod
    def of(cls, document: Document) -> "Targets":
        names = outline.names(document)
        return cls(
            document.labels(),
            names,
            outline.places(document),
            {anchor: number for number, anchor in enumerate(names, 1)},
        )

    def bookmark(self, anchor: str) -> str:
        return f"_Ref{self.numbers[anchor]:06}"

    def marked(self, anchor: str, content: str) -> str:
        number = self.numbers[anchor]
        start = f'<w:bookmarkStart w:id="{number}" w:name="{self.bookmark(anchor)}"/>'
        return f'{start}{content}<w:bookmarkEnd w:id="{number}"/>'

    def link(self, anchor: str, content: str) -> str:
        return f'<w:hyperlink w:anchor="{self.bookmark(anchor)}">{content}</w:hyperlink>'
