"""Everything that a run found, in one object."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

from clineval.core.options import Options
from clineval.results.counts import Matrix, Size
from clineval.results.curves import Curves
from clineval.results.estimates import Estimate, Estimates
from clineval.results.findings import Finding, FindingKind
from clineval.results.keys import Group, Place, Role, View, family_view
from clineval.results.lock import Lock, Selection
from clineval.results.methods import MIN_VOTERS, Method
from clineval.results.metrics import GROUP_TEST, HEADLINES, Metric, metric_named
from clineval.results.readers import ReadScales
from clineval.results.reading import Reading

Output = TypeVar("Output")


class RaterFacts(NamedTuple):
    name: str
    role: Role
    unaided: str | None  # for aided reads, the same reader without aid
    size: Size  # of the cases that the rater had
    abstains: bool
    makes_calls: bool
    has_probabilities: bool
    has_one_vs_rest_scores: bool  # probabilities that do not sum to 1
    has_raw_scores: bool  # which rank the cases, and are no probabilities
    has_confidence_alone: bool
    has_differential: bool
    # The rater's cases in each:
    subgroups: Mapping[Group, Size]
    runs: Mapping[Group, Size]
    folds: Mapping[Group, Size]


@dataclass(frozen=True, eq=False)
class Cohort:
    """Who and what was studied in one cohort. A study without cohorts is one cohort with no name."""

    group: Group
    entered: Size  # all its cases
    size: Size  # those with a reference diagnosis; in an agreement study, all
    unscored: Mapping[View, int]  # the others, by their kind
    with_two_calls: Size
    read: Size  # those that any reader read, with or without aid
    raters: tuple[RaterFacts, ...]  # those who have a case here
    models: tuple[str, ...]  # those that are compared and drawn, the leading one first
    views: tuple[View, ...]
    before_recalibration: View
    subgroups: Mapping[str, Mapping[Group, Size]]  # by column
    is_tuning: bool  # the choices were made on it, so it is no test of them
    is_test: bool  # neither that, nor named as one for training
    doctors: Mapping[Group, Size]  # the cases that each saw, the doctor who referred most first

    @property
    def name(self) -> str:
        return self.group.name

    def with_role(self, role: Role) -> list[str]:
        return [rater.name for rater in self.raters if rater.role == role]

    def rater(self, name: str) -> RaterFacts | None:
        return next((rater for rater in self.raters if rater.name == name), None)

    @property
    def readers(self) -> list[str]:
        return self.with_role("reader")

    @property
    def models_with_calls(self) -> list[str]:
        return [name for name in self.models if (facts := self.rater(name)) and facts.makes_calls]

    @property
    def leaders(self) -> list[str]:
        """Whose calls the report is about: the models or, with none, the readers' vote or each reader."""
        votes = self.with_role("vote") if len(self.readers) >= MIN_VOTERS else []
        return list(self.models) or votes or self.readers

    @property
    def is_told_by_its_average(self) -> bool:
        """Of many readers who give only scores, none is singled out, and they have no vote."""
        return len(self.readers) >= MIN_VOTERS and self.leaders == self.readers

    @property
    def lead(self) -> str:
        return self.leaders[0] if self.leaders else ""


