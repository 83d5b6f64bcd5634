"""Read every file, DataFrame and array of a study, and join them into one table."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from clineval.core.errors import InputError, blame_option
from clineval.core.general_options import RENAME_FILE, SEPARATOR_NAMES
from clineval.core.labels import find_label, format_quoted, normalise_label
from clineval.core.options import Options
from clineval.core.validation import ensure_list, validate_options
from clineval.inputs.joining.join import join_tables
from clineval.inputs.limits import MAX_ROWS, check_extent
from clineval.inputs.log import Log
from clineval.inputs.names import has_word
from clineval.inputs.study import FIRST_TABLE, Source
from clineval.inputs.tables import stacking
from clineval.inputs.tables.arrays import ArrayColumns
from clineval.inputs.tables.codes import apply_codes, group_codes_by_target, is_file_name
from clineval.inputs.tables.files import (
    FileSettings,
    TableFile,
    find_files,
    is_folder,
    is_workbook,
    measure_file,
    read_file,
    split_off_sheet,
)
from clineval.inputs.tables.splitting import extract_fields, unpack_columns
from clineval.inputs.tables.table import CONVENTIONAL_KEYS, ROW_NAMES, NamedTable, Table, hash_table
from clineval.inputs.tables.workbooks import list_sheet_names

TablePart: TypeAlias = TableFile | pd.DataFrame  # one of those that are stacked into a table

_OPTION_OF_FIELD = {"model": "rater", "run": "run", "seed": "run", "fold": "fold", "cohort": "cohort"}
# A sheet and its header are known by these columns. Another, such as a cohort, may head other sheets too.
_HEADER_OPTIONS = ("truth", "predicted", "case", "patient", "count", "rater", "read_by", "referred_by")
_SIDE_TABLES = ("costs", "families")  # about classes, and not about cases


def read_tables(source: Any, given: Mapping[str, Any], log: Log) -> tuple[Table, Options]:
    """Read all the input of a study, and return it as one table, with the validated options.

    `source` is a path, a DataFrame, a list of these, or None if there are only arrays. `given` has the
    options as the user passed them, with any arrays and DataFrames.
    """
    source = _convert_to_pandas(source)
    to_join = _list_tables_to_join(given.get("join"))
    arrays = ArrayColumns()
    options = _validate_options(arrays.take_from(given, source), to_join)
    log.given = options
    if options.matrix is not None and not isinstance(source, str | PathLike):
        source = _convert_matrix(source, options)

    reader = _TableReader(options, source, log)
    first = _read_first_table(reader, source, arrays, log)
    if options.matrix is not None:
        return first.table, options
    log.tables = [first]  # the page shows those that were read, even if a later one fails
    with blame_option("join"):
        for number, (name, other) in enumerate(to_join, 1):
            log.tables.append(reader.read(other, f"joined table {number}", name))

    with blame_option("extract"):
        tables = _split_columns(log.tables, options)
    with blame_option("codes"):
        log.tables = tables = apply_codes(tables, options, reader.read_code_table, log)
    reader.check_file_options()
    _suggest_sheet_of_codes(reader, tables[0].table, options, log)
    options = _choose_options_from_fields(reader.fields, options, log)

    table, options = join_tables(tables, options, log)
    log.joined = table
    names_read = {name for named in tables for name in named.table.names}
    log.joined_readers = tuple(
        name for name in options.reader_names if name in table.names and name not in names_read
    )
    return table, options


def read_side_file(file: Path, option: str, options: Options, log: Log) -> Table:
    """Read the file or sheet of an option that is about classes, and not about cases."""
    path, sheet = split_off_sheet(file)
    return read_file(path, _get_settings(options, path, sheet), (), option, log)


def read_side_table(option: str, frame: Any, options: Options, log: Log) -> Table | None:
    """Read the table of costs or of families from its file, or from the DataFrame given in its place."""
    file = getattr(options, option)
    if isinstance(file, Path):
        return read_side_file(file, option, options, log)
    if not isinstance(frame, pd.DataFrame):
        return None
    return _read_frame(_name_row_labels(frame) if option == "costs" else frame, option, log)


# The steps of `read_tables`


def _convert_to_pandas(table: Any) -> Any:
    """Return a polars or Arrow table as a pandas one, so that its columns keep their names."""
    return table.to_pandas() if hasattr(table, "to_pandas") else table


def _list_tables_to_join(join: Any) -> list[tuple[str | None, Any]]:
    """Return each table to join, with the name that a mapping gives it."""
    if isinstance(join, Mapping):
        return [(str(name), _convert_to_pandas(table)) for name, table in join.items()]
    return [(None, _convert_to_pandas(table)) for table in ensure_list(join) if table is not None]


def _validate_options(given: dict[str, Any], to_join: list[tuple[str | None, Any]]) -> Options:
    """Validate the options without their DataFrames, which `Options` cannot hold."""
    raw = given | {"join": [table for _, table in to_join if not isinstance(table, pd.DataFrame)]}
    for option in _SIDE_TABLES:
        if isinstance(raw.get(option), pd.DataFrame):
            del raw[option]
    return validate_options(raw)


def _convert_matrix(matrix: Any, options: Options) -> pd.DataFrame:
    """Return a confusion matrix that is a DataFrame or an array as a DataFrame with labelled rows."""
    if isinstance(matrix, pd.DataFrame):
        return _name_row_labels(matrix)
    classes = list(options.classes)
    if np.asarray(matrix, dtype=object).shape != (len(classes), len(classes)):
        raise InputError(
            "A confusion matrix given as an array must be square, with classes naming its rows in order.",
            option="classes",
        )
    return pd.DataFrame(matrix, index=classes, columns=classes)


def _name_row_labels(frame: pd.DataFrame) -> pd.DataFrame:
    """Name the index of a matrix of numbers alone, since it holds the labels even if they are 0, 1, 2."""
    is_bare = frame.index.names == [None] and all(dtype.kind in "fiu" for dtype in frame.dtypes)
    has_labels = not isinstance(frame.index, pd.RangeIndex) or frame.shape[0] == frame.shape[1]
    return frame.rename_axis(ROW_NAMES) if is_bare and has_labels else frame


def _read_first_table(reader: "_TableReader", source: Any, arrays: ArrayColumns, log: Log) -> NamedTable:
    """Return the study's main table: the source, the arrays, or both side by side."""
    with blame_option("table"):
        first = None if source is None else reader.read(source, FIRST_TABLE)
    table = arrays.add_to(None if first is None else first.table)
    if first is None or table is not first.table:
        log.sources.append(Source("arrays", hash_table(table)))
    if not 0 < len(table) <= MAX_ROWS:
        raise InputError(
            f"The table must have from 1 to {MAX_ROWS:,} rows, got {len(table):,}.", option="table"
        )
    if first is None:
        return NamedTable(table, "", "the arrays", FIRST_TABLE)
    return first._replace(table=table)


