"""Show the leading model beside the readers: confidence, differentials, working together, and errors."""

from collections.abc import Iterator
from functools import partial
from itertools import zip_longest

import numpy as np

from clineval.questions.readers.report_findings import format_subhead, list_leading_models, list_panels
from clineval.questions.readers.results import ModelOnlyConfusion
from clineval.report.blocks import Figure, ReportColumn, ReportTable, Subhead
from clineval.report.cells import EstimateCell, build_share_cell
from clineval.report.figures.axes import Axes, get_ink, plot_band, plot_points, set_range, stack_intervals
from clineval.report.figures.charts import build_figures, build_frame, declare_figure
from clineval.report.figures.panels import Panel, lay_out_panels
from clineval.report.figures.style import HOLLOW, INK, LINES, MARKERS, Style
from clineval.report.findings import (
    Priority,
    Statement,
    add_consequences,
    add_value,
    describe_each_cohort,
)
from clineval.report.phrases import Phrase, name_rater, phrase
from clineval.report.report import Report, Subject
from clineval.report.tables import Caption, MeasureColumns, Row, RowSource, tabulate_across, tabulate_rows
from clineval.results.estimates import Estimate
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER
from clineval.results.metrics import RARER_IN_READERS
from clineval.results.summaries import Points

_VIEW = "with_readers"
_MOST_CONFUSIONS = 8  # for each cohort

_TEAMWORK_TITLE = "Model and $reader combined, estimated from the unaided reads"
_TABULATED_WORKLOADS = (0, 0.2, 0.5, 1)
_TRIAGE, _HANDOVER = "The model answers its most confident $cases", "At the model's own cut-off"
_ALONE, _REVIEW, _CEILING = "$Reader alone", "Model as second reader", "The same, if review never erred"
_TEAMWORK_STYLES: dict[str, Style] = {
    _TRIAGE: LINES[0],
    _HANDOVER: {**MARKERS[2], "markersize": 4.5},
    _ALONE: {"marker": "o", "markersize": 4, **HOLLOW},
    _REVIEW: {**MARKERS[1], "markersize": 4},
    _CEILING: {**MARKERS[1], "markersize": 4, **HOLLOW},
}


def _name_leading_models(report: Report) -> list[Phrase]:
    """Return their names for a caption, since the tables and figures say only "the model"."""
    return [name_rater(name) for name in dict.fromkeys(model.rater for model in list_leading_models(report))]


# Confidence


def build_confidence_table(report: Report) -> Iterator[ReportTable]:
    """Yield the table of the readers' accuracy by their confidence, and the model's at the same share."""
    spanners = {
        "At this confidence": ("n/N", "Accuracy"),
        "At this confidence or more": ("Share of reads", "$Readers' accuracy"),
        "The model at that same share": ("Accuracy", "Minus $readers"),
    }
    columns = [ReportColumn("Confidence", "left")]
    for spanner, titles in spanners.items():
        columns += [ReportColumn(report.words(title), spanner=spanner) for title in titles]
    text = "all reads pooled, highest confidence first. Unanswered reads are below every level."
    if report.results.list_raters("aided"):
        text += " Reads are without aid, unless marked."
    if any(row.key.metric == "sure_accuracy" and row.key.versus for row in report.results.estimates):
        text += " For comparison, {model} answers as many of its most confident $cases as each $reader did."
    caption = Caption(
        "reader-confidence",
        report.words("Accuracy by the $readers' confidence"),
        report.say(text, model=_name_leading_models(report)),
    )
    rows = [row for panel in list_panels(report) for row in _build_confidence_rows(report, panel)]
    return tabulate_rows(report, caption, columns, rows)


