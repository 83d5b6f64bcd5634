"""Read tables that are labelled on both sides: a confusion matrix from a paper, and a matrix of costs."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from clineval.core.cases import Floats, Ints
from clineval.core.errors import Answer, InputError, Problem
from clineval.core.labels import format_count, format_quoted, normalise_label
from clineval.inputs.asking import ask
from clineval.inputs.limits import MAX_CLASSES
from clineval.inputs.log import Log
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Table
from clineval.results.doubts import Informs

_MAX_ROUNDING = 5  # percentage points by which rounded percentages may miss 100


class LabelledMatrix(NamedTuple):
    """Numbers with a label for each row and each column. A blank cell is NaN."""

    down: list[str]  # the labels of the rows
    across: list[str]  # the labels of the columns
    cells: Floats


def looks_like_a_matrix(table: Table) -> bool:
    """Return whether the first column has each label once, and most of them head a column too."""
    if not table.columns or len(table) > MAX_CLASSES:
        return False
    first, *others = _drop_caption(table)
    row_keys = {normalise_label(text) for text in first.to_labels().texts}
    shared = row_keys.intersection(normalise_label(column.name) for column in others)
    return len(row_keys) == len(table) and len(shared) >= max(2, len(row_keys) / 2)


def read_case_counts(column: Column) -> Floats:
    """Return a column's counts of cases, NaN where blank. Refuse any that is negative or not whole."""
    counts = column.to_amounts(whole=True)
    is_wrong = ~np.isnan(counts) & ((counts < 0) | (counts != np.floor(counts)) | np.isinf(counts))
    if is_wrong.any():
        message = (
            f"Column {column.locate(is_wrong)} must hold counts of cases, got {counts[is_wrong][0]:g}. "
            "Shares, percentages and weights do not say how many cases there were."
        )
        raise InputError(column.make_problem(message, is_wrong))
    return counts


def read_labelled_matrix(table: Table, subject: str, holds_counts: bool, log: Log) -> LabelledMatrix:
    """Read a matrix whose first column holds the labels of the rows. Messages start with `subject`."""
    first, *columns = _drop_caption(table)
    row_labels = list(first.to_labels().decode())
    column_labels = [column.name for column in columns]
    if not columns or "" in row_labels:
        message = f"{subject} must have a label in the first column of each row, and one above each column."
        raise InputError(first.make_problem(message, np.equal(row_labels, "")))
    cells = np.zeros((len(table), len(columns)))
    for index, column in enumerate(columns):
        with log.collect_problems():
            cells[:, index] = read_case_counts(column) if holds_counts else column.to_amounts()
    rule = f"{subject} must have each label once on a side"
    if repeats := _find_repeats(row_labels):
        log.problems.append(
            first.make_problem(f"{rule}, got {format_quoted(repeats)}.", np.isin(row_labels, repeats))
        )
    if repeats := _find_repeats(column_labels):
        log.problems.append(Problem(f"{rule}, got {format_quoted(repeats)}.", column=repeats[-1]))
    if unlabelled := [name for name in column_labels if name.startswith("(column ")]:
        message = f"{subject} has a column without a label. Write its class above it."
        log.problems.append(Problem(message, column=unlabelled[0]))
    log.stop_on_problems()
    return LabelledMatrix(row_labels, column_labels, cells)


def read_confusion_matrix(table: Table, truth_in_rows: bool, log: Log) -> Table:
    """Return a confusion matrix as a table with the columns truth, predicted and count."""
    matrix = read_labelled_matrix(table, "A confusion matrix", holds_counts=True, log=log)
    matrix = _drop_totals(matrix, table.rows, log)
    if log.given.design != "fixed":
        _check_not_percentages(matrix.cells)
    if blank_count := int(np.isnan(matrix.cells).sum()):
        log.note(
            Informs.NOTE, f"In the confusion matrix, {format_count(blank_count, 'blank cell')} counted as 0."
        )
    if not truth_in_rows:
        matrix = LabelledMatrix(matrix.across, matrix.down, matrix.cells.T)
    truth, predicted = np.nonzero(matrix.cells > 0)
    if not len(truth):
        raise InputError("The confusion matrix holds no case: every cell is 0 or blank.")
    rows: Ints = table.rows[truth if truth_in_rows else predicted]
    columns = (
        Column("truth", np.array(matrix.down, dtype=object)[truth], rows),
        Column("predicted", np.array(matrix.across, dtype=object)[predicted], rows),
        Column("count", matrix.cells[truth, predicted], rows),
    )
    return Table(columns, rows)


