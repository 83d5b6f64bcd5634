"""The panels that only the main text has."""

from collections.abc import Iterator
from functools import partial

from clineval.questions.readers.report_findings import list_leading_models
from clineval.report.blocks import Figure
from clineval.report.figures.axes import Axes, plot_band, plot_points, set_range
from clineval.report.figures.charts import (
    build_figures,
    build_frame,
    build_subject_frame,
    declare_figure,
    qualify_title,
)
from clineval.report.figures.forest import ForestColumn, ForestRow, lay_out_forest
from clineval.report.figures.panels import Panel, lay_out_panels
from clineval.report.figures.style import GUIDE, LINES, MARKERS, MAX_SERIES
from clineval.report.phrases import format_cohort
from clineval.report.report import Report, Subject
from clineval.results.estimates import Estimate
from clineval.results.keys import AVERAGE_READER
from clineval.results.summaries import CalibrationCurve

_TOP_K = (1, 2, 3, 5)


def _get_top_k_accuracy(subject: Subject, k: int) -> Estimate | None:
    if k > 1:
        return subject.get_defined(f"top{k}_accuracy")
    return subject.get_defined("confident_accuracy", threshold=0.0) or subject.get_defined("accuracy")


@declare_figure("top_k", "a reference standard and a rater with probabilities or a differential")
def draw_top_k(report: Report) -> Iterator[Figure]:
    """Yield a forest plot of top-k accuracy, if it is known for two values of k or more."""
    subjects = report.subjects[:MAX_SERIES]
    rows = []
    for k in _TOP_K:
        estimates = [_get_top_k_accuracy(subject, k) for subject in subjects]
        if any(estimates):
            rows.append(ForestRow(f"Top {k}", [estimates]))
    if len(rows) < 2:
        return iter(())
    pattern = "how often the reference diagnosis was among the first k predictions of {whose}."
    caption = report.say(pattern, whose=report.describe_subjects(subjects))
    if any(subject.facts.abstains and subject.has_probabilities for subject in subjects):
        caption += report.words(" Unanswered $cases are ranked too.")
    columns = [ForestColumn("Accuracy")]
    charts = lay_out_forest(
        build_subject_frame(report, subjects), rows, columns, report.style.format_fraction
    )
    return build_figures("top-k", "Top-k accuracy", charts, caption)


@declare_figure()
def draw_joint_calibration(report: Report) -> Iterator[Figure]:
    """Yield all cohorts in one panel: of the top prediction or, if the report draws one class, of that."""
    label = report.classes[0] if len(report.classes) == 1 else ""
    curves = {}
    for subject in report.subjects[:MAX_SERIES]:
        if subject.has_probabilities or subject.facts.has_confidence_alone:
            all_curves = subject.get_curves()
            if curve := all_curves.calibration.get(label) if label else all_curves.top_call:
                curves[subject] = curve
    subjects = list(curves)
    if not subjects:
        return iter(())
    caption = report.say(
        "observed against predicted probability of {what}, for {whose}. Points are groups of $cases, and the "
        "grey diagonal is ideal.",
        what=label or "a correct prediction",
        whose=report.describe_subjects(subjects),
    )
    charts = lay_out_panels(
        build_subject_frame(report, subjects),
        [Panel("", partial(_plot_joint_calibration, report, curves))],
        "Predicted probability",
        "Observed proportion",
    )
    return build_figures("calibration", "Calibration", charts, caption)


def _plot_joint_calibration(report: Report, curves: dict[Subject, CalibrationCurve], ax: Axes) -> None:
    set_range(ax.xaxis, report.style)
    set_range(ax.yaxis, report.style)
    ax.plot([0, 1], [0, 1], **GUIDE)
    for (subject, curve), line, marker in zip(curves.items(), LINES, MARKERS, strict=False):
        if curve.smooth:
            plot_band(ax, curve.smooth, line)
        plot_points(ax, curve.grouped, {**marker, "label": subject.name})


@declare_figure()
def draw_classes_against_readers(report: Report, most: int) -> Iterator[Figure]:
    """Yield the sensitivity of the model and of the average reader for the `most` largest classes."""
    models = list_leading_models(report)
    sizes = {name: sum(model.cohort.read.classes.get(name, 0) for model in models) for name in report.classes}
    names = sorted((name for name in sizes if sizes[name]), key=lambda name: -sizes[name])

    def get_pair(model: Subject, label: str) -> list[Estimate | None]:
        of_model = model.get_defined("sensitivity", label=label, view=model.read_view)
        return [of_model, model.get_defined("sensitivity", label=label, rater=AVERAGE_READER)]

    shown = names[:most]
    rows = [ForestRow(name, [get_pair(model, name) for model in models]) for name in shown]
    if not any(of_readers for row in rows for _, of_readers in row.estimates):
        return iter(())
    titles = [qualify_title("Sensitivity", format_cohort(model.cohort.name)) for model in models]
    columns = [ForestColumn(title, span=(0, 1)) for title in titles]
    legend = [report.title_of_rater(models[0].rater), report.title_of_rater(AVERAGE_READER)]
    which = "Largest class first" if shown == names else f"The {len(shown)} largest classes"
    caption = report.words(f"{which}, on the $cases that were read.")
    charts = lay_out_forest(build_frame(report, legend=legend), rows, columns)
    return build_figures("reader-classes", "Sensitivity by class", charts, caption)
