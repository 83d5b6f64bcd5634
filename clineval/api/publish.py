"""Write results to an output folder. Each format's library is loaded only if that format is written."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from clineval.api.case_lists import list_differing_cases, list_locked_answers, list_wrong_calls
from clineval.core.options import Options
from clineval.engine.run import Progress
from clineval.inputs.records import TUNING_PATIENTS
from clineval.inputs.study import Study
from clineval.inputs.study_file import format_rerun_file
from clineval.privacy import apply_gate
from clineval.questions.checklist.report import build_checklist_form, select_printed_answers
from clineval.questions.probabilities.analysis import add_deferred_curves
from clineval.questions.standard_methods.analysis import add_standard_results
from clineval.questions.standard_methods.results import VIEW, StandardResult
from clineval.report.blocks import Document
from clineval.report.build import build_document
from clineval.report.console import build_console_report
from clineval.report.console.author import (
    build_author_notes,
    build_disclosure,
    describe_unprintable_text,
    list_to_dos,
)
from clineval.report.console.guide import GUIDE, write_guide
from clineval.report.fonts import use_font
from clineval.report.manuscript import Manuscript, build_manuscript
from clineval.report.manuscript.abstract import write_abstract
from clineval.report.report import Report
from clineval.report.sections import build_section
from clineval.report.side_by_side import arrange_for_print
from clineval.results.estimates import Estimates
from clineval.results.finished import Disclosure, FinishedResults, PublishedResults
from clineval.results.lock import LOCK_FILE, Lock
from clineval.writers import outline
from clineval.writers.folder import check_folder, stage_output
from clineval.writers.lock import format_lock
from clineval.writers.record import FULL_OPTIONS, PRIVATE, build_record
from clineval.writers.results_csv import write_results
from clineval.writers.text import to_text

if TYPE_CHECKING:
    from clineval.writers.figure_files import DrawnCharts

RESULTS = "results.csv"
APPENDIX_PDF = "appendix.pdf"
_APPENDIX_WORD = "appendix.docx"
_WORKBOOK = "tables.xlsx"
_METHODS, _ABSTRACT = "methods.txt", "abstract.txt"
# For each typeset format, the files whose names are known before the results are.
_FILES = {"pdf": [APPENDIX_PDF], "docx": [_APPENDIX_WORD], "xlsx": [_WORKBOOK]}
_UNWRAPPED_WIDTH = 100_000  # so that a paragraph pastes into a manuscript whole


class Written(NamedTuple):
    """What the author must be told of a report that was written."""

    disclosure: Disclosure  # which of the user's text was published, and which withheld
    warning: str  # of text that could not be printed
    to_do: Sequence[str]  # in short
    names: Sequence[str] = ()  # of the files and folders outside private/


def publish(
    results: FinishedResults, study: Study, folder: Path, progress: Progress, study_file: str = ""
) -> Written:
    """Write the output folder, and return what the author must be told.

    Only private/ is made from the study and its results. All else is made from what passed the privacy gate.
    `study_file` is the text to keep in private/, for when the inputs that were read are temporary copies.
    """
    check_destination(folder, study, results.options)
    options = results.options.model_copy(update={"checklist": select_printed_answers(results)})
    results = add_standard_results(add_deferred_curves(results, study), study)
    published, disclosure = apply_gate(replace(results, options=options), study)
    progress("Writing", 0)
    with use_font(results.options.font):
        report = Report.from_results(published)
        documents = _DocumentWriter(report)  # first, since its figures become pixels meanwhile
        written = Written(
            disclosure,
            describe_unprintable_text(report, disclosure),
            list(list_to_dos(report, in_full=False)),
        )
        study_file = study_file or format_rerun_file(results.options, study, folder / PRIVATE)
        private = _build_private_files(results, report, study, written, study_file)
        with stage_output(folder, build_record(published), private, _list_input_paths(study)) as staging:
            _write_public(published, report, documents, staging, progress)
            names = [path.name for path in staging.iterdir()]
            (staging / GUIDE).write_text(write_guide(names), encoding="utf-8", newline="\n")
            progress("Writing", 1)
    return written._replace(names=names)


def check_destination(folder: Path, study: Study, options: Options) -> None:
    """Raise if the report could not be written to this folder. Call it before any long computation."""
    names = [name for kind in options.formats for name in _FILES.get(kind, ())]
    texts = [_METHODS, _ABSTRACT] if "text" in options.formats else []
    lock = [LOCK_FILE] if study.tuning and not study.lock else []
    check_folder(folder, [GUIDE, RESULTS, *names, *texts, *lock], _list_input_paths(study))


def _list_input_paths(study: Study) -> list[Path]:
    return [source.path for source in study.sources if source.path is not None]


def _get_new_lock(results: FinishedResults) -> Lock | None:
    """Return the lock if this run made it, and None if it was read from a file."""
    return None if results.options.locked else results.lock


def _build_private_files(
    results: FinishedResults, report: Report, study: Study, written: Written, study_file: str
) -> dict[str, bytes]:
    """Return the content of each file of private/, by its name. `report` is of the published results."""
    from clineval.writers import keys
    from clineval.writers.excel import frame_to_xlsx, frames_to_xlsx

    notes = build_author_notes(
        build_console_report(results), study.identities.readers, written.warning, list(list_to_dos(report))
    )
    texts = {
        FULL_OPTIONS: study_file,
        "notes.txt": to_text(notes) + "\n",
        "published.txt": to_text(build_disclosure(written.disclosure, in_full=True)) + "\n",
    }
    files = {name: text.encode(errors="replace") for name, text in texts.items()}
    if results.has_reference:
        models = dict.fromkeys(name for cohort in results.cohorts for name in cohort.models)
        sheets = {"Wrong calls": list_wrong_calls(study, models), **list_differing_cases(study, results)}
        files["errors.xlsx"] = frames_to_xlsx(sheets)
    if readers := study.identities.readers:
        files[keys.READERS] = keys.build_people_key(readers, "Readers")
    if doctors := study.identities.doctors:
        files[keys.DOCTORS] = keys.build_people_key(doctors, "Doctors")
    if results.lock and results.is_locked:
        files["answers.xlsx"] = frame_to_xlsx(list_locked_answers(study, results.lock), "Answers")
    lock = _get_new_lock(results)
    if lock and study.patients_used:
        patients = study.patients_used.model_copy(update={"fingerprint": lock.made_on.fingerprint})
        files[TUNING_PATIENTS] = patients.model_dump_json().encode()
    if lock and lock != report.results.lock:  # with placeholders, the public file would fit no later table
        files[LOCK_FILE] = format_lock(lock).encode()
    if written.disclosure.withheld:
        files[keys.WITHHELD] = keys.build_placeholder_key(written.disclosure.withheld)
    return files


def _write_public(
    published: PublishedResults,
    report: Report,
    documents: "_DocumentWriter",
    folder: Path,
    progress: Progress,
) -> None:
    standard = [
        row._replace(key=row.key._replace(view=VIEW)) for (row,) in published.get_outputs(StandardResult)
    ]
    write_results(
        Estimates([*published.estimates, *standard], published.metrics).to_frame(), folder / RESULTS
    )
    texts = {}
    if lock := _get_new_lock(published):
        texts[LOCK_FILE] = format_lock(lock)
    if "text" in published.options.formats:
        texts[_METHODS] = to_text(list(build_section("methods", report)), _UNWRAPPED_WIDTH) + "\n"
        texts[_ABSTRACT] = write_abstract(report) + "\n"
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8", newline="\n")
    documents.write(folder, partial(progress, "Writing"))


class _DocumentWriter:
    """The writer of a report's typeset files. Making one draws their figures, and starts on the pixels."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._formats = report.results.options.formats
        self._pdf_pages: dict[str, int] = {}  # by anchor, once the PDF is written
        if "docx" in self._formats or "figures" in self._formats:
            self._appendix_charts.start_rasterising(figure.chart for figure in self._appendix.figures)
        if "manuscript" in self._formats:
            self._manuscript_charts.start_rasterising(self._manuscript.charts.values(), "tiff")
            self._manuscript_charts.start_rasterising(
                figure.chart for figure in self._manuscript.document.figures
            )

    @cached_property
    def _appendix(self) -> Document:
        return build_document(self._report)

    @cached_property
    def _manuscript(self) -> Manuscript:
        return build_manuscript(self._report, self._appendix)

    @cached_property
    def _appendix_charts(self) -> "DrawnCharts":
        from clineval.writers.figure_files import draw_charts

        return draw_charts(self._appendix)

    @cached_property
    def _manuscript_charts(self) -> "DrawnCharts":
        from clineval.writers.figure_files import DrawnCharts

        return DrawnCharts(self._manuscript.charts.values())

    def write(self, folder: Path, progress: Callable[[float], None]) -> None:
        """Write each format that was asked for. Those that wait for pixels come last."""
        writers = {
            "pdf": self._write_pdf,
            "xlsx": self._write_workbook,
            "figures": self._write_figures,
            "docx": self._write_word,
            "manuscript": self._write_manuscript,
        }
        wanted = [write for kind, write in writers.items() if kind in self._formats]
        for step, write in enumerate(wanted, 1):
            progress(step / (len(wanted) + 1))
            write(folder)

    def _write_pdf(self, folder: Path) -> None:
        from clineval.writers.pdf import write_pdf

        self._pdf_pages = write_pdf(
            arrange_for_print(self._appendix), folder / APPENDIX_PDF, self._appendix_charts
        )

    def _write_workbook(self, folder: Path) -> None:
        from clineval.writers.excel import write_tables

        write_tables(self._appendix, folder / _WORKBOOK)

    def _write_word(self, folder: Path) -> None:
        from clineval.writers.word import write_word

        locations = outline.describe_locations(self._appendix)
        for anchor in locations.keys() & self._pdf_pages.keys():
            locations[anchor] += f", from p.\N{NO-BREAK SPACE}{self._pdf_pages[anchor]}"
        if form := build_checklist_form(self._report, locations):
            write_word(form, folder / "checklist.docx")
        write_word(arrange_for_print(self._appendix), folder / _APPENDIX_WORD, self._appendix_charts)

    def _write_figures(self, folder: Path) -> None:
        from clineval.writers.figure_files import write_figures

        write_figures(self._appendix, folder / "figures", self._appendix_charts)

    def _write_manuscript(self, folder: Path) -> None:
        from clineval.writers.word import write_manuscript

        write_manuscript(self._manuscript, folder / "manuscript", self._manuscript_charts)
