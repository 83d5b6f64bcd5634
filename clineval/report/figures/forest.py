"""Forest plots: estimates and their intervals down the page, with one axes for each measure."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from clineval.report.figures.axes import (
    Axes,
    add_segments,
    add_text,
    format_ticks,
    get_font_size,
    get_text_scale,
    set_range,
    shade_rows,
    shift,
)
from clineval.report.figures.layout import AxesGrid, Chart, Frame
from clineval.report.figures.style import GUIDE, HOLLOW, MARKERS, MUTED, Style
from clineval.report.figures.text import LEADING, NORMAL, SMALL, measure_height, measure_width, wrap, wrap_row
from clineval.report.numbers import POINTS_IN_SHORT
from clineval.results.estimates import Estimate

MARGIN_LABEL = "Margin of non-inferiority"
_MARGIN_LINE: Style = {"color": "C1", "linestyle": (0, (1, 1.2)), "label": MARGIN_LABEL}
_MEMBER: Style = {"color": MUTED, "marker": "o", "linestyle": "none", **HOLLOW}

_WIDEST_LABEL, _NARROWEST_PLOT = 1.9, 0.5
_SERIES_PITCH, _SERIES_PITCH_WITHOUT_TEXT = 0.092, 0.06
_AIR = 0.8  # shared among the rows, so that a few do not make a sliver
_INDENT, _FOOT = 0.08, 0.2
_DOT, _MOST_FOR_DOTS = 0.045, 1.6


@dataclass(frozen=True)
class ForestRow:
    """One label's estimates: for each column, one for each series. With none, the label is a subheading."""

    label: str
    estimates: Sequence[Sequence[Estimate | None]] = ()
    bold: bool = False
    members: Sequence[float] = ()  # the values of which the first column's estimate is the mean

    @property
    def is_bold(self) -> bool:
        """Whether its label is bold, as a subheading always is."""
        return self.bold or not self.estimates


@dataclass(frozen=True)
class ForestColumn:
    """The title and the axis of one measure."""

    title: str
    guide: float | None = None  # where a dashed line marks no difference, or the ideal
    span: tuple[float, float] | None = None  # without it, the range of the intervals
    margin: float | None = None  # where a dotted line marks the limit of non-inferiority


@dataclass(frozen=True)
class _Forest:
    """A forest plot as it is to be drawn: labels are wrapped, and each column has its span."""

    frame: Frame
    columns: dict[int, ForestColumn]  # by their place in a row's estimates
    series: Sequence[str]
    members_label: str
    annotate: Callable[[Estimate], str] | None
    text_width: float
    gap: float
    pitch: float
    series_pitch: float


def lay_out_forest(
    frame: Frame,
    rows: Sequence[ForestRow],
    columns: Sequence[ForestColumn],
    annotate: Callable[[Estimate], str] | None = None,
    members_label: str = "",
) -> list[Chart]:
    """Return a forest plot, as one chart for each page. Columns with nothing to draw are left out.

    The frame's legend starts with the names of the series, if they have any. `annotate` gives a text to go
    beside each estimate, and `members_label` is the legend's name for the rows' members.
    """
    found = {index: estimates for index in range(len(columns)) if (estimates := _list_defined(rows, index))}
    if not found:
        return []
    gap = 0.2 if frame.width > 4 or frame.style.percentages else 0.14  # "100%" is a wide tick
    rows = [_wrap_label(row, frame, len(rows)) for row in rows]
    named = [row for row in rows if row.estimates]
    left = gap + _INDENT * (len(named) < len(rows))
    left += max(measure_width(row.label, bold=row.bold) for row in named)
    step = (frame.width - left + gap - 0.14) / len(found)
    texts = [annotate(row) for estimates in found.values() for row in estimates] if annotate else []
    text_width = max((measure_width(text, SMALL) + 0.4 * gap for text in texts), default=0)
    least_width = left + len(found) * (2 * _NARROWEST_PLOT + text_width + gap)
    if step - gap - text_width < _NARROWEST_PLOT:
        annotate, text_width = None, 0

    members = [value for row in rows for value in row.members]
    drawn = {}
    for index, estimates in found.items():
        column = columns[index]
        unit = f" ({POINTS_IN_SHORT})" if frame.style.is_in_points(estimates[0]) else ""
        span = column.span or _find_span(column, estimates, [] if index else members)
        drawn[index] = replace(
            column, title=wrap(column.title + unit, step - 0.1, frame.room.title_size, most=4), span=span
        )
    head = 0.1 + max(measure_height(column.title, frame.room.title_size) for column in drawn.values())
    n_series = max(len(row.estimates[0]) for row in named)
    least_series_pitch = _SERIES_PITCH if annotate else _SERIES_PITCH_WITHOUT_TEXT
    pitch = _choose_pitch(frame, rows, n_series, least_series_pitch, head + _FOOT)
    series = [name for name in frame.legend if name not in (members_label, MARGIN_LABEL)]
    series_pitch = min(_SERIES_PITCH, max(least_series_pitch, pitch / (n_series + 0.5)))
    forest = _Forest(frame, drawn, series, members_label, annotate, text_width, gap, pitch, series_pitch)

    charts = []
    for part in frame.split_rows(rows, pitch, head + _FOOT):
        size = (step - gap - text_width, len(part) * pitch)
        grid = AxesGrid(*size, left, head, _FOOT, len(drawn), len(drawn), gap + text_width)
        charts.append(Chart(partial(_plot_forest, forest, part), frame, grid, least_width))
    return charts


