"""The output folder as two downloads: what may be sent, and private/."""

from dataclasses import dataclass
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from clineval.api.progress import Progress
from clineval.api.publish import Written, publish
from clineval.inputs.study import Study
from clineval.results.finished import FinishedResults
from clineval.writers.record import PRIVATE

FOR_THE_JOURNAL, NOT_TO_SEND = "for-the-journal.zip", "PRIVATE-do-not-send.zip"


@dataclass(frozen=True)
class Package:
    folder: Path  # with both archives
    report: Path  # the output folder
    names: dict[str, list[str]]  # of the files in each archive
    written: Written


def write_package(
    results: FinishedResults, study: Study, study_file: str, folder: Path, progress: Progress
) -> Package:
    report = folder / "report"
    written = publish(results, study, report, progress, study_file)
    names: dict[str, list[str]] = {FOR_THE_JOURNAL: [], NOT_TO_SEND: []}
    for path in sorted(each.relative_to(report) for each in report.rglob("*") if each.is_file()):
        if not path.name.startswith("."):
            names[NOT_TO_SEND if path.parts[0] == PRIVATE else FOR_THE_JOURNAL].append(path.as_posix())
    for archive, own in names.items():
        with ZipFile(folder / archive, "w", ZIP_DEFLATED, compresslevel=1) as zipped:
            for name in own:
                zipped.write(report / name, name)
    return Package(folder, report, names, written)
