"""Bring files into a draft, whether they were named on the command line or dropped on the page.

A dropped file that may be a correction waits outside the study until the user says whether it is one.
"""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from clineval.app.draft import Draft, PendingFile, StudyOnDisk, read_study_options
from clineval.app.editing.files import DraftFile, assign_use, list_draft_files, remove_file
from clineval.app.file_access import get_file_name, list_files_read, list_option_paths
from clineval.app.option_rules import PER_FILE_OPTIONS
from clineval.app.private_folder import Upload, UploadStore
from clineval.core.errors import InputError
from clineval.inputs.recognition.files import extends_name, find_similar, guess_uses, is_one_table
from clineval.inputs.study_file import is_study_file, map_paths, parse_study_file
from clineval.inputs.tables.files import split_off_sheet
from clineval.results.lock import LOCK_FILE
from clineval.writers.record import RECORD_NAME, hash_file

_HIDDEN_PREFIXES = (".", "~$")  # the second marks the lock files of Excel and Word


def open_in_place(draft: Draft, paths: Sequence[Path]) -> Draft:
    """Return the draft with the study file or tables of the command line, which are read where they lie."""
    paths = [path.absolute() for path in paths]
    if len(paths) == 1 and is_study_file(paths[0]):
        study = StudyOnDisk(paths[0], read_study_options(paths[0]))
        draft = replace(draft, study_file_name=study.path.name, study_on_disk=study)
        draft = draft.with_options(study.options)
    else:
        draft = draft.with_options({"table": [path.as_posix() for path in paths]})
    trusted = frozenset(path_text for _, path_text in list_option_paths(draft.options))
    return draft.with_access(trusted=trusted, home=_find_common_folder(paths))


def _find_common_folder(paths: Sequence[Path]) -> Path:
    """Return the nearest folder that holds all the paths or, if only the root does, that of the first."""
    folders = [folder for folder in paths[0].parents if folder.is_dir()] or [paths[0].parent]
    for folder in folders:
        is_root = folder == folder.parent
        if not is_root and all(path.is_relative_to(folder) for path in paths):
            return folder
    return folders[0]


def add_dropped_files(draft: Draft, dropped: Sequence[Upload], uploads: UploadStore) -> Draft:
    """Return the draft with the files of one drop.

    A study file among them replaces the options. Without one, each new file gets its likely use.
    """
    visible = [
        (name, content) for name, content in dropped if not get_file_name(name).startswith(_HIDDEN_PREFIXES)
    ]
    if not visible:
        raise InputError("That held no file. Drop tables, a folder of them, or a study file.")
    paths = sorted(_unwrap_lone_folder(uploads.save(visible)).iterdir())
    study_file = _find_study_file(paths)
    if study_file:
        draft = replace(draft, study_file_name=study_file.name, study_on_disk=None)
        draft = draft.with_options(parse_study_file(study_file))
        paths.remove(study_file)
    draft = discard_pending_files(draft, paths)
    paths = [path for path in paths if not _is_read_in_place(draft, path)]
    pending, copies = _find_corrections(draft, paths)
    pending_paths = {file.path for file in pending}
    accepted = [path for path in paths if path not in pending_paths]
    draft = replace(draft, pending_files=(*draft.pending_files, *pending))
    draft = _store_files(draft, accepted, uploads)
    if study_file:
        return draft
    return _assign_likely_uses(draft, [path.name for path in accepted if path not in copies])


def add_pending_files(draft: Draft, paths: Sequence[Path], uploads: UploadStore) -> Draft:
    """Return the draft with these pending files in the study, beside those that it has."""
    draft = _store_files(discard_pending_files(draft, paths), paths, uploads)
    return _assign_likely_uses(draft, [path.name for path in paths])


def discard_pending_files(draft: Draft, paths: Sequence[Path]) -> Draft:
    """Return the draft without the pending files of these names."""
    names = {path.name for path in paths}
    remaining = tuple(file for file in draft.pending_files if file.path.name not in names)
    return replace(draft, pending_files=remaining)


