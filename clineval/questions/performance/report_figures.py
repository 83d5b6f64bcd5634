"""Draw the confusion matrices, with the tables that go with them, and the forest plot of the classes.

Other sections show these too. One is the summary, which `report.py` imports, so they cannot be in that file.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from clineval.report.blocks import AlignedText, Block, Cell, Figure, ReportColumn, ReportTable, Subhead
from clineval.report.cells import build_share_cell
from clineval.report.figures.charts import (
    add_counts,
    build_figures,
    build_frame,
    build_subject_frame,
    declare_figure,
    list_drawn_classes,
    qualify_title,
    sort_by_size,
    split_series,
)
from clineval.report.figures.forest import ForestColumn, ForestRow, lay_out_forest
from clineval.report.figures.heat_map import HeatMap, lay_out_heat_map, plan_heat_map
from clineval.report.numbers import MetricValue
from clineval.report.phrases import describe_range, format_marked_cohort
from clineval.report.report import MEANS_OVER_RUNS, Report, Subject, join_sentences
from clineval.report.tables import Caption, Row, tabulate_rows
from clineval.results.estimates import Key
from clineval.results.keys import View

_NEEDS_CALLS = "a reference standard and a rater who makes calls"
_FOREST_OVER_RUNS = f"{MEANS_OVER_RUNS} Mean counts are given where all runs share the denominator."
_CONFUSIONS_IN_TABLE, _MIN_CONFUSIONS_PER_SUBJECT = 10, 3
_MAX_COLUMNS_SIDE_BY_SIDE = 26
_MARGIN_TITLES = {"sensitivity": "Sensitivity", "ppv": "PPV"}
# For each value of `normalize`, the axis along which shares sum to 1, and their title.
_SHARES = {
    "true": (1, "Share of the row"),
    "pred": (0, "Share of the column"),
    "all": (None, "Share of all $cases"),
}
_ROUNDING_ERROR = 1e-9  # in a sum of mean counts


def describe_mean_counts(report: Report, subjects: Sequence[Subject]) -> str:
    """Return a caption's sentence on counts that are means over runs, or "" if no subject has runs."""
    models = [subject for subject in subjects if subject.facts.runs]
    if not models:
        return ""
    pattern = "the counts of {whose} are means over {runs} runs"
    if any(model.matrix.total < model.size.cases - _ROUNDING_ERROR for model in models):
        pattern += ", each on its own $cases"
    runs = describe_range([len(model.facts.runs) for model in models])
    return report.say(pattern + ".", whose=report.describe_subjects(models), runs=runs)


# Confusion matrices


def build_confusion_matrices(report: Report, subjects: Sequence[Subject]) -> Iterator[Block]:
    """Yield each subject's matrix, and a table of its counts if the cells are too small to print them."""
    if report.on_console:  # which has the matrices in its opening block
        return
    for subject in subjects:
        if grid := build_confusion_grid(report, subject):
            title = qualify_title("Confusion matrix", "" if report.as_panel else subject.name)
            yield from _draw_matrix(report, [subject], grid, "confusion", title)
            if not plan_heat_map(build_frame(report), grid).text_size:
                yield _build_counts_table(report, subject, grid)


@declare_figure("confusion", _NEEDS_CALLS, of_runs="")
def draw_confusion_matrices(report: Report) -> Iterator[Figure]:
    """Draw the matrix of each subject who makes calls, without any table of counts."""
    blocks = build_confusion_matrices(report, report.subjects_with_calls)
    return (block for block in blocks if isinstance(block, Figure))


@declare_figure(of_runs="")
def draw_unlabelled_matrices(report: Report) -> Iterator[Figure]:
    """Draw the matrices without the names of the classes, for a panel that has no room for them."""
    for subject in report.subjects_with_calls:
        if grid := build_confusion_grid(report, subject):
            grid = replace(grid, rows=[""] * len(grid.rows), columns=[""] * len(grid.columns))
            grid = replace(grid, texts=(), row_margins={}, families={})
            caption = report.say(
                subject.word_for_calls
                + " of {whose} (columns) against the reference diagnosis (rows), shaded by "
                "row proportion. The classes are in the order of the appendix's matrix.",
                whose=subject.description,
            )
            yield from build_figures(
                "confusion", "Confusion matrix", lay_out_heat_map(build_frame(report), grid), caption
            )


