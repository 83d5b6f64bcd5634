"""Measure, wrap and draw a figure's text. Lengths are in inches."""

from functools import cache
from math import cos, radians, sin
from typing import Any, cast

from matplotlib.backend_bases import RendererBase
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from clineval.document.fonts import printable

SMALL, NORMAL, LARGE = 6.0, 6.5, 7.5  # points
LEADING = 1.2 / 72  # inches from line to line, for each point of size
_BEFORE_ANCHOR = {"left": 0, "center": 0.5, "right": 1}


@cache
def font(size: float, bold: bool = False) -> FontProperties:
    weight = "bold" if bold else "normal"
    return FontProperties(family=["DejaVu Sans"], style="normal", weight=weight, size=size)


@cache
def _advance(char: str, bold: bool) -> float:
    """In ems. Between two bars, so that side bearings and spaces count."""
    framed, frame = (
        text_to_path.get_text_width_height_descent(text, font(100, bold), False)[0]
        for text in (f"|{char}|", "||")
    )
    return (framed - frame) / 100


def width(text: str, size: float = NORMAL, bold: bool = False) -> float:
    return sum(_advance(char, bold) for char in printable(text).replace("\n", " ")) * size / 72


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


def wrap(text: str, room: float, size: float = NORMAL, *, most: int = 99, bold: bool = False) -> list[str]:
    """Lines that fit. A text that needs too many loses its middle, since labels often differ at the end."""
    text = printable(text).replace("\n", " ")
    lines, kept = _lines(text, room, size, bold), min(len(text), int(most * room * 72 / size * 3))
    while len(lines) > most and kept > 2:
        kept -= 1
        lines = _lines(f"{text[: kept // 2].rstrip()}… {text[-(kept // 2) :].lstrip()}", room, size, bold)
    return lines


def _lines(text: str, room: float, size: float, bold: bool) -> list[str]:
    lines, start, used = [], 0, 0.0
    for end, char in enumerate(text):
        used += _advance(char, bold) * size / 72
        if used > room + 1e-6 and char != " " and end > start:
            cut = max(text.rfind(joint, start, end) for joint in " /-_") + 1
            cut = cut if cut > start else end
            lines.append(text[start:cut].rstrip())
            start, used = cut, width(text[cut : end + 1], size, bold)
    return [*lines, text[start:]]
