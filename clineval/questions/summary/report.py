"""One page: who was studied, the headline measures beside guessing, one figure, and the main findings."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product
from math import inf, isnan
from typing import NamedTuple

from clineval.questions.agreement.report_overall import kappa_maps, overall_table
from clineval.questions.performance.report_forest import forest_figures
from clineval.questions.probabilities.results import ProbabilityFinding
from clineval.questions.readers.report_rows import on_cases_read
from clineval.questions.summary.report_overview import against_readers, by_size_of_class
from clineval.report.blocks import Block, Figure, Heading, Paragraph, Table
from clineval.report.figures.charts import Draw
from clineval.report.findings import statements
from clineval.report.page_room import LINES_IN_INCH, lines_taken, room_on_first_page
from clineval.report.phrases import (
    Phrase,
    counted,
    marked_title,
    phrase,
    ranging,
    size_in_words,
    which_cohort,
)
from clineval.report.report import Report, Subject, sentences
from clineval.report.tables import COUNTED, Caption, MeasureColumns, RowSource, across, rater_rows
from clineval.results.estimates import Estimate
from clineval.results.finished import Cohort
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER, View

_MOST_ROWS, _MOST_ROWS_ON_CONSOLE = 20, 30
_MOST_FINDINGS, _FEWEST_FINDINGS = 5, 3
_LOWEST_FIGURE = 1.8  # inches
_MOST_COHORTS = 5


def size_of_cohort(lead: Subject) -> Phrase:
    cohort, pattern = lead.cohort, "{size} in {cohort}" if lead.cohort.name else "{size}"
    sizes = list(cohort.size.classes.values()) if lead.results.has_reference else []
    return phrase(
        pattern + (" ({classes} of {sizes} {cases})" if sizes else ""),
        size=size_in_words(cohort.size),
        cohort=which_cohort(cohort.name),
        classes=counted(len(sizes), "class", "classes"),
        sizes=ranging(sizes or [0]),
        cases="case" if max(sizes, default=0) == 1 else "cases",
    )


def introduction(report: Report) -> Paragraph:
    results = report.results
    counts = {"model": len(results.with_role("model")), "reader": len(results.with_role("reader"))}
    opening = "this study sets {raters} against a reference standard"
    if not results.has_reference:
        opening = "this study measures the agreement among {raters}"
    told = [phrase(opening, raters=[counted(count, noun) for noun, count in counts.items() if count])]
    if results.found(ProbabilityFinding.CORRECTIONS):
        told.append(Phrase("they are one model, under different ways of handling class imbalance"))
    sizes = [size_of_cohort(report.subject(each)) for each in report.cohorts[:_MOST_COHORTS]]
    told.append(phrase("it covers {sizes}", sizes=sizes))
    if len(report.cohorts) > _MOST_COHORTS:
        pattern = "these are the first {shown} of {all} cohorts"
        told.append(phrase(pattern, shown=_MOST_COHORTS, all=len(report.cohorts)))
    if runs := [len(each.facts.runs) for each in report.with_runs]:
        models = report.whose(report.with_runs)
        told.append(
            phrase("the results of {models} are means over {runs} runs", models=models, runs=ranging(runs))
        )
    not_a_test = report.not_a_test([each.group for each in report.cohorts])
    return Paragraph(sentences(report.say("{told:sentences}", told=told), not_a_test, report.notice))


def _guessing(lead: Subject, view: View = "") -> RowSource:
    def get(metric: str, label: str = "") -> Estimate | None:
        if label:
            return None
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


def headline_table(report: Report, cohorts: Sequence[Cohort] = (), sought: str = "") -> Iterator[Table]:
    """`sought` is the positive one of two classes, if its sensitivity and specificity are wanted."""
    cohorts = cohorts or (report.cohorts if report.on_console else report.cohorts[:_MOST_COHORTS])
    if not report.results.has_reference:
        return overall_table(
            report, cohorts, Caption("headline", "Agreement among the readers", numbered=False)
        )
    room = _MOST_ROWS_ON_CONSOLE if report.on_console else _MOST_ROWS // len(cohorts)
    groups = [(marked_title(each), _headline_rows(report, each, room)) for each in cohorts]
    abstains = any(
        rater.abstains
        for cohort in cohorts
        for rater in cohort.raters
        if rater.role != "vote" or rater.name == cohort.lead
    )
    footnote = sentences(
        "A case with no answer counts as wrong." if abstains else "", _unequal_reading(report, cohorts)
    )
    caption = Caption("headline", "Headline measures", footnote=footnote, numbered=False)
    measures = [MeasureColumns(name, COUNTED) for name in report.headlines(2 if report.on_console else 4)]
    if sought:
        measures[3:] = (
            MeasureColumns(name, COUNTED, f"{report.title_of(name)} for {sought}", {"label": sought})
            for name in ("sensitivity", "specificity")
        )
        caption = replace(caption, expects=("models", "cohorts"))
    return across(report, caption, [""], groups, measures)


def finding_paragraphs(report: Report, but: Collection[str] = ()) -> list[Paragraph]:
    told = (each for each in statements(report) if each.topic not in but)
    return [Paragraph(each.text(report), lead=each.topic + ".") for each in told]


class Page(NamedTuple):
    blocks: list[Block]
    untold: list[Paragraph]  # the findings for which there is no room
    figure: str = ""  # the name that its figure has in another section
    moved: Sequence[Block] = ()  # tables and text that had no room, and open the next section


def _fitting(report: Report, draw: Draw, lines: float) -> Figure | None:
    """The figure, if the study has it and it fits in so many lines, if need be by closing up."""
    report = replace(report, cohorts=report.cohorts[:_MOST_COHORTS], room=replace(report.room, tallest=inf))
    found = list(draw(report))
    if len(found) != 1:
        return None
    if (excess := lines_taken(report, found) - lines) <= 0:
        return found[0]
    if (inches := found[0].drawing.height - excess / LINES_IN_INCH) < _LOWEST_FIGURE:
        return None
    lower = next(draw(replace(report, room=replace(report.room, height=inches))))
    return lower if lower.drawing.height <= inches + 0.01 else None


@lru_cache(maxsize=1)  # other sections ask what it had room for
def page(report: Report) -> Page:
    """The weightiest findings come first. Later ones give way to the best figure, and all but one to any."""
    opening: list[Block] = [Heading("Summary"), introduction(report), *headline_table(report)]
    room, findings = room_on_first_page(report), finding_paragraphs(report)

    def told(count: int) -> list[Block]:
        return [Heading("Main findings", level=2), *findings[:count]] if count else []

    counts = range(min(len(findings), _MOST_FINDINGS), -1, -1)
    fitting = [count for count in counts if lines_taken(report, [*opening, *told(count)]) <= room] or [0]
    ways = (
        (against_readers, forest_figures, by_size_of_class) if report.results.has_reference else (kappa_maps,)
    )
    enough = [count for count in fitting if count >= min(_FEWEST_FINDINGS, fitting[0])]
    for draw, count in [*product(ways, enough), *product(ways, filter(None, fitting[len(enough) :]))]:
        if figure := _fitting(report, draw, room - lines_taken(report, [*opening, *told(count)])):
            shown = [*opening, replace(figure, anchor="overview"), *told(count)]
            return Page(shown, findings[count:], figure.anchor)
    return Page([*opening, *told(fitting[0])], findings[fitting[0] :])


def has_figure(report: Report, anchor: str) -> bool:
    """Whether the first page shows a figure that another section would."""
    is_printed = "summary" in report.template.whole_sections and "overview" not in report.template.leave_out
    return is_printed and len(report.cohorts) <= _MOST_COHORTS and page(report).figure == anchor


def build_summary_section(report: Report) -> Iterator[Block]:
    yield from page(report).blocks
