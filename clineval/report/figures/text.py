"""Measure and wrap the labels of figures. Lengths are in inches, and font sizes in points."""

from clineval.report.fonts import FIGURE_FONTS, make_printable, measure_ems

SMALL, NORMAL = 6.0, 7.0
LEADING = 1.2 / 72  # inches from line to line, for each point of size


def measure_width(label: str, size: float = NORMAL, bold: bool = False) -> float:
    """Return the width of a label's longest line, in the reports' font."""
    return max(measure_ems(FIGURE_FONTS[bold], line) for line in label.split("\n")) * size / 72


def measure_height(label: str, size: float = NORMAL) -> float:
    """Return the height of a label's lines, or 0 if it is empty."""
    return len(label.splitlines()) * size * LEADING


def wrap(text: str, room: float, size: float = NORMAL, *, most: int = 99, bold: bool = False) -> str:
    """Return the text as printable lines that fit in `room`.

    If that takes more than `most` lines, it loses its middle, since labels often differ at the end.
    """
    text = make_printable(text).replace("\n", " ")
    lines = _break_lines(text, room, size, bold)
    kept = int(min(len(text), most * room * 72 / size * 3))
    while len(lines) > most and kept > 2:
        kept -= 1
        shortened = f"{text[: kept // 2].rstrip()}… {text[-(kept // 2) :].lstrip()}"
        lines = _break_lines(shortened, room, size, bold)
    return "\n".join(lines)


def wrap_row(text: str, room: float, rows: int, size: float = NORMAL, bold: bool = False) -> str:
    """Wrap the name of one of so many rows. The more there are, the fewer lines it may take."""
    return wrap(text, room, size, most=4 if rows <= 12 else 3 if rows <= 25 else 2, bold=bold)


def _break_lines(text: str, room: float, size: float, bold: bool) -> list[str]:
    if measure_width(text, size, bold) <= room:
        return [text]
    lines, start, used = [], 0, 0.0
    for end, char in enumerate(text):
        used += measure_width(char, size, bold)
        if used > room + 1e-6 and char != " " and end > start:
            cut = max(text.rfind(joint, start, end) for joint in " /-_") + 1
            cut = cut if cut > start else end
            lines.append(text[start:cut].rstrip())
            start, used = cut, measure_width(text[cut : end + 1], size, bold)
    return [*lines, text[start:]]
