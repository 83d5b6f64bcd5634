"""Calibration of one probability against its outcome: intercept, slope, smooth curve and ICI.

"One rater" in docs/intervals.md describes the limits.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, expit, logit, ndtri

from clineval.core.cases import Floats, Ints, count_distinct
from clineval.measures.discrimination import explain_unrankable
from clineval.measures.logistic import LogisticFit, LogisticModel, compute_variances, invert_information
from clineval.measures.measure import UNBOUNDED, FittedValue, fitted_measure
from clineval.measures.proper_scores import get_confidence, get_top_calls
from clineval.measures.sample import Sample, memoize
from clineval.measures.tuning import MAX_WALD_DISTANCE
from clineval.measures.unseen import LOWER, RAISE
from clineval.results.metrics import CLIP, FEW_CASES, Method

SEPARATED = "the probabilities separate the outcomes completely, so the fit has no maximum"

_NO_KNOTS = np.empty(0)
# Patients with the rarer outcome.
_MIN_FOR_FOUR_KNOTS, _MIN_FOR_FIVE_KNOTS = 50, 150
_MAX_CONDITION_NUMBER = 1e9
_MAX_CURVE_LOG_ODDS = 30
# The strict local limits of a curve have a tail this many times smaller than the usual ones.
_STRICT_TAIL_DIVISOR = 20


def _clip_logit(probabilities: Floats) -> Floats:
    return logit(np.clip(probabilities, CLIP, 1 - CLIP))


def _compute_exact_logit_limits(events: Floats, trials: Floats, tail: float) -> tuple[Floats, Floats]:
    """Return the log odds of the Clopper-Pearson limits, for counts that need not be whole."""
    low = betaincinv(events, trials - events + 1, tail)
    high = betaincinv(events + 1, trials - events, 1 - tail)
    return logit(np.nan_to_num(low)), logit(np.nan_to_num(high, nan=1))


def build_spline_basis(log_odds: Floats, knots: Floats) -> Floats:
    """Return the basis of a restricted cubic spline, as predictors by cases.

    The spline is linear beyond its outer knots. With fewer than three knots it is a straight line.
    """
    basis = [np.ones_like(log_odds), log_odds]
    if len(knots) > 2:
        excess = np.maximum(log_odds - knots[:, None], 0)
        cubes = excess * excess * excess
        first, penultimate, last = knots[0], knots[-2], knots[-1]
        for knot, cube in zip(knots[:-2], cubes[:-2], strict=True):
            tails = (cubes[-2] * (last - knot) - cubes[-1] * (penultimate - knot)) / (last - penultimate)
            basis.append((cube - tails) / (last - first) ** 2)
    return np.array(basis)


class _Spline(NamedTuple):
    knots: Floats
    fit: LogisticFit


@dataclass(frozen=True, eq=False)
class Calibration:
    """One predicted probability and a binary outcome for each case, with the logistic fits between them."""

    probability: Floats
    outcome: Floats
    weights: Floats
    patient: Ints
    why_impossible: str = ""  # why nothing can be fitted

    @cached_property
    def log_odds(self) -> Floats:
        """The logit of each probability, clipped so as to be finite."""
        return _clip_logit(self.probability)

    @cached_property
    def _patients_by_outcome(self) -> list[int]:
        """The number of patients without the outcome, and with it."""
        return [count_distinct(self.patient[self.outcome == value]) for value in (0, 1)]

    @cached_property
    def why_no_curve(self) -> str:
        """The reason why there is no slope, curve or ICI, or "" if there are."""
        if self.why_impossible:
            return self.why_impossible
        if min(self._patients_by_outcome) < FEW_CASES:
            return f"fewer than {FEW_CASES} patients with or without the outcome"
        if np.ptp(self.log_odds) == 0:
            return "every $case has the same probability"
        events, non_events = self.log_odds[self.outcome == 1], self.log_odds[self.outcome == 0]
        if events.min() >= non_events.max() or events.max() <= non_events.min():
            return SEPARATED
        return ""

    @cached_property
    def _rarer_outcome(self) -> int:
        return 1 if self.outcome.mean() <= 0.5 else 0

    @cached_property
    def _unseen_weight(self) -> float:
        """The weight of a typical patient with the rarer outcome."""
        total = self.weights[self.outcome == self._rarer_outcome].sum()
        return float(total / self._patients_by_outcome[self._rarer_outcome])

    def _compute_critical_deviance(self, model: LogisticModel, fit: LogisticFit, level: float) -> float:
        """Return the profile deviance at a limit, enlarged where the robust variance exceeds the model's."""
        last_coefficient = np.eye(len(fit.coefficients))[:, -1:]
        robust_variance = model.compute_robust_variances(fit, self.patient, last_coefficient)[0]
        inflation = robust_variance / invert_information(fit.information)[-1, -1]
        return float(ndtri(0.5 + level / 2) ** 2 * inflation)

    def _fit_intercept(self) -> tuple[LogisticModel, LogisticFit | None]:
        model = LogisticModel(np.ones((1, len(self.outcome))), self.outcome, self.weights, self.log_odds)
        return model, None if self.why_impossible else model.fit(np.zeros(1))

    def _add_wald_limits(self, model: LogisticModel, fit: LogisticFit, level: float) -> FittedValue:
        """Return the last coefficient with Wald limits. Clustered or weighted cases get a sandwich."""
        covariance = invert_information(fit.information)
        variance, method = covariance[-1, -1], Method.WALD
        if self.patient.max() + 1 < len(self.patient) or (self.weights != 1).any():
            influences = covariance[-1] @ model.design * self.weights * (self.outcome - fit.risk)
            variance, method = (np.bincount(self.patient, influences) ** 2).sum(), Method.ROBUST_WALD
        estimate, half_width = fit.coefficients[-1], ndtri(0.5 + level / 2) * np.sqrt(variance)
        return FittedValue(estimate, estimate - half_width, estimate + half_width, method)

    def wald_intercept(self, level: float) -> FittedValue:
        """Return the intercept with Wald limits."""
        model, fit = self._fit_intercept()
        return self.intercept(level) if fit is None else self._add_wald_limits(model, fit, level)

    def wald_slope(self, level: float) -> FittedValue:
        """Return the slope with Wald limits."""
        if self._linear_fit is None:
            return self.slope(level)
        return self._add_wald_limits(self._build_model(_NO_KNOTS), self._linear_fit, level)

    def intercept(self, level: float) -> FittedValue:
        """Return a in logit(risk) = a + logit(p), with profile-likelihood limits."""
        model, fit = self._fit_intercept()
        if fit is None:
            return FittedValue(why_undefined=self.why_impossible or SEPARATED)
        deviance = self._compute_critical_deviance(model, fit, level)
        # Half an unseen patient lacks the outcome against all odds, or has it against all odds.
        weight = self._unseen_weight / 2
        with_non_event = model.add_case(np.ones(1), 0, weight, offset=-logit(CLIP))
        with_event = model.add_case(np.ones(1), 1, weight, offset=logit(CLIP))
        low = with_non_event.refit_profile_limit(fit, LOWER, deviance)
        high = with_event.refit_profile_limit(fit, RAISE, deviance)
        return FittedValue(fit.coefficients[0], low, high, Method.PROFILE)

    def _build_model(self, knots: Floats) -> LogisticModel:
        """Return a new model. It is not cached: the bases of all classes could fill the memory."""
        return LogisticModel(build_spline_basis(self.log_odds, knots), self.outcome, self.weights)

    @cached_property
    def _linear_fit(self) -> LogisticFit | None:
        return None if self.why_no_curve else self._build_model(_NO_KNOTS).fit(np.array([0.0, 1.0]))

    def slope(self, level: float) -> FittedValue:
        """Return b in logit(risk) = a + b logit(p), with profile-likelihood limits."""
        fit = self._linear_fit
        if fit is None:
            return FittedValue(why_undefined=self.why_no_curve or SEPARATED)
        model = self._build_model(_NO_KNOTS)
        deviance = self._compute_critical_deviance(model, fit, level)
        # The unseen patient has the rarer outcome and looks typical of those without it: a flatter slope.
        typical_log_odds = np.median(self.log_odds[self.outcome != self._rarer_outcome])
        with_unseen = model.add_case(
            np.array([1, typical_log_odds]), self._rarer_outcome, self._unseen_weight
        )
        towards_zero = LOWER if fit.coefficients[1] > 0 else RAISE
        flattest = with_unseen.refit_profile_limit(fit, towards_zero, deviance)
        steepest = model.find_profile_limit(fit, -towards_zero, deviance)
        low, high = sorted([flattest, steepest])
        return FittedValue(fit.coefficients[1], low, high, Method.PROFILE)

    @cached_property
    def knots(self) -> Floats:
        """Three to five knots, as the rarer outcome allows, at quantiles that weigh both outcomes equally."""
        n_rarer = min(self._patients_by_outcome)
        if n_rarer >= _MIN_FOR_FIVE_KNOTS:
            n_knots = 5
        elif n_rarer >= _MIN_FOR_FOUR_KNOTS:
            n_knots = 4
        else:
            n_knots = 3
        n_events = self.outcome.sum()
        weights = np.where(self.outcome == 1, 1 / n_events, 1 / (len(self.outcome) - n_events))
        quantiles = np.linspace(0.1, 0.9, n_knots)
        return np.unique(np.quantile(self.log_odds, quantiles, weights=weights, method="inverted_cdf"))

    @cached_property
    def _spline(self) -> _Spline | None:
        """The smooth curve, which is the straight line where a spline would separate the outcomes."""
        if self._linear_fit is None:
            return None
        model = self._build_model(self.knots)
        start = np.append(self._linear_fit.coefficients, np.zeros(len(model.design) - 2))
        fit = model.fit(start, tolerance=1e-12)
        if fit is None or np.linalg.cond(fit.information) > _MAX_CONDITION_NUMBER:
            return _Spline(_NO_KNOTS, self._linear_fit)
        return _Spline(self.knots, fit)

    def ici(self) -> FittedValue:
        """Return the integrated calibration index: the mean of |smooth(p) − p|. It has no limits."""
        if self._spline is None:
            return FittedValue(why_undefined=self.why_no_curve or SEPARATED)
        distances = np.abs(self._spline.fit.risk - self.probability)
        return FittedValue(float(np.average(distances, weights=self.weights)), method=Method.BIASED_UPWARD)

    def ici_if_calibrated(self) -> FittedValue:
        """Return the ICI to expect by chance if the probabilities were true.

        The smooth would then miss by a near-normal error, whose mean size is SE × √(2/π).
        """
        if self._spline is None:
            return self.ici()
        basis = build_spline_basis(self.log_odds, self._spline.knots)
        risk = expit(self.log_odds)
        outcome_variance = risk * (1 - risk)
        bread = invert_information((basis * (self.weights * outcome_variance)) @ basis.T)
        covariance = bread @ (basis * (self.weights**2 * outcome_variance)) @ basis.T @ bread
        standard_errors = outcome_variance * np.sqrt(np.maximum(compute_variances(covariance, basis), 0))
        expected = np.sqrt(2 / np.pi) * np.average(standard_errors, weights=self.weights)
        return FittedValue(float(expected), method=Method.REFERENCE_VALUE)

    def curve(self, grid: Floats, level: float) -> tuple[Floats, Floats, Floats] | None:
        """Return the smooth and its pointwise limits at these probabilities, or None without a smooth.

        The limits are robust Wald limits, corrected by the exact limits of the cases near each point.
        """
        if self._spline is None:
            return None
        knots, fit = self._spline
        basis = build_spline_basis(_clip_logit(grid), knots)
        centre = np.clip(fit.coefficients @ basis, -_MAX_CURVE_LOG_ODDS, _MAX_CURVE_LOG_ODDS)
        variances = self._build_model(knots).compute_robust_variances(fit, self.patient, basis)
        half_width = ndtri(0.5 + level / 2) * np.sqrt(variances)

        # The band is never narrower than the local limits, as it would be where the spline bridges a gap.
        events, trials, local_risk = self._count_nearby(grid, fit.risk)
        shift = np.nan_to_num(centre - logit(local_risk), posinf=0, neginf=0)
        local_low, local_high = _compute_exact_logit_limits(events, trials, 1 - level)
        low = np.fmin(centre - half_width, local_low + shift)
        high = np.fmax(centre + half_width, local_high + shift)

        # Where the spline runs off towards 0 or 1, Wald limits mean nothing beyond a few logits, and much
        # stricter local ones take over.
        strict_tail = (1 - level) / _STRICT_TAIL_DIVISOR
        strict_low, strict_high = _compute_exact_logit_limits(events, trials, strict_tail)
        floor = np.fmin(strict_low + np.minimum(shift, 0), centre - MAX_WALD_DISTANCE)
        ceiling = np.fmax(strict_high + np.maximum(shift, 0), centre + MAX_WALD_DISTANCE)
        return expit(centre), expit(np.fmax(low, floor)), expit(np.fmin(high, ceiling))

    def _count_nearby(self, grid: Floats, fitted_risk: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the events, the patients and the mean fitted risk within about one logit of each point."""
        bin_centres, bins = np.unique(np.round(self.log_odds, 1), return_inverse=True)
        kernel = np.exp(-0.5 * (_clip_logit(grid)[:, None] - bin_centres) ** 2)

        def sum_nearby(values: Floats | float) -> Floats:
            return kernel @ np.bincount(bins, self.weights * values)

        total = sum_nearby(1)
        # The effective number under a normal kernel, with a patient's cases counted as one.
        trials = total**2 / sum_nearby(self.weights) * np.sqrt(2) * (self.patient.max() + 1) / len(bins)
        events = trials * np.minimum(sum_nearby(self.outcome) / total, 1)
        return events, trials, sum_nearby(fitted_risk) / total


@memoize
def get_class_calibrations(sample: Sample) -> list[Calibration]:
    """Return the calibration of each class's probability against the rest."""
    return [
        Calibration(
            sample.probabilities.values[:, index],
            (sample.truth == index).astype(float),
            sample.case_weights,
            sample.patient,
            explain_unrankable(sample, index),
        )
        for index in range(sample.n_classes)
    ]


@memoize
def get_top_call_calibration(sample: Sample) -> Calibration:
    """Return the calibration of the top call's probability against whether that call is right."""
    is_right = (get_top_calls(sample) == sample.truth).astype(float)
    return Calibration(get_confidence(sample), is_right, sample.case_weights, sample.patient)


_CLASS_TRAITS = {"scope": "class", "needs": "probabilities", "rests_on_class": True}
_IF_CALIBRATED = "the ICI that chance alone would give if these probabilities were true"


@fitted_measure(
    "calibration_intercept",
    "Calibration intercept",
    "intercept of a logistic fit with logit(p) as offset; 0 is ideal, under 0 is over-predicted",
    bounds=UNBOUNDED,
    **_CLASS_TRAITS,
)
def calibration_intercept(sample: Sample, level: float) -> list[FittedValue]:
    """Return each class's calibration-in-the-large (Van Calster et al. 2016)."""
    return [calibration.intercept(level) for calibration in get_class_calibrations(sample)]


@fitted_measure(
    "calibration_slope",
    "Calibration slope",
    "slope of a logistic fit on logit(p); 1 is ideal, under 1 is too extreme",
    bounds=UNBOUNDED,
    **_CLASS_TRAITS,
)
def calibration_slope(sample: Sample, level: float) -> list[FittedValue]:
    """Return each class's calibration slope (Van Calster et al. 2016)."""
    return [calibration.slope(level) for calibration in get_class_calibrations(sample)]


def fit_wald_intercepts(sample: Sample, level: float) -> list[FittedValue]:
    """Return each class's calibration intercept, with the limits that a logistic regression prints."""
    return [calibration.wald_intercept(level) for calibration in get_class_calibrations(sample)]


def fit_wald_slopes(sample: Sample, level: float) -> list[FittedValue]:
    """Return each class's calibration slope, with the limits that a logistic regression prints."""
    return [calibration.wald_slope(level) for calibration in get_class_calibrations(sample)]


@fitted_measure(
    "ici",
    "ICI",
    "mean distance between the smooth calibration curve and the probability",
    decimals=3,
    **_CLASS_TRAITS,
)
def ici(sample: Sample, level: float) -> list[FittedValue]:
    """Return each class's integrated calibration index (Austin and Steyerberg 2019)."""
    return [calibration.ici() for calibration in get_class_calibrations(sample)]


@fitted_measure("ici_if_calibrated", "ICI if calibrated", _IF_CALIBRATED, decimals=3, **_CLASS_TRAITS)
def ici_if_calibrated(sample: Sample, level: float) -> list[FittedValue]:
    """Return the reference value against which to read each class's ICI."""
    return [calibration.ici_if_calibrated() for calibration in get_class_calibrations(sample)]


@fitted_measure(
    "top_call_ici", "Top-prediction ICI", "ICI of the top prediction's probability", needs="top call"
)
def top_call_ici(sample: Sample, level: float) -> list[FittedValue]:
    """Return the integrated calibration index of the confidence (Austin and Steyerberg 2019)."""
    return [get_top_call_calibration(sample).ici()]


@fitted_measure(
    "top_call_ici_if_calibrated", "Top-prediction ICI if calibrated", _IF_CALIBRATED, needs="top call"
)
def top_call_ici_if_calibrated(sample: Sample, level: float) -> list[FittedValue]:
    """Return the reference value against which to read the ICI of the confidence."""
    return [get_top_call_calibration(sample).ici_if_calibrated()]
