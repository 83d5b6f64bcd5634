"""Choose the method that suits each contrast, and compute its interval."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain

import numpy as np

from clineval.intervals.analytic import (
    can_use_delong,
    compute_delong_interval,
    compute_exact_interval,
    compute_fitted_interval,
    run_exact_test,
)
from clineval.intervals.bca import compute_bca_intervals
from clineval.intervals.bootstrap import compute_bootstrap_intervals, make_tally_getter, uses_default_method
from clineval.intervals.contrast import Contrast, Interval
from clineval.intervals.difference import DifferenceJackknife, clip_to_sides, find_graded_sides
from clineval.intervals.influence import SampleParts
from clineval.intervals.large_sample import compute_large_sample_interval
from clineval.intervals.panel import (
    GradedPanelJackknife,
    PanelJackknife,
    ReaderCovariances,
    find_rows_to_widen,
    widen_to_bootstrap,
)
from clineval.intervals.resampler import MAX_JACKKNIFE_GROUPS, Resampler, Scheme
from clineval.intervals.wilson import can_use_wilson, compute_wilson_intervals
from clineval.results.metrics import Method

PAIR_GROUPS = 500  # a study has many differences, so their jackknife has fewer groups

Batch = tuple[Sequence[Contrast], Resampler]  # contrasts of one set of cases, which share its weights
Jackknife = DifferenceJackknife | PanelJackknife


def _omit_limits(contrast: Contrast, *reasons: Method) -> Interval:
    missing = np.full_like(contrast.estimate, np.nan)
    return Interval(contrast.estimate, missing, missing, [reasons] * len(missing))


def _compute_without_resampling(contrast: Contrast, scheme: Scheme) -> Interval | None:
    """Return the contrast's interval, or None if it needs the jackknife or the bootstrap."""
    measure, sample = contrast.measure, contrast.single_sample
    if not contrast.why_no_limits:
        if scheme.delong and can_use_delong(contrast):
            return compute_delong_interval(contrast, scheme.level)
        if scheme.large_sample and (interval := compute_large_sample_interval(contrast, scheme.level)):
            return interval
    if sample is None:
        return None
    if measure.fit is not None:
        return compute_fitted_interval(measure, sample, scheme.level)
    if measure.describes_mix and scheme.fixed_mix:
        return _omit_limits(contrast, Method.FIXED_MIX)
    if contrast.why_no_limits:
        return _omit_limits(contrast, contrast.why_no_limits)
    is_binomial = measure.binomial and sample.is_simple and not contrast.averages_runs
    # The percentile bootstrap's strata freeze the class mix, and would give a prevalence no width at all.
    is_exact = scheme.repaired or (measure.describes_mix and not scheme.bca)
    if is_binomial and is_exact and not scheme.wilson:
        return compute_exact_interval(contrast, scheme.level)
    return None


def _run_jackknife(
    contrasts: Sequence[Contrast], resampler: Resampler, max_groups: int, allow_cancel: Callable[[], None]
) -> list[Jackknife]:
    """Leave out each patient, or group of patients, in turn, and return each contrast's sums."""
    if not contrasts:
        return []
    get_parts = cache(SampleParts)  # a sample that stands in several differences is worked out once
    jackknives: list[Jackknife] = []
    for contrast in contrasts:
        is_default = uses_default_method(contrast, resampler.scheme)
        if is_default and contrast.is_difference:
            jackknives.append(DifferenceJackknife(contrast, get_parts))
        elif is_default and contrast.measure.is_graded:
            jackknives.append(GradedPanelJackknife(contrast))
        else:
            jackknives.append(PanelJackknife(contrast))

    for weights, left_out in resampler.draw_jackknife(max_groups):
        get_tally = make_tally_getter(weights, left_out)
        for jackknife in jackknives:
            allow_cancel()
            jackknife.add(get_tally)
    return jackknives


def _compute_jackknife_intervals(
    contrasts: Sequence[Contrast], resampler: Resampler, max_groups: int, allow_cancel: Callable[[], None]
) -> dict[Contrast, Interval]:
    jackknives = _run_jackknife(contrasts, resampler, max_groups, allow_cancel)
    return {
        jackknife.contrast: jackknife.compute_interval(resampler.scheme.level) for jackknife in jackknives
    }


def compute_panel_covariances(contrast: Contrast, resampler: Resampler) -> ReaderCovariances:
    """Return the covariances behind the interval of a mean over readers."""
    (jackknife,) = _run_jackknife([contrast], resampler, MAX_JACKKNIFE_GROUPS, allow_cancel=lambda: None)
    return jackknife.covariances


