"""Work out how wide each interval will be in a study of a given size, and the size that a width needs.

The search for a size evaluates each formula dozens of times for each class. So they call the quantile
functions of `scipy.special`, and not the much slower distributions of `scipy.stats` or statsmodels.
"""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from math import nan

import numpy as np
from scipy.optimize import brentq
from scipy.special import betaincinv, expn, ndtri

from clineval.core.cases import Floats
from clineval.core.errors import InputError, suggest_nearest
from clineval.measures.tuning import RANDOM_RANK_SHARE
from clineval.measures.unseen import allocate_unseen_patients
from clineval.planning.assumptions import Assumptions, Expectation, ExpectedClass, NumbersByName, parse_option

_DEFAULT_WIDTHS = {"balanced_accuracy": 0.1, "sensitivity": 0.2, "auroc": 0.1, "oe_ratio": 0.4}
_MIN_WIDTH = 0.001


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
    """The answers of a plan for the widths of intervals, with what they assume."""

    assumptions: Assumptions
    level: float
    for_widths: tuple[Precision, ...]  # the patients that each wanted width needs
    for_patients: tuple[Precision, ...]  # the widths that a given number of patients gives


def _normal_quantile(level: float) -> float:
    return float(ndtri((1 + level) / 2))


def sensitivity_width(expected: ExpectedClass, level: float, patients: int) -> float:
    """Return the width of the Clopper-Pearson interval at the expected counts."""
    true_positives = patients * expected.share * expected.sensitivity
    false_negatives = patients * expected.share - true_positives
    tail = (1 - level) / 2
    lower = betaincinv(true_positives, false_negatives + 1, tail)
    upper = betaincinv(true_positives + 1, false_negatives, 1 - tail)
    return float(upper - lower)


@cache
def _unseen_patient_quantile(level: float) -> float:
    """Return the upper limit of an unseen patient's exponential weight times a uniform rank: 2.3 at 95%."""
    return float(brentq(lambda limit: expn(2, limit) - (1 - level) / 2, 0, 50))


def auroc_width(expected: ExpectedClass, level: float, patients: int) -> float:
    """Return the width by Newcombe's variance (Riley et al., Stat Med 2021).

    It is never narrower than the interval that a perfect ranking of so many patients gets.
    """
    auroc, share = expected.auroc, expected.share
    inflation = 1 + (patients / 2 - 1) * ((1 - auroc) / (2 - auroc) + auroc / (1 + auroc))
    variance = auroc * (1 - auroc) * inflation / (patients**2 * share * (1 - share))
    smaller_side = patients * min(share, 1 - share)
    width_if_perfect = 1 - np.exp(-RANDOM_RANK_SHARE * _unseen_patient_quantile(level) / smaller_side)
    return float(np.clip(2 * _normal_quantile(level) * np.sqrt(variance), width_if_perfect, 1))


def oe_ratio_width(expected: ExpectedClass, level: float, patients: int) -> float:
    """Return the width around a ratio of 1, symmetric in its logarithm (Riley et al., Stat Med 2021)."""
    standard_error = np.sqrt((1 - expected.share) / (patients * expected.share))
    return 2 * float(np.sinh(_normal_quantile(level) * standard_error))


def balanced_accuracy_width(classes: Sequence[ExpectedClass], level: float, patients: int) -> float:
    """Return the width by a normal approximation to the report's bootstrap, which has an unseen patient.

    There each sensitivity is nearly Beta-distributed, and its unseen patient is missed for the lower limit
    and found for the upper. The classes share the unseen patients in proportion to 1/n.
    """
    sizes = patients * np.array([expected.share for expected in classes])
    true_positives = sizes * np.array([expected.sensitivity for expected in classes])
    unseen = allocate_unseen_patients(sizes)
    low = true_positives / (sizes + unseen)
    high = (true_positives + unseen) / (sizes + unseen)

    def standard_deviation_of_sum(means: Floats) -> float:
        return np.sqrt(np.sum(means * (1 - means) / (sizes + unseen + 1)))

    deviations = standard_deviation_of_sum(low) + standard_deviation_of_sum(high)
    return min(float(np.sum(high - low) + _normal_quantile(level) * deviations) / len(classes), 1.0)


