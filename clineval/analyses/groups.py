"""Do the results differ between cohorts, or between subgroups, and can that be told?"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, product
from typing import TypeVar

import numpy as np

from clineval.analyses.case_set import CaseSet, Request
from clineval.analyses.cohorts import levels_of, scored_cases, with_sampled_mix
from clineval.analyses.comparisons import comparable
from clineval.analyses.context import Context, Output
from clineval.inputs.cases import Flags, Rater
from clineval.inputs.coding.factors import MISSING_LEVEL
from clineval.intervals.contrast import Contrast
from clineval.results.caveats import CaveatKind, caveat
from clineval.results.estimates import Estimate, Key
from clineval.results.findings import Finding, FindingKind
from clineval.results.keys import ALL_CASES, Group, Level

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


def _between_levels(
    case_set: CaseSet, column: str, models: Iterable[str], group_of: Callable[[Level], Group]
) -> Iterator[Request | Estimate]:
    """One case set serves all levels, so a patient with cases in two of them stays one unit."""
    joint = replace(with_sampled_mix(case_set), strata=case_set.cases.factors[column].codes)
    rows = levels_of(joint.cases, column)
    sizes = {level: int(each.sum()) for level, each in rows.items() if level.value != MISSING_LEVEL}
    for name, pair in product(models, pairs_to_compare(sizes)):
        found = _between_pair(
            joint, joint.rater(name), [rows[level] for level in pair], list(map(group_of, pair))
        )
        yield from (each for each in found if joint.wants(each.key.metric))


def between_subgroups(context: Context) -> Iterator[Output]:
    for cohort in context.scored:
        for column, sizes in cohort.finished.subgroups.items():
            yield from _between_levels(
                cohort.main, column, cohort.featured, partial(Group, cohort.group.cohort)
            )
            for group, size in sizes.items():
                if size.patients < FEWEST_PATIENTS_IN_SUBGROUP:
                    yield Finding(FindingKind.SMALL_SUBGROUP, group, numbers={"patients": size.patients})


def between_cohorts(context: Context) -> Iterator[Output]:
    cases, column = context.study.cases, context.study.cohort
    if column is None:
        return
    if models := dict.fromkeys(name for cohort in context.scored for name in cohort.featured):
        yield from _between_levels(scored_cases(context.whole), column, models, Group)
    stays = np.unique(np.column_stack([cases.patient, cases.factors[column].codes]), axis=0)
    if shared := int((np.bincount(stays[:, 0]) > 1).sum()):
        yield Finding(FindingKind.SHARED_PATIENTS, ALL_CASES, numbers={"patients": shared})
