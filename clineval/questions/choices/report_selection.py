"""A ranking of many candidate models, and the winner's value once the choice is allowed for."""

from collections.abc import Iterator, Mapping, Sequence

from clineval.report.blocks import Block, Cell, Column, Subhead, Table
from clineval.report.phrases import Phrase, cohort_title, phrase, what, who
from clineval.report.references import Citations
from clineval.report.report import Report, Subject, headed, sentences
from clineval.report.statement import Priority, Statement, in_each
from clineval.report.tables import Caption, EstimateCell, Row, table
from clineval.report.tables.cells import percent_cell
from clineval.results.estimates import Estimate
from clineval.results.finished import Cohort
from clineval.results.lock import Selection

_MOST_RANKED = 20

TSAMARDINOS_2018 = (
    "Tsamardinos I, Greasidou E, Borboudakis G. Bootstrapping the out-of-sample predictions for efficient"
    " and accurate cross-validation. Mach Learn 2018;107:1895–922."
)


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
            won: Cell = percent_cell(report, share_won[name]) if share_won else ""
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


def build_selection_section(report: Report) -> Iterator[Block]:
    return headed("Choice of model", _body(report))


def _describe_winner(lead: Subject) -> Phrase | None:
    selection = lead.results.selection
    if selection is None or selection.apparent.key.group != lead.cohort.group:
        return None
    return phrase(
        "{who} was the best of {count} candidates on these same cases, which flatters it: its "
        "{what} of {apparent:value} is {corrected} after correction for the choice",
        who=who(selection.apparent.key.rater),
        count=len(selection.ranking),
        what=what(selection.apparent),
        apparent=selection.apparent,
        corrected=selection.corrected,
    )


def _uncorrected_choice(lead: Subject) -> Phrase | None:
    count = len(lead.cohort.with_role("model"))
    if lead.results.selection or count == len(lead.cohort.models):
        return None
    return phrase(
        "{count} models were scored and the first, {who}, is shown in detail; if it was chosen on these "
        "cases, its results are flattered",
        count=count,
        who=who(lead.rater),
    )


def describe_selection(report: Report) -> Iterator[Statement]:
    """Yield the finding on how far choosing the best of several models flatters it."""
    if not report.results.has_reference:
        return
    uncorrected = in_each(report, _uncorrected_choice)
    yield Statement(
        "Picking the winner",
        Priority.SELECTED_WINNER,
        in_each(report, _describe_winner) + uncorrected,
        advice="The option select_by corrects for that." if uncorrected else "",
        shown_in=("winner", "ranking"),
    )


def describe_selection_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentences of the methods on the correction for choosing the best model."""
    if selection := report.results.selection:
        yield (
            f"The correction for choosing the best of {len(selection.ranking)} models is adapted from "
            f"Tsamardinos et al. {cite(TSAMARDINOS_2018)}: the choice was made again on resampled "
            "patients, and scored on those left out. Unlike theirs, each choice used a pair of bootstrap "
            "samples, and the mean of all candidates removed the shift that comes from scoring on few "
            "patients."
        )
