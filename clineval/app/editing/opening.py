"""Files come into a draft: dropped on the page, or named on the command line."""

import tomllib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from clineval.app.draft import Draft
from clineval.app.editing.files import files_of_draft, with_use
from clineval.app.reach import file_name, files_in
from clineval.app.uploads import Upload, Uploads
from clineval.errors import InputError
from clineval.inputs.log import Log
from clineval.inputs.recognition.files import are_one_table, likely_uses
from clineval.inputs.study_file import as_written, is_study_file, read_study_file, with_paths
from clineval.results.choices import LOCK_FILE


def started_with(draft: Draft, paths: Sequence[Path]) -> Draft:
    """What the user names on the command line is read in place, as any other command would read it."""
    if len(paths) == 1 and is_study_file(paths[0]):
        table, options = read_study_file(paths[0].absolute(), Log())
        draft = replace(draft, study_file=paths[0].name).with_options({"table": table, **options})
    else:
        draft = draft.with_options({"table": [path.absolute().as_posix() for path in paths]})
    trusted = frozenset(written for _, written in files_in(draft.options))
    return replace(draft, reach=replace(draft.reach, trusted=trusted))


def _kind_of_toml(path: Path) -> str:
    """One that cannot be read is taken for a study file, whose errors say most."""
    try:
        keys = tomllib.loads(path.read_text(encoding="utf-8-sig")).keys()
    except (UnicodeError, tomllib.TOMLDecodeError):
        return "study"
    if path.name == LOCK_FILE or "sections" in keys:
        return "locked" if path.name == LOCK_FILE else "template"
    return "study" if "table" in keys or "format" not in keys else ""


def _unwrapped(dropped: Path) -> Path:
    """A lone folder stands for its contents, unless they make one table or are an earlier report."""
    folder, *others = dropped.iterdir()
    if others or not folder.is_dir() or (folder / "record.json").is_file():
        return dropped
    has_study = any(is_study_file(path) and path.is_file() for path in folder.iterdir())
    return folder if has_study or not are_one_table(folder) else dropped


def _with_namesakes_replaced(draft: Draft, dropped: Sequence[Path]) -> Draft:
    """A corrected file takes the place of the one that was named on the command line."""
    names, trusted = {path.name for path in dropped}, draft.reach.trusted
    old = {text for text in trusted if file_name(text).partition("#")[0] in names}
    if len(set(map(file_name, old))) < len(old):
        raise InputError(
            "Several of the study's files have that name, so it is not clear which this replaces."
        )
    options = with_paths(draft.options, lambda text: file_name(text) if text in old else text)
    return replace(draft, reach=replace(draft.reach, trusted=trusted - old)).with_options(options)


def with_dropped(draft: Draft, dropped: Sequence[Upload], uploads: Uploads) -> Draft:
    """A study file replaces the options. Without one, each new file gets its likely use."""
    dropped = [each for each in dropped if not file_name(each[0]).startswith((".", "~$"))]
    if not dropped:
        raise InputError("That held no file. Drop tables, a folder of them, or a study file.")
    stored = _unwrapped(uploads.stored(dropped))
    reach = replace(draft.reach, folder=uploads.merged(draft.reach.folder, stored))
    paths = [reach.folder / name for name in sorted(path.name for path in stored.iterdir())]
    kinds = {path: _kind_of_toml(path) for path in paths if is_study_file(path) and path.is_file()}
    if studies := [path for path, kind in kinds.items() if kind == "study"]:
        usual = [path for path in studies if path.name == "study.toml"]
        if len(studies) > 1 and not usual:
            raise InputError(f"These hold {len(studies)} study files. Drop one at a time.")
        opened = (usual or studies)[0]
        options = as_written(opened)
        reach = replace(reach, folder=uploads.without(reach.folder, [opened.name]))
        return Draft(reach, study_file=opened.name).with_options(options)
    draft = _with_namesakes_replaced(replace(draft, reach=reach), paths)
    files = files_of_draft(draft)
    new = [each.path for each in files if not each.use and each.path in paths and each.path]
    tables = [each for each in files if each.use == "table"]
    uses = {path: kinds[path] for path in new if path in kinds}
    if not draft.is_study_file or not any(each.use and each.path in paths for each in files):
        so_far = next((each.path for each in tables if each.path), None)
        uses |= likely_uses([path for path in new if path not in kinds], so_far)
        if so_far and uses.pop(so_far, "table") != "table":
            options = {**draft.options, "table": None}
            for each in tables:
                options = with_use(options, each.written, "join")
            draft = draft.with_options(options)
    for path, use in uses.items():
        draft = draft.with_options(with_use(draft.options, path.name, use))
    return draft
