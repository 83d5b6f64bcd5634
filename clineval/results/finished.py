"""Everything that a run found, in one object, and what the privacy gate makes of it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from clineval.core.options import Options
from clineval.results.doubts import Finding, FindingKind
from clineval.results.estimates import Estimate, Estimates
from clineval.results.keys import Group, RaterKey, Role, View, name_family_view
from clineval.results.lock import Lock, Selection
from clineval.results.metrics import (
    BCA_METHODS,
    GROUP_TEST,
    HEADLINES,
    MIN_VOTERS,
    WILSON_METHODS,
    Method,
    Metric,
    select_metric,
)
from clineval.results.reading import InputAccount, ReadScales
from clineval.results.summaries import Curves, Matrix, Size

Output = TypeVar("Output")

PRIVATE_OPTION = "(private)"  # the published value of an option that holds the user's text
PLACEHOLDER = re.compile(r"\(withheld \w+ \d+\)|\bRater \d+")
# Why text is withheld, for the two kinds that `init` and the page ask about.
RARE_CLASSES = "Rare labels that you have not declared"
UNDECLARED_RATERS = "Raters whom you have not declared as models"


class RaterFacts(NamedTuple):
    """What one rater gave in one cohort, and for how many cases.

    Attributes:
        name: A model's name, or a reader's number.
        role: Whether it is a model, a reader, a reader with aid, or the readers' vote.
        unaided: Of aided reads, the name of the same reader without aid.
        size: That of the cases that the rater had.
        abstains: Whether the rater left any case without a call.
        makes_calls: Whether the rater names classes, rather than giving scores alone.
        has_probabilities: Whether there are probabilities of the classes.
        has_one_vs_rest_scores: Whether those do not sum to 1.
        has_raw_scores: Whether there are scores that rank the cases, and are no probabilities.
        has_confidence_alone: Whether only the call has a probability.
        has_differential: Whether there is a ranked list of classes for a case.
        cuts_at_half: Whether there are two classes, and each call has a probability of at least 0.5.
        subgroups: The size of the rater's cases in each subgroup.
        runs: The same in each run.
        folds: The same in each fold.
    """

    name: str
    role: Role
    unaided: str | None
    size: Size
    abstains: bool
    makes_calls: bool
    has_probabilities: bool
    has_one_vs_rest_scores: bool
    has_raw_scores: bool
    has_confidence_alone: bool
    has_differential: bool
    cuts_at_half: bool
    subgroups: Mapping[Group, Size]
    runs: Mapping[Group, Size]
    folds: Mapping[Group, Size]


@dataclass(frozen=True, eq=False)
class Cohort:
    """Who and what was studied in one cohort. A study without cohorts is one cohort with no name.

    Attributes:
        group: The group in the keys of its results.
        entered: The size of all its cases.
        size: That of the cases with a reference diagnosis or, in an agreement study, of all.
        unscored: How many others there are of each kind.
        with_two_calls: The size of the cases that have two calls or more.
        read: That of the cases that any reader read, with or without aid.
        raters: Those who have a case here.
        models: The names of those that are compared and drawn, the leading one first.
        views: Those in which it has results.
        before_recalibration: The view with which the recalibrated results are compared.
        subgroups: The size of each subgroup, by column.
        is_tuning: Whether the choices were made on it, so that it is no test of them.
        is_test: Whether it is neither that, nor named as one for training.
        doctors: The size of the cases that each doctor saw, the one who referred most first.
    """

    group: Group
    entered: Size
    size: Size
    unscored: Mapping[View, int]
    with_two_calls: Size
    read: Size
    raters: tuple[RaterFacts, ...]
    models: tuple[str, ...]
    views: tuple[View, ...]
    before_recalibration: View
    subgroups: Mapping[str, Mapping[Group, Size]]
    is_tuning: bool
    is_test: bool
    doctors: Mapping[Group, Size]

    @property
    def name(self) -> str:
        """Its level of the cohort column, or "" in a study without cohorts."""
        return self.group.name

    def list_raters(self, role: Role) -> list[str]:
        """Return the names of the raters that have this role."""
        return [rater.name for rater in self.raters if rater.role == role]

    def get_rater(self, name: str) -> RaterFacts | None:
        """Return a rater's facts, or None for an average and for a rater without a case here."""
        return next((rater for rater in self.raters if rater.name == name), None)

    @property
    def readers(self) -> list[str]:
        """The names of the unaided readers."""
        return self.list_raters("reader")

    @property
    def models_with_calls(self) -> list[str]:
        """The names of the models that make calls, the leading one first."""
        callers = {rater.name for rater in self.raters if rater.makes_calls}
        return [name for name in self.models if name in callers]

    @property
    def leaders(self) -> list[str]:
        """The raters whom the report is about: the models or, with none, the readers' vote or each reader."""
        votes = self.list_raters("vote") if len(self.readers) >= MIN_VOTERS else []
        return list(self.models) or votes or self.readers

    @property
    def lead(self) -> str:
        """The first of the leaders, or "" if there is none."""
        return self.leaders[0] if self.leaders else ""

    @property
    def is_reported_as_average(self) -> bool:
        """Whether the report is about the average reader, as with many who give only scores and no vote."""
        return len(self.readers) >= MIN_VOTERS and self.leaders == self.readers


