"""Why the verdict is what it is, and what would settle it."""

from collections.abc import Iterator

from clineval.document.findings.rows import judged
from clineval.document.findings.withheld import withheld_verdicts
from clineval.document.phrases import Phrase, counted, phrase, some, which_cohort, who
from clineval.document.report import Report
from clineval.results.findings import PassMark


def still_needed(report: Report, mark: PassMark, more: str = "") -> str:
    """For a cell. An aim that could not be shown has no estimate, and needs more patients in tuning."""
    if mark.verdict != "too few cases to say" or not mark.actual.defined:
        return ""
    count = "very many" if mark.more_cases is None else f"about {report.style.count(mark.more_cases)}"
    return count + (more if mark.looks_met else " to fail")


def _count(report: Report) -> Phrase:
    marks = report.results.pass_marks
    met, failed = (sum(each.verdict == verdict for each in marks) for verdict in ("met", "not met"))
    cohorts = [
        which_cohort(name)
        for name in dict.fromkeys(each.actual.key.group.whole_cohort.name for each in marks)
        if name
    ]
    raters = {each.actual.key.rater for each in marks}
    if len(marks) == 1:
        outcome = "was met" if met else "was not met" if failed else "is not settled"
        pattern = f"the pass mark{{whose}}{{where}} {outcome}"
    elif met == len(marks):
        pattern = ("both" if met == 2 else "all {total}") + " pass marks{whose} were met{where}"
    else:
        pattern = "of {total} pass marks{whose}{where}, {counts}"
    counts = {"met": met, "not met": failed, "not settled": len(marks) - met - failed}
    return phrase(
        pattern,
        total=len(marks),
        whose=phrase(" for {who}", who=who(*raters)) if len(raters) == 1 else "",
        where=phrase(" in {cohorts}", cohorts=some(cohorts, 4)) if cohorts else "",
        counts=[
            phrase(f"{{count}} {'was' if count == 1 else 'were'} {words}", count=count)
            for words, count in counts.items()
            if count
        ],
    )


def _to_settle(report: Report) -> Iterator[Phrase]:
    unsettled = [each for each in report.results.pass_marks if each.verdict == "too few cases to say"]
    hopeful = [each for each in unsettled if each.actual.defined and each.looks_met]
    most: dict[str, int] = {}
    for mark in hopeful:
        name = mark.actual.key.group.whole_cohort.name
        most[name] = max(most.get(name, 0), mark.more_cases or 0)
    needed = [
        phrase(
            "about {cases} in {cohort}" if name else "about {cases}",
            cases=counted(count, "more case"),
            cohort=which_cohort(name),
        )
        for name, count in most.items()
        if count
    ]
    within_reach = sum(each.more_cases is not None for each in hopeful)
    if needed:
        which = (
            "it" if len(unsettled) == 1 else "them" if within_reach == len(unsettled) else "{count} of them"
        )
        pattern = f"if the estimates hold, meeting {which} would take {{needed}}"
        yield phrase(pattern, count=within_reach, needed=some(needed, 4))
    if count := len(hopeful) - within_reach:
        yield phrase(
            "for {marks} the estimate is too near for any likely number of cases",
            marks=counted(count, "mark"),
        )
    if count := sum(each.actual.defined and not each.looks_met for each in unsettled):
        yield phrase("for {marks} the estimate itself falls short", marks=counted(count, "mark"))
    if count := sum(not each.actual.defined for each in unsettled):
        yield phrase("for {marks} there is no result to judge", marks=counted(count, "mark"))


def decision_sentences(report: Report) -> list[Phrase]:
    decision, lock = report.results.decision, report.results.lock
    if decision is None:
        return [Phrase("no pass marks were set, so there is nothing to decide by")]
    told = [_count(report)] if report.results.pass_marks else []
    if decision.outcome == "not yet known":
        told += _to_settle(report)
    if lacking := [judged(report, row, row.key.rater) for row in decision.without_cases]:
        told.append(phrase("there is no case by which to judge {lacking}", lacking=some(lacking, 2)))
    if not decision.is_tested:
        told.append(Phrase("a go needs a test on new patients alone, who had no part in training or tuning"))
    if lock and lock.of_lead.unshown:
        told.append(Phrase("an aim could not be shown in tuning, and a go needs that first"))
    return [*told, *withheld_verdicts(report, "pass_marks")]
