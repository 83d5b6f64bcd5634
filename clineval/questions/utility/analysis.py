"""The view in which each model predicts the class of least expected cost."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from clineval.core.cases import NO_CALL, Floats, Rater, find_most_probable
from clineval.engine.case_set import CaseSet
from clineval.engine.cohorts import CohortViews
from clineval.engine.raters import changed


def with_cheapest_calls(case_set: CaseSet, costs: Floats) -> CaseSet | None:
    """Each model makes the call of least expected cost; that may be no call, if no call has a price."""

    def cheapest(rater: Rater) -> Rater:
        held = rater.probabilities
        assert held is not None
        expected = held.values @ costs[:, :-1]
        calls = find_most_probable(-expected, held.column_order)
        calls = np.where(held.values @ costs[:, -1] < expected.min(axis=1), NO_CALL, calls)
        return Rater(rater.name, rater.role, np.where(held.present & rater.given, calls, rater.calls))

    raters = tuple(
        changed(rater, cheapest)
        for rater in case_set.cases.select_raters("model")
        if rater.probabilities is not None and rater.probabilities.exclusive
    )
    return (
        replace(case_set, cases=replace(case_set.cases, raters=raters), view="least_cost") if raters else None
    )


def build_least_cost_view(views: CohortViews) -> Iterator[CaseSet | None]:
    """Yield the view of the cheapest predictions, if the study has costs."""
    if views.study.costs is not None:
        yield with_cheapest_calls(views.main, views.study.costs)
