"""The checked, integer-coded cases on which everything is computed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit, logsumexp

from clineval.results.keys import Level, Role
from clineval.results.lock import Output
from clineval.results.readers import ReadScales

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


def _taken(values: NDArray[Any] | None, rows: Ints | Flags) -> NDArray[Any] | None:
    return None if values is None else values[rows]


@dataclass(frozen=True, eq=False)
class Factor(_ReadOnly):
    """A grouping or a characteristic. A blank is the last level, "(missing)", so no case drops out."""

    levels: tuple[str, ...]
    codes: Ints
    numbers: Floats | None = None  # where the column is a measurement, such as age; NaN if blank

    def with_first(self, level: str) -> Self:
        order = np.argsort([each != level for each in self.levels], kind="stable")
        return replace(
            self, levels=tuple(self.levels[at] for at in order), codes=np.argsort(order)[self.codes]
        )

    def take(self, rows: Ints | Flags) -> Self:
        return replace(self, codes=self.codes[rows], numbers=_taken(self.numbers, rows))


class Confidence(NamedTuple):
    """A model's probability for its own top class, where it gives no others."""

    top_call: Ints  # stands even where `min_confidence` turned the call into no call
    values: Floats  # NaN where a case has no confidence, or no top class


@dataclass(frozen=True, eq=False)
class Probabilities(_ReadOnly):
    values: Floats  # cases by classes; a row of NaN where a case has none; 0 for a class that is not output
    outputs: Flags  # for each class, whether the model gives it a probability
    exclusive: bool = True  # rows sum to 1; otherwise they are one-vs-rest scores
    # Where the values were derived, as from logits, and may have lost their order in rounding to 0 or 1.
    log_odds: Floats | None = None
    are_scores: bool = False  # ratings or raw scores of any size: they rank cases, and are no probabilities
    column_order: tuple[int, ...] = ()  # the classes as the model lists them, which decides a tie

    @property
    def present(self) -> Flags:
        return ~np.isnan(self.values[:, 0])

    @property
    def for_ranking(self) -> Floats:
        return self.values if self.log_odds is None else self.log_odds

    def take(self, rows: Ints | Flags) -> Self:
        return replace(self, values=self.values[rows], log_odds=_taken(self.log_odds, rows))


@dataclass(frozen=True, eq=False)
class Rater(_ReadOnly):
    """A model that was run several times holds its `runs`. Its own calls and scores are their ensemble."""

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
    folds: Factor | None = None  # of a split in which each case was tested once; with runs, each has its own
    # Cases by classes, where a case may be given any number: a differential, or each class's own threshold.
    # The counts of each class against the rest are then of these, and not of the calls.
    flagged: Flags | None = None
    # Of a reader's reads; NaN where none was recorded.
    sureness: Floats | None = None
    duration: Floats | None = None

    @property
    def given(self) -> Flags:
        return self.calls != NOT_GIVEN

    @property
    def highest(self) -> Floats:
        """Each case's highest probability or score, or its confidence; NaN without one."""
        if self.probabilities is not None:
            return self.probabilities.values.max(axis=1)
        return np.full(len(self.calls), np.nan) if self.confidence is None else self.confidence.values

    @property
    def output(self) -> Output:
        if (held := self.probabilities) is None:
            return "calls" if self.confidence is None else "confidence"
        if held.are_scores:
            return "scores"
        return "probabilities" if held.exclusive else "one-vs-rest probabilities"

    def take(self, rows: Ints | Flags) -> "Rater":
        """Runs that have none of these cases are gone, and a lone run is no longer one of several."""
        runs = tuple(run.take(rows) for run in self.runs if run.given[rows].any())
        if len(runs) == 1:
            return replace(runs[0], run=None)
        return replace(
            self,
            calls=self.calls[rows],
            probabilities=self.probabilities and self.probabilities.take(rows),
            ranked=_taken(self.ranked, rows),
            confidence=self.confidence
            and Confidence(self.confidence.top_call[rows], self.confidence.values[rows]),
            flagged=_taken(self.flagged, rows),
            sureness=_taken(self.sureness, rows),
            duration=_taken(self.duration, rows),
            runs=runs,
            folds=self.folds and self.folds.take(rows),
        )


