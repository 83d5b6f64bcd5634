"""Read NumPy's archive of named arrays."""

import zipfile
from collections import Counter
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clineval.errors import InputError
from clineval.inputs.limits import MAX_CLASSES, check_extent
from clineval.inputs.log import Log
from clineval.inputs.tables.cell_values import cell_text
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.damage import reading_as
from clineval.inputs.tables.table import Table
from clineval.inputs.tables.unread import check_unread_lists
from clineval.labels import counted, listed, quoted, tidy
from clineval.results.doubts import Informs

_CLASS_NAMES = ("classes", "classes_", "class_names", "target_names", "label_names", "categories")


class _Header(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


def measure_npz(path: Path) -> tuple[int, int]:
    """Return the rows and columns without loading an array."""
    headers = _headers(path)
    chosen = _of_one_length(headers, path)
    return headers[chosen[0]].shape[0], sum(prod(headers[name].shape[1:]) for name in chosen)


def read_npz(path: Path, role: str, log: Log) -> Table:
    check_extent(path.name, *measure_npz(path))
    headers = _headers(path)
    naming = [name for name, header in headers.items() if _names_classes(name, header)]
    chosen = _of_one_length(headers, path)
    _check(headers, chosen, naming, path)
    with reading_as("NumPy arrays", path), np.load(path, allow_pickle=False) as archive:
        arrays = {name: _plain(archive[name]) for name in [*chosen, *naming]}
    if unread := len(headers) - len(arrays):
        check_unread_lists((name for name in headers if name not in arrays and all(headers[name].shape)), log)
        log.note(
            Informs.NOTE,
            f"Not read, as not holding one row for each case of the {role}: {counted(unread, 'array')}.",
        )
    classes = arrays[naming[0]] if naming else np.array([])
    codes = {str(place): cell_text(label) for place, label in enumerate(classes.tolist())}
    if len(set(codes.values())) < len(codes):
        raise InputError(
            f'"{naming[0]}" of {path.name} must name each class once. If it holds the truth, call it "truth".'
        )
    rows = np.arange(1, len(arrays[chosen[0]]) + 1)
    columns = []
    for name in chosen:
        array = arrays[name].reshape(len(rows), -1)
        if array.shape[1] > 1:
            own = codes if array.shape[1] == len(codes) else None
            columns += [
                Column(f"{tidy(name)}.{at}", cells, rows, codes=own) for at, cells in enumerate(array.T)
            ]
        else:
            # The names apply only if the array proves to hold classes, and not, say, the fold.
            is_coded = classes.dtype == object and array.dtype.kind in "iuf"
            columns.append(Column(tidy(name), array[:, 0], rows, file_codes=codes if is_coded else None))
    return Table(tuple(columns), rows)


def _headers(path: Path) -> dict[str, _Header]:
    """Shapes and types, which can be had without loading an array."""
    npy, found = np.lib.format, {}
    with reading_as("NumPy arrays", path), zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            with archive.open(member) as file:
                read = (
                    npy.read_array_header_1_0 if npy.read_magic(file)[0] == 1 else npy.read_array_header_2_0
                )
                shape, _, dtype = read(file)
            found[member.removesuffix(".npy")] = _Header(shape, dtype)
    return found


def _names_classes(name: str, header: _Header) -> bool:
    return name.lower() in _CLASS_NAMES and len(header.shape) == 1 and header.shape[0] <= MAX_CLASSES


def _of_one_length(headers: dict[str, _Header], path: Path) -> list[str]:
    """The arrays of one or two dimensions that have the commonest length."""
    lengths = {
        name: shape[0]
        for name, (shape, dtype) in headers.items()
        if len(shape) in (1, 2)
        and dtype.kind != "V"
        and all(shape)
        and not _names_classes(name, headers[name])
    }
    counts = Counter(lengths.values()).most_common(2)
    if not counts or (len(counts) == 2 and counts[0][1] == counts[1][1]):
        shapes = listed(f'"{name}" {header.shape}' for name, header in headers.items())
        raise InputError(
            f"{path.name} does not hold one table: its arrays are {shapes or 'none'}. "
            "Save plain arrays of one or two dimensions, each with one row for each case."
        )
    return [name for name, length in lengths.items() if length == counts[0][0]]


def _check(headers: dict[str, _Header], chosen: list[str], naming: list[str], path: Path) -> None:
    widths = [prod(headers[name].shape[1:]) for name in chosen]
    if pickled := [name for name in [*chosen, *naming] if headers[name].dtype.hasobject]:
        raise InputError(
            f"{path.name} holds {quoted(pickled)} as an object array: a pickle, which is never loaded. "
            f"Save it as text or numbers, as in {pickled[0]}=numpy.array(values, dtype=str)."
        )
    unclear = [
        name
        for name, (shape, dtype) in headers.items()
        if name not in chosen and dtype.kind in "USO" and len(shape) == 1 and 1 < shape[0] in widths
    ]
    if len(naming) > 1 or (unclear and not naming):
        raise InputError(
            f"It is unclear whether the classes of {path.name} are named by {quoted(naming or unclear)}. "
            'Save their names as one array, "classes", and leave out other lists of names.'
        )


def _plain(array: Any) -> Any:
    if array.dtype.kind == "S":
        array = np.char.decode(array, "utf-8")
    if array.dtype.kind in "UMm":
        return array.astype(str).astype(object)
    return array.astype(array.dtype.newbyteorder("="), copy=False)
