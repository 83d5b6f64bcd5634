"""Report the unanswered cases: how many, of which classes, and how accuracy rises as fewer are answered."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from clineval.report.blocks import Block, Figure, ReportTable
from clineval.report.cells import COUNTED
from clineval.report.descriptions import describe_result
from clineval.report.figures.axes import Axes, add_text, plot_band, set_range
from clineval.report.figures.charts import (
    build_figures,
    build_frame,
    build_subject_frame,
    declare_figure,
    describe_omitted_classes,
    list_drawn_classes,
    select_largest_classes,
    sort_by_size,
    split_series,
)
from clineval.report.figures.forest import ForestColumn, ForestRow, lay_out_forest
from clineval.report.figures.panels import Panel, lay_out_panels
from clineval.report.figures.style import LINES, MARKERS, MUTED, Style
from clineval.report.findings import (
    Priority,
    Statement,
    add_value,
    describe_each_cohort,
    mention_average_run,
)
from clineval.report.phrases import Phrase, format_cohort, name_rater, phrase, pluralize
from clineval.report.report import Report, Subject, add_heading, join_sentences
from clineval.report.tables import Caption, MeasureColumns, RowSource, build_rater_rows, tabulate_across
from clineval.results.estimates import Estimate
from clineval.results.finished import Cohort
from clineval.results.keys import View

NEEDS_NEW_CASES = "A cut-off chosen {where} needs testing on new $cases."

_CURVE: Style = {**LINES[0], "label": "At each cut-off of confidence"}
# The style of each view that is marked as a point beside the curve.
_OPERATING_POINTS: dict[View, Style] = {
    "answered": {**MARKERS[1], "markersize": 4, "label": "As run in this study"},
    "locked": {**MARKERS[2], "markersize": 4.5, "label": "At the locked cut-off"},
}
_CUT_OFFS_TO_LABEL = (0.9, 0.5, 0.99, 0.7, 0.8, 0.6, 0.3, 0.999, 0.96, 0.4, 0.2)  # in order of preference
_OPENING_CUT_OFF = 0.9
_MIN_LABEL_GAP = 0.17  # in the share answered
_MIN_ANSWERED_FOR_AXIS = 10  # the accuracy of fewer cases is noise, and must not stretch the axis


def build_abstention_section(report: Report) -> Iterator[Block]:
    """Yield the section's heading, tables and figures. Where nobody abstained, it has no table."""
    if report.results.has_reference:
        title = "Abstention" if any(map(_list_abstainers, report.cohorts)) else "Accuracy by confidence"
        yield from add_heading(
            title,
            chain(
                _build_overall_table(report),
                _draw_model_curves(report),
                _draw_class_cut_offs(report),
                _build_class_table(report),
            ),
        )


# Tables


def _list_abstainers(cohort: Cohort) -> list[str]:
    """Return the leading raters and then the readers, of those who left some case unanswered."""
    abstaining = {rater.name for rater in cohort.raters if rater.abstains}
    return [name for name in dict.fromkeys([*cohort.leaders, *cohort.readers]) if name in abstaining]


def _build_overall_table(report: Report) -> Iterator[ReportTable]:
    groups = [
        (format_cohort(cohort.name), build_rater_rows(report, cohort, _list_abstainers(cohort)))
        for cohort in report.cohorts
    ]
    measures = [
        MeasureColumns("answer_rate", COUNTED),
        MeasureColumns("accuracy", title=report.words("Accuracy, all $cases")),
        MeasureColumns("accuracy", COUNTED, "Accuracy, answered", keys={"view": "answered"}),
        MeasureColumns("balanced_accuracy", title="Balanced accuracy, answered", keys={"view": "answered"}),
    ]
    title = report.words("Results on all $cases and on answered $cases")
    text = report.words(
        "On all $cases, an abstention counts as an error. Those who answered every $case have no row."
    )
    yield from tabulate_across(report, Caption("abstention", title, text, expects=()), [""], groups, measures)


def _build_class_table(report: Report) -> Iterator[ReportTable]:
    subjects = [subject for subject in report.subjects if subject.rater in _list_abstainers(subject.cohort)]
    rows = []
    for label in report.classes:
        rates = (subject.get("answer_rate", label=label) for subject in subjects)
        if any(rate and rate.estimate < 1 for rate in rates):
            rows.append(RowSource([label], partial(subjects[0].get, label=label)))
    # Each column's keys name its own rater and cohort, in place of the first subject's.
    measures = [MeasureColumns("answer_rate", COUNTED, subject.name, subject.keys) for subject in subjects]
    text = report.say(
        "the share of each class's $cases with an answer, for {whose}. Classes that were always answered are "
        "left out.",
        whose=report.describe_subjects(subjects),
    )
    caption = Caption("class-abstention", "Answer rate by true class", text, expects=("models", "cohorts"))
    yield from tabulate_across(report, caption, ["Class"], [("", rows)], measures)


# The figures


