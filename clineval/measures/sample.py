"""What a measure is computed on: one rater's cases, and a matrix of weights over them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import TypeVar

import numpy as np
from scipy.sparse import csc_array, csr_array

from clineval.core.cases import Cases, Flags, Floats, Ints, Probabilities, Rater

Owner = TypeVar("Owner")
Value = TypeVar("Value")

NO_BIN = -1
# For rows shorter than this, `np.cumsum` is faster than adding whole rows.
_MIN_ROW_FOR_BLOCKS = 8


def memoize(compute: Callable[[Owner], Value]) -> Callable[[Owner], Value]:
    """Make a function of a sample or a tally run once, by storing the result on its argument.

    Unlike with `functools.cache`, the result is freed along with the argument.
    """
    key = f"{compute.__module__}.{compute.__name__}"

    @wraps(compute)
    def look_up(owner: Owner) -> Value:
        store = vars(owner)
        if key not in store:
            store[key] = compute(owner)
        return store[key]

    return look_up


def has_probabilities(rater: Rater) -> bool:
    """Return whether the rater gives class probabilities, and not just raw scores, a confidence or calls."""
    return rater.probabilities is not None and not rater.probabilities.are_scores


@dataclass(frozen=True, eq=False)
class Sample:
    """One rater on some rows of the cases. Whatever does not depend on the weights is cached here.

    A sample with `runs` stands for their mean. It has the cases that any of them has, and no calls or
    probabilities of its own: those of its rater are the ensemble's, which must not pass for the mean.
    """

    cases: Cases
    rater: Rater
    rows: Ints
    thresholds: tuple[float, ...] = ()
    costs: Floats | None = None
    families: Ints | None = None  # of each class
    fixed_mix: bool = False  # by design, or by a target mix
    target: Floats | None = None  # class shares to which the cases are reweighted
    others: tuple[Rater, ...] = ()  # for measures of two raters, or of agreement among several
    classes_declared: bool = False  # the classes are all that a rater could choose from, used or not
    runs: tuple["Sample", ...] = ()
    target_rows: Ints | None = None  # the cases of the cohort whose class mix is set against this one's

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def runs_or_self(self) -> tuple["Sample", ...]:
        """The runs, or the sample alone if it has none."""
        return self.runs or (self,)

    @property
    def n_classes(self) -> int:
        """The number of classes in the study, including those with no case here."""
        return len(self.cases.classes)

    @cached_property
    def truth(self) -> Ints:
        """Each case's true class."""
        return self.cases.truth[self.rows]

    @cached_property
    def calls(self) -> Ints:
        """Each case's predicted class, which is negative for no call."""
        assert not self.runs
        return self.rater.calls[self.rows]

    @cached_property
    def probabilities(self) -> Probabilities:
        """The rater's probabilities or raw scores for these cases."""
        probabilities = self.rater.probabilities
        assert probabilities is not None and not self.runs
        return probabilities if len(self) == len(self.cases) else probabilities.take(self.rows)

    @cached_property
    def patient(self) -> Ints:
        """Each case's patient, renumbered 0, 1, ... without gaps."""
        codes = self.cases.patient[self.rows]
        new_codes = np.cumsum(np.bincount(codes) > 0) - 1
        return new_codes[codes]

    @cached_property
    def n_patients(self) -> int:
        """The number of distinct patients."""
        return int(self.patient.max(initial=-1)) + 1

    @cached_property
    def class_sizes(self) -> Ints:
        """The number of cases of each class."""
        return np.bincount(self.truth, minlength=self.n_classes)

    @cached_property
    def class_patients(self) -> Ints:
        """The number of patients with a case of each class."""
        if self.n_patients == len(self):
            return self.class_sizes
        patient_class_pairs = np.unique(self.patient * self.n_classes + self.truth)
        return np.bincount(patient_class_pairs % self.n_classes, minlength=self.n_classes)

    @cached_property
    def present(self) -> Flags:
        """A mask of the classes with a case. They make up a macro average, in every replicate alike."""
        return self.class_sizes > 0

    @cached_property
    def class_weights(self) -> Floats | None:
        """The weight of one case of each true class under the target mix, if there is one."""
        if self.target is None:
            return None
        return self.target * len(self) / np.maximum(self.class_sizes, 1)

    @cached_property
    def case_weights(self) -> Floats:
        """Each case's weight in the estimate, which is 1 unless there is a target mix."""
        return np.ones(len(self)) if self.class_weights is None else self.class_weights[self.truth]

    @property
    def is_simple(self) -> bool:
        """Whether the cases are independent and unweighted, so that a proportion of them is binomial."""
        return self.target is None and self.n_patients == len(self)

    def build_bin_matrix(self, bins: Ints, n_bins: int) -> csc_array:
        """Return the sparse matrix M for which `M @ weights` is the total weight in each bin.

        `bins` has a row for each case of the sample, with the bins to which it belongs, or NO_BIN.
        """
        bins = bins.reshape(len(self), -1)
        is_binned = bins >= 0
        column_sizes = np.zeros(len(self.cases) + 1, dtype=np.int32)
        column_sizes[self.rows + 1] = is_binned.sum(axis=1)
        column_starts = np.cumsum(column_sizes, dtype=np.int32)
        indices = bins[is_binned].astype(np.int32)
        ones = np.ones(len(indices), dtype=np.float32)
        return csc_array((ones, indices, column_starts), shape=(n_bins, len(self.cases)))

    def build_sum_matrix(self, values: Floats) -> Floats:
        """Return the matrix M for which `M @ weights` is the weighted sum of each column of `values`.

        `values` has a row for each case of the sample. The other cases count as 0.
        """
        values = values.reshape(len(self), -1)
        if len(self) == len(self.cases):
            return values.T
        matrix = np.zeros((len(self.cases), values.shape[1]))
        matrix[self.rows] = values
        return matrix.T


