"""What aid does where the model was right or wrong, to the readers' confidence, and to their time."""

from collections.abc import Iterator
from typing import Any

from clineval.questions.readers.report_groups import few_in_a_group, groups_of
from clineval.questions.readers.report_subjects import panels
from clineval.report.blocks import AlignedText, Cell, Column, Subhead, Table
from clineval.report.phrases import cohort_title, who
from clineval.report.report import Report, Subject, sentences
from clineval.report.tables import Caption, EstimateCell, Row, table
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER, View

_STRATA: dict[View, tuple[str, str]] = {
    "model_right": ("Accuracy where the model was right", "ignores_right_model"),
    "model_wrong": ("Accuracy where the model was wrong", "follows_wrong_model"),
    "model_no_call": ("Accuracy where it gave no answer", ""),
}
_TIMES = {
    "mean_reading_time": ("Mean; the change is a difference", "mean_reading_time"),
    "typical_reading_time": ("Geometric mean; the change is a ratio", "reading_time_ratio"),
}


def _columns(report: Report, first: str, unaided: str = "Without aid") -> list[Column]:
    titles = ("Cases", "Reads", unaided, "With aid", "Change", f"{report.style.p_symbol} value")
    return [Column(first, "left"), *map(Column, titles)]


def _before_and_after(
    panel: Subject, metric: str, of_change: str = "", **keys: Any
) -> list[Cell | EstimateCell]:
    before, after = (panel.get(metric, rater=name, **keys) for name in (AVERAGE_READER, AVERAGE_AIDED))
    change = panel.get(of_change or metric, rater=AVERAGE_AIDED, versus=AVERAGE_READER, **keys)
    first = before or after
    values = (
        EstimateCell(row, says_cases=bool(row and first and row.cases != first.cases))
        for row in (before, after, change)
    )
    return [EstimateCell(first, "cases"), "", *values, EstimateCell(change, "p")]


def _rows_of_aid(report: Report, panel: Subject) -> Iterator[Row]:
    yield Subhead(cohort_title(panel.cohort.name))
    for view, (title, _) in _STRATA.items():
        yield [title, *_before_and_after(panel, "accuracy", view=view)]
    for view, (_, metric) in reversed(_STRATA.items()):
        if metric and (row := panel.get(metric, rater=AVERAGE_AIDED, view=view)):
            yield [report.title_of(metric), "", EstimateCell(row, "fraction"), "", EstimateCell(row), "", ""]
    for metric in ("confidence_when_right", "confidence_when_wrong"):
        cells = _before_and_after(panel, metric, view="both_ways")
        rows = (panel.get(metric, rater=name, view="both_ways") for name in (AVERAGE_READER, AVERAGE_AIDED))
        reads = [report.style.count(row.denominator) for row in rows if row]
        cells[1] = AlignedText(" and ".join(reads), reads[0]) if reads else ""
        yield [report.title_of(metric), *cells]


def _scale(report: Report) -> str:
    scales = report.results.scales
    words = [f"{report.style.exact(level)}, {word}" for level, word in scales.confidence.items() if word]
    scale = f"counted as {'; '.join(words)}" if words else "on the readers' own scale"
    return (
        f"Confidence is {scale}. Each read is right or wrong by its own diagnosis, and the counts are of "
        "such reads without and with aid."
    )


def table_of_aid(report: Report) -> Iterator[Table]:
    computed, model = report.results.computed, report.results.aided_by
    text = sentences(
        "The average reader, on the cases read both ways.",
        report.say(
            "the aid was the prediction of {model}. A reader follows it by adopting it, and ignores it by "
            "staying wrong, out of the reads in which that was possible. Some diagnoses would change in any "
            "second reading.",
            model=who(model),
        )
        if model
        else "",
        _scale(report) if {"confidence_when_right", "confidence_when_wrong"} & computed else "",
    )
    rows = [row for panel in panels(report) for row in _rows_of_aid(report, panel)]
    return table(report, Caption("aid-by-model", "What aid does", text), _columns(report, "Measure"), rows)


def _rows_of_times(report: Report, panel: Subject) -> Iterator[Row]:
    has_aid = bool(panel.cohort.with_role("aided"))
    for metric, (title, of_change) in _TIMES.items():
        parts = [cohort_title(panel.cohort.name), title if has_aid else title.partition(";")[0]]
        yield Subhead(": ".join(filter(None, parts)))
        for group in [panel.cohort.group, *groups_of(panel)]:
            name = group.name if group.is_of_readers else "All readers"
            yield [name, *_before_and_after(panel, metric, of_change, group=group)]


def table_of_times(report: Report) -> Iterator[Table]:
    unit, has_aid = report.results.scales.time_unit, bool(report.results.with_role("aided"))
    text = sentences(
        f"The average reader's time for one case, in {unit or 'the unit in which it was recorded'}. The "
        "geometric mean lies near the median, and a few long reads move it little.",
        "Changes are on the cases timed both ways, and hold any effect of the order of reading."
        if has_aid
        else "",
        few_in_a_group(report, _TIMES),
    )
    rows = [row for panel in panels(report) for row in _rows_of_times(report, panel)]
    columns = _columns(report, "Readers", "Without aid" if has_aid else "Time")
    return table(report, Caption("reading-time", "Reading time", text), columns, rows)
