"""What acting on a rater would bring: net benefit, workload, costs, and the price of abstaining."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from clineval.core.cases import Floats, Ints
from clineval.measures.bins import NO_BIN, Bins, add_bins
from clineval.measures.class_calls import (
    compute_alerts_per_case_found,
    divide_by_all_cases,
    proportion_with_extra,
)
from clineval.measures.counts import call_counts, get_observed_counts
from clineval.measures.discrimination import NOT_OUTPUT
from clineval.measures.measure import UNBOUNDED, measure, proportion
from clineval.measures.overall_calls import describe_constant_call
from clineval.measures.proper_scores import get_top_calls
from clineval.measures.runs import can_pool_sums
from clineval.measures.sample import (
    Sample,
    Tally,
    cumsum_in_place,
    get_observed_tally,
    has_probabilities,
    memoize,
)
from clineval.measures.tuning import LARGE_FIXED_CLASS_SHARE
from clineval.measures.unseen import NEITHER, Unseen
from clineval.results.metrics import FEW_CASES

# So that 1 − 0.8, which is a hair under 0.2 in binary, reaches a threshold of 0.2.
_THRESHOLD_TOLERANCE = 1e-12


class _Alerts(NamedTuple):
    """The flagged cases, as thresholds by classes by replicates."""

    tp: Floats
    fp: Floats


def _count_thresholds_reached(thresholds: tuple[float, ...], values: Floats) -> np.ndarray:
    lowered = np.array(thresholds) - _THRESHOLD_TOLERANCE
    return np.searchsorted(lowered, values, side="right").astype(np.int32)


@memoize
def _build_threshold_bins(sample: Sample) -> Bins:
    """Return the bins by the highest threshold reached, from the top; then TP or FP; then class."""
    n_classes, n_thresholds = sample.n_classes, len(sample.thresholds)
    n_reached = _count_thresholds_reached(sample.thresholds, sample.probabilities.values)
    fp_offsets = np.arange(n_classes, 2 * n_classes, dtype=np.int32)
    bins = (n_thresholds - n_reached) * (2 * n_classes) + fp_offsets
    bins[np.arange(len(sample)), sample.truth] -= n_classes  # an alert for the true class is a TP
    bins[n_reached == 0] = NO_BIN
    return sample.build_bins(bins, n_thresholds * 2 * n_classes)


@memoize
def _pool_threshold_bins(sample: Sample) -> csc_array:
    return add_bins(map(_build_threshold_bins, sample.runs))


@memoize
def _count_alerts(tally: Tally) -> _Alerts:
    """Return the alerts at each threshold. Those of calls do not vary with it."""
    sample = tally.sample
    n_thresholds, n_replicates = len(sample.thresholds), tally.weights.shape[1]
    if not has_probabilities(sample.rater):
        counts = call_counts(tally)
        shape = (n_thresholds, sample.n_classes, n_replicates)
        return _Alerts(np.broadcast_to(counts.tp, shape), np.broadcast_to(counts.fp, shape))
    bins = _pool_threshold_bins(sample) if sample.runs else _build_threshold_bins(sample)
    totals = (bins @ tally.weights).reshape(n_thresholds, 2, sample.n_classes, n_replicates)
    alerts = cumsum_in_place(totals)[::-1]
    if sample.runs:
        alerts /= len(sample.runs)
    alerts[:, :, ~sample.runs_or_self[0].probabilities.outputs] = np.nan
    return _Alerts(alerts[:, 0], alerts[:, 1])


def _flatten_to_rows(values: Floats) -> Floats:
    return values.reshape(-1, values.shape[-1])


class _Benefit(NamedTuple):
    tp: Floats
    fp: Floats
    odds: Floats  # of each threshold
    net: Floats  # TP − FP × odds


@memoize
def _compute_benefit(tally: Tally) -> _Benefit:
    tp, fp = _count_alerts(tally)
    thresholds = np.array(tally.sample.thresholds)[:, None, None]
    odds = (thresholds / (1 - thresholds)).astype(tp.dtype)
    net = fp * -odds
    net += tp
    return _Benefit(tp, fp, odds, net)


def _compute_change_by_displacement(tally: Tally, unseen: Unseen) -> Floats:
    """Return the change in TP − FP × odds where class sizes are fixed, so the unseen patient replaces others.

    The patient is in the class or outside it, whichever changes more.
    """
    counts = call_counts(tally)
    tp, fp, odds, net = _compute_benefit(tally)
    cast = partial(np.asarray, dtype=net.dtype)
    strength = np.where(tally.sample.class_patients < FEW_CASES, 1, LARGE_FIXED_CLASS_SHARE)[:, None]
    share_in_class = cast(1 - counts.true / (counts.true + strength * unseen.in_class))
    share_outside = cast(1 - counts.others / (counts.others + strength * unseen.patient))
    if unseen.raises:
        return np.fmax((cast(counts.true) - tp) * share_in_class, odds * fp * share_outside)
    return np.fmin(tp * -share_in_class, odds * (fp - cast(counts.others)) * share_outside)


_THRESHOLD_TRAITS = {"scope": "class and threshold", "needs": "decisions", "undefined": NOT_OUTPUT}


@measure(
    "net_benefit",
    "Net benefit",
    "TP/n − FP/n × t/(1 − t), where a probability of t or more flags $a_case",
    bounds=(-np.inf, 1),
    decimals=3,
    can_pool_runs=can_pool_sums,
    **_THRESHOLD_TRAITS,
)
def net_benefit(tally: Tally, unseen: Unseen) -> Floats:
    """Return each class's net benefit at each threshold (Vickers and Elkin 2006).

    The unseen patient is a case found; or a false alarm, or a missed case where that costs more.
    """
    sample = tally.sample
    benefit = _compute_benefit(tally)
    dtype = benefit.net.dtype
    total = call_counts(tally).total
    # A fixed number of patients still leaves the number of their slides open.
    can_grow = not sample.fixed_mix or (unseen.raises and sample.n_patients < len(sample))
    if can_grow or unseen.side == NEITHER:
        gain_per_case = 1 if unseen.raises else -benefit.odds
        change = gain_per_case * np.asarray(unseen.patient, dtype)
        total = total + unseen.patient
    else:
        change = _compute_change_by_displacement(tally, unseen)
    values = benefit.net + change
    values /= np.asarray(total, dtype)
    return _flatten_to_rows(values)


def _count_found(tally: Tally) -> tuple[Floats, float]:
    return _count_alerts(tally).tp, 0.0


def _count_missed(tally: Tally) -> tuple[Floats, float]:
    return np.maximum(call_counts(tally).true - _count_alerts(tally).tp, 0), 0.0


def _count_false_alarms(tally: Tally) -> tuple[Floats, Floats]:
    return np.zeros_like(call_counts(tally).true), _count_alerts(tally).fp


def _declare_rate(
    name: str, title: str, numerator: str, count: Callable[[Tally], tuple[Floats, Floats | float]]
) -> None:
    """Declare a share of all cases. `count` returns the numerator's cases in the class, and outside it."""

    @proportion(
        name,
        title,
        f"{numerator} / all $cases",
        better=None,
        compute=lambda tally, unseen: divide_by_all_cases(tally, unseen, *count(tally)),
        can_pool_runs=can_pool_sums,
        **_THRESHOLD_TRAITS,
    )
    def rate(tally: Tally) -> tuple[Floats, Floats]:
        in_class, outside_class = count(tally)
        return _flatten_to_rows(in_class + outside_class), call_counts(tally).total


