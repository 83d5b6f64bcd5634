"""Published claims and pass marks, held against the results."""

from collections.abc import Iterator

from clineval.analyses.findings.verdicts import WORST_FIRST, subject
from clineval.document.blocks import Block, Column, Table
from clineval.document.report import Report, headed
from clineval.document.sentences import say
from clineval.document.tables import Heads, Row, Shown, table


def _claims(report: Report) -> Iterator[Table]:
    rows: list[Row] = [
        [
            say(subject(report.results, claim.actual), report.style),
            claim.stated,
            Shown(claim.actual, "fraction"),
            Shown(claim.actual, digits=claim.digits),
            "Holds" if claim.holds else "Does not hold",
            "; ".join(claim.explanations),
        ]
        for claim in report.results.claims
    ]
    columns = [Column("Claim", "left"), Column("Stated"), Column("n/N"), Column("From these cases")]
    columns += [Column("Verdict", "left"), Column("The stated figure would fit", "left")]
    caption = "A claim holds if the value from these cases rounds to the stated figure."
    return table(report, Heads("claims", "Claims against the cases", caption), columns, rows)


def pass_mark_table(report: Report, most: int | None = None) -> Iterator[Table]:
    marks = sorted(report.results.pass_marks, key=lambda mark: WORST_FIRST.index(mark.verdict))
    rows: list[Row] = [
        [
            say(subject(report.results, mark.actual), report.style),
            f"{'≥' if mark.at_least else '≤'} {report.style.exact(mark.mark)}",
            Shown(mark.actual, "fraction"),
            Shown(mark.actual),
            mark.verdict.capitalize(),
        ]
        for mark in marks[:most]
    ]
    columns = [
        Column("Measure", "left"),
        Column("Mark"),
        Column("n/N"),
        Column("Estimate"),
        Column("Verdict", "left"),
    ]
    caption = "A mark is met when the whole interval reaches it, and not met when none of it does."
    if len(rows) < len(marks):
        caption += f" The first {len(rows)} of {len(marks)} are shown, failures first."
    return table(report, Heads("pass-marks", "Pass marks", caption), columns, rows)


def blocks(report: Report) -> Iterator[Block]:
    results = report.results
    title = " and ".join(["claims"] * bool(results.claims) + ["pass marks"] * bool(results.pass_marks))
    return headed(title.capitalize(), [*_claims(report), *pass_mark_table(report)])
