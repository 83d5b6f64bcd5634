"""Small unpenalised logistic regressions, with profile-likelihood limits.

statsmodels' GLM is not used, because the limits refit each class's model many times, and the variances allow
for patients with several cases.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from clineval.core.cases import Floats, Ints

_MAX_ITERATIONS = 60
_MAX_STEP = 5  # of any coefficient, in one iteration
_MAX_LOG_ODDS = 300  # so that the odds cannot overflow
_MAX_LEVERAGE = 0.75
_RIDGE = 1e-12
_LIKELIHOOD_ROUNDING = 1e-9
_DEVIANCE_TOLERANCE = 1e-2


def invert_information(information: Floats) -> Floats:
    """Return the inverse. A tiny ridge keeps a direction with no information from stopping the fit."""
    if len(information) == 1:
        return 1 / (information + _RIDGE)
    return np.asarray(np.linalg.inv(information + _RIDGE * np.eye(len(information))), dtype=float)


def compute_variances(covariance: Floats, contrasts: Floats) -> Floats:
    """Return the variance c' V c for each column c of `contrasts`."""
    return (covariance @ contrasts * contrasts).sum(axis=0)


def _compute_sandwich_variances(influences: Floats, leverages: Floats, contrasts: Floats) -> Floats:
    """Return robust variances, with each unit's influence enlarged for its leverage as in a jackknife."""
    enlarged = influences / (1 - np.minimum(leverages, _MAX_LEVERAGE))
    return compute_variances(enlarged @ enlarged.T, contrasts)


class LogisticFit(NamedTuple):
    """A model's likelihood and its derivatives at some coefficients."""

    coefficients: Floats
    log_likelihood: float
    score: Floats
    information: Floats
    risk: Floats  # each case's fitted probability


@dataclass(frozen=True, eq=False)
class LogisticModel:
    """The data of a weighted regression, in which logit(risk) = coefficients @ design + offset."""

    design: Floats  # predictors by cases
    outcome: Floats
    weights: Floats
    offset: Floats | float = 0.0

    @cached_property
    def _weighted_outcome(self) -> Floats:
        return self.weights * self.outcome

    def evaluate(self, coefficients: Floats) -> LogisticFit:
        """Return the likelihood and its derivatives at these coefficients."""
        log_odds = np.dot(coefficients, self.design) + self.offset
        odds = np.exp(np.minimum(log_odds, _MAX_LOG_ODDS, out=log_odds))
        denominator = 1 + odds
        risk = odds / denominator
        log_likelihood = self._weighted_outcome @ log_odds - self.weights @ np.log(denominator)
        expected = self.weights * risk
        score = self.design @ (self._weighted_outcome - expected)
        information = np.dot(self.design * (expected / denominator), self.design.T)
        return LogisticFit(coefficients, float(log_likelihood), score, information, risk)

    def fit(self, start: Floats, tolerance: float = 1e-14) -> LogisticFit | None:
        """Return the maximum-likelihood fit, by Newton's method with step halving, or None without one."""
        current = self.evaluate(start)
        if len(start) == 0:
            return current
        for _ in range(_MAX_ITERATIONS):
            step = invert_information(current.information) @ current.score
            if step @ current.score < tolerance:
                return current
            step /= max(1.0, np.abs(step).max() / _MAX_STEP)
            candidate = self.evaluate(current.coefficients + step)
            while candidate.log_likelihood < current.log_likelihood - _LIKELIHOOD_ROUNDING:
                step /= 2
                candidate = self.evaluate(current.coefficients + step)
            current = candidate
        return None

    def add_case(
        self, predictors: Floats, outcome: float, weight: float, offset: float = 0.0
    ) -> "LogisticModel":
        """Return a copy of the model with one more case."""
        return LogisticModel(
            np.column_stack([self.design, predictors]),
            np.append(self.outcome, outcome),
            np.append(self.weights, weight),
            np.append(np.broadcast_to(self.offset, self.outcome.shape), offset),
        )

    def compute_robust_variances(self, fit: LogisticFit, patient: Ints, contrasts: Floats) -> Floats:
        """Return, for each column of `contrasts`, the larger of the sandwich and the model's variance.

        The sandwich is clustered by patient. The model's variance is multiplied by the design effect of
        patients with several cases.
        """
        covariance = invert_information(fit.information)
        influences = covariance @ self.design
        leverages = (influences * self.design).sum(axis=0) * self.weights * fit.risk * (1 - fit.risk)
        influences *= self.weights * (self.outcome - fit.risk)
        by_case = _compute_sandwich_variances(influences, leverages, contrasts)
        by_patient = by_case
        if patient.max() + 1 < len(patient):
            patient_influences = np.array([np.bincount(patient, row) for row in influences], dtype=float)
            patient_leverages = np.bincount(patient, leverages).astype(float)
            by_patient = _compute_sandwich_variances(patient_influences, patient_leverages, contrasts)
        design_effect = np.fmax(1, by_patient / by_case)
        return np.fmax(by_patient, compute_variances(covariance, contrasts) * design_effect)

    def find_profile_limit(self, best: LogisticFit, side: int, deviance: float) -> float:
        """Return the value of the last coefficient at which its profile deviance reaches `deviance`.

        `side` is -1 for the limit below the best fit, and 1 for that above. The limit may be infinite.
        """
        covariance = invert_information(best.information)
        direction = covariance[-1] / covariance[-1, -1]
        point = best.coefficients + side * np.sqrt(deviance * covariance[-1, -1]) * direction
        for _ in range(_MAX_ITERATIONS):
            offset = self.offset + point[-1] * self.design[-1]
            with_last_fixed = LogisticModel(self.design[:-1], self.outcome, self.weights, offset)
            profile = with_last_fixed.fit(point[:-1], tolerance=1e-8)
            if profile is None:
                break
            shortfall = deviance - 2 * (best.log_likelihood - profile.log_likelihood)
            slope = -2 * self.design[-1] @ (self.weights * (self.outcome - profile.risk))
            # The profile deviance is convex, so Newton's method closes in on the limit from outside.
            step = shortfall / slope
            if abs(shortfall) < _DEVIANCE_TOLERANCE:
                return float(point[-1] + step)
            point = np.append(profile.coefficients, point[-1]) + step * direction
        return side * np.inf

    def refit_profile_limit(self, start: LogisticFit, side: int, deviance: float) -> float:
        """Refit from the fit of a model that differs by a case or so, and return the profile limit."""
        best = self.fit(start.coefficients, tolerance=1e-6)
        return side * np.inf if best is None else self.find_profile_limit(best, side, deviance)
