"""The one source of weights. Every rater gets the same draws, so differences are paired.

`scipy.stats.bootstrap` is not used, because it resamples the data, whereas weights let one sparse product
give a thousand replicates, and because the units here are patients within strata.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from clineval.core.cases import NO_TRUTH, UNKNOWN_TRUTH, Cases, Floats, Ints, rank_alphabetically
from clineval.measures.tuning import MIN_GAMMA_SHAPE, SMALL_STRATUM
from clineval.measures.unseen import GammaSource, draw_zeros

# A chunk of weights stays near the size of a processor's cache, whatever the number of replicates.
CHUNK_CELLS = 1_000_000
MIN_CHUNK, MAX_CHUNK = 16, 1000
# A curve has many points for each class and replicate, so with very many classes the chunks are narrow.
MANY_CLASSES, NARROW_CHUNK = 500, 50
# Not quite zero, so that a class with one patient keeps its value when that patient is left out.
TINY_WEIGHT = 1e-10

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
    delong: bool = False  # for AUROCs


class _Strata(NamedTuple):
    patient: Ints  # of each case; patients are numbered stratum by stratum
    sizes: Ints  # the number of patients in each stratum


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
        return np.bincount(cells.ravel(), minlength=cells.size).reshape(cells.shape).astype(float)

    def _draw_bayesian_weights(self, generator: np.random.Generator, width: int) -> Floats:
        """Return each patient's weights in a Bayesian bootstrap."""
        # Dirichlet weights within a stratum, times Gamma(n)/n for its size, are independent exponentials.
        weights = generator.standard_exponential((self.n_patients, width))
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

    def _draw_chunk(self, columns: range) -> tuple[Floats, GammaSource]:
        generator = self._make_generator(_WEIGHT_STREAM, columns.start)
        if not self.scheme.repaired:
            return self._draw_textbook_weights(generator, len(columns))[self._strata.patient], draw_zeros
        weights = self._draw_bayesian_weights(generator, len(columns))
        return weights[self._strata.patient], self._make_gamma_source(columns)

    def draw_bootstrap(self) -> Iterator[tuple[Floats, GammaSource]]:
        """Yield chunks of weights, as cases by replicates, each with the draws for its unseen patients.

        Drawing takes a tenth of a large run and releases the GIL, so a thread draws the next chunk while
        the caller works on this one. Each chunk has its own seed, so the weights do not depend on timing.
        """
        chunks = self._split_columns(self.scheme.replicates)
        if not chunks:
            return
        drawn = self._draw_chunk(chunks[0])
        with ThreadPoolExecutor(max_workers=1) as pool:
            for columns in chunks[1:]:
                upcoming = pool.submit(self._draw_chunk, columns)
                yield drawn
                drawn = upcoming.result()
        yield drawn

    def draw_jackknife(self, max_groups: int) -> Iterator[tuple[Floats, csr_array]]:
        """Yield chunks of weights whose columns leave out one patient each, each with (1 - weights).T.

        With more than `max_groups` patients, a column leaves out one of that many random groups.
        """
        n_groups = min(self.n_patients, max_groups)
        shuffled = self._make_generator(_JACKKNIFE_STREAM).permutation(self.n_patients)
        case_groups = shuffled[self._strata.patient] % n_groups
        for groups in self._split_columns(n_groups):
            rows = np.flatnonzero((groups.start <= case_groups) & (case_groups < groups.stop))
            columns = case_groups[rows] - groups.start
            weights = np.ones((len(self.cases), len(groups)))
            weights[rows, columns] = TINY_WEIGHT
            yield weights, csr_array((1 - weights[rows, columns], (columns, rows)), shape=weights.T.shape)

    def assign_folds(self, count: int) -> Ints:
        """Return each case's fold for cross-fitting: whole patients, with each stratum spread evenly."""
        patient, sizes = self._strata
        stratum = np.repeat(np.arange(len(sizes)), sizes)
        shuffled = np.lexsort((self._make_generator(_FOLD_STREAM).random(self.n_patients), stratum))
        return (np.argsort(shuffled) % count)[patient]
