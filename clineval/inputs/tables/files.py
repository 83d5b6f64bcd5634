"""From a path to a `Table`: find the files that a path stands for, and read each by its ending.

Each format's reader imports its library only when it is used.
"""

import glob
import hashlib
import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from clineval.core.errors import InputError, suggest_nearest
from clineval.core.labels import natural_sort_key
from clineval.inputs.log import Log
from clineval.inputs.names import TOOLS, Tool
from clineval.inputs.study import Source
from clineval.inputs.tables import binary, text, workbooks
from clineval.inputs.tables.splitting import FIELD, compile_pattern
from clineval.inputs.tables.table import Table

MAX_FILES = 5000
BOOK_AND_SHEET = re.compile(r"(.+\.(?:xls[xmb]?|ods))#(.+)", re.IGNORECASE)

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_ARROW = (*_PARQUET, ".feather", ".arrow")
_SPSS_AND_STATA = (".sav", ".zsav", ".dta")
_JSON_LINES = (".jsonl", ".ndjson")
_BINARY = (*_WORKBOOKS, *_ARROW, *_SPSS_AND_STATA, ".npz")
_TEXT = (".csv", ".tsv", ".txt", ".json", *_JSON_LINES)  # these may be gzipped

# Formats that are not read, each with the way to export its table.
_NEVER_LOADED = "which is never loaded, because loading it can run code. If you trust it, export it in Python"
_TO_CSV = '.to_csv("cases.csv")'
_EXPORT_ADVICE = {
    ".rds": (
        "an R object, which is not read. Export it in R: "
        'write.csv(readRDS("{file}"), "cases.csv", row.names = FALSE)'
    ),
    ".rdata .rda": (
        "an R workspace, which is not read. Export its table in R: "
        'write.csv(get(load("{file}")[1]), "cases.csv", row.names = FALSE)'
    ),
    ".pkl .pickle": f'a pickle, {_NEVER_LOADED}: pandas.DataFrame(pandas.read_pickle("{{file}}")){_TO_CSV}',
    ".joblib": f'a joblib pickle, {_NEVER_LOADED}: pandas.DataFrame(joblib.load("{{file}}")){_TO_CSV}',
    ".pt .pth .ckpt": (
        f'a PyTorch pickle, {_NEVER_LOADED}: numpy.savez("cases.npz", **torch.load("{{file}}"))'
    ),
    ".npy": (
        "a single NumPy array, which has no names and is not read. Save it with the truth in Python: "
        'numpy.savez("cases.npz", y_true=y_true, probs=numpy.load("{file}"))'
    ),
    ".h5 .hdf5 .hdf .h5ad": (
        "an HDF5 file, which is not read. Save its arrays with numpy.savez or, if pandas wrote it, "
        f'export it in Python: pandas.read_hdf("{{file}}"){_TO_CSV}'
    ),
    ".mat": 'a MATLAB file, which is not read. Export its table in MATLAB: writetable(T, "cases.csv")',
    ".sas7bdat .xpt": (
        "a SAS data set, which is not read. Export it with PROC EXPORT, or in Python: "
        f'pandas.read_sas("{{file}}", encoding="infer"){_TO_CSV}'
    ),
    ".sqlite .db .mdb .accdb": "a database, which is not read. Export the table as CSV.",
    ".zip .7z .rar .tar .tgz .gz .bz2 .xz .zst": "an archive, which is not read. Unpack it first.",
    ".pdf": "a PDF document, which is not read. Give the table from which it was made, as .xlsx or CSV.",
    ".docx .doc .odt .rtf": "a Word document, which is not read. Paste its table into a workbook (.xlsx).",
    ".numbers": "an Apple Numbers file, which is not read. In Numbers, choose File > Export To > Excel.",
}
_UNSUPPORTED = {ending: advice for endings, advice in _EXPORT_ADVICE.items() for ending in endings.split()}


class TableFile(NamedTuple):
    """One file that an input stands for."""

    path: Path
    fields: dict[str, str]  # what it has in the fields of a path such as out/{model}/fold_{fold}.csv
    sheet: str | None = None


class FileSettings(NamedTuple):
    """How to read one file. None leaves the choice to its reader."""

    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None  # one character


# Reading one file


