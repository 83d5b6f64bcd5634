"""The main result in a sentence for each cohort, for the manuscript's abstract."""

from functools import partial

from clineval.questions.agreement.report import agreement_sentence
from clineval.questions.choices.report_findings import operating_point
from clineval.questions.groups.report_test_sentences import clearest_gaps
from clineval.questions.readers.report_findings import (
    compared_with_readers,
    effect_of_aid,
    few_readers,
    leading_difference,
)
from clineval.questions.readers.report_incorporation import incorporation_bias
from clineval.report.numbers import POINTS
from clineval.report.phrases import (
    Phrase,
    clauses,
    counted,
    phrase,
    ranging,
    size_in_words,
    varied,
    what,
    who,
)
from clineval.report.report import PATIENTS_NOT_TRAINING, Report, Subject, sentences
from clineval.report.statement import in_each
from clineval.results.estimates import Estimate
from clineval.results.keys import AVERAGE_READER


def _value(report: Report, row: Estimate, *, cases: int, is_first: bool) -> Phrase:
    text = report.style.interval(row, level=report.level if is_first else "", points=POINTS)
    pattern = "{what} {text}" if row.cases == cases else "{what} {text} on {own}"
    return phrase(pattern, what=what(row), text=text, own=counted(row.cases, "case"))


def _against_readers(model: Subject, difference: Estimate) -> Phrase:
    """Where the readers read a subset, both sides' values on it, which the main result is not about."""
    own = model.get(difference.metric.name, view=model.beside_readers)
    readers = model.get(difference.metric.name, rater=AVERAGE_READER)
    sentence = compared_with_readers(model, difference)
    if model.beside_readers and own and readers:
        pattern = "{compared}, with {own} for {who} and {readers} for the average reader"
        sentence = phrase(pattern, compared=sentence, own=own, who=who(model.rater), readers=readers)
    if read := model.unequal_reading:
        pattern = "{sentence}, each reader being compared on the {read} cases that they read"
        sentence = phrase(pattern, sentence=sentence, read=ranging(read))
    return sentence


def _of_runs(count: int, row: Estimate) -> Phrase:
    means = phrase("these are means over {count} runs", count=count)
    if row.spread is None:
        return means
    return phrase(
        "{means}, between which {what} {varied}",
        means=means,
        what=what(row),
        varied=varied(row.spread, row.metric),
    )


def _result(report: Report, lead: Subject) -> Phrase | None:
    cohort, selection = lead.cohort, report.results.selection
    if not report.results.has_reference:
        return agreement_sentence(lead)
    rater = lead.rater if cohort.models or len(cohort.readers) < 2 else AVERAGE_READER
    metrics = dict.fromkeys([*report.headlines(1), "accuracy", "macro_auroc"])
    rows = [row for name in metrics if (row := lead.defined(name, rater=rater))]
    if not rows:
        return None
    size = facts.size if (facts := cohort.rater(rater)) else cohort.size
    told = [
        phrase(
            "on {size} in {classes}, {who} had {values}",
            size=size_in_words(size),
            classes=counted(len(size.classes), "class", "classes"),
            who=who(rater),
            values=[_value(report, row, cases=size.cases, is_first=row is rows[0]) for row in rows],
        )
    ]
    if facts and facts.runs:
        told.append(_of_runs(len(facts.runs), rows[0]))
    elif facts and facts.folds:
        told.append(phrase("these pool the predictions of {folds}", folds=counted(len(facts.folds), "fold")))
    if against := leading_difference(lead, lead.rater):
        told.append(_against_readers(lead, against))
    if aid := None if cohort.models else effect_of_aid(lead):
        told.append(aid)
    if (against or not cohort.models) and (bias := incorporation_bias(lead)):
        told.append(bias)
    if (against or aid) and (few := few_readers(lead)):
        told.append(few)
    if selection and selection.corrected.key.group == cohort.group:
        pattern, row = "corrected for its choice among {count} models, {what} was {row}", selection.corrected
        told.append(phrase(pattern, count=len(selection.ranking), what=what(row), row=row))
    if cohort.is_tuning and cohort.name:
        told.append(Phrase("the choices were made on this cohort, so it is not a test"))
    return clauses([*told, *filter(None, [operating_point(lead)])])


def for_abstract(report: Report) -> str:
    told = in_each(report, partial(_result, report), len(report.cohorts)) + clearest_gaps(report)
    intervals = (
        f"The intervals hold {PATIENTS_NOT_TRAINING}."
        if told and report.with_runs and report.results.has_reference
        else ""
    )
    return sentences(report.say("{told:sentences}", told=told), intervals, report.notice)
