"""Typeset text and figures as strips: slices of a page that are never cut, such as a line or a figure.

Lengths are in points.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from math import ceil

from reportlab.lib.units import inch
from reportlab.pdfgen.canvas import Canvas

from clineval.report.blocks import Document, Figure, Heading, Listing, Paragraph
from clineval.report.figures.layout import AnyChart
from clineval.report.fonts import ACCENT, GREY, TEXT_FONTS
from clineval.writers.canvas import PlacedText, draw_text
from clineval.writers.layout import (
    CAPTION_SIZE,
    CONTENTS_SIZE,
    HEADING_SIZES,
    SUBTITLE_SIZE,
    TEXT_SIZES,
    TEXT_WIDTH,
    TITLE_SIZE,
    TextLine,
    TextRun,
    measure_contents_indent,
    measure_line,
    measure_text,
    wrap_runs,
)
from clineval.writers.outline import ContentsEntry, format_caption_lead, list_contents

_BLACK = "#000000"

# In ems.
_LEADING = 1.25
_BASELINE = 0.9  # below the top of a line
_LIST_MARKER_GAP = 0.6

# Of the table of contents.
_PAGE_NUMBER_WIDTH = 18.0
_GUTTER = 18.0
_DOT_PITCH = 3
_MAX_ENTRIES_IN_COLUMN = 20


@dataclass(frozen=True)
class TextMark:
    """A line of text, which may link to an anchor."""

    line: TextLine
    size: float
    x: float = 0.0
    colour: str = _BLACK
    link: str | None = None

    def place(self, top: float) -> PlacedText:
        """Return the line as it stands in a strip that starts at the height `top`."""
        runs = [(TEXT_FONTS[run.weight], run.text) for run in self.line]
        return PlacedText(runs, self.size, self.colour, self.x, top - _BASELINE * self.size)

    def add_link(self, canvas: Canvas, top: float) -> None:
        """Make the line's area on the page lead to its anchor."""
        area = (self.x, top - _LEADING * self.size, self.x + measure_line(self.line) * self.size, top)
        canvas.linkRect("", self.link, area, relative=1, thickness=0)


@dataclass(frozen=True)
class RuleMark:
    """A horizontal line."""

    thickness: float
    colour: str = _BLACK
    x: float = 0.0
    width: float = TEXT_WIDTH
    drop: float = 0.0  # below the top of its strip
    dotted: bool = False

    def draw(self, canvas: Canvas, top: float) -> None:
        """Draw the rule in a strip that starts at the height `top`."""
        canvas.setStrokeColor(self.colour)
        canvas.setLineWidth(self.thickness)
        canvas.setDash([self.thickness, 2.5] if self.dotted else [])
        canvas.line(self.x, top - self.drop, self.x + self.width, top - self.drop)


@dataclass(frozen=True)
class FigureMark:
    """The place of a chart, which is left blank until matplotlib's page is put there."""

    chart: AnyChart


PageMark = TextMark | RuleMark | FigureMark


@dataclass(frozen=True)
class Strip:
    """A slice of a page that is never cut, and the marks that are drawn in it."""

    height: float
    marks: Sequence[PageMark] = ()
    space_above: float = 0.0  # dropped at the top of a page
    keep_with_next: bool = False
    anchor: str | None = None
    repeated_header: Sequence["Strip"] = ()  # comes first where a page starts with this strip


def draw_marks(canvas: Canvas, marks: Iterable[tuple[PageMark, float]]) -> None:
    """Draw each mark at the height given with it. Consecutive lines of text go together, for speed."""
    lines: list[PlacedText] = []
    for mark, top in marks:
        if isinstance(mark, TextMark):
            lines.append(mark.place(top))
            if mark.link:
                mark.add_link(canvas, top)
        elif isinstance(mark, RuleMark):
            draw_text(canvas, lines)
            lines = []
            mark.draw(canvas, top)
    draw_text(canvas, lines)


def add_space_above(strips: Sequence[Strip], space: float, anchor: str | None = None) -> list[Strip]:
    """Return the strips with space above the first, which also gets the anchor."""
    return [replace(strips[0], space_above=space, anchor=anchor), *strips[1:]]


def keep_with_next(strips: Sequence[Strip]) -> list[Strip]:
    """Return the strips marked to stay on one page, with each other and with what follows."""
    return [replace(strip, keep_with_next=True) for strip in strips]


def keep_together(strips: Sequence[Strip]) -> list[Strip]:
    """Return the strips marked to stay on one page with each other."""
    return [*keep_with_next(strips[:-1]), *strips[-1:]]


def measure_height(strips: Sequence[Strip]) -> float:
    """Return the total height of the strips and the space above each."""
    return sum(strip.space_above + strip.height for strip in strips)


def split_at_breaks(strips: Sequence[Strip]) -> Iterator[Sequence[Strip]]:
    """Yield the groups of strips between the points where a page may end."""
    start = 0
    for end, strip in enumerate(strips, 1):
        if not strip.keep_with_next or end == len(strips):
            yield strips[start:end]
            start = end


def typeset_text(runs: TextLine, size: float, *, x: float = 0.0, colour: str = _BLACK) -> list[Strip]:
    """Wrap text and return a strip for each line. No single line is left at the foot or head of a page."""
    lines = wrap_runs(runs, (TEXT_WIDTH - x) / size)
    kept_lines = {0, len(lines) - 2} if len(lines) > 1 else set()
    return [
        Strip(size * _LEADING, [TextMark(line, size, x, colour)], keep_with_next=index in kept_lines)
        for index, line in enumerate(lines)
    ]


