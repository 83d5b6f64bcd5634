"""The view of the cases in which each family of classes is one class."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from clineval.core.cases import NO_CALL, Flags, Ints, Probabilities, Rater, merge_log_odds
from clineval.engine.case_set import CaseSet
from clineval.engine.cohorts import CohortViews
from clineval.engine.raters import changed
from clineval.engine.voting import with_majority
from clineval.inputs.study import Families
from clineval.results.keys import View, family_view


def _of_families(held: Probabilities, membership: Flags) -> Probabilities:
    # One-vs-rest scores do not add, so with those only a family of one keeps a probability.
    outputs = (held.outputs @ membership) & (held.exclusive | (membership.sum(axis=0) == 1))
    values, log_odds = held.values @ membership, held.log_odds
    if log_odds is not None:
        alone = log_odds[:, membership.argmax(axis=0)]
        log_odds = merge_log_odds(log_odds, membership) if held.exclusive else alone
    values = values if held.are_scores else np.minimum(values, 1)
    order = tuple(membership.argmax(axis=1)[list(held.column_order)].tolist())
    return replace(held, values=values * outputs, outputs=outputs, log_odds=log_odds, column_order=order)


def in_families(case_set: CaseSet, families: Families, view: View) -> CaseSet:
    """Each call becomes its family, and the members' probabilities add up."""
    membership = families.membership

    def coarse(codes: Ints) -> Ints:
        return np.where(codes >= 0, families.family_of_class[np.maximum(codes, 0)], codes)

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


def build_family_views(views: CohortViews) -> Iterator[CaseSet]:
    """Yield a view for each level of the hierarchy of classes."""
    for level, families in enumerate(views.study.hierarchy):
        yield in_families(views.main, families, family_view(level))
