"""What a target mix cannot show, and how much of a gap between cohorts is only the mix."""

from collections.abc import Iterator

from clineval.analyses.context import Context, Output
from clineval.analyses.raters import usable
from clineval.labels import listed
from clineval.measures.catalogue import find
from clineval.results.caveats import CaveatKind, caveat
from clineval.results.estimates import Estimate, Key
from clineval.results.findings import Finding, FindingKind


def lacking_classes(context: Context) -> Iterator[Output]:
    """A rater whose cases lack a class of the target mix has no result under it, and a row says why."""
    for cohort in context.scored:
        for case_set in (each for each in cohort.views.values() if each.target is not None):
            if absent := case_set.lacking(case_set.cases.truth >= 0):
                yield Finding(FindingKind.LACKS_TARGET_CLASSES, cohort.group, names=tuple(absent))
            for rater in case_set.cases.raters:
                for measure in (find("accuracy"), find("brier")):
                    rows = usable(rater, measure.needs)
                    if rows.any() and (lacking := case_set.lacking_for(rater, measure.needs)):
                        yield Estimate(
                            Key(measure.name, rater.name, group=case_set.group, view=case_set.view),
                            measure.metric,
                            denominator=float(rows.sum()),
                            cases=int(rows.sum()),
                            caveats=(caveat(CaveatKind.LACKS_TARGET_CLASSES, listed(lacking)),),
                        )


def share_of_the_gap(context: Context) -> Iterator[Finding]:
    if not isinstance(name := context.study.target_mix, str):
        return
    get = context.estimates.get
    for cohort in context.scored:
        target, lead = next(each for each in context.scored if each.group.name == name), cohort.finished.lead
        own, other = (get("accuracy", lead, group=each.group) for each in (cohort, target))
        reweighted = get("accuracy", lead, group=cohort.group, view="target")
        if not (own and other and reweighted and reweighted.defined) or own.estimate == other.estimate:
            continue
        closed = reweighted.estimate - own.estimate
        share = closed / (other.estimate - own.estimate)
        if 0 < share < 1:
            yield Finding(FindingKind.MIX_EXPLAINS_PART, cohort.group, lead, numbers={"part": abs(closed)})
        else:
            kind = FindingKind.MIX_EXPLAINS_ALL if share >= 1 else FindingKind.MIX_EXPLAINS_NONE
            yield Finding(kind, cohort.group, lead)
