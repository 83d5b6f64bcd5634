"""The limits and p value of a difference whose variance depends on its true value: a score interval.

With d the estimate, the interval holds the values δ for which (d − δ)² ≤ z² V(δ), and the p value is that of
d / √V(0). "Differences" in docs/intervals.md has the formulas, whose symbols are used here. Every array has
an entry for each row of the measure.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from clineval.core.cases import Flags, Floats
from clineval.intervals.contrast import zero_undefined
from clineval.measures import tuning


class JackknifeSummary(NamedTuple):
    """What the patients' influences ψ, and one unseen patient, tell of a difference."""

    variance: Floats  # V(d) = Σψ²
    bias: Floats  # by which the estimate is likely to run high
    third_moment: Floats  # Σψ³
    concentration: Floats  # Σψ⁴ / (Σψ²)², which is 1/m if the variance comes from m patients alike
    degrees_of_freedom: Floats  # of the t distribution
    permutation_variance: Floats  # if the two sides were interchangeable
    # u² and u³, where u is the most that one unseen patient could move d. One row for down, and one for up.
    unseen_squared: Floats
    unseen_cubed: Floats
    largest_lead: Floats  # that a patient had, as a share of u
    patients: Floats  # on whom the row rests
    is_unpaired: Flags  # its two sides rest on different patients
    is_average: bool  # of several classes
    is_all_or_nothing: bool  # a patient's call is right or wrong, whereas scores can differ by any amount
    is_of_two_raters: bool  # and not of means over readers or runs

    def compute_growth(self, is_upwards: Flags, n_unseen: float, unseen_scale: Floats | float) -> Floats:
        """Return g = (±Σψ³ + m u³) / (Σψ² + m u²), the rate at which the variance grows in a direction.

        That is the third moment over the second, as in any exponential family, with m = `n_unseen` patients
        added to both. `unseen_scale` multiplies u.
        """
        down_squared, up_squared = self.unseen_squared
        down_cubed, up_cubed = self.unseen_cubed
        unseen_second = n_unseen * unseen_scale**2 * np.where(is_upwards, up_squared, down_squared)
        unseen_third = n_unseen * unseen_scale**3 * np.where(is_upwards, up_cubed, down_cubed)
        third_moment = np.where(is_upwards, self.third_moment, -self.third_moment)
        return zero_undefined((third_moment + unseen_third) / (self.variance + unseen_second))


def _solve_quadratic(a: Floats | float, b: Floats, c: Floats) -> Floats:
    """Return the greater x for which a x² = b x + c."""
    return (b + np.sqrt(b**2 + 4 * a * c)) / (2 * a)


def compute_distance_to_limit(
    variance: Floats, third_moment: Floats, unseen_shift: Floats, critical: Floats
) -> Floats:
    """Return the distance t from an estimate to its score limit on one side, where t² = z² (V + g t).

    `third_moment` is positive if the influences trail off to that side, `unseen_shift` is how far one more
    patient could move the estimate that way, and `critical` is the quantile of z or t.
    """
    n_unseen = tuning.UNSEEN_IN_LIMITS
    growth = (third_moment + n_unseen * unseen_shift**3) / (variance + n_unseen * unseen_shift**2)
    growth = np.maximum(zero_undefined(growth), 0)
    return _solve_quadratic(1, critical**2 * growth, critical**2 * variance)