def draw_family_matrices(
    report: Report, subjects: Sequence[Subject], view: View, title: str
) -> Iterator[Figure]:
    """Draw the matrices of one level of families, for one subject from each cohort.

    They share a figure if they have the same rows, and it has room for their counts and names.
    """
    if report.on_console:
        return
    grids = {subject: grid for subject in subjects if (grid := build_confusion_grid(report, subject, view))}
    have_same_rows = len({tuple(grid.rows) for grid in grids.values()}) == 1
    n_columns = sum(len(grid.columns) for grid in grids.values())
    if len(grids) > 1 and have_same_rows and n_columns <= _MAX_COLUMNS_SIDE_BY_SIDE:
        joint_grid = _join_grids(report, grids, view)
        plan = plan_heat_map(build_frame(report), joint_grid)
        if plan.text_size and not plan.is_numbered:
            yield from _draw_matrix(report, list(grids), joint_grid, "family-confusion", title)
            return
    for subject, grid in grids.items():
        yield from _draw_matrix(
            report, [subject], grid, "family-confusion", qualify_title(title, subject.name)
        )


def build_confusion_grid(report: Report, subject: Subject, view: View = "") -> HeatMap | None:
    """Return a subject's confusion matrix laid out for a heat map, or None if it would have no row.

    It has a row for each class that has a case, and a column for each of those and for any other answer.
    The members of a family stand together, and the margins have the totals, the sensitivity and the PPV.
    """
    matrix = report.results.matrices[subject.get_key(view)]
    labels = list(matrix.size.classes) if view else list_drawn_classes(report, [subject])
    if not labels:
        return None
    labels, families = _group_by_family(report, labels, view)
    rows = [matrix.classes.index(label) for label in labels]
    answers = np.flatnonzero(matrix.counts[rows].any(axis=0)).tolist()
    columns = rows + [index for index in answers if index not in rows]
    names = [(*matrix.classes, "No answer")[index] for index in columns]
    counts = matrix.counts[np.ix_(rows, columns)]
    format_count = report.style.format_mean_count
    row_margins = {"Total": list(map(format_count, counts.sum(axis=1)))}
    column_margins = {"Total": list(map(format_count, counts.sum(axis=0)))}
    row_margins |= _format_margin(report, subject, "sensitivity", labels, view)
    if len(labels) == len(matrix.size.classes):  # or a column's total would not be its PPV's denominator
        column_margins |= _format_margin(report, subject, "ppv", names, view)

    # A share is of the whole matrix's row, column or sum, whichever classes are shown.
    summed_axis, shade_title = _SHARES[report.normalize or "true"]
    totals = np.broadcast_to(matrix.counts.sum(axis=summed_axis, keepdims=True), matrix.counts.shape)
    shades = counts / np.where(counts > 0, totals[np.ix_(rows, columns)], np.nan)
    texts = [[""] * len(columns) for _ in rows]
    for row, column in np.argwhere(counts).tolist():
        texts[row][column] = (
            _format_share(report, shades[row, column])
            if report.normalize
            else format_count(counts[row, column])
        )
    return HeatMap(
        rows=labels,
        columns=names,
        shades=shades,
        texts=texts,
        row_title="Reference diagnosis",
        column_title=report.say(subject.word_for_calls + " by {whose}", whose=subject.description),
        shade_title=report.words(shade_title),
        row_margins=row_margins,
        column_margins=column_margins,
        diagonal=[(index, index) for index in range(len(rows))],
        families=families,
        darkest=np.ceil(100 * np.nanmax(shades)) / 100 if report.normalize == "all" else 1,
    )


def _format_share(report: Report, share: float) -> str:
    """Format a cell's share with two decimals, or with as many as keep it from reading as 0."""
    digits = max(2, int(np.ceil(-np.log10(2 * share) + 1e-9)))
    if report.style.percentages:
        return report.style.format_number(100 * share, digits - 2) + "%"
    return report.style.format_number(share, digits)


def _format_margin(
    report: Report, subject: Subject, metric: str, labels: Sequence[str], view: View
) -> dict[str, list[str]]:
    """Return a metric's title with its value for each class, or nothing if it was not computed."""
    rows = [subject.get_defined(metric, label=label, view=view) for label in labels]
    texts = [
        report.style.format_value(MetricValue(row.estimate, row.metric, digits=2)) if row else ""
        for row in rows
    ]
    return {_MARGIN_TITLES[metric]: texts} if any(texts) else {}


