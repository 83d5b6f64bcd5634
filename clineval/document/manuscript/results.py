"""The results in paragraphs: the main estimates, and then the findings on each subject."""

from collections.abc import Callable, Iterator
from functools import partial

from clineval.document.blocks import Paragraph
from clineval.document.findings import statements
from clineval.document.findings.statement import backed, in_each
from clineval.document.manuscript.citing import Citing
from clineval.document.numbers import POINTS
from clineval.document.phrases import Phrase, counted, phrase, what, who
from clineval.document.report import MEANS_OVER_RUNS, Report, Subject
from clineval.document.sections.parts.exhibits import EXHIBITS
from clineval.document.sections.summary import size_of_cohort
from clineval.results.estimates import Estimate
from clineval.results.keys import AVERAGE_READER

# Each paragraph, and the sections whose findings it tells.
_PARAGRAPHS = {
    "Participants.": ("participants", "missing_reference"),
    "Accuracy.": ("calls", "abstention", "runs", "selection", "choices", "judgements"),
    "Probabilities.": ("probabilities",),
    "Readers.": ("readers", "agreement", "referrals"),
    "Further comparisons.": ("models", "cohorts", "subgroups", "target_mix"),
}
_OTHERS = "Cautions."

Tell = Callable[[Subject], Phrase | None]


def _counted(report: Report, row: Estimate, *, with_level: bool = False) -> str:
    """As in "0.92 (0.74, 0.99; 23/25)"."""
    text = report.style.interval(row, level=report.level if with_level else "", points=POINTS)
    counts = report.style.fraction(row)
    return f"{text[:-1]}; {counts})" if counts and text.endswith(")") else text


def _measured(report: Report, metrics: list[str], lead: Subject, *, opens: bool = False) -> Phrase | None:
    rater = lead.rater if lead.cohort.models or len(lead.cohort.readers) < 2 else AVERAGE_READER
    rows = [row for name in dict.fromkeys(metrics) if (row := lead.defined(name, rater=rater))]
    if not rows:
        return None
    first = rows[0] if opens and lead.cohort is report.cohorts[0] else None
    values = [
        phrase(
            ("the {what} of {who} on {cases} was {text}" if row is rows[0] else "{what} was {text}")
            + ("" if row.cases == rows[0].cases else " on {cases}"),
            what=what(row),
            who=who(rater),
            cases=counted(row.cases, "case"),
            text=_counted(report, row, with_level=row is first),
        )
        for row in rows
    ]
    return phrase("{first}, and {second}" if values[1:] else "{first}", first=values[0], second=values[1:])


def _range_of_classes(report: Report, lead: Subject) -> Phrase | None:
    rows = [row for name in report.classes if (row := lead.defined("sensitivity", label=name))]
    if len({row.estimate for row in rows}) < 2:
        return None
    # Among equals, the larger class says more.
    lowest = min(rows, key=lambda row: (row.estimate, -row.denominator))
    highest = max(reversed(rows), key=lambda row: (row.estimate, row.denominator))
    low, high = (f"{_counted(report, row)} for {row.key.label}" for row in (lowest, highest))
    claim = phrase("the sensitivity of {who} varied by class", who=who(lead.rater))
    return backed(claim, phrase("from {low} to {high}", low=low, high=high))


def _commonest_error(lead: Subject) -> Phrase | None:
    matrix = lead.results.matrices.get(lead.place())
    if not (matrix and matrix.confusions and matrix.confusions[0].of_class.part > 1):
        return None
    first, *rest = matrix.confusions
    is_tied = bool(rest) and rest[0].of_class.part == first.of_class.part
    claim = (
        "one of the commonest errors" if is_tied else "the commonest error"
    ) + " was to take {truth} for {call}"
    counts = phrase(
        "{part:mean} of {cases}", part=first.of_class.part, cases=counted(first.of_class.whole, "case")
    )
    return backed(phrase(claim, truth=first.truth, call=first.call), counts)


def _average_reader(report: Report, lead: Subject) -> Phrase | None:
    row = lead.headline(rater=AVERAGE_READER) if lead.cohort.models else None
    return row and phrase(
        "the average {what} of the {readers} was {row} on {cases}",
        what=what(row),
        readers=counted(len(lead.cohort.readers), "reader"),
        row=row,
        cases=counted(row.cases, "case"),
    )


def _openings(report: Report, cite: Citing) -> dict[str, list[str]]:
    def told(tell: Tell, *names: str) -> str:
        return cite(report.say("{told:sentences}", told=in_each(report, tell, len(report.cohorts))), *names)

    who_was_studied = [
        cite(
            report.say(
                "the analysis covered {sizes}.",
                sizes=[size_of_cohort(report.subject(each)) for each in report.cohorts],
            ),
            "flow-main",
            "table-1",
        ),
        report.not_a_test([each.group for each in report.cohorts]),
        report.of_runs(MEANS_OVER_RUNS),
    ]
    if not report.results.has_reference:
        return {"Participants.": who_was_studied}
    leading = [*report.headlines(1), "accuracy"]
    shown = cite.own.get("calibration-panel")
    ranking = [name for name in ("macro_auroc", "top3_accuracy") if name not in leading]
    return {
        "Participants.": who_was_studied,
        "Accuracy.": [
            told(partial(_measured, report, leading, opens=True), "headline", "overall-calls"),
            told(partial(_range_of_classes, report), "classes-panel", "class-calls"),
            told(_commonest_error, "matrix-panel", "confusions"),
        ],
        "Probabilities.": [
            told(partial(_measured, report, ranking), "ranking-panel", "overall-probabilities"),
            f"{shown} shows calibration." if shown else "",
        ],
        "Readers.": [told(partial(_average_reader, report), "readers-main", "readers")],
    }


def _paragraph_of(names: tuple[str, ...]) -> str:
    return next(
        (
            lead
            for lead, sections in _PARAGRAPHS.items()
            for each in sections
            if names[:1] and names[0] in EXHIBITS[each]
        ),
        _OTHERS,
    )


def results(report: Report, cite: Citing) -> Iterator[Paragraph]:
    told: dict[str, list[str]] = {lead: [] for lead in (*_PARAGRAPHS, _OTHERS)} | _openings(report, cite)
    for statement in (each for each in statements(report) if not each.is_detail):
        told[_paragraph_of(statement.shown_in)].append(cite(statement.text(report), *statement.shown_in))
    for lead, texts in told.items():
        if text := " ".join(filter(None, texts)):
            yield Paragraph(text, lead)
