"""How long does a read take, without and with aid?"""

from collections.abc import Iterator, Sequence

import numpy as np

from clineval.core.cases import Rater
from clineval.engine.case_set import CaseSet, Request
from clineval.engine.context import Context
from clineval.measures.sample import Sample
from clineval.questions.readers.analysis_groups import members_by_group
from clineval.questions.readers.analysis_terms import (
    aided_pairs,
    mean_gap,
    mean_over,
    panels,
    sample_on,
    studies,
)
from clineval.results.estimates import Estimate
from clineval.results.keys import AVERAGE_AIDED


def _from_logarithms(row: Estimate) -> Estimate:
    value, low, high = np.exp([row.estimate, row.conf_low, row.conf_high]).tolist()
    return row._replace(estimate=value, conf_low=low, conf_high=high, is_difference=False)


def _timed(case_set: CaseSet, raters: Sequence[Rater]) -> list[Sample | None]:
    """Each on the cases that all of them have a time for."""
    times = [each.duration for each in raters if each.duration is not None]
    if len(times) < len(raters):
        return [None] * len(raters)
    return [sample_on(case_set, each, ~np.isnan(np.sum(times, axis=0))) for each in raters]


def reading_times(context: Context) -> Iterator[Request]:
    for case_set, _ in studies(context):
        samples = {each: _timed(case_set, [each])[0] for panel in panels(case_set).values() for each in panel}
        both_ways = {pair[0]: _timed(case_set, pair) for pair in aided_pairs(case_set)}
        for group, members in {case_set.group: list(samples), **members_by_group(context, case_set)}.items():
            for name, panel in panels(case_set).items():
                own = [samples[each] for each in panel if each in members]
                yield from mean_over(case_set, "mean_reading_time", own, name, group=group)
                yield from mean_over(
                    case_set, "typical_reading_time", own, name, group=group, amend=_from_logarithms
                )
            pairs = [pair for aided, pair in both_ways.items() if aided in members]
            yield from mean_gap(case_set, "mean_reading_time", pairs, AVERAGE_AIDED, group=group)
            yield from mean_gap(
                case_set, "reading_time_ratio", pairs, AVERAGE_AIDED, group=group, amend=_from_logarithms
            )
