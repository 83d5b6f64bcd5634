"""How good the calls are: overall, as a confusion matrix, and class by class."""

from collections.abc import Iterator, Sequence

import numpy as np

from clineval.analyses.estimates import Estimate
from clineval.analyses.findings.phrases import phrase
from clineval.analyses.metrics import METRICS, describe
from clineval.document.blocks import Block, Cell, Column, Figure, Subhead, Table
from clineval.document.charts import drawn_classes, figures, frame, titled
from clineval.document.figures.heat_map import Grid, draw_heat_map, plan_of
from clineval.document.figures.lettering import LARGE, wrap
from clineval.document.report import Report, Subject, headed
from clineval.document.sections import summary
from clineval.document.sections.class_forest import forest_figures
from clineval.document.tables import (
    COUNTED,
    Field,
    Heads,
    Row,
    Shown,
    across,
    class_lines,
    count_cell,
    down,
    table,
)
from clineval.inputs.cases import Ints
from clineval.measures.counts import confusion_counts, two_by_two
from clineval.measures.sample import Sample

_ELSEWHERE = ("errors_within_family", "expected_cost", "constant_call_cost")
_OVERALL = [
    each.name
    for each in METRICS
    if each.scope == "overall"
    and each.needs == "calls"
    and each.name not in _ELSEWHERE
    and each.name != "no_reference_rate"
]
_COMMONEST_CONFUSIONS = 10
_AXIS_TITLE_INCHES = 4.4


_CELLS = ("TP", "FN", "FP", "TN")


def _sample(subject: Subject) -> Sample:
    sample = subject.sample()
    assert sample is not None
    return sample


def _counts(subject: Subject) -> Ints:
    return confusion_counts(_sample(subject))


def _overall(report: Report) -> Iterator[Table]:
    tests = [
        phrase("{p}" + " ({name})" * bool(each.name), p=report.style.p_statement(row.p_value), name=each.name)
        for each in report.subjects
        if (row := each.get("accuracy"))
    ]
    sizes = [len(sample) for each in report.subjects if (sample := each.sample())]
    heads = Heads(
        "overall-calls",
        "Calls over all classes",
        report.say("results of {whose}, on {sizes} cases.", whose=report.whose(report.subjects), sizes=sizes),
        report.say("accuracy above the no-information rate, one-sided: {tests:clauses}.", tests=tests)
        if tests
        else "",
    )
    abstains = any(_counts(each)[:, -1].any() for each in report.subjects)
    metrics = [name for name in _OVERALL if abstains or name != "answer_rate"]
    return down(report, heads, metrics, [(each.name, each.get) for each in report.subjects])


def _grid(report: Report, subject: Subject) -> Grid | None:
    counts, classes = _counts(subject), subject.cohort.cases.classes
    rows = [classes.index(name) for name in drawn_classes(report, [subject])]
    if not rows:
        return None
    strays = [int(index) for index in np.flatnonzero(counts[rows].any(axis=0)) if index not in rows]
    columns, names = rows + strays, [*classes, "No call"]
    cells = counts[np.ix_(rows, columns)]
    totals, count = cells.sum(axis=1), report.style.count
    return Grid(
        [names[index] for index in rows],
        [names[index] for index in columns],
        np.where(cells > 0, cells / totals[:, None], np.nan),
        [[count(cell) if cell else "" for cell in row] for row in cells.tolist()],
        "Reference diagnosis",
        wrap(report.say("call by {whose}", whose=subject.described), _AXIS_TITLE_INCHES, LARGE, most=1)[0],
        "Share of the row",
        [*map(count, totals), "Total"],
        [*map(count, cells.sum(axis=0)), "Total"],
        diagonal=[(place, place) for place in range(len(rows))],
    )


def _columns_without_row(grid: Grid) -> str:
    strays = [f"{name} [{number}]" for number, name in enumerate(grid.columns, 1) if number > len(grid.rows)]
    return f" Calls with no row of their own: {'; '.join(strays)}." if strays else ""


def _matrix_figures(report: Report, subject: Subject, grid: Grid) -> Iterator[Figure]:
    plan = plan_of(grid)
    caption = report.say(
        "calls of {whose} (columns) against the reference diagnosis (rows). "
        + ("Cells give counts of cases, and are" if plan.has_texts else "Cells are")
        + " shaded by their share of the row; outlined cells are right calls, and empty cells have no case."
        + " A column's number is that of the class in brackets." * plan.numbered,
        whose=subject.described,
    )
    caption += _columns_without_row(grid) * plan.numbered
    drawings = draw_heat_map(frame(report), grid)
    return figures("confusion", titled("Confusion matrix", subject.name), drawings, caption)


