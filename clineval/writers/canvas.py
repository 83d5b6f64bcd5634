"""Our use of ReportLab: a canvas that gives the same bytes on every run, its fonts, and text on it."""

import io
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from reportlab.pdfbase import pdfdoc, pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas

from clineval.report.fonts import Face, build_truetype_subset, load_bundled_font, parse_colour, split_by_font
from clineval.version import __version__


class PlacedText(NamedTuple):
    """A line of printable text whose baseline starts at (x, y), in points."""

    runs: Sequence[tuple[tuple[str, ...], str]]  # the fonts to try in turn, and the text to set in them
    size: float
    colour: str
    x: float
    y: float


class _BareMetadata(pdfdoc.PDFInfo):
    """PDF metadata with only a title and our version: no date, author or library."""

    def format(self, document: pdfdoc.PDFDocument) -> bytes:
        """Return the metadata as a PDF dictionary."""
        entries = {"Title": self.title, "Creator": f"clineval {__version__}"}
        strings = {key: pdfdoc.PDFString(text) for key, text in entries.items() if text}
        return pdfdoc.PDFDictionary(strings).format(document)


def create_canvas(width: float, height: float, font: str, title: str = "") -> Canvas:
    """Return a canvas of this size in points, whose `getpdfdata` gives the same bytes on every run.

    `font` is the bundled font to start with. ReportLab's own default, Helvetica, would not be embedded.
    """
    canvas = Canvas(
        None,
        (width, height),
        invariant=True,
        initialFontName=_register_bundled_font(font),
        lang="en",
        pdfVersion=(1, 4),
        pageCompression=False,  # the filter below compresses instead
    )
    # Our only use of a private name of ReportLab, for two things that Canvas has no method for. It always
    # writes dates. And it wraps compressed pages in ASCII85, which makes them a quarter larger and much
    # slower to write, unless that is turned off in rl_config for everything in the user's process.
    document = canvas._doc
    document.info = _BareMetadata()
    document.info.title = title
    document.defaultStreamFilters = [pdfdoc.PDFZCompress]
    return canvas


def draw_text(canvas: Canvas, lines: Sequence[PlacedText]) -> None:
    """Draw lines of text, embedding the fonts that they need.

    Pass many lines at once. ReportLab is slow at printing numbers, so a font or a colour is set only where
    it changes.
    """
    if not lines:
        return
    text_object = canvas.beginText()
    current_font = None
    current_colour = None
    for line in lines:
        if line.colour != current_colour:
            current_colour = line.colour
            text_object.setFillColorRGB(*(round(channel, 3) for channel in parse_colour(line.colour)))
        text_object.setTextOrigin(round(line.x, 2), round(line.y, 2))
        for fonts, text in line.runs:
            for font, stretch in split_by_font(fonts, text):
                sized_font = (_register_font(font, stretch), line.size)
                if sized_font != current_font:
                    current_font = sized_font
                    text_object.setFont(*sized_font)
                text_object.textOut(stretch)
    canvas.drawText(text_object)


def _register_font(font: str | Face, text: str) -> str:
    """Register a bundled or an installed font for this text, and return ReportLab's name for it."""
    if isinstance(font, str):
        return _register_bundled_font(font)
    return _register_installed_font(font, "".join(sorted(set(text))))


@cache
def _register_bundled_font(name: str) -> str:
    pdfmetrics.registerFont(load_bundled_font(name))
    return load_bundled_font(name).fontName


@cache
def _register_installed_font(face: Face, characters: str) -> str:
    name, font = build_truetype_subset(face, characters)
    pdfmetrics.registerFont(TTFont(name, io.BytesIO(font)))
    return name
