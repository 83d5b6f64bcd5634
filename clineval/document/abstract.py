"""The main result in a sentence for each cohort, for the manuscript's abstract."""

from functools import partial

from clineval.analyses.findings.cohort import Cohort, in_each
from clineval.analyses.findings.phrases import (
    Phrase,
    clauses,
    counted,
    phrase,
    size_of,
    what,
    who,
)
from clineval.analyses.findings.raters import agreement_sentence, compared
from clineval.analyses.readers import AVERAGE_READER
from clineval.document.report import Report


def _result(report: Report, cohort: Cohort) -> Phrase | None:
    if not report.results.has_reference:
        return agreement_sentence(cohort)
    rater = cohort.lead if cohort.models or len(cohort.readers) < 2 else AVERAGE_READER
    metrics = dict.fromkeys([*report.headlines(1), "accuracy", "macro_auroc"])
    rows = [row for name in metrics if (row := cohort.defined(name, rater))]
    if not rows:
        return None
    style, selection = report.style, cohort.population.selection
    values = [phrase("{what} {row}", what=what(row), row=row) for row in rows]
    first = style.interval(rows[0], 3).replace("(", f"({report.level} CI ", 1)
    values[0] = phrase("{what} {first}", what=what(rows[0]), first=first)
    pattern = "on {size} in {classes}, {who} had {values}"
    against = cohort.headline(versus=AVERAGE_READER) if cohort.models else None
    asides = [compared(against)] if against else []
    if selection:
        corrected = "corrected for its choice among {count} models, {what} was {row}"
        row = selection.corrected
        asides.append(phrase(corrected, count=len(selection.ranking), what=what(row), row=row))
    own = cohort.sample(rater)
    cases = cohort.cases.take(own.rows) if own else cohort.cases
    classes = counted((cases.class_sizes > 0).sum(), "class", "classes")
    main = phrase(pattern, size=size_of(cases), classes=classes, who=who(rater), values=values)
    return clauses([main, *asides])


def for_abstract(report: Report) -> str:
    return report.say(
        "{sentences:sentences}",
        sentences=in_each(report.cohorts, partial(_result, report), len(report.cohorts)),
    )
