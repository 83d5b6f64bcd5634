"""Which models, cohorts and classes a table lacks. Its footnote names them, whatever the cause."""

from collections.abc import Collection, Iterator, Sequence
from typing import Literal

from clineval.report.phrases import Phrase, phrase, some, which_cohort
from clineval.report.report import Report
from clineval.results.estimates import Key
from clineval.results.finished import Cohort
from clineval.results.metrics import GROUP_TEST

Dimension = Literal["models", "cohorts", "classes"]
_SINGULAR = {"models": "model", "classes": "class"}


def _lacking(report: Report, keys: Sequence[Key], dimension: Dimension) -> list[str]:
    """Rows that are about none of a kind, as the readers' are about no model, lack none of it."""
    if dimension == "models":
        everything, shown = (
            report.results.with_role("model"),
            {key.rater for key in keys} | {key.versus for key in keys},
        )
    else:
        everything, shown = (
            list(report.results.classes),
            {key.label for key in keys if key.view not in report.results.hierarchy},
        )
    return [] if shown.isdisjoint(everything) else [name for name in everything if name not in shown]


def _of_a_kind(report: Report, by_cohort: dict[Cohort, list[Key]], dimension: Dimension) -> Iterator[Phrase]:
    lacking = {cohort: _lacking(report, keys, dimension) for cohort, keys in by_cohort.items()}
    by_place: dict[tuple[str, ...], list[str]] = {}
    for name in dict.fromkeys(name for names in lacking.values() for name in names):
        by_place.setdefault(tuple(cohort.name for cohort in lacking if name in lacking[cohort]), []).append(
            name
        )
    for cohorts, names in by_place.items():
        yield phrase(
            "the {noun} {names}" if len(cohorts) == len(by_cohort) else "in {cohorts}, the {noun} {names}",
            noun=dimension if len(names) > 1 else _SINGULAR[dimension],
            names=some(names),
            cohorts=some(list(map(which_cohort, cohorts)), 3),
        )


def omitted(report: Report, keys: Sequence[Key], dimensions: Collection[Dimension]) -> str:
    """The footnote of a table whose cells have these keys; empty if it lacks nothing."""
    by_cohort: dict[Cohort, list[Key]] = {}
    for key in (key for key in keys if key.metric != GROUP_TEST):  # a test between cohorts is in none
        for group in filter(None, [key.group, key.minus_group]):
            by_cohort.setdefault(report.results.cohort_of(group), []).append(key)
    parts = [part for kind in dimensions if kind != "cohorts" for part in _of_a_kind(report, by_cohort, kind)]
    cohorts = [which_cohort(cohort.name) for cohort in report.cohorts if cohort not in by_cohort]
    if keys and cohorts and "cohorts" in dimensions:
        parts.insert(0, phrase("{cohorts}", cohorts=some(cohorts)))
    return report.say("not in this table: {parts:clauses}.", parts=parts) if parts else ""
