"""Split one column into several, in two ways.

A packed column has a vector, a mapping of classes or a list of diagnoses in each cell, and `unpack_columns`
spreads these out. A pattern with fields, as in "{accession}_{}", cuts an identifier or a path into parts.
"""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clineval.core.errors import InputError
from clineval.core.labels import clean_text, format_quoted
from clineval.inputs.limits import MAX_CLASSES
from clineval.inputs.names import has_word
from clineval.inputs.tables.cell_values import cell_to_text
from clineval.inputs.tables.column import SAMPLE_SIZE, Column
from clineval.inputs.tables.table import Table

FIELD = re.compile(r"\{([^{}:]*)(?::(\d+))?\}")  # {name}, {name:width} or {}

_NUMPY_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")
_CONSTRUCTOR = re.compile(r"(?:tensor|array|c)\((.*?)(?:,\s*(?:dtype|device|grad_fn)=.*)?\)", re.DOTALL)
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_BARE_NUMBERS = re.compile(r"(?:[01](?:\.\d+)?|\d(?:\.\d+)?e-\d+)(?:[;,| ] ?\d(?:\.\d+)?(?:e-\d+)?)+")
_PACKING_MARK = re.compile(r"[\])}]|^\s*1\. |\d[;| ] ?\d|\d, ?\d+[.,]")  # text without any is plain
_RANK = re.compile(r"(?:^|[;,]?\s+)\d{1,2}[.)] ")
_QUICK_SAMPLE_SIZE = 30  # cells of each column
_SUM_TOLERANCE = 0.05  # within which bare numbers must add up to 1 to be probabilities
_BLANKS = ("", "NA", "nan")


# Packed columns


def name_later_choice(name: str, rank: int) -> str:
    """Return the name of the column that holds the choices of this rank, from 2, in the column `name`."""
    return f"{name} (choice {rank})"


def is_later_choice(name: str) -> bool:
    """Return whether `name_later_choice` made this name."""
    return bool(re.search(r" \(choice \d+\)$", name))


def unpack_columns(table: Table) -> Table:
    """Return the table with its packed columns spread out.

    A vector `probs` adds the columns probs.0, probs.1, ...; a list becomes its first and later choices.
    """
    packed = {
        column: [_parse_cell(cell) for cell in column.get_cells().tolist()]
        for column in _find_candidates(table)
        if _is_packed(column)
    }
    if not packed:
        return table
    rankings = [cells for cells in packed.values() if _is_ranking(cells)]
    columns = []
    for column in table.columns:
        columns += _unpack_column(column, packed[column], rankings) if column in packed else [column]
    return Table(tuple(columns), table.rows)


def _find_candidates(table: Table) -> list[Column]:
    """Return the columns that may be packed: those that are not numbers, dates or plain text."""
    plain = _find_plain_text_columns(table)
    return [
        column for column in table.columns if column not in plain and column.values.dtype.kind not in "fiubmM"
    ]


def _find_plain_text_columns(table: Table) -> set[Column]:
    """Sift a few cells of all Arrow text columns in one step, as there may be thousands of columns."""
    texts = {column: text for column in table.columns if column.picks is None and (text := column.arrow_text)}
    if not texts:
        return set()
    indices = np.linspace(0, len(table) - 1, _QUICK_SAMPLE_SIZE).astype(int)
    sample = pa.Table.from_arrays(list(texts.values()), names=[""] * len(texts)).take(indices)
    chunks = [chunk for column in sample.columns for chunk in column.chunks]
    cells = pa.chunked_array(chunks, pa.large_string()).combine_chunks().fill_null("")
    is_marked = np.asarray(pc.match_substring_regex(cells, _PACKING_MARK.pattern)).reshape(len(texts), -1)
    is_blank = np.asarray(pc.is_in(cells, pa.array(_BLANKS))).reshape(len(texts), -1)
    return set(compress(texts, ~is_marked.any(axis=1) & (is_blank.mean(axis=1) < 0.5)))


def _is_packed(column: Column) -> bool:
    """Judge by most of a sample, and not by all of it, since a language model may have garbled a few."""
    sample = np.asarray(column.sample(SAMPLE_SIZE).get_cells(), dtype=object).tolist()
    if all(isinstance(cell, str) for cell in sample) and not any(map(_PACKING_MARK.search, set(sample))):
        return False
    filled = [cell for cell in map(_parse_cell, sample) if cell is not None]
    return 2 * sum(isinstance(cell, list | dict) for cell in filled) > len(filled)