def _build_confidence_rows(report: Report, panel: Subject) -> Iterator[Row]:
    """Yield a row for each level, the surest first. Aided reads stand in if only they were rated."""
    metrics = ("level_accuracy", "sure_share", "sure_accuracy")
    has_unaided = any(panel.results.estimates.get_along_thresholds(name, **panel.keys) for name in metrics)
    average = AVERAGE_READER if has_unaided else AVERAGE_AIDED
    yield Subhead(format_subhead(panel, "" if has_unaided else "With aid"))
    for level, title in reversed(_format_confidence_levels(report).items()):
        rows = [panel.get(metric, rater=average, threshold=level) for metric in metrics]
        get_model = partial(panel.get, "sure_accuracy", rater=panel.cohort.lead, view=_VIEW, threshold=level)
        rows += [get_model(), get_model(versus=average)]
        yield [title, EstimateCell(rows[0], "fraction"), *(EstimateCell(row, digits=2) for row in rows)]


def _format_confidence_levels(report: Report) -> dict[float, str]:
    """Return each level's title: its word, its number, or a band such as "50 to <70"."""
    scales = report.results.scales
    titles = {level: word or report.style.format_exact(level) for level, word in scales.confidence.items()}
    if scales.is_in_bands:
        for start, end in zip_longest(scales.confidence, list(scales.confidence)[1:]):
            titles[start] += " or more" if end is None else f" to <{report.style.format_exact(end)}"
    return titles


# Differentials


def build_differentials_table(report: Report) -> Iterator[ReportTable]:
    """Yield the table of the readers' differentials against the model's lists of the same length."""
    spanner = "The list holds the reference diagnosis"
    readers, difference = {"rater": AVERAGE_READER}, {"versus": AVERAGE_READER}
    measures = [
        MeasureColumns("list_length", title="Mean length", keys=readers),
        MeasureColumns("list_accuracy", ["value"], report.words("Average $reader"), readers, spanner),
        MeasureColumns("list_accuracy", title="Model", spanner=spanner),
        MeasureColumns("list_accuracy", ["value"], report.words("Model minus $reader"), difference, spanner),
        MeasureColumns("list_accuracy", ["p"], f"{report.style.p_symbol} value", difference, spanner),
    ]
    text = report.say(
        "for each unaided read, {model} lists as many diagnoses as the $reader did. If it ranks fewer, the "
        "$reader's list is cut to that length.",
        model=_name_leading_models(report),
    )
    caption = Caption("reader-lists", "Differential diagnoses of equal length", text)
    rows = [RowSource([model.name], partial(model.get, view=_VIEW)) for model in list_leading_models(report)]
    return tabulate_across(report, caption, [""], [("", rows)], measures)


# Working together


def _list_triage_rows(model: Subject) -> list[Estimate]:
    """Return the accuracy at each workload, which is the row's threshold."""
    return model.results.estimates.get_along_thresholds("triage_accuracy", **model.keys, view=_VIEW)


@declare_figure("together", "a reference standard, readers, and a model that makes calls")
def draw_teamwork(report: Report) -> Iterator[Figure]:
    """Yield the figure of accuracy against the readers' workload, for each way of working together."""
    models = [model for model in list_leading_models(report) if model.get_defined("review_rate", view=_VIEW)]
    ways_by_model = {model: dict(_list_ways(model)) for model in models}
    points = [points for ways in ways_by_model.values() for points in ways.values()]
    if not points:
        return
    reads, _, lows, highs = np.hstack(points)
    # To the next half, with room for a marker.
    ranges = (0, np.ceil(2 * max(1, reads.max())) / 2 + 0.03), (np.nanmin(lows), np.nanmax(highs))
    panels = [
        Panel(
            model.name, partial(_plot_ways, report, ways, *ranges), list(_build_review_notes(report, model))
        )
        for model, ways in ways_by_model.items()
    ]
    drawn = [way for way in _TEAMWORK_STYLES if any(way in ways for ways in ways_by_model.values())]
    frame = build_frame(report, legend=list(map(report.words, drawn)))
    charts = lay_out_panels(frame, panels, report.words("Reads by a person for each $case"), "Accuracy")
    yield from build_figures(
        "working-together", report.words(_TEAMWORK_TITLE), charts, _describe_teamwork(report, drawn)
    )


