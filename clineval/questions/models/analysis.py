"""Paired comparisons of the models with each other, and with each reader."""

from collections.abc import Iterator
from itertools import combinations, product

from clineval.engine.case_set import Request
from clineval.engine.context import Context
from clineval.engine.requests import differences, who_was_right


def rater_against_rater(context: Context) -> Iterator[Request]:
    """Models against each other, and against each reader. Corrections stand against the uncorrected model."""
    uncorrected = context.study.uncorrected
    for cohort in context.scored:
        for case_set in cohort.for_comparisons:
            models, cases = cohort.models_in(case_set), case_set.cases
            pairs = list(combinations(models, 2))
            if uncorrected:
                pairs = [(each, case_set.rater(uncorrected)) for each in models if each.name != uncorrected]
            pairs += product(models, [*cases.select_raters("reader"), *cases.select_raters("vote")])
            yield from differences(case_set, pairs)
            yield from who_was_right(case_set, pairs, ("only_rater_right", "only_versus_right"))
