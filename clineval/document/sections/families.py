"""The same results at the coarser level of families of classes."""

from collections.abc import Iterator
from functools import partial

from clineval.document.blocks import Block, Paragraph
from clineval.document.phrases import cohort_title, joined
from clineval.document.report import Report, headed, sentences
from clineval.document.tables import COUNTED, Caption, MeasureColumns, RowSource, across, rater_rows
from clineval.results.keys import AVERAGE_READER

_COARSE = {"view": "families"}


def _body(report: Report) -> Iterator[Block]:
    families = report.results.families
    merged = {family: members for family, members in families.items() if members != (family,)}
    others = "Every other class is a family of its own." if len(merged) < len(families) else ""
    yield Paragraph(
        sentences(*(f"{family}: {joined(members)}." for family, members in merged.items()), others)
    )

    groups = [
        (cohort_title(cohort.name), rater_rows(report, cohort, [*cohort.leaders, AVERAGE_READER]))
        for cohort in report.cohorts
    ]
    measures = [
        MeasureColumns("accuracy", COUNTED, "Accuracy by family", _COARSE),
        MeasureColumns("balanced_accuracy", title="Balanced accuracy by family", keys=_COARSE),
        MeasureColumns("errors_within_family", COUNTED),
    ]
    text = (
        "A call is right if it is in the true class's family. The last columns give the share of wrong "
        "calls that stayed within the family."
    )
    yield from across(
        report, Caption("families", "Results over all families", text), ["Rater"], groups, measures
    )

    groups = [
        (each.name, [RowSource([name], partial(each.get, label=name, **_COARSE)) for name in merged])
        for each in report.subjects
    ]
    measures = [MeasureColumns(name, COUNTED) for name in ("sensitivity", "ppv")]
    measures += map(MeasureColumns, ("auroc", "oe_ratio"))
    text = report.say(
        "each family of several classes against all other cases, for {whose}.",
        whose=report.whose(report.subjects),
    )
    yield from across(report, Caption("each-family", "Results by family", text), ["Family"], groups, measures)


def blocks(report: Report) -> Iterator[Block]:
    return headed("Families of classes", _body(report) if report.results.families and report.subjects else ())
