"""Build the views of a cohort in which each family of classes is one class."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from clineval.core.cases import NO_CALL, Flags, Ints, Probabilities, Rater, merge_log_odds
from clineval.engine.case_set import CaseSet
from clineval.engine.cohorts import CohortViews
from clineval.engine.raters import add_majority_vote, transform_rater
from clineval.inputs.study import Families
from clineval.results.keys import name_family_view


def build_family_views(views: CohortViews) -> Iterator[CaseSet]:
    """Yield a view for each level of the hierarchy of classes.

    Each call becomes its family, the members' probabilities are added, and the readers' vote is taken anew.
    """
    cases = views.main.cases
    for level, families in enumerate(views.study.hierarchy):
        merge = partial(_merge_rater, families=families)
        raters = tuple(transform_rater(rater, merge) for rater in cases.raters if rater.role != "vote")
        truth = _map_to_families(cases.truth, families)
        merged = add_majority_vote(
            replace(cases, classes=families.names, truth=truth, raters=raters, ordered=False)
        )
        yield replace(
            views.main,
            cases=merged,
            view=name_family_view(level),
            costs=None,
            families=None,
            is_of_families=True,
        )


def _map_to_families(codes: Ints, families: Families) -> Ints:
    """Return the family of each class code. Negative codes, such as that for no call, stay as they are."""
    return np.where(codes >= 0, families.family_of_class[np.maximum(codes, 0)], codes)


def _merge_rater(rater: Rater, families: Families) -> Rater:
    """Return the rater with families in place of classes in its calls, probabilities and differential."""
    probabilities, ranked = rater.probabilities, rater.ranked
    if probabilities is not None:
        probabilities = _merge_probabilities(probabilities, families.membership)
    if ranked is not None:
        ranked = _drop_repeats(_map_to_families(ranked, families))
    calls = _map_to_families(rater.calls, families)
    # The confidence in one class says little of its family.
    return replace(rater, calls=calls, probabilities=probabilities, ranked=ranked, confidence=None)


def _merge_probabilities(probabilities: Probabilities, membership: Flags) -> Probabilities:
    """Return each family's probability. `membership` is a mask of classes by families."""
    # One-vs-rest scores do not add, so with those only a family of one keeps a probability.
    can_add = probabilities.exclusive | (membership.sum(axis=0) == 1)
    outputs = (probabilities.outputs @ membership) & can_add
    values = probabilities.values @ membership
    if not probabilities.are_scores:
        values = np.minimum(values, 1)
    log_odds = probabilities.log_odds
    if log_odds is not None:
        first_members = membership.argmax(axis=0)
        log_odds = (
            merge_log_odds(log_odds, membership) if probabilities.exclusive else log_odds[:, first_members]
        )
    order = tuple(membership.argmax(axis=1)[list(probabilities.column_order)].tolist())
    return replace(
        probabilities, values=values * outputs, outputs=outputs, log_odds=log_odds, column_order=order
    )


def _drop_repeats(ranked: Ints) -> Ints:
    """Return each case's differential with only the first mention of a family, padded with `NO_CALL`."""
    is_repeat = np.tril(ranked[:, :, None] == ranked[:, None, :], -1).any(axis=2)
    order = np.argsort(is_repeat, axis=1, kind="stable")
    return np.take_along_axis(np.where(is_repeat, NO_CALL, ranked), order, axis=1)
