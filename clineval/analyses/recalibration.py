"""Recalibrated probabilities, as views beside the originals."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit, log_softmax, logit, logsumexp, softmax

from clineval.analyses.case_set import CaseSet
from clineval.analyses.raters import changed
from clineval.errors import InputError
from clineval.inputs.cases import NO_CALL, Floats, Ints, Probabilities, Rater, most_probable
from clineval.measures.sample import gives_probabilities
from clineval.results.caveats import CaveatKind, caveat
from clineval.results.keys import View
from clineval.results.methods import CLIP

FOLDS = 10
# A weak normal prior keeps the intercept finite for a class with no case in the training folds.
INTERCEPT_PRIOR_SD = 3.0


def _view(
    case_set: CaseSet,
    view: View,
    adjust: Callable[[Probabilities], Probabilities],
    min_confidence: float | None,
) -> CaseSet:
    """The calls follow the new probabilities. An abstention stands unless low confidence alone caused it."""
    least = min_confidence or 0

    def adjusted(rater: Rater) -> Rater:
        held = rater.probabilities
        assert held is not None
        new = adjust(held)
        calls = most_probable(new.for_ranking, case_set.cases.classes)
        calls = np.where(new.values.max(axis=1) < least, NO_CALL, calls)
        stands = ~held.present | ((rater.calls < 0) & (held.values.max(axis=1) >= least)) | ~rater.given
        return Rater(rater.name, rater.role, np.where(stands, rater.calls, calls), new)

    models = case_set.cases.with_role("model")
    raters = tuple(changed(rater, adjusted) for rater in models if gives_probabilities(rater))
    if not raters:
        raise InputError(
            "Recalibration needs probabilities. Name their columns, or drop training_mix and recalibrate.",
            option="probabilities",
        )
    kind = CaveatKind.CORRECTED_TO_OWN_MIX if case_set.target is None else CaveatKind.CORRECTED_TO_TARGET
    return replace(case_set, cases=replace(case_set.cases, raters=raters), view=view, caveat=caveat(kind))


def _reweighted(log_odds: Floats, ratios: Floats) -> Floats:
    """The log odds once probabilities that sum to 1 are multiplied by these ratios. No order is lost."""
    logs = log_expit(log_odds) + np.log(ratios)
    others = [logsumexp(np.delete(logs, index, axis=1), axis=1) for index in range(len(ratios))]
    return logs - np.transpose(others)


def prior_corrected(
    case_set: CaseSet, training_mix: Floats, balanced: bool, min_confidence: float | None
) -> CaseSet:
    """Bayes' rule from the training mix to the target's, or to the study's own."""
    mix = case_set.mix
    if case_set.target is None:  # a class that the study happens to lack is rare, not impossible
        mix = np.maximum(mix, 0.5 / len(case_set.cases))

    def adjust(held: Probabilities) -> Probabilities:
        # A one-vs-rest score that was trained on balanced classes saw its class in half the cases.
        trained = 0.5 if balanced and not held.exclusive else training_mix
        ratios = np.where(held.outputs, mix / trained, 0)
        raised, log_odds = held.values * ratios, held.log_odds
        if held.exclusive:
            total = raised.sum(axis=1, keepdims=True)
        else:
            total = raised + (1 - held.values) * (1 - mix) / (1 - trained)
        if log_odds is not None:
            moved = (
                _reweighted(log_odds, ratios) if held.exclusive else log_odds + logit(mix) - logit(trained)
            )
            log_odds = np.where(np.isnan(moved), log_odds, moved)
        return replace(held, values=np.where(total > 0, raised / total, held.values), log_odds=log_odds)

    return _view(case_set, "recalibrated", adjust, min_confidence)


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
    return minimize(loss, np.append(np.zeros(logs.shape[1]), 1), jac=True, method="L-BFGS-B", bounds=bounds).x


def refitted(case_set: CaseSet, view: View, min_confidence: float | None) -> CaseSet:
    """Intercepts and a temperature. Each patient's probabilities come from a fit to other patients."""
    truth, fold = case_set.cases.truth, case_set.resampler.folds(FOLDS)
    weights = (case_set.mix * len(truth) / np.maximum(case_set.cases.class_sizes, 1))[truth]

    def adjust(held: Probabilities) -> Probabilities:
        if not held.exclusive:
            raise InputError(
                "recalibrate needs probabilities that sum to 1 for each case, and these do not.",
                option="recalibrate",
            )
        logs = np.log(np.maximum(held.values[:, held.outputs], CLIP))
        column, values = np.cumsum(held.outputs) - 1, held.values.copy()
        for index in np.unique(fold):
            train, test = (fold != index) & held.present & held.outputs[truth], (fold == index) & held.present
            fitted = _fit(logs[train], column[truth[train]], weights[train])
            values[np.ix_(test, held.outputs)] = softmax(fitted[-1] * logs[test] + fitted[:-1], axis=1)
        return replace(held, values=values, log_odds=None)

    return replace(
        _view(case_set, view, adjust, min_confidence), fitted=("oe_ratio", "calibration_intercept")
    )
