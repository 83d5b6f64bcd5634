"""Recalibrated probabilities, as views beside the originals."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import log_expit, log_softmax, logit, logsumexp, softmax

from clineval.core.cases import (
    NO_CALL,
    Flags,
    Floats,
    Ints,
    Probabilities,
    Rater,
    find_most_probable,
    rank_alphabetically,
)
from clineval.core.errors import InputError
from clineval.core.options import Options
from clineval.engine.case_set import CaseSet
from clineval.engine.cohorts import ByModel, Choices, CohortViews
from clineval.engine.raters import changed, probabilities_of
from clineval.inputs.study import Study
from clineval.measures.sample import has_probabilities
from clineval.results.caveats import CaveatKind, caveat
from clineval.results.keys import View
from clineval.results.lock import Recalibration
from clineval.results.methods import CLIP

FOLDS = 10
# A weak normal prior keeps the intercept finite for a class with no case in the training folds.
INTERCEPT_PRIOR_SD = 3.0


def with_probabilities(run: Rater, new: Probabilities, least: float | None) -> Rater:
    """The calls follow the new probabilities. An abstention stands unless low confidence alone caused it."""
    calls = np.where(
        new.values.max(axis=1) < (least or 0),
        NO_CALL,
        find_most_probable(new.ranking_scores, new.column_order),
    )
    stands = ~new.present | ((run.calls < 0) & (run.top_scores >= (least or 0))) | ~run.given
    return Rater(run.name, run.role, np.where(stands, run.calls, calls), new, run=run.run)


def models_of(case_set: CaseSet) -> list[Rater]:
    """Those that can be recalibrated."""
    if models := list(filter(has_probabilities, case_set.cases.select_raters("model"))):
        return models
    raise InputError(
        "Recalibration needs probabilities. Name their columns, or drop training_mix and recalibrate.",
        option="probabilities",
    )


def _view(case_set: CaseSet, view: View, raters: Iterable[Rater], kind: CaveatKind | None = None) -> CaseSet:
    own = CaveatKind.CORRECTED_TO_OWN_MIX if case_set.target is None else CaveatKind.CORRECTED_TO_TARGET
    cases = replace(case_set.cases, raters=tuple(raters))
    return replace(case_set, cases=cases, view=view, caveat=caveat(kind or own))


def _reweighted(log_odds: Floats, ratios: Floats) -> Floats:
    """The log odds once probabilities that sum to 1 are multiplied by these ratios. No order is lost."""
    logs = log_expit(log_odds) + np.log(ratios)
    others = [logsumexp(np.delete(logs, index, axis=1), axis=1) for index in range(len(ratios))]
    return logs - np.transpose(others)


def _multiplied(held: Probabilities, factors: Floats) -> Probabilities:
    raised, log_odds = held.values * factors, held.log_odds
    total = raised.sum(axis=1, keepdims=True) if held.exclusive else raised + 1 - held.values
    if log_odds is not None:
        moved = _reweighted(log_odds, factors) if held.exclusive else log_odds + np.log(factors)
        log_odds = np.where(np.isnan(moved), log_odds, moved)
    return replace(held, values=np.where(total > 0, raised / total, held.values), log_odds=log_odds)


def recalibrated(model: Rater, by: Recalibration, classes: tuple[str, ...], least: float | None) -> Rater:
    factors = np.array([by.factors.get(name, 0.0) for name in classes])

    def adjusted(run: Rater) -> Rater:
        held = probabilities_of(run)
        if by.power is not None:
            logs = np.log(np.maximum(held.values, CLIP))
            new = replace(held, values=softmax(by.power * logs + np.log(factors), axis=1), log_odds=None)
        else:
            new = _multiplied(held, factors)
        return with_probabilities(run, new, least)

    return changed(model, adjusted)


def _by_class(classes: tuple[str, ...], outputs: Flags, factors: Floats) -> dict[str, float]:
    return {classes[place]: float(factors[place]) for place in np.flatnonzero(outputs)}


def prior_correction(case_set: CaseSet, model: Rater, training_mix: Floats, balanced: bool) -> Recalibration:
    """Bayes' rule from the training mix to the target's, or to that of these cases."""
    mix, held = case_set.mix, probabilities_of(model)
    if case_set.target is None:  # a class that the study happens to lack is rare, not impossible
        mix = np.maximum(mix, 0.5 / len(case_set.cases))
    if held.exclusive:
        factors = mix / training_mix
    else:
        # A one-vs-rest score that was trained on balanced classes saw its class in half the cases.
        factors = np.exp(logit(np.minimum(mix, 1 - CLIP)) - logit(0.5 if balanced else training_mix))
    return Recalibration(_by_class(case_set.cases.classes, held.outputs, factors))


def under(
    case_set: CaseSet, view: View, by: Mapping[str, Recalibration], least: float | None, *, as_tuned: bool
) -> CaseSet | None:
    """Each model that has a recalibration, which was made on these cases or on the tuning cohort."""
    models = [each for each in case_set.cases.select_raters("model") if each.name in by]
    raters = [recalibrated(each, by[each.name], case_set.cases.classes, least) for each in models]
    return (
        _view(case_set, view, raters, CaveatKind.CORRECTED_AS_TUNED if as_tuned else None) if raters else None
    )


def _fit(logs: Floats, truth: Ints, weights: Floats) -> Floats:
    """The intercepts, then the inverse temperature, that maximise the multinomial likelihood."""
    every = np.arange(len(truth))

    def loss(parameters: Floats) -> tuple[float, Floats]:
        intercepts = parameters[:-1]
        fitted = log_softmax(parameters[-1] * logs + intercepts, axis=1)
        residual = np.exp(fitted)
        residual[every, truth] -= 1
        residual *= weights[:, None]
        pull = intercepts / INTERCEPT_PRIOR_SD**2
        value = intercepts @ pull / 2 - weights @ fitted[every, truth]
        return value, np.append(residual.sum(axis=0) + pull, (residual * logs).sum())

    bounds = [(None, None)] * logs.shape[1] + [(0.02, 50)]
    from scipy.optimize import minimize  # here: it is slow to import

    return minimize(loss, np.append(np.zeros(logs.shape[1]), 1), jac=True, method="L-BFGS-B", bounds=bounds).x


def fit(case_set: CaseSet, runs: Sequence[Rater], among: Flags | bool = True) -> Recalibration:
    """One for all these runs of a model, in which a patient counts once."""
    cases, outputs = case_set.cases, np.any([probabilities_of(run).outputs for run in runs], axis=0)
    if not all(probabilities_of(run).exclusive for run in runs):
        raise InputError(
            "recalibrate needs probabilities that sum to 1 for each case, and these do not.",
            option="recalibrate",
        )
    # By name, since the order of display depends on the other cohorts and would move the last digits.
    columns = np.array([place for place in np.argsort(rank_alphabetically(cases.classes)) if outputs[place]])
    place_of = np.zeros(len(outputs), dtype=np.int64)
    place_of[columns] = np.arange(len(columns))
    used = [probabilities_of(run).present & outputs[cases.truth] & among for run in runs]
    values = np.vstack(
        [probabilities_of(run).values[np.ix_(rows, columns)] for run, rows in zip(runs, used, strict=True)]
    )
    rows = np.concatenate(list(map(np.flatnonzero, used)))
    weights = (case_set.mix * len(cases) / np.maximum(cases.class_sizes, 1))[cases.truth[rows]]
    weights /= np.sum(used, axis=0)[rows]
    fitted = _fit(np.log(np.maximum(values, CLIP)), place_of[cases.truth[rows]], weights)
    return Recalibration(_by_class(cases.classes, outputs, np.exp(fitted[place_of])), float(fitted[-1]))


def cross_fitted(case_set: CaseSet, runs: Sequence[Rater], least: float | None) -> list[Rater]:
    """Each patient's probabilities come from a fit to other patients, which these runs share."""
    classes, fold = case_set.cases.classes, case_set.resampler.assign_folds(FOLDS)
    values = [probabilities_of(run).values.copy() for run in runs]
    for index in np.unique(fold):
        by, rows = fit(case_set, runs, fold != index), fold == index
        for run, own in zip(runs, values, strict=True):
            own[rows] = probabilities_of(
                recalibrated(replace(run, runs=()).take(rows), by, classes, least)
            ).values
    return [
        with_probabilities(run, replace(probabilities_of(run), values=own, log_odds=None), least)
        for run, own in zip(runs, values, strict=True)
    ]


