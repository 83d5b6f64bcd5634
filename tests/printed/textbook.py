"""Each measure as scikit-learn, statsmodels or plain arithmetic gives it. Nothing here uses clineval."""

from collections import Counter
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import expit, logit
from scipy.stats import beta
from sklearn import metrics

from tests.printed.study import CLASSES, COSTS, FAMILIES, NO_CALL

FAMILY_OF = {member: family for family, members in FAMILIES.items() for member in members}
GROUP_EDGES = [0.02, 0.1, 0.3, 0.5, 0.7, 0.9, np.inf]


class Cases(NamedTuple):
    """One rater's cases. A reader has no probabilities."""

    truth: pd.Series
    call: pd.Series
    patient: pd.Series
    weight: pd.Series
    probabilities: pd.DataFrame | None

    @property
    def right(self):
        return self.call == self.truth

    @property
    def classes(self):
        return list(self.truth.unique())

    @property
    def top_right(self):
        """Whether the most probable class is right, even where the model makes no call."""
        return self.probabilities.idxmax(axis=1) == self.truth

    @property
    def confidence(self):
        return self.probabilities.max(axis=1)

    def mean(self, values):
        return np.average(values, weights=self.weight)

    def share(self, hits, among=True):
        return Share(self.weight[hits & among].sum(), (self.weight * among).sum())


class Ratio(NamedTuple):
    numerator: float
    denominator: float

    def __float__(self):
        return float(self.numerator / self.denominator) if self.denominator else np.nan


class Share(Ratio):
    """A proportion: its numerator counts some of the cases in its denominator."""


def clopper_pearson(hits, total):
    low = beta.ppf(0.025, hits, total - hits + 1) if hits > 0 else 0
    return low, beta.ppf(0.975, hits + 1, total - hits) if hits < total else 1


def sign_flip_p(lead, patient):
    """Two-sided and exact, over every way of swapping two raters within patients."""
    chances = Counter({0: 1.0})
    for size in lead.groupby(patient).sum():
        before, chances = chances, Counter()
        for total, chance in before.items():
            chances[total + size] += chance / 2
            chances[total - size] += chance / 2
    return sum(chance for total, chance in chances.items() if abs(total) >= abs(lead.sum()))


def in_top(cases, k):
    """Among equal probabilities the true class ranks last."""
    ranks = cases.probabilities.rank(axis=1, ascending=False, method="max")
    return pd.Series([ranks.at[row, truth] <= k for row, truth in cases.truth.items()], cases.truth.index)


def _logistic(outcome, terms, **settings):
    return sm.GLM(np.asarray(outcome, float), terms, sm.families.Binomial(), **settings).fit(tol=1e-12)


def _log_odds(probability):
    return logit(np.clip(np.asarray(probability), 1e-6, 1 - 1e-6))


def too_thin(outcome, patient):
    return min(patient[outcome].nunique(), patient[~outcome].nunique()) < 10


def spline(outcome, probability):
    """Harrell's restricted cubic spline of the log odds, as a function from probabilities to its terms."""
    balance = np.where(outcome, 1 / outcome.sum(), 1 / (~outcome).sum())
    places = np.linspace(0.1, 0.9, 3 if min(outcome.sum(), (~outcome).sum()) < 50 else 4)
    *knots, before, last = np.quantile(_log_odds(probability), places, weights=balance, method="inverted_cdf")

    def terms(at):
        x = _log_odds(at)
        cube = {knot: np.maximum(x - knot, 0) ** 3 for knot in (*knots, before, last)}
        bends = [
            cube[knot] - (cube[before] * (last - knot) - cube[last] * (before - knot)) / (last - before)
            for knot in knots
        ]
        return np.column_stack([np.ones(len(x)), x, *bends])

    return terms


def smooth(outcome, probability, at):
    terms = spline(outcome, probability)
    return expit(terms(at) @ _logistic(outcome, terms(probability)).params)


