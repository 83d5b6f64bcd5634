"""Paired comparisons of the models with each other, and with each reader."""

from collections.abc import Iterator
from itertools import combinations, product

from clineval.engine.case_set import Request
from clineval.engine.context import Context
from clineval.engine.requests import request_differences, request_discordance


def compare_models(context: Context) -> Iterator[Request]:
    """Request the differences of the models from each other, from each reader and from the majority vote.

    Corrections for class imbalance are compared with the uncorrected model, and not with each other.
    """
    uncorrected = context.study.uncorrected
    for cohort in context.scored_cohorts:
        for case_set in cohort.comparison_views:
            models = cohort.get_models(case_set)
            if uncorrected:
                corrected = [model for model in models if model.name != uncorrected]
                pairs = [(model, case_set.get_rater(uncorrected)) for model in corrected]
            else:
                pairs = list(combinations(models, 2))
            cases = case_set.cases
            pairs += product(models, [*cases.select_raters("reader"), *cases.select_raters("vote")])
            yield from request_differences(case_set, pairs)
            yield from request_discordance(case_set, pairs, ("only_rater_right", "only_versus_right"))
