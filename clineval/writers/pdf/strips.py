"""A strip is a slice of the page that is never cut: a line of text, a rule, a figure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from reportlab.pdfgen.canvas import Canvas

from clineval.writers.page import TEXT_WIDTH
from clineval.writers.typography import TextLine, by_font, line_ems, wrap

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
        baseline = top - 0.9 * self.size
        canvas.setFillColor(self.colour)
        text = canvas.beginText(self.x, baseline)
        for run in self.line:
            for font, stretch in by_font(run):
                text.setFont(font, self.size)
                text.textOut(stretch)
        canvas.drawText(text)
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
    form: str
    width: float
    height: float

    def draw(self, canvas: Canvas, top: float) -> None:
        canvas.saveState()
        # A form inherits the page's colours and dashes, where the figure expects a blank page's.
        canvas.setFillColor(BLACK)
        canvas.setStrokeColor(BLACK)
        canvas.setDash([])
        canvas.setLineWidth(1)
        canvas.translate((TEXT_WIDTH - self.width) / 2, top - self.height)
        canvas.doForm(self.form)
        canvas.restoreState()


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


def right_aligned(line: TextLine, size: float, colour: str = BLACK, link: str | None = None) -> Text:
    return Text(line, size, TEXT_WIDTH - line_ems(line) * size, colour, link)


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
