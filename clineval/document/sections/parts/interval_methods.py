"""The methods' paragraph on confidence intervals."""

from collections.abc import Iterator

from clineval.document.references import Citations
from clineval.document.report import Report
from clineval.results.methods import Method


def sentences(report: Report, cite: Citations) -> Iterator[str]:
    options, methods = report.results.options, report.results.methods
    replicates = report.style.count(options.replicates)
    strata = " within strata of the true class" if report.results.has_reference else ""
    yield f"Intervals are two-sided, at {report.level}."
    if Method.CLOPPER_PEARSON in methods:
        exact = "Proportions of independent cases have"
        if options.interval == "percentile":
            exact = "Prevalence and the no-information rate have"
        yield f"{exact} exact (Clopper–Pearson) limits {cite('clopper')}."
    if methods.isdisjoint({Method.REPAIRED, Method.PERCENTILE, Method.WIDENED}):
        return
    subject = "Other limits" if Method.CLOPPER_PEARSON in methods else "Limits"
    if options.interval == "percentile":
        yield (
            f"{subject} are percentiles of {replicates} bootstrap replicates, in which patients were drawn "
            f"with replacement{strata}, each with all of their cases. Such intervals are too narrow for "
            "small classes."
        )
        return
    yield (
        f"{subject} are percentiles of {replicates} replicates of a Bayesian bootstrap {cite('rubin')}, in "
        f"which each patient drew one weight for all of their cases{strata}."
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
    yield (
        "This interval method is clineval's own and has not been published. Its constants were tuned by "
        "simulation, and its coverage in simulated studies is given in the package's manual."
    )