def confusion_figures(report: Report) -> Iterator[Figure]:
    for subject in report.subjects:
        if grid := _grid(report, subject):
            yield from _matrix_figures(report, subject, grid)


def _wrong_calls(report: Report, subject: Subject, grid: Grid) -> Table:
    """The counts of a matrix that is too large to print them."""
    rows: list[list[Cell]] = [
        [
            f"{name} [{row + 1}]",
            grid.texts[row][row] or "0",
            ", ".join(
                f"{text}\N{NO-BREAK SPACE}as\N{NO-BREAK SPACE}[{column + 1}]"
                for column, text in enumerate(grid.texts[row])
                if text and column != row
            ),
        ]
        for row, name in enumerate(grid.rows)
    ]
    columns = [Column("Reference diagnosis", "left"), Column("Right"), Column("Wrong calls", "left")]
    caption = report.say(
        "every call of {whose}. Numbers in brackets stand for the classes.", whose=subject.described
    ) + _columns_without_row(grid)
    return Table(
        "confusion-counts", titled("Counts of the confusion matrix", subject.name), columns, rows, caption
    )


def matrices(report: Report, subjects: Sequence[Subject]) -> Iterator[Block]:
    for subject in subjects:
        if grid := _grid(report, subject):
            yield from _matrix_figures(report, subject, grid)
            if not plan_of(grid).has_texts:
                yield _wrong_calls(report, subject, grid)


def _by_class(report: Report) -> Iterator[Table]:
    caption = report.say(
        "each class against all the others, for {whose}.", whose=report.whose(report.subjects)
    )
    fields = [Field(name, COUNTED) for name in ("sensitivity", "specificity", "ppv", "npv")]
    heads = Heads("class-calls", "Sensitivity, specificity and predictive values", caption)
    return across(report, heads, ["Class"], class_lines(report.subjects), fields)


def _two_by_two(report: Report) -> Iterator[Table]:
    metrics = [name for name in ("f1", "lr_positive", "lr_negative") if name in report.computed]
    rows: list[Row] = []
    for subject in report.subjects:
        counts, classes = two_by_two(_sample(subject)), subject.cohort.cases.classes
        rows.append(Subhead(subject.name))
        for name, size in subject.sizes.items():
            cells = (size, *(counts[cell][classes.index(name)] for cell in _CELLS))
            shown = [Shown(subject.get(metric, label=name)) for metric in metrics]
            rows.append([name, *(count_cell(report, cell) for cell in cells), *shown])
    titles = ["Cases", *_CELLS, *(describe(metric).title for metric in metrics)]
    caption = report.say(
        "each class against all the others, for {whose}.", whose=report.whose(report.subjects)
    )
    abstains = any(_counts(each)[:, -1].any() for each in report.subjects)
    footnote = "A case with no call is a false negative of its own class." * abstains
    heads = Heads("class-counts", "Two-by-two counts by class", caption, footnote)
    return table(report, heads, [Column("Class", "left"), *map(Column, titles)], rows)


def _confusions(report: Report) -> Iterator[Table]:
    rows: list[Row] = []
    for subject in report.subjects:
        counts, classes = _counts(subject), subject.cohort.cases.classes
        wrong = counts[:, :-1] * ~np.eye(len(classes), dtype=bool)
        order = np.argsort(-wrong, axis=None, kind="stable")[
            : max(3, _COMMONEST_CONFUSIONS // len(report.subjects))
        ]
        rows.append(Subhead(subject.name))
        for truth, call in zip(*np.unravel_index(order, wrong.shape), strict=True):
            if (count := wrong[truth, call]) > 1:
                of_class = report.style.fraction(Estimate(numerator=count, denominator=counts[truth].sum()))
                of_errors = report.style.fraction(Estimate(numerator=count, denominator=wrong.sum()))
                rows.append([classes[truth], classes[call], of_class, of_errors])
    columns = [
        Column("Reference diagnosis", "left"),
        Column("Called as", "left"),
        Column("Of the class's cases"),
        Column("Of all wrong calls"),
    ]
    caption = report.say(
        "wrong calls of {whose}, commonest first. Those made only once are left out.",
        whose=report.whose(report.subjects),
    )
    return table(report, Heads("confusions", "Commonest confusions", caption), columns, rows)


def _body(report: Report) -> Iterator[Block]:
    yield from _overall(report)
    yield from matrices(report, report.subjects)
    yield from _by_class(report)
    if "summary" not in report.template.sections or not summary.page(report).has_forest:
        yield from forest_figures(report)
    yield from _two_by_two(report)
    if len(report.classes) > 2:
        yield from _confusions(report)


def blocks(report: Report) -> Iterator[Block]:
    return headed("Calls", _body(report) if report.subjects else ())
