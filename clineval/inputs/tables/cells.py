"""Cells that hold more than a plain value: a vector, a mapping of classes, a list of diagnoses, a tensor."""

import ast
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from clineval.inputs.limits import MAX_CLASSES
from clineval.inputs.names import suggests
from clineval.inputs.tables.column import Column, cell_text
from clineval.inputs.tables.table import Table

_NUMPY_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")
_WRAPPED = re.compile(r"(?:tensor|array|c)\((.*?)(?:,\s*(?:dtype|device|grad_fn)=.*)?\)", re.DOTALL)
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_LOOKED_AT = 200


def later_choice(name: str, rank: int) -> str:
    return f"{name} (choice {rank})"


def is_later_choice(name: str) -> bool:
    return bool(re.search(r" \(choice \d+\)$", name))


def unpacked(table: Table) -> Table:
    """A vector `probs` adds the columns probs.0, probs.1, ...; a list becomes its first and later choices."""
    columns = tuple(each for column in table.columns for each in _unpacked(column))
    return Table(columns, table.rows)


def _unpacked(column: Column) -> Iterator[Column]:
    if column.values.dtype.kind in "fiubmM" or not _is_packed(column):
        yield column
        return
    cells = [_content(cell) for cell in column.cells().tolist()]
    filled = [cell for cell in cells if isinstance(cell, list | dict)]
    if all(isinstance(cell, dict) for cell in filled):
        yield column
        keys = list(dict.fromkeys(key for cell in filled for key in cell))
        yield from _spread(column, cells, keys if len(keys) <= MAX_CLASSES else [])
        return
    width = max(map(len, filled))
    if width > MAX_CLASSES:  # features, not classes
        yield column
    elif width > 1 and _is_vector(column.name, filled):
        yield column
        by_place = [dict(enumerate(cell)) if isinstance(cell, list) else cell for cell in cells]
        yield from _spread(column, by_place, list(range(width)))
    else:
        lists = [cell if isinstance(cell, list) else [cell] for cell in cells]
        for rank in range(max(width, 1)):
            choices = _array([each[rank] if rank < len(each) else None for each in lists])
            yield column.derived(later_choice(column.name, rank + 1) if rank else column.name, choices)


def _is_packed(column: Column) -> bool:
    """By most of some cells from all over it, since a language model may have garbled a few."""
    some = column.some(_LOOKED_AT).cells().tolist()
    if all(isinstance(cell, str) and not cell.rstrip().endswith(("]", ")", "}")) for cell in some):
        return False
    cells = [each for cell in some if (each := _content(cell)) is not None]
    return 2 * sum(isinstance(cell, list | dict) for cell in cells) > len(cells)


def _is_vector(name: str, lists: list[Any]) -> bool:
    """Numbers are scores, unless they are the codes of a model's choices."""
    items = [item for each in lists[:_LOOKED_AT] for item in each]
    if not all(item is None or isinstance(item, int | float) for item in items):
        return False
    is_ranking = all(len(set(each)) == len(each) and sum(each) != 1 for each in lists if None not in each)
    return not (suggests(name, "call") and all(isinstance(item, int) for item in items) and is_ranking)


def _spread(column: Column, cells: list[Any], keys: list[Any]) -> Iterator[Column]:
    """A cell that could not be unpacked stays as it is, to be named if the column is used."""
    for key in keys:
        values = [cell.get(key) if isinstance(cell, dict) else cell for cell in cells]
        yield column.derived(f"{column.name}.{cell_text(key)}", _array(values))


def _array(values: list[Any]) -> Any:
    if all(value is None or isinstance(value, float) for value in values):
        return np.array(values, dtype=np.float64)
    return np.array([None if value is None else cell_text(value) for value in values], dtype=object)


def _content(cell: Any) -> Any:
    """A list or a dict; None for a blank; and otherwise the cell itself."""
    if isinstance(cell, str):
        cell = _from_text(cell.strip())
    if isinstance(cell, Mapping):
        return dict(cell)
    if not isinstance(cell, list | tuple | np.ndarray):
        return None if pd.isna(cell) or cell in ("", "NA", "nan") else cell
    items = cell.ravel().tolist() if isinstance(cell, np.ndarray) else list(cell)
    if len(items) == 1 and isinstance(items[0], list | tuple):  # a batch of one
        return _content(items[0])
    pairs = [list(item.values()) if isinstance(item, Mapping) else item for item in items]
    if pairs and all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs):
        return {cell_text(label): score for label, score in (sorted(pair, key=_is_score) for pair in pairs)}
    return items


def _is_score(item: Any) -> bool:
    return isinstance(item, float)


def _from_text(text: str) -> Any:
    """As Python, NumPy, PyTorch, JSON and R print them."""
    if not text.endswith(("]", ")", "}")):
        return text
    plain = _NUMPY_SCALAR.sub(r"\1", text) if "np." in text else text
    if wrapped := _WRAPPED.fullmatch(plain):
        plain = wrapped[1]
    if wrapped or _NUMPY_SCALAR.fullmatch(text):
        plain = plain if plain.startswith("[") else f"[{plain}]"
    if not re.fullmatch(r"\[.*\]|\{.*\}|\(.*,.*\)", plain, re.DOTALL):
        return text
    inner = plain.strip("[]() \n")
    try:
        return [int(item) if item.isdigit() else float(item) for item in inner.replace(",", " ").split()]
    except ValueError:
        pass
    try:
        if not _QUOTED.sub("", inner).strip(", \n"):  # NumPy puts no commas between texts
            return [ast.literal_eval(item) for item in _QUOTED.findall(inner)]
        return ast.literal_eval(plain)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return [item.strip() for item in inner.split(",")] if plain[0] == "[" and "," in inner else text
