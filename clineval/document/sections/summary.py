"""One page: who was studied, the headline measures beside guessing, and the findings that matter most."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from math import ceil, isnan
from typing import NamedTuple

from clineval.document.blocks import Block, Figure, Heading, Paragraph, Subhead, Table
from clineval.document.findings import statements
from clineval.document.findings.statement import in_each
from clineval.document.phrases import (
    Phrase,
    counted,
    marked_title,
    phrase,
    ranging,
    size_in_words,
    which_cohort,
)
from clineval.document.report import Report, Subject, sentences
from clineval.document.sections.agreement import overall_table
from clineval.document.sections.parts.class_forest import forest_figures
from clineval.document.sections.parts.raters import on_cases_read
from clineval.document.tables import COUNTED, Caption, MeasureColumns, RowSource, across, rater_rows
from clineval.results.estimates import Estimate
from clineval.results.findings import FindingKind
from clineval.results.finished import Cohort
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER, View

_MOST_ROWS = 30
_MOST_COHORTS = 5

# A cautious reckoning of the page, in lines of body text.
_LINES_ON_PAGE = {"a4": 57, "letter": 53}
_LINES_IN_INCH = 6.1
_CHARACTERS_IN_LINE = 118
_CHARACTERS_IN_TITLE = 55
_CHARACTERS_IN_CELL = 26  # at least
_CHARACTERS_IN_TABLE, _CHARACTERS_IN_COLUMN = 135, 19


def lines_taken(blocks: Sequence[Block]) -> float:
    total = 0.0
    for block in blocks:
        if isinstance(block, Paragraph):
            total += ceil(len(block.lead + block.text) / _CHARACTERS_IN_LINE) + 0.45
        elif isinstance(block, Table):
            total += 5 + ceil(len(block.title + block.caption) / 130) + ceil(len(block.footnote) / 150) * 0.8
            first = max(
                _CHARACTERS_IN_CELL, _CHARACTERS_IN_TABLE - _CHARACTERS_IN_COLUMN * (len(block.columns) - 1)
            )
            for row in block.rows:
                total += 1.2 if isinstance(row, Subhead) else 0.2 + 0.8 * ceil(len(str(row[0])) / first)
        elif isinstance(block, Figure):
            total += 5 + _LINES_IN_INCH * float(block.drawing.get_figheight())
        else:
            total += 2.2
    return total


def lines_on_page(report: Report) -> int:
    return _LINES_ON_PAGE[report.results.options.paper]


def _scored(lead: Subject) -> Phrase:
    size = lead.cohort.size
    if not lead.results.has_reference:
        return phrase("the input holds {size}", size=size_in_words(size))
    sizes = list(size.classes.values())
    return phrase(
        "the analysis covers {size}, in {classes} of {sizes} {cases}",
        size=size_in_words(size),
        classes=counted(len(sizes), "class", "classes"),
        sizes=ranging(sizes),
        cases="case" if max(sizes) == 1 else "cases",
    )


def introduction(report: Report) -> Paragraph:
    results = report.results
    counts = {"model": len(results.with_role("model")), "reader": len(results.with_role("reader"))}
    opening = "this report sets {raters} against a reference standard"
    if not results.has_reference:
        opening = "this report measures the agreement among {raters}"
    told = [phrase(opening, raters=[counted(count, noun) for noun, count in counts.items() if count])]
    if results.found(FindingKind.CORRECTIONS):
        told.append(Phrase("they are one model, under different ways of handling class imbalance"))
    told += in_each(replace(report, cohorts=report.cohorts[:_MOST_COHORTS]), _scored, _MOST_COHORTS)
    if len(report.cohorts) > _MOST_COHORTS:
        pattern = "this page shows the first {shown} of {all} cohorts"
        told.append(phrase(pattern, shown=_MOST_COHORTS, all=len(report.cohorts)))
    if runs := [len(each.facts.runs) for each in report.with_runs]:
        models = report.whose(report.with_runs)
        told.append(
            phrase("the results of {models} are means over {runs} runs", models=models, runs=ranging(runs))
        )
    not_a_test = report.not_a_test([each.group for each in report.cohorts])
    return Paragraph(sentences(report.say("{told:sentences}", told=told), not_a_test, report.notice))


def _guessing(lead: Subject, view: View = "") -> RowSource:
    def get(metric: str) -> Estimate | None:
        row = lead.get("no_information_rate" if metric == "accuracy" else metric, view=view)
        if row is None or metric == "accuracy":
            return row
        return (
            None
            if isnan(row.by_guessing)
            else Estimate(row.key, row.metric, row.by_guessing, cases=row.cases)
        )

    return RowSource(["Always the commonest class read" if view else "Always the commonest class"], get)


def _headline_rows(report: Report, cohort: Cohort, room: int) -> list[RowSource]:
    """Guessing follows the raters whose cases it is about."""
    panel = [AVERAGE_READER] if len(cohort.readers) > 1 else cohort.readers
    if cohort.with_role("aided"):
        panel = [*panel, AVERAGE_AIDED]
    lead = report.subject(cohort)
    if cohort.is_told_by_its_average:
        return [*rater_rows(report, cohort, panel), _guessing(lead)]
    for count in range(len(cohort.leaders), 0, -1):
        leaders = cohort.leaders[:count]
        first, read = rater_rows(report, cohort, leaders), on_cases_read(report, cohort, leaders)
        people = rater_rows(report, cohort, (name for name in panel if name not in leaders))
        rows = [*first, *people, _guessing(lead)]
        if read:
            rows = [*first, _guessing(lead), *read, *people, _guessing(lead, "read")]
        if len(rows) <= room or count == 1:
            return rows
    return []


def _unequal_reading(report: Report, cohorts: Sequence[Cohort]) -> str:
    counts = [
        phrase(
            "{read} in {cohort}" if each.name else "{read}",
            read=ranging(read),
            cohort=which_cohort(each.name),
        )
        for each in cohorts
        if (read := report.subject(each).unequal_reading)
    ]
    pattern = "an average is over the readers, each on the cases that they read: {counts}."
    return report.say(pattern, counts=counts) if counts else ""


def headline_table(report: Report, cohorts: Sequence[Cohort] = ()) -> Iterator[Table]:
    cohorts = cohorts or (report.cohorts if report.on_console else report.cohorts[:_MOST_COHORTS])
    if not report.results.has_reference:
        return overall_table(
            report, cohorts, Caption("headline", "Agreement among the readers", numbered=False)
        )
    room = _MOST_ROWS if report.on_console else _MOST_ROWS // len(cohorts)
    groups = [(marked_title(each), _headline_rows(report, each, room)) for each in cohorts]
    abstains = any(rater.abstains for cohort in cohorts for rater in cohort.raters)
    footnote = sentences(
        "A case with no call counts as wrong." if abstains else "", _unequal_reading(report, cohorts)
    )
    caption = Caption("headline", "Headline measures", footnote=footnote, numbered=False)
    measures = [MeasureColumns(name, COUNTED) for name in report.headlines(2 if report.on_console else 4)]
    return across(report, caption, [""], groups, measures)


def finding_paragraphs(report: Report, but: Collection[str] = ()) -> list[Paragraph]:
    told = (each for each in statements(report) if each.topic not in but)
    return [Paragraph(each.text(report), lead=each.topic + ".") for each in told]


class Page(NamedTuple):
    blocks: list[Block]
    untold: list[Paragraph]  # the findings for which there is no room


def room_on_first_page(report: Report) -> int:
    return lines_on_page(report) - 2 * (ceil(len(report.title) / _CHARACTERS_IN_TITLE) - 1)


def with_findings(shown: list[Block], findings: Sequence[Paragraph], room: float) -> Page:
    told: list[Block] = [Heading("What to keep in mind", level=2)]
    rest: list[Paragraph] = []
    for paragraph in findings:
        if lines_taken([*shown, *told, paragraph]) <= room:
            told.append(paragraph)
        else:
            rest.append(paragraph)
    return Page([*shown, *told] if len(told) > 1 else shown, rest)


@lru_cache(maxsize=1)  # other sections ask what it had room for
def page(report: Report) -> Page:
    opening: list[Block] = [Heading("Summary"), introduction(report), *headline_table(report)]
    room = room_on_first_page(report)
    shown, rest = with_findings(opening, finding_paragraphs(report), room)
    forest = list(forest_figures(report)) if len(report.classes) + lines_taken(shown) < room else []
    fits = len(forest) == 1 and lines_taken([*shown, *forest]) <= room
    return Page([*shown, *forest] if fits else shown, rest)


def has_forest(report: Report) -> bool:
    return "summary" in report.template.sections and isinstance(page(report).blocks[-1], Figure)


def blocks(report: Report) -> Iterator[Block]:
    yield from page(report).blocks