def _is_ranking(cells: list[Any]) -> bool:
    """Return whether the cells list labels or codes, each once, as against scores or one-hot vectors."""
    lists = [cell for cell in cells[:SAMPLE_SIZE] if isinstance(cell, list)]
    are_labels = all(isinstance(item, str | int) for items in lists for item in items)
    if not are_labels or max(map(len, lists), default=0) < 2:
        return False
    has_no_repeats = all(len(set(items)) == len(items) for items in lists)
    is_one_hot = all(set(items) == {0, 1} for items in lists)
    return has_no_repeats and not is_one_hot


def _unpack_column(column: Column, cells: list[Any], rankings: list[list[Any]]) -> list[Column]:
    """Return the columns that replace a packed one.

    `rankings` are the cells of the table's lists of classes. A vector beside one has the scores in its order.
    """
    containers = [cell for cell in cells if isinstance(cell, list | dict)]
    width = max(map(len, containers))
    if width > MAX_CLASSES:  # features, not classes
        return [column]
    if all(isinstance(cell, dict) for cell in containers):
        return unpack_mappings(column, cells)
    are_numbers = all(
        item is None or isinstance(item, int | float) for cell in containers[:SAMPLE_SIZE] for item in cell
    )
    if width < 2 or not are_numbers or (has_word(column.name, "call", "ranks") and _is_ranking(cells)):
        return _split_choices(column, cells, width)
    for ranking in rankings:
        if ranking is not cells and _measure_lists(ranking) == _measure_lists(cells):
            mappings = [
                dict(zip(labels, scores, strict=True)) if isinstance(scores, list) else scores
                for labels, scores in zip(ranking, cells, strict=True)
            ]
            return unpack_mappings(column, mappings)
    if width > 2 and len(containers) > 4 and all(map(_is_descending, containers)):
        # Sorted scores do not say which class has which, but the first is that of the call.
        top_scores = [cell[0] if isinstance(cell, list) and cell else None for cell in cells]
        return [column.derive(column.name, _make_array(top_scores))]
    by_index = [dict(enumerate(cell)) if isinstance(cell, list) else cell for cell in cells]
    return [column, *_split_by_key(column, by_index, list(range(width)))]


def _measure_lists(cells: list[Any]) -> list[int]:
    return [len(cell) if isinstance(cell, list) else 0 for cell in cells]


def _is_descending(scores: Any) -> bool:
    return None not in scores and scores == sorted(scores, reverse=True)


def unpack_mappings(column: Column, cells: list[Any]) -> list[Column]:
    """Return the column, and one more for each key of the mappings in `cells`.

    If most mappings score only their case's top few classes, return a differential and a confidence instead.
    """
    mappings = [cell for cell in cells if isinstance(cell, dict)]
    keys = list(dict.fromkeys(key for mapping in mappings for key in mapping))
    are_scores = all(isinstance(value, int | float) for mapping in mappings for value in mapping.values())
    if are_scores and 2 * sum(len(mapping) < len(keys) for mapping in mappings) > len(mappings):
        return _split_top_scores(column, cells)
    if len(keys) > MAX_CLASSES:
        return [column]
    return [column, *_split_by_key(column, cells, keys)]


def _split_top_scores(column: Column, cells: list[Any]) -> list[Column]:
    """Return the columns of each case's classes from the highest score down, and one of that score."""
    rankings = [
        sorted(cell, key=cell.__getitem__, reverse=True) if isinstance(cell, dict) else [] for cell in cells
    ]
    top_scores = [
        float(cell[ranking[0]]) if ranking else None for cell, ranking in zip(cells, rankings, strict=True)
    ]
    calls = _split_choices(column.with_name(f"{column.name} (top call)"), rankings, max(map(len, rankings)))
    return [*calls, column.derive(f"{column.name} (top score)", _make_array(top_scores))]


