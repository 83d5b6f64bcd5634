"""Each measure against scikit-learn or statsmodels, unweighted and under arbitrary weights."""

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy.special import expit, logit
from sklearn import metrics
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

import clineval
from clineval.inputs.loading import load
from clineval.intervals.analytic import adjust_holm, clopper_pearson_limits
from clineval.intervals.bootstrap import Tail
from clineval.measures.calibration import Calibration
from clineval.measures.catalogue import find_measure
from clineval.measures.sample import Sample, Tally, cumsum_in_place
from clineval.measures.unseen import Unseen
from tests.helpers import CLASSES, simulated


def pair_area(y, p, w, first, second):
    rows = np.isin(y, [first, second])
    return metrics.roc_auc_score(y[rows] == first, p[rows, first], sample_weight=w[rows])


def specificity(y, c, k, w):
    return metrics.recall_score(y != k, c != k, sample_weight=w)


def brier(y, p, w):
    return sum(metrics.brier_score_loss(y == k, p[:, k], sample_weight=w) for k in range(5))


def net_benefit(y, p, k, w):
    _, fp, _, tp = metrics.confusion_matrix(y == k, p[:, k] >= 0.2, sample_weight=w).ravel()
    return (tp - fp / 4) / w.sum()


OF_CLASS = {
    "prevalence": lambda y, c, p, k, w: np.average(y == k, weights=w),
    "sensitivity": lambda y, c, p, k, w: metrics.recall_score(y == k, c == k, sample_weight=w),
    "specificity": lambda y, c, p, k, w: specificity(y, c, k, w),
    "ppv": lambda y, c, p, k, w: metrics.precision_score(y == k, c == k, sample_weight=w),
    "npv": lambda y, c, p, k, w: metrics.precision_score(y != k, c != k, sample_weight=w),
    "f1": lambda y, c, p, k, w: metrics.f1_score(y == k, c == k, sample_weight=w),
    "lr_positive": lambda y, c, p, k, w: metrics.class_likelihood_ratios(y == k, c == k, sample_weight=w)[0],
    "lr_negative": lambda y, c, p, k, w: metrics.class_likelihood_ratios(y == k, c == k, sample_weight=w)[1],
    "auroc": lambda y, c, p, k, w: metrics.roc_auc_score(y == k, p[:, k], sample_weight=w),
    "average_precision": lambda y, c, p, k, w: metrics.average_precision_score(
        y == k, p[:, k], sample_weight=w
    ),
    "brier": lambda y, c, p, k, w: metrics.brier_score_loss(y == k, p[:, k], sample_weight=w),
    "oe_ratio": lambda y, c, p, k, w: w @ (y == k) / (w @ p[:, k]),
}
AT_THRESHOLD = {
    "net_benefit": lambda y, c, p, k, w: net_benefit(y, p, k, w),
    "alert_rate": lambda y, c, p, k, w: np.average(p[:, k] >= 0.2, weights=w),
    "found_rate": lambda y, c, p, k, w: np.average((p[:, k] >= 0.2) & (y == k), weights=w),
    "missed_rate": lambda y, c, p, k, w: np.average((p[:, k] < 0.2) & (y == k), weights=w),
    "false_alarm_rate": lambda y, c, p, k, w: np.average((p[:, k] >= 0.2) & (y != k), weights=w),
    "alerts_per_case_found": lambda y, c, p, k, w: (
        1 / metrics.precision_score(y == k, p[:, k] >= 0.2, sample_weight=w)
    ),
}


def macro(name):
    return lambda y, c, p, w: np.mean([OF_CLASS[name](y, c, p, k, w) for k in range(5)])


OVERALL = {
    "accuracy": lambda y, c, p, w: metrics.accuracy_score(y, c, sample_weight=w),
    "no_information_rate": lambda y, c, p, w: np.bincount(y, w).max() / w.sum(),
    "balanced_accuracy": lambda y, c, p, w: metrics.balanced_accuracy_score(y, c, sample_weight=w),
    "weighted_f1": lambda y, c, p, w: metrics.f1_score(y, c, average="weighted", sample_weight=w),
    "kappa": lambda y, c, p, w: metrics.cohen_kappa_score(y, c, sample_weight=w),
    "weighted_kappa": lambda y, c, p, w: metrics.cohen_kappa_score(
        y, c, weights="quadratic", sample_weight=w
    ),
    "linear_weighted_kappa": lambda y, c, p, w: metrics.cohen_kappa_score(
        y, c, weights="linear", sample_weight=w
    ),
    "mcc": lambda y, c, p, w: metrics.matthews_corrcoef(y, c, sample_weight=w),
    "brier": lambda y, c, p, w: brier(y, p, w),
    "scaled_brier": lambda y, c, p, w: 1 - brier(y, p, w) / brier(y, 0 * p + np.bincount(y, w) / w.sum(), w),
    "top_call_oe_ratio": lambda y, c, p, w: w @ (y == c) / (w @ p.max(axis=1)),
    "hand_till_auroc": lambda y, c, p, w: np.mean(
        [pair_area(y, p, w, j, k) for j in range(5) for k in range(5) if j != k]
    ),
} | {f"macro_{name}": macro(name) for name in ("f1", "ppv", "specificity", "auroc", "average_precision")}
WITHOUT_TIES = {
    "log_loss": lambda y, c, p, w: metrics.log_loss(y, p, sample_weight=w),
    "top2_accuracy": lambda y, c, p, w: metrics.top_k_accuracy_score(y, p, k=2, sample_weight=w),
    "top3_accuracy": lambda y, c, p, w: metrics.top_k_accuracy_score(y, p, k=3, sample_weight=w),
}


