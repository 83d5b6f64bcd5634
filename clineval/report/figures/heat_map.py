"""Heat maps: confusion matrices, and maps of sensitivity and agreement. x and y count the cells from 0."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from clineval.report.blocks import FIGURE_WIDTH_INCHES
from clineval.report.figures.axes import (
    Axes,
    add_boxes,
    add_grid,
    add_text,
    format_ticks,
    get_font_size,
    get_ink,
    get_text_scale,
    is_style_dark,
    measure_from,
)
from clineval.report.figures.layout import AxesGrid, Chart, Frame
from clineval.report.figures.style import INK, MUTED, WHITE, Style, is_dark, mix_shades
from clineval.report.figures.text import LEADING, NORMAL, SMALL, measure_height, measure_width, wrap, wrap_row
from clineval.results.summaries import Points

_WIDEST_COLUMN_LABEL, _WIDEST_CELL, _ROOMY_CELL, _NARROWEST_SLANTED = 1.45, 0.8, 0.25, 0.115
_AXIS_TITLE, _COLOUR_BAR, _LINE, _GAP = 0.17, 0.27, 0.13, 0.07
_FINEST_RULED = 0.05  # around smaller cells, lines would hide the shades
_FEW = 25  # rows, whose labels are never cut to save height; or columns, beside which names stay level
_MOST_WITH_TEXTS = 50  # columns, for whose texts `Result.plot` widens its figure
_SLANT = 0.71  # the sine of 45 degrees
_DIGITS = 0.85 * LEADING  # the least distance between lines of digits, for each point of size
_CENTRED: Style = {"ha": "center", "va": "center_baseline", "rotation_mode": "anchor"}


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


class HeatMapPlan(NamedTuple):
    """A heat map with its labels as they will be printed, and the sizes of its parts."""

    labelled: HeatMap
    cell: AxesGrid  # with the margins of the whole
    label_size: float
    column_angle: float
    text_size: float  # 0 if the cells are too small for their texts, and the columns for their margins
    is_numbered: bool  # the columns have numbers in place of names, which the rows explain


def plan_heat_map(frame: Frame, heat_map: HeatMap, is_numbered: bool = False, size: float = 0) -> HeatMapPlan:
    """Return how a heat map fits its frame. A second try may have numbered columns, or a `size` of label."""
    n_rows, n_columns = len(heat_map.rows), len(heat_map.columns)
    size = size or (NORMAL if frame.width / n_columns > _ROOMY_CELL else SMALL)
    rough_pitch = (n_rows > _FEW and frame.find_pitch_to_fill(n_rows, margins=1.5)) or np.inf
    if rough_pitch < 2 * size * LEADING:
        rows = [wrap(name, 0.4 * frame.width, size, most=1) for name in heat_map.rows]
    else:
        rows = [wrap_row(name, min(1.8, 0.3 * frame.width), n_rows, size) for name in heat_map.rows]
    columns = [wrap(name, _WIDEST_COLUMN_LABEL, SMALL, most=1) for name in heat_map.columns]
    longest = _measure_widest(columns, min(size, SMALL))
    families = heat_map.families if frame.width > 4.5 else dict.fromkeys(heat_map.families, "")
    family_width = 2 * SMALL * LEADING  # of names that lie on their side
    if n_columns <= _FEW:
        families = {block: wrap(name, 1, SMALL, most=2) for block, name in families.items()}
        family_width = _GAP + _measure_widest(families.values())
    left = max(_AXIS_TITLE + _GAP + _measure_widest(rows, size), _SLANT * longest + 0.05)
    right = sum(_GAP + _measure_widest(texts) for texts in heat_map.row_margins.values()) + 0.04
    right += _GAP + family_width if any(families.values()) else 0
    width = min((frame.width - left - right) / n_columns, _WIDEST_CELL)
    left += (frame.width - left - right - width * n_columns) / 2

    is_crowded = width < size * _DIGITS
    is_cut = _measure_widest(wrap(name, np.inf) for name in heat_map.columns) > _WIDEST_COLUMN_LABEL
    is_cut &= not (frame.room.stands_alone and n_columns > n_rows)  # no caption would name the extra columns
    if heat_map.diagonal and any(rows) and not is_numbered and (is_crowded or is_cut):
        return plan_heat_map(frame, _number_columns(heat_map), is_numbered=True, size=size)
    if _measure_widest(" ".join(columns).split()) <= width - 0.04 or (is_numbered and is_crowded):
        columns = (
            columns if is_numbered else [wrap(name, width - 0.04, SMALL, most=4) for name in heat_map.columns]
        )
        angle, below = 0, max(measure_height(name, SMALL) for name in columns)
    elif width >= _NARROWEST_SLANTED and not is_numbered:
        angle, below = 45, longest * _SLANT + 0.03
    else:
        angle, below = 90, longest
    text_size, text_height = _fit_texts(heat_map, width, frame.room.smallest_text)
    title = wrap(heat_map.column_title, 2 * min(left, right) + width * n_columns, most=3)
    labelled = replace(heat_map, rows=rows, columns=columns, column_title=title, families=families)
    if not text_size:
        labelled = replace(labelled, column_margins={})
    top = max(_COLOUR_BAR + _LINE * any(heat_map.column_groups), _measure_widest(heat_map.row_margins) + _GAP)
    bottom = sum(_measure_column_margin(texts, width) for texts in labelled.column_margins.values())
    bottom += _GAP + below + (measure_height(title) + 0.04 if title else 0)

    least = max(text_height, *(0.9 * measure_height(name, size) for name in rows))
    height = max(least + 0.025, min(0.7 * width, np.clip(2.2 / n_rows, 0.17, 0.55)))
    on_one_page = (frame.room.tallest - frame.top - top - bottom) / n_rows
    if wanted := frame.find_pitch_to_fill(n_rows, top + bottom):
        if least > wanted and n_rows > _FEW and size > frame.room.smallest_text:
            return plan_heat_map(frame, heat_map, is_numbered, frame.room.smallest_text)
        if text_size and least == text_height > wanted and n_rows > _FEW:  # the names matter more
            return plan_heat_map(frame, replace(heat_map, texts=()), is_numbered, size)
        height = max(least, min(wanted, _WIDEST_CELL if any(rows) else width), 0.001)
    elif least <= on_one_page < height:
        height = on_one_page
    return HeatMapPlan(
        labelled, AxesGrid(width, height, left, top, bottom), size, angle, text_size, is_numbered
    )


def _number_columns(heat_map: HeatMap) -> HeatMap:
    names = dict.fromkeys([*heat_map.rows, *heat_map.columns])
    numbers = {name: str(number) for number, name in enumerate(names, 1)}
    rows = [f"{name} [{numbers[name]}]" for name in heat_map.rows]
    return replace(heat_map, rows=rows, columns=[numbers[name] for name in heat_map.columns])


def _fit_texts(heat_map: HeatMap, width: float, smallest: float) -> tuple[float, float]:
    """Return the largest font size at which the cells' texts fit, or 0; and the height that they then need.

    The longest few may lie on their side.
    """
    lengths = [measure_width(text, 1) for row in heat_map.texts for text in filter(None, row)]
    if not lengths:
        return 0, 0
    for size, padding in ((NORMAL, 0.08), (SMALL, 0.004), (smallest, 0.004)):
        if size * max(lengths) + padding < width and size * _DIGITS <= width:
            return size, size * _DIGITS
    if smallest * max(_DIGITS, max(lengths) / 2, np.quantile(lengths, 0.6)) <= width:
        return smallest, smallest * max(lengths) + 0.006
    return 0, 0


def _measure_widest(labels: Iterable[str], size: float = SMALL) -> float:
    return max((measure_width(label, size) for label in labels), default=0)


def _measure_column_margin(texts: Sequence[str], cell_width: float) -> float:
    """Return the height of a margin under the cells. If that is not one line, its texts lie on their side."""
    return _LINE if _measure_widest(texts) < cell_width - 0.02 else _measure_widest(texts) + 0.05


def lay_out_heat_map(frame: Frame, heat_map: HeatMap) -> list[Chart]:
    """Return a heat map, as one chart for each page that it needs."""
    plan = plan_heat_map(frame, heat_map)
    cell, n_columns = plan.cell, len(heat_map.columns)
    least_width = min(FIGURE_WIDTH_INCHES, (4.6 if heat_map.families else 2) + 0.2 * n_columns)
    if n_columns <= _MOST_WITH_TEXTS:  # shares need wider cells than counts
        usual_text = np.median(
            [measure_width(text, SMALL) for row in heat_map.texts for text in row if text] or 0
        )
        least_width = max(least_width, 2.6 + n_columns * (usual_text + 0.02))
    charts = []
    for rows in frame.split_rows(range(len(heat_map.rows)), cell.height, cell.top + cell.bottom):
        grid = cell._replace(width=cell.width * n_columns, height=cell.height * len(rows))
        charts.append(Chart(partial(_plot_heat_map, frame, plan, rows), frame, grid, least_width))
    return charts


def _plot_heat_map(frame: Frame, plan: HeatMapPlan, rows: Sequence[int], axes: Sequence[Axes]) -> None:
    from matplotlib import rcParams
    from matplotlib.colors import LinearSegmentedColormap, to_hex

    (ax,), heat_map = axes, plan.labelled
    shades = heat_map.shades[rows[0] : rows[-1] + 1]
    x_edges, y_edges = np.arange(shades.shape[1] + 1) - 0.5, np.arange(rows[0], rows[-1] + 2) - 0.5
    colours = ["#262626", "C0"] if is_style_dark() else mix_shades(to_hex("C0"), np.linspace(0, 1, 21))
    usual = LinearSegmentedColormap.from_list("clineval", colours)
    ax.grid(visible=False)
    cells = ax.pcolor(x_edges, y_edges, shades, cmap=frame.room.cmap or usual, snap=False, antialiased=True)
    # Without its number, a single case must still stand out from an empty cell.
    cells.set_clim(-heat_map.darkest / 4 if heat_map.diagonal and not plan.text_size else 0, heat_map.darkest)
    ax.set(xlim=x_edges[[0, -1]], ylim=y_edges[[-1, 0]])
    ax.set_xlabel(heat_map.column_title, size=rcParams["axes.labelsize"])  # which may have shrunk to fit
    ax.set_ylabel(heat_map.row_title, size=rcParams["axes.labelsize"])
    ax.spines[:].set(visible=True, color=get_ink())
    if plan.text_size:
        style = {"size": get_font_size(plan.text_size), "in_layout": False, **_CENTRED}
        filled = ~np.isnan(shades)
        for (row, column), colour in zip(np.argwhere(filled), cells.to_rgba(shades[filled]), strict=True):
            text, ink = heat_map.texts[rows[row]][column], WHITE if is_dark(to_hex(colour)) else INK
            angle = 90 if measure_width(text, plan.text_size) > plan.cell.width - 0.004 else 0
            ax.text(column, rows[row], text, color=ink, rotation=angle, **style)
    x_step, y_step = (1 if side > _FINEST_RULED else 10 for side in (plan.cell.width, plan.cell.height))
    add_grid(ax, x_edges[x_step:-1:x_step], y_edges[y_step:-1:y_step], linewidth=0.25, zorder=1.5)
    _draw_frames(ax, plan, rows, _write_margins(ax, plan, rows))
    _set_ticks(ax, plan, rows)
    _add_colour_bar(ax, frame, heat_map, cells)


def _write_margins(ax: Axes, plan: HeatMapPlan, rows: Sequence[int]) -> float:
    """Write the margins on the right and, in the last part, below. Return the width of those on the right."""
    heat_map, right, down = plan.labelled, 0.0, 0.0
    write = partial(add_text, ax, size=min(SMALL, plan.label_size), color=MUTED, ha="right")
    for title, texts in heat_map.row_margins.items():
        right += _GAP + _measure_widest(texts)
        for row in rows:
            write(1, row, texts[row], "y", right)
        write(1, 1, title, "", right, 0.02, va="bottom", rotation=90)
    if rows[-1] == len(heat_map.rows) - 1:
        for title, texts in heat_map.column_margins.items():
            height = _measure_column_margin(texts, plan.cell.width)
            for column, text in enumerate(texts):
                write(
                    column, 0, text, "x", 0, -down - height / 2, rotation=90 * (height != _LINE), **_CENTRED
                )
            write(0, 0, title, "", -0.04, -down - height / 2)
            down += height
    ax.tick_params(axis="x", pad=2 + 72 * down * get_text_scale())
    return right


def _draw_frames(ax: Axes, plan: HeatMapPlan, rows: Sequence[int], margin: float) -> None:
    """Outline the correct cells; and outline and name the families and the groups of columns."""

    def outline(rows: Any, columns: Any, colour: str, width: float) -> None:
        """Outline a block from the first row and column to the last. Each may be an array, for several."""
        edges = (columns[0] - 0.5, rows[0] - 0.5, columns[-1] + 0.5, rows[-1] + 0.5)
        add_boxes(ax, *edges, edgecolor=colour, linewidth=width, zorder=2.6, clip_on=False, in_layout=False)

    heat_map = plan.labelled
    if min(plan.cell.width, plan.cell.height) > _FINEST_RULED:
        y, x = np.reshape([cell for cell in heat_map.diagonal if cell[0] in rows], (-1, 2)).T
        outline([y], [x], get_ink(), 0.5)
    for members, name in heat_map.families.items():
        if shown := [row for row in members if row in rows]:
            outline(shown, members, "C1", 0.9)
            angle = 90 if len(heat_map.columns) > _FEW else 0
            label = wrap(name, len(shown) * plan.cell.height - 0.03, SMALL, most=2) if angle else name
            if label.split() == name.split():  # or it would be cut
                style: Style = {"color": "C1", "va": "center", "rotation": angle}
                add_text(ax, 1, np.mean(shown), label, "y", margin + _GAP, **style)
    for name, group in groupby(enumerate(heat_map.column_groups), lambda pair: pair[1]):
        columns = [column for column, _ in group]
        if name:
            outline(rows, columns, get_ink(), 1.1)
            label = wrap(name, len(columns) * plan.cell.width, most=1, bold=True)
            add_text(ax, np.mean(columns), 1, label, "x", 0, 0.075, size=NORMAL, ha="center", weight="bold")


def _set_ticks(ax: Axes, plan: HeatMapPlan, rows: Sequence[int]) -> None:
    heat_map, angle = plan.labelled, plan.column_angle
    ax.tick_params(which="both", left=False, bottom=False, length=0)
    ax.tick_params(axis="x", labelsize=get_font_size(min(SMALL, plan.label_size)))
    ax.tick_params(axis="y", pad=3, labelsize=get_font_size(plan.label_size))
    rows = [row for row in rows if heat_map.rows[row]]
    columns = [column for column, name in enumerate(heat_map.columns) if name]
    if plan.cell.width < plan.label_size * _DIGITS:  # so only every fifth, tenth or so is labelled
        room = SMALL * LEADING if angle else _measure_widest(heat_map.columns) + 0.04
        step = ceil(room / plan.cell.width / 5) * 5
        columns = columns[step - 1 :: step]
        ax.tick_params(axis="x", bottom=True, length=2)
    slant: Style = {**_CENTRED, "ha": "right", "rotation": angle} if angle else {}
    ax.set_xticks(columns, [heat_map.columns[column] for column in columns], **slant)
    ax.set_yticks(rows, [heat_map.rows[row] for row in rows])


def _add_colour_bar(ax: Axes, frame: Frame, heat_map: HeatMap, cells: Any) -> None:
    left = (measure_width(heat_map.shade_title, SMALL) - 0.7) / 2 - 0.15 * bool(heat_map.row_margins)
    bounds = (left, 0.18 + _LINE * any(heat_map.column_groups), 0.77, 0.07)
    bar = ax.inset_axes(bounds, transform=measure_from(ax, 0.5, 1))
    edges = np.linspace(0, heat_map.darkest, 21)  # with so few steps, matplotlib keeps the bar as vectors
    ax.figure.colorbar(cells, bar, orientation="horizontal", boundaries=edges, ticks=edges[[0, -1]])
    bar.spines[:].set_visible(False)
    format_ticks(bar.xaxis, frame.style, is_share=heat_map.of_shares)
    bar.tick_params(length=0, pad=1.5, labelsize=get_font_size(), labelcolor=MUTED)
    add_text(bar, 0, 0.5, heat_map.shade_title, "", -0.06, ha="right", color=MUTED)
