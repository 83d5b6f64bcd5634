"""Read JSON and JSON Lines."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from clineval.errors import InputError
from clineval.inputs.limits import MAX_JSON_CHARACTERS, check_extent
from clineval.inputs.log import Log
from clineval.inputs.names import CONVENTIONAL
from clineval.inputs.tables.grid import names_found
from clineval.inputs.tables.table import Table, from_frame
from clineval.inputs.tables.text import opened_text, read_unquoted
from clineval.inputs.tables.unread import check_unread_lists
from clineval.labels import counted, listed, quoted
from clineval.results.doubts import Informs

_ONE_BRACKET = bytes.maketrans(b"{}", b"[]")
_NO_MARKS = bytes(code for code in range(256) if code not in b"[]{},")
_ROW_NAMES = "(row names)"
Record = dict[str, Any]


def read_json(path: Path, encoding: str | None, wanted: Collection[str], role: str, log: Log) -> Table:
    measure_json(path, encoding)
    with opened_text(path, encoding) as file:
        content = _parsed(file.read(), path, 1)
    if isinstance(content, dict):
        beside = content
        content, unread = _records_in(beside, wanted, path)
        if unread:
            lists = [key for key, value in beside.items() if isinstance(value, list) and value]
            read = content[0] if content else {}
            check_unread_lists([key for key in lists if key not in read and beside[key] is not content], log)
            log.note(
                Informs.NOTE,
                f"Not read, as standing beside the rows of the {role}: {counted(unread, 'JSON key')}.",
            )
    return _table(content, path)


def read_json_lines(path: Path, encoding: str | None) -> Table:
    measure_json(path, encoding, has_lines=True)
    with opened_text(path, encoding) as file:
        records = [
            _parsed(line.rstrip(), path, number) for number, line in enumerate(file, 1) if line.strip()
        ]
    return _table(records, path)


def measure_json(path: Path, encoding: str | None, has_lines: bool = False) -> tuple[int, int]:
    """Count the rows and their mean width without parsing, and refuse a file that is too large.

    It counts the items of the outermost list or object, and those one level within. Either may be the rows.
    """
    characters = inner = latest = 0  # `latest` counts within the outer item that is being passed
    depth, outer = int(has_lines), 1
    for block, length in read_unquoted(path, encoding, escapes=("\\\\", '\\"')):
        if (characters := characters + length) > MAX_JSON_CHARACTERS:
            raise InputError(
                f"{path.name} is past the limit of {MAX_JSON_CHARACTERS:,} characters. Use Parquet."
            )
        marks = np.frombuffer(block.encode().translate(_ONE_BRACKET, _NO_MARKS) + b" ", "S1")
        depths = depth + np.cumsum((marks == b"[").astype(np.int8) - (marks == b"]"), dtype=np.int32)
        is_outer = (depths == 1) & (marks == (b"]" if has_lines else b","))
        is_inner = (depths == 2) & (marks == b",")
        depth, outer, inner = depths[-1], outer + int(is_outer.sum()), inner + int(is_inner.sum())
        latest = 0 if is_outer.any() else latest + int(is_inner.sum())
        check_extent(path.name, latest, 1)
        width, rows = sorted((outer - has_lines, 1 + inner // outer))
        check_extent(path.name, rows, width)
    return (rows, width) if characters else (0, 0)


def _whole_number(digits: str) -> int | str:
    """A long one is an identifier, and would lose digits in a column with blanks, which holds floats."""
    return int(digits) if len(digits) <= 15 else digits


def _without_repeats(pairs: list[tuple[str, Any]]) -> Record:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise ValueError(f'the key "{Counter(key for key, _ in pairs).most_common(1)[0][0]}" is repeated')
    return found


_DECODER = json.JSONDecoder(parse_int=_whole_number, object_pairs_hook=_without_repeats)


def _parsed(text: str, path: Path, first_line: int) -> Any:
    try:
        return _DECODER.decode(text.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        raise InputError(
            f"Line {first_line + error.lineno - 1} of {path.name} cannot be read as JSON ({error.msg}). "
            "The ending .jsonl is for one record on each line, and .json for one document."
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} cannot be read as JSON: {error}.") from None


def _are_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(each, dict) for each in value)


def _records_in(content: Record, wanted: Collection[str], path: Path) -> tuple[list[Record], int]:
    """The rows that a JSON object stands for, and the number of its keys that are no part of them."""
    lists = {key: value for key, value in content.items() if isinstance(value, list)}
    wrapping = [key for key, value in lists.items() if _are_records(value)]
    lengths = {len(value) for value in lists.values()}
    if lists.keys() - {"index"} == {"columns", "data"} and not wrapping:  # pandas' orient="split"
        names, rows = list(map(str, lists["columns"])), lists["data"]
        if len(set(names)) == len(names) and all(isinstance(r, list) and len(r) == len(names) for r in rows):
            records = [dict(zip(names, row, strict=True)) for row in rows]
            if len(index := lists.get("index", [])) == len(records):
                records = _with_row_names(index, records)
            return records, len(content) - len(lists)
    elif len(lengths) == 1 and len(wrapping) < len(lists):
        records = [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
        return records, len(content) - len(lists)
    elif len(wrapping) == 1:
        return content[wrapping[0]], len(content) - 1
    elif _are_records(list(content.values())):
        return _keyed_records(content, wanted), 0
    elif len(content) > 1 and not any(isinstance(value, list | dict) for value in content.values()):
        name = _name_of_values(path)
        return [{"id": key, name: value} for key, value in content.items()], 0
    sizes = listed(f'"{key}" has {len(value):,}' for key, value in lists.items())
    raise InputError(
        f"{path.name} does not hold one table: "
        f"{f'of its lists, {sizes}' if lists else f'its keys are {quoted(content) or None}'}. "
        "Write one list of records, or a list of the same length for each column."
    )


def _name_of_values(path: Path) -> str:
    """Name the labels in a map of identifier to label after the file, or after a conventional name in it."""
    stem = path.name.partition(".")[0]
    options = [
        option
        for option in ("truth", "predicted")
        if any(
            re.search(rf"(?<![^\W_]){re.escape(name)}s?(?![^\W_])", stem.lower())
            for name in CONVENTIONAL[option]
        )
    ]
    return options[0] if len(options) == 1 else stem if stem.lower() != "id" else "value"


def _keyed_records(content: dict[str, Record], wanted: Collection[str]) -> list[Record]:
    """Objects within an object: the columns are on the side that names them, else on the shorter one."""
    inner = list(dict.fromkeys(key for each in content.values() for key in each))

    def merit(keys: Collection[str]) -> tuple[int, bool, int]:
        return names_found(keys, wanted), not all(map(str.isdigit, keys)), -len(keys)

    if merit(inner) > merit(content):
        return _with_row_names(list(content), list(content.values()))
    return _with_row_names(
        inner, [{name: cells.get(key) for name, cells in content.items()} for key in inner]
    )


def _with_row_names(names: list[Any], records: list[Record]) -> list[Record]:
    if all(str(name) == str(place) for place, name in enumerate(names)):
        return records
    return [{_ROW_NAMES: name} | record for name, record in zip(names, records, strict=True)]


def _column_names(record: Record, prefix: str = "") -> Iterator[str]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _column_names(value, f"{prefix}{key}.")
        else:
            yield prefix + key


def _table(records: Any, path: Path) -> Table:
    if not isinstance(records, list) or not records:
        raise InputError(f"{path.name} holds no records.")
    if strays := [number for number, each in enumerate(records, 1) if not isinstance(each, dict)]:
        raise InputError(
            f'Each record of {path.name} must name its values, as in {{"truth": "Lung"}}. '
            f"These do not: {listed(strays)}.",
            rows=strays,
        )
    names = {name for record in records for name in _column_names(record)}
    if not names:
        raise InputError(f"{path.name} holds only empty records.")
    check_extent(path.name, len(records), len(names))
    frame = pd.json_normalize(records)
    # A null in place of a nested object is a blank in that object's columns, and no column itself.
    outer = {name[:place] for name in names for place, mark in enumerate(name) if mark == "."}
    return from_frame(frame.drop(columns=[name for name in outer & names if frame[name].isna().all()]))
