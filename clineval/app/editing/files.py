"""List a draft's files, and change what each is used for and how it is read."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from clineval.app.draft import Draft
from clineval.app.file_access import FileAccess, get_file_name, list_option_paths
from clineval.app.option_rules import CASE_TABLE_OPTIONS, PER_FILE_OPTIONS
from clineval.app.private_folder import UploadStore
from clineval.core.errors import InputError
from clineval.core.validation import ensure_list
from clineval.inputs.joining.keys import make_join_options
from clineval.inputs.study import FIRST_TABLE
from clineval.inputs.tables.codes import group_codes_by_target
from clineval.inputs.tables.files import BOOK_AND_SHEET, find_files, is_workbook
from clineval.inputs.tables.table import Table
from clineval.inputs.tables.workbooks import list_sheet_names

_EVERY_FILE = "*"


class DraftFile(NamedTuple):
    """A file, folder or pattern of files that a draft has or needs."""

    path_text: str  # as the options spell it
    use: str  # the option that names it; empty if none does
    path: Path | None  # None if it has yet to be dropped

    @property
    def name(self) -> str:
        """The last part of its path."""
        return get_file_name(self.path_text)

    @property
    def title(self) -> str:
        """Its heading on the page. A pattern of files keeps its folders, since it makes no sense without."""
        is_pattern = "{" in self.path_text or "*" in self.path_text
        if is_pattern and not Path(self.path_text).is_absolute():
            return self.path_text
        return BOOK_AND_SHEET.sub(r"\1, sheet \2", self.name)


def list_draft_files(draft: Draft) -> list[DraftFile]:
    """List the files in use, then the unused ones that were dropped, then those of the command line."""
    access = draft.access
    files = []
    names_in_use = set()
    for use, path_text in list_option_paths(draft.options):
        resolved = access.find(path_text)
        path = Path(resolved) if resolved else None
        files.append(DraftFile(path_text, use, path))
        if path:
            names_in_use.add(_get_dropped_name(access, path))
            if not path.exists():
                names_in_use.update(match.name for match in _expand_pattern(path))
    unused_in_place = access.trusted - {file.path_text for file in files}
    for path in sorted(access.folder.iterdir()):
        if path.name not in names_in_use:
            files.append(DraftFile(path.name, "", path))
    return files + [DraftFile(path_text, "", Path(path_text)) for path_text in sorted(unused_in_place)]


def _expand_pattern(pattern: Path) -> list[Path]:
    with suppress(InputError):
        return [file.path for file in find_files(pattern, ())]
    return []


def _get_dropped_name(access: FileAccess, path: Path) -> str:
    """Return the name of the dropped file or folder that the path is, or is part of; empty if none."""
    if not path.is_relative_to(access.folder):
        return ""
    name = path.relative_to(access.folder).parts[0]
    book = BOOK_AND_SHEET.fullmatch(name)
    return book[1] if book else name


def list_sheets(file: DraftFile) -> list[str]:
    """List the sheets of a workbook. Any other file has none, nor has one that cannot be read."""
    with suppress(InputError):
        if file.path and is_workbook(file.path) and file.path.is_file():
            return list_sheet_names(file.path)
    return []


def unpack_codes(options: Mapping[str, Any]) -> dict[str, list[str]]:
    """Return any form of the option `codes` as a list for each target. A code's label is written 1=Lung."""
    codes = {}
    for target, items in group_codes_by_target(options.get("codes", ())).items():
        if isinstance(items, dict):
            codes[target] = [f"{code}={label}" for code, label in items.items()]
        else:
            codes[target] = list(items)
    return codes


def pack_codes(codes: Mapping[str, list[str]]) -> list[str] | dict[str, list[str]]:
    """Undo `unpack_codes`: return the shortest value of the option `codes` that holds these lists."""
    stated = {target: items for target, items in codes.items() if items}
    return stated[FIRST_TABLE] if list(stated) == [FIRST_TABLE] else stated


