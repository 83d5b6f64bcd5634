"""Each class's own 2x2 table, counted once for all the measures of calls."""

from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from clineval.core.cases import Flags, Floats, Ints, rank_alphabetically
from clineval.measures.sample import Sample, Tally, kept
from clineval.measures.unseen import Unseen


@dataclass(frozen=True, eq=False)
class CallCounts:
    """Classes by replicates. A case with no call is a false negative and nobody's false positive."""

    tp: Floats
    fn: Floats
    fp: Floats
    unscored: Floats | float = 0.0  # cases with no reference diagnosis, whose calls cannot be right

    @cached_property
    def true(self) -> Floats:
        return self.tp + self.fn

    @cached_property
    def called(self) -> Floats:
        return self.tp + self.fp

    @cached_property
    def total(self) -> Floats:
        return self.true.sum(axis=0, keepdims=True) + self.unscored

    @cached_property
    def correct(self) -> Floats:
        return self.tp.sum(axis=0, keepdims=True)

    @cached_property
    def others(self) -> Floats:
        return self.total - self.true

    @cached_property
    def tn(self) -> Floats:
        return np.maximum(self.others - self.fp, 0)


@kept
def _cells(sample: Sample) -> csc_array:
    if sample.runs:
        return reduce(add, map(_cells, sample.runs))
    size = sample.n_classes
    if sample.rater.flagged is not None:
        flagged, every = sample.rater.flagged[sample.rows], np.arange(size)
        is_own = sample.truth[:, None] == every
        as_own, as_other = np.where(flagged, every, size + every), np.where(flagged, 2 * size + every, -1)
        return sample.summing(np.where(is_own, as_own, as_other), 3 * size + 1)
    right = (sample.calls == sample.truth) & (sample.truth >= 0)
    own_class = np.where(sample.truth < 0, 3 * size, np.where(right, sample.truth, size + sample.truth))
    called_class = np.where(right | (sample.calls < 0), -1, 2 * size + sample.calls)
    return sample.summing(np.column_stack([own_class, called_class]), 3 * size + 1)


@kept
def call_counts(tally: Tally) -> CallCounts:
    """Of a sample with runs, the mean counts."""
    cells = (_cells(tally.sample) @ tally.bulk_weights).astype(float)
    if tally.sample.runs:
        cells /= len(tally.sample.runs)
    tp, fn, fp = cells[:-1].reshape(3, tally.sample.n_classes, -1)
    return CallCounts(tp, fn, fp, cells[-1:])


def cases_where(tally: Tally, flagged: Flags) -> tuple[Floats, Floats]:
    """The flagged cases of the sample, and all its cases."""
    return tally.sample.spread(flagged.astype(float)) @ tally.weights, call_counts(tally).total


@kept
def rarest_and_commonest(sample: Sample) -> tuple[int, int]:
    by_size = np.lexsort((rank_alphabetically(sample.cases.classes), sample.class_sizes))
    return int(by_size[sample.present[by_size]][0]), int(by_size[-1])


def with_rare_patient(tally: Tally, unseen: Unseen) -> CallCounts:
    """The counts with an unseen patient of the rarest class, called rightly or as the commonest class."""
    counts = call_counts(tally)
    rarest, commonest = rarest_and_commonest(tally.sample)

    def plus_patient(cells: Floats, index: int) -> Floats:
        cells = cells.copy()
        cells[index] += unseen.patient[0]
        return cells

    if unseen.raises:
        return CallCounts(plus_patient(counts.tp, rarest), counts.fn, counts.fp)
    if unseen.lowers:
        return CallCounts(counts.tp, plus_patient(counts.fn, rarest), plus_patient(counts.fp, commonest))
    return counts


def confusion_counts(sample: Sample) -> Ints:
    """Truth by call, with a last column for no call."""
    size = sample.n_classes
    cells = sample.truth * (size + 1) + np.where(sample.calls < 0, size, sample.calls)
    return np.bincount(cells, minlength=size * (size + 1)).reshape(size, size + 1)


def mean_confusion_counts(sample: Sample) -> NDArray[Any]:
    """Over the sample's runs. They stay whole numbers where all runs have the same counts."""
    first, *others = counts = [confusion_counts(run) for run in sample.each_run]
    return first if all(np.array_equal(first, each) for each in others) else np.mean(counts, axis=0)
