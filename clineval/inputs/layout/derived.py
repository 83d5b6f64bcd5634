"""Make the columns that options describe: a one-hot truth, composed names, bands and viewer addresses."""

import re
from itertools import pairwise
from urllib.parse import quote

import numpy as np
import pandas as pd

from clineval.core.errors import InputError, blame_option
from clineval.core.labels import clean_text
from clineval.core.options import Options
from clineval.inputs.layout.columns import find_score_columns, find_score_pattern
from clineval.inputs.tables.column import Column, make_problem_for_cells
from clineval.inputs.tables.splitting import FIELD, compose_column
from clineval.inputs.tables.table import Table

POSITION = "(position)"  # as the case: the rows of each model or run are matched by their order
# The options whose column may be composed of several, as in "{site}-{number}".
COMPOSABLE_OPTIONS = ("case", "patient", "rater", "run", "fold")
# The options whose columns tell apart the rows of one case in a long table, the outermost first.
LONG_TABLE_OPTIONS = ("rater", "run", "fold")
_CUT_POINTS = re.compile(r"(.+):\s*(-?\d+(?:\.\d+)?(?:\s*,\s*-?\d+(?:\.\d+)?)*)")


def add_derived_columns(table: Table, options: Options) -> tuple[Table, Options]:
    """Return the table with the columns that the options describe, and options that name those columns."""
    if options.truth and _is_pattern_or_range(options.truth, table):
        with blame_option("truth"):
            truth = _decode_one_hot(table, options.truth, options)
        table = table.with_columns(truth)
        options = options.model_copy(update={"truth": truth.name})
    table = add_composed_columns(table, options)
    if options.case == POSITION:
        table = table.with_columns(_number_rows(table, options))
    subgroups = []
    for subgroup in options.by:
        name, points = split_cut_points(subgroup)
        if points and clean_text(subgroup) not in table.names:
            table = table.with_columns(_cut_into_bands(table.column(name, "by"), points))
            subgroups.append(table.columns[-1].name)
        else:
            subgroups.append(subgroup)
    return table, options.model_copy(update={"by": tuple(subgroups)})


def add_composed_columns(table: Table, options: Options) -> Table:
    """Return the table with a column for each option that is a template of other columns' names."""
    for option in COMPOSABLE_OPTIONS:
        name = getattr(options, option)
        if name and FIELD.search(name) and clean_text(name) not in table.names:
            table = table.with_columns(compose_column(table, name, option))
    return table


def split_cut_points(subgroup: str) -> tuple[str, str]:
    """Split an entry of `by` into its column and its cut points, which may be empty.

    >>> split_cut_points("age:50,70"), split_cut_points("sex")
    (('age', '50,70'), ('sex', ''))
    """
    match = _CUT_POINTS.fullmatch(subgroup)
    return (match[1], match[2]) if match else (subgroup, "")


def build_viewer_column(table: Table, pattern: str) -> Column:
    """Return each row's address in the slide viewer, with its cells in place of each {column} of the pattern.

    Cells are escaped, so a / or an & in one is plain text. A row that lacks one of the cells has no address.
    """
    prefix, *parts = re.split(r"\{([^{}]+)\}", pattern)
    addresses = np.full(len(table), prefix, dtype=object)
    is_complete = np.ones(len(table), dtype=bool)
    for name, literal in zip(parts[::2], parts[1::2], strict=True):
        cells = table.column(name, "viewer").to_levels()
        escaped = cells._replace(texts=[quote(text, safe="", errors="replace") for text in cells.texts])
        addresses = addresses + np.array(escaped.decode(), dtype=object) + literal
        is_complete &= cells.codes >= 0
    return Column("(viewer)", np.where(is_complete, addresses, ""), table.rows)


def _is_pattern_or_range(spec: str, table: Table) -> bool:
    is_range = ":" in spec and clean_text(spec) not in table.names
    return bool(find_score_pattern(spec, table)) or is_range


def _decode_one_hot(table: Table, spec: str, options: Options) -> Column:
    """Return a column with the class that has the 1 in each row. A row with no 1 is blank."""
    indicators = find_score_columns(spec, table, options.ignore, "truth")
    columns = [column for _, column in indicators]
    values = np.nan_to_num(np.column_stack([column.to_numbers() for column in columns]))
    is_invalid = ~np.isin(values, (0, 1)) | ((values != 0) & (values.sum(axis=1, keepdims=True) > 1))
    if is_invalid.any():
        first = int(np.argmax(is_invalid.any(axis=0)))
        message = (
            "One-hot columns of truth must hold 0 or 1, and one 1 in a row: see "
            f"{columns[first].locate(is_invalid[:, first])}. Treat several findings in one case as several "
            "studies of two classes."
        )
        raise InputError(make_problem_for_cells(message, zip(columns, is_invalid.T, strict=True)))
    labels = np.array([label for label, _ in indicators], dtype=object)
    truth = np.where(values.any(axis=1), labels[values.argmax(axis=1)], "")
    return columns[0].derive(f"{clean_text(spec)} (one-hot)", truth)


def _number_rows(table: Table, options: Options) -> Column:
    """Number the rows of each model or run from 1."""
    keys: list[np.ndarray] = [np.zeros(len(table))]
    for option in LONG_TABLE_OPTIONS:
        if name := getattr(options, option):
            keys.append(table.column(name, "case").to_levels().codes)
    positions = pd.Series(keys[0]).groupby(keys).cumcount().to_numpy() + 1
    return Column(POSITION, positions, table.rows)


def _cut_into_bands(column: Column, points: str) -> Column:
    """Return each number's band. A cut point belongs to the band above it."""
    cuts = sorted({float(text) for text in points.split(",")})
    inner_names = [f"{low:g} to <{high:g}" for low, high in pairwise(cuts)]
    names = [f"<{cuts[0]:g}", *inner_names, f">={cuts[-1]:g}"]
    numbers = column.to_amounts()
    codes = np.where(np.isnan(numbers), -1, np.searchsorted(cuts, numbers, side="right"))
    bands = pd.Categorical.from_codes(codes, pd.Index(names), ordered=True)
    return column.derive(f"{column.name} group", bands)
