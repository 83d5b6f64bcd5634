"""One page: who was studied, the headline measures beside guessing, and the findings that matter most."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import ceil
from typing import NamedTuple

from clineval.analyses.estimates import Estimate
from clineval.analyses.findings import Finding, findings
from clineval.analyses.findings.cohort import Cohort, in_each
from clineval.analyses.findings.phrases import (
    Phrase,
    counted,
    phrase,
    size_of,
)
from clineval.analyses.readers import AVERAGE_AIDED, AVERAGE_READER
from clineval.document.blocks import Block, Figure, Heading, Paragraph, Subhead, Table
from clineval.document.report import Report, cohort_title
from clineval.document.sections.agreement import overall_table
from clineval.document.sections.class_forest import forest_figures
from clineval.document.sentences import say
from clineval.document.tables import COUNTED, Field, Heads, Line, across, rater_lines
from clineval.inputs.cases import NO_CALL
from clineval.measures.sample import kept

_HEADLINES = ("accuracy", "balanced_accuracy", "macro_auroc", "scaled_brier", "macro_f1", "kappa")
_MOST_ROWS = 14
_MOST_COHORTS = 5

# A cautious reckoning of the page, in lines of body text.
_LINES_ON_PAGE = {"a4": 57, "letter": 53}
_LINES_IN_INCH = 6.1
_CHARACTERS_IN_LINE = 118
_CHARACTERS_IN_TITLE = 55
_CHARACTERS_IN_CELL = 26  # at least
_CHARACTERS_IN_TABLE, _CHARACTERS_IN_COLUMN = 135, 19


def lines_taken(blocks: Sequence[Block]) -> float:
    total = 0.0
    for block in blocks:
        if isinstance(block, Paragraph):
            total += ceil(len(block.lead + block.text) / _CHARACTERS_IN_LINE) + 0.45
        elif isinstance(block, Table):
            total += 5 + ceil(len(block.title + block.caption) / 130) + ceil(len(block.footnote) / 150) * 0.8
            first = max(
                _CHARACTERS_IN_CELL, _CHARACTERS_IN_TABLE - _CHARACTERS_IN_COLUMN * (len(block.columns) - 1)
            )
            for row in block.rows:
                total += 1.2 if isinstance(row, Subhead) else 0.2 + 0.8 * ceil(len(str(row[0])) / first)
        elif isinstance(block, Figure):
            total += 5 + _LINES_IN_INCH * float(block.drawing.get_figheight())
        else:
            total += 2.2
    return total


def lines_on_page(report: Report) -> int:
    return _LINES_ON_PAGE[report.results.options.paper]


def _scored(cohort: Cohort) -> Phrase:
    if not cohort.results.has_reference:
        return phrase("the input holds {size}", size=size_of(cohort.cases))
    sizes = cohort.cases.class_sizes[cohort.cases.class_sizes > 0]
    return phrase(
        "the analysis covers {size}, in {classes} of "
        + "{least} to " * bool(sizes.min() < sizes.max())
        + "{most}",
        size=size_of(cohort.cases),
        classes=counted(len(sizes), "class", "classes"),
        least=int(sizes.min()),
        most=counted(sizes.max(), "case"),
    )


def _introduction(report: Report) -> Paragraph:
    cases = report.results.study.cases
    models, readers = cases.with_role("model"), cases.with_role("reader")
    noun = "way" if report.results.study.model_kind == "rebalancing" else "model"
    raters = [counted(len(each), name) for each, name in ((models, noun), (readers, "reader")) if each]
    if noun == "way":
        raters[0] = phrase("{ways} of handling class imbalance in one model", ways=raters[0])
    opening = "this report sets {raters} against a reference standard"
    if not report.results.has_reference:
        opening = "this report measures the agreement among {raters}"
    sentences = [
        phrase(opening, raters=raters),
        *in_each(report.cohorts[:_MOST_COHORTS], _scored, _MOST_COHORTS),
    ]
    if len(report.cohorts) > _MOST_COHORTS:
        pattern = "this page shows the first {shown} of {all} cohorts"
        sentences.append(phrase(pattern, shown=_MOST_COHORTS, all=len(report.cohorts)))
    return Paragraph(report.say("{sentences:sentences}", sentences=sentences))


def _guessing(cohort: Cohort, metric: str) -> Estimate | None:
    """What a constant answer scores, by each measure's definition."""
    rate, sample = cohort.get("no_information_rate"), cohort.sample(cohort.lead)
    if rate is None or sample is None:
        return None
    if metric == "accuracy":
        return rate
    known = {"balanced_accuracy": 1 / sample.present.sum(), "macro_auroc": 0.5, "scaled_brier": 0, "kappa": 0}
    return Estimate(metric=metric, estimate=known[metric]) if metric in known else None


def _lines(report: Report, cohort: Cohort, room: int) -> list[Line]:
    panel = [AVERAGE_READER if len(cohort.readers) > 1 else name for name in cohort.readers[:1]]
    panel += [AVERAGE_AIDED] * bool(cohort.with_role("aided"))
    raters = [*cohort.leaders[: max(1, room - len(panel) - 1)], *panel][: max(1, room - 1)]
    lines = rater_lines(cohort, dict.fromkeys(raters))
    return [*lines, (["Always the commonest class"], partial(_guessing, cohort))]


def _headline_table(report: Report) -> Iterator[Table]:
    cohorts = report.cohorts[:_MOST_COHORTS]
    if not report.results.has_reference:
        return overall_table(
            report, cohorts, Heads("headline", "Agreement among the readers", numbered=False)
        )
    usual = [name for name in _HEADLINES if name in report.computed]
    metrics = list(dict.fromkeys([*report.headlines(1), *usual, *report.headlines(4)]))[:4]
    lines = [(cohort_title(each), _lines(report, each, _MOST_ROWS // len(cohorts))) for each in cohorts]
    abstains = any((rater.calls == NO_CALL).any() for cohort in cohorts for rater in cohort.cases.raters)
    footnote = "A case with no call counts as wrong." * abstains
    heads = Heads("headline", "Headline measures", footnote=footnote, numbered=False)
    return across(report, heads, [""], lines, [Field(name, COUNTED) for name in metrics])


def as_paragraph(report: Report, finding: Finding) -> Paragraph:
    return Paragraph(say(finding, report.style), lead=finding.topic + ".")


class Page(NamedTuple):
    blocks: list[Block]
    untold: list[Paragraph]  # the findings for which there is no room
    has_forest: bool


@kept
def page(report: Report) -> Page:
    shown: list[Block] = [Heading("Summary"), _introduction(report), *_headline_table(report)]
    room = lines_on_page(report) - 2 * (ceil(len(report.title) / _CHARACTERS_IN_TITLE) - 1)
    told: list[Block] = [Heading("What to keep in mind", level=2)]
    rest: list[Paragraph] = []
    for paragraph in (as_paragraph(report, finding) for finding in findings(report.results)):
        if lines_taken([*shown, *told, paragraph]) <= room:
            told.append(paragraph)
        else:
            rest.append(paragraph)
    shown += told * (len(told) > 1)
    forest = list(forest_figures(report)) if len(report.classes) + lines_taken(shown) < room else []
    fits = len(forest) == 1 and lines_taken([*shown, *forest]) <= room
    return Page([*shown, *forest * fits], rest, fits)


def blocks(report: Report) -> Iterator[Block]:
    yield from page(report).blocks