def _list_ways(model: Subject) -> Iterator[tuple[str, Points]]:
    """Yield each way of working, with its reads by a person for each case, its accuracies and the limits."""

    def stack(reads: list[float], rows: list[Estimate]) -> Points:
        return np.vstack([reads, stack_intervals(rows)])

    if triage := _list_triage_rows(model):
        yield _TRIAGE, stack([row.key.threshold or 0 for row in triage], triage)
    if alone := triage[-1] if triage else model.get_defined("accuracy", rater=AVERAGE_READER):
        yield _ALONE, stack([1], [alone])
    for way, first_reads, rate_metric, accuracy_metric in (
        (_HANDOVER, 0, "handover_rate", "handover_accuracy"),
        (_REVIEW, 1, "review_rate", "review_accuracy"),
        (_CEILING, 1, "review_rate", "review_ceiling"),
    ):
        rate = model.get_defined(rate_metric, view=_VIEW)
        accuracy = model.get_defined(accuracy_metric, view=_VIEW)
        if rate and accuracy:
            yield way, stack([first_reads + rate.estimate], [accuracy])


def _plot_ways(
    report: Report,
    ways: dict[str, Points],
    x_range: tuple[float, float],
    y_range: tuple[float, float],
    ax: Axes,
) -> None:
    set_range(ax.xaxis, report.style, *x_range, is_share=False)
    set_range(ax.yaxis, report.style, *y_range)
    for way, points in ways.items():
        plot = plot_band if way == _TRIAGE else plot_points
        plot(ax, points, {"color": get_ink(), **_TEAMWORK_STYLES[way], "label": report.words(way)})


def _build_review_notes(report: Report, model: Subject) -> Iterator[tuple[str, str]]:
    """Yield the text and colour of each note above a panel."""
    for title, metric in (("Reads sent to review", "review_rate"), ("Errors flagged", "errors_flagged")):
        if row := model.get_defined(metric, view=_VIEW):
            yield f"{title}: {report.style.format_fraction(row)}, {report.style.format_interval(row, 2)}", INK


def _describe_teamwork(report: Report, drawn: list[str]) -> str:
    """Return the caption of a figure in which these ways of working are drawn."""
    text = "no $reader worked with {model} in these ways."
    if _TRIAGE in drawn:
        text += (
            " Along the line, the model answers its most confident $cases and $a_reader reads the rest. "
            "A point chosen from the line needs "
            "testing on new $cases."
        )
    text += " As a second reader, the model sends each read with which it disagrees to review"
    text += ", where another $reader's unaided diagnosis stands." if _REVIEW in drawn else "."
    text += " Errors flagged are the incorrect reads among those. {marks} are {level} confidence intervals."
    marks = "The band and bars" if _TRIAGE in drawn else "Bars"
    return report.say(text, model=_name_leading_models(report), marks=marks, level=report.level)


def build_teamwork_table(report: Report) -> Iterator[ReportTable]:
    """Yield the table that stands for the figure of `draw_teamwork` on the console."""
    text = report.say(
        "$readers read the $cases on which {model} is least confident or, with handover, gave no "
        "answer. With review, another $reader decides each read with which it disagrees.",
        model=_name_leading_models(report),
    )
    titles = ("$Cases", "n/N", "Estimate", "Minus $reader alone")
    columns = [ReportColumn("Measure", "left"), *(ReportColumn(report.words(title)) for title in titles)]
    rows = [row for model in list_leading_models(report) for row in _build_teamwork_rows(report, model)]
    return tabulate_rows(
        report, Caption("working-together", report.words(_TEAMWORK_TITLE), text), columns, rows
    )