_declare_rate("alert_rate", "Share flagged", "$cases flagged at the threshold", _count_alerts)
_declare_rate("found_rate", "Found", "$cases of the class that are flagged", _count_found)
_declare_rate("missed_rate", "Missed", "$cases of the class that are not flagged", _count_missed)
_declare_rate(
    "false_alarm_rate", "Falsely flagged", "$cases of other classes that are flagged", _count_false_alarms
)


def _count_flagged_and_found(tally: Tally) -> tuple[Floats, Floats]:
    tp, fp = _count_alerts(tally)
    return _flatten_to_rows(tp + fp), _flatten_to_rows(tp)


@measure(
    "alerts_per_case_found",
    "Flagged per $case found",
    "$cases flagged at the threshold / $cases of the class that are flagged",
    decimals=1,
    bounds=(1, np.inf),
    better=None,
    counts=_count_flagged_and_found,
    **_THRESHOLD_TRAITS | {"undefined": "no $case found"},
)
def alerts_per_case_found(tally: Tally, unseen: Unseen) -> Floats:
    """Return the reciprocal of each class's PPV at each threshold."""
    tp, fp = _count_alerts(tally)
    observed_tp = _count_alerts(get_observed_tally(tally.sample)).tp
    return _flatten_to_rows(compute_alerts_per_case_found(tp, fp, observed_tp, unseen))


def _get_costs(sample: Sample) -> Floats:
    """Return the costs as true class by call. The last column, so that of index -1, is for no call."""
    assert sample.costs is not None
    return sample.costs


def _compute_mean_cost(tally: Tally, unseen: Unseen, total_cost: Floats) -> Floats:
    possible = _get_costs(tally.sample)[tally.sample.present]
    return unseen.mean(total_cost, call_counts(tally).total, np.nanmin(possible), np.nanmax(possible))


@memoize
def _build_cost_matrix(sample: Sample) -> Floats:
    costs = _get_costs(sample)
    stated = costs[sample.truth, sample.calls]
    worst = np.nanmax(costs, axis=1)[sample.truth]
    return sample.build_sum_matrix(np.where(np.isnan(stated), worst, stated))


def _describe_unpriced_cases(sample: Sample) -> str:
    count = np.isnan(_get_costs(sample)[sample.truth, sample.calls]).sum()
    if not count:
        return ""
    return f"no answer ({count} of {len(sample)} $cases) is priced as the worst answer for its class"


_COST_TRAITS = {
    "bounds": UNBOUNDED,
    "sample_bounds": lambda sample: (np.nanmin(_get_costs(sample)), np.nanmax(_get_costs(sample))),
    "applies": lambda sample: sample.costs is not None,
    "decimals": 2,
}


