"""Draw the ROC and precision-recall curves."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import isclose

import numpy as np

from clineval.report.blocks import Figure
from clineval.report.figures import roc
from clineval.report.figures.axes import Axes, get_font_size, plot_once, set_range
from clineval.report.figures.charts import (
    add_class_sizes,
    build_figures,
    build_subject_frame,
    declare_figure,
    describe_missing_curves,
    has_curve,
    label_subject,
    select_panel_classes,
    split_series,
)
from clineval.report.figures.panels import Panel, lay_out_panels
from clineval.report.figures.style import HOLLOW, LINES, MARKER_GLYPHS, MARKERS, Style
from clineval.report.phrases import describe_range
from clineval.report.report import Report, Subject, join_sentences

_NEEDS_SCORES = "a reference standard and a rater with probabilities or scores"
_AREA_ABBREVIATIONS = {"auroc": "AUC", "average_precision": "AP"}
_CURVES_OVER_RUNS = "{its} curves are vertical averages of its runs, so each area is a mean over runs."


@declare_figure("roc", _NEEDS_SCORES, _CURVES_OVER_RUNS)
def draw_roc_curves(report: Report) -> Iterator[Figure]:
    """Draw each class's ROC curves, with a point for each reader beside the leading model's curve."""
    for subjects in split_series(report.subjects_with_scores):
        caption = _describe_panels(report, subjects, "the area under the curve (AUC)")
        sizes = [subject.get_curves().size.cases for subject in subjects]
        reader_sizes = [
            reader.get_curves().size.cases
            for subject in subjects
            for reader in _list_readers(report, subject)
        ]
        legend = []
        if reader_sizes:
            legend = [report.words("Each $reader")]
            pattern = " Open symbols are the $readers"
            if not report.as_panel or set(reader_sizes) != set(sizes):
                pattern += ", on their own {read} $cases; the model had {total}"
            caption += report.say(
                pattern + ".", read=describe_range(reader_sizes), total=describe_range(sizes)
            )
        curves_by_class = (
            [subject.get_curves().roc[label] for subject in _select_with_curve(subjects, label).values()]
            for label in select_panel_classes(report, subjects)
        )
        linear_width = roc.choose_linear_width(curves_by_class, max(sizes), report.room)
        caption = join_sentences(
            caption, roc.describe_roc_axes(linear_width), describe_missing_curves(report, subjects)
        )
        panels = _build_panels(report, subjects, "auroc", partial(_plot_roc, report, subjects, linear_width))
        charts = lay_out_panels(
            build_subject_frame(report, subjects, legend),
            panels,
            **roc.get_roc_labelling(linear_width, report.room),
        )
        yield from build_figures("roc", "Receiver operating characteristic curves", charts, caption)


@declare_figure("precision_recall", _NEEDS_SCORES, _CURVES_OVER_RUNS)
def draw_precision_recall_curves(report: Report) -> Iterator[Figure]:
    """Draw each class's precision-recall curves, each with a line at the prevalence."""
    for subjects in split_series(report.subjects_with_scores):
        caption = join_sentences(
            _describe_panels(report, subjects, "the average precision (AP)"),
            "The horizontal line is the prevalence.",
            describe_missing_curves(report, subjects),
        )
        plot = partial(_plot_precision_recall, report, subjects)
        panels = _build_panels(report, subjects, "average_precision", plot)
        axis_titles = ("Sensitivity (recall)", "Positive predictive value (precision)")
        charts = lay_out_panels(build_subject_frame(report, subjects), panels, *axis_titles)
        yield from build_figures("precision-recall", "Precision–recall curves", charts, caption)


def _describe_panels(report: Report, subjects: Sequence[Subject], area: str) -> str:
    """Return the opening of a caption. `area` names the number that is printed above each curve."""
    pattern = "one-vs-rest curves" if len(report.classes) > 1 else "curves of {label}"
    interval = "" if report.as_panel else ", with its {level} confidence interval"
    return report.say(
        pattern + " for {whose}. Each panel gives the number of $cases and {area}" + interval + ".",
        label=report.classes[0],
        whose=report.describe_subjects(subjects),
        area=area,
        level=report.level,
    )


def _select_with_curve(subjects: Sequence[Subject], label: str) -> dict[int, Subject]:
    """Return the subjects who have a curve for a class, by the number of their series."""
    return {
        number: subject
        for number, subject in enumerate(subjects)
        if label in subject.get_curves().roc and has_curve(subject, label)
    }


def _build_panels(
    report: Report, subjects: Sequence[Subject], metric: str, plot: Callable[[str, Axes], None]
) -> list[Panel]:
    """Return a panel for each class that has a curve, with the subjects' values of the metric as notes."""
    panels = []
    for label in select_panel_classes(report, subjects):
        notes = []
        for subject, style, glyph in zip(subjects, LINES, MARKER_GLYPHS, strict=False):
            area = subject.get(metric, label=label)
            if metric == "auroc" and report.as_panel and label == report.positive_class:
                # With two classes the main text gives the macro AUROC, whose interval differs a little.
                macro = subject.get("macro_auroc")
                area = macro if macro and area and isclose(macro.estimate, area.estimate) else area
            if area:
                prefix = (f"{glyph} " if len(subjects) > 1 else "") + _AREA_ABBREVIATIONS[metric]
                notes.append((f"{prefix} {report.style.format_interval(area)}", style["color"]))
        if _select_with_curve(subjects, label):
            panels.append(Panel(add_class_sizes(report, label, subjects), partial(plot, label), notes, label))
    return panels


def _get_curve_style(report: Report, subjects: Sequence[Subject], number: int) -> Style:
    """Return the style of a subject's curve. Among several, its legend shows the marker of its notes."""
    marker = {**MARKERS[number], "markevery": []} if len(subjects) > 1 else {}
    return {**LINES[number], **marker, "label": label_subject(report, subjects[number], subjects)}


def _list_readers(report: Report, subject: Subject) -> list[Subject]:
    """Return the readers who make calls, if the subject leads its cohort or was asked for."""
    if subject.rater not in (subject.cohort.lead, report.rater):
        return []
    readers = [replace(subject, rater=name) for name in subject.cohort.readers]
    return [reader for reader in readers if reader.facts.makes_calls]


def _plot_roc(report: Report, subjects: Sequence[Subject], linear_width: float, label: str, ax: Axes) -> None:
    roc.set_roc_axes(ax, report.style, linear_width, report.room)
    for number, subject in _select_with_curve(subjects, label).items():
        roc.plot_roc_curve(ax, subject.get_curves().roc[label], _get_curve_style(report, subjects, number))
        by_reader = [reader.get_curves().roc_points for reader in _list_readers(report, subject)]
        if points := [by_class[label] for by_class in by_reader if label in by_class]:
            style = {**MARKERS[number], **HOLLOW, "markersize": get_font_size(3.5), "zorder": 3}
            plot_once(ax, *np.hstack(points), linestyle="none", label=report.words("Each $reader"), **style)


def _plot_precision_recall(report: Report, subjects: Sequence[Subject], label: str, ax: Axes) -> None:
    set_range(ax.xaxis, report.style)
    set_range(ax.yaxis, report.style)
    for number, subject in _select_with_curve(subjects, label).items():
        curves = subject.get_curves()
        ax.plot([0, 1], [curves.prevalence[label]] * 2, linewidth=0.4, **LINES[number])
        ax.plot(*curves.precision_recall[label], **_get_curve_style(report, subjects, number))
