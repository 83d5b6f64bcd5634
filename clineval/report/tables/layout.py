"""The shapes of a table. What was not computed leaves no row or column."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from clineval.report.blocks import Cell, Column, Subhead, Table
from clineval.report.numbers import POINTS, POINTS_IN_SHORT
from clineval.report.phrases import rater_title
from clineval.report.report import MEANS_OVER_RUNS, Report, Subject, sentences
from clineval.report.tables.cells import COUNTED, CellPrinter, EstimateCell, Form, count_cell
from clineval.report.tables.omissions import Dimension, omitted
from clineval.results.caveats import CaveatKind
from clineval.results.estimates import Estimate, Key
from clineval.results.finished import Cohort
from clineval.results.metrics import Metric

Getter = Callable[..., Estimate | None]  # takes a metric, and any further keys
Row = Sequence[Cell | EstimateCell] | Subhead

_ABBREVIATIONS = {
    "AUROC": "area under the receiver operating characteristic curve",
    "FN": "false negatives",
    "FP": "false positives",
    "ICI": "integrated calibration index",
    "LR": "likelihood ratio",
    "MCC": "Matthews correlation coefficient",
    "NPV": "negative predictive value",
    "O:E": "observed over expected cases",
    "PPV": "positive predictive value",
    "SD": "standard deviation",
    "TN": "true negatives",
    "TP": "true positives",
}


class RowSource(NamedTuple):
    """The cells that name a row, and where its estimates come from."""

    names: Sequence[Cell]
    get: Getter


@dataclass(frozen=True)
class MeasureColumns:
    metric: str
    forms: Sequence[Form] = ("value",)
    title: str = ""  # in place of the measure's own
    keys: Mapping[str, Any] = field(default_factory=dict)
    spanner: str = ""  # shared with its neighbours, in which case each has one form


@dataclass(frozen=True)
class Caption:
    """The words around a table."""

    anchor: str
    title: str
    text: str = ""
    footnote: str = ""
    numbered: bool = True
    # The footnote names any of these that the table lacks. Leave one out only if the caption covers it.
    expects: Sequence[Dimension] = ("models", "cohorts", "classes")
    explains_runs: bool = False  # otherwise the footnote says which results are means over runs


def rater_rows(report: Report, cohort: Cohort, raters: Iterable[str]) -> list[RowSource]:
    return [RowSource([rater_title(name)], report.subject(cohort, name).get) for name in raters]


def class_rows(subjects: Sequence[Subject], *, with_cases: bool = False) -> list[tuple[str, list[RowSource]]]:
    """Each subject's classes: those that it had or called or, `with_cases`, only those that it had."""
    return [
        (
            each.name,
            [
                RowSource([name], partial(each.get, label=name))
                for name in (each.size.classes if with_cases else each.matrix.used)
            ],
        )
        for each in subjects
    ]


def abbreviations(text: str) -> str:
    used = [f"{short}, {long}" for short, long in _ABBREVIATIONS.items() if re.search(rf"\b{short}\b", text)]
    return "; ".join(used) + "." if used else ""


def definition(metric: Metric) -> str:
    return metric.definition[0].upper() + metric.definition[1:]


def _estimates(row: Row) -> list[Estimate]:
    cells = () if isinstance(row, Subhead) else row
    return [cell.row for cell in cells if isinstance(cell, EstimateCell) and cell.row]


def _is_empty(row: Row) -> bool:
    asks = not isinstance(row, Subhead) and any(isinstance(cell, EstimateCell) for cell in row)
    return asks and not _estimates(row)


def _of_runs(report: Report, body: Sequence[Row]) -> str:
    means = [estimate for row in body for estimate in _estimates(row) if estimate.is_over_runs]
    if not means:
        return ""
    forms = {
        cell.form
        for row in body
        if not isinstance(row, Subhead)
        for cell in row
        if isinstance(cell, EstimateCell)
    }
    is_counted = "fraction" in forms and any(each.numerator >= 0 for each in means)
    counts = "Counts are means too, given where all runs share the denominator." if is_counted else ""
    return sentences(report.of_runs(MEANS_OVER_RUNS), counts)


