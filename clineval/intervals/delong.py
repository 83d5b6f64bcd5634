"""DeLong's limits and test for AUROCs (Biometrics 1988;44:837), on request.

A patient's cases are summed before they are squared (Obuchowski, Biometrics 1997;53:567).
"""

import numpy as np
from scipy.special import ndtr, ndtri

from clineval.core.cases import Floats
from clineval.intervals.contrast import Contrast, Interval
from clineval.measures.discrimination import ranked_classes
from clineval.measures.sample import Sample, kept
from clineval.results.methods import Method


def has_delong(contrast: Contrast) -> bool:
    """Its placements know no weights, so a target mix keeps the default."""
    return contrast.measure.name in ("auroc", "macro_auroc") and contrast.terms[0][0].target is None


def _share_below(scores: Floats, points: Floats) -> Floats:
    """Ties count half."""
    scores = np.sort(scores)
    return (
        (np.searchsorted(scores, points, "left") + np.searchsorted(scores, points, "right")) / 2 / len(scores)
    )


@kept
def _terms(run: Sample) -> Floats:
    """Patients by classes, whose squares add up to each variance. NaN where a side has one patient."""
    patient = run.cases.patient[run.rows]
    terms = np.zeros((run.cases.patient.max() + 1, run.n_classes))
    for index in np.flatnonzero(ranked_classes(run)):
        scores, own = run.probabilities.ranking_scores[:, index], run.truth == index
        for side, sign in ((own, 1), (~own, -1)):
            placed, patients = sign * _share_below(scores[~side], scores[side]), len(np.unique(patient[side]))
            scale = np.sqrt(patients / (patients - 1)) / side.sum() if patients > 1 else np.nan
            terms[:, index] += np.bincount(patient[side], placed - placed.mean(), len(terms)) * scale
    return terms


def _mean_terms(contrast: Contrast, sample: Sample) -> Floats:
    runs = contrast.runs_of(sample)
    terms = [_terms(run) for run in runs]
    if contrast.measure.is_macro:  # a class of one patient adds no variance
        terms = [
            np.nansum(each, axis=1, keepdims=True) / max(ranked_classes(run).sum(), 1)
            for each, run in zip(terms, runs, strict=True)
        ]
    return np.sum(terms, axis=0) / (~np.isnan(contrast.run_estimates(sample))).sum(axis=0)


def delong_interval(contrast: Contrast, level: float) -> Interval:
    (first, second), estimate = contrast.terms[0], contrast.estimate
    error = np.linalg.norm(
        _mean_terms(contrast, first) - (_mean_terms(contrast, second) if second else 0), axis=0
    )
    reach = ndtri(0.5 + level / 2) * error
    statistic = np.where(error == 0, np.where(estimate == 0, 0, np.nan), estimate / error)
    methods = [(Method.ONE_PATIENT if np.isnan(each) else Method.DELONG,) for each in error]
    p_values = 2 * ndtr(-np.abs(statistic)) if second else None
    return Interval(estimate, estimate - reach, estimate + reach, methods, p_values)
