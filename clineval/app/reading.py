"""Read a draft's files as far as possible: into a study, or else into problems that the page can show."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import to_jsonable_python

from clineval.api.pipeline import apply_template
from clineval.core.errors import TOO_LITTLE_MEMORY, InputError, Problem
from clineval.core.options import Options
from clineval.inputs.loading import read_study
from clineval.inputs.log import Log
from clineval.inputs.starter import collect_options_to_write, suggest_options
from clineval.inputs.study import Study
from clineval.results.reading import Note


@dataclass(eq=False)
class DraftReading:
    """The outcome of reading a draft. With problems it has no study, but `log` has what was read so far."""

    log: Log = field(default_factory=Log)
    recognised: dict[str, Any] = field(default_factory=dict)  # options that the user did not state
    options_to_save: dict[str, Any] = field(default_factory=dict)  # the same, as a study file may state them
    study: Study | None = None
    options: Options | None = None
    notes: tuple[Note, ...] = ()
    problems: tuple[Problem, ...] = ()

    @property
    def options_so_far(self) -> Options:
        """The stated and the recognised options, also where the reading stopped half way."""
        return self.log.given.model_copy(update=self.log.chosen)


def read_draft(given: Mapping[str, Any], earlier: DraftReading, *, is_from_study_file: bool) -> DraftReading:
    """Read the study that the options describe, and return the outcome. Errors become its `problems`.

    Without a study file, the table is read as `init` reads it, and then once more with the very options that
    will be saved. Files that were parsed for the `earlier` reading are not parsed again.
    """
    cell_cache = earlier.log.cells or {}
    reading = DraftReading(Log(cells=cell_cache))
    table = given["table"]
    stated = {name: value for name, value in given.items() if name != "table"}
    suggestions: dict[str, Any] = {}
    try:
        try:
            study, options = read_study(table, dict(stated), reading.log)
            if not is_from_study_file:
                suggestions = suggest_options(reading.log)
            if suggestions:
                reading.log = Log(cells=cell_cache)
                study, options = read_study(table, stated | suggestions, reading.log)
        finally:
            reading.log.chosen |= suggestions
            _record_recognised_options(reading, stated)
        reading.notes = study.all_notes
        if reading.options_to_save and not is_from_study_file:
            study, options = read_study(table, stated | reading.options_to_save, Log(cells=cell_cache))
        reading.study, reading.options = apply_template(study, options)
    except Exception as error:
        reading.problems = explain_error(error)
    hashes_in_use = {source.sha256 for source in reading.log.sources}
    reading.log.cells = {digest: cells for digest, cells in cell_cache.items() if digest in hashes_in_use}
    return reading


def _record_recognised_options(reading: DraftReading, stated: dict[str, Any]) -> None:
    chosen = reading.log.chosen
    reading.recognised = to_jsonable_python(chosen, exclude_none=True)
    with suppress(InputError):  # a reading that stopped half way may have left them at odds
        values = collect_options_to_write(dict(stated), reading.log)
        reading.options_to_save = {name: value for name, value in values.items() if name in chosen}
    reading.recognised |= reading.options_to_save


def explain_error(error: Exception) -> tuple[Problem, ...]:
    """Return any error as problems to show, so that even a bug leaves a page that works. A bug is logged."""
    if isinstance(error, InputError):
        return error.problems
    if isinstance(error, MemoryError):
        return (Problem(TOO_LITTLE_MEMORY),)
    logging.getLogger("clineval").error("The page met a fault in clineval.", exc_info=error)
    message = (
        f"clineval failed here, through a fault of its own ({type(error).__name__}). Your work is kept, and "
        "Undo goes back a step. The window in which you started clineval has the details."
    )
    return (Problem(message),)