def _group_by_family(report: Report, labels: list[str], view: View) -> tuple[list[str], dict[range, str]]:
    """Return the rows with families together, and the rows of each family at the level above this view's.

    Grades keep their order, so only neighbours are grouped.
    """
    hierarchy = report.results.hierarchy
    levels = list(hierarchy.values())[["", *hierarchy].index(view) :]
    if not levels:
        return labels, {}
    # Every level lists classes as its members, so a row that is a family is looked up by its first class.
    first_class = {label: hierarchy[view][label][0] if view else label for label in labels}
    families = []
    for level in levels:
        family_of = {member: family for family, members in level.items() for member in members}
        families.append({label: family_of[first_class[label]] for label in labels})
        if not report.results.options.ordered:
            order = list(dict.fromkeys(families[-1][label] for label in labels))
            labels = sorted(labels, key=lambda label: order.index(families[-1][label]))
    blocks = {}
    for family, group in groupby(enumerate(labels), lambda pair: families[0][pair[1]]):
        rows = [row for row, _ in group]
        if len(rows) > 1:
            blocks[range(rows[0], rows[-1] + 1)] = family
    return labels, blocks


def _join_grids(report: Report, grids: Mapping[Subject, HeatMap], view: View) -> HeatMap:
    """Return grids that have the same rows side by side, with their totals moved into the rows' names."""
    subjects, parts = list(grids), list(grids.values())
    first = parts[0]
    rows = range(len(first.rows))
    sizes = [report.results.matrices[subject.get_key(view)].size.classes for subject in subjects]
    starts = np.cumsum([0, *(len(part.columns) for part in parts[:-1])]).tolist()
    return HeatMap(
        rows=[add_counts(report, label, *(size[label] for size in sizes)) for label in first.rows],
        columns=[name for part in parts for name in part.columns],
        shades=np.hstack([part.shades for part in parts]),
        texts=[[text for part in parts for text in part.texts[row]] for row in rows],
        row_title=first.row_title,
        column_title=subjects[0].word_for_calls.capitalize(),
        shade_title=first.shade_title,
        column_groups=[
            format_marked_cohort(subject.cohort) for subject in subjects for _ in grids[subject].columns
        ],
        diagonal=[(row, start + row) for start in starts for row in rows],
    )


def _draw_matrix(
    report: Report, subjects: Sequence[Subject], grid: HeatMap, anchor: str, title: str
) -> Iterator[Figure]:
    plan = plan_heat_map(build_frame(report), grid)
    # A panel's legend also serves a wider figure, which may have room for the counts.
    cells = "Cells give counts, shaded" if plan.text_size else "Cells are shaded"
    families = "; ".join(grid.families.values())  # the figure may lack room for their names
    caption = join_sentences(
        report.say(
            subjects[0].word_for_calls
            + " of {whose} (columns) against the reference diagnosis (rows). {cells} by row proportion.",
            whose=subjects[0].description if len(subjects) == 1 else report.describe_subjects(subjects),
            cells=cells,
        ),
        _describe_margins(grid if report.as_panel else plan.labelled, report),
        f"Frames mark families of classes{'' if report.as_panel else ': ' + families}." if families else "",
        "" if report.as_panel else describe_mean_counts(report, subjects),
        report.warn_of_tuning_cohort([subject.cohort.group for subject in subjects]),
        "A numbered column is the class of the row with that number." if plan.is_numbered else "",
        _describe_extra_columns(grid) if plan.is_numbered else "",
    )
    return build_figures(anchor, title, lay_out_heat_map(build_frame(report), grid), caption)


def _describe_margins(grid: HeatMap, report: Report) -> str:
    shown = ["sensitivity"] if "Sensitivity" in grid.row_margins else []
    if "PPV" in grid.column_margins:  # the legend of a figure of panels explains its abbreviations once
        shown.append("PPV" if report.as_panel else "positive predictive value (PPV)")
    where = "" if report.as_panel else ", whose intervals are in the tables"
    return f"The margins give {' and '.join(shown)}{where}." if shown else ""


def _describe_extra_columns(grid: HeatMap) -> str:
    extra = [f"{name} [{number}]" for number, name in enumerate(grid.columns, 1) if number > len(grid.rows)]
    return f"Columns with no row of their own: {'; '.join(extra)}." if extra else ""


