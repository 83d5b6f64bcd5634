"""Paint a `Drawing` as matplotlib's artists, which a user can change, in a new figure or their own axes."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Transform

from clineval.report.figures.drawing import WHITE, Drawing, Fill, Label, Line, Look, Mark, Plot
from clineval.report.fonts import FIGURE_FONTS, split_by_font
from clineval.report.numbers import NumberStyle
from clineval.writers.figure_files import subdivide_slopes


class _ShownFigure(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a figure by itself only once pyplot has been used."""
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=150)
        return buffer.getvalue()


def to_figure(drawing: Drawing, size: tuple[float, float] | None = None) -> Figure:
    """Return the drawing as a new matplotlib figure, at its printed size or at `size` in inches."""
    figure = _ShownFigure(size or (drawing.width, drawing.height), facecolor=WHITE)
    figure.set_layout_engine("none")
    to_share, shrink = _fit_to_box(drawing, *figure.get_size_inches())
    for mark in drawing.marks:
        figure.add_artist(_create_artist(mark, shrink, to_share + figure.transFigure))
    for plot in drawing.plots:
        _paint_bare_plot(figure.add_axes(_find_bounds(plot, to_share), label=plot.name), plot, shrink)
    return figure


def measure_axes(axes: Axes) -> tuple[float, float]:
    """Return the width and height of the axes in inches."""
    width, height = np.array(axes.get_window_extent().size) / axes.figure.dpi
    return float(width), float(height)


def paint_within(axes: Axes, drawing: Drawing) -> None:
    """Paint the whole drawing, labels and all, inside the box of these axes."""
    axes.set_axis_off()
    to_share, shrink = _fit_to_box(drawing, *measure_axes(axes))
    for mark in drawing.marks:
        artist = _create_artist(mark, shrink, to_share + axes.transAxes)
        artist.set_clip_on(False)
        axes.add_artist(artist)
    for plot in drawing.plots:
        _paint_bare_plot(axes.inset_axes(_find_bounds(plot, to_share), label=plot.name), plot, shrink)


def paint_panels(every_axes: Sequence[Axes], drawing: Drawing, style: NumberStyle) -> None:
    """Paint each panel of curves in its own axes and units, with matplotlib's ticks and titles."""
    for axes, plot in zip(every_axes, drawing.plots, strict=False):
        _paint_plot(axes, plot, 1)
        for axis, scale, title in zip(
            (axes.xaxis, axes.yaxis), (plot.x, plot.y), plot.axis_titles or (), strict=True
        ):
            axis.set_ticks(
                scale.ticks, [style.format_exact(tick, is_share=scale.is_share) for tick in scale.ticks]
            )
            axis.set_ticks(scale.small_ticks, minor=True)
            axis.set_label_text(title, **_choose_text_settings(title))
        title = "\n".join(filter(None, [plot.name, *(text for text, _ in plot.notes)]))
        axes.set_title(title, fontsize="medium", **_choose_text_settings(title))
    if drawing.legend:
        names = [name for name, _ in drawing.legend]
        key = every_axes[0].legend(
            [_create_line(look, [], [], 1) for _, look in drawing.legend],
            names,
            edgecolor="none",
            fontsize="small",
        )
        for text in key.get_texts():
            text.update(_choose_text_settings(text.get_text()))


def _fit_to_box(drawing: Drawing, width: float, height: float) -> tuple[Transform, float]:
    """From the drawing's inches to shares of a box in which it is centred; and how far it must shrink."""
    shrink = min(1, width / drawing.width, height / drawing.height)
    centred = Affine2D().translate(-drawing.width / 2, -drawing.height / 2)
    return centred.scale(shrink / width, -shrink / height).translate(0.5, 0.5), shrink


def _find_bounds(plot: Plot, to_share: Transform) -> tuple[float, float, float, float]:
    box = plot.box
    (left, bottom), (right, top) = to_share.transform([(box.left, box.bottom), (box.right, box.top)])
    return left, bottom, right - left, top - bottom


def _paint_bare_plot(axes: Axes, plot: Plot, shrink: float) -> None:
    axes.set_axis_off()
    _paint_plot(axes, plot, shrink)


def _paint_plot(axes: Axes, plot: Plot, shrink: float) -> None:
    if plot.x.knee:
        axes.set_xscale("asinh", linear_width=plot.x.knee)
    for mark in plot.marks:
        if isinstance(mark, Fill):
            for outline, colour in zip(mark.outlines, mark.colours, strict=True):
                axes.add_patch(Polygon(outline, facecolor=colour, edgecolor="none", alpha=mark.opacity))
        else:
            line = axes.add_line(_create_line(mark.look, mark.x, mark.y, shrink))
            if plot.x.knee and mark.look.dashes is not None:
                line.set_data(*subdivide_slopes(np.column_stack([mark.x, mark.y]).astype(float)).T)
    axes.set_xlim(plot.x.low, plot.x.high)
    axes.set_ylim(plot.y.low, plot.y.high)


def _create_artist(mark: Mark, shrink: float, transform: Transform) -> Any:
    if isinstance(mark, Line):
        return _create_line(mark.look, mark.x, mark.y, shrink, transform=transform, zorder=-1)
    if isinstance(mark, Fill):
        return PolyCollection(
            mark.outlines, facecolors=mark.colours, edgecolors="none", transform=transform, zorder=-2
        )
    return _create_text(mark, shrink, transform)


def _create_line(look: Look, x: Any, y: Any, shrink: float, **settings: Any) -> Line2D:
    dashes: Any = "none"
    if look.dashes is not None:
        dashes = (0, look.dashes) if look.dashes else "-"
    return Line2D(
        x,
        y,
        color=look.colour,
        linestyle=dashes,
        linewidth=look.thickness * shrink,
        marker=look.marker,
        markersize=look.size * shrink,
        markeredgewidth=0.5,
        markeredgecolor=look.colour,
        markerfacecolor=WHITE if look.hollow else look.colour,
        solid_capstyle="butt",
        **settings,
    )


def _choose_text_settings(text: str) -> dict[str, Any]:
    """Settings under which a user's text prints as typed: never as mathematics, and in fonts that have it."""
    families = []
    for face in dict.fromkeys(
        font for font, _ in split_by_font(FIGURE_FONTS[False], text) if not isinstance(font, str)
    ):
        if not any(entry.fname == face.path for entry in fontManager.ttflist):
            fontManager.addfont(face.path)
        families.append(next(entry.name for entry in fontManager.ttflist if entry.fname == face.path))
    fonts = {"fontfamily": ["DejaVu Sans", *families]} if families else {}
    return {"usetex": False, "parse_math": False, **fonts}


def _create_text(label: Label, shrink: float, transform: Transform) -> Text:
    settings: dict[str, Any] = {"fontfamily": ["DejaVu Sans"], "horizontalalignment": label.align}
    return Text(
        label.x,
        label.y,
        label.text,
        color=label.colour,
        verticalalignment="baseline",
        rotation=label.angle,
        rotation_mode="anchor",
        fontsize=label.size * shrink,
        fontweight="bold" if label.bold else "normal",
        transform=transform,
        **settings | _choose_text_settings(label.text),
    )
