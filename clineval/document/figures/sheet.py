"""A figure laid out by arithmetic, in inches from its top left corner.

matplotlib's own ticks and layout engines cost more than all the rest of a report, so the axes are bare, and
their frames and ticks are a few broken lines.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from clineval.document.blocks import FIGURE_MAX_HEIGHT_INCHES, FIGURE_WIDTH_INCHES
from clineval.document.figures.lettering import LARGE, LEADING, NORMAL, SMALL, width, wrap
from clineval.document.fonts import ACCENT
from clineval.document.numbers import NumberStyle

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

    from clineval.document.figures.artists import Drawing

WIDTH = FIGURE_WIDTH_INCHES
INK, MUTED, FAINT = "#1A1A1A", "#666666", "#E2E2E2"
BAND_OPACITY = 0.17
_TICK = 0.03
_LEGEND_LINE, _LEGEND_SAMPLE, _HEADING_LINE, _NOTICE_LINE = 0.14, 0.27, 0.16, 0.11

Item = TypeVar("Item")


@dataclass(frozen=True)
class Look:
    colour: str
    dashes: Any = "-"
    marker: str = ""
    thickness: float = 1.0
    size: float = 3.0
    hollow: bool = False

    def line(self, x: Any, y: Any, **settings: Any) -> "Line2D":
        from matplotlib.lines import Line2D

        return Line2D(
            x,
            y,
            color=self.colour,
            linestyle=self.dashes,
            linewidth=self.thickness,
            marker=self.marker,
            markersize=self.size,
            markeredgewidth=0.5,
            markeredgecolor=self.colour,
            markerfacecolor="white" if self.hollow else self.colour,
            solid_capstyle="butt",
            **settings,
        )


# Safe for colour-blind readers, and told apart in grey by dashes and markers.
LOOKS = (
    Look(ACCENT, "-", "o"),
    Look("#D55E00", (0, (3.5, 1.2)), "s", size=2.7),
    Look("#00855F", (0, (1, 1)), "^", size=3.3),
    Look("#B5568A", (0, (4, 1, 1, 1)), "D", size=2.5),
)
GLYPHS = "●■▲◆"  # the same markers, as text
GUIDE = Look("#8C8C8C", (0, (2, 2)), thickness=0.55)

Legend = Sequence[tuple[str, Look]]


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    ticks: Sequence[float]

    @classmethod
    def over(cls, low: float, high: float, steps: int = 4) -> "Scale":
        """Round ticks within a range, and a little room beyond it."""
        from matplotlib.ticker import MaxNLocator

        low, high = (low, high) if high > low else (low - 0.5, high + 0.5)
        room = 0.03 * (high - low)
        ticks = MaxNLocator(steps, steps=[1, 2, 5, 10]).tick_values(low, high)
        return cls(low - room, high + room, [tick for tick in ticks if low - room <= tick <= high + room])

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)


UNIT = Scale(-0.03, 1.03, (0, 0.5, 1))


@dataclass(frozen=True)
class Frame:
    """What surrounds a figure's own data."""

    style: NumberStyle
    heading: str = ""
    legend: Legend = ()
    tallest: float = FIGURE_MAX_HEIGHT_INCHES
    notice: str = ""  # on how the calls were made, since a figure's file travels without its page

    @property
    def heading_lines(self) -> list[str]:
        return wrap(self.heading, WIDTH - 0.1, LARGE, most=2, bold=True) if self.heading else []

    @property
    def legend_lines(self) -> list[list[tuple[str, Look]]]:
        lines: list[list[tuple[str, Look]]] = []
        for name, look in self.legend:
            entry = (wrap(name, WIDTH - 0.6, most=1)[0], look)
            if not lines or _legend_width([*lines[-1], entry]) > WIDTH:
                lines.append([])
            lines[-1].append(entry)
        return lines

    @property
    def top(self) -> float:
        notice = _NOTICE_LINE if self.notice else 0
        return 0.04 + notice + len(self.heading_lines) * _HEADING_LINE + len(self.legend_lines) * _LEGEND_LINE

    def parts(self, rows: Sequence[Item], pitch: float, margins: float) -> list[Sequence[Item]]:
        """The rows in as few figures as fit, of like lengths."""
        most = max(1, int(min((self.tallest - self.top - margins) / pitch, len(rows))))
        size = ceil(len(rows) / ceil(len(rows) / most))
        return [rows[start : start + size] for start in range(0, len(rows), size)]


def _legend_width(entries: Legend) -> float:
    return sum(_LEGEND_SAMPLE + width(name) + 0.2 for name, _ in entries) - 0.15


