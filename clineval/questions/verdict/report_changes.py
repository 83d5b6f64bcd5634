"""The leading model's results now, beside those in an earlier output folder."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from clineval.questions.verdict.results import Since
from clineval.report.blocks import Block, Column, Paragraph
from clineval.report.phrases import Phrase, cohort_title, phrase
from clineval.report.report import Report
from clineval.report.row_names import judged
from clineval.report.tables import Caption, EstimateCell, Row, table
from clineval.results.finished import Cohort
from clineval.results.keys import ALL_CASES

_TITLE = "Since the earlier report"
_MOST_MEASURES = 3


def _what_differs(since: Since) -> Iterator[Phrase]:
    if since.outcome:
        yield phrase("its verdict was {outcome}", outcome=since.outcome)
    if since.has_same_table:
        yield Phrase("its table of cases was the same")
    if not since.changes:
        yield Phrase("it has no headline result that this report has too")


def since_earlier(report: Report, cohorts: Sequence[Cohort]) -> Iterator[Block]:
    if not (since := report.results.one_of(Since)):
        return
    changes = [each for each in since.changes if each.now.key.group in [cohort.group for cohort in cohorts]]
    measures = dict(
        list({(each.now.key.metric, each.now.key.view): each.now for each in changes}.items())[
            :_MOST_MEASURES
        ]
    )
    rows: list[Row] = []
    for group, of_cohort in groupby(changes, lambda each: each.now.key.group):
        lines: dict[tuple[str, str], dict[object, EstimateCell]] = {}
        own = list(of_cohort)
        sides = [(each.cohort_before.text, "earlier", each.before) for each in own]
        for name, when, row in [*sides, *((group.name, "now", each.now) for each in own)]:
            lines.setdefault((name, when), {})[row.key.metric, row.key.view] = EstimateCell(
                row, says_cases=True
            )
        for (name, when), cells in lines.items():
            title = f"{cohort_title(name)}, {when}" if name else when.capitalize()
            rows.append([title, *(cells.get(measure, "") for measure in measures)])
    overall = (row._replace(key=row.key._replace(group=ALL_CASES)) for row in measures.values())
    columns = [
        Column("", "left"),
        *(Column(report.say("{what}", what=judged(report, row, row.key.rater))) for row in overall),
    ]
    text = report.say("{told:sentences}", told=list(_what_differs(since)))
    caption = Caption("changes", _TITLE, text, numbered=False, expects=(), explains_runs=True)
    yield next(table(report, caption, columns, rows), Paragraph(text, lead=f"{_TITLE}."))
