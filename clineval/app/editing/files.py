"""Which files a study has, and what each is for."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from clineval.app.draft import Draft
from clineval.app.reach import Reach, file_name, files_in
from clineval.app.uploads import Uploads
from clineval.errors import InputError
from clineval.inputs.study import FIRST_TABLE
from clineval.inputs.tables.codes import by_target
from clineval.inputs.tables.paths import BOOK_AND_SHEET, files_of
from clineval.validation import one_or_more

PER_FILE_OPTIONS = ("sheet", "encoding", "separator", "codes")  # whose keys may be the names of files
_EVERY_FILE = "*"


class File(NamedTuple):
    written: str  # among the options
    use: str  # the option that names it; empty if none does
    path: Path | None  # None if it has yet to be dropped

    @property
    def name(self) -> str:
        return file_name(self.written)

    @property
    def title(self) -> str:
        """A pattern of files makes sense only with its folders."""
        is_pattern = any(mark in self.written for mark in "{*") and not Path(self.written).is_absolute()
        return self.written if is_pattern else BOOK_AND_SHEET.sub(r"\1, sheet \2", self.name)


def files_of_draft(draft: Draft) -> list[File]:
    """Those in use, and then the others."""
    reach = draft.reach
    used = [
        File(written, use, Path(found) if (found := reach.find(written)) else None)
        for use, written in files_in(draft.options)
    ]
    taken = {_top(reach, each.path) for each in used if each.path}
    dropped = [File(path.name, "", path) for path in sorted(reach.folder.iterdir())]
    named = [File(text, "", Path(text)) for text in sorted(reach.trusted - {each.written for each in used})]
    in_patterns = {
        path.name for each in used if each.path and not each.path.exists() for path in _fitting(each.path)
    }
    return [*used, *(each for each in dropped if each.written not in taken | in_patterns), *named]


def _fitting(pattern: Path) -> list[Path]:
    with suppress(InputError):
        return [each.path for each in files_of(pattern, ())]
    return []


def _top(reach: Reach, path: Path) -> str:
    """The dropped file or folder that it is, or is part of."""
    if not path.is_relative_to(reach.folder):
        return ""
    top = path.relative_to(reach.folder).parts[0]
    return book[1] if (book := BOOK_AND_SHEET.fullmatch(top)) else top


def _without(value: Any, written: str) -> Any:
    if isinstance(value, dict):
        return {key: rest for key, item in value.items() if (rest := _without(item, written))}
    if isinstance(value, list):
        return [item for item in value if item != written]
    return None if value == written else value


def codes_by_target(options: Mapping[str, Any]) -> dict[str, list[str]]:
    """Any form of the option as lists, in which a code's own label is written 1=Lung."""
    return {
        target: [f"{code}={label}" for code, label in own.items()] if isinstance(own, dict) else list(own)
        for target, own in by_target(options.get("codes", ())).items()
    }


def as_codes(targets: Mapping[str, list[str]]) -> list[str] | dict[str, list[str]]:
    stated = {target: own for target, own in targets.items() if own}
    return stated[FIRST_TABLE] if list(stated) == [FIRST_TABLE] else stated


def with_use(options: Mapping[str, Any], written: str, use: str) -> dict[str, Any]:
    new = dict(options)
    for earlier in (name for name, text in files_in(options) if text == written):
        new[earlier] = _without(new[earlier], written)
    if use in ("table", "join"):
        new[use] = [*one_or_more(new.get(use) or []), written]
    elif use == "codes":
        codes = codes_by_target(new)
        new[use] = as_codes(codes | {FIRST_TABLE: [*codes.get(FIRST_TABLE, []), written]})
    elif use:
        new[use] = written
    else:  # its settings would name a file that the study does not have
        for name in (name for name in PER_FILE_OPTIONS if isinstance(new.get(name), dict)):
            new[name] = {key: value for key, value in new[name].items() if key != file_name(written)}
    return new


def _key(file: File) -> str:
    return file.name if file.path and file.path.is_file() else _EVERY_FILE


def setting_of(options: Mapping[str, Any], name: str, file: File) -> str:
    value = options.get(name, "")
    if isinstance(value, str):
        return value
    return str(
        next((value[key] for key in (_key(file), Path(file.name).stem, _EVERY_FILE) if key in value), "")
    )


def with_setting(options: Mapping[str, Any], name: str, file: File, value: str) -> dict[str, Any]:
    earlier = options.get(name, {})
    others = {_EVERY_FILE: earlier} if isinstance(earlier, str) else dict(earlier)
    others = {key: text for key, text in others.items() if key not in (_key(file), Path(file.name).stem)}
    each = others | ({_key(file): value} if value else {})
    return {**options, name: dict(sorted(each.items(), key=lambda pair: pair[0] == _EVERY_FILE))}


def removed(draft: Draft, file: File, uploads: Uploads) -> Draft:
    reach, options = draft.reach, with_use(draft.options, file.written, "")
    top = _top(reach, file.path) if file.path else ""
    others = (reach.find(written) for _, written in files_in(options))
    is_needed = any(_top(reach, Path(path)) == top for path in others if path)
    folder = uploads.without(reach.folder, [top]) if top and not is_needed else reach.folder
    reach = replace(reach, folder=folder, trusted=reach.trusted - {file.written})
    return replace(draft, reach=reach).with_options(options)
