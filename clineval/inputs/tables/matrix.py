"""Tables that are labelled on both sides: a confusion matrix from a paper, and a matrix of costs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clineval.errors import InputError, Problem
from clineval.inputs.cases import Floats, Ints
from clineval.inputs.limits import MAX_CLASSES
from clineval.inputs.log import Log
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.grid import TOTALS
from clineval.inputs.tables.table import Table
from clineval.labels import counted, label_key, quoted
from clineval.results.doubts import Informs

_MARGINS = TOTALS | {"all", "n"}  # pandas calls its margins "All"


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


def labelled_matrix(table: Table, what: str, whole: bool, log: Log) -> Matrix:
    """The first column holds the labels of the rows, unless it is the caption of that axis."""
    columns = list(table.columns)
    if len(columns) > 2 and len(columns[0].labels().texts) == 1 < len(table):
        del columns[0]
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
        keys = [label_key(label) for label in labels]
        if twice := [label for label, key in zip(labels, keys, strict=True) if keys.count(key) > 1]:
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


def _without_total_row(matrix: Matrix, totals: Sequence[tuple[str, int]], log: Log) -> Matrix:
    """`totals` gives the column and the row in the file of each cell of the last row."""
    key = label_key(matrix.down[-1])
    if key not in _MARGINS or len(matrix.down) < 2:
        return matrix
    stated, summed = matrix.cells[-1], np.nansum(matrix.cells[:-1], axis=0)
    wrong = np.flatnonzero(~np.isnan(stated) & (stated != summed))
    if len(wrong) and key not in TOTALS:
        return matrix  # ALL is also a leukaemia, and N a class
    if len(wrong):
        raise InputError(
            *(
                Problem(
                    f'The total for "{matrix.across[place]}" is {stated[place]:g}, but its cells add up to '
                    f"{summed[place]:g}. Check them against the source.",
                    column=totals[place][0],
                    rows=(totals[place][1],),
                )
                for place in wrong.tolist()
            )
        )
    log.note(
        Informs.NOTE,
        "The totals of the confusion matrix agree with its cells, and are not counted as a class.",
    )
    return Matrix(matrix.down[:-1], matrix.across, matrix.cells[:-1])


def _transposed(matrix: Matrix) -> Matrix:
    return Matrix(matrix.across, matrix.down, matrix.cells.T)


def as_counted_rows(table: Table, truth_in_rows: bool, log: Log) -> Table:
    """A confusion matrix as the columns truth, predicted and count."""
    matrix = labelled_matrix(table, "A confusion matrix", True, log)
    matrix = _without_total_row(matrix, [(name, int(table.rows[-1])) for name in matrix.across], log)
    last_column = [(matrix.across[-1], row) for row in table.rows.tolist()]
    matrix = _transposed(_without_total_row(_transposed(matrix), last_column, log))
    if blank := int(np.isnan(matrix.cells).sum()):
        log.note(Informs.NOTE, f"In the confusion matrix, {counted(blank, 'blank cell')} counted as 0.")
    if not truth_in_rows:
        matrix = _transposed(matrix)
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
    down = {label_key(text) for text in table.columns[0].labels().texts}
    shared = down.intersection(map(label_key, table.names[1:]))
    return len(down) == len(table) and len(shared) >= max(2, len(down) / 2)
