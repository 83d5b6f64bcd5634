"""What is to be estimated (`Contrast`), and the estimate that comes back (`Interval`)."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from clineval.core.cases import Flags, Floats, Ints, count_distinct
from clineval.measures.measure import Measure, compute_once
from clineval.measures.runs import average_where, get_distinct_runs
from clineval.measures.sample import Sample, Tally, TallyGetter, get_observed_tally
from clineval.measures.unseen import NEITHER, GammaSource, draw_zeros
from clineval.results.metrics import Method

Term = tuple[Sample, Sample | None]  # its first side, and any second side to subtract


def zero_undefined(values: Floats) -> Floats:
    """Return the values with 0 in place of NaN and infinity, so that these add nothing to a sum."""
    return np.where(np.isfinite(values), values, 0)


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
    n_subtracted: int = (
        0  # so many of the last terms are other readers, whose mean is taken from that of the rest
    )
    why_no_limits: Method | None = None  # why the estimate alone is wanted
    _run_estimate_cache: dict[Sample, Floats] = field(default_factory=dict, init=False, repr=False)

    @property
    def first_sample(self) -> Sample:
        """The first side of the first term."""
        return self.terms[0][0]

    @property
    def samples(self) -> list[Sample]:
        """The samples on both sides of all terms."""
        return [sample for term in self.terms for sample in term if sample]

    @property
    def all_runs(self) -> list[Sample]:
        """Every run of every sample."""
        return [run for sample in self.samples for run in sample.runs_or_self]

    @property
    def has_two_sides(self) -> bool:
        """Whether each term is a difference of two samples."""
        return self.terms[0][1] is not None

    @property
    def is_difference(self) -> bool:
        """Whether anything is subtracted, within the terms or between two groups of readers."""
        return self.has_two_sides or self.n_subtracted > 0

    @property
    def panel_slices(self) -> list[slice]:
        """The slices of the terms: one of all, or one of those added and one of those subtracted."""
        return (
            [slice(-self.n_subtracted), slice(-self.n_subtracted, None)]
            if self.n_subtracted
            else [slice(None)]
        )

    @property
    def single_sample(self) -> Sample | None:
        """The sample, if the contrast is one rater's own result."""
        return None if self.is_difference or self.panel else self.first_sample

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and the greatest value that the contrast can take."""
        least, most = self.measure.get_bounds(self.first_sample)
        if self.has_two_sides:
            least, most = least - most, most - least
        if self.n_subtracted:
            least, most = least - most, most - least
        return least, most

    @cached_property
    def rows(self) -> Ints:
        """The indices of the cases that any of its samples holds."""
        if len(self.samples) == 1:
            return self.first_sample.rows
        is_used = np.zeros(len(self.first_sample.cases), dtype=bool)
        for sample in self.samples:
            is_used[sample.rows] = True
        return np.flatnonzero(is_used)

    @property
    def n_patients(self) -> int:
        """The number of patients of those cases."""
        if len(self.rows) == len(self.first_sample):
            return self.first_sample.n_patients
        return count_distinct(self.first_sample.cases.patient[self.rows])

    @property
    def case_shares(self) -> Floats:
        """A column with the share of those cases that each term holds. A reader may see only some."""
        return np.array([[len(first) / len(self.rows)] for first, _ in self.terms])

    def get_distinct_runs(self, sample: Sample) -> tuple[Sample, ...]:
        """Return the sample's runs to average, or only one if they are copies for this measure."""
        return get_distinct_runs(sample, self.measure)

    @cached_property
    def averages_runs(self) -> bool:
        """Whether it takes a mean over runs that differ, for which there are no exact limits or tests."""
        return any(len(self.get_distinct_runs(sample)) > 1 for sample in self.samples)

    def estimate_runs(self, sample: Sample) -> Floats:
        """Return the sample's estimates as distinct runs by rows, with NaN where a run has no value."""
        if sample not in self._run_estimate_cache:
            tallies = [get_observed_tally(run) for run in self.get_distinct_runs(sample)]
            values = np.array([self._compute(tally)[:, 0] for tally in tallies])
            self._run_estimate_cache[sample] = np.where(np.isfinite(values), values, np.nan)
        return self._run_estimate_cache[sample]

    def _compute(self, tally: Tally, side: int = NEITHER, gamma: GammaSource = draw_zeros) -> Floats:
        assert self.measure.compute is not None
        return compute_once(self.measure.compute, tally, side, gamma)

    def _compute_mean_of_runs(
        self, sample: Sample, get_tally: TallyGetter, side: int, gamma: GammaSource
    ) -> Floats:
        runs = self.get_distinct_runs(sample)
        if len(runs) == 1:
            return self._compute(get_tally(runs[0]), side, gamma)
        if self.measure.can_pool_runs(sample):
            return self._compute(get_tally(sample), side, gamma)
        cache = get_tally(sample).cache
        key = (self.measure, side)
        if key not in cache:
            values = [self._compute(get_tally(run), side, gamma) for run in runs]
            cache[key] = average_where(~np.isnan(self.estimate_runs(sample)), values)
        return cache[key]

    def compute_replicates(
        self, get_tally: TallyGetter, side: int = NEITHER, gamma: GammaSource = draw_zeros
    ) -> Floats:
        """Return the contrast's rows by replicates."""
        return self._average_terms(self.compute_term_replicates(get_tally, side, gamma))

    def compute_term_replicates(
        self, get_tally: TallyGetter, side: int = NEITHER, gamma: GammaSource = draw_zeros
    ) -> list[Floats]:
        """Return each term's rows by replicates. A difference's unseen patient is in difference.py."""
        term_values = []
        for first, second in self.terms:
            values = self._compute_mean_of_runs(first, get_tally, side, gamma)
            if second:
                values = values - self._compute_mean_of_runs(second, get_tally, side, gamma)
            term_values.append(values)
        return term_values

    @cached_property
    def term_estimates(self) -> Floats:
        """The estimates as terms by rows, with NaN where a term has no value."""
        values = np.array(self.compute_term_replicates(get_observed_tally))[:, :, 0]
        return np.where(np.isfinite(values), values, np.nan)

    @cached_property
    def defined(self) -> Flags:
        """A mask of terms by rows. A reader who saw no case of a class has no part in that class's mean."""
        return ~np.isnan(self.term_estimates)

    @cached_property
    def term_counts(self) -> Floats:
        """The first side's counts, as terms by numerator and denominator by rows. Runs are averaged."""
        assert self.measure.counts is not None
        counts = []
        for first, _ in self.terms:
            run_counts = [
                self.measure.counts(get_observed_tally(run)) for run in self.get_distinct_runs(first)
            ]
            counts.append(np.mean(run_counts, axis=0)[:, :, 0])
        return np.array(counts)

    @cached_property
    def term_weights(self) -> Floats:
        """What each term counts for in the mean, as terms by rows. Negative for those that are subtracted."""
        weights = self.defined.astype(float)
        if self.pooled:
            weights *= self.term_counts[:, 1]
        for panel, sign in zip(self.panel_slices, (1, -1), strict=False):
            weights[panel] *= zero_undefined(sign / weights[panel].sum(axis=0))
        return weights

    def _average_terms(self, term_values: list[Floats]) -> Floats:
        """Return the contrast's rows by replicates, from those of each term."""
        if not (self.pooled or self.n_subtracted):
            return average_where(self.defined, term_values)
        total = np.einsum("jr,jrb->rb", self.term_weights, np.where(self.defined[:, :, None], term_values, 0))
        is_defined = np.all([self.defined[panel].any(axis=0) for panel in self.panel_slices], axis=0)
        return np.where(is_defined[:, None], total, np.nan)

    @cached_property
    def estimate(self) -> Floats:
        """The point estimate of each row."""
        return self._average_terms(list(self.term_estimates[:, :, None]))[:, 0]


@dataclass(frozen=True)
class Interval:
    """A contrast's estimates and limits, with an entry for each row of its measure."""

    estimate: Floats
    low: Floats
    high: Floats
    methods: Sequence[tuple[Method, ...]]
    p_value: Floats | None = None
    why_undefined: Sequence[str] = ()  # from a measure that brings its own interval
    run_estimates: Floats | None = None  # from such a measure too: the estimates, as distinct runs by rows
