"""Obuchowski-Rockette-Hillis limits for a mean over readers (Hillis, Stat Med 2007;26:596)."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit, stdtr, stdtrit

from clineval.core.cases import Flags, Floats, Ints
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
        # Of each term; then of each panel's mean, and of the whole.
        self.sums, self.squares = np.zeros((2, *contrast.term_estimates.shape))
        self.squares_of_means = np.zeros((len(contrast.panels) + 1, self.sums.shape[1]))

    def add(self, deviations: Floats) -> Floats:
        """Terms by rows by columns. Returns those of the whole contrast."""
        shares = self.contrast.shares
        self.count += deviations.shape[2]
        self.sums += deviations.sum(axis=2)
        self.squares += np.einsum("jrb,jrb->jr", deviations, deviations)
        means = [np.einsum("jr,jrb->rb", shares[panel], deviations[panel]) for panel in self.contrast.panels]
        whole = np.sum(means, axis=0)
        self.squares_of_means += [np.einsum("rb,rb->r", each, each) for each in (*means, whole)]
        return whole

    def _variance(self, squares: Floats, sums: Floats) -> Floats:
        return (self.count - 1) / self.count * (squares - sums**2 / self.count)

    @property
    def of_terms(self) -> Floats:
        """Terms by rows: each one's variance from the sampling of patients."""
        return self._variance(self.squares, self.sums)

    @property
    def for_these_readers(self) -> Floats:
        """The variance of the contrast from the sampling of patients alone."""
        return self._variance(self.squares_of_means[-1], (self.contrast.shares * self.sums).sum(axis=0))

    def of_mean(self) -> tuple[Floats, Floats]:
        """The variance of the contrast, and its degrees of freedom.

        For each panel it has the spread between readers, and the covariances between them. With equal shares
        these are Hillis's MSR / J and Cov2. Two panels add theirs, less twice the covariance across.
        """
        contrast, fixed = self.contrast, self.for_these_readers
        if not (random := has_random_readers(contrast)).any():
            return np.maximum(fixed, 0), np.full_like(fixed, NORMAL)
        values, shared, between, uncertainty = finite(contrast.term_estimates), fixed, 0 * fixed, 0 * fixed
        for panel, squares in zip(contrast.panels, self.squares_of_means, strict=False):
            shares = np.abs(contrast.shares[panel])
            readers = 1 / (shares**2).sum(axis=0)  # Kish's effective number
            unbiased = readers / (readers - 1)
            spread = unbiased * ((shares * (values[panel] - (shares * values[panel]).sum(axis=0))) ** 2).sum(
                axis=0
            )
            of_panel = self._variance(squares, (shares * self.sums[panel]).sum(axis=0))
            shared = (
                shared + unbiased * (of_panel - (shares**2 * self.of_terms[panel]).sum(axis=0)) - of_panel
            )
            between, uncertainty = between + spread, uncertainty + spread**2 / (readers - 1)
        variance = between + np.maximum(shared, 0)
        hillis = np.minimum(variance**2 / uncertainty, NORMAL)
        return np.maximum(np.where(random, variance, fixed), 0), np.where(
            random & (between > 0), hillis, NORMAL
        )


def has_random_readers(contrast: Contrast) -> Flags:
    readers = [contrast.defined[panel].sum(axis=0) for panel in contrast.panels]
    return np.min(readers, axis=0) >= MIN_RANDOM_READERS


def reader_methods(contrast: Contrast) -> list[Method]:
    return [Method.RANDOM_READERS if each else Method.FIXED_READERS for each in has_random_readers(contrast)]


class Panel:
    """The method as published: takes in the jackknife's tallies, and then gives the interval."""

    def __init__(self, contrast: Contrast) -> None:
        self.contrast, self.covariances = contrast, Covariances(contrast)
        self.third_moment = np.zeros(len(contrast.estimate))  # of the changes when a patient is left out

    def add(self, tally: Callable[[Sample], Tally]) -> None:
        left_out = np.array(self.contrast.replicates(tally))
        changes = self.covariances.add(finite(left_out - self.contrast.term_estimates[:, :, None]))
        self.third_moment += np.einsum("rb,rb,rb->r", changes, changes, changes)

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
        elif contrast.bounds == (0, np.inf) and not contrast.is_difference:
            high = np.fmax(high, mean * np.exp(reach / mean))  # times trail off upwards
        methods = [(method,) for method in reader_methods(contrast)]
        return Interval(mean, low, high, methods, p_value if contrast.is_difference else None)


def _patients_with(flags: Iterable[tuple[Sample, Flags]]) -> Ints:
    """For each row, the patients with a flagged case in any of the samples, until every row has plenty."""
    flagged = None
    for sample, of_sample in flags:
        patient = sample.cases.patient
        if flagged is None:
            flagged = np.zeros((patient.max() + 1, of_sample.shape[1]), dtype=bool)
        at, rows = np.nonzero(of_sample)
        flagged[patient[sample.rows[at]], rows] = True
        if flagged.sum(axis=0).min() >= FEW_INFORMATIVE:
            break
    assert flagged is not None
    return flagged.sum(axis=0)


def _informative_patients(contrast: Contrast) -> Ints:
    """Those on whom the two sides differ; for one side, those with its rarer result."""
    measure = contrast.measure
    outcomes = measure.outcomes or right_calls
    if contrast.has_two_sides and not measure.informative:
        leads = (
            (first, mean_by_case(first, outcomes) - mean_by_case(second, outcomes))
            for first, second in contrast.terms
            if second
        )
        return _patients_with(
            (first, np.abs(lead) >= 0.5) for first, lead in leads
        )  # in half the runs or more
    kinds_in = measure.informative or (lambda run: [outcomes(run) == kind for kind in (1, 0)])
    runs = [run for term in contrast.terms for sample in term if sample for run in sample.each_run]
    kinds = range(len(kinds_in(runs[0])))
    return np.min([_patients_with((run, kinds_in(run)[kind]) for run in runs) for kind in kinds], axis=0)


def has_few_cases(contrast: Contrast) -> Flags:
    """For each row, whether it rests on a small class or on few informative patients."""
    first = contrast.terms[0][0]
    patients = Sample(first.cases, first.rater, contrast.rows).class_patients
    if not contrast.measure.per_class:
        patients = patients[patients > 0].min(keepdims=True)
    small_class = contrast.measure.rests_on_class & (patients < FEW_IN_CLASS)
    return small_class | (_informative_patients(contrast) < FEW_INFORMATIVE)


def needs_widening(average: Contrast) -> Flags:
    """Near 1, an AUROC rests on the few patients who are ranked badly, however many overlap a little."""
    return has_few_cases(average) | (average.measure.needs == "scores")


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
