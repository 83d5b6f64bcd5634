"""Some rows of a table, as they were read."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from clineval.inputs.cases import Ints
from clineval.inputs.tables.cell_values import cell_text
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Table

MOST_COLUMNS = 80
_LONGEST_CELL = 120


class Rows(NamedTuple):
    titles: list[str]
    lines: list[tuple[int, list[str]]]  # each under its number in the user's spreadsheet
    more_columns: int
    marked: str = ""  # the column that has a problem


def _text(value: object) -> str:
    if value is None or (pd.api.types.is_scalar(value) and pd.isna(value)):
        return ""
    is_fraction = isinstance(value, float | np.floating) and not value.is_integer()
    text = f"{value:.6g}" if is_fraction else cell_text(value)
    return text if len(text) <= _LONGEST_CELL else text[:_LONGEST_CELL] + "…"


def texts(column: Column, places: Ints) -> list[str]:
    return [_text(value) for value in replace(column, codes=None).take(places).cells()]


def rows_of(table: Table, places: Ints, columns: Sequence[Column] = (), marked: str = "") -> Rows:
    chosen = (columns or table.columns)[:MOST_COLUMNS]
    cells = zip(*(texts(column, places) for column in chosen), strict=True)
    return Rows(
        [column.name for column in chosen],
        [(int(number), list(line)) for number, line in zip(table.rows[places], cells, strict=True)],
        0 if columns else len(table.columns) - len(chosen),
        marked,
    )
