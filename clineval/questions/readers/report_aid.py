"""The tables and further findings on aid, on groups of readers, and on reading times."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from clineval.questions.readers.report_findings import (
    AIDED_MINUS_UNAIDED,
    choose_table_metrics,
    format_subhead,
    list_panels,
)
from clineval.questions.readers.results import RELIANCE_METRICS
from clineval.report.blocks import AlignedText, Block, Cell, Paragraph, ReportColumn, ReportTable, Subhead
from clineval.report.cells import CellForm, EstimateCell
from clineval.report.findings import (
    Priority,
    Statement,
    add_consequences,
    add_evidence,
    add_value,
    describe_each_cohort,
)
from clineval.report.phrases import (
    Phrase,
    format_cohort,
    name_estimate,
    name_rater,
    phrase,
    pluralize,
)
from clineval.report.report import Report, Subject, join_sentences
from clineval.report.tables import Caption, MeasureColumns, Row, RowSource, tabulate_across, tabulate_rows
from clineval.results.doubts import WithheldFinding
from clineval.results.estimates import CaveatKind
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER, Group
from clineval.results.metrics import MIN_RANDOM_READERS, Method

_AVERAGES = (AVERAGE_READER, AVERAGE_AIDED)
_VIEW_TITLES = {
    "model_right": "Accuracy where the model was correct",
    "model_wrong": "Accuracy where the model was incorrect",
    "model_no_call": "Accuracy where it gave no answer",
}
_CONFIDENCE_METRICS = ("confidence_when_right", "confidence_when_wrong")
# Each metric's title, the kind of its change with aid, and the metric of that change.
_TIME_METRICS = {
    "mean_reading_time": ("Mean", "difference", "mean_reading_time"),
    "typical_reading_time": ("Geometric mean", "ratio", "reading_time_ratio"),
}
_MOST_GROUP_GAPS = 3  # in one finding


# Aid


def build_aid_table(report: Report, measures: Sequence[MeasureColumns]) -> Iterator[ReportTable]:
    """Yield the table of aided minus unaided for each reader: changed diagnoses, and then these measures."""
    groups = []
    for panel in list_panels(report):
        pairs = [(facts.name, facts.unaided) for facts in panel.cohort.raters if facts.unaided]
        if len(pairs) > 1:
            pairs.insert(0, (AVERAGE_AIDED, AVERAGE_READER))
        rows = [
            RowSource([report.title_of_rater(unaided)], partial(panel.get, rater=aided, versus=unaided))
            for aided, unaided in pairs
        ]
        groups.append((format_cohort(panel.cohort.name), rows))
    text = "Differences are aided minus unaided, on the $cases read both ways."
    if "wrong_to_right" in report.results.computed_metrics:
        text += " Counts for the average $reader pool all paired reads."
    caption = Caption("aid", "The effect of aid", report.words(text))
    counts = [MeasureColumns(name, ["fraction"]) for name in ("wrong_to_right", "right_to_wrong")]
    return tabulate_across(report, caption, [report.words("$Reader")], groups, [*counts, *measures])


def build_aid_by_model_table(report: Report) -> Iterator[ReportTable]:
    """Yield the table of what aid does where the model was right or wrong, and to the readers' confidence."""
    text = [report.words("The average $reader, on the $cases read both ways.")]
    if model := report.results.aided_by:
        pattern = (
            "the aid was the prediction of {model}. To follow it is to adopt it, and to ignore it is to stay "
            "incorrect. Both are out of the reads in which that was possible."
        )
        text.append(report.say(pattern, model=name_rater(model)))
    if report.results.computed_metrics.intersection(_CONFIDENCE_METRICS):
        text.append(_describe_confidence_scale(report))
    rows = [row for panel in list_panels(report) for row in _build_aid_by_model_rows(report, panel)]
    caption = Caption("aid-by-model", "Effect of aid by whether the model was correct", join_sentences(*text))
    return tabulate_rows(report, caption, _build_change_columns(report, "Measure"), rows)


def _build_aid_by_model_rows(report: Report, panel: Subject) -> Iterator[Row]:
    yield Subhead(format_cohort(panel.cohort.name))
    for view, title in _VIEW_TITLES.items():
        yield [title, *_build_change_cells(panel, "accuracy", view=view)]
    for view, metric in RELIANCE_METRICS.items():
        if row := panel.get(metric, rater=AVERAGE_AIDED, view=view):
            yield [report.title_of(metric), "", EstimateCell(row, "fraction"), "", EstimateCell(row), "", ""]
    for metric in _CONFIDENCE_METRICS:
        rows = (panel.get(metric, rater=average, view="both_ways") for average in _AVERAGES)
        counts = [report.style.format_count(row.denominator) for row in rows if row]
        reads = AlignedText(" and ".join(counts), counts[0]) if counts else ""
        yield [report.title_of(metric), *_build_change_cells(panel, metric, reads=reads, view="both_ways")]


