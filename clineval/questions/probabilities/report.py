"""Report how good the probabilities or scores are: proper scores, discrimination, and the methods text.

The tables and figures of calibration are in `report_calibration.py`, and the other curves in
`report_curves.py`.
"""

from collections.abc import Iterator, Sequence

from clineval.questions.probabilities.report_calibration import (
    CALIBRATION_COLUMNS,
    build_calibration_table,
    draw_class_calibration,
    draw_confidence_histograms,
    draw_top_call_calibration,
)
from clineval.questions.probabilities.report_curves import draw_precision_recall_curves, draw_roc_curves
from clineval.report.blocks import Block, ReportTable
from clineval.report.cells import COUNTED
from clineval.report.references import VAN_CALSTER_2016, Citations
from clineval.report.report import Report, Subject, add_heading
from clineval.report.tables import Caption, MeasureColumns, build_class_rows, tabulate_across, tabulate_down
from clineval.results.metrics import CLIP, FEW_CASES, Method

AUSTIN_2019 = (
    "Austin PC, Steyerberg EW. The Integrated Calibration Index (ICI) and related metrics for quantifying"
    " the calibration of logistic regression models. Stat Med 2019;38:4051–65."
)
GOORBERGH_2022 = (
    "van den Goorbergh R, van Smeden M, Timmerman D, Van Calster B. The harm of class imbalance "
    "corrections for risk prediction models: illustration and simulation using logistic regression. J Am "
    "Med Inform Assoc 2022;29:1525–34."
)
HAND_2001 = (
    "Hand DJ, Till RJ. A simple generalisation of the area under the ROC curve for multiple class "
    "classification problems. Mach Learn 2001;45:171–86."
)


def build_probabilities_section(report: Report) -> Iterator[Block]:
    """Yield the section's heading, tables and figures, for the raters who give scores or a confidence."""
    subjects = [
        subject
        for subject in report.subjects
        if subject in report.subjects_with_scores or subject.facts.has_confidence_alone
    ]
    if subjects:
        yield from add_heading(name_model_outputs(subjects), _build_exhibits(report, subjects))


def _build_exhibits(report: Report, subjects: Sequence[Subject]) -> Iterator[Block]:
    if not report.on_console:  # which has these in caret's layout
        yield from _build_overall_table(report, subjects)
    yield from draw_roc_curves(report)
    yield from _build_discrimination_table(report)
    yield from draw_precision_recall_curves(report)
    yield from draw_class_calibration(report)
    yield from build_calibration_table(report)
    yield from draw_top_call_calibration(report)
    yield from draw_confidence_histograms(report)


def name_model_outputs(subjects: Sequence[Subject]) -> str:
    """Return a title for what these raters give: probabilities, raw scores, or both."""
    are_raw = [subject.facts.has_raw_scores for subject in subjects]
    if not any(are_raw):
        return "Probabilities"
    return "Scores" if all(are_raw) else "Probabilities and scores"


# Tables


def _build_overall_table(report: Report, subjects: Sequence[Subject]) -> Iterator[ReportTable]:
    footnote = ""
    ratios = (subject.get("top_call_oe_ratio") for subject in subjects)
    if any(ratio and ratio.numerator >= 0 for ratio in ratios):  # it is NaN where there are no counts
        footnote = (
            "For O:E, n/N is the number of correct top predictions over the sum of their probabilities."
        )
    title = "Overall discrimination" + (
        "" if name_model_outputs(subjects) == "Scores" else " and calibration"
    )
    text = report.say("results of {whose}.", whose=report.describe_subjects(subjects))
    caption = Caption("overall-probabilities", title, text, footnote)
    metrics = report.list_metrics("overall", "ranking", "scores", "probabilities", "top call")
    return tabulate_down(report, caption, metrics, [(subject.name, subject.get) for subject in subjects])


def _build_discrimination_table(report: Report) -> Iterator[ReportTable]:
    subjects = report.subjects_with_scores
    left_out = [columns.metric for columns in CALIBRATION_COLUMNS]
    metrics = report.list_metrics("class", "ranking", "scores", "probabilities", but=left_out)
    # The prevalence alone is not worth a table.
    if not any(subject.get(metric, label=report.classes[0]) for subject in subjects for metric in metrics):
        return
    measures = [MeasureColumns(metric, COUNTED) for metric in ["prevalence", *metrics]]
    text = report.say(
        "one-vs-rest results of {whose}. Average precision at chance equals the prevalence.",
        whose=report.describe_subjects(subjects),
    )
    caption = Caption("class-probabilities", "Discrimination by class", text, side_by_side=True)
    yield from tabulate_across(
        report, caption, ["Class"], build_class_rows(subjects, with_cases=True), measures
    )


# Methods


def describe_probability_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentences of the methods on discrimination and calibration."""
    if report.subjects_with_scores:
        yield "Discrimination was measured by the AUROC and by average precision, without interpolation."
    if report.subjects_with_scores and report.results.has_any("hand_till_auroc"):
        yield f"The AUROC was averaged over classes, and over pairs of classes {cite(HAND_2001)}."
    has_probabilities = bool(report.subjects_with_probabilities)
    if not (has_probabilities or any(subject.facts.has_confidence_alone for subject in report.subjects)):
        return
    scope = "each class, and for the top prediction," if has_probabilities else "the top prediction"
    yield (
        f"Calibration was assessed for {scope} by logistic regression on a restricted cubic spline of the "
        f"log odds, and by grouped points {cite(VAN_CALSTER_2016)}."
    )
    if report.results.has_any("calibration_intercept", "calibration_slope"):
        limits = "robust profile-likelihood intervals"
        if Method.ROBUST_WALD in report.results.methods:
            limits = "Wald intervals clustered by patient"
        elif Method.WALD in report.results.methods:
            limits = "Wald intervals"
        yield f"The calibration intercept and slope come from separate unpenalised fits, with {limits}."
    if report.results.has_any("ici", "top_call_ici"):
        yield (
            f"The integrated calibration index (ICI) {cite(AUSTIN_2019)} is biased upward in small "
            "samples. It is given with its expected value under perfect calibration, and no interval."
        )
    if has_probabilities:
        yield f"With fewer than {FEW_CASES} patients in or outside a class, no slope or curve was fitted."
    yield f"Probabilities were clipped at {report.style.format_exact(CLIP)} inside logarithms only."
    if not has_probabilities:
        return
    if any(rater.has_one_vs_rest_scores for cohort in report.cohorts for rater in cohort.raters):
        yield (
            "Scores that do not sum to 1 were not rescaled, so they have no overall Brier score or log loss."
        )
    yield (
        f"Corrections for class imbalance can over-predict rare classes {cite(GOORBERGH_2022)}. This was "
        "checked by a one-sided score test of the residuals against class rarity."
    )


def list_unpublished_parts(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the parts of the calibration methods that are clineval's own."""
    if Method.PROFILE in report.results.methods:
        yield "The pseudo-patient in the intervals of the calibration intercept and slope."
    if report.subjects_with_probabilities or any(
        subject.facts.has_confidence_alone for subject in report.subjects
    ):
        yield report.words(
            "The band of a calibration curve, which joins robust Wald limits with exact limits from "
            "nearby $cases."
        )
