"""The points that figures draw."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clineval.results.counts import Size
from clineval.results.keys import Place

Points = NDArray[np.float64]


class Curve(NamedTuple):
    x: Points
    y: Points


class Band(NamedTuple):
    x: Points
    y: Points
    low: Points
    high: Points


class Histograms(NamedTuple):
    """Cases in equal bins of probability, from 0 to `reach`."""

    reach: float
    with_outcome: NDArray[np.intp]
    without_outcome: NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class CalibrationCurve:
    smooth: Band | None  # None where cases are too few
    grouped: Band  # mean probability against observed share, with exact limits
    histograms: Histograms  # from 0 to 1
    close_up: Histograms  # no further than the probabilities go


@dataclass(frozen=True, eq=False)
class Curves:
    """One rater's, for each class that has them. The average reader has the readers' mean ROC curves.

    Of a model with runs, the ROC and precision-recall curves are the runs' averaged vertically, so that
    their areas are the mean areas. So are the smooth calibration curves; grouped points and histograms are
    of all the runs' predictions together.
    """

    place: Place
    size: Size  # of the cases on which they were drawn
    roc: Mapping[str, Curve]  # 1 − specificity against sensitivity
    precision_recall: Mapping[str, Curve] = field(default_factory=dict)
    prevalence: Mapping[str, float] = field(default_factory=dict)
    calibration: Mapping[str, CalibrationCurve] = field(default_factory=dict)
    top_call: CalibrationCurve | None = None
    roc_points: Mapping[str, Curve] = field(default_factory=dict)  # of a reader's calls
    # Net benefit against the threshold. That of acting on the probabilities is among the estimates.
    treat_all: Mapping[str, Curve] = field(default_factory=dict)
    acting_on_calls: Mapping[str, Curve] = field(default_factory=dict)
