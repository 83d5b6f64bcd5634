"""The usual large-sample limits of kappa, likelihood ratios and calibration fits."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from clineval.intervals.analytic import compute_fitted_interval
from clineval.intervals.contrast import Contrast, Interval
from clineval.measures.agreement import compute_kappa_standard_error
from clineval.measures.calibration import fit_wald_intercepts, fit_wald_slopes
from clineval.measures.counts import get_observed_counts
from clineval.measures.partial_credit import LINEAR, QUADRATIC
from clineval.measures.sample import Sample
from clineval.results.metrics import Method

_WALD_FITS = {"calibration_intercept": fit_wald_intercepts, "calibration_slope": fit_wald_slopes}
# The power of the distance between grades by which each kappa weighs a disagreement.
_KAPPA_POWERS = {
    "kappa": None,
    "weighted_kappa": QUADRATIC,
    "linear_weighted_kappa": LINEAR,
    "pairwise_kappa": QUADRATIC,  # for ordered classes
    "pairwise_linear_kappa": LINEAR,
}


def compute_large_sample_interval(contrast: Contrast, level: float) -> Interval | None:
    """Return one rater's interval by its measure's usual formula, or None if no formula suits."""
    measure, sample = contrast.measure, contrast.single_sample
    if sample is None:
        return None
    if measure.name in _WALD_FITS:
        return compute_fitted_interval(replace(measure, fit=_WALD_FITS[measure.name]), sample, level)
    if contrast.averages_runs or sample.target is not None:
        return None
    run = sample.runs_or_self[0]
    if measure.name in ("lr_positive", "lr_negative") and run.is_simple:
        return _compute_log_interval(contrast, run, level)
    if measure.name in _KAPPA_POWERS and (run.calls >= 0).all():
        return _compute_kappa_interval(contrast, run, level)
    return None


def _compute_log_interval(contrast: Contrast, run: Sample, level: float) -> Interval:
    """Return the limits of a likelihood ratio on the log scale (Simel et al., J Clin Epidemiol 1991;44:763).

    A ratio of 0 has no logarithm, so its upper limit is that with a half added to each cell.
    """
    counts = get_observed_counts(run)
    is_positive = contrast.measure.name == "lr_positive"
    in_class, outside = (counts.tp, counts.fp) if is_positive else (counts.fn, counts.tn)
    half = np.where(in_class == 0, 0.5, 0)
    in_class, outside = in_class + half, outside + half
    class_size, other_size = counts.true + 2 * half, counts.others + 2 * half
    ratio = (in_class / class_size) / (outside / other_size)
    standard_error = np.sqrt(1 / in_class - 1 / class_size + 1 / outside - 1 / other_size)
    factor = np.exp(ndtri(0.5 + level / 2) * standard_error)
    return Interval(
        contrast.estimate, (ratio / factor)[:, 0], (ratio * factor)[:, 0], [(Method.LOG,)] * len(ratio)
    )


def _compute_kappa_interval(contrast: Contrast, run: Sample, level: float) -> Interval:
    estimate = contrast.estimate
    power = _KAPPA_POWERS[contrast.measure.name] if run.cases.ordered else None
    half_width = ndtri(0.5 + level / 2) * compute_kappa_standard_error(run, estimate.item(), power)
    return Interval(estimate, estimate - half_width, estimate + half_width, [(Method.DELTA,)])
