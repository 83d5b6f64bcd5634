"""What has changed since an earlier output folder, for the model that leads in each."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from clineval.analyses.context import Context
from clineval.inputs.study import Earlier
from clineval.labels import find_label
from clineval.results.estimates import Estimate
from clineval.results.findings import Change, FromEarlier, Since
from clineval.results.keys import View

_UNDER_THE_CHOICES = ("answer_rate", "accuracy")
_NUMBERS = ("estimate", "conf_low", "conf_high", "numerator", "denominator")
_MOST_COHORTS = 2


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


def since_earlier(context: Context) -> Iterator[Since]:
    if earlier := context.study.earlier:
        tables = (each for each in context.study.sources if "table" in each.role or each.role == "arrays")
        is_same = all(earlier.hashes.get(each.role) == each.sha256 for each in tables)
        yield Since(FromEarlier(earlier.lead), earlier.outcome, is_same, tuple(_changes(context, earlier)))