def _drop_caption(table: Table) -> tuple[Column, ...]:
    """Return the columns, without a first one that only holds the caption of the rows."""
    has_caption = len(table.columns) > 2 and len(table.columns[0].to_labels().texts) == 1 and len(table) > 1
    return table.columns[1:] if has_caption else table.columns


def _find_repeats(labels: list[str]) -> list[str]:
    counts = Counter(map(normalise_label, labels))
    return [label for label in labels if counts[normalise_label(label)] > 1]


def _has_totals_row(cells: Floats) -> bool:
    """Return whether the last row holds the sums of the others, allowing for slips in copying it."""
    if len(cells) < 3 or np.isnan(cells[-1]).all():
        return False
    is_given = ~np.isnan(cells[-1])
    stated = cells[-1, is_given]
    above = np.nan_to_num(cells[:-1, is_given])
    sums = above.sum(axis=0)
    is_close = abs(stated - sums).sum() <= sums.sum() / 4 and (stated >= above.max(axis=0)).all()
    is_half_exact = 2 * np.sum((stated == sums) & (sums > 0)) >= len(stated)
    return bool(is_close or is_half_exact)


def _drop_totals(matrix: LabelledMatrix, rows: Ints, log: Log) -> LabelledMatrix:
    """Check and remove a last row and a last column of totals, whatever they are called."""
    row_labels, column_labels, cells = matrix
    has_totals_row = _has_totals_row(cells)
    has_totals_column = _has_totals_row(cells.T)
    # A label that stands on both sides is a class, unless it heads totals on both.
    if not (has_totals_row and has_totals_column):
        has_totals_row &= normalise_label(row_labels[-1]) not in map(normalise_label, column_labels)
        has_totals_column &= normalise_label(column_labels[-1]) not in map(normalise_label, row_labels)
    height = len(row_labels) - has_totals_row
    width = len(column_labels) - has_totals_column
    totals = []  # each with its label, its cell's row and column, and the sum that it should be
    if has_totals_row:
        for column, label in enumerate(column_labels):
            totals.append((label, -1, column, np.nansum(cells[:-1, column])))
    if has_totals_column:
        for row, label in enumerate(row_labels[:height]):
            totals.append((label, row, -1, np.nansum(cells[row, :-1])))
    problems = [
        Problem(
            f'The total for "{label}" is {cells[row, column]:g}, but its cells add up to {expected:g}. '
            "Check them against the source. If that is a class and no total, do not put it last.",
            column=column_labels[column],
            rows=(int(rows[row]),),
        )
        for label, row, column, expected in totals
        if not np.isnan(cells[row, column]) and cells[row, column] != expected
    ]
    if problems:
        raise InputError(*problems)
    if totals:
        text = "The totals of the confusion matrix agree with its cells, and are not counted as a class."
        log.note(Informs.NOTE, text)
    return LabelledMatrix(row_labels[:height], column_labels[:width], cells[:height, :width])


def _check_not_percentages(cells: Floats) -> None:
    """Ask for the counts if each row, or each column, adds up to 100, give or take rounding."""
    for side, lines in (("row", cells), ("column", cells.T)):
        sums = np.nansum(lines, axis=1)
        sums = sums[sums > 0]  # a class without a case has no percentages
        rounding = min(lines.shape[1] / 2, _MAX_ROUNDING)
        if len(sums) > 1 and (abs(sums - 100) <= rounding).all():
            raise ask(
                f"Each {side} of the confusion matrix adds up to about 100, so its cells may be percentages, "
                "which do not say how many cases there were. Give the counts instead.",
                "design",
                Answer("they are counts: the study took 100 cases of each class", {"design": "fixed"}),
            )
