"""The methods of the main text, in one short paragraph. The appendix has them in full."""

from collections.abc import Iterator

from clineval.questions.groups.report import LANDIS_1978
from clineval.questions.methods.report import describe_cut_off_of_two_classes, describe_unit
from clineval.questions.participants.report_sample import describe_runs
from clineval.questions.readers.report_methods import describe_margin_criterion
from clineval.report.manuscript.cross_references import CrossReferences
from clineval.report.phrases import describe_range, join_words, lower_metric_title
from clineval.report.references import (
    CLOPPER_1934,
    DELONG_1988,
    EFRON_1987,
    FLEISS_1971,
    HILLIS_2007,
    NEWCOMBE_PAIRED_1998,
    RUBIN_1981,
    WILSON_1927,
    Citations,
)
from clineval.report.report import Report, join_sentences
from clineval.results.metrics import BCA_METHODS, WILSON_METHODS, Method
from clineval.version import __version__

_OWN_METHODS = {Method.REPAIRED, Method.SCORE}


def write_methods(report: Report, cite: Citations, references: CrossReferences) -> str:
    """Return the paragraph of statistical methods."""
    closing = f"Analyses used clineval {__version__}"
    if "methods" in report.template.whole_sections:
        closing += "; the appendix gives the full methods"
    return join_sentences(
        *describe_unit(report),
        describe_cut_off_of_two_classes(report),
        *map(report.words, _describe_measures(report, cite)),
        *map(report.words, _describe_comparisons(report, cite)),
        *map(report.words, _describe_intervals(report, cite)),
        _describe_own_methods(report, references),
        report.write(describe_runs(report)),
        f"{closing}.",
    )


def _describe_measures(report: Report, cite: Citations) -> Iterator[str]:
    results = report.results
    if not results.has_reference:
        yield "There was no reference standard, so only agreement was measured."
        if results.has_any("fleiss_kappa"):
            yield f"Agreement among the $readers was measured by Fleiss' kappa {cite(FLEISS_1971)}."
        return
    for name in report.list_headlines(1):
        meaning = " (the mean sensitivity over classes)" if name == "balanced_accuracy" else ""
        yield f"The main measure was {lower_metric_title(results.get_metric(name))}{meaning}."
    if report.subjects_with_scores and results.has_any("auroc", "macro_auroc"):
        averaged = "" if report.positive_class else ", averaged over classes"
        yield f"Discrimination was measured by the area under the ROC curve (AUROC){averaged}."
    if any(rater.abstains and rater.role != "vote" for cohort in report.cohorts for rater in cohort.raters):
        yield report.notice
        yield "Unanswered $cases counted as errors."
    if results.options.rename or "rename" in results.reading.options:
        yield "Some labels were renamed or merged, as listed in the appendix."
    if counts := [len(model.facts.folds) for model in report.all_models if model.facts.folds]:
        yield report.say(
            "predictions were pooled over {count} cross-validation folds.", count=describe_range(counts)
        )
    if results.is_locked:
        yield "Cut-offs and other choices were fixed on tuning data, and then applied unchanged."


def _describe_comparisons(report: Report, cite: Citations) -> Iterator[str]:
    methods = report.results.methods
    if not report.results.has_patients and report.results.options.unit != "patient":
        yield "Each $case was assumed to come from a different patient."
    if Method.RANDOM_READERS in methods:
        which = "a modified" if methods & _OWN_METHODS else "the"
        yield f"Results for the $readers used {which} Obuchowski–Rockette method {cite(HILLIS_2007)}."
    elif Method.FIXED_READERS in methods and len(report.results.list_raters("reader")) > 1:
        yield "The $readers were analysed as fixed effects."
    if criterion := describe_margin_criterion(report):
        yield criterion
    if any(test.is_defined for test in report.results.group_tests):
        holm = ", with Holm's adjustment" if Method.HOLM_OVER_TESTS in methods else ""
        yield (
            "Accuracy was compared between groups by the Cochran–Mantel–Haenszel test, stratified by class "
            f"{cite(LANDIS_1978)}{holm}."
        )


def _describe_intervals(report: Report, cite: Citations) -> Iterator[str]:
    methods, options = report.results.methods, report.results.options
    replicates = f"{report.style.format_count(options.replicates)} replicates"
    formulas = []
    leads = [report.get_subject(cohort) for cohort in report.cohorts]
    rows = [lead.get("accuracy") or lead.get("sensitivity", label=report.classes[0]) for lead in leads]
    if any(row and Method.CLOPPER_PEARSON in row.methods for row in rows):
        formulas.append(f"exact for proportions of independent $cases {cite(CLOPPER_1934)}")
    if methods & WILSON_METHODS:
        formulas.append(f"Wilson's for proportions {cite(WILSON_1927)}")
    if Method.NEWCOMBE_PAIRED in methods:
        formulas.append(f"Newcombe's for their differences {cite(NEWCOMBE_PAIRED_1998)}")
    if Method.DELONG in methods:
        formulas.append(f"DeLong's for AUROCs {cite(DELONG_1988)}")
    if Method.DELTA in methods and not report.results.has_reference:
        formulas.append("from the delta method for Cohen's kappa in large samples")
    subject = f"{report.level} confidence intervals (CIs)"
    if formulas:
        yield f"The {subject} were {join_words(formulas)}."
    subject = "Other CIs" if formulas else f"The {subject}"
    if methods & {Method.REPAIRED, Method.BAYESIAN}:
        differences = " or, for differences, a jackknife" if Method.SCORE in methods else ""
        yield (
            f"{subject} came from a Bayesian bootstrap of patients ({replicates}) "
            f"{cite(RUBIN_1981)}{differences}."
        )
    elif Method.SCORE in methods:
        yield f"{subject} for differences came from a jackknife over patients."
    elif methods & BCA_METHODS:
        yield f"{subject} came from a BCa bootstrap of patients ({replicates}) {cite(EFRON_1987)}."
    elif Method.PERCENTILE in methods:
        stratified = "stratified " if report.results.has_reference else ""
        yield f"{subject} came from a {stratified}percentile bootstrap of patients ({replicates})."


def _describe_own_methods(report: Report, references: CrossReferences) -> str:
    if not report.results.methods & _OWN_METHODS:
        return ""
    text = "The resampling methods include an unpublished adjustment for small classes."
    label = references.find_in_appendix(["standard-methods"], ())
    return f"{text} {label[0]} repeats the main results with standard methods." if label else text
