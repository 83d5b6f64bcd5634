"""Tables of estimates. What was not computed leaves no row or column, and every NA gets its reason."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import isnan
from typing import Any, Literal

from clineval.analyses.estimates import Estimate
from clineval.analyses.findings.cohort import Cohort
from clineval.analyses.findings.phrases import rater_title
from clineval.analyses.groups import NOT_COMPARABLE
from clineval.analyses.metrics import describe
from clineval.analyses.readers import is_non_inferior
from clineval.document.blocks import Cell, Column, Subhead, Table
from clineval.document.numbers import NA
from clineval.document.report import Report, Subject
from clineval.document.sentences import digits_of
from clineval.measures.measure import Measure

Form = Literal["value", "per thousand", "fraction", "cases", "p", "non-inferior"]
Getter = Callable[..., Estimate | None]  # takes a metric, and any further keys

_MARKS = "*†‡§¶"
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
    "TN": "true negatives",
    "TP": "true positives",
}


@dataclass(frozen=True)
class Shown:
    row: Estimate | None
    form: Form = "value"
    digits: int | None = None  # in place of the measure's usual decimals


Row = Sequence[Cell | Shown] | Subhead
Line = tuple[Sequence[Cell], Getter]  # the cells that name a row, and where its estimates come from


@dataclass(frozen=True)
class Field:
    """A measure's columns in a table."""

    metric: str
    forms: Sequence[Form] = ("value",)
    title: str = ""  # in place of the measure's own
    keys: Mapping[str, Any] = field(default_factory=dict)
    spanner: str = ""  # shared with its neighbours, in which case each has one form


COUNTED: tuple[Form, ...] = ("fraction", "value")
TESTED: tuple[Form, ...] = ("value", "p")


@dataclass(frozen=True)
class Heads:
    anchor: str
    title: str
    caption: str = ""
    footnote: str = ""
    numbered: bool = True


def rater_lines(cohort: Cohort, raters: Iterable[str]) -> list[Line]:
    return [([rater_title(name)], partial(cohort.get, rater=name)) for name in raters]


def class_lines(subjects: Sequence[Subject], *, with_cases: bool = False) -> list[tuple[str, list[Line]]]:
    """Each subject's classes: those that it had or called or, `with_cases`, only those that it had."""
    return [
        (
            each.name,
            [
                ([name], partial(each.get, label=name))
                for name, size in each.sizes.items()
                if size or not with_cases
            ],
        )
        for each in subjects
    ]


def abbreviations(text: str) -> str:
    used = [f"{short}, {long}" for short, long in _ABBREVIATIONS.items() if re.search(rf"\b{short}\b", text)]
    return "; ".join(used) + "." if used else ""


def definition(measure: Measure) -> str:
    text = measure.definition.replace("`rater`", "the first").replace("`versus`", "the second")
    return text[0].upper() + text[1:]


def count_cell(report: Report, count: float) -> Cell:
    """A number, which a workbook can sum, unless the style would set it differently."""
    text = report.style.count(count)
    return int(text) if text.isdigit() else text


class _Printer:
    def __init__(self, report: Report) -> None:
        self.report, self.style = report, report.style
        self.marks: dict[str, str] = {}
        self.has_intervals = False

    def column(self, cells: Sequence[Cell | Shown]) -> list[Cell]:
        rows = [cell.row for cell in cells if isinstance(cell, Shown) and cell.row]
        signed = any(row.conf_low < 0 for row in rows)
        return [self._cell(cell, signed) if isinstance(cell, Shown) else cell for cell in cells]

    def _mark(self, note: str) -> str:
        repeats, place = divmod(len(self.marks), len(_MARKS))
        return self.marks.setdefault(note, _MARKS[place] * (repeats + 1)) if note else ""

    def _cell(self, shown: Shown, signed: bool) -> Cell:
        row, margin = shown.row, self.report.results.options.margin
        if row is None:
            return ""
        match shown.form:
            case "fraction":
                return self.style.fraction(row) if row.denominator else ""
            case "cases":
                return count_cell(self.report, row.denominator)
            case "p":
                return "" if isnan(row.p_value) else self.style.p_value(row.p_value)
            case "non-inferior":
                if margin is None or not row.defined or describe(row.metric).better != "higher":
                    return ""
                return "Yes" if is_non_inferior(row, margin) else "Not shown"
        if not row.defined:
            return NA + self._mark(row.note)
        self.has_intervals |= not isnan(row.conf_low)
        if shown.form == "per thousand":
            value, low, high = (1000 * each for each in (row.estimate, row.conf_low, row.conf_high))
            return f"{self.style.number(value, 0)} ({self.style.limits(low, high, 0)})"
        return self.style.interval(row, shown.digits or digits_of(row), signed=signed) + self._mark(
            NOT_COMPARABLE * (NOT_COMPARABLE in row.note)
        )

    def notes(self) -> list[str]:
        said = [
            f"{mark} {self.report.restyled(note[0].upper() + note[1:])}." for note, mark in self.marks.items()
        ]
        return [f"In parentheses: {self.report.level} confidence intervals."] * self.has_intervals + said


