"""The keys of claims, pass marks and aims, such as `v2/locked/sensitivity:Lung@external vs readers`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from clineval.core.errors import InputError, did_you_mean
from clineval.core.labels import find_label
from clineval.core.options import Options
from clineval.core.validation import plain_number
from clineval.inputs.study import Study
from clineval.measures.catalogue import list_measures
from clineval.questions import list_views
from clineval.results.keys import difference_name, family_view
from clineval.results.metrics import metric_named

MAIN = "main"  # what a key calls the view that has no name
EACH = "*"

_SYNONYMS = {
    "recall": "sensitivity",
    "precision": "ppv",
    "auc": "auroc",
    "macro_recall": "balanced_accuracy",
    "macro_precision": "macro_ppv",
}
_AVERAGES = {
    "sensitivity": "balanced_accuracy",
    **{name: f"macro_{name}" for name in ("ppv", "specificity", "f1", "auroc", "average_precision")},
}
_SIDE = re.compile(r"(.+?)\s*([<>≤≥])=?\s*")
_VERSUS = re.compile(r"(.+)\s(?:vs\.?|versus)\s([^@]+)(@.+)?", re.IGNORECASE)
_THRESHOLD = re.compile(r"(.+)\sat\s+(\d*[.,]?\d+%?)")


@dataclass(frozen=True)
class Target:
    """What a key points at. All but the metric may be left open."""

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
            self.label and f":{self.label}",
            "" if self.threshold is None else f" at {self.threshold:g}",
            self.group and f"@{self.group}",
            self.versus and f" vs {self.versus}",
            self.side and f" {self.side}",
        ]
        return "".join(parts)


def _check_names(option: str, names: Iterable[str]) -> None:
    known = [measure.name for measure in list_measures()]
    if unknown := [name for name in names if name not in known]:
        problems = (f'{option}: there is no metric "{name}".{did_you_mean(name, known)}' for name in unknown)
        raise InputError(*problems, option=option)


def _rater_and_view(prefix: str, study: Study) -> tuple[str, str]:
    """In either order. A rater's name may hold a slash, or be that of a view."""
    if find_label(prefix, [each.name for each in study.cases.raters]) is not None:
        return prefix, ""
    levels = range(max(len(study.hierarchy), len(study.lock.families) if study.lock else 0, 1))
    views = [
        MAIN,
        *list_views(),
        *(family_view(level, locked=locked) for level in levels for locked in (False, True)),
        *(difference_name(view, "scored") for view in ("no_reference", "unknown")),
    ]
    for rater, _, view in (prefix.rpartition("/"), prefix.partition("/")[::-1]):
        if (place := find_label(view, views)) is not None:
            return rater.strip(), views[place]
    return prefix, ""


def _parts(key: str, study: Study) -> dict[str, str]:
    """From the end on. A class may hold any of the signs, so one that is named whole ends the search."""

    def ends_in_a_class(text: str) -> bool:
        return find_label(text.partition(":")[2], study.cases.classes) is not None

    parts = dict.fromkeys(("side", "versus", "group", "threshold"), "")
    if not ends_in_a_class(key) and (found := _SIDE.fullmatch(key)):
        key, parts["side"] = found[1], "<" if found[2] in "<≤" else ">"
    if (found := _VERSUS.fullmatch(key)) and not ends_in_a_class(f"{found[1]} vs {found[2]}"):
        key, parts["versus"] = found[1] + (found[3] or ""), found[2]
    if not ends_in_a_class(key) and "@" in key[1:]:
        key, _, parts["group"] = key.rpartition("@")
    if not ends_in_a_class(key) and (found := _THRESHOLD.fullmatch(key.strip())):
        key, parts["threshold"] = found[1], found[2]
    subject, _, parts["label"] = key.partition(":")
    parts["prefix"], _, parts["metric"] = subject.rpartition("/")
    return {name: text.strip() for name, text in parts.items()}


def parse_key(option: str, key: str, study: Study) -> Target:
    parts = _parts(key, study)
    metric, label = _SYNONYMS.get(parts["metric"].lower(), parts["metric"].lower()), parts["label"]
    if not label and len(study.cases.classes) > 2:
        metric = _AVERAGES.get(metric, metric)
    _check_names(option, [metric])
    declared = metric_named(metric, list_measures(), bool(label))
    if declared.per_class != bool(label):
        remedy = f"is not given by class: write {metric}" if label else f"needs a class: write {metric}:CLASS"
        raise InputError(f'{option}: in "{key}", {metric} {remedy}.', option=option)
    if declared.per_threshold != bool(parts["threshold"]):
        example = Target(metric, label=label, threshold=0.1)
        remedy = "has no threshold" if parts["threshold"] else f'depends on a threshold: write "{example}"'
        raise InputError(f'{option}: in "{key}", {metric} {remedy}.', option=option)
    rater, view = _rater_and_view(parts["prefix"], study)
    rater, versus = (study.identities.get_public_name(name) for name in (rater, parts["versus"]))
    threshold = float(plain_number(parts["threshold"])) if parts["threshold"] else None
    return Target(metric, rater, view, label, threshold, parts["group"], versus, parts["side"])


def to_be_judged(study: Study, options: Options) -> list[Target]:
    return [
        parse_key(option, key, study)
        for option in ("claims", "pass_marks")
        for key in getattr(options, option)
    ]


def wanted_metrics(study: Study, options: Options) -> frozenset[str]:
    """Those of the `metrics` option, and those that are to be judged; empty for all."""
    _check_names("metrics", options.metrics)
    judged = [each.metric for each in to_be_judged(study, options)]
    judged += [options.primary_metric] if options.margin and options.primary_metric else []
    return frozenset([*options.metrics, *judged] if options.metrics else ())
