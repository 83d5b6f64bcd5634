"""Draw the report's charts for `Result.plot`: under the user's rcParams, in their size, colours or axes."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from math import ceil, inf
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.text import Text

from clineval.api.plot_arguments import parse_axes, parse_cmap, parse_colours, parse_size
from clineval.core.errors import InputError
from clineval.report.figures.axes import get_font_size, get_text_scale
from clineval.report.figures.font_setup import add_fallback_fonts
from clineval.report.figures.layout import Chart, Room, list_labelled_lines
from clineval.report.figures.style import MUTED, RC_LOCK, build_colour_rc
from clineval.report.figures.text import NORMAL, SMALL, clean_label, measure_height, wrap
from clineval.report.plots import Layer, is_curve

LayOut = Callable[[Room], Sequence[Layer]]

_MIN_LAYOUT_INCHES = 2.5  # a narrower figure is laid out at this width, and shrunk
_SCALED_WITH_TEXT = (
    "font.size",
    "axes.titlesize",
    "axes.labelsize",
    "xtick.labelsize",
    "ytick.labelsize",
    "legend.fontsize",
    "figure.titlesize",
    "lines.linewidth",
    "lines.markersize",
)
# So that a label such as $5_a$ stays text.
_PLAIN_TEXT: Any = {"text.parse_math": False, "text.usetex": False}


class _ShownFigure(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a figure by itself only once pyplot has been used."""
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def plot_layers(lay_out: LayOut, ax: Any, size: Any, colours: Any, cmap: Any) -> Figure:
    """Draw the charts that `lay_out` returns, and return the figure. `Result.plot` explains the rest."""
    given, inches = parse_axes(ax), parse_size(size)
    if given and inches:
        raise InputError("Give ax or size, not both: the axes have their own size.")
    palette = _Palette(parse_colours(colours))
    usual_cmap = matplotlib.rcParams["image.cmap"]
    if cmap is None and colours is None and usual_cmap != matplotlib.rcParamsDefault["image.cmap"]:
        cmap = usual_cmap
    layers = lay_out(Room(tallest=inf))
    n_axes = len(_list_axes_names(layers))
    is_inset = len(given) == len(layers) == 1 < n_axes
    if (0 < len(given) < n_axes and not is_inset) or (len(given) > n_axes and not layers[0].chart.panels):
        needed = "one" if n_axes == 1 else f"one for each of its {n_axes} panels"
        either = "one, or " if len(layers) == 1 < n_axes else ""
        raise InputError(f"This plot was given {len(given)} axes, and needs {either}{needed}.")
    title_size = FontProperties(size=matplotlib.rcParams["axes.titlesize"]).get_size() / get_font_size(1)
    room = Room(
        tallest=inf,
        title_size=title_size,
        cmap=parse_cmap(cmap),
        is_shared=len(layers) > 1 or bool(given and not is_inset),
    )
    if len(given) == 1:
        inches = tuple(side / given[0].figure.dpi for side in given[0].bbox.size)

    with RC_LOCK, matplotlib.rc_context(_PLAIN_TEXT):
        if len(given) > 1:
            layers = lay_out(room)
        else:
            layers, inches = _fit_layers(lay_out, room, layers[0].chart.least_width, inches)
        figure: Any = given[0].figure if given else _ShownFigure((inches[0], inches[1]))
        old_texts = {text: text.get_text() for text in figure.findobj(Text)}
        chart = layers[0].chart
        # A table of axes would fall apart in a layout of matplotlib's.
        if is_inset or (not given and chart.grid.rows > 1 and not chart.panels):
            _draw_in_fixed_layout(chart, given[0] if given else figure, palette)
        elif given:
            _draw_in_users_axes(layers, given[:n_axes], palette)
        else:
            _draw_in_new_axes(layers, figure, n_axes, palette)
        add_fallback_fonts(text for text in figure.findobj(Text) if text.get_text() != old_texts.get(text))
    figure = figure.figure  # of a subfigure, the whole figure
    if figure.canvas.manager and "inline" in matplotlib.get_backend():
        figure._ipython_display_ = partial(_show_once, figure)
    return figure


