"""Small unpenalised logistic fits. Profile limits need many of them, so they are lean."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from clineval.core.cases import Floats, Ints

MAX_STEPS = 60
RIDGE = 1e-12


def inverse(information: Floats) -> Floats:
    """A trace of ridge keeps a direction that carries no information from stopping the fit."""
    if len(information) == 1:
        return 1 / (information + RIDGE)
    return np.asarray(np.linalg.inv(information + RIDGE * np.eye(len(information))), dtype=float)


class Fit(NamedTuple):
    coefficients: Floats
    log_likelihood: float
    score: Floats
    information: Floats
    risk: Floats


@dataclass(frozen=True, eq=False)
class Logistic:
    terms: Floats  # terms by cases
    outcome: Floats
    weights: Floats
    offset: Floats | float = 0.0

    @cached_property
    def _events(self) -> Floats:
        return self.weights * self.outcome

    def at(self, coefficients: Floats) -> Fit:
        log_odds = np.dot(coefficients, self.terms) + self.offset
        odds = np.exp(np.minimum(log_odds, 300, out=log_odds))
        scale = 1 + odds
        risk = odds / scale
        log_likelihood = self._events @ log_odds - self.weights @ np.log(scale)
        expected = self.weights * risk
        score = self.terms @ (self._events - expected)
        information = np.dot(self.terms * (expected / scale), self.terms.T)
        return Fit(coefficients, float(log_likelihood), score, information, risk)

    def fit(self, start: Floats, tolerance: float = 1e-14) -> Fit | None:
        """Newton's method with step halving; None if the likelihood has no maximum."""
        current = self.at(start)
        for _ in range(MAX_STEPS if len(start) else 0):
            step = inverse(current.information) @ current.score
            if step @ current.score < tolerance:
                return current
            step /= max(1.0, np.abs(step).max() / 5)
            while (
                moved := self.at(current.coefficients + step)
            ).log_likelihood < current.log_likelihood - 1e-9:
                step /= 2
            current = moved
        return None if len(start) else current

    def with_case(self, terms: Floats, outcome: float, weight: float, offset: float = 0.0) -> "Logistic":
        return Logistic(
            np.column_stack([self.terms, terms]),
            np.append(self.outcome, outcome),
            np.append(self.weights, weight),
            np.append(np.broadcast_to(self.offset, self.outcome.shape), offset),
        )

    def variances(self, fit: Fit, patient: Ints, contrasts: Floats) -> Floats:
        """For each column of `contrasts`, the larger of the robust and the model's variance.

        The sandwich enlarges each residual for its leverage, as a jackknife would. The model's variance is
        multiplied by the design effect of patients with several cases.
        """
        bread = inverse(fit.information)
        influence = bread @ self.terms
        leverage = (influence * self.terms).sum(axis=0) * self.weights * fit.risk * (1 - fit.risk)
        influence *= self.weights * (self.outcome - fit.risk)

        def along(covariance: Floats) -> Floats:
            return (covariance @ contrasts * contrasts).sum(axis=0)

        def sandwich(scores: Floats, leverages: Floats) -> Floats:
            enlarged = scores / (1 - np.minimum(leverages, 0.75))
            return along(enlarged @ enlarged.T)

        by_case = by_patient = sandwich(influence, leverage)
        if patient.max() + 1 < len(patient):
            *scores, leverages = (np.bincount(patient, row) for row in (*influence, leverage))
            by_patient = sandwich(np.array(scores, dtype=float), leverages.astype(float))
        return np.fmax(by_patient, along(bread) * np.fmax(1, by_patient / by_case))

    def profile_limit(self, best: Fit, side: int, deviance: float) -> float:
        """Where the last coefficient's profile deviance reaches `deviance`, below (-1) or above (1)."""
        covariance = inverse(best.information)
        along = covariance[-1] / covariance[-1, -1]
        point = best.coefficients + side * np.sqrt(deviance * covariance[-1, -1]) * along
        for _ in range(MAX_STEPS):
            others = replace(self, terms=self.terms[:-1], offset=self.offset + point[-1] * self.terms[-1])
            held = others.fit(point[:-1], tolerance=1e-8)
            if held is None:
                break
            reached = 2 * (best.log_likelihood - held.log_likelihood)
            slope = -2 * self.terms[-1] @ (self.weights * (self.outcome - held.risk))
            # The profile deviance is convex, so Newton's method closes in on the limit from outside.
            step = (deviance - reached) / slope
            if abs(deviance - reached) < 1e-2:
                return float(point[-1] + step)
            point = np.append(held.coefficients, point[-1]) + step * along
        return side * np.inf

    def limit_from(self, start: Fit, side: int, deviance: float) -> float:
        """The profile limit after refitting from the fit of a model that differs by a case or so."""
        best = self.fit(start.coefficients, tolerance=1e-6)
        return side * np.inf if best is None else self.profile_limit(best, side, deviance)