def calibration_groups(cases):
    """Fixed bins of probability. One with under five cases joins the next."""
    for edge in GROUP_EDGES:
        below = cases["p"] < edge
        if len(cases) and (below.sum() >= 5 or below.all()):
            yield cases[below]
            cases = cases[~below]


def _ici(cases, outcome, probability):
    if too_thin(outcome, cases.patient):
        return np.nan
    return np.abs(smooth(outcome, probability, probability) - probability).mean()


def _ici_if_calibrated(cases, outcome, probability):
    """The mean size of a normal error with the smooth's variance, were the probabilities true."""
    if too_thin(outcome, cases.patient):
        return np.nan
    terms, spread = spline(outcome, probability)(probability), np.asarray(probability * (1 - probability))
    variance = np.diag(terms @ np.linalg.inv(terms.T * spread @ terms) @ terms.T)
    return np.sqrt(2 / np.pi) * np.mean(spread * np.sqrt(variance))


def of_class(metric, cases, label):
    """One class against all the others."""
    own, called, weight = cases.truth == label, cases.call == label, cases.weight
    p = None if cases.probabilities is None else cases.probabilities[label]
    sensitivity, specificity = cases.share(called, own), cases.share(~called, ~own)
    return {
        "prevalence": lambda: cases.share(own),
        "sensitivity": lambda: sensitivity,
        "specificity": lambda: specificity,
        "ppv": lambda: cases.share(own, called),
        "npv": lambda: cases.share(~own, ~called),
        "f1": lambda: metrics.f1_score(own, called, sample_weight=weight),
        "lr_positive": lambda: float(Ratio(float(sensitivity), 1 - float(specificity))),
        "lr_negative": lambda: (1 - float(sensitivity)) / float(specificity),
        "alert_rate": lambda: cases.share(called),
        "answer_rate": lambda: cases.share(cases.call != NO_CALL, own),
        "auroc": lambda: metrics.roc_auc_score(own, p, sample_weight=weight),
        "average_precision": lambda: metrics.average_precision_score(own, p, sample_weight=weight),
        "brier": lambda: cases.mean((p - own) ** 2),
        "oe_ratio": lambda: Ratio(weight[own].sum(), weight @ p),
        "calibration_intercept": lambda: _logistic(
            own, np.ones(len(p)), offset=_log_odds(p), var_weights=np.asarray(weight)
        ).params[0],
        "calibration_slope": lambda: (
            np.nan
            if too_thin(own, cases.patient)
            else _logistic(own, sm.add_constant(_log_odds(p))).params[1]
        ),
        "ici": lambda: _ici(cases, own, p),
        "ici_if_calibrated": lambda: _ici_if_calibrated(cases, own, p),
    }[metric]()


def net_benefit(alert, own, threshold):
    return np.mean(alert & own) - np.mean(alert & ~own) * threshold / (1 - threshold)


def at_threshold(metric, cases, label, threshold):
    own, alert = cases.truth == label, cases.probabilities[label] >= threshold
    return {
        "alert_rate": lambda: cases.share(alert),
        "found_rate": lambda: cases.share(alert & own),
        "missed_rate": lambda: cases.share(~alert & own),
        "false_alarm_rate": lambda: cases.share(alert & ~own),
        "alerts_per_case_found": lambda: Ratio(alert.sum(), (alert & own).sum()),
        "net_benefit": lambda: net_benefit(alert, own, threshold),
    }[metric]()


def _hand_till(cases):
    def one_way(label, other):
        pair = cases.truth.isin([label, other])
        return metrics.roc_auc_score(cases.truth[pair] == label, cases.probabilities[label][pair])

    return np.mean([one_way(a, b) + one_way(b, a) for a, b in combinations(cases.classes, 2)]) / 2


