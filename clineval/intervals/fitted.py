"""The intervals of measures that bring their own limits."""

import numpy as np

from clineval.intervals.contrast import Interval
from clineval.measures.measure import Measure
from clineval.measures.runs import distinct_runs, mean_where
from clineval.measures.sample import Sample
from clineval.results.methods import Method


def fitted_interval(measure: Measure, sample: Sample, level: float) -> Interval:
    """Over runs, the mean of the estimates and of each limit.

    That is the interval of the mean if the runs err alike on every patient, and wider than it otherwise.
    """
    assert measure.fit is not None
    fits = [measure.fit(run, level) for run in distinct_runs(sample, measure)]
    numbers = np.array([[(each.estimate, each.low, each.high) for each in of_run] for of_run in fits])
    estimates, lows, highs = mean_where(~np.isnan(numbers[:, :, 0]), list(numbers)).T
    methods, reasons = [], []
    for of_row, low in zip(zip(*fits, strict=True), lows, strict=True):
        used = [each.method for each in of_row if each.method][:1]
        methods.append((*used, Method.MEAN_OF_LIMITS) if len(fits) > 1 and not np.isnan(low) else (*used,))
        reasons.append(of_row[0].why_undefined)
    return Interval(estimates, lows, highs, methods, None, reasons, numbers[:, :, 0])
