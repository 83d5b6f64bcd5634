"""What the jackknife tells of a difference: each patient's influence on it, and what one more could do.

One method serves every measure, and raters, panels, runs and groups alike. score.py makes the interval.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from clineval.core.cases import Floats
from clineval.intervals.contrast import Contrast, Interval
from clineval.intervals.exact import exact_test
from clineval.intervals.panel import Covariances, has_few_cases, reader_methods
from clineval.intervals.parts import Parts, finite
from clineval.intervals.score import Evidence, variances_from
from clineval.measures.discrimination import MEAN_AUROCS, is_one_ranking
from clineval.measures.measure import Measure
from clineval.measures.sample import Sample, Tally
from clineval.measures.tuning import FEW_INFORMATIVE, FEW_MISRANKED
from clineval.measures.unseen import LOWER, RAISE
from clineval.results.methods import Method


def _lead(sides: Floats | Sequence[Floats]) -> Floats:
    """The first side, less the second if there is one."""
    return sides[0] - sides[1] if len(sides) > 1 else sides[0]


class Difference:
    """Takes in the jackknife's tallies, and then gives the interval."""

    def __init__(self, contrast: Contrast, parts_of: Callable[[Measure, Sample, bool], Parts]) -> None:
        self.contrast = contrast
        self.is_by_class = contrast.measure.of_each_class is not None  # its one row is a sum of parts
        needs = contrast.measure.needs
        self.is_all_or_nothing = needs in ("calls", "ranking", "decisions") or (
            needs == "reads" and contrast.measure.binomial
        )
        runs = (run for term in contrast.terms for sample in term if sample for run in sample.each_run)
        as_one_class = contrast.measure.name in MEAN_AUROCS and all(map(is_one_ranking, runs))
        self.sides = [
            [parts_of(contrast.measure, sample, as_one_class) for sample in side if sample]
            for side in zip(*contrast.terms, strict=True)
            if any(side)  # between two groups of readers, a term may be one reader's result
        ]
        # Sides by terms by parts.
        self.patients = self._each_side(lambda parts: parts.patients)
        self.weights = self._each_side(lambda parts: parts.weight)
        self.is_small = self._each_side(lambda parts: parts.is_small)
        self.share = contrast.shares
        # On the same cases, the sides of a PPV still rest on different patients.
        unlike = not (self.is_by_class or contrast.panel) and self.patients[0, 0] != self.patients[1, 0]
        self.is_apart = np.broadcast_to(not contrast.paired or unlike, len(contrast.estimate))

        self.covariances = Covariances(contrast)
        self.cubes, self.fourth_powers = np.zeros((2, len(contrast.estimate)))
        self.squares_of_side = np.zeros((2, self.weights.shape[2]))
        self.largest_influence = np.zeros(self.weights.shape[2])

    def _each_side(self, read: Callable[[Parts], np.ndarray]) -> Floats:
        return np.array([[read(parts) for parts in side] for side in self.sides])

    def _rows(self, of_parts: Floats, axis: int = -1) -> Floats:
        return of_parts.sum(axis=axis, keepdims=True) if self.is_by_class else of_parts

    @cached_property
    def _share_of_variance(self) -> Floats:
        """Sides by terms by parts."""
        return 1 / self.patients / (1 / self.patients).sum(axis=0)

    @cached_property
    def _class_gaps(self) -> tuple[Floats, Floats]:
        """Terms by parts: each one's difference, and how far that lies from the difference of all classes."""
        estimates = self._each_side(lambda parts: parts.estimate)
        departures = estimates - self.weights * self._rows(estimates)
        return _lead(estimates), _lead(departures)

    @cached_property
    def _departures(self) -> Floats:
        """Sides by terms by classes: what the patients of a small class share, beside their own influence.

        They vary too little about their own class's mean, and a lone patient does not vary at all.
        """
        of_side = self._share_of_variance if self.contrast.paired else np.sqrt(self._share_of_variance)
        return self._class_gaps[1] * of_side * self.is_small

    def add(self, tally: Callable[[Sample], Tally]) -> None:
        of_sides = [[parts.influence(tally) for parts in side] for side in self.sides]
        influences = np.array([_lead(term) for term in zip(*of_sides, strict=True)])
        if not self.is_all_or_nothing:
            largest = np.abs(influences).max(axis=2).mean(axis=0)
            self.largest_influence = np.maximum(self.largest_influence, largest)
        if self.is_apart.any():
            self.squares_of_side += [np.einsum("pb,pb->p", own, own) for (own,) in of_sides]
        influences = self._rows(influences, axis=1)
        if self.is_by_class and self.is_small.any():
            for side, departures in zip(self.sides, self._departures, strict=True):
                influences[:, 0] += [
                    each @ parts.left_out(tally) for parts, each in zip(side, departures, strict=True)
                ]
        of_mean = self.covariances.add(influences)
        squares = np.square(of_mean)
        self.cubes += np.einsum("rb,rb->r", squares, of_mean)
        self.fourth_powers += np.einsum("rb,rb->r", squares, squares)

    def _gain_by_pooling(self) -> Floats:
        """For each part, what its variance would gain if its patients were shuffled between the sides."""
        patients, squares, (gap,) = self.patients[:, 0], self.squares_of_side, self._class_gaps[0]
        is_damped = self.contrast.measure.rests_on_class & self.is_small[:, 0].astype(bool)
        within = (squares * patients * np.where(is_damped, patients, patients - 1) * (patients > 1)).sum(
            axis=0
        )
        pooled = (within * (1 / patients).sum(axis=0) + gap**2) / (patients.sum(axis=0) - 1)
        return pooled - squares.sum(axis=0) - (self._departures[:, 0] ** 2 / patients).sum(axis=0)

    def _gain_by_swapping(self) -> Floats:
        """The same if the raters were swapped within patients, which takes small classes about zero."""
        hidden = np.sqrt((self._share_of_variance * self.is_small / self.patients).sum(axis=0))
        about_zero, about_all = ((self.share * hidden * gaps).sum(axis=0) ** 2 for gaps in self._class_gaps)
        return about_zero - about_all

    def _worst_lead(self, side: int) -> Floats:
        """For each part, the most that one more patient could move the difference to this side."""
        added = len(self.contrast.terms) - self.contrast.minus
        moves = np.array(
            [
                [parts.unseen[towards if place < added else -towards] for place, parts in enumerate(own)]
                for own, towards in zip(self.sides, (side, -side), strict=False)
            ]
        )
        if not self.contrast.paired:
            return moves.max(axis=0)[0]
        # Against a panel, only some of the readers may see that patient.
        presence = np.array([[len(parts.sample) / len(self.contrast.rows)] for parts in self.sides[0]])
        return (np.abs(self.share) * presence * moves.sum(axis=0)).sum(axis=0)

    def _least_shortfall(self) -> Floats:
        """For each row, how far the better side's mean lies under 1."""
        values = self._rows(finite(self._each_side(lambda parts: parts.estimate)))
        shares = np.abs(self.share)
        return 1 - (shares * values).sum(axis=1).max(axis=0) / shares.sum(axis=0)

    def evidence(self) -> Evidence:
        variance, freedom = self.covariances.of_mean()
        worst = np.array([self._worst_lead(LOWER), self._worst_lead(RAISE)])
        classes = self._rows(np.sign(self.weights.max(axis=(0, 1))))  # the unseen patient is of any alike
        largest_lead = np.ones_like(variance)
        if not self.is_all_or_nothing:
            largest_lead = finite(self.largest_influence / worst.max(axis=0))
        biases = self._rows(self._each_side(lambda parts: parts.bias))
        gain = self._gain_by_swapping()
        if self.is_apart.any():
            gain = np.where(self.is_apart, self._gain_by_pooling(), gain)
        return Evidence(
            variance=variance,
            bias=(self.share * _lead(biases)).sum(axis=0),
            third_moment=self.cubes,
            concentration=np.minimum(finite(self.fourth_powers / variance**2), 1),
            freedom=freedom,
            if_alike=variance + self._rows(gain),
            worst_squared=self._rows(worst**2) / classes,
            worst_cubed=self._rows(worst**3) / classes,
            largest_lead=largest_lead.max(keepdims=True) if self.is_by_class else largest_lead,
            patients=1 / self._rows(self.weights**2 / self.patients).max(axis=(0, 1)),
            is_apart=self.is_apart,
            is_average=bool(self.is_by_class and classes[0] > 1),
            is_all_or_nothing=self.is_all_or_nothing,
            is_of_two_raters=len(self.contrast.terms) == 1 and not self.contrast.averages_runs,
        )

    def interval(self, level: float) -> Interval:
        contrast, (least, most) = self.contrast, self.contrast.bounds
        # Sums of the same shares in another order may differ in their last bit.
        estimate = np.where(np.abs(contrast.estimate) < 1e-12, 0, contrast.estimate)
        evidence = self.evidence()
        variances = variances_from(estimate, evidence)
        methods: list[tuple[Method, ...]] = [(Method.SCORE,)] * len(estimate)
        if contrast.panel:
            few = has_few_cases(contrast) | (evidence.variance < 1e-20)  # or the sides never differ
            if contrast.measure.needs == "scores":
                few |= evidence.patients * self._least_shortfall() < FEW_MISRANKED
            # Outside proportions some errors weigh more than others, and a few may outweigh the rest.
            elif contrast.measure.outcomes is None:
                few |= evidence.concentration > 1 / FEW_INFORMATIVE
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
