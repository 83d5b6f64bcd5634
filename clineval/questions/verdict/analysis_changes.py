"""Compare this review with an earlier one: its results, and all that bears on the verdict."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from clineval.core.errors import InputError
from clineval.core.labels import find_label, normalise_label
from clineval.core.options import Options
from clineval.engine.context import Context
from clineval.engine.targets import parse_key
from clineval.inputs.names import is_for_training
from clineval.inputs.study import Earlier
from clineval.questions.verdict.analysis import find_mark_rows, is_floor
from clineval.questions.verdict.results import (
    EarlierText,
    LockChange,
    MarkChange,
    ResultChange,
    ReviewChanges,
    format_option,
)
from clineval.results.estimates import CaveatKind, Estimate
from clineval.results.finished import PRIVATE_OPTION, is_fully_published
from clineval.results.keys import Group, View
from clineval.results.lock import LOCK_ROLE, Lock

_NUMBER_COLUMNS = ("estimate", "conf_low", "conf_high", "numerator", "denominator")
_MAX_UNMATCHED_COHORTS = 2
_LOCKED_OPTIONS = ("aim", "select_by", "recalibrate", "training_mix", "families", "min_confidence")
_RECOGNISED_OPTIONS = ("truth", "predicted", "probabilities", "models", "patient")
_TEXT_OPTIONS = ("where", "unknown", "abstain", "rename", "unit", "ignore", "families", *_RECOGNISED_OPTIONS)
# These decide which cases count, what counts as right, or how a mark is judged.
_VERDICT_OPTIONS = (
    *("where", "excluded", "unknown", "abstain", "rename", "unit", "ignore"),
    *("target_mix", "level", "interval", "design", "accept", *_RECOGNISED_OPTIONS, *_LOCKED_OPTIONS),
)


def compare_with_earlier(context: Context) -> Iterator[ReviewChanges]:
    """Yield what has changed since the review that the option `earlier` names, if it is set."""
    earlier = context.study.earlier
    if not earlier:
        return
    hashes = {source.role: source.sha256 for source in context.study.sources}
    names = [cohort.group.name for cohort in context.cohorts]
    earlier_names = list(earlier.tests)
    tests = [
        cohort.group.cohort for cohort in context.cohorts if cohort.group.cohort and not cohort.is_tuning
    ]
    dropped = [EarlierText(name) for name in earlier_names if name and find_label(name, names) is None]
    marks, new_marks = _compare_marks(context, earlier)
    options, unknown_options = _compare_options(context, earlier)
    yield ReviewChanges(
        lead=EarlierText(earlier.lead),
        has_same_lead=None if earlier.real_lead is None else earlier.real_lead == _find_test_lead(context),
        outcome=earlier.outcome,
        has_same_table=_select_tables(hashes) == _select_tables(earlier.hashes),
        cases_before=_count_earlier_cases(earlier),
        changes=tuple(_compare_results(context, earlier)),
        marks=tuple(marks),
        new_marks=new_marks,
        lock=_compare_locks(context, earlier),
        runs_before=_count_earlier_runs(earlier),
        runs_now=_count_runs(context),
        dropped_cohorts=tuple(dropped),
        new_cohorts=tuple(Group(level) for level in tests if find_label(level.value, earlier_names) is None),
        options=options,
        unknown_options=tuple(unknown_options),
    )


def _select_tables(hashes: Mapping[str, str]) -> dict[str, str]:
    """Return the hashes of the inputs that hold cases, by their roles."""
    return {role: sha256 for role, sha256 in hashes.items() if "table" in role or role == "arrays"}


def _find_test_lead(context: Context) -> str:
    """Return the leading model of the first test cohort. Without a lock or marks, every cohort is a test."""
    has_roles = context.choices.lock or context.options.pass_marks
    tests = [cohort for cohort in context.cohorts if cohort.is_test or not has_roles] or context.cohorts
    return tests[0].summary.lead


def _count_runs(context: Context) -> int:
    """Return the most runs that the leading model has in any cohort."""
    lead = _find_test_lead(context)
    raters = (cohort.summary.get_rater(lead) for cohort in context.cohorts)
    return max((len(rater.runs) for rater in raters if rater and rater.runs), default=1)


def _count_earlier_runs(earlier: Earlier) -> int:
    """Return the same count for the earlier review. Only its notes tell runs from folds that were pooled."""
    table = earlier.results
    notes = table.loc[(table["rater"] == earlier.lead) & (table["versus"] == ""), "note"]
    counts = notes.str.extract(CaveatKind.MEAN_OF_RUNS.value.format(r"(\d+)"), expand=False)
    return max(map(int, counts.dropna()), default=1)


def _count_earlier_cases(earlier: Earlier) -> int:
    """Return the cases on which the earlier leading model was tested; 0 if it has no accuracy to tell by."""
    table = earlier.results
    is_accuracy = (table["view"] == "") & (table["versus"] == "") & (table["metric"] == "accuracy")
    tests = [group for name, group in earlier.tests.items() if not is_for_training(name)]
    is_tested = table["group"].isin(tests or earlier.tests.values())
    rows = table[is_accuracy & (table["rater"] == earlier.lead) & is_tested]
    return int(rows["denominator"].sum())


def _find_earlier_row(earlier: Earlier, group: str, now: Estimate) -> Estimate | None:
    """Return the earlier leading model's row in this group, for the same measure and view as `now`."""
    table = earlier.results
    # A model whose choices changed no call had no rows in that view.
    view = "" if now.key.view == "locked_all" and "locked_all" not in set(table["view"]) else now.key.view
    wanted = pd.Series({"group": group, "rater": earlier.lead, "view": view, "metric": now.key.metric})
    rows = table[
        (table[wanted.index] == wanted).all(axis=1) & (table["versus"] == "") & (table["label"] == "")
    ]
    if rows.empty:
        return None
    estimate, low, high, numerator, denominator = (float(rows.iloc[0][name]) for name in _NUMBER_COLUMNS)
    row = Estimate(now.key, now.metric, estimate, low, high)
    return row._replace(numerator=numerator, denominator=denominator, cases=int(np.nan_to_num(denominator)))


