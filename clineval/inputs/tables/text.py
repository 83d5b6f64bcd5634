"""Read a text file of separated cells."""

import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import pyarrow as pa
import pyarrow.compute as pc

from clineval.errors import InputError
from clineval.inputs.limits import check_extent
from clineval.inputs.log import Log
from clineval.inputs.tables.grid import HEAD, Grid, pack_rows, to_grid, to_table
from clineval.inputs.tables.table import Table

_SEPARATORS = "\t;,| "
_SAMPLE = 1_000_000  # characters
_WIDE = 200  # cells
_LONGEST_CELL = 2**31 - 1  # the most that csv takes on Windows
_QUOTED = re.compile(rf'(?<![^{_SEPARATORS}\r\n])"[^"]*(?:""[^"]*)*(?:"|\Z)')
_CONTENT = re.compile(rf"[^{_SEPARATORS}\r\n]+")


@contextmanager
def opened_text(path: Path, encoding: str | None) -> Iterator[TextIO]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding or "utf-8", newline="") as file:
            yield file
    except UnicodeError:
        raise InputError(
            f"{path.name} is not {encoding or 'UTF-8'} text. "
            "Give its encoding with the encoding option (usually cp1252 for Western European, cp1250 for "
            "Central European, cp1251 for Cyrillic, cp1254 for Turkish, gbk for Chinese, cp932 for Japanese, "
            'cp949 for Korean, or utf-16), or save it from Excel as "CSV UTF-8". '
            "A workbook's name must end in .xlsx, .xls or .ods.",
            option="encoding",
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path.name} cannot be read: {error}. Save or download it again.") from None


def read_text(
    path: Path, encoding: str | None, separator: str | None, wanted: Collection[str], role: str, log: Log
) -> Table:
    grid = log.parsed((encoding, separator), lambda: _grid(path, encoding, separator))
    return to_table(grid, wanted, path.name, role, log)


def read_unquoted(path: Path, encoding: str | None, escapes: Sequence[str] = ()) -> Iterator[tuple[str, int]]:
    """Yield a file block by block, without what stands between quotation marks, and each block's length."""
    inside = 0
    with opened_text(path, encoding) as file:
        while block := file.read(_SAMPLE):
            length = len(block)
            for escape in escapes:
                block = block.replace(escape, "")
            pieces = block.split('"') if '"' in block else [block]
            yield "".join(pieces[inside::2]), length
            inside = (inside + len(pieces) - 1) % 2


def measure_text(path: Path, encoding: str | None, separator: str | None) -> tuple[int, int]:
    """Count the rows and their mean width without keeping a cell, and refuse a file that is too large."""
    separator = separator or _separator(path, encoding)
    lines = returns = separators = rows = width = 0
    for block, _ in read_unquoted(path, encoding):
        lines += block.count("\n")
        returns += 0 if lines else block.count("\r")
        separators += len(block.split()) if separator == " " else block.count(separator)
        rows = lines or returns
        width = 1 + separators // (rows + 1)
        check_extent(path.name, rows - HEAD, width)
    return rows - 1, width


def _grid(path: Path, encoding: str | None, separator: str | None) -> Grid:
    separator = separator or _separator(path, encoding)
    measure_text(path, encoding, separator)
    with opened_text(path, encoding) as file:
        limit = csv.field_size_limit(_LONGEST_CELL)
        try:
            grid = to_grid(_split(file, separator, path), path.name)
        finally:
            csv.field_size_limit(limit)
    if grid.widths.max(initial=0) == 1:
        _refuse_unsplit([cell for cell in grid.cells[:HEAD].tolist() if cell.strip()], path)
    return grid


def _split(file: TextIO, separator: str, path: Path) -> Iterator[pa.ListArray]:
    """Yield batches of rows. Until a cell is quoted or padded, Arrow splits them, twice as fast as csv."""
    lines, done = [line.removeprefix("\ufeff") for line in file.readlines(_SAMPLE)], 0
    if any("\0" in line for line in lines[:HEAD]):
        raise UnicodeError  # UTF-16 without a mark, or no text at all
    while lines and separator != " ":
        if '"' in (text := "".join(lines)) or f"{separator} " in text:
            break
        bare = [line.lstrip(" ").rstrip("\r\n") for line in lines]
        yield pc.split_pattern(pa.array(bare, pa.large_string()), separator)
        lines, done = file.readlines(_SAMPLE), done + len(lines)
    yield from pack_rows(_rows(chain(lines, file), separator, path, done))


def _separator(path: Path, encoding: str | None) -> str:
    """The detector sees the outline of each line, so that what the cells say cannot mislead it."""
    from clevercsv import Detector

    with opened_text(path, encoding) as file:
        head = file.read(_SAMPLE).removeprefix("\ufeff")
    lines = (_QUOTED.sub("x", head) if '"' in head else head).splitlines()
    lines = lines[:-1] if len(head) >= _SAMPLE - 1 and len(lines) > 1 else lines  # the last is cut short
    # The start of a wide row says as much as all of it.
    outlines = (_CONTENT.sub("x", line, count=_WIDE)[: 2 * _WIDE] for line in lines)
    counts = Counter(islice(filter(str.strip, outlines), HEAD))
    # Rows that all hold a list in one cell must not outvote the header.
    sample = "\n".join(outline for outline, count in counts.items() for _ in range(min(count, 3)))
    spaced = all(" " in outline for outline in counts)  # otherwise the spaces are those between words
    dialect = Detector().detect(sample, delimiters=list(_SEPARATORS if spaced else _SEPARATORS.strip(" ")))
    return (dialect and dialect.delimiter) or ","  # it finds none in a single column


def _holds_whole_rows(row: list[str], separator: str) -> bool:
    """Whether the lines of a row with line breaks are each as wide as the whole row.

    All but the last may lack an empty last cell. A separator with a space after it is taken as prose.
    """
    lines = filter(None, separator.join(row).replace(f"{separator} ", " ").splitlines())
    widths = [line.count(separator) + 1 for line in lines]
    if separator == " " or min(widths, default=0) < 3:
        return False
    return widths[-1] == len(row) and set(widths) <= {len(row) - 1, len(row)}


def _rows(lines: Iterable[str], separator: str, path: Path, skipped: int) -> Iterator[list[str]]:
    number, line = skipped + 1, skipped
    try:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        for row in reader:
            end = skipped + reader.line_num
            if end > line + 1 and _holds_whole_rows(row, separator):
                raise InputError(
                    f"The quotation marks on lines {line + 1} and {end} of {path.name} make one "
                    "cell of the rows between them. Remove those marks, or save the file from a spreadsheet.",
                    rows=[number],
                )
            yield row
            number, line = number + 1, end
    except csv.Error as error:
        raise InputError(
            f"Row {number} of {path.name} cannot be read ({error}). Look there for a quotation mark that is "
            f"not closed, or for text after the closing one. If {separator!r} is not what separates the "
            "cells, state it with the separator option.",
            rows=[number],
        ) from None


def _refuse_unsplit(cells: list[str], path: Path) -> None:
    """A single column is a table too, unless one mark runs through all its rows."""
    marks = [mark for mark in "\t;,|:^~¦" if len(cells) > 1 and all(mark in cell for cell in cells)]
    if marks:
        raise InputError(
            f"{path.name} came out as one column, with {marks[0]!r} in every row. State what separates its "
            "cells with the separator option, and remove any quotation marks around whole rows.",
            option="separator",
        )
