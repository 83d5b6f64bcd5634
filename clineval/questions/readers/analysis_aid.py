"""What does aid do: overall, where the model was right or wrong, and to the readers' confidence?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from clineval.core.cases import NO_CALL, Flags, Rater
from clineval.engine.case_set import CaseSet, Request
from clineval.engine.context import Context
from clineval.engine.requests import differences, who_was_right
from clineval.measures.sample import Sample
from clineval.questions.readers.analysis import mean_difference
from clineval.questions.readers.analysis_terms import (
    Pair,
    aided_pairs,
    mean_gap,
    mean_over,
    sample_on,
    studies,
)
from clineval.results.caveats import CaveatKind, caveat
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER, View

_CHANGES = ("wrong_to_right", "right_to_wrong")
_RATES: dict[View, str] = {"model_wrong": "follows_wrong_model", "model_right": "ignores_right_model"}


def _with_calls(pairs: Sequence[Pair]) -> list[Pair]:
    return [pair for pair in pairs if all(each.makes_calls for each in pair)]


def _all_paired_reads(case_set: CaseSet, pairs: Sequence[Pair]) -> Iterator[Request]:
    """Each case stands once for each reader who read it both ways. Patients stay the unit."""
    reads = [np.flatnonzero(aided.given & unaided.given) for aided, unaided in pairs]
    if not sum(map(len, reads)):
        return
    aided, unaided = (
        np.concatenate([rater.calls[rows] for rater, rows in zip(side, reads, strict=True)])
        for side in zip(*pairs, strict=True)
    )
    both = (Rater(AVERAGE_AIDED, "aided", aided), Rater(AVERAGE_READER, "reader", unaided))
    cases = replace(replace(case_set.cases, raters=()).take(np.concatenate(reads)), raters=both)
    pooled = replace(case_set, cases=cases, caveat=caveat(CaveatKind.POOLED_READS))
    yield from who_was_right(pooled, [both], _CHANGES)


def effect_of_aid(context: Context) -> Iterator[Request]:
    for case_set in (each for cohort in context.scored for each in cohort.for_comparisons):
        pairs = aided_pairs(case_set)
        yield from mean_difference(case_set, pairs, AVERAGE_AIDED, context.options.primary_metric)
        yield from differences(case_set, pairs)
        yield from who_was_right(case_set, _with_calls(pairs), _CHANGES)
        if not case_set.view:
            yield from _all_paired_reads(case_set, _with_calls(pairs))


def _before_and_after(
    case_set: CaseSet, metric: str, samples: Sequence[Sequence[Sample | None]], view: View
) -> Iterator[Request]:
    yield from mean_over(case_set, metric, (unaided for _, unaided in samples), AVERAGE_READER, view=view)
    yield from mean_over(case_set, metric, (aided for aided, _ in samples), AVERAGE_AIDED, view=view)
    yield from mean_gap(case_set, metric, samples, AVERAGE_AIDED, view=view)


def by_the_models_call(context: Context) -> Iterator[Request]:
    for case_set, _ in studies(context) if context.study.aided_by else ():
        model = replace(case_set.rater(str(context.study.aided_by)), runs=())
        pairs, is_right = _with_calls(aided_pairs(case_set)), model.calls == case_set.cases.truth
        strata: dict[View, Flags] = {
            "model_right": is_right,
            "model_wrong": (model.calls >= 0) & ~is_right,
            "model_no_call": model.calls == NO_CALL,
        }
        for view, cases in strata.items() if model.makes_calls else ():
            samples = [
                [
                    case_set.sample(each, among=cases & aided.given & unaided.given)
                    for each in (aided, unaided)
                ]
                for aided, unaided in pairs
            ]
            yield from _before_and_after(case_set, "accuracy", samples, view)
        for view, metric in _RATES.items():
            reads = (
                sample_on(case_set, aided, strata[view] & aided.given & unaided.given, unaided, model)
                for aided, unaided in pairs
            )
            yield from mean_over(case_set, metric, reads, AVERAGE_AIDED, pooled=True, view=view)


def effect_on_confidence(context: Context) -> Iterator[Request]:
    """Each read is right or wrong by its own call, so aid also changes which cases these are."""
    for case_set, _ in studies(context):
        samples = [
            [
                sample_on(case_set, each, ~np.isnan(aided.sureness + unaided.sureness))
                for each in (aided, unaided)
            ]
            for aided, unaided in aided_pairs(case_set)
            if aided.sureness is not None and unaided.sureness is not None
        ]
        for metric in ("confidence_when_right", "confidence_when_wrong"):
            yield from _before_and_after(case_set, metric, samples, "both_ways")
