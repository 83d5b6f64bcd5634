"""Findings about probabilities: rebalanced, over- or under-confident, absent or clipped."""

from collections.abc import Iterator
from dataclasses import replace

from clineval.document.findings.statement import Statement, followed_by, found, in_each
from clineval.document.phrases import Phrase, clauses, counted, phrase, ranging, who
from clineval.document.report import Report, Subject
from clineval.document.sections.parts.scores import what_is_not_given
from clineval.results.findings import Finding, FindingKind
from clineval.results.methods import CLIP


def _rebalanced(lead: Subject) -> Phrase | None:
    """Models that had the same cases share a clause."""
    alike: dict[tuple[float, float], list[Finding]] = {}
    for each in found(lead, FindingKind.REBALANCED):
        alike.setdefault((each.numbers["rare_classes"], each.numbers["observed"]), []).append(each)
    return clauses(
        [
            phrase(
                "the probabilities of {who} look rebalanced: they expect {expected} cases of the {classes}, "
                "and {observed} occurred",
                who=[who(each.rater) for each in models],
                expected=ranging([each.numbers["expected"] for each in models]),
                classes=phrase("{rare} rarer classes" if rare > 1 else "rarer class", rare=rare),
                observed=observed,
            )
            for (rare, observed), models in alike.items()
        ]
    )


def _confidence(lead: Subject) -> Phrase | None:
    told = []
    for kind, side in ((FindingKind.OVER_CONFIDENT, "over"), (FindingKind.UNDER_CONFIDENT, "under")):
        rows = [row for each in found(lead, kind) if (row := lead.get("top_call_oe_ratio", rater=each.rater))]
        if len(rows) > 1:
            pattern = "{names} were {side}-confident, with top-call O:E of {rows}"
            told.append(phrase(pattern, names=[who(row.key.rater) for row in rows], side=side, rows=rows))
        elif rows and rows[0].is_over_runs:  # a mean of ratios has no counts
            pattern = "{who} was {side}-confident, with a mean top-call O:E of {row}"
            told.append(phrase(pattern, who=who(rows[0].key.rater), side=side, row=rows[0]))
        elif rows:
            told.append(
                phrase(
                    "{who} was {side}-confident: {right} top calls were right where its probabilities "
                    "promised {promised}, an O:E of {row}",
                    who=who(rows[0].key.rater),
                    side=side,
                    right=rows[0].numerator,
                    promised=rows[0].denominator,
                    row=rows[0],
                )
            )
    return clauses(told)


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
            for each in found(lead, FindingKind.NO_PROBABILITIES)
        ]
    )


def _clipped(lead: Subject) -> Phrase | None:
    counts = [
        phrase(
            "{cases} for {who}" + _in_any_run(lead, each),
            cases=counted(each.numbers["cases"], "case"),
            who=who(each.rater),
        )
        for each in found(lead, FindingKind.CLIPPED)
    ]
    pattern = "the true class had a probability of 0, or nearly 0, in {counts}"
    return phrase(pattern, counts=counts) if counts else None


def about_probabilities(report: Report) -> Iterator[Statement]:
    causes = (
        "class weights or resampling in training do this, but so do under-confidence and a changed class mix"
    )
    remedy = (
        "do not read them as risks: the recalibrated results show what correcting them does"
        if any("recalibrated" in cohort.views for cohort in report.cohorts)
        else "before reading them as risks, correct them for the training mix (training_mix) or "
        "recalibrate them (recalibrate)"
    )
    yield Statement(
        "Rare classes over-predicted", 80, followed_by(in_each(report, _rebalanced), causes, remedy)
    )
    if report.results.has_reference:
        yield Statement("What the model gives", 78, list(what_is_not_given(report.every_model)))
    yield Statement("Confidence", 60, in_each(report, _confidence))
    yield Statement("Cases without probabilities", 58, in_each(report, _absent))
    consequence = (
        f"these are clipped at {report.style.exact(CLIP)} inside logarithms, and log loss and the "
        "calibration fits depend on that choice"
    )
    yield Statement("Clipped probabilities", 40, followed_by(in_each(report, _clipped), consequence))
