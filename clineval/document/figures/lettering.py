"""Measure and wrap a figure's text. Lengths are in inches."""

from functools import cache
from typing import TYPE_CHECKING

from clineval.document.fonts import printable

if TYPE_CHECKING:
    from matplotlib.font_manager import FontProperties

SMALL, NORMAL, LARGE = 6.0, 6.5, 7.5  # points
LEADING = 1.2 / 72  # inches from line to line, for each point of size


@cache
def font(size: float, bold: bool = False) -> "FontProperties":
    from matplotlib.font_manager import FontProperties

    weight = "bold" if bold else "normal"
    return FontProperties(family=["DejaVu Sans"], style="normal", weight=weight, size=size)


@cache
def _advance(char: str, bold: bool) -> float:
    """In ems. Between two bars, so that side bearings and spaces count."""
    from matplotlib.textpath import text_to_path

    framed, frame = (
        text_to_path.get_text_width_height_descent(text, font(100, bold), False)[0]
        for text in (f"|{char}|", "||")
    )
    return (framed - frame) / 100


def width(text: str, size: float = NORMAL, bold: bool = False) -> float:
    return sum(_advance(char, bold) for char in printable(text).replace("\n", " ")) * size / 72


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
