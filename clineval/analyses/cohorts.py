"""The case sets on which the analyses work: each cohort, with its views and subgroups."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from clineval.analyses import recalibration, views
from clineval.analyses.case_set import CaseSet
from clineval.analyses.raters import abstains, folds_of, usable
from clineval.analyses.winner import select
from clineval.errors import InputError
from clineval.inputs.cases import NO_TRUTH, UNKNOWN_TRUTH, Cases, Flags, Floats, Rater
from clineval.inputs.study import Study
from clineval.options import Options
from clineval.results.counts import Size
from clineval.results.findings import Selection
from clineval.results.finished import Cohort, RaterFacts
from clineval.results.keys import Group, Level, View

# With more models than this the report gives a ranking, and only the leading one is compared and drawn.
MAX_FEATURED_MODELS = 10
UNSCORED: dict[View, int] = {"no_reference": NO_TRUTH, "unknown": UNKNOWN_TRUTH}
_TEST_COHORTS = ("test", "external", "holdout", "hold-out", "held-out")


@dataclass(frozen=True, eq=False)
class CohortCases:
    entered: Cases  # with those that have no reference diagnosis
    views: Mapping[View, CaseSet]
    before_recalibration: View
    subgroups: Mapping[str, list[CaseSet]]  # by column
    featured: tuple[str, ...]  # the models that are compared and drawn, the leading one first
    selection: Selection | None  # if the winner was chosen here

    @property
    def main(self) -> CaseSet:
        return self.views[""]

    @property
    def group(self) -> Group:
        return self.main.group

    @property
    def case_sets(self) -> list[CaseSet]:
        return [*self.views.values(), *(each for levels in self.subgroups.values() for each in levels)]

    @property
    def for_comparisons(self) -> list[CaseSet]:
        """The views in which raters are set against each other."""
        return [each for each in self.views.values() if each.view in ("", "families")]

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
        return Cohort(
            self.group,
            entered=size_of(self.entered),
            size=size_of(cases),
            unscored={kind: int((unscored == code).sum()) for kind, code in UNSCORED.items()},
            with_two_calls=size_of(cases, calls >= 2),
            raters=raters,
            models=tuple(name for name in self.featured if self.main.rater(name).given.any()),
            views=tuple(self.views),
            before_recalibration=self.before_recalibration,
            subgroups={
                column: {each.group: size_of(each.cases) for each in levels}
                for column, levels in self.subgroups.items()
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


def _views(main: CaseSet, study: Study, options: Options) -> tuple[dict[View, CaseSet], View]:
    """Each view of a cohort, and the one from which any recalibration starts."""
    found, where_used = [main], main
    if ensembles := views.of_ensembles(main):
        found.append(ensembles)
    if (shares := _target_shares(study, main.group.name)) is not None:
        found.append(target := views.under_target_mix(main, shares))
        where_used = main if target.lacking(target.cases.truth >= 0) else target
    if study.training_mix is not None:
        balanced = options.training_mix == "balanced"
        found.append(
            recalibration.prior_corrected(where_used, study.training_mix, balanced, options.min_confidence)
        )
    if options.recalibrate:
        name: View = "recalibrated" if study.training_mix is None else "refitted"
        found.append(recalibration.refitted(where_used, name, options.min_confidence))
    if study.families is not None:
        found.append(views.in_families(main, study.families))
    if study.costs is not None and (cheapest := views.with_cheapest_calls(main, study.costs)):
        found.append(cheapest)
    return {each.view: each for each in found}, where_used.view


def _entered(whole: CaseSet, column: str | None) -> Iterator[CaseSet]:
    if column is None:
        yield whole
        return
    for level, rows in levels_of(whole.cases, column).items():
        yield replace(whole, cases=whole.cases.take(rows), group=Group(level))


def cohorts_of(
    whole: CaseSet, study: Study, options: Options, progress: Callable[[float], None]
) -> list[CohortCases]:
    has_reference = study.cases.has_reference
    mains = {each: scored_cases(each) if has_reference else each for each in _entered(whole, study.cohort)}
    for main in mains.values():
        if not len(main.cases):
            raise InputError(
                f"No case of {main.group} has a reference diagnosis. Leave that cohort out with where.",
                option="where",
                column=study.cohort,
            )
    # A winner is chosen in one cohort alone, so that the others stay independent tests of it.
    chosen_in = min(mains.values(), key=lambda main: main.group.name.lower().startswith(_TEST_COHORTS))
    selection = (
        select(chosen_in, options.select_by, progress) if options.select_by and has_reference else None
    )
    winner = selection.apparent.key.rater if selection else None

    cohorts = []
    for entered, main in mains.items():
        names = [model.name for model in entered.cases.with_role("model") if model.given.any()]
        models = tuple(sorted(names, key=lambda name: name != winner))
        by_view, where_used = (
            _views(main, study, options) if has_reference else ({main.view: main}, main.view)
        )
        cohorts.append(
            CohortCases(
                entered.cases,
                by_view,
                where_used,
                {column: _subgroups(main, column) for column in study.by},
                models[:1] if has_reference and len(models) > MAX_FEATURED_MODELS else models,
                selection if main is chosen_in else None,
            )
        )
    return cohorts
