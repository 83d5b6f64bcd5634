"""The checked, integer-coded cases on which everything is computed."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from clineval.results.keys import Role

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

# Codes beside the class indices 0, 1, ...
NO_CALL = -1  # the rater had the case and abstained
NOT_GIVEN = -2  # the rater never had the case
NO_TRUTH = -1  # the reference diagnosis is blank
UNKNOWN_TRUTH = -2  # the reference says that no diagnosis was reached


def _freeze(record: object) -> None:
    for value in vars(record).values():
        if isinstance(value, np.ndarray):
            value.flags.writeable = False


@dataclass(frozen=True, eq=False)
class Probabilities:
    values: Floats  # cases by classes; a row of NaN where a case has none; 0 for a class that is not output
    outputs: Flags  # for each class, whether the model gives it a probability
    exclusive: bool = True  # rows sum to 1; otherwise they are one-vs-rest scores

    def __post_init__(self) -> None:
        _freeze(self)

    @property
    def present(self) -> Flags:
        return ~np.isnan(self.values[:, 0])


@dataclass(frozen=True, eq=False)
class Rater:
    name: str  # safe to publish: a model's name, "Reader 1" or "Reader 1 aided"
    role: Role
    calls: Ints
    probabilities: Probabilities | None = None
    ranked: Ints | None = None  # cases by depth: the differential, call first, padded with NO_CALL
    unaided: str | None = None  # for aided reads, the name of the same reader without aid

    def __post_init__(self) -> None:
        _freeze(self)

    @property
    def given(self) -> Flags:
        return self.calls != NOT_GIVEN

    def take(self, rows: Ints | Flags) -> Self:
        held = self.probabilities
        return replace(
            self,
            calls=self.calls[rows],
            probabilities=held and replace(held, values=held.values[rows]),
            ranked=None if self.ranked is None else self.ranked[rows],
        )


@dataclass(frozen=True, eq=False)
class Factor:
    """A grouping or a characteristic. A blank is the last level, "(missing)", so no case drops out."""

    levels: tuple[str, ...]
    codes: Ints
    numbers: Floats | None = None  # where the column is a measurement, such as age; NaN if blank

    def __post_init__(self) -> None:
        _freeze(self)

    def take(self, rows: Ints | Flags) -> Self:
        numbers = None if self.numbers is None else self.numbers[rows]
        return replace(self, codes=self.codes[rows], numbers=numbers)


@dataclass(frozen=True, eq=False)
class Cases:
    """One entry for each case. A row with a count of N is N cases from N patients."""

    classes: tuple[str, ...]  # in the order of display
    truth: Ints
    patient: Ints  # equal codes are one person
    raters: tuple[Rater, ...]  # models, then readers, then aided reads
    origin: Ints  # index into the study's private identifiers
    factors: Mapping[str, Factor] = field(default_factory=dict)  # cohort, subgroups and characteristics
    ordered: bool = False

    def __post_init__(self) -> None:
        _freeze(self)

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def n_patients(self) -> int:
        return len(np.unique(self.patient))

    @property
    def has_reference(self) -> bool:
        return bool((self.truth >= 0).any())

    @property
    def class_sizes(self) -> Ints:
        return np.bincount(self.truth[self.truth >= 0], minlength=len(self.classes))

    def classes_where(self, flagged: Flags) -> list[str]:
        return [self.classes[index] for index in np.flatnonzero(flagged)]

    def with_role(self, role: str) -> tuple[Rater, ...]:
        return tuple(rater for rater in self.raters if rater.role == role)

    def take(self, rows: Ints | Flags) -> Self:
        return replace(
            self,
            truth=self.truth[rows],
            patient=self.patient[rows],
            origin=self.origin[rows],
            raters=tuple(rater.take(rows) for rater in self.raters),
            factors={name: factor.take(rows) for name, factor in self.factors.items()},
        )


def alphabetical_rank(classes: tuple[str, ...]) -> Ints:
    """Each class's place by name: a tie-break that no order of rows, columns or classes can change."""
    return np.argsort(np.argsort(np.array(classes, dtype=object)))


def most_probable(values: Floats, classes: tuple[str, ...]) -> Ints:
    """The class with the highest value in each row, the first by name in a tie; NO_CALL for a row of NaN."""
    by_name = np.argsort(alphabetical_rank(classes))
    return np.where(np.isnan(values[:, 0]), NO_CALL, by_name[np.argmax(values[:, by_name], axis=1)])
