"""Carry edits to the study file on disk into the draft, and keep what was changed on the page."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from clineval.app.disk import read_status
from clineval.app.draft import Draft, StudyOnDisk, normalise_options
from clineval.app.reach import files_in
from clineval.errors import InputError, Problem
from clineval.inputs.log import Log
from clineval.inputs.study_file import read_study_file


def read_options(study_file: Path) -> dict[str, Any]:
    """Read a study file's table and options, with absolute paths."""
    table, options = read_study_file(study_file, Log())
    return normalise_options({"table": table, **options})


def reload_study(draft: Draft, study: StudyOnDisk) -> Draft:
    """Read the study file again, and return the draft with its edits. `study` notes what was found."""
    study.status = read_status(study.path)
    try:
        options = read_options(study.path)
        edited = _apply_edits(draft, study.options, options)
    except InputError as error:
        opening = f"{study.path.name} has changed on your computer, and cannot be used as it is."
        study.problems = tuple(
            Problem(f"{opening} {problem.message}", problem.option or "table") for problem in error.problems
        )
        return draft
    study.options, study.problems = options, ()
    return edited


def _apply_edits(draft: Draft, before: Mapping[str, Any], after: Mapping[str, Any]) -> Draft:
    """Return the draft with the differences between two versions of its study file."""
    draft = draft.with_options(_merge(draft.options, before, after))
    old, new = _paths(before), _paths(after)
    no_longer_used = old - new - _paths(draft.options)
    trusted = (draft.reach.trusted - no_longer_used) | (new & _paths(draft.options))
    return replace(draft, reach=replace(draft.reach, trusted=trusted))


def _paths(options: Mapping[str, Any]) -> set[str]:
    return {written for _, written in files_in(options)}


def _merge(on_page: Any, before: Any, after: Any) -> Any:
    """Merge key by key. Where both the page and the file changed a value, the file is the later."""
    if repr(before) == repr(after):  # unlike ==, this sees a new order, as of the models
        return on_page
    if repr(on_page) == repr(before) or not (isinstance(on_page, Mapping) and isinstance(after, Mapping)):
        return after
    before = before if isinstance(before, Mapping) else {}
    merged = {key: _merge(on_page.get(key), before.get(key), after.get(key)) for key in {**after, **on_page}}
    return {key: value for key, value in merged.items() if value is not None}
