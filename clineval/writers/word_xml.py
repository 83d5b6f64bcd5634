"""Build WordprocessingML for what python-docx lacks (links, bookmarks) or is slow at (table cells).

A table gets the columns and the type size that it has in the PDF.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from xml.sax.saxutils import escape

from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from clineval.report.blocks import Cell, Document, PageLink, ReportTable, Subhead
from clineval.report.fonts import ACCENT, Weight, escape_controls
from clineval.writers.cells import format_cell, replace_links
from clineval.writers.layout import (
    COLUMN_GAP,
    SUBHEAD_INDENT,
    TABLE_SIZES,
    TEXT_WIDTH,
    FittedColumn,
    TablePanel,
    fit_table,
    is_kept_with_next_row,
    split_into_runs,
)
from clineval.writers.outline import collect_names, describe_locations, format_caption_lead

TAB = "<w:r><w:tab/></w:r>"
KEEP_WITH_NEXT = "<w:keepNext/>"
TABLE_STYLES = {size: f"Table Text {number}" for number, size in enumerate(TABLE_SIZES, 1)}

_CENTRED = '<w:jc w:val="center"/>'
_BOTTOM_ALIGNED = '<w:vAlign w:val="bottom"/>'
_LOW_LINE = '<w:spacing w:line="80" w:lineRule="exact"/>'
_RUN_PROPERTIES: dict[Weight, str] = {
    "regular": "",
    "bold": "<w:rPr><w:b/></w:rPr>",
    "italic": "<w:rPr><w:i/></w:rPr>",
}
# In eighths of a point.
_OUTER_RULE = 6
_INNER_RULE = 4

_MAX_UNBROKEN_TABLE_ROWS = 16
_MAX_UNBROKEN_ROW_CHARACTERS = 700  # Word cuts off a row that may not split and is taller than the page


def parse_element(xml: str) -> Any:
    """Parse one element that uses the prefix w:, and return it for insertion into a python-docx tree."""
    return parse_xml(f"<w:body {nsdecls('w')}>{xml}</w:body>")[0]


def to_twips(points: float) -> int:
    """Return a length in Word's unit, a twentieth of a point."""
    return round(points * 20)


def build_runs(text: str, weight: Weight = "regular") -> str:
    """Return the XML of plain text, which keeps its spaces and line breaks."""
    runs = []
    for run in split_into_runs(escape_controls(text), weight):
        lines = [f'<w:t xml:space="preserve">{escape(line)}</w:t>' for line in run.text.split("\n")]
        runs.append(f"<w:r>{_RUN_PROPERTIES[run.weight]}{'<w:br/>'.join(lines)}</w:r>")
    return "".join(runs)


def build_runs_with_lead(lead: str, text: str) -> str:
    """Return the XML of text that opens with a bold `lead`. Either may be empty."""
    return build_runs(lead, "bold") + build_runs(f" {text}" if lead and text else text)


def build_paragraph(style: str, content: str, properties: str = "") -> str:
    """Return the XML of a paragraph in the named style.

    Word insists on the order of `properties`: keep, page break, numbering, spacing, indent, alignment.
    """
    return f'<w:p><w:pPr><w:pStyle w:val="{style.replace(" ", "")}"/>{properties}</w:pPr>{content}</w:p>'


@dataclass(frozen=True)
class LinkTargets:
    """The headings, tables and figures that a link can lead to, each by its anchor."""

    labels: Mapping[str, str]
    names: Mapping[str, str]
    locations: Mapping[str, str]
    bookmark_ids: Mapping[str, int]

    @classmethod
    def from_document(cls, document: Document) -> "LinkTargets":
        """Return the targets of a document that has been through `add_anchors`."""
        names = collect_names(document)
        bookmark_ids = {anchor: number for number, anchor in enumerate(names, 1)}
        return cls(document.collect_labels(), names, describe_locations(document), bookmark_ids)

    def build_bookmark(self, anchor: str, content: str) -> str:
        """Return `content` wrapped in the bookmark that links to this anchor lead to."""
        number = self.bookmark_ids[anchor]
        start = f'<w:bookmarkStart w:id="{number}" w:name="{self._name_bookmark(anchor)}"/>'
        return f'{start}{content}<w:bookmarkEnd w:id="{number}"/>'

    def build_link(self, anchor: str, content: str) -> str:
        """Return `content` as a link to this anchor."""
        return f'<w:hyperlink w:anchor="{self._name_bookmark(anchor)}">{content}</w:hyperlink>'

    def _name_bookmark(self, anchor: str) -> str:
        return f"_Ref{self.bookmark_ids[anchor]:06}"


