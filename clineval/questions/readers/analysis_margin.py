"""Non-inferiority: one verdict on a comparison with the readers, in the primary measure."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from clineval.core.options import Options
from clineval.results.caveats import MARGIN_VERDICTS, CaveatKind, caveat
from clineval.results.estimates import Estimate, Estimates
from clineval.results.finished import FinishedResults
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER
from clineval.results.metrics import HEADLINES, Metric


def primary_among(metrics: Iterable[Metric], options: Options) -> str | None:
    """The stated one. Without one, the first in a fixed order, whatever the template."""
    allowed = {each.name for each in metrics if each.better == "higher" and each.scope == "overall"}
    names = [options.primary_metric] if options.primary_metric else HEADLINES
    return next((name for name in names if name in allowed), None)


def _to_judge(results: FinishedResults) -> Iterable[Estimate]:
    """Each model against the readers or, in a cohort without one, the readers with aid."""
    for cohort in results.cohorts:
        for rater in cohort.models or [AVERAGE_AIDED]:
            get = partial(results.estimates.get, rater=rater, versus=AVERAGE_READER, group=cohort.group)
            name = primary_among((each for each in results.metrics if get(each.name)), results.options)
            if name and (row := get(name)) and row.defined:
                yield row


def with_margin_judged(results: FinishedResults) -> FinishedResults:
    """From the lower limit alone. Any earlier verdict goes, since a report may name another measure."""
    if not (margin := results.options.margin):
        return results
    judged = {row.key for row in _to_judge(results)}

    def anew(row: Estimate) -> Estimate:
        if row.key.versus != AVERAGE_READER:
            return row
        row = row._replace(caveats=tuple(each for each in row.caveats if each.kind not in MARGIN_VERDICTS))
        kind = CaveatKind.NON_INFERIOR if row.conf_low > -margin else CaveatKind.NON_INFERIORITY_NOT_SHOWN
        return row.with_caveat(caveat(kind, margin)) if row.key in judged else row

    return replace(results, estimates=Estimates(map(anew, results.estimates), results.metrics))
