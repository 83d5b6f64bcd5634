"""Results that are plain counts: sizes, confusion matrices and characteristics."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clineval.results.keys import Group, Place


class Size(NamedTuple):
    cases: int
    patients: int
    classes: Mapping[str, int]  # the cases of each true class that has any


class Share(NamedTuple):
    part: int
    whole: int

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
    counts: NDArray[np.int64]  # truth by call, with a last column for no call
    not_given: int = 0  # the group's other cases

    @property
    def right(self) -> int:
        return int(np.trace(self.counts))

    @property
    def no_call(self) -> int:
        return int(self.counts[:, -1].sum())

    @property
    def wrong(self) -> int:
        return self.size.cases - self.right - self.no_call

    @property
    def row_shares(self) -> NDArray[np.float64]:
        return self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1)

    @cached_property
    def used(self) -> dict[str, int]:
        """The true cases of each class that has a case or a call."""
        true, called = self.counts.sum(axis=1), self.counts[:, :-1].sum(axis=0)
        return {self.classes[index]: int(true[index]) for index in np.flatnonzero(true + called)}

    @cached_property
    def two_by_two(self) -> dict[str, NDArray[np.int64]]:
        """Each class against the rest. A case with no call is a false negative of its own class."""
        tp = np.diag(self.counts)
        fp, fn = self.counts[:, :-1].sum(axis=0) - tp, self.counts.sum(axis=1) - tp
        return {"TP": tp, "FP": fp, "FN": fn, "TN": self.size.cases - tp - fp - fn}

    @cached_property
    def confusions(self) -> list[Confusion]:
        """Each kind of wrong call that was made, the commonest first."""
        found = [
            (int(self.counts[truth, call]), self.classes[truth], self.classes[call])
            for truth, call in np.argwhere(self.counts[:, :-1])
            if truth != call
        ]
        wrong = self.wrong
        return [
            Confusion(truth, call, Share(count, self.size.classes[truth]), Share(count, wrong))
            for count, truth, call in sorted(found, key=lambda each: -each[0])
        ]


class Quartiles(NamedTuple):
    lower: float
    median: float
    upper: float


@dataclass(frozen=True)
class Characteristic:
    group: Group
    name: str
    levels: Mapping[str, Share]  # of a measurement, only those who lack it
    quartiles: Quartiles | None = None  # of a measurement; NaN if nobody has it
