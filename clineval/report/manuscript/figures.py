"""The lettered figures of the main text (the flow, the model, the readers), and the panels only they have."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import inf
from string import ascii_uppercase
from typing import NamedTuple

from clineval.questions.agreement.report_overall import draw_kappa_maps
from clineval.questions.participants.report import draw_flow_diagram
from clineval.questions.performance.report_figures import (
    draw_class_forests,
    draw_confusion_matrices,
    draw_unlabelled_matrices,
)
from clineval.questions.probabilities.report import draw_precision_recall_curves, draw_roc_curves
from clineval.questions.readers.report import draw_reader_roc_curves
from clineval.questions.readers.report_findings import format_incorporation_caution, list_leading_models
from clineval.questions.summary.report import draw_against_readers, draw_by_class_size
from clineval.report.blocks import Figure
from clineval.report.figures.charts import (
    Draw,
    build_figures,
    build_frame,
    build_legend,
    build_subject_frame,
    declare_figure,
    qualify_title,
)
from clineval.report.figures.drawing import GUIDE, LOOKS, PANEL_GAP, Drawing, arrange_panels
from clineval.report.figures.forest import ForestColumn, ForestRow, draw_forest
from clineval.report.figures.panels import Panel, Trace, draw_panels
from clineval.report.figures.sheet import Room
from clineval.report.phrases import format_cohort
from clineval.report.report import Report, Subject, join_sentences
from clineval.results.estimates import Estimate
from clineval.results.finished import Cohort
from clineval.results.keys import AVERAGE_READER

# Sizes are in inches. A figure is 88 or 180 mm wide, and no taller than a journal's page.
_ONE_COLUMN = 88 / 25.4
_TWO_COLUMNS = 180 / 25.4
_MAX_HEIGHT = 245 / 25.4
_CLOSED_UP = 0.1  # a height that makes a panel close up as far as it can
_MATRIX_WIDTH_SHARE = 0.53
_MAX_COHORTS = 3
_MAX_CLASSES_SIDE_BY_SIDE = 18
_MAX_NAME_SIDE_BY_SIDE = 22  # characters
_MAX_CLASSES_AGAINST_READERS = 20
_MAX_CLASSES_AT_FIXED_HEIGHT = 12
_MAX_ROC_CLASSES = 4
_TOP_K = (1, 2, 3, 5)


def _get_top_k_accuracy(subject: Subject, k: int) -> Estimate | None:
    if k > 1:
        return subject.get_defined(f"top{k}_accuracy")
    return subject.get_defined("confident_accuracy", threshold=0.0) or subject.get_defined("accuracy")


@declare_figure("top_k", "a reference standard and a rater with probabilities or a differential")
def draw_top_k(report: Report) -> Iterator[Figure]:
    """Yield a forest plot of top-k accuracy, if it is known for two values of k or more."""
    subjects = report.subjects[: len(LOOKS)]
    rows = []
    for k in _TOP_K:
        estimates = [_get_top_k_accuracy(subject, k) for subject in subjects]
        if any(estimates):
            rows.append(ForestRow(f"Top {k}", [estimates]))
    if len(rows) < 2:
        return iter(())
    pattern = "how often the reference diagnosis was among the first choices of {whose}."
    caption = report.say(pattern, whose=report.describe_subjects(subjects))
    if any(subject.facts.abstains and subject.has_probabilities for subject in subjects):
        caption += " The ranking counts even where no answer was given."
    columns = [ForestColumn("Accuracy")]
    drawings = draw_forest(build_subject_frame(report, subjects), rows, columns, report.style.format_fraction)
    return build_figures("top-k", "Top-k accuracy", drawings, caption)


@declare_figure()
def _draw_calibration(report: Report) -> Iterator[Figure]:
    """Yield all cohorts in one panel: of the top prediction or, if the report draws one class, of that."""
    label = report.classes[0] if len(report.classes) == 1 else ""
    subjects: list[Subject] = []
    traces = [Trace(GUIDE, [0, 1], [0, 1])]
    for subject in report.subjects[: len(LOOKS)]:
        if not (subject.has_probabilities or subject.facts.has_confidence_alone):
            continue
        curve = subject.get_curves().calibration.get(label) if label else subject.get_curves().top_call
        if curve:
            look = LOOKS[len(subjects)]
            subjects.append(subject)
            if smooth := curve.smooth:
                traces.append(Trace(look, smooth.x, smooth.y, (smooth.low, smooth.high)))
            grouped = curve.grouped
            traces.append(Trace(look, grouped.x, grouped.y, (grouped.low, grouped.high), points=True))
    if not subjects:
        return iter(())
    caption = report.say(
        "observed against predicted probability of {what}, for {whose}: grouped $cases and, where they are "
        "enough, a smooth curve. The grey diagonal is ideal.",
        what=label or "the top prediction being right",
        whose=report.describe_subjects(subjects),
    )
    drawings = draw_panels(
        build_subject_frame(report, subjects),
        [Panel("", traces)],
        "Predicted probability",
        "Observed proportion",
    )
    return build_figures("calibration", "Calibration", drawings, caption)


@declare_figure()
def _draw_classes_against_readers(report: Report) -> Iterator[Figure]:
    """Yield the sensitivity of the model and of the average reader for each class, by cohort."""
    models = list_leading_models(report)
    sizes = {name: sum(model.cohort.read.classes.get(name, 0) for model in models) for name in report.classes}
    names = sorted((name for name in sizes if sizes[name]), key=lambda name: -sizes[name])

    def get_pair(model: Subject, label: str) -> list[Estimate | None]:
        of_model = model.get_defined("sensitivity", label=label, view=model.read_view)
        return [of_model, model.get_defined("sensitivity", label=label, rater=AVERAGE_READER)]

    shown = names[:_MAX_CLASSES_AGAINST_READERS]
    rows = [ForestRow(name, [get_pair(model, name) for model in models]) for name in shown]
    if not any(of_readers for row in rows for _, of_readers in row.estimates):
        return iter(())
    titles = [qualify_title("Sensitivity", format_cohort(model.cohort.name)) for model in models]
    columns = [ForestColumn(title, span=(0, 1)) for title in titles]
    legend = build_legend([report.title_of_rater(models[0].rater), report.title_of_rater(AVERAGE_READER)])
    which = "each class" if shown == names else f"the {len(shown)} largest classes"
    caption = report.words(f"Sensitivity for {which}, largest first, on the $cases that were read.")
    drawings = draw_forest(build_frame(report, legend=legend), rows, columns)
    return build_figures("reader-classes", "Sensitivity by class", drawings, caption)


class _PanelSource(NamedTuple):
    """A panel that can be drawn at any size."""

    name: str  # by which the results cite it
    draw: Draw
    report: Report

    def draw_at(self, width: float, height: float | None = None) -> Iterator[Figure]:
        return self.draw(replace(self.report, room=Room(width, inf, height), as_panel=True))


class _PanelRow(NamedTuple):
    """One panel, or two side by side. Any that is None is left out."""

    panels: Sequence[_PanelSource | None]
    height: float | None = None  # without it, that of the taller panel
    first_share: float = 0.5  # of the width


@dataclass(frozen=True)
class MainFigure:
    """A figure of the main text, at the width of two columns and of one."""

    wide: Figure
    narrow: Drawing
    letters: Mapping[str, str]  # of each panel, by its name


def _find_panel(name: str, report: Report, *candidates: Draw) -> _PanelSource | None:
    """Return a panel by the first of the functions that has anything to draw."""
    panels = (_PanelSource(name, draw, report) for draw in candidates)
    return next((panel for panel in panels if any(panel.draw_at(_TWO_COLUMNS))), None)


def _draw_row(row: _PanelRow, width: float) -> dict[str, Figure]:
    """Return the figure of each panel of a row, by its name."""
    panels = [panel for panel in row.panels if panel]
    if len(panels) < 2:
        return {panel.name: next(panel.draw_at(width, row.height)) for panel in panels}
    widths = [share * (width - PANEL_GAP) for share in (row.first_share, 1 - row.first_share)]
    sized = list(zip(panels, widths, strict=True))
    height = row.height or max(next(panel.draw_at(inches)).drawing.height for panel, inches in sized)
    return {panel.name: next(panel.draw_at(inches, height)) for panel, inches in sized}


def _draw_rows(rows: Sequence[_PanelRow], width: float) -> tuple[Drawing, dict[str, Figure]]:
    """Return the lettered drawing of the rows, and the figure of each panel by its name."""
    drawn_rows = [_draw_row(row, width) for row in rows if any(row.panels)]
    drawing = arrange_panels([[figure.drawing for figure in row.values()] for row in drawn_rows], width)
    return drawing, {name: figure for row in drawn_rows for name, figure in row.items()}


def _assemble_figure(
    anchor: str, title: str, wide_rows: Sequence[_PanelRow], narrow_rows: Sequence[_PanelRow], closing: str
) -> MainFigure | None:
    """Return the figure, whose legend ends with `closing`, or None if it has no panel."""
    if not any(any(row.panels) for row in wide_rows):
        return None
    wide, _ = _draw_rows(wide_rows, _TWO_COLUMNS)
    narrow, panels = _draw_rows(narrow_rows, _ONE_COLUMN)  # their captions hold for the wide figure too
    letters = dict.fromkeys(panels, "")
    legend = []
    for (name, panel), letter in zip(panels.items(), ascii_uppercase, strict=False):
        if len(panels) > 1:
            letters[name] = letter
            legend.append(f"({letter})")
        if panel.title != title:
            legend.append(f"{panel.title}.")
        legend.append(panel.caption)
    return MainFigure(Figure(anchor, title, wide, join_sentences(*legend, closing)), narrow, letters)


def _choose_first_fitting(versions: Iterator[MainFigure | None]) -> MainFigure | None:
    """Return the first version that fits on a page or, if none does, the last."""
    figure = None
    for figure in filter(None, versions):
        if max(figure.wide.drawing.height, figure.narrow.height) <= _MAX_HEIGHT:
            break
    return figure


def _narrow_to_one_cohort(report: Report, cohorts: Sequence[Cohort]) -> Report:
    """Return the report of the external cohort if there is one, and otherwise of the largest."""
    chosen = max(cohorts, key=lambda cohort: ("external" in cohort.name.lower(), cohort.size.cases))
    return replace(report, cohorts=[chosen])


def choose_positive_class(report: Report) -> str:
    """Return the rarer of two classes, which is usually the one sought, or "" unless there are two."""
    sizes = report.results.size.classes
    return min(reversed(list(sizes)), key=lambda name: sizes[name]) if len(sizes) == 2 else ""


def _draw_model_versions(report: Report, closing: str) -> Iterator[MainFigure | None]:
    """Yield versions of the model's figure, the fullest first. In the last, the classes go unnamed."""
    curves_report = report
    draw_ranking = draw_top_k
    if positive_class := choose_positive_class(report):
        curves_report = replace(report, classes=[positive_class])
        # With readers, the ROC curve stands in their figure.
        has_readers = any(cohort.readers for cohort in report.cohorts)
        draw_ranking = draw_precision_recall_curves if has_readers else draw_roc_curves
    curves = [
        _find_panel("ranking-panel", curves_report, draw_ranking),
        _find_panel("calibration-panel", curves_report, _draw_calibration),
    ]
    one_cohort = _narrow_to_one_cohort(report, report.cohorts)
    matrix = _find_panel("matrix-panel", one_cohort, draw_confusion_matrices)
    bare_matrix = _find_panel("matrix-panel", one_cohort, draw_unlabelled_matrices)
    forest = _find_panel("classes-panel", report, draw_class_forests, draw_by_class_size)
    sizes = _find_panel("classes-panel", report, draw_by_class_size)

    in_full = [_PanelRow([matrix]), _PanelRow([forest])]
    closed_up = [_PanelRow([matrix], _CLOSED_UP), _PanelRow([forest], _CLOSED_UP)]
    by_size = [_PanelRow([matrix], _CLOSED_UP), _PanelRow([sizes], height=1.9)]
    bare = [_PanelRow([bare_matrix], height=3.3), _PanelRow([sizes], height=1.9)]
    layouts = []  # each has the rows of the wide figure and of the narrow
    has_short_names = all(len(name) <= _MAX_NAME_SIDE_BY_SIDE for name in report.classes)
    if has_short_names and len(report.classes) <= _MAX_CLASSES_SIDE_BY_SIDE:
        side_by_side = [_PanelRow([matrix, forest], first_share=_MATRIX_WIDTH_SHARE)]
        layouts += [(side_by_side, in_full), (side_by_side, closed_up)]
    layouts += [(in_full, in_full), (in_full, closed_up), (closed_up, closed_up)]
    layouts += [(by_size, by_size), (by_size, bare), (bare, bare)]
    title = "Performance of the model" if report.all_models else report.words("Performance of the $readers")
    for wide, narrow in layouts:
        wide_rows = [*wide, _PanelRow(curves, height=2.3)]
        narrow_rows = [*narrow, _PanelRow(curves, height=2.0)]
        yield _assemble_figure("model-main", title, wide_rows, narrow_rows, closing)


