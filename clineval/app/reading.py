"""A draft's files, read as far as they can be: the study, or else the problems and their rows."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import to_jsonable_python

from clineval.api.pipeline import completed
from clineval.errors import TOO_LITTLE_MEMORY, InputError, Problem
from clineval.inputs.loading import read_study
from clineval.inputs.log import Log
from clineval.inputs.starter import suggested, to_be_written
from clineval.inputs.study import Study
from clineval.options import Options
from clineval.results.reading import Note


@dataclass(eq=False)
class Reading:
    log: Log = field(default_factory=Log)
    recognised: dict[str, Any] = field(default_factory=dict)  # options that the user did not state
    to_save: dict[str, Any] = field(default_factory=dict)  # the same, as a study file may state them
    study: Study | None = None
    options: Options | None = None
    notes: tuple[Note, ...] = ()
    problems: tuple[Problem, ...] = ()

    @property
    def in_force(self) -> Options:
        """What was stated and recognised, also where the reading stopped half way."""
        return self.log.given.model_copy(update=self.log.chosen)


def problems_of(error: Exception) -> tuple[Problem, ...]:
    """A fault of ours must leave a page that works, too."""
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


def _read(given: Mapping[str, Any], log: Log) -> tuple[Study, Options]:
    return read_study(given["table"], {name: value for name, value in given.items() if name != "table"}, log)


def read(given: Mapping[str, Any], earlier: Reading, *, is_study_file: bool) -> Reading:
    """A table is read as `init` reads it, and is analysed from the very options that will be saved."""
    cells = earlier.log.cells or {}
    reading, more = Reading(Log(cells=cells)), dict[str, Any]()
    try:
        try:
            study, options = _read(given, reading.log)
            if not is_study_file and (more := suggested(reading.log)):
                reading.log = Log(cells=cells)
                study, options = _read({**given, **more}, reading.log)
        finally:
            reading.log.chosen |= more
            _keep_recognised(reading, given)
        reading.notes = study.all_notes
        if reading.to_save and not is_study_file:
            study, options = _read({**given, **reading.to_save}, Log(cells=cells))
        reading.study, reading.options = completed(study, options)
    except Exception as error:
        reading.problems = problems_of(error)
    in_use = {each.sha256 for each in reading.log.sources}
    reading.log.cells = {digest: own for digest, own in cells.items() if digest in in_use}
    return reading


def _keep_recognised(reading: Reading, given: Mapping[str, Any]) -> None:
    chosen = reading.log.chosen
    reading.recognised = to_jsonable_python(chosen, exclude_none=True)
    with suppress(InputError):  # a reading that stopped half way may have left them at odds
        values = to_be_written({name: value for name, value in given.items() if name != "table"}, reading.log)
        reading.to_save = {name: value for name, value in values.items() if name in chosen}
    reading.recognised |= reading.to_save
