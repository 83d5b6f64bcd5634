"""Findings about cohorts and subgroups.

They rest on the stratified test. A model that makes no calls has no such test, so its groups are compared
in pairs.
"""

from collections.abc import Iterable, Iterator, Sequence

from clineval.questions.groups.results import GroupFinding
from clineval.report.findings import Priority, Statement, add_evidence, describe_each_cohort, get_findings
from clineval.report.phrases import (
    Phrase,
    abridge,
    name_cohort,
    name_estimate,
    name_rater,
    phrase,
    pluralize,
)
from clineval.report.report import Report, Subject
from clineval.results.estimates import CaveatKind, Estimate
from clineval.results.metrics import FEW_CASES

_MAX_GAPS = 3  # that are described in full
_MAX_SMALL_SUBGROUPS = 3


def describe_groups(report: Report) -> Iterator[Statement]:
    """Yield the findings on patients in several cohorts, and on gaps between cohorts or subgroups."""
    pattern = "{patients} had $cases in more than one cohort, so the cohorts are not independent tests"
    overlap = [
        phrase(pattern, patients=pluralize(finding.numbers["patients"], "patient"))
        for finding in report.results.get_findings(GroupFinding.SHARED_PATIENTS)
    ]
    yield Statement("Patients in several cohorts", Priority.PATIENTS_ACROSS_COHORTS, overlap)

    leads = [report.get_subject(cohort) for cohort in report.cohorts]
    tests = leads[0].get_group_tests(of_subgroups=False)
    parts = [
        _describe_test(leads[0], test)
        if test.is_defined
        else _describe_undefined_test(leads[0], test, Phrase("between cohorts"))
        for test in tests
    ]
    crude = [
        sentence for test in tests if test.is_defined for sentence in _describe_crude_accuracy(leads[0], test)
    ]
    if any(test.direction and _is_reversed(leads[0], test) for test in tests):
        parts, crude = parts + crude, []
    elif crude and len(leads) == 2:
        parts += _describe_crude_difference(leads[0])
    parts += _describe_cohort_differences(leads[0])
    yield Statement(
        "Cohorts",
        Priority.COHORTS,
        parts,
        shown_in=("cohorts" if tests else "cohort-differences",),
        details=crude,
    )

    gaps = describe_each_cohort(report, _describe_subgroup_gaps) + describe_each_cohort(
        report, _describe_subgroup_differences
    )
    auroc_gaps = [] if gaps else describe_each_cohort(report, _describe_auroc_gap)
    parts = (
        gaps
        + describe_each_cohort(report, _describe_columns_without_gap)
        + auroc_gaps
        + describe_each_cohort(report, _describe_untested_columns)
    )
    if differences := _list_differences(leads, of_subgroups=True):
        parts.append(_describe_comparison_count(differences, "subgroups"))
    parts += describe_each_cohort(report, _describe_small_subgroups)
    if not (gaps or auroc_gaps):
        parts += describe_each_cohort(report, _describe_rare_classes)
    priority = Priority.SUBGROUP_GAPS if gaps or auroc_gaps else Priority.NO_SUBGROUP_GAPS
    is_tested = any(lead.get_group_tests(of_subgroups=True) for lead in leads)
    yield Statement(
        "Subgroups", priority, parts, shown_in=("subgroups" if is_tested else "subgroup-differences",)
    )


def describe_clearest_gaps(report: Report) -> list[Phrase]:
    """Return, for the abstract, each cohort's clearest gap between subgroups, then any between cohorts."""

    def describe_clearest(lead: Subject) -> Phrase | None:
        tests = _list_significant_tests(lead)
        return _describe_test(lead, tests[0]) if tests else None

    first = report.get_subject(report.cohorts[0])
    tests = [test for test in first.get_group_tests(of_subgroups=False) if test.direction]
    if "accuracy" in report.list_headlines(1):  # each cohort's primary result then shows the gap
        tests = [test for test in tests if _is_reversed(first, test)]
    between = [_describe_test(first, test) for test in tests]
    within = describe_each_cohort(report, describe_clearest, len(report.cohorts))
    return (within or describe_each_cohort(report, _describe_auroc_gap)) + between


