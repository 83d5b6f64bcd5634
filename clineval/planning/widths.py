"""How wide each interval will be in a study of a given size, and the size that a wanted width needs."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from math import nan

import numpy as np
from scipy.optimize import brentq
from scipy.special import betaincinv, expn, ndtri

from clineval.errors import InputError, did_you_mean
from clineval.measures.discrimination import AT_RANDOM_RANK
from clineval.measures.unseen import shared_shapes
from clineval.planning.assumptions import Assumptions, Expectation, ExpectedClass, Named, as_number

USUAL_WIDTHS = {"balanced_accuracy": 0.1, "sensitivity": 0.2, "auroc": 0.1, "oe_ratio": 0.4}
NARROWEST_WIDTH = 0.001


@dataclass(frozen=True)
class Precision:
    """A number of patients, and the width of one interval that goes with it."""

    metric: str
    of_class: ExpectedClass | None  # None for balanced accuracy
    expected: float
    patients: int
    width: float  # NaN where less than one patient of a class is expected


@dataclass(frozen=True)
class Sizing:
    assumptions: Assumptions
    level: float
    needed: tuple[Precision, ...]  # for each wanted width
    bought: tuple[Precision, ...]  # by a given number of patients


def _normal_quantile(level: float) -> float:
    return float(ndtri((1 + level) / 2))


def sensitivity_width(expected: ExpectedClass, level: float, patients: int) -> float:
    """Clopper-Pearson limits at the expected counts."""
    found = patients * expected.share * expected.sensitivity
    missed = patients * expected.share - found
    tail = (1 - level) / 2
    return float(betaincinv(found + 1, missed, 1 - tail) - betaincinv(found, missed + 1, tail))


@cache
def _unseen_reach(level: float) -> float:
    """The upper limit of an unseen patient's exponential weight times a uniform rank: 2.3 at 95%."""
    return float(brentq(lambda reach: expn(2, reach) - (1 - level) / 2, 0, 50))


def auroc_width(expected: ExpectedClass, level: float, patients: int) -> float:
    """Newcombe's variance (Riley et al., Stat Med 2021), but no narrower than a perfect sample gives."""
    area, share = expected.auroc, expected.share
    spread = 1 + (patients / 2 - 1) * ((1 - area) / (2 - area) + area / (1 + area))
    variance = area * (1 - area) * spread / (patients**2 * share * (1 - share))
    if_perfect = 1 - np.exp(-AT_RANDOM_RANK * _unseen_reach(level) / (patients * min(share, 1 - share)))
    return float(np.clip(2 * _normal_quantile(level) * np.sqrt(variance), if_perfect, 1))


def oe_ratio_width(expected: ExpectedClass, level: float, patients: int) -> float:
    """Limits around a ratio of 1 that are symmetric in its logarithm (Riley et al., Stat Med 2021)."""
    standard_error = np.sqrt((1 - expected.share) / (patients * expected.share))
    return 2 * float(np.sinh(_normal_quantile(level) * standard_error))


def balanced_accuracy_width(classes: Sequence[ExpectedClass], level: float, patients: int) -> float:
    """A normal approximation to the repaired bootstrap.

    There each sensitivity is nearly Beta-distributed, and its unseen patient is missed for the lower limit
    and found for the upper. The classes share the unseen patients in proportion to 1/n.
    """
    sizes = patients * np.array([expected.share for expected in classes])
    found = sizes * np.array([expected.sensitivity for expected in classes])
    unseen = shared_shapes(sizes)
    low, high = found / (sizes + unseen), (found + unseen) / (sizes + unseen)
    spreads = sum(np.sqrt(np.sum(mean * (1 - mean) / (sizes + unseen + 1))) for mean in (low, high))
    return min(float(np.sum(high - low) + _normal_quantile(level) * spreads) / len(classes), 1.0)


@dataclass(frozen=True)
class _Interval:
    """One interval whose width the assumptions can foretell."""

    metric: str
    of_class: ExpectedClass | None
    expected: float
    rarest_share: float
    formula: Callable[[int], float]

    def width(self, patients: int) -> float:
        return self.formula(patients) if round(patients * self.rarest_share, 9) >= 1 else nan

    def bought_by(self, patients: int) -> Precision:
        return Precision(self.metric, self.of_class, self.expected, patients, self.width(patients))

    def needed_for(self, wanted: float) -> Precision:
        ample = 1
        while not self.width(ample) <= wanted:
            ample *= 2
        fewest = bisect_left(range(ample), True, key=lambda patients: self.width(patients) <= wanted)
        return Precision(self.metric, self.of_class, self.expected, fewest, wanted)


def _intervals(classes: Sequence[ExpectedClass], level: float) -> list[_Interval]:
    sensitivities = [each.sensitivity for each in classes]
    overall = _Interval(
        "balanced_accuracy",
        None,
        float(np.mean(sensitivities)),
        min(each.share for each in classes),
        partial(balanced_accuracy_width, classes, level),
    )
    by_class = [
        _Interval(metric, each, value, each.share, partial(formula, each, level))
        for metric, formula, values in (
            ("sensitivity", sensitivity_width, sensitivities),
            ("auroc", auroc_width, [each.auroc for each in classes]),
            ("oe_ratio", oe_ratio_width, [1.0] * len(classes)),
        )
        for each, value in zip(classes, values, strict=True)
    ]
    return [interval for interval in (overall, *by_class) if not np.isnan(interval.expected)]


def _wanted_widths(width: float | str | Named, possible: set[str]) -> Mapping[str, float]:
    given = width if isinstance(width, Mapping) else dict.fromkeys(possible, width)
    widths = {metric: as_number("width", value) for metric, value in given.items()}
    for metric, value in widths.items():
        if metric not in USUAL_WIDTHS:
            raise InputError(
                f'width: "{metric}" is not one of {", ".join(USUAL_WIDTHS)}.'
                + did_you_mean(metric, USUAL_WIDTHS)
            )
        if metric not in possible:
            lacking = "an expected auroc" if metric == "auroc" else "an expected sensitivity for every class"
            raise InputError(f"A width for {metric} needs {lacking}. Give it, or a pilot file that shows it.")
        if not (value >= NARROWEST_WIDTH and (value < 1 or metric == "oe_ratio")):
            raise InputError(
                f"width must be at least {NARROWEST_WIDTH} and, except for oe_ratio, under 1; got {value:g}. "
                "It is the whole interval: for 5 points either way, give 0.1."
            )
    return widths


def size_study(assumptions: Assumptions, width: Expectation, patients: int | None, level: float) -> Sizing:
    """Patients for each wanted width, and widths for the given patients. With neither, the usual widths."""
    if patients is not None and not (patients >= 1 and float(patients).is_integer()):
        raise InputError(f"patients must be a whole number of at least 1, got {patients}.")
    intervals = _intervals(assumptions.classes, level)
    if width is not None and width != {}:
        wanted = _wanted_widths(width, {interval.metric for interval in intervals})
    else:
        wanted = USUAL_WIDTHS if patients is None else {}
    return Sizing(
        assumptions,
        level,
        needed=tuple(each.needed_for(wanted[each.metric]) for each in intervals if each.metric in wanted),
        bought=() if patients is None else tuple(each.bought_by(int(patients)) for each in intervals),
    )
