"""The table of claims, and the finding on those that do not hold."""

import re
from collections.abc import Iterator

from clineval.questions.claims.results import Claim
from clineval.report.blocks import AlignedText, Column, Table
from clineval.report.phrases import Phrase, phrase, some, value_alone
from clineval.report.report import Report
from clineval.report.row_names import judged
from clineval.report.statement import Priority, Statement
from clineval.report.tables import Caption, EstimateCell, Row, table
from clineval.report.tables.cells import verdict_cell
from clineval.report.withheld import withheld_verdicts

_MOST_TOLD = 4


def _failed(report: Report, claim: Claim) -> Phrase:
    return phrase(
        "{subject} is {actual}, not {stated}" + (" (which {other} would give)" if claim.explanations else ""),
        subject=judged(report, claim.actual),
        actual=value_alone(claim.actual, report.style, claim.digits),
        stated=claim.stated,
        other=[each.value for each in claim.explanations[:1]],
    )


def _summarise_claims(report: Report) -> Statement:
    claims = report.results.all_of(Claim)
    failed = [_failed(report, claim) for claim in claims if not claim.holds]
    if not failed:
        return Statement(
            "Claims",
            Priority.CLAIMS_HOLD,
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
        Priority.FAILED_CLAIMS,
        [phrase(pattern, count=len(failed), total=len(claims), verb=verb, told=told)],
        shown_in=("claims",),
    )


def build_claims_table(report: Report) -> Iterator[Table]:
    rows: list[Row] = [
        [
            report.say("{what}", what=judged(report, claim.actual)),
            AlignedText(claim.stated, re.split("[.,%]", claim.stated)[0]),  # as the user typed it
            EstimateCell(claim.actual, "fraction"),
            EstimateCell(claim.actual, digits=claim.digits),
            verdict_cell(report, "holds" if claim.holds else "does not hold"),
            "; ".join(each.value for each in claim.explanations),
        ]
        for claim in report.results.all_of(Claim)
    ]
    columns = [Column("Claim", "left"), Column("Stated"), Column("n/N"), Column("From these cases")]
    columns += [Column("Verdict", "left"), Column("The stated figure would fit", "left")]
    text = "A claim holds if the value from these cases rounds to the stated figure."
    return table(report, Caption("claims", "Claims against the cases", text, expects=()), columns, rows)


def describe_claims(report: Report) -> Iterator[Statement]:
    """Yield the finding on whether the published figures hold."""
    summary = _summarise_claims(report)
    yield summary._replace(sentences=[*summary.sentences, *withheld_verdicts(report, "claims")])
