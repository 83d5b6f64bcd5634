"""Read the formats that are text, gzipped or not: delimited files such as CSV, then JSON and JSON Lines."""

import csv
import gzip
import json
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clineval.core.errors import InputError
from clineval.core.labels import format_count, format_list, format_quoted
from clineval.inputs.limits import MAX_JSON_CHARACTERS, check_extent
from clineval.inputs.log import Log
from clineval.inputs.names import CONVENTIONAL, is_plain_training_name, split_words
from clineval.inputs.tables.grid import HEAD_ROWS, CellGrid, count_wanted_names, find_table, pack_rows
from clineval.inputs.tables.table import ROW_NAMES, Table
from clineval.results.doubts import Doubt, Informs

JsonObject = dict[str, Any]

_BLOCK_SIZE = 1_000_000  # characters
_SEPARATORS = "\t;,| "
_MAX_OUTLINE_CELLS = 200  # the start of a wide row says as much about its separator as all of it
_MAX_CELL_LENGTH = 2**31 - 1  # the most that csv takes on Windows
_QUOTED_CELL = re.compile(rf'(?<![^{_SEPARATORS}\r\n])"[^"]*(?:""[^"]*)*(?:"|\Z)')
_CELL_CONTENT = re.compile(rf"[^{_SEPARATORS}\r\n]+")

_BRACES_TO_BRACKETS = bytes.maketrans(b"{}", b"[]")
_ALL_BUT_PUNCTUATION = bytes(code for code in range(256) if code not in b"[]{},")
_MAX_FLOAT_DIGITS = 15
_FAILURE_WORDS = {"failed", "failures", "skipped"}


@contextmanager
def _open_text(path: Path, encoding: str | None) -> Iterator[TextIO]:
    """Open a text file, and report a wrong encoding or a damaged file as an InputError."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding or "utf-8", newline="") as file:
            yield file
    except UnicodeError:
        raise InputError(
            f"{path.name} is not {encoding or 'UTF-8'} text. "
            'Give its encoding with the encoding option, or save it from Excel as "CSV UTF-8". '
            "Usual encodings are cp1252 for Western European, cp1250 for Central European, cp1251 for "
            "Cyrillic, cp1254 for Turkish, gbk for Chinese, cp932 for Japanese, cp949 for Korean, and "
            "utf-16. A workbook's name must end in .xlsx, .xls or .ods.",
            option="encoding",
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path.name} cannot be read: {error}. Save or download it again.") from None


def _read_unquoted(
    path: Path, encoding: str | None, escapes: Sequence[str] = ()
) -> Iterator[tuple[str, int]]:
    """Yield a file block by block, without what stands between quotation marks, and each block's length."""
    first_outside = 0  # 1 if the block starts within quotation marks
    with _open_text(path, encoding) as file:
        while block := file.read(_BLOCK_SIZE):
            length = len(block)
            for escape in escapes:
                block = block.replace(escape, "")
            pieces = block.split('"') if '"' in block else [block]
            yield "".join(pieces[first_outside::2]), length
            first_outside = (first_outside + len(pieces) - 1) % 2


# Delimited text


def read_delimited(
    path: Path, encoding: str | None, separator: str | None, wanted: Collection[str], role: str, log: Log
) -> Table:
    """Read a file of separated cells, such as CSV. The separator is detected unless it is given."""
    grid = log.parse_cached((encoding, separator), lambda: _read_grid(path, encoding, separator))
    return find_table(grid, wanted, path.name, role, log)


def measure_delimited(path: Path, encoding: str | None, separator: str | None) -> tuple[int, int]:
    """Count the rows and their mean width without keeping a cell, and refuse a file that is too large."""
    separator = separator or _detect_separator(path, encoding)
    line_feeds = carriage_returns = separators = lines = width = 0
    for block, _ in _read_unquoted(path, encoding):
        line_feeds += block.count("\n")
        if not line_feeds:
            carriage_returns += block.count("\r")
        separators += len(block.split()) if separator == " " else block.count(separator)
        lines = line_feeds or carriage_returns
        width = 1 + separators // (lines + 1)
        check_extent(path.name, lines - HEAD_ROWS, width)
    return lines - 1, width


def _read_grid(path: Path, encoding: str | None, separator: str | None) -> CellGrid:
    separator = separator or _detect_separator(path, encoding)
    measure_delimited(path, encoding, separator)
    with _open_text(path, encoding) as file:
        previous_limit = csv.field_size_limit(_MAX_CELL_LENGTH)
        try:
            grid = CellGrid.from_batches(_split_lines(file, separator, path), path.name)
        finally:
            csv.field_size_limit(previous_limit)
    if grid.widths.max(initial=0) == 1:
        _check_single_column(grid, path)
    return grid


