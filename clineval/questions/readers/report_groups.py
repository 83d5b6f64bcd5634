"""Who: each group of readers, the model against each, and what each gains from aid."""

from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

from clineval.questions.readers.report_subjects import leading_measures, panels
from clineval.report.blocks import Block, Paragraph
from clineval.report.phrases import cohort_title, rater_title
from clineval.report.report import Report, Subject, sentences
from clineval.report.tables import Caption, MeasureColumns, RowSource, across
from clineval.report.tables.cells import Form
from clineval.results.caveats import CaveatKind
from clineval.results.findings import WithheldFinding
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER, Group
from clineval.results.methods import MIN_RANDOM_READERS, Method

_WITHHELD = "Some results of groups of readers are withheld, since they could show who one reader is."


def groups_of(panel: Subject) -> list[Group]:
    return [group for group in panel.results.reader_groups if group.whole_cohort == panel.cohort.group]


def few_in_a_group(report: Report, metrics: Collection[str]) -> str:
    rows = (row for row in report.results.estimates if row.readers and row.key.metric in metrics)
    if not any(row.key.group.is_of_readers and Method.FIXED_READERS in row.methods for row in rows):
        return ""
    return (
        f"Where a group has fewer than {MIN_RANDOM_READERS} readers, its results and the differences from it "
        "are about these readers only, and not about such readers in general."
    )


def _rows(panel: Subject, metrics: list[str], **keys: Any) -> Iterator[RowSource]:
    groups = groups_of(panel)
    for group in groups:
        get = partial(panel.get, group=group, **keys)
        yield RowSource([group.name, max((row.readers for row in map(get, metrics) if row), default=0)], get)
    for first, second in (pair for pair in panel.results.compared_groups if pair[0] in groups):
        get = partial(panel.get, group=first, minus_group=second, **keys)
        yield RowSource([f"{first.name} minus {second.name}", ""], get)


def _questions(panel: Subject) -> Iterator[tuple[str, dict[str, str]]]:
    yield "Without aid" if panel.cohort.with_role("aided") else "Average reader", {}
    for model in panel.cohort.models[:1]:
        yield f"{rater_title(model)} minus the group", {"rater": model, "versus": AVERAGE_READER}
    yield "With aid minus without", {"rater": AVERAGE_AIDED, "versus": AVERAGE_READER}


def table_of_groups(report: Report) -> Iterator[Block]:
    rows = [row for row in report.results.estimates if row.readers and row.key.group.is_of_readers]
    metrics = leading_measures(report, {row.key.metric for row in rows})
    groups = [
        (": ".join(filter(None, [cohort_title(panel.cohort.name), title])), _rows(panel, metrics, **keys))
        for panel in panels(report)
        for title, keys in _questions(panel)
    ]
    p_symbol = report.style.p_symbol
    titles: dict[Form, str] = {
        "value": "Estimate",
        "p": f"{p_symbol} value",
        "adjusted p": f"Adjusted {p_symbol}",
    }
    measures = [
        MeasureColumns(metric, [form], title, spanner=report.title_of(metric))
        for metric in metrics
        for form, title in titles.items()
    ]
    text = sentences(
        "Each result is the mean over the group's readers, each on the cases that they read.",
        "A difference between the groups' changes says whether aid helped one more than the other."
        if any(row.key.rater == AVERAGE_AIDED and row.key.minus_group for row in rows)
        else "",
        "Adjusted values allow for the number of such differences between groups (Holm)."
        if any(row.caveat(CaveatKind.ADJUSTED_P) for row in rows)
        else "",
        few_in_a_group(report, metrics)
        or "The intervals allow for the sampling of both patients and readers.",
    )
    if report.results.found(WithheldFinding.WITHHELD_READER_GROUPS):
        yield Paragraph(_WITHHELD)
    caption = Caption("reader-groups", "Groups of readers", text)
    yield from across(report, caption, ["Group", "Readers"], groups, measures)
