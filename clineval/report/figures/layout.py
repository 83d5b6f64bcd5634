"""A chart is a plotting function with the size that it needs. Lengths are in inches, for text of 7 pt.

The layout is fixed before anything is drawn. So pages can be filled first, and only the charts that are
kept are drawn, once each.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from clineval.report.blocks import FIGURE_MAX_HEIGHT_INCHES, FIGURE_WIDTH_INCHES
from clineval.report.figures.axes import Axes, add_grid, fix_ticks
from clineval.report.figures.text import NORMAL, SMALL, measure_height, measure_width, wrap
from clineval.report.numbers import NumberStyle

if TYPE_CHECKING:
    from matplotlib.lines import Line2D

LETTER_HEIGHT = 0.11
TICK_WIDTH = 0.33  # of the labels of a vertical axis, such as 0.005
_LEGEND_ROW, _LEGEND_SAMPLE, _LEGEND_GAP = 0.135, 0.3, 0.15
_NO_LABEL = ("_child", "_nolegend_")

Item = TypeVar("Item")


@dataclass(frozen=True)
class Room:
    """The space that a chart is given, and how it may use it."""

    width: float = FIGURE_WIDTH_INCHES
    tallest: float = FIGURE_MAX_HEIGHT_INCHES["letter"]  # a chart that needs more comes in parts
    height: float | None = None  # to fill, as far as the chart can
    smallest_text: float = SMALL  # in points
    title_size: float = NORMAL  # in points, beside text of the normal size
    cmap: Any = None  # of a heat map, in place of shades of the first colour
    is_shared: bool = False  # other curves may be drawn in the same axes
    in_users_axes: bool = False
    stands_alone: bool = False  # it has no page or caption, so it must say what they would


@dataclass(frozen=True)
class Frame:
    """What surrounds a chart's axes. `legend` lists labels of the lines that are plotted in them."""

    style: NumberStyle
    heading: str = ""
    legend: Sequence[str] = ()
    room: Room = Room()
    notice: str = ""  # for a figure that travels without its page

    @property
    def width(self) -> float:
        """The width of the chart."""
        return self.room.width

    @cached_property
    def wrapped_heading(self) -> str:
        """The heading, in lines that fit."""
        notice = self.notice if self.room.stands_alone else ""
        lines = (wrap(text, self.width - 0.1, most=2, bold=True) for text in (self.heading, notice))
        return "\n".join(filter(None, lines))

    @cached_property
    def legend_columns(self) -> int:
        """The number of columns in which the legend has the fewest rows."""
        widths = [measure_width(label) + _LEGEND_SAMPLE + _LEGEND_GAP for label in self.legend]
        for rows in range(1, len(widths)):
            columns = np.array_split(widths, ceil(len(widths) / rows))
            if sum(map(max, columns)) - _LEGEND_GAP < self.width - 0.05:
                return len(columns)
        return 1

    @property
    def top(self) -> float:
        """The height of the heading and the legend."""
        heading = measure_height(self.wrapped_heading) * 1.2
        return 0.04 + heading + ceil(len(self.legend) / self.legend_columns) * _LEGEND_ROW

    def find_pitch_to_fill(self, rows: int, margins: float) -> float | None:
        """Return the height of a row at which the chart has the height that was asked for, if one was."""
        return self.room.height and (self.room.height - self.top - margins) / rows

    def split_rows(self, rows: Sequence[Item], pitch: float, margins: float) -> list[Sequence[Item]]:
        """Split the rows among as few charts as fit, of like lengths."""
        most = max(1, int(min((self.room.tallest - self.top - margins) / pitch + 1e-6, len(rows))))
        size = ceil(len(rows) / ceil(len(rows) / most))
        return [rows[start : start + size] for start in range(0, len(rows), size)]


class AxesGrid(NamedTuple):
    """The size of each of a chart's axes, and the margins and gaps around them."""

    width: float
    height: float
    left: float = 0
    top: float = 0  # under the frame's heading and legend
    bottom: float = 0
    n_axes: int = 1
    columns: int = 1
    column_gap: float = 0
    row_gap: float = 0

    @property
    def rows(self) -> int:
        """The number of rows of axes."""
        return ceil(self.n_axes / self.columns)

    @property
    def span(self) -> tuple[float, float]:
        """The width and height that the axes cover together."""
        width = self.columns * (self.width + self.column_gap) - self.column_gap
        return width, self.rows * (self.height + self.row_gap) - self.row_gap


class PanelAxes(NamedTuple):
    """The axes of small multiples."""

    names: Sequence[str]  # of each panel's class or metric, by which two charts are overlaid
    x_title: str
    y_title: str
    shared: str  # "x", "y", both or neither: the axes whose ticks the outer panels show for all
    corner: str  # for a legend inside a panel, as its `loc`


