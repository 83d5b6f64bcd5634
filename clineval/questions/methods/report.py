"""The statistical methods, written from what was run; the definitions; and what reproduces the results."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from clineval.questions import load_questions
from clineval.questions.probabilities.report import name_model_outputs
from clineval.questions.probabilities.report_findings import describe_missing_measures
from clineval.questions.standard_methods.report import has_standard_table
from clineval.report.blocks import (
    Block,
    Cell,
    Heading,
    Listing,
    Paragraph,
    References,
    ReportColumn,
    ReportTable,
    Subhead,
)
from clineval.report.references import Citations
from clineval.report.report import Report, add_heading
from clineval.report.tables import explain_abbreviations
from clineval.results.finished import PRIVATE_OPTION, RaterFacts
from clineval.version import __version__, software_versions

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
    "Agreement.",
    "Recalibration.",
    "Choices.",
    "Referrals.",
    "Further analyses.",
)
_UNPUBLISHED = "Unpublished methods."  # a list, which comes last
_SCOPE_TITLES = {
    "overall": "Over all classes",
    "class": "For one class against the rest",
    "class and threshold": "For one class at a threshold",
    "threshold": "At a cut-off of confidence",
}
_MAX_ITEMS_OF_OPTION = 40


def _list_raters(report: Report) -> list[RaterFacts]:
    """Return the raters of all cohorts, without the majority votes."""
    return [rater for cohort in report.cohorts for rater in cohort.raters if rater.role != "vote"]


def describe_unit(report: Report) -> Iterator[str]:
    """Yield the sentences on how several records became one case, if they did."""
    unit = report.results.options.unit
    if unit == "case":
        return
    each = "patient" if unit == "patient" else "$case"
    raters = _list_raters(report)
    has_scores = [rater.has_probabilities or rater.has_raw_scores for rater in raters]
    if any(has_scores):
        what = "scores" if any(rater.has_raw_scores for rater in raters) else "probabilities"
        yield report.words(f"$Record-level {what} were averaged for each {each}.")
    if not all(has_scores):
        yield report.words(f"The most frequent $record-level diagnosis was used for each {each}.")


def describe_cut_off_of_two_classes(report: Report) -> str:
    """Return the sentence that two classes were told apart at 0.5, or "" unless every model did so."""
    if not (
        report.positive_class
        and report.all_models
        and all(model.facts.cuts_at_half for model in report.all_models)
    ):
        return ""
    pattern = "$cases were classified as {label} at a probability above {half:exact}"
    pattern += ", unless a locked threshold is stated." if report.results.is_locked else "."
    return report.say(pattern, label=report.positive_class, half=0.5)


def describe_case_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the sentences on what counts as a case, and on cases that lack a diagnosis or an answer."""
    results = report.results
    yield f"Results were computed with clineval {__version__}."
    yield from describe_unit(report)
    if results.size.patients < results.size.cases:
        yield report.words("The $cases of one patient were kept together in all resampling.")
    elif results.options.unit != "patient":
        yield report.words("Each $case was assumed to come from a different patient.")
    if not results.has_reference:
        yield "There was no reference standard, so only agreement was measured."
        return
    if any(any(cohort.unscored.values()) for cohort in report.cohorts):
        yield report.words("$Cases with no reference diagnosis were excluded, without imputation.")
    if results.has_any("no_reference_rate"):
        yield report.words(
            "Bounds on accuracy count every prediction on these $cases as incorrect, and then as correct."
        )
    if rule := describe_cut_off_of_two_classes(report):
        yield rule
    elif any(rater.has_probabilities for rater in _list_raters(report)):
        yield "A model's prediction is the class that it reported or, if it reported none, the most probable."
    if sentences := describe_missing_measures(report.all_models):
        yield report.write(sentences)
    if report.notice:
        yield report.notice
    if any(rater.abstains for rater in _list_raters(report)):
        yield report.words("Unanswered $cases counted as errors, except in results on answered $cases.")
    if any(rater.size.cases < cohort.size.cases for cohort in report.cohorts for rater in cohort.raters):
        yield report.words("Each model or $reader was scored only on the $cases that they were given.")


def describe_cross_validation_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the notes in which `compare_rebalancing` tells how it made the predictions."""
    return (report.render(note.in_print) for note in report.results.reading.notes if note.is_method)


def build_methods_section(report: Report) -> Iterator[Block]:
    """Yield a paragraph for each lead, with the sentences that all questions give it; then the references."""
    cite = Citations()
    printed_leads = {
        "Cases.": "$Cases.",
        "Readers.": "$Readers.",
        "Probabilities.": f"{name_model_outputs(report.subjects_with_scores)}.",
    }
    if not any(rater.makes_calls for rater in _list_raters(report)):
        printed_leads["Accuracy."] = "Classes."
    yield Heading("Methods")
    methods = [question.methods for question in load_questions()]

    def collect(lead: str) -> list[str]:
        return [text for by_lead in methods if lead in by_lead for text in by_lead[lead](report, cite)]

    for lead in dict.fromkeys(chain(_LEADS, *methods)):
        if lead != _UNPUBLISHED and (sentences := collect(lead)):
            yield Paragraph(" ".join(sentences), report.words(printed_leads.get(lead, lead)))
    if parts := collect(_UNPUBLISHED):
        text = (
            "The parts listed below are clineval's own, and have not been published or peer reviewed. The "
            "manual that comes with clineval reports simulations of their error rates."
        )
        if has_standard_table(report):
            text += " The section on standard methods repeats the headline results without them."
        yield Paragraph(text, _UNPUBLISHED, is_introduction=True)
        yield Listing(parts)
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
        f"Made with {versions}, and the seed {report.results.options.seed}. The same data, settings and "
        "versions give the same numbers. Every result, with the method of its interval, is in results.csv "
        "at full precision. record.json has the settings, and the SHA-256 of each input."
    )
    columns = [ReportColumn("Name", "left"), ReportColumn("Value", "left")]
    caption = (
        "Settings that name files, columns or their values are kept by the authors. Any other that is not "
        "listed has its default."
    )
    yield ReportTable("options", "Data and settings of the software", columns, rows, caption)
