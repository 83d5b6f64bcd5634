"""Keep a difference of weighted kappas within what the limits of its two sides allow.

With one or two large errors, a score limit can otherwise imply a kappa above 1.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from clineval.intervals.contrast import Contrast, Interval
from clineval.measures.catalogue import catalogue
from clineval.measures.sample import Sample
from clineval.results.estimates import Estimate
from clineval.results.methods import Method

Limits = tuple[float, float]


def _cut(difference: Limits, first: Limits, second: Limits) -> Limits:
    """Return the limits of first − second, cut to those that the limits of the two sides span."""
    low, high = difference
    least, most = first[0] - second[1], first[1] - second[0]
    # A cut stops at zero, so that the interval still agrees with its p value.
    if low <= 0 < least:
        least = 0.0
    if most < 0 <= high:
        most = 0.0
    return least if low < least else low, most if high > most else high


def _samples_by_side(difference: Contrast) -> list[list[Sample]]:
    """Return the samples that are added and those taken away; none for a difference of differences."""
    terms = difference.terms
    if not difference.has_two_sides:
        return [[sample for sample, _ in terms[panel]] for panel in difference.panels]
    if difference.minus:
        return []
    return [[first for first, _ in terms], [second for _, second in terms if second]]


def find_sides(contrasts: Sequence[Contrast]) -> dict[Contrast, list[Contrast]]:
    """Return the two sides of each difference in weighted kappa between raters or panels.

    A side that is among `contrasts` is reused, so that its limits are computed once.
    """
    graded = [each for each in contrasts if each.measure.is_graded and not each.no_limits]
    known = {(each.measure, each.terms): each for each in graded if not each.is_difference}

    def side(difference: Contrast, samples: list[Sample]) -> Contrast:
        if len(set(samples)) == 1:  # such as a model against readers who all read the same cases
            samples = samples[:1]
        terms = tuple((sample, None) for sample in samples)
        new = Contrast(difference.measure, terms, panel=len(terms) > 1)
        return known.setdefault((new.measure, terms), new)

    sides = {}
    for each in graded:
        is_between_raters = each.is_difference and (each.paired or each.panel)
        if is_between_raters and (by_side := _samples_by_side(each)):
            sides[each] = [side(each, samples) for samples in by_side]
    return sides


def cut_between_raters(difference: Interval, first: Interval, second: Interval) -> Interval:
    """Return the difference, cut to its sides. Each interval has one row."""
    limits = [(each.low.item(), each.high.item()) for each in (difference, first, second)]
    low, high = _cut(*limits)
    if (low, high) == limits[0]:
        return difference
    methods = [(*difference.methods[0], Method.CUT_TO_SIDES)]
    return replace(difference, low=np.array([low]), high=np.array([high]), methods=methods)


def cut_between_groups(rows: Sequence[Estimate]) -> list[Estimate]:
    """Return the rows, with each difference in weighted kappa between groups cut to its groups' rows.

    Groups are resampled apart from their differences, so this can only be done on finished rows.
    """
    graded = {measure.name for measure in catalogue() if measure.is_graded}
    limits = {row.key: (row.conf_low, row.conf_high) for row in rows if row.key.metric in graded}

    def cut(row: Estimate) -> Estimate:
        key = row.key
        if key.metric not in graded or key.minus_group is None or Method.SCORE not in row.methods:
            return row
        first, second = (
            limits.get(key._replace(group=group, minus_group=None)) for group in (key.group, key.minus_group)
        )
        if first is None or second is None:
            return row
        low, high = _cut(limits[key], first, second)
        if (low, high) == limits[key]:
            return row
        return row._replace(conf_low=low, conf_high=high, methods=(*row.methods, Method.CUT_TO_SIDES))

    return [cut(row) for row in rows]
