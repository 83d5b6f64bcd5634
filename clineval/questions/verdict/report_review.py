"""The second page of an internal review: further findings, the weakest classes, and their source."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import isnan

from clineval.questions.abstention.report_curve import answer_curves
from clineval.questions.summary.report import page
from clineval.questions.verdict import report as verdict
from clineval.questions.verdict.report_marks import pass_mark_table
from clineval.report.blocks import Block, Figure, Heading, Paragraph, Table
from clineval.report.page_room import lines_on_page, lines_taken
from clineval.report.phrases import in_sentence
from clineval.report.report import Report, Subject, sentences
from clineval.report.tables import COUNTED, Caption, MeasureColumns, RowSource, across
from clineval.report.tables.omissions import Dimension
from clineval.version import __version__

_MEASURES = (
    MeasureColumns("sensitivity", COUNTED),
    MeasureColumns("ppv", COUNTED),
    MeasureColumns("auroc"),
    MeasureColumns("oe_ratio"),
)
_MOST_MARKS = 8
_MOST_COHORTS = 5
_MOST_PANELS, _CURVE_INCHES = 4, 2.2
_FEWEST_CLASSES = 3  # even if they run over the page
_LINES_FOR_FINDINGS = 14
_LINES_WITHOUT_TITLE = 5


def _ordered_by(subject: Subject) -> str:
    return "sensitivity" if subject.facts.makes_calls else "auroc"


def _weakest(subject: Subject, count: int) -> list[str]:
    """By the upper limit: 0 of 1 could still be a good class, and 12 of 40 could not."""

    def at_best(name: str) -> tuple[float, float]:
        row = subject.defined(_ordered_by(subject), label=name, view=subject.as_locked)
        return (1 if isnan(row.conf_high) else row.conf_high, row.estimate) if row else (1, 1)

    return sorted(subject.size.classes, key=at_best)[:count]


def _class_table(report: Report, count: int) -> Iterator[Table]:
    leads = (
        each for each in report.subjects if each.rater == each.cohort.lead and each.cohort in report.tests
    )
    subjects = list(leads)[:_MOST_COHORTS]
    cut = any(len(_weakest(subject, count + 1)) > count for subject in subjects)
    orders = " or ".join(
        dict.fromkeys(in_sentence(report.results.metric(_ordered_by(each))) for each in subjects)
    )
    text = sentences(
        report.say(
            "results of {whose} on all cases{locked}. Those most surely weak come first, by the upper limit "
            "of their {orders}.",
            whose=report.whose(subjects),
            orders=orders,
            locked=", as locked" if any(each.as_locked for each in subjects) else "",
        ),
        f"Only the weakest {count} are shown; results.csv has every class." if cut else "",
    )
    expected: list[Dimension] = ["models", "cohorts"] if cut else ["models", "cohorts", "classes"]
    groups = [
        (
            each.name,
            [
                RowSource([name], partial(each.get, label=name, view=each.as_locked))
                for name in _weakest(each, count)
            ],
        )
        for each in subjects
    ]
    return across(
        report, Caption("classes", "Results by class", text, expects=expected), ["Class"], groups, _MEASURES
    )


def _curve(report: Report) -> Iterator[Figure]:
    low = replace(report, room=replace(report.room, height=_CURVE_INCHES))
    return answer_curves(low, report.named((each, each.lead) for each in report.cohorts[:_MOST_PANELS]))


def _provenance(report: Report, untold: int) -> Paragraph:
    options = report.results.options
    hashes = "; ".join(f"{role} {sha256[:12]}" for role, sha256 in report.results.reading.hashes.items())
    return Paragraph(
        "The tripod template gives the methods and "
        f"{'the other findings' if untold else 'the full results'}. Made by clineval {__version__} with "
        f"the settings interval {options.interval}, replicates {options.replicates} and seed "
        f"{options.seed}. SHA-256 of the input begins: {hashes}.",
        kind="small",
    )


def build_review_section(report: Report) -> Iterator[Block]:
    sections = report.template.whole_sections
    first = verdict.page(report) if "verdict" in sections else page(report)
    rest = [] if "findings" in sections else first.untold
    told = [
        each
        for place, each in enumerate(rest, 1)
        if place == 1 or lines_taken(report, [*first.moved, *rest[:place]]) <= _LINES_FOR_FINDINGS
    ]
    opening: list[Block] = [
        Heading("Details", new_page=bool(report.subjects)),
        *first.moved,
        *told,
        *(_curve(report) if "verdict" in sections else pass_mark_table(report, _MOST_MARKS)),
    ]
    closing = _provenance(report, len(rest) - len(told))
    room = lines_on_page(report) + _LINES_WITHOUT_TITLE - lines_taken(report, [*opening, closing])
    trials = (
        list(_class_table(report, count))
        for count in range(min(len(report.classes), int(room)), _FEWEST_CLASSES, -1)
    )
    fitting = next((each for each in trials if lines_taken(report, each) <= room), None)
    yield from [*opening, *(fitting or _class_table(report, _FEWEST_CLASSES)), closing]
