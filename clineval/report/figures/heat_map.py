"""Heat maps: confusion matrices, and maps of sensitivity and agreement. x and y count the cells from 0."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from math import ceil
from typing import Any

import numpy as np

from clineval.report.blocks import FIGURE_WIDTH_INCHES
from clineval.report.figures.axes import (
    Axes,
    add_boxes,
    add_grid,
    format_ticks,
    get_font_size,
    get_ink,
    get_text_scale,
    measure_from,
    shift,
)
from clineval.report.figures.layout import AxesGrid, Chart, Frame
from clineval.report.figures.style import INK, MUTED, WHITE, Style, is_dark, mix_shades
from clineval.report.figures.text import (
    LEADING,
    NORMAL,
    SMALL,
    clean_label,
    count_label_lines,
    measure_height,
    measure_width,
    wrap,
)
from clineval.report.numbers import NumberStyle
from clineval.results.summaries import Points

_WIDEST_ROW_LABEL, _WIDEST_COLUMN_LABEL, _WIDEST_FAMILY_LABEL = 1.8, 1.45, 1.0
_WIDEST_CELL, _ROOMY_CELL, _NARROWEST_SLANTED = 0.8, 0.2, 0.115
_AXIS_TITLE, _COLOUR_BAR, _LINE, _GAP = 0.17, 0.27, 0.13, 0.06
_FINEST_RULED = 0.04  # around smaller cells, lines would hide the shades
_FEW_ROWS = 25  # whose labels are never cut to save height
_SLANT = 0.71  # the sine of 45 degrees
_LINE_OF_TEXT = 0.85 * LEADING  # the least distance between lines of digits, for each point of size


@dataclass(frozen=True)
class HeatMap:
    """The shades, texts and titles of a heat map."""

    rows: Sequence[str]
    columns: Sequence[str]
    shades: Points  # from 0 to 1; NaN for an empty cell
    texts: Sequence[Sequence[str]]
    row_title: str
    column_title: str
    shade_title: str
    row_margins: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by title, a text for each row
    column_margins: Mapping[str, Sequence[str]] = field(default_factory=dict)
    column_groups: Sequence[str] = ()  # for each column, a heading that its neighbours may share
    diagonal: Sequence[tuple[int, int]] = ()  # outlined cells
    families: Mapping[range, str] = field(default_factory=dict)  # the name of each block of rows and columns
    darkest: float = 1  # the shade at the end of the colour bar
    of_shares: bool = True  # so a style may print the shades as percentages


@dataclass(frozen=True)
class HeatMapPlan:
    """A heat map with its labels as they will be printed, and the sizes of its parts."""

    labelled: HeatMap
    grid: AxesGrid  # whose axes are the size of one cell
    label_size: float
    column_angle: float
    text_size: float  # 0 if the cells are too small for their texts
    is_numbered: bool  # the columns have numbers in place of names
    margin_angle: float  # of the titles of the row margins

    @property
    def has_texts(self) -> bool:
        """Whether the cells show their texts, and the columns their margins."""
        return self.text_size > 0


def plan_heat_map(frame: Frame, heat_map: HeatMap) -> HeatMapPlan:
    """Return how a heat map fits its frame.

    Families are named only where the cells stay roomy. Where the columns of a matrix cannot be named, they
    get numbers, which the rows explain.
    """
    if heat_map.families:
        plan = _plan(frame, heat_map, is_numbered=False, names_families=True)
        if plan.has_texts and plan.grid.width >= 0.7 * _ROOMY_CELL:
            return plan
    plan = _plan(frame, heat_map, is_numbered=False)
    is_cut = any(measure_width(clean_label(name), SMALL) > _WIDEST_COLUMN_LABEL for name in heat_map.columns)
    is_crowded = plan.grid.width < plan.label_size * _LINE_OF_TEXT
    if not (heat_map.diagonal and any(heat_map.rows) and (is_cut or is_crowded)):
        return plan
    names = dict.fromkeys([*heat_map.rows, *heat_map.columns])
    numbers = {name: str(number) for number, name in enumerate(names, 1)}
    rows = [f"{name} [{numbers[name]}]" for name in heat_map.rows]
    columns = [numbers[name] for name in heat_map.columns]
    return _plan(frame, replace(heat_map, rows=rows, columns=columns), is_numbered=True)


def _plan(frame: Frame, heat_map: HeatMap, *, is_numbered: bool, names_families: bool = False) -> HeatMapPlan:
    n_rows, n_columns = len(heat_map.rows), len(heat_map.columns)
    size = NORMAL if frame.width / n_columns > 0.25 else SMALL
    most_lines = count_label_lines(n_rows)
    rough_pitch = frame.find_pitch_to_fill(n_rows, margins=1.5)
    if rough_pitch and n_rows > _FEW_ROWS and rough_pitch < 2 * size * LEADING:
        most_lines = 1
        if rough_pitch < SMALL * LEADING:
            size = frame.room.smallest_text
    label_room = min(_WIDEST_ROW_LABEL, (0.3 if most_lines > 1 else 0.4) * frame.width)
    rows = [wrap(name, label_room, size, most=most_lines) for name in heat_map.rows]
    columns = [wrap(name, _WIDEST_COLUMN_LABEL, SMALL, most=1) for name in heat_map.columns]
    column_length = _measure_widest(columns, min(size, SMALL))
    left = max(_AXIS_TITLE + _GAP + _measure_widest(rows, size), _SLANT * column_length + 0.05)

    margin_angle = 90 if frame.width / n_columns < 0.25 or frame.width < 5 else 0
    families = {
        members: wrap(name, _WIDEST_FAMILY_LABEL, SMALL, most=2) if names_families else ""
        for members, name in heat_map.families.items()
    }
    right = sum(_measure_row_margins(heat_map.row_margins, margin_angle)) + 0.04
    right += 2 * _GAP + _measure_widest(list(families.values()), SMALL) if names_families else 0
    width = min((frame.width - left - right) / n_columns, _WIDEST_CELL)
    left += (frame.width - left - right - width * n_columns) / 2

    words = [word for name in columns for word in name.split()]
    if _measure_widest(words, SMALL) <= width - 0.04 or (is_numbered and width < size * _LINE_OF_TEXT):
        angle = 0
        if not is_numbered:
            columns = [wrap(name, width - 0.04, SMALL, most=4) for name in heat_map.columns]
        below = max(measure_height(name, SMALL) for name in columns)
    else:
        angle = 45 if width >= _NARROWEST_SLANTED and not is_numbered else 90
        below = column_length * _SLANT + 0.03 if angle == 45 else column_length
    title = wrap(
        heat_map.column_title, 2 * min(left + width * n_columns / 2, right + width * n_columns / 2), most=3
    )
    bottom = _GAP + below + (measure_height(title) + 0.04 if title else 0)
    top = _COLOUR_BAR + (_LINE if any(heat_map.column_groups) else 0)
    if margin_angle:
        top = max(top, _measure_widest(list(heat_map.row_margins), SMALL) + _GAP)

    # Texts take the largest size that fits, and the longest few may lie on their side.
    lengths = [measure_width(text, 1) for row in heat_map.texts for text in filter(None, row)] or [0]
    per_point = max(lengths)
    sizes = [size for size in (NORMAL, SMALL, frame.room.smallest_text) if width >= size * _LINE_OF_TEXT]
    upright = [size for size in sizes if size * per_point < width - (0.08 if size == NORMAL else 0.004)]
    text_size = upright[0] if upright else min(sizes, default=0)
    if text_size * per_point > 2 * width or text_size * np.quantile(lengths, 0.6) > width:
        text_size = 0
    column_margins = heat_map.column_margins if text_size else {}
    bottom += sum(_measure_column_margins(column_margins, width))

    least = max(measure_height(name, size) for name in rows) * 0.9
    least = max(least, text_size * (_LINE_OF_TEXT if upright else per_point + 0.001))
    usual = 0.55 if n_rows < 4 else 0.35 if n_rows < 7 else 0.2 if n_rows < 13 else 0.17
    height = max(least + 0.025, min(width * 0.7, usual))
    on_one_page = (frame.room.tallest - frame.top - top - bottom) / n_rows
    if wanted := frame.find_pitch_to_fill(n_rows, top + bottom):
        height = max(least, min(wanted, _WIDEST_CELL if any(rows) else width), 0.001)
    elif least <= on_one_page < height:
        height = on_one_page
    labelled = replace(
        heat_map,
        rows=rows,
        columns=columns,
        column_title=title,
        column_margins=column_margins,
        families=families,
    )
    grid = AxesGrid(width, height, left, top, bottom)
    return HeatMapPlan(labelled, grid, size, angle, text_size, is_numbered, margin_angle)


def _measure_widest(labels: Sequence[str], size: float) -> float:
    return max((measure_width(label, size) for label in labels), default=0)


def _measure_row_margins(margins: Mapping[str, Sequence[str]], title_angle: float) -> list[float]:
    """Return the width of each margin on the right."""
    return [
        1.3 * _GAP + _measure_widest(texts if title_angle else [title, *texts], SMALL)
        for title, texts in margins.items()
    ]


def _measure_column_margins(margins: Mapping[str, Sequence[str]], cell_width: float) -> list[float]:
    """Return the height of each margin below. One that is over a line high has its texts on their side."""
    widths = [_measure_widest(texts, SMALL) for texts in margins.values()]
    return [_LINE if width < cell_width - 0.02 else max(width + 0.05, _LINE + 0.001) for width in widths]


def lay_out_heat_map(frame: Frame, heat_map: HeatMap) -> list[Chart]:
    """Return a heat map, as one chart for each page that it needs."""
    plan = plan_heat_map(frame, heat_map)
    cell, n_columns = plan.grid, len(heat_map.columns)
    in_print = plan_heat_map(
        replace(frame, room=replace(frame.room, width=FIGURE_WIDTH_INCHES, height=None)), heat_map
    ).grid
    least_width = FIGURE_WIDTH_INCHES - (in_print.width - min(in_print.width, _ROOMY_CELL)) * n_columns
    if in_print.width == _WIDEST_CELL:  # so that width was to spare
        least_width = min(least_width, 2 + 0.3 * n_columns)
    charts = []
    for rows in frame.split_rows(range(len(heat_map.rows)), cell.height, cell.top + cell.bottom):
        grid = cell._replace(width=cell.width * n_columns, height=cell.height * len(rows))
        charts.append(Chart(partial(_plot_heat_map, frame, plan, rows), frame, grid, least_width))
    return charts


def _plot_heat_map(frame: Frame, plan: HeatMapPlan, rows: Sequence[int], axes: Sequence[Axes]) -> None:
    from matplotlib.colors import LinearSegmentedColormap, to_hex

    (ax,) = axes
    heat_map = plan.labelled
    shades = np.ma.masked_invalid(heat_map.shades[rows[0] : rows[-1] + 1])
    x_edges, y_edges = np.arange(shades.shape[1] + 1) - 0.5, np.arange(rows[0], rows[-1] + 2) - 0.5
    # Without its number, a single case must still stand out from an empty cell.
    palest = -heat_map.darkest / 4 if heat_map.diagonal and not plan.has_texts else 0
    ax.grid(visible=False)
    usual = LinearSegmentedColormap.from_list("clineval", mix_shades(to_hex("C0"), np.linspace(0, 1, 21)))
    cmap = usual if frame.room.cmap is None else frame.room.cmap
    cells = ax.pcolor(
        x_edges, y_edges, shades, cmap=cmap, vmin=palest, vmax=heat_map.darkest, snap=False, antialiased=True
    )
    ax.set(xlim=x_edges[[0, -1]], ylim=y_edges[[-1, 0]])
    ax.spines[:].set(visible=True, color=get_ink())
    if plan.has_texts:
        _write_cells(ax, plan, rows, cells)
    x_step, y_step = (1 if side > _FINEST_RULED else 10 for side in (plan.grid.width, plan.grid.height))
    add_grid(ax, x_edges[x_step:-1:x_step], y_edges[y_step:-1:y_step], linewidth=0.25, zorder=1.5)
    _draw_frames(ax, plan, rows)
    _write_margins(ax, plan, rows)
    _set_ticks(ax, plan, rows)
    _add_colour_bar(ax, frame.style, plan, cells)


def _write_cells(ax: Axes, plan: HeatMapPlan, rows: Sequence[int], cells: Any) -> None:
    from matplotlib.colors import to_hex

    heat_map, size = plan.labelled, get_font_size(plan.text_size)
    places = np.argwhere(~np.isnan(heat_map.shades[rows[0] : rows[-1] + 1])) + np.array([rows[0], 0])
    colours = cells.to_rgba(heat_map.shades[tuple(places.T)])
    for (row, column), colour in zip(places.tolist(), colours, strict=True):
        text = heat_map.texts[row][column]
        angle = 90 if measure_width(text, plan.text_size) > plan.grid.width - 0.004 else 0
        ink = WHITE if is_dark(to_hex(colour)) else INK
        _write_centred(ax, column, row, text, size=size, color=ink, rotation=angle, in_layout=False)


def _write_centred(ax: Axes, x: float, y: float, text: str, **settings: Any) -> None:
    ax.text(x, y, text, ha="center", va="center_baseline", rotation_mode="anchor", **settings)


def _draw_frames(ax: Axes, plan: HeatMapPlan, rows: Sequence[int]) -> None:
    """Outline the correct cells, the families and the groups of columns, and name the groups."""

    def outline(rows: Any, columns: Any, colour: str, width: float) -> None:
        """Outline a block from the first row and column to the last. Each may be an array, for several."""
        edges = (columns[0] - 0.5, rows[0] - 0.5, columns[-1] + 0.5, rows[-1] + 0.5)
        add_boxes(ax, *edges, edgecolor=colour, linewidth=width, zorder=2.6, clip_on=False, in_layout=False)

    heat_map = plan.labelled
    if heat_map.diagonal and min(plan.grid.width, plan.grid.height) > _FINEST_RULED:
        y, x = np.reshape([cell for cell in heat_map.diagonal if cell[0] in rows], (-1, 2)).T
        outline([y], [x], get_ink(), 0.5)
    for members in heat_map.families:
        if shown := [row for row in members if row in rows]:
            outline(shown, members, "C1", 0.9)
    above = shift(ax, ax.get_xaxis_transform(), up=0.04)
    for name, group in groupby(enumerate(heat_map.column_groups), lambda pair: pair[1]):
        columns = [column for column, _ in group]
        if name:
            outline(rows, columns, get_ink(), 1.1)
            label = wrap(name, len(columns) * plan.grid.width, most=1, bold=True)
            ax.text(float(np.mean(columns)), 1, label, ha="center", weight="bold", transform=above)


def _write_margins(ax: Axes, plan: HeatMapPlan, rows: Sequence[int]) -> None:
    heat_map = plan.labelled
    small: Style = {"size": get_font_size(min(SMALL, plan.label_size)), "color": MUTED}
    right = 0.0
    widths = _measure_row_margins(heat_map.row_margins, plan.margin_angle)
    for (title, texts), width in zip(heat_map.row_margins.items(), widths, strict=True):
        right += width
        beside = shift(ax, ax.get_yaxis_transform(), right)
        for row in rows:
            ax.text(1, row, texts[row], ha="right", va="center_baseline", transform=beside, **small)
        above = shift(ax, ax.transAxes, right, 0.02)
        ax.text(1, 1, title, ha="right", va="bottom", rotation=plan.margin_angle, transform=above, **small)
    for members, name in heat_map.families.items():
        if (shown := [row for row in members if row in rows]) and name:
            beside = shift(ax, ax.get_yaxis_transform(), right + _GAP)
            ax.plot([1, 1], [shown[0] - 0.35, shown[-1] + 0.35], color="C1", transform=beside, clip_on=False)
            label = ax.text(1, float(np.mean(shown)), name, va="center", size=small["size"])
            label.set_transform(shift(ax, beside, 0.04))

    down = 0.0
    heights = _measure_column_margins(heat_map.column_margins, plan.grid.width)
    is_last_part = rows[-1] == len(heat_map.rows) - 1
    for (title, texts), height in zip(heat_map.column_margins.items(), heights, strict=True):
        if is_last_part:
            under = shift(ax, ax.get_xaxis_transform(), up=-down - height / 2)
            angle = 90 if height > _LINE else 0
            for column, text in enumerate(texts):
                _write_centred(ax, column, 0, text, rotation=angle, transform=under, **small)
            before = shift(ax, ax.transAxes, -0.04, -down - height / 2)
            ax.text(0, 0, title, ha="right", va="center_baseline", transform=before, **small)
            down += height
    ax.tick_params(axis="x", pad=2 + 72 * down * get_text_scale())


def _set_ticks(ax: Axes, plan: HeatMapPlan, rows: Sequence[int]) -> None:
    heat_map = plan.labelled
    ax.tick_params(length=0, which="both")
    ax.tick_params(axis="y", pad=3)
    if plan.label_size < NORMAL:
        ax.tick_params(axis="y", labelsize=get_font_size(plan.label_size))
    named_rows = [row for row in rows if heat_map.rows[row]]
    ax.set_yticks(named_rows, [heat_map.rows[row] for row in named_rows])
    columns = [column for column, name in enumerate(heat_map.columns) if name]
    if plan.grid.width < plan.label_size * _LINE_OF_TEXT:
        # Numbers stand level, and any others on their side.
        room = _measure_widest(heat_map.columns, SMALL) + 0.04 if plan.is_numbered else SMALL * LEADING
        step = ceil(room / plan.grid.width / 5) * 5
        columns = columns[step - 1 :: step]
        ax.tick_params(axis="x", length=2)
    angle = plan.column_angle
    slant: Style = (
        {"rotation": angle, "ha": "right", "va": "center", "rotation_mode": "anchor"} if angle else {}
    )
    labels = [heat_map.columns[column] for column in columns]
    ax.set_xticks(columns, labels, size=get_font_size(min(SMALL, plan.label_size)), **slant)
    ax.set(xlabel=heat_map.column_title, ylabel=heat_map.row_title)


def _add_colour_bar(ax: Axes, style: NumberStyle, plan: HeatMapPlan, cells: Any) -> None:
    heat_map = plan.labelled
    left = (measure_width(heat_map.shade_title, SMALL) - 0.7) / 2
    up = 0.18 + (_LINE if any(heat_map.column_groups) else 0)
    bar_axes = ax.inset_axes((left, up, 0.77, 0.07), transform=measure_from(ax, 0.5, 1))
    # With few steps, matplotlib keeps the bar as vectors.
    steps: Style = {
        "boundaries": np.linspace(0, heat_map.darkest, 12),
        "values": np.linspace(0, heat_map.darkest, 11),
    }
    bar = ax.figure.colorbar(
        cells, cax=bar_axes, orientation="horizontal", ticks=[0, heat_map.darkest], **steps
    )
    bar.outline.set_visible(False)
    format_ticks(bar_axes.xaxis, style, is_share=heat_map.of_shares)
    bar_axes.tick_params(length=0, pad=1.5, labelsize=get_font_size(), labelcolor=MUTED)
    before = shift(ax, bar_axes.transAxes, -0.06)
    bar_axes.text(
        0,
        0.5,
        heat_map.shade_title,
        ha="right",
        va="center_baseline",
        size=get_font_size(),
        color=MUTED,
        transform=before,
    )
