"""One sample's value in the parts that a difference needs: the classes of a macro average, else its rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add

import numpy as np
from numpy.typing import NDArray

from clineval.core.cases import Flags, Floats
from clineval.measures.counts import call_counts
from clineval.measures.measure import Measure, value_of
from clineval.measures.runs import distinct_runs
from clineval.measures.sample import Sample, Tally, kept, observed
from clineval.measures.tuning import FEW_IN_CLASS, WITH_LARGER_ERROR
from clineval.measures.unseen import LOWER, NEITHER, RAISE, no_gamma, whole_patient


def finite(values: Floats) -> Floats:
    """With 0 for what is undefined, which then adds nothing to a sum."""
    return np.where(np.isfinite(values), values, 0)


@kept
def _effective_patients(sample: Sample) -> Floats:
    """Of each class, by Kish's formula: a patient with most of a class's slides is most of the class."""
    pairs, cases = np.unique(sample.patient * sample.n_classes + sample.truth, return_counts=True)
    return finite(sample.class_sizes**2 / np.bincount(pairs % sample.n_classes, cases**2, sample.n_classes))


@kept
def _share_left_out(tally: Tally) -> Floats:
    """Classes by columns."""
    return finite(1 - call_counts(tally).true / call_counts(observed(tally.sample)).true)


@kept
def _share_of_smaller_side(tally: Tally) -> Floats:
    """The same for a ranking, which rests on the other cases where those are the fewer."""
    seen = call_counts(observed(tally.sample))
    return np.where(
        seen.true > seen.others, finite(1 - call_counts(tally).others / seen.others), _share_left_out(tally)
    )


@dataclass(frozen=True, eq=False)
class Parts:
    """Each array has an entry for each part. The parts of a macro average add up to it."""

    measure: Measure
    sample: Sample
    as_one_class: bool  # its two classes have one and the same value, so the first stands for the average

    @cached_property
    def _runs(self) -> tuple[Sample, ...]:
        runs = distinct_runs(self.sample, self.measure)
        return (self.sample,) if len(runs) > 1 and self.measure.pools_runs(self.sample) else runs

    def _value(self, tally: Tally, side: int = NEITHER) -> Floats:
        compute = self.measure.of_each_class or self.measure.compute
        assert compute is not None
        return value_of(compute, tally, side, no_gamma if side == NEITHER else whole_patient)

    @cached_property
    def _estimates(self) -> Floats:
        """Runs by parts."""
        return np.array([self._value(observed(run))[:, 0] for run in self._runs])

    @cached_property
    def _weights(self) -> Floats:
        """Runs by parts: what each counts for in its row."""
        counted = np.isfinite(self._estimates)
        if not self.measure.of_each_class:
            return finite(counted / counted.sum(axis=0))
        counted &= np.array([run.present for run in self._runs])
        if self.as_one_class:
            counted &= counted.cumsum(axis=1) == 1
        return finite(counted / counted.sum(axis=1, keepdims=True) / counted.any(axis=1).sum())

    def _over_runs(self, values: Floats | list[Floats] | float) -> Floats:
        return (self._weights * finite(np.asarray(values))).sum(axis=0)

    @cached_property
    def weight(self) -> Floats:
        return self._weights.sum(axis=0)

    @cached_property
    def estimate(self) -> Floats:
        return self._over_runs(self._estimates)

    @cached_property
    def bias(self) -> Floats:
        """By how much each part may run high."""
        excess = self.measure.runs_high_by
        return self._over_runs([excess(observed(run))[:, 0] for run in self._runs] if excess else 0.0)

    def _patients(self, in_classes: Callable[[Sample], NDArray]) -> Floats:
        """On how many each part rests, in an average run."""
        measure, shape = self.measure, self.weight.shape

        def of_run(run: Sample) -> Floats:
            if measure.rests_on_class:
                own = in_classes(run)
                return np.minimum(own, run.n_patients - own) if measure.needs == "scores" else own
            cases = len(run) if measure.counts is None else measure.counts(observed(run))[1][:, 0]
            return np.broadcast_to(cases * run.n_patients / len(run), shape)

        return np.maximum(finite(self._over_runs(list(map(of_run, self._runs))) / self.weight), 1)

    @cached_property
    def patients(self) -> Floats:
        return self._patients(_effective_patients)

    @cached_property
    def is_small(self) -> Flags:
        return self._patients(lambda run: run.class_patients).round() < FEW_IN_CLASS

    @cached_property
    def unseen(self) -> dict[int, Floats]:
        """How far one more patient could move each part, downwards and upwards."""
        share = WITH_LARGER_ERROR if self.measure.is_graded else 1.0
        moves = {}
        for side in (LOWER, RAISE):
            moved = [self._value(observed(run), side)[:, 0] for run in self._runs]
            moves[side] = share * self._over_runs(np.abs(moved - self._estimates))
        return moves

    def _left_out_of(self, tally: Tally) -> Floats:
        return (_share_of_smaller_side if self.measure.needs == "scores" else _share_left_out)(tally)

    def left_out(self, tally: Callable[[Sample], Tally]) -> Floats:
        """Classes by columns: the share of each class that a column leaves out."""
        if len(self._runs) == 1:
            return self._left_out_of(tally(self._runs[0]))
        shares = np.array([self._left_out_of(tally(run)) for run in self._runs])
        return np.einsum("rk,rkb->kb", finite(self._weights / self.weight), shares)

    def _influence_in(self, tally: Tally, estimate: Floats, weight: Floats) -> Floats:
        influence = estimate[:, None] - self._value(tally)
        influence *= weight[:, None]
        if self.measure.rests_on_class and self.is_small.any():
            # Leaving out one patient of two overstates that patient's influence twofold.
            influence[self.is_small] *= 1 - self._left_out_of(tally)[self.is_small]
        return influence if np.isfinite(influence.sum()) else finite(influence)

    def influence(self, tally: Callable[[Sample], Tally]) -> Floats:
        """Parts by columns: how much the patients whom a column leaves out add to each part."""
        known = tally(self.sample).values
        if self not in known:
            of_runs = map(self._influence_in, map(tally, self._runs), self._estimates, self._weights)
            known[self] = reduce(add, of_runs)
        return known[self]
