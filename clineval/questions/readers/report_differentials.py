"""A reader's differential against the model's list of the same length."""

from collections.abc import Iterator

from clineval.questions.readers.report_subjects import leading_models, which_model
from clineval.report.blocks import Table
from clineval.report.report import Report
from clineval.report.tables import Caption, MeasureColumns, RowSource, across
from clineval.results.keys import AVERAGE_READER


def table_of_lists(report: Report) -> Iterator[Table]:
    view, holds = {"view": "with_readers"}, "The list holds the reference diagnosis"
    own, against = view | {"rater": AVERAGE_READER}, view | {"versus": AVERAGE_READER}
    measures = [
        MeasureColumns("list_length", title="Mean length", keys=own),
        MeasureColumns("list_accuracy", title="Average reader", keys=own, spanner=holds),
        MeasureColumns("list_accuracy", title="Model", keys=view, spanner=holds),
        MeasureColumns("list_accuracy", title="Model minus reader", keys=against, spanner=holds),
        MeasureColumns("list_accuracy", ["p"], f"{report.style.p_symbol} value", against, holds),
    ]
    text = report.say(
        "on each case for which a reader named a diagnosis without aid, {model} names as many as that reader "
        "did. Where it ranks fewer, the reader's list is cut to that length.",
        model=which_model(report),
    )
    rows = [RowSource([each.name], each.get) for each in leading_models(report)]
    return across(
        report, Caption("reader-lists", "Differentials on equal terms", text), [""], [("", rows)], measures
    )
