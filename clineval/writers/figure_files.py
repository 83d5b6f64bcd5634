"""Paint a `Drawing` as PDF or SVG, turn the PDF into pixels, and write the figure files."""

import io
import os
import re
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, lru_cache
from itertools import groupby, pairwise
from math import cos, radians, sin
from pathlib import Path
from typing import Any, Literal, NamedTuple
from weakref import WeakKeyDictionary
from xml.sax.saxutils import escape

import numpy as np
from reportlab.pdfgen.canvas import Canvas

from clineval.report.blocks import Document
from clineval.report.figures.drawing import (
    WHITE,
    Box,
    Drawing,
    Fill,
    Label,
    Line,
    Plot,
    add_notice,
    channels,
    width,
)
from clineval.report.fonts import FIGURE_FONTS
from clineval.results.summaries import Points
from clineval.writers.canvas import PlacedText, create_canvas, draw_text

Pixels = Literal["png", "tiff"]

# Journals ask for 600 dpi where a figure has both lines and shading.
_SAVING: dict[Pixels, tuple[int, dict[str, Any]]] = {
    "png": (300, {"compress_level": 2}),
    "tiff": (600, {"compression": "tiff_lzw"}),
}

_pdfium = threading.Lock()  # only one thread at a time may be in it
_pdfs: WeakKeyDictionary[Drawing, bytes] = WeakKeyDictionary()
_images: WeakKeyDictionary[Drawing, dict[Pixels, Future[bytes]]] = WeakKeyDictionary()


@cache
def _get_thread_pool(process: int) -> ThreadPoolExecutor:
    """PDFium and Pillow leave Python free meanwhile. A forked process has lost its parent's threads."""
    return ThreadPoolExecutor(2, "clineval-pixels")


def _render_pdf(drawing: Drawing) -> bytes:
    if drawing not in _pdfs:
        _pdfs[drawing] = _to_pdf(add_notice(drawing))
    return _pdfs[drawing]


def _rasterise(pdf: bytes, kind: Pixels) -> bytes:
    import pypdfium2

    dpi, settings = _SAVING[kind]
    with _pdfium, pypdfium2.PdfDocument(pdf) as document:
        # Without the small allowance, rounding up would add a column of pixels.
        bitmap = document[0].render(scale=dpi / 72 - 1e-6, rev_byteorder=True)
        image = bitmap.to_pil()  # a copy, as Pillow shares no memory that is RGB
        bitmap.close()
    file = io.BytesIO()
    image.save(file, kind, dpi=(dpi, dpi), **settings)
    return file.getvalue()


def start_rendering(drawings: Iterable[Drawing], kind: Pixels = "png") -> None:
    """Start making the pixels in other threads, so that other files can be written meanwhile."""
    for drawing in drawings:
        images = _images.setdefault(drawing, {})
        if kind not in images:
            images[kind] = _get_thread_pool(os.getpid()).submit(_rasterise, _render_pdf(drawing), kind)


def render_pixels(drawing: Drawing, kind: Pixels = "png") -> bytes:
    """Return the drawing as a PNG or TIFF file. It is rendered once, however many writers ask."""
    start_rendering([drawing], kind)
    return _images[drawing][kind].result()


def write_drawing(drawing: Drawing, folder: Path, stem: str, kind: Pixels = "png") -> None:
    """Write the drawing as PDF, SVG and `kind`, in files named `stem`."""
    folder.mkdir(exist_ok=True)
    (folder / f"{stem}.pdf").write_bytes(_render_pdf(drawing))
    (folder / f"{stem}.svg").write_bytes(to_svg(add_notice(drawing)))
    (folder / f"{stem}.{kind}").write_bytes(render_pixels(drawing, kind))


def write_figures(document: Document, folder: Path) -> None:
    """Write each figure as PDF, SVG and PNG, under a name such as Figure_S1_calibration."""
    labels = document.collect_labels()
    for figure in document.figures:
        stem = f"{_make_file_safe(labels[figure.anchor])[:40]}_{_make_file_safe(figure.anchor)}"
        write_drawing(figure.drawing, folder, stem)


def _make_file_safe(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]+", "_", text)


# Lines, markers and fills as bare paths in points, which PDF and SVG both print.

_FINEST = 0.1  # points: steps that are smaller cannot be seen
_BENT_STEPS = 24
_TURN = np.linspace(0, 2 * np.pi, 20, endpoint=False)
# In sizes, about the centre, with y downward.
_MARKERS = {
    "o": 0.5 * np.column_stack([np.cos(_TURN), np.sin(_TURN)]),
    "s": np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)]),
    "^": np.array([(0, -0.55), (0.5, 0.4), (-0.5, 0.4)]),
    "D": np.array([(0, -0.7), (0.7, 0), (0, 0.7), (-0.7, 0)]),
}


