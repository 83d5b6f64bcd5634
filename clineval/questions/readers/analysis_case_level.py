"""Set the leading model beside each reader, case by case.

This gives their accuracy at the same confidence, their differentials at the same length, what they would do
together, and the errors that they share. Rows that involve the model are in the view "with_readers".
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from clineval.core.cases import NO_CALL, NOT_GIVEN, Cases, Flags, Rater
from clineval.engine.case_set import CaseSet, Request
from clineval.engine.context import Context, Output
from clineval.engine.raters import (
    build_pair_sample,
    count_votes,
    flag_usable,
    has_abstentions,
    transform_rater,
)
from clineval.measures.catalogue import find_measure
from clineval.measures.counts import confusion_counts, mean_confusion_counts
from clineval.measures.reads import count_listed_diagnoses
from clineval.measures.sample import Sample
from clineval.questions.choices.analysis_applying import apply_cut_off, prepare_model
from clineval.questions.readers.analysis import (
    build_sample,
    get_panels,
    list_reader_studies,
    request_mean,
    request_mean_difference,
)
from clineval.questions.readers.results import ModelOnlyConfusion
from clineval.results.estimates import CaveatKind, make_caveat
from clineval.results.keys import AVERAGE_READER, MAJORITY
from clineval.results.metrics import RARER_IN_READERS, ROUNDING_ERROR
from clineval.results.summaries import Share

_VIEW = "with_readers"
_WORKLOADS = tuple(step / 10 for step in range(11))  # shares of the cases that the reader reads
_TEAMWORK_DETAILS: dict[str, Any] = {"view": _VIEW, "caveat": make_caveat(CaveatKind.FROM_UNAIDED_READS)}


def _select_calling_readers(case_set: CaseSet) -> list[Rater]:
    return [reader for reader in case_set.cases.readers_with_calls if reader.given.any()]


def _mask_shared_cases(first: Rater, second: Rater) -> Flags:
    return first.given & second.given


def _build_paired_sample(
    case_set: CaseSet,
    first: Rater,
    second: Rater,
    mask_cases: Callable[[Rater, Rater], Flags] = _mask_shared_cases,
    further: Sequence[Rater] = (),
    thresholds: tuple[float, ...] = (),
) -> Sample | None:
    """Return the sample of the first rater beside the second and any further ones.

    Where one of the two is a model with runs, each run stands beside the reader on its own cases.
    """

    def build(rater: Rater, other: Rater) -> Sample | None:
        return build_sample(case_set, rater, mask_cases(rater, other), other, *further, thresholds=thresholds)

    return build_pair_sample(first, second, build)


def _build_reader_sample(sample: Sample, reader: Rater) -> Sample:
    """Return the reader's sample on the same cases, without the model."""
    runs = tuple(_build_reader_sample(run, reader) for run in sample.runs)
    return Sample(sample.cases, reader, sample.rows, sample.thresholds, runs=runs)


# Confidence


def request_accuracy_by_confidence(context: Context) -> Iterator[Request]:
    """Request the readers' accuracy at each level of confidence, and the model's on as many cases."""
    levels = tuple(context.study.cases.scales.confidence)
    if not levels:
        return
    for case_set, model in list_reader_studies(context):
        for average, panel in get_panels(case_set).items():
            samples = [
                build_sample(case_set, reader, _mask_rated(reader), thresholds=levels) for reader in panel
            ]
            for metric in ("level_accuracy", "sure_share", "sure_accuracy"):
                yield from request_mean(case_set, metric, samples, average, pooled=True)
        if model is None:
            continue
        pairs = []
        for reader in case_set.cases.select_raters("reader"):
            if sample := _build_paired_sample(case_set, model, reader, _mask_both_rated, thresholds=levels):
                pairs.append((sample, _build_reader_sample(sample, reader)))
        samples = [sample for sample, _ in pairs]
        yield from request_mean(case_set, "sure_accuracy", samples, model.name, pooled=True, view=_VIEW)
        yield from request_mean_difference(
            case_set, "sure_accuracy", pairs, model.name, pooled=True, view=_VIEW
        )