def _split_columns(tables: list[NamedTable], options: Options) -> list[NamedTable]:
    """Unpack the packed columns of each table, and apply the option `extract`."""
    tables = [
        named._replace(table=extract_fields(unpack_columns(named.table), options.extract)) for named in tables
    ]
    for name in options.extract:
        if not any(named.table.has(name) for named in tables):
            tables[0].table.column(name, "extract")  # raises the error that lists the columns
    return tables


def _suggest_sheet_of_codes(reader: "_TableReader", first: Table, options: Options, log: Log) -> None:
    """Suggest a sheet that is named for codes, if the first table has none.

    The option may be in use even so: a REDCap dictionary explains its own fields, and not a model's numbers.
    """
    if not isinstance(options.codes, tuple) or any(column.file_codes for column in first.columns):
        return
    if sheet := reader.find_sheet_of_codes():
        log.likely["codes"] = [*options.codes, sheet] if options.codes else sheet


def _choose_options_from_fields(fields: set[str], options: Options, log: Log) -> Options:
    """Let the fields of the paths, such as {fold}, fill in the options that are still open."""
    for field, option in _OPTION_OF_FIELD.items():
        is_settled = getattr(options, option) or (option == "rater" and options.models)
        if field in fields and not is_settled:
            options = log.choose(options, **{option: field})
    return options