def _find_roc_panel(report: Report) -> _PanelSource | None:
    """Return the ROC curves of the positive class, or else of the largest classes of the first cohort."""
    sizes = report.cohorts[0].size.classes
    classes = sorted(sizes, key=lambda name: -sizes[name])[:_MAX_ROC_CLASSES]
    if positive_class := choose_positive_class(report):
        classes = [positive_class]
    return _find_panel("roc-panel", replace(report, classes=classes), draw_reader_roc_curves, draw_roc_curves)


def _draw_reader_versions(report: Report, closing: str) -> Iterator[MainFigure | None]:
    """Yield versions of the readers' figure, the fullest first. The last has no ROC curves."""
    if not (cohorts := [cohort for cohort in report.cohorts if cohort.readers]):
        return
    overview = _find_panel("readers-panel", report, draw_against_readers)
    classes = _find_panel("reader-classes-panel", report, _draw_classes_against_readers)
    curves = _find_roc_panel(_narrow_to_one_cohort(report, cohorts))
    title = report.words("The model against the $readers" if report.all_models else "The $readers")
    closing = join_sentences(closing, format_incorporation_caution(report))
    roc_height = 2.8 if len(report.classes) > 2 else 2.4
    for roc, height in product((curves, None), (None, _CLOSED_UP)):
        is_height_fixed = roc and len(report.classes) <= _MAX_CLASSES_AT_FIXED_HEIGHT
        second_row = _PanelRow([classes, roc], roc_height + 0.4 if is_height_fixed else None)
        narrow = [_PanelRow([overview], height), _PanelRow([classes], height), _PanelRow([roc], roc_height)]
        ending = closing
        if roc and len(report.classes) > _MAX_ROC_CLASSES:
            ending = f"The curves are those of the four largest classes. {closing}"
        yield _assemble_figure("readers-main", title, [_PanelRow([overview]), second_row], narrow, ending)


