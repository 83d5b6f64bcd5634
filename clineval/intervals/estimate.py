"""Give each contrast the interval that suits it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain

import numpy as np

from clineval.intervals.bootstrap import bootstrap, tallies_under
from clineval.intervals.contrast import Contrast, Interval
from clineval.intervals.delong import delong_interval, has_delong
from clineval.intervals.difference import Difference
from clineval.intervals.exact import exact_interval, exact_test
from clineval.intervals.fitted import fitted_interval
from clineval.intervals.graded_panel import GradedPanel
from clineval.intervals.panel import Covariances, Panel, needs_widening, widened
from clineval.intervals.parts import Parts
from clineval.intervals.resampler import Resampler
from clineval.intervals.sides import cut_between_raters, find_sides
from clineval.results.methods import Method

# A larger study leaves out its patients in this many groups.
PANEL_GROUPS, PAIR_GROUPS = 2000, 500


def _without_limits(contrast: Contrast, *why: Method) -> Interval:
    nothing = np.full_like(contrast.estimate, np.nan)
    return Interval(contrast.estimate, nothing, nothing, [why] * len(nothing))


def _without_resampling(contrast: Contrast, resampler: Resampler) -> Interval | None:
    measure, sample, scheme = contrast.measure, contrast.lone_sample, resampler.scheme
    if scheme.delong and has_delong(contrast) and not contrast.no_limits:
        return delong_interval(contrast, scheme.level)
    if sample is None:
        return None
    if measure.fit is not None:
        return fitted_interval(measure, sample, scheme.level)
    if why := Method.FIXED_MIX if measure.describes_mix and scheme.fixed_mix else contrast.no_limits:
        return _without_limits(contrast, why)
    # Textbook strata freeze the class mix, and would give a prevalence no width at all.
    is_binomial = measure.binomial and sample.simple and not contrast.averages_runs
    if is_binomial and (scheme.repaired or measure.describes_mix):
        return exact_interval(contrast, scheme.level)
    return None


def _with_exact_test(contrast: Contrast, interval: Interval) -> Interval:
    if (test := exact_test(contrast)) is None:
        return interval
    return replace(
        interval, p_value=test.p_values, methods=[(*each, test.method) for each in interval.methods]
    )


def _left_out_in_turn(
    contrasts: Sequence[Contrast], resampler: Resampler, most_groups: int, go_on: Callable[[], None]
) -> list[Difference | Panel]:
    scheme = resampler.scheme
    parts_of = cache(Parts)  # a sample that stands in several differences is worked out once

    def start(contrast: Contrast) -> Difference | Panel:
        if scheme.repaired and contrast.is_difference:
            return Difference(contrast, parts_of)
        if scheme.repaired and contrast.measure.is_graded:
            return GradedPanel(contrast)
        return Panel(contrast)

    everything = [start(each) for each in contrasts]
    for weights, left_out in resampler.jackknife(most_groups) if contrasts else ():
        # Groups already make the variance approximate, far more than single precision does.
        coarse: np.ndarray | None = weights.astype(np.float32) if resampler.n_patients > most_groups else None
        tally = tallies_under(weights, coarse, left_out)
        for each in everything:
            go_on()
            each.add(tally)
    return everything


def _jackknifed(
    contrasts: Sequence[Contrast], resampler: Resampler, most_groups: int, go_on: Callable[[], None]
) -> dict[Contrast, Interval]:
    everything = _left_out_in_turn(contrasts, resampler, most_groups, go_on)
    return {each.contrast: each.interval(resampler.scheme.level) for each in everything}


def panel_covariances(contrast: Contrast, resampler: Resampler) -> Covariances:
    """Those behind the interval of a mean over readers."""
    return _left_out_in_turn([contrast], resampler, PANEL_GROUPS, lambda: None)[0].covariances


def _in_range(contrast: Contrast, interval: Interval) -> Interval:
    """Limits stay within the measure's range and hold the estimate; with no estimate there are none."""
    estimate = np.clip(interval.estimate, *contrast.bounds)
    return replace(
        interval,
        estimate=estimate,
        low=np.minimum(np.clip(interval.low, *contrast.bounds), estimate),
        high=np.maximum(np.clip(interval.high, *contrast.bounds), estimate),
    )


def _intervals(
    contrasts: Sequence[Contrast], resampler: Resampler, progress: Callable[[float], None]
) -> dict[Contrast, Interval]:
    # Only the bootstrap counts as progress, but the work before it must be open to cancelling too.
    go_on, found = partial(progress, 0), dict[Contrast, Interval]()
    for each in contrasts:
        go_on()
        if interval := _without_resampling(each, resampler):
            found[each] = interval
    if not resampler.scheme.replicates:
        return {each: _in_range(each, found.get(each) or _without_limits(each)) for each in contrasts}
    found |= _jackknifed([each for each in contrasts if each.panel], resampler, PANEL_GROUPS, go_on)
    if resampler.scheme.repaired:
        pairs = [each for each in contrasts if each.is_difference and each not in found]
        found |= _jackknifed(pairs, resampler, PAIR_GROUPS, go_on)
    averages = (each for each in contrasts if each.panel and not each.is_difference)
    few = {each: needs_widening(each) for each in averages if resampler.scheme.repaired}
    pending = [each for each in contrasts if each not in found or (each in few and few[each].any())]
    for each, interval in zip(pending, bootstrap(pending, resampler, progress), strict=True):
        found[each] = (
            widened(found[each], interval, few[each]) if each.panel else _with_exact_test(each, interval)
        )
    return {each: _in_range(each, found[each]) for each in contrasts}


def estimate(
    contrasts: Sequence[Contrast], resampler: Resampler, progress: Callable[[float], None]
) -> list[Interval]:
    """Return each contrast's interval. `progress` is told the share of the replicates that is done."""
    sides = find_sides(contrasts) if resampler.scheme.repaired else {}
    needed = dict.fromkeys(chain(contrasts, *sides.values()))
    found = _intervals(list(needed), resampler, progress)
    for difference, (first, second) in sides.items():
        cut = cut_between_raters(found[difference], found[first], found[second])
        found[difference] = _in_range(difference, cut)
    return [found[each] for each in contrasts]