class _VectorPath(NamedTuple):
    pieces: list[Points]  # each an array of (x, y). They are closed if there is a fill
    stroke: str | None
    fill: str | None = None
    thickness: float = 0.5
    dashes: tuple[float, ...] = ()
    opacity: float = 1.0


class _PathLayer(NamedTuple):
    paths: list[_VectorPath]
    clip: Box | None = None


def _build_layers(drawing: Drawing) -> list[_PathLayer]:
    """From the lowest up. The labels go on top of them all."""
    marks = [mark for kind in (Fill, Line) for mark in drawing.marks if isinstance(mark, kind)]
    return [
        _PathLayer([path for mark in marks for path in _build_paths(mark, None)]),
        *(
            _PathLayer(
                [path for mark in plot.marks for path in _build_paths(mark, plot)],
                Box(*(72 * inches for inches in plot.box)),
            )
            for plot in drawing.plots
        ),
    ]


def _to_points(points: Any, plot: Plot | None) -> Points:
    points = np.asarray(points, dtype=float).reshape(-1, 2)
    if plot is None:
        return 72 * points
    box, x, y = plot.box, plot.x.share(points[:, 0]), plot.y.share(points[:, 1])
    # Far outside the plot, a line only has to leave in about the right direction.
    return 72 * np.column_stack([box.left + x * box.width, box.bottom - np.clip(y, -20, 20) * box.height])


def _build_paths(mark: Any, plot: Plot | None) -> Iterator[_VectorPath]:
    if isinstance(mark, Fill):
        for colour, alike in groupby(zip(mark.colours, mark.outlines, strict=True), lambda pair: pair[0]):
            outlines = [_keep_finite(_to_points(outline, plot)) for _, outline in alike]
            yield _VectorPath(
                [outline for outline in outlines if len(outline) > 2], None, colour, opacity=mark.opacity
            )
        return
    look, points = mark.look, np.column_stack([mark.x, mark.y]).astype(float)
    if look.dashes is not None and len(points) > 1:
        pieces = _split_at_gaps(
            _to_points(subdivide_slopes(points) if plot and plot.x.knee else points, plot)
        )
        dashes = tuple(dash * look.thickness for dash in look.dashes)
        yield _VectorPath(pieces, look.colour, None, look.thickness, dashes)
    if look.marker:
        markers = [
            centre + look.size * _MARKERS[look.marker] for centre in _keep_finite(_to_points(points, plot))
        ]
        yield _VectorPath(markers, look.colour, WHITE if look.hollow else look.colour)


def _keep_finite(points: Points) -> Points:
    return points[np.isfinite(points).all(axis=1)]


def subdivide_slopes(points: Points) -> Points:
    """Return the points with more along each sloping stretch, which on a logarithmic axis is a curve."""
    slopes = np.nan_to_num(np.diff(points, axis=0)).all(axis=1)
    between = np.flatnonzero(slopes)[:, None] + np.geomspace(1e-3, 1, _BENT_STEPS)[:-1]
    at = np.sort(np.r_[np.arange(len(points)), between.ravel()])
    before, share = at.astype(int), (at % 1)[:, None]
    after = np.where(at % 1, before + 1, before)
    return points[before] + share * (points[after] - points[before])


def _split_at_gaps(points: Points) -> list[Points]:
    """The stretches between NaNs, without the points that the eye could not tell from the one before."""
    moves = np.diff(np.round(points / _FINEST), axis=0, prepend=np.nan).any(axis=1)
    points = points[moves]
    is_gap = ~np.isfinite(points).all(axis=1)
    ends = [-1, *np.flatnonzero(is_gap).tolist(), len(points)]
    return [points[start + 1 : end] for start, end in pairwise(ends) if end - start > 2]


def _format_piece(piece: Points, first: str, rest: str) -> str:
    """A piece as text, by patterns that each take an x and a y."""
    return (first + rest * (len(piece) - 1)) % tuple(piece.ravel().tolist())


# PDF.

_BEFORE_ANCHOR = {"left": 0, "center": 0.5, "right": 1}


def _to_pdf(drawing: Drawing) -> bytes:
    canvas = create_canvas(72 * drawing.width, 72 * drawing.height, FIGURE_FONTS[False][0])
    paint_on_canvas(canvas, drawing, 0, 72 * drawing.height)
    canvas.showPage()
    return canvas.getpdfdata()


