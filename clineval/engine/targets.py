"""Parse the keys of claims, pass marks and aims, and find the rows of the results that they point at.

A key with most of its parts is `v2/locked/sensitivity:Lung@external vs readers`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from clineval.core.errors import InputError, suggest_nearest
from clineval.core.labels import find_label, format_list, normalise_label, resolve_label
from clineval.core.options import Options
from clineval.core.validation import normalise_number
from clineval.inputs.study import Study
from clineval.measures.catalogue import list_measures, list_metrics
from clineval.measures.measure import Measure
from clineval.measures.names import MACRO_AVERAGES, translate_metric_name
from clineval.questions import list_views
from clineval.results.estimates import Direction, Estimate, Key
from clineval.results.keys import Group, name_difference, name_family_view
from clineval.results.lock import ModelChoices
from clineval.results.metrics import Metric, select_metric

if TYPE_CHECKING:
    from clineval.engine.cohorts import CohortCases
    from clineval.engine.context import Context

WILDCARD = "*"  # each class, or each level of a column
THRESHOLD_METRICS = ("sensitivity", "specificity", "ppv", "npv")  # which a class's own threshold sets

_MAIN_VIEW = "main"  # what a key calls the view that has no name
_SIDE = re.compile(r"(.+?)\s*([<>≤≥])=?\s*")
_VERSUS = re.compile(r"(.+)\s(?:vs\.?|versus)\s([^@]+)(@.+)?", re.IGNORECASE)
_THRESHOLD = re.compile(r"(.+)\sat\s+(\d*[.,]?\d+%?)")
_OPPOSITE: dict[Direction, Direction] = {"higher": "lower", "lower": "higher", "": ""}
_GroupPair = tuple[Group, Group | None]  # a group and, in a difference, the one that is subtracted


@dataclass(frozen=True)
class Target:
    """A parsed key: what a claim, a pass mark or an aim is about. All but the metric may be left open."""

    metric: str
    rater: str = ""
    view: str = ""
    label: str = ""
    threshold: float | None = None
    group: str = ""
    versus: str = ""
    side: str = ""  # ">" for at least, and "<" for at most

    def __str__(self) -> str:
        parts = [
            "/".join(filter(None, [self.rater, self.view, self.metric])),
            f":{self.label}" if self.label else "",
            f" at {self.threshold:g}" if self.threshold is not None else "",
            f"@{self.group}" if self.group else "",
            f" vs {self.versus}" if self.versus else "",
            f" {self.side}" if self.side else "",
        ]
        return "".join(parts)


def parse_key(option: str, key: str, study: Study) -> Target:
    """Return the target of one key, or raise an error that names the option in which it stands."""
    parts = _split_key(key, study)
    label = parts["label"]
    metric = resolve_metric_name(parts["metric"], study, option)
    if not label and len(study.cases.classes) > 2:
        metric = MACRO_AVERAGES.get(metric, metric)
    declared = select_metric(metric, list_study_metrics(study), bool(label))
    if declared.per_class != bool(label):
        remedy = f"is not given by class: write {metric}" if label else f"needs a class: write {metric}:CLASS"
        raise InputError(f'{option}: in "{key}", {metric} {remedy}.', option=option)
    if declared.per_threshold != bool(parts["threshold"]):
        example = Target(metric, label=label, threshold=0.1)
        remedy = "has no threshold" if parts["threshold"] else f'depends on a threshold: write "{example}"'
        raise InputError(f'{option}: in "{key}", {metric} {remedy}.', option=option)
    rater, view = _split_rater_and_view(parts["prefix"], study)
    rater, versus = (study.identities.get_public_name(name) for name in (rater, parts["versus"]))
    threshold = float(normalise_number(parts["threshold"])) if parts["threshold"] else None
    return Target(metric, rater, view, label, threshold, parts["group"], versus, parts["side"])


def _split_key(key: str, study: Study) -> dict[str, str]:
    """Return the texts of a key's parts, which are cut off from its end.

    A class's name may hold any of the signs, so nothing is cut once the rest ends in a whole one.
    """

    def ends_in_class(text: str) -> bool:
        return find_label(text.partition(":")[2], study.cases.classes) is not None

    parts = dict.fromkeys(("side", "versus", "group", "threshold"), "")
    if not ends_in_class(key) and (match := _SIDE.fullmatch(key)):
        key = match[1]
        parts["side"] = "<" if match[2] in "<≤" else ">"
    if (match := _VERSUS.fullmatch(key)) and not ends_in_class(f"{match[1]} vs {match[2]}"):
        key = match[1] + (match[3] or "")
        parts["versus"] = match[2]
    if not ends_in_class(key) and "@" in key[1:]:
        key, _, parts["group"] = key.rpartition("@")
    if not ends_in_class(key) and (match := _THRESHOLD.fullmatch(key.strip())):
        key, parts["threshold"] = match.groups()
    subject, _, parts["label"] = key.partition(":")
    parts["prefix"], _, parts["metric"] = subject.rpartition("/")
    return {name: text.strip() for name, text in parts.items()}


def _split_rater_and_view(prefix: str, study: Study) -> tuple[str, str]:
    """Return the rater and the view, typed in either order. A rater's name may hold / or be a view's."""
    if find_label(prefix, [rater.name for rater in study.cases.raters]) is not None:
        return prefix, ""
    n_levels = max(len(study.hierarchy), len(study.lock.families) if study.lock else 0, 1)
    views = [
        _MAIN_VIEW,
        *list_views(),
        *(name_family_view(level, locked=locked) for level in range(n_levels) for locked in (False, True)),
        *(name_difference(view, "scored") for view in ("no_reference", "unknown")),
    ]
    for rater, _, view in (prefix.rpartition("/"), reversed(prefix.partition("/"))):
        if (index := find_label(view, views)) is not None:
            return rater.strip(), views[index]
    return prefix, ""


def get_custom_measures(study: Study) -> tuple[Measure, ...]:
    """Return the measures that the user gave as functions."""
    return tuple(metric for metric in study.custom_metrics if isinstance(metric, Measure))


def list_study_metrics(study: Study) -> tuple[Metric, ...]:
    """Return the description of every measure, in the order of display, with the user's own last."""
    return (*list_metrics(), *(measure.metric for measure in get_custom_measures(study)))


