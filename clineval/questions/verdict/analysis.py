"""Judge the pass marks and decide: a go needs every mark met, and no doubt that blocks it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from math import ceil, floor, inf, isnan, log10

import numpy as np
from scipy.special import betaincinv

from clineval.core.errors import InputError
from clineval.core.labels import format_count
from clineval.engine.cohorts import CohortCases, flag_group, split_by_level
from clineval.engine.context import Context
from clineval.engine.targets import WILDCARD, Target, find_target_rows, parse_key
from clineval.inputs.coding.grouping import MISSING_LEVEL
from clineval.inputs.independence import is_far_worse
from clineval.questions.verdict.analysis_stress import StressTest
from clineval.questions.verdict.results import (
    Concern,
    Decision,
    Outcome,
    PassMark,
    find_possible_range,
    name_unit,
)
from clineval.results.doubts import Doubt, Finding
from clineval.results.estimates import Estimate, Key
from clineval.results.keys import Group
from clineval.results.metrics import Method

_MIN_LEVEL = 0.9  # an interval at a lower confidence level meets a mark too easily
_MIN_UNJUDGED_CASES = 5  # fewer may well all be wrong by chance
_MAX_GROWTH = 100  # of a cohort, beyond which no number of further cases is given
_SAMPLE_SIZES = np.geomspace(0.1, 1e8, 4000)
_NEGLIGIBLE = 1e-9
# Raters are not ranked by these, but nobody sets a ceiling on them.
_METRICS_WITH_FLOORS = ("answer_rate", "confident_accuracy", "confident_share")


def decide(context: Context) -> Iterator[PassMark | Decision]:
    """Yield each pass mark as judged, and then the decision."""
    marks: list[PassMark] = []
    without_cases: list[Estimate] = []
    for key in context.options.pass_marks:
        target, rows = find_mark_rows(context, key)
        marks += (_judge_mark(context, key, target.side, row) for row in rows)
        without_cases += _list_rows_without_cases(context, target, rows)
    if not marks:
        return
    yield from marks

    keys = [mark.actual.key for mark in marks]
    study_concerns = [
        *_check_test_cohorts(context, keys),
        *_collect_declared_concerns(context, keys),
        *_check_unjudged_cases(context, keys),
        *_check_settings(context, marks),
    ]
    stress_test = StressTest(context, marks)
    concerns = (*dict.fromkeys(study_concerns), *stress_test.find_concerns())
    is_blocked = any(concern.doubt.key not in context.options.accept for concern in concerns)
    verdicts = {mark.verdict for mark in marks}
    outcome: Outcome = "no go" if "not met" in verdicts else "not yet known"
    if verdicts == {"met"} and not without_cases and not is_blocked:
        outcome = "go"
    yield Decision(outcome, stress_test.count_evidence(), concerns, tuple(without_cases))


# Judging the marks.


def _select_test_cohorts(context: Context) -> Sequence[CohortCases]:
    """Return the cohorts that are neither tuned on nor named for training; or all, if there is none."""
    return [cohort for cohort in context.cohorts if cohort.is_test] or context.cohorts


def find_mark_rows(context: Context, key: str) -> tuple[Target, Sequence[Estimate]]:
    """Return a key of `pass_marks` as parsed, and the rows of the results that it is about."""
    target = parse_key("pass_marks", key, context.study)
    return target, find_target_rows(context, "pass_marks", key, _select_test_cohorts(context))


def is_floor(key: str, side: str, row: Estimate) -> bool:
    """Return whether the row must be at least the key's mark, and not at most.

    `side` is the ">" or "<" that the key ends with, if any.
    """
    metric = row.metric
    if side and row.is_defined and isnan(row.conf_low):
        raise InputError(f"pass_marks: {metric.name} has no interval to judge.", option="pass_marks")
    if not (side or metric.better or metric.name in _METRICS_WITH_FLOORS):
        raise InputError(
            f"pass_marks: for {metric.name} neither higher nor lower is always better. Say which side "
            f'passes, as in "{key} >" for at least, or "{key} <" for at most.',
            option="pass_marks",
        )
    return side == ">" if side else metric.better != "lower"


def _judge_mark(context: Context, key: str, side: str, row: Estimate) -> PassMark:
    value = context.options.pass_marks[key]
    mark = PassMark.from_estimate(row, value, is_floor(key, side, row))
    lowest, highest = find_possible_range(row)
    if not lowest <= value <= highest:
        raise InputError(
            f'pass_marks: "{key}" must be from {lowest:g} to {highest:g}, got {value:g}.', option="pass_marks"
        )
    if not mark.is_unsettled:
        return mark
    cohort = next(cohort for cohort in context.cohorts if cohort.group == row.key.group.whole_cohort)
    needed = _count_cases_needed(row, value, context.options.level, len(cohort.main.cases))
    return replace(mark, more_cases=needed)


def _estimate_growth(row: Estimate, mark: float, level: float) -> float:
    """Return how many times the cases would take the mark out of the interval, if the estimate stayed."""
    estimate = row.estimate
    limit = row.conf_low if estimate > mark else row.conf_high
    if not (abs(estimate - mark) > _NEGLIGIBLE and np.isfinite(limit)):
        return inf
    if row.is_difference or row.metric.bounds != (0, 1):
        return ((estimate - limit) / (estimate - mark)) ** 2
    # Near 0 or 1 an interval shrinks faster than the root of n, as that of a proportion does.
    if estimate < mark:
        estimate, limit, mark = 1 - estimate, 1 - limit, 1 - mark
    limits = betaincinv(estimate * _SAMPLE_SIZES, (1 - estimate) * _SAMPLE_SIZES + 1, (1 - level) / 2)
    return float(np.interp(mark, limits, _SAMPLE_SIZES, right=inf) / np.interp(limit, limits, _SAMPLE_SIZES))


def _count_cases_needed(row: Estimate, mark: float, level: float, cohort_size: int) -> int | None:
    """Return the further cases that would settle a mark, rounded up to two figures; None if very many.

    The cohort is taken to grow in every part.
    """
    growth = _estimate_growth(row, mark, level)
    if growth > _MAX_GROWTH:
        return None
    if row.numerator >= 0 and row.denominator:  # a class gains whole cases
        growth = ceil(growth * row.denominator) / row.denominator
    needed = max((growth - 1) * cohort_size, 1)
    step = 10 ** max(floor(log10(needed)) - 1, 0)
    return int(ceil(needed / step) * step)


def _list_rows_without_cases(context: Context, target: Target, rows: Sequence[Estimate]) -> list[Estimate]:
    """Return an undefined row for each class or subgroup that a mark asks for and a cohort has no case of."""
    cases, first = context.study.cases, rows[0]
    wanted: list[Key] = []
    if target.label == WILDCARD and first.key.label in cases.classes:
        for key in {row.key.group: row.key for row in rows}.values():
            wanted += (key._replace(label=label) for label in cases.known_classes)
    subgroup = first.key.group.subgroup
    if subgroup and subgroup.column in context.study.by and not first.key.minus_group:
        levels = [subgroup]
        if target.group.endswith(WILDCARD):
            levels = [
                level for level in split_by_level(cases, subgroup.column) if level.value != MISSING_LEVEL
            ]
        cohorts = [cohort.group.cohort for cohort in _select_test_cohorts(context)]
        if ";" in target.group:  # the key names its cohort
            cohorts = [row.key.group.cohort for row in rows]
        wanted += (first.key._replace(group=Group(*pair)) for pair in product(cohorts, levels))
    present = {(row.key.group, row.key.label) for row in rows}
    absent = {(key.group, key.label): key for key in wanted if (key.group, key.label) not in present}
    return [Estimate(key, first.metric, is_difference=first.is_difference) for key in absent.values()]


# Doubts about the study. In each function, `keys` are those of the rows that the marks were judged on.


def _check_test_cohorts(context: Context, keys: Sequence[Key]) -> Iterator[Concern]:
    """Yield a concern for each mark that is judged on training or tuning cases, and on no test cohort."""
    tuning = [cohort.group for cohort in context.cohorts if cohort.is_tuning]

    def is_test(group: Group | None) -> bool:
        if group is None:
            return False
        return group.whole_cohort not in tuning and group.whole_cohort.name not in context.study.not_tests

    without_cohort = {key: key._replace(group=key.group._replace(cohort=None)) for key in keys}
    tested = {without_cohort[key] for key in keys if is_test(key.group) or is_test(key.minus_group)}
    for key in keys:
        if without_cohort[key] not in tested:
            yield Concern(Doubt.TUNING_CASES if key.group.whole_cohort in tuning else Doubt.TRAINING_CASES)


def _collect_declared_concerns(context: Context, keys: Sequence[Key]) -> Iterator[Concern]:
    """Yield a concern for each note, exclusion and finding whose consequence is to block a go."""
    for note in context.study.notes:
        if isinstance(note.consequence, Doubt):
            yield Concern(note.consequence, note.in_print or note.wording)
    for step in context.study.flow:
        if isinstance(step.consequence, Doubt):
            wording = f"Left out: {step.excluded:,} of the {name_unit(step)}s ({step.wording})."
            yield Concern(step.consequence, wording)
    judged = {(key.rater, key.group.whole_cohort) for key in keys}
    for finding in context.get_outputs(Finding):
        doubt = finding.kind.consequence
        if isinstance(doubt, Doubt) and (finding.rater, finding.group.whole_cohort) in judged:
            yield Concern(doubt)


def _check_unjudged_cases(context: Context, keys: Sequence[Key]) -> Iterator[Concern]:
    """Yield concerns about the cohorts and subgroups that no mark is about.

    They may collect the model's errors, or be a training cohort under another name.
    """
    cases = context.study.cases
    model = next((rater for rater in cases.raters if rater.name == keys[0].rater), cases.raters[0])
    is_scored = model.given & (cases.truth >= 0)
    is_right = model.calls == cases.truth
    is_judged = np.any(
        [flag_group(cases, key.group) | flag_group(cases, key.minus_group) for key in keys], axis=0
    )
    for cohort in context.scored_cohorts:
        if cohort.is_tuning or cohort.group.name in context.study.not_tests:
            continue
        in_cohort = flag_group(cases, cohort.group)
        has_mark = (in_cohort & is_judged).any()
        if not has_mark and np.isin(cases.patient[in_cohort], cases.patient[is_judged]).any():
            wording = "The test shares patients with a cohort that has no mark."
            yield Concern(Doubt.UNMATCHED_PATIENTS, wording)
        unjudged = is_right[is_scored & in_cohort & ~is_judged]
        judged = is_right[is_scored & is_judged]
        if len(unjudged) >= _MIN_UNJUDGED_CASES and is_far_worse(unjudged.mean(), judged.mean()):
            count = format_count(len(unjudged), "$case")
            yield Concern(Doubt.EXCLUSIONS, f"The model does far worse on {count} that no mark is about.")


def _check_settings(context: Context, marks: Sequence[PassMark]) -> Iterator[Concern]:
    """Yield a concern if no mark could fail, an aim was not shown in tuning, or the interval is lenient."""
    lock = context.choices.lock
    if len(context.study.cases.classes) < 2 or not any(mark.can_fail for mark in marks):
        yield Concern(Doubt.NOTHING_TESTED)
    if lock and lock.lead_choices.unshown_thresholds:
        yield Concern(Doubt.AIM_NOT_SHOWN)
    uses_delong = any(Method.DELONG in mark.actual.methods for mark in marks)  # too narrow for a rare class
    if context.options.bootstrap != "repaired" or uses_delong or context.options.level < _MIN_LEVEL:
        yield Concern(Doubt.LENIENT_INTERVAL)
    if any(mark.actual.metric.is_custom for mark in marks):
        yield Concern(Doubt.CUSTOM_METRIC)