def _describe_confidence_scale(report: Report) -> str:
    levels = report.results.scales.confidence
    named = [f"{report.style.format_exact(level)}, {word}" for level, word in levels.items() if word]
    scale = f"counted as {'; '.join(named)}" if named else report.words("on the $readers' own scale")
    return f"Confidence is {scale}. Its counts are of correct or incorrect reads, without and with aid."


def _build_change_columns(
    report: Report, stub: str, unaided_title: str = "Without aid"
) -> list[ReportColumn]:
    """Return the stub's column, and those for the cells of `_build_change_cells`."""
    titles = ("$Cases", "Reads", unaided_title, "With aid", "Change", f"{report.style.p_symbol} value")
    return [
        ReportColumn(report.words(stub), "left"),
        *(ReportColumn(report.words(title)) for title in titles),
    ]


def _build_change_cells(
    panel: Subject, metric: str, change_metric: str = "", reads: Cell = "", **keys: Any
) -> list[Cell | EstimateCell]:
    """Return the cases, the reads, the results without and with aid, the change and its p value."""
    before, after = (panel.get(metric, rater=average, **keys) for average in _AVERAGES)
    change = panel.get(change_metric or metric, **AIDED_MINUS_UNAIDED, **keys)
    first = before or after
    values = (
        EstimateCell(row, says_cases=bool(row and first and row.cases != first.cases))
        for row in (before, after, change)
    )
    return [EstimateCell(first, "cases"), reads, *values, EstimateCell(change, "p")]


def describe_aid_from_wrong_model(report: Report) -> Iterator[Statement]:
    """Yield the finding on what aid did to the readers where the model was wrong."""
    caution = "some diagnoses would change in any second reading"
    sentences = describe_each_cohort(report, _describe_wrong_aid)
    yield Statement(
        "Aid from an incorrect model",
        Priority.AID_FROM_WRONG_MODEL,
        [],
        shown_in=("aid-by-model",),
        details=add_consequences(sentences, caution),
    )


def _describe_wrong_aid(lead: Subject) -> Iterator[Phrase]:
    change = lead.get_defined("accuracy", view="model_wrong", **AIDED_MINUS_UNAIDED)
    followed = lead.get_defined("follows_wrong_model", rater=AVERAGE_AIDED, view="model_wrong")
    if not (change and followed):
        return
    claim = phrase(
        "when {model} was incorrect, accuracy {verb} with aid",
        model=name_rater(lead.results.aided_by or lead.rater),
        verb=f"was {change.direction}" if change.direction else "did not clearly change",
    )
    evidence = phrase("{change}; {cases}", change=change, cases=pluralize(change.cases, "$case"))
    yield add_evidence(claim, evidence, label="difference", is_negative=not change.direction)
    yield add_value(
        Phrase("$readers who had been correct adopted its error in"),
        phrase("{part} of {reads}", part=followed.numerator, reads=pluralize(followed.denominator, "read")),
    )


# Groups of readers


def build_groups_table(report: Report) -> Iterator[Block]:
    """Yield the table of each group of readers, the model against it, and what it gains from aid."""
    if report.results.get_findings(WithheldFinding.WITHHELD_READER_GROUPS):
        note = "Some results of groups of $readers are withheld, since they could show who one $reader is."
        yield Paragraph(report.words(note))
    rows = [row for row in report.results.estimates if row.readers and row.key.group.is_reader_group]
    metrics = choose_table_metrics(report, {row.key.metric for row in rows})
    groups = [
        (format_subhead(panel, title), _build_group_rows(panel, metrics, **keys))
        for panel in list_panels(report)
        for title, keys in _list_group_comparisons(report, panel)
    ]
    p_symbol = report.style.p_symbol
    titles: dict[CellForm, str] = {
        "value": "Estimate",
        "p": f"{p_symbol} value",
        "adjusted p": f"Adjusted {p_symbol}",
    }
    measures = [
        MeasureColumns(metric, [form], title, spanner=report.title_of(metric))
        for metric in metrics
        for form, title in titles.items()
    ]
    text = "Each result is the mean over the group's $readers, each on the $cases that they read."
    if any(row.key.rater == AVERAGE_AIDED and row.key.minus_group for row in rows):
        text += " A difference between the groups' changes shows whether aid helped one more."
    if any(row.get_caveat(CaveatKind.ADJUSTED_P) for row in rows):
        text += " Adjusted values allow for the number of such differences between groups (Holm)."
    scope = _describe_small_groups(report, metrics) or report.words(
        "The intervals allow for the sampling of both patients and $readers."
    )
    caption = Caption("reader-groups", report.words("Groups of $readers"), f"{report.words(text)} {scope}")
    yield from tabulate_across(report, caption, ["Group", report.words("$Readers")], groups, measures)