def _show_once(figure: Any) -> None:
    """Show a pyplot figure in a notebook and close it, or the end of the cell would show it again."""
    from IPython.display import display
    from matplotlib import pyplot

    del figure._ipython_display_
    display(figure)
    pyplot.close(figure)


def _list_axes_names(layers: Sequence[Layer]) -> Sequence[object]:
    """Return a name for each axes. Overlaid panels of the same name share one."""
    if len(layers) == 1:
        return range(layers[0].chart.grid.n_axes)
    return list(dict.fromkeys(name for layer in layers for name in layer.panel_names))


def _fit_layers(
    lay_out: LayOut, room: Room, least_width: float, inches: Sequence[float]
) -> tuple[Sequence[Layer], tuple[float, float]]:
    """Return the layers for a size, and its width and height. Shrink the rcParams' fonts if they need it.

    Without `inches` the size is that of the rcParams, unless the chart needs quite another.
    """
    full_scale = get_text_scale()
    usual_width, usual_height = matplotlib.rcParams["figure.figsize"]
    width = inches[0] if inches else max(usual_width, least_width * full_scale)
    # Text shrinks to its size in print before the chart gives up any detail.
    print_scale = full_scale * NORMAL / get_font_size(NORMAL)
    scale = min(full_scale, max(width / least_width, print_scale), width / _MIN_LAYOUT_INCHES)
    height = inches[1] if len(inches) == 2 else None
    while True:
        layers = lay_out(replace(room, width=width / scale))
        notice = measure_height(_wrap_notice(layers[0].chart), SMALL)
        needed = (layers[0].chart.height + notice) * scale
        if not inches and len(_list_axes_names(layers)) == 1 and 0.5 < needed / usual_height < 1.25:
            height = usual_height
        if height:
            layers = lay_out(replace(room, width=width / scale, height=max(height / scale - notice, 0.1)))
        chart = layers[0].chart
        if max(chart.width * scale / width, (chart.height + notice) * scale / (height or needed)) < 1.001:
            break
        scale *= 0.93
    rc: Any = matplotlib.rcParams
    for key in _SCALED_WITH_TEXT:
        if not isinstance(rc[key], str):  # a word, such as "large", follows font.size
            rc[key] *= scale / full_scale
    return layers, (width, height or needed)


@dataclass
class _Palette:
    """The user's colours that are still to be used."""

    colours: list[str]

    @contextmanager
    def use(self, figure: Any, axes: Sequence[Axes] = ()) -> Iterator[None]:
        """Draw in the user's colours, and then in those of the cycle that these axes do not have yet."""
        rc = matplotlib.rcParams
        cycle = [to_hex(colour) for colour in rc["axes.prop_cycle"].by_key().get("color", "k")]
        used = {to_hex(line.get_color()) for ax in axes for line in ax.lines}
        unused = [colour for colour in cycle if colour not in used] or cycle
        settings: Any = build_colour_rc([*self.colours, *unused[len(self.colours) :]])
        old = set(figure.findobj(_has_colour))
        with matplotlib.rc_context(settings):
            yield
            # Lines and texts would look up a colour such as "C0" only when they are shown.
            for artist in set(figure.findobj(_has_colour)) - old:
                artist.set_color(matplotlib.colors.to_rgba(artist.get_color()))
        self.colours = self.colours[1:]


def _has_colour(artist: object) -> bool:
    return isinstance(artist, Line2D | Text) and str(artist.get_color()).startswith("C")


def _wrap_notice(chart: Chart) -> str:
    return wrap(chart.notice, chart.width - 0.04, SMALL)


def _add_notice(chart: Chart, parent: Any, transform: Any) -> float:
    """Write any notice at the top of a figure or of axes, and return the share of the height that is left."""
    notice = _wrap_notice(chart)
    if notice:
        parent.text(
            0.995, 1, notice, ha="right", va="top", size=get_font_size(), color=MUTED, transform=transform
        )
    return chart.height / (chart.height + measure_height(notice, SMALL))