def _unwrap_lone_folder(drop: Path) -> Path:
    """Return the one folder that was dropped, or else the drop itself.

    A lone folder stands for its contents, unless they make one table or are an earlier report.
    """
    folder, *others = drop.iterdir()
    if others or not folder.is_dir() or (folder / RECORD_NAME).is_file():
        return drop
    has_study_file = any(is_study_file(path) and path.is_file() for path in folder.iterdir())
    return folder if has_study_file or not is_one_table(folder) else drop


def _classify_toml_files(paths: Sequence[Path]) -> dict[Path, str]:
    return {path: _classify_toml_file(path) for path in paths if is_study_file(path) and path.is_file()}


def _classify_toml_file(path: Path) -> str:
    """Return "study", "locked" or "template", or an empty text for any other kind."""
    try:
        keys = tomllib.loads(path.read_text(encoding="utf-8-sig")).keys()
    except (UnicodeError, tomllib.TOMLDecodeError):
        return "study"  # whose errors say most
    if path.name == LOCK_FILE:
        return "locked"
    if "sections" in keys:
        return "template"
    return "study" if "table" in keys or "format" not in keys else ""


def _find_study_file(paths: Sequence[Path]) -> Path | None:
    studies = [path for path, kind in _classify_toml_files(paths).items() if kind == "study"]
    for path in studies:
        if path.name == "study.toml":
            return path
    if len(studies) > 1:
        raise InputError(f"These hold {len(studies)} study files. Drop one at a time.")
    return studies[0] if studies else None


def _is_read_in_place(draft: Draft, dropped: Path) -> bool:
    """Tell whether this very file is read from disk. A copy in its place would miss the next correction."""
    in_place = [Path(text) for _, text in list_option_paths(draft.options) if draft.access.is_in_place(text)]
    return _is_copy(dropped, [path for path in in_place if path.name == dropped.name])


def _store_files(draft: Draft, paths: Sequence[Path], uploads: UploadStore) -> Draft:
    """Let the draft read these files. Each replaces any file of its name, also one from the command line."""
    if not paths:
        return draft
    by_name = {path.name: path for path in paths}
    trusted = draft.access.trusted
    superseded = {text for text in trusted if _get_name_without_sheet(text) in by_name}
    if len({get_file_name(text) for text in superseded}) < len(superseded):
        raise InputError(
            "Several of the study's files have that name, so it is not clear which this replaces."
        )
    options = map_paths(draft.options, lambda text: get_file_name(text) if text in superseded else text)
    folder = uploads.copy_with(draft.access.folder, by_name)
    replaced = [name for name in draft.replaced_files if Path(name).parts[0] not in by_name]
    replaced += sorted({_get_name_without_sheet(text) for text in superseded})
    draft = draft.with_access(folder=folder, trusted=trusted - superseded)
    return replace(draft, replaced_files=tuple(replaced)).with_options(options)


def _get_name_without_sheet(path_text: str) -> str:
    return get_file_name(path_text).partition("#")[0]


def _assign_likely_uses(draft: Draft, names: Sequence[str]) -> Draft:
    """Give each of these stored files its likely use, unless it has one."""
    paths = [draft.access.folder / name for name in names]
    files = list_draft_files(draft)
    unused = [file.path for file in files if file.path and file.path in paths and not file.use]
    uses = _classify_toml_files(unused)
    completes_study_file = draft.is_from_study_file and any(file.use and file.path in paths for file in files)
    if unused and not completes_study_file:
        tables = [file for file in files if file.use == "table"]
        first_table = next((file.path for file in tables if file.path), None)
        uses |= guess_uses([path for path in unused if path not in uses], first_table)
        if first_table and uses.pop(first_table, "table") != "table":
            # A new file holds the predictions, so the tables so far are joined to it.
            options = {**draft.options, "table": None}
            for table in tables:
                options = assign_use(options, table.path_text, "join")
            draft = draft.with_options(options)
    for path, use in uses.items():
        if use != "study":
            draft = draft.with_options(assign_use(draft.options, path.name, use))
    return draft


