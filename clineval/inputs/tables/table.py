"""A table of named columns, and the names that need no option."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from clineval.errors import InputError, did_you_mean
from clineval.inputs.cases import Ints
from clineval.inputs.names import CONVENTIONAL, CONVENTIONAL_PATTERNS
from clineval.inputs.tables.cell_values import cell_text
from clineval.inputs.tables.column import Column, take_rows
from clineval.labels import fitting_labels, fold, label_key, quoted, tidy

CONVENTIONAL_KEYS = frozenset(label_key(name) for names in CONVENTIONAL.values() for name in names)


def _letters(name: str) -> str:
    """Return what all spellings of a name share. R puts an X before a name that starts with a digit."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFD", fold(name))).lstrip("x")


@lru_cache(maxsize=16)
def _group_by_letters(names: tuple[str, ...]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(_letters(name), []).append(name)
    return groups


@dataclass(frozen=True, eq=False)
class Table:
    columns: tuple[Column, ...]
    rows: Ints  # as the user's spreadsheet numbers them

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def _by_name(self) -> dict[str, list[Column]]:
        found: dict[str, list[Column]] = {}
        for column in self.columns:
            found.setdefault(column.name, []).append(column)
        return found

    @cached_property
    def names(self) -> list[str]:
        return list(self._by_name)

    def take(self, places: Ints) -> Self:
        return replace(self, columns=tuple(take_rows(self.columns, places)), rows=self.rows[places])

    def with_columns(self, *columns: Column) -> Self:
        return replace(self, columns=(*self.columns, *columns))

    def merged(self) -> Column:
        """All its columns as one, if they never disagree."""
        return _as_one(list(self.columns))

    def has(self, name: str) -> bool:
        return bool(self._find_names(name))

    @cached_property
    def _by_letters(self) -> dict[str, list[str]]:
        return _group_by_letters(tuple(self.names))

    def _find_names(self, name: str) -> list[str]:
        """Return the names that `name` could stand for. Only those with the same letters are compared."""
        if name in self._by_name:
            return [name]
        alike = self._by_letters.get(_letters(name), [])
        return [alike[place] for place in fitting_labels(tidy(name), alike)]

    def column(self, name: str, option: str | None = None, purpose: str | None = None) -> Column:
        """The column of that name, allowing for case, spaces and punctuation.

        `option` is who asked, and `purpose` is what a message calls it, if that differs.
        """
        fitting = self._find_names(name)
        if not fitting and len(of_files := [each for each in self.names if each.endswith(f".{name}")]) > 1:
            raise InputError(
                f'The files have different columns called "{name}". Name one of {quoted(of_files)}.',
                option=option,
            )
        if not fitting:
            raise InputError(
                f'There is no column "{name}" for {purpose or option or "the table"}.'
                f"{did_you_mean(name, self.names)} The columns are {quoted(self.names, 12)}.",
                option=option,
            )
        columns = (column for name in fitting for column in self._by_name[name])
        return _as_one([each if each.option == option else replace(each, option=option) for each in columns])

    def conventional(self, option: str) -> list[str]:
        """The names of the columns that would serve for the option without being asked for."""
        usual = {name.replace("_", "") for name in CONVENTIONAL.get(option, ())}
        alike = {name for each in usual for name in self._by_letters.get(_letters(each), ())}
        return sorted(
            (name for name in alike if label_key(name).replace("_", "") in usual), key=self.names.index
        )

    def for_option(self, option: str, name: str | None) -> Column | None:
        """The column that the user named, else the one with a conventional name, else None."""
        if name is not None:
            return self.column(name, option)
        found = self.conventional(option)
        if len(found) > 1:
            raise InputError(
                f"The columns {quoted(found)} could each be {option}. Name one with the {option} option.",
                option=option,
            )
        return self.column(found[0], option) if found else None


class Named(NamedTuple):
    """One of a study's tables, before they are joined."""

    table: Table
    stem: str  # the file's name without its ending, which may name a reader
    file: str
    role: str  # safe to publish: "table", "joined table 1"
    paths: tuple[Path, ...] = ()

    def is_called(self, name: str) -> bool:
        return label_key(name) in map(label_key, (self.stem, self.file)) or any(
            each.match(name) for each in self.paths if name
        )

    def with_columns(self, columns: Iterable[Column]) -> "Named":
        return self._replace(table=Table(tuple(columns), self.table.rows))


def _as_one(namesakes: list[Column]) -> Column:
    """Columns of one name, as joined files have them, are one column if they never disagree."""
    first = namesakes[0]
    if len(namesakes) == 1:
        return first
    stacked = np.concatenate([np.array(column.labels().spelled_out(), dtype=object) for column in namesakes])
    rows = np.concatenate([_row_of_each(column) for column in namesakes])
    whole = replace(first, values=stacked, rows=rows, file="", picks=None, codes=None)
    codes = whole.distinct().codes.reshape(len(namesakes), -1)
    differing = ((codes >= 0) & (codes != codes.max(axis=0))).any(axis=0)
    if differing.any():
        message = (
            "Columns of the same name disagree: "
            f"{' and '.join(each.locate(differing) for each in namesakes)}. Rename all but one. If each "
            "file is one reader's, give the files' names, without the ending, as readers."
        )
        raise InputError(first.problem(message, differing))
    present = np.array([column.present for column in namesakes])
    best = np.argmax(np.where(codes >= 0, 2, present), axis=0)
    return whole.take(np.where(present.any(axis=0), best * len(first) + np.arange(len(first)), -1))


def _row_of_each(column: Column) -> Ints:
    return column.rows if column.picks is None else column.rows[column.picks]


def plain_values(series: "pd.Series[Any] | pd.Index[Any]") -> Any:
    """A NumPy array; or a pandas one for text, categories, and dates, which NumPy would turn into numbers."""
    plain = isinstance(series.dtype, np.dtype) and series.dtype.kind not in "mM"
    return series.values if plain else series.array


def from_frame(frame: pd.DataFrame) -> Table:
    """A view of a DataFrame, with rows numbered from 1. An index with a name or labels is a column too."""
    rows = np.arange(1, len(frame) + 1)
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    in_index = [
        Column(tidy(cell_text(level.name or "(row names)")), plain_values(level), rows)
        for level in levels
        if (level.dtype.kind not in "iu" if level.name is None else level.name not in frame.columns)
    ]
    # One block for each type of number: a Series for each column would take most of the time of a load.
    values: dict[int, Any] = {}
    for dtype in (np.float64, np.float32, np.int64):
        places = [place for place, each in enumerate(frame.dtypes.tolist()) if each == dtype]
        values.update(zip(places, frame.take(places, axis=1).to_numpy().T, strict=True))
    rest = [place for place in range(frame.shape[1]) if place not in values]
    values.update(
        zip(rest, (plain_values(each) for _, each in frame.take(rest, axis=1).items()), strict=True)
    )
    columns = [
        Column(tidy(cell_text(name)), values[place], rows)
        for place, name in enumerate(frame.columns.tolist())
    ]
    return Table((*in_index, *columns), rows)


def content_hash(table: Table) -> str:
    """SHA-256 of names and values, for a table that has no file."""
    digest = hashlib.sha256()
    for column in table.columns:
        digest.update(f"\x1e{column.name}\x1e".encode(errors="replace"))
        if isinstance(column.values, np.ndarray) and column.values.dtype.kind in "fiub":
            digest.update(column.values.astype("<f8" if column.values.dtype.kind == "f" else "<i8").tobytes())
        elif (text := column.arrow_text) is not None and not text.null_count:
            digest.update("\x1f".join(text.to_numpy().tolist()).encode())
        else:
            digest.update("\x1f".join(map(str, column.values.tolist())).encode(errors="replace"))
    return digest.hexdigest()


def matching(pattern: str, names: Sequence[str]) -> dict[str, str]:
    """The names that fit a pattern, each with the class that stands in place of {}."""
    before, after = map(re.escape, tidy(pattern).split("{}", 1))
    fits = re.compile(rf"{before}\s*(.+?)\s*{after}", re.IGNORECASE)
    return {name: found[1] for name in names if (found := fits.fullmatch(name))}


def without_conventional_prefix(names: list[str]) -> list[str]:
    for pattern in CONVENTIONAL_PATTERNS:
        if len(found := matching(pattern, names)) == len(set(names)):
            return [found[name] for name in names]
    return names
