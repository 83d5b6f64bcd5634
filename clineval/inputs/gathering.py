"""Every file, DataFrame and array of a study becomes one table: read, stack, extract, decode, join."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from clineval.errors import InputError, about
from clineval.inputs.joining.join import joined
from clineval.inputs.limits import MAX_ROWS, check_extent
from clineval.inputs.log import Log
from clineval.inputs.names import has_word
from clineval.inputs.study import FIRST_TABLE, Source
from clineval.inputs.tables.arrays import ArrayColumns
from clineval.inputs.tables.cells import unpacked
from clineval.inputs.tables.codes import by_target, decoded, names_a_file
from clineval.inputs.tables.extract import extracted
from clineval.inputs.tables.files import FileSettings, is_workbook, measure_file, read_file
from clineval.inputs.tables.folders import check_cohorts, check_epochs, find_other_cases, find_side_files
from clineval.inputs.tables.paths import SOURCE_FILE, Found, fields_in_names, files_of, with_sheet
from clineval.inputs.tables.stack import stacked
from clineval.inputs.tables.table import CONVENTIONAL_KEYS, Named, Table, content_hash, from_frame
from clineval.inputs.tables.workbooks import sheet_names
from clineval.labels import find_label, label_key, quoted
from clineval.options import RENAME_FILE, SEPARATOR_NAMES, Options
from clineval.validation import one_or_more, validated

_FIELD_OPTIONS = {"model": "rater", "run": "run", "seed": "run", "fold": "fold", "cohort": "cohort"}
_SIDE_TABLES = ("costs", "families")  # about classes, and not about cases


def gathered(source: Any, given: Mapping[str, Any], log: Log) -> tuple[Table, Options]:
    """The validated options, and one table that holds every file, DataFrame and array."""
    source = _convert_table(source)
    arrays, others = ArrayColumns(), _to_join(given.get("join"))
    raw = arrays.named(given) | {"join": [each for _, each in others if not isinstance(each, pd.DataFrame)]}
    for option in _SIDE_TABLES:
        if isinstance(raw.get(option), pd.DataFrame):
            del raw[option]
    log.given = options = validated(raw)
    if options.matrix is not None and not isinstance(source, str | PathLike):
        source = _matrix_frame(source, options)
    reader = _Reader(options, source, log)
    with about("table"):
        first = None if source is None else reader.read(source, FIRST_TABLE)
    table = arrays.added_to(None if first is None else first.table)
    if first is None or table is not first.table:
        log.sources.append(Source("arrays", content_hash(table)))
    if not 0 < len(table) <= MAX_ROWS:
        raise InputError(
            f"The table must have from 1 to {MAX_ROWS:,} rows, got {len(table):,}.", option="table"
        )
    if options.matrix is not None:
        return table, options
    tables = [Named(table, "", "the arrays", FIRST_TABLE) if first is None else first._replace(table=table)]
    log.tables = tables
    with about("join"):
        for place, (name, each) in enumerate(others, 1):
            tables.append(reader.read(each, f"joined table {place}", name))
    with about("extract"):
        tables = [each._replace(table=extracted(unpacked(each.table), options.extract)) for each in tables]
        if absent := [name for name in options.extract if not any(each.table.has(name) for each in tables)]:
            tables[0].table.column(absent[0], "extract")
    with about("codes"):
        log.tables = tables = decoded(tables, options, reader.codes, log)
    reader.check_all_used()
    # A REDCap dictionary explains its own fields, and leaves the model's numbers open.
    is_open = isinstance(options.codes, tuple) and not any(
        each.file_codes for each in tables[0].table.columns
    )
    if is_open and (sheet := reader.sheet_of_codes()):
        log.likely["codes"] = [*options.codes, sheet] if options.codes else sheet
    for field, option in _FIELD_OPTIONS.items():
        if (
            field in reader.fields
            and not getattr(options, option)
            and not (option == "rater" and options.models)
        ):
            options = log.choose(options, **{option: field})
    log.joined, options = joined(tables, options, log)
    read = {name for each in tables for name in each.table.names}
    log.joined_readers = tuple(
        name for name in options.reader_names if name in log.joined.names and name not in read
    )
    return log.joined, options


def _convert_table(table: Any) -> Any:
    """Return a polars or Arrow table as a pandas one, so that its columns keep their names."""
    return table.to_pandas() if hasattr(table, "to_pandas") else table


def _to_join(join: Any) -> list[tuple[str | None, Any]]:
    """Each table to join, with the name that a mapping gives it."""
    if isinstance(join, Mapping):
        return [(str(name), _convert_table(each)) for name, each in join.items()]
    return [(None, _convert_table(each)) for each in one_or_more(join) if each is not None]


def _matrix_frame(source: Any, options: Options) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return _with_row_labels(source)
    size = len(options.classes)
    if np.asarray(source, dtype=object).shape != (size, size):
        raise InputError(
            "A confusion matrix given as an array must be square, with classes naming its rows in order.",
            option="classes",
        )
    return pd.DataFrame(source, index=list(options.classes), columns=list(options.classes))


def _with_row_labels(frame: pd.DataFrame) -> pd.DataFrame:
    """In a matrix of numbers alone, the index holds the labels, even if they are 0, 1, 2."""
    unnamed = frame.index.names == [None] and all(dtype.kind in "fiu" for dtype in frame.dtypes)
    labelled = not isinstance(frame.index, pd.RangeIndex) or frame.shape[0] == frame.shape[1]
    return frame.rename_axis("(row names)") if unnamed and labelled else frame


def read_side_file(file: Path, option: str, options: Options, log: Log) -> Table:
    """Read a file or a sheet that is about classes, and not about cases."""
    path, sheet = with_sheet(file)
    return read_file(path, _settings(options, path, sheet), (), option, log)


def side_table(option: str, frame: Any, options: Options, log: Log) -> Table | None:
    """The table of costs or of families, from its file or from the DataFrame that was given in its place."""
    if isinstance(file := getattr(options, option), Path):
        return read_side_file(file, option, options, log)
    if not isinstance(frame, pd.DataFrame):
        return None
    table = from_frame(_with_row_labels(frame) if option == "costs" else frame)
    log.sources.append(Source(option, content_hash(table)))
    return table


def _is_folder(source: Any) -> bool:
    return isinstance(source, str | PathLike) and os.path.isdir(source)  # noqa: PTH112 (as in files_of)


def _names(path: Path, key: str) -> bool:
    return label_key(key) in map(label_key, (path.name, _stem(path))) or path.match(key or "?")


def _stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz").removesuffix(".gzip")).stem


def _for_file(options: Options, option: str, path: Path) -> str | None:
    """A setting is one for all files, or one for each file by its name."""
    given = getattr(options, option)
    if isinstance(given, dict):
        given = next((value for key, value in given.items() if _names(path, key)), None)
    return SEPARATOR_NAMES.get(given.lower(), given) if given and option == "separator" else given


def _settings(options: Options, path: Path, sheet: str | None = None) -> FileSettings:
    return FileSettings(sheet, _for_file(options, "encoding", path), _for_file(options, "separator", path))


def _check_total(role: str, extents: Sequence[tuple[int, int]]) -> None:
    """Refuse tables that are too large once stacked. `extents` has the rows and columns of each."""
    check_extent(f"The {role}", sum(rows for rows, _ in extents), max(columns for _, columns in extents))


class _Reader:
    """Reads each of a study's tables with its own settings."""

    def __init__(self, options: Options, source: Any, log: Log) -> None:
        self._options, self._log = options, log
        self.fields: set[str] = set()  # of the first table's paths
        roles = ("truth", "predicted", "case", "patient", "count", "rater", "read_by", "referred_by")
        wanted = [*filter(None, (getattr(options, each) for each in roles)), *options.extract]
        wanted += [] if options.rater else options.readers
        self._wanted = set() if options.matrix else set(map(label_key, wanted)) | CONVENTIONAL_KEYS
        lists = [item for each in by_target(options.codes).values() for item in each if names_a_file(item)]
        sides: list[Path] = [
            each for name in _SIDE_TABLES if isinstance(each := getattr(options, name), Path)
        ]
        sides += [Path(options.rename[RENAME_FILE])] if RENAME_FILE in options.rename else []
        self._others = [with_sheet(each)[0] for each in (*options.join, *map(Path, lists), *sides)]
        with about("table"):
            paths = [Path(each) for each in one_or_more(source) if isinstance(each, str | PathLike)]
            self._found = {path: files_of(path, self._others) for path in paths}
        with about("join"):
            first = [each.path for found in self._found.values() for each in found]
            self._found |= {path: files_of(path, first) for path in options.join}
        self._books = [
            each.path for found in self._found.values() for each in found if is_workbook(each.path)
        ]
        self._with_sheet = (
            self._books_with(options.sheet) or self._books if isinstance(options.sheet, str) else self._books
        )
        if options.sheet is not None and not self._books:
            raise InputError(
                f'sheet is "{options.sheet}", but none of the tables is a workbook.', option="sheet"
            )

    def _books_with(self, sheet: str) -> list[Path]:
        return [
            book
            for book in self._books
            if book.is_file() and find_label(sheet, sheet_names(book)) is not None
        ]

    def sheet_of_codes(self) -> str | None:
        names = (name for book in self._books for name in sheet_names(book))
        return next((name for name in names if has_word(name, "codes")), None)

    def check_all_used(self) -> None:
        paths = self._paths()
        for option in ("sheet", "encoding", "separator"):
            given = getattr(self._options, option)
            keys = given if isinstance(given, dict) else ()
            if absent := [key for key in keys if not any(_names(path, key) for path in paths)]:
                names = quoted(dict.fromkeys(path.name for path in paths))
                raise InputError(
                    f"{option} names the file {quoted(absent)}, but the files are {names}.", option=option
                )

    def read(self, source: Any, role: str, name: str | None = None) -> Named:
        """One table, or several that are stacked."""
        parts: list[Found | pd.DataFrame] = []
        for each in one_or_more(source):
            if not isinstance(each, str | PathLike | pd.DataFrame):
                raise InputError(
                    f"The {role} must be a pandas DataFrame or the path of a file, got "
                    f"{type(each).__name__}. Give arrays by keyword, as in truth=y, predicted=calls."
                )
            if _is_folder(each):  # what is passed over here is counted in a note below
                found = self._found[Path(each)]
                aside = find_side_files([part.path for part in found], self._peek)
                found[:] = [part for part in found if part.path not in aside]
            parts += [each] if isinstance(each, pd.DataFrame) else self._found[Path(each)]
        if role == FIRST_TABLE:  # a shell may have expanded *.csv to the joined file too
            joined_files = [Found(each, {}) for each in self._options.join]
            parts = [
                each for each in parts if not (isinstance(each, Found) and each in joined_files)
            ] or parts
        if not parts:
            raise InputError(f"The {role} is an empty list.")
        files = [each for each in parts if isinstance(each, Found)]
        if len({(each.path.resolve(), each.sheet) for each in files}) < len(files):
            raise InputError(f"The {role} names a file twice, so its rows would count twice.")
        before = len(self._log.sources)
        tables = self._read_parts(parts, [], role, name)
        for folder in (Path(each) for each in one_or_more(source) if _is_folder(each)):
            chosen = {
                part.path: each.table
                for part, each in zip(parts, tables, strict=True)
                if isinstance(part, Found) and part.path.is_relative_to(folder)
            }
            further = [
                Found(path, {})
                for path in find_other_cases(folder, chosen, self._paths(), self._peek, self._log)
            ]
            self._found[folder] += further
            parts, tables = [*parts, *further], self._read_parts(further, tables, role, name)
        self._as_one_source(before)
        table = stacked(tables, self._fields(parts, tables, role), self._log)
        return tables[0]._replace(
            table=table, paths=tuple(each.path for each in parts if isinstance(each, Found))
        )

    def _read_parts(
        self, parts: Sequence[Found | pd.DataFrame], earlier: list[Named], role: str, name: str | None
    ) -> list[Named]:
        """Return the earlier tables and these. Their size is checked as early as it can be."""
        tables = list(earlier)
        extents = [(len(each.table), len(each.table.columns)) for each in tables]
        for part in parts:
            if isinstance(part, pd.DataFrame):
                extents.append(part.shape)
            else:  # a file alone is measured by its reader
                settings = _settings(self._options, part.path)
                extents.append(measure_file(part.path, settings) if len(parts) > 1 else (0, 0))
            _check_total(role, extents)
        for place, part in enumerate(parts, len(tables)):
            tables.append(self._one(part, role, name))
            extents[place] = len(tables[-1].table), len(tables[-1].table.columns)
            _check_total(role, extents)
        return tables

    def _peek(self, path: Path) -> Table:
        """Read a file that may prove to be no part of the study, and so leave no note or hash of it."""
        return read_file(path, _settings(self._options, path), self._wanted, "table", Log())

    def _paths(self) -> list[Path]:
        return [*self._others, *(each.path for found in self._found.values() for each in found)]

    def _fields(self, parts: list[Any], tables: list[Named], role: str) -> list[dict[str, str]]:
        fields = [each.fields if isinstance(each, Found) else {} for each in parts]
        if len(parts) > 1 and not any(fields):
            fields = [{SOURCE_FILE: str(number)} for number in range(1, len(parts) + 1)]
            if all(isinstance(each, Found) for each in parts):
                fields = fields_in_names([each.path / (each.sheet or "") for each in parts])
            fields = [
                {key: text for key, text in each.items() if not tables[0].table.has(key)} for each in fields
            ]
            if role == FIRST_TABLE:
                check_epochs(fields, self._options)
                check_cohorts(fields, [each.table for each in tables], self._options)
        if role == FIRST_TABLE:
            self.fields = {
                key for key in fields[0] if len({each.get(key) for each in fields}) > 1 or key == "model"
            }
        return fields

    def _as_one_source(self, start: int) -> None:
        """The record has one hash for a stack, of its files' hashes."""
        if len(sources := self._log.sources[start:]) > 1:
            digest = hashlib.sha256("".join(each.sha256 for each in sources).encode()).hexdigest()
            self._log.sources[start:] = [replace(each, sha256=digest) for each in sources]

    def _one(self, part: Found | pd.DataFrame, role: str, name: str | None) -> Named:
        if isinstance(part, pd.DataFrame):
            table = from_frame(part)
            self._log.sources.append(Source(role, content_hash(table)))
            return Named(table, name or role, name or f"the {role}", role)
        sheet = part.sheet or (
            _for_file(self._options, "sheet", part.path) if part.path in self._with_sheet else None
        )
        table = self._file(part.path, sheet, self._wanted, role)
        is_alone = (
            sum(each.path.name == part.path.name for found in self._found.values() for each in found) == 1
        )
        return Named(
            table,
            name or part.sheet or _stem(part.path),
            part.path.name if is_alone else str(part.path),
            role,
            () if part.sheet else (part.path,),
        )

    def _file(self, path: Path, sheet: str | None, wanted: set[str], role: str) -> Table:
        return read_file(path, _settings(self._options, path, sheet), wanted, role, self._log)

    def codes(self, item: str) -> Table | None:
        """The table that an item of `codes` names: a file, or a sheet of one of the study's workbooks."""
        role = f"list of codes {1 + sum(each.role.startswith('list of codes') for each in self._log.sources)}"
        if names_a_file(item):
            return self._file(*with_sheet(Path(item)), set(), role)
        books = self._books_with(item)
        return self._file(books[0], item, set(), role) if books else None
