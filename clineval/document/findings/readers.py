"""Findings of a reader study, beyond the model against the average reader."""

from collections.abc import Iterator, Mapping
from functools import partial

from clineval.document.findings.statement import Statement, backed, followed_by, in_each
from clineval.document.numbers import Bare
from clineval.document.phrases import Phrase, clauses, counted, in_sentence, phrase, what, who
from clineval.document.report import Report, Subject
from clineval.results.caveats import CaveatKind
from clineval.results.estimates import Estimate
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER
from clineval.results.methods import Method

_VERDICTS = {
    CaveatKind.NON_INFERIOR: "non-inferior",
    CaveatKind.NON_INFERIORITY_NOT_SHOWN: "non-inferiority not shown",
}
_SECOND_READING = "some diagnoses would change in any second reading"
_WITH_AID = {"rater": AVERAGE_AIDED, "versus": AVERAGE_READER}


def judged_rows(report: Report) -> list[Estimate]:
    """The differences on which the margin was judged."""
    return [row for row in report.results.estimates if row.readers and any(map(row.caveat, _VERDICTS))]


def leading_difference(subject: Subject, rater: str) -> Estimate | None:
    """From the average reader: the one on which a margin was judged, and otherwise the headline."""
    keys = {"rater": rater, "versus": AVERAGE_READER}
    rows = [row for name in subject.results.headlines if (row := subject.defined(name, **keys))]
    return next((row for row in rows if any(map(row.caveat, _VERDICTS))), rows[0] if rows else None)


def with_verdict(sentence: Phrase, row: Estimate) -> Phrase:
    for kind, verdict in _VERDICTS.items():
        if caveat := row.caveat(kind):
            pattern = "{compared}, {verdict} at a margin of {margin}"
            return phrase(
                pattern,
                compared=sentence,
                verdict=verdict,
                margin=Bare(float(caveat.details[0]), row.metric, True),
            )
    return sentence


def _margin(report: Report) -> Statement:
    options, judged = report.results.options, judged_rows(report)
    is_compared = any(row.key.versus == AVERAGE_READER and row.readers for row in report.results.estimates)
    if not is_compared or (judged and options.primary_metric):
        return Statement("Margin", 0, [])
    if judged:
        pattern = "no primary measure was stated, so the margin was judged on {what}"
        return Statement(
            "Margin",
            85,
            [phrase(pattern, what=what(judged[0]))],
            "State it with primary_metric.",
            is_detail=True,
        )
    stated = in_sentence(report.results.metric(options.primary_metric or "accuracy"))
    told = phrase(
        "non-inferiority was not judged: that needs a difference from the readers in {what}, with higher "
        "as better",
        what=stated,
    )
    return Statement("Margin", 85, [told], "Choose another primary_metric.", shown_in=("model-readers",))


def _wrong_aid(lead: Subject) -> Phrase | None:
    change = lead.defined("accuracy", view="model_wrong", **_WITH_AID)
    follows = lead.defined("follows_wrong_model", rater=AVERAGE_AIDED, view="model_wrong")
    if not (change and follows):
        return None
    verb = f"was {change.direction}" if change.direction else "did not clearly change"
    model = who(lead.results.aided_by or lead.rater)
    return backed(
        phrase("where {model} was wrong, the readers' accuracy {verb} with aid", model=model, verb=verb),
        phrase(
            "difference {change} on {cases}, and readers who had been right followed it in {part} of {reads}",
            cases=counted(change.cases, "case"),
            change=change,
            part=follows.numerator,
            reads=counted(follows.denominator, "read"),
        ),
    )


def _between_groups(keys: Mapping[str, str], pattern: str, lead: Subject) -> Phrase | None:
    told = []
    for first, second in lead.results.compared_groups:
        is_own = first.is_of_readers and first.whole_cohort == lead.cohort.group
        if is_own and (row := lead.headline(group=first, minus_group=second, **keys)) and row.direction:
            scope = ", for these readers only" if Method.FIXED_READERS in row.methods else ""
            words = {"first": first.name, "second": second.name, "direction": row.direction}
            claim = phrase(
                pattern + " was {direction} in group {first} than in group {second}" + scope,
                what=what(row),
                **words,
            )
            told.append(backed(claim, phrase("difference {row}", row=row)))
    return clauses(told[:3])


def _share(row: Estimate) -> Phrase:
    cases = counted(row.denominator, "case")
    return phrase(
        "{part:mean} of {cases}, a share of {row}", part=row.estimate * row.denominator, cases=cases, row=row
    )


def own_errors(lead: Subject) -> Phrase | None:
    if not (row := lead.defined("own_errors", view="with_readers")):
        return None
    claim = (
        "some" if row.estimate else "none"
    ) + " of the errors of {who} were on cases that most readers got right"
    return backed(phrase(claim, who=who(lead.rater)), _share(row))


def _in_doubt(lead: Subject) -> Phrase | None:
    if not ((row := lead.defined("reference_in_doubt", view="with_readers")) and row.estimate):
        return None
    claim = "{who} and most readers sometimes agreed on a diagnosis other than the reference"
    return backed(phrase(claim, who=who(lead.rater)), _share(row))


def doubts_about_the_reference(report: Report) -> list[Phrase]:
    caution = (
        "the reference may be wrong there, but revising only such cases would flatter both the model and "
        "the readers"
    )
    return followed_by(in_each(report, _in_doubt), caution)


def about_readers(report: Report) -> Iterator[Statement]:
    if report.results.options.margin:
        yield _margin(report)
    yield Statement(
        "Aid from a wrong model",
        66,
        followed_by(in_each(report, _wrong_aid), _SECOND_READING),
        shown_in=("aid-by-model",),
    )
    questions = (({"rater": AVERAGE_READER}, "{what}"), (_WITH_AID, "the change in {what} with aid"))
    told = [each for question in questions for each in in_each(report, partial(_between_groups, *question))]
    yield Statement("Groups of readers", 50, told, shown_in=("reader-groups",))
    if report.on_console:  # in print they stand above their table
        told = [*in_each(report, own_errors), *doubts_about_the_reference(report)]
        yield Statement("Where they differ", 20, told, "A report lists the cases in private/errors.xlsx.")
