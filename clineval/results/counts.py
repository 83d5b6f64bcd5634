"""Results that are plain counts: sizes, confusion matrices and characteristics."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clineval.results.keys import Place


class Size(NamedTuple):
    cases: int
    patients: int
    classes: Mapping[str, int]  # the cases of each true class that has any


class Share(NamedTuple):
    part: float  # whole numbers, unless they are means over runs
    whole: float

    @property
    def value(self) -> float:
        return self.part / self.whole


class Confusion(NamedTuple):
    truth: str
    call: str
    of_class: Share
    of_wrong_calls: Share


@dataclass(frozen=True, eq=False)
class Matrix:
    place: Place
    size: Size  # of the cases that the rater had
    classes: tuple[str, ...]
    # Truth by call, with a last column for no call. Of a model with runs, the mean counts of a run.
    counts: NDArray[Any]
    not_given: float = 0  # the group's other cases

    @property
    def total(self) -> float:
        """The rater's cases; fewer, if each run had only some of them."""
        return self.counts.sum().item()

    @property
    def right(self) -> float:
        return np.trace(self.counts).item()

    @property
    def no_call(self) -> float:
        return self.counts[:, -1].sum().item()

    @property
    def wrong(self) -> float:
        return round(self.total - self.right - self.no_call, 9)

    @property
    def row_shares(self) -> NDArray[np.float64]:
        true = self.counts.sum(axis=1, keepdims=True)
        return self.counts / np.where(true > 0, true, 1)

    @cached_property
    def used(self) -> dict[str, float]:
        """The true cases of each class that has a case or a call."""
        true, called = self.counts.sum(axis=1), self.counts[:, :-1].sum(axis=0)
        return {self.classes[index]: true[index].item() for index in np.flatnonzero(true + called)}

    @cached_property
    def two_by_two(self) -> dict[str, NDArray[Any]]:
        """Each class against the rest. A case with no call is a false negative of its own class."""
        tp = np.diag(self.counts)
        fp, fn = self.counts[:, :-1].sum(axis=0) - tp, self.counts.sum(axis=1) - tp
        return {"TP": tp, "FP": fp, "FN": fn, "TN": np.maximum(self.total - tp - fp - fn, 0)}

    @cached_property
    def confusions(self) -> list[Confusion]:
        """Each kind of wrong call that was made, the commonest first."""
        found = [
            (self.counts[truth, call].item(), self.classes[truth], self.classes[call])
            for truth, call in np.argwhere(self.counts[:, :-1])
            if truth != call
        ]
        wrong = self.wrong
        return [
            Confusion(truth, call, Share(count, self.used[truth]), Share(count, wrong))
            for count, truth, call in sorted(found, key=lambda each: -each[0])
        ]