# Reading and stacking the parts of each table


class _TableReader:
    """The reader of a study's tables, which knows all its files, and gives each its own settings."""

    def __init__(self, options: Options, source: Any, log: Log) -> None:
        self.fields: set[str] = set()  # those of the first table's paths that can fill in an option
        self._options = options
        self._log = log
        self._wanted = _list_wanted_keys(options)
        self._option_paths = _list_option_paths(options)
        with blame_option("table"):
            self._files = {path: find_files(path, self._option_paths) for path in _list_paths(source)}
        with blame_option("join"):
            first_paths = self._list_table_paths()
            self._files |= {path: find_files(path, first_paths) for path in options.join}
        self._workbooks = [path for path in self._list_table_paths() if is_workbook(path)]
        if options.sheet is not None and not self._workbooks:
            raise InputError(
                f'sheet is "{options.sheet}", but none of the tables is a workbook.', option="sheet"
            )
        # One name of a sheet is for the workbooks that have it. If none has, reading them says so.
        self._workbooks_for_sheet = self._workbooks
        if isinstance(options.sheet, str):
            self._workbooks_for_sheet = self._find_workbooks_with(options.sheet) or self._workbooks

    def read(self, source: Any, role: str, name: str | None = None) -> NamedTable:
        """Read a path, a DataFrame or a list of these, and return their rows stacked as one table."""
        parts = self._list_parts(source, role)
        earlier_sources = len(self._log.sources)
        tables = self._read_parts(parts, [], role, name)
        for folder in filter(is_folder, _list_paths(source)):
            more_files = self._find_more_files(folder, parts, tables)
            self._files[folder] += more_files
            parts += more_files
            tables = self._read_parts(more_files, tables, role, name)
        _combine_hashes(self._log, earlier_sources)
        fields = self._find_fields(parts, tables, role)
        if role == FIRST_TABLE:
            self.fields = {key for key in fields[0] if key == "model" or _is_varying(key, fields)}
        paths = tuple(part.path for part in parts if isinstance(part, TableFile))
        return tables[0]._replace(table=stacking.stack_tables(tables, fields, self._log), paths=paths)

    def read_code_table(self, item: str) -> Table | None:
        """Read the file, or the sheet of one of the study's workbooks, that an item of `codes` names."""
        earlier_lists = sum(source.role.startswith("list of codes") for source in self._log.sources)
        if is_file_name(item):
            path, sheet = split_off_sheet(Path(item))
        elif workbooks := self._find_workbooks_with(item):
            path, sheet = workbooks[0], item
        else:
            return None
        settings = _get_settings(self._options, path, sheet)
        return read_file(path, settings, (), f"list of codes {earlier_lists + 1}", self._log)

    def find_sheet_of_codes(self) -> str | None:
        """Return the first sheet of the study's workbooks that is named for codes."""
        names = (name for path in self._workbooks for name in list_sheet_names(path))
        return next((name for name in names if has_word(name, "codes")), None)

    def check_file_options(self) -> None:
        """Refuse a sheet, an encoding or a separator that is given for a file that the study lacks."""
        paths = self._list_all_paths()
        for option in ("sheet", "encoding", "separator"):
            by_file = getattr(self._options, option)
            if not isinstance(by_file, dict):
                continue
            if unknown := [key for key in by_file if not any(_is_name_of(key, path) for path in paths)]:
                names = format_quoted(dict.fromkeys(path.name for path in paths))
                raise InputError(
                    f"{option} names the file {format_quoted(unknown)}, but the files are {names}.",
                    option=option,
                )

    def _list_table_paths(self) -> list[Path]:
        return [file.path for files in self._files.values() for file in files]

    def _list_all_paths(self) -> list[Path]:
        return [*self._option_paths, *self._list_table_paths()]

    def _find_workbooks_with(self, sheet: str) -> list[Path]:
        existing = (path for path in self._workbooks if path.is_file())
        return [path for path in existing if find_label(sheet, list_sheet_names(path)) is not None]

    def _list_parts(self, source: Any, role: str) -> list[TablePart]:
        """Return the files and DataFrames that a source stands for."""
        parts: list[TablePart] = []
        for item in ensure_list(source):
            if isinstance(item, pd.DataFrame):
                parts.append(item)
            elif isinstance(item, str | PathLike):
                if is_folder(Path(item)):
                    self._drop_side_files(Path(item))
                parts += self._files[Path(item)]
            else:
                raise InputError(
                    f"The {role} must be a pandas DataFrame or the path of a file, got "
                    f"{type(item).__name__}. Give arrays by keyword, as in truth=y, predicted=calls."
                )
        if role == FIRST_TABLE:  # a shell may have expanded *.csv to the joined file too
            to_join = [TableFile(path, {}) for path in self._options.join]
            unjoined = [part for part in parts if isinstance(part, pd.DataFrame) or part not in to_join]
            parts = unjoined or parts
        if not parts:
            raise InputError(f"The {role} is an empty list.")
        files = [part for part in parts if isinstance(part, TableFile)]
        if len({(file.path.resolve(), file.sheet) for file in files}) < len(files):
            raise InputError(f"The {role} names a file twice, so its rows would count twice.")
        return parts

    def _drop_side_files(self, folder: Path) -> None:
        """Forget a folder's READMEs and logs. `_find_more_files` counts them in a note."""
        files = self._files[folder]
        side_files = stacking.find_side_files([file.path for file in files], self._peek)
        self._files[folder] = [file for file in files if file.path not in side_files]

    def _find_more_files(
        self, folder: Path, parts: list[TablePart], tables: list[NamedTable]
    ) -> list[TableFile]:
        """Return the files of a folder that were not chosen at first, but hold further cases."""
        chosen = {
            part.path: named.table
            for part, named in zip(parts, tables, strict=True)
            if isinstance(part, TableFile) and part.path.is_relative_to(folder)
        }
        paths = stacking.find_files_with_more_cases(
            folder, chosen, self._list_all_paths(), self._peek, self._log
        )
        return [TableFile(path, {}) for path in paths]

    def _peek(self, path: Path) -> Table:
        """Read a file that may prove to be no part of the study, and so leave no note or hash of it."""
        return read_file(path, _get_settings(self._options, path), self._wanted, "table", Log())

    def _read_parts(
        self, parts: Sequence[TablePart], earlier: list[NamedTable], role: str, name: str | None
    ) -> list[NamedTable]:
        """Return the earlier tables and those of the parts. Check their total size as early as possible."""
        tables = list(earlier)
        shapes = [(len(named.table), len(named.table.columns)) for named in tables]
        for part in parts:
            if isinstance(part, pd.DataFrame):
                shapes.append(part.shape)
            elif len(parts) > 1:
                shapes.append(measure_file(part.path, _get_settings(self._options, part.path)))
            else:
                shapes.append((0, 0))  # a file alone is measured by its reader
            _check_stacked_size(role, shapes)
        for index, part in enumerate(parts, len(earlier)):
            named = self._read_part(part, role, name)
            tables.append(named)
            shapes[index] = (len(named.table), len(named.table.columns))
            _check_stacked_size(role, shapes)
        return tables

    def _read_part(self, part: TablePart, role: str, name: str | None) -> NamedTable:
        if isinstance(part, pd.DataFrame):
            return NamedTable(_read_frame(part, role, self._log), name or role, name or f"the {role}", role)
        path, _, sheet = part
        if not sheet and path in self._workbooks_for_sheet:
            sheet = _get_file_option(self._options, "sheet", path)
        table = read_file(path, _get_settings(self._options, path, sheet), self._wanted, role, self._log)
        has_unique_name = sum(other.name == path.name for other in self._list_table_paths()) == 1
        return NamedTable(
            table,
            stem=name or part.sheet or _get_stem(path),
            file=path.name if has_unique_name else str(path),
            role=role,
            paths=() if part.sheet else (path,),
        )

    def _find_fields(
        self, parts: list[TablePart], tables: list[NamedTable], role: str
    ) -> list[dict[str, str]]:
        """Return the fields of each part: those that the user's path states, or else those it implies."""
        fields = [part.fields if isinstance(part, TableFile) else {} for part in parts]
        if len(parts) == 1 or any(fields):
            return fields
        if all(isinstance(part, TableFile) for part in parts):
            inferred = stacking.infer_fields([part.path / (part.sheet or "") for part in parts])
        else:
            inferred = [{stacking.SOURCE_FILE: str(number)} for number in range(1, len(parts) + 1)]
        first = tables[0].table
        fields = [{key: value for key, value in values.items() if not first.has(key)} for values in inferred]
        if role == FIRST_TABLE:
            stacking.check_epochs(fields, self._options)
            stacking.check_disjoint_sets(fields, [named.table for named in tables], self._options)
        return fields


