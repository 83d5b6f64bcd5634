"""Turn requests into rows of the results table, with their counts, caveats and adjusted p values."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import chain, product
from math import isnan, nan

import numpy as np
from threadpoolctl import ThreadpoolController

from clineval.core.cases import Floats
from clineval.engine.case_set import CaseSet, Request
from clineval.intervals.analytic import adjust_holm
from clineval.intervals.contrast import Contrast, Interval
from clineval.intervals.difference import clip_group_differences
from clineval.intervals.estimate import estimate_all
from clineval.measures.measure import Measure
from clineval.measures.runs import average_where
from clineval.measures.sample import Sample, Tally, get_observed_tally
from clineval.questions import list_guarded_views
from clineval.results.estimates import Caveat, CaveatKind, Direction, Estimate, Key, Spread, make_caveat
from clineval.results.metrics import FEW_CASES, GROUP_TEST, Method, Metric

_MAX_REMARKS_LISTED = 3
_THREADS = ThreadpoolController()


@contextmanager
def fix_arithmetic() -> Iterator[None]:
    """Compute with one thread, so that the seed alone fixes every sum, and take 0/0 as an undefined value."""
    with _THREADS.limit(limits=1), np.errstate(all="ignore"):
        yield


def answer_requests(requests: Iterable[Request], progress: Callable[[float], None]) -> list[Estimate]:
    """Estimate the requests whose metrics are wanted, and return their rows, case set by case set.

    `progress` is called with the share of the work that is done.
    """
    by_case_set: dict[CaseSet, list[Request]] = {}
    for request in requests:
        if request.always or request.case_set.wants(request.key.metric):
            by_case_set.setdefault(request.case_set, []).append(request)
    batches = list(by_case_set.values())
    jobs = [([request.contrast for request in batch], batch[0].case_set.resampler) for batch in batches]
    rows = []
    for index, intervals in estimate_all(jobs, progress):
        for request, interval in zip(batches[index], intervals, strict=True):
            new_rows = [_amend_row(request, row) for row in _build_rows(request, interval)]
            if is_guarded(request.key, request.contrast.measure.metric):
                n_patients = _count_fewest_patients(request)
                new_rows = [row._replace(fewest_patients=n_patients) for row in new_rows]
            rows += new_rows
    return clip_group_differences(rows)


def is_guarded(key: Key, metric: Metric) -> bool:
    """Return whether a row may be about any cases that a question chose, so that the gate must count them."""
    views = filter(None, [key.view, key.minus_view])  # with none, the questions need not be loaded
    return metric.needs == "question" or any(view in list_guarded_views() for view in views)


def _count_fewest_patients(request: Request) -> int:
    """Count the patients in each sample, and the rater's other patients, and return the least but 0."""
    counts = []
    for sample in filter(None, chain.from_iterable(request.contrast.terms)):
        is_outside = sample.rater.given.copy()
        is_outside[sample.rows] = False
        counts += [len(np.unique(sample.cases.patient[rows])) for rows in (sample.rows, is_outside)]
    return min(filter(None, counts))


def _amend_row(request: Request, row: Estimate) -> Estimate:
    if request.case_set.caveat and not row.key.label:
        row = row.with_caveat(request.case_set.caveat)
    return request.amend(row) if request.amend and row.is_defined else row


