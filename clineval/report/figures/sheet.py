"""A sheet on which a figure is drawn, under the heading and the legend of its frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, cos, nan, radians, sin
from typing import Any, TypeVar

import numpy as np

from clineval.report.blocks import FIGURE_MAX_HEIGHT_INCHES, FIGURE_WIDTH_INCHES
from clineval.report.figures.drawing import (
    INK,
    LARGE,
    LEADING,
    MUTED,
    NORMAL,
    PALETTE,
    SMALL,
    Box,
    Drawing,
    Fill,
    Label,
    Legend,
    Line,
    Look,
    Mark,
    Plot,
    Scale,
    one_line,
    width,
    wrap,
)
from clineval.report.numbers import NumberStyle

_TICK = 0.03
_LEGEND_LINE, _LEGEND_SAMPLE, _HEADING_LINE = 0.15, 0.27, 0.17

Item = TypeVar("Item")


@dataclass(frozen=True)
class Room:
    """The space and the colours that a figure is given. Lengths are in inches."""

    width: float = FIGURE_WIDTH_INCHES
    tallest: float = FIGURE_MAX_HEIGHT_INCHES["letter"]  # a figure that needs more comes in parts
    height: float | None = None  # to fill, as far as the figure can
    palette: Sequence[str] = PALETTE


@dataclass(frozen=True)
class Frame:
    """What surrounds a figure's own data."""

    style: NumberStyle
    heading: str = ""
    legend: Legend = ()
    room: Room = Room()
    notice: str = ""

    @property
    def width(self) -> float:
        """The width of the figure."""
        return self.room.width

    @property
    def heading_lines(self) -> list[str]:
        """The heading, wrapped."""
        return wrap(self.heading, self.width - 0.1, LARGE, most=2, bold=True) if self.heading else []

    @property
    def legend_lines(self) -> list[list[tuple[str, Look]]]:
        """The entries of the legend, line by line."""
        lines: list[list[tuple[str, Look]]] = []
        for name, look in self.legend:
            entry = (wrap(name, self.width - 0.4, most=1)[0], look)
            if not lines or _legend_width([*lines[-1], entry]) > self.width:
                lines.append([])
            lines[-1].append(entry)
        return lines

    @property
    def top(self) -> float:
        """The height of the heading and the legend."""
        return 0.04 + len(self.heading_lines) * _HEADING_LINE + len(self.legend_lines) * _LEGEND_LINE

    def pitch_to_fill(self, rows: int, margins: float) -> float | None:
        """Return the height of a row at which the figure has the height that was asked for, if one was."""
        return self.room.height and (self.room.height - self.top - margins) / rows

    def parts(self, rows: Sequence[Item], pitch: float, margins: float) -> list[Sequence[Item]]:
        """Split the rows among as few figures as fit, of like lengths."""
        most = max(1, int(min((self.room.tallest - self.top - margins) / pitch + 1e-6, len(rows))))
        size = ceil(len(rows) / ceil(len(rows) / most))
        return [rows[start : start + size] for start in range(0, len(rows), size)]


def _legend_width(entries: Legend) -> float:
    return sum(_LEGEND_SAMPLE + width(name) + 0.2 for name, _ in entries) - 0.15


