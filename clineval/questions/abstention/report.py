"""Report the unanswered cases: how many, of which classes, and how accuracy rises as fewer are answered."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from clineval.report.blocks import Block, Figure, ReportTable
from clineval.report.cells import COUNTED
from clineval.report.figures.charts import build_figures, build_frame, declare_figure
from clineval.report.figures.drawing import CURVE_LOOK, LOOKS, Scale
from clineval.report.figures.panels import Panel, Trace, draw_panels
from clineval.report.findings import (
    Priority,
    Statement,
    add_evidence,
    describe_each_cohort,
    mention_average_run,
)
from clineval.report.phrases import Phrase, format_cohort, name_rater, phrase
from clineval.report.report import Report, Subject, add_heading, join_sentences
from clineval.report.tables import Caption, MeasureColumns, RowSource, build_rater_rows, tabulate_across
from clineval.results.estimates import Estimate
from clineval.results.finished import Cohort
from clineval.results.keys import View

NEEDS_NEW_CASES = "A cut-off chosen {where} needs testing on new $cases."

_CUT_OFF_LOOK = replace(LOOKS[0], dashes=None, size=2.2)
# The legend entry of each view that is marked as a point beside the curve.
_OPERATING_POINTS = {
    "answered": ("As run in this study", replace(LOOKS[1], dashes=None, size=3.5)),
    "locked": ("At the locked cut-off", replace(LOOKS[2], dashes=None, size=4.5)),
}
_CUT_OFFS_TO_LABEL = (0.9, 0.5, 0.99, 0.7, 0.8, 0.6, 0.3, 0.999, 0.96, 0.4, 0.2)  # in order of preference
_MIN_LABEL_GAP = 0.17  # in the share answered
_MIN_ANSWERED_FOR_AXIS = 10  # the accuracy of fewer cases is noise, and must not stretch the axis


def build_abstention_section(report: Report) -> Iterator[Block]:
    """Yield the section's heading, tables and figure. Where nobody abstained, it has the figure alone."""
    if report.results.has_reference:
        title = "Abstention" if any(map(_list_abstainers, report.cohorts)) else "Accuracy by confidence"
        yield from add_heading(
            title, chain(_build_overall_table(report), _draw_model_curves(report), _build_class_table(report))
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
    title = report.words("Results over all $cases and among the answered")
    text = report.words(
        "Over all $cases, an abstention counts as wrong. Results among the answered leave out the $cases "
        "that were not answered. Those who answered every $case have no row."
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


# The figure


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
    scale = _choose_accuracy_scale(accuracies)
    panels = [_build_panel(report, subject, scale) for subject in subjects]

    looks = [trace.look for panel in panels for trace in panel.traces]
    legend = [("At each cut-off of confidence", CURVE_LOOK)]
    legend += [(title, look) for title, look in _OPERATING_POINTS.values() if look in looks]
    x_title = report.words("Share of $cases answered")
    drawings = draw_panels(build_frame(report, legend=legend), panels, x_title, "Accuracy if answered")

    # The panels of one rater in several cohorts are titled by the cohort, so the caption names the rater.
    raters = {subject.rater for subject in subjects}
    needs_rater = len(raters) == 1 and any(subject.name for subject in subjects)
    caption = join_sentences(
        report.say(
            "accuracy of the top prediction among the $cases whose highest probability{after} reaches a "
            "cut-off, against the share of $cases that do. Numbers on the curve are cut-offs. The band is a "
            "pointwise {level} confidence interval.",
            after=_mention_recalibration(report, subjects),
            level=report.level,
        ),
        report.say(NEEDS_NEW_CASES, where="from this figure"),
        report.say("results of {whose}.", whose=report.describe_subjects(subjects)) if needs_rater else "",
        report.warn_of_tuning_cohort([subject.cohort.group for subject in subjects]),
    )
    return build_figures("abstention-curve", "Accuracy against the share answered", drawings, caption)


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


def _choose_accuracy_scale(accuracies: Sequence[Estimate]) -> Scale:
    """Return an axis that starts at a whole tenth, at least 0.05 under the lowest accuracy."""
    # Not written as >=, which would also drop the means over runs whose denominator is NaN.
    stable = [row.estimate for row in accuracies if not row.denominator < _MIN_ANSWERED_FOR_AXIS]
    start = np.floor(10 * min(stable, default=0) - 0.5) / 10
    return Scale.over(max(0, start), 1, steps=5, is_share=True)


def _build_panel(report: Report, subject: Subject, scale: Scale) -> Panel:
    """Return one subject's curve, with labels on the cut-offs that have room and its operating points."""
    points = {
        accuracy.key.threshold: (share.estimate, accuracy.estimate, accuracy.conf_low, accuracy.conf_high)
        for share, accuracy in list_cut_off_results(subject)
    }
    labels: list[tuple[float, float, str]] = []
    for cut_off in _CUT_OFFS_TO_LABEL:
        if cut_off in points:
            x, y, _, _ = points[cut_off]
            has_room = x > _MIN_LABEL_GAP and all(abs(x - taken) > _MIN_LABEL_GAP for taken, _, _ in labels)
            if has_room and y > scale.low:
                labels.append((x, y, report.style.format_exact(cut_off)))
    shares, accuracies, low, high = np.transpose(list(points.values()))
    traces = [
        Trace(CURVE_LOOK, shares, accuracies, (low, high)),
        Trace(_CUT_OFF_LOOK, [x for x, _, _ in labels], [y for _, y, _ in labels], points=True),
        *_trace_operating_points(subject),
    ]
    return Panel(subject.name or report.title_of_rater(subject.rater), traces, y=scale, labels=labels)


def _trace_operating_points(subject: Subject) -> Iterator[Trace]:
    for view, (_, look) in _OPERATING_POINTS.items():
        rate = subject.get_defined("answer_rate", view=view)
        accuracy = subject.get_defined("accuracy", view=view)
        if rate and accuracy and (view != "locked" or subject.get("cut_off", view=view)):
            yield Trace(look, [rate.estimate], [accuracy.estimate], points=True)


# The finding


def describe_abstention(report: Report) -> Iterator[Statement]:
    """Yield the finding on how often each cohort's leading rater gave no answer."""
    phrases = describe_each_cohort(report, _describe_unanswered_cases)
    yield Statement("Abstention", Priority.ABSTENTION, phrases, shown_in=("abstention",))


def _describe_unanswered_cases(lead: Subject) -> Phrase | None:
    matrix = lead.results.matrices.get(lead.get_key())
    if matrix is None or not matrix.no_call:
        return None
    overall = lead.get_defined("accuracy")
    answered = lead.get_defined("accuracy", view="answered")
    pattern = "{count:mean} of {total:mean}" + mention_average_run(lead)
    if overall and answered:
        pattern += ", with an accuracy of {overall:value} on all $cases and {answered} on those answered"
    claim = phrase("{who} left some $cases unanswered, which count as wrong", who=name_rater(lead.rater))
    evidence = phrase(
        pattern, count=matrix.no_call, total=matrix.total, overall=overall or "", answered=answered or ""
    )
    return add_evidence(claim, evidence)