def _mask_rated(reader: Rater) -> Flags:
    """Mark the reads that have a confidence. A read with no call needs none: it is the least sure of all."""
    if reader.sureness is None or np.isnan(reader.sureness).all():
        return np.zeros(len(reader.calls), dtype=bool)
    return ~np.isnan(reader.sureness) | (reader.calls == NO_CALL)


def _mask_both_rated(model: Rater, reader: Rater) -> Flags:
    return flag_usable(model, "confidence") & _mask_rated(reader)


# Differentials


def compare_differentials(context: Context) -> Iterator[Request]:
    """Request each reader's differential against the model's list of the same length, on the same case."""
    for case_set, model in list_reader_studies(context):
        if not (model and flag_usable(model, "ranking").any()):
            continue
        readers = _select_calling_readers(case_set)
        if not any((count_listed_diagnoses(reader) > 1).any() for reader in readers):
            continue
        model_lists = [_build_paired_sample(case_set, model, reader, _mask_both_listed) for reader in readers]
        reader_lists = [
            _build_paired_sample(case_set, reader, model, _mask_both_listed) for reader in readers
        ]
        for metric in ("list_length", "list_accuracy"):
            yield from request_mean(case_set, metric, reader_lists, AVERAGE_READER, view=_VIEW)
        yield from request_mean(case_set, "list_accuracy", model_lists, model.name, view=_VIEW)
        pairs = zip(model_lists, reader_lists, strict=True)
        yield from request_mean_difference(case_set, "list_accuracy", pairs, model.name, view=_VIEW)


def _mask_both_listed(first: Rater, second: Rater) -> Flags:
    return (count_listed_diagnoses(first) > 0) & (count_listed_diagnoses(second) > 0)


# Working together


def request_teamwork(context: Context) -> Iterator[Request]:
    """Request what the model and a reader would do together: by triage, handover and second reading.

    It is worked out from the unaided reads, since nobody tried it.
    """
    for case_set, model in list_reader_studies(context):
        readers = _select_calling_readers(case_set)
        if model and model.makes_calls and readers:
            yield from _request_triage(case_set, model, readers)
            yield from _request_handover(context, case_set, model, readers)
            yield from _request_second_reading(case_set, model, readers)


def _request_triage(case_set: CaseSet, model: Rater, readers: Sequence[Rater]) -> Iterator[Request]:
    """Request the accuracy at each workload, if the reader reads the model's least confident cases."""
    if not flag_usable(model, "confidence").any():
        return

    def mask_ranked(reader: Rater, run: Rater) -> Flags:
        return _mask_shared_cases(reader, run) & (flag_usable(run, "confidence") | (run.calls < 0))

    def build_samples(workloads: tuple[float, ...]) -> list[Sample | None]:
        return [
            _build_paired_sample(case_set, reader, model, mask_ranked, thresholds=workloads)
            for reader in readers
        ]

    samples = build_samples(_WORKLOADS)
    yield from request_mean(case_set, "triage_accuracy", samples, model.name, **_TEAMWORK_DETAILS)
    # At the last workload the reader reads every case, and so gains nothing by definition.
    yield from _request_gain(case_set, "triage_accuracy", build_samples(_WORKLOADS[:-1]), model)


def _request_handover(
    context: Context, case_set: CaseSet, model: Rater, readers: Sequence[Rater]
) -> Iterator[Request]:
    """Request the results if the reader reads the cases on which the model gives no answer.

    That is at the model's own cut-off, which was not chosen by looking at these reads.
    """
    lock = context.choices.lock
    choices = lock.models.get(model.name) if lock else None
    if lock and choices and choices.cut_off:
        model = prepare_model(model, lock, case_set.cases.classes)
        model = transform_rater(model, lambda run: apply_cut_off(run, choices.cut_off))
    if not has_abstentions(model):
        return
    samples = [_build_paired_sample(case_set, reader, model) for reader in readers]
    for metric in ("handover_rate", "handover_accuracy"):
        yield from request_mean(case_set, metric, samples, model.name, **_TEAMWORK_DETAILS)
    yield from _request_gain(case_set, "handover_accuracy", samples, model)


