"""One group's cases in one view, and the estimates that can be requested of them."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from clineval.core.cases import Cases, Flags, Floats, Ints, Rater
from clineval.engine.raters import each_run, run_pairs, usable
from clineval.intervals.contrast import Contrast
from clineval.intervals.resampler import Resampler, Scheme
from clineval.measures.measure import Measure
from clineval.measures.sample import Sample
from clineval.results.caveats import Caveat
from clineval.results.estimates import Estimate, Key
from clineval.results.keys import ALL_CASES, Group, Place, View
from clineval.results.metrics import Needs


def beside(first: Rater, second: Rater, of_pair: Callable[[Rater, Rater], Sample | None]) -> Sample | None:
    """The sample for a measure of two raters. Where either has runs, it is a mean over pairs of runs."""
    samples = tuple(filter(None, (of_pair(*pair) for pair in run_pairs(first, second))))
    if len(samples) < 2:
        return samples[0] if samples else None
    rows = np.unique(np.concatenate([each.rows for each in samples]))
    return replace(samples[0], rater=first, rows=rows, others=(second,), runs=samples)


@dataclass(frozen=True, eq=False)
class Request:
    """An estimate that is wanted. All those of one case set share one pass over the resamples."""

    case_set: "CaseSet"
    contrast: Contrast
    key: Key  # each of its rows adds a class and a threshold
    caveat: Caveat | None = None
    amend: Callable[[Estimate], Estimate] | None = None  # adds a test or a verdict to each defined row
    always: bool = False  # whatever `metrics` says
    labels: Collection[str] | None = None  # the classes whose rows are wanted; None for all


@dataclass(frozen=True, eq=False)
class CaseSet:
    """A cohort, a subgroup or a view is made from another case set by `dataclasses.replace`."""

    cases: Cases
    scheme: Scheme
    thresholds: tuple[float, ...]
    metrics: frozenset[str] = frozenset()  # empty for all
    group: Group = ALL_CASES
    view: View = ""
    costs: Floats | None = None
    families: Ints | None = None  # of each class
    is_of_families: bool = False  # its classes are families
    target: Floats | None = None
    caveat: Caveat | None = None  # on each of its overall rows
    fitted: tuple[str, ...] = ()  # metrics that this view sets to their ideal value
    strata: Ints | None = None  # beyond the true class
    by_class: bool = True  # the true class makes strata
    _samples: dict[tuple[object, ...], Sample] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def resampler(self) -> Resampler:
        return Resampler(self.cases, self.scheme, self.strata, self.by_class)

    @property
    def mix(self) -> Floats:
        """The class shares of this view."""
        return self.cases.class_sizes / len(self.cases) if self.target is None else self.target

    def lacking(self, rows: Flags) -> list[str]:
        """Classes of the target mix that these cases do not hold, so that they cannot be reweighted to it."""
        if self.target is None:
            return []
        sizes = np.bincount(self.cases.truth[rows], minlength=len(self.target))
        return self.cases.select_classes((self.target > 0) & (sizes == 0))

    def lacking_for(self, rater: Rater, needs: Needs, among: Flags | bool = True) -> list[str]:
        """The same for a rater. Each of its runs is reweighted by itself, and so needs every class."""
        if self.target is None:
            return []
        of_runs = (usable(run, needs) & among for run in each_run(rater))
        return list(dict.fromkeys(name for rows in of_runs if rows.any() for name in self.lacking(rows)))

    def rater(self, name: str) -> Rater:
        return self.cases.get_rater(name)

    def place(self, rater: Rater) -> Place:
        return Place(rater.name, self.group, self.view)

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
        rows, thresholds = usable(rater, needs) & among, thresholds or self.thresholds
        if (
            not rows.any()
            or self.lacking_for(rater, needs, rows)
            or (needs == "decisions" and not thresholds)
        ):
            return None
        runs = tuple(filter(None, (self.sample(run, needs, rows, thresholds) for run in rater.runs)))
        key = (rater, np.packbits(rows).tobytes(), thresholds, runs)
        if key not in self._samples:
            context = (thresholds, self.costs, self.families, self.scheme.fixed_mix, self.target)
            self._samples[key] = Sample(self.cases, rater, np.flatnonzero(rows), *context, runs=runs)
        return self._samples[key]

    def samples_of(self, names: Iterable[str], needs: Needs = "calls") -> list[Sample]:
        return [sample for name in names if (sample := self.sample(self.rater(name), needs))]

    def samples_for(
        self, measures: Iterable[Measure], rater: Rater, among: Flags | bool = True
    ) -> Iterator[tuple[Measure, Sample]]:
        """Those of the measures that this rater has, each with its sample."""
        for measure in measures:
            sample = self.sample(rater, measure.needs, among)
            if sample is not None and measure.applies_to(sample):
                yield measure, sample

    def request(
        self,
        contrast: Contrast,
        rater: str,
        *,
        caveat: Caveat | None = None,
        amend: Callable[[Estimate], Estimate] | None = None,
        always: bool = False,
        labels: Collection[str] | None = None,
        **keys: Any,
    ) -> Request:
        """`keys` are those of a `Key`. The group and the view are this case set's unless they are given."""
        key = Key(contrast.measure.name, rater, group=self.group, view=self.view)._replace(**keys)
        return Request(self, contrast, key, caveat, amend, always, labels)

    def request_one(self, measure: Measure, sample: Sample, **details: Any) -> Request:
        """A measure of one sample, as against a difference or a mean over readers."""
        details.setdefault("rater", sample.rater.name)
        return self.request(Contrast(measure, ((sample, None),)), **details)
