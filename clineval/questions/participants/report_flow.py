"""The flow diagram, from the cases that were considered to those that were analysed and read."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from clineval.report.blocks import Figure
from clineval.report.figures.charts import draws, frame
from clineval.report.figures.flow import Stage, draw_flow
from clineval.report.phrases import cohort_title, counted, ranging, rater_title, size_in_words
from clineval.report.report import MOST_SUBJECTS, Report, sentences
from clineval.results.counts import Size
from clineval.results.finished import Cohort
from clineval.results.keys import View
from clineval.results.reading import FlowStep

_NARROWEST_BRANCH = 1.6  # inches
_ENTRY = "entry"  # a row of a table that has several for each case, or one for several
_MOST_BRANCHES = 3
_MOST_COHORTS_LISTED = 20
_UNSCORED: dict[View, str] = {"no_reference": "No reference diagnosis", "unknown": "Diagnosis not reached"}


def _count(report: Report, count: int, noun: str) -> str:
    return report.say("{count}", count=counted(count, noun, "entries" if noun == _ENTRY else ""))


def _size(report: Report, size: Size) -> str:
    return report.say("{size}", size=size_in_words(size))


def _excluded(report: Report, counts: Mapping[str, int]) -> list[str]:
    reasons = [
        f"{why}:\N{NO-BREAK SPACE}{report.style.count(count)}" for why, count in counts.items() if count
    ]
    if len(reasons) == 1:
        reasons = [why for why, count in counts.items() if count]
    return [f"{report.style.count(sum(counts.values()))} excluded", *reasons] if reasons else []


def _without_reference(report: Report, cohorts: Sequence[Cohort]) -> list[str]:
    return _excluded(
        report, {why: sum(each.unscored[kind] for each in cohorts) for kind, why in _UNSCORED.items()}
    )


def _outcomes(report: Report, cohort: Cohort) -> Iterator[str]:
    for name in cohort.leaders if len(cohort.leaders) <= MOST_SUBJECTS else [cohort.lead]:
        subject = report.subject(cohort, name)
        if not subject.facts.makes_calls:
            continue
        matrix, runs = subject.matrix, len(subject.facts.runs)
        title = f"{rater_title(name)}, mean of {runs} runs" if runs else rater_title(name)
        counts = {
            "right": matrix.right,
            "wrong": matrix.wrong,
            "no answer": matrix.no_call,
            "not assessed": matrix.not_given,
        }
        parts = (f"{report.style.mean_count(count)} {what}" for what, count in counts.items() if count)
        yield f"{title}: " + ", ".join(part.replace(" ", "\N{NO-BREAK SPACE}") for part in parts)


def _reading(report: Report, cohorts: Sequence[Cohort]) -> list[Stage]:
    """The readers' part of the cases that were analysed."""
    readers = dict.fromkeys(name for cohort in cohorts for name in cohort.readers)
    read, unread = (
        sum(each.read.cases for each in cohorts),
        sum(each.size.cases - each.read.cases for each in cohorts),
    )
    if not readers or not (unread or any(each.models for each in cohorts)):
        return []
    own = [sum(facts.size.cases for each in cohorts if (facts := each.rater(name))) for name in readers]
    lines = [
        report.say("read by {readers}", readers=counted(len(readers), "reader")),
        _size(report, cohorts[0].read) if len(cohorts) == 1 else _count(report, read, "case"),
        report.say("{own} cases each", own=ranging(own)) if min(own) < read else "",
    ]
    return [Stage(list(filter(None, lines)), [f"{report.style.count(unread)} not read"] if unread else [])]


def _analysis(report: Report, cohort: Cohort) -> list[Stage]:
    if not report.results.has_reference:
        lone = {"Fewer than two diagnoses": cohort.size.cases - cohort.with_two_calls.cases}
        return [Stage(["Compared", _size(report, cohort.with_two_calls)], _excluded(report, lone))]
    lines = ["Analysed", _size(report, cohort.size), *_outcomes(report, cohort)]
    return [Stage(lines, _without_reference(report, [cohort])), *_reading(report, [cohort])]


