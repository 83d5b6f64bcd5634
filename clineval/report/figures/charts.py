"""What the questions' figures have in common: their declaration, frames, legends and choice of classes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from math import isfinite
from typing import TypeVar

import numpy as np

from clineval.report.blocks import Figure
from clineval.report.figures.heat_map import HeatMap, lay_out_heat_map
from clineval.report.figures.layout import Chart, Frame
from clineval.report.figures.style import MAX_SERIES
from clineval.report.numbers import MetricValue
from clineval.report.phrases import abridge, format_cohort
from clineval.report.report import MEANS_OVER_RUNS, Report, Subject, join_sentences
from clineval.results.estimates import Estimate
from clineval.results.finished import Cohort

_MAX_MAP_COLUMNS = 22
_MAX_PANELS = 40

Item = TypeVar("Item")
Draw = Callable[..., Iterator[Figure]]  # takes the report first

PLOT_KINDS: dict[str, tuple[Draw, str]] = {}  # each kind's function, and what it needs


def declare_figure(kind: str = "", needs: str = "", of_runs: str = MEANS_OVER_RUNS) -> Callable[[Draw], Draw]:
    """Return a decorator for a function that yields figures. On the console it then yields none.

    Args:
        kind: The name under which `Result.plot` offers it, if it does.
        needs: What a study must have for it, to complete the error "it needs ...".
        of_runs: The pattern of the sentence that ends each caption in a study with runs; "" for none.
    """

    def declare(draw: Draw) -> Draw:
        @wraps(draw)
        def draw_unless_on_console(report: Report, *details: object, **named: object) -> Iterator[Figure]:
            if report.on_console:
                return
            for figure in draw(report, *details, **named):
                ending = report.describe_runs(of_runs) if of_runs and not report.as_panel else ""
                yield replace(figure, caption=join_sentences(figure.caption, ending))

        if kind:
            PLOT_KINDS[kind] = (draw, needs)
        return draw_unless_on_console

    return declare


def build_frame(report: Report, heading: str = "", legend: Sequence[str] = ()) -> Frame:
    """Return the frame for one of the report's figures. A lettered panel gets no heading or notice."""
    legend = [label for label in legend if label]
    if report.as_panel:
        return Frame(report.style, "", legend, report.room)
    return Frame(report.style, heading, legend, report.room, report.notice)


def build_subject_frame(report: Report, subjects: Sequence[Subject], legend: Sequence[str] = ()) -> Frame:
    """Return a frame that says whose results these are, wherever the study leaves any doubt."""
    raters = {subject.rater for subject in subjects}
    needs_rater = len(raters) == 1 and (report.rater or len(report.results.list_raters("model")) > 1)
    heading = report.title_of_rater(subjects[0].rater) if needs_rater else ""
    if len(subjects) == 1:
        heading = ", ".join(filter(None, [heading, format_cohort(subjects[0].cohort.name)]))
    else:
        legend = [*(subject.name for subject in subjects), *legend]
    return build_frame(report, heading, legend)


def label_subject(report: Report, subject: Subject, subjects: Sequence[Subject]) -> str:
    """Return the label of a subject's lines: what tells it from the others, or else the rater's title."""
    return subject.name if len(subjects) > 1 else report.title_of_rater(subject.rater)


def build_figures(anchor: str, title: str, charts: Sequence[Chart], caption: str) -> Iterator[Figure]:
    """Yield a figure for each chart. Several are titled "part 1 of 2" and so on."""
    for number, chart in enumerate(charts, 1):
        part = f" (part {number} of {len(charts)})" if len(charts) > 1 else ""
        yield Figure(anchor, title + part, chart, caption)


def qualify_title(title: str, name: str) -> str:
    """Return a title with any name that tells one of several like figures or tables from the others."""
    return f"{title}: {name}" if name else title


def split_series(series: Sequence[Item]) -> list[Sequence[Item]]:
    """Return the series in groups, each as many as one figure can tell apart."""
    return [series[start : start + MAX_SERIES] for start in range(0, len(series), MAX_SERIES)]


def list_drawn_classes(report: Report, subjects: Sequence[Subject]) -> list[str]:
    """Return the classes of which any subject has a true case, in the order of display."""
    return [label for label in report.classes if any(label in subject.size.classes for subject in subjects)]


def sort_by_size(labels: Sequence[str], subjects: Sequence[Subject]) -> list[str]:
    """Return the classes by their cases over all subjects, the largest first."""
    return sorted(labels, key=lambda label: -sum(subject.size.classes.get(label, 0) for subject in subjects))


