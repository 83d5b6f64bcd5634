"""Obuchowski-Rockette-Hillis limits for a mean over readers (Hillis, Stat Med 2007;26:596).

"Panels" in docs/intervals.md describes the extensions to unequal weights and to two groups of readers.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit, stdtr, stdtrit

from clineval.core.cases import Flags, Floats, Ints
from clineval.intervals.contrast import Contrast, Interval, zero_undefined
from clineval.intervals.influence import SampleParts
from clineval.intervals.score_interval import compute_distance_to_limit
from clineval.measures.measure import Measure
from clineval.measures.overall_calls import get_accuracy_outcomes
from clineval.measures.runs import average_runs_by_case
from clineval.measures.sample import Sample, TallyGetter
from clineval.measures.tuning import FEW_IN_CLASS, FEW_INFORMATIVE
from clineval.measures.unseen import LOWER
from clineval.results.metrics import MIN_RANDOM_READERS, Method

# Degrees of freedom at which t is the normal distribution.
_NORMAL_DF = 1e9


class ReaderCovariances:
    """Running sums of the jackknife's deviations, from which the covariances between readers follow."""

    def __init__(self, contrast: Contrast) -> None:
        self.contrast = contrast
        n_terms, n_rows = contrast.term_estimates.shape
        self._n_columns = 0
        self._term_sums = np.zeros((n_terms, n_rows))
        self._term_squares = np.zeros((n_terms, n_rows))
        self._panel_squares = np.zeros((len(contrast.panel_slices), n_rows))
        self._contrast_squares = np.zeros(n_rows)

    def add(self, deviations: Floats) -> Floats:
        """Take in deviations as terms by rows by columns, and return the contrast's, as rows by columns."""
        weights = self.contrast.term_weights
        self._n_columns += deviations.shape[2]
        self._term_sums += deviations.sum(axis=2)
        self._term_squares += np.einsum("jrb,jrb->jr", deviations, deviations)
        means = [
            np.einsum("jr,jrb->rb", weights[panel], deviations[panel]) for panel in self.contrast.panel_slices
        ]
        self._panel_squares += [np.einsum("rb,rb->r", mean, mean) for mean in means]
        combined = np.sum(means, axis=0)
        self._contrast_squares += np.einsum("rb,rb->r", combined, combined)
        return combined

    def _compute_jackknife_variance(self, squares: Floats, sums: Floats) -> Floats:
        return (self._n_columns - 1) / self._n_columns * (squares - sums**2 / self._n_columns)

    @property
    def term_variances(self) -> Floats:
        """Each term's variance from the sampling of patients, as terms by rows."""
        return self._compute_jackknife_variance(self._term_squares, self._term_sums)

    @property
    def fixed_reader_variance(self) -> Floats:
        """The variance of the contrast from the sampling of patients alone, with the readers fixed."""
        sums = (self.contrast.term_weights * self._term_sums).sum(axis=0)
        return self._compute_jackknife_variance(self._contrast_squares, sums)

    def compute_variance(self) -> tuple[Floats, Floats]:
        """Return the variance of the contrast, and its degrees of freedom.

        Each panel adds the variance between its readers, and the covariance among them. With equal weights
        these are Hillis's MSR / J and Cov2. Two panels add theirs, less twice the covariance across.
        """
        contrast = self.contrast
        fixed_variance = self.fixed_reader_variance
        is_random = _has_random_readers(contrast)
        if not is_random.any():
            return np.maximum(fixed_variance, 0), np.full_like(fixed_variance, _NORMAL_DF)

        estimates = zero_undefined(contrast.term_estimates)
        covariance = fixed_variance  # each panel's own variance in it is replaced by its Cov2 below
        between_readers = np.zeros_like(fixed_variance)
        satterthwaite_sum = np.zeros_like(fixed_variance)
        for panel, squares in zip(contrast.panel_slices, self._panel_squares, strict=True):
            weights = np.abs(contrast.term_weights[panel])
            n_readers = 1 / (weights**2).sum(axis=0)  # Kish's effective number
            bessel = n_readers / (n_readers - 1)

            mean = (weights * estimates[panel]).sum(axis=0)
            reader_variance = bessel * ((weights * (estimates[panel] - mean)) ** 2).sum(axis=0)
            between_readers += reader_variance
            satterthwaite_sum += reader_variance**2 / (n_readers - 1)

            sums = (weights * self._term_sums[panel]).sum(axis=0)
            panel_variance = self._compute_jackknife_variance(squares, sums)
            cov2 = bessel * (panel_variance - (weights**2 * self.term_variances[panel]).sum(axis=0))
            covariance = covariance + cov2 - panel_variance

        random_variance = between_readers + np.maximum(covariance, 0)
        hillis_df = np.minimum(random_variance**2 / satterthwaite_sum, _NORMAL_DF)
        variance = np.maximum(np.where(is_random, random_variance, fixed_variance), 0)
        return variance, np.where(is_random & (between_readers > 0), hillis_df, _NORMAL_DF)


