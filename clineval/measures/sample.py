"""What a measure is computed on: one rater's cases, and a matrix of weights over them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import TypeVar

import numpy as np
from scipy.sparse import csr_array

from clineval.core.cases import Cases, Flags, Floats, Ints, Probabilities, Rater, count_distinct
from clineval.measures.bins import Bins

Owner = TypeVar("Owner")
Value = TypeVar("Value")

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

    def select(self, values: Ints) -> Ints:
        """Return the entries of the sample's cases, from an array with one for each of `cases`."""
        return values if len(self) == len(values) else values[self.rows]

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
        return self.select(self.cases.truth)

    @cached_property
    def calls(self) -> Ints:
        """Each case's predicted class, which is negative for no call."""
        assert not self.runs
        return self.select(self.rater.calls)

    @cached_property
    def probabilities(self) -> Probabilities:
        """The rater's probabilities or raw scores for these cases."""
        probabilities = self.rater.probabilities
        assert probabilities is not None and not self.runs
        return probabilities if len(self) == len(self.cases) else probabilities.take(self.rows)

    @cached_property
    def patient(self) -> Ints:
        """Each case's patient, renumbered 0, 1, ... without gaps."""
        codes = self.select(self.cases.patient)
        new_codes = np.cumsum(np.bincount(codes) > 0) - 1
        return new_codes[codes]

    @cached_property
    def n_patients(self) -> int:
        """The number of distinct patients."""
        return count_distinct(self.select(self.cases.patient))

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

    def with_outputs(self, class_mask: Flags) -> "Sample":
        """Return the sample as if the rater scored only these classes, so that no other is worked on."""
        assert self.rater.probabilities is not None
        probabilities = replace(self.rater.probabilities, outputs=class_mask)
        return replace(self, rater=replace(self.rater, probabilities=probabilities))

    def build_bins(self, case_bins: Ints, n_bins: int) -> Bins:
        """Return the bins of the sample's cases. `case_bins` has an entry, or a row of them, for each."""
        columns = case_bins[:, None] if case_bins.ndim == 1 else case_bins
        return Bins(columns, self.rows, (n_bins, len(self.cases)))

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
    It is in single precision where it only places an interval's limits, which halves the time of the sums.
    """

    sample: Sample
    weights: Floats
    # In a jackknife, (1 - weights).T. It is sparse, so a sum is quicker as the total less what is left out.
    left_out: csr_array | None = None
    cache: dict[Hashable, Floats] = field(default_factory=dict)  # values that several contrasts share

    def sum_cases(self, sum_matrix: Floats) -> Floats:
        """Return `sum_matrix @ weights` by the quickest route. See `Sample.build_sum_matrix`."""
        if self.left_out is not None:
            totals = sum_matrix @ np.ones(sum_matrix.shape[1])
            return (totals - self.left_out @ sum_matrix.T).T
        return (
            sum_matrix.astype(self.weights.dtype, copy=False) @ np.ascontiguousarray(self.weights)
        ).astype(float)


# Gives each sample's tally under one chunk of weights.
TallyGetter = Callable[[Sample], Tally]


@memoize
def build_class_bins(sample: Sample) -> Bins:
    """Return a bin for each true class."""
    return sample.build_bins(sample.truth, sample.n_classes)


def make_tally(sample: Sample, weights: Floats, left_out: csr_array | None = None) -> Tally:
    """Return the sample under these weights, scaled in every replicate to its target mix if it has one."""
    if sample.target is None:
        return Tally(sample, weights, left_out)
    class_totals = build_class_bins(sample) @ weights
    target_totals = sample.target[:, None] * len(sample)
    scale = np.divide(target_totals, class_totals, out=np.zeros_like(class_totals), where=class_totals > 0)
    return Tally(sample, weights * scale[sample.cases.truth])


@memoize
def get_observed_tally(sample: Sample) -> Tally:
    """Return the tally of the estimate itself: one column, of ones unless there is a target mix."""
    return make_tally(sample, np.broadcast_to(1.0, (len(sample.cases), 1)))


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
