"""What plotting functions share: ranges and ticks, bands, error bars, and labels beside the axes."""

from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from clineval.report.figures.style import FAINT, Style, is_dark
from clineval.report.figures.text import NORMAL, SMALL, measure_width
from clineval.report.numbers import NumberStyle
from clineval.results.estimates import Estimate
from clineval.results.summaries import Points

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.transforms import Transform
else:
    Axes = Axis = Any  # so that any module can annotate with them, and not load matplotlib

_MARGIN = 0.03  # of an axis, beyond each end of its range
_BAND_OPACITY = 0.17
_EMS_PER_TICK = {"x": 2.9, "y": 2.6}
_SAMPLE = "Squamous carcinoma 0.95"


def get_font_size(size: float = SMALL) -> float:
    """Return a font size of the reports, in proportion to the current rcParams."""
    from matplotlib import rcParams

    return size * rcParams["font.size"] / NORMAL


def get_ink() -> str:
    """Return the colour of text in the current rcParams, for lines that belong to no series."""
    from matplotlib import rcParams

    return rcParams["text.color"]


def is_style_dark() -> bool:
    """Return whether the current rcParams write in a light colour, on a dark ground."""
    from matplotlib.colors import to_hex

    return not is_dark(to_hex(get_ink()))


def get_text_scale() -> float:
    """Return how many times as wide text is under the current rcParams as in the reports."""
    from matplotlib.font_manager import FontProperties, findfont

    return get_font_size(1) * _compare_width(findfont(FontProperties()))


@cache
def _compare_width(font_file: str) -> float:
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    font = FontProperties(fname=font_file, size=NORMAL)
    points, _, _ = text_to_path.get_text_width_height_descent(_SAMPLE, font, ismath=False)
    return round(points / 72 / measure_width(_SAMPLE), 2)


def shift(ax: Axes, transform: "Transform", right: float = 0, up: float = 0) -> "Transform":
    """Return a transform moved by so many inches, which grow with the text."""
    from matplotlib.transforms import ScaledTranslation

    scale = get_text_scale()
    return transform + ScaledTranslation(right * scale, up * scale, ax.figure.dpi_scale_trans)


def add_text(
    ax: Axes, x: Any, y: Any, text: str, in_data: str = "", right: float = 0, up: float = 0, **style: Any
) -> Any:
    """Write small text at a point, moved by so many inches, and return it.

    `in_data` names the coordinates that are in the data's units: "x", "y", both or neither. Any other is a
    share of the axes. A `size` is in the points of a report.
    """
    transforms = {"": ax.transAxes, "x": ax.get_xaxis_transform(), "y": ax.get_yaxis_transform()}
    style = {"va": "center_baseline", **style, "size": get_font_size(style.get("size", SMALL))}
    return ax.text(x, y, text, transform=shift(ax, transforms.get(in_data, ax.transData), right, up), **style)


def set_range(
    axis: Axis, style: NumberStyle, low: float = 0, high: float = 1, *, is_share: bool = True, steps: int = 3
) -> None:
    """Give an axis a range with a little room at each end, and round ticks in the report's number style.

    About `steps` lie between the ticks, or up to six where the axis is long.
    """
    from matplotlib.ticker import MaxNLocator

    if high <= low:
        low, high = low - 0.5, high + 0.5
    room = _MARGIN * (high - low)
    name = "x" if axis is axis.axes.xaxis else "y"
    (axis.axes.set_xlim if name == "x" else axis.axes.set_ylim)(low - room, high + room)
    points = 72 * axis.axes.bbox.size["xy".index(name)] / axis.figure.dpi
    steps = max(steps, min(int(points / (_EMS_PER_TICK[name] * get_font_size(NORMAL))), 6))
    if axis.figure.get_layout_engine():  # which has yet to settle the axis's length
        axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
    else:
        axis.set_major_locator(MaxNLocator(steps, steps=[1, 2, 5, 10], min_n_ticks=3 if steps > 3 else 2))
    format_ticks(axis, style, is_share=is_share)


def format_ticks(axis: Axis, style: NumberStyle, *, is_share: bool = True, factor: float = 1) -> Any:
    """Print an axis's ticks, times `factor`, in the report's number style, and return the formatter."""
    axis.set_major_formatter(partial(_format_tick, style, is_share, factor))
    return axis.get_major_formatter()


def _format_tick(style: NumberStyle, is_share: bool, factor: float, value: float, _: int | None) -> str:
    return style.format_exact(round(factor * value, 12), is_share=is_share)


