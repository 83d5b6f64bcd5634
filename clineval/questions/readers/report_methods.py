"""The methods text of a reader study."""

from collections.abc import Iterator

from clineval.questions.readers.report_findings import format_margin
from clineval.report.references import HILLIS_2007, Citations
from clineval.report.report import Report
from clineval.results.keys import AVERAGE_READER
from clineval.results.metrics import MIN_RANDOM_READERS, Method

_POOLED_METRICS = ("level_accuracy", "follows_wrong_model", "ignores_right_model", "review_rate")
_SENTENCES_BY_METRIC = {
    "reading_time_ratio": "The ratio of reading times comes from the mean difference of their logarithms.",
    "list_accuracy": "Each differential diagnosis was compared with the model's list of the same length.",
    "review_rate": "Combinations of model and $reader were estimated from the {unaided}reads, and not "
    "observed. They assume that $readers would read as they did alone.",
    "triage_accuracy": (
        "$Cases tied in the model's confidence were divided proportionally between model and $reader."
    ),
    "reference_in_doubt": '"Most $readers" means more than half of those who read $a_case.',
}


def describe_margin_criterion(report: Report) -> str:
    """Return the sentence on what non-inferiority required, with its placeholders, or "" if untested."""
    if not (margin := format_margin(report)):
        return ""
    metric, limit = margin
    return (
        f"Non-inferiority to the {report.unaided_prefix}$readers required the lower confidence limit of the "
        f"difference in {metric} to exceed {limit}."
    )


def describe_panel_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the methods of the average reader's intervals, of non-inferiority and of the majority vote."""
    results, methods = report.results, report.results.methods
    if Method.RANDOM_READERS in methods:
        yield report.words(
            "Means over $readers, and differences from them, used the Obuchowski–Rockette method with "
            f"jackknife covariances and Hillis's degrees of freedom {cite(HILLIS_2007)}. It treats both "
            "patients and $readers as random."
        )
    if Method.FIXED_READERS in methods:
        yield report.words(
            f"Fewer than {MIN_RANDOM_READERS} $readers were treated as fixed, with a jackknife variance over "
            "patients, so such a mean applies to those $readers only."
        )
    if any(model.read_view for model in report.all_models):
        yield report.words("Models were also scored on the $cases that at least one $reader read.")
    if criterion := describe_margin_criterion(report):
        yield report.words(f"{criterion} No other measure was tested for it.")
        if not results.options.primary_metric:
            yield "No primary measure had been stated."
    if results.has_reference and any(cohort.list_raters("vote") for cohort in report.cohorts):
        yield _describe_vote_methods(report)
    if _has_average_auroc(report):
        yield report.words("Each $reader's ratings gave an empirical AUROC, in which ties count half.")
    if any(row.key.metric == "sure_accuracy" and row.key.versus for row in results.estimates):
        yield report.words("At each level of confidence, the model answered as many $cases as the $reader.")
    for metric, sentence in _SENTENCES_BY_METRIC.items():
        if results.has_any(metric):
            yield report.words(sentence.format(unaided=report.unaided_prefix))


def _has_average_auroc(report: Report) -> bool:
    return any(report.get_subject(cohort, AVERAGE_READER).get("macro_auroc") for cohort in report.cohorts)


def _describe_vote_methods(report: Report) -> str:
    if not report.results.options.ordered:
        return report.words("The majority vote is the class that most $readers named; a tie is no answer.")
    text = (
        "The majority vote is the median of the $readers' grades. Of two middle grades, it is the one that "
        "more $readers named or, if as many named each, the higher."
    )
    if report.results.hierarchy:  # families have no order
        text += " Among families, it is the one that most $readers named; a tie is no answer."
    return report.words(text)


def list_unpublished_parts(report: Report, cite: Citations) -> Iterator[str]:
    """Yield clineval's own extensions of the method for a mean over readers."""
    results, methods = report.results, report.results.methods
    few = "is an AUROC or is based on few $cases" if _has_average_auroc(report) else "is based on few $cases"
    extensions = {
        "The interval of a mean proportion over $readers, which is the wider of those on the plain and the "
        "logit scale.": methods & {Method.RANDOM_READERS, Method.FIXED_READERS},
        "The same for a mean reading time, on the log scale.": results.has_any("mean_reading_time"),
        f"Widening of such a mean's interval to that of the bootstrap, where it {few}.": Method.WIDENED
        in methods,
        "A score interval for a difference from the $readers that is based on few $cases.": Method.AS_SCORE
        in methods,
        "A score lower limit for a mean weighted kappa, which allows for rare "
        "large errors.": Method.SCORE_BELOW in methods,
        "Comparisons between groups of $readers, with a variance for each group and Satterthwaite's degrees "
        "of freedom.": any(first.is_reader_group for first, _ in results.compared_groups),
        "Proportions of all reads, in which each $reader is weighted by their "
        "number of reads.": results.has_any(*_POOLED_METRICS),
    }
    return (report.words(text) for text, is_used in extensions.items() if is_used)
