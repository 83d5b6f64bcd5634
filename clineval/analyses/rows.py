"""Requests become rows of the results table, with their counts, caveats and directions."""

from collections.abc import Callable, Iterable, Iterator
from itertools import product
from math import isnan, nan

import numpy as np

from clineval.analyses.case_set import CaseSet, Request
from clineval.inputs.cases import Floats
from clineval.intervals.contrast import Contrast, Interval
from clineval.intervals.estimate import estimate
from clineval.intervals.exact import holm
from clineval.measures.sample import Sample, Tally, observed
from clineval.results.caveats import Caveat, CaveatKind, caveat
from clineval.results.estimates import Direction, Estimate
from clineval.results.methods import FEW_CASES, Method


def answer(requests: Iterable[Request], progress: Callable[[float], None]) -> list[Estimate]:
    """The rows of the requests that are wanted. `progress` is told the share of the work that is done."""
    batches: dict[CaseSet, list[Request]] = {}
    for request in requests:
        if request.always or request.case_set.wants(request.key.metric):
            batches.setdefault(request.case_set, []).append(request)
    work = {case_set: len(batch) * len(case_set.cases) for case_set, batch in batches.items()}
    rows: list[Estimate] = []
    done, total = 0, sum(work.values())

    def within_batch(share: float) -> None:
        progress((done + share * work[case_set]) / total)

    for case_set, batch in batches.items():
        intervals = estimate([request.contrast for request in batch], case_set.resampler, within_batch)
        for request, interval in zip(batch, intervals, strict=True):
            rows += (_amended(request, row) for row in _rows(request, interval))
        within_batch(1)
        done += work[case_set]
    return rows


def _amended(request: Request, row: Estimate) -> Estimate:
    if request.case_set.caveat and not row.key.label:
        row = row.with_caveat(request.case_set.caveat)
    return request.amend(row) if request.amend and row.defined else row


def _counts(contrast: Contrast, n_rows: int) -> tuple[Floats, Floats]:
    """The counts behind a ratio; otherwise only the number of cases on which the row rests."""
    measure, lone, first = contrast.measure, contrast.lone_sample, contrast.terms[0][0]
    if measure.counts is not None and lone is not None and lone.target is None:
        numerators, denominators = np.broadcast_arrays(*measure.counts(observed(lone)))
        return numerators[:, 0], denominators[:, 0]
    trials = np.full(n_rows, float(len(contrast.rows)))
    if measure.counts is not None and measure.binomial and lone is not None:
        trials = np.broadcast_to(measure.counts(Tally(lone, np.ones((len(lone.cases), 1))))[1][:, 0], n_rows)
    elif measure.outcomes is not None and measure.scope == "class":
        trials = (measure.outcomes(Sample(first.cases, first.rater, contrast.rows)) >= 0).sum(
            axis=0, dtype=float
        )
    return np.full(n_rows, nan), trials


def _why_undefined(contrast: Contrast, interval: Interval, index: int) -> str:
    reason = contrast.measure.undefined
    if interval.why_undefined:
        return interval.why_undefined[index]
    if isinstance(reason, str):
        return reason
    samples = [each for each in contrast.terms[0] if each]
    return next(filter(None, (reason(sample, index) for sample in samples)), "undefined")


def _caveats(contrast: Contrast, index: int) -> Iterator[Caveat]:
    """Those of one class, or of the one overall row."""
    measure, samples = contrast.measure, [each for each in contrast.terms[0] if each]
    if contrast.panel:
        readers = int(contrast.defined[:, index].sum())
        yield caveat(CaveatKind.ONE_READER) if readers == 1 else caveat(CaveatKind.MEAN_OF_READERS, readers)
        is_macro = measure.scope == "overall" and measure.rests_on_class
        if is_macro and len({first.present.tobytes() for first, _ in contrast.terms}) > 1:
            yield caveat(CaveatKind.READERS_HAD_UNLIKE_CLASSES)
    elif measure.remark is not None:
        if remark := " against ".join(dict.fromkeys(map(measure.remark, samples))):
            yield caveat(CaveatKind.REMARK, remark)
    elif measure.scope == "class" and measure.rests_on_class:
        size = int(min(each.class_sizes[index] for each in samples))
        if 0 < size < FEW_CASES:
            yield caveat(CaveatKind.FEW_CASES, size)


def _direction(low: float, high: float) -> Direction:
    return "higher" if low > 0 else "lower" if high < 0 else ""


def _rows(request: Request, interval: Interval) -> Iterator[Estimate]:
    contrast, measure, sample = request.contrast, request.contrast.measure, request.contrast.terms[0][0]
    labels = sample.cases.classes if measure.per_class else ("",)
    thresholds = sample.thresholds if measure.per_threshold else (None,)
    raw_p = np.where(np.isnan(interval.estimate), nan, nan if interval.p_value is None else interval.p_value)
    adjusted = measure.per_class and interval.p_value is not None
    p_values = holm(raw_p.reshape(-1, len(labels))).ravel() if adjusted else raw_p
    numbers = np.column_stack(
        [interval.estimate, interval.low, interval.high, p_values, *_counts(contrast, len(raw_p))]
    ).tolist()
    usual = [[*_caveats(contrast, index), *filter(None, [request.caveat])] for index in range(len(labels))]
    by_guessing = measure.by_guessing(sample) if measure.by_guessing and contrast.lone_sample else nan
    cases, is_difference = len(contrast.rows), contrast.is_difference

    for (index, label), (step, threshold) in product(enumerate(labels), enumerate(thresholds)):
        at = step * len(labels) + index
        value, low, high, p_value, numerator, denominator = numbers[at]
        methods, caveats = interval.methods[at], usual[index]
        if isnan(value):
            reason = _why_undefined(contrast, interval, index)
            methods, caveats = (), [caveat(CaveatKind.UNDEFINED, reason)] if reason else []
        else:
            if low == high:
                caveats = [*caveats, caveat(CaveatKind.NO_SPREAD)]
            if adjusted:
                methods = (*methods, Method.HOLM)
                caveats = [*caveats, caveat(CaveatKind.UNADJUSTED_P, float(raw_p[at]))]
        yield Estimate(
            request.key._replace(label=label, threshold=threshold),
            measure.metric,
            *(value, low, high, p_value, numerator, denominator),
            cases=cases,
            methods=methods,
            caveats=tuple(caveats),
            is_difference=is_difference,
            direction=_direction(low, high) if is_difference else "",
            by_guessing=float(by_guessing),
        )