def ours_and_theirs(name, scope, decimals):
    """Columns of ones, of exponential weights, and of counts with zeros."""
    cases = load(simulated(signal=1.6, decimals=decimals), classes=CLASSES, ordered=True)[0].cases
    rater, rng = cases.raters[0], np.random.default_rng(3)
    sample = Sample(cases, rater, np.arange(len(cases)), thresholds=(0.2,))
    weights = np.column_stack(
        [np.ones(len(cases)), rng.exponential(size=len(cases)), rng.poisson(2, len(cases))]
    )
    with np.errstate(all="ignore"):
        ours = find_measure(name, scope).compute(Tally(sample, weights), Unseen(sample))
    return ours, (cases.truth, rater.calls, rater.probabilities.values), weights.T


@pytest.mark.parametrize(
    ("name", "decimals"), [(name, 2) for name in OVERALL] + [(name, None) for name in WITHOUT_TIES]
)
def test_overall(name, decimals):
    ours, data, weights = ours_and_theirs(name, "overall", decimals)
    assert ours[0] == approx([(OVERALL | WITHOUT_TIES)[name](*data, w) for w in weights], abs=1e-10)


@pytest.mark.parametrize(
    ("name", "scope"),
    [(name, "class") for name in OF_CLASS] + [(name, "class and threshold") for name in AT_THRESHOLD],
)
def test_by_class(name, scope):
    ours, data, weights = ours_and_theirs(name, scope, decimals=2)
    theirs = [
        [(OF_CLASS if scope == "class" else AT_THRESHOLD)[name](*data, k, w) for w in weights]
        for k in range(5)
    ]
    assert ours == approx(np.array(theirs), rel=1e-10)


@pytest.mark.parametrize("weighted", [False, True])
def test_calibration_fits(weighted):
    rng = np.random.default_rng(5)
    probability = expit(rng.normal(-1, 1.5, 400))
    outcome = (rng.random(400) < expit(0.4 + 0.7 * logit(probability))).astype(float)
    weights = rng.uniform(0.3, 3, 400) if weighted else np.ones(400)
    ours = Calibration(probability, outcome, weights, np.arange(400))

    def glm(terms, offset=None):
        return sm.GLM(outcome, terms, sm.families.Binomial(), offset=offset, var_weights=weights).fit(
            tol=1e-12
        )

    x = logit(probability)
    assert ours.intercept(0.95).estimate == approx(glm(np.ones(400), x).params[0])
    assert ours.slope(0.95).estimate == approx(glm(sm.add_constant(x)).params[1])
    # Another basis of the same natural cubic splines (Hastie, Tibshirani and Friedman, equation 5.4).
    knots = ours.knots
    d = [
        (np.maximum(x - knot, 0) ** 3 - np.maximum(x - knots[-1], 0) ** 3) / (knots[-1] - knot)
        for knot in knots[:-1]
    ]
    smooth = glm(np.column_stack([np.ones(400), x, *(term - d[-1] for term in d[:-1])])).fittedvalues
    assert ours.ici().estimate == approx(np.average(np.abs(smooth - probability), weights=weights), abs=1e-6)


def test_the_ici_if_calibrated_is_the_mean_ici_of_calibrated_data():
    rng = np.random.default_rng(6)
    probability = expit(rng.normal(-2, 1.5, 400))
    fits = [
        Calibration(probability, (rng.random(400) < probability).astype(float), np.ones(400), np.arange(400))
        for _ in range(300)
    ]
    simulated_mean = np.mean([fit.ici().estimate for fit in fits])
    assert np.mean([fit.ici_if_calibrated().estimate for fit in fits]) == approx(simulated_mean, rel=0.07)


def test_the_curves_enclose_their_areas():
    table = simulated(decimals=1)
    result = clineval.evaluate(table, metrics="accuracy")
    outcome, score = table["truth"] == "lung", table["p_lung"]
    roc, steps = (result.curve(kind).query("label == 'lung'") for kind in ("roc", "precision_recall"))
    assert metrics.auc(roc["false_positive_rate"], roc["sensitivity"]) == approx(
        metrics.roc_auc_score(outcome, score)
    )
    assert np.trapezoid(steps["ppv"], steps["sensitivity"]) == approx(
        metrics.average_precision_score(outcome, score)
    )


@pytest.mark.parametrize("level", [0.9, 0.95])
def test_clopper_pearson_limits(level):
    successes, trials = np.array([0, 1, 3, 3, 480.0]), np.array([3, 1, 3, 4, 500.0])
    expected = proportion_confint(successes, trials, 1 - level, method="beta")
    assert np.array(clopper_pearson_limits(successes, trials, level)) == approx(np.array(expected), rel=1e-12)


def test_holm():
    p_values = np.array([0.04, np.nan, 0.001, 0.03, 0.6, 0.011])
    adjusted = adjust_holm(p_values[None])[0]
    assert np.isnan(adjusted[1])
    assert np.delete(adjusted, 1) == approx(multipletests(np.delete(p_values, 1), method="holm")[1])


def test_tails_give_numpys_quantiles():
    values = np.random.default_rng(7).normal(size=(6, 3000))
    values[2, ::3] = np.nan
    lower, upper = Tail(0.025, 3000), Tail(0.025, 3000)
    for chunk in np.array_split(values, 17, axis=1):
        lower.add(chunk)
        upper.add(chunk, sign=-1)
    assert np.array([lower.quantile(), -upper.quantile()]) == approx(
        np.nanquantile(values, [0.025, 0.975], axis=1)
    )


@pytest.mark.parametrize("length", [1, 2, 3, 16, 17, 99])
def test_cumsum_in_place(length):
    values = np.random.default_rng(8).random((length, 9))
    assert cumsum_in_place(values.copy()) == approx(values.cumsum(axis=0))
