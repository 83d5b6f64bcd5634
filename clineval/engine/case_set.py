"""One group's cases in one view (`CaseSet`), and an estimate that is wanted of them (`Request`)."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from clineval.core.cases import Cases, Flags, Floats, Ints, Rater
from clineval.engine.raters import flag_usable, get_runs
from clineval.intervals.contrast import Contrast
from clineval.intervals.resampler import Resampler, Scheme
from clineval.measures.catalogue import PERFORMANCE_NEEDS, list_measures
from clineval.measures.measure import Measure
from clineval.measures.sample import Sample
from clineval.results.estimates import Caveat, Estimate, Key
from clineval.results.keys import ALL_CASES, Group, RaterKey, View
from clineval.results.metrics import Needs


@dataclass(frozen=True, eq=False)
class Request:
    """An estimate that an analysis wants. Make one with `CaseSet.request_one` or `CaseSet.request`.

    It becomes one row of the results, or a row for each class and threshold if its measure has those.
    All the requests of one case set share one pass over the resamples.

    Attributes:
        case_set: The cases that are resampled.
        contrast: What to estimate: a measure of one sample, a difference, or a mean over readers.
        key: What the rows are about. Each row adds its class and threshold.
        caveat: A caveat to put on each row that has a value.
        amend: Takes each finished row that has a value and returns it changed, as with a p value added.
        always: Whether to compute it even if the `metrics` option leaves its metric out.
        labels: The classes whose rows are wanted, or None for all.
    """

    case_set: "CaseSet"
    contrast: Contrast
    key: Key
    caveat: Caveat | None = None
    amend: Callable[[Estimate], Estimate] | None = None
    always: bool = False
    labels: Collection[str] | None = None


@dataclass(frozen=True, eq=False)
class CaseSet:
    """The cases of one cohort or subgroup in one view, with all that is needed to resample them.

    An analysis takes a rater's cases from it with `get_sample`, and asks for a measure of those with
    `request_one`. A cohort, a subgroup or a view is made from another case set by `dataclasses.replace`.

    Attributes:
        cases: The cases, with every rater's calls and scores as this view has them.
        scheme: How intervals are made: the method, level, replicates and seed.
        thresholds: The decision thresholds to tabulate.
        metrics: The names of the metrics to compute. Empty means all.
        group: The cohort or subgroup, for the `group` column of its rows.
        view: The name for the `view` column of its rows. The main analysis has the empty name.
        custom_measures: The measures that the user gave as functions.
        costs: The cost of each call (columns) for each true class (rows), if the study gives them.
        families: The index of each class's family, if the study gives a hierarchy.
        is_of_families: Whether its classes are themselves families.
        target_mix: The class shares to which the cases are reweighted, or None to leave them as they are.
        caveat: A caveat to put on each of its rows that is not about one class.
        fitted_metrics: The metrics that this view sets to their ideal value, and so are no results.
        strata: A code for each case. Cases with different codes are resampled in different strata.
        by_class: Whether the true class makes strata too.
    """

    cases: Cases
    scheme: Scheme
    thresholds: tuple[float, ...]
    metrics: frozenset[str] = frozenset()
    group: Group = ALL_CASES
    view: View = ""
    custom_measures: tuple[Measure, ...] = ()
    costs: Floats | None = None
    families: Ints | None = None
    is_of_families: bool = False
    target_mix: Floats | None = None
    caveat: Caveat | None = None
    fitted_metrics: tuple[str, ...] = ()
    strata: Ints | None = None
    by_class: bool = True
    _samples: dict[tuple[object, ...], Sample] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def resampler(self) -> Resampler:
        """The source of the seeded weights that all its requests share."""
        return Resampler(self.cases, self.scheme, self.strata, self.by_class)

    @property
    def mix(self) -> Floats:
        """The share of each class in this view."""
        return self.cases.class_sizes / len(self.cases) if self.target_mix is None else self.target_mix

    def find_missing_classes(self, mask: Flags) -> list[str]:
        """Return the classes of the target mix that the flagged cases lack, which prevent reweighting."""
        if self.target_mix is None:
            return []
        sizes = np.bincount(self.cases.truth[mask], minlength=len(self.target_mix))
        return self.cases.select_classes((self.target_mix > 0) & (sizes == 0))

    def find_classes_missing_for(self, rater: Rater, needs: Needs, among: Flags | bool = True) -> list[str]:
        """Return the classes of the target mix that any run of a rater lacks. Each is reweighted alone."""
        if self.target_mix is None:
            return []
        masks = (flag_usable(run, needs) & among for run in get_runs(rater))
        return list(
            dict.fromkeys(name for mask in masks if mask.any() for name in self.find_missing_classes(mask))
        )

    def get_rater(self, name: str) -> Rater:
        """Return the model or reader of this name, as this view has it."""
        return self.cases.get_rater(name)

    def get_key(self, rater: Rater) -> RaterKey:
        """Return the key under which a rater's matrix or curves on these cases are stored."""
        return RaterKey(rater.name, self.group, self.view)

    def list_measures(self, *needs: Needs) -> list[Measure]:
        """Return the measures with any of these needs, or by default of performance, with the user's own."""
        needs = needs or PERFORMANCE_NEEDS
        # The user's function may name classes, which a family is not.
        custom = () if self.is_of_families else self.custom_measures
        return [*list_measures(*needs), *(measure for measure in custom if measure.needs in needs)]

    def wants(self, metric: str) -> bool:
        """Return whether the metric is to be computed. Requests for others are dropped in any case."""
        return not self.metrics or metric in self.metrics

    def get_sample(
        self,
        rater: Rater,
        needs: Needs = "calls",
        among: Flags | bool = True,
        thresholds: tuple[float, ...] | None = None,
    ) -> Sample | None:
        """Return the cases on which a rater can be measured. Equal samples are one object, and share sums.

        Args:
            rater: A rater of these cases, or one derived from it.
            needs: What the measure needs of a case, such as a call or probabilities.
            among: A mask that narrows the cases further.
            thresholds: Thresholds in place of those of the case set.

        Returns:
            None if there is no such case, if they lack a class of the target mix, or if decisions are
            needed and there is no threshold.
        """
        mask = flag_usable(rater, needs) & among
        thresholds = thresholds or self.thresholds
        if not mask.any() or self.find_classes_missing_for(rater, needs, mask):
            return None
        if needs == "decisions" and not thresholds:
            return None
        runs = tuple(filter(None, (self.get_sample(run, needs, mask, thresholds) for run in rater.runs)))
        key = (rater, np.packbits(mask).tobytes(), thresholds, runs)
        if key not in self._samples:
            settings = (thresholds, self.costs, self.families, self.scheme.fixed_mix, self.target_mix)
            self._samples[key] = Sample(self.cases, rater, np.flatnonzero(mask), *settings, runs=runs)
        return self._samples[key]

    def get_samples(self, names: Iterable[str], needs: Needs = "calls") -> list[Sample]:
        """Return the sample of each of the named raters that has one."""
        return [sample for name in names if (sample := self.get_sample(self.get_rater(name), needs))]

    def pair_with_samples(
        self, measures: Iterable[Measure], rater: Rater, among: Flags | bool = True
    ) -> Iterator[tuple[Measure, Sample]]:
        """Yield each of the measures that applies to this rater, with the sample to compute it on."""
        for measure in measures:
            sample = self.get_sample(rater, measure.needs, among)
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
        """Return a request for any contrast, whose rows go under the name `rater`.

        `keys` are further fields of the rows' `Key`, such as `versus`. The group and the view are this case
        set's unless they are given. `Request` explains the other arguments.
        """
        key = Key(contrast.measure.name, rater, group=self.group, view=self.view)._replace(**keys)
        return Request(self, contrast, key, caveat, amend, always, labels)

    def request_one(self, measure: Measure, sample: Sample, **details: Any) -> Request:
        """Return a request for a measure of one sample. `details` are the keywords of `request`."""
        details.setdefault("rater", sample.rater.name)
        return self.request(Contrast(measure, ((sample, None),)), **details)
