"""The case sets on which the analyses work: each cohort, with its views and subgroups."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from clineval.analyses import recalibration, views
from clineval.analyses.case_set import CaseSet
from clineval.analyses.choosing import Choices, featured, fitted_view, prior_corrections
from clineval.analyses.raters import abstains, folds_of, usable
from clineval.errors import InputError
from clineval.inputs.cases import NO_TRUTH, UNKNOWN_TRUTH, Cases, Flags, Floats, Rater
from clineval.inputs.cohort_names import is_for_training
from clineval.inputs.study import Study
from clineval.options import Options
from clineval.results.counts import Size
from clineval.results.finished import Cohort, RaterFacts
from clineval.results.keys import REFERRED_BY, Group, Level, View, doctor_name, family_view

UNSCORED: dict[View, int] = {"no_reference": NO_TRUTH, "unknown": UNKNOWN_TRUTH}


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
        for reader in (*cases.with_role("reader"), *cases.with_role("aided")):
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


def _target_shares(study: Study, cohort: str) -> Floats | None:
    if not isinstance(study.target_mix, str):
        return study.target_mix
    if cohort == study.target_mix or study.cohort is None:
        return None
    rows = levels_of(study.cases, study.cohort)[Level(study.cohort, study.target_mix)]
    sizes = study.cases.take(rows).class_sizes
    return sizes / sizes.sum()


def _recalibrated(
    where_used: CaseSet, study: Study, options: Options, choices: Choices
) -> Iterator[CaseSet | None]:
    """A cohort that tests the choices takes the tuning cohort's recalibrations. Any other makes its own."""
    least = choices.lock.min_confidence if choices.lock else options.min_confidence
    if study.lock or (study.tuning and study.tuning.cohort != where_used.group.name):
        for view, by in choices.recalibrations.items():
            yield recalibration.under(where_used, view, by, least, as_tuned=True)
        return
    if study.training_mix is not None:
        by = prior_corrections(where_used, study, options)
        yield recalibration.under(where_used, "recalibrated", by, least, as_tuned=False)
    if options.recalibrate:
        yield recalibration.refitted(where_used, fitted_view(study), least)


def _views(
    main: CaseSet, study: Study, options: Options, choices: Choices
) -> tuple[dict[View, CaseSet], View]:
    """Each view of a cohort, and the one from which any recalibration starts."""
    found, where_used = [main, views.of_ensembles(main)], main
    if (shares := _target_shares(study, main.group.name)) is not None:
        found.append(target := views.under_target_mix(main, shares))
        # The mix of a cohort that tests the choices must have no part in them.
        is_of_a_test = (
            study.tuning and isinstance(study.target_mix, str) and study.target_mix != study.tuning.cohort
        )
        where_used = main if is_of_a_test or target.lacking(target.cases.truth >= 0) else target
    found += _recalibrated(where_used, study, options, choices)
    found += (views.in_families(main, each, family_view(level)) for level, each in enumerate(study.hierarchy))
    if study.costs is not None:
        found.append(views.with_cheapest_calls(main, study.costs))
    return {each.view: each for each in found if each}, where_used.view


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
        names = [model.name for model in entered.cases.with_role("model") if model.given.any()]
        by_view, where_used = (
            _views(main, study, options, choices) if has_reference else ({main.view: main}, main.view)
        )
        cohorts.append(
            CohortCases(
                entered.cases,
                by_view,
                where_used,
                {column: _subgroups(main, column) for column in study.by},
                featured(names, choices.lead, study, options),
                is_tuning=bool(spoils and study.tuning and study.tuning.cohort == main.group.name),
                is_locked=bool(
                    choices.lock and (len(parts) > 1 or options.aim or options.locked or options.tune_on)
                ),
            )
        )
    return cohorts
