"""Results become an output folder."""

from collections.abc import Callable
from pathlib import Path

from tqdm import tqdm

from clineval.analyses.results import Results
from clineval.analyses.wrong_calls import wrong_calls
from clineval.document.blocks import Document
from clineval.document.build import abstract_sentence, build_document, methods_text
from clineval.inputs import public_options
from clineval.inputs.study import Study
from clineval.options import Format, Options
from clineval.writers.excel import write_sheet, write_tables
from clineval.writers.figures import write_figures
from clineval.writers.folder import PRIVATE, check_folder, output_folder
from clineval.writers.pdf import write_pdf
from clineval.writers.reader_key import write_key
from clineval.writers.record import new_record
from clineval.writers.results_csv import write_results
from clineval.writers.text import to_text
from clineval.writers.word import write_word

RESULTS = "results.csv"
UNWRAPPED = 100_000  # so that a paragraph pastes into a manuscript whole

_DOCUMENTS: dict[Format, tuple[str, Callable[[Document, Path], object]]] = {
    "pdf": ("appendix.pdf", write_pdf),
    "docx": ("appendix.docx", write_word),
    "xlsx": ("tables.xlsx", write_tables),
    "figures": ("figures", write_figures),
}
_TEXTS: dict[str, Callable[[Results], str]] = {
    "methods.txt": lambda results: to_text(methods_text(results), UNWRAPPED),
    "abstract.txt": abstract_sentence,
}


def _inputs(study: Study) -> list[Path]:
    return [source.path for source in study.sources if source.path is not None]


def check_destination(folder: Path, study: Study, options: Options) -> None:
    """Refuse a folder that the report could not be written to, before any long computation."""
    names = [name for kind, (name, _) in _DOCUMENTS.items() if kind in options.formats and kind != "figures"]
    check_folder(folder, [RESULTS, *names, *(_TEXTS if "text" in options.formats else ())], _inputs(study))


def _write_private(results: Results, folder: Path) -> None:
    if results.has_reference:
        write_sheet(wrong_calls(results), folder / PRIVATE / "errors.xlsx", "Wrong calls")
    if readers := results.study.identities.readers:
        write_key(readers, folder)


def publish(results: Results, folder: Path) -> None:
    study, options = results.study, results.options
    check_destination(folder, study, options)
    record = new_record(public_options(options, study), options.seed, study.sources)
    with output_folder(folder, record, _inputs(study)) as staging:
        write_results(results.estimates.frame(), staging / RESULTS)
        _write_private(results, staging)
        for name, text in _TEXTS.items() if "text" in options.formats else ():
            (staging / name).write_text(text(results) + "\n", encoding="utf-8", newline="\n")
        if wanted := [writer for kind, writer in _DOCUMENTS.items() if kind in options.formats]:
            with tqdm(wanted, desc="Writing", leave=False, disable=None) as progress:
                document = build_document(results)
                for name, write in progress:
                    write(document, staging / name)
