"""Draw the report's charts for `Result.plot`: under the user's rcParams, in their size, colours or axes."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from math import ceil, inf
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import Collection
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.rcsetup import cycler
from matplotlib.text import Text

from clineval.api.plot_arguments import parse_axes, parse_cmap, parse_colours, parse_size
from clineval.core.errors import InputError
from clineval.report.figures.axes import get_font_size, get_text_scale, is_style_dark, measure_from
from clineval.report.figures.font_setup import add_fallback_fonts
from clineval.report.figures.layout import Room, add_legend, list_labelled_lines
from clineval.report.figures.style import MUTED, RC_LOCK, WHITE, Style
from clineval.report.figures.text import wrap
from clineval.report.plots import Layer

_RC: Any = matplotlib.rcParams
_MIN_LAYOUT_INCHES = 2.5  # a narrower figure is laid out at this width, and shrunk
_WITH_LABELS = 1.25  # the size of a subplot with the labels around it, over that of its axes
_MUTED_ON_DARK = "#B0B0B0"


class _ShownFigure(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a figure by itself only once pyplot has been used."""
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def plot_layers(
    lay_out: Callable[[Room], list[Layer]], ax: Any, size: Any, colours: Any, cmap: Any
) -> Figure:
    """Draw the charts that `lay_out` returns, and return the figure. `Result.plot` explains the rest."""
    given, inches, colours = parse_axes(ax), parse_size(size), parse_colours(colours)
    if given and inches:
        raise InputError("Give ax or size, not both: the axes have their own size.")
    layers = lay_out(Room(tallest=inf))
    chart, n_axes = layers[0].chart, len(_list_axes_names(layers))
    # A table of axes, as of pass marks, would fall apart in a layout of matplotlib's.
    is_table = chart.grid.rows > 1 and not chart.panels
    is_fixed = len(layers) == 1 < n_axes and (len(given) == 1 or (is_table and not given))
    in_users_axes = bool(given and not is_fixed)
    if in_users_axes:
        _check_number_of_axes(layers, len(given))
    _check_axes_are_free(given, can_overlay=bool(chart.panels) and not is_fixed)
    # Titles are wrapped a little early, since matplotlib's layouts make no room for their width.
    title_size = 1.1 * FontProperties(size=_RC["axes.titlesize"]).get_size() / get_font_size(1)
    room = Room(
        tallest=inf,
        title_size=title_size,
        cmap=parse_cmap(cmap, colours),
        is_shared=in_users_axes or len(layers) > 1,
        in_users_axes=in_users_axes,
        stands_alone=True,
    )

    # Before the rcParams change, since this makes the ticks of all the user's axes.
    figure: Any = given[0].get_figure(root=True) if given else None
    old_texts = {text: text.get_text() for text in figure.findobj(Text)} if given else {}
    with RC_LOCK, matplotlib.rc_context():
        if len(given) == 1:
            growth = 1 if is_fixed else _WITH_LABELS
            inches = tuple(growth * side / given[0].figure.dpi for side in given[0].bbox.size)
        if len(given) > 1:
            layers = lay_out(room)
        else:
            layers, inches = _fit_layers(lay_out, room, chart.least_width, inches)
        if not given:
            figure = _ShownFigure((inches[0], inches[1]))
            figure.set_layout_engine("none" if is_fixed else "constrained")
        if is_fixed:
            with _use_colours(figure, [], colours):
                layers[0].chart.draw(given[0] if given else figure)
        else:
            _draw_layers(layers, figure, given[:n_axes], colours)
        texts = [text for text in figure.findobj(Text) if text.get_text() != old_texts.get(text)]
        add_fallback_fonts(texts)
    # Only our labels with a $ must stay text. Others may later hold the user's mathematics.
    escaped = [text for legend in figure.findobj(Legend) for text in legend.get_texts() if not is_fixed]
    for text in texts:
        text.set(parse_math="$" not in text.get_text() or text in escaped, usetex=False)
    if figure.canvas.manager and "inline" in matplotlib.get_backend():
        figure._ipython_display_ = partial(_show_once, figure)
    return figure


def _check_number_of_axes(layers: Sequence[Layer], n_given: int) -> None:
    """Raise `InputError` for too few axes, or for too many unless the plot has panels."""
    n_axes = len(_list_axes_names(layers))
    if n_given < n_axes or (n_given > n_axes and not layers[0].chart.panels):
        needed = "one" if n_axes == 1 else f"one for each of its {n_axes} panels"
        either = "one, or " if len(layers) == 1 < n_axes else ""
        raise InputError(f"This plot was given {n_given} axes, and needs {either}{needed}.")


def _check_axes_are_free(given: Sequence[Axes], can_overlay: bool) -> None:
    """Raise `InputError` if the axes hold a plot, unless curves are being added to curves."""
    used = [ax for ax in given if ax.has_data() or ax.child_axes]
    holds_rows = any(ax.yaxis_inverted() for ax in used)  # a matrix and a forest plot run downward
    if holds_rows or (used and not can_overlay):
        raise InputError("These axes already hold a plot, and only curves can be overlaid. Give empty axes.")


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
    lay_out: Callable[[Room], list[Layer]], room: Room, least_width: float, inches: Sequence[float]
) -> tuple[list[Layer], tuple[float, float]]:
    """Return the layers for a size, and its width and height. Shrink the rcParams' text if it needs that.

    Without `inches` the size is that of the rcParams, unless the chart needs quite another.
    """
    full_scale, (usual_width, usual_height) = get_text_scale(), _RC["figure.figsize"]
    width = inches[0] if inches else max(usual_width, least_width * full_scale)
    height = inches[1] if len(inches) == 2 else None
    # Text shrinks to its size in print before the chart gives up any detail.
    scale = min(
        full_scale, max(width / least_width, full_scale / get_font_size(1)), width / _MIN_LAYOUT_INCHES
    )
    while True:
        layers = lay_out(replace(room, width=width / scale, height=height and height / scale))
        needed = layers[0].chart.height * scale
        if layers[0].chart.width * scale < 1.001 * width and needed < 1.001 * (height or inf):
            break
        scale *= 0.93
    if not inches and len(_list_axes_names(layers)) == 1 and 0.5 < needed / usual_height < 1.25:
        height = usual_height
    for key, value in _RC.find_all(r"^font.size$|(title|label|font|marker)size$|^lines.linewidth$").items():
        if isinstance(value, float):  # a word, such as "large", follows font.size
            _RC[key] = value * scale / full_scale
    return layers, (width, height or needed)


