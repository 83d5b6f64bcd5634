"""Arrange the lettered figures of the main text (the flow, the model, the readers) to fit a journal."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from string import ascii_uppercase
from typing import NamedTuple, cast

from clineval.questions.agreement.report_overall import draw_kappa_maps
from clineval.questions.participants.report import draw_flow_diagram
from clineval.questions.performance.report_figures import (
    draw_class_forests,
    draw_confusion_matrices,
    draw_unlabelled_matrices,
)
from clineval.questions.probabilities.report_curves import draw_precision_recall_curves, draw_roc_curves
from clineval.questions.readers.report_findings import describe_incorporation_bias
from clineval.questions.readers.report_roc import draw_reader_roc_curves
from clineval.questions.summary.report import draw_against_readers, draw_by_class_size
from clineval.report.blocks import Figure
from clineval.report.figures.charts import Draw
from clineval.report.figures.layout import LETTER_HEIGHT, AnyChart, Chart, LetteredCharts, Room
from clineval.report.manuscript.panels import draw_classes_against_readers, draw_joint_calibration, draw_top_k
from clineval.report.report import Report, join_sentences
from clineval.report.tables import explain_abbreviations
from clineval.results.finished import Cohort

# The limits of the Nature journals, in inches and points.
_ONE_COLUMN, _TWO_COLUMNS, _MAX_HEIGHT = 88 / 25.4, 180 / 25.4, 169.9 / 25.4
_SMALLEST_TEXT = 5.0

_CLOSED_UP = 0.1  # a height that makes a panel close up as far as it can
_PANEL_GAP = 0.1
_MATRIX_WIDTH_SHARE = 0.56
_CURVES_HEIGHTS, _ROC_HEIGHTS = (1.8, 2.3), (_CLOSED_UP, 2.8)
_MAX_COHORTS = 3
_MAX_CLASSES_SIDE_BY_SIDE = 18
_MAX_NAME_SIDE_BY_SIDE = 26  # characters
_MAX_NAMED_CLASSES = 80  # more could not fit, so they are not tried
_WITHOUT_INTERVALS = {"flow-main", "agreement-main", "matrix-panel"}
_READER_CLASSES = [(20, 4), (20, 2), (10, 2), (20, 0), (10, 0), (0, 0)]  # in the forest plot, and with curves


class _Panel(NamedTuple):
    """A panel that can be laid out at any size."""

    name: str  # by which the results cite it
    draw: Draw
    report: Report

    def lay_out(self, width: float, height: float | None = None) -> Iterator[Figure]:
        return self.draw(replace(self.report, room=Room(width, inf, height, _SMALLEST_TEXT), as_panel=True))


class _Row(NamedTuple):
    """One panel, or two side by side. Any that is None is left out."""

    panels: Sequence[_Panel | None]
    heights: tuple[float, float] = (_CLOSED_UP, inf)  # the least and the most that it is given
    first_share: float = 0.5  # of the width

    def lay_out(self, width: float, height: float | None = None) -> dict[str, Figure]:
        """Return the figure of each panel, by its name."""
        panels = [panel for panel in self.panels if panel]
        shares = [self.first_share, 1 - self.first_share] if len(panels) > 1 else [1]
        room = width - _PANEL_GAP * (len(panels) - 1)
        return {
            panel.name: next(panel.lay_out(share * room, height))
            for panel, share in zip(panels, shares, strict=True)
        }

    def measure_height(self, width: float, height: float | None = None) -> float:
        return max(figure.chart.height for figure in self.lay_out(width, height).values())


class _Version(NamedTuple):
    """One way to arrange a figure."""

    anchor: str
    title: str
    wide: Sequence[_Row]
    narrow: Sequence[_Row]
    closing: str  # the end of its legend


@dataclass(frozen=True)
class MainFigure:
    """A figure of the main text, at the width of two columns and of one."""

    wide: Figure
    narrow: AnyChart
    letters: Mapping[str, str]  # of each panel, by its name


def _find_panel(name: str, report: Report, *candidates: Draw) -> _Panel | None:
    """Return a panel by the first of the functions that has anything to draw."""
    panels = (_Panel(name, draw, report) for draw in candidates)
    return next((panel for panel in panels if any(panel.lay_out(_TWO_COLUMNS))), None)


def _fit_rows(rows: Sequence[_Row], width: float) -> tuple[AnyChart, dict[str, Figure]] | None:
    """Return the rows as one chart, and each panel's figure by its name; or None if they are too tall.

    Rows that are too tall together each give up the same share of what they can spare.
    """
    rows = [row for row in rows if any(row.panels)]
    is_lettered = sum(panel is not None for row in rows for panel in row.panels) > 1
    limit = _MAX_HEIGHT - (len(rows) * LETTER_HEIGHT if is_lettered else 0)
    least = [row.measure_height(width, row.heights[0]) for row in rows]
    if sum(least) > limit:
        return None
    spare = [
        max(min(row.measure_height(width), row.heights[1]) - low, 0)
        for row, low in zip(rows, least, strict=True)
    ]
    kept = min(1, (limit - sum(least)) / max(sum(spare), 1e-9))
    # With more height a panel may change its form and then need more still, so the last try is the least.
    tries = [
        [low + share * extra + 1e-6 for low, extra in zip(least, spare, strict=True)]
        for share in (kept, kept / 2)
    ]
    for heights in (*tries, [row.heights[0] for row in rows]):
        laid_out = [row.lay_out(width, height) for row, height in zip(rows, heights, strict=True)]
        charts = [[cast(Chart, figure.chart) for figure in row.values()] for row in laid_out]
        chart = LetteredCharts(charts, width) if is_lettered else charts[0][0]
        if chart.height <= _MAX_HEIGHT + 1e-4:
            break
    return chart, {name: figure for row in laid_out for name, figure in row.items()}


def _assemble_figure(version: _Version, level: str) -> MainFigure | None:
    """Return the figure with its legend, or None if it is too tall at either width."""
    narrow = _fit_rows(version.narrow, _ONE_COLUMN)
    wide = narrow and _fit_rows(version.wide, _TWO_COLUMNS)
    if not (narrow and wide):
        return None
    (wide_chart, _), (narrow_chart, panels) = wide, narrow  # the narrow captions hold for both
    letters = dict.fromkeys(panels, "")
    legend = []
    for (name, panel), letter in zip(panels.items(), ascii_uppercase, strict=False):
        if len(panels) > 1:
            letters[name] = letter
            legend.append(f"({letter})")
        if panel.title != version.title:
            legend.append(f"{panel.title}.")
        legend.append(panel.caption)
    has_intervals = not _WITHOUT_INTERVALS.issuperset(panels)
    caption = join_sentences(*legend, f"Intervals are {level} CIs." if has_intervals else "", version.closing)
    if "PPV" in caption and (meaning := explain_abbreviations("PPV")) not in caption:
        caption = join_sentences(caption, meaning)
    return MainFigure(Figure(version.anchor, version.title, wide_chart, caption), narrow_chart, letters)


def _choose_first_fitting(report: Report, plans: Iterable[Sequence[_Version]]) -> list[MainFigure]:
    """Return the figures of the first plan in which all fit. A figure with no panel is left out."""
    for plan in plans:
        figures = [
            _assemble_figure(version, report.level)
            for version in plan
            if any(any(row.panels) for row in version.wide)
        ]
        if all(figures):
            return list(filter(None, figures))
    return []


def _narrow_to_one_cohort(report: Report, cohorts: Sequence[Cohort]) -> Report:
    return replace(report, cohorts=[replace(report, cohorts=cohorts).main_cohort])


def _list_model_plans(report: Report, closing: str) -> Iterator[list[_Version]]:
    """Yield ways to show the model in one figure or two, the fullest first. The last names no class."""
    curves_report = report
    draw_ranking = draw_top_k
    if positive_class := report.positive_class:
        curves_report = replace(report, classes=[positive_class])
        # With readers, the ROC curve stands in their figure.
        has_readers = any(cohort.readers for cohort in report.cohorts)
        draw_ranking = draw_precision_recall_curves if has_readers else draw_roc_curves
    ranking = _find_panel("ranking-panel", curves_report, draw_ranking)
    calibration = _find_panel("calibration-panel", curves_report, draw_joint_calibration)
    curves = _Row([ranking, calibration], _CURVES_HEIGHTS)
    sizes = _Row([_find_panel("classes-panel", report, draw_by_class_size)], _CURVES_HEIGHTS)
    one_cohort = _narrow_to_one_cohort(report, report.cohorts)
    title = "Performance of the model" if report.all_models else report.words("Performance of the $readers")

    def first(*rows: _Row, wide: Sequence[_Row] = ()) -> _Version:
        return _Version("model-main", title, wide or rows, rows, closing)

    def second(*rows: _Row) -> _Version:
        return _Version("model-more-main", f"{title} (continued)", rows, rows, closing)

    if len(report.classes) <= _MAX_NAMED_CLASSES:
        matrix = _find_panel("matrix-panel", one_cohort, draw_confusion_matrices)
        forest = _find_panel("classes-panel", report, draw_class_forests, draw_by_class_size)
        stacked = beside = [_Row([matrix]), _Row([forest])]
        has_short_names = all(len(name) <= _MAX_NAME_SIDE_BY_SIDE for name in report.classes)
        if has_short_names and len(report.classes) <= _MAX_CLASSES_SIDE_BY_SIDE:
            beside = [_Row([matrix, forest], first_share=_MATRIX_WIDTH_SHARE)]
        yield [first(*stacked, curves, wide=[*beside, curves])]
        yield [first(*stacked, wide=beside), second(curves)]
        yield [first(_Row([matrix])), second(_Row([forest]), curves)]
        yield [first(_Row([matrix])), second(sizes, curves)]
    bare_matrix = _find_panel("matrix-panel", one_cohort, draw_unlabelled_matrices)
    yield [first(_Row([bare_matrix])), second(sizes, curves)]


def _find_roc_panel(report: Report, n_classes: int) -> _Panel | None:
    """Return the ROC curves of the positive class, or else of the largest classes of the first cohort."""
    sizes = report.cohorts[0].size.classes
    classes = sorted(sizes, key=lambda name: -sizes[name])[:n_classes]
    if positive_class := report.positive_class:
        classes = [positive_class]
    return _find_panel("roc-panel", replace(report, classes=classes), draw_reader_roc_curves, draw_roc_curves)


def _list_reader_plans(report: Report, closing: str) -> Iterator[list[_Version]]:
    """Yield ways to show the readers, the fullest first. The ROC curves give way, and then the classes."""
    if not (cohorts := [cohort for cohort in report.cohorts if cohort.readers]):
        return
    overview = _Row([_find_panel("readers-panel", report, draw_against_readers)])
    title = report.words("The model compared with the $readers" if report.all_models else "The $readers")
    closing = join_sentences(closing, report.write(describe_incorporation_bias(report)))
    for n_rows, n_curves in _READER_CLASSES:
        draw_classes = partial(draw_classes_against_readers, most=n_rows)
        classes = _find_panel("reader-classes-panel", report, draw_classes)
        roc = _find_roc_panel(_narrow_to_one_cohort(report, cohorts), n_curves) if n_curves else None
        ending = closing
        if roc and len(report.classes) > n_curves:
            which = report.say("curves are of the {count:word} largest classes.", count=n_curves)
            ending = join_sentences(which, closing)
        wide = [overview, _Row([classes, roc], _ROC_HEIGHTS if len(report.classes) == 2 else (2.8, inf))]
        narrow = [overview, _Row([classes]), _Row([roc], _ROC_HEIGHTS)]
        yield [_Version("readers-main", title, wide if roc else narrow, narrow, ending)]


def _lay_out_single_panel(anchor: str, report: Report, draw: Draw) -> list[MainFigure]:
    panel = _Panel(anchor, draw, report)
    rows = [_Row([panel])]
    versions = [_Version(anchor, figure.title, rows, rows, "") for figure in panel.lay_out(_TWO_COLUMNS)]
    return _choose_first_fitting(report, [versions[:1]])


def draw_main_figures(report: Report) -> list[MainFigure]:
    """Return the flow diagram, and then the figures of the leading model and the readers, or of agreement."""
    figures = _lay_out_single_panel("flow-main", report, draw_flow_diagram)
    cohorts = report.test_cohorts[:_MAX_COHORTS]
    if not report.results.has_reference:
        return figures + _lay_out_single_panel(
            "agreement-main", replace(report, cohorts=cohorts[:1]), draw_kappa_maps
        )
    closing = (
        f"The first {_MAX_COHORTS} cohorts are shown." if len(report.test_cohorts) > _MAX_COHORTS else ""
    )
    closing = join_sentences(
        closing, report.describe_runs("{its} counts, curves and estimates are means over runs.")
    )
    report = replace(report, cohorts=cohorts, rater=cohorts[0].lead)
    if not cohorts[0].is_reported_as_average:  # its lead is merely the first of the readers
        figures += _choose_first_fitting(report, _list_model_plans(report, closing))
    return figures + _choose_first_fitting(report, _list_reader_plans(report, closing))