@dataclass(frozen=True, eq=False)
class Cases(_ReadOnly):
    """One entry for each case. A row with a count of N is N cases from N patients."""

    classes: tuple[str, ...]  # in the order of display
    truth: Ints
    patient: Ints  # equal codes are one person
    raters: tuple[Rater, ...]  # models, then readers, then aided reads
    origin: Ints  # index into the study's private identifiers
    factors: Mapping[str, Factor] = field(default_factory=dict)  # cohort, subgroups and characteristics
    ordered: bool = False
    # Who decided on the referral, by place in the study's doctors; -1 if not known.
    doctor: Ints | None = None
    scales: ReadScales = field(default_factory=ReadScales)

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

    def patients_with(self, size: int, *columns: Ints, among: Flags | bool = True) -> Ints:
        """For each of `size` codes, the patients who have it in any of these columns."""
        pairs = [(self.patient * size + codes)[among & (codes >= 0)] for codes in columns]
        return np.bincount(np.unique(np.concatenate(pairs)) % size, minlength=size)

    def classes_where(self, flagged: Flags) -> list[str]:
        return [self.classes[index] for index in np.flatnonzero(flagged)]

    def rater(self, name: str) -> Rater:
        return next(rater for rater in self.raters if rater.name == name)

    @property
    def known_classes(self) -> list[str]:
        """Those that a case has, or that a model scores."""
        scored = [each.probabilities.outputs for each in self.raters if each.probabilities]
        return self.classes_where(np.any([self.class_sizes > 0, *scored], axis=0))

    def with_role(self, role: str) -> tuple[Rater, ...]:
        return tuple(rater for rater in self.raters if rater.role == role)

    @property
    def readers_with_calls(self) -> list[Rater]:
        """Unaided. The others gave only a score."""
        return [each for each in self.with_role("reader") if each.makes_calls]

    def take(self, rows: Ints | Flags) -> Self:
        return replace(
            self,
            truth=self.truth[rows],
            patient=self.patient[rows],
            origin=self.origin[rows],
            doctor=_taken(self.doctor, rows),
            raters=tuple(rater.take(rows) for rater in self.raters),
            factors={name: factor.take(rows) for name, factor in self.factors.items()},
        )


def separate_blanks(codes: Ints) -> Ints:
    """Give each row with a blank, which is a negative code, a code of its own."""
    return np.where(codes < 0, -1 - np.arange(len(codes)), codes)


def alphabetical_rank(classes: tuple[str, ...]) -> Ints:
    """Each class's place by name: a tie-break that no order of rows, columns or classes can change."""
    return np.argsort(np.argsort(np.array(classes, dtype=object)))


def most_probable(values: Floats, order: Sequence[int]) -> Ints:
    """Return the column with the highest value in each row; NO_CALL for a row of NaN.

    A tie goes to the column that stands first in `order`. Columns that it does not list come last.
    """
    columns = np.array(list(dict.fromkeys([*order, *range(values.shape[1])])))
    return np.where(np.isnan(values[:, 0]), NO_CALL, columns[np.argmax(values[:, columns], axis=1)])


def merged_log_odds(log_odds: Floats, membership: Flags) -> Floats:
    """The log odds of groups of classes whose probabilities sum to 1. `membership` is classes by groups."""
    logs = log_expit(log_odds)
    with np.errstate(divide="ignore", invalid="ignore"):
        sides = [
            [logsumexp(np.where(chosen, logs, -np.inf), axis=1) for chosen in side.T]
            for side in (membership, ~membership)
        ]
        return np.asarray(np.subtract(sides[0], sides[1]).T)
