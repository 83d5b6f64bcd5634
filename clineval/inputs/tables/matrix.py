"""Tables that are labelled on both sides: a confusion matrix from a paper, and a matrix of costs."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from clineval.errors import Answer, InputError, Problem
from clineval.inputs.cases import Floats, Ints
from clineval.inputs.limits import MAX_CLASSES
from clineval.inputs.log import Log
from clineval.inputs.questions import question
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Table
from clineval.labels import counted, label_key, quoted
from clineval.results.doubts import Informs


class Matrix(NamedTuple):
    down: list[str]
    across: list[str]
    cells: Floats


def whole_counts(column: Column) -> Floats:
    counts = column.amounts(whole=True)
    wrong = ~np.isnan(counts) & ((counts < 0) | (counts != np.floor(counts)) | np.isinf(counts))
    if wrong.any():
        message = (
            f"Column {column.locate(wrong)} must hold counts of cases, got {counts[wrong][0]:g}. "
            "Shares, percentages and weights do not say how many cases there were."
        )
        raise InputError(column.problem(message, wrong))
    return counts


def _without_caption(table: Table) -> tuple[Column, ...]:
    """Return the columns, without a first one that only holds the caption of the rows."""
    has_a_caption = len(table.columns) > 2 and len(table.columns[0].labels().texts) == 1 < len(table)
    return table.columns[1:] if has_a_caption else table.columns


def labelled_matrix(table: Table, what: str, whole: bool, log: Log) -> Matrix:
    """Read a matrix whose first column holds the labels of the rows."""
    columns = _without_caption(table)
    down = list(columns[0].labels().spelled_out())
    if len(columns) < 2 or "" in down:
        message = f"{what} must have a label in the first column of each row, and one above each column."
        raise InputError(columns[0].problem(message, np.equal(down, "")))
    cells = np.zeros((len(table), len(columns) - 1))
    for place, column in enumerate(columns[1:]):
        with log.collecting():
            cells[:, place] = whole_counts(column) if whole else column.amounts()
    across = [column.name for column in columns[1:]]
    for labels in (down, across):
        keys = Counter(map(label_key, labels))
        if twice := [label for label in labels if keys[label_key(label)] > 1]:
            message = f"{what} must have each label once on a side, got {quoted(twice)}."
            log.problems.append(
                columns[0].problem(message, np.isin(down, twice))
                if labels is down
                else Problem(message, column=twice[-1])
            )
    if unlabelled := [name for name in across if name.startswith("(column ")]:
        message = f"{what} has a column without a label. Write its class above it."
        log.problems.append(Problem(message, column=unlabelled[0]))
    log.stop_on_problems()
    return Matrix(down, across, cells)


def _ends_in_totals(cells: Floats) -> bool:
    """Tell whether the last row holds the sums of the others, allowing for slips in copying it."""
    if len(cells) < 3 or not (given := ~np.isnan(cells[-1])).any():
        return False
    stated, above = cells[-1, given], np.nan_to_num(cells[:-1, given])
    summed = above.sum(axis=0)
    is_close = abs(stated - summed).sum() <= summed.sum() / 4 and (stated >= above.max(axis=0)).all()
    return bool(is_close or 2 * np.sum((stated == summed) & (summed > 0)) >= len(stated))


def _without_totals(matrix: Matrix, rows: Ints, log: Log) -> Matrix:
    """Check and remove a last row and a last column of totals, whatever they are called."""
    down, across, cells = matrix
    in_row, in_column = _ends_in_totals(cells), _ends_in_totals(cells.T)
    # A label that stands on both sides is a class, unless it heads totals on both.
    if not (in_row and in_column):
        in_row &= label_key(down[-1]) not in map(label_key, across)
        in_column &= label_key(across[-1]) not in map(label_key, down)
    height, width = len(down) - in_row, len(across) - in_column
    totals = []  # each with its label, its cell's row and column, and the sum that it should be
    if in_row:
        totals += [(across[at], -1, at, np.nansum(cells[:-1, at])) for at in range(len(across))]
    if in_column:
        totals += [(down[at], at, -1, np.nansum(cells[at, :-1])) for at in range(height)]
    problems = [
        Problem(
            f'The total for "{label}" is {cells[row, column]:g}, but its cells add up to {summed:g}. '
            "Check them against the source. If that is a class and no total, do not put it last.",
            column=across[column],
            rows=(int(rows[row]),),
        )
        for label, row, column, summed in totals
        if not np.isnan(cells[row, column]) and cells[row, column] != summed
    ]
    if problems:
        raise InputError(*problems)
    if totals:
        text = "The totals of the confusion matrix agree with its cells, and are not counted as a class."
        log.note(Informs.NOTE, text)
    return Matrix(down[:height], across[:width], cells[:height, :width])


def _check_not_percentages(cells: Floats, log: Log) -> None:
    """Ask for the counts if each row, or each column, adds up to 100, give or take rounding."""
    for side, lines in (("row", cells), ("column", cells.T)):
        sums = np.nansum(lines, axis=1)
        sums = sums[sums > 0]  # a class without a case has no percentages
        if (
            len(sums) > 1
            and (abs(sums - 100) <= min(lines.shape[1] / 2, 5)).all()
            and log.given.design != "fixed"
        ):
            raise question(
                f"Each {side} of the confusion matrix adds up to about 100, so its cells may be percentages, "
                "which do not say how many cases there were. Give the counts instead.",
                "design",
                Answer("they are counts: the study took 100 cases of each class", {"design": "fixed"}),
            )


def as_counted_rows(table: Table, truth_in_rows: bool, log: Log) -> Table:
    """A confusion matrix as the columns truth, predicted and count."""
    matrix = _without_totals(labelled_matrix(table, "A confusion matrix", True, log), table.rows, log)
    _check_not_percentages(matrix.cells, log)
    if blank := int(np.isnan(matrix.cells).sum()):
        log.note(Informs.NOTE, f"In the confusion matrix, {counted(blank, 'blank cell')} counted as 0.")
    if not truth_in_rows:
        matrix = Matrix(matrix.across, matrix.down, matrix.cells.T)
    truth, call = np.nonzero(matrix.cells > 0)
    if not len(truth):
        raise InputError("The confusion matrix holds no case: every cell is 0 or blank.")
    rows: Ints = table.rows[truth if truth_in_rows else call]
    columns = (
        Column("truth", np.array(matrix.down, dtype=object)[truth], rows),
        Column("predicted", np.array(matrix.across, dtype=object)[call], rows),
        Column("count", matrix.cells[truth, call], rows),
    )
    return Table(columns, rows)


def looks_like_a_matrix(table: Table) -> bool:
    """Whether the first column has each label once, and most of them head a column too."""
    if not table.columns or len(table) > MAX_CLASSES:
        return False
    first, *others = _without_caption(table)
    down = {label_key(text) for text in first.labels().texts}
    shared = down.intersection(label_key(column.name) for column in others)
    return len(down) == len(table) and len(shared) >= max(2, len(down) / 2)
