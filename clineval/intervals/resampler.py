"""The one source of weights. Every rater gets the same draws, so differences are paired."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.sparse import csr_array

from clineval.core.cases import Cases, Floats, Ints, rank_alphabetically
from clineval.measures.tuning import LEAST_SHAPE, SMALL_STRATUM
from clineval.measures.unseen import GammaSource

# A chunk of weights stays near the size of a processor's cache, whatever the number of replicates.
CHUNK_CELLS = 1_000_000
MIN_CHUNK, MAX_CHUNK = 16, 1000
# A curve has many points for each class and replicate, so with very many classes the chunks are narrow.
MANY_CLASSES, NARROW_CHUNK = 500, 50
# Not quite zero, so that a class with one patient keeps its value when that patient is left out.
LEFT_OUT = 1e-10


@dataclass(frozen=True)
class Scheme:
    repaired: bool = True
    fixed_mix: bool = False
    level: float = 0.95
    replicates: int = 2000  # with none, limits that are not exact are left out
    seed: int = 1
    delong: bool = False  # for AUROCs


def _content_order(cases: Cases, kinds: Ints) -> Ints:
    """An order set by what the cases hold, so that shuffling rows or classes leaves the draws alone."""
    rank = np.append(rank_alphabetically(cases.classes), [-2, -1])
    keys: list[np.ndarray] = [rank[kinds]]
    for rater in (run for each in cases.raters for run in each.runs or (each,)):
        keys.append(rank[rater.calls])
        if rater.probabilities is not None:
            values = rater.probabilities.ranking_scores
            keys += [values[np.arange(len(cases)), kinds], values.max(axis=1)]
        if rater.confidence is not None:
            keys.append(rater.confidence.values)
    keys.append(np.bincount(cases.patient)[cases.patient])
    return np.lexsort(keys[::-1])


@dataclass(frozen=True, eq=False)
class Resampler:
    cases: Cases
    scheme: Scheme
    groups: Ints | None = None  # cases in different groups are in different strata
    by_class: bool = True  # otherwise the true class makes no strata, as where some cases have none

    @cached_property
    def _patients(self) -> tuple[Ints, Ints]:
        """Each case's patient, numbered stratum by stratum, and the sizes of the strata.

        A patient with two diagnoses is drawn as one unit, in the stratum of the rarer.
        """
        cases = self.cases
        kinds = cases.truth if self.by_class else np.zeros(len(cases), dtype=np.int64)
        order = _content_order(cases, kinds)
        order = order[np.argsort(np.bincount(kinds + 2)[kinds[order] + 2], kind="stable")]
        _, first, patient = np.unique(cases.patient[order], return_index=True, return_inverse=True)
        leading = order[first]
        stratum = np.append(rank_alphabetically(cases.classes), [-2, -1])[kinds[leading]]
        if self.groups is not None:
            stratum = stratum + self.groups[leading] * (len(cases.classes) + 2)
        number = np.argsort(np.lexsort((first, stratum)))
        return number[patient][np.argsort(order)], np.unique(stratum, return_counts=True)[1]

    @property
    def n_patients(self) -> int:
        return int(self._patients[1].sum())

    def _chunks(self, columns: int) -> list[range]:
        widest = NARROW_CHUNK if len(self.cases.classes) > MANY_CLASSES else MAX_CHUNK
        width = int(np.clip(CHUNK_CELLS // len(self.cases), MIN_CHUNK, widest))
        return [range(start, min(start + width, columns)) for start in range(0, columns, width)]

    def _generator(self, *key: int) -> np.random.Generator:
        return np.random.Generator(np.random.SFC64([self.scheme.seed, *key]))

    def _patient_weights(self, generator: np.random.Generator, width: int) -> Floats:
        sizes = self._patients[1]
        starts = np.cumsum(sizes) - sizes
        if not self.scheme.repaired:
            low, high = np.repeat(starts, sizes)[:, None], np.repeat(starts + sizes, sizes)[:, None]
            drawn = generator.integers(low, high, (self.n_patients, width)) * width + np.arange(width)
            return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(float)
        # Dirichlet weights within a stratum, times Gamma(n)/n for its size, are independent exponentials.
        weights = generator.standard_exponential((self.n_patients, width))
        if self.scheme.fixed_mix:
            # Holding a small stratum's total fixed hides some of its variance; shape (n-2)/n restores it.
            size = np.repeat(sizes, sizes)[:, None]
            small = size[:, 0] < SMALL_STRATUM
            shapes = np.maximum(1 - 2 / size[small], LEAST_SHAPE)
            weights[small] = generator.standard_gamma(shapes, (len(shapes), width)) + LEFT_OUT
            weights *= size / np.repeat(np.add.reduceat(weights, starts), sizes, axis=0)
        return weights

    def _gamma_source(self, chunk: range) -> GammaSource:
        @cache
        def gamma(shapes: tuple[float, ...], stream: int) -> Floats:
            if not self.scheme.repaired:
                return np.zeros((len(shapes), 1))
            # Draws go to the classes by name, so that the order of display changes nothing.
            rank = rank_alphabetically(self.cases.classes) if len(shapes) > 1 else np.zeros(1, dtype=int)
            by_name = np.array(shapes)[np.argsort(rank), None]
            return self._generator(chunk.start, stream + 1).standard_gamma(
                by_name, (len(shapes), len(chunk))
            )[rank]

        return gamma

    def bootstrap(self) -> Iterator[tuple[Floats, GammaSource]]:
        """Chunks of weights, cases by replicates, each with the draws for its unseen patients."""
        for chunk in self._chunks(self.scheme.replicates):
            weights = self._patient_weights(self._generator(chunk.start, 0), len(chunk))
            yield weights[self._patients[0]], self._gamma_source(chunk)

    def jackknife(self, most_groups: int) -> Iterator[tuple[Floats, csr_array]]:
        """Chunks of weights that leave out one patient each; in a large study, one small group each.

        With each comes what it leaves out, which is 1 less the weights, transposed.
        """
        n_groups = min(self.n_patients, most_groups)
        group = self._generator(0, 99).permutation(self.n_patients)[self._patients[0]] % n_groups
        for chunk in self._chunks(n_groups):
            cases = np.flatnonzero((chunk.start <= group) & (group < chunk.stop))
            weights, places = np.ones((len(group), len(chunk))), (cases, group[cases] - chunk.start)
            weights[places] = LEFT_OUT
            yield weights, csr_array((1 - weights[places], places[::-1]), shape=weights.shape[::-1])

    def folds(self, count: int) -> Ints:
        """Each case's fold for cross-fitting: whole patients, each stratum spread evenly."""
        patient, sizes = self._patients
        stratum = np.repeat(np.arange(len(sizes)), sizes)
        shuffled = np.lexsort((self._generator(0, 98).random(self.n_patients), stratum))
        return (np.argsort(shuffled) % count)[patient]
