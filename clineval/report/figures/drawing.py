"""A figure as plain data, in inches from its top left corner, which the writers paint; and its elements."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import ceil, floor, log10
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from clineval.report.fonts import ACCENT, FIGURE_FONTS, make_printable, measure_ems

# Colours, dashes and markers.

INK, MUTED, FAINT, WHITE = "#1A1A1A", "#666666", "#E2E2E2", "#FFFFFF"
BAND_OPACITY = 0.17


@dataclass(frozen=True)
class Look:
    """How a series is drawn: its colour, line and marker."""

    colour: str
    dashes: tuple[float, ...] | None = ()  # on and off, in thicknesses; none for solid, None for no line
    marker: str = ""  # o, s, ^ or D
    thickness: float = 1.0
    size: float = 3.0
    hollow: bool = False


# Safe for colour-blind readers, and told apart in grey by dashes and markers.
LOOKS = (
    Look(ACCENT, (), "o"),
    Look("#D55E00", (3.5, 1.2), "s", size=2.7),
    Look("#00855F", (1, 1), "^", size=3.3),
    Look("#B5568A", (4, 1, 1, 1), "D", size=2.5),
)
CURVE_LOOK = replace(LOOKS[0], marker="")  # the first look, for a line without markers
PALETTE = tuple(look.colour for look in LOOKS)
GLYPHS = "●■▲◆"  # the same markers, as text
GUIDE = Look("#8C8C8C", (2, 2), thickness=0.55)

Legend = Sequence[tuple[str, Look]]


def channels(colour: str) -> list[float]:
    """Return the red, green and blue of #RRGGBB, from 0 to 1."""
    return [int(colour[at : at + 2], 16) / 255 for at in (1, 3, 5)]


def is_dark(colour: str) -> bool:
    """Return whether white text reads better on a colour than black."""
    red, green, blue = channels(colour)
    return 0.3 * red + 0.59 * green + 0.11 * blue < 0.55


# The range and the ticks of an axis.

_MARGIN = 0.03  # of an axis, beyond each end of its range


@dataclass(frozen=True)
class Scale:
    """The range and the ticks of an axis."""

    low: float
    high: float
    ticks: Sequence[float]
    is_share: bool = False  # so a style may print its ticks as percentages
    knee: float = 0.0  # if given, the axis is even below this value and logarithmic above it
    small_ticks: Sequence[float] = ()
    is_difference: bool = False  # of shares, in percentage points and not in percent

    @classmethod
    def over(cls, low: float, high: float, steps: int = 4, *, is_share: bool = False) -> "Scale":
        """Return round ticks, with at most so many steps between them, and a little room at each end."""
        low, high = (low, high) if high > low else (low - 0.5, high + 0.5)
        room, power = _MARGIN * (high - low), 10.0 ** floor(log10((high - low) / steps))
        low, high = low - room, high + room
        choices = [
            [round(count * step, 12) for count in range(ceil(low / step), floor(high / step) + 1)]
            for step in (power * times for times in (10, 5, 2, 1, 0.5))
        ]
        few = [ticks for ticks in choices if 2 <= len(ticks) <= steps + 1]
        ticks = few[-1] if few else next(ticks for ticks in choices if len(ticks) >= 2)
        return cls(low, high, ticks, is_share)

    @classmethod
    def opened_near_zero(cls, knee: float, high: float, *, is_share: bool = False) -> "Scale":
        """Return a scale from 0 to `high`, logarithmic but for its start, with ticks at powers of ten."""
        room = _MARGIN * np.arcsinh(high / knee)
        ends = knee * np.sinh([-room, np.arcsinh(high / knee) + room])
        powers = [10.0**power for power in range(floor(log10(knee)), floor(log10(high)) + 1)]
        ticks = [0, *(each for each in powers if each >= 2 * knee)]
        small = [times * each for each in powers for times in range(2, 10) if knee <= times * each <= high]
        return cls(ends[0], ends[1], ticks, is_share, knee, small)

    @classmethod
    def of_counts(cls, most: float) -> "Scale":
        """Return a logarithmic scale from 1 up."""
        steps = (1, 2, 5) if most <= 200 else (1,)
        ticks = [step * 10**power for power in range(floor(log10(most)) + 1) for step in steps]
        return cls(
            0.85, 1.2 * max(most, 2), [each for each in ticks if each <= 1.2 * max(most, 2)], knee=0.01
        )

    def share(self, value: Any) -> Any:
        """Return how far along the axis a value lies, from 0 to 1."""
        at, low, high = (
            np.arcsinh(np.divide(each, self.knee)) if self.knee else each
            for each in (value, self.low, self.high)
        )
        return (at - low) / (high - low)


UNIT = Scale(-_MARGIN, 1 + _MARGIN, (0, 0.5, 1), is_share=True)


# Text, measured in inches.

SMALL, NORMAL, LARGE = 6.0, 7.0, 8.0  # points
LEADING = 1.2 / 72  # inches from line to line, for each point of size


def one_line(text: str) -> str:
    """Return the text as one printable line."""
    return make_printable(text).replace("\n", " ")


def width(text: str, size: float = NORMAL, bold: bool = False) -> float:
    """Return the width of a text in inches."""
    return measure_ems(FIGURE_FONTS[bold], one_line(text)) * size / 72


