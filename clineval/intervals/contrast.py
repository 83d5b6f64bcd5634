"""What is to be estimated, and the estimate that comes back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from clineval.core.cases import Flags, Floats, Ints
from clineval.measures.measure import Measure, value_of
from clineval.measures.runs import distinct_runs, mean_where
from clineval.measures.sample import Sample, Tally, observed
from clineval.measures.unseen import NEITHER, GammaSource, no_gamma
from clineval.results.methods import Method

Term = tuple[Sample, Sample | None]


@dataclass(frozen=True, eq=False)
class Contrast:
    """The mean over terms of a measure on one sample, minus the same on another if the term has one.

    One rater is one term; a difference is one term of two samples; a panel has a term for each reader.
    The value of a sample with runs is their mean, taken here under the same weights for all of them.
    """

    measure: Measure
    terms: tuple[Term, ...]
    paired: bool = False  # the two samples of a term hold the same patients
    panel: bool = False  # the terms are readers
    pooled: bool = False  # each reader counts by the denominator, which makes it a ratio of all their reads
    minus: int = 0  # so many of the last terms are other readers, whose mean is taken from that of the rest
    no_limits: Method | None = None  # why the estimate alone is wanted
    _run_estimates: dict[Sample, Floats] = field(default_factory=dict, init=False, repr=False)

    @property
    def has_two_sides(self) -> bool:
        return self.terms[0][1] is not None

    @property
    def is_difference(self) -> bool:
        return self.has_two_sides or self.minus > 0

    @property
    def panels(self) -> list[slice]:
        """Of the terms: all, or those that are added and those that are taken away."""
        return [slice(-self.minus), slice(-self.minus, None)] if self.minus else [slice(None)]

    @property
    def lone_sample(self) -> Sample | None:
        return None if self.is_difference or self.panel else self.terms[0][0]

    def runs_of(self, sample: Sample) -> tuple[Sample, ...]:
        return distinct_runs(sample, self.measure)

    @cached_property
    def averages_runs(self) -> bool:
        """Whether it takes a mean over runs that differ, for which there are no exact limits or tests."""
        return any(len(self.runs_of(sample)) > 1 for term in self.terms for sample in filter(None, term))

    def run_estimates(self, sample: Sample) -> Floats:
        """Distinct runs by rows; NaN where a run has no value."""
        if sample not in self._run_estimates:
            values = np.array([self._computed(observed(run))[:, 0] for run in self.runs_of(sample)])
            self._run_estimates[sample] = np.where(np.isfinite(values), values, np.nan)
        return self._run_estimates[sample]

    @property
    def bounds(self) -> tuple[float, float]:
        least, most = self.measure.range_in(self.terms[0][0])
        for _ in range(self.has_two_sides + bool(self.minus)):
            least, most = least - most, most - least
        return least, most

    @cached_property
    def rows(self) -> Ints:
        """The cases that any of its samples holds."""
        held = np.zeros(len(self.terms[0][0].cases), dtype=bool)
        for term in self.terms:
            for sample in filter(None, term):
                held[sample.rows] = True
        return np.flatnonzero(held)

    @cached_property
    def term_estimates(self) -> Floats:
        """Terms by rows."""
        values = np.array(self.replicates(observed))[:, :, 0]
        return np.where(np.isfinite(values), values, np.nan)

    @cached_property
    def defined(self) -> Flags:
        """Terms by rows. A reader who saw no case of a class has no part in that class's mean."""
        return ~np.isnan(self.term_estimates)

    def _computed(self, tally: Tally, side: int = NEITHER, gamma: GammaSource = no_gamma) -> Floats:
        assert self.measure.compute is not None
        return value_of(self.measure.compute, tally, side, gamma)

    def replicates(
        self, tally: Callable[[Sample], Tally], side: int = NEITHER, gamma: GammaSource = no_gamma
    ) -> list[Floats]:
        """Each term's rows by replicates. A difference has no unseen patient here: see difference.py."""

        def value(sample: Sample) -> Floats:
            runs = self.runs_of(sample)
            if len(runs) == 1:
                return self._computed(tally(runs[0]), side, gamma)
            if self.measure.pools_runs(sample):
                return self._computed(tally(sample), side, gamma)
            means, key = tally(sample).values, (self.measure, side)
            if key not in means:
                values = [self._computed(tally(run), side, gamma) for run in runs]
                means[key] = mean_where(~np.isnan(self.run_estimates(sample)), values)
            return means[key]

        return [value(first) - value(second) if second else value(first) for first, second in self.terms]

    @cached_property
    def term_counts(self) -> Floats:
        """Terms by numerator and denominator by rows, of the first side. With runs, their means."""
        counts = self.measure.counts
        assert counts is not None
        of_runs = ([counts(observed(run)) for run in self.runs_of(first)] for first, _ in self.terms)
        return np.array([np.mean(each, axis=0)[:, :, 0] for each in of_runs])

    @cached_property
    def shares(self) -> Floats:
        """Terms by rows: what each counts for in the mean. Negative for those that are taken away."""
        shares: Floats = self.defined * self.term_counts[:, 1] if self.pooled else self.defined.astype(float)
        for panel, sign in zip(self.panels, (1, -1), strict=False):
            shares[panel] *= np.nan_to_num(sign / shares[panel].sum(axis=0), posinf=0, neginf=0)
        return shares

    def mean(self, terms: list[Floats]) -> Floats:
        """The mean over terms of arrays of rows by replicates."""
        if not (self.pooled or self.minus):
            return mean_where(self.defined, terms)
        total = np.einsum("jr,jrb->rb", self.shares, np.where(self.defined[:, :, None], terms, 0))
        is_known = np.all([self.defined[panel].any(axis=0) for panel in self.panels], axis=0)
        return np.where(is_known[:, None], total, np.nan)

    @cached_property
    def estimate(self) -> Floats:
        return self.mean(list(self.term_estimates[:, :, None]))[:, 0]


@dataclass(frozen=True)
class Interval:
    """One entry for each row of a measure."""

    estimate: Floats
    low: Floats
    high: Floats
    methods: Sequence[tuple[Method, ...]]
    p_value: Floats | None = None
    why_undefined: Sequence[str] = ()  # from a measure that brings its own interval
    of_runs: Floats | None = None  # from such a measure too: distinct runs by rows
