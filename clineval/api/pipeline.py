"""The one way through: read, analyse and, if asked, write. Every command and function runs this."""

import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from clineval.api.progress import Progress, shown
from clineval.api.publish import Written, check_destination, publish
from clineval.core.errors import InputError, InputWarning
from clineval.core.options import Options
from clineval.core.templates import load_template
from clineval.engine.run import analyse
from clineval.inputs.loading import load
from clineval.inputs.study import Study
from clineval.measures.catalogue import list_metrics
from clineval.report.build import check_layout
from clineval.results.finished import FinishedResults
from clineval.results.nouns import check_nouns

Reader = Callable[..., tuple[Study, Options]]


def completed(study: Study, options: Options) -> tuple[Study, Options]:
    """With what the template sets, and with the results of an earlier report."""
    options = load_template(options.template).completed(options)
    if options.require_pass and not options.pass_marks:
        raise InputError("require_pass needs pass marks to judge. Add pass_marks.", option="pass_marks")
    if options.earlier is not None:
        from clineval.api.earlier import with_earlier  # here: it loads the readers of workbooks

        study = with_earlier(study, options.earlier)
    return study, options


def check_for_writing(study: Study, options: Options) -> None:
    check_layout(options, list_metrics())
    check_nouns(options)


def run(
    table: Any,
    given: Mapping[str, Any],
    *,
    folder: Path | None = None,
    progress: Progress | None = None,
    read: Reader = load,
    on_published: Callable[[Written], object] = lambda written: None,
) -> tuple[FinishedResults, Study]:
    """All that can be checked is checked before the long computation. An exception in `progress` cancels."""
    with shown(progress) as tell:
        tell("Reading", 0)
        study, options = completed(*read(table, **given))
        check_for_writing(study, options)
        if folder is not None:
            check_destination(folder, study, options)
        tell("Reading", 1)
        results = analyse(study, options, tell)
        if folder is not None:
            on_published(publish(results, study, folder, tell))
    return results, study


def warn_of_doubts(results: FinishedResults) -> None:
    """For a function that users call, whose caller may never print the notes."""
    for note in results.reading.notes:
        if note.warning:
            warnings.warn(note.with_advice, InputWarning, stacklevel=3)
