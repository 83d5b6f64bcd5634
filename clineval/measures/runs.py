"""The runs of a sample: which of them differ, and the mean over them."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from clineval.core.cases import Flags, Floats
from clineval.measures.measure import Measure
from clineval.measures.sample import Sample, has_probabilities, memoize


def _is_same_in_all_runs(sample: Sample, list_arrays: Callable[[Sample], Sequence[NDArray]]) -> bool:
    first_arrays = list_arrays(sample.runs[0])
    for run in sample.runs[1:]:
        arrays = list_arrays(run)
        if len(arrays) != len(first_arrays):
            return False
        for first, other in zip(first_arrays, arrays, strict=True):
            if not np.array_equal(first, other, equal_nan=True):
                return False
    return True


def _list_calls(run: Sample) -> list[NDArray]:
    arrays = [rater.calls if rater.flagged is None else rater.flagged for rater in (run.rater, *run.others)]
    return [array[run.rows] for array in arrays]


def _list_other_outputs(run: Sample) -> list[NDArray]:
    """Return whatever the run's raters give beside their calls."""
    arrays: list[NDArray | None] = []
    for rater in (run.rater, *run.others):
        arrays.append(rater.ranked)
        if rater.confidence is not None:
            arrays += [rater.confidence.top_call, rater.confidence.values]
        if rater.probabilities is not None:
            arrays += [rater.probabilities.values, rater.probabilities.log_odds]
    return [array[run.rows] for array in arrays if array is not None]


@memoize
def has_same_cases_in_all_runs(sample: Sample) -> bool:
    """Return whether every run has all the cases of the sample."""
    return all(len(run) == len(sample) for run in sample.runs)


@memoize
def _has_same_calls(sample: Sample) -> bool:
    return has_same_cases_in_all_runs(sample) and _is_same_in_all_runs(sample, _list_calls)


@memoize
def _has_same_outputs(sample: Sample) -> bool:
    return _has_same_calls(sample) and _is_same_in_all_runs(sample, _list_other_outputs)


@memoize
def can_pool_sums(sample: Sample) -> bool:
    """Return whether a rate of the runs' mean sums is the mean of their rates, with the unseen patient too.

    That needs the same cases. Under a fixed mix the unseen patient's effect depends on a run's own counts.
    """
    if sample.fixed_mix or not has_same_cases_in_all_runs(sample) or not has_probabilities(sample.rater):
        return False
    return len({run.probabilities.outputs.tobytes() for run in sample.runs}) == 1


def get_distinct_runs(sample: Sample, measure: Measure | None = None) -> tuple[Sample, ...]:
    """Return the runs to average, or only the first if they are copies in all that the measure reads.

    Copies thus give that run's own result, with its exact limits and tests.
    """
    if not sample.runs:
        return (sample,)
    if measure is not None and measure.describes_mix:
        are_copies = has_same_cases_in_all_runs(sample)
    elif measure is not None and measure.needs in ("calls", "two raters"):
        are_copies = _has_same_calls(sample)
    else:
        are_copies = _has_same_outputs(sample)
    return sample.runs[:1] if are_copies else sample.runs


def average_where(defined: Flags, arrays: Sequence[Floats]) -> Floats:
    """Return the mean of arrays of rows by replicates. `defined`, arrays by rows, says which rows count."""
    if len(arrays) == 1:
        return arrays[0]
    if not defined.all():
        arrays = [np.where(mask[:, None], array, 0) for mask, array in zip(defined, arrays, strict=True)]
    total = arrays[0] + arrays[1]
    for array in arrays[2:]:
        total += array
    total /= defined.sum(axis=0).astype(total.dtype)[:, None]
    return total


def average_runs_by_case(sample: Sample, compute: Callable[[Sample], NDArray]) -> NDArray:
    """Return each case's mean of `compute(run)` over the runs that have the case, as cases by columns."""
    if not sample.runs:
        return compute(sample)
    run_values = [compute(run) for run in sample.runs]
    totals = np.zeros((len(sample.cases), run_values[0].shape[1]))
    counts = np.zeros((len(sample.cases), 1))
    for run, values in zip(sample.runs, run_values, strict=True):
        totals[run.rows] += values
        counts[run.rows] += 1
    return totals[sample.rows] / counts[sample.rows]
