"""The statistical methods, written from what was run; the definitions; and what reproduces the results."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from clineval.questions import load_questions
from clineval.questions.probabilities.report import describe_missing_measures, name_model_outputs
from clineval.report.blocks import (
    Block,
    Cell,
    Heading,
    Paragraph,
    References,
    ReportColumn,
    ReportTable,
    Subhead,
)
from clineval.report.references import CLOPPER_1934, DELONG_1988, HOLM_1979, RUBIN_1981, Citations
from clineval.report.report import Report, add_heading
from clineval.report.tables import explain_abbreviations
from clineval.results.estimates import CaveatKind
from clineval.results.finished import PRIVATE_OPTION, RaterFacts
from clineval.results.metrics import FEW_WITH_ERRORS, Method
from clineval.version import __version__, software_versions

OBUCHOWSKI_1997 = (
    "Obuchowski NA. Nonparametric analysis of clustered ROC curve data. Biometrics 1997;53:567–78."
)

# The order of the paragraphs of the methods. One with any other lead follows these.
_LEADS = (
    "Cases.",
    "Cross-validation.",
    "Runs.",
    "Folds.",
    "Accuracy.",
    "Probabilities.",
    "Utility.",
    "Confidence intervals.",
    "Comparisons.",
    "Readers.",
    "Further questions about readers.",
    "Agreement.",
    "Recalibration.",
    "Choices.",
    "Referrals.",
    "Further analyses.",
)
_SCOPE_TITLES = {
    "overall": "Over all classes",
    "class": "For one class against the rest",
    "class and threshold": "For one class at a threshold",
    "threshold": "At a cut-off of confidence",
}
_WEIGHTED_KAPPAS = ("weighted_kappa", "linear_weighted_kappa", "pairwise_kappa", "pairwise_linear_kappa")
_MAX_ITEMS_OF_OPTION = 40


def _list_raters(report: Report) -> list[RaterFacts]:
    """Return the raters of all cohorts, without the majority votes."""
    return [rater for cohort in report.cohorts for rater in cohort.raters if rater.role != "vote"]


def describe_case_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentences on what counts as a case, and on cases that lack a diagnosis or an answer."""
    results = report.results
    yield f"Results were computed with clineval {__version__}."
    if results.options.unit == "patient":
        yield report.words(
            "Each patient was scored once, as one $case, from the mean of their $records' probabilities or "
            "their commonest diagnosis."
        )
    else:
        if results.options.unit != "case":
            yield report.words(
                "The $records of each $case were combined, from the mean of their probabilities or their "
                "commonest diagnosis."
            )
        if results.size.patients < results.size.cases:
            yield report.words(
                "Each $case was scored, and the $cases of one patient were kept together in all resampling."
            )
        else:
            yield report.words("Each $case was taken to come from a different patient.")
    if not results.has_reference:
        yield "There was no reference standard, so only agreement was measured."
        return
    if any(any(cohort.unscored.values()) for cohort in report.cohorts):
        yield report.words("$Cases with no reference diagnosis were counted and left out; none was imputed.")
    if results.has_any("no_reference_rate"):
        yield report.words(
            "Bounds on accuracy count every prediction on these $cases as wrong, and then as right."
        )
    if any(rater.has_probabilities for rater in _list_raters(report)):
        yield "A model's prediction is the class that it reported or, if it reported none, the most probable."
    for sentence in describe_missing_measures(report.all_models):
        yield report.say("{sentence}.", sentence=sentence)
    if report.notice:
        yield report.notice
    if any(rater.abstains for rater in _list_raters(report)):
        yield report.words(
            "$A_case with no answer counts as wrong and stays in the denominator, except among the answered."
        )
    if any(rater.size.cases < cohort.size.cases for cohort in report.cohorts for rater in cohort.raters):
        yield report.words("$A_case that a model or $reader was not given has no part in their results.")