def typeset_title(document: Document) -> list[Strip]:
    """Return the strips of the title, the subtitle and the rule under them."""
    strips = typeset_text([TextRun(document.title, "bold")], TITLE_SIZE, colour=ACCENT)
    if document.subtitle:
        strips += add_space_above(typeset_text([TextRun(document.subtitle)], SUBTITLE_SIZE, colour=GREY), 3)
    return [*strips, Strip(1, [RuleMark(1, ACCENT)], space_above=7)]


def typeset_heading(heading: Heading) -> list[Strip]:
    """Return the strips of a heading, which stays with what follows it."""
    strips = typeset_text([TextRun(heading.text, "bold")], HEADING_SIZES[heading.level], colour=ACCENT)
    return add_space_above(keep_with_next(strips), 16 if heading.level == 1 else 10, heading.anchor)


def typeset_paragraph(paragraph: Paragraph) -> list[Strip]:
    """Return the strips of a paragraph. A short introduction stays with what follows it."""
    runs = [TextRun(paragraph.lead, "bold"), TextRun(paragraph.text)]
    strips = add_space_above(typeset_text(runs, TEXT_SIZES[paragraph.kind]), 5)
    return keep_with_next(strips) if paragraph.is_introduction else strips


def typeset_listing(listing: Listing) -> list[Strip]:
    """Return the strips of a list, with its numbers or bullets right-aligned before the items."""
    size = TEXT_SIZES[listing.kind]
    widest_marker = f"{len(listing.items)}." if listing.numbered else "•"
    indent = size * (measure_text(widest_marker) + _LIST_MARKER_GAP)
    strips: list[Strip] = []
    for number, item in enumerate(listing.items, 1):
        marker = f"{number}." if listing.numbered else "•"
        bullet = TextMark([TextRun(marker)], size, indent - size * (measure_text(marker) + _LIST_MARKER_GAP))
        first, *rest = typeset_text([TextRun(item)], size, x=indent)
        strips += [replace(first, marks=[bullet, *first.marks], space_above=2.5 if strips else 5), *rest]
    return strips


def typeset_caption(lead: str, caption: str = "") -> list[Strip]:
    """Return the strips of a caption that opens with a bold `lead`; none if both are empty."""
    if not lead and not caption:
        return []
    return typeset_text([TextRun(lead, "bold"), TextRun(caption)], CAPTION_SIZE)


def typeset_figure(figure: Figure, labels: Mapping[str, str]) -> list[Strip]:
    """Return the strips of a figure and its caption, which stay on one page."""
    chart = figure.chart
    picture = Strip(inch * chart.height, [FigureMark(chart)], space_above=10, anchor=figure.anchor)
    caption = typeset_caption(format_caption_lead(figure, labels), figure.caption)
    return keep_together([picture, *add_space_above(caption, 4), Strip(4)])


def typeset_contents(document: Document, page_numbers: Mapping[str, int]) -> list[Strip]:
    """Return the strips of the table of contents, in two columns where one would be long."""
    contents = list_contents(document)
    indent = measure_contents_indent(document)
    is_long = sum(map(len, contents.values())) > _MAX_ENTRIES_IN_COLUMN
    column_count = 2 if is_long and indent < TEXT_WIDTH / 6 else 1
    strips: list[Strip] = []
    for kind, entries in contents.items():
        strips += add_space_above(keep_with_next(typeset_text([TextRun(kind, "bold")], CONTENTS_SIZE)), 6)
        lines = _typeset_entries(entries, column_count, indent, page_numbers)
        if column_count > 1 and len(lines) <= _MAX_ENTRIES_IN_COLUMN:
            lines = keep_together(lines)
        strips += lines
    return strips


def _typeset_entries(
    entries: Sequence[ContentsEntry], column_count: int, indent: float, page_numbers: Mapping[str, int]
) -> list[Strip]:
    width = (TEXT_WIDTH - _GUTTER * (column_count - 1)) / column_count
    entries_per_column = ceil(len(entries) / column_count)
    columns: list[list[list[PageMark]]] = [[] for _ in range(column_count)]
    for index, entry in enumerate(entries):
        column = index // entries_per_column
        left = column * (width + _GUTTER)
        columns[column] += _typeset_entry(entry, left, width, indent, page_numbers[entry.anchor])
    rows = zip_longest(*columns, fillvalue=[])
    return [Strip(CONTENTS_SIZE * _LEADING + 0.5, list(chain.from_iterable(row))) for row in rows]


def _typeset_entry(
    entry: ContentsEntry, left: float, width: float, indent: float, page_number: int
) -> list[list[PageMark]]:
    """Return the marks on each line of an entry: its label and title, a row of dots, and the page number."""
    size = CONTENTS_SIZE
    if not entry.label:
        indent = 0
    lines = wrap_runs([TextRun(entry.title)], (width - _PAGE_NUMBER_WIDTH - indent) / size)
    marks: list[list[PageMark]] = [[TextMark(line, size, left + indent, link=entry.anchor)] for line in lines]
    if entry.label:
        label = wrap_runs([TextRun(entry.label)], indent / size)[0]
        marks[0].insert(0, TextMark(label, size, left, link=entry.anchor))

    title_end = left + indent + measure_line(lines[-1]) * size
    number_start = left + width - measure_text(str(page_number)) * size
    dots_start = _DOT_PITCH * (title_end // _DOT_PITCH + 2)  # on a grid, so that the dots stand in columns
    dots_width = max(number_start - 4 - dots_start, 0)
    marks[-1] += [
        RuleMark(0.5, GREY, dots_start, dots_width, drop=0.88 * size, dotted=True),
        TextMark([TextRun(str(page_number))], size, number_start, link=entry.anchor),
    ]
    return marks
