"""A ranking of many candidate models, and the winner's value once the choice is allowed for."""

from collections.abc import Iterator

from clineval.analyses.estimates import Estimate
from clineval.analyses.findings.cohort import Cohort
from clineval.analyses.findings.phrases import what
from clineval.analyses.metrics import describe
from clineval.document.blocks import Block, Column, Subhead, Table
from clineval.document.report import Report, cohort_title, headed
from clineval.document.tables import Heads, Row, Shown, table

_MOST_RANKED = 20


def _ranking(cohort: Cohort) -> list[Estimate]:
    if cohort.population.selection:
        return cohort.population.selection.ranking
    models, lead = cohort.with_role("model"), cohort.headline()
    if lead is None or len(models) == len(cohort.models):
        return []
    rows = [row for name in models if (row := cohort.defined(lead.metric, name))]
    return sorted(rows, key=lambda row: row.estimate, reverse=describe(lead.metric).better == "higher")


def _winner(report: Report) -> Iterator[Table]:
    rows: list[Row] = []
    for cohort in report.cohorts:
        if selection := cohort.population.selection:
            chosen = selection.apparent
            name = f"{describe(chosen.metric).title} of {chosen.rater}"
            rows += [
                Subhead(cohort_title(cohort)),
                [name, Shown(chosen, "cases"), Shown(chosen), Shown(selection.corrected)],
            ]
    columns = [Column("", "left"), Column("Cases"), Column("Apparent"), Column("Corrected for the choice")]
    caption = (
        "The apparent value comes from the cases on which the model was chosen. The corrected value "
        "repeats the choice on resampled patients and scores the winner on the patients left out. Every "
        "other result of the chosen model in this report is uncorrected."
    )
    return table(report, Heads("winner", "The chosen model", caption), columns, rows)


def _ranking_table(report: Report, cohort: Cohort) -> Iterator[Table]:
    ranking, selection = _ranking(cohort), cohort.population.selection
    if not ranking:
        return
    rows: list[Row] = [Subhead(cohort_title(cohort))]
    for place, row in enumerate(ranking, 1):
        if place <= _MOST_RANKED or place == len(ranking) or row.rater == cohort.lead:
            rank = 1 + [other.estimate for other in ranking].index(row.estimate)
            won = report.style.percent(selection.share_won[row.rater], 1) if selection else ""
            rows.append([row.rater, rank, Shown(row, "cases"), Shown(row), won])
    titles = ("Rank", "Cases", describe(ranking[0].metric).title, "Best in resamples")
    caption = report.say(
        "the {count} models by {what}."
        + " The first {most} and the last are shown; results.csv has them all."
        * (len(ranking) > _MOST_RANKED + 1),
        count=len(ranking),
        what=what(ranking[0]),
        most=_MOST_RANKED,
    )
    yield from table(
        report,
        Heads("ranking", "Ranking of the models", caption),
        [Column("Model", "left"), *map(Column, titles)],
        rows,
    )


def _body(report: Report) -> Iterator[Block]:
    yield from _winner(report)
    for cohort in report.cohorts:
        yield from _ranking_table(report, cohort)


def blocks(report: Report) -> Iterator[Block]:
    return headed("Choice of model", _body(report))
