"""Report how good the probabilities or scores are: proper scores, discrimination, and the findings.

The tables and figures of calibration are in `report_calibration.py`, and the other curves in
`report_curves.py`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from clineval.questions.probabilities.report_calibration import (
    CALIBRATION_COLUMNS,
    build_calibration_table,
    draw_class_calibration,
    draw_confidence_histograms,
    draw_top_call_calibration,
)
from clineval.questions.probabilities.report_curves import draw_precision_recall_curves, draw_roc_curves
from clineval.questions.probabilities.results import ProbabilityFinding
from clineval.report.blocks import Block, Paragraph, ReportTable
from clineval.report.cells import COUNTED
from clineval.report.findings import (
    Priority,
    Statement,
    add_consequences,
    add_evidence,
    describe_each_cohort,
    get_findings,
)
from clineval.report.phrases import Phrase, describe_range, join_clauses, name_rater, phrase, pluralize
from clineval.report.references import VAN_CALSTER_2016, Citations
from clineval.report.report import Report, Subject, add_heading
from clineval.report.tables import Caption, MeasureColumns, build_class_rows, tabulate_across, tabulate_down
from clineval.results.doubts import Finding, FindingKind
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
    if not report.on_console:  # which has these among its findings, and in caret's layout
        if reasons := describe_missing_measures(subjects):
            yield Paragraph(report.say("{reasons:sentences}", reasons=reasons))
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


def describe_missing_measures(models: Sequence[Subject]) -> list[Phrase]:
    """Return a sentence for each kind of output that leaves some measures out, with the reason."""
    without_calls = [model for model in models if not model.facts.makes_calls]
    with_threshold = [
        model.rater for model in without_calls if model.get_key("locked") in model.results.matrices
    ]
    names_by_pattern = {
        "{who} gave scores, which rank the $cases but are not probabilities, so there is no calibration, "
        "Brier score, log loss or decision curve": [
            model.rater for model in models if model.facts.has_raw_scores
        ],
        "{who} named no class, and a lone score has no cut-off, so there is no confusion matrix, accuracy or "
        "other measure of diagnoses": [
            model.rater for model in without_calls if model.rater not in with_threshold
        ],
        "{who} named no class, so accuracy and the other measures of diagnoses are given only at the locked "
        "threshold": with_threshold,
        "{who} gave a probability for the top prediction alone, so its calibration can be assessed, but no "
        "class's calibration or AUROC": [model.rater for model in models if model.facts.has_confidence_alone],
    }
    return [
        phrase(pattern, who=[name_rater(name) for name in dict.fromkeys(names)])
        for pattern, names in names_by_pattern.items()
        if names
    ]


# Tables


def _build_overall_table(report: Report, subjects: Sequence[Subject]) -> Iterator[ReportTable]:
    footnote = ""
    ratios = (subject.get("top_call_oe_ratio") for subject in subjects)
    if any(ratio and ratio.numerator >= 0 for ratio in ratios):  # it is NaN where there are no counts
        footnote = "For O:E, n/N is right top predictions over the sum of their probabilities."
    title = f"{name_model_outputs(subjects)} over all classes"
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
        "each class against all the others, for {whose}. The prevalence is the average precision of a guess.",
        whose=report.describe_subjects(subjects),
    )
    caption = Caption("class-probabilities", "Discrimination by class", text)
    yield from tabulate_across(
        report, caption, ["Class"], build_class_rows(subjects, with_cases=True), measures
    )


# Findings


def describe_probabilities(report: Report) -> Iterator[Statement]:
    """Yield the findings on rebalanced, over- or under-confident, absent and clipped probabilities."""
    consequences = [
        "whether rebalanced training, under-confidence or a changed class mix is the cause, these "
        "probabilities should not be read as risks"
    ]
    advice = ""
    if any("recalibrated" in cohort.views for cohort in report.cohorts):
        consequences.append("the recalibrated results show what correcting them does")
    else:
        advice = "The options training_mix and recalibrate can correct them."
    yield Statement(
        "Rare classes over-predicted",
        Priority.RARE_CLASSES_OVER_PREDICTED,
        add_consequences(describe_each_cohort(report, _describe_rebalancing), *consequences),
        advice,
        shown_in=("class-calibration", "calibration"),
    )

    if report.results.has_reference:
        phrases = describe_missing_measures(report.all_models)
        yield Statement(
            "What the model gives", Priority.MODEL_OUTPUTS, phrases, shown_in=("overall-probabilities",)
        )

    phrases = describe_each_cohort(
        report, partial(_describe_confidence, ProbabilityFinding.OVER_CONFIDENT, "over")
    )
    phrases += describe_each_cohort(
        report, partial(_describe_confidence, ProbabilityFinding.UNDER_CONFIDENT, "under")
    )
    yield Statement("Confidence", Priority.CONFIDENCE, phrases, shown_in=("top-call",))

    topic = report.words("$Cases without probabilities")
    phrases = describe_each_cohort(report, _describe_missing_probabilities)
    yield Statement(topic, Priority.MISSING_PROBABILITIES, phrases, shown_in=("overall-probabilities",))

    consequence = (
        f"these are clipped at {report.style.format_exact(CLIP)} inside logarithms, and log loss and the "
        "calibration fits depend on that choice"
    )
    phrases = add_consequences(describe_each_cohort(report, _describe_clipping), consequence)
    yield Statement("Clipped probabilities", Priority.CLIPPED_PROBABILITIES, phrases, is_detail=True)


def _describe_rebalancing(lead: Subject) -> Phrase | None:
    """Describe the models that over-predict rare classes. Those that had the same cases share a clause."""
    findings = get_findings(lead, ProbabilityFinding.REBALANCED)
    if not findings:
        return None
    groups: dict[tuple[float, float], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.numbers["rare_classes"], finding.numbers["observed"]), []).append(finding)
    by_whom = " by {who}" if len(groups) > 1 else ""
    counts = [
        phrase(
            "{expected} $cases of the {classes} were expected" + by_whom + " and {observed} occurred",
            who=[name_rater(finding.rater) for finding in group],
            expected=describe_range([finding.numbers["expected"] for finding in group]),
            classes=phrase("{count} rarer classes" if n_rare > 1 else "rarer class", count=n_rare),
            observed=observed,
        )
        for (n_rare, observed), group in groups.items()
    ]
    models = [name_rater(finding.rater) for finding in findings]
    claim = phrase("the probabilities of {who} look rebalanced", who=models)
    return add_evidence(claim, phrase("{counts}", counts=counts))


def _describe_confidence(kind: FindingKind, side: str, lead: Subject) -> Phrase | None:
    """Describe the models that have this kind of finding. `side` is "over" or "under"."""
    rows = (lead.get("top_call_oe_ratio", rater=finding.rater) for finding in get_findings(lead, kind))
    ratios = [row for row in rows if row]
    if not ratios:
        return None
    models = [name_rater(ratio.key.rater) for ratio in ratios]
    claim = phrase(
        "{who} {verb} {side}-confident", who=models, verb="were" if len(ratios) > 1 else "was", side=side
    )
    pattern = "{right} top predictions were right where {expected} were expected, a ratio of {ratios}"
    if len(ratios) > 1 or ratios[0].is_over_runs:  # a mean of ratios has no counts
        pattern = "the ratio of right top predictions to those expected was {ratios}"
    evidence = phrase(pattern, right=ratios[0].numerator, expected=ratios[0].denominator, ratios=ratios)
    return add_evidence(claim, evidence)


def _describe_missing_probabilities(lead: Subject) -> Phrase | None:
    pattern = (
        "{who} gave no {noun} for {count} of {total} $cases{runs}, which the measures of {noun} leave out"
    )
    parts = []
    for finding in get_findings(lead, ProbabilityFinding.NO_PROBABILITIES):
        model = replace(lead, rater=finding.rater)
        noun = "scores" if model.facts.has_raw_scores else "probabilities"
        parts.append(
            phrase(
                pattern, who=name_rater(model.rater), noun=noun, runs=_mention_runs(model), **finding.numbers
            )
        )
    return join_clauses(parts)


def _describe_clipping(lead: Subject) -> Phrase | None:
    counts = [
        phrase(
            "{cases} for {who}" + _mention_runs(replace(lead, rater=finding.rater)),
            cases=pluralize(finding.numbers["cases"], "$case"),
            who=name_rater(finding.rater),
        )
        for finding in get_findings(lead, ProbabilityFinding.CLIPPED)
    ]
    claim = phrase("the true class sometimes had a probability of 0, or nearly 0")
    return add_evidence(claim, phrase("{counts}", counts=counts)) if counts else None


def _mention_runs(model: Subject) -> str:
    return " in at least one run" if model.facts.runs else ""


# Methods


def describe_probability_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentences of the methods on discrimination and calibration."""
    if report.subjects_with_scores:
        yield "Discrimination was shown by ROC and precision–recall curves, without interpolation."
    if report.subjects_with_scores and report.results.has_any("hand_till_auroc"):
        yield f"The AUROC was averaged over classes, and over pairs of classes {cite(HAND_2001)}."
    has_probabilities = bool(report.subjects_with_probabilities)
    if not (has_probabilities or any(subject.facts.has_confidence_alone for subject in report.subjects)):
        return
    scope = "each class, and for the top prediction," if has_probabilities else "the top prediction"
    yield (
        f"Calibration was assessed for {scope} by a logistic fit on a restricted "
        f"cubic spline of the log odds, beside grouped points {cite(VAN_CALSTER_2016)}."
    )
    if report.results.has_any("calibration_intercept", "calibration_slope"):
        limits = (
            "profile-likelihood limits that allow for the variance between patients and an unseen patient"
        )
        if Method.ROBUST_WALD in report.results.methods:
            limits = "Wald limits from a sandwich variance, clustered by patient"
        elif Method.WALD in report.results.methods:
            limits = "Wald limits"
        yield (
            "The calibration intercept and slope come from separate, unpenalised logistic fits, with "
            f"{limits}."
        )
    yield report.words(
        "The curve's band joins its robust Wald limits with exact limits from the $cases near each point."
    )
    if report.results.has_any("ici", "top_call_ici"):
        yield (
            f"The integrated calibration index (ICI) {cite(AUSTIN_2019)} is biased upward in small "
            "samples, so it stands beside the value that true probabilities would give, and has no "
            "interval."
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
        "Over-prediction of rare classes, as follows from corrections for class imbalance "
        f"{cite(GOORBERGH_2022)}, was sought by a one-sided score test of residuals against the rarity of "
        "the class."
    )
