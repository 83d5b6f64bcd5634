"""Format numbers as a journal prints them."""

from math import isinf, isnan
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from clineval.core.data_files import STYLES, DataFile, find_data_file, read_data_file
from clineval.results.estimates import Estimate
from clineval.results.metrics import Metric

NA = "NA"
POINTS = "percentage points"
POINTS_IN_SHORT = "pp"
_MAX_DIGITS = 6
_NEGLIGIBLE = 10.0**-_MAX_DIGITS
_USUAL_ALPHA = 0.05


class MetricValue(NamedTuple):
    """A number in the units of a metric, with no interval: a margin, a pass mark, or the end of a range."""

    value: float
    metric: Metric
    is_difference: bool = False
    digits: int | None = None  # decimals as a proportion; None for as many as it needs


class NumberStyle(DataFile):
    """A journal's rules for numbers. The fields are the keys of a style file."""

    decimal_mark: str = "."
    minus: str = "−"
    infinity: str = "∞"
    thousands: str = ","
    between_limits: str = ", "
    between_signed_limits: str = " to "
    after_ci: str = " "  # between "95% CI" and the limits
    percentages: bool = False  # of proportions, and of their differences
    percent_on_limits: bool = False  # in a sentence, as in 78% (60%-99%)
    p_symbol: str = "p"
    p_space: str = " "  # around = and <
    p_leading_zero: bool = True
    p_significant_figures: int = Field(2, ge=1, le=6)
    p_fewest_decimals: int = Field(3, ge=1, le=10)
    p_most_decimals: int = Field(3, ge=1, le=10)
    p_largest: float = Field(1, gt=0, le=1)

    def format_number(self, value: float, digits: int = 2) -> str:
        """Format a number with so many decimals. NaN is NA, and a zero has no sign."""
        if isnan(value):
            return NA
        sign = self.minus if round(float(value), digits) < 0 else ""
        if isinf(value):
            return sign + self.infinity
        return sign + f"{abs(value):.{digits}f}".replace(".", self.decimal_mark)

    def strip_decimals(self, number: str) -> str:
        """Return one formatted number without its decimals, which is where a column of them lines up."""
        return number.partition(self.decimal_mark)[0]

    def format_exact(self, value: float, *, is_share: bool = False) -> str:
        """Format a tick, a threshold or a margin with as many decimals as it needs."""
        if is_share and self.percentages:
            return self.format_exact(100 * value) + "%"
        decimals = f"{value:.10f}".rstrip("0").partition(".")[2]
        return self.format_number(value, len(decimals))

    def format_count(self, count: float) -> str:
        """Format a whole number. Up to four digits have no separator, as in 1812."""
        return f"{count:,.0f}".replace(",", self.thousands if count >= 10_000 else "")

    def format_count_or_decimal(self, count: float, digits: int = 1) -> str:
        """Format a count, with decimals only if it is not whole."""
        return (
            self.format_count(count)
            if abs(count - round(count)) < 1e-9
            else self.format_number(count, digits)
        )

    def format_mean_count(self, count: float) -> str:
        """Format a mean over runs. It has a decimal unless it is whole, and more rather than pass for 0."""
        return self.format_count_or_decimal(count, _extend_digits(1, count, bounds=(0,)))

    def format_percent(self, share: float, digits: int = 0) -> str:
        """Format a proportion as a percentage, with more decimals rather than pass for 0% or 100%."""
        return (
            NA
            if isnan(share)
            else self.format_number(100 * share, _extend_digits(digits + 2, share) - 2) + "%"
        )

    def format_fraction(self, row: Estimate) -> str:
        """Format an estimate's counts as 23/25 or, for an expected count, 25/27.7. Empty if it has none."""
        if isnan(row.numerator) or isnan(row.denominator):
            return ""
        return (
            f"{self.format_count_or_decimal(row.numerator)}/{self.format_count_or_decimal(row.denominator)}"
        )

    def format_limits(self, low: float, high: float, digits: int = 2, *, signed: bool = False) -> str:
        """Format two limits. `signed` asks for "to" even with no negative one, so that a column is alike."""
        return self._join_limits(self.format_number(low, digits), self.format_number(high, digits), signed)

    def _join_limits(self, low: str, high: str, signed: bool) -> str:
        has_minus = low.startswith(self.minus) or high.startswith(self.minus)
        return low + (self.between_signed_limits if signed or has_minus else self.between_limits) + high

    def format_value(self, number: MetricValue, points: str = POINTS) -> str:
        """Format a number in the units of a metric, which may be percent or percentage `points`."""
        return "".join(self.format_value_parts(number, points))

    def format_value_parts(self, number: MetricValue, points: str = POINTS) -> tuple[str, str]:
        """Format a number in the units of a metric, and return it and its unit apart."""
        value, metric, is_difference, digits = number
        if not (self.percentages and metric.is_share) or isnan(value):
            return self.format_exact(value) if digits is None else self.format_number(value, digits), ""
        text = (
            self.format_exact(100 * value)
            if digits is None
            else self.format_number(100 * value, max(digits - 2, 0))
        )
        return text, f" {points}" if is_difference else "%"

    def is_in_points(self, row: Estimate) -> bool:
        """Return whether an estimate is printed in percentage points."""
        return self.percentages and row.metric.is_share and (row.is_difference or row.metric.bounds[0] < 0)

    def format_interval(
        self,
        row: Estimate,
        digits: int | None = None,
        *,
        signed: bool = False,
        level: str = "",
        points: str = POINTS_IN_SHORT,
    ) -> str:
        """Format an estimate with its limits, as in "0.92 (0.74, 0.99)".

        Args:
            digits: Decimals, in place of the metric's. A proportion takes more rather than pass for 0 or 1.
            signed: Put "to" between the limits, even if neither is negative.
            level: Such as "95%", to put "95% CI" before the limits.
            points: The words for percentage points.
        """
        return "".join(self.format_interval_parts(row, digits, signed=signed, level=level, points=points))

    def format_interval_parts(
        self,
        row: Estimate,
        digits: int | None = None,
        *,
        signed: bool = False,
        level: str = "",
        points: str = POINTS_IN_SHORT,
        counts: str = "",
        inline: bool = False,
        percent_on_limits: bool = False,
    ) -> tuple[str, str]:
        """Format an estimate with its limits in two parts: the estimate, and its unit and limits.

        `counts`, such as "23/25", follow the limits, if there are any, inside their parentheses. With
        `inline` there are no parentheses, for an estimate that already stands in some.
        """
        if not row.is_defined:
            return NA, ""
        numbers = [row.estimate, row.conf_low, row.conf_high]
        decimals = _choose_decimals(row, digits or row.metric.digits)
        unit = ""
        if self.percentages and row.metric.is_share:
            numbers = [100 * number for number in numbers]
            decimals = [max(count - 2, 0) for count in decimals]
            unit = f" {points}" if self.is_in_points(row) else "%"
        value, low, high = map(self.format_number, numbers, decimals)
        if low == high == NA:
            return value, unit
        if percent_on_limits and unit == "%":
            low, high = low + unit, high + unit
        opening = f"{level} CI{self.after_ci}" if level else ""
        closing = f"; {counts}" if counts else ""
        limits = opening + self._join_limits(low, high, signed) + closing
        if inline:
            return value, f"{unit}{'; ' if ',' in self.after_ci else ', '}{limits}"
        return value, f"{unit} ({limits})"

    def format_p(self, p: float) -> str:
        """Format a p value for a table's cell: 0.034, or < 0.001."""
        relation, text = self._format_p_parts(p)
        return text if relation == "=" else relation + self.p_space + text

    def format_p_head(self, p: float) -> str:
        """Return the text of a p value's cell up to where a column of them lines up."""
        return self.strip_decimals(self.format_p(p))

    def format_p_statement(self, p: float) -> str:
        """Format a p value for a sentence: p = 0.034, or p < 0.001."""
        return self.p_space.join([self.p_symbol, *self._format_p_parts(p)])

    def _format_p_parts(self, p: float) -> tuple[str, str]:
        """Return the relation, such as "<", and the number."""
        if isnan(p):
            return "=", NA
        smallest = 10.0**-self.p_most_decimals
        relation, shown = ("<", smallest) if p < smallest else ("=", p)
        if p > self.p_largest:
            relation, shown = ">", self.p_largest
        later_figures = self.p_significant_figures - 1
        # A single figure is counted before rounding: 0.0096 is under 0.01, so it prints as 0.010.
        exponent = int(f"{shown:.{later_figures or 12}e}".partition("e")[2])
        digits = min(max(later_figures - exponent, self.p_fewest_decimals), self.p_most_decimals)
        # A significant result must not be rounded up to 0.05.
        while shown < _USUAL_ALPHA <= round(shown, digits) and digits < _MAX_DIGITS:
            digits += 1
        text = self.format_number(shown, digits)
        return relation, text if self.p_leading_zero else text.removeprefix("0")


