"""Several models side by side, and the differences between them."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import permutations

from clineval.questions.runs.report_findings import within_the_spread
from clineval.report.blocks import Block, Figure, Table
from clineval.report.comparisons import describe_difference, describe_shared_cases, is_on_fewer_cases
from clineval.report.figures.charts import draws, figures, frame, legend_of
from clineval.report.figures.forest import ForestColumn, ForestRow, draw_forest
from clineval.report.figures.looks import LOOKS
from clineval.report.phrases import Phrase, clauses, cohort_title, in_sentence, phrase, what, who
from clineval.report.report import MOST_SUBJECTS, Report, Subject, headed
from clineval.report.statement import Priority, Statement, in_each
from clineval.report.tables import (
    COUNTED,
    TESTED,
    Caption,
    Getter,
    MeasureColumns,
    RowSource,
    across,
    down,
    rater_rows,
)
from clineval.results.finished import Cohort


def _compared(report: Report) -> list[str]:
    return [each.name for each in report.results.metrics if each.can_lead]


def _pairs(report: Report, cohort: Cohort) -> list[tuple[str, Getter]]:
    """Those that were compared, each with the name of its difference."""
    return [
        (f"{first} minus {second}", partial(report.subject(cohort, first).get, versus=second))
        for first, second in permutations(cohort.models, 2)
        if (cohort.group, first, second) in report.results.compared_raters
    ]


def _side_by_side(report: Report) -> Iterator[Table]:
    groups = [(cohort_title(each.name), rater_rows(report, each, each.models)) for each in report.cohorts]
    text = (
        "Each model on all of its own cases. Every measure of every model, by class too, is in results.csv."
    )
    measures = [MeasureColumns(name, COUNTED) for name in [*report.headlines(4), "top_call_oe_ratio"]]
    return across(report, Caption("models", "The models side by side", text), ["Model"], groups, measures)


def _differences(report: Report, named: Sequence[tuple[str, Getter]]) -> Iterator[Table]:
    text = "On the cases that both models had. For the Brier score, log loss and cost, lower is better."
    caption = Caption("model-differences", "Differences between models", text)
    groups = [
        (cohort_title(cohort.name), [RowSource([name], get) for name, get in _pairs(report, cohort)])
        for cohort in report.cohorts
    ]
    if len(named) <= MOST_SUBJECTS:
        yield from down(report, caption, _compared(report), named, TESTED)
    else:
        measures = [MeasureColumns(name, TESTED) for name in report.headlines(3)]
        yield from across(report, caption, ["Models"], groups, measures)
    text = "The shared cases that one model of a pair got right and the other did not."
    caption = Caption("model-discordance", "Cases on which the models differed", text)
    measures = [MeasureColumns(name, COUNTED) for name in ("only_rater_right", "only_versus_right")]
    yield from across(report, caption, ["Models"], groups, [*measures, MeasureColumns("accuracy", TESTED)])


@draws()
def difference_forest(
    report: Report, named: Sequence[tuple[str, Getter]], metrics: Sequence[str], anchor: str, title: str
) -> Iterator[Figure]:
    """Differences class by class, if they are few enough to share a figure."""
    if len(named) > len(LOOKS):
        return iter(())
    rows = [
        ForestRow(name, [[get(metric, label=name) for _, get in named] for metric in metrics])
        for name in report.classes
        if name in report.results.size.classes
    ]
    columns = [
        ForestColumn(f"Difference in {in_sentence(report.results.metric(metric))}", guide=0)
        for metric in metrics
    ]
    caption = (
        f"On shared cases, with {report.level} confidence intervals that are not adjusted for the number of "
        "classes; results.csv has the adjusted p values. Points to the right of the dashed line favour the "
        "first named."
    )
    legend = legend_of([name for name, _ in named])
    return figures(anchor, title, draw_forest(frame(report, legend=legend), rows, columns), caption)


def _body(report: Report) -> Iterator[Block]:
    named = [
        (", ".join(filter(None, [name, cohort.name])), get)
        for cohort in report.cohorts
        for name, get in _pairs(report, cohort)
    ]
    yield from _side_by_side(report)
    yield from _differences(report, named)
    title = "Differences between models, by class"
    yield from difference_forest(report, named, ("sensitivity", "ppv", "auroc"), "model-forest", title)


def build_models_section(report: Report) -> Iterator[Block]:
    several = report.results.has_reference and any(len(cohort.models) > 1 for cohort in report.cohorts)
    return headed("Model against model", _body(report) if several else ())


_MOST_RIVALS_TOLD = 2


def _against_models(lead: Subject) -> Phrase | None:
    rows = {
        name: row
        for name in lead.cohort.models[1:]
        if (row := lead.headline(versus=name) or lead.headline(rater=name, versus=lead.rater))
    }
    if len(rows) <= _MOST_RIVALS_TOLD:
        return clauses([describe_difference(row, describe_shared_cases(lead, row)) for row in rows.values()])
    first = next(iter(rows.values()))
    sides: dict[str, list[Phrase]] = {"higher": [], "lower": [], "not clearly different": []}
    for name, row in rows.items():
        if row.metric is first.metric:
            reversed_side = {"higher": "lower", "lower": "higher", "": ""}[row.direction]
            side = row.direction if row.key.rater == name else reversed_side
            sides[side or "not clearly different"].append(who(name))
    shared = (
        " on the cases that both had" if any(is_on_fewer_cases(lead, row) for row in rows.values()) else ""
    )
    return phrase(
        "against {lead}" + shared + ", {what} was {clauses:clauses}",
        lead=who(lead.rater),
        what=what(first),
        clauses=[phrase(side + " for {names}", names=names) for side, names in sides.items() if names],
    )


def describe_models(report: Report) -> Iterator[Statement]:
    """Yield the finding on the leading model against the others."""
    if not report.results.has_reference:
        return
    cautions = in_each(report, within_the_spread)
    yield Statement(
        "Model against model",
        Priority.MODELS_WITHIN_RUN_SPREAD if cautions else Priority.MODEL_AGAINST_MODEL,
        in_each(report, _against_models) + cautions,
        shown_in=("model-differences",),
    )
