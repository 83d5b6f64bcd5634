"""The rows of the results that the key of a claim or a pass mark points at."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from clineval.core.errors import InputError, did_you_mean
from clineval.core.labels import find_label, format_list, normalise_label, resolve_label
from clineval.engine.cohorts import CohortCases
from clineval.engine.context import Context
from clineval.engine.targets import EACH, MAIN, Target, parse_key
from clineval.measures.catalogue import list_measures
from clineval.results.estimates import Direction, Estimate, Key
from clineval.results.keys import Group, difference_name
from clineval.results.lock import ModelChoices

_OPPOSITE: dict[Direction, Direction] = {"higher": "lower", "lower": "higher", "": ""}
Groups = tuple[Group, Group | None]  # with the one that is taken from it, in a difference


def _reversed(row: Estimate) -> Estimate:
    key = row.key
    if key.minus_group:
        key = key._replace(group=key.minus_group, minus_group=key.group)
    else:
        key = key._replace(rater=key.versus, versus=key.rater)
    return row._replace(
        key=key,
        estimate=0 - row.estimate,
        conf_low=0 - row.conf_high,
        conf_high=0 - row.conf_low,
        direction=_OPPOSITE[row.direction],
    )


def either_way(context: Context, metric: str) -> Iterator[Estimate]:
    """Yield the metric's rows. A difference is stored one way round, and may be asked for the other."""
    for row in (row for row in context.estimates if row.key.metric == metric):
        if row.is_difference and not row.key.minus_view and row.key.view != "locked_all":
            yield _reversed(row)
        yield row


def _names(group: Group, is_usual: bool) -> list[str]:
    """As in results.csv, or without the cohort's column; in the usual cohorts, also without the cohort."""
    cohort, part = group.cohort.value if group.cohort else "", group.subgroup
    endings = [f"{part.column}={value}" for value in (part.value, EACH)] if part else [""]
    named = ["; ".join(filter(None, [cohort, ending])) for ending in endings]
    return [str(group), *named, *(endings if is_usual else ())]


def _groups(
    context: Context, target: Target, usual: Sequence[CohortCases], keys: Sequence[Key]
) -> list[Groups]:
    wholes = [each.group for each in usual]
    if not target.group:
        return [(group, None) for group in wholes]
    if (place := find_label(target.group, [each.group.name for each in context.cohorts])) is not None:
        return [(context.cohorts[place].group, None)]
    by_name: dict[str, list[Groups]] = {}
    for group, minus in dict.fromkeys((key.group, key.minus_group) for key in keys):
        names = _names(group, group.whole_cohort in wholes)
        if minus:
            pairs = zip(names, _names(minus, minus.whole_cohort in wholes), strict=False)
            names = [difference_name(*pair) for pair in pairs if all(pair) and not pair[0].endswith(EACH)]
        for name in dict.fromkeys(filter(None, names)):
            by_name.setdefault(name, []).append((group, minus))
    if found := [
        each
        for name in by_name
        if normalise_label(name) == normalise_label(target.group)
        for each in by_name[name]
    ]:
        return found
    cohorts = [each.group.name for each in context.cohorts if each.group.name]
    hint = did_you_mean(target.group, [*cohorts, *by_name]) or (
        f" The cohorts are {format_list(cohorts)}." if cohorts else ""
    )
    raise InputError(
        f'There is no cohort or subgroup "{target.group}" with a result for {target.metric}.{hint}'
    )


def _with_raters(context: Context, target: Target) -> Target:
    featured = [name for cohort in context.cohorts for name in cohort.featured]
    raters = list(dict.fromkeys([*featured, *(row.key.rater for row in context.estimates)]))
    rater = resolve_label("rater", target.rater or context.choices.lead or raters[0], raters)
    versus = target.versus and resolve_label("rater", target.versus, raters)
    if rater == versus:
        raise InputError(
            f'"{target}" sets {rater} against itself, since it is the model that leads. If it is the one in '
            "use, no other was chosen over it. To judge another all the same, name it in front, as in MODEL/."
        )
    return replace(target, rater=rater, versus=versus)


