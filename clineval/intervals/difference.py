"""What the jackknife tells of a difference: each patient's influence on it, and what one more could do.

One method serves every measure, and raters, panels, runs and groups alike. score.py makes the interval.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from clineval.inputs.cases import Floats
from clineval.intervals.contrast import Contrast, Interval
from clineval.intervals.exact import exact_test
from clineval.intervals.panel import Covariances, has_few_cases, reader_methods
from clineval.intervals.parts import Parts, finite
from clineval.intervals.score import Evidence, variances_from
from clineval.measures.measure import Measure
from clineval.measures.sample import Sample, Tally
from clineval.measures.tuning import SHORTER_TAILS
from clineval.measures.unseen import LOWER, RAISE
from clineval.results.methods import Method


class Difference:
    """Takes in the jackknife's tallies, and then gives the interval."""

    def __init__(self, contrast: Contrast, parts_of: Callable[[Measure, Sample], Parts]) -> None:
        self.contrast, self.is_macro = contrast, contrast.measure.of_each_class is not None
        # A patient's call is right or wrong, whereas scores can part by any amount.
        self.is_all_or_nothing = contrast.measure.needs in ("calls", "ranking", "decisions")
        self.sides = [
            [parts_of(contrast.measure, sample) for sample in side if sample]
            for side in zip(*contrast.terms, strict=True)
        ]
        # Sides by terms by parts.
        self.patients = self._each_side(lambda parts: parts.patients)
        self.weights = self._each_side(lambda parts: parts.weight)
        self.is_small = self._each_side(lambda parts: parts.is_small)
        # Terms by rows: the share of each term in the mean over them.
        self.share = finite(contrast.defined / contrast.defined.sum(axis=0))
        # On the same cases, the sides of a PPV still rest on different patients.
        self.is_apart = not contrast.paired or (
            not self.is_macro and self.patients[0, 0] != self.patients[1, 0]
        )

        self.covariances = Covariances(contrast)
        self.cubes, self.fourth_powers = np.zeros((2, len(contrast.estimate)))
        self.squares_of_side = np.zeros((2, len(contrast.estimate)))
        self.largest_influence = np.zeros(self.weights.shape[2])

    def _each_side(self, read: Callable[[Parts], np.ndarray]) -> Floats:
        return np.array([[read(parts) for parts in side] for side in self.sides])

    def _rows(self, of_parts: Floats, axis: int = -1) -> Floats:
        return of_parts.sum(axis=axis, keepdims=True) if self.is_macro else of_parts

    @cached_property
    def _share_of_variance(self) -> Floats:
        """Sides by terms by parts."""
        return 1 / self.patients / (1 / self.patients).sum(axis=0)

    @cached_property
    def _class_gaps(self) -> tuple[Floats, Floats]:
        """Terms by parts: each one's difference, and how far that lies from the difference of all classes."""
        estimates = self._each_side(lambda parts: parts.estimate)
        departures = estimates - self.weights * self._rows(estimates)
        return estimates[0] - estimates[1], departures[0] - departures[1]

    @cached_property
    def _departures(self) -> Floats:
        """Sides by terms by classes: what the patients of a small class share, beside their own influence.

        They vary too little about their own class's mean, and a lone patient does not vary at all.
        """
        of_side = self._share_of_variance if self.contrast.paired else np.sqrt(self._share_of_variance)
        return self._class_gaps[1] * of_side * self.is_small

    def add(self, tally: Callable[[Sample], Tally]) -> None:
        first, second = ([parts.influence(tally) for parts in side] for side in self.sides)
        influences = np.array([one - other for one, other in zip(first, second, strict=True)])
        if not self.contrast.panel and not self.is_all_or_nothing:
            self.largest_influence = np.maximum(self.largest_influence, np.abs(influences[0]).max(axis=1))
        if not self.contrast.panel and np.any(self.is_apart):
            for squares, (own,) in zip(self.squares_of_side, (first, second), strict=True):
                squares += np.square(self._rows(own, axis=0)).sum(axis=1)
        influences = self._rows(influences, axis=1)
        if self.is_macro and self.is_small.any():
            for side, departures in zip(self.sides, self._departures, strict=True):
                influences[:, 0] += [
                    each @ parts.left_out(tally) for parts, each in zip(side, departures, strict=True)
                ]
        self.covariances.add(influences)
        of_mean = np.einsum("jr,jrb->rb", self.share, influences)
        squares = np.square(of_mean)
        self.cubes += np.einsum("rb,rb->r", squares, of_mean)
        self.fourth_powers += np.einsum("rb,rb->r", squares, squares)

    def _pooled_variance(self) -> Floats:
        """If the two sides were alike: a small group that made no error has no variance of its own."""
        patients, weights = self.patients[:, 0], self.weights[:, 0]
        is_damped = self.contrast.measure.rests_on_class & self.is_small[:, 0].astype(bool)
        of_unit_variance = weights**2 / patients
        seen = self._rows(of_unit_variance * np.where(is_damped, 1 - 1 / patients, 1))
        freedom = self._rows((patients - 1) * (weights > 0))
        within = finite((freedom * finite(self.squares_of_side / seen)).sum(axis=0) / freedom.sum(axis=0))
        between = self.contrast.estimate**2 / (self._rows(patients * (weights > 0)).sum(axis=0) - 1)
        return within * self._rows(of_unit_variance).sum(axis=0) + finite(between)

    def _variance_if_alike(self, variance: Floats) -> Floats:
        """With the same patients on both sides, that of the swap test: small classes are taken about zero."""
        hidden = np.sqrt((self._share_of_variance * self.is_small / self.patients).sum(axis=0))
        about_zero, about_all = ((self.share * hidden * gaps).sum(axis=0) ** 2 for gaps in self._class_gaps)
        swapped = variance + self._rows(about_zero - about_all)
        if self.contrast.panel:
            return swapped
        if self.is_macro and self.is_all_or_nothing:
            # Where a few patients of rare classes outweigh the rest, swapping has shorter tails than normal.
            swapped *= 1 - SHORTER_TAILS * np.minimum(finite(self.fourth_powers / variance**2), 1)
        if not np.any(self.is_apart):
            return swapped
        # Of two raters, what their calls have in common still comes off.
        common = self.squares_of_side.sum(axis=0) - variance if self.contrast.paired else 0
        return np.where(self.is_apart, self._pooled_variance() - common, swapped)

    def _worst_lead(self, side: int) -> Floats:
        """For each part, the most that one more patient could move the difference to this side."""
        first, second = (
            np.array([parts.unseen[towards] for parts in own])
            for own, towards in zip(self.sides, (side, -side), strict=True)
        )
        if not self.contrast.paired:
            return np.maximum(first, second)[0]
        # Against a panel, only some of the readers may see that patient.
        presence = np.array([[len(parts.sample) / len(self.contrast.rows)] for parts in self.sides[0]])
        return (self.share * presence * (first + second)).sum(axis=0)

    def evidence(self) -> Evidence:
        variance, freedom = self.covariances.of_mean()
        worst = np.array([self._worst_lead(LOWER), self._worst_lead(RAISE)])
        classes = self._rows(np.sign(self.weights.max(axis=(0, 1))))  # the unseen patient is of any alike
        largest_lead = np.ones_like(variance)
        if not self.is_all_or_nothing:
            largest_lead = finite(self.largest_influence / worst.max(axis=0))
        biases = self._rows(self._each_side(lambda parts: parts.bias))
        squared_bias = (self.share * (biases[0] - biases[1])).sum(axis=0) ** 2
        return Evidence(
            variance + squared_bias,
            self.cubes,
            freedom,
            self._variance_if_alike(variance) + squared_bias,
            self._rows(worst**2) / classes,
            self._rows(worst**3) / classes,
            largest_lead.max(keepdims=True) if self.is_macro else largest_lead,
            1 / self._rows(self.weights**2 / self.patients).max(axis=(0, 1)),
        )

    def interval(self, level: float) -> Interval:
        contrast, (least, most) = self.contrast, self.contrast.bounds
        # Sums of the same shares in another order may differ in their last bit.
        estimate = np.where(np.abs(contrast.estimate) < 1e-12, 0, contrast.estimate)
        variances = variances_from(estimate, self.evidence(), self.is_all_or_nothing)
        methods: list[tuple[Method, ...]] = [(Method.SCORE,)] * len(estimate)
        if contrast.panel:
            few = has_few_cases(contrast)
            variances = variances.constant_where(~few)  # with plenty of cases, the published method stands
            methods = [
                (method, Method.AS_SCORE) if is_few else (method,)
                for method, is_few in zip(reader_methods(contrast), few, strict=True)
            ]
        p_values = variances.p_values()
        if test := exact_test(contrast):
            p_values, methods = test.p_values, [(*each, test.method) for each in methods]
            variances = variances.agreeing_with(p_values, level)
        return Interval(estimate, *variances.limits(level, most - least), methods, p_values)
