"""What the sections' figures have in common: parts, keys and series."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from math import isfinite
from typing import TypeVar

import numpy as np

from clineval.report.blocks import Figure
from clineval.report.figures.drawing import Drawing
from clineval.report.figures.heat_map import Grid, draw_heat_map
from clineval.report.figures.looks import LOOKS, Legend
from clineval.report.figures.sheet import Frame
from clineval.report.numbers import Bare
from clineval.report.phrases import cohort_title, rater_title, some
from clineval.report.report import MEANS_OVER_RUNS, Report, Subject, sentences
from clineval.results.estimates import Estimate
from clineval.results.finished import Cohort

_MOST_MAP_COLUMNS = 22
_MOST_PANELS = 40

Item = TypeVar("Item")
Draw = Callable[..., Iterator[Figure]]  # takes the report first

PLOT_KINDS: dict[str, tuple[Draw, str]] = {}


def draws(kind: str = "", needs: str = "", of_runs: str = MEANS_OVER_RUNS) -> Callable[[Draw], Draw]:
    """Declare a function that makes figures. The console skips it, and `plot` offers it as this kind.

    In a study with runs, each caption ends with `of_runs`.
    """

    def declare(draw: Draw) -> Draw:
        @wraps(draw)
        def unless_on_console(report: Report, *details: object) -> Iterator[Figure]:
            for figure in () if report.on_console else draw(report, *details):
                yield replace(figure, caption=sentences(figure.caption, of_runs and report.of_runs(of_runs)))

        if kind:
            PLOT_KINDS[kind] = (draw, needs)
        return unless_on_console

    return declare


def frame(report: Report, heading: str = "", legend: Legend = ()) -> Frame:
    heading, notice = ("", "") if report.as_panel else (heading, report.notice)
    return Frame(report.style, heading, legend, report.room, notice)


def whose_frame(report: Report, subjects: Sequence[Subject], legend: Legend = ()) -> Frame:
    """A frame that says whose results these are, wherever the study leaves any doubt."""
    raters = {subject.rater for subject in subjects}
    needs_rater = len(raters) == 1 and (report.rater or len(report.results.with_role("model")) > 1)
    names = [rater_title(subjects[0].rater)] if needs_rater else []
    if len(subjects) == 1:
        return frame(report, ", ".join(filter(None, [*names, cohort_title(subjects[0].cohort.name)])), legend)
    return frame(report, "".join(names), [*legend_of([subject.name for subject in subjects]), *legend])


def figures(anchor: str, title: str, drawings: Sequence[Drawing], caption: str) -> Iterator[Figure]:
    for number, drawing in enumerate(drawings, 1):
        part = f" (part {number} of {len(drawings)})" if len(drawings) > 1 else ""
        yield Figure(anchor, title + part, drawing, caption)


def titled(title: str, name: str) -> str:
    """A title that tells one of several like figures or tables from the others."""
    return f"{title}: {name}" if name else title


def overlays(series: Sequence[Item]) -> list[Sequence[Item]]:
    """The series in groups, each as many as one figure can tell apart."""
    return [series[start : start + len(LOOKS)] for start in range(0, len(series), len(LOOKS))]


def legend_of(names: Sequence[str]) -> Legend:
    return [(name, look) for name, look in zip(names, LOOKS, strict=False) if name]


def drawn_classes(report: Report, subjects: Sequence[Subject]) -> list[str]:
    """Those with a true case, in the order of display."""
    return [name for name in report.classes if any(name in each.size.classes for each in subjects)]


def largest_first(names: Sequence[str], subjects: Sequence[Subject]) -> list[str]:
    return sorted(names, key=lambda name: -sum(each.size.classes.get(name, 0) for each in subjects))


def has_curve(subject: Subject, name: str) -> bool:
    """A curve through one case would be a single step, and look like a result."""
    return subject.curves().size.classes.get(name, 0) > 1


def _curved(report: Report, subjects: Sequence[Subject]) -> list[str]:
    return [
        name for name in drawn_classes(report, subjects) if any(has_curve(each, name) for each in subjects)
    ]


def curved_classes(report: Report, subjects: Sequence[Subject]) -> list[str]:
    """Those that get a panel of curves. In print, where there are very many, the largest."""
    names = _curved(report, subjects)
    shown = largest_first(names, subjects)[:_MOST_PANELS] if isfinite(report.room.tallest) else names
    return [name for name in names if name in shown]


def without_curves(report: Report, subjects: Sequence[Subject]) -> str:
    """What a caption must say of the classes that have no curve."""
    lone = [
        name
        for name in drawn_classes(report, subjects)
        if any(each.curves().size.classes.get(name) == 1 for each in subjects)
    ]
    cut = len(_curved(report, subjects)) > len(curved_classes(report, subjects))
    return sentences(
        report.say("no curve is drawn through a single case ({names}).", names=some(lone)) if lone else "",
        f"Only the {_MOST_PANELS} largest classes are drawn; the tables have them all." if cut else "",
    )


def with_cases(report: Report, name: str, *counts: int) -> str:
    """As in "Lung (n = 25, 12)", with one count for each series, unless they are all alike."""
    counts = counts if len(set(counts)) > 1 else counts[:1]
    return f"{name} " + f"(n = {', '.join(map(report.style.count, counts))})".replace(
        " ", "\N{NO-BREAK SPACE}"
    )


def with_sizes(report: Report, name: str, subjects: Sequence[Subject]) -> str:
    """A class with its cases that have probabilities."""
    return with_cases(report, name, *(each.curves().size.classes.get(name, 0) for each in subjects))


def rater_maps(
    report: Report,
    rows: Sequence[str],
    raters: Mapping[Cohort, Mapping[str, str]],
    find: Callable[[Subject, str], Estimate | None],
    titles: tuple[str, str],
) -> list[Drawing]:
    """Rows against raters, each with its title, and the cohorts side by side if they fit.

    `titles` are those of the rows and of the shades.
    """
    columns = [report.subject(cohort, *rater) for cohort, named in raters.items() for rater in named.items()]
    apart = [[each for each in columns if each.cohort is cohort] for cohort in raters]
    drawings = []
    for part in [columns] if len(columns) <= _MOST_MAP_COLUMNS else apart:
        found = [[find(each, row) for each in part] for row in rows]
        if any(map(any, found)):
            grid = Grid(
                rows,
                [each.name for each in part],
                np.array([[cell.estimate if cell else np.nan for cell in row] for row in found]),
                [
                    [
                        report.style.bare(Bare(cell.estimate, cell.metric, digits=2)) if cell else ""
                        for cell in row
                    ]
                    for row in found
                ],
                titles[0],
                "",
                titles[1],
                column_groups=[cohort_title(each.cohort.name) for each in part],
                of_shares=all(cell.metric.is_share for row in found for cell in row if cell),
                has_long_texts=True,
            )
            drawings += draw_heat_map(frame(report), grid)
    return drawings
