"""Every choice is made here, on the tuning cohort alone: the winner, the recalibration and the thresholds."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from clineval.core.cases import Cases, Rater
from clineval.core.errors import InputError
from clineval.core.options import Options
from clineval.engine.case_set import CaseSet
from clineval.engine.cohorts import ByModel, Choices, featured
from clineval.engine.raters import each_run
from clineval.inputs.lock import compute_fingerprint, get_lock_unit
from clineval.inputs.study import Study
from clineval.questions.choices.analysis_aims import Aims, aims_of
from clineval.questions.choices.analysis_thresholds import Tuner, rounded
from clineval.questions.choices.analysis_winner import best_model, select
from clineval.questions.recalibration.analysis import (
    cross_fitted,
    fit,
    fitted_view,
    models_of,
    prior_corrections,
    recalibrated,
)
from clineval.questions.target_mix.analysis import under_target_mix
from clineval.results.keys import Group, Level, View
from clineval.results.lock import Lock, MadeOn, ModelChoices, Recalibration


def _as_locked(by: Recalibration) -> Recalibration:
    factors = {name: rounded(factor) for name, factor in sorted(by.factors.items())}
    return Recalibration(factors, by.power and rounded(by.power))


def _where_used(tuning: CaseSet, study: Study) -> CaseSet:
    """Under a target mix that is stated. That of another cohort would let its diagnoses into the choice."""
    if study.target_mix is None or isinstance(study.target_mix, str):
        return tuning
    target = replace(under_target_mix(tuning, study.target_mix), cases=tuning.cases)
    return tuning if target.lacking(target.cases.truth >= 0) else target


def _recalibrations(tuning: CaseSet, study: Study, options: Options) -> dict[View, ByModel]:
    found: dict[View, ByModel] = {}
    if study.training_mix is not None:
        found["recalibrated"] = prior_corrections(tuning, study, options)
    if options.recalibrate:
        models = [each for each in models_of(tuning) if each.given.any()]
        found[fitted_view(study)] = {each.name: fit(tuning, each_run(each)) for each in models}
    return {view: {name: _as_locked(each) for name, each in by.items()} for view, by in found.items()}


def _families(study: Study, tuning: Cases) -> tuple[dict[str, tuple[str, ...]], ...]:
    """Those that a model could answer with: at each level, the ones that are new there.

    A class that only another cohort's diagnoses hold is no member, since those must change no choice.
    """
    known = set(tuning.known_classes)
    levels, seen = [], {tuple(sorted(known))}
    for each in study.hierarchy:
        members = {
            name: tuple(sorted(known & set(own))) for name, own in each.list_members(tuning.classes).items()
        }
        levels.append(
            {name: own for name, own in sorted(members.items()) if len(own) > 1 and own not in seen}
        )
        seen |= set(members.values())
    return tuple(filter(None, levels))


def _of_model(
    tuning: CaseSet, model: Rater, aims: Aims, by: Recalibration | None, study: Study, options: Options
) -> ModelChoices:
    cases, least = tuning.cases, options.min_confidence
    runs: Sequence[Rater] = each_run(model)
    if model.probabilities is None:
        # Its calls in the other cohorts tell of the model, and not of their diagnoses.
        whole = study.cases.get_rater(model.name)
        used = np.concatenate([cases.truth, *(run.calls for run in each_run(whole))])
        known = np.isin(np.arange(len(cases.classes)), used) | bool(options.classes)
    else:
        known = model.probabilities.outputs
    choices = ModelChoices(model.output, tuple(sorted(cases.select_classes(known))), len(runs), by)
    if aims == Aims():
        return choices
    if by and by.power is not None:
        # A fit flatters the patients who made it, so the thresholds are set on fits to other patients.
        runs = cross_fitted(tuning, runs, least)
    elif by:
        runs = each_run(recalibrated(model, by, cases.classes, least))
    return Tuner(cases, runs, options.level).with_thresholds(choices, aims, _families(study, cases))


def _check_agreement(lock: Lock, study: Study, options: Options) -> None:
    """The study file that made a lock may be used with it. Any other wish would have to change the lock."""
    lead = study.cases.get_rater(lock.model)
    by = lock.of_lead.recalibration
    differs = {
        "aim": options.aim and aims_of(lead, True, options.aim, study) != Aims.behind(lock.of_lead),
        "select_by": options.select_by not in (None, lock.made_on.selected_by),
        "recalibrate": options.recalibrate and not (by and by.power),
        "training_mix": options.training_mix and not by,
    }
    for option in (option for option, yes in differs.items() if yes):
        raise InputError(
            f"{option} asks for another choice than the locked one, which is applied as it is. Leave out "
            f"{option}; or leave out locked, and tune again.",
            option=option,
        )


def choose(
    whole: CaseSet,
    study: Study,
    options: Options,
    progress: Callable[[float], None],
    judge_winner: bool = True,
) -> Choices:
    if lock := study.lock:
        _check_agreement(lock, study, options)
        by = {name: each.recalibration for name, each in lock.models.items() if each.recalibration}
        return Choices(recalibrations={"recalibrated": by}, lock=lock)
    if study.tuning is None:
        return Choices()
    cohort = study.tuning.cohort
    cases = whole.cases.take(study.tuning.rows & (whole.cases.truth >= 0))
    tuning = replace(whole, cases=cases, group=Group(Level(study.cohort, cohort) if study.cohort else None))
    selection = select(tuning, options.select_by, progress) if options.select_by and judge_winner else None
    models = [each.name for each in cases.select_raters("model") if each.given.any()]
    lead = whole.cases.raters[0].name
    if options.select_by:
        lead = selection.apparent.key.rater if selection else best_model(tuning, options.select_by)
    if lead not in models:
        raise InputError(
            "Nothing can be chosen: the model that leads has no case in the tuning cohort.", option="tune_on"
        )
    tuning = _where_used(tuning, study)
    recalibrations = _recalibrations(tuning, study, options)
    last: ByModel = [{}, *recalibrations.values()][-1]
    chosen = {}
    for model in map(tuning.rater, featured(models, lead, study, options)):
        progress(1)  # a chance to cancel
        aims = aims_of(model, model.name == lead, options.aim, study)
        chosen[model.name] = _of_model(tuning, model, aims, last.get(model.name), study, options)
    made_on = MadeOn(
        len(cases),
        cases.n_patients,
        compute_fingerprint(whole.cases.take(study.tuning.all_rows), lead),
        cohort,
        get_lock_unit(options),
        options.select_by,
        len(selection.ranking) if selection else None,
    )
    families = _families(study, cases) if any(each.family_cut_offs for each in chosen.values()) else ()
    return Choices(
        selection,
        recalibrations,
        Lock(lead, options.level, made_on, chosen, options.min_confidence, families),
    )
