"""The statistical methods, written from what was run."""

from collections.abc import Callable, Iterator

from clineval.document.blocks import Block, Heading, Paragraph, References
from clineval.document.phrases import joined
from clineval.document.references import Citations
from clineval.document.report import Report
from clineval.document.sections.parts import choice_methods, group_tests, interval_methods, run_methods
from clineval.document.sections.parts.readers import methods as reader_methods
from clineval.document.sections.parts.scores import scores_or_probabilities, what_is_not_given
from clineval.results.caveats import CaveatKind
from clineval.results.finished import RaterFacts
from clineval.results.methods import CLIP, FEW_CASES, Method
from clineval.version import __version__


def _has(report: Report, *metrics: str) -> bool:
    return not report.results.computed.isdisjoint(metrics)


def _raters(report: Report) -> list[RaterFacts]:
    return [rater for cohort in report.cohorts for rater in cohort.raters if rater.role != "vote"]


def _cases(report: Report, cite: Citations) -> Iterator[str]:
    options, size = report.results.options, report.results.size
    yield f"Results were computed with clineval {__version__}."
    if options.unit == "patient":
        yield (
            "Each patient was scored once, as one case, from the mean of their records' probabilities or "
            "their commonest diagnosis."
        )
    else:
        if options.unit != "case":
            yield (
                "The records of each case were combined, from the mean of their probabilities or their "
                "commonest diagnosis."
            )
        if size.patients < size.cases:
            yield "Each case was scored, and the cases of one patient were kept together in all resampling."
        else:
            yield "Each case was taken to come from a different patient."
    if not report.results.has_reference:
        yield "There was no reference standard, so only agreement was measured."
        return
    if any(any(cohort.unscored.values()) for cohort in report.cohorts):
        yield "Cases with no reference diagnosis were counted and left out; none was imputed."
    if _has(report, "no_reference_rate"):
        yield "Bounds on accuracy count every prediction on these cases as wrong, and then as right."
    if any(rater.has_probabilities for rater in _raters(report)):
        yield (
            "A model's prediction is the class that it reported or, if it reported none, the most probable."
        )
    yield from (report.say("{each}.", each=each) for each in what_is_not_given(report.every_model))
    if report.notice:
        yield report.notice
    if any(rater.abstains for rater in _raters(report)):
        yield "A case with no answer counts as wrong and stays in the denominator, except among the answered."
    if any(rater.size.cases < cohort.size.cases for cohort in report.cohorts for rater in cohort.raters):
        yield "A case that a model or reader was not given has no part in their results."


def _cross_validation(report: Report, cite: Citations) -> Iterator[str]:
    """The comparison of corrections gives its own account, as notes."""
    return (report.restyled(note.text_in_print) for note in report.results.reading.notes if note.is_method)


def _calls(report: Report, cite: Citations) -> Iterator[str]:
    if not report.results.has_reference:
        return
    yield "Each class was assessed against all the others."
    macro = ("macro_f1", "macro_ppv", "macro_specificity", "macro_auroc", "macro_average_precision")
    if _has(report, "balanced_accuracy", *macro):
        yield "Macro averages weigh equally the classes that have at least one true case."
    if _has(report, "balanced_accuracy"):
        yield "Balanced accuracy is their mean sensitivity."
    if _has(report, "macro_f1"):
        yield f"Macro F1 is the mean of their F1 scores {cite('opitz')}."
    if _has(report, "accuracy"):
        yield (
            "Accuracy was tested against the no-information rate, the share of the commonest class, by a "
            "one-sided binomial test"
            + (" on the effective number of patients." if _has_clusters(report) else ".")
        )
    yield "An undefined value is reported as NA with its reason, never as 0."


def _has_clusters(report: Report) -> bool:
    return any(cohort.size.patients < cohort.size.cases for cohort in report.cohorts)


def _probabilities(report: Report, cite: Citations) -> Iterator[str]:
    if report.with_scores:
        yield "Discrimination was shown by ROC and precision–recall curves, without interpolation."
    if report.with_scores and _has(report, "hand_till_auroc"):
        yield f"The AUROC was averaged over classes, and over pairs of classes {cite('hand')}."
    by_class = bool(report.with_probabilities)
    if not (by_class or any(each.facts.has_confidence_alone for each in report.subjects)):
        return
    assessed = "for each class, and for the top prediction," if by_class else "for the top prediction"
    yield (
        f"Calibration was assessed {assessed} by a logistic fit on a restricted "
        f"cubic spline of the log odds, beside grouped points {cite('van calster')}."
    )
    if _has(report, "calibration_intercept", "calibration_slope"):
        yield (
            "The calibration intercept and slope come from separate, unpenalised logistic fits, with "
            "profile-likelihood limits that allow for the variance between patients and an unseen patient."
        )
    yield "The curve's band joins its robust Wald limits with exact limits from the cases near each point."
    if _has(report, "ici", "top_call_ici"):
        yield (
            f"The integrated calibration index (ICI) {cite('austin')} is biased upward in small samples, so "
            "it stands beside the value that true probabilities would give, and has no interval."
        )
    if by_class:
        yield f"With fewer than {FEW_CASES} patients in or outside a class, no slope or curve was fitted."
    yield f"Probabilities were clipped at {report.style.exact(CLIP)} inside logarithms only."
    if not by_class:
        return
    if any(rater.has_one_vs_rest_scores for rater in _raters(report)):
        yield (
            "Scores that do not sum to 1 were not rescaled, so they have no overall Brier score or log loss."
        )
    yield (
        "Over-prediction of rare classes, as follows from corrections for class imbalance "
        f"{cite('goorbergh')}, was sought by a one-sided score test of residuals against the rarity of the "
        "class."
    )