def table(
    report: Report,
    caption: Caption,
    columns: Sequence[Column],
    rows: Iterable[Row],
    terms: str = "",
    about: Iterable[Key] = (),
) -> Iterator[Table]:
    """The table, unless it would be empty.

    `terms` is our own text in it, whose abbreviations need a note. `about` says what plain counts are of.
    """
    kept = [row for row in rows if not _is_empty(row)]
    kept = [
        row
        for row, following in zip(kept, [*kept[1:], Subhead("")], strict=False)
        if not isinstance(row, Subhead) or (row.text and not isinstance(following, Subhead))
    ]
    body = [row for row in kept if not isinstance(row, Subhead)]
    if not body:
        return
    printer = CellPrinter(report)
    printed = [printer.column(cells) for cells in zip(*body, strict=True)]
    used = [index for index, cells in enumerate(printed) if any(cell != "" for cell in cells)]
    lines = iter(zip(*(printed[index] for index in used), strict=True))
    terms = " ".join([terms, *(f"{columns[index].title} {columns[index].spanner}" for index in used)])
    keys = [*about, *(estimate.key for row in body for estimate in _estimates(row))]
    in_print = not report.on_console  # the console states the level once, and its readers know the terms
    footnote = sentences(
        caption.footnote,
        f"In parentheses: {report.level} confidence intervals." if in_print and printer.has_intervals else "",
        _of_runs(report, body) if in_print and not caption.explains_runs else "",
        *printer.footnotes(),
        omitted(report, keys, caption.expects),
        report.not_a_test({key.group.whole_cohort for key in keys}) if in_print else "",
        abbreviations(terms) if in_print else "",
        f"{POINTS_IN_SHORT}, {POINTS}." if printer.has_points else "",
    )
    yield Table(
        caption.anchor,
        caption.title,
        _without_lone_spanners([columns[index] for index in used]),
        [row if isinstance(row, Subhead) else list(next(lines)) for row in kept],
        caption.text,
        footnote,
        caption.numbered,
    )


def _without_lone_spanners(columns: list[Column]) -> list[Column]:
    spanners = [column.spanner for column in columns]
    return [
        Column(each.spanner)
        if each.title == "Estimate" and each.spanner and spanners.count(each.spanner) == 1
        else each
        for each in columns
    ]


def _columns(report: Report, spanner: str, forms: Sequence[Form]) -> list[Column]:
    titles = {
        "fraction": "n/N",
        "cases": "Cases",
        "p": f"{report.style.p_symbol} value",
        "adjusted p": f"Adjusted {report.style.p_symbol}",
        "non-inferior": "Non-inferior",
    }
    value = "Difference" if "p" in forms else "Estimate"
    return [Column(titles.get(form, value), spanner=spanner) for form in forms]


@dataclass(frozen=True)
class _Cases:
    """Overall results that stand together are about the same cases, or each says its own number."""

    cells: list[EstimateCell]
    count: int | None  # the largest, which the others need not repeat
    is_shown: bool  # as the N of an n/N

    @classmethod
    def of(cls, cells: Sequence[EstimateCell]) -> "_Cases":
        overall = [
            (cell, cell.row)
            for cell in cells
            if cell.row and cell.row.metric.scope == "overall" and cell.row.cases
        ]
        shown = {row.denominator for cell, row in overall if cell.form == "fraction" and row.numerator >= 0}
        # A difference from the scored cases is about those too, which its title says.
        count = max(
            (row.cases for cell, row in overall if cell.form == "value" and not row.key.minus_view),
            default=None,
        )
        unlike = [
            cell for cell, row in overall if row.cases not in {count, *shown} and not row.key.minus_view
        ]
        marked = [replace(cell, says_cases=any(cell is each for each in unlike)) for cell in cells]
        return cls(marked, count, count is None or count in shown)


