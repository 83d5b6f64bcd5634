"""The fonts of the PDF and the figures. They ship with matplotlib, so every machine prints the same."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

from clineval.report.installed_fonts import NAMED_FONT, Face, face_with

Weight = Literal["regular", "bold", "italic"]

# Text is set in STIX, a Times with Turkish, Greek and Cyrillic. DejaVu Sans, which has more letters,
# sets the figures and whatever STIX lacks.
TEXT_FONTS: dict[Weight, tuple[str, ...]] = {
    "regular": ("STIXGeneral", "DejaVuSans"),
    "bold": ("STIXGeneralBol", "DejaVuSans-Bold"),
    "italic": ("STIXGeneralItalic", "DejaVuSans"),
}
FIGURE_FONTS = {False: ("DejaVuSans",), True: ("DejaVuSans-Bold",)}  # by whether the text is bold
ACCENT = "#1F4E79"
GREY = "#555555"

_SPACING = re.compile(r"\r\n?|\t")
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@cache
def bundled(name: str) -> Any:
    """One of our fonts, as ReportLab reads it."""
    # Imported here, so that text on the console does not wait for them.
    from matplotlib import get_data_path
    from reportlab.pdfbase.ttfonts import TTFont

    return TTFont(f"clineval-{name}", str(Path(get_data_path(), "fonts", "ttf", f"{name}.ttf")))


def _has(name: str, char: str) -> bool:
    return ord(char) in bundled(name).face.charToGlyph


def stretches(fonts: tuple[str, ...], text: str) -> Iterator[tuple[str | Face, str]]:
    """Printable text, cut wherever it passes to another of these fonts or to an installed one."""
    if text.isascii():
        return iter([(fonts[0], text)])

    def font_of(char: str) -> str | Face:
        return next((name for name in fonts if _has(name, char)), None) or face_with(char) or fonts[-1]

    return ((font, "".join(chars)) for font, chars in groupby(text, font_of))


def ems_in(fonts: tuple[str, ...], text: str) -> float:
    """The width of a line of printable text, in multiples of the font size."""
    return _ems(fonts, text, NAMED_FONT.get())


@lru_cache(maxsize=1 << 16)
def _ems(fonts: tuple[str, ...], text: str, named_font: str | None) -> float:
    """`named_font` keeps the cache of one font apart from another's, here and in `_printable`."""
    return sum(
        bundled(font).stringWidth(stretch, 1) if isinstance(font, str) else font.ems(stretch)
        for font, stretch in stretches(fonts, text)
    )


def without_controls(text: str) -> str:
    """Text for outputs that use the reader's own fonts: a control character becomes [U+0007]."""
    spaced = _SPACING.sub(_plain_spacing, text)
    return _CONTROLS.sub(lambda match: _code(match[0]), spaced)


def printable(text: str) -> str:
    """Text for the PDF and figures: a character that they cannot print becomes [U+05D0], never a box."""
    return text if text.isascii() and text.isprintable() else _printable(text, NAMED_FONT.get())


@lru_cache(maxsize=1 << 14)
def _printable(text: str, named_font: str | None) -> str:
    composed = unicodedata.normalize("NFC", without_controls(text))
    return "".join(char if char.isascii() or _prints(char) else _code(char) for char in composed)


def can_be_printed(text: str) -> bool:
    return printable(text) == unicodedata.normalize("NFC", _SPACING.sub(_plain_spacing, text))


def _prints(char: str) -> bool:
    # Lines are set from left to right, so Arabic and Hebrew would come out backwards.
    if unicodedata.category(char).startswith("C") or unicodedata.bidirectional(char) in ("R", "AL"):
        return False
    return all(_has(name, char) for (name,) in FIGURE_FONTS.values()) or face_with(char) is not None


def _plain_spacing(match: re.Match[str]) -> str:
    return " " if match[0] == "\t" else "\n"


def _code(char: str) -> str:
    return f"[U+{ord(char):04X}]"
