"""Figures as files. Each is rendered once for each file type, however many writers ask.

A drawing must not change once it has been rendered.
"""

import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal
from weakref import WeakKeyDictionary

import matplotlib
import matplotlib.figure
from matplotlib.backends.backend_pdf import PdfPages
from pypdf import PageObject, PdfReader, PdfWriter
from pypdf.generic import DictionaryObject, NameObject

from clineval.document.blocks import Document, Figure
from clineval.document.fonts import FIGURE_RC

DPI = 300
PDF_HEADER = "%PDF-1.4"  # the first version with transparency

_images: WeakKeyDictionary[matplotlib.figure.Figure, dict[str, bytes]] = WeakKeyDictionary()
_pages: WeakKeyDictionary[matplotlib.figure.Figure, PageObject] = WeakKeyDictionary()


def write_figures(document: Document, folder: Path) -> None:
    """Write each figure as PDF, SVG and PNG, under a name such as Figure_S1_calibration."""
    labels = document.labels()
    figures = [block for block in document.blocks if isinstance(block, Figure)]
    for figure, page in zip(figures, pdf_pages(figures), strict=True):
        folder.mkdir(exist_ok=True)
        stem = f"{_file_safe(labels[figure.anchor])[:40]}_{_file_safe(figure.anchor)}"
        writer = PdfWriter()
        writer.pdf_header = PDF_HEADER
        writer.add_page(page)
        writer.write(folder / f"{stem}.pdf")
        (folder / f"{stem}.png").write_bytes(rendered(figure, "png"))
        (folder / f"{stem}.svg").write_bytes(rendered(figure, "svg"))


def rendered(figure: Figure, file_type: Literal["png", "svg"]) -> bytes:
    images = _images.setdefault(figure.drawing, {})
    if file_type not in images:
        buffer = io.BytesIO()
        _save(figure.drawing, buffer, format=file_type, metadata={"Date": None})
        images[file_type] = buffer.getvalue()
    return images[file_type]


def pdf_pages(figures: Sequence[Figure]) -> list[PageObject]:
    """A vector page for each figure. They are made together, as embedding a font is slower than drawing."""
    if missing := [figure.drawing for figure in figures if figure.drawing not in _pages]:
        buffer = io.BytesIO()
        with matplotlib.rc_context(FIGURE_RC), PdfPages(buffer) as pdf:
            for drawing in missing:
                _save(drawing, pdf, format="pdf")
        _pages.update(zip(missing, map(_without_others_images, PdfReader(buffer).pages), strict=True))
    return [_pages[figure.drawing] for figure in figures]


def _save(drawing: matplotlib.figure.Figure, target: Any, **settings: Any) -> None:
    with matplotlib.rc_context(FIGURE_RC):
        drawing.savefig(target, dpi=DPI, **settings)
        # The layout is settled: keeping it halves later saves and makes all the types alike.
        drawing.set_layout_engine(None)


def _without_others_images(page: Any) -> PageObject:
    """matplotlib gives every page the images and markers of all."""
    used = {name.decode() for name in re.findall(rb"(/[\w.+-]+)\s+Do\b", page["/Contents"].get_data())}
    resources = DictionaryObject(page["/Resources"])
    own = {name: item for name, item in page["/Resources"]["/XObject"].items() if name in used}
    resources[NameObject("/XObject")] = DictionaryObject(own)
    page[NameObject("/Resources")] = resources
    return page


def _file_safe(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]+", "_", text)
