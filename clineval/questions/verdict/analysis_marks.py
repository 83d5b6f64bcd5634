"""Pass marks held against the results."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from math import isnan

import numpy as np

from clineval.core.errors import InputError
from clineval.engine.cohorts import CohortCases, levels_of
from clineval.engine.context import Context
from clineval.engine.judged_rows import rows_for
from clineval.engine.targets import EACH, Target, parse_key
from clineval.inputs.coding.grouping import MISSING_LEVEL
from clineval.questions.verdict.analysis_cases_needed import more_cases
from clineval.questions.verdict.results import PassMark
from clineval.results.caveats import CaveatKind
from clineval.results.estimates import Estimate
from clineval.results.keys import Group

# Raters are not ranked by these, but nobody sets a ceiling on them.
_FLOORS = ("answer_rate", "confident_accuracy", "confident_share")


def _is_a_floor(key: str, side: str, row: Estimate) -> bool:
    metric = row.metric
    if side and row.defined and isnan(row.conf_low):
        raise InputError(f"pass_marks: {metric.name} has no interval to judge.", option="pass_marks")
    if not (side or metric.better or metric.name in _FLOORS):
        raise InputError(
            f"pass_marks: for {metric.name} neither higher nor lower is always better. Say which side "
            f'passes, as in "{key} >" for at least, or "{key} <" for at most.',
            option="pass_marks",
        )
    return side == ">" if side else metric.better != "lower"


def _check_range(key: str, mark: float, row: Estimate) -> None:
    least, most = row.metric.bounds
    if row.is_difference:
        least, most = least - most, most - least
    if not least <= mark <= most:
        raise InputError(
            f'pass_marks: "{key}" must be from {least:g} to {most:g}, got {mark:g}.', option="pass_marks"
        )


def _usual(context: Context) -> Sequence[CohortCases]:
    """Return the cohorts that are neither tuned on nor named for training; or all, if there is none."""
    tests = [each for each in context.cohorts if each.is_test]
    return tests or context.cohorts


def judge(row: Estimate, mark: float, at_least: bool) -> PassMark:
    """Hold the row's whole interval against the mark. An interval with no width is no evidence."""
    margins = (np.array([row.conf_low, row.conf_high]) - mark) * (1 if at_least else -1)
    if (margins >= 0).all() and not row.caveat(CaveatKind.NO_SPREAD):
        return PassMark(mark, at_least, row, "met")
    return PassMark(mark, at_least, row, "not met" if (margins < 0).all() else "too few cases to say")


def _judge_key(context: Context, key: str, side: str, row: Estimate) -> PassMark:
    mark, at_least = context.options.pass_marks[key], _is_a_floor(key, side, row)
    _check_range(key, mark, row)
    judged = judge(row, mark, at_least)
    if judged.verdict != "too few cases to say":
        return judged
    cohort = next(each for each in context.cohorts if each.group == row.key.group.whole_cohort)
    return replace(judged, more_cases=more_cases(row, mark, context.options.level, len(cohort.main.cases)))


def _without_cases(context: Context, target: Target, rows: Sequence[Estimate]) -> Iterator[Estimate]:
    """A key for each class, or for a subgroup, passes over those that a cohort has no case of."""
    cases, usual = context.study.cases, _usual(context)
    wanted = [row.key for row in rows]
    if target.label == EACH and rows[0].key.label in cases.classes:
        in_groups = {each.group: each for each in wanted}.values()
        wanted += [each._replace(label=label) for each in in_groups for label in cases.known_classes]
    if (
        (level := rows[0].key.group.subgroup)
        and level.column in context.study.by
        and not rows[0].key.minus_group
    ):
        levels = [each for each in levels_of(cases, level.column) if each.value != MISSING_LEVEL]
        named = [row.key.group.cohort for row in rows]
        cohorts = named if ";" in target.group else [each.group.cohort for each in usual]
        groups = [
            Group(*each) for each in product(cohorts, levels if target.group.endswith(EACH) else [level])
        ]
        wanted += (rows[0].key._replace(group=group) for group in groups)
    found = {(row.key.group, row.key.label) for row in rows}
    lacking = {(each.group, each.label): each for each in wanted if (each.group, each.label) not in found}
    return (Estimate(each, rows[0].metric, is_difference=rows[0].is_difference) for each in lacking.values())


def is_a_floor(context: Context, key: str) -> bool:
    """Whether the result must be at least this key's mark, and not at most."""
    row = rows_for(context, "pass_marks", key, _usual(context))[0]
    return _is_a_floor(key, parse_key("pass_marks", key, context.study).side, row)


def judge_marks(context: Context) -> tuple[list[PassMark], list[Estimate]]:
    """Return each mark as judged, and the rows that a mark asks for and that have no case."""
    marks: list[PassMark] = []
    lacking: list[Estimate] = []
    for key in context.options.pass_marks:
        target = parse_key("pass_marks", key, context.study)
        rows = rows_for(context, "pass_marks", key, _usual(context))
        marks += (_judge_key(context, key, target.side, row) for row in rows)
        lacking += _without_cases(context, target, rows)
    return marks, lacking