@declare_figure("abstention", "a model with probabilities or a confidence", of_runs="")
def _draw_model_curves(report: Report) -> Iterator[Figure]:
    """Draw the curve of every model, or of the one that a plot asks for."""
    models = [model for model in report.all_models if report.rater in (None, model.rater)]
    return draw_answer_curves(report, report.name_subjects((model.cohort, model.rater) for model in models))


@declare_figure()
def draw_answer_curves(report: Report, subjects: Sequence[Subject]) -> Iterator[Figure]:
    """Draw accuracy against the share answered, with a panel for each subject that has cut-offs."""
    subjects = [subject for subject in subjects if list_cut_off_results(subject)]
    accuracies = [accuracy for subject in subjects for _, accuracy in list_cut_off_results(subject)]
    lowest = _choose_lowest_accuracy(accuracies)
    panels = [
        Panel(
            subject.name or report.title_of_rater(subject.rater),
            partial(_plot_answer_curve, report, subject, lowest),
        )
        for subject in subjects
    ]
    views = {view for subject in subjects for view in _find_operating_points(subject)}
    legend = [
        _CURVE["label"],
        *(style["label"] for view, style in _OPERATING_POINTS.items() if view in views),
    ]
    x_title = report.words("Share of $cases answered")
    charts = lay_out_panels(build_frame(report, legend=legend), panels, x_title, "Accuracy if answered")

    # The panels of one rater in several cohorts are titled by the cohort, so the caption names the rater.
    raters = {subject.rater for subject in subjects}
    needs_rater = len(raters) == 1 and any(subject.name for subject in subjects)
    caption = join_sentences(
        report.say(
            "$a_case is answered if its highest probability{after} reaches a cut-off. Numbers on the curve "
            "are cut-offs, and the band is a pointwise {level} confidence interval.",
            after=_mention_recalibration(report, subjects),
            level=report.level,
        ),
        report.say(NEEDS_NEW_CASES, where="from this figure"),
        report.say("results of {whose}.", whose=report.describe_subjects(subjects)) if needs_rater else "",
        report.warn_of_tuning_cohort([subject.cohort.group for subject in subjects]),
    )
    return build_figures("abstention-curve", "Accuracy against the share answered", charts, caption)


def _mention_recalibration(report: Report, subjects: Sequence[Subject]) -> Phrase:
    """Return an aside on whose curves are of recalibrated probabilities; empty if nobody's are."""
    recalibrated = [subject for subject in subjects if _get_curve_view(subject)]
    if not recalibrated:
        return Phrase("")
    if len(recalibrated) == len(subjects):
        return Phrase(", after recalibration,")
    return phrase(", after recalibration for {whose},", whose=report.describe_subjects(recalibrated))


def _get_curve_view(subject: Subject) -> View:
    """Return the view of the subject's curve. The locked one has a curve only after a recalibration."""
    shares = subject.results.estimates.get_along_thresholds("confident_share", view="locked", **subject.keys)
    return "locked" if shares else ""


def list_cut_off_results(subject: Subject) -> list[tuple[Estimate, Estimate]]:
    """Return the share answered and the accuracy, at each cut-off that leaves any case answered.

    Where the locked cut-off applies to recalibrated probabilities, so do these results.
    """
    estimates, view = subject.results.estimates, _get_curve_view(subject)
    shares = estimates.get_along_thresholds("confident_share", view=view, **subject.keys)
    accuracies = estimates.get_along_thresholds("confident_accuracy", view=view, **subject.keys)
    return [
        (share, accuracy) for share, accuracy in zip(shares, accuracies, strict=False) if accuracy.is_defined
    ]


def _choose_lowest_accuracy(accuracies: Sequence[Estimate]) -> float:
    """Return where the axis starts: at a whole tenth, at least 0.05 under the lowest accuracy."""
    # Not written as >=, which would also drop the means over runs whose denominator is NaN.
    stable = [row.estimate for row in accuracies if not row.denominator < _MIN_ANSWERED_FOR_AXIS]
    start = np.floor(10 * min(stable, default=0) - 0.5) / 10
    return max(0, start)


def _plot_answer_curve(report: Report, subject: Subject, lowest: float, ax: Axes) -> None:
    """Plot one subject's curve, with its operating points, and labels on the cut-offs that have room."""
    set_range(ax.xaxis, report.style)
    set_range(ax.yaxis, report.style, lowest, 1)
    points = {
        accuracy.key.threshold: (share.estimate, accuracy.estimate, accuracy.conf_low, accuracy.conf_high)
        for share, accuracy in list_cut_off_results(subject)
    }
    plot_band(ax, np.transpose(list(points.values())), _CURVE)
    labelled: list[tuple[float, float]] = []
    for cut_off in _CUT_OFFS_TO_LABEL:
        x, y, *_ = points.get(cut_off, (0, 0))
        has_room = all(abs(x - taken) > _MIN_LABEL_GAP for taken, _ in [(0, 0), *labelled])
        if has_room and y > lowest + 0.12 * (1 - lowest):
            labelled.append((x, y))
            text = report.style.format_exact(cut_off)
            add_text(ax, x, y, text, "xy", -0.025, -0.075, ha="right", color=MUTED)
    ax.plot(*np.reshape(labelled, (-1, 2)).T, linestyle="none", **MARKERS[0])
    for view, point in _find_operating_points(subject).items():
        colour = {"color": "C0"} if report.room.is_shared else {}  # which shows whose it is
        ax.plot(*point, linestyle="none", **{**_OPERATING_POINTS[view], **colour})


