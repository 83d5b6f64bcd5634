"""Tables of results by the levels of a column, for the sections on cohorts and on subgroups."""

from collections.abc import Mapping
from functools import partial

from clineval.analyses.findings.cohort import level_pairs
from clineval.document.report import Report, Subject
from clineval.document.tables import COUNTED, TESTED, Field, Line
from clineval.inputs.cases import Cases


def level_metrics(report: Report) -> list[str]:
    """Accuracy is always among them: unlike a macro average, it can be compared when classes differ."""
    usual = [name for name in ("accuracy", "macro_auroc") if name in report.computed]
    return list(dict.fromkeys([*report.headlines(1), *usual, *report.headlines(3)]))[:3]


def level_fields(report: Report) -> list[Field]:
    return [Field(name, COUNTED) for name in level_metrics(report)]


def difference_fields(report: Report) -> list[Field]:
    return [Field(name, TESTED) for name in level_metrics(report)]


def level_lines(subject: Subject, groups: Mapping[str, str]) -> list[Line]:
    return [([level], partial(subject.get, group=group)) for level, group in groups.items()]


def difference_lines(subject: Subject, cases: Cases, column: str, within: str = "") -> list[Line]:
    pairs = level_pairs(cases, column, within)
    return level_lines(subject, {" minus ".join(pair): group for pair, group in pairs.items()})
