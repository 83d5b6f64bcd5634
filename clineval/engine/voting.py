"""Other views of the same cases. Each changes the weights, the classes or the calls, and no measure."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from clineval.core.cases import NO_CALL, NOT_GIVEN, Cases, Ints, Rater
from clineval.results.keys import MAJORITY
from clineval.results.methods import MIN_VOTERS


def votes_of(cases: Cases, readers: Sequence[Rater]) -> NDArray[np.int16]:
    """Cases by classes."""
    votes = np.zeros((len(cases), len(cases.classes)), dtype=np.int16)
    for reader in readers:
        votes[reader.calls >= 0, reader.calls[reader.calls >= 0]] += 1
    return votes


def _commonest_class(votes: NDArray[np.int16]) -> Ints:
    """Return each case's class with the most votes. A tie is no call."""
    leading = (votes == votes.max(axis=1, keepdims=True)) & (votes > 0)
    return np.where(leading.sum(axis=1) == 1, leading.argmax(axis=1), NO_CALL)


def _median_grade(votes: NDArray[np.int16]) -> Ints:
    """Return each case's median grade. Of two middle grades, take the one with more votes, or the higher."""
    so_far, total = votes.cumsum(axis=1), votes.sum(axis=1)
    lower = np.argmax(2 * so_far >= total[:, None], axis=1)
    upper = np.argmax(2 * so_far > total[:, None], axis=1)
    rows = np.arange(len(votes))
    median = np.where(votes[rows, lower] > votes[rows, upper], lower, upper)
    return np.where(total > 0, median, NO_CALL)


def with_majority(cases: Cases) -> Cases:
    """Add the readers' vote as a rater: the commonest class or, for ordered classes, the median grade.

    Abstentions cast no vote.
    """
    readers = cases.readers_with_calls
    if len(readers) < MIN_VOTERS:
        return cases
    votes = votes_of(cases, readers)
    calls = _median_grade(votes) if cases.ordered else _commonest_class(votes)
    read = np.any([reader.given for reader in readers], axis=0)
    return replace(cases, raters=(*cases.raters, Rater(MAJORITY, "vote", np.where(read, calls, NOT_GIVEN))))
