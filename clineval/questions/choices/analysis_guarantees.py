"""Thresholds that keep an aim on new patients. All that is at or above a threshold counts.

Each rests on exact binomial tests, so that the aim is missed in at most 1 − level of studies.
"""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from math import ceil, inf, log, log2
from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from clineval.core.cases import Flags, Floats, Ints

_STEP = 1.02  # each candidate cut-off takes in so many times the cases of the last
_GROWTHS = 1.05 ** np.arange(1, 142)  # of a cohort, up to a thousand times its size


class Found(NamedTuple):
    threshold: float | None  # None if the aim cannot be shown
    patients: int  # on whom it was sought
    needed: int | None = None  # about how many could show it; None if more would not help


def _tail(level: float) -> float:
    """One test alone would use all of its error, and leave no room for what is approximate: it gets half."""
    return (1 - level) / 2


def _fewest(aim: float, tail: float) -> int:
    """The patients who show an aim if none of them fails."""
    return ceil(log(tail) / log(aim))


def _earlier_of_patient(patient: Ints, values: Floats) -> Floats:
    """For each entry, the sum of its patient's values before it."""
    order = np.argsort(patient, kind="stable")
    before = np.cumsum(values[order]) - values[order]
    sums = np.empty(len(values))
    sums[order] = before - before[np.searchsorted(patient[order], patient[order])]
    return sums


def _effective_size(cases: Floats, errors: Floats, nn: Floats, ne: Floats, ee: Floats) -> Floats:
    """From sums over patients of the products of their cases (n) and their errors (e).

    A patient's cases count as fully correlated (Kish), and as fewer still if the errors gather in the
    patients with many cases (Korn and Graubard). With one case each, it is the number of cases.
    """
    rate = errors / cases
    spread = ee - 2 * rate * ne + rate**2 * nn
    observed = np.divide(rate * (1 - rate), spread, out=np.full(len(rate), inf), where=spread > 1e-9)
    return cases**2 * np.minimum(1 / nn, observed)


def _p_values(error_rate: Floats, size: Floats, aim: float) -> Floats:
    """Of the exact binomial test that the true share of successes is no more than the aim."""
    return np.where(error_rate < 1, betainc((1 - error_rate) * size, error_rate * size + 1, aim), 1.0)


def _short(value: float, neighbour: float) -> float:
    """A number with few digits between a value and its neighbour: at or below a value, or just above it."""
    upward = neighbour > value
    start = Decimal(repr(float(np.nextafter(value, inf) if upward else value)))
    rounding = ROUND_CEILING if upward else ROUND_FLOOR
    numbers = (float(Context(digits, rounding).plus(start)) for digits in range(3, 18))
    return next(each for each in numbers if (each <= neighbour if upward else each > neighbour))


def _at_or_below(value: float, scores: Floats) -> float:
    return _short(value, scores[scores < value].max(initial=-inf))


def _errors_allowed(patient: Ints, aim: float, level: float) -> int:
    """How many of these cases, from the first on, may fail with the aim still shown; -1 if not even none."""
    if not len(patient):
        return -1
    sizes, ones = np.bincount(patient).astype(float), np.ones(len(patient))
    errors, cases = np.arange(len(patient) + 1.0), np.full(len(patient) + 1, float(len(patient)))
    ne, ee = (
        np.append(0, np.cumsum(each)) for each in (sizes[patient], 2 * _earlier_of_patient(patient, ones) + 1)
    )
    size = _effective_size(cases, errors, np.full_like(cases, sizes @ sizes), ne, ee)
    return int(np.argmax(_p_values(errors / cases, size, aim) > _tail(level))) - 1


def _too_few(patient: Ints, aim: float, level: float) -> Found:
    sizes = np.unique(patient, return_counts=True)[1]
    inequality = len(sizes) * (sizes @ sizes) / len(patient) ** 2 if len(sizes) else 1
    return Found(None, len(sizes), max(ceil(_fewest(aim, _tail(level)) * inequality), len(sizes) + 1))


