"""A table as strips, one for each printed line, so that even a single row can run across pages."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest

from clineval.report.blocks import Cell, PageLink, Subhead, Table
from clineval.report.fonts import ACCENT, Weight, printable
from clineval.writers.grid import GAP, INDENT, Fitted, Panel, fit, held_to_next, total_width
from clineval.writers.outline import caption_lead
from clineval.writers.page import TEXT_WIDTH
from clineval.writers.pdf.prose import caption_strips
from clineval.writers.pdf.strips import Mark, Rule, Strip, Text, height, kept, opened, text_strips, unbroken
from clineval.writers.typography import NOTE_SIZE, Run, line_ems, styled, wrap

_LEADING = 1.17
_ROW_SPACE = 0.27  # ems
_UNBROKEN_ROW_LINES = 10
_UNBROKEN_TABLE_POINTS = 230
_OUTER_RULE = Rule(0.8, ACCENT)
_INNER_RULE = Rule(0.4, ACCENT)

Stack = Sequence[Mark | None]  # what a cell prints on each line of its row


def table_strips(table: Table, labels: Mapping[str, str], pages: Mapping[str, int]) -> list[Strip]:
    """The strips' heights do not depend on the numbers in `pages`, so a second pass moves nothing."""
    widest = [
        row if isinstance(row, Subhead) else [_widest(cell, pages) for cell in row] for row in table.rows
    ]
    name = labels.get(table.anchor, table.title)
    continued = caption_strips(f"{name} (continued)" if name else "", "")
    panels = fit(table, widest, TEXT_WIDTH)
    strips: list[Strip] = []
    for panel in panels:
        header = _header(panel)
        caption = continued if strips else caption_strips(caption_lead(table, labels), table.caption)
        rows = _body(table, panel, pages)
        body = [*rows[:-1], *kept(rows[-1:]), Strip(1, [_OUTER_RULE], space=2.5)]
        if table.footnote and panel is panels[-1]:
            note = text_strips([Run(table.footnote)], NOTE_SIZE)
            body = [*body[:-1], *kept(body[-1:]), *opened(unbroken(note), 2)]
        reopening = [*continued, *header]
        part = [
            *kept([*caption, *header]),
            *(replace(strip, reopening=[*reopening, *strip.reopening]) for strip in body),
        ]
        part = unbroken(part) if height(part) <= _UNBROKEN_TABLE_POINTS else part
        strips += opened(part, 10 if caption else 6, None if strips else table.anchor)
    return [*strips[:-1], replace(strips[-1], height=strips[-1].height + 4)]


def _link_text(link: PageLink, numbers: Sequence[int]) -> str:
    where = ("p. " if len(numbers) == 1 else "pp. ") + ", ".join(map(str, numbers)) if numbers else ""
    return f"{link.text} {where}".strip()


def _widest(cell: Cell, pages: Mapping[str, int]) -> str:
    """A cell at its longest, with room for any page numbers."""
    if isinstance(cell, PageLink):
        return _link_text(cell, [8888 for anchor in cell.anchors if anchor in pages])
    return str(cell)


def _starts(columns: Sequence[Fitted]) -> dict[int, float]:
    return {fitted.index: total_width(columns[:i]) + GAP for i, fitted in enumerate(columns)}


def _words(text: str, weight: Weight, x: float, width: float, size: float, *, centred: bool) -> list[Text]:
    lines = wrap([Run(text, weight)], width)
    return [Text(line, size, size * (x + (width - line_ems(line)) / 2 if centred else x)) for line in lines]


def _strips(stacks: Sequence[Stack], size: float) -> list[Strip]:
    return [Strip(size * _LEADING, [mark for mark in line if mark]) for line in zip_longest(*stacks)]


def _on_last_line(stacks: Sequence[Stack]) -> list[Stack]:
    lines = max(map(len, stacks))
    return [[*[None] * (lines - len(stack)), *stack] for stack in stacks]


def _header(panel: Panel) -> list[Strip]:
    size, starts = panel.size, _starts(panel.columns)
    strips = [Strip(2.5, [_OUTER_RULE], space=3)]
    spans = [
        (span[0].column.spanner, starts[span[0].index], total_width(span))
        for span in panel.spans()
        if span[0].column.spanner
    ]
    if spans:
        stacks = [_words(text, "bold", x, width, size, centred=True) for text, x, width in spans]
        rules = [replace(_INNER_RULE, x=x * size, width=width * size) for _, x, width in spans]
        strips += [*_strips(_on_last_line(stacks), size), Strip(2, rules, space=1.5)]
    if any(fitted.column.title for fitted in panel.columns):
        stacks = [
            _words(c.column.title, "bold", starts[c.index], c.width, size, centred=c.column.align == "right")
            for c in panel.columns
        ]
        strips += [*_strips(_on_last_line(stacks), size), Strip(0.5, [_INNER_RULE], space=2)]
    return strips


def _body(table: Table, panel: Panel, pages: Mapping[str, int]) -> list[Strip]:
    size, starts = panel.size, _starts(panel.columns)
    strips: list[Strip] = []
    indent = 0.0
    subhead: list[Strip] = []  # repeated where a page starts among its rows
    for number, row in enumerate(table.rows):
        if isinstance(row, Subhead):
            strips += opened(kept(text_strips([Run(row.text, "bold")], size)), 2 * _ROW_SPACE * size)
            subhead = opened(
                text_strips([Run(row.text, "bold"), Run("(continued)")], size), _ROW_SPACE * size
            )
            indent = INDENT
            continue
        stacks = [
            _cell(row[c.index], c, starts[c.index], 0 if c.index else indent, size, pages)
            for c in panel.columns
        ]
        lines = opened(
            [replace(line, reopening=subhead) for line in _strips(stacks, size)], _ROW_SPACE * size
        )
        if len(lines) > _UNBROKEN_ROW_LINES:
            lines = [*kept(lines[:2]), *lines[2:-3], *unbroken(lines[-3:])]
        else:
            lines = unbroken(lines)
        strips += [*lines[:-1], replace(lines[-1], keep=held_to_next(number, table.rows))]
    return strips


def _cell(
    cell: Cell, fitted: Fitted, x: float, indent: float, size: float, pages: Mapping[str, int]
) -> Stack:
    def words(text: str) -> list[Text]:
        if (offset := fitted.number_offset(text)) is not None:
            return [Text(styled(printable(text)), size, size * (x + offset))]
        centred = fitted.column.align == "right"
        return _words(text, "regular", x + indent, fitted.width - indent, size, centred=centred)

    if not isinstance(cell, PageLink):
        return words(str(cell)) if cell != "" else [None]
    targets = sorted((anchor for anchor in cell.anchors if anchor in pages), key=pages.__getitem__)
    lines = words(_link_text(cell, sorted({pages[anchor] for anchor in targets})))
    lines[-1] = replace(lines[-1], link=targets[0] if targets else None)
    return [*lines, *[None] * (len(words(_widest(cell, pages))) - len(lines))]
