"""The results that are not estimates: sizes, confusion matrices, and the points of curves."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clineval.results.keys import RaterKey

Points = NDArray[np.float64]


class Size(NamedTuple):
    """How many cases and patients a group has."""

    cases: int
    patients: int
    classes: Mapping[str, int]  # the cases of each true class that has any


class Share(NamedTuple):
    """A count out of a total. Both are whole numbers, unless they are means over runs."""

    part: float
    whole: float

    @property
    def value(self) -> float:
        """The count over the total."""
        return self.part / self.whole


class Confusion(NamedTuple):
    """One kind of wrong call, counted out of the cases of its true class and out of all wrong calls."""

    truth: str
    call: str
    share_of_class: Share
    share_of_errors: Share


@dataclass(frozen=True, eq=False)
class Matrix:
    """One rater's confusion matrix.

    Attributes:
        key: Whose calls it counts, and on which cases.
        size: That of the cases that the rater had.
        classes: The names of its rows and columns.
        counts: Truth by call, with a last column for no call. Of a model with runs, the mean of a run.
        not_given: How many of the group's cases the rater did not have.
    """

    key: RaterKey
    size: Size
    classes: tuple[str, ...]
    counts: NDArray[Any]
    not_given: float = 0

    @property
    def total(self) -> float:
        """The number of the rater's cases; fewer, if each run had only some of them."""
        return self.counts.sum().item()

    @property
    def right(self) -> float:
        """The number of right calls."""
        return np.trace(self.counts).item()

    @property
    def no_call(self) -> float:
        """The number of cases without a call."""
        return self.counts[:, -1].sum().item()

    @property
    def wrong(self) -> float:
        """The number of wrong calls, without the rounding error of means over runs."""
        return round(self.total - self.right - self.no_call, 9)

    @property
    def row_shares(self) -> NDArray[np.float64]:
        """Each count as a share of its true class, or 0 where that has no case."""
        class_sizes = self.counts.sum(axis=1, keepdims=True)
        return self.counts / np.where(class_sizes > 0, class_sizes, 1)

    @cached_property
    def used_classes(self) -> dict[str, float]:
        """The number of true cases of each class that has a case or a call."""
        n_true = self.counts.sum(axis=1)
        n_called = self.counts[:, :-1].sum(axis=0)
        return {self.classes[index]: n_true[index].item() for index in np.flatnonzero(n_true + n_called)}

    @cached_property
    def two_by_two(self) -> dict[str, NDArray[Any]]:
        """The TP, FP, FN and TN of each class against the rest. A case with no call is a false negative."""
        tp = np.diag(self.counts)
        fp = self.counts[:, :-1].sum(axis=0) - tp
        fn = self.counts.sum(axis=1) - tp
        return {"TP": tp, "FP": fp, "FN": fn, "TN": np.maximum(self.total - tp - fp - fn, 0)}

    @cached_property
    def confusions(self) -> list[Confusion]:
        """Each kind of wrong call that was made, the commonest first."""
        n_wrong = self.wrong
        confusions = []
        for row, column in np.argwhere(self.counts[:, :-1]):
            if row != column:
                truth, call = self.classes[row], self.classes[column]
                count = self.counts[row, column].item()
                share_of_class = Share(count, self.used_classes[truth])
                confusions.append(Confusion(truth, call, share_of_class, Share(count, n_wrong)))
        return sorted(confusions, key=lambda confusion: -confusion.share_of_class.part)


class Curve(NamedTuple):
    """The points of a line."""

    x: Points
    y: Points


class Band(NamedTuple):
    """The points of a line, with the limits of each y."""

    x: Points
    y: Points
    low: Points
    high: Points


class Histograms(NamedTuple):
    """The cases with and without the outcome, in equal bins of probability from 0 to an upper limit."""

    upper_limit: float
    with_outcome: NDArray[np.intp]
    without_outcome: NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class CalibrationCurve:
    """The observed share of an outcome against its predicted probability.

    Attributes:
        smooth: The fitted curve, or None where cases are too few.
        grouped: Each group's mean probability against its observed share, with exact limits.
        histograms: The probabilities, from 0 to 1.
        close_up: The same, no further than the probabilities go.
    """

    smooth: Band | None
    grouped: Band
    histograms: Histograms
    close_up: Histograms


@dataclass(frozen=True, eq=False)
class Curves:
    """One rater's curves. Each mapping is by class, and holds the classes that have such a curve.

    The average reader has the readers' mean ROC curves. Of a model with runs, the ROC and precision-recall
    curves are the runs' averaged vertically, so that their areas are the mean areas. So are the smooth
    calibration curves; grouped points and histograms are of all the runs' predictions together.

    Attributes:
        key: Whose curves they are, and on which cases.
        size: That of the cases on which they were drawn.
        roc: Sensitivity (y) against 1 − specificity (x).
        precision_recall: Precision (y) against recall (x).
        prevalence: The share of the cases that are of the class.
        calibration: The calibration of the class's probability.
        top_call: The calibration of the highest probability, whose outcome is a right call.
        roc_points: Where a reader's calls lie on the ROC plot.
        treat_all: The net benefit of treating every case, against the threshold.
        acting_on_calls: That of acting on the calls. That of the probabilities is among the estimates.
    """

    key: RaterKey
    size: Size
    roc: Mapping[str, Curve]
    precision_recall: Mapping[str, Curve] = field(default_factory=dict)
    prevalence: Mapping[str, float] = field(default_factory=dict)
    calibration: Mapping[str, CalibrationCurve] = field(default_factory=dict)
    top_call: CalibrationCurve | None = None
    roc_points: Mapping[str, Curve] = field(default_factory=dict)
    treat_all: Mapping[str, Curve] = field(default_factory=dict)
    acting_on_calls: Mapping[str, Curve] = field(default_factory=dict)
