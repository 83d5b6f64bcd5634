"""Build the tables and figures of calibration, for the sections on probabilities and on recalibration."""

from collections.abc import Iterator
from dataclasses import replace

from clineval.report.blocks import Figure, ReportTable
from clineval.report.cells import COUNTED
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
from clineval.report.figures.drawing import CURVE_LOOK, GUIDE, INK, LOOKS, MUTED, UNIT, Legend, Scale
from clineval.report.figures.panels import Panel, Trace, draw_panels
from clineval.report.report import PATIENTS_NOT_TRAINING, Report, Subject, join_sentences
from clineval.report.tables import Caption, MeasureColumns, build_class_rows, tabulate_across
from clineval.results.estimates import Estimate
from clineval.results.keys import View
from clineval.results.metrics import FEW_CASES
from clineval.results.summaries import CalibrationCurve

CALIBRATION_COLUMNS = (
    MeasureColumns("oe_ratio", COUNTED),
    MeasureColumns("calibration_intercept", title="Intercept"),
    MeasureColumns("calibration_slope", title="Slope"),
    MeasureColumns("ici"),
    MeasureColumns("ici_if_calibrated"),
)

_GROUPED_LOOK = replace(LOOKS[0], colour=INK, dashes=None, size=2.2)
_MAX_ZOOMED_PANELS = 4
_CURVES_OVER_RUNS = (
    "{its} smooth curves, bands and O:E are means over runs; points and strips are of all runs' predictions, "
    f"with each patient as one cluster. Intervals hold {PATIENTS_NOT_TRAINING}."
)


def build_calibration_table(report: Report) -> Iterator[ReportTable]:
    """Yield the table of each class's O:E, calibration intercept, slope and ICI."""
    subjects = report.subjects_with_probabilities
    text = report.say(
        "results of {whose}. The ideal is 1 for O:E and the slope, and 0 for the intercept. An O:E under 1 "
        "or an intercept under 0 means that the class is over-predicted; a slope under 1, that its "
        "probabilities are too extreme.",
        whose=report.describe_subjects(subjects),
    )
    caption = Caption("class-calibration", "Calibration by class", text)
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
            _build_panel(report, add_class_sizes(report, label, [subject]), curves[label], ratio, zoom)
        )
    pattern = "each class against all the others, for {whose}" + (", {view_name}." if view else ".")
    caption = join_sentences(
        report.say(pattern, whose=subject.description, view_name=view_name),
        _explain_panels(report, "the class's $cases", "the other $cases"),
        describe_missing_curves(report, [subject]),
    )
    figure_frame = build_subject_frame(report, [subject], _build_legend(report))
    drawings = draw_panels(figure_frame, panels, "Predicted probability", "Observed proportion")
    title = qualify_title(f"Calibration curves {view_name}".strip(), subject.name)
    return build_figures("calibration", title, drawings, caption)


@declare_figure(
    "top_call", "a reference standard and a rater with probabilities or a confidence", _CURVES_OVER_RUNS
)
def draw_top_call_calibration(report: Report) -> Iterator[Figure]:
    """Draw the calibration of the top prediction: a panel for every model, or for the rater asked for."""
    subjects = report.all_models if report.subjects and not report.rater else report.subjects
    panels = []
    for subject in subjects:
        has_confidence = subject.has_probabilities or subject.facts.has_confidence_alone
        if has_confidence and (curve := subject.get_curves().top_call):
            title = add_counts(
                report, subject.name or report.title_of_rater(subject.rater), subject.get_curves().size.cases
            )
            panels.append(_build_panel(report, title, curve, subject.get("top_call_oe_ratio")))
    caption = (
        "How often the top prediction was right, against the probability given to it. A curve under the "
        "diagonal shows over-confidence. " + _explain_panels(report, "right predictions", "wrong ones")
    )
    figure_frame = build_frame(report, legend=_build_legend(report))
    drawings = draw_panels(figure_frame, panels, "Probability of the top prediction", "Share that were right")
    return build_figures("top-call", "Calibration of the top prediction", drawings, caption)


def _build_panel(
    report: Report, title: str, curve: CalibrationCurve, ratio: Estimate | None, zoom: bool = False
) -> Panel:
    """Return a curve's panel, with its O:E as a note. With `zoom` the axes end where the probabilities do."""
    grouped, smooth = curve.grouped, curve.smooth
    traces = [
        Trace(GUIDE, [0, 1], [0, 1]),
        Trace(_GROUPED_LOOK, grouped.x, grouped.y, (grouped.low, grouped.high), points=True),
    ]
    if smooth:
        traces.append(Trace(CURVE_LOOK, smooth.x, smooth.y, (smooth.low, smooth.high)))
    scale = Scale.over(0, curve.close_up.upper_limit, steps=5, is_share=True) if zoom else UNIT
    notes = [(f"O:E {report.style.format_interval(ratio)}", MUTED)] if ratio else []
    return Panel(title, traces, notes, scale, scale, curve.close_up if zoom else curve.histograms)


def _build_legend(report: Report) -> Legend:
    return [("Smooth curve", CURVE_LOOK), (report.words("Grouped $cases"), _GROUPED_LOOK), ("Ideal", GUIDE)]


def _explain_panels(report: Report, upward: str, downward: str) -> str:
    """Return a caption's key to the panels. `upward` and `downward` are our words for the two histograms."""
    return report.words(
        f"Bands and bars are {report.level} confidence intervals; with fewer than {FEW_CASES} patients on "
        "either side, or with complete separation, there is no smooth curve. The strips show the "
        f"probabilities of {upward} (upward) and of {downward} (downward), each on its own square-root "
        "scale. O:E, observed over expected cases."
    )
