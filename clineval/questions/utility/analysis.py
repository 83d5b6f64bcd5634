"""Build the view in which each model predicts the class of least expected cost."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from clineval.core.cases import NO_CALL, Floats, Rater, find_most_probable
from clineval.engine.case_set import CaseSet
from clineval.engine.cohorts import CohortViews
from clineval.engine.raters import get_probabilities, transform_rater


def build_least_cost_view(views: CohortViews) -> Iterator[CaseSet]:
    """Yield the view of the cheapest predictions, given costs and a model whose probabilities sum to 1."""
    if views.study.costs is None:
        return
    cases = views.main.cases
    models = tuple(
        transform_rater(model, partial(_predict_least_cost, costs=views.study.costs))
        for model in cases.select_raters("model")
        if model.probabilities is not None and model.probabilities.exclusive
    )
    if models:
        yield replace(views.main, cases=replace(cases, raters=models), view="least_cost")


def _predict_least_cost(model: Rater, costs: Floats) -> Rater:
    """Return the model with the calls of least expected cost.

    `costs` is truth by call, with a last column for no call. Where that has a price, it may be the cheapest.
    """
    probabilities = get_probabilities(model)
    call_costs = probabilities.values @ costs[:, :-1]
    no_call_costs = probabilities.values @ costs[:, -1]
    calls = find_most_probable(-call_costs, probabilities.column_order)
    calls = np.where(no_call_costs < call_costs.min(axis=1), NO_CALL, calls)
    return Rater(model.name, model.role, np.where(probabilities.present & model.given, calls, model.calls))