def _has_random_readers(contrast: Contrast) -> Flags:
    """Return, for each row, whether every panel has enough readers to be taken as a sample of readers."""
    n_readers = [contrast.defined[panel].sum(axis=0) for panel in contrast.panel_slices]
    return np.min(n_readers, axis=0) >= MIN_RANDOM_READERS


def list_reader_methods(contrast: Contrast) -> list[Method]:
    """Return, for each row, the method that says whether its readers are random or fixed."""
    return [
        Method.RANDOM_READERS if is_random else Method.FIXED_READERS
        for is_random in _has_random_readers(contrast)
    ]


class PanelJackknife:
    """The method as published. It takes in the jackknife's tallies, and then gives the interval."""

    def __init__(self, contrast: Contrast) -> None:
        self.contrast = contrast
        self.covariances = ReaderCovariances(contrast)
        self.third_moment = np.zeros(len(contrast.estimate))  # of the changes when a patient is left out

    def add(self, get_tally: TallyGetter) -> None:
        """Take in one chunk of the jackknife."""
        term_changes = (
            np.array(self.contrast.compute_term_replicates(get_tally))
            - self.contrast.term_estimates[:, :, None]
        )
        changes = self.covariances.add(zero_undefined(term_changes))
        self.third_moment += np.einsum("rb,rb,rb->r", changes, changes, changes)

    def compute_interval(self, level: float) -> Interval:
        """Return the t interval, widened to that on the logit or the log scale for a bounded mean."""
        contrast = self.contrast
        mean = contrast.estimate
        variance, degrees_of_freedom = self.covariances.compute_variance()
        standard_error = np.sqrt(variance)
        half_width = stdtrit(degrees_of_freedom, 0.5 + level / 2) * standard_error
        low, high = mean - half_width, mean + half_width
        p_values = None
        if contrast.is_difference:
            tail = stdtr(degrees_of_freedom, -np.abs(mean) / standard_error)
            p_values = np.where(standard_error > 0, 2 * tail, np.nan)
        elif contrast.measure.bounds == (0, 1):
            # Near 1, readers' values trail off towards the middle, and near 0 likewise.
            logit_half_width = half_width / (mean * (1 - mean))
            low = np.fmin(low, expit(logit(mean) - logit_half_width))
            high = np.fmax(high, expit(logit(mean) + logit_half_width))
        elif contrast.bounds == (0, np.inf):
            high = np.fmax(high, mean * np.exp(half_width / mean))  # times trail off upwards
        return Interval(mean, low, high, [(method,) for method in list_reader_methods(contrast)], p_values)


