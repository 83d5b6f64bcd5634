"""Findings that set raters against each other."""

from collections.abc import Iterator

from clineval.document.findings.incorporation import incorporation_bias
from clineval.document.findings.readers import leading_difference, with_verdict
from clineval.document.findings.runs import within_the_spread
from clineval.document.findings.statement import Statement, backed, found, in_a_mean_run, in_each
from clineval.document.phrases import Phrase, Value, clauses, counted, phrase, what, who
from clineval.document.report import Report, Subject
from clineval.results.estimates import Estimate
from clineval.results.findings import FindingKind
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER

_MOST_RIVALS_TOLD = 2


def _compared(row: Estimate, where: Value = "") -> Phrase:
    """A difference between two raters, with its direction in words. `where` says on which cases."""
    pattern = "{first} did not clearly differ from {second} in {what}"
    if row.direction:
        pattern = "{first} had {direction} {what} than {second}"
    first, second = who(row.key.rater), who(row.key.versus)
    return backed(
        phrase(pattern, first=first, direction=row.direction, what=what(row), second=second),
        with_verdict(phrase("difference {row}{where}", row=row, where=where), row),
    )


def _is_on_fewer_cases(lead: Subject, row: Estimate) -> bool:
    """Whether a difference is about other cases than a result of either rater is."""
    sides = (lead.get(row.metric.name, rater=name) for name in (row.key.rater, row.key.versus))
    return any(side and side.cases != row.cases for side in sides)


def _on_shared_cases(lead: Subject, row: Estimate, shared: str = "that both had") -> Value:
    if not _is_on_fewer_cases(lead, row):
        return ""
    return phrase(" on the {cases} {shared}", cases=counted(row.cases, "case"), shared=shared)


def compared_with_readers(model: Subject, row: Estimate) -> Phrase:
    """With the model's counts on the readers' cases, if those are not all of its own."""
    if model.place("read") not in model.results.matrices:
        return _compared(row, _on_shared_cases(model, row))
    matrix = model.results.matrices[model.place(model.beside_readers)]
    cases, classes = counted(matrix.size.cases, "case"), len(matrix.size.classes)
    if classes < (every := len(model.size.classes)):
        cases = phrase("{cases} in {classes} of {every} classes", cases=cases, classes=classes, every=every)
    where = phrase(
        " on the {cases} that the readers read, where {who} had {right:mean}/{count:mean} right{mean}",
        mean=in_a_mean_run(model),
        cases=cases,
        who=who(model.rater),
        right=matrix.right,
        count=matrix.total,
    )
    return _compared(row, where)


def _against_readers(lead: Subject) -> Phrase | None:
    row = leading_difference(lead, lead.rater)
    return row and compared_with_readers(lead, row)


def few_readers(lead: Subject) -> Phrase | None:
    return clauses(
        [
            phrase(
                "with {readers}, the results are about {whom} only, not about readers in general",
                readers=counted(each.numbers["readers"], "reader"),
                whom="this reader" if each.numbers["readers"] == 1 else "these readers",
            )
            for each in found(lead, FindingKind.FEW_READERS)
        ]
    )


def effect_of_aid(lead: Subject) -> Phrase | None:
    keys = {"rater": AVERAGE_AIDED, "versus": AVERAGE_READER}
    if not (row := leading_difference(lead, AVERAGE_AIDED)):
        return None
    verb = f"was {row.direction}" if row.direction else "did not clearly change"
    effect = phrase("difference {row}{where}", row=row, where=_on_shared_cases(lead, row, "read both ways"))
    effect = with_verdict(effect, row)
    gained, lost = (lead.defined(name, **keys) for name in ("wrong_to_right", "right_to_wrong"))
    if gained and lost:
        effect = phrase(
            "{effect}, with {gained} of {reads} diagnoses turned from wrong to right and {lost} the other "
            "way",
            effect=effect,
            reads=gained.denominator,
            gained=gained.numerator,
            lost=lost.numerator,
        )
    return backed(phrase("the readers' {what} {verb} with aid", what=what(row), verb=verb), effect)


