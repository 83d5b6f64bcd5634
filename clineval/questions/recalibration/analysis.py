"""Recalibrate the models' probabilities, and offer the results as views beside the originals.

The prior correction moves them to another class mix by Bayes' rule, and fits nothing. Refitting estimates
an intercept for each class and one temperature.
"""

from collections.abc import Iterable, Iterator, Sequence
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
from clineval.engine.cohorts import CohortViews, RecalibrationByModel
from clineval.engine.raters import get_probabilities, transform_rater
from clineval.inputs.study import Study
from clineval.measures.sample import has_probabilities
from clineval.results.estimates import CaveatKind, make_caveat
from clineval.results.keys import View
from clineval.results.lock import Recalibration
from clineval.results.metrics import CLIP

_FOLDS = 10
# A weak normal prior keeps the intercept finite for a class with no case in the training folds.
_INTERCEPT_PRIOR_SD = 3.0
_POWER_BOUNDS = (0.02, 50)  # the power is the inverse of the temperature


def list_recalibratable_models(case_set: CaseSet) -> list[Rater]:
    """Return the models that have probabilities, and raise if there is none."""
    if models := list(filter(has_probabilities, case_set.cases.select_raters("model"))):
        return models
    raise InputError(
        "Recalibration needs probabilities. Name their columns, or drop training_mix and recalibrate.",
        option="probabilities",
    )


def _replace_probabilities(run: Rater, new: Probabilities, min_confidence: float | None) -> Rater:
    """Return the run with new probabilities, and the calls that follow from them.

    An abstention stands unless low confidence alone caused it.
    """
    minimum = min_confidence or 0
    most_probable = find_most_probable(new.ranking_scores, new.column_order)
    calls = np.where(new.values.max(axis=1) < minimum, NO_CALL, most_probable)
    keeps_call = ~new.present | ((run.calls < 0) & (run.top_scores >= minimum)) | ~run.given
    return Rater(run.name, run.role, np.where(keeps_call, run.calls, calls), new, run=run.run)


def _reweight_log_odds(log_odds: Floats, factors: Floats) -> Floats:
    """Return the log odds once probabilities that sum to 1 are multiplied by the factors and rescaled.

    Working in logs keeps the order of probabilities that would round to 0 or 1.
    """
    logs = log_expit(log_odds) + np.log(factors)
    other_classes = [logsumexp(np.delete(logs, index, axis=1), axis=1) for index in range(len(factors))]
    return logs - np.transpose(other_classes)


def _multiply_probabilities(old: Probabilities, factors: Floats) -> Probabilities:
    """Multiply each class's probability by its factor, and rescale. One-vs-rest odds are multiplied."""
    products = old.values * factors
    total = products.sum(axis=1, keepdims=True) if old.exclusive else products + 1 - old.values
    log_odds = old.log_odds
    if log_odds is not None:
        moved = _reweight_log_odds(log_odds, factors) if old.exclusive else log_odds + np.log(factors)
        log_odds = np.where(np.isnan(moved), log_odds, moved)
    return replace(old, values=np.where(total > 0, products / total, old.values), log_odds=log_odds)


def apply_recalibration(
    model: Rater, recalibration: Recalibration, classes: tuple[str, ...], min_confidence: float | None
) -> Rater:
    """Return the model with the probabilities of each run recalibrated, and its calls made again."""
    factors = np.array([recalibration.factors.get(label, 0.0) for label in classes])

    def recalibrate_run(run: Rater) -> Rater:
        old = get_probabilities(run)
        if recalibration.power is None:
            new = _multiply_probabilities(old, factors)
        else:
            logits = recalibration.power * np.log(np.maximum(old.values, CLIP)) + np.log(factors)
            new = replace(old, values=softmax(logits, axis=1), log_odds=None)
        return _replace_probabilities(run, new, min_confidence)

    return transform_rater(model, recalibrate_run)


def _key_by_class(factors: Floats, classes: tuple[str, ...], is_scored: Flags) -> dict[str, float]:
    return {classes[index]: float(factors[index]) for index in np.flatnonzero(is_scored)}


def compute_prior_corrections(case_set: CaseSet, study: Study, options: Options) -> RecalibrationByModel:
    """Return each model's correction by Bayes' rule, from the training mix to that of the case set.

    That is the target mix if there is one, and otherwise the mix of these cases.
    """
    assert study.training_mix is not None
    mix = case_set.mix
    if case_set.target_mix is None:  # a class that the study happens to lack is rare, not impossible
        mix = np.maximum(mix, 0.5 / len(case_set.cases))
    corrections = {}
    for model in list_recalibratable_models(case_set):
        probabilities = get_probabilities(model)
        if probabilities.exclusive:
            factors = mix / study.training_mix
        else:
            # A one-vs-rest score that was trained on balanced classes saw its class in half the cases.
            training_share = 0.5 if options.training_mix == "balanced" else study.training_mix
            factors = np.exp(logit(np.minimum(mix, 1 - CLIP)) - logit(training_share))
        by_class = _key_by_class(factors, case_set.cases.classes, probabilities.outputs)
        corrections[model.name] = Recalibration(by_class)
    return corrections


