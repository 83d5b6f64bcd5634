"""Choose a file's reader by its ending. Each reader imports its library when it is used."""

import hashlib
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from clineval.errors import InputError, did_you_mean
from clineval.inputs.log import Log
from clineval.inputs.study import Source
from clineval.inputs.tables.arrow import measure_arrow, read_arrow
from clineval.inputs.tables.foreign import refuse_foreign
from clineval.inputs.tables.labelled import read_labelled
from clineval.inputs.tables.npz import measure_npz, read_npz
from clineval.inputs.tables.records import measure_json, read_json, read_json_lines
from clineval.inputs.tables.table import Table
from clineval.inputs.tables.text import measure_text, read_text
from clineval.inputs.tables.workbooks import read_workbook

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_FEATHER = (".feather", ".arrow")
_LABELLED = (".sav", ".zsav", ".dta")
_JSON_LINES = (".jsonl", ".ndjson")
_BINARY = (*_WORKBOOKS, *_PARQUET, *_FEATHER, *_LABELLED, ".npz")
_TEXT = (".csv", ".tsv", ".txt", ".json", *_JSON_LINES)  # these may be gzipped


class FileSettings(NamedTuple):
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None  # one character


def read_file(path: Path, settings: FileSettings, wanted: Collection[str], role: str, log: Log) -> Table:
    """`wanted` holds the keys of likely column names, by which the sheet and the header are known."""
    log.sources.append(file_source(path, role))
    ending = _ending(path)
    refuse_foreign(path, ".gz" if ending in _BINARY and path.suffix.lower() == ".gz" else ending)
    if ending in _WORKBOOKS:
        return read_workbook(path, settings.sheet, wanted, role, log)
    if ending in (*_PARQUET, *_FEATHER):
        return read_arrow(path, ending in _PARQUET)
    if ending in _LABELLED:
        return read_labelled(path, role, log)
    if ending == ".npz":
        return read_npz(path, role, log)
    if ending == ".json":
        return read_json(path, settings.encoding, wanted, role, log)
    if ending in _JSON_LINES:
        return read_json_lines(path, settings.encoding)
    return read_text(path, settings.encoding, settings.separator, wanted, role, log)


def measure_file(path: Path, settings: FileSettings) -> tuple[int, int]:
    """Return about how many rows and columns a file has, or zeros if only reading it can tell."""
    ending = _ending(path)
    if not path.is_file() or not is_table_file(path) or ending in (*_WORKBOOKS, *_LABELLED):
        return 0, 0
    if ending in (*_PARQUET, *_FEATHER):
        return measure_arrow(path, ending in _PARQUET)
    if ending == ".npz":
        return measure_npz(path)
    if ending in (".json", *_JSON_LINES):
        return measure_json(path, settings.encoding, ending in _JSON_LINES)
    return measure_text(path, settings.encoding, settings.separator)


def file_source(path: Path, role: str) -> Source:
    if re.match(r"[a-z][a-z0-9]+:[/\\]", str(path), re.IGNORECASE):
        raise InputError(
            f"The {role} must be a file on this computer, got the address {path}. Download it first."
        )
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder, not a file.")
        if not path.is_file():
            beside = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
            raise InputError(f"{path} does not exist.{did_you_mean(path.name, beside)}")
        with path.open("rb") as file:
            return Source(role, hashlib.file_digest(file, "sha256").hexdigest(), path)
    except OSError as error:
        raise InputError(
            f"{path} cannot be opened: {error.strerror}. Is it open in another program?"
        ) from None


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in _WORKBOOKS


def is_text_file(path: Path) -> bool:
    """Whether it has an encoding and a separator. A folder may hold such files."""
    return _ending(path) not in _BINARY and "#" not in path.suffix


def is_table_file(path: Path) -> bool:
    """Whether a file that was found in a folder has the ending of a format that is read."""
    return _ending(path) in (_TEXT if path.suffix.lower() == ".gz" else (*_TEXT, *_BINARY))


def _ending(path: Path) -> str:
    """Slideflow's .parquet.gzip is compressed within, and is read as any other Parquet file."""
    return Path(path.name.lower().replace(".parquet.gzip", ".parquet").removesuffix(".gz")).suffix