def _describe_small_subgroups(lead: Subject) -> Phrase | None:
    """Name the subgroups in which no gap was found, and which are too small for that to mean much."""
    keys = [row.key for row in _list_differences([lead], of_subgroups=True) if row.direction]
    with_gap = {group for key in keys for group in (key.group, key.minus_group)}
    for test in _list_significant_tests(lead):
        with_gap |= {test.groups[0], test.groups[-1]}
    small = []
    for finding in get_findings(lead, GroupFinding.SMALL_SUBGROUP):
        if finding.group.subgroup and finding.group not in with_gap:
            size = pluralize(finding.numbers["patients"], "patient")
            small.append(phrase("{column} = {value} ({size})", size=size, **finding.group.subgroup._asdict()))
    if not small:
        return None
    pattern = "there were too few patients to exclude a difference for {small}"
    return phrase(pattern, small=abridge(small, _MAX_SMALL_SUBGROUPS))


def _describe_rare_classes(lead: Subject) -> Phrase | None:
    """Caution that a test of accuracy says little about a class that is small in some subgroup."""
    n_groups = [len(test.groups) for test in lead.get_group_tests(of_subgroups=True) if test.is_defined]
    if not n_groups or min(lead.size.classes.values()) >= FEW_CASES * max(n_groups):
        return None
    rarer = "class" if len(lead.size.classes) == 2 else "classes"
    return Phrase(f"there were too few $cases of the rarer {rarer} to exclude a difference in sensitivity")


# The stratified tests.


def _get_column(test: Estimate) -> str:
    assert test.key.group.subgroup is not None
    return test.key.group.subgroup.column


def _name_columns(tests: Sequence[Estimate]) -> Phrase:
    return phrase("by {columns}", columns=abridge([_get_column(test) for test in tests]))


def _describe_p_value(test: Estimate) -> Phrase:
    return phrase("adjusted {test:p}" if test.get_caveat(CaveatKind.ADJUSTED_P) else "{test:p}", test=test)


def _describe_accuracy(lead: Subject, predicate: Phrase, p_value: Phrase, *, differs: bool) -> Phrase:
    pattern = "after adjustment for class mix, the accuracy of {who} {predicate}"
    claim = phrase(pattern, who=name_rater(lead.rater), predicate=predicate)
    return add_evidence(claim, p_value, is_negative=not differs)


def _name_extremes(test: Estimate) -> dict[str, Phrase]:
    """Return the names of the two groups that are most clearly apart, as `first` and `second`."""
    best, worst = test.groups[0], test.groups[-1]
    if not best.subgroup:
        return {"first": name_cohort(best.name), "second": name_cohort(worst.name)}
    first = phrase("{column} = {level}", column=_get_column(test), level=best.name)
    return {"first": first, "second": phrase("{level}", level=worst.name)}


def _describe_test(lead: Subject, test: Estimate) -> Phrase:
    """State a test's result, and name the two groups that are most clearly apart."""
    is_of_subgroups = bool(test.groups[0].subgroup)
    groups = phrase("the {count:word} cohorts", count=len(test.groups))
    if is_of_subgroups:
        groups = phrase(
            "{count:word} subgroups by {column}", count=len(test.groups), column=_get_column(test)
        )
    is_pair = len(test.groups) == 2
    if is_pair and test.direction:
        preposition = "for" if is_of_subgroups else "in"
        pattern = f"was higher {preposition} {{first}} than {preposition} {{second}}"
    elif is_pair:
        pattern = "did not clearly differ between {groups}"
    elif test.direction:
        pattern = "differed among {groups}, most clearly between {first} and {second}"
    else:
        pattern = "did not clearly differ among {groups}"
    predicate = phrase(pattern, groups=groups, **_name_extremes(test))
    return _describe_accuracy(lead, predicate, _describe_p_value(test), differs=bool(test.direction))