def wrap(text: str, room: float, size: float = NORMAL, *, most: int = 99, bold: bool = False) -> list[str]:
    """Return lines that fit. A text that needs too many loses its middle: labels often differ at the end."""
    text = one_line(text)
    lines, kept = _lines(text, room, size, bold), min(len(text), int(most * room * 72 / size * 3))
    while len(lines) > most and kept > 2:
        kept -= 1
        lines = _lines(f"{text[: kept // 2].rstrip()}… {text[-(kept // 2) :].lstrip()}", room, size, bold)
    return lines


def lines_for_a_label(rows: int) -> int:
    """Return the most lines that the name of a row may take, before it loses its middle."""
    return 4 if rows <= 12 else 3 if rows <= 25 else 2


def _lines(text: str, room: float, size: float, bold: bool) -> list[str]:
    if width(text, size, bold) <= room:
        return [text]
    lines, start, used = [], 0, 0.0
    for end, char in enumerate(text):
        used += width(char, size, bold)
        if used > room + 1e-6 and char != " " and end > start:
            cut = max(text.rfind(joint, start, end) for joint in " /-_") + 1
            cut = cut if cut > start else end
            lines.append(text[start:cut].rstrip())
            start, used = cut, width(text[cut : end + 1], size, bold)
    return [*lines, text[start:]]


# The drawing.


class Box(NamedTuple):
    """A rectangle."""

    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        """The position of the right edge."""
        return self.left + self.width

    @property
    def bottom(self) -> float:
        """The position of the bottom edge."""
        return self.top + self.height

    @property
    def corners(self) -> list[tuple[float, float]]:
        """The corners, clockwise from the top left."""
        left, top, right, bottom = self.left, self.top, self.right, self.bottom
        return [(left, top), (right, top), (right, bottom), (left, bottom)]


class Line(NamedTuple):
    """Points, joined and marked as the look says. A NaN breaks the line."""

    look: Look
    x: ArrayLike
    y: ArrayLike


class Fill(NamedTuple):
    """Polygons, each with its colour."""

    outlines: Sequence[ArrayLike]
    colours: Sequence[str]
    opacity: float = 1.0


class Label(NamedTuple):
    """One line of printable text, whose baseline passes through (x, y)."""

    text: str
    x: float
    y: float
    size: float  # in points
    bold: bool
    align: str  # left, center or right
    colour: str
    angle: float  # in degrees, anticlockwise


Mark = Line | Fill | Label


@dataclass(frozen=True, eq=False)
class Plot:
    """A box with two scales. What it holds is in their units, and is cut off at its edges."""

    box: Box
    name: str
    x: Scale
    y: Scale
    marks: list[Line | Fill] = field(default_factory=list)
    # A panel of curves knows its words, so that it can be drawn into a user's own axes.
    axis_titles: tuple[str, str] | None = None
    notes: Sequence[tuple[str, str]] = ()


@dataclass(frozen=True, eq=False)
class Drawing:
    """A finished figure. Fills lie lowest; then come the lines, the plots and the labels."""

    width: float
    height: float
    marks: Sequence[Mark]
    plots: Sequence[Plot] = ()
    legend: Legend = ()
    notice: str = ""  # for a figure that travels without its page

    @property
    def labels(self) -> list[Label]:
        """The marks that are text."""
        return [each for each in self.marks if isinstance(each, Label)]

    def moved(self, right: float, down: float) -> "Drawing":
        """Return the drawing with all that it holds shifted."""

        def mark(each: Mark) -> Mark:
            if isinstance(each, Fill):
                return each._replace(outlines=[np.add(points, (right, down)) for points in each.outlines])
            if isinstance(each, Line):
                return Line(each.look, np.add(each.x, right), np.add(each.y, down))
            return each._replace(x=each.x + right, y=each.y + down)

        def plot(each: Plot) -> Plot:
            return replace(each, box=each.box._replace(left=each.box.left + right, top=each.box.top + down))

        return replace(self, marks=list(map(mark, self.marks)), plots=list(map(plot, self.plots)))


# Drawings put together.

PANEL_GAP = 0.15
LETTER_HEIGHT = 0.13
_LETTER_SIZE = 10.0


def arrange_panels(rows: Sequence[Sequence[Drawing]], width: float) -> Drawing:
    """Return rows of drawings as one, lettered A, B, C and so on. A lone drawing needs no letter."""
    if len(rows) == len(rows[0]) == 1:
        return rows[0][0]
    parts: list[Drawing] = []
    letters, top = [], 0.0
    for row in rows:
        left = 0.0
        for panel in row:
            letter = ascii_uppercase[len(parts)]
            letters.append(
                Label(letter, left + 0.02, top + LETTER_HEIGHT, _LETTER_SIZE, True, "left", INK, 0)
            )
            parts.append(panel.moved(left, top + LETTER_HEIGHT))
            left += panel.width + PANEL_GAP
        top += LETTER_HEIGHT + max(panel.height for panel in row) + 0.05
    marks = [*(mark for part in parts for mark in part.marks), *letters]
    return Drawing(width, top - 0.05, marks, [plot for part in parts for plot in part.plots])


def add_notice(drawing: Drawing) -> Drawing:
    """Return the drawing under its notice, for a file of its own where no page's foot states that."""
    if not drawing.notice:
        return drawing
    lines, step = wrap(drawing.notice, drawing.width - 0.04, SMALL), SMALL * LEADING
    labels = [
        Label(line, drawing.width - 0.02, place * step - 0.01, SMALL, False, "right", MUTED, 0)
        for place, line in enumerate(lines, 1)
    ]
    moved = drawing.moved(0, len(lines) * step)
    return replace(moved, height=moved.height + len(lines) * step, marks=[*moved.marks, *labels], notice="")
