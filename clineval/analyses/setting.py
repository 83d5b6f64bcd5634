"""One set of cases in one view, and the questions put to it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from clineval.analyses.estimates import Estimate
from clineval.analyses.rows import Request, rows_of
from clineval.inputs.cases import Cases, Flags, Floats, Ints, Rater
from clineval.intervals.estimate import estimate
from clineval.intervals.resampler import Resampler, Scheme
from clineval.measures.measure import Measure, Needs
from clineval.measures.sample import Sample


def usable(rater: Rater, needs: Needs) -> Flags:
    """The cases that count for a kind of measure. A case with no probabilities leaves those measures."""
    if needs == "calls" or (needs == "ranking" and rater.ranked is not None):
        return rater.given
    if rater.probabilities is not None:
        return rater.given & rater.probabilities.present
    return rater.given & (needs == "decisions")


@dataclass(frozen=True, eq=False)
class Setting:
    """A subgroup, a view or a cohort is a setting made from another by `dataclasses.replace`."""

    cases: Cases
    scheme: Scheme
    thresholds: tuple[float, ...]
    metrics: frozenset[str] = frozenset()  # empty for all
    group: str = ""
    view: str = ""
    costs: Floats | None = None
    families: Ints | None = None
    target: Floats | None = None
    note: str = ""  # on each of its overall rows
    strata: Ints | None = None  # beyond the true class
    _samples: dict[tuple[object, ...], Sample] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def resampler(self) -> Resampler:
        return Resampler(self.cases, self.scheme, self.strata)

    @property
    def mix(self) -> Floats:
        """The class shares of this view."""
        return self.cases.class_sizes / len(self.cases) if self.target is None else self.target

    def lacking(self, rows: Flags) -> list[str]:
        """Classes of the target mix that these cases do not hold, so that they cannot be reweighted to it."""
        if self.target is None:
            return []
        sizes = np.bincount(self.cases.truth[rows], minlength=len(self.target))
        return [self.cases.classes[index] for index in np.flatnonzero((self.target > 0) & (sizes == 0))]

    def rater(self, name: str) -> Rater:
        return next(rater for rater in self.cases.raters if rater.name == name)

    def wants(self, metric: str) -> bool:
        return not self.metrics or metric in self.metrics

    def sample(
        self,
        rater: Rater,
        needs: Needs = "calls",
        among: Flags | bool = True,
        thresholds: tuple[float, ...] | None = None,
    ) -> Sample | None:
        """None if the rater has no such case. Equal requests share one sample, and so its sums."""
        rows = usable(rater, needs) & among
        if (
            not rows.any()
            or self.lacking(rows)
            or (needs == "decisions" and not (thresholds or self.thresholds))
        ):
            return None
        key = (rater, np.packbits(rows).tobytes(), thresholds or self.thresholds)
        if key not in self._samples:
            context = (key[2], self.costs, self.families, self.scheme.fixed_mix, self.target)
            self._samples[key] = Sample(self.cases, rater, np.flatnonzero(rows), *context)
        return self._samples[key]

    def samples_for(
        self, measures: Iterable[Measure], rater: Rater, among: Flags | bool = True
    ) -> Iterator[tuple[Measure, Sample]]:
        """Those of the measures that this rater has, each with its sample."""
        for measure in measures:
            sample = self.sample(rater, measure.needs, among)
            if sample is not None and measure.applies(sample):
                yield measure, sample

    def answer(self, requests: Iterable[Request]) -> list[Estimate]:
        wanted: Sequence[Request] = [
            request for request in requests if self.wants(request.name) or request.always
        ]
        intervals = estimate([request.contrast for request in wanted], self.resampler)
        return [
            row.noting(self.note) if self.note and not row.label else row
            for request, interval in zip(wanted, intervals, strict=True)
            for row in rows_of(request, interval, self.group, self.view)
        ]
