"""Keep rows by COLUMN=VALUE and COLUMN!=VALUE."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from clineval.errors import InputError, did_you_mean
from clineval.inputs.cases import Flags
from clineval.inputs.layout.identifying import reveals_identity
from clineval.inputs.log import Log
from clineval.inputs.tables.column import Column, Labels
from clineval.inputs.tables.table import Table
from clineval.labels import MISSING, counted, label_key, probably_meant, quoted

WITHHELD = "a condition on identifiers or raters"


@dataclass(frozen=True)
class Condition:
    column: str
    negated: bool
    values: tuple[str, ...]  # alternatives

    @property
    def texts(self) -> list[str]:
        return [f"{self.column}{'!=' if self.negated else '='}{value}" for value in self.values]

    @property
    def reason(self) -> str:
        """Why the rows that fail it are left out."""
        values = " or ".join(value or "blank" for value in self.values)
        return f"{self.column} {'is' if self.negated else 'is not'} {values}"


def conditions(where: Iterable[str]) -> list[Condition]:
    grouped: dict[tuple[str, bool], Condition] = {}
    for text in where:
        column, _, value = text.partition("=")
        negated = column.endswith("!")
        column = column.removesuffix("!").strip()
        key = label_key(column), negated
        earlier = grouped.get(key, Condition(column, negated, ()))
        grouped[key] = Condition(earlier.column, negated, (*earlier.values, value.strip()))
    return list(grouped.values())


def filtered(table: Table, where: Iterable[str], private: Collection[str], log: Log) -> Table:
    """`private` names the columns whose values, and for readers whose very names, must not be published."""
    keep = np.ones(len(table), dtype=bool)
    for condition in conditions(where):
        with log.collecting("where"):
            column = _column(condition, table)
            public = column.name not in private and not reveals_identity(column)
            remaining = keep & _holds(condition, column, public, log)
            if not remaining.any():
                raise InputError(
                    f"No row is left after where {quoted(condition.texts)}. Conditions on different columns "
                    f"must all hold. That column has {quoted(column.distinct().texts)}.",
                    column=column.name,
                )
            keep = remaining
            log.public_where.update(condition.texts if public else ())
            log.exclude(condition.reason if public else f"by {WITHHELD}", int(keep.sum()))
    return table if keep.all() else table.take(np.flatnonzero(keep))


def _column(condition: Condition, table: Table) -> Column:
    if condition.column.endswith(("<", ">")):
        raise InputError(
            f"where must be COLUMN=VALUE or COLUMN!=VALUE, got {quoted(condition.texts)}. "
            "For a range, add a column that says which rows are in it."
        )
    return table.column(condition.column, "where")


def _matching(value: str, found: Labels, keys: list[str]) -> Flags:
    if not value:
        return found.recode([key in MISSING for key in keys]) != 0
    # R and Python users write ==, but a label may begin with = too.
    wanted = label_key(value) if label_key(value) in keys else label_key(value.removeprefix("="))
    return found.among([key == wanted for key in keys])


def _holds(condition: Condition, column: Column, public: bool, log: Log) -> Flags:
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
    if len(absent) == len(matches) and not condition.negated:
        raise InputError(
            f'where keeps no row: column "{column.name}" has no {quoted(absent)}.'
            f"{did_you_mean(absent[0], found.texts[:1000])} It has {quoted(column.distinct().texts)}.",
            column=column.name,
        )
    if absent:
        what = (
            f'{quoted(absent)} in column "{column.name}"'
            if public
            else f"{counted(len(absent), 'value')} of {WITHHELD}"
        )
        log.warn(f"No row has {what}, which the where option names.")
    return np.logical_or.reduce(list(matches.values())) != condition.negated
