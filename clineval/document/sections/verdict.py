"""The first page of an internal review: go, no go or not yet known, and what that rests on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby, product

from clineval.document.blocks import Block, Figure, Heading, Paragraph, Table
from clineval.document.charts import draws, frame
from clineval.document.figures.marks import MarkRow, draw_marks
from clineval.document.findings.choices import NOT_SHOWN, OPERATING_POINT, not_shown, what_was_chosen
from clineval.document.findings.decision import decision_sentences, still_needed
from clineval.document.findings.rows import judged
from clineval.document.findings.verdicts import PASS_MARKS, WORST_FIRST
from clineval.document.phrases import Phrase, counted, marked_title, phrase, which_cohort, who
from clineval.document.report import Report, sentences
from clineval.document.sections import summary
from clineval.document.tables import COUNTED, Caption, MeasureColumns, across, rater_rows
from clineval.results.findings import Change, PassMark, Since
from clineval.results.keys import ALL_CASES, AVERAGE_READER

_MOST_MARKS, _FEWEST_MARKS = 14, 4
_MOST_COHORTS = 4


def _mark_row(report: Report, mark: PassMark) -> MarkRow:
    row, style = mark.actual, report.style
    needed = still_needed(report, mark)
    return MarkRow(
        mark,
        report.say("{what}", what=judged(report, row, report.results.cohort_of(row.key.group).lead)),
        f"{'≥' if mark.at_least else '≤'} {style.exact(mark.mark)}",
        style.interval(row, signed=row.is_difference),
        style.fraction(row) or (report.say("{cases}", cases=counted(row.cases, "case")) if row.cases else ""),
        needed and f"{needed} more cases",
    )


def _telling(marks: Sequence[PassMark], count: int) -> list[PassMark]:
    """Failures first; but every kind of mark has a place, so that one for each class crowds out no other."""
    seen: dict[object, int] = {}

    def turn(mark: PassMark) -> int:
        key = mark.actual.key
        kind = key._replace(label=key.label and "*"), mark.mark
        seen[kind] = seen.get(kind, 0) + 1
        return seen[kind]

    worst_first = sorted(marks, key=lambda each: (WORST_FIRST.index(each.verdict), each.looks_met))
    ranked = sorted(worst_first, key=lambda each: (turn(each) > 1, each.verdict != "not met"))
    failed_first = sorted(ranked, key=lambda each: each.verdict != "not met" or bool(each.actual.key.label))
    kept = set(map(id, failed_first[:count]))
    return [each for each in marks if id(each) in kept]


@draws("pass_marks", "pass marks", of_runs="")
def _marks_figure(report: Report, most: int = _MOST_MARKS) -> Iterator[Figure]:
    if not (marks := report.results.pass_marks):
        return
    shown = _telling(marks, most)
    rows = [_mark_row(report, each) for each in shown]
    caption = sentences(
        "A mark is met when the whole interval lies on its shaded side, and not met when none of it does.",
        "More cases are those that would settle it, if the estimate stayed as it is."
        if any(each.needed for each in rows)
        else "",
        f"These are {len(shown)} of the {len(marks)}: the worst of each kind."
        if len(shown) < len(marks)
        else "",
    )
    yield Figure("marks", "Pass marks", draw_marks(frame(report), rows, report.level), caption)


def _models(report: Report, most_cohorts: int) -> Iterator[Table]:
    lock = report.results.lock
    if not (lock and lock.of_lead.cut_off):
        return summary.headline_table(report, report.tests[:most_cohorts])
    groups = [
        (marked_title(each), rater_rows(report, each, [*each.leaders, AVERAGE_READER]))
        for each in report.tests[:most_cohorts]
    ]
    locked = {"view": "locked"}
    measures = [
        *(MeasureColumns(name, spanner="All cases") for name in report.headlines(1)),
        MeasureColumns("cut_off", ["exact"], keys=locked),
        MeasureColumns("answer_rate", COUNTED, keys=locked),
        MeasureColumns("accuracy", COUNTED, "Accuracy, answered", locked),
    ]
    return across(
        report,
        Caption("headline", "Every model", numbered=False, expects=("models",)),
        [""],
        groups,
        measures,
    )


def _change(report: Report, change: Change) -> Phrase:
    row = change.now._replace(key=change.now.key._replace(group=ALL_CASES))
    what = judged(report, row, row.key.rater)
    return phrase("{what} from {before} to {now}", what=what, before=change.before, now=change.now)


def _changes(report: Report, since: Since, most: int) -> Iterator[Phrase]:
    lead = report.tests[0].lead
    if since.lead.text != lead:
        yield phrase("{now} leads, where {before} did", now=who(lead), before=who(since.lead.text))
    if since.outcome:
        yield phrase("the verdict was {outcome}", outcome=since.outcome)
    if since.has_same_table:
        yield Phrase("the table of cases is the same")
    for (group, before), own in groupby(
        since.changes, lambda each: (each.now.key.group, each.cohort_before.text)
    ):
        changes = list(own)
        moved = [
            each
            for each in changes
            if abs(each.now.estimate - each.before.estimate) > 1e-9 or each.now.defined != each.before.defined
        ]
        where = (
            ""
            if not (group.name or before)
            else "in {cohort}, "
            if group.name == before
            else "from {before} to {cohort}: "
        )
        yield phrase(
            where + ("{told:clauses}" if moved else "no headline result changed"),
            cohort=which_cohort(group.name) if group.name else "these cases",
            before=which_cohort(before) if before else "the earlier cases",
            told=[_change(report, each) for each in moved[:most]],
        )
    if not since.changes:
        yield Phrase("it has no headline result that this report has too")


def _paragraph(report: Report, lead: str, told: Sequence[Phrase]) -> list[Paragraph]:
    return [Paragraph(report.say("{told:sentences}", told=told), lead=lead)] if told else []


def _shown(report: Report, marks: int, cohorts: int, changes: int) -> list[Block]:
    decision, since = report.results.decision, report.results.since
    return [
        Heading(f"Verdict: {decision.outcome}" if decision else "No verdict"),
        *_paragraph(report, "", decision_sentences(report)),
        *_marks_figure(report, marks),
        *_paragraph(report, f"{OPERATING_POINT}.", [*what_was_chosen(report), *not_shown(report)]),
        *_models(report, cohorts),
        *_paragraph(
            report, "Since the earlier report.", list(_changes(report, since, changes)) if since else []
        ),
    ]


@lru_cache(maxsize=1)  # other sections ask what it had room for
def page(report: Report) -> summary.Page:
    """Where room is short it tells fewer changes, then draws fewer marks, then shows fewer cohorts."""
    room = summary.room_on_first_page(report)
    marks = range(max(min(len(report.results.pass_marks), _MOST_MARKS), _FEWEST_MARKS), _FEWEST_MARKS - 1, -2)
    for cohorts, count, changes in product(range(_MOST_COHORTS, 0, -1), marks, (4, 2)):
        if summary.lines_taken(shown := _shown(report, count, cohorts, changes)) <= room:
            break
    study = replace(summary.introduction(report), lead="The study.")
    findings = summary.finding_paragraphs(report, but=(PASS_MARKS, OPERATING_POINT, NOT_SHOWN))
    return summary.with_findings(shown, [study, *findings], room)


def blocks(report: Report) -> Iterator[Block]:
    yield from page(report).blocks