def keeping(scores: Floats, patient: Ints, aim: float, level: float) -> Found:
    """The highest threshold that this share of such cases reaches: a sensitivity, or a list's coverage."""
    order = np.lexsort((np.bincount(patient)[patient], scores))
    if (allowed := _errors_allowed(patient[order], aim, level)) < 0:
        return _too_few(patient, aim, level)
    value, patients = float(scores[order[allowed]]), len(np.unique(patient))
    if np.isinf(value):
        return Found(inf if value > 0 else None, patients)
    return Found(_at_or_below(value, scores), patients)


def excluding(scores: Floats, patient: Ints, aim: float, level: float) -> Found:
    """The lowest threshold that this share of such cases stays under: a specificity."""
    order = np.lexsort((np.bincount(patient)[patient], -scores))
    if (allowed := _errors_allowed(patient[order], aim, level)) < 0:
        return _too_few(patient, aim, level)
    value = float(scores[order[allowed]])
    # Just above 0 would be a number that nobody can read.
    above = scores[scores > value].min(initial=inf)
    return Found(_short(value or min(above, 1) / 1000, above), len(np.unique(patient)))


def _candidates(scores: Floats) -> Ints:
    """In scores that fall, the last place that each candidate takes in. Ties stay together."""
    ends = np.flatnonzero(np.append(scores[1:] < scores[:-1], True))
    counts = len(scores) / _STEP ** np.arange(ceil(log(len(scores), _STEP)) + 1)
    return ends[np.unique(np.searchsorted(ends, np.round(counts) - 1))]


def _starts(sizes: Floats, aim: float, tail: float) -> Floats:
    """Each candidate's own share of the error: equal parts, about one for each doubling of the patients."""
    shares, most = np.zeros(len(sizes)), sizes.max()
    count = max(1, round(log2(most / _fewest(aim, tail))))
    for size in np.geomspace(min(_fewest(aim, tail / count), most), most, 2 * count + 1)[1::2]:
        shares[np.argmax(sizes >= min(size, most))] += tail / count
    return shares


def accurate(scores: Floats, right: Flags, patient: Ints, aim: float, level: float) -> Found:
    """The lowest threshold above which this share is right: an accuracy among the answered, or a PPV.

    Candidates are tested from the highest down (Learn then Test). One that passes hands its share of the
    error on to the next, and one that fails loses it (Wiens's fallback procedure).
    """
    if not len(scores):
        return Found(None, 0)
    order, tail, patients = np.argsort(-scores, kind="stable"), 1 - level, len(np.unique(patient))
    scores, wrong, patient = scores[order], (~right[order]).astype(float), patient[order]
    ones, ends = np.ones(len(scores)), _candidates(scores)
    n, e = _earlier_of_patient(patient, ones), _earlier_of_patient(patient, wrong)
    cases, errors, nn, ne, ee = (
        np.cumsum(each)[ends] for each in (ones, wrong, 2 * n + 1, e + wrong * (n + 1), wrong * (2 * e + 1))
    )
    rates, sizes = errors / cases, _effective_size(cases, errors, nn, ne, ee)
    shares, passed, held = _starts(cases**2 / nn, aim, tail), None, 0.0
    for end, p_value, share in zip(ends, _p_values(rates, sizes, aim), shares, strict=True):
        held += share
        if 0 < held >= p_value:
            passed = end
        else:
            held = 0.0
    if passed is not None:
        return Found(_at_or_below(float(scores[passed]), scores), patients)
    for growth in _GROWTHS:
        tested = _starts(growth * cases**2 / nn, aim, tail)
        if (_p_values(rates, growth * sizes, aim) <= tested)[tested > 0].any():
            return Found(None, patients, ceil(growth * patients))
    # So few say nothing of what more would show.
    return Found(None, patients, fewest if patients < (fewest := _fewest(aim, tail)) else None)
