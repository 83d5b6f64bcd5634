"""Chinese, Japanese and Korean are printed in a font of the user's machine: the one named, or one found."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from clineval.core.errors import InputError, did_you_mean

NAMED_FONT: ContextVar[str | None] = ContextVar("named_font", default=None)

# Parts of the file names of the usual ones on Linux, Windows and macOS, which are tried first.
_USUAL = (
    *("notosanscjk", "sourcehansans", "msyh", "yugothr", "malgun", "hiragino sans", "applesdgothic"),
    *("arial unicode", "wqy", "droidsansfallback"),
)
_MAY_NOT_BE_EMBEDDED = 2  # of a font's fsType


class Face(NamedTuple):
    path: str
    number: int  # within a collection

    @property
    def font(self) -> Any:
        return _opened(self)

    def glyph(self, char: str) -> str | None:
        return self.font.getBestCmap().get(ord(char))

    def ems(self, text: str) -> float:
        return sum(self.font["hmtx"][self.glyph(char)][0] for char in text) / self.font["head"].unitsPerEm


@cache
def _opened(face: Face) -> Any:
    from io import BytesIO

    from fontTools.ttLib import TTFont

    return TTFont(BytesIO(_contents(face.path)), fontNumber=face.number, lazy=True)


@cache
def _contents(path: str) -> bytes:
    return Path(path).read_bytes()


@cache
def _families(path: str) -> dict[str, Face]:
    """The faces of a file that have outlines and may be embedded. A file that is no font has none."""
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
def _installed() -> list[str]:
    """The usual fonts first, and of each its regular weight."""
    from matplotlib.font_manager import findSystemFonts

    def order(path: str) -> tuple[int, bool, int, str]:
        name = Path(path).name.lower()
        usual = next((place for place, part in enumerate(_USUAL) if part in name), len(_USUAL))
        return usual, "regular" not in name, len(name), path

    return sorted((path for path in findSystemFonts() if "lastresort" not in path.lower()), key=order)


@cache
def _named(name: str) -> Face:
    if Path(name).is_file():
        if not (faces := _families(name)):
            raise InputError(
                f"{Path(name).name} is no TrueType or OpenType font that may be embedded.", option="font"
            )
        return min(faces.values())
    known = {family: face for path in reversed(_installed()) for family, face in _families(path).items()}
    for family, face in known.items():
        if family.casefold() == name.casefold():
            return face
    raise InputError(
        f'No font "{name}" is installed.{did_you_mean(name, known)} Give the name of a family, or a file.',
        option="font",
    )


@cache
def _found(char: str) -> Face | None:
    from matplotlib.ft2font import FT2Font

    for path in _installed():
        # FreeType says at once whether a file has the character, where fontTools would read its tables.
        if (faces := _families(path)) and FT2Font(path).get_char_index(ord(char)):
            # Of the regional faces in one file, that for simplified Chinese has the most characters.
            chinese = sorted((family for family in faces if family.endswith("CJK SC")), key=len)
            if (face := faces[chinese[0]] if chinese else min(faces.values())).glyph(char):
                return face
    return None


def face_with(char: str) -> Face | None:
    """Only for East Asian characters: other scripts join or reorder their letters, which we cannot."""
    if unicodedata.east_asian_width(char) not in ("W", "F", "H"):
        return None
    name = NAMED_FONT.get()
    return _named(name) if name and _named(name).glyph(char) else _found(char)


def check_font(name: str | None) -> None:
    if name:
        _named(name)


@contextmanager
def using_font(name: str | None) -> Iterator[None]:
    """Around all that measures or prints text."""
    token = NAMED_FONT.set(name)
    try:
        yield
    finally:
        NAMED_FONT.reset(token)
