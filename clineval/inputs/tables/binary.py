"""Read the binary formats that name their columns: Parquet and Feather, SPSS and Stata, and NumPy's .npz."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from clineval.core.errors import InputError
from clineval.core.labels import clean_text, format_count, format_list, format_quoted
from clineval.inputs.limits import MAX_CLASSES, MAX_ROWS, check_extent
from clineval.inputs.log import Log
from clineval.inputs.tables.cell_values import cell_to_text
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Table
from clineval.inputs.tables.text import check_unread_lists
from clineval.results.doubts import Informs

_DAMAGE_ERRORS = (ValueError, OSError, EOFError, OverflowError, zipfile.BadZipFile, zlib.error)
_CLASS_LIST_NAMES = ("classes", "classes_", "class_names", "target_names", "label_names", "categories")


@contextmanager
def report_damage(
    kind: str, path: Path, *library_errors: type[Exception], advice: str = "Save it again"
) -> Iterator[None]:
    """Report the usual errors of a damaged file, and a library's own, as an InputError."""
    expected: tuple[type[Exception], ...] = (*_DAMAGE_ERRORS, *library_errors)
    try:
        yield
    except InputError:
        raise
    except expected as error:
        raise InputError(f"{path.name} cannot be read as {kind} ({error}). {advice}.") from None


# Parquet and Feather


def read_arrow(path: Path, is_parquet: bool) -> Table:
    """Read a Parquet or a Feather file."""
    check_extent(path.name, *measure_arrow(path, is_parquet))
    with _open_arrow(path, is_parquet) as fragment:
        table = fragment.to_table(use_threads=False)
        # Whole numbers with blanks would become floats, which cannot hold a long identifier.
        has_blanks = any(column.null_count and column.type == pa.int64() for column in table.columns)
        types = {pa.int64(): pd.Int64Dtype()} if has_blanks else {}
        return Table.from_frame(table.to_pandas(types_mapper=types.get))


def measure_arrow(path: Path, is_parquet: bool) -> tuple[int, int]:
    """Return the numbers of rows and columns, as the file states them."""
    with _open_arrow(path, is_parquet) as fragment:
        return fragment.count_rows(), len(fragment.physical_schema)


@contextmanager
def _open_arrow(path: Path, is_parquet: bool) -> Iterator[Any]:
    import pyarrow.dataset as ds

    kind = "Parquet" if is_parquet else "Feather"
    file_format = ds.ParquetFileFormat() if is_parquet else ds.IpcFileFormat()
    with report_damage(kind, path, pa.ArrowException), path.open("rb") as file:
        yield file_format.make_fragment(file)


# SPSS and Stata


def read_spss_or_stata(path: Path, role: str, log: Log) -> Table:
    """Read an SPSS or Stata file. Its value labels become codes, and what it declares missing is blank."""
    frame, metadata = _load_with_pyreadstat(path)
    blank_count = 0
    for name in {*metadata.missing_ranges, *metadata.missing_user_values}:
        is_missing = _is_declared_missing(frame[name], metadata)
        blank_count += int(is_missing.sum())
        frame[name] = frame[name].mask(is_missing).infer_objects()
    if blank_count:
        log.note(
            Informs.NOTE,
            f"Read as blank, as values that the {role} declares missing: "
            f"{format_count(blank_count, 'cell')}.",
        )
    table = Table.from_frame(frame)
    columns = []
    for name, column in zip(frame.columns, table.columns, strict=True):
        labels = metadata.variable_value_labels.get(name, {})
        codes = {clean_text(cell_to_text(value)): label for value, label in labels.items() if label.strip()}
        columns.append(replace(column, codes=codes or None))
    return Table(tuple(columns), table.rows)


def _load_with_pyreadstat(path: Path) -> tuple[pd.DataFrame, Any]:
    """Return a file's data and metadata, unless it is too large."""
    import pyreadstat

    is_stata = path.suffix.lower() == ".dta"
    read: Any = pyreadstat.read_dta if is_stata else pyreadstat.read_sav
    kind = "Stata data" if is_stata else "SPSS data"
    errors = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError)
    advice = "Save it again, or export it as CSV"
    with report_damage(kind, path, *errors, advice=advice), path.open("rb") as file:
        _, metadata = read(file, metadataonly=True)
        check_extent(path.name, metadata.number_rows or 0, metadata.number_columns)
        file.seek(0)
        # Some writers do not state the number of rows.
        frame, metadata = read(file, user_missing=True, row_limit=MAX_ROWS + 1)
    check_extent(path.name, *frame.shape)
    return frame, metadata


def _is_declared_missing(cells: "pd.Series[Any]", metadata: Any) -> "pd.Series[bool]":
    """Return a mask of Stata's values .a to .z, or of SPSS's missing values and ranges."""
    is_missing = cells.isin(metadata.missing_user_values.get(cells.name, []))
    for span in metadata.missing_ranges.get(cells.name, []):
        low, high = span["lo"], span["hi"]
        is_missing |= cells.isin([low]) if low == high else cells.between(low, high)
    return is_missing


# NumPy


