"""Each patient's jackknife influence on one sample's value, in the parts that a difference needs.

The parts of a macro average are its classes, and add up to it. Those of any other measure are its rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from clineval.core.cases import Flags, Floats
from clineval.intervals.contrast import zero_undefined
from clineval.measures.counts import call_counts, get_observed_counts
from clineval.measures.measure import Measure, compute_once
from clineval.measures.runs import get_distinct_runs
from clineval.measures.sample import Sample, Tally, TallyGetter, get_observed_tally, memoize
from clineval.measures.tuning import FEW_IN_CLASS, LARGER_ERROR_SHARE
from clineval.measures.unseen import LOWER, NEITHER, RAISE, draw_ones, draw_zeros


@memoize
def _count_effective_patients(sample: Sample) -> Floats:
    """Return Kish's effective number in each class: a patient with most of its slides is most of it."""
    pairs, slides = np.unique(sample.patient * sample.n_classes + sample.truth, return_counts=True)
    squared_slides = np.bincount(pairs % sample.n_classes, slides**2, sample.n_classes)
    return zero_undefined(sample.class_sizes**2 / squared_slides)


@memoize
def _compute_class_share_left_out(tally: Tally) -> Floats:
    """Return the share of each class that each column of a jackknife leaves out."""
    return zero_undefined(1 - call_counts(tally).true / get_observed_counts(tally.sample).true)


@memoize
def _compute_smaller_side_share_left_out(tally: Tally) -> Floats:
    """Return the same for a ranking, which rests on the cases outside the class where those are fewer."""
    observed = get_observed_counts(tally.sample)
    share_outside = zero_undefined(1 - call_counts(tally).others / observed.others)
    return np.where(observed.true > observed.others, share_outside, _compute_class_share_left_out(tally))


@dataclass(frozen=True, eq=False)
class SampleParts:
    """A measure on one sample, split into parts. Each property has an entry for each part."""

    measure: Measure
    sample: Sample
    as_one_class: bool = False  # its two classes have the same value, so the first stands for the average

    @cached_property
    def _runs(self) -> tuple[Sample, ...]:
        runs = get_distinct_runs(self.sample, self.measure)
        if len(runs) > 1 and self.measure.can_pool_runs(self.sample):
            return (self.sample,)
        return runs

    def _compute(self, tally: Tally, side: int = NEITHER) -> Floats:
        compute = self.measure.of_each_class or self.measure.compute
        assert compute is not None
        return compute_once(compute, tally, side, draw_zeros if side == NEITHER else draw_ones)

    def _estimate_runs(self, side: int) -> Floats:
        """Return runs by parts, with one whole unseen patient unless `side` is NEITHER."""
        return np.array([self._compute(get_observed_tally(run), side)[:, 0] for run in self._runs])

    @cached_property
    def _run_estimates(self) -> Floats:
        return self._estimate_runs(NEITHER)

    @cached_property
    def _run_weights(self) -> Floats:
        """What each part of each run counts for in its row, as runs by parts."""
        is_counted = np.isfinite(self._run_estimates)
        if not self.measure.of_each_class:
            return zero_undefined(is_counted / is_counted.sum(axis=0))
        is_counted &= np.array([run.present for run in self._runs])
        if self.as_one_class:
            is_counted &= is_counted.cumsum(axis=1) == 1
        n_classes = is_counted.sum(axis=1, keepdims=True)
        n_runs = is_counted.any(axis=1).sum()
        return zero_undefined(is_counted / n_classes / n_runs)

    def _sum_over_runs(self, run_values: Floats | list[Floats]) -> Floats:
        return (self._run_weights * zero_undefined(np.asarray(run_values))).sum(axis=0)

    @cached_property
    def weight(self) -> Floats:
        """What each part counts for in its row, such as 1/K in an average of K classes."""
        return self._run_weights.sum(axis=0)

    @cached_property
    def estimate(self) -> Floats:
        """Each part's estimate, times its weight."""
        return self._sum_over_runs(self._run_estimates)

    @cached_property
    def bias(self) -> Floats:
        """The amount by which each part's estimate may run high."""
        if self.measure.bias is None:
            return np.zeros_like(self.weight)
        return self._sum_over_runs([self.measure.bias(get_observed_tally(run))[:, 0] for run in self._runs])

    def _count_patients(self, count_by_class: Callable[[Sample], NDArray]) -> Floats:
        """Return the number of patients on whom each part rests, in an average run."""
        measure = self.measure
        run_counts = []
        for run in self._runs:
            if measure.rests_on_class:
                patients = count_by_class(run)
                if measure.needs == "scores":
                    patients = np.minimum(patients, run.n_patients - patients)
            elif measure.counts is None:
                patients = np.full(self.weight.shape, run.n_patients)
            else:
                _, denominators = measure.counts(get_observed_tally(run))
                patients = np.broadcast_to(denominators[:, 0] * run.n_patients / len(run), self.weight.shape)
            run_counts.append(patients)
        return np.maximum(zero_undefined(self._sum_over_runs(run_counts) / self.weight), 1)

    @cached_property
    def patients(self) -> Floats:
        """The effective number of patients on whom each part rests."""
        return self._count_patients(_count_effective_patients)

    @cached_property
    def is_small(self) -> Flags:
        """Whether each part rests on too few patients for the plain jackknife."""
        return self._count_patients(lambda run: run.class_patients).round() < FEW_IN_CLASS

    @cached_property
    def unseen_shifts(self) -> dict[int, Floats]:
        """How far one more patient could move each part, by side: LOWER and RAISE."""
        share = LARGER_ERROR_SHARE if self.measure.is_graded else 1.0
        return {
            side: share * self._sum_over_runs(np.abs(self._estimate_runs(side) - self._run_estimates))
            for side in (LOWER, RAISE)
        }

    def _compute_run_share_left_out(self, tally: Tally) -> Floats:
        if self.measure.needs == "scores":
            return _compute_smaller_side_share_left_out(tally)
        return _compute_class_share_left_out(tally)

    def compute_share_left_out(self, get_tally: TallyGetter) -> Floats:
        """Return the share of each class that each column leaves out, averaged over the runs."""
        shares = [self._compute_run_share_left_out(get_tally(run)) for run in self._runs]
        if len(shares) == 1:
            return shares[0]
        return np.einsum("rk,rkb->kb", zero_undefined(self._run_weights / self.weight), np.array(shares))

    def _compute_run_influence(self, run_index: int, get_tally: TallyGetter) -> Floats:
        tally = get_tally(self._runs[run_index])
        influence = self._run_estimates[run_index, :, None] - self._compute(tally)
        influence *= self._run_weights[run_index, :, None]
        if self.measure.rests_on_class and self.is_small.any():
            # Leaving out one patient of two overstates that patient's influence twofold.
            influence[self.is_small] *= 1 - self._compute_run_share_left_out(tally)[self.is_small]
        return influence if np.isfinite(influence.sum()) else zero_undefined(influence)

    def compute_influence(self, get_tally: TallyGetter) -> Floats:
        """Return how much the patients whom each column leaves out add to each part, as parts by columns."""
        cache = get_tally(self.sample).cache
        if self not in cache:
            influence = self._compute_run_influence(0, get_tally)
            for run_index in range(1, len(self._runs)):
                influence += self._compute_run_influence(run_index, get_tally)
            cache[self] = influence
        return cache[self]
