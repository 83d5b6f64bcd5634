"""What each of several files is likely for, where nobody has said. The page shows it, to be put right."""

import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from clineval.errors import InputError
from clineval.inputs.log import Log
from clineval.inputs.names import has_word, is_call, is_named
from clineval.inputs.tables.codes import looks_like_codes
from clineval.inputs.tables.files import FileSettings, read_file
from clineval.inputs.tables.paths import files_of
from clineval.inputs.tables.table import CONVENTIONAL_KEYS, Table
from clineval.labels import label_key

_NO_TABLES = (".md", ".py", ".r", ".ipynb", ".pdf", ".docx", ".png", ".jpg", ".log")
_COMPARED = 5  # of a folder's files


def _first_table(path: Path) -> Table | None:
    try:
        return read_file(files_of(path, ())[0].path, FileSettings(), CONVENTIONAL_KEYS, "table", Log())
    except InputError:  # it is reported when the study is read
        return None


def are_one_table(folder: Path) -> bool:
    """Whether its tables are alike, as those of folds and runs are. Their scores may differ."""
    try:
        tables = [_first_table(each.path) for each in files_of(folder, ())[:_COMPARED]]
    except InputError:
        return False
    kinds = {
        frozenset(each.name for each in table.columns if not each.holds_fractions)
        for table in tables
        if table
    }
    return len(kinds) == 1


def _has_predictions(table: Table) -> bool:
    scores = [each for each in table.columns if has_word(each.name, "scores") and each.holds_fractions]
    return (
        bool(scores)
        or any(map(is_call, table.names))
        or sum(each.holds_fractions for each in table.columns) > 2
    )


def _use(path: Path, table: Table | None) -> str | None:
    """Where the file alone tells; empty if it has none."""
    if (path / "record.json").is_file():
        return "earlier"
    if table is not None and looks_like_codes(table):
        return "codes"
    if path.is_file() and path.suffix.lower() in _NO_TABLES:
        return ""
    return next((use for use in ("costs", "families") if path.stem.lower() == use), None)


def likely_uses(paths: Sequence[Path], table_so_far: Path | None) -> dict[Path, str]:
    """The option for each path: `table` for the predictions and all that are stacked on them."""
    if len(paths) == 1 and table_so_far is None:
        return {paths[0]: "table"}
    tables = {path: _first_table(path) for path in (*filter(None, [table_so_far]), *paths)}
    uses = {path: use for path in paths if (use := _use(path, tables[path])) is not None}
    rest = [path for path in tables if path not in uses]
    if not rest:
        return uses
    predicting = [path for path in rest if (table := tables[path]) and _has_predictions(table)]
    predicting += [path for path in rest if is_call(path.stem)]
    main = (predicting or rest)[0]
    first = tables[main]
    # Files of the same columns are parts of one table, unless each has only one side of the comparison.
    is_whole = first and any(
        (has_word(name, "truth") or is_named(name, "label")) and not is_call(name) for name in first.names
    )
    can_stack = first and _has_predictions(first) and (is_whole or len(rest) > 2 or not is_call(main.stem))
    for path in rest:
        is_alike = can_stack and (table := tables[path]) and first and set(table.names) == set(first.names)
        uses[path] = "table" if path == main or is_alike else "join"
    return uses


def extends_name(new: Path, old: Path) -> bool:
    """Tell whether a name is the old one with an addition or another ending, as in fold_1 (2).csv."""
    return re.match(rf"{re.escape(old.stem)}(?![a-z0-9])", new.stem, re.IGNORECASE) is not None


def _read_headings(path: Path) -> set[str]:
    """Return the columns of a table or the keys of a TOML file, or nothing if it cannot be read."""
    if path.suffix.lower() == ".toml":
        with suppress(OSError, ValueError):
            return set(tomllib.loads(path.read_text(encoding="utf-8-sig"))) - {"format"}
    table = _first_table(path)
    return set(map(label_key, table.names)) if table else set()


def _overlap(new: set[str], old: set[str]) -> bool:
    """Tell whether a correction could have these headings: it may add some, or change a few."""
    return bool(old) and (old <= new or 2 * len(old & new) > len(old | new))


def find_similar(new: Sequence[Path], old: Sequence[Path]) -> dict[Path, list[Path]]:
    """Map each new path that may hold data to the old files with much the same columns."""
    read_headings = cache(_read_headings)
    return {
        path: [other for other in old if _overlap(read_headings(path), read_headings(other))]
        for path in new
        if path.suffix.lower() not in _NO_TABLES
    }
