"""Cohorts and subgroups, and the differences between them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from clineval.analyses.comparisons import COMPARABLE
from clineval.analyses.estimates import Estimate
from clineval.analyses.rows import Request
from clineval.analyses.setting import Setting
from clineval.inputs.cases import Cases, Flags, Rater
from clineval.inputs.coding.factors import MISSING_LEVEL
from clineval.intervals.contrast import Contrast

# With more levels than this, each is set against the largest alone.
MAX_LEVELS_IN_PAIRS = 6
NOT_COMPARABLE = "the groups hold different classes, so these averages are not comparable"
BETWEEN_GROUPS = tuple(
    measure for measure in COMPARABLE if measure.scope == "overall" or measure.name in ("sensitivity", "ppv")
)


def group_name(within: str, column: str, level: str) -> str:
    return "; ".join(filter(None, [within, f"{column}={level}"]))


def levels_of(cases: Cases, column: str) -> dict[str, Flags]:
    factor = cases.factors[column]
    return {level: rows for index, level in enumerate(factor.levels) if (rows := factor.codes == index).any()}


def _with_sampled_mix(setting: Setting) -> Setting:
    """A study that fixes its class counts does not fix how they fall into subgroups."""
    return replace(setting, scheme=replace(setting.scheme, fixed_mix=False))


def cohorts(setting: Setting, column: str) -> dict[str, Setting]:
    return {
        level: replace(
            setting, cases=setting.cases.take(rows), group=group_name(setting.group, column, level)
        )
        for level, rows in levels_of(setting.cases, column).items()
    }


def subgroups(setting: Setting, column: str) -> dict[str, Setting]:
    return cohorts(_with_sampled_mix(setting), column)


def compared_levels(cases: Cases, column: str) -> list[tuple[str, str]]:
    levels = {level: rows for level, rows in levels_of(cases, column).items() if level != MISSING_LEVEL}
    if len(levels) <= MAX_LEVELS_IN_PAIRS:
        return list(combinations(levels, 2))
    largest = max(levels, key=lambda level: levels[level].sum())
    return [(level, largest) for level in levels if level != largest]


def _differences(setting: Setting, column: str, rater: Rater) -> Iterator[Request]:
    levels = levels_of(setting.cases, column)
    for pair in compared_levels(setting.cases, column):
        name = " - ".join(group_name(setting.group, column, level) for level in pair)
        first, second = (dict(setting.samples_for(BETWEEN_GROUPS, rater, levels[level])) for level in pair)
        for measure in (each for each in first if each in second):
            is_macro = measure.scope == "overall" and measure.rests_on_class
            unlike = is_macro and (first[measure].present != second[measure].present).any()
            note = NOT_COMPARABLE if unlike else ""
            yield Request(
                Contrast(measure, ((first[measure], second[measure]),)), rater.name, group=name, note=note
            )


def between_levels(setting: Setting, column: str, raters: Sequence[str]) -> list[Estimate]:
    """One set of draws serves all levels, so a patient with cases in two of them stays one unit."""
    joint = replace(_with_sampled_mix(setting), strata=setting.cases.factors[column].codes)
    return joint.answer(
        request for name in raters for request in _differences(joint, column, joint.rater(name))
    )


def patients_in_several(cases: Cases, column: str) -> int:
    pairs = np.unique(np.column_stack([cases.patient, cases.factors[column].codes]), axis=0)
    return int((np.bincount(pairs[:, 0]) > 1).sum())
