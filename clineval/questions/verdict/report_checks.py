"""The verdict with its evidence, for the review, the appendix, the console and the page alike."""

from collections.abc import Iterator

from clineval.questions.verdict.report_change_sentences import what_changed
from clineval.questions.verdict.report_decision import decision_sentences, what_would_settle
from clineval.questions.verdict.report_evidence import assurances, check_rows
from clineval.questions.verdict.results import Decision
from clineval.report.blocks import Block, Column, Paragraph, Table
from clineval.report.report import Report


def verdict_paragraphs(report: Report, lead: str = "") -> Iterator[Paragraph]:
    """Yield why the verdict is what it is, what the user vouched for or changed, and what would settle it."""
    yield Paragraph(report.say("{told:sentences}", told=decision_sentences(report)), lead=lead)
    if accepted := assurances(report):
        text = report.say("the user states that {accepted:clauses}.", accepted=accepted)
        yield Paragraph(text, lead="Accepted without evidence.")
    if changed := list(what_changed(report)):
        text = report.say("{changed:sentences}", changed=changed)
        yield Paragraph(text, lead="Changed since the earlier review.")
    if text := what_would_settle(report):
        yield Paragraph(text, lead="What would settle it.")


def checks_table(report: Report) -> Iterator[Table]:
    if decision := report.results.one_of(Decision):
        columns = [Column(title, "left") for title in ("Check", "Result", "Evidence")]
        rows = [[row.check.value, row.status.capitalize(), row.text] for row in check_rows(report, decision)]
        yield Table("checks", "Checks for a go", columns, rows, numbered=False)


def verdict_blocks(report: Report) -> Iterator[Block]:
    """Yield all of it, for an output that has no page for the verdict."""
    if decision := report.results.one_of(Decision):
        yield from verdict_paragraphs(report, f"Verdict: {decision.outcome}.")
        yield from checks_table(report)
