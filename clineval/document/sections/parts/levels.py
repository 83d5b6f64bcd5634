"""Tables of results by the levels of a column, for the sections on cohorts and on subgroups."""

from functools import partial

from clineval.document.report import Report, Subject, sentences
from clineval.document.tables import COUNTED, TESTED, MeasureColumns, RowSource
from clineval.results.caveats import CaveatKind


def level_metrics(report: Report) -> list[str]:
    return report.headlines(3)


def level_measures(report: Report) -> list[MeasureColumns]:
    return [MeasureColumns(name, COUNTED) for name in level_metrics(report)]


def difference_measures(report: Report) -> list[MeasureColumns]:
    tested = {report.subject(cohort).metric_between_groups for cohort in report.cohorts}
    return [
        MeasureColumns(name, [*TESTED, "adjusted p"] if name in tested else TESTED)
        for name in level_metrics(report)
    ]


def about_differences(report: Report, groups: str) -> str:
    """For the caption of a table of differences between cohorts, or between subgroups."""
    is_adjusted = any(
        row.caveat(CaveatKind.ADJUSTED_P) and bool(row.key.group.subgroup) == (groups == "subgroups")
        for row in report.results.estimates
    )
    adjusted = (
        f"The adjusted {report.style.p_symbol} value allows for the number of comparisons between {groups} "
        "(Holm), and the findings rest on it. The intervals are not adjusted."
    )
    return sentences(f"Cases are those of both {groups}.", adjusted if is_adjusted else "")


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