def _detect_separator(path: Path, encoding: str | None) -> str:
    """Detect the separator from outlines of the lines, such as x,x,x, so that the cells cannot mislead."""
    with _open_text(path, encoding) as file:
        head = file.read(_BLOCK_SIZE).removeprefix("\ufeff")
    lines = (_QUOTED_CELL.sub("x", head) if '"' in head else head).splitlines()
    if len(head) >= _BLOCK_SIZE - 1 and len(lines) > 1:
        lines.pop()  # it is cut short
    outlines = (
        _CELL_CONTENT.sub("x", line, count=_MAX_OUTLINE_CELLS)[: 2 * _MAX_OUTLINE_CELLS] for line in lines
    )
    counts = Counter(islice(filter(str.strip, outlines), HEAD_ROWS))
    # Rows that all hold a list in one cell must not outvote the header.
    sample = "\n".join(outline for outline, count in counts.items() for _ in range(min(count, 3)))
    candidates = list(_SEPARATORS)
    if not all(" " in outline for outline in counts):
        candidates.remove(" ")  # the spaces are those between words
    present = [separator for separator in candidates if separator in sample]
    if len(counts) == len(present) == 1:  # lines that are all alike leave no doubt
        return present[0]
    from clevercsv import Detector  # slow to import

    dialect = Detector().detect(sample, delimiters=candidates)
    if dialect and dialect.delimiter:
        return dialect.delimiter
    return ","  # a single column has none


def _split_lines(file: TextIO, separator: str, path: Path) -> Iterator[pa.ListArray]:
    """Yield batches of rows. Until a cell is quoted or padded, Arrow splits them, twice as fast as csv."""
    lines = [line.removeprefix("\ufeff") for line in file.readlines(_BLOCK_SIZE)]
    if any("\0" in line for line in lines[:HEAD_ROWS]):
        raise UnicodeError  # UTF-16 without a mark, or no text at all
    lines_done = 0
    while lines and separator != " ":
        text = "".join(lines)
        if '"' in text or f"{separator} " in text:
            break
        stripped = [line.lstrip(" ").rstrip("\r\n") for line in lines]
        yield pc.split_pattern(pa.array(stripped, pa.large_string()), separator)
        lines_done += len(lines)
        lines = file.readlines(_BLOCK_SIZE)
    yield from pack_rows(_parse_csv_rows(chain(lines, file), separator, path, lines_done))


def _parse_csv_rows(lines: Iterable[str], separator: str, path: Path, lines_done: int) -> Iterator[list[str]]:
    """Yield the rows of the lines that follow the first `lines_done`. A quoted cell may span lines."""
    row_number = first_line = lines_done + 1
    try:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        for row in reader:
            last_line = lines_done + reader.line_num
            if last_line > first_line and _has_swallowed_rows(row, separator):
                raise InputError(
                    f"The quotation marks on lines {first_line} and {last_line} of {path.name} make one "
                    "cell of the rows between them. Remove those marks, or save the file from a spreadsheet.",
                    rows=[row_number],
                )
            yield row
            row_number += 1
            first_line = last_line + 1
    except csv.Error as error:
        raise InputError(
            f"Row {row_number} of {path.name} cannot be read ({error}). Look there for a quotation mark that "
            f"is not closed, or for text after the closing one. If {separator!r} is not what separates the "
            "cells, state it with the separator option.",
            rows=[row_number],
        ) from None


def _has_swallowed_rows(row: list[str], separator: str) -> bool:
    """Return whether the lines of a row with line breaks are each as wide as the whole row.

    All but the last may lack an empty last cell. A separator with a space after it is taken as prose.
    """
    lines = separator.join(row).replace(f"{separator} ", " ").splitlines()
    widths = [line.count(separator) + 1 for line in lines if line]
    if separator == " " or min(widths, default=0) < 3:
        return False
    return widths[-1] == len(row) and set(widths) <= {len(row) - 1, len(row)}


def _check_single_column(grid: CellGrid, path: Path) -> None:
    """Refuse a single column if one mark runs through all its rows. Otherwise it is a table too."""
    cells = [cell for cell in grid.cells[:HEAD_ROWS].tolist() if cell.strip()]
    for mark in "\t;,|:^~¦":
        if len(cells) > 1 and all(mark in cell for cell in cells):
            raise InputError(
                f"{path.name} came out as one column, with {mark!r} in every row. State what separates its "
                "cells with the separator option, and remove any quotation marks around whole rows.",
                option="separator",
            )


# JSON


