"""The methods of the intervals and tests, written from those that were run."""

from collections.abc import Iterator

from clineval.report.references import (
    CLOPPER_1934,
    DELONG_1988,
    EFRON_1987,
    HOLM_1979,
    NEWCOMBE_PAIRED_1998,
    RUBIN_1981,
    WILSON_1927,
    Citations,
)
from clineval.report.report import Report
from clineval.results.estimates import CaveatKind
from clineval.results.metrics import BCA_METHODS, FEW_WITH_ERRORS, WILSON_METHODS, Method

FLEISS_1969 = (
    "Fleiss JL, Cohen J, Everitt BS. Large sample standard errors of kappa and weighted kappa. Psychol Bull "
    "1969;72:323–7."
)
NEWCOMBE_1998 = (
    "Newcombe RG. Interval estimation for the difference between independent proportions: comparison of "
    "eleven methods. Stat Med 1998;17:873–90."
)
OBUCHOWSKI_1997 = (
    "Obuchowski NA. Nonparametric analysis of clustered ROC curve data. Biometrics 1997;53:567–78."
)
RAO_1992 = (
    "Rao JNK, Scott AJ. A simple method for the analysis of clustered binary data. Biometrics 1992;48:577–85."
)
SIMEL_1991 = (
    "Simel DL, Samsa GP, Matchar DB. Likelihood ratios with confidence: sample size estimation for "
    "diagnostic test studies. J Clin Epidemiol 1991;44:763–70."
)

_WEIGHTED_KAPPAS = ("weighted_kappa", "linear_weighted_kappa", "pairwise_kappa", "pairwise_linear_kappa")


def describe_interval_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentences on each kind of confidence interval that was used."""
    results = report.results
    yield f"Intervals are two-sided, at {report.level}."
    formulas = list(_describe_formulas(report, cite))
    yield from formulas
    if results.has_exceptions_to_formulas:
        yield (
            "Where a formula did not apply, as to a mean over runs or a target mix, the bootstrap was used. "
            "results.csv gives the method of every result."
        )
    subject = "Other limits" if formulas else "Limits"
    if Method.SCORE in results.methods:
        subject += " of single results"
    if Method.PERCENTILE in results.methods or results.methods & BCA_METHODS:
        yield from _describe_textbook_bootstrap(report, cite, subject)
    elif results.methods & {Method.REPAIRED, Method.WIDENED}:
        yield from _describe_default_bootstrap(report, cite, subject)
    if Method.BAYESIAN in results.methods:
        yield (
            "The authors' own measures, and their differences, have the percentile limits of "
            f"{report.style.format_count(results.options.replicates)} replicates of a Bayesian bootstrap of "
            f"patients {cite(RUBIN_1981)}, with no allowance for small classes."
        )


def _describe_formulas(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentences on the intervals that need no resampling."""
    results, methods = report.results, report.results.methods
    if Method.CLOPPER_PEARSON in methods:
        subject = report.words("Proportions of independent $cases")
        if results.options.bootstrap == "percentile":
            subject = "Prevalence and the no-information rate"
        yield f"{subject} have exact (Clopper–Pearson) limits {cite(CLOPPER_1934)}."
    if methods & WILSON_METHODS:
        yield f"Proportions of counts have Wilson's score limits {cite(WILSON_1927)}."
    if Method.WILSON_CLUSTERED in methods:
        yield report.words(
            f"Where patients had several $cases, these use the effective sample size {cite(RAO_1992)}."
        )
    if Method.DELONG in methods:
        text = "One-vs-rest and macro AUROCs, and their differences, have DeLong's limits and test "
        text += cite(DELONG_1988)
        if results.size.patients < results.size.cases:
            text += report.words(f", with each patient's $cases as one cluster {cite(OBUCHOWSKI_1997)}")
        yield f"{text}. Such intervals are too narrow for small classes, and for AUROCs near 1."
    if Method.DELTA in methods and "standard" in results.options.interval:
        yield report.words(
            f"Kappa has large-sample (delta-method) limits {cite(FLEISS_1969)}, where every $case had an "
            "answer."
        )
    if Method.LOG in methods:
        yield f"Likelihood ratios have limits by the log method {cite(SIMEL_1991)}."


def _describe_textbook_bootstrap(report: Report, cite: Citations, subject: str) -> Iterator[str]:
    results = report.results
    replicates = report.style.format_count(results.options.replicates)
    kind = "percentiles of"
    if results.methods & BCA_METHODS:
        kind = f"bias-corrected and accelerated (BCa) limits {cite(EFRON_1987)} from"
    strata = (
        " within strata of the true class"
        if results.has_reference and Method.BCA not in results.methods
        else ""
    )
    yield report.words(
        f"{subject} are {kind} {replicates} bootstrap replicates, in which patients were drawn with "
        f"replacement{strata}, each with all of their $cases."
    )
    if results.methods >= BCA_METHODS:
        yield (
            "Where a result needs every class, as a macro average of rare ones does, the draws were "
            "within each true class."
        )
    yield "Such intervals are too narrow for small classes."


