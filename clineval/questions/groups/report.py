"""Tables of results by the levels of a column, for the sections on cohorts and on subgroups."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from clineval.report.blocks import AlignedText, Cell, Table
from clineval.report.report import Report, Subject, sentences
from clineval.report.tables import COUNTED, TESTED, Caption, MeasureColumns, RowSource, across
from clineval.results.caveats import Caveat, CaveatKind


def level_metrics(report: Report) -> list[str]:
    return report.headlines(3)


def level_measures(report: Report) -> list[MeasureColumns]:
    return [MeasureColumns(name, COUNTED) for name in level_metrics(report)]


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


def _caveats(report: Report, source: RowSource, kind: CaveatKind) -> list[Caveat]:
    rows = filter(None, map(source.get, level_metrics(report)))
    return [caveat for row in rows if (caveat := row.caveat(kind))]


def _with_shared_classes(report: Report, source: RowSource) -> RowSource:
    shared = _caveats(report, source, CaveatKind.SHARED_CLASSES)
    cell: Cell = ""
    if shared:
        in_both, in_either = shared[0].details
        cell = AlignedText(f"{in_both} of {in_either}", str(in_both))
    return source._replace(names=[*source.names, cell])


def difference_table(
    report: Report, caption: Caption, between: str, groups: Iterable[tuple[str, Iterable[RowSource]]]
) -> Iterator[Table]:
    """`between` is "cohorts" or "subgroups"."""
    rows = [(subhead, [_with_shared_classes(report, each) for each in own]) for subhead, own in groups]
    notes = {
        CaveatKind.SHARED_CLASSES: "Where they hold different classes, an average over classes is on the n "
        "cases of the shared ones.",
        CaveatKind.ADJUSTED_P: f"The adjusted {report.style.p_symbol} value allows for the number of each "
        f"model's comparisons between {between} (Holm). Where it is given, the findings rest on it; no "
        "interval is adjusted.",
    }
    needed = (
        note
        for kind, note in notes.items()
        if any(_caveats(report, each, kind) for _, own in rows for each in own)
    )
    caution = ""
    if any(each.group_tests(of_subgroups=between == "subgroups") for each in report.every_model):
        caution = (
            "Accuracy can differ through the class mix alone, and small classes blur an average, so findings "
            f"on predictions rest on the stratified {report.style.p_symbol} value instead."
        )
    text = sentences(caption.text, f"Cases are those of both {between}.", caution, *needed)
    caption = replace(caption, text=text)
    tested = {report.subject(cohort).metric_between_groups for cohort in report.cohorts}
    measures = [
        MeasureColumns(name, [*TESTED, "adjusted p"] if name in tested else TESTED)
        for name in level_metrics(report)
    ]
    return across(report, caption, [between.capitalize(), "Shared classes"], rows, measures)
