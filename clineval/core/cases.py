"""The checked, integer-coded cases on which everything is computed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit, logsumexp

from clineval.results.keys import Level, Role
from clineval.results.lock import ModelOutput
from clineval.results.reading import ReadScales

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

# Codes beside the class indices 0, 1, ...
NO_CALL = -1  # the rater had the case and abstained
NOT_GIVEN = -2  # the rater never had the case
NO_TRUTH = -1  # the reference diagnosis is blank
UNKNOWN_TRUTH = -2  # the reference says that no diagnosis was reached


class _ReadOnly:
    """A record whose arrays cannot be written to."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False


def _take_optional(values: NDArray[Any] | None, rows: Ints | Flags) -> NDArray[Any] | None:
    return None if values is None else values[rows]


@dataclass(frozen=True, eq=False)
class Factor(_ReadOnly):
    """A grouping or a characteristic. A blank is the last level, "(missing)", so no case drops out."""

    levels: tuple[str, ...]
    codes: Ints
    numbers: Floats | None = None  # where the column is a measurement, such as age; NaN if blank

    def move_to_front(self, level: str) -> Self:
        """Return the factor with this level first, and the others in their present order."""
        order = np.argsort([name != level for name in self.levels], kind="stable")
        levels = tuple(self.levels[index] for index in order)
        return replace(self, levels=levels, codes=np.argsort(order)[self.codes])

    def take(self, rows: Ints | Flags) -> Self:
        """Return the factor for a subset of the cases. It keeps all its levels."""
        return replace(self, codes=self.codes[rows], numbers=_take_optional(self.numbers, rows))


class Confidence(NamedTuple):
    """A model's probability for its own top class, where it gives no others."""

    top_call: Ints  # stands even where `min_confidence` turned the call into no call
    values: Floats  # NaN where a case has no confidence, or no top class

    def take(self, rows: Ints | Flags) -> "Confidence":
        """Return the confidence for a subset of the cases."""
        return Confidence(self.top_call[rows], self.values[rows])


@dataclass(frozen=True, eq=False)
class Probabilities(_ReadOnly):
    """One rater's probability, or score, for each case and class."""

    values: Floats  # cases by classes; a row of NaN where a case has none; 0 for a class that is not output
    outputs: Flags  # for each class, whether the model gives it a probability
    exclusive: bool = True  # rows sum to 1; otherwise they are one-vs-rest scores
    # Where the values were derived, as from logits, and may have lost their order in rounding to 0 or 1.
    log_odds: Floats | None = None
    are_scores: bool = False  # ratings or raw scores of any size: they rank cases, and are no probabilities
    column_order: tuple[int, ...] = ()  # the classes as the model lists them, which decides a tie

    @property
    def present(self) -> Flags:
        """A mask of the cases that have values."""
        return ~np.isnan(self.values[:, 0])

    @property
    def ranking_scores(self) -> Floats:
        """The values by which to rank the cases: the log odds where there are any."""
        return self.values if self.log_odds is None else self.log_odds

    def take(self, rows: Ints | Flags) -> Self:
        """Return the probabilities of a subset of the cases."""
        return replace(self, values=self.values[rows], log_odds=_take_optional(self.log_odds, rows))


@dataclass(frozen=True, eq=False)
class Rater(_ReadOnly):
    """A model or a reader, with its call and any scores for each case.

    A model that was run several times holds its `runs`. Its own calls and scores are their ensemble.
    """

    name: str  # a model's name, "Reader 1" or "Reader 1 aided"
    role: Role
    calls: Ints
    probabilities: Probabilities | None = None
    ranked: Ints | None = None  # cases by depth: the differential, call first, padded with NO_CALL
    unaided: str | None = None  # for aided reads, the name of the same reader without aid
    confidence: Confidence | None = None  # only without probabilities
    makes_calls: bool = True  # one score alone has no cut-off; its calls are then all NO_CALL or NOT_GIVEN
    runs: tuple["Rater", ...] = ()  # none, or at least two; a run is NOT_GIVEN the cases that it lacks
    run: Level | None = None  # of one of those runs: run=2 or, where folds repeat cases, fold=0
    fold_of: str | None = None  # of a run that is a single fold, the name of the seed that it belongs to
    folds: Factor | None = None  # of a split in which each case was tested once; with runs, each has its own
    # Cases by classes, where a case may be given any number: a differential, or each class's own threshold.
    # The counts of each class against the rest are then of these, and not of the calls.
    flagged: Flags | None = None
    # Of a reader's reads; NaN where none was recorded.
    sureness: Floats | None = None
    duration: Floats | None = None

    @property
    def given(self) -> Flags:
        """A mask of the cases that the rater had, with those on which it abstained."""
        return self.calls != NOT_GIVEN

    @property
    def top_scores(self) -> Floats:
        """Each case's highest probability or score, or its confidence; NaN without one."""
        if self.probabilities is not None:
            return self.probabilities.values.max(axis=1)
        if self.confidence is not None:
            return self.confidence.values
        return np.full(len(self.calls), np.nan)

    @property
    def output(self) -> ModelOutput:
        """The kind of output that the rater gives, as a locked file names it."""
        if self.probabilities is None:
            return "calls" if self.confidence is None else "confidence"
        if self.probabilities.are_scores:
            return "scores"
        return "probabilities" if self.probabilities.exclusive else "one-vs-rest probabilities"

    def take(self, rows: Ints | Flags) -> "Rater":
        """Return the rater for a subset of the cases.

        Runs that have none of these cases are dropped. If one run is left, it becomes the rater.
        """
        runs = tuple(run.take(rows) for run in self.runs if run.given[rows].any())
        if len(runs) == 1:
            return replace(runs[0], run=None)
        return replace(
            self,
            calls=self.calls[rows],
            probabilities=None if self.probabilities is None else self.probabilities.take(rows),
            ranked=_take_optional(self.ranked, rows),
            confidence=None if self.confidence is None else self.confidence.take(rows),
            flagged=_take_optional(self.flagged, rows),
            sureness=_take_optional(self.sureness, rows),
            duration=_take_optional(self.duration, rows),
            runs=runs,
            folds=None if self.folds is None else self.folds.take(rows),
        )


