"""Keep the rows that meet the option `where`: COLUMN=VALUE, COLUMN!=VALUE, or a comparison of numbers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from clineval.core.cases import Flags
from clineval.core.errors import InputError, suggest_nearest
from clineval.core.labels import MISSING, find_intended_label, format_count, format_quoted, normalise_label
from clineval.core.validation import normalise_number
from clineval.inputs.log import Log
from clineval.inputs.tables.cell_values import Labels
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Table
from clineval.results.doubts import Informs
from clineval.results.wording import (
    quote,
    quote_column,
    quote_list,
)

_CONDITION = re.compile(r"(.+?)(!=|<=|>=|=|[<>](?!.*=))(.*)", re.DOTALL)
_COMPARISONS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_NEGATIONS = {
    "=": "is not",
    "!=": "is",
    "<": "is not under",
    "<=": "is not at most",
    ">": "is not over",
    ">=": "is not at least",
}
_CELLS_SAMPLED = 200  # for a percent sign
_LABELS_SEARCHED = 1000  # for one that resembles an absent value


@dataclass(frozen=True)
class Condition:
    """A test of one column. With = a row must have one of the values, and with != none of them."""

    column: str
    sign: str
    values: tuple[str, ...]

    @property
    def texts(self) -> list[str]:
        """The condition as the option gives it, with one entry for each value."""
        return [f"{self.column}{self.sign}{value}" for value in self.values]

    @property
    def reason(self) -> str:
        """Why the rows that fail it are left out."""
        values = [quote("level", value, self.column) if value else "blank" for value in self.values]
        return f"{quote('column', self.column)} {_NEGATIONS[self.sign]} {' or '.join(values)}"

    def flag_kept_rows(self, matches: Iterable[Flags]) -> Flags:
        """Return a mask of the rows that meet the condition, given the masks from `match_rows`."""
        has_match = np.logical_or.reduce(list(matches))
        return ~has_match if self.sign == "!=" else has_match


def parse_conditions(where: Iterable[str]) -> list[Condition]:
    """Parse the entries of `where`. Those with = on one column become one condition, as do those with !=."""
    by_key: dict[tuple[str, ...], Condition] = {}
    for text in where:
        match = _CONDITION.fullmatch(text)
        assert match  # the options were checked for a sign
        column, sign, value = (part.strip() for part in match.groups())
        key = (normalise_label(column), sign, value if sign in _COMPARISONS else "")
        earlier = by_key.get(key, Condition(column, sign, ()))
        by_key[key] = Condition(earlier.column, sign, (*earlier.values, value))
    return list(by_key.values())


def filter_rows(table: Table, where: Iterable[str], log: Log) -> Table:
    """Return the rows that meet all conditions, and record each exclusion in the flow."""
    keep = np.ones(len(table), dtype=bool)
    for condition in parse_conditions(where):
        with log.collect_problems("where"):
            column = table.column(condition.column, "where")
            remaining = keep & condition.flag_kept_rows(match_rows(condition, table, log).values())
            if not remaining.any():
                raise InputError(
                    f"No row is left after where {format_quoted(condition.texts)}. Conditions on different "
                    f"columns must all hold. That column has {format_quoted(column.to_levels().texts)}.",
                    column=column.name,
                )
            keep = remaining
            # independence.py judges whether the rows left out hide failures.
            log.exclude(Informs.NOTE, condition.reason, table.take(np.flatnonzero(keep)), condition.texts)
    return table if keep.all() else table.take(np.flatnonzero(keep))


def match_rows(condition: Condition, table: Table, log: Log) -> dict[str, Flags]:
    """Return, for each value of a condition, a mask of the rows that have it or that meet the comparison."""
    column = table.column(condition.column, "where")
    if condition.sign in _COMPARISONS:
        return {condition.values[0]: _compare_numbers(condition, column, log)}
    labels = column.to_labels()
    keys = [normalise_label(text) for text in labels.texts]
    matches = {value: _match_value(value, labels, keys) for value in condition.values}
    absent = [value for value, mask in matches.items() if not mask.any()]
    if not absent:
        return matches
    _refuse_misspellings(absent, condition, column)
    if len(absent) == len(matches) and condition.sign == "=":
        hint = suggest_nearest(absent[0], labels.texts[:_LABELS_SEARCHED])
        raise InputError(
            f'where keeps no row: column "{column.name}" has no {format_quoted(absent)}.'
            f"{hint} It has {format_quoted(column.to_levels().texts)}.",
            column=column.name,
        )
    log.note(
        Informs.WARNING,
        f"No row has {quote_list('level', absent, condition.column)} in column "
        f"{quote_column(column.name)}, which the where option names.",
    )
    return matches


def _compare_numbers(condition: Condition, column: Column, log: Log) -> Flags:
    value = condition.values[0]
    try:
        # A column of percentages may hold 20 or 20%, and "20%" must mean the same for both.
        has_percent_signs = any("%" in text for text in column.sample(_CELLS_SAMPLED).to_labels().texts)
        bound = float(normalise_number(value.strip("% ")))
    except ValueError:
        raise InputError(
            f"where compares numbers with < and >, got {format_quoted(condition.texts)}."
        ) from None
    numbers = column.to_amounts()
    if has_percent_signs or ("%" in value and np.nanmax(numbers) <= 1):
        bound /= 100
    if n_blank := int(np.isnan(numbers).sum()):
        log.note(
            Informs.WARNING,
            f"A blank in {quote_column(column.name)} meets no comparison: {format_count(n_blank, 'row')}.",
            in_print=f"{format_count(n_blank, 'entry', 'entries')} had no value of "
            f"{quote_column(column.name)}, and so did not meet the selection.",
        )
    return np.asarray(_COMPARISONS[condition.sign](numbers, bound))


def _match_value(value: str, labels: Labels, keys: list[str]) -> Flags:
    """Return a mask of the cells that hold a value. An empty value matches the blank and missing cells."""
    if not value:
        return (labels.codes < 0) | labels.mask_cells([key in MISSING for key in keys])
    # R and Python users write ==, but a label may begin with = too.
    wanted = (
        normalise_label(value) if normalise_label(value) in keys else normalise_label(value.removeprefix("="))
    )
    return labels.mask_cells([key == wanted for key in keys])


def _refuse_misspellings(absent: Iterable[str], condition: Condition, column: Column) -> None:
    """Raise an error if a value that no row has resembles one that the condition does not name."""
    named_keys = set(map(normalise_label, condition.values))
    others = [text for text in column.to_levels().texts if normalise_label(text) not in named_keys]
    for value in filter(None, absent):
        if suggestion := find_intended_label(value, others):
            raise InputError(
                f'where: column "{column.name}" has no "{value}". Did you mean "{suggestion}"?',
                column=column.name,
            )
