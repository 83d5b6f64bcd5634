"""What has changed since an earlier review: its results, and all that bears on the verdict."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from clineval.core.errors import InputError
from clineval.core.labels import find_label, normalise_label
from clineval.core.options import Options
from clineval.engine.context import Context
from clineval.engine.targets import parse_key
from clineval.inputs.study import Earlier
from clineval.questions.verdict.analysis_marks import is_a_floor
from clineval.questions.verdict.results import Change, FromEarlier, MarkChange, Since, option_text
from clineval.results.estimates import Estimate
from clineval.results.keys import Group, View
from clineval.results.lock import LOCK_ROLE
from clineval.results.published import PRIVATE_OPTION, is_known

_UNDER_THE_CHOICES = ("answer_rate", "accuracy")
_NUMBERS = ("estimate", "conf_low", "conf_high", "numerator", "denominator")
_MOST_COHORTS = 2
# They decide which cases count, what counts as right, or how a mark is judged.
_IN_A_LOCK = ("aim", "select_by", "recalibrate", "training_mix", "families", "min_confidence")
_RECOGNISED = ("truth", "predicted", "probabilities", "models", "patient")
_WITH_TEXT = ("where", "unknown", "abstain", "rename", "unit", "ignore", "families", *_RECOGNISED)
_OPTIONS_OF_THE_VERDICT = (
    *("where", "excluded", "unknown", "abstain", "rename", "unit", "ignore"),
    *("target_mix", "level", "interval", "design", "accept", *_RECOGNISED, *_IN_A_LOCK),
)


def _before(earlier: Earlier, group: str, now: Estimate) -> Estimate | None:
    table = earlier.results
    # A model whose choices changed no call had no rows in that view.
    view = "" if now.key.view == "locked_all" and "locked_all" not in set(table["view"]) else now.key.view
    wanted = {"group": group, "rater": earlier.lead, "view": view, "metric": now.key.metric}
    rows = table[
        (table[list(wanted)] == pd.Series(wanted)).all(axis=1) & (table["versus"] + table["label"] == "")
    ]
    if rows.empty:
        return None
    estimate, low, high, numerator, denominator = (float(rows.iloc[0][name]) for name in _NUMBERS)
    return Estimate(
        now.key,
        now.metric,
        estimate,
        low,
        high,
        numerator=numerator,
        denominator=denominator,
        cases=int(np.nan_to_num(denominator)),
    )


def _changes(context: Context, earlier: Earlier) -> Iterator[Change]:
    """A cohort stands beside its namesake or, if none has one, beside the first cohorts of that folder."""
    overall = dict.fromkeys([context.options.primary_metric or "balanced_accuracy", "accuracy"])
    lock = context.choices.lock
    governed = (name for name in _UNDER_THE_CHOICES if lock and lock.of_lead.cut_off)
    measures: list[tuple[str, View]] = [(name, "locked") for name in governed]
    if lock and lock.of_lead.differential and not measures:
        measures.append(("set_coverage", "locked"))
    measures += [(name, "locked_all" if lock and lock.of_lead.changes_calls else "") for name in overall]
    names = list(earlier.tests)
    has_namesake = any(find_label(each.group.name, names) is not None for each in context.scored)
    others = [] if has_namesake else names[:_MOST_COHORTS]
    for cohort in [each for each in context.scored if each.is_test] or context.scored:
        place = find_label(cohort.group.name, names)
        for name in others if place is None else [names[place]]:
            for metric, view in measures:
                now = context.estimates.get(metric, cohort.finished.lead, group=cohort.group, view=view)
                if now and (before := _before(earlier, earlier.tests[name], now)):
                    yield Change(now, before, FromEarlier(name))


def _plain_key(key: str, context: Context) -> str:
    """Return a mark's key in one spelling, without the name of the model that leads."""
    try:
        target = parse_key("pass_marks", key, context.study)
    except InputError:  # it names a class that this study lacks
        return key
    leads = find_label(target.rater, [each.finished.lead for each in context.cohorts[:1]]) is not None
    return normalise_label(str(replace(target, rater="" if leads else target.rater)))


