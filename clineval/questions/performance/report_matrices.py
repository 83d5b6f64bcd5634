"""Confusion matrices, for the sections on calls and on each reader."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from clineval.report.blocks import Block, Cell, Column, Figure, Subhead, Table
from clineval.report.figures.charts import drawn_classes, draws, figures, frame, titled, with_cases
from clineval.report.figures.heat_map import Grid, draw_heat_map, plan_of
from clineval.report.phrases import marked_title, ranging
from clineval.report.report import Report, Subject, sentences
from clineval.report.tables import Caption, Row, share_cell, table
from clineval.results.estimates import Key
from clineval.results.keys import View

_COMMONEST_CONFUSIONS = 10
_MOST_COLUMNS_SIDE_BY_SIDE = 26


def mean_counts(report: Report, subjects: Sequence[Subject]) -> str:
    """What a caption must say of counts that are means over runs."""
    if not (models := [each for each in subjects if each.facts.runs]):
        return ""
    own = (
        ", each on its own cases"
        if any(each.matrix.total < each.size.cases - 1e-9 for each in models)
        else ""
    )
    return report.say(
        "the counts of {whose} are means over {runs} runs{own}.",
        whose=report.whose(models),
        runs=ranging([len(each.facts.runs) for each in models]),
        own=own,
    )


def _families(report: Report, names: Sequence[str], view: View) -> list[range]:
    """The runs of neighbouring rows that share a family at the next level up."""
    hierarchy = report.results.hierarchy
    views = ["", *hierarchy]
    if not (above := views[views.index(view) + 1 :]):
        return []
    family_of = {member: family for family, members in hierarchy[above[0]].items() for member in members}
    a_class_of = [hierarchy[view][name][0] if view else name for name in names]
    runs = (list(run) for _, run in groupby(range(len(names)), lambda row: family_of[a_class_of[row]]))
    return [range(run[0], run[-1] + 1) for run in runs if len(run) > 1]


def confusion_grid(report: Report, subject: Subject, view: View = "") -> Grid | None:
    """A row for each class that has a case; a column for each of those, and for any other answer."""
    matrix = report.results.matrices[subject.place(view)]
    drawn = list(matrix.size.classes) if view else drawn_classes(report, [subject])
    rows = [matrix.classes.index(name) for name in drawn]
    if not rows:
        return None
    strays = [int(index) for index in np.flatnonzero(matrix.counts[rows].any(axis=0)) if index not in rows]
    columns, names = rows + strays, [*matrix.classes, "No answer"]
    cells, count = matrix.counts[np.ix_(rows, columns)], report.style.mean_count
    return Grid(
        [names[index] for index in rows],
        [names[index] for index in columns],
        np.where(cells > 0, matrix.row_shares[np.ix_(rows, columns)], np.nan),
        [[count(cell) if cell else "" for cell in row] for row in cells.tolist()],
        "Reference diagnosis",
        report.say(subject.answers + " by {whose}", whose=subject.described),
        "Share of the row",
        () if report.as_panel else [*map(count, cells.sum(axis=1)), "Total"],
        () if report.as_panel else [*map(count, cells.sum(axis=0)), "Total"],
        diagonal=[(place, place) for place in range(len(rows))],
        families=[] if report.as_panel else _families(report, drawn, view),
        has_long_texts=bool((cells % 1).any()),
    )


def _columns_without_row(grid: Grid) -> str:
    strays = [f"{name} [{number}]" for number, name in enumerate(grid.columns, 1) if number > len(grid.rows)]
    return f"Columns with no row of their own: {'; '.join(strays)}." if strays else ""


def _figures(
    report: Report, subjects: Sequence[Subject], grid: Grid, anchor: str, title: str
) -> Iterator[Figure]:
    plan = plan_of(frame(report), grid)
    caption = report.say(
        subjects[0].answers
        + " of {whose} (columns) against the reference diagnosis (rows). {cells} shaded by their share of "
        "the row; outlined cells are correct, and empty cells have no case.",
        whose=subjects[0].described if len(subjects) == 1 else report.whose(subjects),
        cells="Cells give counts of cases, and are" if plan.has_texts else "Cells are",
    )
    caption = sentences(
        caption,
        "Orange frames hold the members of a family." if grid.families else "",
        mean_counts(report, subjects),
        report.not_a_test([each.cohort.group for each in subjects]),
    )
    if plan.numbered:
        key = "A numbered column is the class of the row with that number."
        caption = sentences(caption, key, _columns_without_row(grid))
    return figures(anchor, title, draw_heat_map(frame(report), grid), caption)


@draws("confusion", "a reference standard and a rater who makes calls", of_runs="")
def confusion_figures(report: Report) -> Iterator[Figure]:
    for subject in report.with_calls:
        if grid := confusion_grid(report, subject):
            yield from _figures(
                report, [subject], grid, "confusion", titled("Confusion matrix", subject.name)
            )


@draws(of_runs="")
def unnamed_matrix(report: Report) -> Iterator[Figure]:
    """The pattern alone, where there is no room for the names."""
    for subject in report.with_calls:
        if grid := confusion_grid(report, subject):
            grid = replace(grid, rows=[""] * len(grid.rows), columns=[""] * len(grid.columns))
            caption = report.say(
                subject.answers + " of {whose} (columns) against the reference diagnosis (rows), shaded by "
                "their share of the row; those on the diagonal are correct. Where the classes are not named, "
                "they stand in the order of Table 1.",
                whose=subject.described,
            )
            yield from figures("confusion", "Confusion matrix", draw_heat_map(frame(report), grid), caption)


def _counts_table(report: Report, subject: Subject, grid: Grid) -> Table:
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
    columns = [Column("Reference diagnosis", "left"), Column("Correct"), Column("Errors", "left")]
    text = report.say(
        "every answer of {whose}. Numbers in brackets stand for the classes.", whose=subject.described
    )
    title = titled("Counts of the confusion matrix", subject.name)
    return Table(
        "confusion-counts",
        title,
        columns,
        rows,
        sentences(text, mean_counts(report, [subject]), _columns_without_row(grid)),
    )


def matrices(report: Report, subjects: Sequence[Subject]) -> Iterator[Block]:
    """The console has them in its opening block."""
    for subject in () if report.on_console else subjects:
        if grid := confusion_grid(report, subject):
            yield from _figures(
                report, [subject], grid, "confusion", titled("Confusion matrix", subject.name)
            )
            if not plan_of(frame(report), grid).has_texts:
                yield _counts_table(report, subject, grid)


def _side_by_side(report: Report, grids: Mapping[Subject, Grid], view: View) -> Grid:
    """Of grids with the same rows. Their totals move into the rows' names."""
    first, parts = next(iter(grids.values())), list(grids.values())
    sizes = [report.results.matrices[each.place(view)].size.classes for each in grids]
    starts = np.cumsum([0, *(len(each.columns) for each in parts[:-1])]).tolist()
    return Grid(
        [with_cases(report, name, *(each[name] for each in sizes)) for name in first.rows],
        [name for each in parts for name in each.columns],
        np.hstack([each.shades for each in parts]),
        [[text for each in parts for text in each.texts[row]] for row in range(len(first.rows))],
        first.row_title,
        next(iter(grids)).answers.capitalize(),
        first.shade_title,
        column_groups=[marked_title(subject.cohort) for subject, each in grids.items() for _ in each.columns],
        diagonal=[(row, start + row) for start in starts for row in range(len(first.rows))],
        has_long_texts=any(each.has_long_texts for each in parts),
    )


