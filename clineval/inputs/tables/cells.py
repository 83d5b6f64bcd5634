"""Cells that hold more than a plain value: a vector, a mapping of classes, a list of diagnoses, a tensor."""

import ast
import re
from collections.abc import Iterator, Mapping
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clineval.inputs.limits import MAX_CLASSES
from clineval.inputs.names import has_word
from clineval.inputs.tables.cell_values import cell_text
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Table

_NUMPY_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")
_WRAPPED = re.compile(r"(?:tensor|array|c)\((.*?)(?:,\s*(?:dtype|device|grad_fn)=.*)?\)", re.DOTALL)
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_BARE_NUMBERS = re.compile(r"(?:[01](?:\.\d+)?|\d(?:\.\d+)?e-\d+)(?:[;,| ] ?\d(?:\.\d+)?(?:e-\d+)?)+")
_MARKS = re.compile(r"[\])}]|^\s*1\. |\d[;| ] ?\d|\d, ?\d+[.,]")  # text without any is plain
_RANK = re.compile(r"(?:^|[;,]?\s+)\d{1,2}[.)] ")
_LOOKED_AT, _GLANCED_AT = 200, 30  # cells of a column
_BLANKS = ("", "NA", "nan")


def later_choice(name: str, rank: int) -> str:
    return f"{name} (choice {rank})"


def is_later_choice(name: str) -> bool:
    return bool(re.search(r" \(choice \d+\)$", name))


def unpacked(table: Table) -> Table:
    """A vector `probs` adds the columns probs.0, probs.1, ...; a list becomes its first and later choices."""
    packed = {
        column: [_content(cell) for cell in column.cells().tolist()]
        for column in _without_plain_columns(table)
        if _is_packed(column)
    }
    if not packed:
        return table
    rankings = [cells for cells in packed.values() if _is_ranking(cells)]
    parts = (_unpacked(each, packed[each], rankings) if each in packed else [each] for each in table.columns)
    return Table(tuple(column for part in parts for column in part), table.rows)


def _without_plain_columns(table: Table) -> list[Column]:
    """Return the columns that may be packed. Those of text are sifted in one step, as they may be many."""
    texts = {each: text for each in table.columns if each.picks is None and (text := each.arrow_text)}
    plain = set()
    if texts:
        places = np.linspace(0, len(table) - 1, _GLANCED_AT).astype(int)
        some = pa.Table.from_arrays(list(texts.values()), names=[""] * len(texts)).take(places)
        cells = pa.chunked_array([chunk for each in some.columns for chunk in each.chunks], pa.large_string())
        cells = cells.combine_chunks().fill_null("")
        marked = np.asarray(pc.match_substring_regex(cells, _MARKS.pattern)).reshape(len(texts), -1)
        blank = np.asarray(pc.is_in(cells, pa.array(_BLANKS))).reshape(len(texts), -1)
        plain = set(compress(texts, ~marked.any(axis=1) & (blank.mean(axis=1) < 0.5)))
    return [each for each in table.columns if each not in plain and each.values.dtype.kind not in "fiubmM"]


def _unpacked(column: Column, cells: list[Any], rankings: list[list[Any]]) -> list[Column]:
    """`rankings` are the table's lists of classes. A vector beside one gives the scores in its order."""
    filled = [cell for cell in cells if isinstance(cell, list | dict)]
    width = max(map(len, filled))
    if width > MAX_CLASSES:  # features, not classes
        return [column]
    if all(isinstance(cell, dict) for cell in filled):
        return by_class(column, cells)
    is_numbers = all(
        item is None or isinstance(item, int | float) for each in filled[:_LOOKED_AT] for item in each
    )
    if width < 2 or not is_numbers or (has_word(column.name, "call", "ranks") and _is_ranking(cells)):
        return _as_choices(column, cells, width)
    for ranking in (each for each in rankings if each is not cells and _lengths(each) == _lengths(cells)):
        pairs = zip(ranking, cells, strict=True)
        return by_class(
            column,
            [dict(zip(*pair, strict=True)) if isinstance(pair[1], list) else pair[1] for pair in pairs],
        )
    if (
        width > 2
        and len(filled) > 4
        and all(None not in each and each == sorted(each, reverse=True) for each in filled)
    ):
        return _top_alone(column, [cell[0] if isinstance(cell, list) and cell else None for cell in cells])
    by_place = [dict(enumerate(cell)) if isinstance(cell, list) else cell for cell in cells]
    return [column, *_spread(column, by_place, list(range(width)))]