def _list_paths(source: Any) -> list[Path]:
    return [Path(item) for item in ensure_list(source) if isinstance(item, str | PathLike)]


def _list_wanted_keys(options: Options) -> set[str]:
    """Return the keys of the column names by which a table's sheet and header are known."""
    if options.matrix:
        return set()
    names = [getattr(options, option) for option in _HEADER_OPTIONS if getattr(options, option)]
    names += options.extract
    if not options.rater:  # with it, the readers are values in that column
        names += options.readers
    return set(map(normalise_label, names)) | CONVENTIONAL_KEYS


def _list_option_paths(options: Options) -> list[Path]:
    """Return the files that the options name, which are therefore no part of the first table."""
    paths = list(options.join)
    for items in group_codes_by_target(options.codes).values():
        paths += [Path(item) for item in items if is_file_name(item)]
    for option in _SIDE_TABLES:
        if isinstance(getattr(options, option), Path):
            paths.append(getattr(options, option))
    if RENAME_FILE in options.rename:
        paths.append(Path(options.rename[RENAME_FILE]))
    return [split_off_sheet(path)[0] for path in paths]


def _read_frame(frame: pd.DataFrame, role: str, log: Log) -> Table:
    table = Table.from_frame(frame)
    log.sources.append(Source(role, hash_table(table)))
    return table


