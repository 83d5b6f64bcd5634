"""The true value of every metric, from a very large sample, by scikit-learn, statsmodels and NumPy."""

import numpy as np
import statsmodels.api as sm
from scipy.special import logit
from sklearn import metrics

THRESHOLDS = (0.05, 0.1, 0.2, 0.5)
DECISION_POINTS = (0.01, *THRESHOLDS, 0.8)
CALIBRATION_POINTS = (0.05, 0.2, 0.5, 0.8)
CONFIDENCE_POINTS = (0.5, 0.8)
CLASS_CONFIDENCE_POINTS = (0.5, 0.7, 0.9)
MIN_CONFIDENCE = 0.5


def choose_watched_classes(scenario):
    return {"commonest": 0, "middling": scenario.n_classes // 3, "rarest": scenario.n_classes - 1}


def cost_matrix(size):
    """Missing one of the rarer half of the classes costs five times as much."""
    return (1 - np.eye(size)) * np.where(np.arange(size) >= size // 2, 5.0, 1.0)[:, None]


def target_mix(scenario):
    return np.sqrt(scenario.mix) / np.sqrt(scenario.mix).sum()


def of_calls(truth, calls, weights, size):
    """Arrays by class, and overall values. A call of -1 is no call."""
    matrix = metrics.confusion_matrix(truth, calls, labels=[*range(size), -1], sample_weight=weights)
    matrix = matrix / matrix.sum()
    tp, true, called = np.diag(matrix)[:size], matrix.sum(axis=1)[:size], matrix.sum(axis=0)[:size]
    tn = 1 - true - called + tp
    sensitivity, specificity, f1 = tp / true, tn / (1 - true), 2 * tp / (true + called)
    by_class = {
        "prevalence": true,
        "sensitivity": sensitivity,
        "specificity": specificity,
        "ppv": tp / called,
        "npv": tn / (1 - called),
        "f1": f1,
        "lr_positive": sensitivity / (1 - specificity),
        "lr_negative": (1 - sensitivity) / specificity,
        "alert_rate": called,
        "alerts_per_case_found": called / tp,
    }
    chance = true @ called
    overall = {
        "accuracy": tp.sum(),
        "no_information_rate": true.max(),
        "weighted_f1": true @ f1,
        "kappa": (tp.sum() - chance) / (1 - chance),
    }
    return by_class, overall


def _logistic(outcome, terms, weights, offset=None):
    family = sm.families.Binomial()
    return sm.GLM(outcome, terms, family, offset=offset, var_weights=weights / weights.mean()).fit().params


def _of_one_class(outcome, scores, weights):
    log_odds, ones = logit(np.clip(scores, 1e-6, 1 - 1e-6)), np.ones((len(scores), 1))
    found = {
        ("brier", None): weights @ (outcome - scores) ** 2,
        ("oe_ratio", None): weights @ outcome / (weights @ scores),
        ("calibration_intercept", None): _logistic(outcome, ones, weights, log_odds)[0],
        ("calibration_slope", None): _logistic(outcome, np.column_stack([ones, log_odds]), weights)[1],
    }
    for threshold in DECISION_POINTS:
        true, false = (weights[(scores >= threshold) & (outcome == kind)].sum() for kind in (1, 0))
        found["net_benefit", threshold] = true - false * threshold / (1 - threshold)
        if threshold in THRESHOLDS:
            found["alert_rate", threshold] = true + false
            found["found_rate", threshold] = true
            found["missed_rate", threshold] = weights @ outcome - true
            found["false_alarm_rate", threshold] = false
            found["alerts_per_case_found", threshold] = (true + false) / true
    for point in CALIBRATION_POINTS:
        # The risk itself, from cases with nearly this probability: not the limit of any spline.
        distance = log_odds - logit(point)
        near = np.abs(distance) < 0.4
        if min(outcome[near].sum(), (1 - outcome[near]).sum()) >= 30:
            level = _logistic(outcome[near], np.column_stack([ones[near], distance[near]]), weights[near])[0]
            found["calibration_curve", point] = 1 / (1 + np.exp(-level))
    return found


def _pair_areas(truth, probabilities):
    """Entry k, j: the chance that a case of k outscores a case of j on the probability of k."""
    size = probabilities.shape[1]
    areas = np.zeros((size, size))
    for index in range(size):
        own = np.sort(probabilities[truth == index, index])
        below = sum(np.searchsorted(own, probabilities[:, index], side) for side in ("left", "right")) / 2
        areas[index] = np.bincount(truth, 1 - below / len(own)) / np.bincount(truth)
    return areas


def _of_options(truth, probabilities, weights):
    """Metrics that need an option: with abstention, costs, families of two, and classes as grades."""
    size, top, confidence = probabilities.shape[1], probabilities.argmax(axis=1), probabilities.max(axis=1)
    answered, costs = confidence >= MIN_CONFIDENCE, cost_matrix(size)
    wrong = answered & (top != truth)
    found = {
        ("answer_rate", None): weights @ answered,
        ("expected_cost", None): weights @ np.where(answered, costs[truth, top], costs.max(axis=1)[truth]),
        ("constant_call_cost", None): (np.bincount(truth, weights) @ costs).min(),
        ("errors_within_family", None): weights @ (wrong & (top // 2 == truth // 2)) / (weights @ wrong),
    }
    for name, power in (("weighted_kappa", 2), ("linear_weighted_kappa", 1)):
        distance = (np.abs(np.subtract.outer(np.arange(size), np.arange(size + 1))) / (size - 1)) ** power
        distance[:, -1] = 1
        calls = np.where(answered, top, size)
        chance = np.bincount(truth, weights) @ distance @ np.bincount(calls, weights, size + 1)
        found[name, None] = 1 - weights @ distance[truth, calls] / chance
    for point in CONFIDENCE_POINTS:
        kept = confidence >= point
        found["confident_share", point] = weights @ kept
        found["confident_accuracy", point] = weights @ (kept & (top == truth)) / (weights @ kept)
    return found


class Truth:
    def __init__(self, scenario, **sizes):
        rng, size = np.random.default_rng(0), scenario.n_classes
        truth, weights = scenario.population(rng, **sizes)
        probabilities = scenario.probabilities(*scenario.evidence(rng, truth, np.arange(len(truth))))
        calls, own = probabilities.argmax(axis=1), probabilities[np.arange(len(truth)), truth]
        self.by_class, overall = of_calls(truth, calls, weights, size)
        self.pair_areas = _pair_areas(truth, probabilities)
        others = scenario.mix * (1 - np.eye(size))
        self.by_class["auroc"] = (self.pair_areas * others).sum(axis=1) / others.sum(axis=1)
        self.by_class["average_precision"] = np.array(
            [
                metrics.average_precision_score(truth == k, probabilities[:, k], sample_weight=weights)
                for k in range(size)
            ]
        )
        brier = weights @ ((probabilities**2).sum(axis=1) - 2 * own + 1)
        place = (probabilities >= own[:, None]).sum(axis=1)
        overall |= {f"top{depth}_accuracy": weights @ (place <= depth) for depth in (2, 3, 5)} | {
            "mcc": metrics.matthews_corrcoef(truth, calls, sample_weight=weights),
            "brier": brier,
            "scaled_brier": 1 - brier / (1 - scenario.mix @ scenario.mix),
            "log_loss": weights @ -np.log(np.maximum(own, 1e-6)),
            "mean_confidence": weights @ probabilities.max(axis=1),
            "top_call_oe_ratio": overall["accuracy"] / (weights @ probabilities.max(axis=1)),
        }
        # Keys are view, metric, which class, threshold.
        self.fixed = {("", name, "", None): value for name, value in overall.items()}
        self.fixed |= {
            ("options", name, "", at): value
            for (name, at), value in _of_options(truth, probabilities, weights).items()
        }
        shifted = weights * (target_mix(scenario) / scenario.mix)[truth]
        in_target, target_overall = of_calls(truth, calls, shifted, size)
        self.fixed["target", "accuracy", "", None] = target_overall["accuracy"]
        for which, index in choose_watched_classes(scenario).items():
            outcome, scores = (truth == index).astype(float), probabilities[:, index]
            self.fixed |= {("", name, which, None): values[index] for name, values in self.by_class.items()}
            self.fixed |= {
                ("", name, which, at): value
                for (name, at), value in _of_one_class(outcome, scores, weights).items()
            }
            self.fixed |= {("target", name, which, None): in_target[name][index] for name in ("ppv", "npv")}
            self.fixed["target", "net_benefit", which, 0.2] = shifted @ (
                (scores >= 0.2) * np.where(outcome, 1, -0.25)
            )
            self.fixed["target", "oe_ratio", which, None] = shifted @ outcome / (shifted @ scores)
            self.fixed["options", "answer_rate", which, None] = (
                probabilities[truth == index].max(axis=1) >= MIN_CONFIDENCE
            ).mean()
            for point in CLASS_CONFIDENCE_POINTS:
                kept = calls[(truth == index) & (probabilities.max(axis=1) >= point)]
                if len(kept):
                    self.fixed["options", "confident_sensitivity", which, point] = (kept == index).mean()

    def for_study(self, present, called):
        """A macro average aims at the mean over the classes that the study holds."""
        averaged = {
            "balanced_accuracy": self.by_class["sensitivity"][present],
            "macro_ppv": self.by_class["ppv"][present & called],
            "hand_till_auroc": self.pair_areas[
                np.outer(present, present) & ~np.eye(len(present), dtype=bool)
            ],
        } | {
            f"macro_{name}": self.by_class[name][present]
            for name in ("f1", "specificity", "auroc", "average_precision")
        }
        return self.fixed | {("", name, "", None): values.mean() for name, values in averaged.items()}