class OriginalFile(NamedTuple):
    """A file, folder or pattern in use, which a dropped file or folder could replace."""

    label: str  # its path, as the user knows it
    path: Path
    parent: DraftFile  # the file, folder or pattern among the options that it is, or is part of
    files: Sequence[Path]

    @property
    def title(self) -> str:
        """Its path, with the number of its files if it has several."""
        return self.label if len(self.files) == 1 else f"{self.label} (all {len(self.files):,} files)"


class CorrectionQuestion(NamedTuple):
    """The question whether a pending file or folder replaces one that is in use."""

    path: Path
    originals: list[OriginalFile]
    likely_label: str  # of the original that its name points to, if any


def list_correction_questions(draft: Draft) -> list[CorrectionQuestion]:
    """List a question for each pending file, unless the user has since put it in place on disk."""
    questions = []
    for path, labels in draft.pending_files:
        candidates = _list_originals(draft, single_files=_find_sole_file(path) is not None)
        by_label = {original.label: original for original in candidates if original.label in labels}
        originals = list(by_label.values())
        if _is_copy(path, [original.path for original in originals]):
            continue
        likely = originals
        if len(originals) > 1:
            likely = [original for original in originals if extends_name(path, original.path)]
        questions.append(CorrectionQuestion(path, originals, likely[0].label if len(likely) == 1 else ""))
    return questions


def _find_corrections(draft: Draft, dropped: Sequence[Path]) -> tuple[list[PendingFile], list[Path]]:
    """Return those of the dropped paths that may correct something in use, and those that are mere copies."""
    single_files = list(_list_originals(draft, single_files=True))
    groups = list(_list_originals(draft, single_files=False))
    in_use = [original.path for original in single_files]
    expected_names = _list_expected_names(draft, in_use)
    unexpected = [path for path in dropped if path.name not in expected_names]
    copies = [path for path in unexpected if _is_copy(path, in_use)]
    others = [path for path in unexpected if path not in copies]
    pending = []
    # A folder's first file stands for all, so that a thousand folds are not read for this.
    for path, similar in find_similar(others, [group.files[0] for group in groups]).items():
        similar_parents = {group.parent for group in groups if group.files[0] in similar}
        file = _find_sole_file(path)
        candidates = single_files if file else groups
        matches = [old for old in candidates if file and old.path.name.lower() == file.name.lower()]
        if not matches:
            matches = [
                old for old in candidates if old.parent in similar_parents or extends_name(path, old.path)
            ]
        if matches:
            pending.append(PendingFile(path, frozenset(old.label for old in matches)))
    return pending, copies


def _list_originals(draft: Draft, *, single_files: bool) -> Iterator[OriginalFile]:
    """Yield what is in use, with a folder or pattern either as one item or as its `single_files`."""
    access = draft.access
    for parent in list_draft_files(draft):
        if not (parent.use and parent.path):
            continue
        files = [path for path in list_files_read(parent.use, parent.path) if path.is_file()]
        if not access.is_in_place(parent.path_text):  # a dropped template may name files elsewhere
            files = [path for path in files if path.is_relative_to(access.folder)]
        if single_files:
            yield from (OriginalFile(access.shorten(path), path, parent, [path]) for path in files)
        elif files:
            path = _strip_sheet(parent.path)
            yield OriginalFile(access.shorten(path), path, parent, files)


def _list_expected_names(draft: Draft, in_use: Sequence[Path]) -> set[str]:
    """Return the names under which a drop needs no question: it replaces its namesake, or fills a gap."""
    folder = draft.access.folder
    names = {path.relative_to(folder).parts[0] for path in in_use if path.is_relative_to(folder)}
    for file in list_draft_files(draft):
        if file.path is None:
            names.update(re.split(r"[/\\#]", file.path_text))
        elif draft.access.is_in_place(file.path_text):
            names.add(_strip_sheet(file.path).name)
    return names