def read_file(path: Path, settings: FileSettings, wanted: Collection[str], role: str, log: Log) -> Table:
    """Read a file with the reader for its ending, and record its hash. An unknown ending is taken as CSV.

    `wanted` holds the keys of likely column names, by which the sheet and the header are known. `role` is
    what notes call the table, as in "joined table 1".
    """
    log.sources.append(fingerprint_source(path, role))
    _refuse_unsupported(path)
    ending = _get_ending(path)
    if ending in _WORKBOOKS:
        return workbooks.read_workbook(path, settings.sheet, wanted, role, log)
    if ending in _ARROW:
        return binary.read_arrow(path, is_parquet=ending in _PARQUET)
    if ending in _SPSS_AND_STATA:
        return binary.read_spss_or_stata(path, role, log)
    if ending == ".npz":
        return binary.read_npz(path, role, log)
    if ending == ".json":
        return text.read_json(path, settings.encoding, wanted, role, log)
    if ending in _JSON_LINES:
        return text.read_json_lines(path, settings.encoding)
    return text.read_delimited(path, settings.encoding, settings.separator, wanted, role, log)


def measure_file(path: Path, settings: FileSettings) -> tuple[int, int]:
    """Return about how many rows and columns a file has, or zeros if only reading it can tell."""
    ending = _get_ending(path)
    if not path.is_file() or not is_table_file(path) or ending in (*_WORKBOOKS, *_SPSS_AND_STATA):
        return 0, 0
    if ending in _ARROW:
        return binary.measure_arrow(path, is_parquet=ending in _PARQUET)
    if ending == ".npz":
        return binary.measure_npz(path)
    if ending in (".json", *_JSON_LINES):
        return text.measure_json(path, settings.encoding, has_lines=ending in _JSON_LINES)
    return text.measure_delimited(path, settings.encoding, settings.separator)


def fingerprint_source(path: Path, role: str) -> Source:
    """Return a file as a `Source` with its SHA-256. Raise an InputError if it cannot be opened."""
    if re.match(r"[a-z][a-z0-9]+:[/\\]", str(path), re.IGNORECASE):
        raise InputError(
            f"The {role} must be a file on this computer, got the address {path}. Download it first."
        )
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder, not a file.")
        if not path.is_file():
            siblings = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
            raise InputError(f"{path} does not exist.{suggest_nearest(path.name, siblings)}")
        with path.open("rb") as file:
            return Source(role, hashlib.file_digest(file, "sha256").hexdigest(), path)
    except OSError as error:
        raise InputError(
            f"{path} cannot be opened: {error.strerror}. Is it open in another program?"
        ) from None


def is_workbook(path: Path) -> bool:
    """Return whether a path has the ending of an Excel or OpenDocument workbook."""
    return path.suffix.lower() in _WORKBOOKS


def is_text_file(path: Path) -> bool:
    """Return whether an encoding and a separator apply to a path. They apply to a folder too."""
    return _get_ending(path) not in _BINARY and "#" not in path.suffix


def is_table_file(path: Path) -> bool:
    """Return whether a path has the ending of a format that is read."""
    ending = _get_ending(path)
    return ending in _TEXT or (ending in _BINARY and not _is_gzipped(path))


def is_unsupported_file(path: Path) -> bool:
    """Return whether a path has the ending of a format that may hold a table, but is not read."""
    return path.suffix.lower() in _UNSUPPORTED


def _refuse_unsupported(path: Path) -> None:
    ending = _get_ending(path)
    if ending in _BINARY and _is_gzipped(path):
        ending = ".gz"
    if ending in _UNSUPPORTED:
        raise InputError(f"{path.name} is {_UNSUPPORTED[ending].format(file=path.as_posix())}")


def _is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _get_ending(path: Path) -> str:
    """Return the ending before any .gz. Slideflow's .parquet.gzip is compressed within, as any Parquet is."""
    return Path(path.name.lower().replace(".parquet.gzip", ".parquet").removesuffix(".gz")).suffix


# Finding the files