class Sheet:
    def __init__(self, frame: Frame, height: float) -> None:
        """`height` is what the data need under the frame's heading and legend; 0 is their top."""
        from matplotlib.transforms import Affine2D

        from clineval.document.figures.artists import Drawing

        self.style = frame.style
        total = frame.top + height
        self.figure = Drawing((WIDTH, total), facecolor="white")
        self.figure.set_layout_engine("none")
        self._to_figure = Affine2D().translate(0, frame.top).scale(1 / WIDTH, -1 / total).translate(0, 1)
        self._inches = self._to_figure + self.figure.transFigure
        self._rules: dict[tuple[str, float], list[Any]] = {}
        self._draw_frame(frame)

    def _draw_frame(self, frame: Frame) -> None:
        y = 0.02 - frame.top
        if frame.notice:
            self.text(WIDTH, y + _NOTICE_LINE / 2, frame.notice, SMALL, align="right", colour=MUTED)
            y += _NOTICE_LINE
        for line in frame.heading_lines:
            self.text(WIDTH / 2, y + _HEADING_LINE / 2, line, LARGE, bold=True)
            y += _HEADING_LINE
        for entries in frame.legend_lines:
            x, middle = (WIDTH - _legend_width(entries)) / 2, y + _LEGEND_LINE / 2
            for name, look in entries:
                along = np.linspace(x, x + _LEGEND_SAMPLE, 3)
                self.figure.add_artist(look.line(along, [middle] * 3, markevery=[1], transform=self._inches))
                self.text(x + _LEGEND_SAMPLE + 0.05, middle, name, align="left")
                x += _LEGEND_SAMPLE + width(name) + 0.2
            y += _LEGEND_LINE

    def text(
        self,
        x: float,
        y: float,
        text: str,
        size: float = NORMAL,
        *,
        align: str = "center",
        colour: str = INK,
        bold: bool = False,
        angle: float = 0,
    ) -> None:
        """One line, whose digits and capitals are centred on `y`."""
        from clineval.document.figures.artists import Label

        drop = 0.36 * size / 72
        at = (x + drop * np.sin(np.radians(angle)), y + drop * np.cos(np.radians(angle)))
        label = Label(text, size, bold, *at, color=colour, ha=align, rotation=angle, transform=self._inches)
        self.figure.add_artist(label)

    def lines(self, x: float, y: float, lines: Sequence[str], size: float = NORMAL, **settings: Any) -> None:
        """Several lines, centred together on `y`."""
        for place, line in enumerate(lines):
            self.text(x, y + (place - (len(lines) - 1) / 2) * size * LEADING, line, size, **settings)

    def rule(self, *points: tuple[float, float], colour: str = MUTED, thickness: float = 0.5) -> None:
        self._rules.setdefault((colour, thickness), []).extend([*points, (np.nan, np.nan)])

    def outline(self, box: Box, colour: str = MUTED, thickness: float = 0.5) -> None:
        self.rule(*corners(box), (box.left, box.top), colour=colour, thickness=thickness)

    def fill(self, shapes: Sequence[Any], colours: Any) -> None:
        from matplotlib.collections import PolyCollection

        shaded = PolyCollection(
            shapes, facecolors=colours, edgecolors="none", transform=self._inches, zorder=-2
        )
        self.figure.add_artist(shaded)

    def axes(self, box: Box, name: str, x: Scale, y: Scale) -> "Axes":
        (left, bottom), (right, top) = self._to_figure.transform(
            [(box.left, box.bottom), (box.right, box.top)]
        )
        axes = self.figure.add_axes((left, bottom, right - left, top - bottom), label=name)
        axes.set_axis_off()
        axes.set_xlim(x.low, x.high)
        axes.set_ylim(y.low, y.high)
        return axes

    def x_axis(self, box: Box, scale: Scale, *, labelled: bool = True) -> None:
        self.rule((box.left, box.bottom), (box.right, box.bottom))
        for tick in scale.ticks:
            x = box.left + scale.share(tick) * box.width
            self.rule((x, box.bottom), (x, box.bottom + _TICK))
            if labelled:
                self.text(x, box.bottom + _TICK + 0.06, self.style.exact(tick), SMALL)

    def y_axis(self, box: Box, scale: Scale, *, labelled: bool = True) -> None:
        self.rule((box.left, box.top), (box.left, box.bottom))
        for tick in scale.ticks:
            y = box.bottom - scale.share(tick) * box.height
            self.rule((box.left - _TICK, y), (box.left, y))
            if labelled:
                self.text(box.left - _TICK - 0.015, y, self.style.exact(tick), SMALL, align="right")

    def done(self) -> "Drawing":
        for (colour, thickness), points in sorted(self._rules.items(), key=lambda item: item[0][1]):
            x, y = np.transpose(points)
            self.figure.add_artist(
                Look(colour, thickness=thickness).line(x, y, transform=self._inches, zorder=-1)
            )
        return self.figure


def corners(box: Box) -> list[tuple[float, float]]:
    return [(box.left, box.top), (box.right, box.top), (box.right, box.bottom), (box.left, box.bottom)]


def strokes(starts: Any, ends: Any) -> Any:
    """One coordinate of many separate strokes, so that a single line can draw them all."""
    starts, ends = np.broadcast_arrays(starts, ends)
    return np.column_stack([starts, ends, np.full(len(starts), np.nan)]).ravel()
