"""How each model does under the choices: the view `locked`, and those whose names start so."""

from collections.abc import Iterator
from dataclasses import replace

from clineval.engine.context import Context, Output
from clineval.engine.targets import to_be_judged
from clineval.questions.choices.analysis_all_cases import on_all_cases
from clineval.questions.choices.analysis_differences import comparisons
from clineval.questions.choices.analysis_one_model import LockedModel
from clineval.results.caveats import CaveatKind, caveat


def under_the_choices(context: Context) -> Iterator[Output]:
    if not (lock := context.choices.lock):
        return
    targets = to_be_judged(context.study, context.options)
    for cohort in (each for each in context.scored if each.is_locked):
        note = caveat(CaveatKind.NOT_A_TEST) if cohort.is_tuning else None
        for main in (each for each in cohort.case_sets if not each.view):
            case_set = replace(main, view="locked", caveat=note)
            names = (name for name in cohort.featured if name in lock.models and main.rater(name).given.any())
            locked = {name: LockedModel(case_set, lock, name) for name in names}
            for each in locked.values():
                yield from each.outputs()
                if each.choices.changes_calls:
                    yield from on_all_cases(each, targets, context.options.primary_metric)
            if main is cohort.main:
                yield from comparisons(case_set, cohort, locked)


def winner(context: Context) -> Iterator[Output]:
    """The ranking behind the choice of the leading model, and its value once the choice is allowed for."""
    if selection := context.choices.selection:
        yield from (*selection.ranking, selection.corrected)
