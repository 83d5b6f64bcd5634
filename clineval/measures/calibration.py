"""Calibration of one probability against its outcome: intercept, slope, smooth curve and ICI."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaincinv, expit, logit, ndtri

from clineval.core.cases import Floats, Ints
from clineval.measures.discrimination import unrankable
from clineval.measures.logistic import Fit, Logistic, inverse
from clineval.measures.measure import Fitted, fitted
from clineval.measures.sample import Sample, kept
from clineval.measures.scores import confidence, top_call
from clineval.measures.tuning import TRUSTED_REACH
from clineval.results.methods import CLIP, FEW_CASES, Method

NO_KNOTS = np.empty(0)
SEPARATED = "the probabilities separate the outcomes completely, so the fit has no maximum"


def _log_odds(probabilities: Floats) -> Floats:
    return logit(np.clip(probabilities, CLIP, 1 - CLIP))


def _exact_log_odds(hits: Floats, size: Floats, tail: float) -> tuple[Floats, Floats]:
    """Clopper-Pearson limits for counts that need not be whole."""
    low, high = betaincinv(hits, size - hits + 1, tail), betaincinv(hits + 1, size - hits, 1 - tail)
    return logit(np.nan_to_num(low)), logit(np.nan_to_num(high, nan=1))


def spline_terms(log_odds: Floats, knots: Floats) -> Floats:
    """The basis of a restricted cubic spline, which is linear beyond its outer knots."""
    terms = [np.ones_like(log_odds), log_odds]
    if len(knots) > 2:
        beyond = np.maximum(log_odds - knots[:, None], 0)
        cubes = beyond * beyond * beyond
        last, before = knots[-1], knots[-2]
        for knot, cube in zip(knots[:-2], cubes, strict=False):
            tails = (cubes[-2] * (last - knot) - cubes[-1] * (before - knot)) / (last - before)
            terms.append((cube - tails) / (last - knots[0]) ** 2)
    return np.array(terms)


@dataclass(frozen=True, eq=False)
class Calibration:
    probability: Floats
    outcome: Floats
    weights: Floats
    patient: Ints
    impossible: str = ""  # why nothing can be fitted

    @cached_property
    def log_odds(self) -> Floats:
        return _log_odds(self.probability)

    @cached_property
    def _patients_by_outcome(self) -> Ints:
        return np.array(
            [np.count_nonzero(np.bincount(self.patient[self.outcome == kind])) for kind in (0, 1)]
        )

    @cached_property
    def too_thin(self) -> str:
        """Why there is no slope, curve or ICI; empty if there is."""
        if self.impossible:
            return self.impossible
        events, others = self.log_odds[self.outcome == 1], self.log_odds[self.outcome == 0]
        if self._patients_by_outcome.min() < FEW_CASES:
            return f"fewer than {FEW_CASES} patients with or without the outcome"
        if np.ptp(self.log_odds) == 0:
            return "every case has the same probability"
        return SEPARATED if events.min() >= others.max() or events.max() <= others.min() else ""

    @cached_property
    def _rarer(self) -> tuple[float, float]:
        """The rarer outcome, and the weight of a typical patient who has it."""
        outcome = int(self.outcome.mean() <= 0.5)
        return outcome, float(
            self.weights[self.outcome == outcome].sum() / self._patients_by_outcome[outcome]
        )

    def _deviance(self, model: Logistic, fit: Fit, level: float) -> float:
        """The profile deviance at a limit, enlarged where the robust variance exceeds the model's."""
        last = np.eye(len(fit.coefficients))[:, -1:]
        inflation = model.variances(fit, self.patient, last)[0] / inverse(fit.information)[-1, -1]
        return float(ndtri(0.5 + level / 2) ** 2 * inflation)

    def intercept(self, level: float) -> Fitted:
        if self.impossible:
            return Fitted(why_undefined=self.impossible)
        model = Logistic(np.ones((1, len(self.outcome))), self.outcome, self.weights, self.log_odds)
        fit = model.fit(np.zeros(1))
        if fit is None:
            return Fitted(why_undefined=SEPARATED)
        # The unseen patient has the outcome against all odds, or lacks it against all odds.
        deviance, weight = self._deviance(model, fit, level), self._rarer[1] / 2
        low, high = (
            model.with_case(np.ones(1), side > 0, weight, side * logit(CLIP)).limit_from(fit, side, deviance)
            for side in (-1, 1)
        )
        return Fitted(fit.coefficients[0], low, high, Method.PROFILE)

    def _model(self, knots: Floats) -> Logistic:
        """Built anew when needed: kept for every class of a large study, the terms would fill the memory."""
        return Logistic(spline_terms(self.log_odds, knots), self.outcome, self.weights)

    @cached_property
    def _line(self) -> Fit | None:
        return None if self.too_thin else self._model(NO_KNOTS).fit(np.array([0.0, 1.0]))

    def slope(self, level: float) -> Fitted:
        model, fit = self._model(NO_KNOTS), self._line
        if fit is None:
            return Fitted(why_undefined=self.too_thin or SEPARATED)
        # The unseen patient has the rarer outcome and looks typical of those without it: a flatter slope.
        (outcome, weight), flatter = self._rarer, -1 if fit.coefficients[1] > 0 else 1
        lookalike = np.array([1, np.median(self.log_odds[self.outcome != outcome])])
        deviance = self._deviance(model, fit, level)
        near = model.with_case(lookalike, outcome, weight).limit_from(fit, flatter, deviance)
        low, high = sorted([near, model.profile_limit(fit, -flatter, deviance)])
        return Fitted(fit.coefficients[1], low, high, Method.PROFILE)

    @cached_property
    def knots(self) -> Floats:
        """Three to five, as the rarer outcome allows, at quantiles that weigh both outcomes equally."""
        events, rarer = self.outcome.sum(), self._patients_by_outcome.min()
        count = 3 if rarer < 50 else 4 if rarer < 150 else 5
        balance = np.where(self.outcome == 1, 1 / events, 1 / (len(self.outcome) - events))
        places = np.linspace(0.1, 0.9, count)
        return np.unique(np.quantile(self.log_odds, places, weights=balance, method="inverted_cdf"))

    @cached_property
    def _smooth(self) -> tuple[Floats, Fit] | None:
        """The spline's knots and fit; a straight line's where the spline separates the outcomes."""
        if self._line is None:
            return None
        model = self._model(self.knots)
        fit = model.fit(np.append(self._line.coefficients, np.zeros(len(model.terms) - 2)), tolerance=1e-12)
        if fit is None or np.linalg.cond(fit.information) > 1e9:
            return NO_KNOTS, self._line
        return self.knots, fit

    def ici(self) -> Fitted:
        if self._smooth is None:
            return Fitted(why_undefined=self.too_thin or SEPARATED)
        gap = np.abs(self._smooth[1].risk - self.probability)
        return Fitted(float(np.average(gap, weights=self.weights)), method=Method.BIASED_UPWARD)

    def ici_if_calibrated(self) -> Fitted:
        """With true probabilities the smooth misses by a near-normal error, of mean size SE × √(2/π)."""
        if self._smooth is None:
            return self.ici()
        terms, risk = spline_terms(self.log_odds, self._smooth[0]), expit(self.log_odds)
        spread = risk * (1 - risk)
        bread = inverse((terms * (self.weights * spread)) @ terms.T)
        covariance = bread @ (terms * (self.weights**2 * spread)) @ terms.T @ bread
        error = spread * np.sqrt(np.maximum((covariance @ terms * terms).sum(axis=0), 0))
        expected = np.sqrt(2 / np.pi) * np.average(error, weights=self.weights)
        return Fitted(float(expected), method=Method.REFERENCE_VALUE)

    def curve(self, grid: Floats, level: float) -> tuple[Floats, Floats, Floats] | None:
        """The smooth and its pointwise limits at these probabilities."""
        if self._smooth is None:
            return None
        knots, fit = self._smooth
        model, terms = self._model(knots), spline_terms(_log_odds(grid), knots)
        centre = np.clip(fit.coefficients @ terms, -30, 30)
        reach = ndtri(0.5 + level / 2) * np.sqrt(model.variances(fit, self.patient, terms))
        # The cases near a point can speak for themselves. The band is never narrower than their own
        # limits, as it would be where the spline bridges a gap. Where the spline runs off towards 0 or 1,
        # Wald limits mean nothing beyond a few logits, and much stricter local ones take over.
        hits, size, expected = self._near(grid, fit.risk)
        shift = np.nan_to_num(centre - logit(expected), posinf=0, neginf=0)
        usual, strict = _exact_log_odds(hits, size, 1 - level), _exact_log_odds(hits, size, (1 - level) / 20)
        floor = np.fmin(strict[0] + np.minimum(shift, 0), centre - TRUSTED_REACH)
        ceiling = np.fmax(strict[1] + np.maximum(shift, 0), centre + TRUSTED_REACH)
        low = np.fmax(np.fmin(centre - reach, usual[0] + shift), floor)
        high = np.fmin(np.fmax(centre + reach, usual[1] + shift), ceiling)
        return expit(centre), expit(low), expit(high)

    def _near(self, grid: Floats, fitted: Floats) -> tuple[Floats, Floats, Floats]:
        """Within about one logit of each point: the events, the patients, and the mean fitted risk."""
        places, place = np.unique(np.round(self.log_odds, 1), return_inverse=True)
        nearness = np.exp(-0.5 * (_log_odds(grid)[:, None] - places) ** 2)
        weight, events, expected, squares = (
            nearness @ np.bincount(place, self.weights * values)
            for values in (1, self.outcome, fitted, self.weights)
        )
        # The effective number under a normal kernel, with a patient's cases counted as one.
        size = weight**2 / squares * np.sqrt(2) * (self.patient.max() + 1) / len(place)
        return size * np.minimum(events / weight, 1), size, expected / weight