def _build_rows(request: Request, interval: Interval) -> Iterator[Estimate]:
    """Yield a request's row for each class and threshold.

    A study has tens of thousands of rows, so all that can be is computed before the loop, as plain lists.
    """
    contrast = request.contrast
    measure, sample = contrast.measure, contrast.first_sample
    labels = sample.cases.classes if measure.per_class else ("",)
    thresholds = sample.thresholds if measure.per_threshold else (None,)

    raw_p = np.where(np.isnan(interval.estimate), nan, nan if interval.p_value is None else interval.p_value)
    is_adjusted = measure.per_class and interval.p_value is not None
    p_values = adjust_holm(raw_p.reshape(-1, len(labels))).ravel() if is_adjusted else raw_p
    counts = _compute_counts(contrast, len(raw_p))
    numbers = np.column_stack(
        [interval.estimate, interval.low, interval.high, p_values, raw_p, *counts]
    ).tolist()
    n_readers = contrast.defined.sum(axis=0).tolist() if contrast.panel else [0] * len(numbers)

    requested_caveats = [request.caveat] if request.caveat else []
    class_caveats = [[*_list_caveats(contrast, index), *requested_caveats] for index in range(len(labels))]
    run_summaries = _summarise_runs(contrast, interval)
    by_guessing = nan
    if measure.by_guessing and contrast.single_sample:
        by_guessing = float(np.mean([measure.by_guessing(run) for run in contrast.get_distinct_runs(sample)]))
    metric, n_cases, is_difference = measure.metric, len(contrast.rows), contrast.is_difference
    n_patients = contrast.n_patients
    before_label, after_label = request.key[:2], request.key[3:-1]  # `Key._replace` is too slow here

    for (class_index, label), (step, threshold) in product(enumerate(labels), enumerate(thresholds)):
        if label and request.labels is not None and label not in request.labels:
            continue
        index = step * len(labels) + class_index
        value, low, high, p_value, p_unadjusted, numerator, denominator = numbers[index]
        run_caveats, spread = run_summaries[index]
        methods = interval.methods[index]
        caveats = class_caveats[class_index] + run_caveats
        if contrast.panel:
            caveats.insert(0, _describe_panel(contrast, index))
        if isnan(value):
            reason = _explain_undefined(contrast, interval, class_index)
            methods = ()
            caveats = [make_caveat(CaveatKind.UNDEFINED, reason)] if reason else []
        else:
            if low == high:
                caveats.append(make_caveat(CaveatKind.NO_SPREAD))
            if is_adjusted and not isnan(p_value):
                methods = (*methods, Method.HOLM)
                caveats.append(make_caveat(CaveatKind.UNADJUSTED_P, p_unadjusted))
        yield Estimate(
            Key._make((*before_label, label, *after_label, threshold)),
            metric,
            *(value, low, high, p_value, numerator, denominator),
            cases=n_cases,
            methods=methods,
            caveats=tuple(caveats),
            is_difference=is_difference,
            direction=find_direction(low, high) if is_difference else "",
            by_guessing=by_guessing,
            spread=spread,
            p_unadjusted=p_unadjusted,
            readers=n_readers[index],
            fewest_patients=n_patients,
        )


def find_direction(low: float, high: float) -> Direction:
    """Return the side of zero on which the whole interval of a difference lies, or "" if it holds zero."""
    if low > 0:
        return "higher"
    return "lower" if high < 0 else ""


def _compute_counts(contrast: Contrast, n_rows: int) -> tuple[Floats, Floats]:
    """Return each row's numerator and denominator. A row that is no ratio has NaN and its number of cases.

    A mean over runs is a ratio of counts only where all the runs have the same denominator.
    """
    measure, sample = contrast.measure, contrast.single_sample
    is_mean_of_reads = measure.needs == "reads" and not measure.binomial
    if (contrast.pooled or is_mean_of_reads) and not contrast.is_difference:
        numerators, denominators = contrast.term_counts.sum(axis=0)
        return numerators if contrast.pooled else numerators * nan, denominators
    if measure.counts is None or sample is None or (sample.target is not None and not measure.binomial):
        return np.full(n_rows, nan), _count_row_cases(contrast, n_rows)
    runs = contrast.get_distinct_runs(sample)
    counts = np.array([_compute_run_counts(measure, run) for run in runs])
    if len(runs) == 1:
        return counts[0, :, 0], counts[0, :, 1]
    is_defined = ~np.isnan(contrast.estimate_runs(sample))
    is_defined |= ~is_defined.any(axis=0)  # a row that no run defines has the mean counts of them all
    numerators, denominators = average_where(is_defined, list(counts)).T
    run_denominators = counts[:, :, 1]
    is_ratio = ((run_denominators == denominators) | ~is_defined).all(axis=0)
    is_of_all_cases = (run_denominators == [[len(run)] for run in runs]).all()
    if is_of_all_cases or measure.outcomes is not None:
        # Where the runs had different cases, the row rests on all of them.
        n_cases = _count_row_cases(contrast, n_rows)
        is_ratio &= n_cases == denominators
        denominators = n_cases
    return np.where(is_ratio, numerators, nan), denominators