def _utility(report: Report, cite: Citations) -> Iterator[str]:
    if _has(report, "net_benefit") and report.with_probabilities:
        yield (
            f"Net benefit {cite('vickers')} counts a probability at or above the threshold as positive for "
            "the class, and is set against treating all cases as that class, and treating none."
        )
    if _has(report, "expected_cost"):
        yield "Expected cost applies the authors' cost of each diagnosis for each true class."


def _comparisons(report: Report, cite: Citations) -> Iterator[str]:
    yield from interval_methods.of_differences(report, cite)
    if selection := report.results.selection:
        yield (
            f"The correction for choosing the best of {len(selection.ranking)} models is adapted from "
            f"Tsamardinos et al. {cite('tsamardinos')}: the choice was made again on resampled patients, and "
            "scored on those left out. Unlike theirs, each choice used a pair of bootstrap samples, and the "
            "mean of all candidates removed the shift that comes from scoring on few patients."
        )


def _agreement(report: Report, cite: Citations) -> Iterator[str]:
    named = {
        "fleiss_kappa": ("Fleiss' kappa", "fleiss"),
        "krippendorff_alpha": ("Krippendorff's alpha", "krippendorff"),
        "gwet_ac1": ("Gwet's AC1", "gwet"),
    }
    if _has(report, "pairwise_kappa"):
        weights = ", with quadratic weights" if report.results.options.ordered else ""
        yield (
            f"Agreement within a pair was measured by Cohen's kappa{weights}, on the cases for which both "
            "named a class."
        )
    if Method.DELTA in report.results.methods:
        yield "Where agreements and disagreements were plentiful, its limits are by the delta method."
    if used := [f"{title} {cite(work)}" for metric, (title, work) in named.items() if _has(report, metric)]:
        scored = " and a reference diagnosis" if report.results.has_reference else ""
        yield (
            f"Agreement among the readers was measured by {joined(used)}, on the cases with two or more "
            f"diagnoses{scored}."
        )
    if any(
        row.key.metric == "gwet_ac1" and row.caveat(CaveatKind.REMARK) for row in report.results.estimates
    ):
        yield "AC1 counts every declared class as a possible diagnosis, whether or not a reader used it."
    if _has(report, "fleiss_kappa"):
        yield f"With missing diagnoses, Fleiss' kappa is Gwet's generalisation of it {cite('gwet handbook')}."


def _groups(report: Report, cite: Citations) -> Iterator[str]:
    first = report.cohorts[0]
    views = {view for cohort in report.cohorts for view in cohort.views}
    if first.name:
        yield "Cohorts were analysed apart and never pooled."
    if first.subgroups:
        within = ", within each cohort" if first.name else ""
        yield f"Subgroups were formed by {joined(list(first.subgroups))}{within}."
    yield from group_tests.describe_in_full(report, cite)
    if "target" in views:
        yield (
            "For the target mix, the cases of each true class were reweighted to its share, which was held "
            "fixed."
        )
    if _has(report, "mix_effect"):
        yield "The interval for the effect of the class mix draws the patients of both cohorts."
    if report.results.hierarchy:
        yield (
            "For families of classes, each diagnosis became its family and the members' probabilities were "
            "added."
        )
    if report.results.pass_marks:
        yield "A pass mark is met when the whole interval reaches it, and not met when none of it does."


_PARAGRAPHS: dict[str, Callable[[Report, Citations], Iterator[str]]] = {
    "Cases.": _cases,
    "Cross-validation.": _cross_validation,
    "Runs.": run_methods.of_runs,
    "Folds.": run_methods.of_folds,
    "Accuracy.": _calls,
    "Probabilities.": _probabilities,
    "Utility.": _utility,
    "Confidence intervals.": interval_methods.sentences,
    "Comparisons.": _comparisons,
    "Readers.": reader_methods.of_the_panel,
    "Further questions about readers.": reader_methods.of_further_questions,
    "Agreement.": _agreement,
    "Recalibration.": choice_methods.of_recalibration,
    "Choices.": choice_methods.of_choices,
    "Referrals.": choice_methods.of_referrals,
    "Further analyses.": _groups,
}


def blocks(report: Report) -> Iterator[Block]:
    cite, renamed = Citations(), {"Probabilities.": f"{scores_or_probabilities(report.with_scores)}."}
    if not any(rater.makes_calls for rater in _raters(report)):
        renamed["Accuracy."] = "Classes."
    yield Heading("Methods")
    for lead, sentences in _PARAGRAPHS.items():
        if text := " ".join(sentences(report, cite)):
            yield Paragraph(text, renamed.get(lead, lead))
    if cite.works:
        yield Heading("References", level=2)
        yield References(cite.works, numbered=True, kind="small")
