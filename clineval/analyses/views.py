"""Other views of the same cases. Each changes the weights, the classes or the calls, and no measure."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from clineval.analyses.case_set import CaseSet
from clineval.analyses.raters import changed
from clineval.inputs.cases import (
    NO_CALL,
    NOT_GIVEN,
    Cases,
    Flags,
    Floats,
    Ints,
    Probabilities,
    Rater,
    merged_log_odds,
    most_probable,
)
from clineval.inputs.study import Families
from clineval.results.keys import MAJORITY, View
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


def of_ensembles(case_set: CaseSet) -> CaseSet | None:
    """Each model that has runs as one rater, with the calls and scores of their ensemble."""
    raters = tuple(replace(each, runs=()) for each in case_set.cases.raters if each.runs)
    return (
        replace(case_set, cases=replace(case_set.cases, raters=raters), view="ensemble") if raters else None
    )


def under_target_mix(case_set: CaseSet, shares: Floats) -> CaseSet:
    """Reweight the true classes. Cases of a class with no share in the target have no part in the view."""
    in_target = shares[case_set.cases.truth] > 0
    cases = case_set.cases.take(in_target) if in_target.any() else case_set.cases
    scheme = replace(case_set.scheme, fixed_mix=True)
    return replace(case_set, cases=cases, view="target", target=shares, scheme=scheme)


def _of_families(held: Probabilities, membership: Flags) -> Probabilities:
    # One-vs-rest scores do not add, so with those only a family of one keeps a probability.
    outputs = (held.outputs @ membership) & (held.exclusive | (membership.sum(axis=0) == 1))
    values, log_odds = held.values @ membership, held.log_odds
    if log_odds is not None:
        alone = log_odds[:, membership.argmax(axis=0)]
        log_odds = merged_log_odds(log_odds, membership) if held.exclusive else alone
    values = values if held.are_scores else np.minimum(values, 1)
    order = tuple(membership.argmax(axis=1)[list(held.column_order)].tolist())
    return replace(held, values=values * outputs, outputs=outputs, log_odds=log_odds, column_order=order)


def in_families(case_set: CaseSet, families: Families, view: View) -> CaseSet:
    """Each call becomes its family, and the members' probabilities add up."""
    membership = families.membership

    def coarse(codes: Ints) -> Ints:
        return np.where(codes >= 0, families.of_class[np.maximum(codes, 0)], codes)

    def merged(rater: Rater) -> Rater:
        held = rater.probabilities and _of_families(rater.probabilities, membership)
        ranked = None if rater.ranked is None else _without_repeats(coarse(rater.ranked))
        # The confidence in one class says little of its family.
        return replace(rater, calls=coarse(rater.calls), probabilities=held, ranked=ranked, confidence=None)

    cases = case_set.cases
    raters = tuple(changed(rater, merged) for rater in cases.raters if rater.role != "vote")
    cases = replace(cases, classes=families.names, truth=coarse(cases.truth), raters=raters, ordered=False)
    return replace(
        case_set, cases=with_majority(cases), view=view, costs=None, families=None, is_of_families=True
    )


def _without_repeats(ranked: Ints) -> Ints:
    repeated = np.tril(ranked[:, :, None] == ranked[:, None, :], -1).any(axis=2)
    order = np.argsort(repeated, axis=1, kind="stable")
    return np.take_along_axis(np.where(repeated, NO_CALL, ranked), order, axis=1)


def with_cheapest_calls(case_set: CaseSet, costs: Floats) -> CaseSet | None:
    """Each model makes the call of least expected cost; that may be no call, if no call has a price."""

    def cheapest(rater: Rater) -> Rater:
        held = rater.probabilities
        assert held is not None
        expected = held.values @ costs[:, :-1]
        calls = most_probable(-expected, held.column_order)
        calls = np.where(held.values @ costs[:, -1] < expected.min(axis=1), NO_CALL, calls)
        return Rater(rater.name, rater.role, np.where(held.present & rater.given, calls, rater.calls))

    raters = tuple(
        changed(rater, cheapest)
        for rater in case_set.cases.with_role("model")
        if rater.probabilities is not None and rater.probabilities.exclusive
    )
    return (
        replace(case_set, cases=replace(case_set.cases, raters=raters), view="least_cost") if raters else None
    )