def family_matrices(report: Report, subjects: Sequence[Subject], view: View, title: str) -> Iterator[Figure]:
    """Each subject is of one cohort. They share a figure where it has room for their counts."""
    grids = {
        each: grid
        for each in subjects
        if not report.on_console and (grid := confusion_grid(report, each, view))
    }
    shown = [([subject], grid, titled(title, subject.name)) for subject, grid in grids.items()]
    columns = sum(len(each.columns) for each in grids.values())
    if (
        len(grids) > 1 == len({tuple(each.rows) for each in grids.values()})
        and columns <= _MOST_COLUMNS_SIDE_BY_SIDE
    ):
        joint = _side_by_side(report, grids, view)
        if (plan := plan_of(frame(report), joint)).has_texts and not plan.numbered:
            shown = [(list(grids), joint, title)]
    for own, grid, name in shown:
        yield from _figures(report, own, grid, "family-confusion", name)


def confusions_table(report: Report, subjects: Sequence[Subject], fewest: int = 2) -> Iterator[Table]:
    """The commonest wrong calls, of those that were made at least so many times."""
    rows: list[Row] = []
    most = max(3, _COMMONEST_CONFUSIONS // len(subjects))
    for subject in subjects:
        rows.append(Subhead(subject.name))
        for truth, call, of_class, of_wrong_calls in subject.matrix.confusions[:most]:
            if of_class.part > fewest - 1:
                rows.append([truth, call, share_cell(report, of_class), share_cell(report, of_wrong_calls)])
    columns = [
        Column("Reference diagnosis", "left"),
        Column("Taken for", "left"),
        Column("Of the class's cases"),
        Column("Of all errors"),
    ]
    once = "once or less" if any(each.facts.runs for each in subjects) else "only once"
    text = sentences(
        report.say(
            "errors of {whose}, commonest first and at most {most}.",
            whose=report.whose(subjects),
            most=most,
        ),
        f"Those made {once} are left out." if fewest > 1 else "",
        mean_counts(report, subjects),
    )
    caption = Caption("confusions", "Commonest confusions", text, expects=("models",) if fewest > 1 else ())
    return table(report, caption, columns, rows, about=[Key("accuracy", **each.keys) for each in subjects])
