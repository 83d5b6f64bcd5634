"""Which models, cohorts and classes a table leaves out. Its footnote names them, whatever the cause."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from clineval.document.phrases import Phrase, Value, phrase, some, which_cohort, who
from clineval.document.report import Report
from clineval.results.estimates import Key
from clineval.results.finished import Cohort

Dimension = Literal["models", "cohorts", "classes"]


class _Omission(NamedTuple):
    name: Value
    is_in_results: bool


def _exists(report: Report, keys: Sequence[Key], **changes: Any) -> bool:
    rows = (report.results.estimates.get(**key._replace(**changes)._asdict()) for key in keys)
    return any(row and row.defined for row in rows)


def _within(report: Report, keys: Sequence[Key], dimension: Dimension) -> dict[str, bool]:
    """What one cohort's rows lack, and whether the results have it. Rows about none of a kind lack none."""
    everything: Sequence[str]
    if dimension == "models":
        everything, field = report.results.with_role("model"), "rater"
        shown = {name for key in keys for name in (key.rater, key.versus)}
    else:
        everything, field = report.results.classes, "label"
        shown = {key.label for key in keys if key.view != "families"}
    if shown.isdisjoint(everything):
        return {}
    kinds = list(dict.fromkeys(key._replace(label=key.label and keys[0].label) for key in keys))
    return {name: _exists(report, kinds, **{field: name}) for name in everything if name not in shown}


def _omissions(report: Report, keys: Sequence[Key], dimensions: Collection[Dimension]) -> Iterator[_Omission]:
    by_cohort: dict[Cohort, list[Key]] = {}
    for key in keys:
        for group in filter(None, [key.group, key.minus_group]):
            by_cohort.setdefault(report.results.cohort_of(group), []).append(key)
    for cohort in report.cohorts if "cohorts" in dimensions else ():
        if cohort not in by_cohort:
            yield _Omission(which_cohort(cohort.name), _exists(report, keys, group=cohort.group))
    for dimension in (each for each in dimensions if each != "cohorts"):
        lacking = {cohort: _within(report, own, dimension) for cohort, own in by_cohort.items()}
        for name, exists in dict.fromkeys(item for each in lacking.values() for item in each.items()):
            title = who(name) if dimension == "models" else name
            cohorts = [which_cohort(each.name) for each in lacking if lacking[each].get(name) == exists]
            pattern = "{name}" if len(cohorts) == len(lacking) else "{name} in {cohorts}"
            yield _Omission(phrase(pattern, name=title, cohorts=some(cohorts, 3)), exists)


def omitted(report: Report, keys: Sequence[Key], dimensions: Collection[Dimension]) -> list[Phrase]:
    """The sentences for a table whose cells have these keys."""
    omissions = list(_omissions(report, keys, dimensions)) if keys else []
    patterns = {
        True: "this table leaves out {names}; see results.csv",
        False: "there are no such results for {names}",
    }
    return [
        phrase(pattern, names=some(names))
        for is_in_results, pattern in patterns.items()
        if (names := [each.name for each in omissions if each.is_in_results == is_in_results])
    ]
