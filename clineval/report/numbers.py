"""Numbers as a journal prints them."""

from math import isinf, isnan
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from clineval.core.data_files import STYLES, DataFile, locate, read
from clineval.results.estimates import Estimate
from clineval.results.metrics import Metric

NA = "NA"
POINTS, POINTS_IN_SHORT = "percentage points", "pp"
_MOST_DIGITS = 6
_NEGLIGIBLE = 10.0**-_MOST_DIGITS
_USUAL_ALPHA = 0.05


class Bare(NamedTuple):
    """A number in the units of a measure, with no interval: a margin, a pass mark, or the end of a range."""

    value: float
    metric: Metric
    is_difference: bool = False
    digits: int | None = None  # as a proportion; None for those that it needs


class NumberStyle(DataFile):
    decimal_mark: str = "."
    minus: str = "−"
    infinity: str = "∞"
    thousands: str = ","
    between_limits: str = ", "
    between_signed_limits: str = " to "
    after_ci: str = " "  # between "95% CI" and the limits
    percentages: bool = False  # of proportions, and of their differences
    p_symbol: str = "p"
    p_space: str = " "  # around = and <
    p_leading_zero: bool = True
    p_significant_figures: int = Field(2, ge=1, le=6)
    p_fewest_decimals: int = Field(3, ge=1, le=10)
    p_most_decimals: int = Field(3, ge=1, le=10)
    p_largest: float = Field(1, gt=0, le=1)

    def number(self, value: float, digits: int = 2) -> str:
        if isnan(value):
            return NA
        sign = self.minus if round(float(value), digits) < 0 else ""
        if isinf(value):
            return sign + self.infinity
        return sign + f"{abs(value):.{digits}f}".replace(".", self.decimal_mark)

    def whole_part(self, number: str) -> str:
        """Return one formatted number without its decimals, which is where a column of them lines up."""
        return number.partition(self.decimal_mark)[0]

    def exact(self, value: float, *, is_share: bool = False) -> str:
        """A tick, a threshold or a margin, with the decimals that it needs."""
        if is_share and self.percentages:
            return self.exact(100 * value) + "%"
        return self.number(value, len(f"{value:.10f}".rstrip("0").partition(".")[2]))

    def count(self, count: float) -> str:
        """Up to four digits stand together, as in 1812."""
        return f"{count:,.0f}".replace(",", self.thousands if count >= 10_000 else "")

    def count_or_decimal(self, count: float, digits: int = 1) -> str:
        return self.count(count) if abs(count - round(count)) < 1e-9 else self.number(count, digits)

    def mean_count(self, count: float) -> str:
        """A mean over runs has a decimal unless it is whole, and more rather than pass for 0."""
        return self.count_or_decimal(count, _honest_digits(1, count, (0,)))

    def percent(self, share: float, digits: int = 0) -> str:
        return NA if isnan(share) else self.number(100 * share, _honest_digits(digits + 2, share) - 2) + "%"

    def fraction(self, row: Estimate) -> str:
        """The counts behind a row, as in 23/25 or, for an expected count, 25/27.7. Empty if it has none."""
        if isnan(row.numerator) or isnan(row.denominator):
            return ""
        return "/".join(map(self.count_or_decimal, (row.numerator, row.denominator)))

    def limits(self, low: float, high: float, digits: int = 2, *, signed: bool = False) -> str:
        """`signed` asks for "to" even with no negative limit, so that a column reads alike."""
        return self._between(self.number(low, digits), self.number(high, digits), signed)

    def _between(self, low: str, high: str, signed: bool) -> str:
        negative = low.startswith(self.minus) or high.startswith(self.minus)
        return low + (self.between_signed_limits if signed or negative else self.between_limits) + high

    def bare(self, number: Bare, points: str = POINTS) -> str:
        """Format a number in the units of a measure, which may be percent or percentage points."""
        return "".join(self.bare_parts(number, points))

    def bare_parts(self, number: Bare, points: str = POINTS) -> tuple[str, str]:
        """Format a number in the units of a measure, and return it and its unit apart."""
        value, metric, is_difference, digits = number
        if not (self.percentages and metric.is_share) or isnan(value):
            return self.exact(value) if digits is None else self.number(value, digits), ""
        text = self.exact(100 * value) if digits is None else self.number(100 * value, max(digits - 2, 0))
        return text, f" {points}" if is_difference else "%"

    def in_points(self, row: Estimate) -> bool:
        return self.percentages and row.metric.is_share and (row.is_difference or row.metric.bounds[0] < 0)

    def interval(
        self,
        row: Estimate,
        digits: int | None = None,
        *,
        signed: bool = False,
        level: str = "",
        points: str = POINTS_IN_SHORT,
    ) -> str:
        """An estimate with its limits. A proportion takes more digits rather than pass for 0 or 1."""
        return "".join(self.interval_parts(row, digits, signed=signed, level=level, points=points))

    def interval_parts(
        self,
        row: Estimate,
        digits: int | None = None,
        *,
        signed: bool = False,
        level: str = "",
        points: str = POINTS_IN_SHORT,
    ) -> tuple[str, str]:
        """Return the text of `interval` in two parts: the estimate, and its unit and limits."""
        if not row.defined:
            return NA, ""
        digits, opening = digits or row.metric.digits, f"{level} CI{self.after_ci}" if level else ""
        numbers = (row.estimate, row.conf_low, row.conf_high)
        decimals = [digits] * 3
        if not (row.conf_low < 0 or row.conf_high > 1):
            # A limit that is rounded outward, to 0 or 1, misleads nobody.
            decimals = list(map(_honest_digits, decimals, numbers, ((0, 1), (1,), (0,))))
        if row.is_difference:
            # Its verdict is read from the sign of a limit, so that must not be rounded away.
            decimals[1:] = (_honest_digits(digits, abs(limit), (0,)) for limit in numbers[1:])
        times, fewer, unit = 1, 0, ""
        if self.percentages and row.metric.is_share:
            times, fewer, unit = 100, 2, f" {points}" if self.in_points(row) else "%"
        value, low, high = (
            self.number(times * number, max(own - fewer, 0))
            for number, own in zip(numbers, decimals, strict=True)
        )
        if low == high == NA:
            return value, unit
        return value, f"{unit} ({opening}{self._between(low, high, signed)})"

    def p_value(self, p: float) -> str:
        """For a table's cell: 0.034, or < 0.001."""
        if isnan(p):
            return NA
        relation, text = self._p_parts(p)
        return text if relation == "=" else relation + self.p_space + text

    def p_head(self, p: float) -> str:
        """Return the text of `p_value` up to where a column of them lines up."""
        return self.whole_part(self.p_value(p))

    def p_statement(self, p: float) -> str:
        """For a sentence: p = 0.034, or p < 0.001."""
        return self.p_space.join([self.p_symbol, *(("=", NA) if isnan(p) else self._p_parts(p))])

    def _p_parts(self, p: float) -> tuple[str, str]:
        smallest = 10.0**-self.p_most_decimals
        relation, shown = ("<", smallest) if p < smallest else ("=", p)
        if p > self.p_largest:
            relation, shown = ">", self.p_largest
        later_figures = self.p_significant_figures - 1
        exponent = int(f"{shown:.{later_figures}e}".partition("e")[2])
        digits = min(max(later_figures - exponent, self.p_fewest_decimals), self.p_most_decimals)
        while shown < _USUAL_ALPHA <= round(shown, digits) and digits < _MOST_DIGITS:
            digits += 1
        text = self.number(shown, digits)
        return relation, text if self.p_leading_zero else text.removeprefix("0")


def _honest_digits(digits: int, share: float, bounds: tuple[int, ...] = (0, 1)) -> int:
    """Enough digits that a share is not rounded to a bound that it does not reach."""
    while _NEGLIGIBLE < share < 1 - _NEGLIGIBLE and round(float(share), digits) in bounds:
        digits += 1
    return digits


def load_style(name_or_path: str | Path) -> NumberStyle:
    return read(NumberStyle, "number style", locate("number style", name_or_path, STYLES))
