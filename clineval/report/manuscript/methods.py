"""The statistical methods in one paragraph. The appendix has them in full."""

from collections.abc import Iterator

from clineval.questions.groups.report_tests import describe
from clineval.questions.readers.report_findings import judged_rows
from clineval.report.blocks import Block, Heading, Paragraph, References
from clineval.report.numbers import Bare
from clineval.report.phrases import in_sentence
from clineval.report.references import (
    CLOPPER_1934,
    DELONG_1988,
    FLEISS_1971,
    HILLIS_2007,
    RUBIN_1981,
    VAN_CALSTER_2016,
    Citations,
)
from clineval.report.report import Report, sentences
from clineval.results.methods import Method
from clineval.version import __version__


def _measures(report: Report, cite: Citations) -> Iterator[str]:
    results, computed = report.results, report.results.computed
    if results.options.unit != "case":
        combined = (
            "patient were combined into one case"
            if results.options.unit == "patient"
            else "case were combined"
        )
        yield f"The records of each {combined}, by their mean probabilities or commonest diagnosis."
    if not results.has_reference:
        yield "There was no reference standard, so only agreement was measured."
        if "fleiss_kappa" in computed:
            yield f"Agreement among the readers was given by Fleiss' kappa {cite(FLEISS_1971)}."
        return
    for name in report.headlines(1):
        meaning = ", the mean sensitivity over the classes" if name == "balanced_accuracy" else ""
        unstated = "" if results.options.primary_metric else "; no primary measure had been stated"
        yield f"The main measure was {in_sentence(results.metric(name))}{meaning}{unstated}."
    yield "Each class was assessed against all the others."
    if any(rater.abstains and rater.role != "vote" for cohort in report.cohorts for rater in cohort.raters):
        yield report.notice
        yield "A case with no answer counted as wrong."
    if report.with_probabilities and not computed.isdisjoint({"auroc", "macro_auroc"}):
        yield (
            "Probabilities were assessed for discrimination, by the area under the receiver operating "
            f"characteristic curve (AUROC), and for calibration {cite(VAN_CALSTER_2016)}."
        )
    if report.with_runs:
        yield "Where a model was trained several times, its results are means over those runs."
    if results.is_locked:
        yield "Cut-offs and other choices were fixed on tuning data, and then applied unchanged."


def _uncertainty(report: Report, cite: Citations) -> Iterator[str]:
    methods, options = report.results.methods, report.results.options
    replicates = report.style.count(options.replicates)
    stratified = "stratified " if report.results.has_reference else ""
    ways = {
        Method.CLOPPER_PEARSON: lambda: f"exact for proportions of independent cases {cite(CLOPPER_1934)}",
        Method.DELONG: lambda: f"DeLong's for AUROCs {cite(DELONG_1988)}",
        Method.REPAIRED: lambda: (
            f"from {replicates} replicates of a Bayesian bootstrap of patients {cite(RUBIN_1981)}, with an "
            "allowance for small classes that has not been published"
        ),
        Method.PERCENTILE: lambda: (
            f"percentiles of {replicates} {stratified}bootstrap replicates of patients"
        ),
    }
    # The percentile bootstrap fixes the class counts, so it cannot give limits for the classes' shares.
    only_for_shares = options.interval == "percentile" and Method.CLOPPER_PEARSON in methods
    if only_for_shares:
        del ways[Method.CLOPPER_PEARSON]
    if used := [words() for method, words in ways.items() if method in methods]:
        yield f"Confidence intervals are two-sided at {report.level}, and are {', or '.join(used)}."
    if only_for_shares:
        yield f"Only the share of cases in a class has Clopper–Pearson limits {cite(CLOPPER_1934)}."
    if Method.DELTA in methods:
        yield "Where agreements and disagreements were plentiful, Cohen's kappa has delta-method limits."
    if any(Method.SCORE in row.methods and row.key.versus for row in report.results.estimates):
        yield "Differences on the same cases were paired by patient, with jackknife score intervals."
    if Method.RANDOM_READERS in methods:
        yield (
            "Results for the average reader used the Obuchowski–Rockette method, which treats both "
            f"patients and readers as samples {cite(HILLIS_2007)}."
        )
    if Method.FIXED_READERS in methods:
        yield "An average over fewer than five readers is about those readers only."
    if options.margin and (rows := judged_rows(report)):
        limit = report.style.bare(Bare(-options.margin, rows[0].metric, True))
        yield (
            f"Non-inferiority to the average {report.unaided}reader required the lower limit of the "
            f"difference in {in_sentence(rows[0].metric)} to lie above {limit}."
        )
    if not report.results.has_patients:
        yield "Each case was taken to come from a different patient."
    if len(report.cohorts) > 1:
        yield "Cohorts were analysed separately."
    yield from describe(report, cite)


def methods(report: Report) -> tuple[list[Block], list[Block]]:
    """The paragraph, and the references that it cites."""
    cite = Citations()
    has_full = "methods" in report.template.whole_sections
    closing = f"Results were computed with clineval {__version__}" + (
        "; the supplementary appendix gives the methods in full." if has_full else "."
    )
    text = sentences(*_measures(report, cite), *_uncertainty(report, cite), closing)
    references: list[Block] = [Heading("References"), References(cite.works, numbered=True, kind="small")]
    return [Paragraph(text, lead="Statistical analysis.")], references if cite.works else []
