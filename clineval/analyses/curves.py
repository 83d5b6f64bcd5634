"""What the figures draw: ROC, precision-recall and calibration curves, and treat-all lines."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clineval.inputs.cases import Floats
from clineval.intervals.exact import exact_limits
from clineval.measures.calibration import Calibration, class_calibrations, top_call_calibration
from clineval.measures.discrimination import rankings
from clineval.measures.sample import Sample, observed

CALIBRATION_GRID = np.array([0.001, 0.002, 0.005, *(step / 100 for step in range(1, 100)), 0.995, 0.999])
GROUP_EDGES = np.array([0.02, 0.1, 0.3, 0.5, 0.7, 0.9])
FEWEST_IN_GROUP = 5


class Line(NamedTuple):
    x: Floats
    y: Floats


class Band(NamedTuple):
    x: Floats
    y: Floats
    low: Floats
    high: Floats


def roc_curves(sample: Sample) -> dict[int, Line]:
    """For each class that has one, the corners of 1 − specificity against sensitivity."""
    curves = {}
    for index, ranking in rankings(observed(sample)).items():
        found, false = ranking.own_so_far[:, 0], ranking.others_so_far[:, 0]
        before = false - (0 if ranking.tied is None else ranking.tied[:, 0])
        x = np.column_stack([before, false]).ravel() / sample.case_weights[sample.truth != index].sum()
        y = np.column_stack([found - ranking.own[:, 0], found]).ravel() / found[-1]
        curves[index] = Line(np.r_[0, x, 1], np.r_[0, y, 1])
    return curves


def precision_recall_curves(sample: Sample) -> dict[int, Line]:
    """For each class, sensitivity against PPV, as the steps whose area is the average precision."""
    curves = {}
    for index, ranking in rankings(observed(sample)).items():
        found = ranking.own_so_far[:, 0]
        recall = np.column_stack([found - ranking.own[:, 0], found]).ravel() / found[-1]
        curves[index] = Line(recall, np.repeat(found / (found + ranking.others_so_far[:, 0]), 2))
    return curves


@dataclass(frozen=True)
class CalibrationCurve:
    smooth: Band | None  # None where cases are too few
    grouped: Band  # mean probability against observed share, with exact limits
    with_outcome: Floats  # the probabilities of the cases that have the outcome
    without_outcome: Floats


def _grouped(calibration: Calibration, level: float) -> Band:
    """Fixed bins, each joined to the next until it holds a few cases. Limits count a patient once."""
    probability, weights = calibration.probability, calibration.weights
    bins = np.searchsorted(GROUP_EDGES, probability, side="right")
    for index in range(len(GROUP_EDGES)):
        if (bins == index).sum() < FEWEST_IN_GROUP and (bins > index).any():
            bins[bins == index] += 1
    points = []
    for index in np.unique(bins):
        rows = bins == index
        by_patient = np.bincount(calibration.patient[rows], weights[rows])
        means = np.average([probability[rows], calibration.outcome[rows]], axis=1, weights=weights[rows])
        points.append((*means, by_patient.sum() ** 2 / (by_patient**2).sum()))
    x, y, size = np.array(points).T
    return Band(x, y, *exact_limits(y * size, size, level))


def _smooth(calibration: Calibration, level: float) -> Band | None:
    probability = calibration.probability
    grid = CALIBRATION_GRID[(probability.min() <= CALIBRATION_GRID) & (probability.max() >= CALIBRATION_GRID)]
    smooth = calibration.curve(grid, level)
    return None if smooth is None else Band(grid, *smooth)


def _curve(calibration: Calibration, level: float) -> CalibrationCurve:
    return CalibrationCurve(
        _smooth(calibration, level),
        _grouped(calibration, level),
        calibration.probability[calibration.outcome == 1],
        calibration.probability[calibration.outcome == 0],
    )


def smooth_calibration(sample: Sample, level: float) -> dict[int, Band]:
    return {
        index: band for index, each in enumerate(class_calibrations(sample)) if (band := _smooth(each, level))
    }


def calibration_curves(sample: Sample, level: float) -> dict[int, CalibrationCurve]:
    return {
        index: _curve(each, level)
        for index, each in enumerate(class_calibrations(sample))
        if not each.impossible
    }


def top_call_curve(sample: Sample, level: float) -> CalibrationCurve:
    return _curve(top_call_calibration(sample), level)


def fixed_test_benefit(true_rate: float, false_rate: float, thresholds: Floats) -> Line:
    """Net benefit of a reader's call, or of treat-all, from its true and false alerts for each case."""
    return Line(thresholds, true_rate - false_rate * thresholds / (1 - thresholds))
