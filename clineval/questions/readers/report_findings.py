"""Findings of a reader study, beyond the model against the average reader."""

from collections.abc import Iterator, Mapping
from functools import partial

from clineval.questions.readers.report_incorporation import incorporation_bias
from clineval.questions.readers.results import ReaderFinding
from clineval.report.comparisons import MARGIN_WORDS, describe_difference, describe_shared_cases, with_verdict
from clineval.report.phrases import Phrase, clauses, counted, in_sentence, phrase, what, who
from clineval.report.report import Report, Subject
from clineval.report.statement import Priority, Statement, backed, followed_by, found, in_a_mean_run, in_each
from clineval.results.estimates import Estimate
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER
from clineval.results.methods import Method

_SECOND_READING = "some diagnoses would change in any second reading"
_WITH_AID = {"rater": AVERAGE_AIDED, "versus": AVERAGE_READER}


def judged_rows(report: Report) -> list[Estimate]:
    """The differences on which the margin was judged."""
    return [row for row in report.results.estimates if row.readers and any(map(row.caveat, MARGIN_WORDS))]


def leading_difference(subject: Subject, rater: str) -> Estimate | None:
    """From the average reader: the one on which a margin was judged, and otherwise the headline."""
    keys = {"rater": rater, "versus": AVERAGE_READER}
    rows = [row for name in subject.results.headlines if (row := subject.defined(name, **keys))]
    return next((row for row in rows if any(map(row.caveat, MARGIN_WORDS))), rows[0] if rows else None)


def _margin(report: Report) -> Statement:
    options, judged = report.results.options, judged_rows(report)
    is_compared = any(row.key.versus == AVERAGE_READER and row.readers for row in report.results.estimates)
    if not is_compared or (judged and options.primary_metric):
        return Statement("Margin", Priority.MARGIN, [])
    if judged:
        pattern = "no primary measure was stated, so the margin was judged on {what}"
        return Statement(
            "Margin",
            Priority.MARGIN,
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
    return Statement(
        "Margin", Priority.MARGIN, [told], "Choose another primary_metric.", shown_in=("model-readers",)
    )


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
        Priority.AID_FROM_WRONG_MODEL,
        followed_by(in_each(report, _wrong_aid), _SECOND_READING),
        shown_in=("aid-by-model",),
    )
    questions = (({"rater": AVERAGE_READER}, "{what}"), (_WITH_AID, "the change in {what} with aid"))
    told = [each for question in questions for each in in_each(report, partial(_between_groups, *question))]
    yield Statement("Groups of readers", Priority.READER_GROUPS, told, shown_in=("reader-groups",))
    if report.on_console:  # in print they stand above their table
        told = [*in_each(report, own_errors), *doubts_about_the_reference(report)]
        yield Statement(
            "Where they differ",
            Priority.DIFFERING_ERRORS,
            told,
            "A report lists the cases in private/errors.xlsx.",
        )


def compared_with_readers(model: Subject, row: Estimate) -> Phrase:
    """With the model's counts on the readers' cases, if those are not all of its own."""
    if model.place("read") not in model.results.matrices:
        return describe_difference(row, describe_shared_cases(model, row))
    matrix = model.results.matrices[model.place(model.beside_readers)]
    cases, classes = counted(matrix.size.cases, "case"), len(matrix.size.classes)
    if classes < (every := len(model.size.classes)):
        cases = phrase("{cases} in {classes} of {every} classes", cases=cases, classes=classes, every=every)
    where = phrase(
        " on the {cases} that the readers read, where {who} had {right:mean}/{count:mean} right{mean}",
        mean=in_a_mean_run(model),
        cases=cases,
        who=who(model.rater),
        right=matrix.right,
        count=matrix.total,
    )
    return describe_difference(row, where)


def _against_readers(lead: Subject) -> Phrase | None:
    row = leading_difference(lead, lead.rater)
    return row and compared_with_readers(lead, row)


def few_readers(lead: Subject) -> Phrase | None:
    return clauses(
        [
            phrase(
                "with {readers}, the results are about {whom} only, not about readers in general",
                readers=counted(each.numbers["readers"], "reader"),
                whom="this reader" if each.numbers["readers"] == 1 else "these readers",
            )
            for each in found(lead, ReaderFinding.FEW_READERS)
        ]
    )


def effect_of_aid(lead: Subject) -> Phrase | None:
    keys = {"rater": AVERAGE_AIDED, "versus": AVERAGE_READER}
    if not (row := leading_difference(lead, AVERAGE_AIDED)):
        return None
    verb = f"was {row.direction}" if row.direction else "did not clearly change"
    effect = phrase(
        "difference {row}{where}", row=row, where=describe_shared_cases(lead, row, "read both ways")
    )
    effect = with_verdict(effect, row)
    gained, lost = (lead.defined(name, **keys) for name in ("wrong_to_right", "right_to_wrong"))
    if gained and lost:
        effect = phrase(
            "{effect}, with {gained} of {reads} diagnoses turned from wrong to right and {lost} the other "
            "way",
            effect=effect,
            reads=gained.denominator,
            gained=gained.numerator,
            lost=lost.numerator,
        )
    return backed(phrase("the readers' {what} {verb} with aid", what=what(row), verb=verb), effect)


def describe_model_against_readers(report: Report) -> Iterator[Statement]:
    """Yield the findings on the model against the average reader, and on the effect of aid."""
    if not report.results.has_reference:
        return
    against, few = in_each(report, _against_readers), in_each(report, few_readers)
    bias = in_each(report, incorporation_bias)
    topic = "Incorporation bias" if bias else "Few readers"
    yield Statement(
        "Model against readers" if against else topic,
        Priority.INCORPORATION_BIAS if bias else Priority.MODEL_AGAINST_READERS,
        against + bias + few,
        "Use a reference that was made without these readers, or say how it was made." if bias else "",
        shown_in=("readers", "model-readers"),
    )
    yield Statement(
        "Reading with aid", Priority.READING_WITH_AID, in_each(report, effect_of_aid), shown_in=("aid",)
    )
