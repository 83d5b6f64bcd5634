"""The methods' paragraphs on readers."""

from collections.abc import Iterator

from clineval.questions.readers.report_findings import judged_rows
from clineval.report.numbers import Bare
from clineval.report.phrases import in_sentence
from clineval.report.references import HILLIS_2007, Citations
from clineval.report.report import Report
from clineval.results.keys import AVERAGE_READER
from clineval.results.methods import MIN_RANDOM_READERS, Method


def _has_areas(report: Report) -> bool:
    return any(report.subject(cohort, AVERAGE_READER).get("macro_auroc") for cohort in report.cohorts)


def _margin(report: Report) -> Iterator[str]:
    options = report.results.options
    if options.margin and (rows := judged_rows(report)):
        which = "the primary measure" if options.primary_metric else "no primary measure having been stated"
        yield (
            f"Non-inferiority to the average {report.unaided}reader was judged on "
            f"{in_sentence(rows[0].metric)} alone, {which}, and means that the lower limit of the "
            f"difference is above {report.style.bare(Bare(-options.margin, rows[0].metric, True))}."
        )


def _vote(report: Report) -> str:
    if not report.results.options.ordered:
        return "The majority vote is the class that most readers named; a tie is no answer."
    median = (
        "The majority vote is the median of the readers' grades. Of two middle grades, it is the one that "
        "more readers named or, if as many named each, the higher."
    )
    if report.results.hierarchy:  # families have no order
        return f"{median} Among families, it is the one that most readers named; a tie is no answer."
    return median


def of_the_panel(report: Report, cite: Citations) -> Iterator[str]:
    methods = report.results.methods
    if Method.RANDOM_READERS in methods:
        yield (
            "The average reader, and differences from it, were analysed by the Obuchowski–Rockette method "
            f"with Hillis's degrees of freedom {cite(HILLIS_2007)} and jackknife covariances, which treats "
            "both patients and readers as samples."
        )
    if Method.FIXED_READERS in methods:
        yield (
            f"An average of fewer than {MIN_RANDOM_READERS} readers treats them as fixed, with the variance "
            "from a jackknife over patients, and is about those readers only."
        )
    if methods & {Method.RANDOM_READERS, Method.FIXED_READERS}:
        yield "The limits of an average proportion are the wider of those on the plain and the logit scale."
    if Method.SCORE_BELOW in methods:
        yield (
            "The lower limit of an average weighted kappa is a score limit, which allows for large errors "
            "that are rare or were not seen. That extension is clineval's own and unpublished."
        )
    if Method.WIDENED in methods:
        which = "is an AUROC or " if _has_areas(report) else ""
        yield (
            f"Where an average {which}rests on few cases, its limits were widened to those of the bootstrap."
        )
    if Method.AS_SCORE in methods:
        yield "Where a difference from it rests on few cases, that variance was used in a score interval."
    if any(each.beside_readers for each in report.every_model):
        yield "Beside the readers, a model is also given on the cases that at least one of them read."
    yield from _margin(report)
    if report.results.has_reference and any(cohort.with_role("vote") for cohort in report.cohorts):
        yield _vote(report)


def of_further_questions(report: Report, cite: Citations) -> Iterator[str]:
    results, has = report.results, report.results.computed.__contains__
    if _has_areas(report):
        yield "A reader's ratings or probabilities gave an empirical AUROC, in which ties count half."
    if any(first.is_of_readers for first, _ in results.compared_groups):
        yield (
            "Between two groups of readers, the method was extended to take each group's own variance "
            "between readers, and their covariances within and across groups, with Satterthwaite's degrees "
            "of freedom. That extension is clineval's own and unpublished."
        )
    if any(map(has, ("level_accuracy", "follows_wrong_model", "ignores_right_model", "review_rate"))):
        yield (
            "For a proportion of all the readers' reads, clineval extends the method by weighing each reader "
            "as their number of reads."
        )
    if any(row.key.metric == "sure_accuracy" and row.key.versus for row in results.estimates):
        yield "At each level of confidence, the model answered as many of a reader's cases as the reader did."
    if has("mean_reading_time"):
        yield "The upper limit of a mean time is the higher of those on the plain and the log scale."
    if has("reading_time_ratio"):
        yield "The ratio of reading times is from the mean difference of their logarithms."
    if has("list_accuracy"):
        yield "A reader's differential was set against the model's list of the same length on the same case."
    if has("review_rate"):
        yield (
            f"Ways of working together were worked out from the {report.unaided}reads and were not "
            "observed, so they assume that readers would read as they did alone."
        )
    if has("triage_accuracy"):
        yield "Cases that tied in the model's confidence shared the places left."
    if has("reference_in_doubt"):
        yield "Most readers means more than half of those who read a case."
