"""A dropped file that may be a correction waits outside the study until the user says whether it is one."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from clineval.app.disk import list_files
from clineval.app.draft import Draft, Waiting
from clineval.app.editing.files import PER_FILE_OPTIONS, File, files_of_draft, removed
from clineval.app.uploads import Uploads
from clineval.errors import InputError
from clineval.inputs.recognition.files import extends_name, find_similar
from clineval.inputs.study_file import with_paths
from clineval.inputs.tables.paths import with_sheet
from clineval.writers.record import file_hash


class Original(NamedTuple):
    """Something in use that a dropped file or folder could replace."""

    label: str  # its path, as the user knows it
    path: Path
    entry: File  # the file, folder or pattern among the options that it is, or is part of
    files: Sequence[Path]

    @property
    def title(self) -> str:
        return self.label if len(self.files) == 1 else f"{self.label} (all {len(self.files):,} files)"


class Question(NamedTuple):
    path: Path  # of the waiting file or folder
    originals: list[Original]
    likely: str  # the label of the one that its name points to, if any


def _sole_file(path: Path) -> Path | None:
    """A folder with one file stands for that file."""
    files = [inner for inner in path.rglob("*") if inner.is_file()] if path.is_dir() else [path]
    return files[0] if len(files) == 1 else None


def _list_originals(draft: Draft, *, single_files: bool) -> Iterator[Original]:
    """Yield what is in use, with a folder or pattern either whole or as its `single_files`."""
    reach = draft.reach
    for entry in files_of_draft(draft):
        if not (entry.use and entry.path):
            continue
        whole = with_sheet(entry.path)[0]
        files = [path for path in list_files(entry.use, entry.path) if path.is_file()]
        if not reach.is_in_place(entry.written):  # a dropped template may name files that are out of reach
            files = [path for path in files if path.is_relative_to(reach.folder)]
        if single_files:
            yield from (Original(reach.shorten(path), path, entry, [path]) for path in files)
        elif files:
            yield Original(reach.shorten(whole), whole, entry, files)


def _is_same(first: Path, second: Path) -> bool:
    return first.stat().st_size == second.stat().st_size and file_hash(first) == file_hash(second)


def is_copy(dropped: Path, paths: Sequence[Path]) -> bool:
    """Tell whether a dropped file has the same content as one of these."""
    file = _sole_file(dropped)
    return file is not None and any(path.is_file() and _is_same(file, path) for path in paths)


def _expected_names(draft: Draft, in_use: Sequence[Path]) -> set[str]:
    """The names under which a drop needs no question: it takes its namesake's place, or fills a gap."""
    reach = draft.reach
    names = {path.relative_to(reach.folder).parts[0] for path in in_use if path.is_relative_to(reach.folder)}
    for entry in files_of_draft(draft):
        if entry.path is None:
            names.update(re.split(r"[/\\#]", entry.written))
        elif reach.is_in_place(entry.written):
            names.add(with_sheet(entry.path)[0].name)
    return names


def find_corrections(draft: Draft, dropped: Sequence[Path]) -> tuple[list[Waiting], list[Path]]:
    """Return those of the dropped paths that may correct something in use, and those that are mere copies."""
    files = list(_list_originals(draft, single_files=True))
    wholes = list(_list_originals(draft, single_files=False))
    in_use = [original.path for original in files]
    expected = _expected_names(draft, in_use)
    unexpected = [path for path in dropped if path.name not in expected]
    copies = [path for path in unexpected if is_copy(path, in_use)]
    others = [path for path in unexpected if path not in copies]
    waiting = []
    # A folder's first file stands for all, so that a thousand folds are not read for this.
    for path, similar in find_similar(others, [whole.files[0] for whole in wholes]).items():
        entries = {whole.entry for whole in wholes if whole.files[0] in similar}
        file = _sole_file(path)
        candidates = files if file else wholes
        namesakes = [old for old in candidates if file and old.path.name.lower() == file.name.lower()]
        alike = [old for old in candidates if old.entry in entries or extends_name(path, old.path)]
        if namesakes or alike:
            waiting.append(Waiting(path, frozenset(old.label for old in namesakes or alike)))
    return waiting, copies


