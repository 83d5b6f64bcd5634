"""What each measure means."""

from collections.abc import Iterator

from clineval.report.blocks import Block, Cell, Column, Subhead, Table
from clineval.report.report import Report, headed
from clineval.report.tables import abbreviations, definition

_SCOPES = {
    "overall": "Over all classes",
    "class": "For one class against the rest",
    "class and threshold": "For one class at a threshold",
    "threshold": "At a cut-off of confidence",
}


def build_definitions_section(report: Report) -> Iterator[Block]:
    computed = {(row.metric.name, row.metric.scope) for row in report.results.estimates}
    rows: list[list[Cell] | Subhead] = []
    for scope, subhead in _SCOPES.items():
        defined: list[list[Cell]] = [
            [each.title, definition(each)]
            for each in report.results.metrics
            if each.scope == scope and (each.name, scope) in computed
        ]
        rows += [Subhead(subhead), *defined] if defined else []
    columns = [Column("Measure", "left"), Column("Definition", "left")]
    caption = "The measures of this appendix and of results.csv."
    if any(each.facts.has_raw_scores for each in report.every_model):
        caption += " Where a model gives scores, read its score for a probability."
    table = Table(
        "definitions", "Definitions of the measures", columns, rows, caption, abbreviations(str(rows))
    )
    return headed("Definitions", [table] if rows else [])
