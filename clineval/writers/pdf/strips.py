"""A strip is a slice of the page that is never cut: a line of text, a rule, a figure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from reportlab.pdfgen.canvas import Canvas

from clineval.report.figures.drawing import Drawing
from clineval.report.fonts import TEXT_FONTS
from clineval.writers.canvas import set_in
from clineval.writers.figures.pdf import paint
from clineval.writers.page import TEXT_WIDTH
from clineval.writers.typography import TextLine, line_ems, wrap

LEADING = 1.25
BLACK = "#000000"


@dataclass(frozen=True)
class Text:
    line: TextLine
    size: float
    x: float = 0.0
    colour: str = BLACK
    link: str | None = None

    def draw(self, canvas: Canvas, top: float) -> None:
        runs = ((TEXT_FONTS[run.weight], run.text) for run in self.line)
        set_in(canvas, runs, self.size, self.colour, self.x, top - 0.9 * self.size)
        if self.link:
            area = (self.x, top - LEADING * self.size, self.x + line_ems(self.line) * self.size, top)
            canvas.linkRect("", self.link, area, relative=1, thickness=0)


@dataclass(frozen=True)
class Rule:
    thickness: float
    colour: str = BLACK
    x: float = 0.0
    width: float = TEXT_WIDTH
    drop: float = 0.0
    dotted: bool = False

    def draw(self, canvas: Canvas, top: float) -> None:
        canvas.setStrokeColor(self.colour)
        canvas.setLineWidth(self.thickness)
        canvas.setDash([self.thickness, 2.5] if self.dotted else [])
        canvas.line(self.x, top - self.drop, self.x + self.width, top - self.drop)


@dataclass(frozen=True)
class Picture:
    drawing: Drawing

    def draw(self, canvas: Canvas, top: float) -> None:
        paint(canvas, self.drawing, (TEXT_WIDTH - 72 * self.drawing.width) / 2, top)


Mark = Text | Rule | Picture


@dataclass(frozen=True)
class Strip:
    height: float
    marks: Sequence[Mark] = ()
    space: float = 0.0  # above it, except at the top of a page
    keep: bool = False  # on the page of the next strip
    anchor: str | None = None
    reopening: Sequence["Strip"] = ()  # comes first where a page starts with this strip


def text_strips(runs: TextLine, size: float, *, x: float = 0.0, colour: str = BLACK) -> list[Strip]:
    """Wrapped text, which leaves no single line at the foot or the head of a page."""
    lines = wrap(runs, (TEXT_WIDTH - x) / size)
    return [
        Strip(size * LEADING, [Text(line, size, x, colour)], keep=len(lines) > 1 and i in (0, len(lines) - 2))
        for i, line in enumerate(lines)
    ]


def right_aligned(line: TextLine, size: float, colour: str) -> Text:
    return Text(line, size, TEXT_WIDTH - line_ems(line) * size, colour)


def opened(strips: Sequence[Strip], space: float, anchor: str | None = None) -> list[Strip]:
    """The strips with space above them and, if given, an anchor on the first."""
    return [replace(strips[0], space=space, anchor=anchor), *strips[1:]]


def kept(strips: Sequence[Strip]) -> list[Strip]:
    """The strips, held to each other and to what follows."""
    return [replace(strip, keep=True) for strip in strips]


def unbroken(strips: Sequence[Strip]) -> list[Strip]:
    """The strips, held to each other."""
    return [*kept(strips[:-1]), *strips[-1:]]


def height(strips: Sequence[Strip]) -> float:
    return sum(strip.space + strip.height for strip in strips)


def chains(strips: Sequence[Strip]) -> Iterator[Sequence[Strip]]:
    """The stretches between the places where a page may end."""
    start = 0
    for end, strip in enumerate(strips, 1):
        if not strip.keep or end == len(strips):
            yield strips[start:end]
            start = end
