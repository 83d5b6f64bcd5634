"""Holm's adjustment for the number of comparisons between groups."""

from collections.abc import Iterator, Sequence
from math import isnan

import numpy as np

from clineval.intervals.analytic import adjust_holm
from clineval.results.caveats import CaveatKind, caveat
from clineval.results.estimates import Estimate
from clineval.results.methods import Method
from clineval.results.metrics import GROUP_TEST


def _families(rows: Sequence[Estimate]) -> Iterator[list[int]]:
    """Yield the places of the rows that are adjusted together: one rater's, between cohorts or subgroups.

    Findings rest on a rater's stratified tests. Only one without those has its pairs of groups adjusted.
    """
    tested = {row.key.rater for row in rows if row.key.metric == GROUP_TEST}
    families: dict[tuple[str, str, bool], list[int]] = {}
    for place, row in enumerate(rows):
        key = row.key
        is_pair = key.minus_group and row.metric.scope == "overall" and key.rater not in tested
        if (is_pair or key.metric == GROUP_TEST) and not isnan(row.p_value):
            is_within_cohort = bool(key.group.subgroup if is_pair else key.group.cohort)
            families.setdefault((key.rater, key.metric, is_within_cohort), []).append(place)
    return (places for places in families.values() if len(places) > 1)


def adjust_for_multiplicity(rows: Sequence[Estimate], level: float) -> list[Estimate]:
    """Apply Holm's adjustment. A comparison keeps its direction only if it is still significant."""
    rows = list(rows)
    for places in _families(rows):
        (adjusted,) = adjust_holm(np.array([[rows[place].p_value for place in places]])).tolist()
        for place, p_value in zip(places, adjusted, strict=True):
            row = rows[place].with_caveat(caveat(CaveatKind.ADJUSTED_P, p_value, len(places)))
            if row.key.metric == GROUP_TEST:  # it has no interval with which its p value must agree
                row = row._replace(p_value=p_value, methods=(*row.methods, Method.HOLM_OVER_TESTS))
            rows[place] = row if p_value < 1 - level else row._replace(direction="")
    return rows