def has_curve(subject: Subject, label: str) -> bool:
    """Return whether a class has two cases or more. A curve through one would look like a result."""
    return subject.get_curves().size.classes.get(label, 0) > 1


def _list_classes_with_curves(report: Report, subjects: Sequence[Subject]) -> list[str]:
    labels = list_drawn_classes(report, subjects)
    return [label for label in labels if any(has_curve(subject, label) for subject in subjects)]


def select_largest_classes(report: Report, labels: Sequence[str], subjects: Sequence[Subject]) -> list[str]:
    """Return these classes in their order: in print, where there are very many, only the largest."""
    shown = sort_by_size(labels, subjects)[:_MAX_PANELS] if isfinite(report.room.tallest) else labels
    return [label for label in labels if label in shown]


def select_panel_classes(report: Report, subjects: Sequence[Subject]) -> list[str]:
    """Return the classes that get a panel of curves."""
    return select_largest_classes(report, _list_classes_with_curves(report, subjects), subjects)


def describe_omitted_classes(labels: Sequence[str], shown: Sequence[str], where: str) -> str:
    """Return what a caption must say if only the largest classes are shown, or ""."""
    return (
        f"Only the {len(shown)} largest classes are drawn; {where} them all."
        if len(shown) < len(labels)
        else ""
    )


def describe_missing_curves(report: Report, subjects: Sequence[Subject]) -> str:
    """Return what a caption must say of the classes that have no curve, or ""."""
    lone = [
        label
        for label in list_drawn_classes(report, subjects)
        if any(subject.get_curves().size.classes.get(label) == 1 for subject in subjects)
    ]
    labels = _list_classes_with_curves(report, subjects)
    return join_sentences(
        report.say("no curve is drawn through a single $case ({lone}).", lone=abridge(lone)) if lone else "",
        describe_omitted_classes(labels, select_panel_classes(report, subjects), "the tables have"),
    )


def add_counts(report: Report, name: str, *counts: int) -> str:
    """Return a title such as "Lung (n = 25, 12)"."""
    sizes = f"(n = {', '.join(map(report.style.format_count, counts))})".replace(" ", "\N{NO-BREAK SPACE}")
    return f"{name} {sizes}"


def add_class_sizes(report: Report, label: str, subjects: Sequence[Subject]) -> str:
    """Return a class's title with each subject's count of its cases, or one count if they share them."""
    counts = [subject.get_curves().size.classes.get(label, 0) for subject in subjects]
    are_same_cases = len(set(counts)) == len({subject.cohort.name for subject in subjects}) == 1
    return add_counts(report, label, *(counts[:1] if are_same_cases else counts))


def lay_out_rater_maps(
    report: Report,
    rows: Sequence[str],
    raters: Mapping[Cohort, Mapping[str, str]],
    find: Callable[[Subject, str], Estimate | None],
    titles: tuple[str, str],
) -> list[Chart]:
    """Return heat maps with a column for each rater, and the cohorts side by side if they fit.

    Args:
        rows: The names of the rows.
        raters: For each cohort, its raters with the titles of their columns.
        find: Returns the estimate for a rater and the name of a row.
        titles: The title of the rows, and that of the shades.
    """

    def format_cell(cell: Estimate | None) -> str:
        return report.style.format_value(MetricValue(cell.estimate, cell.metric, digits=2)) if cell else ""

    parts = [
        [report.get_subject(cohort, rater, title) for rater, title in raters[cohort].items()]
        for cohort in raters
    ]
    if sum(map(len, parts)) <= _MAX_MAP_COLUMNS:
        parts = [[subject for part in parts for subject in part]]
    row_title, shade_title = titles
    charts = []
    for subjects in parts:
        cells = [[find(subject, row) for subject in subjects] for row in rows]
        if any(map(any, cells)):
            heat_map = HeatMap(
                rows,
                columns=[subject.name for subject in subjects],
                shades=np.array([[cell.estimate if cell else np.nan for cell in row] for row in cells]),
                texts=[list(map(format_cell, row)) for row in cells],
                row_title=row_title,
                column_title="",
                shade_title=shade_title,
                column_groups=[format_cohort(subject.cohort.name) for subject in subjects],
                of_shares=all(cell.metric.is_share for row in cells for cell in row if cell),
            )
            charts += lay_out_heat_map(build_frame(report), heat_map)
    return charts
