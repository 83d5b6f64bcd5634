"""The statistical methods, written from what was run."""

from collections.abc import Iterator
from itertools import chain

from clineval.questions import load_questions
from clineval.questions.probabilities.report_scores import scores_or_probabilities, what_is_not_given
from clineval.report.blocks import Block, Heading, Paragraph, References
from clineval.report.references import Citations
from clineval.report.report import Report
from clineval.results.finished import RaterFacts
from clineval.version import __version__


def _raters(report: Report) -> list[RaterFacts]:
    return [rater for cohort in report.cohorts for rater in cohort.raters if rater.role != "vote"]


def describe_cases(report: Report, cite: Citations) -> Iterator[str]:
    options, size = report.results.options, report.results.size
    yield f"Results were computed with clineval {__version__}."
    if options.unit == "patient":
        yield (
            "Each patient was scored once, as one case, from the mean of their records' probabilities or "
            "their commonest diagnosis."
        )
    else:
        if options.unit != "case":
            yield (
                "The records of each case were combined, from the mean of their probabilities or their "
                "commonest diagnosis."
            )
        if size.patients < size.cases:
            yield "Each case was scored, and the cases of one patient were kept together in all resampling."
        else:
            yield "Each case was taken to come from a different patient."
    if not report.results.has_reference:
        yield "There was no reference standard, so only agreement was measured."
        return
    if any(any(cohort.unscored.values()) for cohort in report.cohorts):
        yield "Cases with no reference diagnosis were counted and left out; none was imputed."
    if report.results.has_any("no_reference_rate"):
        yield "Bounds on accuracy count every prediction on these cases as wrong, and then as right."
    if any(rater.has_probabilities for rater in _raters(report)):
        yield (
            "A model's prediction is the class that it reported or, if it reported none, the most probable."
        )
    yield from (report.say("{each}.", each=each) for each in what_is_not_given(report.every_model))
    if report.notice:
        yield report.notice
    if any(rater.abstains for rater in _raters(report)):
        yield "A case with no answer counts as wrong and stays in the denominator, except among the answered."
    if any(rater.size.cases < cohort.size.cases for cohort in report.cohorts for rater in cohort.raters):
        yield "A case that a model or reader was not given has no part in their results."


def describe_cross_validation(report: Report, cite: Citations) -> Iterator[str]:
    """The comparison of corrections gives its own account, as notes."""
    return (report.render(note.in_print) for note in report.results.reading.notes if note.is_method)


# The order of the paragraphs. One with any other lead follows these.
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


def build_methods_section(report: Report) -> Iterator[Block]:
    cite, renamed = Citations(), {"Probabilities.": f"{scores_or_probabilities(report.with_scores)}."}
    if not any(rater.makes_calls for rater in _raters(report)):
        renamed["Accuracy."] = "Classes."
    yield Heading("Methods")
    methods = [question.methods for question in load_questions()]
    for lead in dict.fromkeys(chain(_LEADS, *methods)):
        writers = [by_lead[lead] for by_lead in methods if lead in by_lead]
        text = " ".join(sentence for write in writers for sentence in write(report, cite))
        if text:
            yield Paragraph(text, renamed.get(lead, lead))
    if cite.works:
        yield Heading("References", level=2)
        yield References(cite.works, numbered=True, kind="small")