def fix_ticks(axis: Axis, lowest: float = -np.inf) -> list[float]:
    """Keep only those of an axis's ticks that are in view and not under `lowest`, and return them."""
    from matplotlib.ticker import FixedLocator

    low, high = sorted(axis.get_view_interval())
    ticks = [tick for tick in axis.get_majorticklocs() if max(low, lowest - 1e-12) <= tick <= high]
    axis.set_major_locator(FixedLocator(ticks))
    return ticks


def stack_intervals(rows: Iterable[Estimate]) -> Points:
    """Return the estimates, their lower limits and their upper limits, as three rows."""
    return np.transpose([(row.estimate, row.conf_low, row.conf_high) for row in rows])


def plot_once(ax: Axes, x: ArrayLike, y: ArrayLike, **style: Any) -> None:
    """Plot a line or points, unless an earlier model of the same cohort has brought them."""
    alike = (line for line in ax.lines if line.get_marker() == style.get("marker", "None"))
    if not any(np.array_equal(line.get_xydata(), np.c_[x, y]) for line in alike):
        ax.plot(x, y, **style)


def plot_band(ax: Axes, band: Iterable[ArrayLike], style: Style) -> None:
    """Plot a line, with its confidence limits shaded. `band` is x, y, and the lower and upper limits."""
    x, y, low, high = band
    (line,) = ax.plot(x, y, **style)
    ax.fill_between(x, low, high, color=line.get_color(), alpha=_BAND_OPACITY, linewidth=0)


def plot_points(ax: Axes, band: Iterable[ArrayLike], style: Style) -> None:
    """Plot points, with their confidence limits as upright bars. `band` is as for `plot_band`."""
    x, y, low, high = band
    (points,) = ax.plot(x, y, linestyle="none", zorder=3, **style)
    add_segments(ax, x, low, x, high, color=points.get_color(), linewidth=0.6)


def measure_from(ax: Axes, x: float, y: float) -> "Transform":
    """Return a transform of inches, which grow with the text, from a point given as shares of the axes."""
    from matplotlib.transforms import Affine2D, ScaledTranslation

    origin = ScaledTranslation(x, y, ax.transAxes)  # type: ignore[arg-type]
    return Affine2D().scale(get_text_scale()) + ax.figure.dpi_scale_trans + origin


def add_segments(ax: Axes, x0: Any, y0: Any, x1: Any, y1: Any, **style: Any) -> None:
    """Add straight lines from each (x0, y0) to (x1, y1), as one collection."""
    from matplotlib.collections import LineCollection

    ends = np.stack(np.broadcast_arrays(x0, y0, x1, y1), axis=-1).reshape(-1, 2, 2)
    ax.add_collection(LineCollection(list(ends), **style), autolim=False)


def add_boxes(ax: Axes, left: Any, bottom: Any, right: Any, top: Any, **style: Any) -> None:
    """Add rectangles, or rules where they have no width or height. As one path, they are saved far faster."""
    from matplotlib.patches import PathPatch
    from matplotlib.path import Path

    corners = np.broadcast_arrays(left, bottom, right, bottom, right, top, left, top)
    path = Path.make_compound_path_from_polys(np.stack(corners, axis=-1).reshape(-1, 4, 2).astype(float))
    ax.add_artist(PathPatch(path, **{"linewidth": 0, "fill": "facecolor" in style, **style}))


def add_grid(ax: Axes, x: ArrayLike, y: ArrayLike, **style: Any) -> None:
    """Add faint rules across the axes at these places."""
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    rules = [*((at, bottom, at, top) for at in np.ravel(x)), *((left, at, right, at) for at in np.ravel(y))]
    add_boxes(ax, *np.reshape(rules, (-1, 4)).T, edgecolor=FAINT, **style)


def shade_rows(
    ax: Axes, spans: Sequence[tuple[float, float]], left: float, right: float, colour: str
) -> None:
    """Shade ranges of y across the axes, and for so many inches to their left and right."""
    from matplotlib.transforms import blended_transform_factory

    # The pieces overlap a little, or a seam would show.
    beyond = [(measure_from(ax, 0, 0), -left, 0.02), (measure_from(ax, 1, 0), -0.02, right)]
    lows, highs = np.reshape(spans, (-1, 2)).T
    for x, start, end in [(ax.transAxes, 0, 1), *beyond]:
        style = {"facecolor": colour, "zorder": 0, "clip_on": False, "in_layout": False}
        add_boxes(ax, start, lows, end, highs, transform=blended_transform_factory(x, ax.transData), **style)
