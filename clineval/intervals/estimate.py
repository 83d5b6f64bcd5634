"""Give each contrast the interval that suits it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from clineval.intervals.bootstrap import bootstrap
from clineval.intervals.contrast import Contrast, Interval
from clineval.intervals.exact import exact_interval, patient_leads, sign_flip_p
from clineval.intervals.fitted import fitted_interval
from clineval.intervals.panel import has_few_cases, panel_intervals, widened
from clineval.intervals.resampler import Resampler
from clineval.results.methods import Method


def _without_resampling(contrast: Contrast, resampler: Resampler) -> Interval | None:
    measure, sample, scheme = contrast.measure, contrast.lone_sample, resampler.scheme
    if sample is None:
        return None
    if measure.fit is not None:
        return fitted_interval(measure, sample, scheme.level)
    if why := Method.FIXED_MIX if measure.describes_mix and scheme.fixed_mix else contrast.no_limits:
        nothing = np.full_like(contrast.estimate, np.nan)
        return Interval(contrast.estimate, nothing, nothing, [(why,)] * len(nothing))
    # Textbook strata freeze the class mix, and would give a prevalence no width at all.
    is_binomial = measure.binomial and sample.simple and not contrast.averages_runs
    if is_binomial and (scheme.repaired or measure.describes_mix):
        return exact_interval(contrast, scheme.level)
    return None


def _with_exact_test(contrast: Contrast, interval: Interval) -> Interval:
    """A mean over runs is not exchangeable with another rater, so there the bootstrap p stands."""
    if not contrast.paired or contrast.panel or contrast.measure.outcomes is None or contrast.averages_runs:
        return interval
    leads = patient_leads(contrast).T
    test = Method.MCNEMAR if contrast.terms[0][0].simple else Method.SIGN_FLIP
    return replace(
        interval,
        p_value=np.array([sign_flip_p(row) for row in leads]),
        methods=[(*methods, test) for methods in interval.methods],
    )


def _in_range(contrast: Contrast, interval: Interval) -> Interval:
    """Limits stay within the measure's range and hold the estimate; with no estimate there are none."""
    estimate = np.clip(interval.estimate, *contrast.bounds)
    return replace(
        interval,
        estimate=estimate,
        low=np.minimum(np.clip(interval.low, *contrast.bounds), estimate),
        high=np.maximum(np.clip(interval.high, *contrast.bounds), estimate),
    )


def estimate(
    contrasts: Sequence[Contrast], resampler: Resampler, progress: Callable[[float], None]
) -> list[Interval]:
    found = {each: interval for each in contrasts if (interval := _without_resampling(each, resampler))}
    panels = [each for each in contrasts if each.panel]
    found |= zip(panels, panel_intervals(panels, resampler), strict=True)
    few = {each: has_few_cases(each) for each in panels if resampler.scheme.repaired}
    pending = [each for each in contrasts if each not in found or (each in few and few[each].any())]
    for each, interval in zip(pending, bootstrap(pending, resampler, progress), strict=True):
        found[each] = widened(found[each], interval, few[each]) if each.panel else interval
    return [_in_range(each, _with_exact_test(each, found[each])) for each in contrasts]
