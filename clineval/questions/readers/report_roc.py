"""Draw the ROC curves of readers who gave ratings or probabilities."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from clineval.questions.readers.report_findings import list_panels
from clineval.report.blocks import Figure
from clineval.report.figures import roc
from clineval.report.figures.axes import Axes
from clineval.report.figures.charts import (
    add_counts,
    build_figures,
    build_frame,
    declare_figure,
    has_curve,
    qualify_title,
)
from clineval.report.figures.panels import Panel, lay_out_panels
from clineval.report.figures.style import LINES, Style
from clineval.report.report import Report, Subject, join_sentences
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER

_EACH_READER: Style = {"color": "#A8A8A8", "linewidth": 0.4}


@declare_figure("reader_roc", "a reference standard and readers with ratings or probabilities")
def draw_reader_roc_curves(report: Report) -> Iterator[Figure]:
    """Yield, for each cohort whose readers gave ratings or probabilities, their ROC curves class by class."""
    for average in list_panels(report):
        if not _select_with_roc(average, [AVERAGE_READER]):
            continue
        subjects = _select_with_roc(average, [*average.cohort.models[:1], AVERAGE_READER, AVERAGE_AIDED])
        curves = average.get_curves()
        labels = [label for label in report.classes if label in curves.roc and has_curve(average, label)]
        each_reader = report.words(f"Each {report.unaided_prefix}$reader")
        legend = [*(report.title_of_rater(subject.rater) for subject in subjects), each_reader]
        readers = _select_with_roc(average, average.cohort.readers)
        styles = {reader: {**_EACH_READER, "label": each_reader} for reader in readers}
        for subject, style, title in zip(subjects, LINES, legend, strict=False):
            styles[subject] = {**style, "label": title}
        linear_width = roc.choose_linear_width(
            (
                [curve for subject in styles if (curve := subject.get_curves().roc.get(label))]
                for label in labels
            ),
            curves.size.cases,
            report.room,
        )
        panels = [
            Panel(
                add_counts(report, label, curves.size.classes[label]),
                partial(_plot_roc_curves, report, styles, label, linear_width),
                [
                    (report.style.format_interval(row), styles[subject]["color"])
                    for subject in subjects
                    if (row := subject.get_defined("auroc", label=label))
                ],
                label,
            )
            for label in labels
        ]
        text = (
            "One-vs-rest curves. The $readers' curves are averaged vertically. Each panel gives the number "
            f"of $cases rated, and the areas in the order of the key, with {report.level} confidence "
            "intervals."
        )
        if report.get_subject(average.cohort).read_view:
            text += " The model's curve is on all of its $cases."
        lone = "No curve is drawn through a single $case." if 1 in curves.size.classes.values() else ""
        caption = join_sentences(report.words(text), roc.describe_roc_axes(linear_width), report.words(lone))
        charts = lay_out_panels(
            build_frame(report, average.name, legend),
            panels,
            **roc.get_roc_labelling(linear_width, report.room),
        )
        title = qualify_title(report.words("ROC curves of the $readers"), average.name)
        yield from build_figures("reader-roc", title, charts, caption)


def _select_with_roc(average: Subject, raters: list[str]) -> list[Subject]:
    """Return those of these raters, in the average reader's cohort, who have ROC curves."""
    subjects = [replace(average, rater=rater) for rater in raters]
    return [
        subject
        for subject in subjects
        if subject.get_key() in average.results.curves and subject.get_curves().roc
    ]


def _plot_roc_curves(
    report: Report, styles: Mapping[Subject, Style], label: str, linear_width: float, ax: Axes
) -> None:
    roc.set_roc_axes(ax, report.style, linear_width, report.room)
    for subject, style in styles.items():
        if curve := subject.get_curves().roc.get(label):
            roc.plot_roc_curve(ax, curve, style)
