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


def kept(compute: Callable[[Owner], Value]) -> Callable[[Owner], Value]:
    """Compute once for each sample or tally, and keep the value as long as its owner lives."""
    key = f"{compute.__module__}.{compute.__name__}"

    @wraps(compute)
    def lookup(owner: Owner) -> Value:
        store = vars(owner)
        if key not in store:
            store[key] = compute(owner)
        return store[key]

    return lookup


def gives_probabilities(rater: Rater) -> bool:
    """For its classes, as against raw scores, a confidence alone, or nothing but calls."""
    return rater.probabilities is not None and not rater.probabilities.are_scores


@dataclass(frozen=True, eq=False)
class Sample:
    """One rater on some rows of the cases. Whatever does not depend on the weights is kept here.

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

    @property
    def each_run(self) -> tuple["Sample", ...]:
        return self.runs or (self,)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def n_classes(self) -> int:
        return len(self.cases.classes)

    @cached_property
    def truth(self) -> Ints:
        return self.cases.truth[self.rows]

    @cached_property
    def calls(self) -> Ints:
        assert not self.runs
        return self.rater.calls[self.rows]

    @cached_property
    def probabilities(self) -> Probabilities:
        whole = self.rater.probabilities
        assert whole is not None and not self.runs
        return whole if len(self) == len(self.cases) else whole.take(self.rows)

    @cached_property
    def patient(self) -> Ints:
        """Codes 0, 1, ... without gaps."""
        codes = self.cases.patient[self.rows]
        return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]

    @cached_property
    def n_patients(self) -> int:
        return int(self.patient.max(initial=-1)) + 1

    @cached_property
    def class_sizes(self) -> Ints:
        return np.bincount(self.truth, minlength=self.n_classes)

    @cached_property
    def class_patients(self) -> Ints:
        if self.n_patients == len(self):
            return self.class_sizes
        pairs = np.unique(self.patient * self.n_classes + self.truth)
        return np.bincount(pairs % self.n_classes, minlength=self.n_classes)

    @cached_property
    def present(self) -> Flags:
        """The classes of a macro average. The set is the same in every replicate."""
        return self.class_sizes > 0

    @cached_property
    def class_weights(self) -> Floats | None:
        """Of a case of each true class, under a target mix."""
        return None if self.target is None else self.target * len(self) / np.maximum(self.class_sizes, 1)

    @cached_property
    def case_weights(self) -> Floats:
        return np.ones(len(self)) if self.class_weights is None else self.class_weights[self.truth]

    @property
    def simple(self) -> bool:
        """Independent, unweighted cases: a proportion of them is binomial."""
        return self.target is None and self.n_patients == len(self)

    def summing(self, bins: Ints, n_bins: int) -> csc_array:
        """The matrix that adds each case's weight into its bins: one row of `bins` a case, -1 for none."""
        bins = bins.reshape(len(self), -1)
        used = bins >= 0
        starts = np.zeros(len(self.cases) + 1, dtype=np.int32)
        starts[self.rows + 1] = used.sum(axis=1)
        indices = bins[used].astype(np.int32)
        entries = (np.ones(len(indices), dtype=np.float32), indices, np.cumsum(starts, dtype=np.int32))
        return csc_array(entries, shape=(n_bins, len(self.cases)))

    def spread(self, values: Floats) -> Floats:
        """The matrix that sums these values, one row of them a case, under the weights."""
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
        return self.others[0].calls[self.rows]


@dataclass(frozen=True, eq=False)
class Tally:
    """A sample under weights: one row for each of the cases, one column for each replicate."""

    sample: Sample
    weights: Floats
    # A single-precision copy, where the columns only place an interval's limits: it halves the largest sums.
    coarse: Floats | None = None
    # In a jackknife, 1 less the weights, transposed. It makes a sum a subtraction.
    left_out: csr_array | None = None
    values: dict[Hashable, Floats] = field(default_factory=dict)  # of measures, for the next contrast

    @property
    def bulk_weights(self) -> Floats:
        return self.weights if self.coarse is None else self.coarse

    def bulk_sums(self, terms: Floats) -> Floats:
        """Of each row of terms, which has a value for each of the cases."""
        if self.left_out is not None:
            return (terms @ np.ones(terms.shape[1]) - self.left_out @ terms.T).T
        return (terms.astype(self.bulk_weights.dtype, copy=False) @ self.bulk_weights).astype(float)


@kept
def _class_sums(sample: Sample) -> csc_array:
    return sample.summing(sample.truth, sample.n_classes)


def tally_of(
    sample: Sample, weights: Floats, coarse: Floats | None = None, left_out: csr_array | None = None
) -> Tally:
    """Under a target mix, the sample's classes are scaled to their shares in every replicate."""
    if sample.target is None:
        return Tally(sample, weights, coarse, left_out)
    drawn = _class_sums(sample) @ weights
    scale = np.divide(sample.target[:, None] * len(sample), drawn, out=np.zeros_like(drawn), where=drawn > 0)
    return Tally(sample, weights * scale[sample.cases.truth])


@kept
def observed(sample: Sample) -> Tally:
    """The tally of the estimate: one column, of ones unless there is a target mix."""
    return tally_of(sample, np.ones((len(sample.cases), 1)))


def running_sum(values: Floats) -> Floats:
    """Cumulative sums down the rows, in place. Whole rows at a time: several times faster than `cumsum`."""
    if values[0].size < 8:
        return np.cumsum(values, axis=0, out=values)
    block = max(1, int(len(values) ** 0.5))
    for offset in range(1, block):
        later = values[offset::block]
        later += values[offset - 1 :: block][: len(later)]
    for start in range(block, len(values), block):
        values[start : start + block] += values[start - 1]
    return values
