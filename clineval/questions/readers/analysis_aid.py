"""Estimate the effect of aid, the differences between groups of readers, and the time that a read takes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from clineval.core.cases import NO_CALL, Flags, Rater
from clineval.engine.case_set import CaseSet, Request
from clineval.engine.context import Context
from clineval.engine.requests import (
    build_paired_term,
    list_comparable_measures,
    request_differences,
    request_discordance,
)
from clineval.intervals.contrast import Contrast, Term
from clineval.measures.measure import Measure
from clineval.measures.sample import Sample
from clineval.questions.groups.analysis import choose_pairs
from clineval.questions.readers.analysis import (
    RaterPair,
    build_reader_terms,
    build_sample,
    get_panels,
    list_aided_pairs,
    list_reader_studies,
    request_mean,
    request_mean_difference,
    request_panel_differences,
)
from clineval.questions.readers.results import RELIANCE_METRICS
from clineval.results.estimates import CaveatKind, Estimate, make_caveat
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER, READER_GROUPS, Group, Level, View

_CHANGE_METRICS = ("wrong_to_right", "right_to_wrong")
_GROUP_METRICS = ("accuracy", "balanced_accuracy", "macro_auroc")


# Aid


def compare_aided_with_unaided(context: Context) -> Iterator[Request]:
    """Request aided minus unaided, on average and for each reader, and the counts of changed calls."""
    for cohort in context.scored_cohorts:
        for case_set in cohort.comparison_views:
            pairs = list_aided_pairs(case_set)
            yield from request_panel_differences(
                case_set, pairs, AVERAGE_AIDED, context.options.primary_metric
            )
            yield from request_differences(case_set, pairs)
            calling_pairs = _list_calling_pairs(case_set)
            yield from request_discordance(case_set, calling_pairs, _CHANGE_METRICS)
            if not case_set.view:
                yield from _count_pooled_changes(case_set, calling_pairs)


def _list_calling_pairs(case_set: CaseSet) -> list[RaterPair]:
    pairs = list_aided_pairs(case_set)
    return [(aided, unaided) for aided, unaided in pairs if aided.makes_calls and unaided.makes_calls]


def _count_pooled_changes(case_set: CaseSet, pairs: Sequence[RaterPair]) -> Iterator[Request]:
    """Request the changed calls over all reads.

    Each case stands once for each reader who read it both ways. Patients stay the unit of resampling.
    """
    rows, aided_calls, unaided_calls = [], [], []
    for aided, unaided in pairs:
        read_both_ways = np.flatnonzero(aided.given & unaided.given)
        rows.append(read_both_ways)
        aided_calls.append(aided.calls[read_both_ways])
        unaided_calls.append(unaided.calls[read_both_ways])
    if not any(map(len, rows)):
        return
    pooled_pair = (
        Rater(AVERAGE_AIDED, "aided", np.concatenate(aided_calls)),
        Rater(AVERAGE_READER, "reader", np.concatenate(unaided_calls)),
    )
    reads = replace(case_set.cases, raters=()).take(np.concatenate(rows))
    pooled = replace(
        case_set, cases=replace(reads, raters=pooled_pair), caveat=make_caveat(CaveatKind.POOLED_READS)
    )
    yield from request_discordance(pooled, [pooled_pair], _CHANGE_METRICS)


def compare_aid_by_model_call(context: Context) -> Iterator[Request]:
    """Request the effect of aid where the aiding model was right, was wrong, and gave no answer.

    Also request how often the readers followed it when it was wrong, and ignored it when it was right.
    """
    if not context.study.aided_by:
        return
    for case_set, _ in list_reader_studies(context):
        model = replace(case_set.get_rater(context.study.aided_by), runs=())
        pairs = _list_calling_pairs(case_set)
        is_right = model.calls == case_set.cases.truth
        masks: dict[View, Flags] = {
            "model_right": is_right,
            "model_wrong": (model.calls >= 0) & ~is_right,
            "model_no_call": model.calls == NO_CALL,
        }
        if model.makes_calls:
            for view, mask in masks.items():
                samples = []
                for aided, unaided in pairs:
                    among = mask & aided.given & unaided.given
                    samples.append([case_set.get_sample(rater, among=among) for rater in (aided, unaided)])
                yield from _request_before_and_after(case_set, "accuracy", samples, view)
        for view, metric in RELIANCE_METRICS.items():
            reads = (
                build_sample(case_set, aided, masks[view] & aided.given & unaided.given, unaided, model)
                for aided, unaided in pairs
            )
            yield from request_mean(case_set, metric, reads, AVERAGE_AIDED, pooled=True, view=view)


def compare_confidence_with_aid(context: Context) -> Iterator[Request]:
    """Request the readers' confidence when right and when wrong, without and with aid.

    Each read is right or wrong by its own call, so aid also changes which cases these are.
    """
    for case_set, _ in list_reader_studies(context):
        samples = []
        for aided, unaided in list_aided_pairs(case_set):
            if aided.sureness is not None and unaided.sureness is not None:
                is_rated = ~np.isnan(aided.sureness + unaided.sureness)
                samples.append([build_sample(case_set, rater, is_rated) for rater in (aided, unaided)])
        for metric in ("confidence_when_right", "confidence_when_wrong"):
            yield from _request_before_and_after(case_set, metric, samples, "both_ways")


def _request_before_and_after(
    case_set: CaseSet, metric: str, pairs: Sequence[Sequence[Sample | None]], view: View
) -> Iterator[Request]:
    """Request the mean without aid, the mean with it, and the change, from (aided, unaided) samples."""
    yield from request_mean(case_set, metric, (unaided for _, unaided in pairs), AVERAGE_READER, view=view)
    yield from request_mean(case_set, metric, (aided for aided, _ in pairs), AVERAGE_AIDED, view=view)
    yield from request_mean_difference(case_set, metric, pairs, AVERAGE_AIDED, view=view)


# Groups of readers


def compare_reader_groups(context: Context) -> Iterator[Request]:
    """Request each group's mean, its gain from aid, and the leading model minus the group.

    The groups are compared with each other in their unaided results and in their gains.
    """
    if not context.study.reader_groups:
        return
    metrics = (*_GROUP_METRICS, context.options.primary_metric)
    for case_set, model in list_reader_studies(context):
        members = _find_group_members(context, case_set)
        readers = case_set.cases.select_raters("reader")
        for measure in list_comparable_measures(case_set):
            if measure.name not in metrics or measure.scope != "overall":
                continue
            request_by_group = partial(_request_by_group, case_set, measure, members)
            for average, panel in get_panels(case_set).items():
                terms = build_reader_terms(case_set, measure, panel)
                yield from request_by_group(terms, compare=average == AVERAGE_READER, rater=average)
            gains = {
                aided: build_paired_term(case_set, measure, aided, unaided)
                for aided, unaided in list_aided_pairs(case_set)
            }
            yield from request_by_group(gains, compare=True, rater=AVERAGE_AIDED, versus=AVERAGE_READER)
            if model is not None:
                leads = {reader: build_paired_term(case_set, measure, model, reader) for reader in readers}
                yield from request_by_group(leads, compare=False, rater=model.name, versus=AVERAGE_READER)


def _find_group_members(context: Context, case_set: CaseSet) -> dict[Group, list[Rater]]:
    """Return the raters of each group of readers: both their unaided and their aided reads."""
    members = {}
    for name, reader_names in context.study.reader_groups.items():
        group = Group(case_set.group.cohort, Level(READER_GROUPS, name))
        members[group] = [
            rater for rater in case_set.cases.raters if (rater.unaided or rater.name) in reader_names
        ]
    return members


def _request_by_group(
    case_set: CaseSet,
    measure: Measure,
    members: Mapping[Group, Sequence[Rater]],
    terms: Mapping[Rater, Term | None],
    *,
    compare: bool,
    **keys: Any,
) -> Iterator[Request]:
    """Request the mean of each group's terms and, if `compare`, the differences between those means."""
    terms_by_group = {}
    for group, raters in members.items():
        if group_terms := tuple(filter(None, map(terms.get, raters))):
            terms_by_group[group] = group_terms
            contrast = Contrast(measure, group_terms, paired="versus" in keys, panel=True)
            yield case_set.request(contrast, group=group, **keys)
    if not compare:
        return
    sizes = {group: len(group_terms) for group, group_terms in terms_by_group.items()}
    for first, second in choose_pairs(sizes):
        both = terms_by_group[first] + terms_by_group[second]
        contrast = Contrast(measure, both, paired=True, panel=True, n_subtracted=sizes[second])
        yield case_set.request(contrast, group=first, minus_group=second, **keys)


