"""The user's options and files so far, their undo history, and edits to the study file on disk."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from clineval.app.file_access import FileAccess, FileStatus, list_option_paths, read_status
from clineval.core.errors import InputError, Problem
from clineval.core.labels import format_list
from clineval.core.validation import dump_options, ensure_list, validate_options
from clineval.inputs.log import Log
from clineval.inputs.study_file import read_study_file


@dataclass(eq=False)
class StudyOnDisk:
    """A study file that was named on the command line. All the drafts that came from it share this."""

    path: Path
    options: Mapping[str, Any]  # as last read
    status: FileStatus = ()
    problems: tuple[Problem, ...] = ()  # why it cannot be used at present


class PendingFile(NamedTuple):
    """A dropped file or folder that may be a correction. It is not read until the user has answered."""

    path: Path
    may_replace: frozenset[str]  # paths of files in use, as the user knows them


@dataclass(frozen=True)
class Draft:
    """One state of the user's work. Every change makes a new draft, so that it can be undone."""

    access: FileAccess
    options: Mapping[str, Any] = field(default_factory=dict)  # as in a study file, with `table`; always valid
    study_file_name: str = ""  # of the one that was opened
    study_on_disk: StudyOnDisk | None = None
    pending_files: tuple[PendingFile, ...] = ()
    replaced_files: tuple[str, ...] = ()  # corrected on the page, but not on the user's disk

    @property
    def is_from_study_file(self) -> bool:
        """Whether a study file was opened. If so, no option is added, so the command line reads it alike."""
        return bool(self.study_file_name)

    @property
    def saving_advice(self) -> str:
        """What the user must do so that the saved study file reads the same data as the page."""
        access = self.access
        advice = []
        if access.home and access.trusted:
            advice.append(f"Keep the study file in {access.home.resolve()}, so that it finds your files.")
        if replaced := [name for name in self.replaced_files if (access.folder / name).exists()]:
            advice.append(
                f"You replaced {format_list(replaced)} on this page only. Do the same on your computer, "
                "under the old name, or a saved study file will read the old data."
            )
        return " ".join(advice)

    def with_options(self, options: Mapping[str, Any]) -> Self:
        """Return a draft with these options in place of the present ones. Raise if one is not valid."""
        return replace(self, options=_normalise_options(options))

    def with_access(self, **changes: Any) -> Self:
        """Return a draft in which these fields of `access` are changed."""
        return replace(self, access=replace(self.access, **changes))


def _normalise_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options as a study file holds them, without empty ones. Raise if one is not valid."""
    stated = {name: value for name, value in options.items() if value not in (None, "", [], {})}
    tables = ensure_list(stated.pop("table", []))
    normalised = dump_options(validate_options(stated))
    if not tables:
        return normalised
    return {"table": tables if len(tables) > 1 else tables[0]} | normalised


class _Edit(NamedTuple):
    draft: Draft
    title: str  # of the change that made it


class UndoHistory:
    """The present draft, and those that Undo and Redo lead to."""

    def __init__(self, draft: Draft) -> None:
        self._done = [_Edit(draft, "")]
        self._undone: list[_Edit] = []

    @property
    def draft(self) -> Draft:
        """The present draft."""
        return self._done[-1].draft

    @property
    def undo_title(self) -> str:
        """The title of the change that Undo would take back; empty if there is none."""
        return self._done[-1].title

    @property
    def redo_title(self) -> str:
        """The title of the change that Redo would repeat; empty if there is none."""
        return self._undone[-1].title if self._undone else ""

    def add(self, draft: Draft, title: str, *, merge: bool = False) -> None:
        """Make this the present draft.

        With `merge`, it replaces a last change of the same title. So text that is saved as it is typed is
        undone in one step.
        """
        if merge and title == self.undo_title:
            self._done.pop()
        self._done.append(_Edit(draft, title))
        self._undone.clear()

    def undo(self) -> None:
        """Go back one change, if there is one."""
        if len(self._done) > 1:
            self._undone.append(self._done.pop())

    def redo(self) -> None:
        """Repeat the last change that was undone, if there is one."""
        if self._undone:
            self._done.append(self._undone.pop())


def read_study_options(study_file: Path) -> dict[str, Any]:
    """Read a study file, and return its table and options with absolute paths."""
    table, options = read_study_file(study_file, Log())
    return _normalise_options({"table": table, **options})


def reload_study_file(draft: Draft, study: StudyOnDisk) -> Draft:
    """Read the study file again, and return the draft with its edits. Changes made on the page are kept.

    `study` is updated with the file's status, and its options or problems.
    """
    study.status = read_status(study.path)
    try:
        options = read_study_options(study.path)
        edited = _apply_edits(draft, study.options, options)
    except InputError as error:
        opening = f"{study.path.name} has changed on your computer, and cannot be used as it is."
        study.problems = tuple(
            Problem(f"{opening} {problem.message}", problem.option or "table") for problem in error.problems
        )
        return draft
    study.options = options
    study.problems = ()
    return edited


def _apply_edits(draft: Draft, before: Mapping[str, Any], after: Mapping[str, Any]) -> Draft:
    """Return the draft with the differences between two versions of its study file."""
    draft = draft.with_options(_merge(draft.options, before, after))
    in_use = _collect_paths(draft.options)
    in_file = _collect_paths(after)
    no_longer_used = _collect_paths(before) - in_file - in_use
    return draft.with_access(trusted=(draft.access.trusted - no_longer_used) | (in_file & in_use))


def _collect_paths(options: Mapping[str, Any]) -> set[str]:
    return {path_text for _, path_text in list_option_paths(options)}


def _merge(on_page: Any, before: Any, after: Any) -> Any:
    """Merge key by key. Where both the page and the file changed a value, the file wins, being the later."""
    if repr(before) == repr(after):  # unlike ==, this sees a new order, as of the models
        return on_page
    if repr(on_page) == repr(before) or not (isinstance(on_page, Mapping) and isinstance(after, Mapping)):
        return after
    before = before if isinstance(before, Mapping) else {}
    merged = {key: _merge(on_page.get(key), before.get(key), after.get(key)) for key in {**after, **on_page}}
    return {key: value for key, value in merged.items() if value is not None}