def _strip_sheet(path: Path) -> Path:
    return split_off_sheet(path)[0]


def _find_sole_file(path: Path) -> Path | None:
    """Return the file itself, or the only file in a folder. Return None for any other folder."""
    files = [inner for inner in path.rglob("*") if inner.is_file()] if path.is_dir() else [path]
    return files[0] if len(files) == 1 else None


def _is_copy(dropped: Path, paths: Sequence[Path]) -> bool:
    """Tell whether a dropped file has the same content as one of these."""
    file = _find_sole_file(dropped)
    return file is not None and any(path.is_file() and _has_same_content(file, path) for path in paths)


def _has_same_content(first: Path, second: Path) -> bool:
    return first.stat().st_size == second.stat().st_size and hash_file(first) == hash_file(second)


def replace_original(draft: Draft, dropped: Path, old: OriginalFile, uploads: UploadStore) -> Draft:
    """Return the draft with the dropped file or folder in the place of the old one."""
    draft = discard_pending_files(draft, [dropped])
    new = _find_sole_file(dropped) or dropped
    tables = [file for file in list_draft_files(draft) if file.use == "table"]
    is_stacked = old.parent in tables and len(tables) > 1
    is_named_by_option = old.parent.path is not None and old.path == _strip_sheet(old.parent.path)
    if is_named_by_option and old.path.exists() and not is_stacked:
        draft = draft.with_access(folder=uploads.copy_with(draft.access.folder, {dropped.name: dropped}))
        return _repoint_options(draft, old, new.relative_to(dropped.parent), uploads)
    # The path of one file among several says which fold, run or cohort it holds, so the path must stay.
    return _overwrite_copy(draft, old, new, uploads)


def _overwrite_copy(draft: Draft, old: OriginalFile, new: Path, uploads: UploadStore) -> Draft:
    """Put the new content under the old path. Raise unless that is a dropped copy of the same format."""
    if not old.path.is_relative_to(draft.access.folder):
        raise InputError(
            f"clineval reads {old.label} where it lies, and never changes your files. Please replace it "
            "there with the corrected version, under the old name. This page then follows by itself."
        )
    if not old.path.exists():
        raise InputError(f"To replace {old.label}, give your files the old names, and drop them again.")
    if new.suffix.lower() != old.path.suffix.lower() and old.path.is_file():
        raise InputError(f"To replace {old.label}, save {new.name} as {old.path.suffix}, and drop it again.")
    draft = draft.with_access(folder=uploads.copy_with(draft.access.folder, {old.label: new}))
    return replace(draft, replaced_files=tuple(dict.fromkeys([*draft.replaced_files, old.label])))


def _repoint_options(draft: Draft, old: OriginalFile, new: Path, uploads: UploadStore) -> Draft:
    """Point every option that names the old file at the new one, and remove the old."""
    old_files = [
        file
        for file in list_draft_files(draft)
        if file.use and file.path and draft.access.shorten(_strip_sheet(file.path)) == old.label
    ]
    renamed = {}
    for file in old_files:
        _, sheet = split_off_sheet(Path(file.path_text))
        renamed[file.path_text] = f"{new.as_posix()}#{sheet}" if sheet else new.as_posix()
    options = map_paths(draft.options, lambda path_text: renamed.get(path_text, path_text))
    draft = draft.with_options(options | _rename_file_settings(options, old.path, new))
    for file in old_files:
        if file.path_text not in renamed.values():
            draft = remove_file(draft, file, uploads)
    return draft


def _rename_file_settings(options: Mapping[str, Any], old: Path, new: Path) -> dict[str, Any]:
    """Return the per-file options, with the old file's settings under the new file's name."""
    renamed = {}
    for option in PER_FILE_OPTIONS:
        settings = options.get(option)
        if isinstance(settings, dict):
            names = [old.name] if option == "codes" else [old.name, old.stem]  # there, a stem may be a column
            renamed[option] = {new.name if key in names else key: value for key, value in settings.items()}
    return renamed
