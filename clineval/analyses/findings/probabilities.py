"""Findings about probabilities: rebalanced, over- or under-confident, absent or clipped."""

from collections.abc import Iterator, Sequence

import numpy as np

from clineval.analyses.findings.cohort import Cohort, in_each
from clineval.analyses.findings.phrases import Finding, Phrase, clauses, counted, finding, phrase, who
from clineval.analyses.imbalance import tilt_towards_rare
from clineval.measures.sample import Sample
from clineval.measures.scores import CLIP


def _samples(cohort: Cohort) -> list[Sample]:
    return [sample for name in cohort.models if (sample := cohort.sample(name, "probabilities"))]


def _rebalanced(cohort: Cohort) -> Phrase | None:
    """Models that had the same cases share a clause."""
    alike: dict[tuple[int, int], dict[str, int]] = {}
    for sample in _samples(cohort):
        if (tilt := tilt_towards_rare(sample)).looks_rebalanced:
            expected = alike.setdefault((tilt.n_rare, round(tilt.rare_observed)), {})
            expected[sample.rater.name] = round(tilt.rare_expected)
    return clauses(
        [
            phrase(
                "the probabilities of {who} look rebalanced: they expect "
                + "{least} to " * (len(set(expected.values())) > 1)
                + "{most} cases of the "
                + ("{rare} rarer classes" if rare > 1 else "rarer class")
                + ", and {observed} occurred",
                who=[who(name) for name in expected],
                least=min(expected.values()),
                most=max(expected.values()),
                rare=rare,
                observed=observed,
            )
            for (rare, observed), expected in alike.items()
        ]
    )


def _remedy(cohorts: Sequence[Cohort]) -> list[Phrase]:
    corrected = any("recalibrated" in cohort.population.views for cohort in cohorts)
    return [
        phrase(
            "class weights or resampling in training do this, but so do under-confidence and a changed "
            "class mix"
        ),
        phrase(
            "do not read them as risks: the recalibrated results show what correcting them does"
            if corrected
            else "before reading them as risks, correct them for the training mix (training_mix) or "
            "recalibrate them (recalibrate)"
        ),
    ]


def _confidence(cohort: Cohort) -> Phrase | None:
    rows = [row for name in cohort.models if (row := cohort.defined("top_call_oe_ratio", name))]
    sides = {
        "over": [row for row in rows if row.conf_high < 1],
        "under": [row for row in rows if row.conf_low > 1],
    }
    told = []
    for side, found in sides.items():
        if len(found) > 1:
            pattern = "{names} were " + side + "-confident, with top-call O:E of {rows}"
            told.append(phrase(pattern, names=[who(row.rater) for row in found], rows=found))
        elif found:
            told.append(
                phrase(
                    "{who} was " + side + "-confident: {right} top calls were right where its probabilities "
                    "promised {promised}, an O:E of {row}",
                    who=who(found[0].rater),
                    right=round(found[0].numerator),
                    promised=round(found[0].denominator),
                    row=found[0],
                )
            )
    return clauses(told)


def _absent(cohort: Cohort) -> Phrase | None:
    models = (model for model in cohort.cases.with_role("model") if model.name in cohort.models)
    return clauses(
        [
            phrase(
                "{who} gave no probabilities for {count} of {total} cases, which the measures of "
                "probabilities leave out",
                who=who(model.name),
                count=count,
                total=int(model.given.sum()),
            )
            for model in models
            if model.probabilities and (count := int((model.given & ~model.probabilities.present).sum()))
        ]
    )


def _clipped(cohort: Cohort) -> Phrase | None:
    counts = []
    for sample in _samples(cohort):
        held = sample.probabilities
        of_truth = held.values[np.arange(len(sample)), sample.truth]
        if count := int(((of_truth < CLIP) & held.outputs[sample.truth]).sum()):
            counts.append(
                phrase("{cases} for {who}", cases=counted(count, "case"), who=who(sample.rater.name))
            )
    pattern = "the true class had a probability of 0, or nearly 0, in {counts}"
    return phrase(pattern, counts=counts) if counts else None


def about_probabilities(cohorts: Sequence[Cohort]) -> Iterator[Finding]:
    if rebalanced := in_each(cohorts, _rebalanced):
        yield from finding("Rare classes over-predicted", 80, [*rebalanced, *_remedy(cohorts)])
    yield from finding("Confidence", 60, in_each(cohorts, _confidence))
    yield from finding("Cases without probabilities", 58, in_each(cohorts, _absent))
    if clipped := in_each(cohorts, _clipped):
        consequence = phrase(
            "these are clipped at {clip:exact} inside logarithms, and log loss and the calibration fits "
            "depend on that choice",
            clip=CLIP,
        )
        yield from finding("Clipped probabilities", 40, [*clipped, consequence])
