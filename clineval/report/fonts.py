"""Choose the fonts of the PDF and the figures, measure text in them, and escape what they cannot print.

Our fonts ship with clineval or matplotlib, so every machine prints the same. Chinese, Japanese and Korean are
printed in a font of the user's machine: the one that they name, or one that is found. The libraries are
imported where they are used, so that text on the console does not wait for them.
"""

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, lru_cache
from io import BytesIO
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, NamedTuple

from clineval.core.errors import InputError, suggest_nearest

Weight = Literal["regular", "bold", "italic"]

# Text is set in STIX, a Times with Turkish, Greek and Cyrillic, and figures in Arimo, which has the
# metrics of Arial. DejaVu Sans sets whatever they lack.
TEXT_FONTS: dict[Weight, tuple[str, ...]] = {
    "regular": ("STIXGeneral", "DejaVuSans"),
    "bold": ("STIXGeneralBol", "DejaVuSans-Bold"),
    "italic": ("STIXGeneralItalic", "DejaVuSans"),
}
# By whether the text is bold.
FIGURE_FONTS = {
    False: ("Arimo-Regular", "DejaVuSans"),
    True: ("Arimo-Bold", "DejaVuSans-Bold"),
}
ACCENT = "#1F4E79"
GREY = "#555555"

_NAMED_FONT: ContextVar[str | None] = ContextVar("named_font", default=None)
# Parts of the file names of the usual East Asian fonts on Linux, Windows and macOS, which are tried first.
_USUAL_FILES = (
    *("notosanscjk", "sourcehansans", "msyh", "yugothr", "malgun", "hiragino sans", "applesdgothic"),
    *("arial unicode", "wqy", "droidsansfallback"),
)
_MAY_NOT_BE_EMBEDDED = 2  # of a font's fsType
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class Face(NamedTuple):
    """One font in a file on the user's machine."""

    path: str
    number: int  # within a collection

    @property
    def font(self) -> Any:
        """The font as fontTools reads it."""
        return _open_face(self)

    def get_glyph(self, char: str) -> str | None:
        """Return the name of a character's glyph, or None if the font lacks it."""
        return self.font.getBestCmap().get(ord(char))

    def measure_ems(self, text: str) -> float:
        """Return the width of a text, in multiples of the font size."""
        return sum(self.font["hmtx"][self.get_glyph(char)][0] for char in text) / self.font["head"].unitsPerEm


def parse_colour(colour: str) -> list[float]:
    """Return the red, green and blue of #RRGGBB, from 0 to 1."""
    return [int(colour[at : at + 2], 16) / 255 for at in (1, 3, 5)]


def find_bundled_font(name: str) -> Path:
    """Return the file of one of our fonts."""
    if name.startswith("Arimo"):
        return Path(__file__).with_name("font_files") / f"{name}.ttf"
    from matplotlib import get_data_path

    return Path(get_data_path(), "fonts", "ttf", f"{name}.ttf")


@cache
def load_bundled_font(name: str) -> Any:
    """Return one of our fonts, as ReportLab reads it."""
    from reportlab.pdfbase.ttfonts import TTFont

    return TTFont(f"clineval-{name}", str(find_bundled_font(name)))


def _has_char(bundled_font: str, char: str) -> bool:
    return ord(char) in load_bundled_font(bundled_font).face.charToGlyph


def split_by_font(fonts: tuple[str, ...], text: str) -> Iterator[tuple[str | Face, str]]:
    """Cut printable text into stretches, each with the first of `fonts` that has it, or an installed one."""
    if text.isascii():
        return iter([(fonts[0], text)])

    def choose_font(char: str) -> str | Face:
        return next((name for name in fonts if _has_char(name, char)), None) or _find_face(char) or fonts[-1]

    return ((font, "".join(chars)) for font, chars in groupby(text, choose_font))


def measure_ems(fonts: tuple[str, ...], text: str) -> float:
    """Return the width of a line of printable text, in multiples of the font size."""
    return _measure_ems(fonts, text, _NAMED_FONT.get())


@lru_cache(maxsize=1 << 16)
def _measure_ems(fonts: tuple[str, ...], text: str, named_font: str | None) -> float:
    """`named_font` keeps the cache of one font apart from another's, here and in `_make_printable`."""
    return sum(
        load_bundled_font(font).stringWidth(stretch, 1)
        if isinstance(font, str)
        else font.measure_ems(stretch)
        for font, stretch in split_by_font(fonts, text)
    )


# What can be printed.


def escape_controls(text: str) -> str:
    """Return text for outputs that use the viewer's own fonts: a control character becomes [U+0007]."""
    return _CONTROLS.sub(lambda match: _escape(match[0]), _normalise_spacing(text))


def make_printable(text: str) -> str:
    """Return text for the PDF and figures: a character that they lack becomes [U+05D0], never a box."""
    return text if text.isascii() and text.isprintable() else _make_printable(text, _NAMED_FONT.get())


@lru_cache(maxsize=1 << 14)
def _make_printable(text: str, named_font: str | None) -> str:
    composed = unicodedata.normalize("NFC", escape_controls(text))
    return "".join(char if char.isascii() or _is_printable(char) else _escape(char) for char in composed)


def can_be_printed(text: str) -> bool:
    """Return whether the PDF and figures can print a text without escaping any character."""
    return make_printable(text) == unicodedata.normalize("NFC", _normalise_spacing(text))


def _is_printable(char: str) -> bool:
    # Lines are set from left to right, so Arabic and Hebrew would come out backwards.
    if unicodedata.category(char).startswith("C") or unicodedata.bidirectional(char) in ("R", "AL"):
        return False
    return all(_has_char(name, char) for _, name in FIGURE_FONTS.values()) or _find_face(char) is not None


