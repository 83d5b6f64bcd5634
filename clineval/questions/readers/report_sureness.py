"""How sure: the readers' accuracy by their confidence, and the model's at the same share answered."""

from collections.abc import Iterator
from functools import partial

from clineval.questions.readers.report_subjects import panels, which_model
from clineval.report.blocks import Column, Subhead, Table
from clineval.report.phrases import cohort_title
from clineval.report.report import Report, Subject, sentences
from clineval.report.tables import Caption, EstimateCell, Row, table
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER

_AT, _FROM = "At this confidence", "At this confidence or more"


def _levels(report: Report) -> dict[float, str]:
    """The surest first."""
    scales, exact = report.results.scales, report.style.exact
    starts = list(scales.confidence)
    names = [word or exact(level) for level, word in scales.confidence.items()]
    if scales.is_in_bands:
        ends = [*(f" to <{exact(each)}" for each in starts[1:]), " or more"]
        names = [name + end for name, end in zip(names, ends, strict=True)]
    return dict(zip(starts[::-1], names[::-1], strict=True))


def _rows(report: Report, panel: Subject) -> Iterator[Row]:
    rater = (
        AVERAGE_READER
        if panel.results.estimates.along_thresholds("sure_share", **panel.keys)
        else AVERAGE_AIDED
    )
    title = [cohort_title(panel.cohort.name), "With aid" if rater == AVERAGE_AIDED else ""]
    yield Subhead(": ".join(filter(None, title)))
    for level, name in _levels(report).items():
        own = partial(panel.get, rater=rater, threshold=level)
        model = partial(
            panel.get, "sure_accuracy", rater=panel.cohort.lead, view="with_readers", threshold=level
        )
        values = [*map(own, ("level_accuracy", "sure_share", "sure_accuracy")), model(), model(versus=rater)]
        yield [name, EstimateCell(values[0], "fraction"), *(EstimateCell(row, digits=2) for row in values)]


def table_by_confidence(report: Report) -> Iterator[Table]:
    rows = [row for panel in panels(report) for row in _rows(report, panel)]
    columns = [
        Column("Confidence", "left"),
        *(Column(title, spanner=_AT) for title in ("n/N", "Accuracy")),
        *(Column(title, spanner=_FROM) for title in ("Share of reads", "Readers' accuracy")),
        *(Column(title, spanner="The model at that same share") for title in ("Accuracy", "Minus readers")),
    ]
    is_matched = any(row.key.metric == "sure_accuracy" and row.key.versus for row in report.results.estimates)
    text = sentences(
        "The reads of all readers together, the surest first. A read with no answer is below every level.",
        "Reads are without aid, unless marked." if report.results.with_role("aided") else "",
        report.say(
            "of each reader's cases, {model} answers as many as that reader did at this confidence or more: "
            "those of its highest probabilities.",
            model=which_model(report),
        )
        if is_matched
        else "",
    )
    return table(
        report, Caption("reader-confidence", "Accuracy by the readers' confidence", text), columns, rows
    )
