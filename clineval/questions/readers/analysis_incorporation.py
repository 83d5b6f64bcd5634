"""Detect a reference standard that was made from the readers' own calls (incorporation bias).

Good readers also agree with an independent reference. So a perfect match is a finding only where it would
be unlikely by chance, given how often the readers are wrong.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from clineval.core.cases import Flags, Ints
from clineval.engine.context import Context
from clineval.questions.readers.results import ReaderFinding
from clineval.results.doubts import Finding, FindingKind
from clineval.results.keys import MAJORITY

# The chance for a vote assumes that readers err independently. They do not, so it is overstated.
VOTE_SIGNIFICANCE = 0.1
READER_SIGNIFICANCE = 0.01
# The accuracy that an independent reader is assumed to have with nobody to compare, and at most.
LONE_READER_ACCURACY = 0.95
HIGHEST_ACCURACY = 0.99


class ReferenceMatch(NamedTuple):
    """The reader or the vote that the reference standard equals."""

    kind: FindingKind
    cases: int  # on which it was checked
    reader: int | None = None  # the index of the one reader who matches


def find_incorporation_bias(context: Context) -> Iterator[Finding]:
    """Yield a finding for each cohort whose reference equals one reader's calls, or the readers' vote."""
    for cohort in context.scored_cohorts:
        cases = cohort.main.cases
        readers = cases.readers_with_calls
        if not readers:
            continue
        calls = np.column_stack([reader.calls for reader in readers])
        if match := match_reference(cases.truth, calls, cases.patient, len(cases.classes), cases.ordered):
            rater = MAJORITY if match.reader is None else readers[match.reader].name
            yield Finding(match.kind, cohort.group, rater, numbers={"cases": match.cases})


def match_reference(
    truth: Ints, calls: Ints, patient: Ints, n_classes: int, ordered: bool
) -> ReferenceMatch | None:
    """Return what the reference equals beyond chance, if anything. `calls` is cases by readers."""
    # A patient's slides with the same reads are one piece of evidence.
    is_distinct = np.ones(len(truth), dtype=bool)
    if np.bincount(patient).max() > 1:
        is_distinct = ~pd.DataFrame(np.column_stack([patient, truth, calls])).duplicated().to_numpy()
    distinct_truth, distinct_calls = truth[is_distinct], calls[is_distinct]
    for reader in range(calls.shape[1]):
        if _is_the_reference(reader, distinct_truth, distinct_calls):
            n_calls = int((calls[:, reader] >= 0).sum())
            return ReferenceMatch(ReaderFinding.REFERENCE_IS_READER, n_calls, reader)
    return _match_vote(truth, calls, is_distinct, n_classes, ordered)


def _is_the_reference(reader: int, truth: Ints, calls: Ints) -> bool:
    """Return whether a reader is never wrong, on too many cases for one as good as the best of the others."""
    reader_calls = calls[:, reader]
    if (reader_calls != truth)[reader_calls >= 0].any():
        return False
    answered = calls >= 0
    correct = calls == truth[:, None]
    others = answered.any(axis=0) & (np.arange(calls.shape[1]) != reader)
    accuracies = (correct.sum(axis=0) + 1) / (answered.sum(axis=0) + 2)
    accuracy = min(accuracies[others].max(), HIGHEST_ACCURACY) if others.any() else LONE_READER_ACCURACY
    return bool((others.sum() + 1) * accuracy ** answered[:, reader].sum() < READER_SIGNIFICANCE)


def _match_vote(
    truth: Ints, calls: Ints, is_distinct: Flags, n_classes: int, ordered: bool
) -> ReferenceMatch | None:
    """Return the kind of vote that equals the reference, if any. Ties may have been broken in any way."""
    votes = np.zeros((len(truth), n_classes), dtype=np.int64)
    for reader_calls in calls.T:
        answered = reader_calls >= 0
        votes[answered, reader_calls[answered]] += 1
    rules = {ReaderFinding.REFERENCE_IS_VOTE: _find_plurality}
    if ordered:
        rules[ReaderFinding.REFERENCE_IS_MEDIAN] = _find_median
    for kind, find_winner in rules.items():
        winner, is_decided = find_winner(votes)
        is_decided &= votes.sum(axis=1) > 1
        if not is_decided.any() or (winner != truth)[is_decided].any():
            continue
        chance = _compute_match_chance(truth[is_distinct], votes[is_distinct], is_decided[is_distinct])
        if chance < VOTE_SIGNIFICANCE:
            return ReferenceMatch(kind, int(is_decided.sum()))
    return None


def _find_plurality(votes: Ints) -> tuple[Ints, Flags]:
    """Return each case's commonest call, and whether it is the only one."""
    return votes.argmax(axis=1), (votes == votes.max(axis=1, keepdims=True)).sum(axis=1) == 1


def _find_median(votes: Ints) -> tuple[Ints, Flags]:
    """Return each case's lower median call, and whether that is the upper median too."""
    cumulative = votes.cumsum(axis=1)
    half = votes.sum(axis=1, keepdims=True) / 2
    lower, upper = (cumulative >= half).argmax(axis=1), (cumulative > half).argmax(axis=1)
    return lower, lower == upper


def _compute_match_chance(truth: Ints, votes: Ints, is_counted: Flags) -> float:
    """Return the chance that an independent reference would be as it is on all the counted cases.

    It comes from Bayes' rule, given each case's votes and the readers' pooled confusion matrix.
    """
    n_classes = votes.shape[1]
    confusion = np.full((n_classes, n_classes), 1 / n_classes)  # one more read of each class, so none is 0
    np.add.at(confusion, truth, votes)
    confusion /= confusion.sum(axis=1, keepdims=True)
    present, truth_index, sizes = np.unique(truth, return_inverse=True, return_counts=True)
    posterior = softmax(votes @ np.log(confusion[present]).T + np.log(sizes), axis=1)
    return float(posterior[is_counted, truth_index[is_counted]].prod())