@measure(
    "expected_cost",
    "Expected cost",
    "mean cost of the diagnoses",
    better="lower",
    remark=_describe_unpriced_cases,
    **_COST_TRAITS,
)
def expected_cost(tally: Tally, unseen: Unseen) -> Floats:
    """Return the mean cost. With no stated cost, no call costs as much as the worst call for that class."""
    return _compute_mean_cost(tally, unseen, _build_cost_matrix(tally.sample) @ tally.weights)


@memoize
def _find_cheapest_constant_call(sample: Sample) -> int:
    return int(np.argmin(sample.case_weights @ _get_costs(sample)[sample.truth, :-1]))


@measure(
    "constant_call_cost",
    "Cost of the best constant answer",
    "mean cost of giving every $case the one answer that costs least",
    better=None,
    remark=lambda sample: describe_constant_call(sample, _find_cheapest_constant_call(sample)),
    **_COST_TRAITS,
)
def constant_call_cost(tally: Tally, unseen: Unseen) -> Floats:
    """Return the mean cost of the cheapest constant call, which each replicate chooses anew."""
    counts = call_counts(tally)
    costs_by_call = _get_costs(tally.sample)[:, :-1].T
    totals = costs_by_call @ counts.true
    if not unseen.raises:
        return _compute_mean_cost(tally, unseen, totals.min(axis=0, keepdims=True))
    # The least of several noisy costs is too low, so the upper limit allows for the noise in any of them.
    observed = get_observed_counts(tally.sample)
    expected_totals = costs_by_call @ observed.true * (counts.total / observed.total)
    largest_noise = (totals - expected_totals).max(axis=0, keepdims=True)
    return _compute_mean_cost(tally, unseen, expected_totals.min(axis=0) + largest_noise)


@memoize
def _build_confidence_bins(sample: Sample) -> Bins:
    return _bin_by_confidence(sample, 0, 1)


@memoize
def _build_class_confidence_bins(sample: Sample) -> Bins:
    return _bin_by_confidence(sample, sample.truth, sample.n_classes)


def _bin_by_confidence(sample: Sample, groups: Ints | int, n_groups: int) -> Bins:
    """Return the bins by the highest threshold reached, from the top; then wrong or right; then group."""
    n_thresholds = len(sample.thresholds)
    n_reached = _count_thresholds_reached(sample.thresholds, sample.rater.top_scores[sample.rows])
    bins = ((n_thresholds - n_reached) * 2 + (get_top_calls(sample) == sample.truth)) * n_groups + groups
    return sample.build_bins(np.where(n_reached > 0, bins, NO_BIN), 2 * n_thresholds * n_groups)


_CONFIDENCE_TRAITS = {"scope": "threshold", "needs": "confidence", "better": None}


@proportion(
    "confident_accuracy",
    "Accuracy among the confident",
    "accuracy of the top prediction among $cases whose top probability reaches the threshold",
    undefined="no $case is so confident",
    **_CONFIDENCE_TRAITS,
)
@memoize
def confident_accuracy(tally: Tally) -> tuple[Floats, Floats]:
    """Return the right top calls, and all cases, among those whose top probability reaches each threshold."""
    totals = _build_confidence_bins(tally.sample) @ tally.weights
    sums = cumsum_in_place(totals.reshape(len(tally.sample.thresholds), 2, -1))[::-1]
    return sums[:, 1], sums.sum(axis=1)


def _compute_confident_sensitivity(tally: Tally, unseen: Unseen) -> Floats:
    shape = (len(tally.sample.thresholds), tally.sample.n_classes, -1)
    right, confident = (counts.reshape(shape) for counts in confident_sensitivity(tally))
    return _flatten_to_rows(proportion_with_extra(right, confident, unseen.in_class, unseen.raises))


@proportion(
    "confident_sensitivity",
    "Sensitivity among the confident",
    "accuracy of the top prediction among the class's $cases whose top probability reaches the threshold",
    compute=_compute_confident_sensitivity,
    undefined="no $case of the class is so confident",
    **_CONFIDENCE_TRAITS | {"scope": "class and threshold"},
)
@memoize
def confident_sensitivity(tally: Tally) -> tuple[Floats, Floats]:
    """Return the counts of `confident_accuracy` for each true class."""
    sample = tally.sample
    totals = _build_class_confidence_bins(sample) @ tally.weights
    sums = cumsum_in_place(totals.reshape(len(sample.thresholds), 2, sample.n_classes, -1))[::-1]
    return _flatten_to_rows(sums[:, 1]), _flatten_to_rows(sums.sum(axis=1))


@proportion(
    "confident_share",
    "Share confident",
    "$cases whose top probability reaches the threshold / all $cases",
    **_CONFIDENCE_TRAITS,
)
def confident_share(tally: Tally) -> tuple[Floats, Floats]:
    """Return the cases whose top probability reaches each threshold, and all cases."""
    _, confident = confident_accuracy(tally)
    return confident, call_counts(tally).total