def _is_reversed(lead: Subject, test: Estimate) -> bool:
    """Return whether the better group of a clear test has no higher accuracy overall (Simpson's paradox)."""
    high, low = (lead.get_defined("accuracy", group=group) for group in (test.groups[0], test.groups[-1]))
    return bool(test.direction and high and low and high.estimate <= low.estimate)


def _describe_crude_accuracy(lead: Subject, test: Estimate) -> Iterator[Phrase]:
    """Give the unadjusted accuracy of the two groups that a test's sentence is about."""
    high, low = (lead.get_defined("accuracy", group=group) for group in (test.groups[0], test.groups[-1]))
    if high and low and (len(test.groups) == 2 or test.direction):
        preposition = "for" if test.groups[0].subgroup else "in"
        opening = "unadjusted accuracy was"
        if _is_reversed(lead, test):
            opening = "unadjusted accuracy did not show this, and was"
        pattern = (
            f"{opening} {{high:counted}} {preposition} {{first}} and {{low:counted}} {preposition} {{second}}"
        )
        yield phrase(pattern, high=high, low=low, **_name_extremes(test))


def _describe_crude_difference(lead: Subject) -> Iterator[Phrase]:
    """Give the size of the gap between two cohorts, which their test does not."""
    for first, second in lead.results.compared_groups:
        if not first.subgroup and (row := lead.get_defined("accuracy", group=first, minus_group=second)):
            pattern = "the unadjusted difference, {first} minus {second}, was {row}"
            yield phrase(pattern, first=first.name, second=second.name, row=row)


def _describe_undefined_test(lead: Subject, test: Estimate, between: Phrase) -> Phrase:
    pattern = "the accuracy of {who} was not compared {between}, as {reason}"
    return phrase(pattern, who=name_rater(lead.rater), between=between, reason=test.note)


def _list_significant_tests(lead: Subject) -> list[Estimate]:
    """Return the cohort's significant tests between subgroups, the smallest p value first."""
    tests = [test for test in lead.get_group_tests(of_subgroups=True) if test.direction]
    return sorted(tests, key=lambda test: test.p_unadjusted)


def _describe_subgroup_gaps(lead: Subject) -> Iterator[Phrase]:
    tests = _list_significant_tests(lead)
    for test in tests[:_MAX_GAPS]:
        yield _describe_test(lead, test)
        if test is tests[0] or _is_reversed(lead, test):
            yield from _describe_crude_accuracy(lead, test)
    if len(tests) > _MAX_GAPS:
        yield phrase("accuracy also differed {columns}", columns=_name_columns(tests[_MAX_GAPS:]))


def _describe_columns_without_gap(lead: Subject) -> Phrase | None:
    tests = [
        test for test in lead.get_group_tests(of_subgroups=True) if test.is_defined and not test.direction
    ]
    if not tests:
        return None
    columns = abridge([_get_column(test) for test in tests])
    predicate = phrase("did not clearly differ by {columns:or}", columns=columns)
    p_value = _describe_p_value(min(tests, key=lambda test: test.p_value))
    if len(tests) > 1:
        p_value = phrase("smallest {p}", p=p_value)
    return _describe_accuracy(lead, predicate, p_value, differs=False)


def _describe_untested_columns(lead: Subject) -> list[Phrase]:
    by_reason: dict[str, list[Estimate]] = {}
    for test in lead.get_group_tests(of_subgroups=True):
        if not test.is_defined:
            by_reason.setdefault(test.note, []).append(test)
    return [_describe_undefined_test(lead, tests[0], _name_columns(tests)) for tests in by_reason.values()]


# Differences between pairs of groups, for a model with no stratified test.


def _list_differences(leads: Iterable[Subject], *, of_subgroups: bool) -> list[Estimate]:
    """Return the differences in one measure, the largest first, of those leads that have no such test."""
    rows: list[Estimate] = []
    for lead in leads:
        if not lead.get_group_tests(of_subgroups=of_subgroups) and (metric := lead.metric_between_groups):
            rows += _list_pairs(lead, metric, of_subgroups=of_subgroups)
    return sorted(rows, key=lambda row: -abs(row.estimate))


