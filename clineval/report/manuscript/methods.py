"""The methods of the main text, in one short paragraph. The appendix has them in full."""

from collections.abc import Iterator

from clineval.questions.groups.report import LANDIS_1978
from clineval.questions.methods.report import describe_unit
from clineval.questions.readers.report_findings import format_margin
from clineval.questions.standard_methods.report import has_standard_table
from clineval.report.manuscript.cross_references import CrossReferences
from clineval.report.phrases import join_words, lower_metric_title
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


def write_methods(report: Report, cite: Citations, references: CrossReferences) -> str:
    """Return the paragraph of statistical methods."""
    closing = f"Analyses used clineval {__version__}"
    if "methods" in report.template.whole_sections:
        closing += "; the appendix gives the full methods"
    sentences = [
        *_describe_measures(report, cite),
        *_describe_comparisons(report, cite),
        *_describe_intervals(report, cite),
    ]
    return join_sentences(
        *describe_unit(report),
        *map(report.words, sentences),
        _describe_own_methods(report, references),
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
        unstated = "" if results.options.primary_metric else ". No primary measure had been stated"
        yield f"The main measure was {lower_metric_title(results.get_metric(name))}{meaning}{unstated}."
    if report.subjects_with_scores and results.has_any("auroc", "macro_auroc"):
        averaged = "" if report.positive_class else ", averaged over classes"
        yield f"Discrimination was measured by the area under the ROC curve (AUROC){averaged}."
    if any(rater.abstains and rater.role != "vote" for cohort in report.cohorts for rater in cohort.raters):
        yield report.notice
        yield "Unanswered $cases counted as errors."
    if results.is_locked:
        yield "Cut-offs and other choices were fixed on tuning data, and then applied unchanged."
    if not results.has_patients and results.options.unit != "patient":
        yield "Each $case was assumed to come from a different patient."


def _describe_comparisons(report: Report, cite: Citations) -> Iterator[str]:
    methods = report.results.methods
    if Method.RANDOM_READERS in methods:
        yield f"Results for the $readers used the Obuchowski–Rockette method {cite(HILLIS_2007)}."
    elif Method.FIXED_READERS in methods:
        yield "The $readers were treated as fixed, since there were fewer than five."
    if margin := format_margin(report):
        metric, limit = margin
        yield (
            f"Non-inferiority required the lower confidence limit of the difference in {metric} to exceed "
            f"{limit}."
        )
    tests = [test for test in report.results.group_tests if test.is_defined]
    if groups := sorted({"subgroups" if test.groups[0].subgroup else "cohorts" for test in tests}):
        yield (
            f"{join_words(groups).capitalize()} were compared by the Cochran–Mantel–Haenszel test, "
            f"stratified by class {cite(LANDIS_1978)}."
        )


def _describe_intervals(report: Report, cite: Citations) -> Iterator[str]:
    methods, options = report.results.methods, report.results.options
    replicates = f"{report.style.format_count(options.replicates)} replicates"
    are_independent = any(cohort.size.patients == cohort.size.cases for cohort in report.cohorts)
    formulas = []
    # The percentile bootstrap leaves exact limits only to the classes' shares.
    if Method.CLOPPER_PEARSON in methods and options.bootstrap != "percentile" and are_independent:
        formulas.append(f"exact for proportions {cite(CLOPPER_1934)}")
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
    elif methods & BCA_METHODS:
        yield f"{subject} came from a BCa bootstrap of patients ({replicates}) {cite(EFRON_1987)}."
    elif Method.PERCENTILE in methods:
        stratified = "stratified " if report.results.has_reference else ""
        yield f"{subject} came from a {stratified}percentile bootstrap of patients ({replicates})."


def _describe_own_methods(report: Report, references: CrossReferences) -> str:
    if not report.results.methods & {Method.REPAIRED, Method.SCORE}:
        return ""
    text = "These include an unpublished adjustment for small classes"
    if not has_standard_table(report):
        return f"{text}."
    return references.add_to(
        f"{text}, so the main results were repeated with standard methods.", "standard-methods"
    )