def _list_group_comparisons(report: Report, panel: Subject) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield the title of each part of the table, and the keys of its rows."""
    yield "Without aid" if panel.cohort.list_raters("aided") else report.words("Average $reader"), {}
    if models := panel.cohort.models:
        yield (
            f"{report.title_of_rater(models[0])} minus the group",
            {"rater": models[0], "versus": AVERAGE_READER},
        )
    yield "With aid minus without", AIDED_MINUS_UNAIDED


def _build_group_rows(panel: Subject, metrics: list[str], **keys: Any) -> Iterator[RowSource]:
    groups = _list_groups(panel)
    for group in groups:
        get = partial(panel.get, group=group, **keys)
        n_readers = max((row.readers for row in map(get, metrics) if row), default=0)
        yield RowSource([group.name, n_readers], get)
    for first, second in panel.results.compared_groups:
        if first in groups:
            get = partial(panel.get, group=first, minus_group=second, **keys)
            yield RowSource([f"{first.name} minus {second.name}", ""], get)


def _list_groups(panel: Subject) -> list[Group]:
    return [group for group in panel.results.reader_groups if group.whole_cohort == panel.cohort.group]


def _describe_small_groups(report: Report, metrics: Collection[str]) -> str:
    """Return a caption's caution if, for any of these metrics, a group's readers were treated as fixed."""
    rows = (row for row in report.results.estimates if row.readers and row.key.metric in metrics)
    if not any(row.key.group.is_reader_group and Method.FIXED_READERS in row.methods for row in rows):
        return ""
    return report.words(
        f"Where a group has fewer than {MIN_RANDOM_READERS} $readers, its results apply to these "
        "$readers only."
    )


def describe_reader_groups(report: Report) -> Iterator[Statement]:
    """Yield the finding on clear differences between groups, in their results and in their gain from aid."""
    unaided = partial(_describe_group_gaps, {"rater": AVERAGE_READER}, "{what}")
    gain = partial(_describe_group_gaps, AIDED_MINUS_UNAIDED, "the gain in {what} from aid")
    sentences = describe_each_cohort(report, unaided) + describe_each_cohort(report, gain)
    if _describe_small_groups(report, report.results.headlines):
        sentences = add_consequences(
            sentences, "the groups were small, so this applies to these $readers only"
        )
    topic = report.words("Groups of $readers")
    yield Statement(topic, Priority.READER_GROUPS, [], shown_in=("reader-groups",), details=sentences)


def _describe_group_gaps(keys: Mapping[str, str], quantity: str, lead: Subject) -> list[Phrase]:
    """Describe the clear differences in the rows with these keys. `quantity` is a pattern that names them."""
    gaps = []
    for first, second in lead.results.compared_groups:
        if not (first.is_reader_group and first.whole_cohort == lead.cohort.group):
            continue
        row = lead.get_headline(group=first, minus_group=second, **keys)
        if row and row.direction:
            pattern = f"{quantity} was {row.direction} for group {{first}} than for {{second}}"
            claim = phrase(pattern, what=name_estimate(row), first=first.name, second=second.name)
            gaps.append(add_evidence(claim, row, label="difference"))
    return gaps[:_MOST_GROUP_GAPS]


# Reading times


def build_times_table(report: Report) -> Iterator[ReportTable]:
    """Yield the table of reading times, for all readers and each group, and their change with aid."""
    has_aid = bool(report.results.list_raters("aided"))
    unit = report.results.scales.time_unit or "the unit in which it was recorded"
    text = (
        f"The average $reader's time per $case, in {unit}. The geometric mean is less sensitive to a few "
        "long reads."
    )
    if has_aid:
        text += " Changes are on the $cases timed both ways, and include any effect of reading order."
    text = join_sentences(report.words(text), _describe_small_groups(report, _TIME_METRICS))
    rows = [row for panel in list_panels(report) for row in _build_time_rows(report, panel)]
    columns = _build_change_columns(report, "$Readers", "Without aid" if has_aid else "Time")
    return tabulate_rows(report, Caption("reading-time", "Reading time", text), columns, rows)


def _build_time_rows(report: Report, panel: Subject) -> Iterator[Row]:
    for metric, (title, change, change_metric) in _TIME_METRICS.items():
        note = f"; the change is a {change}" if panel.cohort.list_raters("aided") else ""
        yield Subhead(format_subhead(panel, title + note))
        for group in [panel.cohort.group, *_list_groups(panel)]:
            name = group.name if group.is_reader_group else report.words("All $readers")
            yield [name, *_build_change_cells(panel, metric, change_metric, group=group)]
