"""A table as real Word tables, with the columns and type size that it has in the PDF."""

from collections.abc import Sequence
from dataclasses import dataclass

from clineval.report.blocks import Cell, PageLink, Subhead, Table
from clineval.report.fonts import ACCENT
from clineval.writers.cells import text_rows
from clineval.writers.grid import GAP, INDENT, Fitted, Panel, fit, held_to_next
from clineval.writers.outline import caption_lead
from clineval.writers.page import TEXT_WIDTH
from clineval.writers.word.markup import KEEP_WITH_NEXT, Targets, led, paragraph, runs, twips
from clineval.writers.word.styles import table_style

_UNBROKEN_TABLE_ROWS = 16
_UNBROKEN_ROW_CHARACTERS = 700  # Word cuts off a row that may not split and is taller than the page
_CENTRED = '<w:jc w:val="center"/>'


def table_parts(table: Table, targets: Targets) -> list[str]:
    """The caption, a Word table for each panel, and the footnote."""
    lead = led(caption_lead(table, targets.labels), table.caption)
    continued = runs(f"{targets.names[table.anchor]} (continued)".strip(), "bold")
    caption = (
        _caption(targets.marked(table.anchor, lead)) if lead else _spacer(targets.marked(table.anchor, ""))
    )
    parts: list[str] = []
    for panel in fit(table, text_rows(table, targets.places), TEXT_WIDTH):
        parts += [_caption(continued) if parts else caption, _Grid(panel, targets).table(table)]
    return [
        *parts,
        paragraph("Table Note", runs(table.footnote)) if table.footnote else _spacer("", keep=False),
    ]


def _caption(content: str) -> str:
    return paragraph("Caption", content, KEEP_WITH_NEXT)


def _spacer(content: str, *, keep: bool = True) -> str:
    """A low paragraph, without which Word would join neighbouring tables."""
    spacing = '<w:spacing w:line="80" w:lineRule="exact"/>'
    return paragraph("Normal", content, KEEP_WITH_NEXT + spacing if keep else spacing)


def _rule(side: str, eighths: int) -> str:
    return f'<w:{side} w:val="single" w:sz="{eighths}" w:space="0" w:color="{ACCENT.removeprefix("#")}"/>'


def _row(cells: Sequence[str], *, header: bool = False, may_split: bool = False) -> str:
    properties = ("" if may_split else "<w:cantSplit/>") + ("<w:tblHeader/>" if header else "")
    return f"<w:tr><w:trPr>{properties}</w:trPr>{''.join(cells)}</w:tr>"


