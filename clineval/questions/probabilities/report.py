"""How good the probabilities or scores are: proper scores and discrimination, then calibration."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from clineval.questions.probabilities.report_calibration import (
    MEASURES,
    class_figures,
    class_table,
    top_call_figures,
)
from clineval.questions.probabilities.report_scores import scores_or_probabilities, what_is_not_given
from clineval.report.blocks import Block, Figure, Paragraph, Table
from clineval.report.figures.charts import (
    curved_classes,
    draws,
    figures,
    has_curve,
    overlays,
    whose_frame,
    with_sizes,
    without_curves,
)
from clineval.report.figures.looks import GLYPHS, GUIDE, LOOKS, MUTED, Look
from clineval.report.figures.panels import Panel, Trace, draw_panels
from clineval.report.figures.roc_axis import opened
from clineval.report.phrases import Phrase, phrase, ranging
from clineval.report.references import VAN_CALSTER_2016, Citations
from clineval.report.report import PATIENTS_NOT_TRAINING, Report, Subject, headed, sentences
from clineval.report.tables import COUNTED, Caption, MeasureColumns, across, class_rows, down
from clineval.results.methods import CLIP, FEW_CASES

_NEEDS = "a reference standard and a rater with probabilities or scores"
_IN_SHORT = {"auroc": "AUC", "average_precision": "AP"}
_AVERAGED = (
    "{its} curves are those of its runs averaged vertically, so that each area is the mean over runs. "
    f"Intervals hold {PATIENTS_NOT_TRAINING}."
)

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


def _subjects(report: Report) -> list[Subject]:
    return [each for each in report.subjects if each in report.with_scores or each.facts.has_confidence_alone]


def _overall(report: Report) -> Iterator[Table]:
    subjects = _subjects(report)
    text = report.say("results of {whose}.", whose=report.whose(subjects))
    has_ratio = any((row := each.get("top_call_oe_ratio")) and row.numerator >= 0 for each in subjects)
    footnote = (
        "For O:E, n/N is right top predictions over the sum of their probabilities." if has_ratio else ""
    )
    caption = Caption(
        "overall-probabilities", f"{scores_or_probabilities(subjects)} over all classes", text, footnote
    )
    metrics = report.metrics("overall", "ranking", "scores", "probabilities", "top call")
    return down(report, caption, metrics, [(each.name, each.get) for each in subjects])


def _by_class(report: Report) -> Iterator[Table]:
    subjects = report.with_scores
    text = report.say(
        "each class against all the others, for {whose}. The prevalence is the average precision of a guess.",
        whose=report.whose(subjects),
    )
    metrics = report.metrics(
        "class", "ranking", "scores", "probabilities", but=[each.metric for each in MEASURES]
    )
    measures = [MeasureColumns(name, COUNTED) for name in ["prevalence", *metrics]]
    if any(
        each.get(name, label=label) for each in subjects for name in metrics for label in report.classes[:1]
    ):
        caption = Caption("class-probabilities", "Discrimination by class", text)
        yield from across(report, caption, ["Class"], class_rows(subjects, with_cases=True), measures)


def _panels(
    report: Report,
    subjects: Sequence[Subject],
    metric: str,
    traces_of: Callable[[Subject, str, Look], list[Trace]],
) -> Iterator[Panel]:
    for name in curved_classes(report, subjects):
        traces, notes = [], []
        for subject, look, glyph in zip(subjects, LOOKS, GLYPHS, strict=False):
            if name in subject.curves().roc and has_curve(subject, name):
                traces += traces_of(subject, name, look)
            if row := subject.get(metric, label=name):
                opening = glyph if len(subjects) > 1 else _IN_SHORT[metric]
                notes.append((f"{opening} {report.style.interval(row)}", look.colour))
        if traces:
            yield Panel(with_sizes(report, name, subjects), traces, notes)


def _which(report: Report) -> Phrase:
    return (
        Phrase("each class against all the others")
        if report.classes[1:]
        else phrase("{name} against the rest", name=report.classes[0])
    )


def _readers_beside(subject: Subject) -> list[Subject]:
    readers = subject.cohort.readers if subject.rater == subject.cohort.lead else []
    return [each for name in readers if (each := replace(subject, rater=name)).facts.makes_calls]


def _roc_traces(subject: Subject, name: str, look: Look) -> list[Trace]:
    traces = [Trace(GUIDE, [0, 1], [0, 1])]
    if points := [
        point for reader in _readers_beside(subject) if (point := reader.curves().roc_points.get(name))
    ]:
        x, y = np.concatenate(points, axis=1)
        traces.append(Trace(replace(look, hollow=True, size=look.size + 0.6), x, y, points=True))
    return [*traces, Trace(look, *subject.curves().roc[name])]


@draws("roc", _NEEDS, _AVERAGED)
def roc_figures(report: Report) -> Iterator[Figure]:
    for subjects in overlays(report.with_scores):
        caption = report.say(
            "{which}, for {whose}. Above the curves are the cases of the class "
            "and the area under the curve (AUC), with its {level} confidence interval.",
            whose=report.whose(subjects),
            level=report.level,
            which=_which(report),
        )
        legend = []
        if read := [reader.curves().size.cases for each in subjects for reader in _readers_beside(each)]:
            legend = [("Each reader", Look(MUTED, None, "o", hollow=True))]
            caption += report.say(
                " Open symbols are the readers, each on the {read} cases that they read; "
                "the model had {all}.",
                read=ranging(read),
                all=ranging([each.curves().size.cases for each in subjects]),
            )
        cases = max(each.curves().size.cases for each in subjects)
        panels, axis = opened(list(_panels(report, subjects, "auroc", _roc_traces)), cases)
        caption = sentences(caption, axis, without_curves(report, subjects))
        drawings = draw_panels(
            whose_frame(report, subjects, legend), panels, "1 − specificity", "Sensitivity"
        )
        yield from figures("roc", "Receiver operating characteristic curves", drawings, caption)


def _precision_recall_traces(subject: Subject, name: str, look: Look) -> list[Trace]:
    curves = subject.curves()
    prevalence = Trace(replace(look, thickness=0.4), [0, 1], [curves.prevalence[name]] * 2)
    return [prevalence, Trace(look, *curves.precision_recall[name])]


@draws("precision_recall", _NEEDS, _AVERAGED)
def precision_recall_figures(report: Report) -> Iterator[Figure]:
    for subjects in overlays(report.with_scores):
        caption = report.say(
            "{which}, for {whose}. Above the curves are the cases of the class "
            "and the average precision (AP), with its {level} confidence interval. A thin level line marks "
            "the prevalence.",
            whose=report.whose(subjects),
            level=report.level,
            which=_which(report),
        )
        drawings = draw_panels(
            whose_frame(report, subjects),
            list(_panels(report, subjects, "average_precision", _precision_recall_traces)),
            "Sensitivity (recall)",
            "Positive predictive value (precision)",
        )
        yield from figures(
            "precision-recall",
            "Precision–recall curves",
            drawings,
            sentences(caption, without_curves(report, subjects)),
        )


def _body(report: Report) -> Iterator[Block]:
    if not report.on_console:  # which has these among its findings, and in caret's layout
        if lacking := list(what_is_not_given(_subjects(report))):
            yield Paragraph(report.say("{lacking:sentences}", lacking=lacking))
        yield from _overall(report)
    yield from roc_figures(report)
    yield from _by_class(report)
    yield from precision_recall_figures(report)
    yield from class_figures(report)
    yield from class_table(report)
    yield from top_call_figures(report)


def build_probabilities_section(report: Report) -> Iterator[Block]:
    subjects = _subjects(report)
    return headed(scores_or_probabilities(subjects), _body(report) if subjects else ())


def describe_probability_methods(report: Report, cite: Citations) -> Iterator[str]:
    if report.with_scores:
        yield "Discrimination was shown by ROC and precision–recall curves, without interpolation."
    if report.with_scores and report.results.has_any("hand_till_auroc"):
        yield f"The AUROC was averaged over classes, and over pairs of classes {cite(HAND_2001)}."
    by_class = bool(report.with_probabilities)
    if not (by_class or any(each.facts.has_confidence_alone for each in report.subjects)):
        return
    assessed = "for each class, and for the top prediction," if by_class else "for the top prediction"
    yield (
        f"Calibration was assessed {assessed} by a logistic fit on a restricted "
        f"cubic spline of the log odds, beside grouped points {cite(VAN_CALSTER_2016)}."
    )
    if report.results.has_any("calibration_intercept", "calibration_slope"):
        yield (
            "The calibration intercept and slope come from separate, unpenalised logistic fits, with "
            "profile-likelihood limits that allow for the variance between patients and an unseen patient."
        )
    yield "The curve's band joins its robust Wald limits with exact limits from the cases near each point."
    if report.results.has_any("ici", "top_call_ici"):
        yield (
            f"The integrated calibration index (ICI) {cite(AUSTIN_2019)} is biased upward in small "
            "samples, so it stands beside the value that true probabilities would give, and has no "
            "interval."
        )
    if by_class:
        yield f"With fewer than {FEW_CASES} patients in or outside a class, no slope or curve was fitted."
    yield f"Probabilities were clipped at {report.style.exact(CLIP)} inside logarithms only."
    if not by_class:
        return
    if any(rater.has_one_vs_rest_scores for cohort in report.cohorts for rater in cohort.raters):
        yield (
            "Scores that do not sum to 1 were not rescaled, so they have no overall Brier score or log loss."
        )
    yield (
        "Over-prediction of rare classes, as follows from corrections for class imbalance "
        f"{cite(GOORBERGH_2022)}, was sought by a one-sided score test of residuals against the rarity of "
        "the class."
    )
