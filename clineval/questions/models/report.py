"""Several models side by side, and the differences between them."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import permutations

from clineval.questions.runs.report import describe_differences_within_run_spread
from clineval.report.blocks import Block, Figure, ReportTable
from clineval.report.cells import COUNTED, TESTED
from clineval.report.descriptions import describe_difference, is_on_fewer_cases
from clineval.report.figures.charts import build_figures, build_frame, declare_figure
from clineval.report.figures.forest import ForestColumn, ForestRow, lay_out_forest
from clineval.report.figures.style import MAX_SERIES
from clineval.report.findings import Priority, Statement, describe_each_cohort
from clineval.report.phrases import (
    Phrase,
    format_cohort,
    lower_metric_title,
    name_estimate,
    name_rater,
    phrase,
)
from clineval.report.report import MAX_SUBJECTS, Report, Subject, add_heading
from clineval.report.tables import (
    Caption,
    EstimateGetter,
    MeasureColumns,
    RowSource,
    build_rater_rows,
    tabulate_across,
    tabulate_down,
)
from clineval.results.finished import Cohort

_MOST_RIVALS_IN_DETAIL = 2
_OPPOSITE_DIRECTION = {"higher": "lower", "lower": "higher", "": ""}


def _list_differences(report: Report, cohort: Cohort) -> list[tuple[str, EstimateGetter]]:
    """Return a title and a getter of estimates for each pair of models that was compared."""
    return [
        (f"{first} minus {second}", partial(report.get_subject(cohort, first).get, versus=second))
        for first, second in permutations(cohort.models, 2)
        if (cohort.group, first, second) in report.results.compared_raters
    ]


def _build_models_table(report: Report) -> Iterator[ReportTable]:
    groups = [
        (format_cohort(cohort.name), build_rater_rows(report, cohort, cohort.models))
        for cohort in report.cohorts
    ]
    text = "Each model is scored on its own $cases. Results by class are in results.csv."
    caption = Caption("models", "Results of each model", report.words(text))
    measures = [MeasureColumns(name, COUNTED) for name in [*report.list_headlines(4), "top_call_oe_ratio"]]
    return tabulate_across(report, caption, ["Model"], groups, measures)


def _build_difference_tables(
    report: Report, differences: Sequence[tuple[str, EstimateGetter]]
) -> Iterator[ReportTable]:
    """Yield the table of the differences, and that of the cases which only one model of a pair got right."""
    groups = [
        (
            format_cohort(cohort.name),
            [RowSource([title], get) for title, get in _list_differences(report, cohort)],
        )
        for cohort in report.cohorts
    ]
    text = "Paired differences on shared $cases. For the Brier score, log loss and cost, lower is better."
    caption = Caption("model-differences", "Differences between models", report.words(text))
    if len(differences) <= MAX_SUBJECTS:
        metrics = [metric.name for metric in report.results.metrics if metric.can_lead or metric.is_custom]
        yield from tabulate_down(report, caption, metrics, differences, TESTED)
    else:
        measures = [MeasureColumns(name, TESTED) for name in report.list_headlines(3)]
        yield from tabulate_across(report, caption, ["Models"], groups, measures)

    text = report.words("Shared $cases that only one model of a pair classified correctly.")
    caption = Caption("model-discordance", report.words("$Cases on which the models differed"), text)
    measures = [MeasureColumns(name, COUNTED) for name in ("only_rater_right", "only_versus_right")]
    yield from tabulate_across(
        report, caption, ["Models"], groups, [*measures, MeasureColumns("accuracy", TESTED)]
    )


@declare_figure()
def draw_class_differences(
    report: Report,
    differences: Sequence[tuple[str, EstimateGetter]],
    metrics: Sequence[str],
    anchor: str,
    title: str,
) -> Iterator[Figure]:
    """Draw a forest plot of differences class by class, if they are few enough to share a figure.

    Each of `differences` is a title for the legend and a getter of its estimates.
    """
    if len(differences) > MAX_SERIES:
        return iter(())
    rows = [
        ForestRow(label, [[get(metric, label=label) for _, get in differences] for metric in metrics])
        for label in report.classes
        if label in report.results.size.classes
    ]
    columns = [
        ForestColumn(
            report.words(f"Difference in {lower_metric_title(report.results.get_metric(metric))}"), guide=0
        )
        for metric in metrics
    ]
    caption = report.words(
        f"Paired differences with unadjusted {report.level} confidence intervals; results.csv has p values "
        "adjusted for the number of classes. Points to the right of the dashed line favour the first named."
    )
    legend = [name for name, _ in differences]
    return build_figures(
        anchor, title, lay_out_forest(build_frame(report, legend=legend), rows, columns), caption
    )


def _build_blocks(report: Report) -> Iterator[Block]:
    if not report.results.has_reference or all(len(cohort.models) < 2 for cohort in report.cohorts):
        return
    differences = [
        (f"{title}, {cohort.name}" if cohort.name else title, get)
        for cohort in report.cohorts
        for title, get in _list_differences(report, cohort)
    ]
    yield from _build_models_table(report)
    yield from _build_difference_tables(report, differences)
    title = "Differences between models, by class"
    metrics = ("sensitivity", "ppv", "auroc")
    yield from draw_class_differences(report, differences, metrics, "model-forest", title)


def build_models_section(report: Report) -> Iterator[Block]:
    """Yield the section that compares the models, if any cohort has several."""
    return add_heading("Comparison of models", _build_blocks(report))


def _describe_rivals(lead: Subject) -> Iterator[Phrase]:
    """Describe each other model's difference from the leading one or, if they are many, its direction."""
    rows = {}
    for rival in lead.cohort.models[1:]:
        if row := lead.get_headline(versus=rival) or lead.get_headline(rater=rival, versus=lead.rater):
            rows[rival] = row
    if len(rows) <= _MOST_RIVALS_IN_DETAIL:
        yield from (describe_difference(lead, row) for row in rows.values())
        return
    # A rival that gives only scores, or only calls, may be compared in another metric than the rest.
    rivals: dict[tuple[str, str], list[str]] = {}
    for rival, row in rows.items():
        direction = row.direction if row.key.versus == rival else _OPPOSITE_DIRECTION[row.direction]
        rivals.setdefault((row.key.metric, direction), []).append(rival)
    for (_, direction), names in rivals.items():
        pattern = "the {what} of {lead} did not clearly differ from that of {rivals}"
        if direction:
            pattern = f"the {{what}} of {{lead}} was {direction} than that of {{rivals}}"
        if any(is_on_fewer_cases(lead, rows[name]) for name in names):
            pattern += ", on shared $cases"
        what = name_estimate(rows[names[0]])
        yield phrase(pattern, what=what, lead=name_rater(lead.rater), rivals=list(map(name_rater, names)))


def describe_comparisons(report: Report) -> list[Phrase]:
    """Return the sentences on the leading model against the others, in the cohorts that are a test."""
    return describe_each_cohort(report.of_tests, _describe_rivals)


def describe_models(report: Report) -> Iterator[Statement]:
    """Yield the finding on the leading model against the others."""
    if not report.results.has_reference:
        return
    cautions = describe_differences_within_run_spread(report.of_tests)
    yield Statement(
        "Comparison of models",
        Priority.MODELS_WITHIN_RUN_SPREAD if cautions else Priority.MODEL_AGAINST_MODEL,
        describe_comparisons(report) + cautions,
        shown_in=("model-differences",),
    )
