"""Sentences on the stratified tests between cohorts, and between subgroups."""

from clineval.report.phrases import Phrase, clauses, phrase, some, which_cohort, who
from clineval.report.report import Report, Subject
from clineval.report.statement import backed, in_each
from clineval.results.caveats import CaveatKind
from clineval.results.estimates import Estimate

_MOST_GAPS_TOLD = 3


def _column(test: Estimate) -> str:
    assert test.key.group.subgroup is not None
    return test.key.group.subgroup.column


def _p_value(test: Estimate) -> Phrase:
    return phrase("adjusted {test:p}" if test.caveat(CaveatKind.ADJUSTED_P) else "{test:p}", test=test)


def _claim(lead: Subject, predicate: Phrase) -> Phrase:
    pattern = "the accuracy of {who} {predicate}, allowing for class mix"
    return phrase(pattern, who=who(lead.rater), predicate=predicate)


def _result(lead: Subject, test: Estimate) -> Phrase:
    """State a test's result, with the accuracy of the two groups that are most clearly apart."""
    best, worst = test.groups[0], test.groups[-1]
    if best.subgroup:
        first = phrase("{column} = {level}", column=_column(test), level=best.name)
        second, preposition = phrase("{level}", level=worst.name), "for"
        groups = phrase("{count} subgroups by {column}", count=len(test.groups), column=_column(test))
    else:
        first, second, preposition = which_cohort(best.name), which_cohort(worst.name), "in"
        groups = phrase("{count} cohorts", count=len(test.groups))

    is_pair, is_clear = len(test.groups) == 2, bool(test.direction)
    patterns = {
        (True, True): "was higher {preposition} {first} than {preposition} {second}",
        (True, False): "did not clearly differ between {first} and {second}",
        (False, True): "differed among {groups}, most clearly between {first} and {second}",
        (False, False): "did not clearly differ among {groups}",
    }
    predicate = phrase(
        patterns[is_pair, is_clear], preposition=preposition, first=first, second=second, groups=groups
    )

    evidence = _p_value(test)
    high, low = lead.defined("accuracy", group=best), lead.defined("accuracy", group=worst)
    if high and low and (is_pair or is_clear):
        pattern = "{high:counted} against {low:counted}, {p}"
        if is_clear and high.estimate <= low.estimate:  # Simpson's paradox
            pattern = "{p}, although over all classes together it was {high:counted} against {low:counted}"
        evidence = phrase(pattern, high=high, low=low, p=evidence)
    return backed(_claim(lead, predicate), evidence)


def _not_made(lead: Subject, test: Estimate, between: Phrase) -> Phrase:
    pattern = "there is no test of the accuracy of {who} {between}, as {why}"
    return phrase(pattern, who=who(lead.rater), between=between, why=test.note)


def between_cohorts(lead: Subject) -> list[Phrase]:
    """State the result of the test between cohorts, if the rater has one."""
    return [
        _result(lead, test) if test.defined else _not_made(lead, test, Phrase("between cohorts"))
        for test in lead.group_tests(of_subgroups=False)
    ]


def clear_tests(lead: Subject) -> list[Estimate]:
    """Return the cohort's significant tests between subgroups, the smallest p value first."""
    tests = [test for test in lead.group_tests(of_subgroups=True) if test.direction]
    return sorted(tests, key=lambda test: test.p_unadjusted)


def subgroup_gaps(lead: Subject) -> Phrase | None:
    """State the clear gaps between a cohort's subgroups."""
    tests = clear_tests(lead)
    told = [_result(lead, test) for test in tests[:_MOST_GAPS_TOLD]]
    if rest := tests[_MOST_GAPS_TOLD:]:
        told.append(phrase("it also differed by {columns}", columns=some(list(map(_column, rest)))))
    return clauses(told)


def _no_clear_gap(lead: Subject) -> Phrase | None:
    tests = [test for test in lead.group_tests(of_subgroups=True) if test.defined and not test.direction]
    if not tests:
        return None
    predicate = phrase("did not clearly differ by {columns}", columns=some(list(map(_column, tests))))
    smallest = _p_value(min(tests, key=lambda test: test.p_value))
    return backed(_claim(lead, predicate), phrase("smallest {p}", p=smallest) if tests[1:] else smallest)


def _untested(lead: Subject) -> Phrase | None:
    by_reason: dict[str, list[Estimate]] = {}
    for test in lead.group_tests(of_subgroups=True):
        if not test.defined:
            by_reason.setdefault(test.note, []).append(test)
    return clauses(
        [
            _not_made(lead, tests[0], phrase("by {columns}", columns=some(list(map(_column, tests)))))
            for tests in by_reason.values()
        ]
    )


def other_subgroup_results(report: Report) -> list[Phrase]:
    """State which columns showed no clear gap, and which could not be tested."""
    return in_each(report, _no_clear_gap) + in_each(report, _untested)


def clearest_gaps(report: Report) -> list[Phrase]:
    """State, for the abstract, any clear gap between cohorts and each cohort's clearest between subgroups."""

    def clearest(lead: Subject) -> Phrase | None:
        return next((_result(lead, test) for test in clear_tests(lead)), None)

    first = report.subject(report.cohorts[0])
    between = [_result(first, test) for test in first.group_tests(of_subgroups=False) if test.direction]
    return between + in_each(report, clearest, len(report.cohorts))
