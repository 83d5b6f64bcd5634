"""Typeset a table as strips, one for each printed line, so that even a single row can run across pages."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest

from clineval.report.blocks import Cell, PageLink, ReportTable, Subhead
from clineval.report.fonts import ACCENT, Weight, make_printable
from clineval.writers.cells import replace_links
from clineval.writers.layout import (
    COLUMN_GAP,
    NOTE_SIZE,
    SUBHEAD_INDENT,
    TEXT_WIDTH,
    FittedColumn,
    TablePanel,
    TextRun,
    fit_table,
    is_kept_with_next_row,
    measure_columns,
    measure_line,
    split_into_runs,
    wrap_runs,
)
from clineval.writers.outline import format_caption_lead
from clineval.writers.pdf.strips import (
    RuleMark,
    Strip,
    TextMark,
    add_space_above,
    keep_together,
    keep_with_next,
    measure_height,
    typeset_caption,
    typeset_text,
)

_LEADING = 1.17  # ems
_ROW_SPACE = 0.27  # ems
_MAX_UNBROKEN_ROW_LINES = 10
_MAX_UNBROKEN_TABLE_POINTS = 230
_WIDEST_PAGE_NUMBER = 8888
_OUTER_RULE = RuleMark(0.8, ACCENT)
_INNER_RULE = RuleMark(0.4, ACCENT)

_CellLines = Sequence[TextMark | None]  # what a cell prints on each line of its row


def typeset_table(
    table: ReportTable, labels: Mapping[str, str], page_numbers: Mapping[str, int]
) -> list[Strip]:
    """Return the strips of a table, with its caption and footnote.

    Their heights do not depend on the values in `page_numbers`, so a second pass moves nothing.
    """
    widest_rows = replace_links(table, lambda link: _format_widest(link, page_numbers))
    panels = fit_table(table, widest_rows, TEXT_WIDTH)
    name = labels.get(table.anchor, table.title)
    first_caption = typeset_caption(format_caption_lead(table, labels), table.caption)
    continued_caption = typeset_caption(f"{name} (continued)") if name else []

    strips: list[Strip] = []
    for panel in panels:
        is_first = panel is panels[0]
        caption = first_caption if is_first else continued_caption
        typesetter = _PanelTypesetter(panel, page_numbers)
        header = typesetter.typeset_header()
        body = _attach(typesetter.typeset_body(table), [Strip(1, [_OUTER_RULE], space_above=2.5)])
        if table.footnote and panel is panels[-1]:
            footnote = keep_together(typeset_text([TextRun(table.footnote)], NOTE_SIZE))
            body = _attach(body, add_space_above(footnote, 2))
        panel_strips = keep_with_next(caption + header) + _repeat_above(body, continued_caption + header)
        if measure_height(panel_strips) <= _MAX_UNBROKEN_TABLE_POINTS:
            panel_strips = keep_together(panel_strips)
        strips += add_space_above(panel_strips, 10 if caption else 6, table.anchor if is_first else None)
    strips[-1] = replace(strips[-1], height=strips[-1].height + 4)
    return strips


def _attach(strips: Sequence[Strip], ending: Sequence[Strip]) -> list[Strip]:
    """Return the strips and then `ending`, with no page break between the two."""
    return [*strips[:-1], *keep_with_next(strips[-1:]), *ending]


def _repeat_above(strips: Sequence[Strip], header: Sequence[Strip]) -> list[Strip]:
    """Return the strips, each marked to repeat `header` first if it starts a page."""
    return [replace(strip, repeated_header=[*header, *strip.repeated_header]) for strip in strips]


def _format_link(link: PageLink, page_numbers: Sequence[int]) -> str:
    if not page_numbers:
        return link.text.strip()
    prefix = "p." if len(page_numbers) == 1 else "pp."
    return f"{link.text} {prefix} {', '.join(map(str, page_numbers))}".strip()


def _format_widest(link: PageLink, page_numbers: Mapping[str, int]) -> str:
    """Return a link's text at its longest, with room for any page numbers."""
    return _format_link(link, [_WIDEST_PAGE_NUMBER for anchor in link.anchors if anchor in page_numbers])