def _split_choices(column: Column, cells: list[Any], width: int) -> list[Column]:
    """Return a column for each rank of the lists in `cells`. The first keeps the column's name."""
    cells = [re.sub(r"^1[.)] ", "", cell) if isinstance(cell, str) else cell for cell in cells]
    lists = [cell if isinstance(cell, list) else [cell] for cell in cells]
    columns = []
    for index in range(max(width, 1)):
        name = name_later_choice(column.name, index + 1) if index else column.name
        choices = [items[index] if index < len(items) else None for items in lists]
        columns.append(column.derive(name, _make_array(choices)))
    return columns


def _split_by_key(column: Column, cells: list[Any], keys: list[Any]) -> Iterator[Column]:
    """Yield a column for each key. A cell that is no mapping stays, to be reported if the column is used."""
    for key in keys:
        values = [cell.get(key) if isinstance(cell, dict) else cell for cell in cells]
        yield column.derive(f"{column.name}.{cell_to_text(key)}", _make_array(values))


def _make_array(values: list[Any]) -> Any:
    if all(value is None or isinstance(value, float) for value in values):
        return np.array(values, dtype=np.float64)
    return np.array([None if value is None else cell_to_text(value) for value in values], dtype=object)


def _parse_cell(cell: Any) -> Any:
    """Return a packed cell as a list or a dict, a blank as None, and anything else as it is."""
    if isinstance(cell, str):
        cell = _parse_text(cell.strip())
    if isinstance(cell, Mapping):
        return dict(cell)
    if not isinstance(cell, list | tuple | np.ndarray):
        return None if pd.isna(cell) or cell in _BLANKS else cell
    items = cell.ravel().tolist() if isinstance(cell, np.ndarray) else list(cell)
    if len(items) == 1 and isinstance(items[0], list | tuple):  # a batch of one
        return _parse_cell(items[0])
    pairs = [list(item.values()) if isinstance(item, Mapping) else item for item in items]
    if pairs and all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs):
        label_first = (sorted(pair, key=_is_score) for pair in pairs)
        return {cell_to_text(label): score for label, score in label_first}
    return items


def _is_score(item: Any) -> bool:
    return isinstance(item, float)


def _parse_text(text: str) -> Any:
    """Return the collection that a text spells, or else the text."""
    if text.startswith(("1. ", "1) ")):  # numbered, as a language model answers
        items = _RANK.split(text)[1:]
        if len(items) > 1:
            return items
    if _BARE_NUMBERS.fullmatch(text):
        numbers = [float(item) for item in re.split(r"[;,| ]+", text)]
        has_decimal_comma = len(numbers) == 2 and "." not in text
        return numbers if abs(sum(numbers) - 1) < _SUM_TOLERANCE and not has_decimal_comma else text
    return _parse_brackets(text) if text.endswith(("]", ")", "}")) else text


def _parse_brackets(text: str) -> Any:
    """Return a collection as Python, NumPy, PyTorch, JSON or R prints it, or else the text."""
    literal = _NUMPY_SCALAR.sub(r"\1", text) if "np." in text else text
    constructor = _CONSTRUCTOR.fullmatch(literal)
    if constructor:
        literal = constructor[1]
    if (constructor or _NUMPY_SCALAR.fullmatch(text)) and not literal.startswith("["):
        literal = f"[{literal}]"
    if not re.fullmatch(r"\[.*\]|\{.*\}|\(.*,.*\)", literal, re.DOTALL):
        return text
    inner = literal.strip("[]() \n")
    try:
        return [int(item) if item.isdigit() else float(item) for item in inner.replace(",", " ").split()]
    except ValueError:
        pass
    try:
        if not _QUOTED.sub("", inner).replace(",", "").strip():  # NumPy puts no commas between texts
            return [ast.literal_eval(item) for item in _QUOTED.findall(inner)]
        return ast.literal_eval(literal)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        is_unquoted_list = literal.startswith("[") and "," in inner
        return [item.strip() for item in inner.split(",")] if is_unquoted_list else text


# Patterns with fields


class FieldPattern(NamedTuple):
    """A compiled pattern with fields. See `compile_pattern`."""

    fields: dict[str, tuple[int, int]]  # each field's first and last group in the regex
    regex: re.Pattern[str]

    def parse(self, text: str) -> dict[str, str] | None:
        """Return the part of the text that each field takes, or None if the text does not fit."""
        match = self.regex.fullmatch(text)
        if not match:
            return None
        return {
            name: text[match.start(first) : match.end(last)] for name, (first, last) in self.fields.items()
        }


