"""Total the weights of the cases in each of a set of bins, such as the cells of a confusion matrix."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from clineval.core.cases import Floats, Ints

NO_BIN = -1


@dataclass(frozen=True, eq=False)
class Bins:
    """The bins to which each case belongs. `bins @ weights` is the total weight of each, by replicate.

    Attributes:
        case_bins: A row for each of `rows`, with the bins of that case, or NO_BIN.
        rows: The cases that are binned, as indices into the rows of the weights.
        shape: The number of bins, and the number of rows of the weights.
    """

    case_bins: NDArray[np.integer]
    rows: Ints
    shape: tuple[int, int]

    @cached_property
    def matrix(self) -> csc_array:
        """The sparse matrix of bins by cases."""
        is_binned = self.case_bins >= 0
        column_sizes = np.zeros(self.shape[1] + 1, dtype=np.int32)
        column_sizes[self.rows + 1] = is_binned.sum(axis=1)
        column_starts = np.cumsum(column_sizes, dtype=np.int32)
        indices = self.case_bins[is_binned].astype(np.int32)
        ones = np.ones(len(indices), dtype=np.float32)
        return csc_array((ones, indices, column_starts), shape=self.shape)

    def __matmul__(self, weights: Floats) -> Floats:
        if weights.shape[1] > 1:
            return self.matrix @ weights
        # For one column, building the matrix would take several times as long as the sum.
        case_weights = weights[:, 0] if len(self.rows) == len(weights) else weights[self.rows, 0]
        totals = np.zeros(self.shape[0] + 1)  # NO_BIN indexes the last, which is dropped
        for column in self.case_bins.T:
            np.add.at(totals, column, case_weights)
        return totals[:-1, None]


def add_bins(parts: Iterable[Bins]) -> csc_array:
    """Return the matrix whose product with the weights is the sum of the totals of all these bins."""
    return reduce(add, (part.matrix for part in parts))
