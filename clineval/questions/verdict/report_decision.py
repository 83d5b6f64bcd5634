"""Why the verdict is what it is, and what would settle it."""

from collections.abc import Iterator

from clineval.questions.verdict.report_evidence import NOT_PASSED, check_rows, remedies
from clineval.questions.verdict.results import Decision, PassMark
from clineval.report.phrases import Phrase, counted, phrase, some, which_cohort, who
from clineval.report.report import Report, sentences
from clineval.report.row_names import judged
from clineval.report.withheld import withheld_verdicts


def still_needed(report: Report, mark: PassMark, more: str = "") -> str:
    """For a cell. An aim that could not be shown has no estimate, and needs more patients in tuning."""
    if mark.verdict != "too few cases to say" or not mark.actual.defined:
        return ""
    count = "very many" if mark.more_cases is None else f"about {report.style.count(mark.more_cases)}"
    return count + (more if mark.looks_met else " to fail")


def _count(report: Report) -> Phrase:
    marks = report.results.all_of(PassMark)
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
    unsettled = [each for each in report.results.all_of(PassMark) if each.verdict == "too few cases to say"]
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
            "the mark"
            if len(unsettled) == 1
            else "the marks"
            if within_reach == len(unsettled)
            else "{count} of the marks"
        )
        pattern = f"if the estimates hold, meeting {which} would take {{needed}}"
        yield phrase(pattern, count=within_reach, needed=some(needed, 4))
    if count := len(hopeful) - within_reach:
        yield phrase(
            "for {marks} the estimate is so near that it would take very many more cases, or a better model",
            marks=counted(count, "mark"),
        )
    if count := sum(each.actual.defined and not each.looks_met for each in unsettled):
        yield phrase(
            "for {marks} the estimate itself falls short, so more cases would probably settle it as not met",
            marks=counted(count, "mark"),
        )
    if count := sum(not each.actual.defined for each in unsettled):
        yield phrase(
            "for {marks} there is no result yet, which takes cases that the model answers",
            marks=counted(count, "mark"),
        )


def decision_sentences(report: Report) -> list[Phrase]:
    """Say how the marks came out, and how many of the checks did not pass."""
    if (decision := report.results.one_of(Decision)) is None:
        return [Phrase("no pass marks were set, so there is nothing to decide by")]
    told = [_count(report)] if report.results.all_of(PassMark) else []
    if failed := sum(row.status == NOT_PASSED for row in check_rows(report, decision)):
        told.append(
            phrase("a go also needs every check passed, and {count} not", count=counted(failed, "is", "are"))
        )
    return [*told, *withheld_verdicts(report, "pass_marks")]


def what_would_settle(report: Report) -> str:
    """Say what would turn "not yet known" into go or no go. Empty for another verdict."""
    decision = report.results.one_of(Decision)
    if decision is None or decision.outcome != "not yet known":
        return ""
    told = list(_to_settle(report))
    if lacking := [judged(report, row, row.key.rater) for row in decision.without_cases]:
        told.append(phrase("add cases by which to judge {lacking}", lacking=some(lacking, 2)))
    text = sentences(report.say("{told:sentences}", told=told), *remedies(report, decision))
    return text or "More cases are needed in a group that is withheld."
