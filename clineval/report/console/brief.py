"""The one screen that follows a report: the headline, the top findings, what needs attention, the files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from textwrap import shorten

from clineval.questions.summary.report import build_headline_table
from clineval.questions.verdict.report_evidence import build_verdict_paragraphs
from clineval.questions.verdict.results import Decision
from clineval.report.blocks import Block, Heading, Listing, Paragraph
from clineval.report.console import build_console_report, describe_data
from clineval.report.findings import Priority, Statement, collect_statements
from clineval.report.report import MEANS_OVER_RUNS, Report
from clineval.results.finished import FinishedResults

MAX_LINES = 45
_TABLE_SIZES = ((3, 3), (2, 5), (1, 10), (1, 3))  # cohorts, and rows for each; the first that fits is shown
_MAX_FINDINGS = 5
_MAX_SENTENCES = 4  # of one finding
_MAX_CHARACTERS = 290  # of any other item, which is three lines


@dataclass(frozen=True)
class _Screen:
    """What the screen may hold, and how many items of each list it shows."""

    opening: Sequence[Block]
    findings: Sequence[str]
    attention: Sequence[str]
    files: Sequence[str]
    n_findings: int = 0
    n_attention: int = 0

    @property
    def blocks(self) -> list[Block]:
        blocks = list(self.opening)
        for title, items, count in (
            ("Findings", self.findings, self.n_findings),
            ("Needs your attention", self.attention, self.n_attention),
        ):
            if count < len(items):
                title += f" ({count} of {len(items)}; all are in private/notes.txt)"
            if items:
                blocks += [Heading(title, 2), Listing(items[:count])]
        return [*blocks, Paragraph("\n".join(self.files))]


def build_brief_summary(
    results: FinishedResults,
    urgent: Sequence[str],
    to_do: Sequence[str],
    files: Sequence[str],
    fits: Callable[[Sequence[Block]], bool],
) -> list[Block]:
    """Return as much as `fits` on one screen.

    Args:
        urgent: What needs attention before the report is sent. Any warnings on the input follow it.
        to_do: What needs less attention.
        files: The closing lines, on where the files are.
    """
    report = build_console_report(results)
    warnings = [note.with_advice for note in results.reading.notes if note.warning]
    attention = [_shorten(text) for text in (*urgent, *warnings, *to_do)]
    is_go = any(decision.outcome == "go" for decision in results.get_outputs(Decision))
    findings = [
        _abridge_finding(report, finding)
        for finding in collect_statements(report)
        if not (is_go and finding.priority is Priority.PASS_MARKS)  # the verdict says as much
    ]
    n_first = len(urgent) + len(warnings)
    for n_cohorts, n_rows in _TABLE_SIZES:
        if n_cohorts > len(report.test_cohorts):
            continue
        screen = _Screen(_build_opening(report, n_cohorts, n_rows), findings, attention, files)
        if fits(replace(screen, n_findings=1, n_attention=min(n_first, 2)).blocks):
            break
    # Each step is taken if there is room: the first finding, all that is urgent, and then the rest.
    steps = ["n_findings", *["n_attention"] * n_first, "n_findings", *["n_attention"] * len(to_do)]
    for field in steps + ["n_findings"] * (_MAX_FINDINGS - 2):
        longer = replace(screen, **{field: getattr(screen, field) + 1})
        if fits(longer.blocks):
            screen = longer
    return screen.blocks


def _abridge_finding(report: Report, finding: Statement) -> str:
    text = report.write(finding.all_sentences[:_MAX_SENTENCES])
    return f"{text} ..." if len(finding.all_sentences) > _MAX_SENTENCES else text


def _shorten(text: str) -> str:
    return shorten(text, _MAX_CHARACTERS, placeholder=" ...") if len(text) > _MAX_CHARACTERS else text


def _build_opening(report: Report, n_cohorts: int, n_rows: int) -> list[Block]:
    """Return what was read, the headline table of so many test cohorts, and any verdict."""
    reading = report.results.reading
    lines = [] if report.cohorts[0].name else [describe_data(report.cohorts[0].size)]
    columns = "; ".join(f"{role} = {name}" for role, name in reading.columns_used.items())
    lines.append(shorten(f"Columns: {columns}", 2 * _MAX_CHARACTERS // 3, placeholder=" ..."))
    cohorts = report.test_cohorts[:n_cohorts]
    blocks: list[Block] = [
        Paragraph("\n".join(filter(None, [*lines, report.notice, report.describe_runs(MEANS_OVER_RUNS)])))
    ]
    blocks += build_headline_table(report, cohorts, max_rows=n_rows)
    if decision := report.results.get_output(Decision):
        paragraphs = build_verdict_paragraphs(report, f"Verdict: {decision.outcome}.")
        blocks += [replace(paragraph, text=_shorten(paragraph.text)) for paragraph in paragraphs]
    return blocks
