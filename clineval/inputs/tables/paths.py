"""The files that an input stands for: a path, a folder, a glob, or a path with fields."""

import glob
import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from clineval.errors import InputError
from clineval.inputs.tables.extract import FIELD, compiled
from clineval.inputs.tables.files import is_table_file
from clineval.inputs.tools import TOOLS
from clineval.labels import differing_parts, natural_order, quoted

SOURCE_FILE = "source_file"  # the column of whatever else differs between the files' paths
MAX_FILES = 5000
BOOK_AND_SHEET = re.compile(r"(.+\.(?:xls[xmb]?|ods))#(.+)", re.IGNORECASE)
_NUMBERED = {
    "fold": re.compile(r"(?<![a-z])(?:k?fold|split|patient-preds)[-_= ]?(\d+)", re.IGNORECASE),
    "run": re.compile(r"(?<![a-z])(?:seed|run|rep|repeat|trial)[-_= ]?(\d+)", re.IGNORECASE),
}


class Found(NamedTuple):
    path: Path
    fields: dict[str, str]
    sheet: str | None = None


def with_sheet(path: Path) -> tuple[Path, str | None]:
    """book.xlsx#Codes is a sheet of a workbook."""
    named = BOOK_AND_SHEET.fullmatch(str(path))
    return (Path(named[1]), named[2]) if named and not os.path.exists(path) else (path, None)  # noqa: PTH110


def files_of(source: Path, others: Collection[Path]) -> list[Found]:
    """`others` have another use in the study, and are passed over in a folder or a glob."""
    path, sheet = with_sheet(source)
    if os.path.isdir(path):  # noqa: PTH112 (unlike Path's, it takes a name that Windows forbids)
        found = [Found(each, {}) for each in _in_folder(path)]
    elif os.path.exists(path) or not (FIELD.search(str(path)) or glob.has_magic(str(path))):  # noqa: PTH110
        return [Found(path, {}, sheet)]
    else:
        found = [each._replace(sheet=sheet) for each in _fitting(path)]
    spoken_for = {each.resolve() for each in others}
    found = [each for each in found if each.path.resolve() not in spoken_for]
    if not 0 < len(found) <= MAX_FILES:
        raise InputError(f"{path} must hold from 1 to {MAX_FILES:,} tables, and has {len(found):,}.")
    return sorted(found, key=lambda each: natural_order(each.path.as_posix()))


def _is_users(path: Path, folder: Path) -> bool:
    """Not hidden, not Excel's lock on an open workbook, and not in one of our own output folders."""
    inner = path.relative_to(folder)
    ours = any((folder / parent / "record.json").exists() for parent in inner.parents)
    return path.is_file() and not ours and not any(part.startswith((".", "~$")) for part in inner.parts)


def _in_folder(folder: Path) -> list[Path]:
    """A tool's own files of predictions, if there are any, for its logs and summaries lie beside them."""
    tables = [path for path in folder.rglob("*") if is_table_file(path) and _is_users(path, folder)]
    for name in (name for tool in TOOLS for name in tool.files):
        if own := [path for path in tables if re.fullmatch(name, path.name)]:
            return own
    return tables


def _fitting(path: Path) -> list[Found]:
    root = next(parent for parent in path.parents if os.path.isdir(parent))  # noqa: PTH112
    rest = path.relative_to(root).as_posix()
    paths = [each for each in root.glob(re.sub(rf"(?:{FIELD.pattern})+", "*", rest)) if _is_users(each, root)]
    if not FIELD.search(rest):
        return [Found(each, {}) for each in paths]
    pattern = compiled(rest.replace("*", "{}"), of_path=True)
    fields = (pattern.values(each.relative_to(root).as_posix()) for each in paths)
    return [Found(each, values) for each, values in zip(paths, fields, strict=True) if values is not None]


def fields_in_names(paths: Sequence[Path]) -> list[dict[str, str]]:
    """For files named without fields: the fold and the run that their paths give, and what else differs."""
    bare = (path.resolve().with_name(re.sub(r"(\.\w+)(\.gz|\.gzip)?$", "", path.name)) for path in paths)
    names = ["/".join(each) for each in differing_parts([list(path.parts) for path in bare])]
    columns = {}
    for field, pattern in _NUMBERED.items():
        numbers = [found[-1] if (found := pattern.findall(name)) else "" for name in names]
        if not all(numbers) and len(set(numbers)) > 2:
            odd = quoted(path.name for path, number in zip(paths, numbers, strict=True) if not number)
            raise InputError(
                f"Most files have a {field}'s number in their paths, but not {odd}, which may hold the same "
                "cases again. Name the files with a glob or with fields, as in fold_{fold}.csv."
            )
        if all(numbers) and len(set(numbers)) > 1:
            columns[field], names = numbers, [pattern.sub("", name) for name in names]
    # Beside a fold, a running number in a folder's name tells nothing more.
    if len({re.sub(r"^\d{5}-", "", name) for name in names}) > 1:
        columns[SOURCE_FILE] = _what_differs(names)
    return [{field: values[place] for field, values in columns.items()} for place in range(len(paths))]


def _what_differs(names: list[str]) -> list[str]:
    parts = differing_parts([re.split(r"([/_ ])", name) for name in names])
    return ["".join(each).strip("/_-. ") or name for each, name in zip(parts, names, strict=True)]