def describe_cross_validation_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the notes in which `compare_rebalancing` tells how it made the predictions."""
    return (report.render(note.in_print) for note in report.results.reading.notes if note.is_method)


def describe_interval_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentences on each kind of confidence interval that was used."""
    results = report.results
    yield f"Intervals are two-sided, at {report.level}."
    if Method.CLOPPER_PEARSON in results.methods:
        subject = report.words("Proportions of independent $cases")
        if results.options.interval == "percentile":
            subject = "Prevalence and the no-information rate"
        yield f"{subject} have exact (Clopper–Pearson) limits {cite(CLOPPER_1934)}."
    if Method.DELONG in results.methods:
        text = "One-vs-rest and macro AUROCs, and their differences, have DeLong's limits and test "
        text += cite(DELONG_1988)
        if results.size.patients < results.size.cases:
            text += report.words(f", with each patient's $cases as one cluster {cite(OBUCHOWSKI_1997)}")
        yield f"{text}. Such intervals are too narrow for small classes, and for AUROCs near 1."
    if results.methods & {Method.REPAIRED, Method.PERCENTILE, Method.WIDENED}:
        yield from _describe_bootstrap(report, cite)


def _describe_bootstrap(report: Report, cite: Citations) -> Iterator[str]:
    results = report.results
    replicates = report.style.format_count(results.options.replicates)
    strata = " within strata of the true class" if results.has_reference else ""
    subject = "Other limits" if results.methods & {Method.CLOPPER_PEARSON, Method.DELONG} else "Limits"
    if Method.SCORE in results.methods:
        subject += " of single results"
    if results.options.interval == "percentile":
        yield report.words(
            f"{subject} are percentiles of {replicates} bootstrap replicates, in which patients were drawn "
            f"with replacement{strata}, each with all of their $cases. Such intervals are too narrow for "
            "small classes."
        )
        return
    yield report.words(
        f"{subject} are percentiles of {replicates} replicates of a Bayesian bootstrap {cite(RUBIN_1981)}, "
        f"in which each patient drew one weight for all of their $cases{strata}."
    )
    if results.has_reference and results.options.design == "fixed":
        yield (
            "The class counts were held fixed, as the study chose them, and the weights within a small class "
            "were made more variable to keep its full variance."
        )
    elif results.has_reference:
        yield "The total weight of each class varied too, since the class mix was itself sampled."
    yield (
        "A resample cannot hold what was never seen, so each replicate also held an unseen patient of random "
        "weight, unfavourable for the lower limit and favourable for the upper."
    )
    if results.has_reference:
        yield (
            "For a single proportion this gives the exact limits. In an average over classes, a few such "
            "patients were shared among the classes, most of all the smallest."
        )
    kappas = (row for row in results.estimates if row.key.metric in _WEIGHTED_KAPPAS)
    if results.options.ordered and any(Method.REPAIRED in row.methods for row in kappas):
        yield (
            "For weighted kappa, the unfavourable patient had a reduced weight, and erred by up to one grade "
            f"more than the largest error seen (two, if fewer than {FEW_WITH_ERRORS} patients had an error), "
            "within the range of the grades that occurred."
        )
    yield (
        "This interval method is clineval's own and has not been published. Its constants were tuned by "
        "simulation, and its coverage in simulated studies is given in the package's manual."
    )


