"""The one source of weights. Every rater gets the same draws, so differences are paired.

`scipy.stats.bootstrap` is not used, because it resamples the data, whereas weights let one sparse product
give a thousand replicates, and because the units here are patients within strata.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from clineval.core.cases import NO_TRUTH, UNKNOWN_TRUTH, Cases, Floats, Ints, rank_alphabetically
from clineval.core.options import Options
from clineval.measures.tuning import MIN_GAMMA_SHAPE, SMALL_STRATUM
from clineval.measures.unseen import GammaSource, draw_zeros

# A chunk of weights stays near the size of a processor's cache, whatever the number of replicates.
CHUNK_CELLS = 1_000_000
MIN_CHUNK, MAX_CHUNK = 16, 1000
# A curve has many points for each class and replicate, so with very many classes the chunks are narrow.
MANY_CLASSES, NARROW_CHUNK = 500, 50
# Changing this changes the draws, and so the last digits of limits that users have published.
MAX_PATIENTS_DRAWN_DIRECTLY = 2000
_DRAWS_IN_BLOCK = 16_384  # so that they stay in the cache
# Not quite zero, so that a class with one patient keeps its value when that patient is left out.
TINY_WEIGHT = 1e-10
MAX_JACKKNIFE_GROUPS = 2000  # a larger study leaves out its patients in this many groups
# Where a jackknife groups patients within strata, a stratum of up to so many still leaves out one at a time.
MIN_GROUPS_IN_STRATUM = 100

# The codes that are no class. At the end of an array, each is its own negative index.
_NEGATIVE_CODES = [UNKNOWN_TRUTH, NO_TRUTH]
# Independent random streams. Those of the unseen patients follow the stream of the weights.
_WEIGHT_STREAM, _FIRST_UNSEEN_STREAM, _FOLD_STREAM, _JACKKNIFE_STREAM = 0, 1, 98, 99


@dataclass(frozen=True)
class Scheme:
    """The statistical options that decide how intervals are made."""

    repaired: bool = True  # the default methods of docs/intervals.md, and not the textbook bootstrap
    fixed_mix: bool = False
    level: float = 0.95
    replicates: int = 2000  # with none, limits that are not exact are left out
    seed: int = 1
    bca: bool = False  # the textbook bootstrap has BCa limits, and not percentiles
    # Formulas that replace the bootstrap where they suit.
    delong: bool = False  # for AUROCs
    wilson: bool = False  # for proportions
    large_sample: bool = False  # for kappa, likelihood ratios and calibration fits

    @classmethod
    def from_options(cls, options: Options) -> Self:
        """Return the scheme that a study's options ask for."""
        is_standard = "standard" in options.interval
        return cls(
            repaired=options.bootstrap == "repaired",
            fixed_mix=options.design == "fixed",
            level=options.level,
            replicates=options.replicates,
            seed=options.seed,
            bca=options.bootstrap == "bca",
            delong=is_standard or "delong" in options.interval,
            wilson=is_standard or "wilson" in options.interval,
            large_sample=is_standard,
        )


class _Strata(NamedTuple):
    patient: Ints  # of each case; patients are numbered stratum by stratum
    sizes: Ints  # the number of patients in each stratum


@cache
def _tabulate_exponential() -> NDArray[np.float32]:
    """Return the exponential distribution's quantiles at 65,536 evenly spaced probabilities."""
    return -np.log((np.arange(2**16) + 0.5) / 2**16).astype(np.float32)


