"""Published claims and pass marks, held against the results."""

from collections.abc import Iterator

from clineval.document.blocks import Block, Column, Table
from clineval.document.findings.decision import still_needed
from clineval.document.findings.rows import judged
from clineval.document.findings.verdicts import WORST_FIRST, bare_mark
from clineval.document.findings.withheld import withheld_verdicts
from clineval.document.report import Report, headed
from clineval.document.sections.parts.verdict import verdict_blocks
from clineval.document.tables import Caption, EstimateCell, Row, table


def _verdict(report: Report, words: str) -> str:
    return words if report.on_console else words.capitalize()


def _claims(report: Report) -> Iterator[Table]:
    rows: list[Row] = [
        [
            report.say("{what}", what=judged(report, claim.actual)),
            claim.stated,
            EstimateCell(claim.actual, "fraction"),
            EstimateCell(claim.actual, digits=claim.digits),
            _verdict(report, "holds" if claim.holds else "does not hold"),
            "; ".join(each.value for each in claim.explanations),
        ]
        for claim in report.results.claims
    ]
    columns = [Column("Claim", "left"), Column("Stated"), Column("n/N"), Column("From these cases")]
    columns += [Column("Verdict", "left"), Column("The stated figure would fit", "left")]
    text = "A claim holds if the value from these cases rounds to the stated figure."
    return table(report, Caption("claims", "Claims against the cases", text, expects=()), columns, rows)


def pass_mark_table(report: Report, most: int | None = None) -> Iterator[Table]:
    marks = sorted(report.results.pass_marks, key=lambda mark: WORST_FIRST.index(mark.verdict))
    at_least, at_most = ("at least", "at most") if report.on_console else ("≥", "≤")
    rows: list[Row] = [
        [
            report.say("{what}", what=judged(report, mark.actual)),
            f"{at_least if mark.at_least else at_most} {report.style.bare(bare_mark(mark))}",
            EstimateCell(mark.actual, "fraction"),
            EstimateCell(mark.actual),
            still_needed(report, mark),
            _verdict(report, mark.verdict),
        ]
        for mark in marks[:most]
    ]
    columns = [
        Column("Measure", "left"),
        Column("Mark"),
        Column("n/N"),
        Column("Estimate"),
        Column("More cases"),
        Column("Verdict", "left"),
    ]
    text = "A mark is met when the whole interval reaches it, and not met when none of it does."
    if any(still_needed(report, mark) for mark in marks[:most]):
        text += " More cases are those of the cohort that would settle it, if the estimate stayed as it is."
    if withheld := withheld_verdicts(report, "pass_marks"):
        text += " " + report.say("{withheld:sentences}", withheld=withheld)
    if len(rows) < len(marks):
        text += f" The first {len(rows)} of {len(marks)} are shown, failures first."
    return table(report, Caption("pass-marks", "Pass marks", text, expects=()), columns, rows)


def blocks(report: Report) -> Iterator[Block]:
    kinds = {"claims": report.results.claims, "pass marks": report.results.pass_marks}
    title = " and ".join(name for name, verdicts in kinds.items() if verdicts) or "pass marks"
    has_own_page = "verdict" in report.template.whole_sections
    verdict = () if has_own_page else verdict_blocks(report)
    return headed(title.capitalize(), [*_claims(report), *verdict, *pass_mark_table(report)])
