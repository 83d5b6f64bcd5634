"""A ranking of many candidate models, and the winner's value once the choice is allowed for."""

from collections.abc import Iterator, Mapping, Sequence

from clineval.document.blocks import Block, Cell, Column, Quantity, Subhead, Table
from clineval.document.phrases import cohort_title, what
from clineval.document.report import Report, headed, sentences
from clineval.document.tables import Caption, EstimateCell, Row, table
from clineval.results.estimates import Estimate
from clineval.results.findings import Selection
from clineval.results.finished import Cohort

_MOST_RANKED = 20


def _winner(report: Report, selection: Selection) -> Iterator[Table]:
    chosen = selection.apparent
    name = f"{report.title_of(chosen.metric)} of {chosen.key.rater}"
    rows: list[Row] = [
        Subhead(cohort_title(chosen.key.group.name)),
        [name, EstimateCell(chosen, "cases"), EstimateCell(chosen), EstimateCell(selection.corrected)],
    ]
    columns = [Column("", "left"), Column("Cases"), Column("Apparent"), Column("Corrected for the choice")]
    text = (
        "The apparent value comes from the cases on which the model was chosen. The corrected value "
        "repeats the choice on resampled patients and scores the winner on the patients left out. Every "
        "other result of the chosen model in this report is uncorrected."
    )
    return table(report, Caption("winner", "The chosen model", text, expects=()), columns, rows)


def _by_headline(report: Report, cohort: Cohort) -> list[Estimate]:
    """Where there are too many models to compare."""
    models, lead = cohort.with_role("model"), report.subject(cohort).headline()
    if lead is None or len(models) == len(cohort.models):
        return []
    rows = [row for name in models if (row := report.subject(cohort, name).defined(lead.metric.name))]
    return sorted(rows, key=lambda row: row.estimate, reverse=lead.metric.better == "higher")


def _ranking(
    report: Report, cohort: Cohort, ranking: Sequence[Estimate], share_won: Mapping[str, float]
) -> Iterator[Table]:
    rows: list[Row] = [Subhead(cohort_title(cohort.name))]
    values = [row.estimate for row in ranking]
    for place, row in enumerate(ranking, 1):
        name = row.key.rater
        if place <= _MOST_RANKED or place == len(ranking) or name == cohort.lead:
            won: Cell = (
                Quantity(report.style.percent(share_won[name], 1), (share_won[name],)) if share_won else ""
            )
            rows.append(
                [name, 1 + values.index(row.estimate), EstimateCell(row, "cases"), EstimateCell(row), won]
            )
    titles = ("Rank", "Cases", report.title_of(ranking[0].metric), "Best in resamples")
    text = sentences(
        report.say("the {count} models by {what}.", count=len(ranking), what=what(ranking[0])),
        f"The first {_MOST_RANKED} and the last are shown." if len(ranking) > _MOST_RANKED + 1 else "",
    )
    caption = Caption("ranking", "Ranking of the models", text, expects=("models",))
    return table(report, caption, [Column("Model", "left"), *map(Column, titles)], rows)


def _body(report: Report) -> Iterator[Block]:
    selection = report.results.selection
    if selection:
        yield from _winner(report, selection)
    for cohort in report.cohorts:
        if selection and selection.apparent.key.group == cohort.group:
            yield from _ranking(report, cohort, selection.ranking, selection.share_won)
        elif ranking := _by_headline(report, cohort):
            yield from _ranking(report, cohort, ranking, {})


def blocks(report: Report) -> Iterator[Block]:
    return headed("Choice of model", _body(report))