class Sheet:
    """Collects the marks of one drawing."""

    def __init__(self, frame: Frame, height: float) -> None:
        """`height` is what the data need under the frame's heading and legend; 0 is their top."""
        self.frame, self._height = frame, height
        self._colours = dict(zip(PALETTE, frame.room.palette, strict=False))
        self._marks: list[Mark] = []
        self._plots: list[Plot] = []
        self._rules: dict[tuple[str, float], list[tuple[float, float]]] = {}
        self._ticks_reach: dict[float, float] = {}  # along each line, so that no two run together
        self._draw_frame()

    def _draw_frame(self) -> None:
        frame, y = self.frame, 0.02 - self.frame.top
        for line in frame.heading_lines:
            self.text(frame.width / 2, y + _HEADING_LINE / 2, line, LARGE, bold=True)
            y += _HEADING_LINE
        for entries in frame.legend_lines:
            x, middle = (frame.width - _legend_width(entries)) / 2, y + _LEGEND_LINE / 2
            for name, look in entries:
                ends = [x, x + _LEGEND_SAMPLE] if look.dashes is not None else []
                self._marks.append(Line(replace(look, dashes=None), [x + _LEGEND_SAMPLE / 2], [middle]))
                self._marks.append(Line(replace(look, marker=""), ends, [middle] * len(ends)))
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
        """Draw one line, whose digits and capitals are centred on `y`."""
        drop = 0.36 * size / 72
        x, y = x + drop * sin(radians(angle)), y + drop * cos(radians(angle))
        if text:
            self._marks.append(Label(one_line(text), x, y, size, bold, align, colour, angle))

    def lines(self, x: float, y: float, lines: Sequence[str], size: float = NORMAL, **settings: Any) -> None:
        """Draw several lines of text, centred together on `y`."""
        for place, line in enumerate(lines):
            self.text(x, y + (place - (len(lines) - 1) / 2) * size * LEADING, line, size, **settings)

    def rule(self, *points: tuple[float, float], colour: str = MUTED, thickness: float = 0.5) -> None:
        """Draw a thin line through the points."""
        self._rules.setdefault((colour, thickness), []).extend([*points, (nan, nan)])

    def outline(self, box: Box, colour: str = MUTED, thickness: float = 0.5) -> None:
        """Draw the edges of a box."""
        self.rule(*box.corners, (box.left, box.top), colour=colour, thickness=thickness)

    def fill(self, outlines: Sequence[Any], colours: str | Sequence[str]) -> None:
        """Fill polygons, in one colour or each in its own."""
        self._marks.append(Fill(outlines, [colours] * len(outlines) if isinstance(colours, str) else colours))

    def plot(self, plot: Plot) -> Plot:
        """Add a plot and return it, so that it can be given marks."""
        self._plots.append(plot)
        return plot

    def tick_text(self, scale: Scale, tick: float) -> str:
        """Return the label of a tick."""
        style = self.frame.style
        if scale.is_difference and scale.is_share and style.percentages:
            return style.format_exact(100 * tick)  # percentage points, so with no percent sign
        return style.format_exact(tick, is_share=scale.is_share)

    def x_axis(self, box: Box, scale: Scale, *, labelled: bool = True) -> None:
        """Draw an axis along the bottom of a box."""
        self.rule((box.left, box.bottom), (box.right, box.bottom))
        for tick in scale.small_ticks:
            x = box.left + scale.share(tick) * box.width
            self.rule((x, box.bottom), (x, box.bottom + _TICK / 2), thickness=0.3)
        for tick in scale.ticks:
            x, text = box.left + scale.share(tick) * box.width, self.tick_text(scale, tick)
            self.rule((x, box.bottom), (x, box.bottom + _TICK))
            if labelled and x - width(text, SMALL) / 2 > self._ticks_reach.get(box.bottom, -1):
                self.text(x, box.bottom + _TICK + 0.06, text, SMALL)
                self._ticks_reach[box.bottom] = x + width(text, SMALL) / 2 + 0.02

    def y_axis(self, box: Box, scale: Scale, *, labelled: bool = True) -> None:
        """Draw an axis along the left of a box."""
        self.rule((box.left, box.top), (box.left, box.bottom))
        for tick in scale.ticks:
            y = box.bottom - scale.share(tick) * box.height
            self.rule((box.left - _TICK, y), (box.left, y))
            if labelled:
                self.text(box.left - _TICK - 0.015, y, self.tick_text(scale, tick), SMALL, align="right")

    def _colour(self, usual: str) -> str:
        return self._colours.get(usual, usual)

    def _look(self, look: Look) -> Look:
        return replace(look, colour=self._colour(look.colour))

    def _in_palette(self, mark: Any) -> Any:
        if isinstance(mark, Fill):
            return mark._replace(colours=list(map(self._colour, mark.colours)))
        if isinstance(mark, Line):
            return mark._replace(look=self._look(mark.look))
        return mark._replace(colour=self._colour(mark.colour))

    def done(self) -> Drawing:
        """Return the drawing, in the frame's palette."""
        frame = self.frame
        rules = [
            Line(Look(colour, thickness=thickness), *np.transpose(points))
            for (colour, thickness), points in sorted(self._rules.items(), key=lambda item: item[0][1])
        ]
        plots = [
            replace(
                each,
                marks=list(map(self._in_palette, each.marks)),
                notes=[(text, self._colour(colour)) for text, colour in each.notes],
            )
            for each in self._plots
        ]
        return Drawing(
            frame.width,
            frame.top + self._height,
            list(map(self._in_palette, [*rules, *self._marks])),
            plots,
            [(name, self._look(look)) for name, look in frame.legend],
            frame.notice,
        ).moved(0, frame.top)


def strokes(starts: Any, ends: Any) -> Any:
    """Return one coordinate of many separate strokes, so that a single line can draw them all."""
    starts, ends = np.broadcast_arrays(starts, ends)
    return np.column_stack([starts, ends, np.full(len(starts), np.nan)]).ravel()
