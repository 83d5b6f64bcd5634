"""Read a text file, a workbook or a Parquet file as a table."""

import csv
import gzip
import hashlib
import re
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd
import pyarrow as pa

from clineval.errors import InputError, did_you_mean
from clineval.inputs.limits import MAX_ROWS
from clineval.inputs.log import Log
from clineval.inputs.study import Source
from clineval.inputs.tables.column import cell_text
from clineval.inputs.tables.grid import HEAD, Grid, names_found, to_grid, to_table
from clineval.inputs.tables.table import Table, from_frame
from clineval.labels import find_label, quoted

# The libraries of Parquet files and workbooks are imported where one is read.
if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_SEPARATORS = "\t;,| "


class FileSettings(NamedTuple):
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None  # one character


def read_file(path: Path, settings: FileSettings, wanted: Collection[str], role: str, log: Log) -> Table:
    """`wanted` holds the keys of likely column names, by which the sheet and the header are known."""
    log.sources.append(file_source(path, role))
    if path.suffix.lower() in (".parquet", ".pq"):
        return _read_parquet(path)
    if is_workbook(path):
        grid = _read_workbook(path, settings.sheet, wanted, role, log)
    else:
        grid = _read_text(path, settings.encoding, wanted)
    return to_table(grid, wanted, path.name, role, log)


def file_source(path: Path, role: str) -> Source:
    if re.match(r"[a-z][a-z0-9]+:[/\\]", str(path), re.IGNORECASE):
        raise InputError(
            f"The {role} must be a file on this computer, got the address {path}. Download it first."
        )
    try:
        if not path.is_file():
            beside = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
            cause = (
                "is a folder, not a file."
                if path.is_dir()
                else f"does not exist.{did_you_mean(path.name, beside)}"
            )
            raise InputError(f"{path} {cause}")
        with path.open("rb") as file:
            return Source(role, hashlib.file_digest(file, "sha256").hexdigest(), path)
    except OSError as error:
        raise InputError(
            f"{path} cannot be opened: {error.strerror}. Is it open in another program?"
        ) from None


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in _WORKBOOKS


def _read_parquet(path: Path) -> Table:
    import pyarrow.parquet as pq

    try:
        with path.open("rb") as file:
            parquet = pq.ParquetFile(file)
            if parquet.metadata.num_rows > MAX_ROWS:
                raise InputError(f"{path.name} is past the limit of {MAX_ROWS:,} rows.")
            # Whole numbers with blanks would become floats, which cannot hold a long identifier.
            return from_frame(parquet.read().to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path.name} cannot be read as Parquet: {error}") from None


def _separator(head: list[str], wanted: Collection[str]) -> str:
    """A title or a note would mislead the sniffer, so it sees the header alone, or a line from mid-table."""
    lines = [line.strip("\r\n") for line in head if line.strip()] or [""]
    sample = max(
        [lines[len(lines) // 2], *lines], key=lambda line: names_found(re.split('[\t;,|"]', line), wanted)
    )
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        return sniffer.sniff(sample[:2000], _SEPARATORS).delimiter
    except csv.Error:
        return ","  # a single column


def _read_text(path: Path, encoding: str | None, wanted: Collection[str]) -> Grid:
    not_text = InputError(
        f"{path.name} is not {encoding or 'UTF-8'} text. "
        "Give its encoding with the encoding option (usually cp1252 "
        'for Western European, cp1254 for Turkish, or utf-16), or save it from Excel as "CSV UTF-8". '
        "A workbook's name must end in .xlsx, .xls or .ods.",
        option="encoding",
    )
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding or "utf-8", newline="") as file:
            head = [line.removeprefix("\ufeff") for line in islice(file, HEAD)]
            if any("\0" in line for line in head):
                raise not_text
            separator = _separator(head, wanted)
            reader = csv.reader(chain(head, file), delimiter=separator, skipinitialspace=True, strict=True)
            return to_grid(_checked_rows(reader, path), path.name)
    except UnicodeError:
        raise not_text from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path.name} cannot be read: {error}. Save or download it again.") from None


def _checked_rows(reader: Iterator[list[str]], path: Path) -> Iterator[list[str]]:
    number = 1
    try:
        for row in reader:
            yield row
            number += 1
    except csv.Error as error:
        raise InputError(
            f"Row {number} of {path.name} cannot be read ({error}). Look there for a quotation mark that is "
            "not closed, or for text after the closing one.",
            rows=[number],
        ) from None


@contextmanager
def _opened_workbook(path: Path) -> Iterator["CalamineWorkbook"]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as workbook:
            yield workbook
    except (CalamineError, OSError) as error:
        raise InputError(
            f"{path.name} cannot be read as a workbook ({error}). Save it again as .xlsx, without a password."
        ) from None


def sheet_names(path: Path) -> list[str]:
    with _opened_workbook(path) as workbook:
        return workbook.sheet_names


def _read_workbook(path: Path, sheet: str | None, wanted: Collection[str], role: str, log: Log) -> Grid:
    with _opened_workbook(path) as workbook:
        names = workbook.sheet_names
        place = _likeliest_sheet(workbook, wanted, role, log) if sheet is None else find_label(sheet, names)
        if place is None:
            raise InputError(
                f'{path.name} has no sheet "{sheet}". Its sheets are {quoted(names)}.', option="sheet"
            )
        knows_merges = path.suffix.lower() != ".ods"
        chosen = workbook.get_sheet_by_index(place, load_merged_cells=knows_merges)
        rows = _sheet_rows(chosen)
        if knows_merges:
            for (top, left), (bottom, _) in chosen.merged_cell_ranges or ():
                # A cell merged down over a patient's slides speaks for each of them.
                for row in rows[top + 1 : bottom + 1]:
                    if left < len(row) and any(row):
                        row[left] = rows[top][left]
        return to_grid(rows, path.name)


def _sheet_rows(sheet: "CalamineSheet", most: int | None = None) -> list[list[str]]:
    return [[cell_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False, nrows=most)]


def _likeliest_sheet(workbook: "CalamineWorkbook", wanted: Collection[str], role: str, log: Log) -> int:
    """The first visible sheet among those that name most of the wanted columns."""
    from python_calamine import SheetVisibleEnum

    merits = {}
    for place, about in enumerate(workbook.sheets_metadata):
        rows = (
            _sheet_rows(workbook.get_sheet_by_index(place, load_merged_cells=False), HEAD)
            if about.visible == SheetVisibleEnum.Visible
            else []
        )
        if widest := max((sum(map(bool, row)) for row in rows), default=0):
            merits[place] = (max(names_found(row, wanted) for row in rows), widest > 1)
    best = max(merits, key=merits.__getitem__, default=0)
    if len(merits) > 1:
        rivals = list(merits.values()).count(merits[best]) > 1
        (log.warn if rivals else log.note)(
            f"The {role} is a workbook with {len(merits)} sheets in use, and sheet {best + 1} was read.",
            "The sheet option chooses another.",
        )
    return best