def _draw_single_panel(anchor: str, report: Report, draw: Draw) -> MainFigure | None:
    panel = _PanelSource(anchor, draw, report)
    if not (figure := next(panel.draw_at(_TWO_COLUMNS), None)):
        return None
    rows = [_PanelRow([panel])]
    return _assemble_figure(anchor, figure.title, rows, rows, report.notice)


def draw_main_figures(report: Report) -> list[MainFigure]:
    """Return the flow diagram, and then the figures of the leading model and the readers, or of agreement."""
    main_figures = [_draw_single_panel("flow-main", report, draw_flow_diagram)]
    cohorts = report.test_cohorts[:_MAX_COHORTS]
    if report.results.has_reference:
        closing = join_sentences(
            f"All intervals are {report.level} confidence intervals.",
            f"The first {_MAX_COHORTS} cohorts are shown." if len(report.test_cohorts) > _MAX_COHORTS else "",
            report.notice,
        )
        report = replace(report, cohorts=cohorts, rater=cohorts[0].lead)
        if not cohorts[0].is_reported_as_average:  # its lead is merely the first of the readers
            main_figures.append(_choose_first_fitting(_draw_model_versions(report, closing)))
        main_figures.append(_choose_first_fitting(_draw_reader_versions(report, closing)))
    else:
        report = replace(report, cohorts=cohorts[:1])
        main_figures.append(_draw_single_panel("agreement-main", report, draw_kappa_maps))
    return [figure for figure in main_figures if figure]
