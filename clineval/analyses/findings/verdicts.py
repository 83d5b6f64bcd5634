"""Findings about published claims, pass marks and the input."""

from collections.abc import Iterator

from clineval.analyses.estimates import Estimate
from clineval.analyses.findings.phrases import (
    Finding,
    Phrase,
    Remark,
    finding,
    phrase,
    some,
    what,
    which_cohort,
    who,
)
from clineval.analyses.results import Claim, Results
from clineval.inputs.cases import LONE_MODEL

INPUT_TOPIC = "Input"
WORST_FIRST = ("not met", "too few cases to say", "met")
_MOST_TOLD = 4


def user_labels(results: Results) -> tuple[str, ...]:
    cases = results.study.cases
    levels = (level for factor in cases.factors.values() for level in factor.levels)
    renamed = results.options.rename
    return (*cases.classes, *(rater.name for rater in cases.raters), *cases.factors, *levels, *renamed)


def subject(results: Results, row: Estimate) -> Phrase:
    """What a claim or a pass mark is about. A lone model goes without saying."""
    cohort = next(each.name for each in results.populations if each.group == row.group)
    return phrase(
        "{what}" + " of {who}" * (row.rater != LONE_MODEL) + " in {cohort}" * bool(cohort),
        what=what(row),
        who=who(row.rater),
        cohort=which_cohort(cohort),
    )


def _failed(results: Results, claim: Claim) -> Phrase:
    return phrase(
        f"{{subject}} is {{actual:value{claim.digits}}}, not {{stated}}"
        + (" (which {explanation} would give)" if claim.explanations else ""),
        subject=subject(results, claim.actual),
        actual=claim.actual,
        stated=claim.stated,
        explanation=claim.explanations[:1],
    )


def _claims(results: Results) -> list[Finding]:
    failed = [_failed(results, claim) for claim in results.claims if not claim.holds]
    if not failed:
        held = phrase("every claim holds, allowing for its rounding")
        return finding("Claims", 48, [held] if results.claims else [])
    pattern = (
        "{count} of {total} claims " + ("does" if len(failed) == 1 else "do") + " not hold: {told:clauses}"
    )
    if len(results.claims) == 1:
        pattern = "the claim does not hold: {told:clauses}"
    sentence = phrase(pattern, count=len(failed), total=len(results.claims), told=some(failed, _MOST_TOLD))
    return finding("Claims", 100, [sentence])


def _pass_marks(results: Results) -> list[Finding]:
    sentences = []
    for verdict in WORST_FIRST:
        marks = [
            phrase(
                "{subject} is {actual} against a mark of {mark:exact}",
                subject=subject(results, mark.actual),
                actual=mark.actual,
                mark=mark.mark,
            )
            for mark in results.pass_marks
            if mark.verdict == verdict
        ]
        if marks:
            most = _MOST_TOLD - 1 if verdict == "not met" else 1
            pattern = (
                verdict
                + " ({count} of {total})"
                + (": " if len(marks) <= most else ", such as: ")
                + "{marks:clauses}"
            )
            sentences.append(
                phrase(pattern, count=len(marks), total=len(results.pass_marks), marks=marks[:most])
            )
    return finding("Pass marks", 98, sentences)


def about_verdicts(results: Results) -> Iterator[Finding]:
    yield from _claims(results)
    yield from _pass_marks(results)


def about_input(results: Results) -> list[Finding]:
    labels = user_labels(results)
    warnings = [Remark(note.text.removesuffix("."), labels) for note in results.study.notes if note.warning]
    return finding(INPUT_TOPIC, 74, [phrase("{warning}", warning=warning) for warning in warnings])