@dataclass(frozen=True, eq=False)
class Cases(_ReadOnly):
    """The truth, patient, raters' calls and factors of a study, in arrays with one entry for each case.

    An input row with a count of N is N cases from N patients.
    """

    classes: tuple[str, ...]  # in the order of display
    truth: Ints
    patient: Ints  # equal codes are one person
    raters: tuple[Rater, ...]  # models, then readers, then aided reads
    origin: Ints  # index into the study's private identifiers
    factors: Mapping[str, Factor] = field(default_factory=dict)  # cohort, subgroups and characteristics
    ordered: bool = False
    # Who decided on the referral, as an index into the study's doctors; -1 if not known.
    doctor: Ints | None = None
    scales: ReadScales = field(default_factory=ReadScales)

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def n_patients(self) -> int:
        """The number of distinct patients."""
        return count_distinct(self.patient)

    @property
    def has_reference(self) -> bool:
        """Whether any case has a reference diagnosis."""
        return bool((self.truth >= 0).any())

    @property
    def class_sizes(self) -> Ints:
        """The number of cases of each class, by the reference standard."""
        return count_codes(self.truth, len(self.classes))

    def count_patients(self, size: int, *columns: Ints, among: Flags | bool = True) -> Ints:
        """Count, for each code from 0 to `size` - 1, the patients who have it in any of these columns.

        `among` is a mask of the cases to look at.
        """
        pairs = [(self.patient * size + codes)[among & (codes >= 0)] for codes in columns]
        return np.bincount(np.unique(np.concatenate(pairs)) % size, minlength=size)

    def select_classes(self, flagged: Flags) -> list[str]:
        """Return the names of the classes that a mask over the classes selects."""
        return [self.classes[index] for index in np.flatnonzero(flagged)]

    def get_rater(self, name: str) -> Rater:
        """Return the rater with this name, which must exist."""
        return next(rater for rater in self.raters if rater.name == name)

    @property
    def known_classes(self) -> list[str]:
        """The classes that a case has, or that a model scores."""
        scored = [rater.probabilities.outputs for rater in self.raters if rater.probabilities]
        return self.select_classes(np.any([self.class_sizes > 0, *scored], axis=0))

    def select_raters(self, role: str) -> tuple[Rater, ...]:
        """Return the raters that have this role, in order."""
        return tuple(rater for rater in self.raters if rater.role == role)

    @property
    def readers_with_calls(self) -> list[Rater]:
        """The unaided readers who name a class. The others gave only a score."""
        return [reader for reader in self.select_raters("reader") if reader.makes_calls]

    def take(self, rows: Ints | Flags) -> Self:
        """Return a subset of the cases, chosen by their indices or by a mask. It keeps all the classes."""
        return replace(
            self,
            truth=self.truth[rows],
            patient=self.patient[rows],
            origin=self.origin[rows],
            doctor=_take_optional(self.doctor, rows),
            raters=tuple(rater.take(rows) for rater in self.raters),
            factors={name: factor.take(rows) for name, factor in self.factors.items()},
        )


def count_codes(codes: Ints, size: int) -> Ints:
    """Return how often each code from 0 to `size` - 1 occurs. Negative codes are not counted."""
    return np.bincount(codes if codes.min(initial=0) >= 0 else codes[codes >= 0], minlength=size)


def count_distinct(codes: Ints) -> int:
    """Return the number of different codes, none of which may be negative."""
    is_used = np.zeros(codes.max(initial=-1) + 1, dtype=bool)
    is_used[codes] = True
    return int(np.count_nonzero(is_used))


def separate_blanks(codes: Ints) -> Ints:
    """Give each row with a blank, which is a negative code, a code of its own."""
    return np.where(codes < 0, -1 - np.arange(len(codes)), codes)


def rank_alphabetically(classes: tuple[str, ...]) -> Ints:
    """Return each class's rank by name: a tie-break that no order of rows, columns or classes can change."""
    return np.argsort(np.argsort(np.array(classes, dtype=object)))


def find_most_probable(values: Floats, order: Sequence[int]) -> Ints:
    """Return the column with the highest value in each row; NO_CALL for a row of NaN.

    A tie goes to the column that stands first in `order`. Columns that it does not list come last.
    """
    columns = list(dict.fromkeys([*order, *range(values.shape[1])]))
    # Of the highest, take that of the greatest priority. `np.argmax` is many times slower along short rows.
    priorities = (len(columns) - np.argsort(columns)).astype(np.int16)
    is_highest = values == values.max(axis=1, keepdims=True)
    return np.array([NO_CALL, *reversed(columns)])[(is_highest * priorities).max(axis=1)]


def merge_log_odds(log_odds: Floats, membership: Flags) -> Floats:
    """Return the log odds of groups of classes, as cases by groups.

    The probabilities of the classes must sum to 1. `membership` is classes by groups.
    """
    log_probabilities = log_expit(log_odds)

    def log_total(class_mask: Flags) -> Floats:
        return logsumexp(np.where(class_mask, log_probabilities, -np.inf), axis=1)

    with np.errstate(divide="ignore", invalid="ignore"):
        return np.array([log_total(members) - log_total(~members) for members in membership.T]).T