def _against_models(lead: Subject) -> Phrase | None:
    rows = {
        name: row
        for name in lead.cohort.models[1:]
        if (row := lead.headline(versus=name) or lead.headline(rater=name, versus=lead.rater))
    }
    if len(rows) <= _MOST_RIVALS_TOLD:
        return clauses([_compared(row, _on_shared_cases(lead, row)) for row in rows.values()])
    first = next(iter(rows.values()))
    sides: dict[str, list[Phrase]] = {"higher": [], "lower": [], "not clearly different": []}
    for name, row in rows.items():
        if row.metric is first.metric:
            reversed_side = {"higher": "lower", "lower": "higher", "": ""}[row.direction]
            side = row.direction if row.key.rater == name else reversed_side
            sides[side or "not clearly different"].append(who(name))
    shared = (
        " on the cases that both had" if any(_is_on_fewer_cases(lead, row) for row in rows.values()) else ""
    )
    return phrase(
        "against {lead}" + shared + ", {what} was {clauses:clauses}",
        lead=who(lead.rater),
        what=what(first),
        clauses=[phrase(side + " for {names}", names=names) for side, names in sides.items() if names],
    )


def _winner(lead: Subject) -> Phrase | None:
    selection = lead.results.selection
    if selection is None or selection.apparent.key.group != lead.cohort.group:
        return None
    return phrase(
        "{who} was the best of {count} candidates on these same cases, which flatters it: its "
        "{what} of {apparent:value} is {corrected} after correction for the choice",
        who=who(selection.apparent.key.rater),
        count=len(selection.ranking),
        what=what(selection.apparent),
        apparent=selection.apparent,
        corrected=selection.corrected,
    )


def _uncorrected_choice(lead: Subject) -> Phrase | None:
    count = len(lead.cohort.with_role("model"))
    if lead.results.selection or count == len(lead.cohort.models):
        return None
    return phrase(
        "{count} models were scored and the first, {who}, is shown in detail; if it was chosen on these "
        "cases, its results are flattered",
        count=count,
        who=who(lead.rater),
    )


def agreement_sentence(lead: Subject) -> Phrase | None:
    cohort = lead.cohort
    if kappa := lead.defined("fleiss_kappa", rater=AVERAGE_READER):
        return backed(
            phrase(
                "agreement among the {count} readers was measured by Fleiss' kappa", count=len(cohort.readers)
            ),
            phrase("{kappa} on {cases}", kappa=kappa, cases=counted(kappa.cases, "case")),
        )
    first, second, *_ = *cohort.models, *cohort.readers, "", ""
    pair = None if lead.results.has_reference else lead.defined("pairwise_kappa", rater=first, versus=second)
    return pair and phrase(
        "Cohen's kappa between {first} and {second} was {pair}",
        first=who(first),
        second=who(second),
        pair=pair,
    )


def about_raters(report: Report) -> Iterator[Statement]:
    agreement = in_each(report, agreement_sentence)
    if not report.results.has_reference:
        caution = "there is no reference standard, so these results show agreement, not who is right"
        yield Statement(
            "Agreement", 90, [*agreement, Phrase(caution)], shown_in=("agreement", "pairwise-agreement")
        )
        return
    uncorrected = in_each(report, _uncorrected_choice)
    advice = "The option select_by corrects for that." if uncorrected else ""
    yield Statement(
        "Picking the winner",
        93,
        in_each(report, _winner) + uncorrected,
        advice,
        shown_in=("winner", "ranking"),
    )
    against, few = in_each(report, _against_readers), in_each(report, few_readers)
    bias = in_each(report, incorporation_bias)
    topic = "Incorporation bias" if bias else "Few readers"
    yield Statement(
        "Model against readers" if against else topic,
        94 if bias else 86,
        against + bias + few,
        "Use a reference that was made without these readers, or say how it was made." if bias else "",
        shown_in=("readers", "model-readers"),
    )
    yield Statement("Reading with aid", 72, in_each(report, effect_of_aid), shown_in=("aid",))
    cautions = in_each(report, within_the_spread)
    yield Statement(
        "Model against model",
        83 if cautions else 81,
        in_each(report, _against_models) + cautions,
        shown_in=("model-differences",),
    )
    yield Statement("Agreement", 38, agreement, shown_in=("agreement", "pairwise-agreement"))
