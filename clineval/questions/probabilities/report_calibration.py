"""Build the tables and figures of calibration, for the sections on probabilities and on recalibration."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from clineval.report.blocks import Figure, ReportTable
from clineval.report.cells import COUNTED
from clineval.report.figures.axes import (
    Axes,
    add_boxes,
    fix_ticks,
    get_ink,
    plot_band,
    plot_points,
    set_range,
)
from clineval.report.figures.charts import (
    add_class_sizes,
    add_counts,
    build_figures,
    build_frame,
    build_subject_frame,
    declare_figure,
    describe_missing_curves,
    qualify_title,
    select_panel_classes,
)
from clineval.report.figures.panels import Panel, lay_out_panels
from clineval.report.figures.style import GUIDE, LINES, MARKERS, MUTED
from clineval.report.report import Report, Subject, join_sentences
from clineval.report.tables import Caption, MeasureColumns, build_class_rows, tabulate_across
from clineval.results.estimates import Estimate
from clineval.results.keys import View
from clineval.results.metrics import FEW_CASES
from clineval.results.summaries import CalibrationCurve, Histograms, Points

CALIBRATION_COLUMNS = (
    MeasureColumns("oe_ratio", COUNTED),
    MeasureColumns("calibration_intercept", title="Intercept"),
    MeasureColumns("calibration_slope", title="Slope"),
    MeasureColumns("ici"),
    MeasureColumns("ici_if_calibrated"),
)

_SMOOTH, _GROUPED, _IDEAL = "Smooth curve", "Grouped $cases", "Ideal"
_STRIP_INCHES = 0.26
_OUTCOMES = ("Correct", "Incorrect")
_CONFIDENCE_BINS = 10
_NEEDS_CONFIDENCE = "a reference standard and a rater with probabilities or a confidence"
_MAX_ZOOMED_PANELS = 4
_CURVES_OVER_RUNS = "{its} curves, bands and O:E are means over runs; points and histograms pool the runs."


def build_calibration_table(report: Report) -> Iterator[ReportTable]:
    """Yield the table of each class's O:E, calibration intercept, slope and ICI."""
    subjects = report.subjects_with_probabilities
    text = report.say(
        "results of {whose}. Ideal values are 1 for O:E and the slope, and 0 for the intercept. An O:E "
        "below 1 means over-prediction. A slope below 1 means that the probabilities are too extreme.",
        whose=report.describe_subjects(subjects),
    )
    caption = Caption("class-calibration", "Calibration by class", text, side_by_side=True)
    return tabulate_across(
        report, caption, ["Class"], build_class_rows(subjects, with_cases=True), CALIBRATION_COLUMNS
    )


@declare_figure("calibration", "a reference standard and a rater with probabilities", of_runs="")
def draw_class_calibration(report: Report) -> Iterator[Figure]:
    """Draw the calibration curves of every subject that has probabilities."""
    for subject in report.subjects_with_probabilities:
        yield from draw_calibration_curves(report, subject)


@declare_figure(of_runs=_CURVES_OVER_RUNS)
def draw_calibration_curves(
    report: Report, subject: Subject, view: View = "", view_name: str = ""
) -> Iterator[Figure]:
    """Draw one subject's calibration, with a panel for each class.

    `view_name` describes any other view than the main one, in words that can end the title.
    """
    curves = subject.get_curves(view).calibration
    labels = [label for label in select_panel_classes(report, [subject]) if label in curves]
    zoom = len(labels) <= _MAX_ZOOMED_PANELS
    panels = []
    for label in labels:
        ratio = subject.get_defined("oe_ratio", label=label, view=view)
        panels.append(
            _build_panel(report, add_class_sizes(report, label, [subject]), curves[label], ratio, zoom, label)
        )
    pattern = "one-vs-rest calibration of {whose}" + (", {view_name}." if view else ".")
    caption = join_sentences(
        report.say(pattern, whose=subject.description, view_name=view_name),
        _explain_panels(report, "the class", "other $cases"),
        describe_missing_curves(report, [subject]),
    )
    figure_frame = build_subject_frame(report, [subject], _build_legend(report))
    charts = lay_out_panels(
        figure_frame,
        panels,
        "Predicted probability",
        "Observed proportion",
        shared="" if zoom else "xy",
        strip=_STRIP_INCHES,
    )
    title = qualify_title(f"Calibration curves {view_name}".strip(), subject.name)
    return build_figures("calibration", title, charts, caption)


def _list_top_call_curves(report: Report) -> Iterator[tuple[Subject, str, CalibrationCurve]]:
    """Yield every model that has a confidence, or the rater asked for, with its panel's title and curve."""
    for subject in report.all_models if report.subjects and not report.rater else report.subjects:
        has_confidence = subject.has_probabilities or subject.facts.has_confidence_alone
        if has_confidence and (curve := subject.get_curves().top_call):
            name = subject.name or report.title_of_rater(subject.rater)
            yield subject, add_counts(report, name, subject.get_curves().size.cases), curve


