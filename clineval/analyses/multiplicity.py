"""Among many comparisons of groups, one in twenty would look clear by chance."""

from collections.abc import Iterator, Sequence
from math import isnan

import numpy as np

from clineval.intervals.exact import holm
from clineval.results.caveats import CaveatKind, caveat
from clineval.results.estimates import Estimate


def _families(rows: Sequence[Estimate]) -> Iterator[list[int]]:
    """Places of one rater's comparisons in one measure: between cohorts, or between any subgroups."""
    families: dict[tuple[str, str, bool], list[int]] = {}
    for place, row in enumerate(rows):
        if row.key.minus_group and row.metric.scope == "overall" and not isnan(row.p_value):
            families.setdefault((row.key.rater, row.key.metric, bool(row.key.group.subgroup)), []).append(
                place
            )
    return (places for places in families.values() if len(places) > 1)


def allowing_for_their_number(rows: Sequence[Estimate], level: float) -> list[Estimate]:
    """A difference between groups keeps its direction only if it is clear after Holm's adjustment."""
    rows = list(rows)
    for places in _families(rows):
        (adjusted,) = holm(np.array([[rows[place].p_value for place in places]])).tolist()
        for place, p_value in zip(places, adjusted, strict=True):
            row = rows[place].with_caveat(caveat(CaveatKind.ADJUSTED_P, p_value, len(places)))
            rows[place] = row if p_value < 1 - level else row._replace(direction="")
    return rows
