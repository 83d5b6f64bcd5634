"""What acting on a rater would bring: net benefit, workload, costs, and the price of abstaining."""

from collections.abc import Callable
from functools import partial, reduce
from operator import add
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from clineval.core.cases import Floats
from clineval.measures.class_calls import alerts_for_each_found, rate_in_all
from clineval.measures.counts import call_counts
from clineval.measures.discrimination import NOT_OUTPUT
from clineval.measures.measure import measure, proportion
from clineval.measures.runs import can_be_pooled
from clineval.measures.sample import Sample, Tally, gives_probabilities, kept, observed, running_sum
from clineval.measures.scores import top_call
from clineval.measures.tuning import IN_LARGE_FIXED_CLASS
from clineval.measures.unseen import NEITHER, Unseen
from clineval.results.methods import FEW_CASES
from clineval.results.quotes import quotes

# So that 1 − 0.8, which is a hair under 0.2 in binary, reaches a threshold of 0.2.
ROUNDING = 1e-12


def thresholds_reached(thresholds: tuple[float, ...], values: Floats) -> np.ndarray:
    return np.searchsorted(np.array(thresholds) - ROUNDING, values, side="right").astype(np.int32)


@kept
def _highest_threshold(sample: Sample) -> csc_array:
    """Bins by threshold from the top down, then true or false alert, then class."""
    if sample.runs:
        return reduce(add, map(_highest_threshold, sample.runs))
    size, depth = sample.n_classes, len(sample.thresholds)
    reached = thresholds_reached(sample.thresholds, sample.probabilities.values)
    bins = (depth - reached) * (2 * size) + np.arange(size, 2 * size, dtype=np.int32)
    bins[np.arange(len(sample)), sample.truth] -= size
    bins[reached == 0] = -1
    return sample.summing(bins, depth * 2 * size)


def _alerts_under(tally: Tally, weights: Floats) -> tuple[Floats, Floats]:
    """True and false alerts, as thresholds by classes by replicates. A call is a fixed test."""
    sample = tally.sample
    shape = (len(sample.thresholds), sample.n_classes, weights.shape[1])
    if not gives_probabilities(sample.rater):
        counts = call_counts(tally)
        return np.broadcast_to(counts.tp, shape), np.broadcast_to(counts.fp, shape)
    alerts = running_sum((_highest_threshold(sample) @ weights).reshape(shape[0], 2, *shape[1:]))[::-1]
    if sample.runs:
        alerts /= len(sample.runs)
    alerts[:, :, ~sample.each_run[0].probabilities.outputs] = np.nan
    return alerts[:, 0], alerts[:, 1]


@kept
def _alerts(tally: Tally) -> tuple[Floats, Floats]:
    return _alerts_under(tally, tally.weights)


def _rows(values: Floats) -> Floats:
    return values.reshape(-1, values.shape[-1])


class _Benefit(NamedTuple):
    true: Floats
    false: Floats
    odds: Floats
    net: Floats


@kept
def _benefit(tally: Tally) -> _Benefit:
    true, false = _alerts_under(tally, tally.bulk_weights)
    thresholds = np.array(tally.sample.thresholds)[:, None, None]
    odds = (thresholds / (1 - thresholds)).astype(true.dtype)
    net = false * -odds
    net += true
    return _Benefit(true, false, odds, net)


_AT_THRESHOLD = {"scope": "class and threshold", "needs": "decisions", "undefined": NOT_OUTPUT}


@measure(
    "net_benefit",
    "Net benefit",
    "TP/n − FP/n × t/(1 − t), where a probability of t or more flags a case",
    bounds=(-np.inf, 1),
    decimals=3,
    pools_runs=can_be_pooled,
    **_AT_THRESHOLD,
)
def net_benefit(tally: Tally, unseen: Unseen) -> Floats:
    """The unseen patient is a case found; or a false alarm, or a missed case where that costs more."""
    sample, counts, (true, false, odds, net) = tally.sample, call_counts(tally), _benefit(tally)
    cast = partial(np.asarray, dtype=net.dtype)
    # A fixed number of patients still leaves the number of their slides open.
    can_grow = not sample.fixed_mix or (unseen.raises and sample.n_patients < len(sample))
    if can_grow or unseen.side == NEITHER:
        change, total = (1 if unseen.raises else -odds) * cast(unseen.patient), counts.total + unseen.patient
    else:
        # With fixed class sizes the patient takes the place of others: in the class, or outside it.
        strength = np.where(sample.class_patients < FEW_CASES, 1, IN_LARGE_FIXED_CLASS)[:, None]
        own, other = (
            cast(1 - size / (size + strength * extra))
            for size, extra in ((counts.true, unseen.in_class), (counts.others, unseen.patient))
        )
        total = counts.total
        if unseen.raises:
            change = np.fmax((cast(counts.true) - true) * own, odds * false * other)
        else:
            change = np.fmin(true * -own, odds * (false - cast(counts.others)) * other)
    moved = net + change
    moved /= cast(total)
    return _rows(moved)


def _missed(tally: Tally) -> Floats:
    return np.maximum(call_counts(tally).true - _alerts(tally)[0], 0)


def _rate(
    name: str, title: str, counted: str, parts: Callable[[Tally], tuple[Floats, Floats | float]]
) -> None:
    """`parts` gives the cases counted within the class, and outside it."""

    def compute(tally: Tally, unseen: Unseen) -> Floats:
        return rate_in_all(tally, unseen, *parts(tally))

    @proportion(
        name,
        title,
        f"{counted} / all cases",
        better=None,
        compute=compute,
        pools_runs=can_be_pooled,
        **_AT_THRESHOLD,
    )
    def counts(tally: Tally) -> tuple[Floats, Floats]:
        return _rows(np.add(*parts(tally))), call_counts(tally).total


