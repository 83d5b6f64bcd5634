"""Figures as files. Each is rendered once, however many writers ask."""

import io
import os
import re
import threading
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, Literal
from weakref import WeakKeyDictionary

import pypdfium2

from clineval.report.blocks import Document
from clineval.report.figures.assembly import with_notice
from clineval.report.figures.drawing import Drawing
from clineval.writers.figures.pdf import as_pdf
from clineval.writers.figures.svg import as_svg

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
def _painters(process: int) -> ThreadPoolExecutor:
    """PDFium and Pillow leave Python free meanwhile. A forked process has lost its parent's threads."""
    return ThreadPoolExecutor(2, "clineval-pixels")


def _pdf(drawing: Drawing) -> bytes:
    if drawing not in _pdfs:
        _pdfs[drawing] = as_pdf(with_notice(drawing))
    return _pdfs[drawing]


def _pixels(pdf: bytes, kind: Pixels) -> bytes:
    dpi, settings = _SAVING[kind]
    with _pdfium, pypdfium2.PdfDocument(pdf) as document:
        # Without the small allowance, rounding up would add a column of pixels.
        bitmap = document[0].render(scale=dpi / 72 - 1e-6, rev_byteorder=True)
        image = bitmap.to_pil()  # a copy, as Pillow shares no memory that is RGB
        bitmap.close()
    image.save(file := io.BytesIO(), kind, dpi=(dpi, dpi), **settings)
    return file.getvalue()


def start_rendering(drawings: Iterable[Drawing], kind: Pixels = "png") -> None:
    """Have the pixels made while other files are written."""
    for drawing in drawings:
        if kind not in (images := _images.setdefault(drawing, {})):
            images[kind] = _painters(os.getpid()).submit(_pixels, _pdf(drawing), kind)


def rendered(drawing: Drawing, kind: Pixels = "png") -> bytes:
    start_rendering([drawing], kind)
    return _images[drawing][kind].result()


def write_drawing(drawing: Drawing, folder: Path, stem: str, kind: Pixels = "png") -> None:
    folder.mkdir(exist_ok=True)
    (folder / f"{stem}.pdf").write_bytes(_pdf(drawing))
    (folder / f"{stem}.svg").write_bytes(as_svg(with_notice(drawing)))
    (folder / f"{stem}.{kind}").write_bytes(rendered(drawing, kind))


def write_figures(document: Document, folder: Path) -> None:
    """Write each figure as PDF, SVG and PNG, under a name such as Figure_S1_calibration."""
    labels = document.labels()
    for figure in document.figures:
        stem = f"{_file_safe(labels[figure.anchor])[:40]}_{_file_safe(figure.anchor)}"
        write_drawing(figure.drawing, folder, stem)


def _file_safe(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]+", "_", text)
