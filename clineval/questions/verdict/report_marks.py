"""Published claims and pass marks, held against the results."""

from collections.abc import Iterator

from clineval.questions.claims.report import build_claims_table
from clineval.questions.claims.results import Claim
from clineval.questions.verdict.report_checks import verdict_blocks
from clineval.questions.verdict.report_decision import still_needed
from clineval.questions.verdict.report_findings import WORST_FIRST, bare_mark
from clineval.questions.verdict.results import PassMark
from clineval.report.blocks import AlignedText, Block, Cell, Column, Table
from clineval.report.report import Report, headed
from clineval.report.row_names import judged
from clineval.report.tables import Caption, EstimateCell, Row, table
from clineval.report.tables.cells import bare_head, verdict_cell
from clineval.report.withheld import withheld_verdicts


def _mark_cell(report: Report, mark: PassMark) -> Cell:
    number = bare_mark(mark)
    if report.on_console:
        return f"{'at least' if mark.at_least else 'at most'} {report.style.bare(number)}"
    sign = "≥" if mark.at_least else "≤"
    return AlignedText(f"{sign} {report.style.bare(number)}", f"{sign} {bare_head(report, number)}")


def pass_mark_table(report: Report, most: int | None = None) -> Iterator[Table]:
    marks = sorted(report.results.all_of(PassMark), key=lambda mark: WORST_FIRST.index(mark.verdict))
    rows: list[Row] = [
        [
            report.say("{what}", what=judged(report, mark.actual)),
            _mark_cell(report, mark),
            EstimateCell(mark.actual, "fraction"),
            EstimateCell(mark.actual),
            still_needed(report, mark),
            verdict_cell(report, mark.verdict),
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


def build_judgements_section(report: Report) -> Iterator[Block]:
    kinds = {"claims": report.results.all_of(Claim), "pass marks": report.results.all_of(PassMark)}
    title = " and ".join(name for name, verdicts in kinds.items() if verdicts) or "pass marks"
    has_own_page = "verdict" in report.template.whole_sections
    verdict = () if has_own_page else verdict_blocks(report)
    return headed(title.capitalize(), [*build_claims_table(report), *verdict, *pass_mark_table(report)])