def resolve_metric_name(name: str, study: Study, option: str | None = None) -> str:
    """Return the name under which the results have a metric: one of the user's own, or ours for it."""
    own = {metric.name.casefold(): metric.name for metric in study.custom_metrics}
    return own.get(name.casefold()) or translate_metric_name(name, option)


def list_targets(study: Study, options: Options) -> list[Target]:
    """Return the targets of all the claims and pass marks."""
    claims = [parse_key("claims", key, study) for key in options.claims]
    return claims + [parse_key("pass_marks", key, study) for key in options.pass_marks]


def collect_wanted_metrics(study: Study, options: Options) -> frozenset[str]:
    """Return the metrics of the `metrics` option, with the user's own and those to judge. Empty means all."""
    judged = [target.metric for target in list_targets(study, options)]
    judged += [metric.name for metric in study.custom_metrics]
    if options.margin and options.primary_metric:
        judged.append(options.primary_metric)
    return frozenset([*options.metrics, *judged] if options.metrics else ())


def find_target_rows(context: Context, option: str, key: str, usual: Sequence[CohortCases]) -> list[Estimate]:
    """Return the rows that a key points at, or raise an error that names the option if one is missing.

    They are the leading model's in each of the `usual` cohorts, unless the key names another rater or group.
    """
    target = parse_key(option, key, context.study)
    try:
        return list(_find_rows(context, _resolve_raters(context, target), key, usual))
    except InputError as error:
        messages = (f"{option}: {problem.message}" for problem in error.problems)
        raise InputError(*messages, option=option) from None


def _find_rows(
    context: Context, target: Target, typed: str, usual: Sequence[CohortCases]
) -> Iterator[Estimate]:
    """Yield the target's row in each of its groups and classes. `typed` is the key as the user wrote it."""
    candidates = {}
    for row in list_rows_both_ways(context, target.metric):
        key = row.key
        if (key.rater, key.versus, key.threshold) == (target.rater, target.versus, target.threshold):
            candidates[key.group, key.minus_group, key.label, name_difference(key.view, key.minus_view)] = row
    keys = [row.key for row in candidates.values()]

    for group, minus in _resolve_groups(context, target, usual, keys):
        for label in _resolve_classes(context, target, group, keys):
            views = _resolve_views(context, target, label, between_groups=minus is not None)
            if available := [view for view in views if (group, minus, label, view) in candidates]:
                yield candidates[group, minus, label, available[0]]
                continue
            missing = replace(target, rater="", view=views[0], label=label, group="", side="")
            is_elsewhere = any(address[2:] == (label, views[0]) for address in candidates)
            hint = f" Name a cohort, as in {typed}@COHORT." if is_elsewhere and not target.group else ""
            where = f" in {name_difference(group, minus)}" if any(group) else ""
            raise InputError(
                f'"{typed}" cannot be judged: the input gives no {missing} for {target.rater}{where}.{hint}'
            )


def list_rows_both_ways(context: Context, metric: str) -> Iterator[Estimate]:
    """Yield a metric's rows. A difference is stored one way round, and is also yielded the other way."""
    for row in context.estimates:
        if row.key.metric == metric:
            if row.is_difference and not row.key.minus_view and row.key.view != "locked_all":
                yield _reverse_difference(row)
            yield row


def _reverse_difference(row: Estimate) -> Estimate:
    key = row.key
    if key.minus_group:
        key = key._replace(group=key.minus_group, minus_group=key.group)
    else:
        key = key._replace(rater=key.versus, versus=key.rater)
    return row._replace(
        key=key,
        estimate=0 - row.estimate,  # a plain minus would turn 0.0 into -0.0
        conf_low=0 - row.conf_high,
        conf_high=0 - row.conf_low,
        direction=_OPPOSITE[row.direction],
    )


