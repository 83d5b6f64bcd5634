"""Results become an output folder. Each format's library is loaded only if that format is written."""

from pathlib import Path
from pkgutil import resolve_name

from clineval.analyses.run import with_curves
from clineval.api.progress import Progress
from clineval.api.wrong_calls import wrong_calls
from clineval.document.abstract import for_abstract
from clineval.document.build import build_document
from clineval.document.report import Report
from clineval.document.sections import blocks_of
from clineval.inputs.study import Study
from clineval.options import Format, Options
from clineval.results.finished import FinishedResults
from clineval.writers.folder import check_folder, output_folder
from clineval.writers.record import PRIVATE, new_record
from clineval.writers.results_csv import write_results
from clineval.writers.text import to_text

RESULTS, METHODS, ABSTRACT = "results.csv", "methods.txt", "abstract.txt"
UNWRAPPED = 100_000  # so that a paragraph pastes into a manuscript whole

# Each format's file, and the function that writes a document to it.
_DOCUMENTS: dict[Format, tuple[str, str]] = {
    "pdf": ("appendix.pdf", "clineval.writers.pdf:write_pdf"),
    "docx": ("appendix.docx", "clineval.writers.word:write_word"),
    "xlsx": ("tables.xlsx", "clineval.writers.excel:write_tables"),
    "figures": ("figures", "clineval.writers.figures:write_figures"),
}


def _inputs(study: Study) -> list[Path]:
    return [source.path for source in study.sources if source.path is not None]


def check_destination(folder: Path, study: Study, options: Options) -> None:
    """Refuse a folder that the report could not be written to, before any long computation."""
    names = [name for kind, (name, _) in _DOCUMENTS.items() if kind in options.formats and kind != "figures"]
    texts = [METHODS, ABSTRACT] if "text" in options.formats else []
    check_folder(folder, [RESULTS, *names, *texts], _inputs(study))


def _write_private(results: FinishedResults, study: Study, folder: Path) -> None:
    from clineval.writers.excel import write_sheet
    from clineval.writers.reader_key import write_key

    if results.has_reference:
        models = dict.fromkeys(name for cohort in results.cohorts for name in cohort.models)
        write_sheet(wrong_calls(study, models), folder / PRIVATE / "errors.xlsx", "Wrong calls")
    if readers := study.identities.readers:
        write_key(readers, folder)


def _write_texts(report: Report, folder: Path) -> None:
    texts = {METHODS: to_text(list(blocks_of("methods", report)), UNWRAPPED), ABSTRACT: for_abstract(report)}
    for name, text in texts.items():
        (folder / name).write_text(text + "\n", encoding="utf-8", newline="\n")


def publish(results: FinishedResults, study: Study, folder: Path, progress: Progress) -> None:
    """Only private/ is made from the study. All else is made from the results."""
    report, formats = Report.of(with_curves(results, study)), results.options.formats
    check_destination(folder, study, results.options)
    progress("Writing", 0)
    with output_folder(folder, new_record(results), _inputs(study)) as staging:
        write_results(results.estimates.frame(), staging / RESULTS)
        _write_private(results, study, staging)
        if "text" in formats:
            _write_texts(report, staging)
        if wanted := [each for kind, each in _DOCUMENTS.items() if kind in formats]:
            document = build_document(report)
            for done, (name, writer) in enumerate(wanted, 1):
                progress("Writing", done / (len(wanted) + 1))
                resolve_name(writer)(document, staging / name)
        progress("Writing", 1)