def refitted(case_set: CaseSet, view: View, least: float | None) -> CaseSet:
    """Fitted and scored on the same cohort, each run by itself."""
    raters = (
        changed(each, lambda run: cross_fitted(case_set, [run], least)[0]) for each in models_of(case_set)
    )
    return replace(_view(case_set, view, raters), fitted=("oe_ratio", "calibration_intercept"))


def fitted_view(study: Study) -> View:
    return "recalibrated" if study.training_mix is None else "refitted"


def prior_corrections(case_set: CaseSet, study: Study, options: Options) -> ByModel:
    assert study.training_mix is not None
    balanced = options.training_mix == "balanced"
    return {
        model.name: prior_correction(case_set, model, study.training_mix, balanced)
        for model in models_of(case_set)
    }


def _recalibrated(
    where_used: CaseSet, study: Study, options: Options, choices: Choices
) -> Iterator[CaseSet | None]:
    """A cohort that tests the choices takes the tuning cohort's recalibrations. Any other makes its own."""
    least = choices.lock.min_confidence if choices.lock else options.min_confidence
    if study.lock or (study.tuning and study.tuning.cohort != where_used.group.name):
        for view, by in choices.recalibrations.items():
            yield under(where_used, view, by, least, as_tuned=True)
        return
    if study.training_mix is not None:
        by = prior_corrections(where_used, study, options)
        yield under(where_used, "recalibrated", by, least, as_tuned=False)
    if options.recalibrate:
        yield refitted(where_used, fitted_view(study), least)


def build_recalibrated_views(views: CohortViews) -> Iterator[CaseSet | None]:
    """Yield a view for each recalibration of the models' probabilities."""
    return _recalibrated(views.where_used, views.study, views.options, views.choices)
