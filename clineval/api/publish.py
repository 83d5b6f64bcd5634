"""Results become an output folder. Each format's library is loaded only if that format is written."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from clineval.api.case_lists import list_differing_cases, list_locked_answers, list_wrong_calls
from clineval.api.documents import FILES, Documents
from clineval.api.progress import Progress
from clineval.core.options import Options
from clineval.inputs.records import TUNING_PATIENTS
from clineval.inputs.study import Study
from clineval.inputs.study_file import format_rerun_file
from clineval.privacy import through_the_gate
from clineval.questions.checklist.report import printed_answers
from clineval.questions.probabilities.analysis_curves import with_curves
from clineval.report.blocks import Block
from clineval.report.console.author import author_blocks, to_do_blocks, unprintable
from clineval.report.console.disclosure import disclosure_blocks
from clineval.report.installed_fonts import using_font
from clineval.report.manuscript.abstract import for_abstract
from clineval.report.report import Report
from clineval.report.sections import blocks_of
from clineval.results.finished import FinishedResults
from clineval.results.lock import LOCK_FILE, Lock
from clineval.results.published import Disclosure, PublishedResults
from clineval.writers.folder import check_folder, stage_output
from clineval.writers.lock import format_lock
from clineval.writers.record import FULL_OPTIONS, PRIVATE, build_record
from clineval.writers.results_csv import write_results
from clineval.writers.text import to_text

RESULTS, METHODS, ABSTRACT = "results.csv", "methods.txt", "abstract.txt"
UNWRAPPED = 100_000  # so that a paragraph pastes into a manuscript whole


class Written(NamedTuple):
    """What the author must be told of a report."""

    disclosure: Disclosure
    warning: str  # of text that could not be printed
    to_do: Sequence[Block]


def _inputs(study: Study) -> list[Path]:
    return [source.path for source in study.sources if source.path is not None]


def check_destination(folder: Path, study: Study, options: Options) -> None:
    """Refuse a folder that the report could not be written to, before any long computation."""
    names = [name for kind in options.formats for name in FILES.get(kind, ())]
    texts = [METHODS, ABSTRACT] if "text" in options.formats else []
    lock = [LOCK_FILE] if study.tuning and not study.lock else []
    check_folder(folder, [RESULTS, *names, *texts, *lock], _inputs(study))


def _new_lock(results: FinishedResults) -> Lock | None:
    return None if results.options.locked else results.lock


def _private_files(
    results: FinishedResults, published: PublishedResults, study: Study, written: Written, study_file: str
) -> dict[str, bytes]:
    from clineval.writers import keys
    from clineval.writers.excel import frame_to_xlsx, frames_to_xlsx

    disclosure = written.disclosure
    texts = {
        FULL_OPTIONS: study_file,
        "notes.txt": to_text(
            author_blocks(Report.of(results).without_nouns(), written.warning, written.to_do)
        )
        + "\n",
        "published.txt": to_text(disclosure_blocks(disclosure, in_full=True)) + "\n",
    }
    files = {name: text.encode(errors="replace") for name, text in texts.items()}
    if results.has_reference:
        models = dict.fromkeys(name for cohort in results.cohorts for name in cohort.models)
        files["errors.xlsx"] = frames_to_xlsx(
            {"Wrong calls": list_wrong_calls(study, models), **list_differing_cases(study, results)}
        )
    if readers := study.identities.readers:
        files[keys.READERS] = keys.build_people_key(readers, "Readers")
    if doctors := study.identities.doctors:
        files[keys.DOCTORS] = keys.build_people_key(doctors, "Doctors")
    if results.lock and results.is_locked:
        files["answers.xlsx"] = frame_to_xlsx(list_locked_answers(study, results.lock), "Answers")
    if (lock := _new_lock(results)) and study.patients_used:
        patients = study.patients_used.model_copy(update={"fingerprint": lock.made_on.fingerprint})
        files[TUNING_PATIENTS] = patients.model_dump_json().encode()
    # With placeholders the public file would fit no later table.
    if (lock := _new_lock(results)) and lock != published.lock:
        files[LOCK_FILE] = format_lock(lock).encode()
    if disclosure.withheld:
        files[keys.WITHHELD] = keys.build_placeholder_key(disclosure.withheld)
    return files


def _write_texts(report: Report, folder: Path) -> None:
    texts = {
        METHODS: to_text(list(blocks_of("methods", report)), UNWRAPPED),
        ABSTRACT: for_abstract(report),
    }
    for name, text in texts.items():
        (folder / name).write_text(text + "\n", encoding="utf-8", newline="\n")


def _write_public(
    published: PublishedResults, report: Report, documents: Documents, folder: Path, progress: Progress
) -> None:
    write_results(published.estimates.frame(), folder / RESULTS)
    if lock := _new_lock(published):
        (folder / LOCK_FILE).write_text(format_lock(lock), encoding="utf-8", newline="\n")
    if "text" in published.options.formats:
        _write_texts(report, folder)
    documents.write(folder, partial(progress, "Writing"))


def publish(
    results: FinishedResults, study: Study, folder: Path, progress: Progress, study_file: str = ""
) -> Written:
    """Only private/ is made from the study and its results. All else is made from what passed the gate.

    `study_file` is the text to keep there, where the inputs that were read are passing copies.
    """
    check_destination(folder, study, results.options)
    options = results.options.model_copy(update={"checklist": printed_answers(results)})
    published, disclosure = through_the_gate(replace(with_curves(results, study), options=options), study)
    progress("Writing", 0)
    with using_font(results.options.font):
        report = Report.of(published)
        documents = Documents(report)  # first, since its pixels are made meanwhile
        written = Written(disclosure, unprintable(report, disclosure), to_do_blocks(report))
        study_file = study_file or format_rerun_file(results.options, study, folder / PRIVATE)
        private = _private_files(results, published, study, written, study_file)
        with stage_output(folder, build_record(published), private, _inputs(study)) as staging:
            _write_public(published, report, documents, staging, progress)
            progress("Writing", 1)
    return written
