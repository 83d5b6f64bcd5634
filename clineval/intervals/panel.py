"""Obuchowski-Rockette-Hillis limits for a mean over readers (Hillis, Stat Med 2007;26:596)."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit, stdtr, stdtrit

from clineval.inputs.cases import Flags, Floats, Ints
from clineval.intervals.contrast import Contrast, Interval
from clineval.intervals.parts import finite
from clineval.measures.overall_calls import right_calls
from clineval.measures.runs import mean_by_case
from clineval.measures.sample import Sample, Tally
from clineval.measures.tuning import FEW_IN_CLASS, FEW_INFORMATIVE
from clineval.results.methods import MIN_RANDOM_READERS, Method

# Degrees of freedom at which t is the normal distribution.
NORMAL = 1e9


class Covariances:
    """Running sums of the jackknife's deviations, from which the covariances between readers follow."""

    def __init__(self, contrast: Contrast) -> None:
        self.contrast = contrast
        self.count = 0
        self.sums = np.zeros_like(contrast.term_estimates)
        self.squares = np.zeros(self.sums.shape[1])
        self.squared_totals = np.zeros(self.sums.shape[1])

    def add(self, deviations: Floats) -> None:
        """Terms by rows by columns."""
        if not self.contrast.defined.all():
            deviations = deviations * self.contrast.defined[:, :, None]
        self.count += deviations.shape[2]
        self.sums += deviations.sum(axis=2)
        self.squares += np.einsum("jrb,jrb->r", deviations, deviations)
        self.squared_totals += (deviations.sum(axis=0) ** 2).sum(axis=1)

    def of_mean(self) -> tuple[Floats, Floats]:
        """The variance of the mean over terms, and its degrees of freedom."""
        contrast, scale = self.contrast, (self.count - 1) / self.count
        each = scale * (self.squares - (self.sums**2).sum(axis=0) / self.count)
        of_sum = scale * (self.squared_totals - self.sums.sum(axis=0) ** 2 / self.count)
        readers = contrast.defined.sum(axis=0)
        between = np.nansum((contrast.term_estimates - contrast.estimate) ** 2, axis=0) / (readers - 1)
        covariance = (of_sum - each) / (readers * (readers - 1))
        pooled = between + readers * np.maximum(covariance, 0)
        random = readers >= MIN_RANDOM_READERS
        variance = np.maximum(np.where(random, pooled / readers, of_sum / readers**2), 0)
        hillis = np.minimum((readers - 1) * (pooled / between) ** 2, NORMAL)
        return variance, np.where(random & (between > 0), hillis, NORMAL)


def reader_methods(contrast: Contrast) -> list[Method]:
    random = contrast.defined.sum(axis=0) >= MIN_RANDOM_READERS
    return [Method.RANDOM_READERS if is_random else Method.FIXED_READERS for is_random in random]


class Panel:
    """The method as published: takes in the jackknife's tallies, and then gives the interval."""

    def __init__(self, contrast: Contrast) -> None:
        self.contrast, self.covariances = contrast, Covariances(contrast)

    def add(self, tally: Callable[[Sample], Tally]) -> None:
        left_out = np.array(self.contrast.replicates(tally))
        self.covariances.add(finite(left_out - self.contrast.term_estimates[:, :, None]))

    def interval(self, level: float) -> Interval:
        contrast, (variance, freedom) = self.contrast, self.covariances.of_mean()
        mean, error = contrast.estimate, np.sqrt(variance)
        reach = stdtrit(freedom, 0.5 + level / 2) * error
        p_value = np.where(error > 0, 2 * stdtr(freedom, -np.abs(mean) / error), np.nan)
        low, high = mean - reach, mean + reach
        if contrast.measure.bounds == (0, 1) and not contrast.is_difference:
            # Near 1, readers' values trail off towards the middle, and near 0 likewise.
            low = np.fmin(low, expit(logit(mean) - reach / (mean * (1 - mean))))
            high = np.fmax(high, expit(logit(mean) + reach / (mean * (1 - mean))))
        methods = [(method,) for method in reader_methods(contrast)]
        return Interval(mean, low, high, methods, p_value if contrast.is_difference else None)


def _patients_with(contrast: Contrast, flags: list[Flags]) -> Ints:
    """For each row, the patients with a flagged case in any term."""
    patient = contrast.terms[0][0].cases.patient
    flagged = np.zeros((patient.max() + 1, flags[0].shape[1]), dtype=bool)
    for (sample, _), of_term in zip(contrast.terms, flags, strict=True):
        at, rows = np.nonzero(of_term)
        flagged[patient[sample.rows[at]], rows] = True
    return flagged.sum(axis=0)


def _informative_patients(contrast: Contrast) -> Ints:
    """Those on whom the two sides differ; for one side, those with its rarer result."""
    measure = contrast.measure
    outcomes = measure.outcomes or right_calls
    if contrast.is_difference:
        leads = (
            mean_by_case(first, outcomes) - mean_by_case(second, outcomes)
            for first, second in contrast.terms
            if second
        )
        return _patients_with(contrast, [np.abs(lead) >= 0.5 for lead in leads])  # in half the runs or more
    results = [outcomes(first) for first, _ in contrast.terms]
    return np.minimum(*(_patients_with(contrast, [each == kind for each in results]) for kind in (1, 0)))


def has_few_cases(contrast: Contrast) -> Flags:
    """For each row, whether it rests on a small class or on few informative patients."""
    first = contrast.terms[0][0]
    patients = Sample(first.cases, first.rater, contrast.rows).class_patients
    if contrast.measure.scope == "overall":
        patients = patients[patients > 0].min(keepdims=True)
    small_class = contrast.measure.rests_on_class & (patients < FEW_IN_CLASS)
    return small_class | (_informative_patients(contrast) < FEW_INFORMATIVE)


def widened(panel: Interval, repaired: Interval, few: Flags) -> Interval:
    """Where cases are few, the limits reach at least as far as the bootstrap's with its unseen patients."""
    return replace(
        panel,
        low=np.where(few, np.fmin(panel.low, repaired.low), panel.low),
        high=np.where(few, np.fmax(panel.high, repaired.high), panel.high),
        methods=[
            (*methods, Method.WIDENED) if is_few else methods
            for methods, is_few in zip(panel.methods, few, strict=True)
        ],
    )