_rate("alert_rate", "Share flagged", "cases flagged at the threshold", _alerts)
_rate("found_rate", "Found", "cases of the class that are flagged", lambda tally: (_alerts(tally)[0], 0.0))
_rate("missed_rate", "Missed", "cases of the class that are not flagged", lambda tally: (_missed(tally), 0.0))
_rate(
    "false_alarm_rate",
    "Falsely flagged",
    "cases of other classes that are flagged",
    lambda tally: (np.zeros_like(call_counts(tally).true), _alerts(tally)[1]),
)


@measure(
    "alerts_per_case_found",
    "Flagged per case found",
    "cases flagged at the threshold / cases of the class that are flagged",
    decimals=1,
    bounds=(1, np.inf),
    better=None,
    counts=lambda tally: (_rows(np.add(*_alerts(tally))), _rows(_alerts(tally)[0])),
    **_AT_THRESHOLD | {"undefined": "no case found"},
)
def alerts_per_case_found(tally: Tally, unseen: Unseen) -> Floats:
    return _rows(alerts_for_each_found(*_alerts(tally), _alerts(observed(tally.sample))[0], unseen))


def _costs(sample: Sample) -> Floats:
    assert sample.costs is not None
    return sample.costs


def _mean_cost(tally: Tally, unseen: Unseen, total: Floats) -> Floats:
    possible = _costs(tally.sample)[tally.sample.present]
    return unseen.mean(total, call_counts(tally).total, np.nanmin(possible), np.nanmax(possible))


@kept
def _cost_of_cases(sample: Sample) -> Floats:
    """With no stated cost, no call costs as much as the worst call for that true class."""
    costs = _costs(sample)
    stated = costs[sample.truth, sample.calls]  # no call, -1, is the last column
    return sample.spread(np.where(np.isnan(stated), np.nanmax(costs, axis=1)[sample.truth], stated))


def _unpriced(sample: Sample) -> str:
    count = np.isnan(_costs(sample)[sample.truth, sample.calls]).sum()
    if not count:
        return ""
    return f"no answer ({count} of {len(sample)} cases) is priced as the worst answer for its class"


_COST = {
    "bounds": (-np.inf, np.inf),
    "bounds_in": lambda sample: (np.nanmin(_costs(sample)), np.nanmax(_costs(sample))),
    "applies": lambda sample: sample.costs is not None,
    "decimals": 2,
}


@measure(
    "expected_cost", "Expected cost", "mean cost of the diagnoses", better="lower", remark=_unpriced, **_COST
)
def expected_cost(tally: Tally, unseen: Unseen) -> Floats:
    return _mean_cost(tally, unseen, _cost_of_cases(tally.sample) @ tally.weights)


@kept
def _best_constant_call(sample: Sample) -> int:
    return int(np.argmin(sample.case_weights @ _costs(sample)[sample.truth, :-1]))


@measure(
    "constant_call_cost",
    "Cost of the best constant answer",
    "mean cost of giving every case the one answer that costs least",
    better=None,
    remark=lambda sample: f"always {quotes('label', [sample.cases.classes[_best_constant_call(sample)]])}",
    **_COST,
)
def constant_call_cost(tally: Tally, unseen: Unseen) -> Floats:
    costs = _costs(tally.sample)[:, :-1].T
    totals = costs @ call_counts(tally).true
    if not unseen.raises:
        return _mean_cost(tally, unseen, totals.min(axis=0, keepdims=True))
    # The least of several noisy costs is too low, so the upper limit allows for the noise in any of them.
    seen = call_counts(observed(tally.sample))
    expected = costs @ seen.true * (call_counts(tally).total / seen.total)
    return _mean_cost(tally, unseen, expected.min(axis=0) + (totals - expected).max(axis=0, keepdims=True))


@kept
def _by_confidence(sample: Sample) -> csc_array:
    highest = sample.rater.top_scores[sample.rows]
    reached = thresholds_reached(sample.thresholds, highest)
    bins = (len(sample.thresholds) - reached) * 2 + (top_call(sample) == sample.truth)
    return sample.summing(np.where(reached > 0, bins, -1), 2 * len(sample.thresholds))


@kept
def _confident(tally: Tally) -> tuple[Floats, Floats]:
    """Right calls, and all calls, among the cases whose top probability reaches each threshold."""
    bins = (_by_confidence(tally.sample) @ tally.weights).reshape(len(tally.sample.thresholds), 2, -1)
    sums = running_sum(bins)[::-1]
    return sums[:, 1], sums.sum(axis=1)


_AT_CONFIDENCE = {"scope": "threshold", "needs": "confidence", "better": None}


@proportion(
    "confident_accuracy",
    "Accuracy among the confident",
    "accuracy of the top prediction among cases whose top probability reaches the threshold",
    undefined="no case is so confident",
    **_AT_CONFIDENCE,
)
def confident_accuracy(tally: Tally) -> tuple[Floats, Floats]:
    return _confident(tally)


@proportion(
    "confident_share",
    "Share confident",
    "cases whose top probability reaches the threshold / all cases",
    **_AT_CONFIDENCE,
)
def confident_share(tally: Tally) -> tuple[Floats, Floats]:
    return _confident(tally)[1], call_counts(tally).total
