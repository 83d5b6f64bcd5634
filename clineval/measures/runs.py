"""The runs of a sample: which of them differ, and the mean over them."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from clineval.core.cases import Flags, Floats
from clineval.measures.measure import Measure
from clineval.measures.sample import Sample, gives_probabilities, kept


def _all_equal(sample: Sample, parts: Callable[[Sample], Sequence[NDArray]]) -> bool:
    first, *others = sample.runs
    own = parts(first)
    return all(
        len(own) == len(theirs)
        and all(np.array_equal(one, other, equal_nan=True) for one, other in zip(own, theirs, strict=True))
        for theirs in map(parts, others)
    )


def _beyond_calls(run: Sample) -> list[NDArray]:
    arrays = []
    for rater in (run.rater, *run.others):
        held = rater.probabilities
        arrays += [rater.ranked, *(rater.confidence or ()), *((held.values, held.log_odds) if held else ())]
    return [each[run.rows] for each in arrays if each is not None]


@kept
def same_cases(sample: Sample) -> bool:
    return all(len(run) == len(sample) for run in sample.runs)


@kept
def can_be_pooled(sample: Sample) -> bool:
    """Whether a rate of the runs' mean sums is the mean of their rates, with the unseen patient too.

    That needs the same cases. Under a fixed mix the unseen patient's place depends on a run's own counts.
    """
    if sample.fixed_mix or not same_cases(sample) or not gives_probabilities(sample.rater):
        return False
    return len({run.probabilities.outputs.tobytes() for run in sample.runs}) == 1


@kept
def _same_calls(sample: Sample) -> bool:
    return same_cases(sample) and _all_equal(
        sample,
        lambda run: [
            (rater.calls if rater.flagged is None else rater.flagged)[run.rows]
            for rater in (run.rater, *run.others)
        ],
    )


@kept
def _same_outputs(sample: Sample) -> bool:
    return _same_calls(sample) and _all_equal(sample, _beyond_calls)


def distinct_runs(sample: Sample, measure: Measure | None = None) -> tuple[Sample, ...]:
    """The runs to average. Where they are copies in all that the measure reads, one stands for them all.

    Copies thus give that run's own result, with its exact limits and tests.
    """
    if not sample.runs:
        return (sample,)
    if measure is not None and measure.describes_mix:
        alike = same_cases(sample)
    elif measure is not None and measure.needs in ("calls", "two raters"):
        alike = _same_calls(sample)
    else:
        alike = _same_outputs(sample)
    return sample.runs[:1] if alike else sample.runs


def mean_where(defined: Flags, values: Sequence[Floats]) -> Floats:
    """The mean of arrays of rows by replicates. `defined`, arrays by rows, says which count in each row."""
    if len(values) == 1:
        return values[0]
    if not defined.all():
        values = [np.where(counted[:, None], each, 0) for counted, each in zip(defined, values, strict=True)]
    total = values[0] + values[1]
    for each in values[2:]:
        total += each
    total /= defined.sum(axis=0).astype(total.dtype)[:, None]
    return total


def mean_by_case(sample: Sample, of_run: Callable[[Sample], NDArray]) -> NDArray:
    """Cases by columns: each case's mean over the runs that have it."""
    if not sample.runs:
        return of_run(sample)
    values = [of_run(run) for run in sample.runs]
    total, count = np.zeros((len(sample.cases), values[0].shape[1])), np.zeros((len(sample.cases), 1))
    for run, each in zip(sample.runs, values, strict=True):
        total[run.rows] += each
        count[run.rows] += 1
    return total[sample.rows] / count[sample.rows]
