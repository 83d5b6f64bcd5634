"""The title, headings, paragraphs, lists, contents and figures as strips."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import zip_longest
from math import ceil

from clineval.report.blocks import Document, Figure, Heading, Listing, Paragraph
from clineval.report.fonts import ACCENT, GREY
from clineval.writers import outline
from clineval.writers.page import TEXT_WIDTH, contents_indent
from clineval.writers.pdf.strips import (
    LEADING,
    Picture,
    Rule,
    Strip,
    Text,
    kept,
    opened,
    text_strips,
    unbroken,
)
from clineval.writers.typography import (
    CAPTION_SIZE,
    CONTENTS_SIZE,
    HEADING_SIZES,
    SUBTITLE_SIZE,
    TEXT_SIZES,
    TITLE_SIZE,
    Run,
    ems,
    line_ems,
    wrap,
)

_PAGE_NUMBER_WIDTH, _GUTTER = 18.0, 18.0
_LONGEST_COLUMN = 20  # entries


def title_strips(document: Document) -> list[Strip]:
    strips = text_strips([Run(document.title, "bold")], TITLE_SIZE, colour=ACCENT)
    if document.subtitle:
        strips += opened(text_strips([Run(document.subtitle)], SUBTITLE_SIZE, colour=GREY), 3)
    return [*strips, Strip(1, [Rule(1, ACCENT)], space=7)]


def heading_strips(heading: Heading) -> list[Strip]:
    strips = text_strips([Run(heading.text, "bold")], HEADING_SIZES[heading.level], colour=ACCENT)
    return opened(kept(strips), 16 if heading.level == 1 else 10, heading.anchor)


def paragraph_strips(paragraph: Paragraph) -> list[Strip]:
    runs = [Run(paragraph.lead, "bold"), Run(paragraph.text)]
    strips = opened(text_strips(runs, TEXT_SIZES[paragraph.kind]), 5)
    return kept(strips) if outline.introduces(paragraph) else strips


def listing_strips(listing: Listing) -> list[Strip]:
    size = TEXT_SIZES[listing.kind]
    indent = size * (ems(f"{len(listing.items)}." if listing.numbered else "•") + 0.6)
    strips: list[Strip] = []
    for number, item in enumerate(listing.items, 1):
        marker = f"{number}." if listing.numbered else "•"
        first, *rest = text_strips([Run(item)], size, x=indent)
        bullet = Text([Run(marker)], size, indent - size * (ems(marker) + 0.6))
        strips += [replace(first, marks=[bullet, *first.marks], space=2.5 if strips else 5), *rest]
    return strips


def caption_strips(lead: str, caption: str) -> list[Strip]:
    return text_strips([Run(lead, "bold"), Run(caption)], CAPTION_SIZE) if lead or caption else []


def figure_strips(figure: Figure, labels: Mapping[str, str]) -> list[Strip]:
    picture = Strip(72 * figure.drawing.height, [Picture(figure.drawing)], space=10, anchor=figure.anchor)
    caption = caption_strips(outline.caption_lead(figure, labels), figure.caption)
    return unbroken([picture, *opened(caption, 4), Strip(4)])


def contents_strips(document: Document, pages: Mapping[str, int]) -> list[Strip]:
    """In two columns, where one would be long."""
    lists, indent = outline.contents(document), contents_indent(document)
    count = 2 if sum(map(len, lists.values())) > _LONGEST_COLUMN and indent < TEXT_WIDTH / 6 else 1
    width = (TEXT_WIDTH - _GUTTER * (count - 1)) / count
    strips: list[Strip] = []
    for kind, entries in lists.items():
        strips += opened(kept(text_strips([Run(kind, "bold")], CONTENTS_SIZE)), 6)
        each = ceil(len(entries) / count)
        columns = [
            [
                line
                for entry in entries[column * each : (column + 1) * each]
                for line in _entry_lines(
                    entry, column * (width + _GUTTER), width, indent, pages[entry.anchor]
                )
            ]
            for column in range(count)
        ]
        rows = zip_longest(*columns, fillvalue=[])
        lines = [
            Strip(CONTENTS_SIZE * LEADING + 0.5, [mark for line in row for mark in line]) for row in rows
        ]
        strips += unbroken(lines) if count > 1 and len(lines) <= _LONGEST_COLUMN else lines
    return strips


def _entry_lines(
    entry: outline.Entry, left: float, width: float, indent: float, page: int
) -> list[list[Text | Rule]]:
    size, link, indent = CONTENTS_SIZE, entry.anchor, indent if entry.label else 0
    lines = wrap([Run(entry.title)], (width - _PAGE_NUMBER_WIDTH - indent) / size)
    marks: list[list[Text | Rule]] = [[Text(line, size, left + indent, link=link)] for line in lines]
    if entry.label:
        marks[0].insert(0, Text(wrap([Run(entry.label)], indent / size)[0], size, left, link=link))
    number = Text([Run(str(page))], size, left + width - ems(str(page)) * size, link=link)
    # Leaders start on a grid, so that their dots stand in columns.
    start = 3 * ((left + indent + line_ems(lines[-1]) * size) // 3 + 2)
    marks[-1] += [Rule(0.5, GREY, start, max(number.x - 4 - start, 0), drop=0.88 * size, dotted=True), number]
    return marks
