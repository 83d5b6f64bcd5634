"""Calibration tables and figures, for the sections on probabilities and on recalibration."""

from collections.abc import Iterator
from dataclasses import replace

from clineval.report.blocks import Figure, Table
from clineval.report.figures.charts import (
    curved_classes,
    draws,
    figures,
    frame,
    titled,
    whose_frame,
    with_cases,
    with_sizes,
    without_curves,
)
from clineval.report.figures.looks import GUIDE, INK, LOOKS, MUTED
from clineval.report.figures.panels import Panel, Trace, draw_panels
from clineval.report.figures.scales import UNIT, Scale
from clineval.report.phrases import rater_title
from clineval.report.report import PATIENTS_NOT_TRAINING, Report, Subject, sentences
from clineval.report.tables import COUNTED, Caption, MeasureColumns, across, class_rows
from clineval.results.curves import CalibrationCurve
from clineval.results.estimates import Estimate
from clineval.results.keys import View
from clineval.results.methods import FEW_CASES

_SMOOTH = replace(LOOKS[0], marker="")
_GROUPED = replace(LOOKS[0], colour=INK, dashes=None, size=2.2)
_LEGEND = [("Smooth curve", _SMOOTH), ("Grouped cases", _GROUPED), ("Ideal", GUIDE)]
_MOST_ZOOMED_PANELS = 4
_OF_RUNS = (
    "{its} smooth curves, bands and O:E are means over runs; points and strips are of all runs' predictions, "
    f"with each patient as one cluster. Intervals hold {PATIENTS_NOT_TRAINING}."
)

MEASURES = (
    MeasureColumns("oe_ratio", COUNTED),
    MeasureColumns("calibration_intercept", title="Intercept"),
    MeasureColumns("calibration_slope", title="Slope"),
    MeasureColumns("ici"),
    MeasureColumns("ici_if_calibrated"),
)


def class_table(report: Report) -> Iterator[Table]:
    subjects = report.with_probabilities
    text = report.say(
        "results of {whose}. The ideal is 1 for O:E and the slope, and 0 for the intercept. An O:E under 1 "
        "or an intercept under 0 means that the class is over-predicted; a slope under 1, that its "
        "probabilities are too extreme.",
        whose=report.whose(subjects),
    )
    caption = Caption("class-calibration", "Calibration by class", text)
    return across(report, caption, ["Class"], class_rows(subjects, with_cases=True), MEASURES)


def _panel(
    report: Report, title: str, curve: CalibrationCurve, ratio: Estimate | None, zoom: bool = False
) -> Panel:
    grouped, smooth = curve.grouped, curve.smooth
    traces = [
        Trace(GUIDE, [0, 1], [0, 1]),
        Trace(_GROUPED, grouped.x, grouped.y, (grouped.low, grouped.high), points=True),
    ]
    if smooth:
        traces.append(Trace(_SMOOTH, smooth.x, smooth.y, (smooth.low, smooth.high)))
    scale = Scale.over(0, curve.close_up.reach, steps=5, is_share=True) if zoom else UNIT
    notes = [(f"O:E {report.style.interval(ratio)}", MUTED)] if ratio else []
    return Panel(title, traces, notes, scale, scale, curve.close_up if zoom else curve.histograms)


def _how_to_read(report: Report, above: str, below: str) -> str:
    return (
        f" Bands and bars are {report.level} confidence intervals; with fewer than {FEW_CASES} patients on "
        "either side, or with complete separation, there is no smooth curve. The strips show the "
        f"probabilities of {above} (upward) and of {below} (downward), each on its own square-root scale. "
        "O:E, observed over expected cases."
    )


@draws(of_runs=_OF_RUNS)
def figures_of(report: Report, subject: Subject, view: View = "", view_name: str = "") -> Iterator[Figure]:
    curves = subject.curves(view).calibration
    names = [name for name in curved_classes(report, [subject]) if name in curves]
    panels = [
        _panel(
            report,
            with_sizes(report, name, [subject]),
            curves[name],
            subject.defined("oe_ratio", label=name, view=view),
            zoom=len(names) <= _MOST_ZOOMED_PANELS,
        )
        for name in names
    ]
    after = f", {view_name}" if view else ""
    caption = report.say(
        "each class against all the others, for {whose}{after}.", whose=subject.described, after=after
    )
    caption += _how_to_read(report, "the class's cases", "the other cases")
    caption = sentences(caption, without_curves(report, [subject]))
    drawings = draw_panels(
        whose_frame(report, [subject], _LEGEND), panels, "Predicted probability", "Observed proportion"
    )
    return figures(
        "calibration", titled(f"Calibration curves {view_name}".strip(), subject.name), drawings, caption
    )


@draws("calibration", "a reference standard and a rater with probabilities", of_runs="")
def class_figures(report: Report) -> Iterator[Figure]:
    for subject in report.with_probabilities:
        yield from figures_of(report, subject)


@draws("top_call", "a reference standard and a rater with probabilities or a confidence", _OF_RUNS)
def top_call_figures(report: Report) -> Iterator[Figure]:
    subjects = report.subjects if report.rater or not report.subjects else report.every_model
    panels = [
        _panel(
            report,
            with_cases(report, each.name or rater_title(each.rater), each.curves().size.cases),
            curve,
            each.get("top_call_oe_ratio"),
        )
        for each in subjects
        if (each.has_probabilities or each.facts.has_confidence_alone) and (curve := each.curves().top_call)
    ]
    caption = (
        "How often the top prediction was right, against the probability given to it. A curve under the "
        "diagonal shows over-confidence." + _how_to_read(report, "right predictions", "wrong ones")
    )
    drawings = draw_panels(
        frame(report, legend=_LEGEND), panels, "Probability of the top prediction", "Share that were right"
    )
    return figures("top-call", "Calibration of the top prediction", drawings, caption)