def _selection_of_units(report: Report, steps: Sequence[FlowStep]) -> tuple[list[Stage], str]:
    """Return the stages where records are combined, and their noun. They count cases throughout."""
    at = next(place for place, step in enumerate(steps) if step.combines)
    rearranged = max(place for place, step in enumerate(steps[:at]) if not step.excluded)
    reasons, parts = {}, []
    for place, (before, step) in enumerate(pairwise(steps[:at]), 1):
        if lost := (before.units or 0) - (step.units or 0):
            reasons[step.reason] = lost
        elif step.excluded:
            count = _count(report, step.excluded, _ENTRY if place < rearranged else "record")
            parts.append(f"{count} of the remaining cases left out: {step.reason}")
    records = _count(report, steps[at - 1].remaining, "record")
    lines = [f"{_count(report, steps[at].remaining, 'case')} with {records}", steps[at].reason]
    if added := steps[at].remaining - (steps[at].units or 0):
        lines.append(f"Includes {report.style.count(added)} scored again, for another diagnosis or cohort")
    combined = Stage(lines, [*_excluded(report, reasons), *parts])
    first = [Stage([_count(report, steps[0].units or 0, "case")])] if combined.left_out else []
    later = [
        Stage([_count(report, step.remaining, "case")], _excluded(report, {step.reason: step.excluded}))
        for step in steps[at + 1 :]
    ]
    return [*first, combined, *later], "case"


def _selection_of_rows(report: Report, steps: list[FlowStep]) -> tuple[list[Stage], str]:
    """Return the stages, and the first one's noun.

    A step that only rearranged the table is shown where the counts would not add up without it.
    """
    rearranged = max((at for at, step in enumerate(steps) if not (step.excluded or step.combines)), default=0)
    combined = next((at for at, step in enumerate(steps) if step.combines), 0)
    nouns = [_ENTRY if at < rearranged else "record" if at < combined else "case" for at in range(len(steps))]
    stages, left_out = [], {}
    for step, noun, following in zip(steps, nouns, [*steps[1:], None], strict=True):
        if step.excluded:
            left_out[step.reason] = step.excluded
        if not (step.excluded and following and following.excluded):
            count = _count(report, step.remaining, noun)
            stages.append(
                Stage([count, step.reason] if step.combines else [count], _excluded(report, left_out))
            )
            left_out = {}
    return stages, next(iter(nouns), "case")


def _selection(report: Report) -> list[Stage]:
    steps, earlier = list(report.results.reading.flow), report.results.options.excluded
    if steps and steps[0].units:
        (stages, noun), in_file = _selection_of_units(report, steps), steps[0].units
    else:
        while len(steps) > 1 and not (steps[1].excluded or steps[1].combines):
            del steps[0]
        stages, noun = _selection_of_rows(report, steps)
        in_file = steps[0].remaining if steps else report.results.size.cases
    stages = stages or [Stage([_size(report, report.results.size)])]
    if not any(earlier.values()):
        return stages
    considered = sum(earlier.values()) + in_file
    opening = f"{_count(report, considered, noun)} considered" if noun == "case" else "Considered"
    return [Stage([opening]), Stage(stages[0].lines, _excluded(report, earlier)), *stages[1:]]


def _listed(report: Report) -> Stage:
    cohorts = report.cohorts
    lines = [
        f"{cohort_title(each.name)}: {_size(report, each.size)}" for each in cohorts[:_MOST_COHORTS_LISTED]
    ]
    if rest := cohorts[_MOST_COHORTS_LISTED:]:
        lines.append(f"{len(rest)} more, {_count(report, sum(each.size.cases for each in rest), 'case')}")
    return Stage(["Analysed", *lines], _without_reference(report, cohorts))


@draws("flow", "cases", of_runs="")
def flow_figure(report: Report) -> Iterator[Figure]:
    trunk, cohorts, branches = _selection(report), report.cohorts, []
    if len(cohorts) < len(report.results.cohorts):  # what came before is about the others too
        trunk = [
            Stage([cohort_title(cohorts[0].name), _size(report, cohorts[0].entered)]),
            *_analysis(report, cohorts[0]),
        ]
    elif not cohorts[0].name:
        analysis = _analysis(report, cohorts[0])
        if (trunk[1:] or analysis[1:]) and not (trunk[-1].lines[1:] or analysis[0].left_out):
            analysis[0] = Stage(analysis[0].lines, trunk.pop().left_out)
        trunk += analysis
    elif len(cohorts) <= min(_MOST_BRANCHES, report.room.width / _NARROWEST_BRANCH):
        branches = [
            [Stage([cohort_title(each.name), _size(report, each.entered)]), *_analysis(report, each)]
            for each in cohorts
        ]
    else:
        trunk += [_listed(report), *(_reading(report, cohorts) if report.results.has_reference else ())]
    caption = sentences(
        "From the cases considered to those analysed."
        if report.results.options.excluded
        else (
            "From the data set to the cases analysed. Any exclusions made before it was assembled are not "
            "shown."
        ),
        "An entry is a line of the data set, such as one model's result for one case."
        if any(stage.lines[0].endswith((_ENTRY, "entries")) for stage in trunk)
        else "",
    )
    yield Figure("flow", "Flow of cases", draw_flow(frame(report), trunk, branches), caption)
