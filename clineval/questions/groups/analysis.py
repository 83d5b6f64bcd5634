"""Do the results differ between cohorts, or between subgroups, and can that be told?"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import TypeVar

import numpy as np

from clineval.core.cases import Flags, Rater
from clineval.core.labels import format_count
from clineval.core.options import Options
from clineval.engine.case_set import CaseSet, Request
from clineval.engine.cohorts import levels_of, scored_cases, with_sampled_mix
from clineval.engine.context import Context, Output
from clineval.engine.requests import comparable
from clineval.inputs.coding.grouping import MISSING_LEVEL
from clineval.intervals.contrast import Contrast
from clineval.measures.catalogue import find_measure, list_measures
from clineval.measures.runs import average_runs_by_case
from clineval.measures.sample import Sample
from clineval.questions.groups.analysis_stratified import cochran_mantel_haenszel
from clineval.questions.groups.results import GroupFinding
from clineval.results.caveats import CaveatKind, caveat
from clineval.results.estimates import Estimate, Key
from clineval.results.findings import Finding
from clineval.results.keys import ALL_CASES, Group, Level, across_levels
from clineval.results.methods import Method
from clineval.results.metrics import GROUP_TEST

# With more levels than this, each is set against the largest alone.
MAX_LEVELS_IN_PAIRS = 6
FEWEST_PATIENTS_IN_SUBGROUP = 30

Part = TypeVar("Part")


def pairs_to_compare(sizes: Mapping[Part, int]) -> list[tuple[Part, Part]]:
    if len(sizes) <= MAX_LEVELS_IN_PAIRS:
        return list(combinations(sizes, 2))
    largest = max(sizes, key=sizes.__getitem__)
    return [(each, largest) for each in sizes if each != largest]


def _between_pair(
    joint: CaseSet, model: Rater, rows: Sequence[Flags], groups: Sequence[Group]
) -> Iterator[Request | Estimate]:
    """Macro averages are compared over the classes that both groups hold, or they would differ by those."""
    measures = [
        each for each in comparable(joint) if each.scope == "overall" or each.name in ("sensitivity", "ppv")
    ]
    first, second = (dict(joint.samples_for(measures, model, each)) for each in rows)
    for measure in (each for each in first if each in second):
        one, other, note = first[measure], second[measure], None
        shared, either = one.present & other.present, one.present | other.present
        if measure.is_macro and not shared.any():
            key = Key(measure.name, model.name, group=groups[0], minus_group=groups[1])
            why = (caveat(CaveatKind.NO_SHARED_CLASS),)
            yield Estimate(key, measure.metric, caveats=why, is_difference=True)
            continue
        if measure.is_macro and (shared != either).any():
            note = caveat(CaveatKind.SHARED_CLASSES, int(shared.sum()), int(either.sum()))
            in_shared = shared[joint.cases.truth]
            one, other = (
                dict(joint.samples_for([measure], model, each & in_shared))[measure] for each in rows
            )
        contrast = Contrast(measure, ((one, other),))
        yield joint.request(contrast, model.name, group=groups[0], minus_group=groups[1], caveat=note)


def _stratified_test(sample: Sample, groups: Mapping[Group, Flags], key: Key, options: Options) -> Estimate:
    """Test whether one model's accuracy differs between the groups, within true classes.

    A group that is too small to publish takes no part, or the statistic would give its results away.
    """
    metric, least = find_measure(GROUP_TEST).metric, options.min_patients
    large: list[Group] = []
    codes = np.full(len(sample), -1)
    for group, rows in groups.items():
        if len(np.unique(sample.patient[rows[sample.rows]])) >= least:
            codes[rows[sample.rows]] = len(large)
            large.append(group)
    if len(large) < 2:
        why = f"fewer than two groups had {format_count(least, 'patient')} or more"
        return Estimate(key, metric, caveats=(caveat(CaveatKind.UNDEFINED, why),))

    correct = average_runs_by_case(sample, lambda run: (run.calls == run.truth)[:, None])[:, 0].astype(float)
    used = codes >= 0
    test = cochran_mantel_haenszel(correct[used], sample.truth[used], codes[used], sample.patient[used])
    if not test.degrees_of_freedom:
        why = "no class that the groups share had both correct and wrong predictions"
        return Estimate(key, metric, caveats=(caveat(CaveatKind.UNDEFINED, why),))

    # A group with no z score shares no such class, but its cases are still among those counted.
    ranked = np.argsort(-np.nan_to_num(test.z_scores), kind="stable")
    patients = len(np.unique(sample.patient[used]))
    return Estimate(
        key,
        metric,
        test.statistic,
        p_value=test.p_value,
        p_unadjusted=test.p_value,
        denominator=float(used.sum()),
        cases=int(used.sum()),
        methods=(Method.STRATIFIED_TEST, *([Method.CONTINUITY] if test.is_corrected else [])),
        caveats=(caveat(CaveatKind.GROUPS_TESTED, len(large), patients, test.degrees_of_freedom),),
        direction="higher" if test.p_value < 1 - options.level else "",
        groups=tuple(large[place] for place in ranked),
    )


def _between_levels(
    case_set: CaseSet,
    column: str,
    models: Iterable[str],
    group_of: Callable[[Level], Group],
    options: Options,
) -> Iterator[Request | Estimate]:
    """Yield each model's test across a column's levels, and its differences between pairs of them.

    One case set serves all levels, so a patient with cases in two of them stays one unit.
    """
    joint = replace(with_sampled_mix(case_set), strata=case_set.cases.factors[column].codes)
    levels = levels_of(joint.cases, column)
    rows = {group_of(level): flags for level, flags in levels.items() if level.value != MISSING_LEVEL}
    pairs = pairs_to_compare({group: int(flags.sum()) for group, flags in rows.items()})
    # The test goes with any measure of calls, so that `metrics` does not change the finding.
    wants_test = joint.wants(GROUP_TEST) or any(
        joint.wants(measure.name) for measure in list_measures("calls")
    )
    for model in map(joint.rater, models):
        if pairs and wants_test and (sample := joint.sample(model)):
            key = Key(GROUP_TEST, model.name, group=across_levels(column, joint.group.cohort))
            yield _stratified_test(sample, rows, key, options)
        for pair in pairs:
            found = _between_pair(joint, model, [rows[group] for group in pair], pair)
            yield from (each for each in found if joint.wants(each.key.metric))


def between_subgroups(context: Context) -> Iterator[Output]:
    for cohort in context.scored:
        for column, sizes in cohort.finished.subgroups.items():
            group_of = partial(Group, cohort.group.cohort)
            yield from _between_levels(cohort.main, column, cohort.featured, group_of, context.options)
            for group, size in sizes.items():
                if size.patients < FEWEST_PATIENTS_IN_SUBGROUP:
                    yield Finding(GroupFinding.SMALL_SUBGROUP, group, numbers={"patients": size.patients})


def between_cohorts(context: Context) -> Iterator[Output]:
    cases, column = context.study.cases, context.study.cohort
    if column is None:
        return
    if models := dict.fromkeys(name for cohort in context.scored for name in cohort.featured):
        yield from _between_levels(scored_cases(context.whole), column, models, Group, context.options)
    stays = np.unique(np.column_stack([cases.patient, cases.factors[column].codes]), axis=0)
    if shared := int((np.bincount(stays[:, 0]) > 1).sum()):
        yield Finding(GroupFinding.SHARED_PATIENTS, ALL_CASES, numbers={"patients": shared})
