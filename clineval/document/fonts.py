"""The fonts of the PDF and its figures. They ship with matplotlib, so every machine prints the same."""

import re
import unicodedata
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal

Weight = Literal["regular", "bold", "italic"]

# Text is set in STIX, a Times with Turkish, Greek and Cyrillic. DejaVu Sans, which has more letters,
# sets the figures and whatever STIX lacks.
TEXT_FONTS: dict[Weight, tuple[str, str]] = {
    "regular": ("STIXGeneral", "DejaVuSans"),
    "bold": ("STIXGeneralBol", "DejaVuSans-Bold"),
    "italic": ("STIXGeneralItalic", "DejaVuSans"),
}
ACCENT = "#1F4E79"
GREY = "#555555"

# For `matplotlib.rc_context`, around drawing as well as saving: a text takes its settings when it is made.
FIGURE_RC: dict[Any, Any] = {
    "font.family": "DejaVu Sans",
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "pdf.fonttype": 42,
    "pdf.use14corefonts": False,
    "svg.fonttype": "path",
    "svg.hashsalt": "clineval",
    "svg.image_inline": True,
    "savefig.bbox": "standard",
    "savefig.facecolor": "white",
    "savefig.transparent": False,
}

_SPACING = re.compile(r"\r\n?|\t")
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def font_path(name: str) -> Path:
    import matplotlib  # here, so that text on the console does not wait for it

    return Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf")


@cache
def characters(name: str) -> frozenset[str]:
    """The characters for which a font has a glyph."""
    from matplotlib.ft2font import FT2Font

    return frozenset(map(chr, FT2Font(str(font_path(name))).get_charmap()))


def without_controls(text: str) -> str:
    """Text for outputs that use the reader's own fonts: a control character becomes [U+0007]."""
    spaced = _SPACING.sub(lambda match: " " if match[0] == "\t" else "\n", text)
    return _CONTROLS.sub(lambda match: _code(match[0]), spaced)


@lru_cache(maxsize=1 << 14)
def printable(text: str) -> str:
    """Text for the PDF and figures: a character that they cannot print becomes [U+80BA], never a box."""
    composed = unicodedata.normalize("NFC", without_controls(text))
    if composed.isascii():
        return composed
    return "".join(char if char == "\n" or _prints(char) else _code(char) for char in composed)


@cache
def _prints(char: str) -> bool:
    return (
        char in characters("DejaVuSans")
        and char in characters("DejaVuSans-Bold")
        and not unicodedata.category(char).startswith("C")
        # Lines are set from left to right, so Arabic and Hebrew would come out backwards.
        and unicodedata.bidirectional(char) not in ("R", "AL")
    )


def _code(char: str) -> str:
    return f"[U+{ord(char):04X}]"
