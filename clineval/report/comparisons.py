"""A difference between two raters in words."""

from clineval.report.numbers import Bare
from clineval.report.phrases import Phrase, Value, counted, phrase, what, who
from clineval.report.report import Subject
from clineval.report.statement import backed
from clineval.results.caveats import CaveatKind
from clineval.results.estimates import Estimate


def describe_difference(row: Estimate, where: Value = "") -> Phrase:
    """A difference between two raters, with its direction in words. `where` says on which cases."""
    pattern = "{first} did not clearly differ from {second} in {what}"
    if row.direction:
        pattern = "{first} had {direction} {what} than {second}"
    first, second = who(row.key.rater), who(row.key.versus)
    return backed(
        phrase(pattern, first=first, direction=row.direction, what=what(row), second=second),
        with_verdict(phrase("difference {row}{where}", row=row, where=where), row),
    )


def is_on_fewer_cases(lead: Subject, row: Estimate) -> bool:
    """Whether a difference is about other cases than a result of either rater is."""
    sides = (lead.get(row.metric.name, rater=name) for name in (row.key.rater, row.key.versus))
    return any(side and side.cases != row.cases for side in sides)


def describe_shared_cases(lead: Subject, row: Estimate, shared: str = "that both had") -> Value:
    if not is_on_fewer_cases(lead, row):
        return ""
    return phrase(" on the {cases} {shared}", cases=counted(row.cases, "case"), shared=shared)


MARGIN_WORDS = {
    CaveatKind.NON_INFERIOR: "non-inferior",
    CaveatKind.NON_INFERIORITY_NOT_SHOWN: "non-inferiority not shown",
}


def with_verdict(sentence: Phrase, row: Estimate) -> Phrase:
    for kind, verdict in MARGIN_WORDS.items():
        if caveat := row.caveat(kind):
            pattern = "{compared}, {verdict} at a margin of {margin}"
            return phrase(
                pattern,
                compared=sentence,
                verdict=verdict,
                margin=Bare(float(caveat.details[0]), row.metric, True),
            )
    return sentence