def _compute_run_counts(measure: Measure, run: Sample) -> Floats:
    """Return a column of numerators and one of denominators. Reweighted cases keep only the second."""
    assert measure.counts is not None
    tally = get_observed_tally(run) if run.target is None else Tally(run, np.ones((len(run.cases), 1)))
    numerators, denominators = np.broadcast_arrays(*measure.counts(tally))
    return np.hstack([numerators if run.target is None else numerators * nan, denominators])


def _count_row_cases(contrast: Contrast, n_rows: int) -> Floats:
    """Return the number of cases on which each row rests."""
    measure, sample = contrast.measure, contrast.first_sample
    if measure.outcomes is None or measure.scope != "class":
        return np.full(n_rows, float(len(contrast.rows)))
    return (measure.outcomes(Sample(sample.cases, sample.rater, contrast.rows)) >= 0).sum(axis=0, dtype=float)


def compute_spreads(values: Floats) -> list[Spread | None]:
    """Return how each column varies between its rows, which are runs or folds.

    NaN is left out, and a column with fewer than two values gets None.
    """
    counts = (~np.isnan(values)).sum(axis=0)
    lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
    mean = np.nansum(values, axis=0) / counts
    sd = np.where(lowest == highest, 0, np.sqrt(np.nansum((values - mean) ** 2, axis=0) / (counts - 1)))
    spreads = map(Spread._make, np.column_stack([mean, sd, lowest, highest]).tolist())
    return [spread if count > 1 else None for spread, count in zip(spreads, counts.tolist(), strict=True)]


def _get_run_estimates(contrast: Contrast, interval: Interval, sample: Sample) -> Floats:
    """Return the estimates as runs by rows, including runs that are copies of each other."""
    distinct = contrast.estimate_runs(sample) if interval.run_estimates is None else interval.run_estimates
    return np.broadcast_to(distinct, (len(sample.runs), distinct.shape[1]))


def _summarise_runs(contrast: Contrast, interval: Interval) -> list[tuple[list[Caveat], Spread | None]]:
    """Return for each row its caveats as a mean over runs, and the spread between the runs."""
    samples = [sample for sample in contrast.samples if len(sample.runs) > 1]
    if not samples:
        return [([], None)] * len(interval.estimate)
    estimates = [_get_run_estimates(contrast, interval, sample) for sample in samples]
    n_runs = [len(sample.runs) for sample in samples]
    kind = CaveatKind.MEAN_OF_RUN_PAIRS if samples[0].others else CaveatKind.MEAN_OF_RUNS
    usual = (
        make_caveat(CaveatKind.DIFFERENCE_OF_MEANS)
        if contrast.is_difference
        else make_caveat(kind, n_runs[0])
    )

    @cache
    def list_caveats(*n_defined: int) -> list[Caveat]:
        """Take the number of each sample's runs that have a value in one row."""
        partial = [
            (count, total) for count, total in zip(n_defined, n_runs, strict=True) if 0 < count < total
        ]
        return [make_caveat(CaveatKind.SOME_RUNS, *min(partial)) if partial else usual]

    defined_counts = [(~np.isnan(values)).sum(axis=0).tolist() for values in estimates]
    spreads = compute_spreads(estimates[0]) if contrast.single_sample else [None] * len(defined_counts[0])
    return list(zip(map(list_caveats, *defined_counts), spreads, strict=True))


