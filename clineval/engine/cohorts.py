"""The case sets on which the analyses work: each cohort, with its views and subgroups."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from clineval.core.cases import NO_TRUTH, UNKNOWN_TRUTH, Cases, Flags, Rater
from clineval.core.errors import InputError
from clineval.core.labels import find_label
from clineval.core.options import Options
from clineval.engine.case_set import CaseSet
from clineval.engine.raters import abstains, folds_of, usable
from clineval.engine.targets import to_be_judged
from clineval.inputs.names import is_for_training
from clineval.inputs.study import Study
from clineval.questions import load_questions
from clineval.results.counts import Size
from clineval.results.finished import Cohort, RaterFacts
from clineval.results.keys import REFERRED_BY, Group, Level, View, doctor_name
from clineval.results.lock import Lock, Recalibration, Selection

UNSCORED: dict[View, int] = {"no_reference": NO_TRUTH, "unknown": UNKNOWN_TRUTH}
# With more models than this, the rest are only ranked: the leading one alone is tuned, compared and drawn.
MAX_FEATURED_MODELS = 10
ByModel = Mapping[str, Recalibration]


@dataclass(frozen=True)
class Choices:
    selection: Selection | None = None
    # For the cohorts that test them. The lock holds the last, of the models that it has.
    recalibrations: Mapping[View, ByModel] = field(default_factory=dict)
    lock: Lock | None = None

    @property
    def lead(self) -> str | None:
        return self.lock.model if self.lock else None


@dataclass(frozen=True, eq=False)
class CohortCases:
    entered: Cases  # with those that have no reference diagnosis
    views: Mapping[View, CaseSet]
    before_recalibration: View
    subgroups: Mapping[str, list[CaseSet]]  # by column
    featured: tuple[str, ...]  # the models that are compared and drawn, the leading one first
    is_tuning: bool
    is_locked: bool  # it has results under the choices

    @property
    def main(self) -> CaseSet:
        return self.views[""]

    @property
    def group(self) -> Group:
        return self.main.group

    @property
    def is_test(self) -> bool:
        return not (self.is_tuning or is_for_training(self.group.name))

    @property
    def case_sets(self) -> list[CaseSet]:
        return [*self.views.values(), *(each for levels in self.subgroups.values() for each in levels)]

    @property
    def for_comparisons(self) -> list[CaseSet]:
        """The views in which raters are set against each other."""
        return [each for each in self.views.values() if not each.view or each.is_of_families]

    def models_in(self, case_set: CaseSet) -> list[Rater]:
        return [case_set.rater(name) for name in self.featured]

    def _facts(self, rater: Rater) -> RaterFacts:
        cases, held, cohort = self.main.cases, rater.probabilities, self.group.cohort
        has_probabilities = bool(usable(rater, "probabilities").any())
        subgroups = (each for levels in self.subgroups.values() for each in levels)
        return RaterFacts(
            rater.name,
            rater.role,
            rater.unaided,
            size_of(cases, rater.given),
            abstains=abstains(rater),
            makes_calls=rater.makes_calls,
            has_probabilities=has_probabilities,
            has_one_vs_rest_scores=held is not None and not (held.exclusive or held.are_scores),
            has_raw_scores=not has_probabilities and bool(usable(rater, "scores").any()),
            has_confidence_alone=not has_probabilities and bool(usable(rater, "top call").any()),
            has_differential=rater.ranked is not None,
            subgroups={
                each.group: size_of(each.cases, given)
                for each in subgroups
                if (given := each.rater(rater.name).given).any()
            },
            runs={Group(cohort, run.run): size_of(cases, run.given) for run in rater.runs},
            folds={Group(cohort, fold): size_of(cases, rows) for fold, rows in folds_of(rater).items()},
        )

    @cached_property
    def finished(self) -> Cohort:
        cases = self.main.cases
        raters = tuple(self._facts(rater) for rater in cases.raters if rater.given.any())
        calls = np.sum([each.calls >= 0 for each in cases.raters if each.role in ("model", "reader")], axis=0)
        unscored = self.entered.truth if cases.has_reference else self.entered.truth[:0]
        read = np.zeros(len(cases), dtype=bool)
        for reader in (*cases.select_raters("reader"), *cases.select_raters("aided")):
            read |= reader.given
        return Cohort(
            self.group,
            entered=size_of(self.entered),
            size=size_of(cases),
            unscored={kind: int((unscored == code).sum()) for kind, code in UNSCORED.items()},
            with_two_calls=size_of(cases, calls >= 2),
            read=size_of(cases, read),
            raters=raters,
            models=tuple(name for name in self.featured if self.main.rater(name).given.any()),
            views=(*self.views, "locked") if self.is_locked else tuple(self.views),
            before_recalibration=self.before_recalibration,
            subgroups={
                column: {each.group: size_of(each.cases) for each in levels}
                for column, levels in self.subgroups.items()
            },
            is_tuning=self.is_tuning,
            is_test=self.is_test,
            doctors={
                Group(self.group.cohort, level): size_of(self.entered, rows)
                for level, rows in doctors_of(self.entered).items()
            },
        )


def size_of(cases: Cases, rows: np.ndarray | slice = slice(None)) -> Size:
    truth = cases.truth[rows]
    sizes = np.bincount(truth[truth >= 0], minlength=len(cases.classes)).tolist()
    present = {name: size for name, size in zip(cases.classes, sizes, strict=True) if size}
    return Size(len(truth), int(np.count_nonzero(np.bincount(cases.patient[rows]))), present)


def levels_of(cases: Cases, column: str) -> dict[Level, Flags]:
    factor = cases.factors[column]
    return {
        Level(column, level): rows
        for index, level in enumerate(factor.levels)
        if (rows := factor.codes == index).any()
    }


def rows_of(cases: Cases, group: Group | None) -> Flags:
    """Flag the cases of a cohort or subgroup. A run or a group of readers has those of its cohort."""
    rows = np.full(len(cases), group is not None)
    for level in filter(None, group or ()):
        if (factor := cases.factors.get(level.column)) and level.value in factor.levels:
            rows &= factor.codes == factor.levels.index(level.value)
    return rows


def doctors_of(cases: Cases) -> dict[Level, Flags]:
    """The cases that each saw."""
    if cases.doctor is None:
        return {}
    places = np.unique(cases.doctor[cases.doctor >= 0]).tolist()
    return {Level(REFERRED_BY, doctor_name(place)): cases.doctor == place for place in places}


def with_sampled_mix(case_set: CaseSet) -> CaseSet:
    """A study that fixes its class counts does not fix how they fall into subgroups."""
    return replace(case_set, scheme=replace(case_set.scheme, fixed_mix=False))


def scored_cases(case_set: CaseSet) -> CaseSet:
    """Those with a reference diagnosis."""
    cases = case_set.cases
    return replace(case_set, cases=cases if (cases.truth >= 0).all() else cases.take(cases.truth >= 0))


def _subgroups(main: CaseSet, column: str) -> list[CaseSet]:
    return [
        replace(with_sampled_mix(main), cases=main.cases.take(rows), group=Group(main.group.cohort, level))
        for level, rows in levels_of(main.cases, column).items()
    ]


def _entered(whole: CaseSet, column: str | None) -> Iterator[CaseSet]:
    if column is None:
        yield whole
        return
    for level, rows in levels_of(whole.cases, column).items():
        yield replace(whole, cases=whole.cases.take(rows), group=Group(level))


def check_cohorts(whole: CaseSet, study: Study) -> None:
    for each in _entered(whole, study.cohort) if study.cases.has_reference else ():
        if not each.cases.has_reference:
            raise InputError(
                f"No case of {each.group} has a reference diagnosis. Leave that cohort out with where.",
                option="where",
                column=study.cohort,
            )


def cohorts_of(
    whole: CaseSet, study: Study, options: Options, choices: Choices, only: Collection[Group] | None = None
) -> list[CohortCases]:
    """Return each cohort with its views and subgroups, or only those named."""
    has_reference, cohorts = study.cases.has_reference, []
    parts = list(_entered(whole, study.cohort))
    # A recalibration that is cross-fitted leaves a lone cohort a fair test.
    spoils = len(parts) > 1 or options.aim or options.select_by or study.lock
    for entered in (each for each in parts if only is None or each.group in only):
        main = scored_cases(entered) if has_reference else entered
        names = [model.name for model in entered.cases.select_raters("model") if model.given.any()]
        views = _build_views(main, study, options, choices)
        cohorts.append(
            CohortCases(
                entered.cases,
                views.by_name,
                views.where_used.view,
                {column: _subgroups(main, column) for column in study.by},
                featured(names, choices.lead, study, options),
                is_tuning=bool(spoils and study.tuning and study.tuning.cohort == main.group.name),
                is_locked=bool(
                    choices.lock and (len(parts) > 1 or options.aim or options.locked or options.tune_on)
                ),
            )
        )
    return cohorts


def featured(models: Sequence[str], lead: str | None, study: Study, options: Options) -> tuple[str, ...]:
    """The leading model first. Among very many, it has only those beside it that a pass mark names."""
    ordered = sorted(models, key=lambda name: name != lead)
    if len(models) <= MAX_FEATURED_MODELS or not study.cases.has_reference:
        return tuple(ordered)
    named = {find_label(each.versus, ordered) for each in to_be_judged(study, options) if each.versus}
    return tuple(name for place, name in enumerate(ordered) if not place or place in named)


@dataclass(frozen=True, eq=False)
class CohortViews:
    """One cohort's views so far, and all that a question needs to build a further one."""

    study: Study
    options: Options
    choices: Choices
    by_name: dict[View, CaseSet]

    @property
    def main(self) -> CaseSet:
        """The cases with a reference diagnosis, as they are."""
        return self.by_name[""]

    @property
    def where_used(self) -> CaseSet:
        """The view from which recalibration starts: that of the target mix, if it may be used."""
        target, tuning, mix = self.by_name.get("target"), self.study.tuning, self.study.target_mix
        # The mix of a cohort that tests the choices must have no part in them.
        is_mix_of_a_test = tuning and isinstance(mix, str) and mix != tuning.cohort
        if target is None or is_mix_of_a_test or target.lacking(target.cases.truth >= 0):
            return self.main
        return target


ViewBuilder = Callable[[CohortViews], Iterable[CaseSet | None]]  # None for a view that has no rater
Chooser = Callable[[CaseSet, Study, Options, Callable[[float], None], bool], Choices]


def _build_views(main: CaseSet, study: Study, options: Options, choices: Choices) -> CohortViews:
    views = CohortViews(study, options, choices, {"": main})
    if not study.cases.has_reference:
        return views
    for question in load_questions():
        if question.build_views:
            built = [case_set for case_set in question.build_views(views) if case_set]
            views.by_name.update({case_set.view: case_set for case_set in built})
    return views