def _changed_marks(context: Context, earlier: Earlier) -> tuple[list[MarkChange], int]:
    """Return the earlier marks that were changed or dropped, and the number of new ones."""
    now = {_plain_key(key, context): (key, mark) for key, mark in context.options.pass_marks.items()}
    published = earlier.options.get("pass_marks", {})
    typed = list(earlier.typed_options.get("pass_marks", ()))
    changes = []
    for place, (shown, before) in enumerate(published.items()):
        # Only a key with a placeholder needs its private spelling.
        known = typed[place] if not is_known(shown) and len(typed) == len(published) else shown
        key, mark = now.pop(_plain_key(known, context), ("", None))
        if mark is None:
            changes.append(MarkChange(FromEarlier(shown), before, None, is_weaker=True))
        elif mark != before:
            is_weaker = (mark < before) == is_a_floor(context, key)
            changes.append(MarkChange(FromEarlier(shown), before, mark, is_weaker))
    return changes, len(now)


def _comparable(value: object) -> object:
    """Return an option's value without what means nothing: the order of a list, and empty fields."""
    if isinstance(value, dict):
        return {key: _comparable(item) for key, item in value.items() if item is not None}
    return sorted(value) if isinstance(value, list) else value


def _count_cases_before(earlier: Earlier) -> int:
    """Return the cases on which its leading model was tested; 0 if it has no accuracy to tell by."""
    table = earlier.results
    is_main = (table["view"] + table["versus"] == "") & (table["metric"] == "accuracy")
    rows = table[is_main & (table["rater"] == earlier.lead) & table["group"].isin(earlier.tests.values())]
    return int(rows["denominator"].sum())


def _compare_options(context: Context, earlier: Earlier) -> tuple[dict[str, FromEarlier], tuple[str, ...]]:
    """Return each option that differs, with what may be said of its earlier value; and those that may."""
    now, defaults = (each.model_dump(mode="json", exclude_none=True) for each in (context.options, Options()))
    changed, unknown = {}, []
    for name in _OPTIONS_OF_THE_VERDICT:
        default, value = defaults.get(name), now.get(name)
        published = earlier.options.get(name, default)
        before = earlier.typed_options.get(name, published)
        # A column that one review names and the other leaves to be recognised is no change.
        is_recognised = name in _RECOGNISED and not (before and value)
        is_in_the_lock = name in _IN_A_LOCK and context.study.lock and not value
        if is_recognised or is_in_the_lock:
            continue
        if name not in earlier.typed_options and not is_known(published) and value != default:
            unknown.append(name)
        elif _comparable(before) != _comparable(value):
            # A folder of an older version may have published text that this one would not.
            is_private = name in _WITH_TEXT and published not in (default, "patient")
            changed[name] = FromEarlier(PRIVATE_OPTION if is_private else option_text(published))
    return changed, tuple(unknown)


def _lock_change(context: Context, earlier: Earlier) -> Literal["same", "other", "dropped", "new"]:
    if read := next((each for each in context.study.sources if each.role == LOCK_ROLE), None):
        return "same" if read.sha256 in earlier.locks else "other"
    if context.choices.lock:
        return "new"
    return "dropped" if earlier.locks else "same"


def _lead_of_the_test(context: Context) -> str:
    has_roles = context.choices.lock or context.options.pass_marks
    tests = [each for each in context.cohorts if each.is_test or not has_roles] or context.cohorts
    return tests[0].finished.lead


def since_earlier(context: Context) -> Iterator[Since]:
    if not (earlier := context.study.earlier):
        return
    tables = (each for each in context.study.sources if "table" in each.role or each.role == "arrays")
    cohorts = [each.group for each in context.cohorts]
    names = [group.name for group in cohorts]
    tests = [each.group.cohort for each in context.cohorts if each.group.cohort and not each.is_tuning]
    first = context.cohorts[0].finished
    lead = first.rater(first.lead)
    marks, new_marks = _changed_marks(context, earlier)
    yield Since(
        FromEarlier(earlier.lead),
        None if earlier.real_lead is None else earlier.real_lead == _lead_of_the_test(context),
        earlier.outcome,
        all(earlier.hashes.get(each.role) == each.sha256 for each in tables),
        _count_cases_before(earlier),
        tuple(_changes(context, earlier)),
        tuple(marks),
        new_marks,
        _lock_change(context, earlier),
        (earlier.runs, max(len(lead.runs) if lead else 1, 1)),
        tuple(FromEarlier(name) for name in earlier.tests if name and find_label(name, names) is None),
        tuple(Group(level) for level in tests if find_label(level.value, list(earlier.tests)) is None),
        *_compare_options(context, earlier),
    )
