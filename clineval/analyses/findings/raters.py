"""Findings that set raters against each other."""

from collections.abc import Iterator, Sequence

from clineval.analyses.estimates import Estimate
from clineval.analyses.findings.cohort import Cohort, in_each
from clineval.analyses.findings.phrases import (
    Finding,
    Phrase,
    clauses,
    counted,
    direction,
    finding,
    phrase,
    what,
    who,
)
from clineval.analyses.metrics import describe
from clineval.analyses.readers import AVERAGE_AIDED, AVERAGE_READER, CHANGES, is_non_inferior
from clineval.intervals.panel import MIN_RANDOM_READERS

_MOST_RIVALS_TOLD = 2


def compared(row: Estimate) -> Phrase:
    """A difference between two raters, with its direction in words."""
    pattern = "{first} did not clearly differ from {second} in {what}"
    if side := direction(row):
        pattern = "{first} had " + side + " {what} than {second}"
    return phrase(
        pattern + ": difference {row:signed}",
        what=what(row),
        first=who(row.rater),
        second=who(row.versus),
        row=row,
    )


def _with_accuracy(cohort: Cohort, row: Estimate, sentence: Phrase) -> Phrase:
    """Accuracy too, where it shows a clear difference that the headline measure does not."""
    other = cohort.defined("accuracy", row.rater, versus=row.versus)
    if (
        other is None
        or not direction(other)
        or describe(row.metric).better != "higher"
        or direction(other) == direction(row)
    ):
        return sentence
    pattern = "{sentence}; its accuracy was " + direction(other) + ": difference {other:signed}"
    return phrase(pattern, sentence=sentence, other=other)


def _against_readers(cohort: Cohort) -> Phrase | None:
    row = cohort.headline(versus=AVERAGE_READER) if cohort.models else None
    if row is None:
        return None
    margin = cohort.results.options.margin
    if margin is None or describe(row.metric).better != "higher":
        return _with_accuracy(cohort, row, compared(row))
    verdict = "non-inferior" if is_non_inferior(row, margin) else "non-inferiority not shown"
    pattern = "{compared}, " + verdict + " at a margin of {margin:exact}"
    return _with_accuracy(cohort, row, phrase(pattern, compared=compared(row), margin=margin))


def _few_readers(cohort: Cohort) -> Phrase | None:
    count = len(cohort.readers)
    if not 0 < count < MIN_RANDOM_READERS:
        return None
    whom = "this reader" if count == 1 else "these readers"
    return phrase(
        f"with {{readers}}, the results are about {whom} only, not about readers in general",
        readers=counted(count, "reader"),
    )


def _aid(cohort: Cohort) -> Phrase | None:
    row = cohort.headline(AVERAGE_AIDED, versus=AVERAGE_READER)
    if row is None:
        return None
    verb = {"higher": "was higher", "lower": "was lower", "": "did not clearly change"}[direction(row)]
    effect = phrase(
        f"the readers' {{what}} {verb} with aid: difference {{row:signed}}", what=what(row), row=row
    )
    gained, lost = (cohort.defined(name, AVERAGE_AIDED, versus=AVERAGE_READER) for name in CHANGES)
    if not (gained and lost):
        return effect
    return phrase(
        "{effect}; of {reads} calls, {gained} turned from wrong to right and {lost} from right to wrong",
        effect=effect,
        reads=round(gained.denominator),
        gained=round(gained.numerator),
        lost=round(lost.numerator),
    )


def _against_models(cohort: Cohort) -> Phrase | None:
    rivals = cohort.models[1:]
    rows = [
        row
        for name in rivals
        if (row := cohort.headline(versus=name) or cohort.headline(name, versus=cohort.lead))
    ]
    if len(rows) <= _MOST_RIVALS_TOLD:
        return clauses([_with_accuracy(cohort, row, compared(row)) for row in rows])
    rows = [row for row in rows if row.metric == rows[0].metric]
    sides: dict[str, list[Phrase]] = {"higher": [], "lower": [], "not clearly different": []}
    for row in rows:
        side = direction(row)
        if row.rater == cohort.lead:
            side = {"higher": "lower", "lower": "higher", "": ""}[side]
        sides[side or "not clearly different"].append(
            who(row.versus if row.rater == cohort.lead else row.rater)
        )
    return phrase(
        "against {lead}, {what} was {clauses:clauses}",
        lead=who(cohort.lead),
        what=what(rows[0]),
        clauses=[phrase(side + " for {names}", names=names) for side, names in sides.items() if names],
    )


def _winner(cohort: Cohort) -> Phrase | None:
    selection = cohort.population.selection
    if selection is None:
        return None
    return phrase(
        "{who} was the best of {count} candidates on these same cases, which flatters it: its "
        "{what} of {apparent:value} is {corrected} after correction for the choice",
        who=who(selection.apparent.rater),
        count=len(selection.ranking),
        what=what(selection.apparent),
        apparent=selection.apparent,
        corrected=selection.corrected,
    )


def _uncorrected_choice(cohort: Cohort) -> Phrase | None:
    count = len(cohort.with_role("model"))
    if cohort.population.selection or count == len(cohort.models):
        return None
    return phrase(
        "{count} models were scored and the first, {who}, is shown in detail; if it was chosen on these "
        "cases, its results are flattered",
        count=count,
        who=who(cohort.lead),
    )


def agreement_sentence(cohort: Cohort) -> Phrase | None:
    if kappa := cohort.defined("fleiss_kappa", AVERAGE_READER):
        pattern = "Fleiss' kappa among the {count} readers was {kappa} on {cases}"
        return phrase(
            pattern, count=len(cohort.readers), kappa=kappa, cases=counted(kappa.denominator, "case")
        )
    first, second, *_ = *cohort.models, *cohort.readers, "", ""
    pair = None if cohort.results.has_reference else cohort.defined("pairwise_kappa", first, versus=second)
    return pair and phrase(
        "Cohen's kappa between {first} and {second} was {pair}",
        first=who(first),
        second=who(second),
        pair=pair,
    )


def about_raters(cohorts: Sequence[Cohort]) -> Iterator[Finding]:
    uncorrected = in_each(cohorts, _uncorrected_choice)
    advice = "The option select_by corrects for that." * bool(uncorrected)
    yield from finding("Picking the winner", 93, in_each(cohorts, _winner) + uncorrected, advice)
    against, few = in_each(cohorts, _against_readers), in_each(cohorts, _few_readers)
    yield from finding("Model against readers" if against else "Few readers", 86, against + few)
    yield from finding("Reading with aid", 72, in_each(cohorts, _aid))
    yield from finding("Model against model", 68, in_each(cohorts, _against_models))
    yield from finding("Agreement", 38, in_each(cohorts, agreement_sentence))


def about_agreement_alone(cohorts: Sequence[Cohort]) -> Iterator[Finding]:
    caution = phrase(
        "there is no reference standard, so these results show whether raters agree, not who is right"
    )
    yield from finding("Agreement", 90, [*in_each(cohorts, agreement_sentence), caution])