@dataclass(frozen=True, eq=False)
class FinishedResults:
    options: Options
    reading: Reading
    size: Size  # of the whole study, with the cases that have no reference diagnosis
    classes: tuple[str, ...]  # in the order of display
    hierarchy: Mapping[View, Mapping[str, tuple[str, ...]]]  # each family's classes, from the finest level up
    target_cohort: str | None  # where the target mix is a cohort's
    cohorts: tuple[Cohort, ...]
    metrics: tuple[Metric, ...]  # all that are declared, computed or not
    estimates: Estimates
    matrices: Mapping[Place, Matrix]
    curves: Mapping[Place, Curves]
    outputs: tuple[object, ...]  # results of the questions' own types; see `all_of` and `one_of`
    findings: tuple[Finding, ...]
    selection: Selection | None
    lock: Lock | None  # made here or, with the option locked, earlier
    scales: ReadScales
    aided_by: str | None  # the model whose calls the aided readers saw, if that is known

    @property
    def family_levels(self) -> int:
        """A lock brings its own families, also to a study without any."""
        return max(len(self.hierarchy), len(self.lock.families) if self.lock else 0)

    @property
    def has_patients(self) -> bool:
        """Whether the patients are known, and not merely taken to be as many as the cases."""
        is_named = self.options.patient or "patient" in self.reading.columns_used
        return bool(is_named) or self.size.patients < self.size.cases

    @property
    def is_locked(self) -> bool:
        """Whether there are results under the choices."""
        return any("locked" in cohort.views for cohort in self.cohorts)

    @property
    def family_views(self) -> list[View]:
        """The view of each level of the families, with and without the locked choices."""
        levels = range(self.family_levels)
        return [family_view(level, locked=locked) for level in levels for locked in (False, True)]

    @property
    def has_reference(self) -> bool:
        """Without a reference standard the results are about agreement alone."""
        return bool(self.size.classes)

    def all_of(self, kind: type[Output]) -> list[Output]:
        """Return the results of this type that the analyses yielded, in their order."""
        return [output for output in self.outputs if isinstance(output, kind)]

    def one_of(self, kind: type[Output]) -> Output | None:
        """Return the result of a type that a study has at most once, or None."""
        return next(iter(self.all_of(kind)), None)

    def has_any(self, *metrics: str) -> bool:
        """Return whether any of these metrics has a value somewhere."""
        return not self.computed.isdisjoint(metrics)

    def metric(self, name: str, per_class: bool = False) -> Metric:
        return metric_named(name, self.metrics, per_class)

    def found(self, kind: FindingKind, cohort: Cohort | None = None) -> list[Finding]:
        return [
            each
            for each in self.findings
            if each.kind is kind and (cohort is None or each.group.whole_cohort == cohort.group)
        ]

    def with_role(self, role: Role) -> list[str]:
        return list(dict.fromkeys(name for cohort in self.cohorts for name in cohort.with_role(role)))

    def cohort_of(self, group: Group) -> Cohort:
        return next(cohort for cohort in self.cohorts if cohort.group == group.whole_cohort)

    @cached_property
    def computed(self) -> frozenset[str]:
        """The metrics that have a value somewhere."""
        return frozenset(row.key.metric for row in self.estimates if row.defined)

    @cached_property
    def methods(self) -> frozenset[Method]:
        """All that made an interval or a p value."""
        return frozenset(method for row in self.estimates for method in row.methods)

    @cached_property
    def headlines(self) -> list[str]:
        """The computed metrics that can lead a table or a sentence, the primary one first."""
        others = [metric.name for metric in self.metrics if metric.can_lead]
        if len(self.classes) == 2 and "macro_auroc" in self.computed:
            others.remove("hand_till_auroc")  # the same number
        first = [self.options.primary_metric]
        # A model that makes no calls must have a result among the first two, and the first if it leads.
        if uncalled := [(each, r.name) for each in self.cohorts for r in each.raters if not r.makes_calls]:
            leads = any(cohort.lead == name for cohort, name in uncalled)
            is_of_scores = any(each.name == first[0] and each.needs == "scores" for each in self.metrics)
            first.insert(0 if leads and not is_of_scores else 1, "macro_auroc")
        names = dict.fromkeys([*first, *HEADLINES, *others])
        return [name for name in names if name and name in self.computed]

    @cached_property
    def compared_raters(self) -> frozenset[tuple[Group, str, str]]:
        """Each group, rater and the rater set against them."""
        keys = (row.key for row in self.estimates)
        return frozenset((key.group, key.rater, key.versus) for key in keys if key.versus)

    @cached_property
    def reader_groups(self) -> list[Group]:
        """Those that have results."""
        groups = dict.fromkeys(row.key.group for row in self.estimates if row.readers)
        return [group for group in groups if group.is_of_readers]

    @cached_property
    def group_tests(self) -> list[Estimate]:
        """The stratified tests between cohorts, and between the subgroups of each column."""
        return [row for row in self.estimates if row.key.metric == GROUP_TEST]

    @cached_property
    def compared_groups(self) -> list[tuple[Group, Group]]:
        keys = (row.key for row in self.estimates)
        return list(dict.fromkeys((key.group, key.minus_group) for key in keys if key.minus_group))