class _PanelTypesetter:
    """Sets the header and the rows of one panel. Horizontal positions and widths are in ems."""

    def __init__(self, panel: TablePanel, page_numbers: Mapping[str, int]) -> None:
        self._panel = panel
        self._size = panel.size
        self._page_numbers = page_numbers
        self._left_edges = {
            column.index: measure_columns(panel.columns[:position]) + COLUMN_GAP
            for position, column in enumerate(panel.columns)
        }

    def typeset_header(self) -> list[Strip]:
        """Return the top rule, the spanners and the column titles."""
        return [
            Strip(2.5, [_OUTER_RULE], space_above=3),
            *self._typeset_spanners(),
            *self._typeset_titles(),
        ]

    def typeset_body(self, table: ReportTable) -> list[Strip]:
        """Return the rows. A subhead is repeated where a page starts among the rows under it."""
        row_space = _ROW_SPACE * self._size
        strips: list[Strip] = []
        indent = 0.0
        continued_subhead: list[Strip] = []
        for index, row in enumerate(table.rows):
            if isinstance(row, Subhead):
                subhead = TextRun(row.text, "bold")
                strips += add_space_above(keep_with_next(typeset_text([subhead], self._size)), 2 * row_space)
                continued = typeset_text([subhead, TextRun("(continued)")], self._size)
                continued_subhead = add_space_above(continued, row_space)
                indent = SUBHEAD_INDENT
                continue
            lines = add_space_above(
                _repeat_above(self._typeset_row(row, indent), continued_subhead), row_space
            )
            lines[-1] = replace(lines[-1], keep_with_next=is_kept_with_next_row(index, table.rows))
            strips += lines
        return strips

    def _typeset_spanners(self) -> list[Strip]:
        cells = []
        rules = []
        for span in self._panel.spans:
            if spanner := span[0].column.spanner:
                x, width = self._left_edges[span[0].index], measure_columns(span)
                cells.append(self._wrap_text(spanner, "bold", x, width, centred=True))
                rules.append(replace(_INNER_RULE, x=x * self._size, width=width * self._size))
        if not cells:
            return []
        return [*self._join_cells(_align_to_bottom(cells)), Strip(2, rules, space_above=1.5)]

    def _typeset_titles(self) -> list[Strip]:
        if not any(fitted.column.title for fitted in self._panel.columns):
            return []
        cells = []
        for fitted in self._panel.columns:
            x = self._left_edges[fitted.index]
            centred = fitted.column.align == "right"
            cells.append(self._wrap_text(fitted.column.title, "bold", x, fitted.width, centred=centred))
        return [*self._join_cells(_align_to_bottom(cells)), Strip(0.5, [_INNER_RULE], space_above=2)]

    def _typeset_row(self, row: Sequence[Cell], indent: float) -> list[Strip]:
        """Return a row's lines. Only a very tall row may break, and not near its first or last line."""
        cells = [
            self._typeset_cell(row[fitted.index], fitted, indent if fitted.index == 0 else 0)
            for fitted in self._panel.columns
        ]
        lines = self._join_cells(cells)
        if len(lines) > _MAX_UNBROKEN_ROW_LINES:
            return [*keep_with_next(lines[:2]), *lines[2:-3], *keep_together(lines[-3:])]
        return keep_together(lines)

    def _typeset_cell(self, cell: Cell, fitted: FittedColumn, indent: float) -> _CellLines:
        if isinstance(cell, PageLink):
            return self._typeset_link(cell, fitted, indent)
        if cell == "":
            return [None]
        return self._typeset_value(cell, fitted, indent)

    def _typeset_link(self, link: PageLink, fitted: FittedColumn, indent: float) -> _CellLines:
        """Return a link that leads to its earliest page, padded to the height that any pages would need."""
        pages = {
            anchor: self._page_numbers[anchor] for anchor in link.anchors if anchor in self._page_numbers
        }
        lines = self._typeset_value(_format_link(link, sorted(set(pages.values()))), fitted, indent)
        if pages:
            lines[-1] = replace(lines[-1], link=min(pages, key=lambda anchor: pages[anchor]))
        max_lines = len(self._typeset_value(_format_widest(link, pages), fitted, indent))
        padding = [None] * (max_lines - len(lines))
        return [*lines, *padding]

    def _typeset_value(self, cell: Cell, fitted: FittedColumn, indent: float) -> list[TextMark]:
        text = str(cell)
        x = self._left_edges[fitted.index]
        offset = fitted.find_number_offset(cell)
        if offset is not None:
            return [TextMark(split_into_runs(make_printable(text)), self._size, self._size * (x + offset))]
        centred = fitted.column.align == "right"
        return self._wrap_text(text, "regular", x + indent, fitted.width - indent, centred=centred)

    def _wrap_text(
        self, text: str, weight: Weight, x: float, width: float, *, centred: bool
    ) -> list[TextMark]:
        marks = []
        for line in wrap_runs([TextRun(text, weight)], width):
            left = x + (width - measure_line(line)) / 2 if centred else x
            marks.append(TextMark(line, self._size, self._size * left))
        return marks

    def _join_cells(self, cells: Sequence[_CellLines]) -> list[Strip]:
        """Return a strip for each line of these cells, side by side."""
        return [Strip(self._size * _LEADING, [mark for mark in line if mark]) for line in zip_longest(*cells)]


def _align_to_bottom(cells: Sequence[_CellLines]) -> list[_CellLines]:
    line_count = max(map(len, cells))
    return [[None] * (line_count - len(cell)) + list(cell) for cell in cells]
