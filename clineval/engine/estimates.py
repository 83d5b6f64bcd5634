"""Requests become rows of the results table, with their counts, caveats and directions."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import cache
from itertools import product
from math import isnan, nan

import numpy as np

from clineval.core.cases import Floats
from clineval.engine.case_set import CaseSet, Request
from clineval.engine.spread import spreads
from clineval.intervals.analytic import adjust_holm
from clineval.intervals.contrast import Contrast, Interval
from clineval.intervals.difference import clip_group_differences
from clineval.intervals.estimate import estimate_all
from clineval.measures.measure import Measure
from clineval.measures.runs import average_where
from clineval.measures.sample import Sample, Tally, get_observed_tally
from clineval.results.caveats import Caveat, CaveatKind, caveat
from clineval.results.estimates import Direction, Estimate, Key, Spread
from clineval.results.methods import FEW_CASES, Method

MOST_REMARKS = 3


def answer(requests: Iterable[Request], progress: Callable[[float], None]) -> list[Estimate]:
    """The rows of the requests that are wanted. `progress` is told the share of the work that is done."""
    batches: dict[CaseSet, list[Request]] = {}
    for request in requests:
        if request.always or request.case_set.wants(request.key.metric):
            batches.setdefault(request.case_set, []).append(request)
    asked = [([request.contrast for request in batch], each.resampler) for each, batch in batches.items()]
    in_order, rows = list(batches.values()), {}
    with closing(estimate_all(asked, progress)) as answers:
        for place, intervals in answers:
            pairs = zip(in_order[place], intervals, strict=True)
            rows[place] = [_amended(request, row) for request, each in pairs for row in _rows(request, each)]
    return clip_group_differences([row for place in sorted(rows) for row in rows[place]])


def _amended(request: Request, row: Estimate) -> Estimate:
    if request.case_set.caveat and not row.key.label:
        row = row.with_caveat(request.case_set.caveat)
    return request.amend(row) if request.amend and row.defined else row


def _counts_of_run(measure: Measure, run: Sample) -> Floats:
    """Rows by numerator and denominator. Reweighted cases keep only the number of trials."""
    assert measure.counts is not None
    tally = get_observed_tally(run) if run.target is None else Tally(run, np.ones((len(run.cases), 1)))
    numerators, denominators = np.broadcast_arrays(*measure.counts(tally))
    return np.hstack([numerators if run.target is None else numerators * nan, denominators])


def _cases_behind(contrast: Contrast, n_rows: int) -> Floats:
    measure, first = contrast.measure, contrast.terms[0][0]
    if measure.outcomes is None or measure.scope != "class":
        return np.full(n_rows, float(len(contrast.rows)))
    return (measure.outcomes(Sample(first.cases, first.rater, contrast.rows)) >= 0).sum(axis=0, dtype=float)


def _counts(contrast: Contrast, n_rows: int) -> tuple[Floats, Floats]:
    """The counts behind a ratio; otherwise only the number of cases on which the row rests.

    A mean over runs is a ratio of counts only where all the runs have the same denominator.
    """
    measure, lone = contrast.measure, contrast.single_sample
    is_mean_of_reads = measure.needs == "reads" and not measure.binomial
    if (contrast.pooled or is_mean_of_reads) and not contrast.is_difference:
        numerators, denominators = contrast.term_counts.sum(axis=0)
        return numerators if contrast.pooled else numerators * nan, denominators
    if measure.counts is None or lone is None or not (lone.target is None or measure.binomial):
        return np.full(n_rows, nan), _cases_behind(contrast, n_rows)
    runs = contrast.get_distinct_runs(lone)
    counts = np.array([_counts_of_run(measure, run) for run in runs])
    if len(runs) == 1:
        return counts[0, :, 0], counts[0, :, 1]
    defined = ~np.isnan(contrast.estimate_runs(lone))
    defined |= ~defined.any(axis=0)
    numerators, denominators = average_where(defined, list(counts)).T
    is_ratio = ((counts[:, :, 1] == denominators) | ~defined).all(axis=0)
    of_all_cases = all((each[:, 1] == len(run)).all() for each, run in zip(counts, runs, strict=True))
    if of_all_cases or measure.outcomes is not None:
        # Where the runs had different cases, the row rests on all of them.
        denominators, of_a_run = _cases_behind(contrast, n_rows), denominators
        is_ratio &= denominators == of_a_run
    return np.where(is_ratio, numerators, nan), denominators


def _run_values(contrast: Contrast, interval: Interval, sample: Sample) -> Floats:
    """Runs by rows, with any copies."""
    distinct = contrast.estimate_runs(sample) if interval.run_estimates is None else interval.run_estimates
    return np.broadcast_to(distinct, (len(sample.runs), distinct.shape[1]))


def _about_runs(contrast: Contrast, interval: Interval) -> list[tuple[list[Caveat], Spread | None]]:
    """For each row, what it must say of being a mean over runs, and the spread between them."""
    samples = [each for term in contrast.terms for each in term if each and len(each.runs) > 1]
    if not samples:
        return [([], None)] * len(interval.estimate)
    values = [_run_values(contrast, interval, each) for each in samples]
    totals = [len(each) for each in values]
    counts = list(zip(*((~np.isnan(each)).sum(axis=0).tolist() for each in values), strict=True))
    kind = CaveatKind.MEAN_OF_RUN_PAIRS if samples[0].others else CaveatKind.MEAN_OF_RUNS
    usual = [caveat(CaveatKind.DIFFERENCE_OF_MEANS) if contrast.is_difference else caveat(kind, totals[0])]

    @cache
    def caveats(defined: tuple[int, ...]) -> list[Caveat]:
        short = [pair for pair in zip(defined, totals, strict=True) if 0 < pair[0] < pair[1]]
        return [caveat(CaveatKind.SOME_RUNS, *min(short))] if short else usual

    between = spreads(values[0]) if contrast.single_sample else [None] * len(counts)
    return list(zip(map(caveats, counts), between, strict=True))


def _remark(measure: Measure, sample: Sample) -> str:
    assert measure.remark is not None
    remarks = list(dict.fromkeys(map(measure.remark, sample.runs_or_self)))
    if len(remarks) == 1:
        return remarks[0]
    said = list(filter(None, remarks))
    if len(said) == len(remarks) <= MOST_REMARKS:
        return f"{' or '.join(said)}, depending on the run"
    return f"differs between runs; in one, {said[0]}"


def _why_undefined(contrast: Contrast, interval: Interval, index: int) -> str:
    reason = contrast.measure.undefined
    if interval.why_undefined:
        return interval.why_undefined[index]
    if isinstance(reason, str):
        return reason
    samples = [run for each in contrast.terms[0] if each for run in each.runs_or_self]
    return next(filter(None, (reason(sample, index) for sample in samples)), "undefined")


def _over_readers(contrast: Contrast, at: int) -> Caveat:
    readers = [int(contrast.defined[panel, at].sum()) for panel in contrast.panel_slices]
    if contrast.n_subtracted:
        return caveat(CaveatKind.BETWEEN_READERS, *readers)
    if contrast.pooled:
        return caveat(CaveatKind.READS_OF_READERS, *readers)
    return caveat(CaveatKind.ONE_READER) if readers == [1] else caveat(CaveatKind.MEAN_OF_READERS, *readers)


def _caveats(contrast: Contrast, index: int) -> Iterator[Caveat]:
    """Those of one class, or of the one overall row."""
    measure, samples = contrast.measure, [each for each in contrast.terms[0] if each]
    if contrast.panel:
        if measure.is_macro and len({first.present.tobytes() for first, _ in contrast.terms}) > 1:
            yield caveat(CaveatKind.READERS_HAD_UNLIKE_CLASSES)
    elif measure.remark is not None:
        if remark := " against ".join(dict.fromkeys(_remark(measure, each) for each in samples)):
            yield caveat(CaveatKind.REMARK, remark)
    elif measure.scope == "class" and measure.rests_on_class:
        size = int(min(each.class_sizes[index] for each in samples))
        if 0 < size < FEW_CASES:
            yield caveat(CaveatKind.FEW_CASES, size)


def direction_of(low: float, high: float) -> Direction:
    return "higher" if low > 0 else "lower" if high < 0 else ""


def _rows(request: Request, interval: Interval) -> Iterator[Estimate]:
    contrast, measure, sample = request.contrast, request.contrast.measure, request.contrast.terms[0][0]
    labels = sample.cases.classes if measure.per_class else ("",)
    thresholds = sample.thresholds if measure.per_threshold else (None,)
    raw_p = np.where(np.isnan(interval.estimate), nan, nan if interval.p_value is None else interval.p_value)
    adjusted = measure.per_class and interval.p_value is not None
    p_values = adjust_holm(raw_p.reshape(-1, len(labels))).ravel() if adjusted else raw_p
    numbers = np.column_stack(
        [interval.estimate, interval.low, interval.high, p_values, *_counts(contrast, len(raw_p))]
    ).tolist()
    usual = [[*_caveats(contrast, index), *filter(None, [request.caveat])] for index in range(len(labels))]
    by_guessing, about_runs = nan, _about_runs(contrast, interval)
    if measure.by_guessing and contrast.single_sample:
        by_guessing = float(np.mean([measure.by_guessing(run) for run in contrast.get_distinct_runs(sample)]))
    cases, is_difference = len(contrast.rows), contrast.is_difference

    # Written out, since a study has tens of thousands of rows.
    before, after = request.key[:2], request.key[3:-1]
    readers = contrast.defined.sum(axis=0).tolist() if contrast.panel else [0] * len(numbers)
    unadjusted, metric = raw_p.tolist(), measure.metric

    for (index, label), (step, threshold) in product(enumerate(labels), enumerate(thresholds)):
        if label and request.labels is not None and label not in request.labels:
            continue
        at = step * len(labels) + index
        value, low, high, p_value, numerator, denominator = numbers[at]
        of_runs, spread = about_runs[at]
        methods, caveats = interval.methods[at], usual[index] + of_runs
        if contrast.panel:
            caveats = [_over_readers(contrast, at), *caveats]
        if isnan(value):
            reason = _why_undefined(contrast, interval, index)
            methods, caveats = (), [caveat(CaveatKind.UNDEFINED, reason)] if reason else []
        else:
            if low == high:
                caveats = [*caveats, caveat(CaveatKind.NO_SPREAD)]
            if adjusted and not isnan(p_value):
                methods = (*methods, Method.HOLM)
                caveats = [*caveats, caveat(CaveatKind.UNADJUSTED_P, unadjusted[at])]
        yield Estimate(
            Key._make((*before, label, *after, threshold)),
            metric,
            *(value, low, high, p_value, numerator, denominator),
            cases=cases,
            methods=methods,
            caveats=tuple(caveats),
            is_difference=is_difference,
            direction=direction_of(low, high) if is_difference else "",
            by_guessing=by_guessing,
            spread=spread,
            p_unadjusted=unadjusted[at],
            readers=readers[at],
        )