@declare_figure("confidence", _NEEDS_CONFIDENCE, "{its} counts are of all runs' predictions.")
def draw_confidence_histograms(report: Report) -> Iterator[Figure]:
    """Draw the distribution of confidence among right and among wrong predictions, for every model."""
    shares, notes = {}, {}
    for _, title, curve in _list_top_call_curves(report):
        _, *by_outcome = curve.histograms
        counts = np.reshape(by_outcome, (2, _CONFIDENCE_BINS, -1)).sum(axis=2)
        totals = counts.sum(axis=1)
        shares[title] = counts / np.maximum(totals, 1)[:, None]
        notes[title] = [
            (f"{label}: {report.style.format_count(total)}", style["color"])
            for label, total, style in zip(_OUTCOMES, totals, LINES, strict=False)
        ]
    highest = max((rows.max() for rows in shares.values()), default=1)
    panels = [
        Panel(title, partial(_plot_confidence, report, rows, highest), notes[title])
        for title, rows in shares.items()
    ]
    caption = (
        f"Probability of the top prediction, in {_CONFIDENCE_BINS} equal bins. Each histogram sums to 1, and "
        "its count is above the panel."
    )
    frame = build_frame(report, legend=_OUTCOMES)
    charts = lay_out_panels(frame, panels, "Probability of the top prediction", "Share of the group")
    return build_figures(
        "confidence-histograms", "Confidence of correct and incorrect predictions", charts, caption
    )


def _plot_confidence(report: Report, shares: Points, highest: float, ax: Axes) -> None:
    set_range(ax.xaxis, report.style)
    set_range(ax.yaxis, report.style, 0, highest, steps=5)
    edges = np.repeat(np.linspace(0, 1, _CONFIDENCE_BINS + 1), 2)
    for label, heights, style in zip(_OUTCOMES, shares, LINES, strict=False):
        if heights.any():
            outline = np.r_[0, np.repeat(heights, 2), 0]
            plot_band(ax, (edges, outline, 0, outline), {**style, "label": label})


@declare_figure("top_call", _NEEDS_CONFIDENCE, _CURVES_OVER_RUNS)
def draw_top_call_calibration(report: Report) -> Iterator[Figure]:
    """Draw the calibration of the top prediction: a panel for every model, or for the rater asked for."""
    panels = [
        _build_panel(report, title, curve, subject.get("top_call_oe_ratio"))
        for subject, title, curve in _list_top_call_curves(report)
    ]
    caption = (
        "Observed accuracy against the probability of the top prediction. A curve below the diagonal shows "
        "overconfidence. " + _explain_panels(report, "correct predictions", "errors")
    )
    figure_frame = build_frame(report, legend=_build_legend(report))
    charts = lay_out_panels(
        figure_frame,
        panels,
        "Probability of the top prediction",
        "Proportion correct",
        strip=_STRIP_INCHES,
    )
    return build_figures("top-call", "Calibration of the top prediction", charts, caption)


def _build_panel(
    report: Report,
    title: str,
    curve: CalibrationCurve,
    ratio: Estimate | None,
    zoom: bool = False,
    name: str = "",
) -> Panel:
    """Return a curve's panel, with its O:E as a note. With `zoom` the axes end where the probabilities do."""
    colour = "C0" if report.room.is_shared else MUTED
    notes = [(f"O:E {report.style.format_interval(ratio)}", colour)] if ratio else []
    return Panel(title, partial(_plot_calibration, report, curve, zoom), notes, name)


def _plot_calibration(report: Report, curve: CalibrationCurve, zoom: bool, ax: Axes) -> None:
    histograms = curve.close_up if zoom else curve.histograms
    set_range(ax.xaxis, report.style, 0, histograms.upper_limit)
    set_range(ax.yaxis, report.style, 0, histograms.upper_limit)
    ax.plot([0, 1], [0, 1], label=_IDEAL, **GUIDE)
    if curve.smooth:
        plot_band(ax, curve.smooth, {**LINES[0], "label": _SMOOTH})
    colour = "C0" if report.room.is_shared else get_ink()
    plot_points(ax, curve.grouped, {**MARKERS[0], "color": colour, "label": report.words(_GROUPED)})
    if not report.room.is_shared:  # where the strips of two curves would cover each other
        _plot_strip(ax, histograms)


def _plot_strip(ax: Axes, histograms: Histograms) -> None:
    """Plot the histograms back to back under 0, each scaled to its tallest bar.

    A square root keeps single cases in sight.
    """
    fix_ticks(ax.yaxis)
    (low, high), inches = ax.get_ylim(), ax.bbox.height / ax.figure.dpi
    depth = (high - low) * min(_STRIP_INCHES / max(inches - _STRIP_INCHES, 0.1), 0.35)
    ax.set_ylim(low - depth, high)
    middle, (end, *counts) = low - depth / 2, histograms
    edges = np.linspace(0, end, len(counts[0]) + 1)
    left, right = edges[:-1] + edges[1] / 8, edges[1:] - edges[1] / 8
    for heights, sign, colour in zip(np.sqrt(counts), (1, -1), (get_ink(), "#959595"), strict=True):
        tips = middle + sign * depth * np.maximum(0.06, 0.42 * heights / max(heights.max(), 1))
        filled = heights > 0
        add_boxes(ax, left[filled], middle, right[filled], tips[filled], facecolor=colour)


def _build_legend(report: Report) -> list[str]:
    return [_SMOOTH, report.words(_GROUPED), _IDEAL]


def _explain_panels(report: Report, upward: str, downward: str) -> str:
    """Return a caption's key to the panels. `upward` and `downward` are our words for the two histograms."""
    return report.words(
        f"Bands and bars are {report.level} confidence intervals. A smooth curve needs {FEW_CASES} patients "
        f"with each outcome, and no complete separation. Histograms show {upward} (upward) and {downward} "
        "(downward), each on a square-root scale. O:E, observed-to-expected ratio."
    )