@kept
def class_calibrations(sample: Sample) -> list[Calibration]:
    values = sample.probabilities.values
    return [
        Calibration(
            values[:, index],
            (sample.truth == index).astype(float),
            sample.case_weights,
            sample.patient,
            unrankable(sample, index),
        )
        for index in range(sample.n_classes)
    ]


@kept
def top_call_calibration(sample: Sample) -> Calibration:
    right = (top_call(sample) == sample.truth).astype(float)
    return Calibration(confidence(sample), right, sample.case_weights, sample.patient)


_OF_CLASS = {"scope": "class", "needs": "probabilities", "rests_on_class": True}
_UNBOUNDED = (-np.inf, np.inf)


@fitted(
    "calibration_intercept",
    "Calibration intercept",
    "intercept of a logistic fit with logit(p) as offset; 0 is ideal, under 0 is over-predicted",
    bounds=_UNBOUNDED,
    **_OF_CLASS,
)
def calibration_intercept(sample: Sample, level: float) -> list[Fitted]:
    return [each.intercept(level) for each in class_calibrations(sample)]


@fitted(
    "calibration_slope",
    "Calibration slope",
    "slope of a logistic fit on logit(p); 1 is ideal, under 1 is too extreme",
    bounds=_UNBOUNDED,
    **_OF_CLASS,
)
def calibration_slope(sample: Sample, level: float) -> list[Fitted]:
    return [each.slope(level) for each in class_calibrations(sample)]


@fitted(
    "ici",
    "ICI",
    "mean distance between the smooth calibration curve and the probability",
    decimals=3,
    **_OF_CLASS,
)
def ici(sample: Sample, level: float) -> list[Fitted]:
    return [each.ici() for each in class_calibrations(sample)]


_IF_CALIBRATED = "the ICI that chance alone would give if these probabilities were true"


@fitted("ici_if_calibrated", "ICI if calibrated", _IF_CALIBRATED, decimals=3, **_OF_CLASS)
def ici_if_calibrated(sample: Sample, level: float) -> list[Fitted]:
    return [each.ici_if_calibrated() for each in class_calibrations(sample)]


@fitted("top_call_ici", "Top-prediction ICI", "ICI of the top prediction's probability", needs="top call")
def top_call_ici(sample: Sample, level: float) -> list[Fitted]:
    return [top_call_calibration(sample).ici()]


@fitted("top_call_ici_if_calibrated", "Top-prediction ICI if calibrated", _IF_CALIBRATED, needs="top call")
def top_call_ici_if_calibrated(sample: Sample, level: float) -> list[Fitted]:
    return [top_call_calibration(sample).ici_if_calibrated()]
