"""The limits and p value of a difference whose variance depends on its true value: a score interval.

docs/intervals.md has the formulas. Every array has an entry for each row of the measure.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from clineval.core.cases import Flags, Floats
from clineval.intervals.parts import finite
from clineval.measures import tuning


class Evidence(NamedTuple):
    variance: Floats
    bias: Floats  # by which the estimate is likely to run high
    third_moment: Floats
    concentration: Floats  # of the variance: 1/m if it comes from m patients alike
    freedom: Floats  # of the t distribution
    if_alike: Floats  # the variance if the two sides were interchangeable
    # Of the most that one unseen patient could move the difference: downwards, and upwards.
    worst_squared: Floats
    worst_cubed: Floats
    largest_lead: Floats  # that a patient had, as a share of that worst
    patients: Floats  # on whom the row rests
    is_apart: Flags  # its two sides rest on different patients
    is_average: bool  # of several classes
    is_all_or_nothing: bool  # a patient's call is right or wrong, whereas scores can part by any amount
    is_of_two_raters: bool  # and not of means over readers or runs


def _root(square: Floats | float, linear: Floats, constant: Floats) -> Floats:
    """The greater x for which square * x² = linear * x + constant."""
    return (linear + np.sqrt(linear**2 + 4 * square * constant)) / (2 * square)


def skewed_reach(variance: Floats, third_moment: Floats, unseen: Floats, critical: Floats) -> Floats:
    """Return the distance from an estimate to its score limit on one side.

    `third_moment` is positive if the influences trail off to that side, `unseen` is how far one more patient
    could move the estimate that way, and `critical` is the quantile of z or t.
    """
    count = tuning.UNSEEN_IN_LIMITS
    growth = np.maximum(finite((third_moment + count * unseen**3) / (variance + count * unseen**2)), 0)
    return _root(1, critical**2 * growth, critical**2 * variance)


class Variances(NamedTuple):
    """The variance that the estimate would have if the true difference lay elsewhere.

    It runs straight from the estimate to zero. Outside those two it grows with the distance.
    """

    estimate: Floats
    at_estimate: Floats
    at_zero: Floats
    growth_past_estimate: Floats
    growth_past_zero: Floats
    freedom: Floats

    def constant_where(self, rows: Flags) -> "Variances":
        return self._replace(
            at_zero=np.where(rows, self.at_estimate, self.at_zero),
            growth_past_estimate=self.growth_past_estimate * ~rows,
            growth_past_zero=self.growth_past_zero * ~rows,
        )

    def p_values(self) -> Floats:
        statistic = np.where(self.estimate == 0, 0, np.abs(self.estimate) / np.sqrt(self.at_zero))
        return 2 * stdtr(self.freedom, -statistic)

    def agreeing_with(self, exact: Floats, level: float) -> "Variances":
        """Where an exact test gives the other verdict, the variance at zero is the one that it implies."""
        disagrees = (exact < 1 - level) != (self.p_values() < 1 - level)
        implied = (self.estimate / stdtrit(self.freedom, exact / 2)) ** 2
        return self._replace(at_zero=np.where(disagrees & np.isfinite(implied), implied, self.at_zero))

    def limits(self, level: float, span: float) -> tuple[Floats, Floats]:
        """The true values within the critical number of their own standard errors. `span` is their range."""
        critical, size = stdtrit(self.freedom, 0.5 + level / 2) ** 2, np.abs(self.estimate)
        at_estimate, at_zero = critical * self.at_estimate, critical * self.at_zero

        def reach(growth: Floats, start: Floats | float, variance: Floats) -> Floats:
            return _root(1 + critical * growth / span, critical * growth - 2 * start, variance - start**2)

        far = size + reach(self.growth_past_estimate, 0, at_estimate)
        short_of_zero = size - _root(1, (at_zero - at_estimate) / size, at_estimate)
        # The growth fades as the test nears its critical value, so that the limit crosses zero with no jump.
        slack = 1 - finite(size**2 / at_zero)
        past_zero = -reach(
            self.growth_past_zero * np.sqrt(slack), size, np.where(size > 0, at_zero, at_estimate)
        )
        near = np.where(size**2 > at_zero, short_of_zero, past_zero)
        is_positive = self.estimate >= 0
        return np.where(is_positive, near, -far), np.where(is_positive, far, -near)


def variances_from(estimate: Floats, seen: Evidence) -> Variances:
    size, outwards, every = np.abs(estimate), (estimate >= 0).astype(int), np.arange(len(estimate))

    def growth(side: np.ndarray, weight: float, lead: Floats | float) -> Floats:
        """The third moment over the second, as in any exponential family, with the unseen patient in both."""
        third = (2 * side - 1) * seen.third_moment + weight * lead**3 * seen.worst_cubed[side, every]
        return finite(third / (seen.variance + weight * lead**2 * seen.worst_squared[side, every]))

    # Two models whose scores never part far in many patients are not likely to in the next.
    unknown = 1.0 if seen.is_all_or_nothing else np.minimum(tuning.TOO_FEW_TO_JUDGE_LEADS / seen.patients, 1)
    lead = np.clip(tuning.BEYOND_LARGEST_LEAD * seen.largest_lead, unknown, 1)
    # An average over classes shows enough of its patients, unless one call can swing a whole class.
    can_swing = not seen.is_average or (seen.is_all_or_nothing and seen.is_of_two_raters)
    by_growth = seen.variance + size * growth(1 - outwards, tuning.UNSEEN_IN_TEST * can_swing, unknown**2)
    # Where a few patients of rare classes outweigh the rest, swapping has shorter tails than normal.
    shorter = tuning.SHORTER_TAILS * seen.concentration * seen.is_average
    at_zero = np.maximum(by_growth, seen.if_alike * (1 - shorter))
    # Rare errors in a small group have a long tail. This is the likelihood ratio's second-order allowance.
    at_zero += seen.is_apart * np.maximum(seen.variance - at_zero, 0) / 3
    for_bias = tuning.FOR_SQUARED_BIAS * seen.bias**2
    return Variances(
        estimate,
        seen.variance + for_bias,
        at_zero + for_bias * (seen.bias * estimate > 0),
        np.maximum(growth(outwards, tuning.UNSEEN_IN_LIMITS, lead), 0),
        np.maximum(growth(1 - outwards, tuning.UNSEEN_IN_LIMITS, lead), 0),
        seen.freedom,
    )