@dataclass(frozen=True)
class _PlannedInterval:
    """One interval whose width the assumptions can foretell."""

    metric: str
    of_class: ExpectedClass | None
    expected: float
    rarest_share: float
    formula: Callable[[int], float]  # from the patients to the width

    def compute_width(self, patients: int) -> float:
        """Return the width, or NaN if less than one patient of a class is expected."""
        return self.formula(patients) if round(patients * self.rarest_share, 9) >= 1 else nan

    def solve_for_width(self, patients: int) -> Precision:
        """Return the width that this number of patients gives."""
        return Precision(self.metric, self.of_class, self.expected, patients, self.compute_width(patients))

    def solve_for_patients(self, width: float) -> Precision:
        """Return the fewest patients that give this width."""

        def is_enough(patients: int) -> bool:
            return self.compute_width(patients) <= width

        upper_bound = 1
        while not is_enough(upper_bound):
            upper_bound *= 2
        fewest = bisect_left(range(upper_bound), True, key=is_enough)
        return Precision(self.metric, self.of_class, self.expected, fewest, width)


def _list_intervals(classes: Sequence[ExpectedClass], level: float) -> list[_PlannedInterval]:
    """Return the intervals of each metric and class for which a value is expected."""
    sensitivities = [expected.sensitivity for expected in classes]
    intervals = [
        _PlannedInterval(
            metric="balanced_accuracy",
            of_class=None,
            expected=float(np.mean(sensitivities)),
            rarest_share=min(expected.share for expected in classes),
            formula=partial(balanced_accuracy_width, classes, level),
        )
    ]
    for metric, formula, values in (
        ("sensitivity", sensitivity_width, sensitivities),
        ("auroc", auroc_width, [expected.auroc for expected in classes]),
        ("oe_ratio", oe_ratio_width, [1.0] * len(classes)),
    ):
        for of_class, value in zip(classes, values, strict=True):
            intervals.append(
                _PlannedInterval(metric, of_class, value, of_class.share, partial(formula, of_class, level))
            )
    return [interval for interval in intervals if not np.isnan(interval.expected)]


def _parse_widths(width: float | str | NumbersByName, possible: set[str]) -> Mapping[str, float]:
    """Return the wanted width of each metric. One value stands for all the metrics that are `possible`."""
    given = width if isinstance(width, Mapping) else dict.fromkeys(possible, width)
    widths = {metric: parse_option("width", value) for metric, value in given.items()}
    for metric, value in widths.items():
        if metric not in _DEFAULT_WIDTHS:
            raise InputError(
                f'width: "{metric}" is not one of {", ".join(_DEFAULT_WIDTHS)}.'
                + suggest_nearest(metric, _DEFAULT_WIDTHS)
            )
        if metric not in possible:
            lacking = "an expected auroc" if metric == "auroc" else "an expected sensitivity for every class"
            raise InputError(f"A width for {metric} needs {lacking}. Give it, or a pilot file that shows it.")
        if not (value >= _MIN_WIDTH and (value < 1 or metric == "oe_ratio")):
            raise InputError(
                f"width must be at least {_MIN_WIDTH} and, except for oe_ratio, under 1; got {value:g}. "
                "It is the whole interval: for 5 points either way, give 0.1."
            )
    return widths


def size_study(assumptions: Assumptions, width: Expectation, patients: int | None, level: float) -> Sizing:
    """Return the patients for each wanted width, and the widths for the given patients.

    With neither, plan for the default widths.
    """
    if patients is not None and not (patients >= 1 and float(patients).is_integer()):
        raise InputError(f"patients must be a whole number of at least 1, got {patients}.")
    intervals = _list_intervals(assumptions.classes, level)
    if width is not None and width != {}:
        wanted = _parse_widths(width, {interval.metric for interval in intervals})
    else:
        wanted = _DEFAULT_WIDTHS if patients is None else {}
    for_widths = [
        interval.solve_for_patients(wanted[interval.metric])
        for interval in intervals
        if interval.metric in wanted
    ]
    for_patients = []
    if patients is not None:
        for_patients = [interval.solve_for_width(int(patients)) for interval in intervals]
    return Sizing(assumptions, level, tuple(for_widths), tuple(for_patients))
