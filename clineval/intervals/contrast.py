"""What is to be estimated, and the estimate that comes back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clineval.inputs.cases import Flags, Floats, Ints
from clineval.measures.measure import Measure
from clineval.measures.sample import Sample, Tally, observed
from clineval.measures.unseen import NEITHER, GammaSource, Unseen, no_gamma
from clineval.results.methods import Method

Term = tuple[Sample, Sample | None]


@dataclass(frozen=True, eq=False)
class Contrast:
    """The mean over terms of a measure on one sample, minus the same on another if the term has one.

    One rater is one term; a difference is one term of two samples; a panel has a term for each reader.
    """

    measure: Measure
    terms: tuple[Term, ...]
    paired: bool = False  # the two samples of a term hold the same patients
    panel: bool = False  # the terms are readers

    @property
    def is_difference(self) -> bool:
        return self.terms[0][1] is not None

    @property
    def lone_sample(self) -> Sample | None:
        return None if self.is_difference or self.panel else self.terms[0][0]

    @property
    def bounds(self) -> tuple[float, float]:
        least, most = self.measure.range_in(self.terms[0][0])
        return (least - most, most - least) if self.is_difference else (least, most)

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

    def replicates(
        self, tally: Callable[[Sample], Tally], side: int = NEITHER, gamma: GammaSource = no_gamma
    ) -> list[Floats]:
        """Each term's rows by replicates. The unseen patient moves the two samples of a term apart."""
        compute = self.measure.compute
        assert compute is not None

        def value(sample: Sample, towards: int) -> Floats:
            presence = len(sample) / len(self.rows) if self.panel and self.paired else 1.0
            weighed, key = tally(sample), (self.measure, towards, self.paired, presence)
            if key not in weighed.values:
                weighed.values[key] = compute(weighed, Unseen(sample, towards, gamma, self.paired, presence))
            return weighed.values[key]

        return [
            value(first, side) if second is None else value(first, side) - value(second, -side)
            for first, second in self.terms
        ]

    def mean(self, terms: list[Floats]) -> Floats:
        """The mean over terms of arrays of rows by replicates."""
        if len(terms) == 1:
            return terms[0]
        if not self.defined.all():
            terms = [
                np.where(counted[:, None], term, 0) for counted, term in zip(self.defined, terms, strict=True)
            ]
        total = sum(terms)
        return total / self.defined.sum(axis=0)[:, None]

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
