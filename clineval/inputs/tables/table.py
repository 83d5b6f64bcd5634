"""A table of columns, which are found by any spelling of their names."""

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

from clineval.core.cases import Ints
from clineval.core.errors import InputError, suggest_nearest
from clineval.core.labels import clean_text, find_matching_labels, fold_text, format_quoted, normalise_label
from clineval.inputs.names import CONVENTIONAL, CONVENTIONAL_PATTERNS
from clineval.inputs.tables.cell_values import BLANK, cell_to_text
from clineval.inputs.tables.column import NUMERIC_KINDS, Column, take_rows

CONVENTIONAL_KEYS = frozenset(normalise_label(name) for names in CONVENTIONAL.values() for name in names)
ROW_NAMES = "(row names)"  # the name of an unnamed index. Every name that we make up is in parentheses.


def is_generated_name(name: str) -> bool:
    """Return whether a name is ours, in brackets, for row numbers or for a column without a header."""
    return name.startswith("(")


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of equal length. Several may have one name, as after a join."""

    columns: tuple[Column, ...]
    rows: Ints  # as the user's spreadsheet numbers them

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Self:
        """Return a view of a DataFrame, with rows numbered from 1. A meaningful index is a column too."""
        rows = np.arange(1, len(frame) + 1)
        columns = [
            Column(clean_text(cell_to_text(level.name or ROW_NAMES)), unwrap_series(level), rows)
            for level in _find_meaningful_levels(frame)
        ]
        for name, values in zip(frame.columns.tolist(), _split_into_arrays(frame), strict=True):
            columns.append(Column(clean_text(cell_to_text(name)), values, rows))
        return cls(tuple(columns), rows)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def names(self) -> list[str]:
        """The names of the columns in order, each once."""
        return list(self._columns_by_name)

    @property
    def named_columns(self) -> list[Column]:
        """The columns that have a header of the user's."""
        return [column for column in self.columns if not is_generated_name(column.name)]

    @cached_property
    def _columns_by_name(self) -> dict[str, list[Column]]:
        by_name: dict[str, list[Column]] = {}
        for column in self.columns:
            by_name.setdefault(column.name, []).append(column)
        return by_name

    @cached_property
    def _names_by_letters(self) -> dict[str, list[str]]:
        return _group_by_letters(tuple(self.names))

    def take(self, indices: Ints) -> Self:
        """Return the rows at these indices, without copying a value."""
        return replace(self, columns=tuple(take_rows(self.columns, indices)), rows=self.rows[indices])

    def with_columns(self, *columns: Column) -> Self:
        """Return the table with these columns added at the end."""
        return replace(self, columns=(*self.columns, *columns))

    def merge_columns(self) -> Column:
        """Return all the columns as one. Raise an InputError if they disagree in any row."""
        return _merge_columns(list(self.columns))

    def has(self, name: str) -> bool:
        """Return whether a column has this name, allowing for case, spaces and punctuation."""
        return bool(self._find_names(name))

    def column(self, name: str, option: str | None = None, purpose: str | None = None) -> Column:
        """Return the column of this name, allowing for case, spaces and punctuation.

        `option` is the option that asks for it, and `purpose` is what a message calls that, if it differs.
        """
        matches = self._find_names(name)
        if not matches:
            raise InputError(self._explain_absence(name, purpose or option), option=option)
        namesakes = [
            column if column.option == option else replace(column, option=option)
            for match in matches
            for column in self._columns_by_name[match]
        ]
        return _merge_columns(namesakes)

    def find_conventional_names(self, option: str) -> list[str]:
        """Return the names of the columns that would serve for the option without being asked for."""
        usual_names = {name.replace("_", "") for name in CONVENTIONAL.get(option, ())}
        candidates = {
            name for usual in usual_names for name in self._names_by_letters.get(_keep_letters(usual), ())
        }
        matches = [name for name in candidates if normalise_label(name).replace("_", "") in usual_names]
        return sorted(matches, key=self.names.index)

    def find_column_for(self, option: str, name: str | None) -> Column | None:
        """Return the column that the user named, else the one with a conventional name, else None."""
        if name is not None:
            return self.column(name, option)
        names = self.find_conventional_names(option)
        if len(names) > 1:
            raise InputError(
                f"The columns {format_quoted(names)} could each be {option}. Name one with the {option} "
                "option.",
                option=option,
            )
        return self.column(names[0], option) if names else None

    def _find_names(self, name: str) -> list[str]:
        """Return the names that `name` could stand for. Only those with the same letters are compared."""
        if name in self._columns_by_name:
            return [name]
        candidates = self._names_by_letters.get(_keep_letters(name), [])
        return [candidates[index] for index in find_matching_labels(clean_text(name), candidates)]

    def _explain_absence(self, name: str, purpose: str | None) -> str:
        with_file_prefix = [other for other in self.names if other.endswith(f".{name}")]
        if len(with_file_prefix) > 1:
            return (
                f'The files have different columns called "{name}". Name one of '
                f"{format_quoted(with_file_prefix)}."
            )
        return (
            f'There is no column "{name}" for {purpose or "the table"}.'
            f"{suggest_nearest(name, self.names)} The columns are {format_quoted(self.names, 12)}."
        )


