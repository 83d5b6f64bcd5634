"""Working together: accuracy against the readers' workload. A figure in print, and a table on the console."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from clineval.questions.readers.report_subjects import leading_models, which_model
from clineval.report.blocks import Block, Column, Figure, Subhead, Table
from clineval.report.figures.charts import draws, figures, frame
from clineval.report.figures.looks import INK, LOOKS, Look
from clineval.report.figures.panels import Panel, Trace, draw_panels
from clineval.report.figures.scales import Scale
from clineval.report.report import Report, Subject, sentences
from clineval.report.tables import Caption, EstimateCell, Row, table
from clineval.results.estimates import Estimate
from clineval.results.keys import AVERAGE_READER

_TITLE = "Working together, estimated from the unaided reads"
_TRIAGE = ("The model answers its most confident cases", replace(LOOKS[0], marker=""))
_ALONE = ("Reader alone", Look(INK, None, "o", size=3.5, hollow=True))
_HANDOVER = ("At the model's own cut-off", replace(LOOKS[2], dashes=None, size=4.2))
_REVIEW = ("Model as second reader", replace(LOOKS[1], dashes=None, size=3.5))
_CEILING = ("The same, if review never erred", replace(LOOKS[1], dashes=None, size=3.5, hollow=True))
_TABULATED = (0, 0.2, 0.5, 1)


def _get(model: Subject, metric: str) -> Estimate | None:
    return model.defined(metric, view="with_readers")


def _triage(model: Subject) -> list[Estimate]:
    return model.results.estimates.along_thresholds("triage_accuracy", **model.keys, view="with_readers")


def _trace(look: Look, x: list[float], rows: list[Estimate]) -> Trace:
    values, *limits = np.transpose([(row.estimate, row.conf_low, row.conf_high) for row in rows])
    return Trace(look, x, values, (limits[0], limits[1]), points=len(rows) == 1)


def _traces(model: Subject) -> Iterator[Trace]:
    if rows := _triage(model):
        yield _trace(_TRIAGE[1], [row.key.threshold or 0 for row in rows], rows)
    if alone := rows[-1] if rows else model.defined("accuracy", rater=AVERAGE_READER):
        yield _trace(_ALONE[1], [1], [alone])
    for (_, look), first_reads, rate, metric in (
        (_HANDOVER, 0, "handover_rate", "handover_accuracy"),
        (_REVIEW, 1, "review_rate", "review_accuracy"),
        (_CEILING, 1, "review_rate", "review_ceiling"),
    ):
        if (share := _get(model, rate)) and (row := _get(model, metric)):
            yield _trace(look, [first_reads + share.estimate], [row])


def _notes(report: Report, model: Subject) -> Iterator[tuple[str, str]]:
    for title, metric in (("Reads sent to review", "review_rate"), ("Errors flagged", "errors_flagged")):
        if row := _get(model, metric):
            yield f"{title}: {report.style.fraction(row)}, {report.style.interval(row, 2)}", INK


@draws("together", "a reference standard, readers, and a model that makes calls")
def _figure(report: Report) -> Iterator[Figure]:
    traces = {each: list(_traces(each)) for each in leading_models(report) if _get(each, "review_rate")}
    if not (drawn := [trace for each in traces.values() for trace in each]):
        return iter(())
    x = Scale.over(0, np.ceil(2 * max(1, *(np.max(each.x) for each in drawn))) / 2 + 0.03)
    limits = np.hstack([side for each in drawn for side in each.limits or ()])
    y = Scale.over(np.nanmin(limits), np.nanmax(limits), steps=5, is_share=True)
    panels = [Panel(each.name, own, list(_notes(report, each)), x, y) for each, own in traces.items()]
    looks = [each.look for each in drawn]
    legend = [each for each in (_TRIAGE, _HANDOVER, _ALONE, _REVIEW, _CEILING) if each[1] in looks]
    caption = sentences(
        report.say("no reader worked with {model} in these ways.", model=which_model(report)),
        "On the line, the model answers the cases of which it is surest and a reader reads the rest, from "
        "the model alone on the left to the reader alone at 1. A point chosen from the line needs testing on "
        "new cases."
        if _TRIAGE in legend
        else "",
        "As a second reader, the model sends each read with which it disagrees to review"
        + (", where another reader's unaided diagnosis stands." if _REVIEW in legend else "."),
        "Errors flagged are the readers' wrong reads that it would send. "
        f"{'The band and bars' if _TRIAGE in legend else 'Bars'} are {report.level} confidence intervals.",
    )
    drawings = draw_panels(
        frame(report, legend=legend), panels, "Reads by a person for each case", "Accuracy"
    )
    return figures("working-together", _TITLE, drawings, caption)


def _rows(report: Report, model: Subject) -> Iterator[Row]:
    def with_gain(title: str, row: Estimate | None) -> Row:
        gain = row and model.results.estimates.like(row, versus=AVERAGE_READER)
        counts = EstimateCell(row if row and row.numerator % 1 == 0 else None, "fraction")
        return [title, EstimateCell(row, "cases"), counts, EstimateCell(row), EstimateCell(gain)]

    yield Subhead(model.name)
    for row in (row for row in _triage(model) if row.key.threshold in _TABULATED):
        yield with_gain(f"Accuracy if readers read {report.style.percent(row.key.threshold or 0)}", row)
    for metric in (
        "handover_rate",
        "handover_accuracy",
        "review_rate",
        "errors_flagged",
        "review_accuracy",
        "review_ceiling",
    ):
        yield with_gain(report.title_of(metric), _get(model, metric))


def _table(report: Report) -> Iterator[Table]:
    text = report.say(
        "readers read the cases of which {model} is least sure or, with handover, those on which it gave "
        "no answer. Or each read with which it disagrees goes to review, where another reader's diagnosis "
        "stands.",
        model=which_model(report),
    )
    columns = [Column("Measure", "left"), *map(Column, ("Cases", "n/N", "Estimate", "Minus reader alone"))]
    rows = [row for model in leading_models(report) for row in _rows(report, model)]
    return table(report, Caption("working-together", _TITLE, text), columns, rows)


def working_together(report: Report) -> Iterator[Block]:
    return _table(report) if report.on_console else _figure(report)