def across(
    report: Report,
    caption: Caption,
    stub: Sequence[str],
    groups: Iterable[tuple[str, Iterable[RowSource]]],
    measures: Sequence[MeasureColumns],
) -> Iterator[Table]:
    """Measures across the page. Down it go classes, raters or subgroups, under their subheads."""

    def cells_of(get: Getter) -> _Cases:
        return _Cases.of(
            [EstimateCell(get(each.metric, **each.keys), form) for each in measures for form in each.forms]
        )

    if not measures:
        return iter(())
    found = [(subhead, [(names, cells_of(get)) for names, get in sources]) for subhead, sources in groups]
    needs_cases = not all(cases.is_shown for _, lines in found for _, cases in lines)
    rows: list[Row] = []
    for subhead, lines in found:
        rows.append(Subhead(subhead))
        for names, cases in lines:
            count = count_cell(report, cases.count) if needs_cases and cases.count else ""
            rows.append([*names, count, *cases.cells])
    columns = [
        *(Column(title, "right" if place else "left") for place, title in enumerate(stub)),
        Column("Cases"),
    ]
    for each in measures:
        title = each.title or report.title_of(each.metric)
        if len(each.forms) == 1:
            columns.append(Column(title, spanner=each.spanner))
        else:
            columns += _columns(report, title, each.forms)
    return table(report, caption, columns, rows)


def down(
    report: Report,
    caption: Caption,
    metrics: Sequence[str],
    sources: Sequence[tuple[str, Getter]],
    forms: Sequence[Form] = COUNTED,
) -> Iterator[Table]:
    """Overall measures down the page, with a few raters, cohorts or differences side by side."""
    found = {metric: each for metric in metrics if any(each := [get(metric) for _, get in sources])}
    if not found:
        return
    cases = [max((row.cases for row in rows if row), default=0) for rows in zip(*found.values(), strict=True)]
    counts = (
        count_cell(report, count) if count and form == "value" else "" for count in cases for form in forms
    )
    rows: list[list[Cell | EstimateCell]] = [["Cases", *counts]]
    for metric, estimates in found.items():
        cells = (
            EstimateCell(row, form, says_cases=row is not None and row.cases != count)
            for row, count in zip(estimates, cases, strict=True)
            for form in forms
        )
        rows.append([report.title_of(metric), *cells])
    columns = [
        Column("Measure", "left"),
        *(each for name, _ in sources for each in _columns(report, name, forms)),
    ]
    if "p" not in forms:
        remarks = _remarks(report, found, [name for name, _ in sources])
        caption = replace(caption, footnote=sentences(caption.footnote, remarks))
        if len(sources) == 1:
            columns.append(Column("Definition", "left"))
            definitions = ["", *(definition(report.results.metric(metric)) for metric in found)]
            rows = [[*row, text] for row, text in zip(rows, definitions, strict=True)]
    yield from table(report, caption, columns, rows, " ".join(map(report.title_of, found)))


def _remarks(report: Report, found: Mapping[str, Sequence[Estimate | None]], names: Sequence[str]) -> str:
    """What the measures remark of themselves, such as the classes in an average. Like remarks stand once."""
    titles: dict[str, list[str]] = {}
    for metric, rows in found.items():
        remarks = {
            name: row.caveat(CaveatKind.REMARK)
            for name, row in zip(names, rows, strict=True)
            if row and row.defined
        }
        if any(remarks.values()):
            each = "; ".join(
                f"{report.render(remark)} ({name})" for name, remark in remarks.items() if remark
            )
            text = (
                each
                if len(set(remarks.values())) > 1
                else report.render(next(filter(None, remarks.values())))
            )
            titles.setdefault(text, []).append(report.title_of(metric))
    return " ".join(f"{', '.join(shared)}: {text}." for text, shared in titles.items())