def _build_counts_table(report: Report, subject: Subject, grid: HeatMap) -> ReportTable:
    """Return the counts of a matrix whose cells are too small to print them."""
    rows: list[list[Cell]] = []
    for row, (label, counts) in enumerate(zip(grid.rows, grid.texts, strict=True)):
        errors = [
            f"{count}\N{NO-BREAK SPACE}as\N{NO-BREAK SPACE}[{column + 1}]"
            for column, count in enumerate(counts)
            if count and column != row
        ]
        correct = counts[row] or "0"
        rows.append(
            [
                f"{label} [{row + 1}]",
                AlignedText(correct, report.style.strip_decimals(correct)),
                ", ".join(errors),
            ]
        )
    columns = [
        ReportColumn("Reference diagnosis", "left"),
        ReportColumn("Correct"),
        ReportColumn("Errors", "left"),
    ]
    pattern = "all answers of {whose}. Numbers in brackets identify the classes."
    text = report.say(pattern, whose=subject.description)
    text = join_sentences(text, describe_mean_counts(report, [subject]), _describe_extra_columns(grid))
    title = qualify_title("Counts of the confusion matrix", subject.name)
    return ReportTable("confusion-counts", title, columns, rows, text)


def build_confusions_table(
    report: Report, subjects: Sequence[Subject], fewest: int = 2
) -> Iterator[ReportTable]:
    """Yield the table of the most frequent wrong calls, of those that were made at least `fewest` times."""
    max_rows = max(_MIN_CONFUSIONS_PER_SUBJECT, _CONFUSIONS_IN_TABLE // len(subjects))
    rows: list[Row] = []
    for subject in subjects:
        rows.append(Subhead(subject.name))
        for truth, call, of_class, of_errors in subject.matrix.confusions[:max_rows]:
            if of_class.part > fewest - 1:  # a mean over runs need not be whole
                rows.append(
                    [truth, call, build_share_cell(report, of_class), build_share_cell(report, of_errors)]
                )
    columns = [
        ReportColumn("Reference diagnosis", "left"),
        ReportColumn("Classified as", "left"),
        ReportColumn(report.words("Of the class's $cases")),
        ReportColumn("Of all errors"),
    ]
    once = "once or less" if any(subject.facts.runs for subject in subjects) else "only once"
    pattern = "errors of {whose}, by frequency, up to {count}."
    text = join_sentences(
        report.say(pattern, whose=report.describe_subjects(subjects), count=max_rows),
        f"Those made {once} are left out." if fewest > 1 else "",
        describe_mean_counts(report, subjects),
    )
    caption = Caption("confusions", "Most frequent errors", text, expects=("models",) if fewest > 1 else ())
    keys = [Key("accuracy", **subject.keys) for subject in subjects]
    return tabulate_rows(report, caption, columns, rows, about=keys)


# The forest plot


@declare_figure("forest", _NEEDS_CALLS, _FOREST_OVER_RUNS)
def draw_class_forests(report: Report) -> Iterator[Figure]:
    """Draw each class's sensitivity and PPV: for the summary page if it has room, else with the calls."""
    metrics = ("sensitivity", "ppv")
    is_graded = report.results.options.ordered
    for subjects in split_series(report.subjects_with_calls):
        labels = list_drawn_classes(report, subjects)
        if not is_graded:
            labels = sort_by_size(labels, subjects)
        rows = []
        for label in labels:
            estimates = [[subject.get(metric, label=label) for subject in subjects] for metric in metrics]
            rows.append(ForestRow(label, estimates))
        columns = [ForestColumn(report.title_of(metric), span=(0, 1)) for metric in metrics]
        pattern = "results of {whose}" + ("" if is_graded else ", largest class first")
        if not report.as_panel:
            pattern += (
                ", with {level} confidence intervals and counts. A class that was never predicted has no PPV"
            )
        pattern += "." if report.as_panel else ". PPV, positive predictive value."
        caption = report.say(pattern, whose=report.describe_subjects(subjects), level=report.level)
        charts = lay_out_forest(
            build_subject_frame(report, subjects), rows, columns, report.style.format_fraction
        )
        title = "Sensitivity and PPV by " + ("grade" if is_graded else "class")
        yield from build_figures("class-forest", title, charts, caption)
