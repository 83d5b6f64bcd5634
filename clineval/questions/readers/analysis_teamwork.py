"""What would the model and a reader do together? It is worked out from the unaided reads: nobody tried it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from clineval.core.cases import Flags, Rater
from clineval.engine.case_set import CaseSet, Request
from clineval.engine.context import Context
from clineval.engine.raters import abstains, changed, usable
from clineval.measures.sample import Sample
from clineval.questions.choices.analysis_applying import answering, prepared
from clineval.questions.readers.analysis_terms import (
    alone,
    calling_readers,
    mean_gap,
    mean_over,
    sample_beside,
    studies,
)
from clineval.results.caveats import CaveatKind, caveat

WORKLOADS = tuple(step / 10 for step in range(11))
_UNTRIED: dict[str, Any] = {"view": "with_readers", "caveat": caveat(CaveatKind.FROM_UNAIDED_READS)}


def _had_by_both(reader: Rater, model: Rater) -> Flags:
    return reader.given & model.given


def _gain(
    case_set: CaseSet, metric: str, samples: Sequence[Sample | None], model: Rater, *, pooled: bool = False
) -> Iterator[Request]:
    """By how much the result together is above the same readers' alone."""
    pairs = [(each, alone(each, each.rater)) for each in samples if each]
    yield from mean_gap(case_set, metric, pairs, model.name, pooled=pooled, **_UNTRIED)


def _triage(case_set: CaseSet, model: Rater, readers: Sequence[Rater]) -> Iterator[Request]:
    def ranked(reader: Rater, run: Rater) -> Flags:
        return _had_by_both(reader, run) & (usable(run, "confidence") | (run.calls < 0))

    if usable(model, "confidence").any():
        # A reader who reads every case gains nothing, by definition.
        every, shared = (
            [sample_beside(case_set, each, model, ranked, thresholds=workloads) for each in readers]
            for workloads in (WORKLOADS, WORKLOADS[:-1])
        )
        yield from mean_over(case_set, "triage_accuracy", every, model.name, **_UNTRIED)
        yield from _gain(case_set, "triage_accuracy", shared, model)


def _handover(
    context: Context, case_set: CaseSet, model: Rater, readers: Sequence[Rater]
) -> Iterator[Request]:
    """At the model's own cut-off, which was not chosen by looking at these reads."""
    lock = context.choices.lock
    if lock and (choices := lock.models.get(model.name)) and choices.cut_off:
        model = changed(
            prepared(model, lock, case_set.cases.classes), lambda run: answering(run, choices.cut_off)
        )
    if abstains(model):
        samples = [sample_beside(case_set, each, model, _had_by_both) for each in readers]
        for metric in ("handover_rate", "handover_accuracy"):
            yield from mean_over(case_set, metric, samples, model.name, **_UNTRIED)
        yield from _gain(case_set, "handover_accuracy", samples, model)


def _second_reading(case_set: CaseSet, model: Rater, readers: Sequence[Rater]) -> Iterator[Request]:
    samples = [sample_beside(case_set, each, model, _had_by_both) for each in readers]
    for metric in ("review_rate", "errors_flagged", "review_ceiling"):
        yield from mean_over(case_set, metric, samples, model.name, pooled=True, **_UNTRIED)
    read_twice = np.sum([each.given for each in readers], axis=0) > 1
    reviewed = [
        sample_beside(case_set, each, model, lambda *pair: _had_by_both(*pair) & read_twice, *readers)
        for each in readers
    ]
    yield from mean_over(case_set, "review_accuracy", reviewed, model.name, pooled=True, **_UNTRIED)
    yield from _gain(case_set, "review_accuracy", reviewed, model, pooled=True)


def working_together(context: Context) -> Iterator[Request]:
    for case_set, model in studies(context):
        if model and model.makes_calls and (readers := calling_readers(case_set)):
            yield from _triage(case_set, model, readers)
            yield from _handover(context, case_set, model, readers)
            yield from _second_reading(case_set, model, readers)
