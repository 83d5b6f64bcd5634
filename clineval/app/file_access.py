"""Decide which files the page may read, and notice when they change on disk.

The page reads copies of dropped files, which never change, and reads in place the files that were named when
it was started. A path among the options is never opened as it stands. It only chooses among these files.

Here `path_text` is a path as the options spell it, which may be a pattern or end in `#sheet`.
"""

import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from clineval.api.publish import RESULTS
from clineval.core.data_files import (
    STYLES,
    TEMPLATES,
    Template,
    list_bundled_checklists,
    list_bundled_names,
    load_template,
    read_data_file,
)
from clineval.core.errors import InputError, Problem
from clineval.inputs.lock import resolve_lock_path
from clineval.inputs.records import TUNING_PATIENTS
from clineval.inputs.study_file import list_paths, map_paths
from clineval.inputs.tables.files import BOOK_AND_SHEET, find_files
from clineval.writers.record import PRIVATE, RECORD_NAME, hash_file

# These options take a name or a file, and would open a file of any ending. Each has its test for a name.
_NAME_OR_FILE_OPTIONS: dict[str, Callable[[str], bool]] = {
    "template": lambda text: text.lower() in list_bundled_names(TEMPLATES),
    "style": lambda text: text.lower() in list_bundled_names(STYLES),
    "font": lambda text: not re.search(r"[/\\:]", text) and not os.path.exists(text),  # noqa: PTH110
}


def get_file_name(path_text: str) -> str:
    """Return the last part of a path, whichever system's separators it has."""
    return re.split(r"[/\\]", path_text.rstrip("/\\"))[-1]


def list_option_paths(options: Mapping[str, Any]) -> list[tuple[str, str]]:
    """List an (option, path_text) pair for each path among the options."""
    return list(dict.fromkeys([*list_paths(options), *_find_files_in_place_of_names(options).items()]))


def _find_files_in_place_of_names(options: Mapping[str, Any]) -> dict[str, str]:
    return {
        option: options[option]
        for option, is_name in _NAME_OR_FILE_OPTIONS.items()
        if option in options and not is_name(options[option])
    }