def _request_second_reading(case_set: CaseSet, model: Rater, readers: Sequence[Rater]) -> Iterator[Request]:
    """Request the results if each read with which the model disagrees goes to another reader."""
    samples = [_build_paired_sample(case_set, reader, model) for reader in readers]
    for metric in ("review_rate", "errors_flagged", "review_ceiling"):
        yield from request_mean(case_set, metric, samples, model.name, pooled=True, **_TEAMWORK_DETAILS)
    is_read_twice = np.sum([reader.given for reader in readers], axis=0) > 1

    def mask_reviewable(reader: Rater, run: Rater) -> Flags:
        return _mask_shared_cases(reader, run) & is_read_twice

    samples = [_build_paired_sample(case_set, reader, model, mask_reviewable, readers) for reader in readers]
    yield from request_mean(
        case_set, "review_accuracy", samples, model.name, pooled=True, **_TEAMWORK_DETAILS
    )
    yield from _request_gain(case_set, "review_accuracy", samples, model, pooled=True)


def _request_gain(
    case_set: CaseSet, metric: str, samples: Iterable[Sample | None], model: Rater, *, pooled: bool = False
) -> Iterator[Request]:
    """Request the result together minus that of the same readers alone."""
    pairs = [(sample, _build_reader_sample(sample, sample.rater)) for sample in samples if sample]
    return request_mean_difference(case_set, metric, pairs, model.name, pooled=pooled, **_TEAMWORK_DETAILS)


# Errors


def compare_errors(context: Context) -> Iterator[Output]:
    """Request the errors that the model shares with most readers or makes alone, and yield its confusions."""
    for case_set, model in list_reader_studies(context):
        readers = _select_calling_readers(case_set)
        if not (model and model.makes_calls and readers):
            continue
        if sample := _build_paired_sample(case_set, model, build_strict_majority(case_set.cases)):
            for metric in ("reference_in_doubt", "own_errors"):
                yield case_set.request_one(find_measure(metric), sample, view=_VIEW)
            yield from _find_model_only_confusions(case_set, model, readers)


def build_strict_majority(cases: Cases) -> Rater:
    """Return a rater with the call of more than half of those who read a case unaided, or else no call.

    The report's "majority vote" is less strict: it needs only the most votes.
    """
    readers = cases.readers_with_calls
    votes = count_votes(cases, readers)
    n_reads = np.sum([reader.given for reader in readers], axis=0)
    calls = np.where(2 * votes.max(axis=1) > n_reads, votes.argmax(axis=1), NO_CALL)
    return Rater(MAJORITY, "vote", np.where(n_reads > 0, calls, NOT_GIVEN))


def _find_model_only_confusions(
    case_set: CaseSet, model: Rater, readers: Sequence[Rater]
) -> list[ModelOnlyConfusion]:
    """Return them with the commonest first and, among equals, those that the readers made least."""
    model_sample = case_set.get_sample(model, among=np.any([reader.given for reader in readers], axis=0))
    if not model_sample:
        return []
    model_counts = mean_confusion_counts(model_sample)
    reader_samples = (case_set.get_sample(reader, among=model.given) for reader in readers)
    reader_counts = np.sum([confusion_counts(sample) for sample in reader_samples if sample], axis=0)
    classes = case_set.cases.classes
    confusions = []
    for truth, call in np.argwhere(model_counts[:, :-1]):  # the last column is no call
        by_model = Share(model_counts[truth, call].item(), model_counts[truth].sum().item())
        by_readers = Share(reader_counts[truth, call].item(), reader_counts[truth].sum().item())
        if truth != call and by_readers.value * RARER_IN_READERS <= by_model.value + ROUNDING_ERROR:
            confusions.append(
                ModelOnlyConfusion(
                    case_set.get_key(model), classes[truth], classes[call], by_model, by_readers
                )
            )
    return sorted(confusions, key=lambda confusion: (-confusion.by_model.part, confusion.by_readers.value))