@dataclass(frozen=True)
class _Grid:
    """Cells have no margins: each is its column and half the gap on either side, and text is indented."""

    panel: Panel
    targets: Targets

    def table(self, table: Table) -> str:
        columns = self.panel.columns
        margins = "".join(f'<w:{side} w:w="0" w:type="dxa"/>' for side in ("left", "right"))
        grid = "".join(f'<w:gridCol w:w="{self._width([fitted])}"/>' for fitted in columns)
        return (
            f'<w:tbl><w:tblPr><w:tblW w:w="{self._width(columns)}" w:type="dxa"/>'
            f"<w:tblBorders>{_rule('top', 6)}{_rule('bottom', 6)}</w:tblBorders>"
            f'<w:tblLayout w:type="fixed"/><w:tblCellMar>{margins}</w:tblCellMar></w:tblPr>'
            f"<w:tblGrid>{grid}</w:tblGrid>{self._header()}{self._body(table)}</w:tbl>"
        )

    def _twips(self, ems: float) -> int:
        return twips(ems * self.panel.size)

    def _before(self, fitted: Fitted) -> float:
        return 0 if fitted is self.panel.columns[0] else GAP / 2

    def _after(self, fitted: Fitted) -> float:
        return 0 if fitted is self.panel.columns[-1] else GAP / 2

    def _width(self, span: Sequence[Fitted]) -> int:
        return sum(self._twips(self._before(each) + each.width + self._after(each)) for each in span)

    def _indent(self, left: float, right: float = 0) -> str:
        return f'<w:ind w:left="{self._twips(left)}" w:right="{self._twips(right)}"/>'

    def _aligned(self, fitted: Fitted, indent: float = 0) -> str:
        """Text may use a little of the gap, in case the reader's font is wider than ours."""
        if fitted.column.align == "right":
            return self._indent(self._before(fitted) / 2, self._after(fitted) / 2) + _CENTRED
        return self._indent(self._before(fitted) + indent, self._after(fitted) / 2)

    def _cell(self, span: Sequence[Fitted], content: str, properties: str, cell_properties: str = "") -> str:
        spanning = f'<w:gridSpan w:val="{len(span)}"/>' if len(span) > 1 else ""
        return (
            f'<w:tc><w:tcPr><w:tcW w:w="{self._width(span)}" w:type="dxa"/>{spanning}'
            f"{cell_properties}</w:tcPr>{paragraph(table_style(self.panel.size), content, properties)}</w:tc>"
        )

    def _header(self) -> str:
        columns, at_foot = self.panel.columns, '<w:vAlign w:val="bottom"/>'
        rows = []
        if any(fitted.column.spanner for fitted in columns):
            # A rule under the paragraph, not the cell, leaves a gap between neighbouring spanners.
            ruled = f"<w:pBdr>{_rule('bottom', 4)}</w:pBdr>{self._indent(GAP / 3, GAP / 3)}{_CENTRED}"
            spans = [(span, span[0].column.spanner) for span in self.panel.spans()]
            rows.append(
                [
                    self._cell(span, runs(text, "bold"), KEEP_WITH_NEXT + (ruled if text else ""), at_foot)
                    for span, text in spans
                ]
            )
        if any(fitted.column.title for fitted in columns):
            border = f"<w:tcBorders>{_rule('bottom', 4)}</w:tcBorders>{at_foot}"
            rows.append(
                [
                    self._cell([c], runs(c.column.title, "bold"), KEEP_WITH_NEXT + self._aligned(c), border)
                    for c in columns
                ]
            )
        return "".join(_row(cells, header=True) for cells in rows)

    def _body(self, table: Table) -> str:
        rows = []
        indent = 0.0
        count = len(table.rows)
        for number, row in enumerate(table.rows):
            if isinstance(row, Subhead):
                rows.append(_row([self._cell(self.panel.columns, runs(row.text, "bold"), KEEP_WITH_NEXT)]))
                indent = INDENT
                continue
            long = any(len(str(cell)) > _UNBROKEN_ROW_CHARACTERS for cell in row)
            held = count <= _UNBROKEN_TABLE_ROWS or held_to_next(number, table.rows)
            followed = number < count - 1 or bool(table.footnote)
            keep = KEEP_WITH_NEXT if held and followed and not long else ""
            cells = [self._value(row[c.index], c, 0 if c.index else indent, keep) for c in self.panel.columns]
            rows.append(_row(cells, may_split=long))
        return "".join(rows) or _row([self._cell(self.panel.columns, "", "")])

    def _value(self, cell: Cell, fitted: Fitted, indent: float, keep: str) -> str:
        if isinstance(cell, PageLink):
            return self._cell([fitted], self._link(cell), keep + self._aligned(fitted, indent))
        offset = fitted.number_offset(str(cell))
        if offset is None:
            return self._cell([fitted], runs(str(cell)), keep + self._aligned(fitted, indent))
        # An indent lines numbers up without tabs in the text. The negative one keeps them on one line.
        return self._cell([fitted], runs(str(cell)), keep + self._indent(self._before(fitted) + offset, -GAP))

    def _link(self, link: PageLink) -> str:
        """Each target by its name and its tables, since only Word knows where its pages break."""
        targets = self.targets
        places = [
            targets.link(each, runs(targets.places[each])) for each in link.anchors if each in targets.places
        ]
        return runs(f"{link.text} " if link.text and places else link.text) + runs("; ").join(places)