def _choose_decimals(row: Estimate, digits: int) -> list[int]:
    """Return the decimals of the estimate and of its two limits, each at least `digits`."""
    estimate = low = high = digits
    if not (row.conf_low < 0 or row.conf_high > 1):
        estimate = _extend_digits(digits, row.estimate)
        # A limit that is rounded outward, to 0 or 1, misleads nobody.
        low = _extend_digits(digits, row.conf_low, bounds=(1,))
        high = _extend_digits(digits, row.conf_high, bounds=(0,))
    if row.is_difference:
        # Its verdict is read from the sign of a limit, so that must not be rounded away.
        low = _extend_digits(digits, abs(row.conf_low), bounds=(0,))
        high = _extend_digits(digits, abs(row.conf_high), bounds=(0,))
    return [estimate, low, high]


def _extend_digits(digits: int, share: float, bounds: tuple[int, ...] = (0, 1)) -> int:
    """Return enough decimals that a share is not rounded to a bound that it does not reach."""
    while _NEGLIGIBLE < share < 1 - _NEGLIGIBLE and round(float(share), digits) in bounds:
        digits += 1
    return digits


def load_style(name_or_path: str | Path) -> NumberStyle:
    """Read a bundled number style by its name, or the user's own from a file."""
    return read_data_file(NumberStyle, "number style", find_data_file("number style", name_or_path, STYLES))