def build_table(table: ReportTable, targets: LinkTargets) -> list[str]:
    """Return the XML of the caption, of a Word table for each panel, and of the footnote.

    A low, empty paragraph stands in for a missing caption or footnote, or Word would join two tables.
    """
    caption = build_runs_with_lead(format_caption_lead(table, targets.labels), table.caption)
    bookmark = targets.build_bookmark(table.anchor, caption)
    if caption:
        elements = [build_paragraph("Caption", bookmark, KEEP_WITH_NEXT)]
    else:
        elements = [build_paragraph("Normal", bookmark, KEEP_WITH_NEXT + _LOW_LINE)]

    continued = build_runs(f"{targets.names[table.anchor]} (continued)".strip(), "bold")
    rows = replace_links(table, lambda link: format_cell(link, targets.locations))
    for index, panel in enumerate(fit_table(table, rows, TEXT_WIDTH)):
        if index > 0:
            elements.append(build_paragraph("Caption", continued, KEEP_WITH_NEXT))
        elements.append(_PanelBuilder(panel, targets).build(table))

    if table.footnote:
        elements.append(build_paragraph("Table Note", build_runs(table.footnote)))
    else:
        elements.append(build_paragraph("Normal", "", _LOW_LINE))
    return elements


def _build_border(side: str, thickness: int) -> str:
    return f'<w:{side} w:val="single" w:sz="{thickness}" w:space="0" w:color="{ACCENT.removeprefix("#")}"/>'


def _build_row(cells: Sequence[str], *, is_header: bool = False, can_split: bool = False) -> str:
    properties = "" if can_split else "<w:cantSplit/>"
    if is_header:
        properties += "<w:tblHeader/>"
    return f"<w:tr><w:trPr>{properties}</w:trPr>{''.join(cells)}</w:tr>"