def read_json(path: Path, encoding: str | None, wanted: Collection[str], role: str, log: Log) -> Table:
    """Read a list of records, or an object that holds a table in one of the usual layouts."""
    measure_json(path, encoding)
    with _open_text(path, encoding) as file:
        document = _parse_json(file.read(), path, first_line=1)
    if not isinstance(document, dict):
        return _tabulate_records(document, path)
    records, unread_count = _find_records(document, wanted, path)
    if unread_count:
        columns = records[0] if records else {}
        unread_lists = [
            key
            for key, value in document.items()
            if isinstance(value, list) and value and value is not records and key not in columns
        ]
        check_unread_lists(unread_lists, log)
        log.note(
            Informs.NOTE,
            f"Not read, as standing beside the rows of the {role}: {format_count(unread_count, 'JSON key')}.",
        )
    return _tabulate_records(records, path)


def read_json_lines(path: Path, encoding: str | None) -> Table:
    """Read a file with one JSON record on each line."""
    measure_json(path, encoding, has_lines=True)
    with _open_text(path, encoding) as file:
        records = [
            _parse_json(line.rstrip(), path, number) for number, line in enumerate(file, 1) if line.strip()
        ]
    return _tabulate_records(records, path)


def measure_json(path: Path, encoding: str | None, has_lines: bool = False) -> tuple[int, int]:
    """Count the rows and their mean width without parsing, and refuse a file that is too large.

    It counts the items of the outermost list or object, and those one level within. Either may be the rows.
    """
    characters = inner_items = rows = width = 0
    current_items = 0  # within the outer item that is being passed
    outer_items = 1
    depth = int(has_lines)
    end_of_outer_item = b"]" if has_lines else b","
    for block, length in _read_unquoted(path, encoding, escapes=("\\\\", '\\"')):
        characters += length
        if characters > MAX_JSON_CHARACTERS:
            raise InputError(
                f"{path.name} is past the limit of {MAX_JSON_CHARACTERS:,} characters. Use Parquet."
            )
        marks = np.frombuffer(
            block.encode().translate(_BRACES_TO_BRACKETS, _ALL_BUT_PUNCTUATION) + b" ", "S1"
        )
        depths = depth + np.cumsum((marks == b"[").astype(np.int8) - (marks == b"]"), dtype=np.int32)
        depth = depths[-1]
        new_outer = int(((depths == 1) & (marks == end_of_outer_item)).sum())
        new_inner = int(((depths == 2) & (marks == b",")).sum())
        outer_items += new_outer
        inner_items += new_inner
        current_items = 0 if new_outer else current_items + new_inner
        check_extent(path.name, current_items, 1)
        width, rows = sorted((outer_items - has_lines, 1 + inner_items // outer_items))
        check_extent(path.name, rows, width)
    return rows, width


def check_unread_lists(names: Iterable[str], log: Log) -> None:
    """Note a doubt for each list beside a table that is named for training patients or for failed cases."""
    for name in names:
        if is_plain_training_name(name):
            text = "The file has a list that is named for training, which was not read and so not matched."
            log.note(Doubt.UNMATCHED_PATIENTS, text)
        elif _FAILURE_WORDS.intersection(split_words(name)):
            text = "The file has a list of failed or skipped $cases, which was not read."
            log.note(Doubt.NO_PREDICTION, text)


def _parse_integer(digits: str) -> int | str:
    """Keep a long integer as text: it is an identifier, and would lose digits in a column of floats."""
    return int(digits) if len(digits) <= _MAX_FLOAT_DIGITS else digits


def _build_object(pairs: list[tuple[str, Any]]) -> JsonObject:
    """Return the pairs as a dict, and refuse a repeated key, which json would silently overwrite."""
    result = dict(pairs)
    if len(result) < len(pairs):
        commonest, _ = Counter(key for key, _ in pairs).most_common(1)[0]
        raise ValueError(f'the key "{commonest}" is repeated')
    return result


_DECODER = json.JSONDecoder(parse_int=_parse_integer, object_pairs_hook=_build_object)


def _parse_json(text: str, path: Path, first_line: int) -> Any:
    try:
        return _DECODER.decode(text.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        raise InputError(
            f"Line {first_line + error.lineno - 1} of {path.name} cannot be read as JSON ({error.msg}). "
            "The ending .jsonl is for one record on each line, and .json for one document."
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} cannot be read as JSON: {error}.") from None


def _is_list_of_records(items: list[Any]) -> bool:
    return bool(items) and all(isinstance(item, dict) for item in items)


def _find_records(document: JsonObject, wanted: Collection[str], path: Path) -> tuple[list[JsonObject], int]:
    """Return the rows that a JSON object stands for, and the number of its keys that are no part of them."""
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    record_lists = [items for items in lists.values() if _is_list_of_records(items)]
    lengths = {len(items) for items in lists.values()}
    if lists.keys() - {"index"} == {"columns", "data"} and not record_lists:
        records = _convert_split_layout(lists)
        if records is not None:
            return records, len(document) - len(lists)
    elif len(lengths) == 1 and len(record_lists) < len(lists):  # a list for each column
        records = [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
        return records, len(document) - len(lists)
    elif len(record_lists) == 1:
        return record_lists[0], len(document) - 1
    elif _is_list_of_records(list(document.values())):
        return _convert_nested_objects(document, wanted), 0
    elif len(document) > 1 and not any(isinstance(value, list | dict) for value in document.values()):
        name = _name_label_column(path)
        return [{"id": key, name: value} for key, value in document.items()], 0
    if lists:
        contents = "of its lists, " + format_list(
            f'"{key}" has {len(items):,}' for key, items in lists.items()
        )
    else:
        contents = f"its keys are {format_quoted(document) or None}"
    raise InputError(
        f"{path.name} does not hold one table: {contents}. "
        "Write one list of records, or a list of the same length for each column."
    )


def _convert_split_layout(lists: dict[str, list[Any]]) -> list[JsonObject] | None:
    """Return the records of pandas' orient="split", or None if the rows do not fit the columns."""
    names = [str(name) for name in lists["columns"]]
    do_rows_fit = all(isinstance(row, list) and len(row) == len(names) for row in lists["data"])
    if len(set(names)) < len(names) or not do_rows_fit:
        return None
    records = [dict(zip(names, row, strict=True)) for row in lists["data"]]
    index = lists.get("index", [])
    return _add_row_names(index, records) if len(index) == len(records) else records


def _convert_nested_objects(document: dict[str, JsonObject], wanted: Collection[str]) -> list[JsonObject]:
    """Return the records of objects within an object.

    The columns are on the side that has the wanted names, else on the one that is not numbered, else on the
    shorter one.
    """
    inner_keys = list(dict.fromkeys(key for inner in document.values() for key in inner))

    def score_as_columns(keys: Collection[str]) -> tuple[int, bool, int]:
        return count_wanted_names(keys, wanted), not all(map(str.isdigit, keys)), -len(keys)

    if score_as_columns(inner_keys) > score_as_columns(document):
        return _add_row_names(list(document), list(document.values()))
    records = [{name: cells.get(key) for name, cells in document.items()} for key in inner_keys]
    return _add_row_names(inner_keys, records)


def _name_label_column(path: Path) -> str:
    """Name the labels in a map of identifier to label after the file, or after a conventional name in it."""
    stem = path.name.partition(".")[0]

    def is_in_stem(word: str) -> bool:
        return bool(re.search(rf"(?<![^\W_]){re.escape(word)}s?(?![^\W_])", stem.lower()))

    options = [option for option in ("truth", "predicted") if any(map(is_in_stem, CONVENTIONAL[option]))]
    if len(options) == 1:
        return options[0]
    return "value" if stem.lower() == "id" else stem


def _add_row_names(names: list[Any], records: list[JsonObject]) -> list[JsonObject]:
    """Return the records with their names as a first column, unless these only count from 0."""
    if all(str(name) == str(index) for index, name in enumerate(names)):
        return records
    return [{ROW_NAMES: name} | record for name, record in zip(names, records, strict=True)]


def _flatten_keys(record: JsonObject, prefix: str = "") -> Iterator[str]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten_keys(value, f"{prefix}{key}.")
        else:
            yield prefix + key


def _tabulate_records(records: Any, path: Path) -> Table:
    """Return records as a table, in which a nested key has a dotted name."""
    if not isinstance(records, list) or not records:
        raise InputError(f"{path.name} holds no records.")
    if strays := [number for number, record in enumerate(records, 1) if not isinstance(record, dict)]:
        raise InputError(
            f'Each record of {path.name} must name its values, as in {{"truth": "Lung"}}. '
            f"These do not: {format_list(strays)}.",
            rows=strays,
        )
    names = {name for record in records for name in _flatten_keys(record)}
    if not names:
        raise InputError(f"{path.name} holds only empty records.")
    check_extent(path.name, len(records), len(names))
    frame = pd.json_normalize(records)
    # A null in place of a nested object is a blank in that object's columns, and no column itself.
    parents = {name[:index] for name in names for index, character in enumerate(name) if character == "."}
    null_parents = [name for name in parents & names if frame[name].isna().all()]
    return Table.from_frame(frame.drop(columns=null_parents))