def _list_defined(rows: Sequence[ForestRow], index: int) -> list[Estimate]:
    estimates = (estimate for row in rows if row.estimates for estimate in row.estimates[index])
    return [estimate for estimate in estimates if estimate and estimate.is_defined]


def _wrap_label(row: ForestRow, frame: Frame, n_rows: int) -> ForestRow:
    room = min(_WIDEST_LABEL, 0.42 * frame.width) if row.estimates else frame.width - 0.1
    pitch = frame.find_pitch_to_fill(n_rows, margins=0.5)
    if pitch and pitch < 3 * NORMAL * LEADING:  # or one long label would heighten every row
        return replace(row, label=wrap(row.label, room, most=2, bold=row.is_bold))
    return replace(row, label=wrap_row(row.label, room, n_rows, bold=row.is_bold))


def _find_span(
    column: ForestColumn, estimates: Sequence[Estimate], others: Sequence[float]
) -> tuple[float, float]:
    limits = [value for row in estimates for value in (row.estimate, row.conf_low, row.conf_high)]
    values = np.array([*limits, *others, column.guide, column.margin], dtype=float)
    finite = values[np.isfinite(values)]
    return finite.min(), finite.max()


def _choose_pitch(
    frame: Frame, rows: Sequence[ForestRow], n_series: int, least_series_pitch: float, margins: float
) -> float:
    label_height = max(measure_height(row.label) for row in rows)
    if wanted := frame.find_pitch_to_fill(len(rows), margins):
        return max(wanted, label_height, n_series * least_series_pitch)
    air = min(max(_AIR / (len(rows) * n_series), 0.03), 0.2)
    deepest = max((count for row in rows for count in Counter(row.members).values()), default=0)
    for_dots = min(2 * _DOT * (deepest + 1), _MOST_FOR_DOTS / len(rows)) if deepest else 0
    return max(max(n_series * _SERIES_PITCH, label_height) + air, for_dots)


def _plot_forest(forest: _Forest, rows: Sequence[ForestRow], axes: Sequence[Axes]) -> None:
    """Plot each column in its axes. y is the number of the row, from the top."""
    from matplotlib import rcParams
    from matplotlib.colors import to_hex, to_rgb

    stripe_colour = to_hex(tuple(0.91 * np.array(to_rgb(rcParams["figure.facecolor"])) + 0.045))
    stripes, is_striped = [], False
    for y, row in enumerate(rows):
        is_striped = bool(row.estimates) and not is_striped
        if is_striped:
            stripes.append((y - 0.5, y + 0.5))
    for ax, (index, column) in zip(axes, forest.columns.items(), strict=True):
        ax.set(ylim=(len(rows) - 0.5, -0.5), yticks=[])
        ax.spines[["left", "top", "right"]].set_visible(False)
        label_width = _label_rows(ax, rows, forest.gap) if ax is axes[0] else 0
        shade_rows(ax, stripes, label_width, forest.text_width + forest.gap, stripe_colour)
        title = ax.set_title(column.title, loc="center")
        title.set_transform(shift(ax, title.get_transform(), forest.text_width / 2))
        _plot_column(ax, forest, rows, index)
        if index == 0:
            _plot_members(ax, forest, rows)


