"""A figure as plain data, in inches from its top left corner. The writers paint it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from clineval.report.figures.looks import Legend, Look
from clineval.report.figures.scales import Scale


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

    @property
    def corners(self) -> list[tuple[float, float]]:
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
    """Fills lie lowest; then come the lines, the plots and the labels."""

    width: float
    height: float
    marks: Sequence[Mark]
    plots: Sequence[Plot] = ()
    legend: Legend = ()
    notice: str = ""  # for a figure that travels without its page

    @property
    def labels(self) -> list[Label]:
        return [each for each in self.marks if isinstance(each, Label)]

    def moved(self, right: float, down: float) -> "Drawing":
        def mark(each: Mark) -> Mark:
            if isinstance(each, Fill):
                return each._replace(outlines=[np.add(points, (right, down)) for points in each.outlines])
            if isinstance(each, Line):
                return Line(each.look, np.add(each.x, right), np.add(each.y, down))
            return each._replace(x=each.x + right, y=each.y + down)

        def plot(each: Plot) -> Plot:
            return replace(each, box=each.box._replace(left=each.box.left + right, top=each.box.top + down))

        return replace(self, marks=list(map(mark, self.marks)), plots=list(map(plot, self.plots)))