# Reading times


def request_reading_times(context: Context) -> Iterator[Request]:
    """Request the mean and geometric mean time, and their change with aid, for all readers and each group."""
    for case_set, _ in list_reader_studies(context):
        panels = get_panels(case_set)
        readers = [*panels[AVERAGE_READER], *panels[AVERAGE_AIDED]]
        samples = {reader: _build_timed_samples(case_set, [reader])[0] for reader in readers}
        paired_samples = {
            aided: _build_timed_samples(case_set, [aided, unaided])
            for aided, unaided in list_aided_pairs(case_set)
        }
        groups = {case_set.group: readers} | _find_group_members(context, case_set)
        for group, members in groups.items():
            for average, panel in panels.items():
                timed = [samples[reader] for reader in panel if reader in members]
                yield from request_mean(case_set, "mean_reading_time", timed, average, group=group)
                yield from request_mean(
                    case_set, "typical_reading_time", timed, average, group=group, amend=_exponentiate
                )
            pairs = [pair for aided, pair in paired_samples.items() if aided in members]
            yield from request_mean_difference(
                case_set, "mean_reading_time", pairs, AVERAGE_AIDED, group=group
            )
            yield from request_mean_difference(
                case_set, "reading_time_ratio", pairs, AVERAGE_AIDED, group=group, amend=_exponentiate
            )


def _build_timed_samples(case_set: CaseSet, raters: Sequence[Rater]) -> list[Sample | None]:
    """Return each rater's sample on the cases for which all of them have a time."""
    times = [rater.duration for rater in raters if rater.duration is not None]
    if len(times) < len(raters):
        return [None] * len(raters)
    is_timed = ~np.isnan(np.sum(times, axis=0))
    return [build_sample(case_set, rater, is_timed) for rater in raters]


def _exponentiate(row: Estimate) -> Estimate:
    """Turn a mean of logarithms into a geometric mean, or a difference of such means into a ratio."""
    value, low, high = np.exp([row.estimate, row.conf_low, row.conf_high]).tolist()
    return row._replace(estimate=value, conf_low=low, conf_high=high, is_difference=False)