def paint_on_canvas(canvas: Canvas, drawing: Drawing, left: float, top: float) -> None:
    """Paint a drawing as vectors and real text, with its top left corner at this point of the page."""
    canvas.saveState()
    canvas.transform(1, 0, 0, -1, left, top)
    canvas.setLineJoin(1)
    for paths, clip in _build_layers(drawing):
        canvas.saveState()
        if clip:
            canvas.addLiteral("{:.2f} {:.2f} {:.2f} {:.2f} re W n".format(*clip))
        for path in paths:
            _paint_path(canvas, path)
        canvas.restoreState()
    canvas.restoreState()
    _paint_labels(canvas, drawing.labels, left, top)


def _paint_path(canvas: Canvas, path: _VectorPath) -> None:
    """Written as PDF's own operators, since ReportLab's paths take ten times as long."""
    if not path.pieces:
        return
    canvas.setFillAlpha(path.opacity)
    parts = [f"{_format_rgb(path.fill)} rg"] if path.fill else []
    if path.stroke:
        dashes = " ".join(f"{dash:.2f}" for dash in path.dashes)
        parts.append(f"{_format_rgb(path.stroke)} RG {path.thickness} w [{dashes}] 0 d")
    ending = "S"
    if path.fill:
        ending = "b" if path.stroke else "f"
    parts += (_format_piece(piece, "%.2f %.2f m ", "%.2f %.2f l ") + ending for piece in path.pieces)
    canvas.addLiteral("\n".join(parts))


def _paint_labels(canvas: Canvas, labels: list[Label], left: float, top: float) -> None:
    lines = []
    for label in labels:
        along, up = cos(radians(label.angle)), sin(radians(label.angle))
        back = width(label.text, label.size, label.bold) * _BEFORE_ANCHOR[label.align]
        x, y = left + 72 * (label.x - back * along), top - 72 * (label.y + back * up)
        runs = [(FIGURE_FONTS[label.bold], label.text)]
        lines.append(PlacedText(runs, label.size, label.colour, x, y, (along, up)))
    canvas.saveState()
    draw_text(canvas, lines)
    canvas.restoreState()


@lru_cache(maxsize=1024)
def _format_rgb(colour: str) -> str:
    return "{:.3f} {:.3f} {:.3f}".format(*channels(colour))


# SVG.

_SVG_ANCHORS = {"left": "start", "center": "middle", "right": "end"}


def to_svg(drawing: Drawing) -> bytes:
    """Return the drawing as SVG, whose text stays text, so that it can be edited."""
    page_width, page_height = f"{72 * drawing.width:.2f}", f"{72 * drawing.height:.2f}"
    lines = [
        '<?xml version="1.0" encoding="utf-8"?>',
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{page_width}pt" height="{page_height}pt" '
        f'viewBox="0 0 {page_width} {page_height}" stroke-linejoin="round" xml:space="preserve" '
        "font-family=\"'DejaVu Sans', Arial, sans-serif\">",
        f'<rect width="{page_width}" height="{page_height}" fill="#FFFFFF"/>',
    ]
    for number, (paths, clip) in enumerate(_build_layers(drawing)):
        if clip:
            box = '<rect x="{:.2f}" y="{:.2f}" width="{:.2f}" height="{:.2f}"/>'.format(*clip)
            lines.append(f'<clipPath id="plot{number}">{box}</clipPath>')
        opening = f'<g clip-path="url(#plot{number})">' if clip else "<g>"
        lines += [opening, *(_format_svg_path(path) for path in paths if path.pieces), "</g>"]
    return "\n".join([*lines, *map(_format_svg_text, drawing.labels), "</svg>\n"]).encode()


def _format_svg_path(path: _VectorPath) -> str:
    ending = "Z" if path.fill else ""
    steps = "".join(_format_piece(piece, "M%.2f %.2f", "L%.2f %.2f") + ending for piece in path.pieces)
    look = {
        "fill": path.fill or "none",
        "fill-opacity": path.opacity < 1 and path.opacity,
        "stroke": path.stroke,
        "stroke-width": path.stroke and path.thickness,
        "stroke-dasharray": " ".join(f"{dash:.2f}" for dash in path.dashes),
    }
    attributes = " ".join(f'{name}="{value}"' for name, value in look.items() if value)
    return f'<path d="{steps}" {attributes}/>'


def _format_svg_text(label: Label) -> str:
    x, y = f"{72 * label.x:.2f}", f"{72 * label.y:.2f}"
    bold = ' font-weight="bold"' if label.bold else ""
    turned = f' transform="rotate({-label.angle} {x} {y})"' if label.angle else ""
    return (
        f'<text x="{x}" y="{y}" font-size="{label.size}" fill="{label.colour}" '
        f'text-anchor="{_SVG_ANCHORS[label.align]}"{bold}{turned}>{escape(label.text)}</text>'
    )