def find_files(source: Path, excluded: Collection[Path]) -> list[TableFile]:
    """Return the files that a path, a folder, a glob or a path with fields stands for, in natural order.

    `excluded` files have another use in the study, and are passed over in a folder or a glob.
    """
    path, sheet = split_off_sheet(source)
    is_pattern = FIELD.search(str(path)) or glob.has_magic(str(path))
    if is_folder(path):
        files = [TableFile(file, {}) for file in _choose_tables(list_folder(path))]
    elif is_pattern and not _is_existing(path):
        files = _expand_pattern(path, sheet)
    else:
        return [TableFile(path, {}, sheet)]
    excluded = {other.resolve() for other in excluded}
    files = [file for file in files if file.path.resolve() not in excluded]
    if not 0 < len(files) <= MAX_FILES:
        raise InputError(f"{path} must hold from 1 to {MAX_FILES:,} tables, and has {len(files):,}.")
    return sorted(files, key=lambda file: natural_sort_key(file.path.as_posix()))


def split_off_sheet(path: Path) -> tuple[Path, str | None]:
    """Return the workbook and the sheet of a path such as book.xlsx#Codes, and any other path with None."""
    match = BOOK_AND_SHEET.fullmatch(str(path))
    if match and not _is_existing(path):
        return Path(match[1]), match[2]
    return path, None


def is_folder(path: Path) -> bool:
    """Return whether a path is a folder. Unlike `Path.is_dir`, this takes a name that Windows forbids."""
    return os.path.isdir(path)  # noqa: PTH112


def _is_existing(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 (as in is_folder)


def list_folder(folder: Path) -> list[Path]:
    """Return the user's files at any depth. A linked folder is entered too, but none twice."""
    files = []
    visited = set()
    for parent, subfolders, names in os.walk(folder, followlinks=True):
        real_parent = Path(parent).resolve()
        if real_parent in visited:
            subfolders.clear()
            continue
        visited.add(real_parent)
        # A folder goes by its own name rather than by that of a link beside it, such as "latest".
        subfolders.sort(key=lambda name: (Path(parent, name).is_symlink(), name))
        files += [Path(parent, name) for name in names]
    return [path for path in files if _is_user_file(path, folder)]


def find_tool_by_name(path: Path) -> Tool | None:
    """Return the tool that gives this name to a file of predictions."""
    for tool in TOOLS:
        if any(re.fullmatch(pattern, path.name) for pattern in tool.files):
            return tool
    return None


def _is_user_file(path: Path, folder: Path) -> bool:
    """Return whether a file is not hidden, not Excel's lock on a workbook, and not in an output of ours."""
    relative = path.relative_to(folder)
    is_our_output = any((folder / parent / "record.json").exists() for parent in relative.parents)
    is_hidden = any(part.startswith((".", "~$")) for part in relative.parts)
    return path.is_file() and not is_our_output and not is_hidden


def _choose_tables(files: list[Path]) -> list[Path]:
    """Return the files that known tools keep their predictions in or, with none, all tables.

    In each folder, only the first of the tools' patterns that fits any file counts.
    """
    tables = [path for path in files if is_table_file(path)]
    chosen: list[Path] = []
    for tool in TOOLS:
        for pattern in tool.files:
            settled = {path.parent for path in chosen}
            chosen += [
                path for path in tables if path.parent not in settled and re.fullmatch(pattern, path.name)
            ]
    return chosen or tables


def _expand_pattern(path: Path, sheet: str | None) -> list[TableFile]:
    """Return the files that fit a glob or a path with fields."""
    root = next(parent for parent in path.parents if is_folder(parent))
    # Only as a whole part of the path does ** mean any folders, so **.csv is read as **/*.csv.
    pattern = re.sub(r"(^|/)\*\*+(?!/)", r"\1**/*", path.relative_to(root).as_posix())
    glob_parts = [
        part if part == "**" else re.sub(rf"(?:{FIELD.pattern}|\*)+", "*", part)
        for part in pattern.split("/")
    ]
    matches = [match for match in root.glob("/".join(glob_parts)) if _is_user_file(match, root)]
    if not FIELD.search(pattern):
        return [TableFile(match, {}, sheet) for match in matches]
    field_pattern = compile_pattern(pattern, is_path=True)
    files = []
    for match in matches:
        fields = field_pattern.parse(match.relative_to(root).as_posix())
        if fields is not None:
            files.append(TableFile(match, fields, sheet))
    return files