def _label_rows(ax: Axes, rows: Sequence[ForestRow], gap: float) -> float:
    """Make the rows' labels the ticks, aligned on the left, and return the inches that they take."""
    ax.set_yticks(range(len(rows)), [row.label for row in rows], ha="left", va="center")
    ax.tick_params(axis="y", left=False, length=0, pad=0)
    ax.yaxis.grid(visible=False)
    labels = ax.get_yticklabels()
    growth = float(labels[0].get_fontsize()) / get_font_size(NORMAL)  # where ticks have a size of their own
    indent = 0 if all(row.estimates for row in rows) else _INDENT
    widest = max(measure_width(row.label, bold=row.bold) for row in rows if row.estimates)
    width = growth * widest + indent + gap
    for label, row in zip(labels, rows, strict=True):
        label.set_transform(shift(ax, label.get_transform(), 0.03 - width + (indent if row.estimates else 0)))
        if row.is_bold:
            label.set_fontweight("bold")
    return width


def _plot_column(ax: Axes, forest: _Forest, rows: Sequence[ForestRow], index: int) -> None:
    column = forest.columns[index]
    low, high = column.span or (0, 1)
    by_series = zip(*(row.estimates[index] for row in rows if row.estimates), strict=True)
    places = [y for y, row in enumerate(rows) if row.estimates]
    series = [list(zip(places, estimates, strict=True)) for estimates in by_series]
    first = next(filter(None, (row for marks in series for _, row in marks)), None)
    length = ax.bbox.width / ax.figure.dpi / get_text_scale()
    is_share = bool(first and first.metric.is_share)
    set_range(ax.xaxis, forest.frame.style, low, high, is_share=is_share, steps=5)
    if first and forest.frame.style.is_in_points(first):
        format_ticks(ax.xaxis, forest.frame.style, is_share=False, factor=100)
    ticks = ax.get_xticks()
    widest = max(map(measure_width, ax.xaxis.get_major_formatter().format_ticks(list(ticks))))
    if (ticks[1] - ticks[0]) / np.ptp(ax.get_xlim()) * length < widest + 0.03:
        ax.locator_params("x", nbins=3, min_n_ticks=2)
    ax.xaxis.grid(visible=True)
    ax.set_axisbelow(True)
    if column.guide is not None:
        ax.axvline(column.guide, **{**GUIDE, "color": MUTED})
    if column.margin is not None:
        ax.axvline(column.margin, **_MARGIN_LINE)

    for number, marks in enumerate(series):
        offset = (number - (len(series) - 1) / 2) * forest.series_pitch / forest.pitch
        defined = [(y + offset, row) for y, row in marks if row and row.is_defined]
        if not defined:
            continue
        y, x, *limits = np.transpose([(y, row.estimate, row.conf_low, row.conf_high) for y, row in defined])
        label = forest.series[number] if number < len(forest.series) else None
        is_clipped = forest.frame.room.stands_alone  # where the user may zoom
        ax.plot(x, y, linestyle="none", label=label, zorder=3, clip_on=is_clipped, **MARKERS[number])
        lows, highs = np.clip(limits, *ax.get_xlim())  # a limit may be infinite
        add_segments(ax, lows, y, highs, y, color=MARKERS[number]["color"], linewidth=0.8 * get_text_scale())
        if forest.annotate:
            for y, row in defined:
                add_text(ax, 1, y, forest.annotate(row), "y", forest.text_width, ha="right")


def _plot_members(ax: Axes, forest: _Forest, rows: Sequence[ForestRow]) -> None:
    """Plot the members above their row's interval, with equal values one upon another."""
    dot = _DOT / forest.pitch
    points = []
    for y, row in enumerate(rows):
        counts = Counter(row.members)
        step = min(dot, (0.5 - dot) / max(counts.values(), default=1))
        points += [(x, y - dot - level * step) for x, count in counts.items() for level in range(count)]
    if points:
        ax.plot(*np.transpose(points), label=forest.members_label, **_MEMBER)
