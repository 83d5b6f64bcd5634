"""Several tables of one layout become one, with a column for each field of their paths."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from clineval.errors import Answer, InputError
from clineval.inputs.log import Log
from clineval.inputs.questions import question
from clineval.inputs.study import FIRST_TABLE
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Named, Table, plain_values
from clineval.labels import counted, label_key, quoted
from clineval.results.doubts import Informs


def stacked(parts: Sequence[Named], fields: Sequence[Mapping[str, str]], log: Log) -> Table:
    tables = [_with_fields(part.table, own) for part, own in zip(parts, fields, strict=True)]
    if len(tables) == 1:
        return tables[0]
    by_key = [{label_key(name): table.column(name) for name in table.names} for table in tables]
    names = {key: column.name for columns in by_key[::-1] for key, column in columns.items()}
    order = list(dict.fromkeys(key for columns in by_key for key in columns))
    _check_alike(parts, by_key, names, log)
    rows = np.concatenate([table.rows for table in tables])
    files = np.repeat(np.array([part.file for part in parts], dtype=object), list(map(len, tables)))
    columns = []
    for key in order:
        own = [columns.get(key) for columns in by_key]
        codes = [column.codes for column in own if column is not None]
        alike = all(each == codes[0] for each in codes)
        cells = [_cells(column, len(table), alike) for column, table in zip(own, tables, strict=True)]
        values = _concatenate(cells)
        held = [column for column in own if column is not None]
        file_codes = [column.file_codes for column in held if column.file_codes]
        # Labels can be written out file by file, but scores would be taken for another class's.
        if any(each != file_codes[0] for each in file_codes) or (not alike and held[0].holds_fractions):
            raise InputError("Files that are stacked must list the same classes, in the same order.")
        column = Column(names[key], values, rows, files, codes=codes[0] if alike else None)
        columns.append(replace(column, file_codes=file_codes[0]) if file_codes else column)
    log.note(Informs.NOTE, f"The rows of {len(tables):,} tables were stacked.")
    return Table(tuple(columns), rows)


def _with_fields(table: Table, fields: Mapping[str, str]) -> Table:
    """A field with a column's name joins it, and the two must agree."""
    columns = (
        Column(name, np.full(len(table), text, dtype=object), table.rows) for name, text in fields.items()
    )
    return Table((*table.columns, *columns), table.rows)


def _cells(column: Column | None, size: int, as_coded: bool) -> Any:
    if column is None:
        return np.full(size, None)
    return column.cells() if as_coded else np.array(column.labels().spelled_out(), dtype=object)


def _concatenate(parts: list[Any]) -> Any:
    """Join arrays end to end. Those of one type need no pandas, which is slow for thousands of columns."""
    if all(part.dtype == parts[0].dtype for part in parts):
        if isinstance(parts[0], np.ndarray):
            return np.concatenate(parts)
        if isinstance(parts[0], pd.arrays.ArrowExtensionArray):
            return pd.arrays.ArrowExtensionArray(
                pa.concat_arrays([chunk for part in parts for chunk in part.__arrow_array__().chunks])
            )
    return plain_values(pd.concat(map(pd.Series, parts), ignore_index=True))


def _check_alike(
    parts: Sequence[Named], by_key: Sequence[Mapping[str, Column]], names: Mapping[str, str], log: Log
) -> None:
    """Models may differ in the classes that they output. Any other difference is a stray file, or a slip."""
    shared = set(names).intersection(*by_key)
    odd = {key for columns in by_key for key in columns.keys() - shared if not key.startswith("(")}
    for part, columns in zip(parts, by_key, strict=True):
        own = [columns[key] for key in columns if key in odd]
        if own and (2 * len(shared) <= len(columns) or not all(each.holds_fractions for each in own)):
            other = next(
                each for each, keys in zip(parts, by_key, strict=True) if label_key(own[0].name) not in keys
            )
            raise question(
                f"Tables that are stacked must have the same columns, but {part.file} has "
                f"{quoted(each.name for each in own)}, and {other.file} has not. Name only the files of "
                "predictions, as in fold_*.csv; a table of diagnoses or reads goes in join.",
                "table",
                *_offer_to_join(parts, by_key, log),
            )
    if odd:
        log.note(
            Informs.WARNING,
            f"Some of the stacked tables lack {counted(len(odd), 'column')}, read there as blank.",
        )


def _offer_to_join(parts: Sequence[Named], by_key: Sequence[Mapping[str, Column]], log: Log) -> list[Answer]:
    """Offer to join the files whose columns are not those of most files."""
    layouts = [frozenset(columns) for columns in by_key]
    usual = max(layouts, key=lambda layout: (layouts.count(layout), len(layout)))
    files = [path for part, own in zip(parts, layouts, strict=True) if own != usual for path in part.paths]
    if not files or parts[0].role != FIRST_TABLE:
        return []
    joined = [path.as_posix() for path in (*log.given.join, *files)]
    return [Answer("diagnoses or reads of the same cases", {"join": joined})]
