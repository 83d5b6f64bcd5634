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
from clineval.inputs.tools import TOOLS, Tool
from clineval.labels import differing_parts, natural_order, quoted

SOURCE_FILE = "source_file"  # the column of whatever else differs between the files' paths
EPOCH = "epoch"
MAX_FILES = 5000
BOOK_AND_SHEET = re.compile(r"(.+\.(?:xls[xmb]?|ods))#(.+)", re.IGNORECASE)
_NUMBERED = {
    "fold": re.compile(r"(?<![a-z])(?:k?fold|split|patient-preds)[-_= ]?(\d+)", re.IGNORECASE),
    "run": re.compile(r"(?<![a-z])(?:seed|run|rep|repeat|trial)[-_= ]?(\d+)", re.IGNORECASE),
    EPOCH: re.compile(r"(?<![a-z])epoch[-_= ]?(\d+)", re.IGNORECASE),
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
        found = [Found(each, {}) for each in _choose_tables(list_folder(path))]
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


def list_folder(folder: Path) -> list[Path]:
    """Return the user's files at any depth. A linked folder is entered too, but none twice."""
    files, seen = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        is_new = (real := Path(parent).resolve()) not in seen
        seen.add(real)
        # A folder goes by its own name rather than by that of a link beside it, such as "latest".
        folders[:] = (
            sorted(folders, key=lambda name: (Path(parent, name).is_symlink(), name)) if is_new else []
        )
        files += [Path(parent, name) for name in names if is_new]
    return [path for path in files if _is_users(path, folder)]


def find_tool(path: Path) -> Tool | None:
    """Return the tool that gives this name to a file of predictions."""
    return next((tool for tool in TOOLS if any(re.fullmatch(name, path.name) for name in tool.files)), None)


def _choose_tables(files: list[Path]) -> list[Path]:
    """Return the files that known tools keep their predictions in or, with none, all tables."""
    tables = list(filter(is_table_file, files))
    chosen: dict[Path, list[Path]] = {}
    for name in (name for tool in TOOLS for name in tool.files):
        own = [path for path in tables if path.parent not in chosen and re.fullmatch(name, path.name)]
        for path in own:
            chosen.setdefault(path.parent, []).append(path)
    return [path for own in chosen.values() for path in own] or tables


def _fitting(path: Path) -> list[Found]:
    root = next(parent for parent in path.parents if os.path.isdir(parent))  # noqa: PTH112
    # Only as a whole part of the path does ** mean any folders, so **.csv is read as **/*.csv.
    rest = re.sub(r"(^|/)\*\*+(?!/)", r"\1**/*", path.relative_to(root).as_posix())
    parts = (
        part if part == "**" else re.sub(rf"(?:{FIELD.pattern}|\*)+", "*", part) for part in rest.split("/")
    )
    paths = [each for each in root.glob("/".join(parts)) if _is_users(each, root)]
    pattern = compiled(rest, of_path=True)
    fields = (
        pattern.values(each.relative_to(root).as_posix()) if FIELD.search(rest) else {} for each in paths
    )
    return [Found(each, values) for each, values in zip(paths, fields, strict=True) if values is not None]


def fields_in_names(paths: Sequence[Path]) -> list[dict[str, str]]:
    """Return the fold, run and epoch that each path gives, and what else differs between the paths."""
    bare = (path.resolve().with_name(re.sub(r"(\.\w+)(\.gz|\.gzip)?$", "", path.name)) for path in paths)
    names = ["/".join(each) for each in differing_parts([list(path.parts) for path in bare])]
    columns: dict[str, list[str]] = {}
    for field, pattern in _NUMBERED.items():
        numbers = [found[-1] if (found := pattern.findall(name)) else "" for name in names]
        odd = [path for path, number in zip(paths, numbers, strict=True) if not number]
        if len(set(numbers) - {""}) < 2 or (field == EPOCH and (odd or not columns)):
            continue
        if not all(map(find_tool, odd)):
            raise InputError(
                f"Most files have a {field}'s number in their paths, but not "
                f"{quoted(each.name for each in odd)}, which may hold the same cases again, or others. "
                "Name the files to read in a list, with a glob or with fields, as in fold_{fold}.csv."
            )
        columns[field], names = numbers, [pattern.sub("", name) for name in names]
    if columns:  # beside a fold, Slideflow's running number and STAMP's one name for its files tell nothing
        names = [re.sub(r"(?<![^/])\d{5}-|/+(patient-preds[^/]*)?$", "", name) for name in names]
    if len(set(names)) > 1:
        columns[SOURCE_FILE] = _what_differs(names)
    return [{field: values[place] for field, values in columns.items()} for place in range(len(paths))]


def _what_differs(names: list[str]) -> list[str]:
    parts = differing_parts([re.split(r"([/_ ])", name) for name in names])
    return ["".join(each).strip("/_-. ") or name for each, name in zip(parts, names, strict=True)]