@dataclass(frozen=True)
class _PanelBuilder:
    """Builds one panel as a Word table.

    Cells have no margins: each is its column and half the gap on either side, and its text is indented.
    """

    panel: TablePanel
    targets: LinkTargets

    def build(self, table: ReportTable) -> str:
        """Return the XML of this panel's columns of the table."""
        columns = self.panel.columns
        borders = _build_border("top", _OUTER_RULE) + _build_border("bottom", _OUTER_RULE)
        margins = "".join(f'<w:{side} w:w="0" w:type="dxa"/>' for side in ("left", "right"))
        grid = "".join(f'<w:gridCol w:w="{self._measure_span([fitted])}"/>' for fitted in columns)
        rows = self._build_spanner_row() + self._build_title_row() + self._build_body(table)
        return (
            f'<w:tbl><w:tblPr><w:tblW w:w="{self._measure_span(columns)}" w:type="dxa"/>'
            f"<w:tblBorders>{borders}</w:tblBorders>"
            f'<w:tblLayout w:type="fixed"/><w:tblCellMar>{margins}</w:tblCellMar></w:tblPr>'
            f"<w:tblGrid>{grid}</w:tblGrid>{rows}</w:tbl>"
        )

    def _build_spanner_row(self) -> str:
        if not any(fitted.column.spanner for fitted in self.panel.columns):
            return ""
        # A rule under the paragraph, not the cell, leaves a gap between neighbouring spanners.
        rule = f"<w:pBdr>{_build_border('bottom', _INNER_RULE)}</w:pBdr>"
        underlined = rule + self._build_indent(COLUMN_GAP / 3, COLUMN_GAP / 3) + _CENTRED
        cells = []
        for span in self.panel.spans:
            spanner = span[0].column.spanner
            properties = KEEP_WITH_NEXT + underlined if spanner else KEEP_WITH_NEXT
            cells.append(self._build_cell(span, build_runs(spanner, "bold"), properties, _BOTTOM_ALIGNED))
        return _build_row(cells, is_header=True)

    def _build_title_row(self) -> str:
        if not any(fitted.column.title for fitted in self.panel.columns):
            return ""
        cell_properties = (
            f"<w:tcBorders>{_build_border('bottom', _INNER_RULE)}</w:tcBorders>{_BOTTOM_ALIGNED}"
        )
        cells = []
        for fitted in self.panel.columns:
            title = build_runs(fitted.column.title, "bold")
            properties = KEEP_WITH_NEXT + self._build_alignment(fitted)
            cells.append(self._build_cell([fitted], title, properties, cell_properties))
        return _build_row(cells, is_header=True)

    def _build_body(self, table: ReportTable) -> str:
        columns = self.panel.columns
        if not table.rows:
            return _build_row([self._build_cell(columns, "", "")])
        is_short_table = len(table.rows) <= _MAX_UNBROKEN_TABLE_ROWS
        rows = []
        indent = 0.0
        for index, row in enumerate(table.rows):
            if isinstance(row, Subhead):
                subhead = self._build_cell(columns, build_runs(row.text, "bold"), KEEP_WITH_NEXT)
                rows.append(_build_row([subhead]))
                indent = SUBHEAD_INDENT
                continue
            is_tall = any(len(str(cell)) > _MAX_UNBROKEN_ROW_CHARACTERS for cell in row)
            is_kept = is_short_table or is_kept_with_next_row(index, table.rows)
            has_next = index < len(table.rows) - 1 or bool(table.footnote)
            keep = KEEP_WITH_NEXT if is_kept and has_next and not is_tall else ""
            cells = [
                self._build_body_cell(row[fitted.index], fitted, indent if fitted.index == 0 else 0, keep)
                for fitted in columns
            ]
            rows.append(_build_row(cells, can_split=is_tall))
        return "".join(rows)

    def _build_body_cell(self, cell: Cell, fitted: FittedColumn, indent: float, keep: str) -> str:
        content = self._build_links(cell) if isinstance(cell, PageLink) else build_runs(str(cell))
        offset = fitted.find_number_offset(cell)
        if offset is None:
            alignment = self._build_alignment(fitted, indent)
        else:
            # An indent lines numbers up without tabs in the text. The negative one keeps them on one line.
            alignment = self._build_indent(self._get_left_gap(fitted) + offset, -COLUMN_GAP)
        return self._build_cell([fitted], content, keep + alignment)

    def _build_links(self, link: PageLink) -> str:
        """Link to each target by its name and its tables, since only Word knows where its pages break."""
        locations = self.targets.locations
        links = [
            self.targets.build_link(anchor, build_runs(locations[anchor]))
            for anchor in link.anchors
            if anchor in locations
        ]
        return build_runs(f"{link.text} " if link.text and links else link.text) + build_runs("; ").join(
            links
        )

    def _build_cell(
        self, span: Sequence[FittedColumn], content: str, paragraph_properties: str, cell_properties: str = ""
    ) -> str:
        grid_span = f'<w:gridSpan w:val="{len(span)}"/>' if len(span) > 1 else ""
        paragraph = build_paragraph(TABLE_STYLES[self.panel.size], content, paragraph_properties)
        return (
            f'<w:tc><w:tcPr><w:tcW w:w="{self._measure_span(span)}" w:type="dxa"/>{grid_span}'
            f"{cell_properties}</w:tcPr>{paragraph}</w:tc>"
        )

    def _build_alignment(self, fitted: FittedColumn, indent: float = 0) -> str:
        """Align words. They may use a little of the gap, in case the reader's font is wider than ours."""
        left_gap, right_gap = self._get_left_gap(fitted), self._get_right_gap(fitted)
        if fitted.column.align == "right":
            return self._build_indent(left_gap / 2, right_gap / 2) + _CENTRED
        return self._build_indent(left_gap + indent, right_gap / 2)

    def _build_indent(self, left: float, right: float) -> str:
        return f'<w:ind w:left="{self._ems_to_twips(left)}" w:right="{self._ems_to_twips(right)}"/>'

    def _measure_span(self, span: Sequence[FittedColumn]) -> int:
        """Return the width in twips of a cell that covers these columns."""
        return sum(
            self._ems_to_twips(self._get_left_gap(fitted) + fitted.width + self._get_right_gap(fitted))
            for fitted in span
        )

    def _get_left_gap(self, fitted: FittedColumn) -> float:
        return 0 if fitted is self.panel.columns[0] else COLUMN_GAP / 2

    def _get_right_gap(self, fitted: FittedColumn) -> float:
        return 0 if fitted is self.panel.columns[-1] else COLUMN_GAP / 2

    def _ems_to_twips(self, ems: float) -> int:
        return to_twips(ems * self.panel.size)