def _resolve_raters(context: Context, target: Target) -> Target:
    """Return the target with its raters as the results spell them. With no rater, it is the leading model."""
    featured = [name for cohort in context.cohorts for name in cohort.featured_models]
    raters = list(dict.fromkeys([*featured, *(row.key.rater for row in context.estimates)]))
    rater = resolve_label("rater", target.rater or context.choices.lead or raters[0], raters)
    versus = resolve_label("rater", target.versus, raters) if target.versus else ""
    if rater == versus:
        raise InputError(
            f'"{target}" sets {rater} against itself, since it is the model that leads. If it is the one in '
            "use, no other was chosen over it. To judge another all the same, name it in front, as in MODEL/."
        )
    return replace(target, rater=rater, versus=versus)


def _resolve_groups(
    context: Context, target: Target, usual: Sequence[CohortCases], keys: Sequence[Key]
) -> list[_GroupPair]:
    """Return the cohorts, subgroups or differences between them that the target names, among these keys."""
    usual_groups = [cohort.group for cohort in usual]
    if not target.group:
        return [(group, None) for group in usual_groups]
    cohort_names = [cohort.group.name for cohort in context.cohorts]
    if (index := find_label(target.group, cohort_names)) is not None:
        return [(context.cohorts[index].group, None)]

    by_name: dict[str, list[_GroupPair]] = {}
    for group, minus in dict.fromkeys((key.group, key.minus_group) for key in keys):
        names = _list_spellings(group, usual_groups)
        if minus:
            pairs = zip(names, _list_spellings(minus, usual_groups), strict=False)
            names = [name_difference(*pair) for pair in pairs if all(pair) and not pair[0].endswith(WILDCARD)]
        for name in dict.fromkeys(filter(None, names)):
            by_name.setdefault(name, []).append((group, minus))
    wanted = normalise_label(target.group)
    if matches := [pair for name in by_name if normalise_label(name) == wanted for pair in by_name[name]]:
        return matches

    cohort_names = list(filter(None, cohort_names))
    hint = suggest_nearest(target.group, [*cohort_names, *by_name])
    if cohort_names and not hint:
        hint = f" The cohorts are {format_list(cohort_names)}."
    raise InputError(
        f'There is no cohort or subgroup "{target.group}" with a result for {target.metric}.{hint}'
    )


def _list_spellings(group: Group, usual_groups: Sequence[Group]) -> list[str]:
    """Return the ways in which a key may name a group.

    That is as in results.csv, or without the cohort's column, or in a usual cohort without the cohort at all.
    """
    cohort = group.cohort.value if group.cohort else ""
    level = group.subgroup
    endings = [f"{level.column}={value}" for value in (level.value, WILDCARD)] if level else [""]
    spellings = [str(group), *("; ".join(filter(None, [cohort, ending])) for ending in endings)]
    return spellings + endings if group.whole_cohort in usual_groups else spellings


def _resolve_classes(context: Context, target: Target, group: Group, keys: Sequence[Key]) -> list[str]:
    """Return the target's class, "" if it has none, or for the wildcard every class in the group."""
    if not target.label:
        return [""]
    if target.label != WILDCARD:
        classes = dict.fromkeys([*context.study.cases.classes, *(key.label for key in keys if key.label)])
        return [resolve_label("class", target.label, list(classes))]
    cohort = next(cohort for cohort in context.cohorts if cohort.group == group.whole_cohort)
    cases = cohort.main.cases
    for case_set in cohort.case_sets:  # the main view comes first, so the target's own view replaces it
        if case_set.group == group and case_set.view in (target.view, ""):
            cases = case_set.cases
    return cases.select_classes(cases.class_sizes > 0)


def _resolve_views(context: Context, target: Target, label: str, between_groups: bool) -> list[str]:
    """Return the views to look in, in order. A key without a view is about the model as it is locked."""
    if target.view:
        return ["" if target.view == _MAIN_VIEW else target.view]
    if target.metric in (measure.name for measure in list_measures("referrals")):
        return ["contraction"]
    lock = context.choices.lock
    choices = lock.models.get(target.rater) if lock and context.cohorts[0].is_locked else None
    if not choices or between_groups:
        return [""]
    # Between two raters, accuracy is about all cases: those that both answer are the easy ones.
    is_compared = target.versus and target.metric not in ("answer_rate", "set_coverage", "set_size")
    if _is_set_by_choices(choices, target.metric, label) and not is_compared:
        return ["locked", "locked_all"] if choices.deciding_class else ["locked"]
    return ["locked_all"] if choices.changes_calls else [""]


def _is_set_by_choices(choices: ModelChoices, metric: str, label: str) -> bool:
    if metric == "cut_off" or metric in (measure.name for measure in list_measures("lists")):
        return True
    if metric in ("accuracy", "answer_rate"):
        return choices.cut_off is not None
    return metric in THRESHOLD_METRICS and label in choices.class_thresholds