@dataclass(frozen=True)
class FileAccess:
    """The files that one draft may read."""

    folder: Path  # of the dropped files
    trusted: frozenset[str] = frozenset()  # paths from the command line, or from a study file named there
    home: Path | None = None  # where a saved study file belongs, if any paths are trusted

    def is_in_place(self, path_text: str) -> bool:
        """Tell whether a path is read from the user's disk, and not from a dropped copy."""
        book = BOOK_AND_SHEET.fullmatch(path_text)
        return path_text in self.trusted or (book is not None and book[1] in self.trusted)

    def find(self, path_text: str) -> str | None:
        """Return the path to read for a path among the options, or None if the page has no such file.

        A browser does not tell where a file came from, so this takes the longest ending of the path that
        fits a dropped file.
        """
        if self.is_in_place(path_text):
            return path_text
        parts = _split_safe_ending(path_text)
        for start in range(len(parts)):
            path = self.folder.joinpath(*parts[start:])
            with suppress(InputError, OSError, ValueError):
                if path.is_dir() or find_files(path, ())[0].path.is_file():
                    return str(path)
        return None

    def resolve_paths(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Return the options with the paths to read. Raise if a file is missing or ambiguous."""
        paths = self._find_all(options)
        resolved = map_paths(options, lambda path_text: paths[path_text])
        for option, path_text in _find_files_in_place_of_names(options).items():
            resolved[option] = paths[path_text]
        if options.get("template") in paths.keys() - self.trusted:
            _check_checklist_names(Path(resolved["template"]))
        return resolved

    def _find_all(self, options: Mapping[str, Any]) -> dict[str, str]:
        paths: dict[str, str] = {}
        problems = []
        for _, path_text in list_option_paths(options):
            path = self.find(path_text)
            clashes = [other for other in paths if other != path_text and paths[other] == path]
            if path is None:
                name = BOOK_AND_SHEET.sub(r"\1", get_file_name(path_text))
                problems.append(Problem(f"The study needs {name}. Drop it on this page.", "table"))
            elif clashes:
                message = f"{clashes[0]} and {path_text} have the same name. Drop the folders that hold them."
                problems.append(Problem(message, "table"))
            else:
                paths[path_text] = path
        if problems:
            raise InputError(*dict.fromkeys(problems))
        return paths

    def restore_paths(self, resolved: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
        """Undo `resolve_paths`: return options that a reading handed back, with the paths of `options`."""
        path_texts = {self.find(path_text): path_text for _, path_text in list_option_paths(options)}
        return map_paths(resolved, lambda path: path_texts.get(path, path))

    def make_portable(self, path_text: str) -> str:
        """Return a path as it is saved: relative to `home`, so that a copied project reads its own files."""
        if self.home and Path(path_text).is_relative_to(self.home):
            return Path(path_text).relative_to(self.home).as_posix()
        return path_text

    def shorten(self, path: Path) -> str:
        """Return the path of a dropped file as it was dropped, and any other in full."""
        return path.relative_to(self.folder).as_posix() if path.is_relative_to(self.folder) else str(path)

    def hide_folder(self, message: str) -> str:
        """Return the message without the temporary folder in its paths."""
        return message.replace(f"{self.folder}{os.sep}", "")


def _split_safe_ending(path_text: str) -> list[str]:
    """Return the parts of a path after the last one that could leave a folder, such as `..` or a drive."""
    parts: list[str] = []
    for part in re.split(r"[/\\]", path_text):
        if part in ("", "."):
            continue
        if not part.strip(". ") or re.match("[A-Za-z]:", part):
            parts.clear()
        else:
            parts.append(part)
    return parts


def _check_checklist_names(template: Path) -> None:
    """Raise if a dropped template names a checklist outside its own folder."""
    for name in read_data_file(Template, "template", template).checklists:
        if name.lower() not in list_bundled_checklists() and (get_file_name(name) != name or ":" in name):
            raise InputError(
                f"The template {template.name} names the checklist {name}. Give it the file's name alone, "
                "and drop both on this page.",
                option="table",
            )


FileStatus = tuple[int, ...]  # what the file system says of a file; empty if it is missing


class FileState(NamedTuple):
    """What is known of a file at one moment."""

    status: FileStatus
    sha256: str  # empty if the file cannot be read


Snapshot = Mapping[Path, FileState]


def list_files_read(option: str, path: Path) -> list[Path]:
    """List the files that are read for one path of an option, and those that would be if they existed."""
    with suppress(InputError, OSError, ValueError):  # reading the study reports these
        if option == "locked":
            lock = resolve_lock_path(path)
            return [lock, lock.parent / PRIVATE / TUNING_PATIENTS, lock.parent / TUNING_PATIENTS]
        if option == "earlier":
            return [path / RECORD_NAME, path / RESULTS]
        if option == "template":
            return [path, *map(Path, load_template(path).checklists)]
        return [file.path for file in find_files(path, ())]
    return [path]


def read_status(path: Path) -> FileStatus:
    """Return a file's size, times and inode, or an empty tuple if it is missing."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def read_statuses(access: FileAccess, options: Mapping[str, Any]) -> dict[Path, FileStatus]:
    """Return the status of every file that these options read in place."""
    statuses = {}
    for option, path_text in list_option_paths(options):
        if access.is_in_place(path_text):
            for path in list_files_read(option, Path(path_text)):
                statuses[path] = read_status(path)
    return statuses


def take_snapshot(access: FileAccess, options: Mapping[str, Any], earlier: Snapshot) -> Snapshot:
    """Hash every file that is read in place. One with the status that it had `earlier` keeps its hash."""
    snapshot = {}
    for path, status in read_statuses(access, options).items():
        state = earlier.get(path)
        if state is None or state.status != status or not state.sha256:
            state = FileState(status, _hash_if_readable(path))
        snapshot[path] = state
    return snapshot


def _hash_if_readable(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            return hash_file(path)
    return ""


def get_hashes(snapshot: Snapshot) -> dict[Path, str]:
    """Return the hash of each file that could be read."""
    return {path: state.sha256 for path, state in snapshot.items() if state.sha256}


def find_changed_files(before: Snapshot, after: Snapshot) -> list[Path]:
    """List the files that came, went, or have other content."""
    return sorted({path for path, _ in get_hashes(before).items() ^ get_hashes(after).items()})