def _draw_exponentials(generator: np.random.Generator, n_rows: int, n_columns: int) -> NDArray:
    """Return standard exponential draws in single precision.

    In a large study, drawing is most of the work of one interval. There each draw is looked up by 16 random
    bits, which takes half the time. The table's mean and variance are within 0.0002 of 1.
    """
    draws = np.empty(n_rows * n_columns, dtype=np.float32)
    for start in range(0, len(draws), _DRAWS_IN_BLOCK):
        block = draws[start : start + _DRAWS_IN_BLOCK]
        if n_rows <= MAX_PATIENTS_DRAWN_DIRECTLY:
            block[:] = generator.standard_exponential(len(block))
        else:
            indices = generator.bit_generator.random_raw((len(block) + 3) // 4).view(np.uint16)
            _tabulate_exponential().take(indices[: len(block)], out=block, mode="wrap")
    return draws.reshape(n_rows, n_columns)


def _rank_codes_by_name(cases: Cases) -> Ints:
    """Return a table from a class index to its alphabetical rank, which leaves negative codes as they are."""
    return np.append(rank_alphabetically(cases.classes), _NEGATIVE_CODES)


def _sort_by_content(cases: Cases, case_classes: Ints) -> Ints:
    """Return an order set by what the cases hold, so that shuffling rows or classes changes no draw."""
    rank = _rank_codes_by_name(cases)
    keys: list[np.ndarray] = [rank[case_classes]]
    for rater in cases.raters:
        for run in rater.runs or (rater,):
            keys.append(rank[run.calls])
            if run.probabilities is not None:
                scores = run.probabilities.ranking_scores
                keys += [scores[np.arange(len(cases)), case_classes], scores.max(axis=1)]
            if run.confidence is not None:
                keys.append(run.confidence.values)
    keys.append(np.bincount(cases.patient)[cases.patient])
    return np.lexsort(keys[::-1])


@dataclass(frozen=True, eq=False)
class Resampler:
    """Seeded weights for a set of cases, in which all the cases of a patient weigh the same."""

    cases: Cases
    scheme: Scheme
    groups: Ints | None = None  # cases in different groups are in different strata
    by_class: bool = True  # otherwise the true class makes no strata, as where some cases have none

    @cached_property
    def _strata(self) -> _Strata:
        """The patients by stratum. One with two diagnoses is drawn as a unit, in the stratum of the rarer."""
        cases = self.cases
        case_classes = cases.truth if self.by_class else np.zeros(len(cases), dtype=np.int64)
        from_zero = case_classes + len(_NEGATIVE_CODES)
        class_size = np.bincount(from_zero)[from_zero]
        order = _sort_by_content(cases, case_classes)
        order = order[np.argsort(class_size[order], kind="stable")]

        # In that order, a patient's first case is of their rarest class.
        _, first_index, patient = np.unique(cases.patient[order], return_index=True, return_inverse=True)
        first_case = order[first_index]
        stratum = _rank_codes_by_name(cases)[case_classes[first_case]]
        if self.groups is not None:
            stratum = stratum + self.groups[first_case] * (len(cases.classes) + len(_NEGATIVE_CODES))
        new_number = np.argsort(np.lexsort((first_index, stratum)))
        _, sizes = np.unique(stratum, return_counts=True)
        return _Strata(new_number[patient][np.argsort(order)], sizes)

    @property
    def n_patients(self) -> int:
        """The number of units that are resampled."""
        return int(self._strata.sizes.sum())

    @property
    def n_strata(self) -> int:
        """The number of strata that hold a patient."""
        return len(self._strata.sizes)

    @cached_property
    def without_class_strata(self) -> "Resampler":
        """The resampler of the same cases in which the true class makes no strata."""
        return replace(self, by_class=False)

    def _split_columns(self, n_columns: int) -> list[range]:
        widest = NARROW_CHUNK if len(self.cases.classes) > MANY_CLASSES else MAX_CHUNK
        width = int(np.clip(CHUNK_CELLS // len(self.cases), MIN_CHUNK, widest))
        return [range(start, min(start + width, n_columns)) for start in range(0, n_columns, width)]

    def _make_generator(self, stream: int, first_column: int = 0) -> np.random.Generator:
        return np.random.Generator(np.random.SFC64([self.scheme.seed, first_column, stream]))

    def _draw_textbook_weights(self, generator: np.random.Generator, width: int) -> Floats:
        """Return how often each patient is drawn with replacement within their stratum."""
        sizes = self._strata.sizes
        stops = np.cumsum(sizes)
        low = np.repeat(stops - sizes, sizes)[:, None]
        high = np.repeat(stops, sizes)[:, None]
        drawn = generator.integers(low, high, (self.n_patients, width))
        cells = drawn * width + np.arange(width)
        return np.bincount(cells.ravel(), minlength=cells.size).reshape(cells.shape).astype(np.float32)

    def _draw_bayesian_weights(self, generator: np.random.Generator, width: int) -> Floats:
        """Return each patient's weights in a Bayesian bootstrap."""
        # Dirichlet weights within a stratum, times Gamma(n)/n for its size, are independent exponentials.
        weights = _draw_exponentials(generator, self.n_patients, width)
        if not self.scheme.fixed_mix:
            return weights
        # Holding a small stratum's total fixed hides some of its variance; shape (n-2)/n restores it.
        sizes = self._strata.sizes
        stratum_size = np.repeat(sizes, sizes)[:, None]
        is_small = stratum_size[:, 0] < SMALL_STRATUM
        shapes = np.maximum(1 - 2 / stratum_size[is_small], MIN_GAMMA_SHAPE)
        weights[is_small] = generator.standard_gamma(shapes, (len(shapes), width)) + TINY_WEIGHT
        stratum_totals = np.add.reduceat(weights, np.cumsum(sizes) - sizes)
        weights *= stratum_size / np.repeat(stratum_totals, sizes, axis=0)
        return weights

    def _make_gamma_source(self, columns: range) -> GammaSource:
        @cache
        def draw_gamma(shapes: tuple[float, ...], stream: int) -> Floats:
            # Draws go to the classes by name, so that the order of display changes nothing.
            rank = rank_alphabetically(self.cases.classes) if len(shapes) > 1 else np.zeros(1, dtype=int)
            shapes_by_name = np.array(shapes)[np.argsort(rank), None]
            generator = self._make_generator(_FIRST_UNSEEN_STREAM + stream, columns.start)
            return generator.standard_gamma(shapes_by_name, (len(shapes), len(columns)))[rank]

        return draw_gamma

    def draw_bootstrap(self) -> Iterator[tuple[Floats, GammaSource]]:
        """Yield chunks of weights, as cases by replicates, each with the draws for its unseen patients."""
        for columns in self._split_columns(self.scheme.replicates):
            generator = self._make_generator(_WEIGHT_STREAM, columns.start)
            if self.scheme.repaired:
                weights = self._draw_bayesian_weights(generator, len(columns))
                gamma = self._make_gamma_source(columns)
            else:
                weights = self._draw_textbook_weights(generator, len(columns))
                gamma = draw_zeros
            yield weights.take(self._strata.patient, axis=0), gamma

    def draw_jackknife(self, max_groups: int) -> Iterator[tuple[Floats, csr_array]]:
        """Yield chunks of weights whose columns leave out one patient each, each with (1 - weights).T.

        With more than `max_groups` patients, a column leaves out one of that many random groups.
        """
        n_groups = min(self.n_patients, max_groups)
        shuffled = self._make_generator(_JACKKNIFE_STREAM).permutation(self.n_patients)
        # Groups already make the variance approximate, far more than single precision does.
        dtype = np.float32 if n_groups < self.n_patients else np.float64
        for groups in self._split_columns(n_groups):
            yield self._leave_out(shuffled % n_groups, groups, dtype)

    def draw_stratified_jackknife(self, max_groups: int) -> Iterator[tuple[Floats, csr_array, Ints]]:
        """Yield what `draw_jackknife` does, and each column's stratum. No group spans two strata."""
        sizes = self._strata.sizes
        shares = np.ceil(sizes * max_groups / self.n_patients).astype(int)
        n_groups = np.minimum(sizes, np.maximum(shares, MIN_GROUPS_IN_STRATUM))
        first_groups = np.cumsum(n_groups) - n_groups
        positions = self._shuffle_within_strata(_JACKKNIFE_STREAM)
        patient_groups = np.repeat(first_groups, sizes) + positions % np.repeat(n_groups, sizes)
        group_strata = np.repeat(np.arange(len(sizes)), n_groups)
        for groups in self._split_columns(len(group_strata)):
            yield *self._leave_out(patient_groups, groups, np.float64), group_strata[groups]

    def _leave_out(self, patient_groups: Ints, groups: range, dtype: type) -> tuple[Floats, csr_array]:
        """Return the weights whose columns each leave out one of these groups, and (1 - weights).T."""
        case_groups = patient_groups[self._strata.patient]
        rows = np.flatnonzero((groups.start <= case_groups) & (case_groups < groups.stop))
        columns = case_groups[rows] - groups.start
        weights: Floats = np.ones((len(self.cases), len(groups)), dtype=dtype)
        weights[rows, columns] = TINY_WEIGHT
        return weights, csr_array((1 - weights[rows, columns], (columns, rows)), shape=weights.T.shape)

    def _shuffle_within_strata(self, stream: int) -> Ints:
        """Return each patient's position in an order that keeps the strata, and is random within each."""
        sizes = self._strata.sizes
        stratum = np.repeat(np.arange(len(sizes)), sizes)
        return np.argsort(np.lexsort((self._make_generator(stream).random(self.n_patients), stratum)))

    def assign_folds(self, count: int) -> Ints:
        """Return each case's fold for cross-fitting: whole patients, with each stratum spread evenly."""
        return (self._shuffle_within_strata(_FOLD_STREAM) % count)[self._strata.patient]