@contextmanager
def _use_colours(figure: Any, axes: Sequence[Axes], colours: Sequence[str]) -> Iterator[None]:
    """Draw in the user's colours, and then in those of the cycle that these axes do not have yet."""
    cycle = [to_hex(colour) for colour in _RC["axes.prop_cycle"].by_key().get("color", "k")]
    used = {to_hex(line.get_color()) for ax in axes for line in ax.lines}
    unused = [colour for colour in cycle if colour not in used] or cycle
    old = set(figure.findobj())
    with matplotlib.rc_context({"axes.prop_cycle": cycler(color=[*colours, *unused[len(colours) :]])}):
        yield
        for artist in set(figure.findobj()) - old:
            _fix_colours(artist)
    for ax in axes:  # move its cycle on, so that the user's next line differs from ours
        for _ in {to_hex(line.get_color()) for line in ax.lines}.intersection(cycle) - used:
            ax.plot([], [])[0].remove()


def _fix_colours(artist: Artist) -> None:
    """Settle a colour such as "C0", which would be looked up again when shown, and suit a dark style."""
    if isinstance(artist, Line2D | Text):
        artist.set_color(to_hex(artist.get_color(), keep_alpha=True))
    elif isinstance(artist, Collection) and artist.get_array() is None:
        artist.set(facecolor=artist.get_facecolor(), edgecolor=artist.get_edgecolor())
    if is_style_dark():
        if isinstance(artist, Text) and to_hex(artist.get_color()) == MUTED:
            artist.set_color(_MUTED_ON_DARK)
        elif isinstance(artist, Line2D) and artist.get_markerfacecolor() == WHITE:
            artist.set_markerfacecolor("none")


def _prepare_for_legend(new_lines: Sequence[Line2D], listed: Sequence[Line2D]) -> list[Line2D]:
    """Escape each $ in the new lines' labels, unlabel any that repeats another, and return the rest.

    The user may make another legend, and the labels of their own lines may be mathematics.
    """

    def identify(line: Line2D) -> tuple[object, ...]:
        return line.axes, line.get_label(), to_hex(line.get_color())

    seen, kept = set(map(identify, listed)), []
    for line in new_lines:
        line.set_label(str(line.get_label()).replace("$", r"\$"))
        if identify(line) in seen:
            line.set_label("_nolegend_")
        else:
            seen.add(identify(line))
            kept.append(line)
    return kept


def _draw_layers(layers: Sequence[Layer], figure: Any, given: Sequence[Axes], colours: Sequence[str]) -> None:
    """Plot each layer over whatever the given axes hold, or in new axes, and add the legend."""
    chart, names = layers[0].chart, _list_axes_names(layers)
    columns = chart.grid.columns
    shape = (ceil(len(names) / columns), columns)
    axes = given or [figure.add_subplot(*shape, number) for number in range(1, len(names) + 1)]
    lines = list_labelled_lines(axes)
    for number, layer in enumerate(layers):
        own_axes = [axes[names.index(name)] for name in layer.panel_names] if len(layers) > 1 else axes
        old_limits = {ax: ax.viewLim.frozen() for ax in own_axes if chart.panels and ax.has_data()}
        with _use_colours(figure, axes, colours[number : number + 1] if len(layers) > 1 else colours):
            layer.chart.plot(own_axes)
            new_lines = [line for line in list_labelled_lines(axes) if line not in lines]
            lines += _prepare_for_legend(layer.name_lines(new_lines), lines)
        for ax, old in old_limits.items():
            both = old.union([old, ax.viewLim])
            ax.set(xlim=both.intervalx, ylim=both.intervaly)
    if chart.panels:
        for index, ax in enumerate(axes):
            if given or index + columns >= len(axes):
                ax.set_xlabel(wrap(chart.panels.x_title, max(chart.grid.width, 1.5) + 0.2))
            if given or index % columns == 0:
                ax.set_ylabel(wrap(chart.panels.y_title, max(chart.grid.height, 1) + 0.3))

    heading = "" if layers[0].names else chart.frame.wrapped_heading
    if not (given or chart.frame.legend or layers[0].names):
        lines = []  # a lone curve needs no legend
    if chart.panels and (given or len(axes) == 1):
        add_legend(axes[0], lines, heading, loc=chart.panels.corner)
    elif given and lines:  # under the axes, or it would cover a row
        below: Style = {"bbox_to_anchor": (0, -0.17), "bbox_transform": measure_from(axes[0], 0, 0)}
        add_legend(axes[0], lines, heading, loc="upper left", frameon=False, **below)
    elif given:
        axes[0].set_xlabel(f"{axes[0].get_xlabel()}\n{heading}".strip())
    else:
        add_legend(
            figure,
            lines,
            heading,
            loc="outside upper center",
            ncols=chart.frame.legend_columns,
            frameon=False,
        )
