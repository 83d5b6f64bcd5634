"""Keep rows by COLUMN=VALUE, COLUMN!=VALUE, or a comparison of numbers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from clineval.errors import InputError, did_you_mean
from clineval.inputs.cases import Flags
from clineval.inputs.log import Log
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.label_codes import Labels
from clineval.inputs.tables.table import Table
from clineval.labels import MISSING, counted, label_key, probably_meant, quoted
from clineval.results.doubts import Informs
from clineval.results.quotes import quote, quotes
from clineval.validation import plain_number

_COMPARISONS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_CONDITION = re.compile(r"(.+?)(!=|<=|>=|=|[<>](?!.*=))(.*)", re.DOTALL)


@dataclass(frozen=True)
class Condition:
    column: str
    sign: str
    values: tuple[str, ...]  # alternatives

    @property
    def texts(self) -> list[str]:
        return [f"{self.column}{self.sign}{value}" for value in self.values]

    @property
    def reason(self) -> str:
        """Why the rows that fail it are left out."""
        values = " or ".join(
            quote("level", value, self.column) if value else "blank" for value in self.values
        )
        words = {
            "=": "is not",
            "!=": "is",
            "<": "is not under",
            "<=": "is not at most",
            ">": "is not over",
            ">=": "is not at least",
        }[self.sign]
        return f"{quote('column', self.column)} {words} {values}"

    def keeps(self, rows_by_value: Iterable[Flags]) -> Flags:
        return np.logical_or.reduce(list(rows_by_value)) != (self.sign == "!=")


def conditions(where: Iterable[str]) -> list[Condition]:
    grouped: dict[tuple[str, ...], Condition] = {}
    for text in where:
        found = _CONDITION.fullmatch(text)
        assert found  # the options were checked for a sign
        column, sign, value = (part.strip() for part in found.groups())
        key = label_key(column), sign, value if sign in _COMPARISONS else ""
        earlier = grouped.get(key, Condition(column, sign, ()))
        grouped[key] = Condition(earlier.column, sign, (*earlier.values, value))
    return list(grouped.values())


def filtered(table: Table, where: Iterable[str], log: Log) -> Table:
    keep = np.ones(len(table), dtype=bool)
    for condition in conditions(where):
        with log.collecting("where"):
            column = table.column(condition.column, "where")
            remaining = keep & condition.keeps(rows_by_value(condition, table, log).values())
            if not remaining.any():
                raise InputError(
                    f"No row is left after where {quoted(condition.texts)}. Conditions on different columns "
                    f"must all hold. That column has {quoted(column.distinct().texts)}.",
                    column=column.name,
                )
            keep = remaining
            # `check_exclusions` judges whether the rows left out hide failures.
            log.exclude(Informs.NOTE, condition.reason, table.take(np.flatnonzero(keep)))
    return table if keep.all() else table.take(np.flatnonzero(keep))


def _compared(condition: Condition, column: Column, log: Log) -> Flags:
    value = condition.values[0]
    try:
        # A column of percentages may hold 20 or 20%, and "20%" must mean the same for both.
        has_signs = any("%" in text for text in column.some(200).labels().texts)
        bound = float(plain_number(value.strip("% "))) / (100 if has_signs else 1)
    except ValueError:
        raise InputError(f"where compares numbers with < and >, got {quoted(condition.texts)}.") from None
    numbers = column.amounts()
    if "%" in value and not has_signs and np.nanmax(numbers) <= 1:
        bound /= 100
    if blank := int(np.isnan(numbers).sum()):
        log.note(
            Informs.WARNING,
            f"A blank in {quotes('column', [column.name])} meets no comparison: {counted(blank, 'row')}.",
            in_print=f"{counted(blank, 'entry', 'entries')} had no value of "
            f"{quotes('column', [column.name])}, and so did not meet the selection.",
        )
    return np.asarray(_COMPARISONS[condition.sign](numbers, bound))


def _matching(value: str, found: Labels, keys: list[str]) -> Flags:
    if not value:
        return found.recode([key in MISSING for key in keys]) != 0
    # R and Python users write ==, but a label may begin with = too.
    wanted = label_key(value) if label_key(value) in keys else label_key(value.removeprefix("="))
    return found.among([key == wanted for key in keys])


def rows_by_value(condition: Condition, table: Table, log: Log) -> dict[str, Flags]:
    """The rows that have each of its values or, for a comparison, that meet it."""
    column = table.column(condition.column, "where")
    if condition.sign in _COMPARISONS:
        return {condition.values[0]: _compared(condition, column, log)}
    found = column.labels()
    keys = [label_key(text) for text in found.texts]
    matches = {value: _matching(value, found, keys) for value in condition.values}
    absent = [value for value, rows in matches.items() if not rows.any()]
    named = set(map(label_key, condition.values))
    others = [text for text in column.distinct().texts if label_key(text) not in named] if absent else []
    for value in filter(None, absent):
        if meant := probably_meant(value, others):
            raise InputError(
                f'where: column "{column.name}" has no "{value}". Did you mean "{meant}"?', column=column.name
            )
    if len(absent) == len(matches) and condition.sign == "=":
        raise InputError(
            f'where keeps no row: column "{column.name}" has no {quoted(absent)}.'
            f"{did_you_mean(absent[0], found.texts[:1000])} It has {quoted(column.distinct().texts)}.",
            column=column.name,
        )
    if absent:
        log.note(
            Informs.WARNING,
            f"No row has {quotes('level', absent, condition.column)} in column "
            f"{quotes('column', [column.name])}, which the where option names.",
        )
    return matches