class NamedTable(NamedTuple):
    """One of a study's tables before they are joined, with the names by which it can be called."""

    table: Table
    stem: str  # the file's name without its ending, which may name a reader
    file: str  # as messages name it
    role: str  # safe to publish: "table", "joined table 1"
    paths: tuple[Path, ...] = ()

    def is_called(self, name: str) -> bool:
        """Return whether `name` is the table's stem or file name, or a glob that fits one of its paths."""
        if normalise_label(name) in (normalise_label(self.stem), normalise_label(self.file)):
            return True
        return bool(name) and any(path.match(name) for path in self.paths)

    def replace_columns(self, columns: Iterable[Column]) -> "NamedTable":
        """Return the table with these columns in place of its own."""
        return self._replace(table=Table(tuple(columns), self.table.rows))


def _keep_letters(name: str) -> str:
    """Return what all spellings of a name share. R puts an X before a name that starts with a digit."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFD", fold_text(name))).lstrip("x")


@lru_cache(maxsize=16)
def _group_by_letters(names: tuple[str, ...]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(_keep_letters(name), []).append(name)
    return groups


def _merge_columns(namesakes: list[Column]) -> Column:
    """Return columns of one name, as joined files have them, as one column. They must never disagree."""
    first = namesakes[0]
    if len(namesakes) == 1:
        return first
    texts = [np.array(column.to_labels().decode(), dtype=object) for column in namesakes]
    rows = [column.rows if column.picks is None else column.rows[column.picks] for column in namesakes]
    end_to_end = replace(
        first, values=np.concatenate(texts), rows=np.concatenate(rows), file="", picks=None, codes=None
    )
    codes = end_to_end.to_levels().codes.reshape(len(namesakes), -1)
    differing = ((codes >= 0) & (codes != codes.max(axis=0))).any(axis=0)
    if differing.any():
        locations = " and ".join(column.locate(differing) for column in namesakes)
        message = (
            f"Columns of the same name disagree: {locations}. Rename all but one. If each "
            "file is one reader's, give the files' names, without the ending, as readers."
        )
        raise InputError(first.make_problem(message, differing))
    # For each row, a filled cell (2) is preferred to a blank one (1), and that to an absent one (0).
    present = np.array([column.present for column in namesakes])
    best_column = np.argmax(np.where(codes >= 0, 2, present), axis=0)
    indices = best_column * len(first) + np.arange(len(first))
    return end_to_end.take(np.where(present.any(axis=0), indices, BLANK))


def unwrap_series(series: "pd.Series[Any] | pd.Index[Any]") -> Any:
    """Return a NumPy array; or a pandas one for text, categories, and dates, which NumPy makes numbers."""
    is_numpy = isinstance(series.dtype, np.dtype) and series.dtype.kind not in "mM"
    return series.values if is_numpy else series.array


def _find_meaningful_levels(frame: pd.DataFrame) -> list["pd.Index[Any]"]:
    """Return the levels of the index that have a name of their own, or labels other than integers."""
    levels = []
    for number in range(frame.index.nlevels):
        level = frame.index.get_level_values(number)
        is_meaningful = (
            level.dtype.kind not in "iu" if level.name is None else level.name not in frame.columns
        )
        if is_meaningful:
            levels.append(level)
    return levels


def _split_into_arrays(frame: pd.DataFrame) -> list[Any]:
    """Return the values of each column.

    Each common type of number is taken as one block: a Series for each column would take most of the time.
    """
    arrays: dict[int, Any] = {}
    dtypes = frame.dtypes.tolist()
    for number_type in (np.float64, np.float32, np.int64):
        indices = [index for index, dtype in enumerate(dtypes) if dtype == number_type]
        arrays.update(zip(indices, frame.take(indices, axis=1).to_numpy().T, strict=True))
    others = [index for index in range(len(dtypes)) if index not in arrays]
    for index, (_, series) in zip(others, frame.take(others, axis=1).items(), strict=True):
        arrays[index] = unwrap_series(series)
    return [arrays[index] for index in range(len(dtypes))]


def hash_table(table: Table) -> str:
    """Return the SHA-256 of the names and values of a table that has no file."""
    digest = hashlib.sha256()
    for column in table.columns:
        digest.update(f"\x1e{column.name}\x1e".encode(errors="replace"))
        digest.update(_encode_values(column))
    return digest.hexdigest()


def _encode_values(column: Column) -> bytes:
    values = column.values
    if isinstance(values, np.ndarray) and values.dtype.kind in NUMERIC_KINDS:
        return values.astype("<f8" if values.dtype.kind == "f" else "<i8").tobytes()
    text = column.arrow_text
    if text is not None and not text.null_count:
        return "\x1f".join(text.to_numpy().tolist()).encode()
    return "\x1f".join(map(str, values.tolist())).encode(errors="replace")


def match_column_names(pattern: str, names: Sequence[str]) -> dict[str, str]:
    """Return the names that fit a pattern such as "p_{}", each with the text that stands in place of {}."""
    before, after = map(re.escape, clean_text(pattern).split("{}", 1))
    regex = re.compile(rf"{before}\s*(.+?)\s*{after}", re.IGNORECASE)
    return {name: match[1] for name in names if (match := regex.fullmatch(name))}


def strip_conventional_prefix(names: list[str]) -> list[str]:
    """Return the classes in names such as p_Lung if all fit one conventional pattern, and else the names."""
    for pattern in CONVENTIONAL_PATTERNS:
        class_of = match_column_names(pattern, names)
        if len(class_of) == len(set(names)):
            return [class_of[name] for name in names]
    return names