class VarianceFunction(NamedTuple):
    """V(δ): the variance that the estimate would have if the true difference were δ.

    It runs straight from the estimate to zero. Outside those two it grows with the distance.
    """

    estimate: Floats
    at_estimate: Floats
    at_zero: Floats
    growth_past_estimate: Floats
    growth_past_zero: Floats
    degrees_of_freedom: Floats

    @classmethod
    def from_jackknife(cls, estimate: Floats, summary: JackknifeSummary) -> "VarianceFunction":
        """Return the variance function of these estimates."""
        is_positive = estimate >= 0
        # Two models whose scores never differ much in many patients are not likely to in the next.
        least_scale: Floats | float = 1.0
        if not summary.is_all_or_nothing:
            least_scale = np.minimum(tuning.TOO_FEW_TO_JUDGE_LEADS / summary.patients, 1)
        unseen_scale = np.clip(tuning.LARGEST_LEAD_MULTIPLE * summary.largest_lead, least_scale, 1)
        growth_past_estimate = summary.compute_growth(is_positive, tuning.UNSEEN_IN_LIMITS, unseen_scale)
        growth_past_zero = summary.compute_growth(~is_positive, tuning.UNSEEN_IN_LIMITS, unseen_scale)

        bias_allowance = tuning.SQUARED_BIAS_WEIGHT * summary.bias**2
        is_inflated_by_bias = summary.bias * estimate > 0
        at_zero = _compute_null_variance(estimate, summary, unseen_scale=least_scale**2)
        return cls(
            estimate,
            at_estimate=summary.variance + bias_allowance,
            at_zero=at_zero + bias_allowance * is_inflated_by_bias,
            growth_past_estimate=np.maximum(growth_past_estimate, 0),
            growth_past_zero=np.maximum(growth_past_zero, 0),
            degrees_of_freedom=summary.degrees_of_freedom,
        )

    def make_constant_where(self, row_mask: Flags) -> "VarianceFunction":
        """Return a copy in which these rows have one variance for all δ, and so a Wald interval."""
        return self._replace(
            at_zero=np.where(row_mask, self.at_estimate, self.at_zero),
            growth_past_estimate=self.growth_past_estimate * ~row_mask,
            growth_past_zero=self.growth_past_zero * ~row_mask,
        )

    def compute_p_values(self) -> Floats:
        """Return the two-sided p values of no difference."""
        statistic = np.where(self.estimate == 0, 0, np.abs(self.estimate) / np.sqrt(self.at_zero))
        return 2 * stdtr(self.degrees_of_freedom, -statistic)

    def match_exact_test(self, exact_p_values: Floats, level: float) -> "VarianceFunction":
        """Return a copy whose V(0) gives the exact p value, where the two tests disagree on significance."""
        alpha = 1 - level
        disagrees = (exact_p_values < alpha) != (self.compute_p_values() < alpha)
        implied = (self.estimate / stdtrit(self.degrees_of_freedom, exact_p_values / 2)) ** 2
        return self._replace(at_zero=np.where(disagrees & np.isfinite(implied), implied, self.at_zero))

    def compute_limits(self, level: float, span: float) -> tuple[Floats, Floats]:
        """Return the lower and upper limits. `span` is R, the range that the difference can have."""
        # The work is done for |d|. The far limit lies away from zero, and the near one towards or past it.
        size = np.abs(self.estimate)
        z_squared = stdtrit(self.degrees_of_freedom, 0.5 + level / 2) ** 2
        bound_at_estimate = z_squared * self.at_estimate
        bound_at_zero = z_squared * self.at_zero

        def solve_distance(growth: Floats, offset: Floats | float, bound: Floats) -> Floats:
            """Return the t for which (offset + t)² = bound + z² g t (1 − t/R)."""
            slope = z_squared * growth
            return _solve_quadratic(1 + slope / span, slope - 2 * offset, bound - offset**2)

        far = size + solve_distance(self.growth_past_estimate, 0, bound_at_estimate)
        slope_to_zero = (bound_at_zero - bound_at_estimate) / size
        short_of_zero = size - _solve_quadratic(1, slope_to_zero, bound_at_estimate)
        # The growth fades as the test nears its critical value, so that the limit crosses zero with no jump.
        faded_growth = self.growth_past_zero * np.sqrt(1 - zero_undefined(size**2 / bound_at_zero))
        past_zero = -solve_distance(faded_growth, size, np.where(size > 0, bound_at_zero, bound_at_estimate))
        near = np.where(size**2 > bound_at_zero, short_of_zero, past_zero)
        is_positive = self.estimate >= 0
        return np.where(is_positive, near, -far), np.where(is_positive, far, -near)


def _compute_null_variance(
    estimate: Floats, summary: JackknifeSummary, unseen_scale: Floats | float
) -> Floats:
    """Return V(0) before any allowance for bias: the greater of V(d) + g |d| and a permutation test's."""
    # An average over classes shows enough of its patients, unless one call can swing a whole class.
    can_swing = not summary.is_average or (summary.is_all_or_nothing and summary.is_of_two_raters)
    n_unseen = tuning.UNSEEN_IN_TEST if can_swing else 0.0
    growth_to_zero = summary.compute_growth(estimate < 0, n_unseen, unseen_scale)
    extrapolated = summary.variance + np.abs(estimate) * growth_to_zero

    permuted = summary.permutation_variance
    if summary.is_average:
        # Where a few patients of rare classes outweigh the rest, swapping has shorter tails than normal.
        permuted = permuted * (1 - tuning.SHORT_TAIL_DISCOUNT * summary.concentration)
    at_zero = np.maximum(extrapolated, permuted)
    # Rare errors in a small group have a long tail. This is the likelihood ratio's second-order allowance.
    return at_zero + summary.is_unpaired * np.maximum(summary.variance - at_zero, 0) / 3