def _list_pairs(lead: Subject, metric: str, *, of_subgroups: bool) -> Iterator[Estimate]:
    for first, second in lead.results.compared_groups:
        is_in_cohort = first.subgroup is not None and first.whole_cohort == lead.cohort.group
        is_wanted = is_in_cohort if of_subgroups else first.subgroup is None
        if is_wanted and (row := lead.get_defined(metric, group=first, minus_group=second)):
            yield row


def _describe_comparison_count(rows: Sequence[Estimate], groups: str) -> Phrase:
    """Say how many comparisons were made between "cohorts" or "subgroups", and how many were clear."""
    n_clear = sum(bool(row.direction) for row in rows)
    if len(rows) == 1:
        pattern = "one comparison of {what} between {groups} was made"
        pattern += "" if n_clear else ", and showed no clear difference"
    else:
        pattern = "of {total} comparisons of {what} between {groups}, {clear} showed a clear difference"
        pattern += " after Holm's adjustment"
    measure = phrase("the {what} of {who}", what=name_estimate(rows[0]), who=name_rater(rows[0].key.rater))
    return phrase(pattern, total=len(rows), what=measure, groups=groups, clear=n_clear or "none")


def _describe_difference(row: Estimate) -> Phrase:
    if not (shared := row.get_caveat(CaveatKind.SHARED_CLASSES)):
        return phrase("difference {row}", row=row)
    classes = pluralize(float(shared.details[0]), "shared class", "shared classes")
    return phrase("difference {row}; {classes}", row=row, classes=classes)


def _describe_cohort_differences(lead: Subject) -> Iterator[Phrase]:
    """Yield the largest clear differences between cohorts or, if none is clear, the largest of all."""
    rows = _list_differences([lead], of_subgroups=False)
    if len(rows) > 1:
        yield _describe_comparison_count(rows, "cohorts")
    shown = [row for row in rows if row.direction][:_MAX_GAPS] or rows[:1]
    for row in shown:
        assert row.key.minus_group
        pattern = "the {what} of {who} did not clearly differ between {first} and {second} ({difference})"
        if row.direction:
            pattern = "the {what} of {who} was {direction} in {first} than in {second} ({difference})"
        yield phrase(
            pattern,
            what=name_estimate(row),
            who=name_rater(lead.rater),
            direction=row.direction,
            first=name_cohort(row.key.group.name),
            second=name_cohort(row.key.minus_group.name),
            difference=_describe_difference(row),
        )


def _describe_subgroup_pair(row: Estimate) -> Phrase:
    assert row.key.minus_group and row.key.group.subgroup
    return phrase(
        "{what} was {direction} for {column} = {value} than for {other} ({difference})",
        what=name_estimate(row),
        direction=row.direction,
        other=row.key.minus_group.name,
        difference=_describe_difference(row),
        **row.key.group.subgroup._asdict(),
    )


def _describe_auroc_gap(lead: Subject) -> Phrase | None:
    """Describe the largest clear gap in macro AUROC, where the tests of accuracy alone would reassure."""
    if not lead.get_group_tests(of_subgroups=True):
        return None
    rows = [row for row in _list_pairs(lead, "macro_auroc", of_subgroups=True) if row.direction]
    return _describe_subgroup_pair(max(rows, key=lambda row: abs(row.estimate))) if rows else None


def _describe_subgroup_differences(lead: Subject) -> list[Phrase]:
    rows = _list_differences([lead], of_subgroups=True)
    parts = [_describe_subgroup_pair(row) for row in rows if row.direction]
    if len(parts) > _MAX_GAPS:
        rest = pluralize(len(parts) - _MAX_GAPS, "more pair")
        parts[_MAX_GAPS:] = [phrase("it also differed in {rest} of subgroups", rest=rest)]
    return parts