def _views(context: Context, target: Target, label: str, between_groups: bool) -> list[str]:
    """A key without a view is about the model as it is locked. The first of these that has the row counts."""
    if target.view:
        return ["" if target.view == MAIN else target.view]
    if target.metric in (each.name for each in list_measures("referrals")):
        return ["contraction"]
    lock = context.choices.lock
    if (
        not (choices := lock and context.cohorts[0].is_locked and lock.models.get(target.rater))
        or between_groups
    ):
        return [""]
    # Between two raters, accuracy is about all cases: those that both answer are the easy ones.
    is_compared = target.versus and target.metric not in ("answer_rate", "set_coverage", "set_size")
    if governs(choices, target.metric, label) and not is_compared:
        return ["locked", "locked_all"] if choices.deciding_class else ["locked"]
    return ["locked_all"] if choices.changes_calls else [""]


class _Rows:
    """All that could be meant by a key, whatever their group, class and view."""

    def __init__(self, context: Context, target: Target) -> None:
        self._context, self._target = context, _with_raters(context, target)
        wanted = (self._target.rater, self._target.versus, target.threshold)
        self._rows = {
            (key.group, key.minus_group, key.label, difference_name(key.view, key.minus_view)): row
            for row in either_way(context, target.metric)
            if ((key := row.key).rater, key.versus, key.threshold) == wanted
        }

    def _one(self, key: str, group: Group, minus: Group | None, label: str) -> Estimate:
        views = _views(self._context, self._target, label, minus is not None)
        if row := next(filter(None, (self._rows.get((group, minus, label, view)) for view in views)), None):
            return row
        what = replace(self._target, rater="", view=views[0], label=label, group="", side="")
        is_elsewhere = any(each[2:] == (label, views[0]) for each in self._rows)
        hint = f" Name a cohort, as in {key}@COHORT." if is_elsewhere and not self._target.group else ""
        where = f" in {difference_name(group, minus)}" if any(group) else ""
        raise InputError(
            f'"{key}" cannot be judged: the input gives no {what} for {self._target.rater}{where}.{hint}'
        )

    def meant(self, key: str, usual: Sequence[CohortCases]) -> Iterator[Estimate]:
        context, target, keys = self._context, self._target, [each.key for each in self._rows.values()]
        classes = list(
            dict.fromkeys([*context.study.cases.classes, *(each.label for each in keys if each.label)])
        )
        for group, minus in _groups(context, target, usual, keys):
            cohort = next(each for each in context.cohorts if each.group == group.whole_cohort)
            if target.label == EACH:
                labels = _classes_with_cases(cohort, group, target.view)
            else:
                labels = [target.label and resolve_label("class", target.label, classes)]
            yield from (self._one(key, group, minus, label) for label in labels)


def _classes_with_cases(cohort: CohortCases, group: Group, view: str) -> list[str]:
    in_view = (each for each in cohort.case_sets if each.group == group and each.view in (view, ""))
    cases = [cohort.main, *in_view][-1].cases
    return cases.select_classes(cases.class_sizes > 0)


def rows_for(context: Context, option: str, key: str, usual: Sequence[CohortCases]) -> list[Estimate]:
    """The leading model's row in each of the usual cohorts, unless the key names another rater or group."""
    target = parse_key(option, key, context.study)
    try:
        return list(_Rows(context, target).meant(key, usual))
    except InputError as error:
        raise InputError(*(f"{option}: {each.message}" for each in error.problems), option=option) from None


AT_A_THRESHOLD = ("sensitivity", "specificity", "ppv", "npv")


def governs(choices: ModelChoices, metric: str, label: str) -> bool:
    """Whether one of the choices sets this measure."""
    if metric == "cut_off" or metric in (each.name for each in list_measures("lists")):
        return True
    if metric in ("accuracy", "answer_rate"):
        return choices.cut_off is not None
    return metric in AT_A_THRESHOLD and label in choices.class_thresholds