def _list_caveats(contrast: Contrast, class_index: int) -> Iterator[Caveat]:
    """Yield the measure's own caveats for one class, or for the one overall row."""
    measure = contrast.measure
    samples = [sample for sample in contrast.terms[0] if sample]
    if contrast.panel:
        if measure.is_macro and len({first.present.tobytes() for first, _ in contrast.terms}) > 1:
            yield make_caveat(CaveatKind.READERS_HAD_UNLIKE_CLASSES)
    elif measure.remark is not None:
        remarks = dict.fromkeys(_join_run_remarks(measure.remark, sample) for sample in samples)
        if remark := " against ".join(remarks):
            yield make_caveat(CaveatKind.REMARK, remark)
    elif measure.scope == "class" and measure.rests_on_class:
        size = int(min(sample.class_sizes[class_index] for sample in samples))
        if 0 < size < FEW_CASES:
            yield make_caveat(CaveatKind.FEW_CASES, size)


def _join_run_remarks(describe: Callable[[Sample], str], sample: Sample) -> str:
    """Return one remark for a sample whose runs may each have another, or none."""
    remarks = list(dict.fromkeys(map(describe, sample.runs_or_self)))
    if len(remarks) == 1:
        return remarks[0]
    if all(remarks) and len(remarks) <= _MAX_REMARKS_LISTED:
        return f"{' or '.join(remarks)}, depending on the run"
    return f"differs between runs; in one, {next(filter(None, remarks))}"


def _explain_undefined(contrast: Contrast, interval: Interval, class_index: int) -> str:
    if interval.why_undefined:
        return interval.why_undefined[class_index]
    reason = contrast.measure.undefined
    if isinstance(reason, str):
        return reason
    runs = [run for sample in contrast.terms[0] if sample for run in sample.runs_or_self]
    return next(filter(None, (reason(run, class_index) for run in runs)), "undefined")


def _describe_panel(contrast: Contrast, row_index: int) -> Caveat:
    """Return the caveat that says how many readers a row is over."""
    counts = [int(contrast.defined[panel, row_index].sum()) for panel in contrast.panel_slices]
    if contrast.n_subtracted:
        return make_caveat(CaveatKind.BETWEEN_READERS, *counts)
    if contrast.pooled:
        return make_caveat(CaveatKind.READS_OF_READERS, *counts)
    return (
        make_caveat(CaveatKind.ONE_READER)
        if counts == [1]
        else make_caveat(CaveatKind.MEAN_OF_READERS, *counts)
    )


def adjust_for_multiplicity(rows: Sequence[Estimate], level: float) -> list[Estimate]:
    """Return the rows with Holm's adjustment for the number of comparisons between groups.

    A comparison keeps its direction only if it is still significant at the confidence `level`.
    """
    rows = list(rows)
    for indices in _group_comparisons(rows):
        (adjusted,) = adjust_holm(np.array([[rows[index].p_value for index in indices]])).tolist()
        for index, p_value in zip(indices, adjusted, strict=True):
            row = rows[index].with_caveat(make_caveat(CaveatKind.ADJUSTED_P, p_value, len(indices)))
            if row.key.metric == GROUP_TEST:  # it has no interval with which its p value must agree
                row = row._replace(p_value=p_value, methods=(*row.methods, Method.HOLM_OVER_TESTS))
            rows[index] = row if p_value < 1 - level else row._replace(direction="")
    return rows


def _group_comparisons(rows: Sequence[Estimate]) -> list[list[int]]:
    """Return the indices of the rows that are adjusted together: one rater's, between cohorts or subgroups.

    Findings rest on a rater's stratified tests, and on the macro AUROC between subgroups. Only a rater
    without those tests has its other pairs of groups adjusted.
    """
    tested_raters = {row.key.rater for row in rows if row.key.metric == GROUP_TEST}
    families: dict[tuple[str, str, bool], list[int]] = {}
    for index, row in enumerate(rows):
        key = row.key
        is_told = key.rater not in tested_raters or (key.metric == "macro_auroc" and key.group.subgroup)
        is_pair = key.minus_group and row.metric.scope == "overall" and is_told
        if (is_pair or key.metric == GROUP_TEST) and not isnan(row.p_value):
            is_within_cohort = bool(key.group.subgroup if is_pair else key.group.cohort)
            families.setdefault((key.rater, key.metric, is_within_cohort), []).append(index)
    return [indices for indices in families.values() if len(indices) > 1]