def _get_stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz").removesuffix(".gzip")).stem


def _is_name_of(key: str, path: Path) -> bool:
    """Return whether `key` is a file's name, with or without its ending, or a glob that fits its path."""
    return normalise_label(key) in (
        normalise_label(path.name),
        normalise_label(_get_stem(path)),
    ) or path.match(key or "?")


def _get_file_option(options: Options, option: str, path: Path) -> str | None:
    """Return a file's value of an option that is either one for all files, or one for each by its name."""
    given = getattr(options, option)
    if isinstance(given, dict):
        return next((value for key, value in given.items() if _is_name_of(key, path)), None)
    return given


def _get_settings(options: Options, path: Path, sheet: str | None = None) -> FileSettings:
    separator = _get_file_option(options, "separator", path)
    if separator:
        separator = SEPARATOR_NAMES.get(separator.lower(), separator)
    return FileSettings(sheet, _get_file_option(options, "encoding", path), separator)


def _is_varying(field: str, fields: stacking.FileFields) -> bool:
    return len({file_fields.get(field) for file_fields in fields}) > 1


def _check_stacked_size(role: str, shapes: Sequence[tuple[int, int]]) -> None:
    """Refuse tables that are too large once stacked. `shapes` has the rows and columns of each."""
    check_extent(f"The {role}", sum(rows for rows, _ in shapes), max(columns for _, columns in shapes))


def _combine_hashes(log: Log, start: int) -> None:
    """Give the sources from `start` on one hash, made of theirs, since the record has one for a stack."""
    sources = log.sources[start:]
    if len(sources) > 1:
        digest = hashlib.sha256("".join(source.sha256 for source in sources).encode()).hexdigest()
        log.sources[start:] = [replace(source, sha256=digest) for source in sources]
