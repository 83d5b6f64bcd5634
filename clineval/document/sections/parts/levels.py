"""Tables of results by the levels of a column, for the sections on cohorts and on subgroups."""

from functools import partial

from clineval.document.report import Report, Subject
from clineval.document.tables import COUNTED, TESTED, MeasureColumns, RowSource


def level_metrics(report: Report) -> list[str]:
    """These include accuracy, which unlike a macro average can be compared when classes differ."""
    return report.headlines(3)


def level_measures(report: Report) -> list[MeasureColumns]:
    return [MeasureColumns(name, COUNTED) for name in level_metrics(report)]


def difference_measures(report: Report) -> list[MeasureColumns]:
    return [MeasureColumns(name, TESTED) for name in level_metrics(report)]


def difference_rows(subject: Subject, column: str | None = None) -> list[RowSource]:
    """Between the subject's subgroups by a column or, with none, between cohorts."""
    levels = subject.cohort.subgroups[column] if column else [each.group for each in subject.results.cohorts]
    return [
        RowSource(
            [f"{first.name} minus {second.name}"], partial(subject.get, group=first, minus_group=second)
        )
        for first, second in subject.results.compared_groups
        if first in levels
    ]
