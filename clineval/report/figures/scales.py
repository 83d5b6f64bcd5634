"""The range and the ticks of an axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor, log10
from typing import Any

import numpy as np

_MARGIN = 0.03  # of an axis, beyond each end of its range


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    ticks: Sequence[float]
    is_share: bool = False  # so a style may print its ticks as percentages
    knee: float = 0.0  # if given, the axis is even below this value and logarithmic above it
    small_ticks: Sequence[float] = ()
    is_difference: bool = False  # of shares, in percentage points and not in percent

    @classmethod
    def over(cls, low: float, high: float, steps: int = 4, *, is_share: bool = False) -> "Scale":
        """Round ticks, with at most so many steps between them, and a little room beyond the range."""
        low, high = (low, high) if high > low else (low - 0.5, high + 0.5)
        room, power = _MARGIN * (high - low), 10.0 ** floor(log10((high - low) / steps))
        low, high = low - room, high + room
        choices = [
            [round(count * step, 12) for count in range(ceil(low / step), floor(high / step) + 1)]
            for step in (power * times for times in (10, 5, 2, 1, 0.5))
        ]
        few = [ticks for ticks in choices if 2 <= len(ticks) <= steps + 1]
        ticks = few[-1] if few else next(ticks for ticks in choices if len(ticks) >= 2)
        return cls(low, high, ticks, is_share)

    @classmethod
    def opened_near_zero(cls, knee: float, high: float, *, is_share: bool = False) -> "Scale":
        """From 0 to `high`, logarithmic but for its start, with a tick at each power of ten."""
        room = _MARGIN * np.arcsinh(high / knee)
        ends = knee * np.sinh([-room, np.arcsinh(high / knee) + room])
        powers = [10.0**power for power in range(floor(log10(knee)), floor(log10(high)) + 1)]
        ticks = [0, *(each for each in powers if each >= 2 * knee)]
        small = [times * each for each in powers for times in range(2, 10) if knee <= times * each <= high]
        return cls(ends[0], ends[1], ticks, is_share, knee, small)

    @classmethod
    def of_counts(cls, most: float) -> "Scale":
        """Logarithmic, from 1 up."""
        steps = (1, 2, 5) if most <= 200 else (1,)
        ticks = [step * 10**power for power in range(floor(log10(most)) + 1) for step in steps]
        return cls(
            0.85, 1.2 * max(most, 2), [each for each in ticks if each <= 1.2 * max(most, 2)], knee=0.01
        )

    def share(self, value: Any) -> Any:
        """How far along the axis a value lies, from 0 to 1."""
        at, low, high = (
            np.arcsinh(np.divide(each, self.knee)) if self.knee else each
            for each in (value, self.low, self.high)
        )
        return (at - low) / (high - low)


UNIT = Scale(-_MARGIN, 1 + _MARGIN, (0, 0.5, 1), is_share=True)