def overall(metric, cases):
    truth, call, weight = cases.truth, cases.call, cases.weight
    pair = truth.to_numpy(str), call.to_numpy(str)
    wrong_call = ~cases.right & (call != NO_CALL)

    def macro(name):
        return np.nanmean([float(of_class(name, cases, label)) for label in cases.classes])

    def f1(average):
        return metrics.f1_score(*pair, labels=cases.classes, average=average, sample_weight=weight)

    def brier():
        return sum(of_class("brier", cases, label) for label in cases.probabilities)

    def mix():
        return weight.groupby(truth).sum() / weight.sum()

    return {
        "accuracy": lambda: cases.share(cases.right),
        "no_information_rate": lambda: cases.share(truth == mix().idxmax()),
        "answer_rate": lambda: cases.share(call != NO_CALL),
        "balanced_accuracy": lambda: cases.right.groupby(truth).mean().mean(),
        "macro_f1": lambda: f1("macro"),
        "weighted_f1": lambda: f1("weighted"),
        "macro_ppv": lambda: macro("ppv"),
        "macro_specificity": lambda: macro("specificity"),
        "kappa": lambda: metrics.cohen_kappa_score(*pair, sample_weight=weight),
        "mcc": lambda: metrics.matthews_corrcoef(*pair, sample_weight=weight),
        "errors_within_family": lambda: cases.share(
            call.replace(FAMILY_OF) == truth.replace(FAMILY_OF), wrong_call
        ),
        "expected_cost": lambda: cases.mean([COSTS.at[each] for each in zip(*pair, strict=True)]),
        "constant_call_cost": lambda: COSTS.loc[truth, CLASSES].mean().min(),
        "top2_accuracy": lambda: cases.share(in_top(cases, 2)),
        "top3_accuracy": lambda: cases.share(in_top(cases, 3)),
        "macro_auroc": lambda: macro("auroc"),
        "micro_auroc": lambda: metrics.roc_auc_score(
            truth.to_numpy()[:, None] == np.array(cases.probabilities.columns),
            cases.probabilities,
            average="micro",
        ),
        "hand_till_auroc": lambda: _hand_till(cases),
        "macro_average_precision": lambda: macro("average_precision"),
        "brier": brier,
        "scaled_brier": lambda: 1 - brier() / (1 - (mix() ** 2).sum()),
        "log_loss": lambda: cases.mean([-np.log(cases.probabilities.at[each]) for each in truth.items()]),
        "top_call_oe_ratio": lambda: Ratio(weight[cases.top_right].sum(), weight @ cases.confidence),
        "mean_confidence": lambda: cases.mean(cases.confidence),
        "top_call_ici": lambda: _ici(cases, cases.top_right, cases.confidence),
        "top_call_ici_if_calibrated": lambda: _ici_if_calibrated(cases, cases.top_right, cases.confidence),
    }[metric]()


def agreement(metric, votes, label=""):
    """`votes` counts the readers who named each class (columns), for each case with two or more calls.

    As in Gwet's handbook, a case weighs the same however many read it, except in Krippendorff's alpha.
    """
    calls = votes.sum(axis=1)
    if metric == "specific_agreement":
        return np.average((votes[label] - 1) / (calls - 1), weights=votes[label] / calls)
    if label:
        votes = pd.DataFrame({label: votes[label], "others": calls - votes[label]})
    agreeing = (votes * (votes - 1)).sum(axis=1) / (calls - 1)
    observed, mix = (agreeing / calls).mean(), votes.div(calls, axis=0).mean()
    totals, total = votes.sum(), calls.sum()

    def beyond(chance, seen=observed):
        return (seen - chance) / (1 - chance)

    return {
        "percent_agreement": observed,
        "fleiss_kappa": beyond((mix**2).sum()),
        "gwet_ac1": beyond((mix * (1 - mix)).sum() / (len(mix) - 1)),
        "krippendorff_alpha": beyond(
            (totals * (totals - 1)).sum() / (total * (total - 1)), agreeing.sum() / total
        ),
    }[metric]
