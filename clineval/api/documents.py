"""The typeset files of a report. Each format's library is loaded only if that format is written."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from clineval.core.general_options import Format
from clineval.questions.checklist.report import whole_form
from clineval.report.blocks import Document
from clineval.report.build import build_document
from clineval.report.manuscript import Manuscript, build_manuscript
from clineval.report.report import Report
from clineval.writers import outline

APPENDIX_PDF, APPENDIX_WORD, CHECKLIST, WORKBOOK = (
    "appendix.pdf",
    "appendix.docx",
    "checklist.docx",
    "tables.xlsx",
)
# Those whose names are known before the results are.
FILES: dict[Format, tuple[str, ...]] = {"pdf": (APPENDIX_PDF,), "docx": (APPENDIX_WORD,), "xlsx": (WORKBOOK,)}


class Documents:
    def __init__(self, report: Report) -> None:
        self._report, self._formats = report, report.results.options.formats
        self._pages: dict[str, int] = {}
        if {"docx", "figures"} & set(self._formats):
            from clineval.writers.figure_files import start_rendering

            start_rendering(each.drawing for each in self._appendix.figures)
        if "manuscript" in self._formats:
            from clineval.writers.word import start_rendering_manuscript

            start_rendering_manuscript(self._manuscript)

    @cached_property
    def _appendix(self) -> Document:
        return build_document(self._report)

    @cached_property
    def _manuscript(self) -> Manuscript:
        return build_manuscript(self._report, self._appendix)

    def write(self, folder: Path, progress: Callable[[float], None]) -> None:
        """Those that wait for pixels come last."""
        writers = {
            "pdf": self._pdf,
            "xlsx": self._workbook,
            "docx": self._word,
            "figures": self._figures,
            "manuscript": self._main_text,
        }
        wanted = [write for kind, write in writers.items() if kind in self._formats]
        for done, write in enumerate(wanted, 1):
            progress(done / (len(wanted) + 1))
            write(folder)

    def _pdf(self, folder: Path) -> None:
        from clineval.writers.pdf import write_pdf

        self._pages = write_pdf(self._appendix, folder / APPENDIX_PDF)

    def _workbook(self, folder: Path) -> None:
        from clineval.writers.excel import write_tables

        write_tables(self._appendix, folder / WORKBOOK)

    def _word(self, folder: Path) -> None:
        from clineval.writers.word import write_word

        places = {
            anchor: f"{place}, from p.\N{NO-BREAK SPACE}{self._pages[anchor]}"
            if anchor in self._pages
            else place
            for anchor, place in outline.describe_locations(self._appendix).items()
        }
        if form := whole_form(self._report, places):
            write_word(form, folder / CHECKLIST)
        write_word(self._appendix, folder / APPENDIX_WORD)

    def _figures(self, folder: Path) -> None:
        from clineval.writers.figure_files import write_figures

        write_figures(self._appendix, folder / "figures")

    def _main_text(self, folder: Path) -> None:
        from clineval.writers.word import write_manuscript

        write_manuscript(self._manuscript, folder / "manuscript")