def _list_headline_measures(options: Options, lock: Lock | None) -> list[tuple[str, View]]:
    """Return the metric and view of each result to compare, starting with those that the lock governs."""
    measures: list[tuple[str, View]] = []
    if lock and lock.lead_choices.cut_off:
        measures = [("answer_rate", "locked"), ("accuracy", "locked")]
    elif lock and lock.lead_choices.differential:
        measures = [("set_coverage", "locked")]
    view: View = "locked_all" if lock and lock.lead_choices.changes_calls else ""
    overall = dict.fromkeys([options.primary_metric or "balanced_accuracy", "accuracy"])
    return measures + [(metric, view) for metric in overall]


def _compare_results(context: Context, earlier: Earlier) -> Iterator[ResultChange]:
    """Yield each test cohort's headline results, beside those of the earlier cohort of the same name.

    If no cohort has a namesake, each is compared with the first cohorts of the earlier review.
    """
    measures = _list_headline_measures(context.options, context.choices.lock)
    names = list(earlier.tests)
    has_namesake = any(find_label(cohort.group.name, names) is not None for cohort in context.scored_cohorts)
    fallback_names = [] if has_namesake else names[:_MAX_UNMATCHED_COHORTS]
    tests = [cohort for cohort in context.scored_cohorts if cohort.is_test] or context.scored_cohorts
    for cohort in tests:
        index = find_label(cohort.group.name, names)
        counterparts = fallback_names if index is None else [names[index]]
        for name in counterparts:
            for metric, view in measures:
                now = context.estimates.get(metric, cohort.summary.lead, group=cohort.group, view=view)
                if now and (before := _find_earlier_row(earlier, earlier.tests[name], now)):
                    yield ResultChange(now, before, EarlierText(name))


def _normalise_key(context: Context, key: str) -> str:
    """Return a mark's key in one spelling, without the name of the model that leads."""
    try:
        target = parse_key("pass_marks", key, context.study)
    except InputError:  # it names a class that this study lacks
        return key
    is_lead = find_label(target.rater, [context.cohorts[0].summary.lead]) is not None
    return normalise_label(str(replace(target, rater="") if is_lead else target))


def _compare_marks(context: Context, earlier: Earlier) -> tuple[list[MarkChange], int]:
    """Return the earlier marks that were changed or dropped, and the number of new ones."""
    unmatched = {_normalise_key(context, key): key for key in context.options.pass_marks}
    published = earlier.options.get("pass_marks", {})
    typed = list(earlier.typed_options.get("pass_marks", ()))
    changes = []
    for index, (shown, before) in enumerate(published.items()):
        # Only a key with a placeholder needs its private spelling.
        spelling = typed[index] if not is_fully_published(shown) and len(typed) == len(published) else shown
        key = unmatched.pop(_normalise_key(context, spelling), None)
        if key is None:
            changes.append(MarkChange(EarlierText(shown), before, None, is_weaker=True))
        elif (now := context.options.pass_marks[key]) != before:
            target, rows = find_mark_rows(context, key)
            is_weaker = (now < before) == is_floor(key, target.side, rows[0])
            changes.append(MarkChange(EarlierText(shown), before, now, is_weaker))
    return changes, len(unmatched)


def _normalise_option(value: object) -> object:
    """Return an option's value without what means nothing: the order of a list, and empty fields."""
    if isinstance(value, dict):
        return {key: _normalise_option(item) for key, item in value.items() if item is not None}
    return sorted(value) if isinstance(value, list) else value


def _compare_options(context: Context, earlier: Earlier) -> tuple[dict[str, EarlierText], list[str]]:
    """Return each option that differs, with what may be said of its earlier value; and those that may."""
    values = context.options.model_dump(mode="json", exclude_none=True)
    defaults = Options().model_dump(mode="json", exclude_none=True)
    changed, unknown = {}, []
    for name in _VERDICT_OPTIONS:
        default, now = defaults.get(name), values.get(name)
        published = earlier.options.get(name, default)
        before = earlier.typed_options.get(name, published)
        # A column that one review names and the other leaves to be recognised is no change.
        is_recognised = name in _RECOGNISED_OPTIONS and not (before and now)
        is_from_lock = name in _LOCKED_OPTIONS and context.study.lock and not now
        if is_recognised or is_from_lock:
            continue
        if name not in earlier.typed_options and not is_fully_published(published) and now != default:
            unknown.append(name)
        elif _normalise_option(before) != _normalise_option(now):
            # A folder of an older version may have published text that this one would not.
            is_private = name in _TEXT_OPTIONS and published not in (default, "patient")
            changed[name] = EarlierText(PRIVATE_OPTION if is_private else format_option(published))
    return changed, unknown


def _compare_locks(context: Context, earlier: Earlier) -> LockChange:
    for source in context.study.sources:
        if source.role == LOCK_ROLE:
            return "same" if source.sha256 in earlier.locks else "other"
    if context.choices.lock:
        return "new"
    return "dropped" if earlier.locks else "same"
