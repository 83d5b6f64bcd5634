"""Published claims, held against the results."""

from collections.abc import Iterator
from decimal import Decimal, InvalidOperation

import numpy as np

from clineval.core.errors import InputError
from clineval.engine.context import Context
from clineval.engine.judged_rows import rows_for
from clineval.questions.claims.analysis_definitions import other_definitions
from clineval.questions.claims.results import Claim
from clineval.questions.runs.results import FoldSpread
from clineval.results.counts import Matrix
from clineval.results.estimates import Estimate
from clineval.results.keys import Place


def _stated_range(key: str, stated: str, most: float) -> tuple[float, float]:
    """A printed figure stands for everything that rounds to it."""
    try:
        number = Decimal(stated.replace("·", ".").replace(",", ".").replace("−", "-").strip().strip("%"))
    except InvalidOperation:
        number = Decimal("NaN")
    if not number.is_finite():
        raise InputError(
            f'claims: "{key}" must be a number such as 0.84 or 84%, got "{stated}".', option="claims"
        )
    scale = 100 if "%" in stated or (most == 1 and number > 1) else 1
    # A proportion printed as 0 or 1 is not one that was rounded to a whole number.
    exponent = int(number.as_tuple().exponent) or (-2 if most == 1 and scale == 1 else 0)
    slack = 10.0**exponent / 2 + 1e-12
    return (float(number) - slack) / scale, (float(number) + slack) / scale


def _telling_digits(value: float, low: float, high: float) -> int:
    """Printed as 0.725, a result of 0.7249 would seem to bear out a claim of 0.73."""

    def sides(number: float) -> list[float]:
        return [np.sign(round(number - edge, 10)) for edge in (low, high)]

    if not np.isfinite(value):
        return 3
    return next((digits for digits in range(3, 10) if sides(round(value, digits)) == sides(value)), 10)


def _runs_behind(context: Context, row: Estimate) -> list[Place]:
    """The place of each run of which the row is the mean, or else its own."""
    cohort = next(each.finished for each in context.cohorts if each.group == row.key.group.whole_cohort)
    facts = cohort.rater(row.key.rater)
    return [Place(row.key.rater, group) for group in (facts and facts.runs) or [cohort.group]]


def claims(context: Context) -> Iterator[Claim]:
    matrices = {each.place: each for each in context.outputs(Matrix)}
    folds = dict(context.outputs(FoldSpread))
    for key, stated in context.options.claims.items():
        rows = rows_for(context, "claims", key, context.cohorts)
        if len({row.key.group for row in rows}) > 1:
            raise InputError(
                f'claims: say which cohort "{key}" is about, as in {key}@{rows[0].key.group.name}.',
                option="claims",
            )
        for row in rows:
            low, high = _stated_range(key, stated, row.metric.bounds[1])
            holds = low <= row.estimate <= high
            is_main = not (row.key.view or row.key.group.subgroup or row.is_difference)
            counted = [matrices[place] for place in _runs_behind(context, row) if place in matrices]
            others = (
                other_definitions(row, context.estimates, counted, folds.get(row.key))
                if is_main and not holds
                else {}
            )
            fitting = tuple(kind for kind, value in others.items() if low <= value <= high)
            yield Claim(stated, row, holds, _telling_digits(row.estimate, low, high), fitting)
