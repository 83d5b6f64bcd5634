"""Findings about probabilities: rebalanced, over- or under-confident, absent or clipped."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from clineval.questions.probabilities.report_scores import what_is_not_given
from clineval.questions.probabilities.results import ProbabilityFinding
from clineval.report.phrases import Phrase, clauses, counted, phrase, ranging, who
from clineval.report.report import Report, Subject
from clineval.report.statement import Priority, Statement, backed, followed_by, found, in_each
from clineval.results.findings import Finding, FindingKind
from clineval.results.methods import CLIP


def _rebalanced(lead: Subject) -> Phrase | None:
    """Models that had the same cases share a clause."""
    alike: dict[tuple[float, float], list[Finding]] = {}
    for each in (findings := found(lead, ProbabilityFinding.REBALANCED)):
        alike.setdefault((each.numbers["rare_classes"], each.numbers["observed"]), []).append(each)
    counts = [
        phrase(
            "{expected} cases of the {classes} were expected"
            + (" by {who}" if len(alike) > 1 else "")
            + " and {observed} occurred",
            who=[who(each.rater) for each in models],
            expected=ranging([each.numbers["expected"] for each in models]),
            classes=phrase("{rare} rarer classes" if rare > 1 else "rarer class", rare=rare),
            observed=observed,
        )
        for (rare, observed), models in alike.items()
    ]
    claim = phrase("the probabilities of {who} look rebalanced", who=[who(each.rater) for each in findings])
    return backed(claim, phrase("{counts}", counts=counts)) if counts else None


def _confidence(kind: FindingKind, side: str, lead: Subject) -> Phrase | None:
    rows = [row for each in found(lead, kind) if (row := lead.get("top_call_oe_ratio", rater=each.rater))]
    if not rows:
        return None
    verb, names = "were" if len(rows) > 1 else "was", [who(row.key.rater) for row in rows]
    pattern = "{right} top predictions were right where {promised} were expected, a ratio of {rows}"
    if len(rows) > 1 or rows[0].is_over_runs:  # a mean of ratios has no counts
        pattern = "the ratio of right top predictions to those expected was {rows}"
    return backed(
        phrase("{names} {verb} {side}-confident", names=names, verb=verb, side=side),
        phrase(pattern, right=rows[0].numerator, promised=rows[0].denominator, rows=rows),
    )


def _in_any_run(lead: Subject, finding: Finding) -> str:
    return " in at least one run" if replace(lead, rater=finding.rater).facts.runs else ""


def _absent(lead: Subject) -> Phrase | None:
    return clauses(
        [
            phrase(
                "{who} gave no {noun} for {count} of {total} cases{runs}, which the measures of {noun} leave "
                "out",
                who=who(each.rater),
                noun="scores" if replace(lead, rater=each.rater).facts.has_raw_scores else "probabilities",
                runs=_in_any_run(lead, each),
                **each.numbers,
            )
            for each in found(lead, ProbabilityFinding.NO_PROBABILITIES)
        ]
    )


def _clipped(lead: Subject) -> Phrase | None:
    counts = [
        phrase(
            "{cases} for {who}" + _in_any_run(lead, each),
            cases=counted(each.numbers["cases"], "case"),
            who=who(each.rater),
        )
        for each in found(lead, ProbabilityFinding.CLIPPED)
    ]
    claim = Phrase("the true class sometimes had a probability of 0, or nearly 0")
    return backed(claim, phrase("{counts}", counts=counts)) if counts else None


def about_probabilities(report: Report) -> Iterator[Statement]:
    caution = (
        "whether rebalanced training, under-confidence or a changed class mix is the cause, these "
        "probabilities should not be read as risks"
    )
    is_corrected = any("recalibrated" in cohort.views for cohort in report.cohorts)
    shown = ["the recalibrated results show what correcting them does"] if is_corrected else []
    advice = "" if is_corrected else "The options training_mix and recalibrate can correct them."
    told = followed_by(in_each(report, _rebalanced), caution, *shown)
    yield Statement(
        "Rare classes over-predicted",
        Priority.RARE_CLASSES_OVER_PREDICTED,
        told,
        advice,
        shown_in=("class-calibration", "calibration"),
    )
    if report.results.has_reference:
        yield Statement(
            "What the model gives",
            Priority.MODEL_OUTPUTS,
            list(what_is_not_given(report.every_model)),
            shown_in=("overall-probabilities",),
        )
    sides = {ProbabilityFinding.OVER_CONFIDENT: "over", ProbabilityFinding.UNDER_CONFIDENT: "under"}
    told = [each for side in sides.items() for each in in_each(report, partial(_confidence, *side))]
    yield Statement("Confidence", Priority.CONFIDENCE, told, shown_in=("top-call",))
    yield Statement(
        "Cases without probabilities",
        Priority.MISSING_PROBABILITIES,
        in_each(report, _absent),
        shown_in=("overall-probabilities",),
    )
    consequence = (
        f"these are clipped at {report.style.exact(CLIP)} inside logarithms, and log loss and the "
        "calibration fits depend on that choice"
    )
    yield Statement(
        "Clipped probabilities",
        Priority.CLIPPED_PROBABILITIES,
        followed_by(in_each(report, _clipped), consequence),
        is_detail=True,
    )