def _fit_intercepts_and_power(log_probabilities: Floats, truth: Ints, weights: Floats) -> Floats:
    """Return the intercepts, then the inverse temperature, that maximise the multinomial likelihood.

    The likelihood is our own, since it is refitted for every fold of every run, has a prior on the
    intercepts, and needs weights to count each patient once over the runs.
    """
    from scipy.optimize import minimize  # slow to import

    rows = np.arange(len(truth))

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        intercepts, power = parameters[:-1], parameters[-1]
        log_fitted = log_softmax(power * log_probabilities + intercepts, axis=1)
        residuals = np.exp(log_fitted)
        residuals[rows, truth] -= 1
        residuals *= weights[:, None]
        prior_gradient = intercepts / _INTERCEPT_PRIOR_SD**2
        loss = intercepts @ prior_gradient / 2 - weights @ log_fitted[rows, truth]
        return loss, np.append(residuals.sum(axis=0) + prior_gradient, (residuals * log_probabilities).sum())

    n_classes = log_probabilities.shape[1]
    start = np.append(np.zeros(n_classes), 1)
    bounds = [(None, None)] * n_classes + [_POWER_BOUNDS]
    return minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds).x


def fit_recalibration(case_set: CaseSet, runs: Sequence[Rater], among: Flags | bool = True) -> Recalibration:
    """Fit and return one recalibration for all these runs of a model, on the cases in the mask `among`.

    A patient counts once, however many runs scored them.
    """
    cases = case_set.cases
    by_run = [get_probabilities(run) for run in runs]
    if not all(probabilities.exclusive for probabilities in by_run):
        raise InputError(
            "recalibrate needs probabilities that sum to 1 for each case, and these do not.",
            option="recalibrate",
        )
    is_scored = np.any([probabilities.outputs for probabilities in by_run], axis=0)
    # By name, since the order of display depends on the other cohorts and would move the last digits.
    columns = [index for index in np.argsort(rank_alphabetically(cases.classes)) if is_scored[index]]
    column_of_class = np.zeros(len(is_scored), dtype=np.int64)
    column_of_class[columns] = np.arange(len(columns))

    masks = [probabilities.present & is_scored[cases.truth] & among for probabilities in by_run]
    values = np.vstack([run.values[np.ix_(mask, columns)] for run, mask in zip(by_run, masks, strict=True)])
    rows = np.concatenate([np.flatnonzero(mask) for mask in masks])
    truth = cases.truth[rows]
    class_weights = case_set.mix * len(cases) / np.maximum(cases.class_sizes, 1)
    weights = class_weights[truth] / np.sum(masks, axis=0)[rows]

    parameters = _fit_intercepts_and_power(np.log(np.maximum(values, CLIP)), column_of_class[truth], weights)
    factors = np.exp(parameters[column_of_class])
    return Recalibration(_key_by_class(factors, cases.classes, is_scored), float(parameters[-1]))


def cross_fit(case_set: CaseSet, runs: Sequence[Rater], min_confidence: float | None) -> list[Rater]:
    """Return the runs with each patient's probabilities recalibrated by a fit to other patients.

    The runs share each fit.
    """
    classes = case_set.cases.classes
    folds = case_set.resampler.assign_folds(_FOLDS)
    values_by_run = [get_probabilities(run).values.copy() for run in runs]
    for fold in np.unique(folds):
        in_fold = folds == fold
        recalibration = fit_recalibration(case_set, runs, ~in_fold)
        for run, values in zip(runs, values_by_run, strict=True):
            held_out = replace(run, runs=()).take(in_fold)
            recalibrated = apply_recalibration(held_out, recalibration, classes, min_confidence)
            values[in_fold] = get_probabilities(recalibrated).values
    return [
        _replace_probabilities(
            run, replace(get_probabilities(run), values=values, log_odds=None), min_confidence
        )
        for run, values in zip(runs, values_by_run, strict=True)
    ]


def name_fitted_view(study: Study) -> View:
    """Return the name of the view of refitted probabilities. A prior correction takes the first name."""
    return "recalibrated" if study.training_mix is None else "refitted"


def _build_view(case_set: CaseSet, view: View, models: Iterable[Rater], as_tuned: bool = False) -> CaseSet:
    """Return the case set with these models as its raters, and a caveat on how they were corrected."""
    if as_tuned:
        kind = CaveatKind.CORRECTED_AS_TUNED
    else:
        kind = (
            CaveatKind.CORRECTED_TO_OWN_MIX if case_set.target_mix is None else CaveatKind.CORRECTED_TO_TARGET
        )
    cases = replace(case_set.cases, raters=tuple(models))
    return replace(case_set, cases=cases, view=view, caveat=make_caveat(kind))


def build_recalibrated_views(views: CohortViews) -> Iterator[CaseSet]:
    """Yield a view for each recalibration of the models' probabilities.

    A cohort that tests the choices takes the tuning cohort's recalibrations. Any other makes its own, and
    is then scored on cross-fitted probabilities, each run by itself.
    """
    case_set, study, options, choices = views.recalibration_base, views.study, views.options, views.choices
    min_confidence = choices.lock.min_confidence if choices.lock else options.min_confidence

    def recalibrate_models(by_model: RecalibrationByModel) -> list[Rater]:
        return [
            apply_recalibration(model, by_model[model.name], case_set.cases.classes, min_confidence)
            for model in case_set.cases.select_raters("model")
            if model.name in by_model
        ]

    if study.lock or (study.tuning and study.tuning.cohort != case_set.group.name):
        for view, by_model in choices.recalibrations.items():
            if models := recalibrate_models(by_model):
                yield _build_view(case_set, view, models, as_tuned=True)
        return
    if study.training_mix is not None:
        corrections = compute_prior_corrections(case_set, study, options)
        yield _build_view(case_set, "recalibrated", recalibrate_models(corrections))
    if options.recalibrate:
        models = [
            transform_rater(model, lambda run: cross_fit(case_set, [run], min_confidence)[0])
            for model in list_recalibratable_models(case_set)
        ]
        refitted = _build_view(case_set, name_fitted_view(study), models)
        yield replace(refitted, fitted_metrics=("oe_ratio", "calibration_intercept"))
