"""The results in paragraphs: the main estimates, and then the findings on each subject."""

from collections.abc import Callable, Iterator
from functools import partial

from clineval.questions import load_sections
from clineval.questions.summary.report import size_of_cohort
from clineval.report.blocks import Paragraph
from clineval.report.findings import statements
from clineval.report.manuscript.citing import Citing
from clineval.report.manuscript.figures import sought_class
from clineval.report.phrases import Phrase, counted, in_sentence, phrase, what, who, with_counts
from clineval.report.report import MEANS_OVER_RUNS, Report, Subject, sentences
from clineval.report.statement import Statement, backed, in_each
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER

# Each paragraph, and the sections whose findings it tells.
_PARAGRAPHS = {
    "Participants.": ("participants", "missing_reference"),
    "Accuracy.": ("calls", "abstention", "runs", "selection", "choices", "judgements"),
    "Probabilities.": ("probabilities",),
    "Readers.": ("readers", "agreement", "referrals"),
}
_OTHER_SECTIONS = "Further comparisons."
_CAUTIONS = "Cautions."

Tell = Callable[[Subject], Phrase | None]


def _measured(
    report: Report, metrics: list[str], lead: Subject, *, opens: bool = False, label: str = ""
) -> Phrase | None:
    rater = lead.rater if lead.cohort.models or len(lead.cohort.readers) < 2 else AVERAGE_READER
    rows = [row for name in dict.fromkeys(metrics) if (row := lead.defined(name, rater=rater, label=label))]
    if not rows:
        return None
    first = rows[0] if opens and lead.cohort is report.cohorts[0] else None
    values = [
        phrase(
            ("the {what} of {who}{label} on {cases} was {text}" if row is rows[0] else "{what} was {text}")
            + ("" if row.cases == rows[0].cases else " on {cases}"),
            what=in_sentence(row.metric),
            label=label and f" for {label}",
            who=who(rater),
            cases=counted(row.cases, "case"),
            text=with_counts(row, report.style, report.level if row is first else ""),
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
    low, high = (f"{with_counts(row, report.style)} for {row.key.label}" for row in (lowest, highest))
    claim = phrase("the sensitivity of {who} varied by class", who=who(lead.rater))
    return backed(claim, phrase("from {low} to {high}", low=low, high=high))


def _commonest_error(lead: Subject) -> Phrase | None:
    matrix = lead.results.matrices.get(lead.place())
    if not (matrix and len(matrix.used) > 2 and matrix.confusions and matrix.confusions[0].of_class.part > 1):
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


def _average_reader(lead: Subject) -> Phrase | None:
    """Without a model, that is among the main estimates, and is told here only beside its value with aid."""
    row, aided = (lead.headline(rater=name) for name in (AVERAGE_READER, AVERAGE_AIDED))
    if not (row and (lead.cohort.models or aided)):
        return None
    return phrase(
        "the average {what} of the {readers} was {row} on {cases}"
        + (", and {aided} with aid" if aided else ""),
        what=what(row),
        readers=counted(len(lead.cohort.readers), "reader"),
        row=row,
        cases=counted(row.cases, "case"),
        aided=aided or "",
    )


def _openings(report: Report, cite: Citing) -> dict[str, list[str]]:
    def told(tell: Tell, *names: str) -> str:
        return cite(report.say("{told:sentences}", told=in_each(report, tell, len(report.cohorts))), *names)

    def shows(name: str, what: str) -> str:
        return f"{cite.own[name]} shows {what}." if name in cite.own else ""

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
        return {
            "Participants.": who_was_studied,
            "Readers.": [
                shows("headline", "the agreement among the readers"),
                shows("agreement-main", "that of each pair"),
            ],
        }
    leading = [*report.headlines(1), "accuracy"]
    ranking = [name for name in ("macro_auroc", "top3_accuracy") if name not in leading]
    by_class: Tell = partial(_range_of_classes, report)
    ranked: Tell = partial(_measured, report, ranking)
    ranked_in = "overall-probabilities"
    if sought := sought_class(report):
        by_class = partial(_measured, report, ["sensitivity", "specificity"], label=sought)
        ranked, ranked_in = partial(_measured, report, ["auroc"], label=sought), "class-probabilities"
    return {
        "Participants.": who_was_studied,
        "Accuracy.": [
            told(partial(_measured, report, leading, opens=True), "headline", "overall-calls"),
            shows("matrix-panel", "the confusion matrix"),
            told(_commonest_error, "confusions"),
            told(by_class, "classes-panel", "class-calls"),
        ],
        "Probabilities.": [
            told(ranked, ranked_in),
            shows("ranking-panel", "how well the classes were told apart" if sought else "top-k accuracy"),
            shows("calibration-panel", "calibration"),
        ],
        "Readers.": [told(_average_reader, "readers"), shows("readers-main", "the readers' results")],
    }


def _choose_paragraph(statement: Statement) -> str:
    """Return the lead of the paragraph for a finding, which goes by the first table or figure it cites."""
    if not statement.shown_in:
        return _CAUTIONS
    for lead, sections in _PARAGRAPHS.items():
        if any(statement.shown_in[0] in load_sections()[name].exhibits for name in sections):
            return lead
    return _OTHER_SECTIONS


def results(report: Report, cite: Citing) -> Iterator[Paragraph]:
    told: dict[str, list[str]] = {
        lead: [] for lead in (*_PARAGRAPHS, _OTHER_SECTIONS, _CAUTIONS)
    } | _openings(report, cite)
    for statement in (each for each in statements(report) if not each.is_detail):
        told[_choose_paragraph(statement)].append(
            cite(statement.text(report), *statement.shown_in, about=statement.sentences)
        )
    for lead, texts in told.items():
        if text := sentences(*texts):
            yield Paragraph(text, lead)