def _add_exact_test(contrast: Contrast, interval: Interval) -> Interval:
    test = run_exact_test(contrast)
    if test is None:
        return interval
    methods = [(*row_methods, test.method) for row_methods in interval.methods]
    return replace(interval, p_value=test.p_values, methods=methods)


def _clip_to_bounds(contrast: Contrast, interval: Interval) -> Interval:
    """Return limits within the measure's range that hold the estimate. With no estimate there are none."""
    least, most = contrast.bounds
    estimate = np.clip(interval.estimate, least, most)
    return replace(
        interval,
        estimate=estimate,
        low=np.minimum(np.clip(interval.low, least, most), estimate),
        high=np.maximum(np.clip(interval.high, least, most), estimate),
    )


def _compute_intervals(
    contrasts: Sequence[Contrast], resampler: Resampler, progress: Callable[[float], None]
) -> dict[Contrast, Interval]:
    """Return each contrast's interval: by a formula if it has one, else by jackknife, else by bootstrap."""
    scheme = resampler.scheme
    # Only the bootstrap counts as progress, but the work before it must be open to cancelling too.
    allow_cancel = partial(progress, 0)
    intervals: dict[Contrast, Interval] = {}
    for contrast in contrasts:
        allow_cancel()
        interval = _compute_without_resampling(contrast, scheme)
        if interval is not None:
            intervals[contrast] = interval
    if scheme.wilson:
        proportions = [
            contrast for contrast in contrasts if contrast not in intervals and can_use_wilson(contrast)
        ]
        for contrast, interval in compute_wilson_intervals(proportions, resampler).items():
            intervals[contrast] = _add_exact_test(contrast, interval)
    if not scheme.replicates:
        return {contrast: intervals.get(contrast) or _omit_limits(contrast) for contrast in contrasts}

    panels = [contrast for contrast in contrasts if contrast.panel]
    intervals |= _compute_jackknife_intervals(panels, resampler, MAX_JACKKNIFE_GROUPS, allow_cancel)
    by_default = [contrast for contrast in contrasts if uses_default_method(contrast, scheme)]
    pairs = [contrast for contrast in by_default if contrast.is_difference and contrast not in intervals]
    intervals |= _compute_jackknife_intervals(pairs, resampler, PAIR_GROUPS, allow_cancel)
    masks = {mean: find_rows_to_widen(mean) for mean in by_default if mean.panel and not mean.is_difference}
    rows_to_widen = {mean: mask for mean, mask in masks.items() if mask.any()}

    pending = [contrast for contrast in contrasts if contrast not in intervals or contrast in rows_to_widen]
    run_bootstrap = compute_bca_intervals if scheme.bca else compute_bootstrap_intervals
    bootstraps = run_bootstrap(pending, resampler, progress)
    for contrast, bootstrap in zip(pending, bootstraps, strict=True):
        if contrast.panel:
            intervals[contrast] = widen_to_bootstrap(intervals[contrast], bootstrap, rows_to_widen[contrast])
        else:
            intervals[contrast] = _add_exact_test(contrast, bootstrap)
    return intervals


def estimate_batch(
    contrasts: Sequence[Contrast], resampler: Resampler, progress: Callable[[float], None]
) -> list[Interval]:
    """Return each contrast's interval. `progress` is told the share of the replicates that is done."""
    sides = find_graded_sides(contrasts) if resampler.scheme.repaired else {}
    needed = list(dict.fromkeys(chain(contrasts, *sides.values())))
    unclipped = _compute_intervals(needed, resampler, progress)
    intervals = {contrast: _clip_to_bounds(contrast, interval) for contrast, interval in unclipped.items()}
    for difference, (first, second) in sides.items():
        clipped = clip_to_sides(intervals[difference], intervals[first], intervals[second])
        intervals[difference] = _clip_to_bounds(difference, clipped)
    return [intervals[contrast] for contrast in contrasts]


def estimate_all(
    batches: Sequence[Batch], progress: Callable[[float], None]
) -> Generator[tuple[int, list[Interval]], None, None]:
    """Yield each batch's index and its intervals. `progress` is told the share of the work that is done."""
    work = [
        len(contrasts) * len(resampler.cases) * max(resampler.scheme.replicates, 1)
        for contrasts, resampler in batches
    ]
    total_work = sum(work)

    def report(work_done: int, batch_work: int, share_of_batch: float) -> None:
        progress((work_done + share_of_batch * batch_work) / total_work)

    work_done = 0
    for index, (contrasts, resampler) in enumerate(batches):
        yield index, estimate_batch(contrasts, resampler, partial(report, work_done, work[index]))
        work_done += work[index]
        progress(work_done / total_work)
