"""The panels of the main text that the appendix has no figure for."""

from collections.abc import Iterator

from clineval.questions.readers.report_subjects import leading_models
from clineval.report.blocks import Figure
from clineval.report.figures.charts import draws, figures, frame, legend_of, titled, whose_frame
from clineval.report.figures.forest import ForestColumn, ForestRow, draw_forest
from clineval.report.figures.looks import GUIDE, LOOKS
from clineval.report.figures.panels import Panel, Trace, draw_panels
from clineval.report.phrases import cohort_title, rater_title
from clineval.report.report import Report, Subject, sentences
from clineval.results.curves import CalibrationCurve
from clineval.results.estimates import Estimate
from clineval.results.keys import AVERAGE_READER

_MOST_CLASSES = 20
_DEPTHS = (1, 2, 3, 5)


def _top(subject: Subject, depth: int) -> Estimate | None:
    if depth > 1:
        return subject.defined(f"top{depth}_accuracy")
    return subject.defined("confident_accuracy", threshold=0.0) or subject.defined("accuracy")


@draws("top_k", "a reference standard and a rater with probabilities or a differential")
def top_k(report: Report) -> Iterator[Figure]:
    subjects = report.subjects[: len(LOOKS)]
    found = {depth: each for depth in _DEPTHS if any(each := [_top(subject, depth) for subject in subjects])}
    if len(found) < 2:
        return iter(())
    rows = [ForestRow(f"Top {depth}", [each]) for depth, each in found.items()]
    abstains = any(each.facts.abstains and each.has_probabilities for each in subjects)
    caption = sentences(
        report.say(
            "how often the reference diagnosis was among the first choices of {whose}.",
            whose=report.whose(subjects),
        ),
        "The ranking counts even where no answer was given." if abstains else "",
    )
    drawings = draw_forest(
        whose_frame(report, subjects), rows, [ForestColumn("Accuracy")], report.style.fraction
    )
    return figures("top-k", "Top-k accuracy", drawings, caption)


def _curve(subject: Subject, label: str) -> CalibrationCurve | None:
    if not (subject.has_probabilities or subject.facts.has_confidence_alone):
        return None
    return subject.curves().calibration.get(label) if label else subject.curves().top_call


@draws()
def calibration(report: Report) -> Iterator[Figure]:
    """The cohorts in one panel: of the top prediction or, if the report draws one class alone, of that."""
    label = report.classes[0] if len(report.classes) == 1 else ""
    curves = {each: curve for each in report.subjects[: len(LOOKS)] if (curve := _curve(each, label))}
    traces = [Trace(GUIDE, [0, 1], [0, 1])]
    for look, curve in zip(LOOKS, curves.values(), strict=False):
        if smooth := curve.smooth:
            traces.append(Trace(look, smooth.x, smooth.y, (smooth.low, smooth.high)))
        grouped = curve.grouped
        traces.append(Trace(look, grouped.x, grouped.y, (grouped.low, grouped.high), points=True))
    if not curves:
        return iter(())
    caption = report.say(
        "observed against predicted probability of {what}, for {whose}: grouped cases and, where they are "
        "enough, a smooth curve. The grey diagonal is ideal.",
        what=label or "the top prediction being right",
        whose=report.whose(list(curves)),
    )
    drawings = draw_panels(
        whose_frame(report, list(curves)), [Panel("", traces)], "Predicted probability", "Observed proportion"
    )
    return figures("calibration", "Calibration", drawings, caption)


@draws()
def classes_against_readers(report: Report) -> Iterator[Figure]:
    models = leading_models(report)
    sizes = {name: sum(each.cohort.read.classes.get(name, 0) for each in models) for name in report.classes}
    names = sorted((name for name in sizes if sizes[name]), key=lambda name: -sizes[name])
    rows = [
        ForestRow(
            name,
            [
                [
                    each.defined("sensitivity", label=name, view=each.beside_readers),
                    each.defined("sensitivity", label=name, rater=AVERAGE_READER),
                ]
                for each in models
            ],
        )
        for name in names[:_MOST_CLASSES]
    ]
    if not (rows and any(pair[1] for row in rows for pair in row.estimates)):
        return iter(())
    columns = [
        ForestColumn(titled("Sensitivity", cohort_title(each.cohort.name)), span=(0, 1)) for each in models
    ]
    legend = legend_of([rater_title(models[0].rater), rater_title(AVERAGE_READER)])
    which = f"the {_MOST_CLASSES} largest classes" if names[_MOST_CLASSES:] else "each class"
    caption = f"Sensitivity for {which}, largest first, on the cases that were read."
    return figures(
        "reader-classes",
        "Sensitivity by class",
        draw_forest(frame(report, legend=legend), rows, columns),
        caption,
    )