def describe_comparison_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentences on the intervals and tests of differences."""
    methods = report.results.methods
    differences = [row for row in report.results.estimates if row.is_difference]
    if any(row.key.versus for row in differences):
        yield report.words(
            "Differences between models or $readers use the $cases that both had, and are paired by patient."
        )
    if any(row.get_caveat(CaveatKind.SHARED_CLASSES) for row in differences):
        yield report.words(
            "Between groups, averages over classes used the $cases of the classes that both held."
        )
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
    if any(row.get_caveat(CaveatKind.ADJUSTED_P) for row in differences):
        yield (
            f"A difference between groups counts as clear only after Holm's adjustment {cite(HOLM_1979)}, "
            "over all pairs of cohorts or all pairs of subgroups that were compared."
        )
    if differences:
        yield "No interval is adjusted for the number of comparisons."


def build_methods_section(report: Report) -> Iterator[Block]:
    """Yield a paragraph for each lead, with the sentences that all questions give it; then the references."""
    cite = Citations()
    printed_leads = {
        "Cases.": "$Cases.",
        "Readers.": "$Readers.",
        "Further questions about readers.": "Further questions about $readers.",
        "Probabilities.": f"{name_model_outputs(report.subjects_with_scores)}.",
    }
    if not any(rater.makes_calls for rater in _list_raters(report)):
        printed_leads["Accuracy."] = "Classes."
    yield Heading("Methods")
    methods = [question.methods for question in load_questions()]
    for lead in dict.fromkeys(chain(_LEADS, *methods)):
        describers = [by_lead[lead] for by_lead in methods if lead in by_lead]
        if text := " ".join(sentence for describe in describers for sentence in describe(report, cite)):
            yield Paragraph(text, report.words(printed_leads.get(lead, lead)))
    if cite.works:
        yield Heading("References", level=2)
        yield References(cite.works, numbered=True, kind="small")


def build_definitions_section(report: Report) -> Iterator[Block]:
    """Yield the table that defines each measure that was computed."""
    computed = {(row.metric.name, row.metric.scope) for row in report.results.estimates}
    metrics = [metric for metric in report.results.metrics if (metric.name, metric.scope) in computed]
    rows: list[list[Cell] | Subhead] = []
    for scope, subhead in _SCOPE_TITLES.items():
        if in_scope := [metric for metric in metrics if metric.scope == scope]:
            rows.append(Subhead(subhead))
        for metric in in_scope:
            definition = report.words(metric.definition)
            rows.append([report.words(metric.title), definition[0].upper() + definition[1:]])
    columns = [ReportColumn("Measure", "left"), ReportColumn("Definition", "left")]
    caption = "The measures of this appendix and of results.csv."
    if any(model.facts.has_raw_scores for model in report.all_models):
        caption += " Where a model gives scores, read its score for a probability."
    footnote = explain_abbreviations(str(rows))
    table = ReportTable("definitions", "Definitions of the measures", columns, rows, caption, footnote)
    return add_heading("Definitions", [table] if rows else [])


def _format_option(value: Any) -> str:
    """Return an option's value as it would be typed, so no number style applies."""
    if isinstance(value, Mapping):
        texts = []
        for key, item in value.items():
            if isinstance(item, Mapping):
                texts.append(f"{key} ({_format_option(item)})")
            elif item is not None:
                texts.append(f"{key} = {_format_option(item)}")
    elif isinstance(value, list | tuple):
        texts = [_format_option(item) for item in value]
    else:
        return str(value).lower() if isinstance(value, bool) else str(value)
    if len(texts) > _MAX_ITEMS_OF_OPTION:
        texts[_MAX_ITEMS_OF_OPTION:] = [f"{len(texts) - _MAX_ITEMS_OF_OPTION} more in record.json"]
    return ("; " if isinstance(value, Mapping) else ", ").join(texts)


def build_reproducibility_section(report: Report) -> Iterator[Block]:
    """Yield what is needed to reproduce the numbers: the versions, the input's hashes and the options."""
    reading = report.results.reading
    unlisted = ["checklist", "title", "excluded"]
    if not report.results.has_reference:
        unlisted.append("primary_metric")
    settings = {
        name: value
        for name, value in reading.options.items()
        if name not in unlisted and value not in ({}, PRIVATE_OPTION)
    }
    rows: list[list[Cell] | Subhead] = []
    for subhead, entries in (("SHA-256 of the data", reading.hashes), ("Settings", settings)):
        if entries:
            rows.append(Subhead(subhead))
            rows += ([name, _format_option(value)] for name, value in entries.items())
    versions = ", ".join(f"{name} {version}" for name, version in software_versions().items())
    yield Heading("Reproducibility")
    yield Paragraph(
        f"Made with {versions}. The same data, settings and versions give the same numbers. Every result, "
        "with the method of its interval, is in results.csv at full precision."
    )
    columns = [ReportColumn("Name", "left"), ReportColumn("Value", "left")]
    caption = (
        "Settings that name files, columns or their values are kept by the authors. Any other that is not "
        "listed has its default."
    )
    yield ReportTable("options", "Data and settings of the software", columns, rows, caption)