def _normalise_spacing(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\t", " ")


def _escape(char: str) -> str:
    return f"[U+{ord(char):04X}]"


# Fonts on the user's machine.


def check_font(name: str | None) -> None:
    """Raise `InputError` unless the option `font` is empty, an installed family or a usable file."""
    if name:
        _find_named_face(name)


@contextmanager
def use_font(name: str | None) -> Iterator[None]:
    """Prefer the font that the user named. Put this around all that measures or prints text."""
    token = _NAMED_FONT.set(name)
    try:
        yield
    finally:
        _NAMED_FONT.reset(token)


def _find_face(char: str) -> Face | None:
    """Find a font for an East Asian character. Other scripts join or reorder letters, which we cannot."""
    if unicodedata.east_asian_width(char) not in ("W", "F", "H"):
        return None
    name = _NAMED_FONT.get()
    if name and _find_named_face(name).get_glyph(char):
        return _find_named_face(name)
    return _search_installed_faces(char)


@cache
def _find_named_face(name: str) -> Face:
    if Path(name).is_file():
        faces = _read_faces(name)
        if not faces:
            raise InputError(
                f"{Path(name).name} is no TrueType or OpenType font that may be embedded.", option="font"
            )
        return min(faces.values())
    faces = {
        family: face for path in reversed(_list_font_files()) for family, face in _read_faces(path).items()
    }
    for family, face in faces.items():
        if family.casefold() == name.casefold():
            return face
    raise InputError(
        f'No font "{name}" is installed.{suggest_nearest(name, faces)} Give the name of a family, or a file.',
        option="font",
    )


@cache
def _search_installed_faces(char: str) -> Face | None:
    from matplotlib.ft2font import FT2Font

    for path in _list_font_files():
        faces = _read_faces(path)
        # FreeType says at once whether a file has the character, where fontTools would read its tables.
        if faces and FT2Font(path).get_char_index(ord(char)):
            # Of the regional faces in one file, that for simplified Chinese has the most characters.
            chinese = [family for family in faces if family.endswith("CJK SC")]
            face = faces[min(chinese, key=len)] if chinese else min(faces.values())
            if face.get_glyph(char):
                return face
    return None


@cache
def _list_font_files() -> list[str]:
    """Return the installed files: the usual fonts first, and of each its regular weight."""
    from matplotlib.font_manager import findSystemFonts

    def rank(path: str) -> tuple[int, bool, int, str]:
        name = Path(path).name.lower()
        usual = next((index for index, part in enumerate(_USUAL_FILES) if part in name), len(_USUAL_FILES))
        return usual, "regular" not in name, len(name), path

    return sorted((path for path in findSystemFonts() if "lastresort" not in path.lower()), key=rank)


@cache
def _read_faces(path: str) -> dict[str, Face]:
    """Return a file's faces that have outlines and may be embedded, by family; none if it is no font."""
    from fontTools.ttLib import TTCollection, TTFont, TTLibError

    with suppress(TTLibError, OSError, KeyError), Path(path).open("rb") as file:
        is_collection = path.lower().endswith((".ttc", ".otc"))
        fonts = TTCollection(file, lazy=True).fonts if is_collection else [TTFont(file, lazy=True)]
        return {
            font["name"].getBestFamilyName() or "": Face(path, number)
            for number, font in reversed(list(enumerate(fonts)))
            if ("glyf" in font or "CFF " in font) and font["OS/2"].fsType != _MAY_NOT_BE_EMBEDDED
        }
    return {}


@cache
def _open_face(face: Face) -> Any:
    from fontTools.ttLib import TTFont

    return TTFont(BytesIO(_read_file(face.path)), fontNumber=face.number, lazy=True)


@cache
def _read_file(path: str) -> bytes:
    return Path(path).read_bytes()


def build_truetype_subset(face: Face, characters: str) -> tuple[str, bytes]:
    """Return the name and the file of a TrueType font of these characters alone.

    Neither ReportLab nor matplotlib can embed the PostScript outlines that most East Asian fonts have.
    """
    from fontTools.fontBuilder import FontBuilder
    from fontTools.pens.cu2quPen import Cu2QuPen
    from fontTools.pens.recordingPen import DecomposingRecordingPen
    from fontTools.pens.ttGlyphPen import TTGlyphPen

    source = face.font
    postscript_name = "".join(filter(str.isalnum, source["name"].getDebugName(6) or "Font"))
    name = f"{postscript_name}-{hashlib.sha256(characters.encode()).hexdigest()[:10]}"
    outlines = source.getGlyphSet()
    glyph_names = {ord(character): f"u{ord(character):04X}" for character in characters}
    glyphs = {".notdef": TTGlyphPen(None).glyph()}
    metrics = {".notdef": (0, 0)}
    for code, glyph_name in glyph_names.items():
        source_name = face.get_glyph(chr(code))
        recording = DecomposingRecordingPen(outlines)
        outlines[source_name].draw(recording)
        pen = TTGlyphPen(None)
        recording.replay(Cu2QuPen(pen, max_err=1))
        glyphs[glyph_name] = pen.glyph()
        metrics[glyph_name] = source["hmtx"][source_name]

    builder = FontBuilder(source["head"].unitsPerEm, isTTF=True)
    builder.updateHead(created=3 * 10**9, modified=3 * 10**9)  # fixed, and late enough to draw no warning
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap(glyph_names)
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(metrics)
    builder.setupHorizontalHeader(ascent=source["hhea"].ascent, descent=source["hhea"].descent)
    builder.setupNameTable({"familyName": name, "styleName": "Regular", "psName": name})
    builder.setupOS2(fsType=0, usWeightClass=400)
    builder.setupPost()
    buffer = BytesIO()
    builder.save(buffer)
    return name, buffer.getvalue()
