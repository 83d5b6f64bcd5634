"""Split the study into cohorts, each with a case set for each of its views and subgroups."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

import numpy as np

from clineval.core.cases import NO_TRUTH, UNKNOWN_TRUTH, Cases, Flags, Rater, count_codes, count_distinct
from clineval.core.errors import InputError
from clineval.core.labels import find_label
from clineval.core.options import Options
from clineval.engine.case_set import CaseSet
from clineval.engine.raters import flag_usable, has_abstentions, split_by_fold
from clineval.engine.targets import list_targets
from clineval.inputs.names import is_for_training
from clineval.inputs.study import Study
from clineval.questions import load_questions
from clineval.results.finished import Cohort, RaterFacts
from clineval.results.keys import REFERRED_BY, Group, Level, View, name_doctor
from clineval.results.lock import Lock, Recalibration, Selection
from clineval.results.summaries import Size

# The two kinds of case that cannot be scored: the view of each, and its code in `Cases.truth`.
UNSCORED_CODES: dict[View, int] = {"no_reference": NO_TRUTH, "unknown": UNKNOWN_TRUTH}
# With more models than this, the rest are only ranked: the leading one alone is tuned, compared and drawn.
MAX_FEATURED_MODELS = 10
RecalibrationByModel = Mapping[str, Recalibration]


@dataclass(frozen=True)
class Choices:
    """What was chosen on the tuning cohort, or read from a lock. It is empty in a study with neither.

    Attributes:
        selection: How the leading model was selected among several, if it was.
        recalibrations: For each recalibrated view, what to apply in the cohorts that test it. The lock
            holds the last of them, for the models that it has.
        lock: The choices as `locked.toml` keeps them.
    """

    selection: Selection | None = None
    recalibrations: Mapping[View, RecalibrationByModel] = field(default_factory=dict)
    lock: Lock | None = None

    @property
    def lead(self) -> str | None:
        """The name of the model that the lock makes the leading one."""
        return self.lock.model if self.lock else None


@dataclass(frozen=True, eq=False)
class CohortCases:
    """One cohort on the analysis side: a case set for each of its views and subgroups.

    Most analyses need only `main`, or loop over `case_sets`. The report side gets its `summary` instead.

    Attributes:
        entered: All its cases, including those that have no reference diagnosis.
        views: The whole cohort in each view, by the view's name. The main view comes first.
        before_recalibration: The view from which recalibration starts.
        subgroups: For each column of the `by` option, a case set for each level, in the main view.
        featured_models: The names of the models that are compared and drawn, the leading one first.
        is_tuning: Whether the choices were made on it, so that it is no test of them.
        is_locked: Whether it also has results under the choices, in the view "locked".
    """

    entered: Cases
    views: Mapping[View, CaseSet]
    before_recalibration: View
    subgroups: Mapping[str, list[CaseSet]]
    featured_models: tuple[str, ...]
    is_tuning: bool
    is_locked: bool

    @property
    def main(self) -> CaseSet:
        """The cases that have a reference diagnosis, as they are. In an agreement study, all the cases."""
        return self.views[""]

    @property
    def group(self) -> Group:
        """The cohort, as the keys of its rows name it."""
        return self.main.group

    @property
    def is_test(self) -> bool:
        """Whether it is neither the tuning cohort nor named as one for training."""
        return not (self.is_tuning or is_for_training(self.group.name))

    @property
    def case_sets(self) -> list[CaseSet]:
        """Every view, and then every subgroup."""
        return [*self.views.values(), *chain(*self.subgroups.values())]

    @property
    def comparison_views(self) -> list[CaseSet]:
        """The views in which raters are compared with each other: the main one, and those of families."""
        return [case_set for case_set in self.views.values() if not case_set.view or case_set.is_of_families]

    def get_models(self, case_set: CaseSet) -> list[Rater]:
        """Return the featured models as one of its case sets has them, the leading one first."""
        return [case_set.get_rater(name) for name in self.featured_models]

    def _summarise_rater(self, rater: Rater) -> RaterFacts:
        cases, cohort = self.main.cases, self.group.cohort
        scores = rater.probabilities
        has_probabilities = bool(flag_usable(rater, "probabilities").any())
        subgroups = {}
        for subgroup in chain(*self.subgroups.values()):
            given = subgroup.get_rater(rater.name).given
            if given.any():
                subgroups[subgroup.group] = count_cases(subgroup.cases, given)
        return RaterFacts(
            rater.name,
            rater.role,
            rater.unaided,
            count_cases(cases, rater.given),
            abstains=has_abstentions(rater),
            makes_calls=rater.makes_calls,
            has_probabilities=has_probabilities,
            has_one_vs_rest_scores=scores is not None and not (scores.exclusive or scores.are_scores),
            has_raw_scores=not has_probabilities and bool(flag_usable(rater, "scores").any()),
            has_confidence_alone=not has_probabilities and bool(flag_usable(rater, "top call").any()),
            has_differential=rater.ranked is not None,
            cuts_at_half=has_probabilities
            and len(cases.classes) == 2
            and all(map(_cuts_at_half, rater.runs or [rater])),
            subgroups=subgroups,
            runs={Group(cohort, run.run): count_cases(cases, run.given) for run in rater.runs},
            folds={
                Group(cohort, fold): count_cases(cases, mask) for fold, mask in split_by_fold(rater).items()
            },
        )

    @cached_property
    def summary(self) -> Cohort:
        """Its sizes and the facts about its raters, with no case in them."""
        cases = self.main.cases
        callers = (*cases.select_raters("model"), *cases.select_raters("reader"))
        n_calls = np.sum([rater.calls >= 0 for rater in callers], axis=0)
        truth = self.entered.truth if cases.has_reference else self.entered.truth[:0]
        is_read = np.zeros(len(cases), dtype=bool)
        for reader in (*cases.select_raters("reader"), *cases.select_raters("aided")):
            is_read |= reader.given
        return Cohort(
            self.group,
            entered=count_cases(self.entered),
            size=count_cases(cases),
            unscored={view: int((truth == code).sum()) for view, code in UNSCORED_CODES.items()},
            with_two_calls=count_cases(cases, n_calls >= 2),
            read=count_cases(cases, is_read),
            raters=tuple(self._summarise_rater(rater) for rater in cases.raters if rater.given.any()),
            models=tuple(name for name in self.featured_models if self.main.get_rater(name).given.any()),
            views=(*self.views, "locked") if self.is_locked else tuple(self.views),
            before_recalibration=self.before_recalibration,
            subgroups={
                column: {subgroup.group: count_cases(subgroup.cases) for subgroup in subgroups}
                for column, subgroups in self.subgroups.items()
            },
            is_tuning=self.is_tuning,
            is_test=self.is_test,
            doctors={
                Group(self.group.cohort, doctor): count_cases(self.entered, mask)
                for doctor, mask in split_by_doctor(self.entered).items()
            },
        )


@dataclass(frozen=True, eq=False)
class CohortViews:
    """The argument of a question's `build_views`: one cohort's views so far, and what a new one needs."""

    study: Study
    options: Options
    choices: Choices
    by_name: dict[View, CaseSet]

    @property
    def main(self) -> CaseSet:
        """The cases that have a reference diagnosis, as they are."""
        return self.by_name[""]

    @property
    def recalibration_base(self) -> CaseSet:
        """The view from which recalibration starts: that of the target mix, if it may be used."""
        target = self.by_name.get("target")
        tuning, mix = self.study.tuning, self.study.target_mix
        # The mix of a cohort that tests the choices must have no part in them.
        is_mix_of_a_test = tuning and isinstance(mix, str) and mix != tuning.cohort
        if target is None or is_mix_of_a_test or target.find_missing_classes(target.cases.truth >= 0):
            return self.main
        return target


ViewBuilder = Callable[[CohortViews], Iterable[CaseSet | None]]  # None for a view that has no rater
# It takes all the cases, the study, the options, a progress callback and `judge_winner` of `build_context`.
Chooser = Callable[[CaseSet, Study, Options, Callable[[float], None], bool], Choices]


def count_cases(cases: Cases, rows: np.ndarray | slice = slice(None)) -> Size:
    """Return the number of cases, of patients, and of each class present, among these rows or all."""
    truth = cases.truth[rows]
    sizes = count_codes(truth, len(cases.classes)).tolist()
    present = {name: size for name, size in zip(cases.classes, sizes, strict=True) if size}
    return Size(len(truth), count_distinct(cases.patient[rows]), present)


def split_by_level(cases: Cases, column: str) -> dict[Level, Flags]:
    """Return a mask for each level of a column that has any case."""
    factor = cases.factors[column]
    masks = {Level(column, level): factor.codes == code for code, level in enumerate(factor.levels)}
    return {level: mask for level, mask in masks.items() if mask.any()}


def split_by_doctor(cases: Cases) -> dict[Level, Flags]:
    """Return a mask of the cases that each referring doctor saw."""
    if cases.doctor is None:
        return {}
    codes = np.unique(cases.doctor[cases.doctor >= 0]).tolist()
    return {Level(REFERRED_BY, name_doctor(code)): cases.doctor == code for code in codes}


def flag_group(cases: Cases, group: Group | None) -> Flags:
    """Return a mask of a cohort's or subgroup's cases.

    A run or a group of readers has those of its cohort. None has no case.
    """
    if group is None:
        return np.zeros(len(cases), dtype=bool)
    mask = np.ones(len(cases), dtype=bool)
    for level in filter(None, group):
        factor = cases.factors.get(level.column)
        if factor and level.value in factor.levels:
            mask &= factor.codes == factor.levels.index(level.value)
    return mask


def unfix_class_mix(case_set: CaseSet) -> CaseSet:
    """Return the case set with class counts that vary between resamples.

    A study that fixes its class counts does not fix how they fall into subgroups.
    """
    return replace(case_set, scheme=replace(case_set.scheme, fixed_mix=False))


def drop_unscored(case_set: CaseSet) -> CaseSet:
    """Return the case set without the cases that have no reference diagnosis."""
    cases = case_set.cases
    return replace(case_set, cases=cases if (cases.truth >= 0).all() else cases.take(cases.truth >= 0))


def _split_subgroups(main: CaseSet, column: str) -> list[CaseSet]:
    return [
        replace(unfix_class_mix(main), cases=main.cases.take(mask), group=Group(main.group.cohort, level))
        for level, mask in split_by_level(main.cases, column).items()
    ]


def _split_cohorts(all_cases: CaseSet, column: str | None) -> list[CaseSet]:
    if column is None:
        return [all_cases]
    return [
        replace(all_cases, cases=all_cases.cases.take(mask), group=Group(level))
        for level, mask in split_by_level(all_cases.cases, column).items()
    ]


def check_cohorts(study: Study) -> None:
    """Raise if the study has a reference standard, but one of its cohorts has no reference diagnosis."""
    if study.cohort is None or not study.cases.has_reference:
        return
    for level, mask in split_by_level(study.cases, study.cohort).items():
        if not (study.cases.truth[mask] >= 0).any():
            raise InputError(
                f"No case of {Group(level)} has a reference diagnosis. Leave that cohort out with where.",
                option="where",
                column=study.cohort,
            )


def build_cohorts(
    all_cases: CaseSet,
    study: Study,
    options: Options,
    choices: Choices,
    only: Collection[Group] | None = None,
) -> list[CohortCases]:
    """Return every cohort with its views and subgroups, or just those in `only`."""
    parts = _split_cohorts(all_cases, study.cohort)
    # A recalibration that is cross-fitted leaves a lone cohort a fair test.
    is_tuning_biased = len(parts) > 1 or options.aim or options.select_by or study.lock
    is_locked = bool(choices.lock and (len(parts) > 1 or options.aim or options.locked or options.tune_on))
    cohorts = []
    for entered in parts:
        if only is not None and entered.group not in only:
            continue
        main = drop_unscored(entered) if study.cases.has_reference else entered
        models = [model.name for model in entered.cases.select_raters("model") if model.given.any()]
        views = _build_views(main, study, options, choices)
        cohorts.append(
            CohortCases(
                entered.cases,
                views.by_name,
                views.recalibration_base.view,
                {column: _split_subgroups(main, column) for column in study.by},
                select_featured_models(models, choices.lead, study, options),
                is_tuning=bool(is_tuning_biased and study.tuning and study.tuning.cohort == main.group.name),
                is_locked=is_locked,
            )
        )
    return cohorts


def select_featured_models(
    models: Sequence[str], lead: str | None, study: Study, options: Options
) -> tuple[str, ...]:
    """Return the models to compare and draw, the leading one first.

    Of very many, only the leading one is kept, and any that a claim or a pass mark compares with.
    """
    ordered = sorted(models, key=lambda name: name != lead)
    if len(models) <= MAX_FEATURED_MODELS or not study.cases.has_reference:
        return tuple(ordered)
    compared = {
        find_label(target.versus, ordered) for target in list_targets(study, options) if target.versus
    }
    return tuple(name for index, name in enumerate(ordered) if index == 0 or index in compared)


def _build_views(main: CaseSet, study: Study, options: Options, choices: Choices) -> CohortViews:
    """Let each question add its views in turn, so that it can build on those of the questions before it."""
    views = CohortViews(study, options, choices, {"": main})
    if not study.cases.has_reference:
        return views
    for question in load_questions():
        if question.build_views:
            views.by_name.update({built.view: built for built in question.build_views(views) if built})
    return views


def _cuts_at_half(rater: Rater) -> bool:
    """Return whether each call of a rater with two classes has a probability of at least 0.5."""
    if rater.probabilities is None or not rater.makes_calls:
        return False
    rows = np.flatnonzero(rater.calls >= 0)
    return not (rater.probabilities.values[rows, rater.calls[rows]] < 0.5).any()
