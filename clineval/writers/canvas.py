"""A ReportLab canvas that gives the same bytes on every run, and a line of text on it."""

import hashlib
import io
from collections.abc import Iterable
from functools import cache, lru_cache

from reportlab import rl_config
from reportlab.pdfbase import pdfdoc, pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas

from clineval.report.figures.looks import channels
from clineval.report.fonts import bundled, stretches
from clineval.report.installed_fonts import Face
from clineval.version import __version__

rl_config.useA85 = 0  # streams stay binary, which is a fifth smaller and much quicker to write


class _Information(pdfdoc.PDFInfo):
    """No date, author or library: only what the file is, and what made it."""

    def format(self, document: pdfdoc.PDFDocument) -> bytes:
        entries = {"Title": self.title, "Creator": f"clineval {__version__}"}
        named = {key: pdfdoc.PDFString(text) for key, text in entries.items() if text}
        return pdfdoc.PDFDictionary(named).format(document)


def new_canvas(width: float, height: float, font: str) -> Canvas:
    return Canvas(
        None, (width, height), invariant=True, initialFontName=_registered(font), lang="en", pdfVersion=(1, 4)
    )


def finished(canvas: Canvas, title: str = "") -> bytes:
    canvas._doc.info = _Information()
    canvas._doc.info.title = title
    return canvas.getpdfdata()


@cache
def _registered(name: str) -> str:
    pdfmetrics.registerFont(bundled(name))
    return bundled(name).fontName


@cache
def _borrowed(face: Face, chars: str) -> str:
    """A TrueType font of these characters alone, since ReportLab cannot embed PostScript outlines."""
    from fontTools.fontBuilder import FontBuilder
    from fontTools.pens.cu2quPen import Cu2QuPen
    from fontTools.pens.recordingPen import DecomposingRecordingPen
    from fontTools.pens.ttGlyphPen import TTGlyphPen

    source, names = face.font, {ord(char): f"u{ord(char):04X}" for char in chars}
    outlines, glyphs, metrics = (
        source.getGlyphSet(),
        {".notdef": TTGlyphPen(None).glyph()},
        {".notdef": (0, 0)},
    )
    for code, name in names.items():
        recorded, pen = DecomposingRecordingPen(outlines), TTGlyphPen(None)
        outlines[face.glyph(chr(code))].draw(recorded)
        recorded.replay(Cu2QuPen(pen, max_err=1))
        glyphs[name], metrics[name] = pen.glyph(), source["hmtx"][face.glyph(chr(code))]
    own_name = "".join(filter(str.isalnum, source["name"].getDebugName(6) or "Font"))
    name = f"{own_name}-{hashlib.sha256(chars.encode()).hexdigest()[:10]}"
    font = FontBuilder(source["head"].unitsPerEm, isTTF=True)
    font.updateHead(created=0, modified=0)
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap(names)
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(metrics)
    font.setupHorizontalHeader(ascent=source["hhea"].ascent, descent=source["hhea"].descent)
    font.setupNameTable({"familyName": name, "styleName": "Regular", "psName": name})
    font.setupOS2(fsType=0)
    font.setupPost()
    font.save(file := io.BytesIO())
    pdfmetrics.registerFont(TTFont(name, io.BytesIO(file.getvalue())))
    return name


@lru_cache(maxsize=1 << 10)
def rgb(colour: str) -> str:
    return "{:.3f} {:.3f} {:.3f}".format(*channels(colour))


def set_in(
    canvas: Canvas,
    runs: Iterable[tuple[tuple[str, ...], str]],
    size: float,
    colour: str,
    x: float,
    y: float,
    direction: tuple[float, float] = (1, 0),
) -> None:
    """A line of printable text, each run with its fonts, from (x, y) along its baseline."""
    along, up = direction
    turned = f"{along:.4f} {up:.4f} {-up:.4f} {along:.4f}" if up else "1 0 0 1"
    parts = [f"BT {rgb(colour)} rg {turned} {x:.2f} {y:.2f} Tm"]
    for fonts, text in runs:
        for font, stretch in stretches(fonts, text):
            name = (
                _registered(font) if isinstance(font, str) else _borrowed(font, "".join(sorted(set(stretch))))
            )
            # ReportLab's text objects do the same, and spend most of a report's time on printing numbers.
            embedded = pdfmetrics.getFont(name)
            for subset, codes in embedded.splitString(stretch, canvas._doc):
                parts.append(
                    f"{embedded.getSubsetInternalName(subset, canvas._doc)} {size} Tf <{codes.hex()}> Tj"
                )
    canvas.addLiteral(" ".join([*parts, "ET"]))
