"""Measure and wrap a figure's text. Lengths are in inches."""

from clineval.report.fonts import FIGURE_FONTS, ems_in, printable

SMALL, NORMAL, LARGE = 6.0, 7.0, 8.0  # points
LEADING = 1.2 / 72  # inches from line to line, for each point of size


def one_line(text: str) -> str:
    return printable(text).replace("\n", " ")


def width(text: str, size: float = NORMAL, bold: bool = False) -> float:
    return ems_in(FIGURE_FONTS[bold], one_line(text)) * size / 72


def wrap(text: str, room: float, size: float = NORMAL, *, most: int = 99, bold: bool = False) -> list[str]:
    """Lines that fit. A text that needs too many loses its middle, since labels often differ at the end."""
    text = one_line(text)
    lines, kept = _lines(text, room, size, bold), min(len(text), int(most * room * 72 / size * 3))
    while len(lines) > most and kept > 2:
        kept -= 1
        lines = _lines(f"{text[: kept // 2].rstrip()}… {text[-(kept // 2) :].lstrip()}", room, size, bold)
    return lines


def lines_for_a_label(rows: int) -> int:
    """The most that the name of a row may take, before it loses its middle."""
    return 4 if rows <= 12 else 3 if rows <= 25 else 2


def _lines(text: str, room: float, size: float, bold: bool) -> list[str]:
    if width(text, size, bold) <= room:
        return [text]
    lines, start, used = [], 0, 0.0
    for end, char in enumerate(text):
        used += width(char, size, bold)
        if used > room + 1e-6 and char != " " and end > start:
            cut = max(text.rfind(joint, start, end) for joint in " /-_") + 1
            cut = cut if cut > start else end
            lines.append(text[start:cut].rstrip())
            start, used = cut, width(text[cut : end + 1], size, bold)
    return [*lines, text[start:]]
