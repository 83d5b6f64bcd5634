"""Findings about cohorts and subgroups.

They rest on the stratified test, which group_tests.py puts into words. A model that makes no calls has no
such test, so its groups are compared in pairs.
"""

from collections.abc import Iterable, Iterator, Sequence

from clineval.questions.groups.report_test_sentences import (
    between_cohorts,
    clear_tests,
    other_subgroup_results,
    subgroup_gaps,
)
from clineval.questions.groups.results import GroupFinding
from clineval.report.phrases import Phrase, clauses, counted, phrase, some, what, which_cohort, who
from clineval.report.report import Report, Subject
from clineval.report.statement import Priority, Statement, found, in_each
from clineval.results.caveats import CaveatKind
from clineval.results.estimates import Estimate

_MOST_DIFFERENCES_TOLD = 3


def _largest_first(leads: Iterable[Subject], *, of_subgroups: bool) -> list[Estimate]:
    """Return the differences between pairs of groups, in one measure, for leads with no stratified test."""
    rows = (
        lead.defined(metric, group=first, minus_group=second)
        for lead in leads
        if not lead.group_tests(of_subgroups=of_subgroups) and (metric := lead.metric_between_groups)
        for first, second in lead.results.compared_groups
        if bool(first.subgroup) == of_subgroups
        and (not of_subgroups or first.whole_cohort == lead.cohort.group)
    )
    return sorted(filter(None, rows), key=lambda row: -abs(row.estimate))


def _how_many(rows: Sequence[Estimate], groups: str) -> Phrase:
    clear = sum(bool(row.direction) for row in rows)
    if len(rows) == 1:
        pattern = "one comparison of {what} between {groups} was made"
        pattern += "" if clear else ", and showed no clear difference"
    else:
        pattern = "of {all} comparisons of {what} between {groups}, {clear} showed a clear difference"
        pattern += " after allowing for their number"
    whose = phrase("the {what} of {who}", what=what(rows[0]), who=who(rows[0].key.rater))
    return phrase(pattern, all=len(rows), what=whose, groups=groups, clear=clear or "none")


def _difference(row: Estimate) -> Phrase:
    if not (shared := row.caveat(CaveatKind.SHARED_CLASSES)):
        return phrase("difference {row}", row=row)
    classes = counted(float(shared.details[0]), "class", "classes")
    return phrase("difference {row}, over the {classes} that both hold", row=row, classes=classes)


def _cohort_differences(lead: Subject) -> Iterator[Phrase]:
    rows = _largest_first([lead], of_subgroups=False)
    if len(rows) > 1:
        yield _how_many(rows, "cohorts")
    for row in [row for row in rows if row.direction][:_MOST_DIFFERENCES_TOLD] or rows[:1]:
        assert row.key.minus_group
        pattern = "the {what} of {who} did not clearly differ between {first} and {second}: {difference}"
        if row.direction:
            pattern = "the {what} of {who} was {direction} in {first} than in {second}: {difference}"
        yield phrase(
            pattern,
            what=what(row),
            who=who(lead.rater),
            direction=row.direction,
            first=which_cohort(row.key.group.name),
            second=which_cohort(row.key.minus_group.name),
            difference=_difference(row),
        )


def _subgroup_differences(lead: Subject) -> Phrase | None:
    clear = [
        phrase(
            "{what} was {direction} for {column} = {first} than for {second}: {difference}",
            what=what(row),
            direction=row.direction,
            column=level.column,
            first=level.value,
            second=row.key.minus_group.name,
            difference=_difference(row),
        )
        for row in _largest_first([lead], of_subgroups=True)
        if row.direction and row.key.minus_group and (level := row.key.group.subgroup)
    ]
    told, rest = clear[:_MOST_DIFFERENCES_TOLD], clear[_MOST_DIFFERENCES_TOLD:]
    return clauses([*told, phrase("{count} more", count=len(rest))] if rest else told)


def _small_subgroups(lead: Subject) -> Phrase | None:
    """Those in which nothing was found, where that says little."""
    clear = [row.key for row in _largest_first([lead], of_subgroups=True) if row.direction]
    told = {group for key in clear for group in (key.group, key.minus_group)}
    for test in clear_tests(lead):
        told |= {test.groups[0], test.groups[-1]}
    small = [
        phrase(
            "{column} = {level} ({size})",
            column=level.column,
            level=level.value,
            size=counted(each.numbers["patients"], "patient"),
        )
        for each in found(lead, GroupFinding.SMALL_SUBGROUP)
        if (level := each.group.subgroup) and each.group not in told
    ]
    verb = "is" if len(small) == 1 else "are"
    return phrase("{small} {verb} too small to tell", small=some(small, 4), verb=verb) if small else None


def _exhibits(leads: Sequence[Subject], *, of_subgroups: bool) -> tuple[str, ...]:
    noun = "subgroup" if of_subgroups else "cohort"
    is_tested = any(lead.group_tests(of_subgroups=of_subgroups) for lead in leads)
    return (f"{noun}s" if is_tested else f"{noun}-differences",)


def about_groups(report: Report) -> Iterator[Statement]:
    overlap = [
        phrase(
            "{patients} had cases in more than one cohort, so the cohorts are not independent tests",
            patients=counted(each.numbers["patients"], "patient"),
        )
        for each in report.results.found(GroupFinding.SHARED_PATIENTS)
    ]
    yield Statement("Patients in several cohorts", Priority.PATIENTS_ACROSS_COHORTS, overlap)
    first = report.subject(report.cohorts[0])
    between = [*between_cohorts(first), *_cohort_differences(first)]
    yield Statement("Cohorts", Priority.COHORTS, between, shown_in=_exhibits([first], of_subgroups=False))
    leads = [report.subject(cohort) for cohort in report.cohorts]
    gaps = in_each(report, subgroup_gaps) + in_each(report, _subgroup_differences)
    rest = other_subgroup_results(report)
    if pairs := _largest_first(leads, of_subgroups=True):
        rest.append(_how_many(pairs, "subgroups"))
    yield Statement(
        "Subgroups",
        Priority.SUBGROUP_GAPS if gaps else Priority.NO_SUBGROUP_GAPS,
        gaps + rest + in_each(report, _small_subgroups),
        shown_in=_exhibits(leads, of_subgroups=True),
    )
