"""Files come into a draft: dropped on the page, or named on the command line."""

import tomllib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from clineval.app.draft import Draft, StudyOnDisk
from clineval.app.editing.corrections import find_corrections, is_copy, stop_waiting
from clineval.app.editing.files import files_of_draft, with_use
from clineval.app.editing.reloading import read_options
from clineval.app.reach import file_name, files_in
from clineval.app.uploads import Upload, Uploads
from clineval.errors import InputError
from clineval.inputs.recognition.files import are_one_table, likely_uses
from clineval.inputs.study_file import as_written, is_study_file, with_paths
from clineval.results.lock import LOCK_FILE


def started_with(draft: Draft, paths: Sequence[Path]) -> Draft:
    """What the user names on the command line is read in place, as any other command would read it."""
    paths = [path.absolute() for path in paths]
    if len(paths) == 1 and is_study_file(paths[0]):
        study = StudyOnDisk(paths[0], read_options(paths[0]))
        draft = replace(draft, study_file=study.path.name, study_on_disk=study).with_options(study.options)
    else:
        draft = draft.with_options({"table": [path.as_posix() for path in paths]})
    trusted = frozenset(written for _, written in files_in(draft.options))
    return replace(draft, reach=replace(draft.reach, trusted=trusted, home=_common_folder(paths)))


def _common_folder(paths: Sequence[Path]) -> Path:
    """Return the nearest folder that holds all the paths or, if only the root does, the first of them."""
    folders = [folder for folder in paths[0].parents if folder.is_dir()] or [paths[0].parent]
    shared = (folder for folder in folders if all(path.is_relative_to(folder) for path in paths))
    return next((folder for folder in shared if folder != folder.parent), folders[0])


def _kind_of_toml(path: Path) -> str:
    """One that cannot be read is taken for a study file, whose errors say most."""
    try:
        keys = tomllib.loads(path.read_text(encoding="utf-8-sig")).keys()
    except (UnicodeError, tomllib.TOMLDecodeError):
        return "study"
    if path.name == LOCK_FILE or "sections" in keys:
        return "locked" if path.name == LOCK_FILE else "template"
    return "study" if "table" in keys or "format" not in keys else ""


def _kinds_of_toml(paths: Sequence[Path]) -> dict[Path, str]:
    return {path: _kind_of_toml(path) for path in paths if is_study_file(path) and path.is_file()}


def _unwrapped(dropped: Path) -> Path:
    """A lone folder stands for its contents, unless they make one table or are an earlier report."""
    folder, *others = dropped.iterdir()
    if others or not folder.is_dir() or (folder / "record.json").is_file():
        return dropped
    has_study = any(is_study_file(path) and path.is_file() for path in folder.iterdir())
    return folder if has_study or not are_one_table(folder) else dropped


def _find_study_file(paths: Sequence[Path]) -> Path | None:
    studies = [path for path, kind in _kinds_of_toml(paths).items() if kind == "study"]
    usual = [path for path in studies if path.name == "study.toml"]
    if len(studies) > 1 and not usual:
        raise InputError(f"These hold {len(studies)} study files. Drop one at a time.")
    return next(iter(usual or studies), None)


def with_dropped(draft: Draft, dropped: Sequence[Upload], uploads: Uploads) -> Draft:
    """A study file replaces the options. Without one, each new file gets its likely use."""
    dropped = [each for each in dropped if not file_name(each[0]).startswith((".", "~$"))]
    if not dropped:
        raise InputError("That held no file. Drop tables, a folder of them, or a study file.")
    paths = sorted(_unwrapped(uploads.stored(dropped)).iterdir())
    if study_file := _find_study_file(paths):
        draft = replace(draft, study_file=study_file.name, study_on_disk=None)
        draft = draft.with_options(as_written(study_file))
        paths.remove(study_file)
    draft = stop_waiting(draft, paths)
    paths = [path for path in paths if not _is_read_in_place(draft, path)]
    waiting, copies = find_corrections(draft, paths)
    certain = [path for path in paths if path not in {file.path for file in waiting}]
    draft = _store(replace(draft, waiting=(*draft.waiting, *waiting)), certain, uploads)
    if study_file:
        return draft
    return _assign_uses(draft, [path.name for path in certain if path not in copies])


def add_files(draft: Draft, paths: Sequence[Path], uploads: Uploads) -> Draft:
    """Add waiting files to the study, beside those that it has."""
    draft = _store(stop_waiting(draft, paths), paths, uploads)
    return _assign_uses(draft, [path.name for path in paths])


def _is_read_in_place(draft: Draft, dropped: Path) -> bool:
    """Tell whether this very file is read from disk. A copy in its place would miss the next correction."""
    in_place = [Path(written) for _, written in files_in(draft.options) if draft.reach.is_in_place(written)]
    return is_copy(dropped, [path for path in in_place if path.name == dropped.name])


def _store(draft: Draft, paths: Sequence[Path], uploads: Uploads) -> Draft:
    """Bring files within reach. Each takes the place of its namesake, also one from the command line."""
    if not paths:
        return draft
    named, trusted = {path.name: path for path in paths}, draft.reach.trusted
    old = {text for text in trusted if file_name(text).partition("#")[0] in named}
    if len(set(map(file_name, old))) < len(old):
        raise InputError(
            "Several of the study's files have that name, so it is not clear which this replaces."
        )
    options = with_paths(draft.options, lambda text: file_name(text) if text in old else text)
    reach = replace(draft.reach, folder=uploads.with_files(draft.reach.folder, named), trusted=trusted - old)
    replaced = [label for label in draft.replaced if Path(label).parts[0] not in named]
    replaced += sorted({file_name(text).partition("#")[0] for text in old})
    return replace(draft, reach=reach, replaced=tuple(replaced)).with_options(options)


def _assign_uses(draft: Draft, names: Sequence[str]) -> Draft:
    """Give each of these stored files its likely use, unless it has one."""
    paths = [draft.reach.folder / name for name in names]
    files = files_of_draft(draft)
    new = [each.path for each in files if not each.use and each.path in paths and each.path]
    tables = [each for each in files if each.use == "table"]
    uses = _kinds_of_toml(new)
    if new and not (draft.is_study_file and any(each.use and each.path in paths for each in files)):
        so_far = next((each.path for each in tables if each.path), None)
        uses |= likely_uses([path for path in new if path not in uses], so_far)
        if so_far and uses.pop(so_far, "table") != "table":
            options = {**draft.options, "table": None}
            for each in tables:
                options = with_use(options, each.written, "join")
            draft = draft.with_options(options)
    for path, use in uses.items():
        if use != "study":
            draft = draft.with_options(with_use(draft.options, path.name, use))
    return draft
