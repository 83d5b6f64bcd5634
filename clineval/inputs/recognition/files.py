"""Guess what each of several files is for, where nobody has said. The page lets the user correct it."""

import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from clineval.core.errors import InputError
from clineval.core.labels import normalise_label
from clineval.inputs.log import Log
from clineval.inputs.names import has_word, is_named, is_prediction_name
from clineval.inputs.tables.codes import looks_like_codes
from clineval.inputs.tables.files import FileSettings, find_files, read_file
from clineval.inputs.tables.table import CONVENTIONAL_KEYS, Table

_NON_TABLE_SUFFIXES = (".md", ".py", ".r", ".ipynb", ".pdf", ".docx", ".png", ".jpg", ".log")
_FILES_COMPARED = 5  # of a folder


def _read_first_table(path: Path) -> Table | None:
    """Return the table of a file or of a folder's first file, or None if it cannot be read."""
    try:
        return read_file(find_files(path, ())[0].path, FileSettings(), CONVENTIONAL_KEYS, "table", Log())
    except InputError:  # it is reported when the study is read
        return None


def is_one_table(folder: Path) -> bool:
    """Return whether a folder's tables have the same columns, as folds and runs do. Scores may differ."""
    try:
        tables = [_read_first_table(file.path) for file in find_files(folder, ())[:_FILES_COMPARED]]
    except InputError:
        return False
    headers = {
        frozenset(column.name for column in table.columns if not column.holds_fractions)
        for table in tables
        if table
    }
    return len(headers) == 1


def guess_uses(paths: Sequence[Path], table_so_far: Path | None) -> dict[Path, str]:
    """Return the option that each path is likely for, or "" if it has no use.

    The predictions, and all files that are stacked on them, get "table". `table_so_far` is the study's
    present table, if it has one.
    """
    if len(paths) == 1 and table_so_far is None:
        return {paths[0]: "table"}
    all_paths = [table_so_far, *paths] if table_so_far else paths
    tables = {path: _read_first_table(path) for path in all_paths}
    uses = {path: use for path in paths if (use := _guess_use_alone(path, tables[path])) is not None}
    of_cases = {path: table for path, table in tables.items() if path not in uses}
    return uses | _guess_stack_or_join(of_cases) if of_cases else uses


def _guess_use_alone(path: Path, table: Table | None) -> str | None:
    """Return the use that a file shows by itself, "" if it has none, or None if the others must tell."""
    if (path / "record.json").is_file():
        return "earlier"
    if table is not None and looks_like_codes(table):
        return "codes"
    if path.is_file() and path.suffix.lower() in _NON_TABLE_SUFFIXES:
        return ""
    stem = path.stem.lower()
    return stem if stem in ("costs", "families") else None


def _guess_stack_or_join(tables: dict[Path, Table | None]) -> dict[Path, str]:
    """Return "table" for the file of predictions and those that continue it, and "join" for the others."""
    with_predictions = [path for path, table in tables.items() if table and _has_predictions(table)]
    with_predictions += [path for path in tables if is_prediction_name(path.stem)]
    main_path = with_predictions[0] if with_predictions else next(iter(tables))
    main = tables[main_path]
    stacked = [main_path]
    # Files of the same columns are parts of one table, unless each has only one side of the comparison.
    if (
        main
        and _has_predictions(main)
        and (_has_truth(main) or len(tables) > 2 or not is_prediction_name(main_path.stem))
    ):
        stacked = [path for path, table in tables.items() if table and set(table.names) == set(main.names)]
    return {path: "table" if path in stacked else "join" for path in tables}


def _has_predictions(table: Table) -> bool:
    fractional = [column.name for column in table.columns if column.holds_fractions]
    has_scores = len(fractional) > 2 or any(has_word(name, "scores") for name in fractional)
    return has_scores or any(map(is_prediction_name, table.names))


def _has_truth(table: Table) -> bool:
    return any(
        has_word(name, "truth") or is_named(name, "label")
        for name in table.names
        if not is_prediction_name(name)
    )


def extends_name(new: Path, old: Path) -> bool:
    """Return whether a name is the old one with an addition or another ending, as in fold_1 (2).csv."""
    return re.match(rf"{re.escape(old.stem)}(?![a-z0-9])", new.stem, re.IGNORECASE) is not None


def find_similar(new: Sequence[Path], old: Sequence[Path]) -> dict[Path, list[Path]]:
    """Map each new path that may hold data to the old files with much the same columns."""
    read_headings = cache(_read_headings)
    return {
        path: [
            old_path for old_path in old if _can_be_correction(read_headings(path), read_headings(old_path))
        ]
        for path in new
        if path.suffix.lower() not in _NON_TABLE_SUFFIXES
    }


def _read_headings(path: Path) -> set[str]:
    """Return the columns of a table or the keys of a TOML file, or nothing if it cannot be read."""
    if path.suffix.lower() == ".toml":
        with suppress(OSError, ValueError):
            return set(tomllib.loads(path.read_text(encoding="utf-8-sig"))) - {"format"}
    table = _read_first_table(path)
    return set(map(normalise_label, table.names)) if table else set()


def _can_be_correction(new: set[str], old: set[str]) -> bool:
    """Return whether a corrected file could have the new headings: it may add some, or change a few."""
    return bool(old) and (old <= new or 2 * len(old & new) > len(old | new))