def _build_teamwork_rows(report: Report, model: Subject) -> Iterator[Row]:
    def build_row(title: str, row: Estimate) -> Row:
        counts = EstimateCell(row if row.numerator % 1 == 0 else None, "fraction")  # only whole numbers
        gain = model.results.estimates.get_related(row, versus=AVERAGE_READER)
        return [title, EstimateCell(row, "cases"), counts, EstimateCell(row), EstimateCell(gain)]

    yield Subhead(model.name)
    for row in _list_triage_rows(model):
        if row.key.threshold in _TABULATED_WORKLOADS:
            workload = report.style.format_percent(row.key.threshold or 0)
            yield build_row(report.words(f"Accuracy if $readers read {workload}"), row)
    for metric in (
        "handover_rate",
        "handover_accuracy",
        "review_rate",
        "errors_flagged",
        "review_accuracy",
        "review_ceiling",
    ):
        if estimate := model.get_defined(metric, view=_VIEW):
            yield build_row(report.title_of(metric), estimate)


# Errors


def describe_differing_errors(report: Report) -> Iterator[Statement]:
    """Yield the finding on the model's errors that the readers did not make, and those that they shared."""
    caution = "the reference may be wrong there, but revising only those $cases would bias the results upward"
    sentences = describe_each_cohort(report, _describe_model_only_errors)
    sentences += add_consequences(describe_each_cohort(report, _describe_reference_doubts), caution)
    advice = report.words("A report lists the $cases in private/errors.xlsx.")
    yield Statement("Shared errors", Priority.DIFFERING_ERRORS, [], advice, ("own-confusions",), sentences)


def _describe_model_only_errors(lead: Subject) -> Phrase | None:
    row = lead.get_defined("own_errors", view=_VIEW)
    claim = phrase(
        "of the $cases that {who} got wrong, most $readers were correct on", who=name_rater(lead.rater)
    )
    return add_value(claim, _describe_share(row)) if row else None


def _describe_reference_doubts(lead: Subject) -> Phrase | None:
    row = lead.get_defined("reference_in_doubt", view=_VIEW)
    claim = phrase(
        "$cases on which {who} and most $readers agreed against the reference numbered",
        who=name_rater(lead.rater),
    )
    return add_value(claim, _describe_share(row)) if row and row.estimate else None


def _describe_share(row: Estimate) -> Phrase:
    return phrase(
        "{part:mean} of {whole:mean} ({row})",
        part=row.estimate * row.denominator,
        whole=row.denominator,
        row=row,
    )


def build_model_only_confusions_table(report: Report) -> Iterator[ReportTable]:
    """Yield the table of the model's confusions that the readers rarely or never made."""
    rows: list[Row] = []
    n_hidden = 0
    for model in list_leading_models(report):
        confusions = [
            item for item in report.results.get_outputs(ModelOnlyConfusion) if item.key == model.get_key()
        ]
        # One wrong call is no pattern.
        shown = [confusion for confusion in confusions if confusion.by_model.part > 1][:_MOST_CONFUSIONS]
        n_hidden += len(confusions) - len(shown)
        rows.append(Subhead(model.name))
        for _, truth, call, by_model, by_readers in shown:
            rows.append(
                [truth, call, build_share_cell(report, by_model), build_share_cell(report, by_readers)]
            )
    text = report.say(
        "errors that {model} made more than once, and {unaided}$readers at most 1/{times} as often. "
        "Denominators are that diagnosis's $cases for the model, and its reads for the $readers. Small "
        "counts can arise by chance.",
        model=_name_leading_models(report),
        unaided=report.unaided_prefix,
        times=RARER_IN_READERS,
    )
    if n_hidden:
        text += f" Rarer ones are not shown ({n_hidden})."
    columns = [
        ReportColumn("Reference", "left"),
        ReportColumn("Classified as", "left"),
        ReportColumn("By the model"),
        ReportColumn(report.words("By the $readers")),
    ]
    caption = Caption("own-confusions", "Errors specific to the model", text, expects=())
    return tabulate_rows(report, caption, columns, rows)