@dataclass(frozen=True, eq=False)
class Chart:
    """A function that plots into a list of axes, with the layout of those axes."""

    plot: Callable[[Sequence[Axes]], None]
    frame: Frame
    grid: AxesGrid
    least_width: float  # in which it shows all that it would in print
    panels: PanelAxes | None = None

    @property
    def width(self) -> float:
        """The whole width."""
        return self.frame.width

    @property
    def height(self) -> float:
        """The whole height."""
        return self.frame.top + self.grid.top + self.grid.span[1] + self.grid.bottom

    def draw(self, parent: Any, box: Sequence[float] = (0, 0, 1, 1), axes: Sequence[Axes] = ()) -> None:
        """Draw the chart in its fixed layout.

        `parent` is a figure, or axes that get inset axes. `box` is the left, bottom, width and height that
        the chart takes, as shares of the parent. `axes` are blank ones of the figure, to use in place of new.
        """
        from matplotlib.transforms import Affine2D

        is_inset = hasattr(parent, "inset_axes")
        if is_inset:
            parent.set_axis_off()
        # From inches, down from the top left corner, to shares of the parent.
        to_share = (
            Affine2D().scale(box[2] / self.width, -box[3] / self.height).translate(box[0], box[1] + box[3])
        )
        frame, grid, boxes = self.frame, self.grid, []
        for row, column in (divmod(index, grid.columns) for index in range(grid.n_axes)):
            left = grid.left + column * (grid.width + grid.column_gap)
            top = frame.top + grid.top + row * (grid.height + grid.row_gap)
            start, end = to_share.transform([(left, top + grid.height), (left + grid.width, top)])
            boxes.append((*start, *(end - start)))
        for ax, bounds in zip(axes, boxes, strict=False):
            ax.set_position(bounds)
        axes = axes or list(map(parent.inset_axes if is_inset else parent.add_axes, boxes))
        self.plot(axes)
        for axis in (axis for ax in axes for axis in (ax.xaxis, ax.yaxis) if not axis.get_label_text()):
            axis.set_label_coords(0, 0)  # or its place would be measured at each drawing
        transform = to_share + (parent.transAxes if is_inset else parent.transFigure)
        lines = {line.get_label(): line for line in reversed(list_labelled_lines(axes))}
        listed = [lines[label] for label in frame.legend if label in lines]
        place = {"loc": "upper center", "bbox_to_anchor": (self.width / 2, 0.03), "bbox_transform": transform}
        plain = {"borderaxespad": 0, "borderpad": 0, "frameon": False, "ncols": frame.legend_columns}
        add_legend(parent, listed, frame.wrapped_heading, self.width - 0.35, **place, **plain)
        if self.panels:
            self._label_panels(parent, axes, self.panels, transform)

    def _label_panels(self, parent: Any, axes: Sequence[Axes], panels: PanelAxes, transform: Any) -> None:
        """Title the axes once for all panels. Inner panels get a grid for ticks, which is far quicker."""
        from matplotlib.ticker import NullLocator

        grid, (width, height) = self.grid, self.grid.span
        for index, ax in enumerate(axes):
            add_grid(ax, fix_ticks(ax.xaxis), fix_ticks(ax.yaxis), linewidth=0.3, zorder=0.5)
            if "x" in panels.shared and index + grid.columns < len(axes):
                ax.xaxis.set(visible=False, major_locator=NullLocator())
            if "y" in panels.shared and index % grid.columns:
                ax.yaxis.set(visible=False, major_locator=NullLocator())
        x_title = wrap(panels.x_title, self.width - 0.1)
        x = min(grid.left + width / 2, self.width - 0.02 - measure_width(x_title) / 2)
        parent.text(x, self.height - 0.02, x_title, ha="center", va="bottom", transform=transform)
        y_title = wrap(panels.y_title, height + grid.top + grid.bottom - 0.05)
        y = min(self.frame.top + grid.top + height / 2, self.height - 0.02 - measure_width(y_title) / 2)
        x = max(0.02, grid.left - TICK_WIDTH - 0.03 - measure_height(y_title))
        parent.text(x, y, y_title, rotation=90, ha="left", va="center", transform=transform)


def list_labelled_lines(axes: Iterable[Axes]) -> list["Line2D"]:
    """Return the lines in these axes that were given a label."""
    return [line for ax in axes for line in ax.lines if not str(line.get_label()).startswith(_NO_LABEL)]


def add_legend(
    parent: Any, lines: Sequence["Line2D"], title: str, widest: float = np.inf, **settings: Any
) -> None:
    """Give a figure or axes a legend of these lines, under a bold title. Cut labels to `widest` inches."""
    # A marker means the same in every colour.
    entries = {
        (line.get_label(), line.get_linestyle() != "None" and line.get_color()): line for line in lines
    }
    if entries or title:
        legend = parent.legend(list(entries.values()), ["x"] * len(entries), title=title, **settings)
        legend.get_title().set(weight="bold", multialignment="center")
        # Set afterwards, since matplotlib leaves out a label that starts with an underscore.
        for text, (label, _) in zip(legend.get_texts(), entries, strict=True):
            text.set_text(wrap(str(label), widest, most=1))


@dataclass(frozen=True, eq=False)
class LetteredCharts:
    """Rows of charts that make one figure, lettered A, B, C and so on."""

    rows: Sequence[Sequence[Chart]]
    width: float

    @property
    def height(self) -> float:
        """The whole height."""
        return sum(LETTER_HEIGHT + max(chart.height for chart in row) for row in self.rows)

    def draw(self, figure: Any) -> None:
        """Draw the charts and their letters in a figure of this size. A row has one chart or two."""
        letters, top, whole = iter("ABCDEFGH"), self.height, [self.width, self.height] * 2
        for row in self.rows:
            top -= LETTER_HEIGHT
            for chart, left in zip(row, (0, self.width - row[-1].width), strict=False):
                figure.text((left + 0.02) / self.width, top / self.height, next(letters), weight="bold")
                chart.draw(
                    figure, np.divide([left, top - chart.height, chart.width, chart.height], whole).tolist()
                )
            top -= max(chart.height for chart in row)


AnyChart = Chart | LetteredCharts