def _lengths(cells: list[Any]) -> list[int]:
    return [len(cell) if isinstance(cell, list) else 0 for cell in cells]


def _is_ranking(cells: list[Any]) -> bool:
    """Lists of labels or codes, each once, as against scores or one-hot vectors."""
    lists = [cell for cell in cells[:_LOOKED_AT] if isinstance(cell, list)]
    are_labels = all(isinstance(item, str | int) for each in lists for item in each)
    if not are_labels or max(map(len, lists), default=0) < 2:
        return False
    return all(len(set(each)) == len(each) for each in lists) and not all(
        set(each) == {0, 1} for each in lists
    )


def _as_choices(column: Column, cells: list[Any], width: int) -> list[Column]:
    cells = [re.sub(r"^1[.)] ", "", cell) if isinstance(cell, str) else cell for cell in cells]
    lists = [cell if isinstance(cell, list) else [cell] for cell in cells]
    return [
        column.derived(
            later_choice(column.name, rank + 1) if rank else column.name,
            _array([each[rank] if rank < len(each) else None for each in lists]),
        )
        for rank in range(max(width, 1))
    ]


def _top_alone(column: Column, tops: list[Any]) -> list[Column]:
    """Scores from the highest down say nothing of which class has which, but the first is the call's."""
    return [column.derived(column.name, _array(tops))]


def by_class(column: Column, cells: list[Any]) -> list[Column]:
    """Mappings that give only each case's top few are its differential and its confidence."""
    mappings = [cell for cell in cells if isinstance(cell, dict)]
    keys = list(dict.fromkeys(key for cell in mappings for key in cell))
    are_scores = all(isinstance(value, int | float) for cell in mappings for value in cell.values())
    if are_scores and 2 * sum(len(cell) < len(keys) for cell in mappings) > len(mappings):
        ranked = [
            sorted(cell, key=cell.__getitem__, reverse=True) if isinstance(cell, dict) else []
            for cell in cells
        ]
        tops = [float(cell[order[0]]) if order else None for cell, order in zip(cells, ranked, strict=True)]
        calls = _as_choices(column.renamed(f"{column.name} (top call)"), ranked, max(map(len, ranked)))
        return [*calls, *_top_alone(column.renamed(f"{column.name} (top score)"), tops)]
    return [column, *_spread(column, cells, keys if len(keys) <= MAX_CLASSES else [])]


def _is_packed(column: Column) -> bool:
    """By most of some cells from all over it, since a language model may have garbled a few."""
    some = np.asarray(column.some(_LOOKED_AT).cells(), dtype=object).tolist()
    if all(isinstance(cell, str) for cell in some) and not any(map(_MARKS.search, set(some))):
        return False
    cells = [each for cell in some if (each := _content(cell)) is not None]
    return 2 * sum(isinstance(cell, list | dict) for cell in cells) > len(cells)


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
        return None if pd.isna(cell) or cell in _BLANKS else cell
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
    """As Python, NumPy, PyTorch, JSON and R print them; or numbered from 1, as a language model does."""
    if text.startswith(("1. ", "1) ")) and len(items := _RANK.split(text)[1:]) > 1:
        return items
    if _BARE_NUMBERS.fullmatch(text):
        numbers = [float(item) for item in re.split(r"[;,| ]+", text)]
        has_decimal_comma = len(numbers) == 2 and "." not in text
        return numbers if abs(sum(numbers) - 1) < 0.05 and not has_decimal_comma else text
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
        if not _QUOTED.sub("", inner).replace(",", "").strip():  # NumPy puts no commas between texts
            return [ast.literal_eval(item) for item in _QUOTED.findall(inner)]
        return ast.literal_eval(plain)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return [item.strip() for item in inner.split(",")] if plain[0] == "[" and "," in inner else text