class AgreementSample(Sample):
    """One rater against another's calls, which stand where the reference standard would."""

    @cached_property
    def truth(self) -> Ints:
        """The other rater's call for each case."""
        return self.others[0].calls[self.rows]


@dataclass(frozen=True, eq=False)
class Tally:
    """A sample under a matrix of weights.

    The matrix has a row for each of `sample.cases`, in the sample or not, and a column for each replicate.
    """

    sample: Sample
    weights: Floats
    # A copy for columns that only place an interval's limits. It halves the time of the largest sums.
    single_precision: Floats | None = None
    # In a jackknife, (1 - weights).T. It is sparse, so a sum is quicker as the total less what is left out.
    left_out: csr_array | None = None
    cache: dict[Hashable, Floats] = field(default_factory=dict)  # values that several contrasts share

    @property
    def fast_weights(self) -> Floats:
        """The weights for large sums: in single precision, where that is precise enough."""
        return self.weights if self.single_precision is None else self.single_precision

    def sum_cases(self, sum_matrix: Floats) -> Floats:
        """Return `sum_matrix @ weights` by the quickest route. See `Sample.build_sum_matrix`."""
        if self.left_out is not None:
            totals = sum_matrix @ np.ones(sum_matrix.shape[1])
            return (totals - self.left_out @ sum_matrix.T).T
        weights = self.fast_weights
        return (sum_matrix.astype(weights.dtype, copy=False) @ weights).astype(float)


# Gives each sample's tally under one chunk of weights.
TallyGetter = Callable[[Sample], Tally]


@memoize
def build_class_bins(sample: Sample) -> csc_array:
    """Return the bin matrix that totals the weights of each true class."""
    return sample.build_bin_matrix(sample.truth, sample.n_classes)


def make_tally(
    sample: Sample, weights: Floats, single_precision: Floats | None = None, left_out: csr_array | None = None
) -> Tally:
    """Return the sample under these weights, scaled in every replicate to its target mix if it has one."""
    if sample.target is None:
        return Tally(sample, weights, single_precision, left_out)
    class_totals = build_class_bins(sample) @ weights
    target_totals = sample.target[:, None] * len(sample)
    scale = np.divide(target_totals, class_totals, out=np.zeros_like(class_totals), where=class_totals > 0)
    return Tally(sample, weights * scale[sample.cases.truth])


@memoize
def get_observed_tally(sample: Sample) -> Tally:
    """Return the tally of the estimate itself: one column, of ones unless there is a target mix."""
    return make_tally(sample, np.ones((len(sample.cases), 1)))


def cumsum_in_place(values: Floats) -> Floats:
    """Overwrite `values` with its cumulative sums along the first axis, and return it.

    It adds whole rows, first within blocks and then across them, several times faster than `np.cumsum`.
    """
    if values[0].size < _MIN_ROW_FOR_BLOCKS:
        return np.cumsum(values, axis=0, out=values)
    block = max(1, int(len(values) ** 0.5))
    for offset in range(1, block):
        rows = values[offset::block]
        rows += values[offset - 1 : -1 : block]
    for start in range(block, len(values), block):
        rows = values[start : start + block]
        rows += values[start - 1]
    return values