def _find_operating_points(subject: Subject) -> dict[View, tuple[float, float]]:
    """Return the answer rate and the accuracy of each view that has a point."""
    points = {}
    for view in _OPERATING_POINTS:
        rate = subject.get_defined("answer_rate", view=view)
        accuracy = subject.get_defined("accuracy", view=view)
        if rate and accuracy and (view != "locked" or subject.get("cut_off", view=view)):
            points[view] = (rate.estimate, accuracy.estimate)
    return points


@declare_figure("class_cut_offs", "a reference standard and a model with probabilities or a confidence")
def _draw_class_cut_offs(report: Report) -> Iterator[Figure]:
    """Draw each class's accuracy among the confident, with a column for each cut-off."""
    estimates, metric = report.results.estimates, "confident_sensitivity"
    for subjects in split_series(report.subjects):
        all_labels = list_drawn_classes(report, subjects)
        labels = select_largest_classes(report, all_labels, subjects)
        if not report.results.options.ordered:
            labels = sort_by_size(labels, subjects)
        cut_offs = {
            subject: [row.key.threshold or 0 for row in rows]
            for subject in subjects
            for label in labels
            if (rows := estimates.get_along_thresholds(metric, label=label, **subject.keys))
        }
        if not (subjects := list(cut_offs)):
            continue
        levels = cut_offs[subjects[0]]
        forest_rows = [
            ForestRow(
                label,
                [
                    [subject.get(metric, label=label, threshold=level) for subject in subjects]
                    for level in levels
                ],
            )
            for label in labels
        ]
        titles = [
            f"Accuracy at confidence ≥\N{NO-BREAK SPACE}{report.style.format_exact(level)}"
            if level
            else "Accuracy at any confidence"
            for level in levels
        ]
        caption = join_sentences(
            report.say(
                "accuracy of {whose} in each reference class, with {level} confidence intervals and counts. "
                "Only $cases whose highest probability{before} reaches the cut-off are included.",
                whose=report.describe_subjects(subjects),
                before=Phrase(", before any recalibration," if any(map(_get_curve_view, subjects)) else ""),
                level=report.level,
            ),
            describe_omitted_classes(all_labels, labels, "results.csv has"),
            report.say(NEEDS_NEW_CASES, where="from this figure"),
            report.warn_of_tuning_cohort([subject.cohort.group for subject in subjects]),
        )
        frame = replace(build_subject_frame(report, subjects), notice="")  # whoever abstained
        columns = [ForestColumn(title, span=(0, 1)) for title in titles]
        charts = lay_out_forest(frame, forest_rows, columns, report.style.format_fraction)
        yield from build_figures(
            "class-cut-offs", "Accuracy by class at cut-offs of confidence", charts, caption
        )


# The finding


def describe_abstention(report: Report) -> Iterator[Statement]:
    """Yield the finding on how often each cohort's leading rater gave no answer."""
    sentences = describe_each_cohort(report, _count_unanswered_cases)
    details = describe_each_cohort(report.continued, _describe_answered_cases)
    if not report.all_models:  # a paper on readers is about their average, and not about the lead
        sentences, details = [], sentences + details
    yield Statement("Abstention", Priority.ABSTENTION, sentences, shown_in=("abstention",), details=details)


def _count_unanswered_cases(lead: Subject) -> Phrase | None:
    matrix = lead.results.matrices.get(lead.get_key())
    if matrix is None or not matrix.no_call:
        return None
    claim = phrase("{who} gave no answer" + mention_average_run(lead) + " for", who=name_rater(lead.rater))
    return add_value(
        claim, phrase("{count:mean} of {cases}", count=matrix.no_call, cases=pluralize(matrix.total, "$case"))
    )


def _describe_answered_cases(lead: Subject) -> Phrase | None:
    row = lead.get_defined("accuracy", view="answered")
    claim = Phrase("with unanswered $cases excluded, and not counted as errors, accuracy was")
    return add_value(claim, row) if row and _count_unanswered_cases(lead) else None


def describe_main_results(report: Report) -> list[Phrase]:
    """Return the sentences that open the section if the leading raters answered every case."""
    if describe_each_cohort(report, _count_unanswered_cases):
        return []  # the finding opens it
    opening = f"at a confidence of {report.style.format_exact(_OPENING_CUT_OFF)} or more, "
    tests, cut_off = report.of_tests, _OPENING_CUT_OFF
    shares = describe_result(
        tests, opening + "the answer rate of {who} was", "confident_share", threshold=cut_off
    )
    claim = "accuracy on those $cases was"
    return shares + describe_result(tests.continued, claim, "confident_accuracy", threshold=cut_off)
