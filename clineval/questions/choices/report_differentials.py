"""Differentials of guaranteed coverage, beside top-k lists of the same mean length."""

from collections.abc import Iterator, Sequence
from functools import partial

from clineval.questions.choices.report_findings import aim_of
from clineval.questions.choices.results import Pair
from clineval.report.blocks import Column, Subhead, Table
from clineval.report.phrases import marked_title, rater_title
from clineval.report.report import Report, Subject, sentences
from clineval.report.tables import (
    COUNTED,
    Caption,
    MeasureColumns,
    Row,
    RowSource,
    across,
    down,
    share_cell,
    table,
)
from clineval.report.tables.cells import Form
from clineval.results.lock import Lock, Threshold

_OVERALL = (
    "set_coverage",
    "top_k_coverage",
    "rare_set_coverage",
    "rare_top_k_coverage",
    "set_size",
    "single_set_rate",
)
_OF_A_CLASS: tuple[tuple[str, Form, str], ...] = (
    ("set_coverage", "fraction", "n/N"),
    ("set_coverage", "value", "Coverage"),
    ("top_k_coverage", "value", "Top-k"),
)
_SIDE_BY_SIDE = 3
_MOST_PAIRS = 12


def _of_lead(report: Report, lock: Lock, threshold: Threshold) -> Iterator[Table]:
    subjects = report.named((cohort, lock.model) for cohort in report.cohorts)
    text = report.say(
        "the differentials of {whose}, set for {aim} over all cases. Top-k gives every case the same number "
        "of classes, with the same mean. Rare classes are the third with the fewest cases.",
        whose=report.whose(subjects),
        aim=aim_of(threshold),
    )
    caption = Caption("differentials", "Differential diagnoses", text, expects=())
    for start in range(0, len(subjects), _SIDE_BY_SIDE):
        sources = [
            (each.name, partial(each.get, view="locked")) for each in subjects[start : start + _SIDE_BY_SIDE]
        ]
        yield from down(report, caption, _OVERALL, sources)


def _of_each_model(report: Report, lock: Lock) -> Iterator[Table]:
    names = [name for name, choices in lock.models.items() if choices.differential]
    groups = [
        (
            marked_title(cohort),
            [
                RowSource([rater_title(name)], partial(report.subject(cohort, name).get, view="locked"))
                for name in names
            ],
        )
        for cohort in (report.tests if len(names) > 1 else ())
    ]
    measures = [
        MeasureColumns("set_coverage", COUNTED),
        MeasureColumns("rare_set_coverage"),
        MeasureColumns("set_size"),
        MeasureColumns("single_set_rate"),
    ]
    caption = Caption(
        "model-differentials", "Differential diagnoses of each model", "Each under its own threshold."
    )
    return across(report, caption, ["Model"], groups, measures)


def _by_class(report: Report, leads: Sequence[Subject]) -> Iterator[Table]:
    for start in range(0, len(leads), 2):
        shown = leads[start : start + 2]
        measures = [
            MeasureColumns(metric, [form], title, each.keys | {"view": "locked"}, each.name)
            for each in shown
            for metric, form, title in _OF_A_CLASS
        ]
        names = [name for name in report.classes if any(name in each.cohort.size.classes for each in shown)]
        rows = [RowSource([name], partial(shown[0].get, label=name)) for name in names]
        text = report.say(
            "how often a class's own cases had it in their differential, for {whose}, beside top-k of the "
            "same mean length. The guarantee is not for single classes.",
            whose=report.whose(shown),
        )
        caption = Caption("class-differentials", "Coverage by class", text, expects=("classes",))
        yield from across(report, caption, ["Class"], [("", rows)], measures)


def _pairs(report: Report, leads: Sequence[Subject]) -> Iterator[Table]:
    rows: list[Row] = []
    for each in leads:
        pairs = [pair for pair in report.results.all_of(Pair) if pair.place == each.place("locked")]
        rows.append(Subhead(each.name))
        rows += (
            [pair.first, pair.second, share_cell(report, pair.of_lists), share_cell(report, pair.holds_truth)]
            for pair in pairs[: max(3, _MOST_PAIRS // len(leads))]
        )
    columns = [
        Column("Class", "left"),
        Column("With", "left"),
        Column("Differentials that hold both"),
        Column("Of those, one is the true class"),
    ]
    text = sentences(
        report.say("the pairs that {whose} most often lists together.", whose=report.whose(leads)),
        report.of_runs("{its} counts are means over runs."),
    )
    return table(report, Caption("pairs", "Classes that travel together", text, expects=()), columns, rows)


def differential_tables(report: Report, lock: Lock, leads: Sequence[Subject]) -> Iterator[Table]:
    if (threshold := lock.of_lead.differential) and threshold.value is not None:
        yield from _of_lead(report, lock, threshold)
        yield from _pairs(report, leads)
        yield from _by_class(report, leads)
    yield from _of_each_model(report, lock)
