"""How many more cases would settle a pass mark, if the estimate stayed as it is."""

from math import ceil, floor, inf, log10

import numpy as np
from scipy.special import betaincinv

from clineval.results.estimates import Estimate

MOST_GROWTH = 100  # of a cohort, beyond which no number is given
_SIZES = np.geomspace(0.1, 1e8, 4000)


def _growth(row: Estimate, mark: float, level: float) -> float:
    """How many times the cases would take the mark out of the interval, if the estimate stayed."""
    value, limit = row.estimate, row.conf_low if row.estimate > mark else row.conf_high
    if not abs(value - mark) > 1e-9 or not np.isfinite(limit):
        return inf
    if row.is_difference or row.metric.bounds != (0, 1):
        return ((value - limit) / (value - mark)) ** 2
    # Near 0 or 1 an interval shrinks faster than the root of n, as that of a proportion does.
    if value < mark:
        value, limit, mark = 1 - value, 1 - limit, 1 - mark
    limits = betaincinv(value * _SIZES, (1 - value) * _SIZES + 1, (1 - level) / 2)
    return float(np.interp(mark, limits, _SIZES, right=inf) / np.interp(limit, limits, _SIZES))


def more_cases(row: Estimate, mark: float, level: float, cases: int) -> int | None:
    """Rounded up to two figures. `cases` are those of the cohort, which is taken to grow in every part."""
    if (growth := _growth(row, mark, level)) > MOST_GROWTH:
        return None
    if row.numerator >= 0 and row.denominator:  # a class gains whole cases
        growth = ceil(growth * row.denominator) / row.denominator
    more = max((growth - 1) * cases, 1)
    step = 10 ** max(floor(log10(more)) - 1, 0)
    return int(ceil(more / step) * step)
