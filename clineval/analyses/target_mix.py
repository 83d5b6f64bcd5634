"""What a target mix cannot show, and how much of a gap between cohorts is only the mix."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from clineval.analyses.case_set import Request
from clineval.analyses.cohorts import levels_of, scored_cases
from clineval.analyses.context import Context, Output
from clineval.analyses.raters import usable
from clineval.inputs.cases import Ints
from clineval.labels import listed
from clineval.measures.catalogue import find
from clineval.measures.sample import Sample
from clineval.results.caveats import CaveatKind, caveat
from clineval.results.estimates import Estimate, Key
from clineval.results.findings import Finding, FindingKind
from clineval.results.keys import Level
from clineval.results.quotes import quote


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
                            caveats=(
                                caveat(
                                    CaveatKind.LACKS_TARGET_CLASSES,
                                    listed(quote("label", name) for name in lacking),
                                ),
                            ),
                        )


def _beside(sample: Sample, target_rows: Ints) -> Sample:
    return replace(
        sample, target_rows=target_rows, runs=tuple(_beside(run, target_rows) for run in sample.runs)
    )


def effect_of_the_mix(context: Context) -> Iterator[Request]:
    """On all cohorts' cases together, since the target cohort's mix was sampled too."""
    name, column = context.study.target_mix, context.study.cohort
    if not isinstance(name, str) or column is None or not context.scored:
        return
    joint = scored_cases(context.whole)
    joint, rows = replace(joint, strata=joint.cases.factors[column].codes), levels_of(joint.cases, column)
    target_rows, always = np.flatnonzero(rows[Level(column, name)]), joint.wants("accuracy")
    for cohort in (each for each in context.scored if "target" in each.views):
        reweighted, own = cohort.views["target"], rows[Level(column, cohort.group.name)]
        for model in (each.name for each in reweighted.cases.raters if each.name in cohort.finished.leaders):
            if reweighted.samples_of([model]) and (sample := joint.sample(joint.rater(model), among=own)):
                keys = {"group": cohort.group, "view": "target", "always": always}
                yield joint.request_one(find("mix_effect"), _beside(sample, target_rows), **keys)
