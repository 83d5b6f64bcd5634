"""Measure text in the fonts of the PDF, and break it into lines."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from clineval.report.fonts import TEXT_FONTS, Weight, ems_in, printable

# Sizes in points, shared by the PDF and Word. A Times looks about a point smaller than a sans serif.
TITLE_SIZE = 18.0
SUBTITLE_SIZE = 11.0
HEADING_SIZES = {1: 13.0, 2: 10.5}
TEXT_SIZES = {"body": 9.5, "small": 8.0}
CAPTION_SIZE = 8.5
CONTENTS_SIZE = 9.0
NOTE_SIZE = 7.5

_ITALIC_P = re.compile(r"(\bP(?=\s?[=<>]\s?\.\d|\s[Vv]alues?\b))")
# A line does not end inside "P = .03", "95% CI" or "Table S1".
_BREAKING_SPACE = re.compile(r"(?<![=<>≤≥])(?<!Table)(?<!Figure)(?<!\bp\.)(?<!\bpp\.) (?![=<>≤≥] |CI\b)")
_AFTER_JOINER = re.compile(r"(?<=[ /_;\]-])")


class Run(NamedTuple):
    text: str
    weight: Weight = "regular"


TextLine = list[Run]


def styled(text: str, weight: Weight = "regular") -> TextLine:
    """The text in one weight, but for the italic P of the AMA's "P = .03"."""
    parts = _ITALIC_P.split(text)
    return [Run(part, "italic" if index % 2 else weight) for index, part in enumerate(parts) if part]


def ems(text: str, weight: Weight = "regular") -> float:
    """The printed width of a text's longest line, in multiples of the font size."""
    text = printable(text)
    if "\n" in text:
        return max(ems(line, weight) for line in text.split("\n"))
    return ems_in(TEXT_FONTS[weight], text)


def line_ems(line: TextLine) -> float:
    return sum(ems(*run) for run in line)


def longest_word(text: str, weight: Weight = "regular") -> float:
    words = (word for line in text.splitlines() for word in _BREAKING_SPACE.split(line))
    return max((ems(word, weight) for word in words), default=0.0)


def wrap(runs: TextLine, limit: float) -> list[TextLine]:
    """Printable lines of at most `limit` ems. There is always one."""
    limit += 1e-6  # a column that is exactly as wide as its text holds it
    lines: list[TextLine] = [[]]
    used = 0.0
    for gap, piece in _pieces(runs, limit):
        needed = ems(gap + piece.text, piece.weight)
        if gap == "\n" or (lines[-1] and used + needed > limit):
            lines.append([])
            used = 0.0
        text = gap + piece.text if lines[-1] else piece.text
        used += ems(text, piece.weight)
        if lines[-1] and lines[-1][-1].weight == piece.weight:
            text = lines[-1].pop().text + text
        lines[-1].append(Run(text, piece.weight))
    return [[part for run in line for part in styled(*run)] for line in lines]


def _pieces(runs: TextLine, limit: float) -> Iterator[tuple[str, Run]]:
    """Each unbreakable piece, after the space or line end that comes before it. A space parts the runs."""
    for text, weight in runs:
        for number, line in enumerate(printable(text).split("\n") if text else ()):
            gap = "\n" if number else " "
            for word in _BREAKING_SPACE.split(line):
                for piece in _broken(word, weight, limit):
                    yield gap, Run(piece, weight)
                    gap = ""
                gap = " "


def _broken(word: str, weight: Weight, limit: float) -> list[str]:
    """A word that is too long for any line breaks after its hyphens and slashes, or else anywhere."""
    if ems(word, weight) <= limit:
        return [word]
    parts = _AFTER_JOINER.split(word)
    return [piece for part in parts for piece in ([part] if ems(part, weight) <= limit else part)]
