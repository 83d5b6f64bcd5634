"""Give matplotlib the reports' font, and each text the further fonts that its letters need."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from matplotlib.font_manager import FontEntry, fontManager
from matplotlib.text import Text

from clineval.report.fonts import FIGURE_FONTS, Face, build_truetype_subset, find_bundled_font, split_by_font

_BROADEST = "DejaVu Sans"  # it comes with matplotlib


@contextmanager
def use_bundled_arial() -> Iterator[None]:
    """Let "Arial" mean our font with its metrics. An SVG file then asks its viewer for a font that it has."""
    ours = [
        FontEntry(str(find_bundled_font(name)), name="Arial", weight=700 if bold else 400, size="scalable")
        for bold, (name, _) in FIGURE_FONTS.items()
    ]
    fontManager.ttflist[:0] = ours
    try:
        yield
    finally:
        del fontManager.ttflist[: len(ours)]


def add_fallback_fonts(texts: Iterable[Text]) -> None:
    """Let texts that are not ASCII fall back on DejaVu Sans, and then on the machine's East Asian fonts."""
    texts = [text for text in texts if not text.get_text().isascii()]
    characters: defaultdict[Face, set[str]] = defaultdict(set)
    for text in texts:
        for font, stretch in split_by_font(("DejaVuSans",), text.get_text()):
            if isinstance(font, Face):
                characters[font].update(stretch)
    families = [_register_subset(face, "".join(sorted(used))) for face, used in characters.items()]
    for text in texts:
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), _BROADEST, *families])))


@cache
def _get_folder(parent: str) -> TemporaryDirectory[str]:
    """Return a folder that lasts as long as the process, since a user may save a figure at any time."""
    return TemporaryDirectory(prefix="clineval-fonts-", dir=parent, ignore_cleanup_errors=True)


def _register_subset(face: Face, characters: str) -> str:
    """Make these characters a TrueType font for matplotlib, which cannot embed others as editable text."""
    name, font = build_truetype_subset(face, characters)
    path = Path(_get_folder(gettempdir()).name, f"{hashlib.sha256(font).hexdigest()}.ttf")
    if not path.exists():
        path.parent.mkdir(exist_ok=True)  # a long session may outlast its temporary files
        path.write_bytes(font)
        fontManager.ttflist[:] = [entry for entry in fontManager.ttflist if entry.name != name]
        fontManager.addfont(path)
    return name
