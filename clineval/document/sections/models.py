"""Several models side by side, and the differences between them."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import permutations

from clineval.document.blocks import Block, Figure, Table
from clineval.document.charts import draws, figures, frame, legend_of
from clineval.document.figures.forest import ForestColumn, ForestRow, draw_forest
from clineval.document.figures.looks import LOOKS
from clineval.document.phrases import cohort_title, in_sentence
from clineval.document.report import MOST_SUBJECTS, Report, headed
from clineval.document.tables import (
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


def blocks(report: Report) -> Iterator[Block]:
    several = report.results.has_reference and any(len(cohort.models) > 1 for cohort in report.cohorts)
    return headed("Model against model", _body(report) if several else ())
