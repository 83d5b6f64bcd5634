"""Patterns with fields, which make columns from an identifier or from the path of a file."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from clineval.errors import InputError
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Table
from clineval.labels import quoted, tidy

FIELD = re.compile(r"\{([^{}:]*)(?::(\d+))?\}")


class Pattern(NamedTuple):
    fields: dict[str, tuple[int, int]]  # the first and the last group of each
    regex: re.Pattern[str]

    def values(self, text: str) -> dict[str, str] | None:
        if not (found := self.regex.fullmatch(text)):
            return None
        return {name: text[found.start(one) : found.end(last)] for name, (one, last) in self.fields.items()}


def _translate_wildcards(text: str) -> str:
    """Return a regular expression for part of a glob. It may fit more paths than the glob does."""
    wildcards = {"**/": "(?:.*/)?", "*": "[^/]*?", "?": "[^/]"}
    pieces = re.findall(r"\*\*/|\[[^]]+\]|.", text)
    return "".join(wildcards.get(piece, "[^/]" if len(piece) > 1 else re.escape(piece)) for piece in pieces)


def compiled(pattern: str, of_path: bool = False) -> Pattern:
    """A field takes as little as it can, or its stated width, after which any last characters are free.

    One that is named twice reaches from the first place to the last. In a path, it just stands twice.

    >>> compiled("{accession}_{}").values("H24-17_A1_HE"), compiled("{patient:4}").values("P017-B")
    ({'accession': 'H24-17'}, {'patient': 'P017'})
    >>> compiled("{accession}-{accession}-{}").values("H24-17-A1-HE")
    {'accession': 'H24-17'}
    """
    fields: dict[str, tuple[int, int]] = {}
    letter, parts, end = "[^/]" if of_path else ".", [], 0
    literal = _translate_wildcards if of_path else re.escape
    for group, field in enumerate(FIELD.finditer(pattern), 1):
        name, width = field[1].strip(), field[2]
        run = f"{letter}{{{width}}}" if width else f"{letter}+?" if name else f"{letter}*?"
        parts += [literal(pattern[end : field.start()]), f"({run})"]
        if name:
            fields[name] = (fields[name][0] if name in fields and not of_path else group, group)
        end = field.end()
    rest = f"{letter}*" if re.search(r":\d+\}$", pattern) else literal(pattern[end:])
    return Pattern(fields, re.compile("".join(parts) + rest, re.IGNORECASE))


def extracted(table: Table, patterns: Mapping[str, str]) -> Table:
    """With the fields of those patterns whose columns the table has. One may work on the field of another."""
    for name, text in patterns.items():
        if table.has(name):
            table = table.with_columns(*_fields(table.column(name, "extract"), text))
    return table


def _fields(column: Column, text: str) -> list[Column]:
    pattern, found = compiled(text), column.distinct()
    if not pattern.fields:
        message = (
            f'extract must name a field in braces, as in {column.name}={{accession}}_{{}}, got "{text}".'
        )
        raise InputError(column.problem(message))
    values = [pattern.values(cell) for cell in found.texts]
    if misfits := [cell for cell, fields in zip(found.texts, values, strict=True) if fields is None]:
        flagged = found.among([fields is None for fields in values])
        message = f'Column {column.locate(flagged)} holds {quoted(misfits, 3)}, which does not fit "{text}".'
        raise InputError(column.problem(message, flagged))
    return [
        column.derived(
            tidy(field), np.array([*(each[field] for each in values if each), ""], object)[found.codes]
        )
        for field in pattern.fields
    ]


def composed(table: Table, template: str, option: str) -> Column:
    """The reverse: one column from several, as "depth {depth}, k {k}" names a model by its settings."""
    pieces = FIELD.split(template)
    cells = np.full(len(table), pieces[0], dtype=object)
    for name, literal in zip(pieces[1::3], pieces[3::3], strict=True):
        column = table.column(name, option)
        cells = cells + np.array(column.distinct().spelled_out(), dtype=object) + literal
    return column.derived(tidy(template), cells)


def template_of(names: Sequence[str]) -> str:
    """One column as it is, and several side by side."""
    return names[0] if len(names) == 1 else " ".join(f"{{{name}}}" for name in names)
