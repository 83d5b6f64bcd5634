"""Our two kinds of matplotlib artist. This module is imported only when something is drawn."""

import io
from math import cos, radians, sin
from typing import Any, cast

from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.text import Text

from clineval.document.figures.lettering import font, width
from clineval.document.fonts import printable

_BEFORE_ANCHOR = {"left": 0, "center": 0.5, "right": 1}


class Drawing(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a figure by itself only once pyplot has been used."""
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=150)
        return buffer.getvalue()


class Label(Text):
    """One line of plain text, never read as mathematics. It skips matplotlib's costly layout."""

    def __init__(self, text: str, size: float, bold: bool, x: float, y: float, **settings: Any) -> None:
        plain = printable(text).replace("\n", " ")
        super().__init__(
            x,
            y,
            plain,
            fontproperties=font(size, bold),
            usetex=False,
            parse_math=False,
            rotation_mode="anchor",
            **settings,
        )

    def draw(self, renderer: RendererBase) -> None:
        text, face, angle = self.get_text(), self.get_fontproperties(), self.get_rotation()
        if not (text and self.get_visible()):
            return
        points = 72 * width(text, face.get_size_in_points(), face.get_weight() == "bold")
        back = cast(float, renderer.points_to_pixels(points)) * _BEFORE_ANCHOR[self.get_horizontalalignment()]
        x, y = self.get_transform().transform(self.get_position())
        x, y = x - back * cos(radians(angle)), y - back * sin(radians(angle))
        context = renderer.new_gc()
        context.set_foreground(self.get_color())
        renderer.draw_text(
            context,
            x,
            renderer.get_canvas_width_height()[1] - y if renderer.flipy() else y,
            text,
            face,
            angle,
        )
        context.restore()