def open_questions(draft: Draft) -> list[Question]:
    """List a question for each waiting file, unless the user has since put it in place on disk."""
    questions = []
    for path, labels in draft.waiting:
        candidates = _list_originals(draft, single_files=_sole_file(path) is not None)
        originals = list({old.label: old for old in candidates if old.label in labels}.values())
        if not is_copy(path, [old.path for old in originals]):
            named = [old for old in originals if len(originals) == 1 or extends_name(path, old.path)]
            questions.append(Question(path, originals, named[0].label if len(named) == 1 else ""))
    return questions


def stop_waiting(draft: Draft, paths: Sequence[Path]) -> Draft:
    names = {path.name for path in paths}
    return replace(draft, waiting=tuple(file for file in draft.waiting if file.path.name not in names))


def replace_original(draft: Draft, dropped: Path, old: Original, uploads: Uploads) -> Draft:
    """Return the draft with the dropped file or folder in the place of the old one."""
    draft = stop_waiting(draft, [dropped])
    new = _sole_file(dropped) or dropped
    tables = [entry for entry in files_of_draft(draft) if entry.use == "table"]
    is_stacked = old.entry in tables and len(tables) > 1
    is_whole = old.entry.path is not None and old.path == with_sheet(old.entry.path)[0]
    if is_whole and old.path.exists() and not is_stacked:
        folder = uploads.with_files(draft.reach.folder, {dropped.name: dropped})
        draft = replace(draft, reach=replace(draft.reach, folder=folder))
        return _rename(draft, old, new.relative_to(dropped.parent), uploads)
    # The path of one file among several says which fold, run or cohort it holds, so the path must stay.
    if not old.path.is_relative_to(draft.reach.folder):
        raise InputError(
            f"clineval reads {old.label} where it lies, and never changes your files. Please replace it "
            "there with the corrected version, under the old name. This page then follows by itself."
        )
    if not old.path.exists():
        raise InputError(f"To replace {old.label}, give your files the old names, and drop them again.")
    if new.suffix.lower() != old.path.suffix.lower() and old.path.is_file():
        raise InputError(f"To replace {old.label}, save {new.name} as {old.path.suffix}, and drop it again.")
    folder = uploads.with_files(draft.reach.folder, {old.label: new})
    replaced = tuple(dict.fromkeys([*draft.replaced, old.label]))
    return replace(draft, reach=replace(draft.reach, folder=folder), replaced=replaced)


def _rename(draft: Draft, old: Original, new: Path, uploads: Uploads) -> Draft:
    """Point every option that names the old file at the new one, and remove the old."""
    entries = [
        entry
        for entry in files_of_draft(draft)
        if entry.use and entry.path and draft.reach.shorten(with_sheet(entry.path)[0]) == old.label
    ]
    renamed = {}
    for entry in entries:
        sheet = with_sheet(Path(entry.written))[1]
        renamed[entry.written] = f"{new.as_posix()}#{sheet}" if sheet else new.as_posix()
    options = with_paths(draft.options, lambda written: renamed.get(written, written))
    draft = draft.with_options(options | _rename_settings(options, old.path, new))
    for entry in entries:
        if entry.written not in renamed.values():
            draft = removed(draft, entry, uploads)
    return draft


def _rename_settings(options: Mapping[str, Any], old: Path, new: Path) -> dict[str, Any]:
    renamed = {}
    for option in PER_FILE_OPTIONS:
        names = [old.name] if option == "codes" else [old.name, old.stem]  # there, a stem may be a column
        if isinstance(settings := options.get(option), dict):
            renamed[option] = {new.name if key in names else key: value for key, value in settings.items()}
    return renamed
