"""The figures of the main text: the flow, the model, and the model against the readers."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import inf
from string import ascii_uppercase
from typing import NamedTuple

from clineval.questions.agreement.report_overall import kappa_maps
from clineval.questions.participants.report_flow import flow_figure
from clineval.questions.performance.report_forest import forest_figures
from clineval.questions.performance.report_matrices import confusion_figures, unnamed_matrix
from clineval.questions.probabilities.report import precision_recall_figures, roc_figures
from clineval.questions.readers.report_incorporation import incorporation_caution
from clineval.questions.readers.report_roc import reader_curves
from clineval.questions.summary.report_overview import against_readers, by_size_of_class
from clineval.report.blocks import Figure
from clineval.report.figures.assembly import PANEL_GAP, lettered
from clineval.report.figures.charts import Draw
from clineval.report.figures.drawing import Drawing
from clineval.report.figures.sheet import Room
from clineval.report.manuscript import panels
from clineval.report.manuscript.panels import classes_against_readers, top_k
from clineval.report.report import Report, sentences
from clineval.results.finished import Cohort

# In inches: 88 and 180 mm wide, and no taller than a journal's page.
ONE_COLUMN, TWO_COLUMNS, TALLEST = 88 / 25.4, 180 / 25.4, 245 / 25.4
_MOST_COHORTS = 3
_MOST_CLASSES_SIDE_BY_SIDE, _LONGEST_NAME = 18, 22
_LOWEST = 0.1  # a height that makes a panel close up as far as it can
_SHARE_OF_THE_MATRIX = 0.53


class _Panel(NamedTuple):
    name: str  # by which the results cite it
    draw: Draw
    report: Report

    def figures(self, width: float, height: float | None = None) -> Iterator[Figure]:
        return self.draw(replace(self.report, room=Room(width, inf, height), as_panel=True))

    def figure(self, width: float, height: float | None = None) -> Figure:
        return next(self.figures(width, height))


class _Row(NamedTuple):
    panels: Sequence[_Panel | None]
    height: float | None = None  # without it, that of the taller panel
    first_share: float = 0.5  # of the width


@dataclass(frozen=True)
class MainFigure:
    wide: Figure
    narrow: Drawing
    letters: Mapping[str, str]  # of each panel, by its name


def _if_drawn(name: str, report: Report, *ways: Draw) -> _Panel | None:
    """By the first way that gives anything."""
    tried = (_Panel(name, draw, report) for draw in ways)
    return next((each for each in tried if any(each.figures(TWO_COLUMNS))), None)


def _laid_out(rows: Sequence[_Row], width: float) -> Iterator[list[tuple[str, Figure]]]:
    for row in rows:
        shown = list(filter(None, row.panels))
        shares = [row.first_share, 1 - row.first_share] if shown[1:] else [1.0]
        widths = [share * (width - PANEL_GAP * (len(shown) - 1)) for share in shares]
        height = row.height
        if shown[1:] and not height:
            height = max(each.figure(own).drawing.height for each, own in zip(shown, widths, strict=True))
        if shown:
            yield [(each.name, each.figure(own, height)) for each, own in zip(shown, widths, strict=True)]


def _assembled(
    anchor: str, title: str, wide: Sequence[_Row], narrow: Sequence[_Row], closing: str = ""
) -> MainFigure | None:
    laid, slim = list(_laid_out(wide, TWO_COLUMNS)), list(_laid_out(narrow, ONE_COLUMN))
    if not laid:
        return None
    drawings = [
        lettered([[figure.drawing for _, figure in row] for row in rows], width)
        for rows, width in ((laid, TWO_COLUMNS), (slim, ONE_COLUMN))
    ]
    parts = [each for row in slim for each in row]  # whose captions hold for the wide figure too
    letters = {
        name: letter if parts[1:] else "" for (name, _), letter in zip(parts, ascii_uppercase, strict=False)
    }
    legend = [
        sentences(
            letters[name] and f"({letters[name]})",
            "" if figure.title == title else f"{figure.title}.",
            figure.caption,
        )
        for name, figure in parts
    ]
    return MainFigure(Figure(anchor, title, drawings[0], sentences(*legend, closing)), drawings[1], letters)


def _first_that_fits(choices: Iterator[MainFigure | None]) -> MainFigure | None:
    last = None
    for last in filter(None, choices):
        if max(last.wide.drawing.height, last.narrow.height) <= TALLEST:
            break
    return last


def _shown_alone(cohorts: Sequence[Cohort]) -> Cohort:
    """Where a panel has room for one: the external cohort if there is one, and otherwise the largest."""
    return max(
        cohorts, key=lambda each: (bool(re.search("external", each.name, re.IGNORECASE)), each.size.cases)
    )


def sought_class(report: Report) -> str:
    """Of two classes, the rarer, which is usually the one sought. Otherwise none."""
    sizes = report.results.size.classes
    return min(reversed(list(sizes)), key=sizes.__getitem__) if len(sizes) == 2 else ""


def _largest(report: Report, count: int) -> list[str]:
    sizes = report.cohorts[0].size.classes
    return [name] if (name := sought_class(report)) else sorted(sizes, key=lambda each: -sizes[each])[:count]


def _of_the_model(report: Report, closing: str) -> Iterator[MainFigure | None]:
    """The fullest first. With very many classes they go unnamed."""
    one, sought, by_rank = replace(report, cohorts=[_shown_alone(report.cohorts)]), report, top_k
    if name := sought_class(report):
        # With readers, the ROC curve stands in their figure.
        has_readers = any(each.readers for each in report.cohorts)
        sought, by_rank = (
            replace(report, classes=[name]),
            precision_recall_figures if has_readers else roc_figures,
        )
    ranking = _if_drawn("ranking-panel", sought, by_rank)
    calibration = _if_drawn("calibration-panel", sought, panels.calibration)
    named, unnamed = (_if_drawn("matrix-panel", one, draw) for draw in (confusion_figures, unnamed_matrix))
    forest = _if_drawn("classes-panel", report, forest_figures, by_size_of_class)
    sizes = _if_drawn("classes-panel", report, by_size_of_class)
    title = "Performance of the model" if report.every_model else "Performance of the readers"
    in_full, closed_up = [_Row([named]), _Row([forest])], [_Row([named], _LOWEST), _Row([forest], _LOWEST)]
    by_size, bare = [_Row([named], _LOWEST), _Row([sizes], 1.9)], [_Row([unnamed], 3.3), _Row([sizes], 1.9)]
    plans = [
        (in_full, in_full),
        (in_full, closed_up),
        (closed_up, closed_up),
        (by_size, by_size),
        (by_size, bare),
        (bare, bare),
    ]
    if len(report.classes) <= _MOST_CLASSES_SIDE_BY_SIDE and max(map(len, report.classes)) <= _LONGEST_NAME:
        beside = [_Row([named, forest], first_share=_SHARE_OF_THE_MATRIX)]
        plans[:0] = [(beside, in_full), (beside, closed_up)]
    for wide, narrow in plans:
        last = [ranking, calibration]
        yield _assembled("model-main", title, [*wide, _Row(last, 2.3)], [*narrow, _Row(last, 2.0)], closing)


def _of_the_readers(report: Report, closing: str) -> Iterator[MainFigure | None]:
    if not (cohorts := [each for each in report.cohorts if each.readers]):
        return
    one = replace(report, cohorts=[_shown_alone(cohorts)])
    overview = _if_drawn("readers-panel", report, against_readers)
    classes = _if_drawn("reader-classes-panel", report, classes_against_readers)
    curves = _if_drawn("roc-panel", replace(one, classes=_largest(one, 4)), reader_curves, roc_figures)
    title = "The model against the readers" if report.every_model else "The readers"
    closing = sentences(closing, incorporation_caution(report))
    tall = 2.8 if len(report.classes) > 2 else 2.4
    for roc, height in product((curves, None), (None, _LOWEST)):
        second = _Row([classes, roc], tall + 0.4 if roc and len(report.classes) <= 12 else None)
        narrow = [_Row([overview], height), _Row([classes], height), _Row([roc], tall)]
        which = "The curves are those of the four largest classes." if roc and len(report.classes) > 4 else ""
        yield _assembled("readers-main", title, [_Row([overview]), second], narrow, sentences(which, closing))


def _alone(anchor: str, report: Report, draw: Draw) -> MainFigure | None:
    rows = [_Row([panel := _if_drawn(anchor, report, draw)])]
    return panel and _assembled(anchor, panel.figure(TWO_COLUMNS).title, rows, rows, report.notice)


def main_figures(report: Report) -> Iterator[MainFigure]:
    found = [_alone("flow-main", report, flow_figure)]
    tests = report.tests[:_MOST_COHORTS]
    closing = sentences(
        f"All intervals are {report.level} confidence intervals.",
        f"The first {_MOST_COHORTS} cohorts are shown." if report.tests[_MOST_COHORTS:] else "",
        report.notice,
    )
    leading = replace(report, cohorts=tests, rater=tests[0].lead)
    if not report.results.has_reference:
        found.append(_alone("agreement-main", replace(report, cohorts=tests[:1]), kappa_maps))
    else:
        found += [_first_that_fits(choices(leading, closing)) for choices in (_of_the_model, _of_the_readers)]
    return filter(None, found)
