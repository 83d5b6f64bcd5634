"""Figures as files. Each is rendered once for each file type, however many writers ask."""

import io
import re
from pathlib import Path
from typing import Literal
from weakref import WeakKeyDictionary

import matplotlib
import matplotlib.figure

from clineval.document.blocks import Document, Figure
from clineval.document.fonts import FIGURE_RC

FileType = Literal["pdf", "svg", "png"]
DPI = 300

# Dates would make two runs differ.
_METADATA: dict[FileType, dict[str, None]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}
_rendered: WeakKeyDictionary[matplotlib.figure.Figure, dict[FileType, bytes]] = WeakKeyDictionary()


def rendered(figure: Figure, file_type: FileType) -> bytes:
    """The figure as a file's content. Its drawing must not change after the first call."""
    files = _rendered.setdefault(figure.drawing, {})
    if file_type not in files:
        buffer = io.BytesIO()
        with matplotlib.rc_context(FIGURE_RC):
            figure.drawing.savefig(buffer, format=file_type, dpi=DPI, metadata=_METADATA[file_type])
            # The layout is settled: keeping it halves later saves and makes all the types alike.
            figure.drawing.set_layout_engine(None)
        files[file_type] = buffer.getvalue()
    return files[file_type]


def write_figures(document: Document, folder: Path) -> None:
    """Write each figure as PDF, SVG and PNG, under a name such as Figure_S1_calibration."""
    labels = document.labels()
    for figure in document.blocks:
        if isinstance(figure, Figure):
            folder.mkdir(exist_ok=True)
            stem = f"{_file_safe(labels[figure.anchor])[-40:]}_{_file_safe(figure.anchor)}"
            for file_type in _METADATA:
                (folder / f"{stem}.{file_type}").write_bytes(rendered(figure, file_type))


def _file_safe(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]+", "_", text)
