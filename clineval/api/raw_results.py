"""What `Result` hands back for use elsewhere: the scored cases, the replicates, and flat numbers."""

import re
from collections.abc import Iterable
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd

from clineval.core.cases import Cases, Ints, Rater
from clineval.core.errors import InputError
from clineval.core.labels import resolve_label
from clineval.engine.raters import get_runs
from clineval.inputs.study import Study
from clineval.results.estimates import Estimate
from clineval.results.finished import FinishedResults
from clineval.results.keys import name_difference

_MAX_NAME_LENGTH = 60  # so that a key of several stays under MLflow's 250


def _decode(names: Iterable[str], codes: Ints) -> Any:
    """Return each code's name, and a missing value for a negative code."""
    return pd.array(np.array([*names, None], dtype=object)[np.maximum(codes, -1)], dtype="string")


def _describe_cases(study: Study, rows: Ints) -> dict[str, Any]:
    """Return the columns that say which case each row is."""
    identities, origins = study.identities, study.cases.origin[rows]
    columns: dict[str, Any] = {"row": np.take(identities.rows, origins)}
    for name, values in {"case": identities.cases, "patient": identities.patients, **identities.unit}.items():
        if values:
            columns[name] = [
                "; ".join(texts) or None for texts in identities.collect_row_values(values, origins)
            ]
    return columns


def _describe_answers(cases: Cases, run: Rater, rows: Ints) -> dict[str, Any]:
    """Return the columns of the truth, and of one rater's or run's answers."""
    truth, calls = cases.truth[rows], run.calls[rows]
    columns: dict[str, Any] = {}
    if run.run is not None:
        columns[run.run.column] = run.run.value
    if run.folds is not None:
        columns["fold"] = _decode(run.folds.levels, run.folds.codes[rows])
    if cases.has_reference:
        columns["truth"] = _decode(cases.classes, truth)
    if run.makes_calls:
        columns["predicted"] = _decode(cases.classes, calls)
        if cases.has_reference:
            columns["correct"] = calls == truth
    if run.confidence is not None:
        columns["confidence"] = run.confidence.values[rows]
    if scores := run.probabilities:
        if not scores.are_scores:
            columns["confidence"] = np.where(calls >= 0, scores.values[rows, np.maximum(calls, 0)], np.nan)
        prefix = "score" if scores.are_scores else "p"
        for index in np.flatnonzero(scores.outputs):
            columns[f"{prefix}_{cases.classes[index]}"] = scores.values[rows, index]
    return columns


def list_scored_cases(study: Study, raters: Iterable[Rater]) -> pd.DataFrame:
    """Return a row for each scored case and each of these raters, or runs, that had it."""
    cases = study.cases
    frames = []
    for rater in raters:
        for run in get_runs(rater):
            rows = np.flatnonzero(run.given & ((cases.truth >= 0) | (not cases.has_reference)))
            columns = _describe_cases(study, rows)
            columns["rater"] = study.identities.readers.get(rater.name, rater.name)
            columns |= _describe_answers(cases, run, rows)
            for name, factor in cases.factors.items():
                heading = f"{name} (input)" if name in columns and name != "fold" else name
                columns[heading] = _decode(factor.levels, factor.codes[rows])
            frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def select_rows(
    results: FinishedResults,
    metric: str,
    label: object,
    threshold: float | None,
    address: dict[str, str | None],
) -> list[Estimate]:
    """Return a metric's row or, without a class, the row of each class.

    `address` has values for the columns `rater`, `versus`, `view` and `group` of `tidy`. None is a blank.
    """
    rows = [row for row in results.estimates if row.key.metric == metric and row.key.threshold == threshold]
    if not rows:
        has_thresholds = any(
            row.key.threshold is not None for row in results.estimates if row.key.metric == metric
        )
        hint = " Give one of the thresholds in tidy()." if has_thresholds else ""
        raise InputError(f'The results have no such row for "{metric}".{hint}')
    readers = {
        "rater": lambda key: key.rater,
        "versus": lambda key: key.versus,
        "view": lambda key: name_difference(key.view, key.minus_view),
        "group": lambda key: name_difference(key.group, key.minus_group),
    }
    for column, read in readers.items():
        values = list(dict.fromkeys(read(row.key) for row in rows))
        wanted = address[column] or ""
        if wanted or "" not in values:
            choices = list(filter(None, values))
            if not wanted:
                raise InputError(f'Give {column} for "{metric}", as one of: {", ".join(choices)}.')
            wanted = resolve_label(f"result with the {column}", wanted, choices)
        rows = [row for row in rows if read(row.key) == wanted]
    if label is None:
        return [row for row in rows if not row.key.label] or rows
    name = resolve_label("class", label, [row.key.label for row in rows if row.key.label])
    return [row for row in rows if row.key.label == name]


def _make_key_parts(names: Iterable[str]) -> dict[str, str]:
    """Return a distinct form of each name that has only the characters which experiment trackers take."""
    parts: dict[str, str] = {}
    for name in dict.fromkeys(names):
        stem = part = re.sub(r"[^\w-]+", "_", name.replace("+", "_plus"))[:_MAX_NAME_LENGTH].strip("_") or "_"
        number = 1
        while part in parts.values():
            number += 1
            part = f"{stem}_{number}"
        parts[name] = part
    return parts


def flatten_results(results: FinishedResults, per_class: bool, prefix: str) -> dict[str, float]:
    """Return the main results of each cohort and rater by flat keys, without any that is undefined."""
    scopes = ("overall", "class") if per_class else ("overall",)
    rows = [
        row
        for row in results.estimates
        if row.metric.scope in scopes
        and not (row.key.view or row.key.versus or row.key.minus_group or row.key.group.subgroup)
    ]
    cohorts = _make_key_parts(cohort.name for cohort in results.cohorts)
    raters = _make_key_parts(row.key.rater for row in rows)
    metrics = _make_key_parts(metric.name for metric in results.metrics)
    labels = _make_key_parts(row.key.label for row in rows)
    numbers: dict[str, float] = {}
    for row in rows:
        key = row.key
        place = [cohorts[key.group.name]] if key.group.cohort else []
        if len(raters) > 1:
            place.append(raters[key.rater])
        numbers.setdefault(prefix + "/".join([*place, "n_cases"]), row.cases)
        of_class = [labels[key.label]] if key.label else []
        for suffix, value in {
            "": row.estimate,
            "_conf_low": row.conf_low,
            "_conf_high": row.conf_high,
        }.items():
            if isfinite(value):
                numbers[prefix + "/".join([*place, *of_class, metrics[key.metric] + suffix])] = float(value)
    return numbers
