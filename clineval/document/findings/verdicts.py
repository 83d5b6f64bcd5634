"""Findings about published claims, pass marks and the input."""

from collections.abc import Iterator

from clineval.document.findings.rows import judged
from clineval.document.findings.statement import Statement
from clineval.document.findings.withheld import withheld_verdicts
from clineval.document.numbers import Bare
from clineval.document.phrases import Phrase, phrase, some, value_alone
from clineval.document.report import Report
from clineval.results.findings import Claim
from clineval.results.verdict import PassMark

WORST_FIRST = ("not met", "too few cases to say", "met")
PASS_MARKS, INPUT = "Pass marks", "Caution about the data"
_MOST_TOLD = 4


def bare_mark(mark: PassMark) -> Bare:
    return Bare(mark.mark, mark.actual.metric, mark.actual.is_difference)


def _failed(report: Report, claim: Claim) -> Phrase:
    return phrase(
        "{subject} is {actual}, not {stated}" + (" (which {other} would give)" if claim.explanations else ""),
        subject=judged(report, claim.actual),
        actual=value_alone(claim.actual, report.style, claim.digits),
        stated=claim.stated,
        other=[each.value for each in claim.explanations[:1]],
    )


def _claims(report: Report) -> Statement:
    claims = report.results.claims
    failed = [_failed(report, claim) for claim in claims if not claim.holds]
    if not failed:
        return Statement(
            "Claims",
            48,
            [Phrase("every claim holds, allowing for its rounding")] if claims else [],
            shown_in=("claims",),
        )
    pattern = "{count} of {total} claims {verb} not hold: {told:clauses}"
    if len(claims) == 1:
        pattern = "the claim does not hold: {told:clauses}"
    verb = "does" if len(failed) == 1 else "do"
    told = some(failed, _MOST_TOLD)
    return Statement(
        "Claims",
        100,
        [phrase(pattern, count=len(failed), total=len(claims), verb=verb, told=told)],
        shown_in=("claims",),
    )


def _pass_marks(report: Report) -> Iterator[Phrase]:
    every, decision = report.results.pass_marks, report.results.decision
    for verdict in WORST_FIRST:
        marks = [
            phrase(
                "{subject} is {actual} against a mark of {mark}",
                subject=judged(report, mark.actual),
                actual=mark.actual,
                mark=bare_mark(mark),
            )
            for mark in every
            if mark.verdict == verdict
        ]
        if marks:
            most = _MOST_TOLD - 1 if verdict == "not met" else 1
            joint = ": " if len(marks) <= most else ", such as: "
            pattern = verdict + " ({count} of {total})" + joint + "{marks:clauses}"
            yield phrase(pattern, count=len(marks), total=len(every), marks=marks[:most])
    if decision:
        yield phrase("the verdict is {outcome}", outcome=decision.outcome)


def about_verdicts(report: Report) -> Iterator[Statement]:
    claims = _claims(report)
    yield claims._replace(sentences=[*claims.sentences, *withheld_verdicts(report, "claims")])
    yield Statement(
        PASS_MARKS,
        98,
        [*_pass_marks(report), *withheld_verdicts(report, "pass_marks")],
        shown_in=("pass-marks",),
    )


def about_input(report: Report) -> Iterator[Statement]:
    """The grave notes alone, where a section has the others. The console has them all at its top."""
    notes = () if report.on_console else report.results.reading.notes
    has_others = "participants" in report.template.whole_sections
    told = [each for each in notes if each.in_print and (each.is_grave or (each.warning and not has_others))]
    weight = 91 if any(each.is_grave for each in told) else 74
    texts = (report.restyled(each.text_in_print.removesuffix(".")) for each in told)
    yield Statement(INPUT, weight, [phrase("{text}", text=text) for text in texts])