class GradedPanelJackknife(PanelJackknife):
    """The method for the average reader's weighted kappa.

    A study that happens to hold few large errors has both a high kappa and a small variance, so a symmetric
    interval too often lies above the truth.
    """

    def compute_interval(self, level: float) -> Interval:
        """Return the published interval, with a score limit, which is never higher, as its lower limit."""
        contrast = self.contrast
        published = super().compute_interval(level)
        variance, degrees_of_freedom = self.covariances.compute_variance()
        shifts = [SampleParts(contrast.measure, sample).unseen_shifts[LOWER] for sample, _ in contrast.terms]
        # The unseen patient may be read by only some of the readers.
        unseen_shift = (contrast.term_weights * contrast.case_shares * shifts).sum(axis=0)
        critical = stdtrit(degrees_of_freedom, 0.5 + level / 2)
        distance = compute_distance_to_limit(variance, self.third_moment, unseen_shift, critical)
        methods = [(*row_methods, Method.SCORE_BELOW) for row_methods in published.methods]
        return replace(published, low=contrast.estimate - distance, methods=methods)


def _count_patients_with(masks: Iterable[tuple[Sample, Flags]]) -> Ints:
    """Return, for each row, the patients with a case in any sample's mask of cases by rows.

    It stops counting once every row has enough.
    """
    has_case = None
    for sample, mask in masks:
        patient = sample.cases.patient
        if has_case is None:
            has_case = np.zeros((patient.max() + 1, mask.shape[1]), dtype=bool)
        cases, rows = np.nonzero(mask)
        has_case[patient[sample.rows[cases]], rows] = True
        if has_case.sum(axis=0).min() >= FEW_INFORMATIVE:
            break
    assert has_case is not None
    return has_case.sum(axis=0)


def _find_discordant_cases(contrast: Contrast) -> Iterator[tuple[Sample, Flags]]:
    """Yield each term's first side, with a mask of where the sides differ in half the runs or more."""
    get_outcomes = contrast.measure.outcomes or get_accuracy_outcomes
    for first, second in contrast.terms:
        if second:
            leads = average_runs_by_case(first, get_outcomes) - average_runs_by_case(second, get_outcomes)
            yield first, np.abs(leads) >= 0.5


def _find_informative_cases(measure: Measure, run: Sample) -> list[Flags]:
    if measure.informative_cases is not None:
        return measure.informative_cases(run)
    get_outcomes = measure.outcomes or get_accuracy_outcomes
    outcomes = get_outcomes(run)
    return [outcomes == 1, outcomes == 0]


def _count_informative_patients(contrast: Contrast) -> Ints:
    """Return the patients on whom the two sides differ or, for one side, those with its rarer result."""
    measure = contrast.measure
    if contrast.has_two_sides and measure.informative_cases is None:
        return _count_patients_with(_find_discordant_cases(contrast))
    runs = contrast.all_runs
    counts = []
    for kind in range(len(_find_informative_cases(measure, runs[0]))):
        masks = ((run, _find_informative_cases(measure, run)[kind]) for run in runs)
        counts.append(_count_patients_with(masks))
    return np.min(counts, axis=0)


def has_few_cases(contrast: Contrast) -> Flags:
    """Return, for each row, whether it rests on a small class or on few informative patients."""
    first = contrast.first_sample
    patients = Sample(first.cases, first.rater, contrast.rows).class_patients
    if not contrast.measure.per_class:
        patients = patients[patients > 0].min(keepdims=True)
    has_small_class = contrast.measure.rests_on_class & (patients < FEW_IN_CLASS)
    return has_small_class | (_count_informative_patients(contrast) < FEW_INFORMATIVE)


def find_rows_to_widen(average: Contrast) -> Flags:
    """Return a mask of the rows of an average reader that need the bootstrap's unseen patients too.

    A measure of scores always does. Near 1, an AUROC rests on the few patients who are ranked badly, however
    many overlap a little.
    """
    return has_few_cases(average) | (average.measure.needs == "scores")


def widen_to_bootstrap(panel: Interval, bootstrap: Interval, row_mask: Flags) -> Interval:
    """Return the panel's interval, with the limits of these rows at least as wide as the bootstrap's."""
    return replace(
        panel,
        low=np.where(row_mask, np.fmin(panel.low, bootstrap.low), panel.low),
        high=np.where(row_mask, np.fmax(panel.high, bootstrap.high), panel.high),
        methods=[
            (*methods, Method.WIDENED) if is_widened else methods
            for methods, is_widened in zip(panel.methods, row_mask, strict=True)
        ],
    )