def _has_estimate(row: Row) -> bool:
    shown = [] if isinstance(row, Subhead) else [cell for cell in row if isinstance(cell, Shown)]
    return not shown or any(cell.row for cell in shown)


def table(
    report: Report, heads: Heads, columns: Sequence[Column], rows: Iterable[Row], terms: str = ""
) -> Iterator[Table]:
    """The table, unless it would be empty. `terms` is our own text in it, whose abbreviations need a note."""
    kept = [row for row in rows if _has_estimate(row)]
    kept = [
        row
        for row, following in zip(kept, [*kept[1:], Subhead("")], strict=False)
        if not isinstance(row, Subhead) or (row.text and not isinstance(following, Subhead))
    ]
    body = [row for row in kept if not isinstance(row, Subhead)]
    if not body:
        return
    printer = _Printer(report)
    printed = [printer.column(cells) for cells in zip(*body, strict=True)]
    used = [index for index, cells in enumerate(printed) if any(cell != "" for cell in cells)]
    lines = iter(zip(*(printed[index] for index in used), strict=True))
    terms = " ".join([terms, *(f"{columns[index].title} {columns[index].spanner}" for index in used)])
    yield Table(
        heads.anchor,
        heads.title,
        _without_lone_spanners([columns[index] for index in used]),
        [row if isinstance(row, Subhead) else list(next(lines)) for row in kept],
        heads.caption,
        " ".join(filter(None, [heads.footnote, *printer.notes(), abbreviations(terms)])),
        heads.numbered,
    )


def _without_lone_spanners(columns: list[Column]) -> list[Column]:
    spanners = [column.spanner for column in columns]
    return [
        Column(each.spanner)
        if each.title == "Estimate" and each.spanner and spanners.count(each.spanner) == 1
        else each
        for each in columns
    ]


def _columns(report: Report, spanner: str, forms: Sequence[Form], value: str) -> list[Column]:
    titles = {
        "fraction": "n/N",
        "cases": "Cases",
        "p": f"{report.style.p_symbol} value",
        "non-inferior": "Non-inferior",
    }
    return [Column(titles.get(form, value), spanner=spanner) for form in forms]


def across(
    report: Report,
    heads: Heads,
    stub: Sequence[str],
    groups: Iterable[tuple[str, Iterable[Line]]],
    fields: Sequence[Field],
) -> Iterator[Table]:
    """Measures across the page. Down it go classes, raters or subgroups, under their subheads."""
    rows: list[Row] = []
    for subhead, lines in groups:
        rows.append(Subhead(subhead))
        for cells, get in lines:
            rows.append(
                [
                    *cells,
                    *(Shown(get(each.metric, **each.keys), form) for each in fields for form in each.forms),
                ]
            )
    columns = [Column(title, "right" if place else "left") for place, title in enumerate(stub)]
    for each in fields:
        value = "Difference" if "p" in each.forms else "Estimate"
        title = each.title or describe(each.metric).title
        if len(each.forms) == 1:
            columns.append(Column(title, spanner=each.spanner))
        else:
            columns += _columns(report, title, each.forms, value)
    return table(report, heads, columns, rows)


def down(
    report: Report,
    heads: Heads,
    metrics: Sequence[str],
    sources: Sequence[tuple[str, Getter]],
    forms: Sequence[Form] = COUNTED,
) -> Iterator[Table]:
    """Overall measures down the page, with a few raters, cohorts or differences side by side."""
    found = {metric: [get(metric) for _, get in sources] for metric in metrics}
    found = {metric: rows for metric, rows in found.items() if any(rows)}
    value = "Difference" if "p" in forms else "Estimate"
    columns = [
        Column("Measure", "left"),
        *(each for name, _ in sources for each in _columns(report, name, forms, value)),
    ]
    rows: list[list[Cell | Shown]] = [
        [describe(metric).title, *(Shown(row, form) for row in rows for form in forms)]
        for metric, rows in found.items()
    ]
    if len(sources) == 1 and "p" not in forms:
        columns.append(Column("Definition", "left"))
        rows = [[*row, definition(describe(metric))] for row, metric in zip(rows, found, strict=True)]
    remarks = "" if "p" in forms else _remarks(report, found, [name for name, _ in sources])
    heads = replace(heads, footnote=f"{heads.footnote} {remarks}".strip())
    return table(report, heads, columns, rows, " ".join(describe(metric).title for metric in found))


def _remarks(report: Report, found: Mapping[str, Sequence[Estimate | None]], names: Sequence[str]) -> str:
    """What the rows' own notes add, such as the classes in an average. Like notes are given once."""
    titles: dict[str, list[str]] = {}
    for metric, rows in found.items():
        notes = {name: row.note for name, row in zip(names, rows, strict=True) if row and row.defined}
        if describe(metric).remark and any(notes.values()):
            each = "; ".join(f"{note} ({name})" for name, note in notes.items() if note)
            text = each if len(set(notes.values())) > 1 else next(iter(notes.values()))
            titles.setdefault(text, []).append(describe(metric).title)
    return " ".join(f"{', '.join(shared)}: {report.restyled(text)}." for text, shared in titles.items())
