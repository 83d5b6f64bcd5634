"""The methods' paragraphs on confidence intervals, and on the tests of differences."""

from collections.abc import Iterator

from clineval.report.references import CLOPPER_1934, DELONG_1988, HOLM_1979, RUBIN_1981, Citations
from clineval.report.report import Report
from clineval.results.caveats import CaveatKind
from clineval.results.methods import FEW_WITH_ERRORS, Method

OBUCHOWSKI_1997 = (
    "Obuchowski NA. Nonparametric analysis of clustered ROC curve data. Biometrics 1997;53:567–78."
)


def _has_bootstrapped_weighted_kappa(report: Report) -> bool:
    names = ("weighted_kappa", "linear_weighted_kappa", "pairwise_kappa", "pairwise_linear_kappa")
    return report.results.options.ordered and any(
        row.key.metric in names and Method.REPAIRED in row.methods for row in report.results.estimates
    )


def sentences(report: Report, cite: Citations) -> Iterator[str]:
    options, methods = report.results.options, report.results.methods
    replicates = report.style.count(options.replicates)
    strata = " within strata of the true class" if report.results.has_reference else ""
    yield f"Intervals are two-sided, at {report.level}."
    if Method.CLOPPER_PEARSON in methods:
        exact = "Proportions of independent cases have"
        if options.interval == "percentile":
            exact = "Prevalence and the no-information rate have"
        yield f"{exact} exact (Clopper–Pearson) limits {cite(CLOPPER_1934)}."
    if Method.DELONG in methods:
        summed = report.results.size.patients < report.results.size.cases
        yield (
            f"One-vs-rest and macro AUROCs, and their differences, have DeLong's limits and test "
            f"{cite(DELONG_1988)}"
            + (f", with each patient's cases as one cluster {cite(OBUCHOWSKI_1997)}." if summed else ".")
            + " Such intervals are too narrow for small classes, and for AUROCs near 1."
        )
    if methods.isdisjoint({Method.REPAIRED, Method.PERCENTILE, Method.WIDENED}):
        return
    subject = "Other limits" if methods & {Method.CLOPPER_PEARSON, Method.DELONG} else "Limits"
    subject += " of single results" if Method.SCORE in methods else ""
    if options.interval == "percentile":
        yield (
            f"{subject} are percentiles of {replicates} bootstrap replicates, in which patients were drawn "
            f"with replacement{strata}, each with all of their cases. Such intervals are too narrow for "
            "small classes."
        )
        return
    yield (
        f"{subject} are percentiles of {replicates} replicates of a Bayesian bootstrap {cite(RUBIN_1981)}, "
        f"in which each patient drew one weight for all of their cases{strata}."
    )
    if report.results.has_reference:
        yield (
            "The class counts were held fixed, as the study chose them, and the weights within a small class "
            "were made more variable to keep its full variance."
            if options.design == "fixed"
            else "The total weight of each class varied too, since the class mix was itself sampled."
        )
    yield (
        "A resample cannot hold what was never seen, so each replicate also held an unseen patient of random "
        "weight, unfavourable for the lower limit and favourable for the upper."
    )
    if report.results.has_reference:
        yield (
            "For a single proportion this gives the exact limits. In an average over classes, a few such "
            "patients were shared among the classes, most of all the smallest."
        )
    if _has_bootstrapped_weighted_kappa(report):
        yield (
            "For weighted kappa, the unfavourable patient had a reduced weight, and erred by up to one grade "
            f"more than the largest error seen (two, if fewer than {FEW_WITH_ERRORS} patients had an error), "
            "within the range of the grades that occurred."
        )
    yield (
        "This interval method is clineval's own and has not been published. Its constants were tuned by "
        "simulation, and its coverage in simulated studies is given in the package's manual."
    )


def of_differences(report: Report, cite: Citations) -> Iterator[str]:
    methods = report.results.methods
    differences = [row for row in report.results.estimates if row.is_difference]
    if any(row.key.versus for row in differences):
        yield "Differences between models or readers use the cases that both had, and are paired by patient."
    if any(row.caveat(CaveatKind.SHARED_CLASSES) for row in differences):
        yield "Between groups, averages over classes used the cases of the classes that both held."
    if Method.SCORE in methods:
        yield (
            "A difference has a score interval, which holds every value within reach of the estimate at the "
            "variance that would go with that value, and its p value is from the matching test. The variance "
            "is from a jackknife over patients, with small classes taken about the difference of all "
            "classes, and with an allowance for patients unlike any that were seen. This method is "
            "clineval's own and has not been published; its error rates in simulated studies are given in "
            "the package's manual."
        )
    if Method.CUT_TO_SIDES in methods:
        yield (
            "Where a limit of a difference in weighted kappa went beyond what the limits of the two kappas "
            "allow, it was cut back to that."
        )
    if any(Method.PERCENTILE in row.methods for row in differences):
        yield "A difference's p value inverts its interval, with a normal tail beyond the last replicate."
    tests = {
        Method.MCNEMAR: "the exact McNemar test",
        Method.SIGN_FLIP: "an exact test that exchanges the two sides within each patient",
    }
    if used := [words for method, words in tests.items() if method in methods]:
        yield f"For paired proportions, the p value is instead from {' or '.join(used)}."
    if Method.HOLM in methods:
        yield f"Tests of single classes have Holm's adjustment for the number of classes {cite(HOLM_1979)}."
    if any(row.caveat(CaveatKind.ADJUSTED_P) for row in differences):
        yield (
            f"A difference between groups counts as clear only after Holm's adjustment {cite(HOLM_1979)}, "
            "over all pairs of cohorts or all pairs of subgroups that were compared."
        )
    if differences:
        yield "No interval is adjusted for the number of comparisons."
