"""The table of claims, and the finding on those that do not hold."""

import re
from collections.abc import Iterator

from clineval.questions.claims.results import Claim
from clineval.report.blocks import AlignedText, ReportColumn, ReportTable
from clineval.report.cells import EstimateCell, build_verdict_cell
from clineval.report.descriptions import describe_withheld_verdicts, name_estimate_in_full
from clineval.report.findings import Priority, Statement
from clineval.report.phrases import Phrase, format_without_limits, phrase
from clineval.report.report import Report
from clineval.report.tables import Caption, Row, tabulate_rows

_MAX_FAILURES_IN_FINDING = 4


def build_claims_table(report: Report) -> Iterator[ReportTable]:
    """Return the table of each claim beside its result, with any definitions that would give its figure."""
    rows: list[Row] = [
        [
            report.say("{what}", what=name_estimate_in_full(report, claim.actual)),
            AlignedText(claim.stated, re.split("[.,%]", claim.stated)[0]),
            EstimateCell(claim.actual, "fraction"),
            EstimateCell(claim.actual, digits=claim.digits),
            build_verdict_cell(report, "holds" if claim.holds else "does not hold"),
            "; ".join(report.words(definition.value) for definition in claim.explanations),
        ]
        for claim in report.results.get_outputs(Claim)
    ]
    columns = [ReportColumn("Claim", "left"), ReportColumn("Stated"), ReportColumn("n/N")]
    columns += [ReportColumn(report.words("From these $cases")), ReportColumn("Verdict", "left")]
    columns.append(ReportColumn("The stated figure would fit", "left"))
    title = report.words("Claims against the $cases")
    text = report.words("A claim holds if the value from these $cases rounds to the stated figure.")
    return tabulate_rows(report, Caption("claims", title, text, expects=()), columns, rows)


def _describe_failure(report: Report, claim: Claim) -> Phrase:
    return phrase(
        "{what} was {actual}, not {stated}" + (" (which {other} would give)" if claim.explanations else ""),
        what=name_estimate_in_full(report, claim.actual),
        actual=format_without_limits(claim.actual, report.style, claim.digits),
        stated=claim.stated,
        other=report.words(claim.explanations[0].value) if claim.explanations else "",
    )


def describe_claims(report: Report) -> Iterator[Statement]:
    """Yield the finding on whether the published figures hold."""
    claims = report.results.get_outputs(Claim)
    failures = [_describe_failure(report, claim) for claim in claims if not claim.holds]
    parts = []
    if failures:
        pattern = "{count} of {total:word} claims did not hold"
        if len(failures) == len(claims):
            pattern = {1: "the claim did not hold", 2: "neither claim held"}.get(
                len(claims), "none of the {total:word} claims held"
            )
        parts = [
            phrase(pattern, count=len(failures), total=len(claims)),
            *failures[:_MAX_FAILURES_IN_FINDING],
        ]
    elif claims:
        parts.append(Phrase("every claim held, allowing for rounding"))
    priority = Priority.FAILED_CLAIMS if failures else Priority.CLAIMS_HOLD
    yield Statement(
        "Claims", priority, parts + describe_withheld_verdicts(report, "claims"), shown_in=("claims",)
    )