def compile_pattern(pattern: str, is_path: bool = False) -> FieldPattern:
    """Compile a pattern with fields, for identifiers or, with wildcards, for paths.

    A field takes as little as it can, or its stated width, after which any last characters are free.
    One that is named twice reaches from its first position to its last. In a path, it just stands twice.

    >>> compile_pattern("{accession}_{}").parse("H24-17_A1_HE")
    {'accession': 'H24-17'}
    >>> compile_pattern("{patient:4}").parse("P017-B")
    {'patient': 'P017'}
    >>> compile_pattern("{accession}-{accession}-{}").parse("H24-17-A1-HE")
    {'accession': 'H24-17'}
    """
    character = "[^/]" if is_path else "."
    translate = _translate_wildcards if is_path else re.escape
    fields: dict[str, tuple[int, int]] = {}
    regex = ""
    end = 0
    for group, field in enumerate(FIELD.finditer(pattern), 1):
        name, width = field[1].strip(), field[2]
        if width:
            repetition = f"{{{width}}}"
        elif name:
            repetition = "+?"
        else:
            repetition = "*?"
        regex += translate(pattern[end : field.start()]) + f"({character}{repetition})"
        if name:
            first_group = fields[name][0] if name in fields and not is_path else group
            fields[name] = (first_group, group)
        end = field.end()
    ends_in_width = re.search(r":\d+\}$", pattern)
    regex += f"{character}*" if ends_in_width else translate(pattern[end:])
    return FieldPattern(fields, re.compile(regex, re.IGNORECASE))


def _translate_wildcards(text: str) -> str:
    """Return a regular expression for part of a glob. It may fit more paths than the glob does."""
    wildcards = {"**/": "(?:.*/)?", "*": "[^/]*?", "?": "[^/]"}
    regex = ""
    for piece in re.findall(r"\*\*/|\[[^]]+\]|.", text):
        if piece in wildcards:
            regex += wildcards[piece]
        elif len(piece) > 1:  # a set of characters in brackets
            regex += "[^/]"
        else:
            regex += re.escape(piece)
    return regex


def extract_fields(table: Table, patterns: Mapping[str, str]) -> Table:
    """Return the table with a new column for each field of the patterns, which are keyed by column.

    A pattern whose column the table lacks is skipped. One pattern may work on the field of an earlier one.
    """
    for name, pattern in patterns.items():
        if table.has(name):
            table = table.with_columns(*_split_by_pattern(table.column(name, "extract"), pattern))
    return table


def _split_by_pattern(column: Column, text: str) -> list[Column]:
    pattern = compile_pattern(text)
    identifiers = column.to_levels()
    if not pattern.fields:
        message = (
            f'extract must name a field in braces, as in {column.name}={{accession}}_{{}}, got "{text}".'
        )
        raise InputError(column.make_problem(message))
    matches = [pattern.parse(identifier) for identifier in identifiers.texts]
    is_misfit = [match is None for match in matches]
    if any(is_misfit):
        misfits = list(compress(identifiers.texts, is_misfit))
        flagged = identifiers.mask_cells(is_misfit)
        message = (
            f'Column {column.locate(flagged)} holds {format_quoted(misfits, 3)}, which does not fit "{text}".'
        )
        raise InputError(column.make_problem(message, flagged))
    columns = []
    for field in pattern.fields:
        parts = [match[field] for match in matches if match]
        columns.append(column.derive(clean_text(field), np.array([*parts, ""], object)[identifiers.codes]))
    return columns


def compose_column(table: Table, template: str, option: str) -> Column:
    """Return one column made from several, as "depth {depth}, k {k}" names a model by its settings."""
    pieces = FIELD.split(template)  # the opening text, then each field's name, width and following text
    cells = np.full(len(table), pieces[0], dtype=object)
    for name, following in zip(pieces[1::3], pieces[3::3], strict=True):
        column = table.column(name, option)
        cells = cells + np.array(column.to_levels().decode(), dtype=object) + following
    return column.derive(clean_text(template), cells)


def make_column_template(names: Sequence[str]) -> str:
    """Return a single name as it is, and for several the template that puts their columns side by side."""
    return names[0] if len(names) == 1 else " ".join(f"{{{name}}}" for name in names)
