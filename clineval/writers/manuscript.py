"""The folder for a paper's main text: one Word file, and each figure at two widths in three formats."""

from pathlib import Path

from clineval.report.figures.drawing import Drawing
from clineval.report.manuscript import Manuscript
from clineval.writers.figures.files import start_rendering, write_drawing
from clineval.writers.word import write_word


def _by_name(manuscript: Manuscript) -> dict[str, Drawing]:
    labels = manuscript.document.labels()
    drawings: dict[str, Drawing] = {}
    for figure in manuscript.document.figures:
        stem = labels[figure.anchor].replace(" ", "_")
        drawings |= {stem: figure.drawing, f"{stem}_one_column": manuscript.narrow[figure.anchor]}
    return drawings


def start_manuscript(manuscript: Manuscript) -> None:
    """Have its pixels made while other files are written."""
    start_rendering(each.drawing for each in manuscript.document.figures)
    start_rendering(_by_name(manuscript).values(), "tiff")


def write_manuscript(manuscript: Manuscript, folder: Path) -> None:
    folder.mkdir()
    write_word(manuscript.document, folder / "manuscript.docx")
    for stem, drawing in _by_name(manuscript).items():
        write_drawing(drawing, folder, stem, "tiff")
