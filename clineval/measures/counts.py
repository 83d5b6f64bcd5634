"""Each class's 2x2 table against the rest, counted once for all the measures of calls."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from clineval.core.cases import Flags, Floats, Ints, rank_alphabetically
from clineval.measures.bins import NO_BIN, Bins, add_bins
from clineval.measures.sample import Sample, Tally, get_observed_tally, memoize
from clineval.measures.unseen import Unseen


@dataclass(frozen=True, eq=False)
class CallCounts:
    """Weighted one-vs-rest counts, as classes by replicates.

    A case with no call is a false negative of its class, and no class's false positive.
    """

    tp: Floats
    fn: Floats
    fp: Floats
    unscored: Floats | float = 0.0  # cases with no reference diagnosis, whose calls cannot be right

    @cached_property
    def true(self) -> Floats:
        """The cases that truly are of each class: TP + FN."""
        return self.tp + self.fn

    @cached_property
    def called(self) -> Floats:
        """The cases predicted to be of each class: TP + FP."""
        return self.tp + self.fp

    @cached_property
    def total(self) -> Floats:
        """All cases, as one row."""
        return self.true.sum(axis=0, keepdims=True) + self.unscored

    @cached_property
    def correct(self) -> Floats:
        """The right calls of all classes, as one row."""
        return self.tp.sum(axis=0, keepdims=True)

    @cached_property
    def others(self) -> Floats:
        """The cases outside each class: TN + FP."""
        return self.total - self.true

    @cached_property
    def tn(self) -> Floats:
        """The true negatives, which rounding must not take under 0."""
        return np.maximum(self.others - self.fp, 0)


@memoize
def _build_cell_bins(sample: Sample) -> Bins:
    """Return the bins of each class's TP, then FN, then FP, and last the unscored cases."""
    n_classes, truth = sample.n_classes, sample.truth
    first_fn, first_fp, unscored_bin = n_classes, 2 * n_classes, 3 * n_classes
    if sample.rater.flagged is not None:
        is_flagged = sample.rater.flagged[sample.rows]
        classes = np.arange(n_classes)
        positive_bins = np.where(is_flagged, classes, first_fn + classes)
        negative_bins = np.where(is_flagged, first_fp + classes, NO_BIN)
        bins = np.where(truth[:, None] == classes, positive_bins, negative_bins)
    else:
        # Arithmetic on the masks is several times as fast as `np.where`, since errors fall at random.
        is_wrong = (sample.calls != truth) | (truth < 0)
        is_false_positive = is_wrong & (sample.calls >= 0)
        bins = np.empty((len(sample), 2), dtype=np.int16, order="F")  # which holds three bins for each class
        bins[:, 0] = truth
        bins[:, 0] += is_wrong * np.int16(first_fn)
        bins[truth < 0, 0] = unscored_bin
        bins[:, 1] = sample.calls
        bins[:, 1] += first_fp - NO_BIN
        bins[:, 1] *= is_false_positive
        bins[:, 1] += NO_BIN
    return sample.build_bins(bins, unscored_bin + 1)


@memoize
def _pool_cell_bins(sample: Sample) -> csc_array:
    return add_bins(map(_build_cell_bins, sample.runs))


@memoize
def call_counts(tally: Tally) -> CallCounts:
    """Return each class's counts in every replicate. For a sample with runs, they are the runs' means."""
    sample = tally.sample
    if sample.runs:
        cells = (_pool_cell_bins(sample) @ tally.weights).astype(float) / len(sample.runs)
    else:
        cells = (_build_cell_bins(sample) @ tally.weights).astype(float)
    tp, fn, fp = cells[:-1].reshape(3, tally.sample.n_classes, -1)
    return CallCounts(tp, fn, fp, unscored=cells[-1:])


def get_observed_counts(sample: Sample) -> CallCounts:
    """Return each class's counts in the study itself, as one column."""
    return call_counts(get_observed_tally(sample))


def count_cases_where(tally: Tally, case_mask: Flags) -> tuple[Floats, Floats]:
    """Return the weight of the cases in the mask, and that of all the sample's cases."""
    selected = tally.sample.build_sum_matrix(case_mask.astype(float)) @ tally.weights
    return selected, call_counts(tally).total


@memoize
def sort_classes_by_size(sample: Sample) -> Ints:
    """Return the classes that have a case, from the rarest to the commonest. Ties go by name."""
    order = np.lexsort((rank_alphabetically(sample.cases.classes), sample.class_sizes))
    return order[sample.present[order]]


@memoize
def find_rarest_and_commonest(sample: Sample) -> tuple[int, int]:
    """Return the indices of the rarest class that has a case, and of the commonest."""
    classes = sort_classes_by_size(sample)
    return int(classes[0]), int(classes[-1])


def count_with_rare_patient(tally: Tally, unseen: Unseen) -> CallCounts:
    """Return the counts with an unseen patient of the rarest class, called rightly or as the commonest."""
    counts = call_counts(tally)
    rarest, commonest = find_rarest_and_commonest(tally.sample)

    def add_patient(cells: Floats, class_index: int) -> Floats:
        cells = cells.copy()
        cells[class_index] += unseen.patient[0]
        return cells

    if unseen.raises:
        return CallCounts(add_patient(counts.tp, rarest), counts.fn, counts.fp)
    if unseen.lowers:
        return CallCounts(counts.tp, add_patient(counts.fn, rarest), add_patient(counts.fp, commonest))
    return counts


def confusion_counts(sample: Sample) -> Ints:
    """Return the confusion matrix, as true class by call, with a last column for no call."""
    n_rows, n_columns = sample.n_classes, sample.n_classes + 1
    columns = np.where(sample.calls < 0, n_columns - 1, sample.calls)
    cells = np.bincount(sample.truth * n_columns + columns, minlength=n_rows * n_columns)
    return cells.reshape(n_rows, n_columns)


def mean_confusion_counts(sample: Sample) -> NDArray[Any]:
    """Return the mean confusion matrix of the runs. It holds integers if all the runs have the same."""
    matrices = [confusion_counts(run) for run in sample.runs_or_self]
    if all(np.array_equal(matrices[0], matrix) for matrix in matrices[1:]):
        return matrices[0]
    return np.mean(matrices, axis=0)
