"""Report the ranking of many candidate models, and the winner's value corrected for the choice."""

from collections.abc import Iterator, Mapping, Sequence

from clineval.report.blocks import Block, Cell, ReportColumn, ReportTable, Subhead
from clineval.report.cells import EstimateCell, build_percent_cell
from clineval.report.findings import Priority, Statement, describe_each_cohort
from clineval.report.phrases import Phrase, format_cohort, name_estimate, name_rater, phrase
from clineval.report.references import Citations
from clineval.report.report import Report, Subject, add_heading, join_sentences
from clineval.report.tables import Caption, Row, tabulate_rows
from clineval.results.estimates import Estimate
from clineval.results.finished import Cohort
from clineval.results.lock import Selection

_MOST_RANKED = 20

TSAMARDINOS_2018 = (
    "Tsamardinos I, Greasidou E, Borboudakis G. Bootstrapping the out-of-sample predictions for efficient"
    " and accurate cross-validation. Mach Learn 2018;107:1895–922."
)


def _build_winner_table(report: Report, selection: Selection) -> Iterator[ReportTable]:
    chosen = selection.apparent
    name = f"{report.title_of(chosen.metric)} of {chosen.key.rater}"
    rows: list[Row] = [
        Subhead(format_cohort(chosen.key.group.name)),
        [name, EstimateCell(chosen, "cases"), EstimateCell(chosen), EstimateCell(selection.corrected)],
    ]
    titles = (report.words("$Cases"), "Apparent", "Corrected for the choice")
    columns = [ReportColumn("", "left"), *map(ReportColumn, titles)]
    text = report.words(
        "The apparent value comes from the $cases on which the model was chosen. The corrected value "
        "repeats the choice on resampled patients and scores the winner on the patients left out. Every "
        "other result of the chosen model in this report is uncorrected."
    )
    return tabulate_rows(report, Caption("winner", "The chosen model", text, expects=()), columns, rows)


def _rank_by_headline(report: Report, cohort: Cohort) -> list[Estimate]:
    """Return each model's headline result, the best first, where there are too many models to compare."""
    models = cohort.list_raters("model")
    headline = report.get_subject(cohort).get_headline()
    if headline is None or len(models) == len(cohort.models):
        return []
    rows = (report.get_subject(cohort, model).get_defined(headline.metric.name) for model in models)
    higher_is_better = headline.metric.better == "higher"
    return sorted(filter(None, rows), key=lambda row: row.estimate, reverse=higher_is_better)


def _build_ranking_table(
    report: Report, cohort: Cohort, ranking: Sequence[Estimate], share_won: Mapping[str, float]
) -> Iterator[ReportTable]:
    """Yield the table of the first models, the last one and the leading one."""
    rows: list[Row] = [Subhead(format_cohort(cohort.name))]
    values = [row.estimate for row in ranking]
    for position, row in enumerate(ranking, 1):
        model = row.key.rater
        if position <= _MOST_RANKED or position == len(ranking) or model == cohort.lead:
            rank = 1 + values.index(row.estimate)  # ties share a rank
            wins: Cell = build_percent_cell(report, share_won[model]) if share_won else ""
            rows.append([model, rank, EstimateCell(row, "cases"), EstimateCell(row), wins])
    titles = ("Rank", report.words("$Cases"), report.title_of(ranking[0].metric), "Best in resamples")
    text = join_sentences(
        report.say("the {count} models by {what}.", count=len(ranking), what=name_estimate(ranking[0])),
        f"The first {_MOST_RANKED} and the last are shown." if len(ranking) > _MOST_RANKED + 1 else "",
    )
    caption = Caption("ranking", "Ranking of the models", text, expects=("models",))
    return tabulate_rows(report, caption, [ReportColumn("Model", "left"), *map(ReportColumn, titles)], rows)


def _build_blocks(report: Report) -> Iterator[Block]:
    selection = report.results.selection
    if selection:
        yield from _build_winner_table(report, selection)
    for cohort in report.cohorts:
        if selection and selection.apparent.key.group == cohort.group:
            yield from _build_ranking_table(report, cohort, selection.ranking, selection.share_won)
        elif ranking := _rank_by_headline(report, cohort):
            yield from _build_ranking_table(report, cohort, ranking, {})


def build_selection_section(report: Report) -> Iterator[Block]:
    """Yield the section on the choice among models, if one was selected or there are too many to compare."""
    return add_heading("Choice of model", _build_blocks(report))


def describe_winner(lead: Subject) -> Phrase | None:
    """Return the sentence on the chosen model's corrected result, if it was chosen in this cohort."""
    selection = lead.results.selection
    if selection is None or selection.apparent.key.group != lead.cohort.group:
        return None
    return phrase(
        "the {what} of {who} was {apparent:value} before and {corrected} after correction for its selection "
        "among {count:word} models",
        who=name_rater(selection.apparent.key.rater),
        count=len(selection.ranking),
        what=name_estimate(selection.apparent),
        apparent=selection.apparent,
        corrected=selection.corrected,
    )


def _describe_uncorrected_choice(lead: Subject) -> Phrase | None:
    count = len(lead.cohort.list_raters("model"))
    if lead.results.selection or count == len(lead.cohort.models):
        return None
    return phrase(
        "if {who} was chosen from the {count} models on these $cases, its results are optimistic",
        count=count,
        who=name_rater(lead.rater),
    )


def describe_selection(report: Report) -> Iterator[Statement]:
    """Yield the finding on how far choosing the best of several models biases its result."""
    if not report.results.has_reference:
        return
    uncorrected = describe_each_cohort(report, _describe_uncorrected_choice)
    yield Statement(
        "Model selection",
        Priority.SELECTED_WINNER,
        describe_each_cohort(report, describe_winner) + uncorrected,
        advice="The option select_by corrects for that." if uncorrected else "",
        shown_in=("winner", "ranking"),
    )


def describe_selection_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentences of the methods on the correction for choosing the best model."""
    if selection := report.results.selection:
        yield (
            f"Selection among {len(selection.ranking)} models was corrected by a bootstrap, adapted from "
            f"Tsamardinos and colleagues {cite(TSAMARDINOS_2018)}. The choice was repeated on resampled "
            "patients, and scored on those left out."
        )


def list_unpublished_parts(report: Report, cite: Citations) -> Iterator[str]:
    """Yield how the correction for selection differs from the published one."""
    if report.results.selection:
        yield (
            "Two changes to the correction for selection. Each choice uses a pair of bootstrap samples, "
            "and the mean of all candidates removes the bias of scoring on few patients."
        )
