"""The first page of an internal review: go, no go or not yet known, and what that rests on."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

from clineval.questions.choices.report import answered_in_any_run
from clineval.questions.choices.report_findings import NOT_SHOWN, OPERATING_POINT, not_shown, what_was_chosen
from clineval.questions.participants.report import INPUT
from clineval.questions.summary.report import Page, finding_paragraphs, headline_table, introduction
from clineval.questions.verdict.report_changes import since_earlier
from clineval.questions.verdict.report_checks import checks_table, verdict_paragraphs
from clineval.questions.verdict.report_decision import still_needed
from clineval.questions.verdict.report_findings import PASS_MARKS, WORST_FIRST, bare_mark
from clineval.questions.verdict.results import Decision, PassMark
from clineval.report.blocks import Block, Figure, Heading, Paragraph, Table
from clineval.report.figures.charts import draws, frame
from clineval.report.figures.marks import MarkRow, draw_marks
from clineval.report.numbers import POINTS_IN_SHORT
from clineval.report.page_room import lines_taken, room_on_first_page
from clineval.report.phrases import Phrase, counted, marked_title, phrase, rater_title, who
from clineval.report.report import Report, Subject, sentences
from clineval.report.row_names import judged
from clineval.report.tables import COUNTED, Caption, MeasureColumns, RowSource, across
from clineval.results.doubts import Informs
from clineval.results.keys import AVERAGE_READER

_MOST_MARKS, _FEWEST_MARKS = 14, 6
_MOST_COHORTS = 4
_MOST_WARNINGS = 3


def _mark_row(report: Report, mark: PassMark) -> MarkRow:
    row, style = mark.actual, report.style
    return MarkRow(
        mark,
        report.say("{what}", what=judged(report, row, report.results.cohort_of(row.key.group).lead)),
        f"{'≥' if mark.at_least else '≤'} {style.bare(bare_mark(mark), POINTS_IN_SHORT)}",
        style.interval(row, signed=row.is_difference),
        style.fraction(row) or (report.say("{cases}", cases=counted(row.cases, "case")) if row.cases else ""),
        still_needed(report, mark, " more cases"),
    )


def _telling(marks: Sequence[PassMark], count: int) -> list[PassMark]:
    """The worst, in the order in which they were set. Those for each class must not crowd out the others."""
    worst_first = sorted(marks, key=lambda each: (WORST_FIRST.index(each.verdict), each.looks_met))
    overall = [each for each in worst_first if not each.actual.key.label]
    by_class = [each for each in worst_first if each.actual.key.label]
    places = min(len(by_class), max(count - len(overall), count // 3))
    kept = set(map(id, [*overall[: count - places], *by_class[:places]]))
    return [each for each in marks if id(each) in kept]


@draws("pass_marks", "pass marks", of_runs="")
def _marks_figure(report: Report, most: int = _MOST_MARKS) -> Iterator[Figure]:
    if not (marks := report.results.all_of(PassMark)):
        return
    shown = _telling(marks, most)
    rows = [_mark_row(report, each) for each in shown]
    caption = sentences(
        "A mark is met when the whole interval lies on its shaded side, and not met when none of it does.",
        "Under an unsettled one are the further cases that would meet or fail it, if the estimate stayed as "
        "it is."
        if any(each.needed for each in rows)
        else "",
        f"These are {len(shown)} of the {len(marks)}: the worst, overall and by class."
        if len(shown) < len(marks)
        else "",
    )
    yield Figure("marks", "Pass marks", draw_marks(frame(report), rows, report.level), caption)


def _model_row(subject: Subject) -> RowSource:
    return RowSource([rater_title(subject.rater)], partial(subject.get, view=subject.as_locked))


def _models(report: Report, most_cohorts: int) -> Iterator[Table]:
    lock, cohorts = report.results.lock, report.tests[:most_cohorts]
    if not (lock and report.results.is_locked and (lock.of_lead.cut_off or lock.of_lead.changes_calls)):
        return headline_table(report, cohorts)
    groups = [
        (
            marked_title(each),
            [_model_row(report.subject(each, name)) for name in [*each.leaders, AVERAGE_READER]],
        )
        for each in cohorts
    ]
    locked = {"view": "locked"}
    measures = [MeasureColumns(name, COUNTED) for name in report.headlines(3)]
    if lock.of_lead.cut_off:
        measures = [
            *(MeasureColumns(name, spanner="All cases") for name in report.headlines(1)),
            MeasureColumns("cut_off", ["exact"], keys=locked),
            MeasureColumns("answer_rate", COUNTED, keys=locked),
            MeasureColumns("accuracy", COUNTED, "Accuracy, answered", locked),
        ]
    as_given = "on all cases, {model} is as locked, and any other as it was given."
    footnote = sentences(
        report.say(as_given, model=who(lock.model)) if lock.of_lead.changes_calls else "",
        answered_in_any_run(report) if lock.of_lead.cut_off else "",
    )
    title = (
        "Every model"
        if len(cohorts[0].models) == len(cohorts[0].with_role("model"))
        else "The leading models"
    )
    caption = Caption("headline", title, footnote=footnote, numbered=False, expects=("models", "cohorts"))
    return across(report, caption, [""], groups, measures)


def _about_the_input(report: Report) -> list[Phrase]:
    """Return the warnings that only inform. Those that block a go are in the table of checks."""
    told = [
        phrase("{text}", text=report.render(each.in_print).removesuffix("."))
        for each in report.results.reading.notes
        if each.warning
        and each.in_print
        and (each.consequence is Informs.WARNING or not report.results.one_of(Decision))
    ]
    if len(told) > _MOST_WARNINGS:
        told[_MOST_WARNINGS:] = [
            phrase("the tripod template lists all {count} such warnings", count=len(told))
        ]
    return told


def _paragraph(report: Report, lead: str, told: Sequence[Phrase]) -> list[Paragraph]:
    return [Paragraph(report.say("{told:sentences}", told=told), lead=lead)] if told else []


def _decision(report: Report, marks: int) -> list[Block]:
    decision = report.results.one_of(Decision)
    return [
        Heading(f"Verdict: {decision.outcome}" if decision else "No verdict"),
        *verdict_paragraphs(report),
        *checks_table(report),
        *_marks_figure(report, marks),
        *_paragraph(report, f"{INPUT}.", _about_the_input(report)),
    ]


def _background(report: Report) -> list[Block]:
    return [
        *_paragraph(report, f"{OPERATING_POINT}.", [*what_was_chosen(report), *not_shown(report)]),
        *_models(report, _MOST_COHORTS),
        *since_earlier(report, report.tests[:_MOST_COHORTS]),
    ]


def _with_findings(report: Report, shown: list[Block], findings: Sequence[Paragraph], room: float) -> Page:
    told: list[Block] = [Heading("What to keep in mind", level=2)]
    rest: list[Paragraph] = []
    for paragraph in findings:
        if lines_taken(report, [*shown, *told, paragraph]) <= room:
            told.append(paragraph)
        else:
            rest.append(paragraph)
    return Page([*shown, *told] if len(told) > 1 else shown, rest)


@lru_cache(maxsize=1)  # other sections ask what it had room for
def page(report: Report) -> Page:
    """Lay out page 1. What has no room after the decision moves to the details."""
    room, most = room_on_first_page(report), min(len(report.results.all_of(PassMark)), _MOST_MARKS)
    for count in range(max(most, _FEWEST_MARKS), _FEWEST_MARKS - 1, -2):
        if lines_taken(report, shown := _decision(report, count)) <= room:
            break
    moved, has_details = _background(report), "review" in report.template.whole_sections
    while moved and (lines_taken(report, [*shown, moved[0]]) <= room or not has_details):
        shown.append(moved.pop(0))
    is_changed = any(report.subject(each).as_locked for each in report.cohorts)
    as_given = "The further findings are about the models as they were given." if is_changed else ""
    study = Paragraph(sentences(introduction(report).text, as_given), lead="The study.")
    findings = finding_paragraphs(report, but=(PASS_MARKS, INPUT, OPERATING_POINT, NOT_SHOWN))
    return _with_findings(report, shown, [study, *findings], 0 if moved else room)._replace(moved=moved)


def build_verdict_section(report: Report) -> Iterator[Block]:
    yield from page(report).blocks
