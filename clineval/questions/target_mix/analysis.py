"""What a target mix cannot show, and how much of a gap between cohorts is only the mix."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from clineval.core.cases import Floats, Ints
from clineval.core.labels import format_list
from clineval.engine.case_set import CaseSet, Request
from clineval.engine.cohorts import CohortViews, levels_of, scored_cases
from clineval.engine.context import Context, Output
from clineval.engine.raters import usable
from clineval.inputs.study import Study
from clineval.measures.catalogue import find_measure
from clineval.measures.sample import Sample
from clineval.questions.target_mix.results import MixFinding
from clineval.results.caveats import CaveatKind, caveat
from clineval.results.estimates import Estimate, Key
from clineval.results.findings import Finding
from clineval.results.keys import Level
from clineval.results.quotes import quote


def lacking_classes(context: Context) -> Iterator[Output]:
    """A rater whose cases lack a class of the target mix has no result under it, and a row says why."""
    for cohort in context.scored:
        for case_set in (each for each in cohort.views.values() if each.target is not None):
            if absent := case_set.lacking(case_set.cases.truth >= 0):
                yield Finding(MixFinding.LACKS_TARGET_CLASSES, cohort.group, names=tuple(absent))
            for rater in case_set.cases.raters:
                for measure in (find_measure("accuracy"), find_measure("brier")):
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
                                    format_list(quote("label", name) for name in lacking),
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
                yield joint.request_one(find_measure("mix_effect"), _beside(sample, target_rows), **keys)


def under_target_mix(case_set: CaseSet, shares: Floats) -> CaseSet:
    """Reweight the true classes. Cases of a class with no share in the target have no part in the view."""
    in_target = shares[case_set.cases.truth] > 0
    cases = case_set.cases.take(in_target) if in_target.any() else case_set.cases
    scheme = replace(case_set.scheme, fixed_mix=True)
    return replace(case_set, cases=cases, view="target", target=shares, scheme=scheme)


def _target_shares(study: Study, cohort: str) -> Floats | None:
    if not isinstance(study.target_mix, str):
        return study.target_mix
    if cohort == study.target_mix or study.cohort is None:
        return None
    rows = levels_of(study.cases, study.cohort)[Level(study.cohort, study.target_mix)]
    sizes = study.cases.take(rows).class_sizes
    return sizes / sizes.sum()


def build_target_view(views: CohortViews) -> Iterator[CaseSet]:
    """Yield the cohort reweighted to the target mix, unless that is its own."""
    shares = _target_shares(views.study, views.main.group.name)
    if shares is not None:
        yield under_target_mix(views.main, shares)