def _draw_in_fixed_layout(chart: Chart, parent: Any, palette: _Palette) -> None:
    if is_axes := isinstance(parent, Axes):
        parent.set_axis_off()
    else:
        parent.set_layout_engine("none")
    share = _add_notice(chart, parent, parent.transAxes if is_axes else parent.transFigure)
    with palette.use(parent):
        chart.draw(parent, (0, 0, 1, share))


def _draw_in_new_axes(layers: Sequence[Layer], figure: Figure, n_axes: int, palette: _Palette) -> None:
    chart = layers[0].chart
    columns = chart.grid.columns
    top = _add_notice(chart, figure, figure.transFigure)
    if len(layers) == 1 and chart.frame.heading:
        top -= (
            figure.suptitle(chart.frame.wrapped_heading, y=top - 0.005).get_window_extent().height
            / figure.bbox.height
        )
    figure.set_layout_engine("constrained", rect=(0, 0, 1, top))
    grid = figure.add_gridspec(ceil(n_axes / columns), columns)
    axes = [figure.add_subplot(grid[index]) for index in range(n_axes)]
    lines = _plot_in_axes(layers, axes, palette)
    for index, ax in enumerate(axes):
        if chart.panels and index + columns < n_axes:
            ax.set_xlabel("")
        if chart.panels and index % columns:
            ax.set_ylabel("")
    if len(lines) > 1 or chart.frame.legend or layers[0].name:
        if chart.panels and n_axes == 1:
            _add_legend(axes[0], lines)
        else:
            ncols = chart.frame.legend_columns if len(layers) == 1 else 2
            _add_legend(figure, lines, loc="outside lower center", ncols=ncols)


def _draw_in_users_axes(layers: Sequence[Layer], axes: Sequence[Axes], palette: _Palette) -> None:
    chart, first = layers[0].chart, axes[0]
    lines = _plot_in_axes(layers, axes, palette)
    heading = "" if layers[0].name else chart.frame.wrapped_heading
    _add_legend(first, lines, title=heading)
    if heading and not lines:
        first.set_title(f"{heading}\n{first.get_title()}".strip())
    if notice := _wrap_notice(chart):
        under_ticks: Any = first.xaxis.get_tightbbox if first.axison else first
        first.annotate(
            notice,
            (0.5, 0),
            (0, -3),
            under_ticks,
            "offset points",
            ha="center",
            va="top",
            size=get_font_size(),
            color=MUTED,
        )


def _plot_in_axes(layers: Sequence[Layer], axes: Sequence[Axes], palette: _Palette) -> list[Line2D]:
    """Plot each layer, over whatever the axes hold, and return a line for each entry of the legend."""
    by_name = dict(zip(_list_axes_names(layers), axes, strict=True))
    lines = list_labelled_lines(axes)
    for layer in layers:
        chart = layer.chart
        own_axes = [by_name[name] for name in layer.panel_names] if len(layers) > 1 else axes
        old_limits = {ax: ax.viewLim.frozen() for ax in own_axes if chart.panels and ax.has_data()}
        with palette.use(axes[0].figure, axes):
            old_lines = set(list_labelled_lines(axes))
            chart.plot(own_axes)
            lines += layer.name_lines([line for line in list_labelled_lines(axes) if line not in old_lines])
        for ax, old in old_limits.items():
            both = old.union([old, ax.viewLim])
            ax.set(xlim=both.intervalx, ylim=both.intervaly)
        if chart.panels:
            for ax in own_axes:
                ax.set(
                    xlabel=wrap(chart.panels.x_title, max(chart.grid.width, 1.5) + 0.2),
                    ylabel=wrap(chart.panels.y_title, max(chart.grid.height, 1) + 0.3),
                )
    # A marker means the same in every colour.
    entries = {(line.get_label(), is_curve(line) and to_hex(line.get_color())): line for line in lines}
    return list(entries.values())


def _add_legend(parent: Any, lines: Sequence[Line2D], **settings: Any) -> None:
    if lines:
        legend = parent.legend(lines, ["x"] * len(lines), **settings)
        # Set afterwards, since matplotlib leaves out a label that starts with an underscore.
        for text, line in zip(legend.get_texts(), lines, strict=True):
            text.set_text(clean_label(str(line.get_label())))