def _describe_default_bootstrap(report: Report, cite: Citations, subject: str) -> Iterator[str]:
    results = report.results
    replicates = report.style.format_count(results.options.replicates)
    strata = ", stratified by true class" if results.has_reference else ""
    yield (
        f"{subject} are percentiles of {replicates} replicates of a Bayesian bootstrap of patients "
        f"{cite(RUBIN_1981)}{strata}."
    )
    if results.has_reference and results.options.design == "fixed":
        yield (
            "Class counts were held fixed by design, and the weights in small classes were rescaled to keep "
            "their full variance."
        )
    elif results.has_reference:
        yield "The total weight of each class also varied, since the class mix was sampled."
    yield (
        "A bootstrap is too narrow for small classes, so each replicate included a pseudo-patient of random "
        "weight. Its result was unfavourable for the lower limit and favourable for the upper."
    )
    if results.has_reference:
        yield (
            "For a single proportion, this reproduces the exact limits. In a macro average, a few "
            "pseudo-patients were shared among the classes, mostly the smallest."
        )
    kappas = (row for row in results.estimates if row.key.metric in _WEIGHTED_KAPPAS)
    if results.options.ordered and any(Method.REPAIRED in row.methods for row in kappas):
        yield (
            "For weighted kappa, the unfavourable pseudo-patient had a reduced weight, and an error within "
            "the range of observed grades. That error exceeded the largest observed by up to one grade, or "
            f"two if fewer than {FEW_WITH_ERRORS} patients had an error."
        )


def list_unpublished_parts(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the intervals that are clineval's own, of those that were used."""
    methods = report.results.methods
    if methods & {Method.REPAIRED, Method.WIDENED}:
        yield "The pseudo-patients of the bootstrap, whose constants were tuned by simulation."
    if Method.SCORE in methods:
        yield "The jackknife score interval and test for a difference."
    if Method.CUT_TO_SIDES in methods:
        yield (
            "Truncation of the interval of a difference in weighted kappa to what the two kappas' "
            "intervals allow."
        )


def describe_comparison_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentences on the intervals and tests of differences."""
    methods = report.results.methods
    differences = [row for row in report.results.estimates if row.is_difference]
    if any(row.key.versus for row in differences):
        yield report.words("Differences between models or $readers were paired by patient, on shared $cases.")
    if any(row.get_caveat(CaveatKind.SHARED_CLASSES) for row in differences):
        yield report.words("Between groups, macro averages used only the classes present in both.")
    if Method.NEWCOMBE_PAIRED in methods:
        yield (
            "A difference between paired proportions of independent patients has Newcombe's limits, which "
            f"combine Wilson's {cite(NEWCOMBE_PAIRED_1998)}."
        )
    if Method.NEWCOMBE in methods:
        yield (
            "A difference between the proportions of two groups of independent patients has Newcombe's "
            f"limits {cite(NEWCOMBE_1998)}, and the p value of Pearson's chi-square test."
        )
    if Method.SCORE in methods:
        subject = (
            "Any other difference" if methods & {Method.NEWCOMBE, Method.NEWCOMBE_PAIRED} else "A difference"
        )
        yield (
            f"{subject} has a score interval and test, with a variance from a jackknife over patients. The "
            "variance changes with the tested value, and includes a pseudo-patient. Small classes "
            "contribute deviations from the difference over all classes, and not from their own."
        )
    bootstraps = {Method.PERCENTILE, Method.BAYESIAN, *BCA_METHODS}
    if any(bootstraps.intersection(row.methods) for row in differences):
        yield (
            "Where a difference has bootstrap limits, its p value inverts them, with a normal tail beyond "
            "the last replicate."
        )
    tests = {
        Method.MCNEMAR: "the exact McNemar test",
        Method.SIGN_FLIP: "an exact permutation test within patients",
    }
    if used := [words for method, words in tests.items() if method in methods]:
        yield f"For paired proportions, the p value is instead from {' or '.join(used)}."
    if Method.HOLM in methods:
        yield f"Tests of single classes have Holm's adjustment for the number of classes {cite(HOLM_1979)}."
    if adjusted := [row.key for row in differences if row.get_caveat(CaveatKind.ADJUSTED_P)]:
        is_auroc_only = all(key.metric == "macro_auroc" and key.group.subgroup for key in adjusted)
        what = "macro AUROC between subgroups" if is_auroc_only else "cohorts or of subgroups"
        yield f"Pairwise comparisons of {what} had Holm's adjustment {cite(HOLM_1979)}."
    if differences:
        yield "A difference is described as clear if its interval excludes zero and any adjusted test agrees."
        yield "No interval is adjusted for the number of comparisons."