@dataclass(frozen=True, eq=False)
class FinishedResults:
    """All the results of a study. The report is made of these alone.

    Attributes:
        options: Those that were in force.
        reading: How the input was read.
        size: That of the whole study, with the cases that have no reference diagnosis.
        classes: Their names, in the order of display.
        hierarchy: Each family's classes, by the view of its level, from the finest level up.
        target_cohort: The cohort whose class mix is the target mix, if one is.
        cohorts: Who and what was studied in each.
        metrics: All that are declared, computed or not.
        estimates: Every number of results.csv.
        matrices: The confusion matrices.
        curves: The points that figures draw.
        outputs: The results of the questions' own types, which are looked up by type.
        findings: What the analyses concluded.
        selection: How the leading model was selected, if it was.
        lock: The choices that were made here or, with the option locked, earlier.
        scales: How the readers' confidence and time were recorded.
        aided_by: The model whose calls the aided readers saw, if that is known.
    """

    options: Options
    reading: InputAccount
    size: Size
    classes: tuple[str, ...]
    hierarchy: Mapping[View, Mapping[str, tuple[str, ...]]]
    target_cohort: str | None
    cohorts: tuple[Cohort, ...]
    metrics: tuple[Metric, ...]
    estimates: Estimates
    matrices: Mapping[RaterKey, Matrix]
    curves: Mapping[RaterKey, Curves]
    outputs: tuple[object, ...]
    findings: tuple[Finding, ...]
    selection: Selection | None
    lock: Lock | None
    scales: ReadScales
    aided_by: str | None

    @property
    def family_levels(self) -> int:
        """The number of levels of families. A lock brings its own, also to a study without any."""
        return max(len(self.hierarchy), len(self.lock.families) if self.lock else 0)

    @property
    def family_views(self) -> list[View]:
        """The view of each level of the families, with and without the locked choices."""
        levels = range(self.family_levels)
        return [name_family_view(level, locked=locked) for level in levels for locked in (False, True)]

    @property
    def has_patients(self) -> bool:
        """Whether the patients are known, and not merely taken to be as many as the cases."""
        is_named = bool(self.options.patient) or "patient" in self.reading.columns_used
        return is_named or self.size.patients < self.size.cases

    @property
    def is_locked(self) -> bool:
        """Whether there are results under the choices."""
        return any("locked" in cohort.views for cohort in self.cohorts)

    @property
    def has_reference(self) -> bool:
        """Whether there is a reference standard. Without one, the results are about agreement alone."""
        return bool(self.size.classes)

    def get_outputs(self, kind: type[Output]) -> list[Output]:
        """Return the results of this type that the analyses yielded, in their order."""
        return [output for output in self.outputs if isinstance(output, kind)]

    def get_output(self, kind: type[Output]) -> Output | None:
        """Return the result of a type that a study has at most once, or None."""
        return next(iter(self.get_outputs(kind)), None)

    def has_any(self, *metrics: str) -> bool:
        """Return whether any of these metrics has a value somewhere."""
        return not self.computed_metrics.isdisjoint(metrics)

    def get_metric(self, name: str, per_class: bool = False) -> Metric:
        """Return the metric of this name. `per_class` decides where two have it."""
        return select_metric(name, self.metrics, per_class)

    def get_findings(self, kind: FindingKind, cohort: Cohort | None = None) -> list[Finding]:
        """Return the findings of one kind, in one cohort or in all."""
        return [
            finding
            for finding in self.findings
            if finding.kind is kind and (cohort is None or finding.group.whole_cohort == cohort.group)
        ]

    def list_raters(self, role: Role) -> list[str]:
        """Return the names of the raters that have this role in any cohort."""
        return list(dict.fromkeys(name for cohort in self.cohorts for name in cohort.list_raters(role)))

    def get_cohort(self, group: Group) -> Cohort:
        """Return the cohort in which a group lies."""
        return next(cohort for cohort in self.cohorts if cohort.group == group.whole_cohort)

    @cached_property
    def computed_metrics(self) -> frozenset[str]:
        """The names of the metrics that have a value somewhere."""
        return frozenset(row.key.metric for row in self.estimates if row.is_defined)

    @cached_property
    def methods(self) -> frozenset[Method]:
        """The methods that made any interval or p value."""
        return frozenset(method for row in self.estimates for method in row.methods)

    @cached_property
    def has_exceptions_to_formulas(self) -> bool:
        """Whether a formula that `interval` asks for gave only some of the single results of a metric."""
        formulas = {*WILSON_METHODS, Method.DELONG, Method.LOG}
        if "standard" in self.options.interval:
            formulas.add(Method.DELTA)
        bootstraps = {*BCA_METHODS, Method.PERCENTILE, Method.REPAIRED}
        used = {
            (row.key.metric, row.methods[0])
            for row in self.estimates
            if row.methods and not row.is_difference
        }
        by_formula = {metric for metric, method in used if method in formulas}
        return any(method in bootstraps and metric in by_formula for metric, method in used)

    @cached_property
    def headlines(self) -> list[str]:
        """The computed metrics that can lead a table or a sentence, the primary one first."""
        others = [metric.name for metric in self.metrics if metric.can_lead]
        if len(self.classes) == 2 and "macro_auroc" in self.computed_metrics:
            others.remove("hand_till_auroc")  # the same number
        primary = self.options.primary_metric
        first = [primary]
        # A model that makes no calls must have a result among the first two, and the first if it leads.
        without_calls = [
            (cohort, rater) for cohort in self.cohorts for rater in cohort.raters if not rater.makes_calls
        ]
        if without_calls:
            leads = any(cohort.lead == rater.name for cohort, rater in without_calls)
            uses_scores = any(metric.name == primary and metric.needs == "scores" for metric in self.metrics)
            first.insert(0 if leads and not uses_scores else 1, "macro_auroc")
        names = dict.fromkeys([*first, *HEADLINES, *others])
        return [name for name in names if name and name in self.computed_metrics]

    @cached_property
    def compared_raters(self) -> frozenset[tuple[Group, str, str]]:
        """The group, the rater and the other rater of each comparison between raters."""
        keys = (row.key for row in self.estimates)
        return frozenset((key.group, key.rater, key.versus) for key in keys if key.versus)

    @cached_property
    def compared_groups(self) -> list[tuple[Group, Group]]:
        """The two groups of each difference between groups."""
        keys = (row.key for row in self.estimates)
        return list(dict.fromkeys((key.group, key.minus_group) for key in keys if key.minus_group))

    @cached_property
    def reader_groups(self) -> list[Group]:
        """The groups of readers that have results."""
        groups = dict.fromkeys(row.key.group for row in self.estimates if row.readers)
        return [group for group in groups if group.is_reader_group]

    @cached_property
    def group_tests(self) -> list[Estimate]:
        """The stratified tests between cohorts, and between the subgroups of each column."""
        return [row for row in self.estimates if row.key.metric == GROUP_TEST]


@dataclass(frozen=True, eq=False)
class PublishedResults(FinishedResults):
    """Results that may be sent. Only the gate makes them, and every file outside private/ is made of them."""


class Withheld(NamedTuple):
    """One text, or one set of results, that the privacy gate kept back."""

    text: str  # as it stands in the input
    placeholder: str  # what the files say instead; empty for results that are left out
    reason: str
    release_options: Mapping[str, Any]  # the options that would publish it


@dataclass(frozen=True)
class Disclosure:
    """The author's account of what the privacy gate decided. It is private, for it holds what was withheld.

    Attributes:
        published: The user's text that is in the files, under headings such as "Classes".
        withheld: What is not in them, and why.
        released: The texts of the option publish.
        unused: Those of them that were found nowhere.
    """

    published: Mapping[str, Sequence[str]]
    withheld: Sequence[Withheld]
    released: Sequence[str]
    unused: Sequence[str]


def is_fully_published(value: object) -> bool:
    """Return whether an option's value in record.json is all there. Folders of 0.1.0 may say "(withheld)"."""
    return value not in (PRIVATE_OPTION, "(withheld)") and not PLACEHOLDER.search(str(value))