def assign_use(options: Mapping[str, Any], path_text: str, use: str) -> dict[str, Any]:
    """Return the options with the file named by the option `use` alone, or by none if that is empty."""
    edited = dict(options)
    for option, other_path in list_option_paths(options):
        if other_path == path_text:
            edited[option] = _remove_path(edited[option], path_text)
    if use in CASE_TABLE_OPTIONS:
        edited[use] = [*ensure_list(edited.get(use) or []), path_text]
    elif use == "codes":
        codes = unpack_codes(edited)
        codes.setdefault(FIRST_TABLE, []).append(path_text)
        edited[use] = pack_codes(codes)
    elif use:
        edited[use] = path_text
    else:  # its settings would name a file that the study does not have
        name = get_file_name(path_text)
        for option in PER_FILE_OPTIONS:
            if isinstance(edited.get(option), dict):
                edited[option] = {key: value for key, value in edited[option].items() if key != name}
    return edited


def _remove_path(value: Any, path_text: str) -> Any:
    """Return an option's value without the path, however deep it lies."""
    if isinstance(value, dict):
        remaining = {key: _remove_path(item, path_text) for key, item in value.items()}
        return {key: item for key, item in remaining.items() if item}
    if isinstance(value, list):
        return [item for item in value if item != path_text]
    return None if value == path_text else value


def get_file_setting(options: Mapping[str, Any], option: str, file: DraftFile) -> str:
    """Return the value that an option such as `encoding` has for this file; empty if it has none."""
    settings = options.get(option, "")
    if isinstance(settings, str):
        return settings
    for key in (_get_setting_key(file), Path(file.name).stem, _EVERY_FILE):
        if key in settings:
            return str(settings[key])
    return ""


def set_file_setting(options: Mapping[str, Any], option: str, file: DraftFile, value: str) -> dict[str, Any]:
    """Return the options with this file's value of an option such as `encoding`. An empty one removes it."""
    current = options.get(option, {})
    settings = {_EVERY_FILE: current} if isinstance(current, str) else dict(current)
    key = _get_setting_key(file)
    settings.pop(key, None)
    settings.pop(Path(file.name).stem, None)
    if value:
        settings[key] = value
    if _EVERY_FILE in settings:  # the fallback goes last
        settings[_EVERY_FILE] = settings.pop(_EVERY_FILE)
    return {**options, option: settings}


def _get_setting_key(file: DraftFile) -> str:
    return file.name if file.path and file.path.is_file() else _EVERY_FILE


def assign_join_key(
    options: Mapping[str, Any], table: Table, column: str, joined_table: Table, joined_column: str
) -> dict[str, Any]:
    """Return the options with two tables joined on these columns.

    An earlier key of the joined table gives way, and those of the other files stay.
    """
    pair = make_join_options(table.column(column), joined_table.column(joined_column))
    join_on = {
        key: [name for name in names if not joined_table.has(name)]
        for key, names in options.get("join_on", {}).items()
    }
    for key, names in pair["join_on"].items():
        join_on.setdefault(key, []).extend(names)
    return {
        **options,
        "join_on": {key: names for key, names in join_on.items() if names},
        "extract": options.get("extract", {}) | pair.get("extract", {}),
    }


def remove_file(draft: Draft, file: DraftFile, uploads: UploadStore) -> Draft:
    """Return the draft without the file. Its dropped copy stays if another option still needs it."""
    access = draft.access
    options = assign_use(draft.options, file.path_text, "")
    other_paths = [access.find(path_text) for _, path_text in list_option_paths(options)]
    names_in_use = {_get_dropped_name(access, Path(path)) for path in other_paths if path}
    name = _get_dropped_name(access, file.path) if file.path else ""
    if name and name not in names_in_use:
        draft = draft.with_access(folder=uploads.copy_without(access.folder, name))
    return draft.with_access(trusted=access.trusted - {file.path_text}).with_options(options)
