"""Who was studied: the flow of cases, the size of each class, and their characteristics."""

from collections.abc import Iterator, Sequence
from math import floor, isnan, log10

from clineval.document.blocks import (
    Block,
    Cell,
    Column,
    Figure,
    Heading,
    Listing,
    Paragraph,
    Quantity,
    Subhead,
    Table,
)
from clineval.document.charts import draws, frame
from clineval.document.figures.flow import Stage, draw_flow
from clineval.document.numbers import NA
from clineval.document.phrases import cohort_title, counted, rater_title, size_in_words
from clineval.document.report import MOST_SUBJECTS, Report
from clineval.document.tables import count_cell, share_cell
from clineval.results.counts import Characteristic, Quartiles, Share, Size
from clineval.results.finished import Cohort
from clineval.results.keys import View

_WITHHELD = "withheld"
_MOST_BRANCHES = 3
_MOST_COHORTS_LISTED = 20
_UNSCORED: dict[View, str] = {"no_reference": "no reference diagnosis", "unknown": "diagnosis not reached"}


def _count(report: Report, count: int, noun: str) -> str:
    return report.say("{count}", count=counted(count, noun))


def _size(report: Report, size: Size) -> str:
    return report.say("{size}", size=size_in_words(size))


def _without_reference(report: Report, cohorts: Sequence[Cohort]) -> list[str]:
    counts = {reason: sum(each.unscored[kind] for each in cohorts) for kind, reason in _UNSCORED.items()}
    return [f"Left out, {reason}: {report.style.count(count)}" for reason, count in counts.items() if count]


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
            "no call": matrix.no_call,
            "not given": matrix.not_given,
        }
        parts = (f"{report.style.mean_count(count)} {what}" for what, count in counts.items() if count)
        yield f"{title}: " + ", ".join(part.replace(" ", "\N{NO-BREAK SPACE}") for part in parts)


def _scoring(report: Report, cohort: Cohort) -> list[Stage]:
    if not report.results.has_reference:
        lone = cohort.size.cases - cohort.with_two_calls.cases
        left_out = [f"Left out, fewer than two calls: {report.style.count(lone)}"] if lone else []
        return [Stage([f"Compared: {_size(report, cohort.with_two_calls)}"], left_out)]
    scored = Stage([f"Scored: {_size(report, cohort.size)}"], _without_reference(report, [cohort]))
    outcomes = list(_outcomes(report, cohort))
    return [scored, Stage(outcomes)] if outcomes else [scored]


def _reading(report: Report) -> list[Stage]:
    stages = []
    for step in report.results.reading.flow:
        line = f"{step.title}: {report.style.count(step.excluded or step.remaining)}"
        remaining = _count(report, step.remaining, step.unit.removesuffix("s"))
        stages.append(Stage([remaining], [line]) if step.excluded else Stage([line]))
    return stages or [Stage([_size(report, report.results.size)])]


@draws("flow", "cases", of_runs="")
def _flow(report: Report) -> Iterator[Figure]:
    trunk, cohorts, branches = _reading(report), report.cohorts, []
    if not cohorts[0].name:
        scoring = _scoring(report, cohorts[0])
        if trunk[-1].left_out and not scoring[0].left_out:
            scoring[0] = Stage(scoring[0].lines, trunk.pop().left_out)
        trunk += scoring
    elif len(cohorts) <= _MOST_BRANCHES:
        branches = [
            [Stage([cohort_title(each.name), _size(report, each.entered)]), *_scoring(report, each)]
            for each in cohorts
        ]
    else:
        lines = [
            f"{cohort_title(each.name)}, {_size(report, each.size)}"
            for each in cohorts[:_MOST_COHORTS_LISTED]
        ]
        if rest := cohorts[_MOST_COHORTS_LISTED:]:
            lines.append(f"{len(rest)} more, {_count(report, sum(each.size.cases for each in rest), 'case')}")
        trunk.append(Stage(lines, _without_reference(report, cohorts)))
    caption = (
        "From the input to the cases analysed. Exclusions made before the input was prepared are not shown."
    )
    yield Figure("flow", "Flow of cases", draw_flow(frame(report), trunk, branches), caption)


def _quartiles(report: Report, quartiles: Quartiles) -> Cell:
    low, median, high = quartiles
    if isnan(median):
        return NA
    largest = max(abs(low), abs(high))
    digits = 1 if largest >= 10 or not largest else 2 - floor(log10(largest))
    text = f"{report.style.number(median, digits)} ({report.style.limits(low, high, digits)})"
    return Quantity(text, (median, low, high))


def _characteristic_rows(
    report: Report, by_cohort: Sequence[Characteristic]
) -> Iterator[list[Cell] | Subhead]:
    yield Subhead(by_cohort[0].name)
    if any(each.quartiles or each.has_withheld_quartiles for each in by_cohort):
        cells = (_quartiles(report, each.quartiles) if each.quartiles else _WITHHELD for each in by_cohort)
        yield ["Median (quartiles)", *cells]
    for level in by_cohort[0].levels:
        shares = (each.levels[level] for each in by_cohort)
        yield [level, *(share_cell(report, each, percent=True) if each else _WITHHELD for each in shares)]
    if any(each.pooled for each in by_cohort):
        pooled = (
            each.pooled or Share(0, report.results.cohort_of(each.group).size.cases) for each in by_cohort
        )
        cells = (share_cell(report, each, percent=True) for each in pooled)
        yield [f"Levels of under {report.results.options.min_patients} patients", *cells]


def _characteristics(report: Report) -> Table:
    results, sizes = report.results, [cohort.size for cohort in report.cohorts]
    rows: list[list[Cell] | Subhead] = [
        ["Patients", *(count_cell(report, size.patients) for size in sizes)],
        ["Cases", *(count_cell(report, size.cases) for size in sizes)],
    ]
    for name in dict.fromkeys(each.name for each in results.characteristics):
        rows += _characteristic_rows(report, [each for each in results.characteristics if each.name == name])
    if results.has_reference:
        rows.append(Subhead("Reference diagnosis"))
        for name in results.size.classes:
            shares = (Share(size.classes.get(name, 0), size.cases) for size in sizes)
            rows.append([name, *(share_cell(report, share, percent=True) for share in shares)])
    columns = [Column(cohort_title(each.name) or "All cases") for each in report.cohorts]
    scored = " with a reference diagnosis" if results.has_reference else ""
    caption = f"Counts and percentages are of the cases{scored}."
    if any(each.pooled or each.has_withheld_quartiles for each in results.characteristics):
        caption += " What could point to a single patient is withheld, and small levels are counted together."
    return Table(
        "characteristics", "Characteristics of the cases", [Column("", "left"), *columns], rows, caption
    )


def blocks(report: Report) -> Iterator[Block]:
    results = report.results
    yield Heading("Participants")
    yield from _flow(report)
    if results.has_reference or results.characteristics or report.cohorts[0].name:
        yield _characteristics(report)
    if notes := [report.restyled(note.text) for note in results.reading.notes if not note.is_method]:
        yield Paragraph("Notes from reading the input:")
        yield Listing(notes, kind="small")
