"""Columns that an option describes: a one-hot truth, the bands of a number, a name from several columns."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd

from clineval.errors import InputError, about
from clineval.inputs.layout.score_columns import pattern_of, score_columns
from clineval.inputs.tables.column import Column, problem_in
from clineval.inputs.tables.extract import FIELD, composed
from clineval.inputs.tables.table import Table
from clineval.labels import tidy
from clineval.options import Options

POSITION = "(position)"  # as the case: the rows of each model or run are matched by their order
_CUT = re.compile(r"(.+):\s*(-?\d+(?:\.\d+)?(?:\s*,\s*-?\d+(?:\.\d+)?)*)")


def cut_points(subgroup: str) -> tuple[str, str]:
    """
    >>> cut_points("age:50,70"), cut_points("sex")
    (('age', '50,70'), ('sex', ''))
    """
    cut = _CUT.fullmatch(subgroup)
    return (cut[1], cut[2]) if cut else (subgroup, "")


def with_derived_columns(table: Table, options: Options) -> tuple[Table, Options]:
    """The options come back naming the new columns."""
    truth = options.truth
    if truth and (pattern_of(truth, table) or (":" in truth and tidy(truth) not in table.names)):
        with about("truth"):
            column = _from_one_hot(table, truth, options)
        table, options = table.with_columns(column), options.model_copy(update={"truth": column.name})
    table = with_composed_columns(table, options)
    if options.case == POSITION:
        table = table.with_columns(_positions(table, options))
    by = []
    for name in options.by:
        column_name, points = cut_points(name)
        if points and tidy(name) not in table.names:
            table = table.with_columns(_bands(table.column(column_name, "by"), points))
            name = table.columns[-1].name
        by.append(name)
    return table, options.model_copy(update={"by": tuple(by)})


def with_composed_columns(table: Table, options: Options) -> Table:
    for option in ("case", "patient", "rater", "run", "fold"):
        if (name := getattr(options, option)) and FIELD.search(name) and tidy(name) not in table.names:
            table = table.with_columns(composed(table, name, option))
    return table


def _from_one_hot(table: Table, wanted: str, options: Options) -> Column:
    """A row with no 1 has no reference diagnosis."""
    pairs = score_columns(wanted, table, options.ignore, "truth")
    columns = [column for _, column in pairs]
    values = np.nan_to_num(np.column_stack([column.numbers() for column in columns]))
    wrong = ~np.isin(values, (0, 1)) | ((values != 0) & (values.sum(axis=1, keepdims=True) > 1))
    if wrong.any():
        first = int(np.argmax(wrong.any(axis=0)))
        message = (
            "One-hot columns of truth must hold 0 or 1, and one 1 in a row: see "
            f"{columns[first].locate(wrong[:, first])}. Treat several findings in one case as several "
            "studies of two classes."
        )
        raise InputError(problem_in(message, zip(columns, wrong.T, strict=True)))
    labels = np.array([*(label for label, _ in pairs), ""], dtype=object)
    return columns[0].derived(
        f"{tidy(wanted)} (one-hot)", labels[np.where(values.any(axis=1), values.argmax(axis=1), -1)]
    )


def _positions(table: Table, options: Options) -> Column:
    """Number the rows of each model or run from 1."""
    names = filter(None, (options.rater, options.run, options.fold))
    parts = [np.zeros(len(table)), *(table.column(name, "case").distinct().codes for name in names)]
    return Column(POSITION, pd.Series(parts[0]).groupby(parts).cumcount().to_numpy() + 1, table.rows)


def _bands(column: Column, points: str) -> Column:
    """A cut point belongs to the band above it."""
    cuts = sorted({float(text) for text in points.split(",")})
    names = [f"{low:g} to <{high:g}" for low, high in pairwise(cuts)]
    names = [f"<{cuts[0]:g}", *names, f">={cuts[-1]:g}"]
    numbers = column.amounts()
    codes = np.where(np.isnan(numbers), -1, np.searchsorted(cuts, numbers, side="right"))
    return column.derived(
        f"{column.name} group", pd.Categorical.from_codes(codes, pd.Index(names), ordered=True)
    )
