"""Calibration tables and figures, for the sections on probabilities and on recalibration."""

from collections.abc import Iterator
from dataclasses import replace

from clineval.analyses.curves import CalibrationCurve, calibration_curves, top_call_curve
from clineval.analyses.estimates import Estimate
from clineval.analyses.findings.phrases import rater_title
from clineval.document.blocks import Figure, Table
from clineval.document.charts import drawn_classes, figures, frame, printed, titled, whose_frame, with_sizes
from clineval.document.figures.panels import Panel, Trace, draw_panels
from clineval.document.figures.sheet import GUIDE, INK, LOOKS, MUTED, UNIT, Scale
from clineval.document.report import Report, subjects_of
from clineval.document.tables import COUNTED, Field, Heads, across, class_lines
from clineval.measures.sample import FEW_CASES

_SMOOTH = replace(LOOKS[0], marker="")
_GROUPED = replace(LOOKS[0], colour=INK, dashes="none", size=2.2)
_KEY = [("Smooth curve", _SMOOTH), ("Grouped cases", _GROUPED), ("Ideal", GUIDE)]
_MOST_ZOOMED_PANELS = 4


def class_table(report: Report) -> Iterator[Table]:
    subjects = report.with_probabilities
    caption = report.say(
        "results of {whose}. The ideal is 1 for O:E and the slope, and 0 for the intercept. An O:E under 1 "
        "or an intercept under 0 means that the class is over-predicted; a slope under 1, that its "
        "probabilities are too extreme.",
        whose=report.whose(subjects),
    )
    fields = [
        Field("oe_ratio", COUNTED),
        Field("calibration_intercept", title="Intercept"),
        Field("calibration_slope", title="Slope"),
        Field("ici"),
        Field("ici_if_calibrated"),
    ]
    heads = Heads("class-calibration", "Calibration by class", caption)
    return across(report, heads, ["Class"], class_lines(subjects, with_cases=True), fields)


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
    highest = max(curve.with_outcome.max(initial=0), curve.without_outcome.max(initial=0), grouped.y.max())
    reach = next((each for each in (0.02, 0.05, 0.1, 0.2, 0.5) if zoom and highest <= each), 1)
    scale = Scale.over(0, reach, steps=5) if zoom else UNIT
    notes = [(f"O:E {printed(report, ratio)}", MUTED)] if ratio else []
    return Panel(title, traces, notes, scale, scale, (curve.with_outcome, curve.without_outcome))


def _how_to_read(above: str, below: str) -> str:
    return (
        " Bands and bars are {level} confidence intervals; with fewer than {few} patients on either side "
        "there is "
        f"no smooth curve. The strips show the probabilities of {above} (upward) and of {below} (downward), "
        "each on its own square-root scale. O:E, observed over expected cases."
    )


def class_figures(report: Report, view: str = "", view_name: str = "") -> Iterator[Figure]:
    for subject in report.with_probabilities:
        sample = subject.sample("probabilities", view)
        assert sample is not None
        curves = {
            sample.cases.classes[index]: curve
            for index, curve in calibration_curves(sample, report.results.options.level).items()
        }
        names = [name for name in drawn_classes(report, [subject]) if name in curves]
        panels = [
            _panel(
                report,
                with_sizes(report, name, [subject]),
                curves[name],
                subject.get("oe_ratio", label=name, view=view),
                zoom=len(names) <= _MOST_ZOOMED_PANELS,
            )
            for name in names
        ]
        caption = report.say(
            "each class against all the others, for {whose}"
            + f", {view_name}" * bool(view)
            + "."
            + _how_to_read("the class's cases", "the other cases"),
            whose=subject.described,
            level=report.level,
            few=FEW_CASES,
        )
        drawings = draw_panels(
            whose_frame(report, [subject], _KEY), panels, "Predicted probability", "Observed share"
        )
        title = titled(f"Calibration curves {view_name}".strip(), subject.name)
        yield from figures("calibration", title, drawings, caption)


def top_call_figures(report: Report) -> Iterator[Figure]:
    every = [(cohort, name) for cohort in report.cohorts for name in cohort.models]
    subjects = report.subjects if report.rater or not report.subjects else subjects_of(every)
    panels = [
        _panel(
            report,
            f"{each.name or rater_title(each.rater)} "
            f"(n\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{report.style.count(len(sample))})",
            top_call_curve(sample, report.results.options.level),
            each.get("top_call_oe_ratio"),
        )
        for each in subjects
        if (sample := each.sample("probabilities"))
    ]
    caption = report.say(
        "how often the top call was right, against the probability given to it. A curve under the diagonal "
        "shows "
        "over-confidence." + _how_to_read("right calls", "wrong calls"),
        level=report.level,
        few=FEW_CASES,
    )
    drawings = draw_panels(
        frame(report, key=_KEY), panels, "Probability of the top call", "Share of top calls right"
    )
    return figures("top-call", "Calibration of the top call", drawings, caption)