class _ArrayHeader(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def column_count(self) -> int:
        return prod(self.shape[1:])


def read_npz(path: Path, role: str, log: Log) -> Table:
    """Read the arrays that have a row for each case. An array such as `classes` gives their codes."""
    check_extent(path.name, *measure_npz(path))
    headers = _read_array_headers(path)
    class_lists = [name for name, header in headers.items() if _is_class_list(name, header)]
    case_arrays = _find_case_arrays(headers, path)
    names = [*case_arrays, *class_lists]
    _refuse_pickles(headers, names, path)
    _check_class_lists(headers, case_arrays, class_lists, path)
    with report_damage("NumPy arrays", path), np.load(path, allow_pickle=False) as archive:
        arrays = {name: _normalise_array(archive[name]) for name in names}
    if unread := [name for name in headers if name not in arrays]:
        check_unread_lists((name for name in unread if all(headers[name].shape)), log)
        log.note(
            Informs.NOTE,
            f"Not read, as not holding one row for each case of the {role}: "
            f"{format_count(len(unread), 'array')}.",
        )
    classes = arrays[class_lists[0]] if class_lists else np.array([])
    codes = {str(index): cell_to_text(label) for index, label in enumerate(classes.tolist())}
    if len(set(codes.values())) < len(codes):
        raise InputError(
            f'"{class_lists[0]}" of {path.name} must name each class once. '
            'If it holds the truth, call it "truth".'
        )
    return _tabulate_arrays({name: arrays[name] for name in case_arrays}, codes, classes.dtype == object)


def measure_npz(path: Path) -> tuple[int, int]:
    """Return the numbers of rows and columns without loading an array."""
    headers = _read_array_headers(path)
    names = _find_case_arrays(headers, path)
    return headers[names[0]].shape[0], sum(headers[name].column_count for name in names)


def _tabulate_arrays(arrays: dict[str, Any], codes: dict[str, str], are_classes_text: bool) -> Table:
    """Return arrays of one length as a table. A matrix `probs` becomes probs.0, probs.1, ..."""
    rows = np.arange(1, len(next(iter(arrays.values()))) + 1)
    columns = []
    for name, array in arrays.items():
        matrix = array.reshape(len(rows), -1)
        if matrix.shape[1] > 1:
            index_codes = codes if matrix.shape[1] == len(codes) else None
            for index, values in enumerate(matrix.T):
                columns.append(Column(f"{clean_text(name)}.{index}", values, rows, codes=index_codes))
        else:
            # The codes apply only if the array proves to hold classes, and not, say, the fold.
            file_codes = codes if are_classes_text and matrix.dtype.kind in "iuf" else None
            columns.append(Column(clean_text(name), matrix[:, 0], rows, file_codes=file_codes))
    return Table(tuple(columns), rows)


def _read_array_headers(path: Path) -> dict[str, _ArrayHeader]:
    """Return the shape and type of each array, without loading it."""
    npy = np.lib.format
    headers = {}
    with report_damage("NumPy arrays", path), zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            with archive.open(member) as file:
                version, _ = npy.read_magic(file)
                read_header = npy.read_array_header_1_0 if version == 1 else npy.read_array_header_2_0
                shape, _, dtype = read_header(file)
            headers[member.removesuffix(".npy")] = _ArrayHeader(shape, dtype)
    return headers


def _is_class_list(name: str, header: _ArrayHeader) -> bool:
    return name.lower() in _CLASS_LIST_NAMES and len(header.shape) == 1 and header.shape[0] <= MAX_CLASSES


def _find_case_arrays(headers: dict[str, _ArrayHeader], path: Path) -> list[str]:
    """Return the names of the arrays of one or two dimensions that have the commonest length."""
    names_by_length: dict[int, list[str]] = {}
    for name, header in headers.items():
        is_tabular = len(header.shape) in (1, 2) and all(header.shape) and header.dtype.kind != "V"
        if is_tabular and not _is_class_list(name, header):
            names_by_length.setdefault(header.shape[0], []).append(name)
    groups = sorted(names_by_length.values(), key=len, reverse=True)
    is_tied = len(groups) > 1 and len(groups[0]) == len(groups[1])
    if not groups or is_tied:
        shapes = format_list(f'"{name}" {header.shape}' for name, header in headers.items())
        raise InputError(
            f"{path.name} does not hold one table: its arrays are {shapes or 'none'}. "
            "Save plain arrays of one or two dimensions, each with one row for each case."
        )
    return groups[0]


def _refuse_pickles(headers: dict[str, _ArrayHeader], names: list[str], path: Path) -> None:
    if pickled := [name for name in names if headers[name].dtype.hasobject]:
        raise InputError(
            f"{path.name} holds {format_quoted(pickled)} as an object array: a pickle, which is never "
            f"loaded. Save it as text or numbers, as in {pickled[0]}=numpy.array(values, dtype=str)."
        )


def _check_class_lists(
    headers: dict[str, _ArrayHeader], case_arrays: list[str], class_lists: list[str], path: Path
) -> None:
    """Refuse several lists of classes, or a list of text under another name that could be one."""
    matrix_widths = {headers[name].column_count for name in case_arrays} - {1}
    candidates = [
        name
        for name, (shape, dtype) in headers.items()
        if name not in case_arrays and dtype.kind in "USO" and len(shape) == 1 and shape[0] in matrix_widths
    ]
    if len(class_lists) > 1 or (candidates and not class_lists):
        names = format_quoted(class_lists or candidates)
        raise InputError(
            f"It is unclear whether the classes of {path.name} are named by {names}. "
            'Save their names as one array, "classes", and leave out other lists of names.'
        )


def _normalise_array(array: Any) -> Any:
    """Return bytes, text and dates as Python strings, and numbers in this machine's byte order."""
    if array.dtype.kind == "S":
        array = np.char.decode(array, "utf-8")
    if array.dtype.kind in "UMm":
        return array.astype(str).astype(object)
    return array.astype(array.dtype.newbyteorder("="), copy=False)
