"""Show the leading model beside the readers: confidence, differentials, working together, and errors."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import zip_longest

import numpy as np

from clineval.questions.readers.report_findings import format_subhead, list_leading_models, list_panels
from clineval.questions.readers.results import ModelOnlyConfusion
from clineval.report.blocks import Figure, Paragraph, ReportColumn, ReportTable, Subhead
from clineval.report.cells import EstimateCell, build_share_cell
from clineval.report.figures.charts import build_figures, build_frame, declare_figure
from clineval.report.figures.drawing import CURVE_LOOK, INK, LOOKS, Look, Scale
from clineval.report.figures.panels import Panel, Trace, draw_panels
from clineval.report.findings import Priority, Statement, add_consequences, add_evidence, describe_each_cohort
from clineval.report.phrases import Phrase, name_rater, phrase, pluralize
from clineval.report.report import Report, Subject
from clineval.report.tables import Caption, MeasureColumns, Row, RowSource, tabulate_across, tabulate_rows
from clineval.results.estimates import Estimate
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER
from clineval.results.metrics import RARER_IN_READERS

_VIEW = "with_readers"
_MOST_CONFUSIONS = 8  # for each cohort

_TEAMWORK_TITLE = "Working together, estimated from the unaided reads"
_TABULATED_WORKLOADS = (0, 0.2, 0.5, 1)
_HANDOVER = replace(LOOKS[2], dashes=None, size=4.2)
_ALONE = Look(INK, None, "o", size=3.5, hollow=True)
_REVIEW = replace(LOOKS[1], dashes=None, size=3.5)
_CEILING = replace(_REVIEW, hollow=True)
_TEAMWORK_LEGEND = {
    "The model answers its most confident $cases": CURVE_LOOK,
    "At the model's own cut-off": _HANDOVER,
    "$Reader alone": _ALONE,
    "Model as second reader": _REVIEW,
    "The same, if review never erred": _CEILING,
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
    text = "the reads of all $readers together, the surest first. A read with no answer is below every level."
    if report.results.list_raters("aided"):
        text += " Reads are without aid, unless marked."
    if any(row.key.metric == "sure_accuracy" and row.key.versus for row in report.results.estimates):
        text += (
            " Of each $reader's $cases, {model} answers as many as that $reader did at this confidence or "
            "more: those of its highest probabilities."
        )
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
        "on each $case for which $a_reader named a diagnosis without aid, {model} names as many as that "
        "$reader did. Where it ranks fewer, the $reader's list is cut to that length.",
        model=_name_leading_models(report),
    )
    caption = Caption("reader-lists", "Differentials on equal terms", text)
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
    traces_by_model = {model: list(_build_teamwork_traces(model)) for model in models}
    traces = [trace for model in models for trace in traces_by_model[model]]
    if not traces:
        return
    most_reads = max(1, *(np.max(trace.x) for trace in traces))
    x_scale = Scale.over(0, np.ceil(2 * most_reads) / 2 + 0.03)  # to the next half, with room for a marker
    limits = np.hstack([side for trace in traces for side in trace.limits or ()])
    y_scale = Scale.over(np.nanmin(limits), np.nanmax(limits), steps=5, is_share=True)
    panels = [
        Panel(model.name, traces_by_model[model], list(_build_review_notes(report, model)), x_scale, y_scale)
        for model in models
    ]
    looks = [trace.look for trace in traces]
    legend = [(report.words(title), look) for title, look in _TEAMWORK_LEGEND.items() if look in looks]
    x_title = report.words("Reads by a person for each $case")
    drawings = draw_panels(build_frame(report, legend=legend), panels, x_title, "Accuracy")
    yield from build_figures("working-together", _TEAMWORK_TITLE, drawings, _describe_teamwork(report, looks))


def _build_teamwork_traces(model: Subject) -> Iterator[Trace]:
    """Yield the line of triage and the points of the other ways. x is the reads by a person for each case."""
    if triage := _list_triage_rows(model):
        yield _build_trace(CURVE_LOOK, [row.key.threshold or 0 for row in triage], triage)
    alone = triage[-1] if triage else model.get_defined("accuracy", rater=AVERAGE_READER)
    if alone:
        yield _build_trace(_ALONE, [1], [alone])
    for look, first_reads, rate_metric, accuracy_metric in (
        (_HANDOVER, 0, "handover_rate", "handover_accuracy"),
        (_REVIEW, 1, "review_rate", "review_accuracy"),
        (_CEILING, 1, "review_rate", "review_ceiling"),
    ):
        rate = model.get_defined(rate_metric, view=_VIEW)
        accuracy = model.get_defined(accuracy_metric, view=_VIEW)
        if rate and accuracy:
            yield _build_trace(look, [first_reads + rate.estimate], [accuracy])


def _build_trace(look: Look, x: list[float], rows: list[Estimate]) -> Trace:
    values, lows, highs = np.transpose([(row.estimate, row.conf_low, row.conf_high) for row in rows])
    return Trace(look, x, values, (lows, highs), points=len(rows) == 1)


def _build_review_notes(report: Report, model: Subject) -> Iterator[tuple[str, str]]:
    """Yield the text and colour of each note above a panel."""
    for title, metric in (("Reads sent to review", "review_rate"), ("Errors flagged", "errors_flagged")):
        if row := model.get_defined(metric, view=_VIEW):
            yield f"{title}: {report.style.format_fraction(row)}, {report.style.format_interval(row, 2)}", INK


def _describe_teamwork(report: Report, looks: list[Look]) -> str:
    """Return the caption of a figure in which these looks were drawn."""
    text = "no $reader worked with {model} in these ways."
    if CURVE_LOOK in looks:
        text += (
            " On the line, the model answers the $cases of which it is surest and $a_reader reads the rest, "
            "from the model alone on the left to the $reader alone at 1. A point chosen from the line needs "
            "testing on new $cases."
        )
    text += " As a second reader, the model sends each read with which it disagrees to review"
    text += ", where another $reader's unaided diagnosis stands." if _REVIEW in looks else "."
    text += (
        " Errors flagged are the $readers' wrong reads that it would send. {marks} are {level} confidence "
        "intervals."
    )
    marks = "The band and bars" if CURVE_LOOK in looks else "Bars"
    return report.say(text, model=_name_leading_models(report), marks=marks, level=report.level)


def build_teamwork_table(report: Report) -> Iterator[ReportTable]:
    """Yield the table that stands for the figure of `draw_teamwork` on the console."""
    text = report.say(
        "$readers read the $cases of which {model} is least sure or, with handover, those on which it gave "
        "no answer. Or each read with which it disagrees goes to review, where another $reader's diagnosis "
        "stands.",
        model=_name_leading_models(report),
    )
    titles = ("$Cases", "n/N", "Estimate", "Minus $reader alone")
    columns = [ReportColumn("Measure", "left"), *(ReportColumn(report.words(title)) for title in titles)]
    rows = [row for model in list_leading_models(report) for row in _build_teamwork_rows(report, model)]
    return tabulate_rows(report, Caption("working-together", _TEAMWORK_TITLE, text), columns, rows)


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
    """Yield the finding on whose errors are whose, on the console. In print it stands above its table."""
    if report.on_console:
        sentences = describe_each_cohort(report, _describe_model_only_errors) + _describe_reference_doubts(
            report
        )
        advice = report.words("A report lists the $cases in private/errors.xlsx.")
        yield Statement("Where they differ", Priority.DIFFERING_ERRORS, sentences, advice)


def build_errors_paragraph(report: Report) -> Iterator[Paragraph]:
    """Yield the printed form of `describe_differing_errors`, which leaves out no cohort."""
    sentences = describe_each_cohort(report, _describe_model_only_errors, len(report.cohorts))
    sentences += _describe_reference_doubts(report)
    if sentences:
        yield Paragraph(report.say("{parts:sentences}", parts=sentences), lead="Where they differ.")


def _describe_model_only_errors(lead: Subject) -> Phrase | None:
    row = lead.get_defined("own_errors", view=_VIEW)
    if not row:
        return None
    amount = "some" if row.estimate else "none"
    claim = amount + " of the errors of {who} were on $cases that most $readers got right"
    return add_evidence(phrase(claim, who=name_rater(lead.rater)), _describe_share(row))


def _describe_reference_doubts(report: Report) -> list[Phrase]:
    def describe(lead: Subject) -> Phrase | None:
        row = lead.get_defined("reference_in_doubt", view=_VIEW)
        if not (row and row.estimate):
            return None
        claim = "{who} and most $readers sometimes agreed on a diagnosis other than the reference"
        return add_evidence(phrase(claim, who=name_rater(lead.rater)), _describe_share(row))

    caution = (
        "the reference may be wrong there, but revising only such $cases would flatter both the model and "
        "the $readers"
    )
    return add_consequences(describe_each_cohort(report, describe), caution)


def _describe_share(row: Estimate) -> Phrase:
    return phrase(
        "{part:mean} of {cases}, a share of {row}",
        part=row.estimate * row.denominator,
        cases=pluralize(row.denominator, "$case"),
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
        "errors that {model} made more than once, and that {unaided}$readers never made, or made at most "
        "1/{times} as often. The model's counts are out of that diagnosis's $cases that were read, and the "
        "$readers' out of their reads of it. Small counts can be chance.",
        model=_name_leading_models(report),
        unaided=report.unaided_prefix,
        times=RARER_IN_READERS,
    )
    if n_hidden:
        text += f" Rarer ones are not shown ({n_hidden})."
    columns = [
        ReportColumn("Reference", "left"),
        ReportColumn("Taken for", "left"),
        ReportColumn("By the model"),
        ReportColumn(report.words("By the $readers")),
    ]
    caption = Caption("own-confusions", "Confusions that are the model's alone", text, expects=())
    return tabulate_rows(report, caption, columns, rows)
