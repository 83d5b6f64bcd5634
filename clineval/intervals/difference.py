"""The interval of a difference, from each patient's influence on it and what one more patient could do.

One method serves every measure, and raters, panels, runs and groups alike. score_interval.py solves for the
limits. Those of a difference in weighted kappa are then clipped to what its two sides allow, since with one
or two large errors a score limit can imply a kappa above 1.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from clineval.core.cases import Flags, Floats
from clineval.intervals.analytic import run_exact_test
from clineval.intervals.contrast import Contrast, Interval, zero_undefined
from clineval.intervals.influence import SampleParts
from clineval.intervals.panel import ReaderCovariances, has_few_cases, list_reader_methods
from clineval.intervals.score_interval import JackknifeSummary, VarianceFunction
from clineval.measures.catalogue import list_measures
from clineval.measures.discrimination import MEAN_AUROCS, is_one_ranking
from clineval.measures.measure import Measure
from clineval.measures.sample import Sample, TallyGetter
from clineval.measures.tuning import FEW_INFORMATIVE, FEW_MISRANKED
from clineval.measures.unseen import LOWER, RAISE
from clineval.results.estimates import Estimate
from clineval.results.metrics import Method

# Under these, a difference or a variance is rounding: sums in another order may differ in their last bit.
_ZERO_DIFFERENCE = 1e-12
_ZERO_VARIANCE = 1e-20

Limits = tuple[float, float]


def _subtract_sides(sides: Floats | Sequence[Floats]) -> Floats:
    """Return the first side, less the second if there is one."""
    return sides[0] - sides[1] if len(sides) > 1 else sides[0]


def _is_all_or_nothing(measure: Measure) -> bool:
    """Return whether a case is simply right or wrong, whereas scores can differ by any amount."""
    if measure.needs == "reads":
        return measure.binomial
    return measure.needs in ("calls", "ranking", "decisions")


class DifferenceJackknife:
    """The method for a difference. It takes in the jackknife's tallies, and then gives the interval.

    Its arrays run over the sides, the terms, and the parts of `SampleParts`. Between two groups of readers
    there may be only one side, since a term may be one reader's result.
    """

    def __init__(self, contrast: Contrast, get_parts: Callable[[Measure, Sample, bool], SampleParts]) -> None:
        measure = contrast.measure
        self.contrast = contrast
        self.is_by_class = measure.of_each_class is not None  # its one row is a sum of parts
        self.is_all_or_nothing = _is_all_or_nothing(measure)
        as_one_class = measure.name in MEAN_AUROCS and all(is_one_ranking(run) for run in contrast.all_runs)
        self.sides = [[get_parts(measure, first, as_one_class) for first, _ in contrast.terms]]
        if contrast.has_two_sides:
            self.sides.append(
                [get_parts(measure, second, as_one_class) for _, second in contrast.terms if second]
            )

        # Sides by terms by parts.
        self.patients = self._stack(lambda parts: parts.patients)
        self.part_weights = self._stack(lambda parts: parts.weight)
        self.is_small = self._stack(lambda parts: parts.is_small)

        n_rows, n_parts = len(contrast.estimate), self.part_weights.shape[2]
        self.is_unpaired = np.full(n_rows, not contrast.paired)
        if contrast.paired and not (self.is_by_class or contrast.panel):
            # On the same cases, the sides of a PPV still rest on different patients.
            self.is_unpaired |= self.patients[0, 0] != self.patients[1, 0]

        # Running summaries of the influences.
        self.covariances = ReaderCovariances(contrast)
        self.cubes = np.zeros(n_rows)
        self.fourth_powers = np.zeros(n_rows)
        self.side_squares = np.zeros((2, n_parts))
        self.largest_influence = np.zeros(n_parts)

    def _stack(self, read: Callable[[SampleParts], np.ndarray]) -> Floats:
        """Return a property of the parts, as sides by terms by parts."""
        return np.array([[read(parts) for parts in side] for side in self.sides])

    def _sum_to_rows(self, part_values: Floats, axis: int = -1) -> Floats:
        return part_values.sum(axis=axis, keepdims=True) if self.is_by_class else part_values

    @cached_property
    def _variance_shares(self) -> Floats:
        """Each side's share of a part's variance, as sides by terms by parts."""
        return 1 / self.patients / (1 / self.patients).sum(axis=0)

    @cached_property
    def _estimates(self) -> Floats:
        return self._stack(lambda parts: parts.estimate)

    @cached_property
    def _part_differences(self) -> Floats:
        """d_k / K: each part's difference times its weight, as terms by parts."""
        return _subtract_sides(self._estimates)

    @cached_property
    def _centred_differences(self) -> Floats:
        """(d_k − d) / K: the same, measured from the difference of all classes."""
        return _subtract_sides(self._estimates - self.part_weights * self._sum_to_rows(self._estimates))

    @cached_property
    def _small_class_influences(self) -> Floats:
        """What the patients of a small class share beside their own influence, as sides by terms by classes.

        They vary too little about their own class's mean, and a lone patient does not vary at all.
        """
        side_shares = self._variance_shares if self.contrast.paired else np.sqrt(self._variance_shares)
        return self._centred_differences * side_shares * self.is_small

    def add(self, get_tally: TallyGetter) -> None:
        """Take in one chunk of the jackknife."""
        side_influences = [[parts.compute_influence(get_tally) for parts in side] for side in self.sides]
        # Terms by parts by columns.
        influences = np.array([_subtract_sides(term) for term in zip(*side_influences, strict=True)])
        if not self.is_all_or_nothing:
            largest = np.abs(influences).max(axis=2).mean(axis=0)
            self.largest_influence = np.maximum(self.largest_influence, largest)
        if self.is_unpaired.any():  # then there is only one term
            self.side_squares += [np.einsum("pb,pb->p", term, term) for (term,) in side_influences]

        influences = self._sum_to_rows(influences, axis=1)
        if self.is_by_class and self.is_small.any():
            for side, class_influences in zip(self.sides, self._small_class_influences, strict=True):
                for term, parts in enumerate(side):
                    influences[term, 0] += class_influences[term] @ parts.compute_share_left_out(get_tally)

        combined = self.covariances.add(influences)
        squares = np.square(combined)
        self.cubes += np.einsum("rb,rb->r", squares, combined)
        self.fourth_powers += np.einsum("rb,rb->r", squares, squares)

    def _compute_gain_by_shuffling(self) -> Floats:
        """Return what each part's variance would gain if its patients were shuffled between the sides.

        It would become (S (1/n₁ + 1/n₂) + d_k²) / (K² (n₁ + n₂ − 1)), with S the sum of squares within sides.
        """
        patients = self.patients[:, 0]
        (difference,) = self._part_differences
        # The influences in a small class were already multiplied by (n − 1)/n.
        is_damped = self.contrast.measure.rests_on_class & self.is_small[:, 0].astype(bool)
        scale = np.where(is_damped, patients, patients - 1)
        within = (self.side_squares * patients * scale * (patients > 1)).sum(axis=0)
        shuffled = (within * (1 / patients).sum(axis=0) + difference**2) / (patients.sum(axis=0) - 1)
        small_class_variance = (self._small_class_influences[:, 0] ** 2 / patients).sum(axis=0)
        return shuffled - self.side_squares.sum(axis=0) - small_class_variance

    def _compute_gain_by_swapping(self) -> Floats:
        """Return the same if the raters were swapped within patients.

        That measures the variance of a small class about zero, and not about the overall difference.
        """
        small_class_scale = np.sqrt((self._variance_shares * self.is_small / self.patients).sum(axis=0))
        weights = self.contrast.term_weights * small_class_scale
        about_zero = (weights * self._part_differences).sum(axis=0) ** 2
        about_overall = (weights * self._centred_differences).sum(axis=0) ** 2
        return about_zero - about_overall

    def _compute_unseen_shift(self, direction: int) -> Floats:
        """Return u for each part: the most that one more patient could move the difference this way."""
        contrast = self.contrast
        n_added = len(contrast.terms) - contrast.n_subtracted
        shifts = np.zeros(self.part_weights.shape)
        for side_index, side in enumerate(self.sides):
            for term, parts in enumerate(side):
                side_sign = 1 if side_index == 0 else -1
                term_sign = 1 if term < n_added else -1
                shifts[side_index, term] = parts.unseen_shifts[direction * side_sign * term_sign]
        if not contrast.paired:  # the patient is on one side only
            return shifts.max(axis=0)[0]
        # Against a panel, only some of the readers may see that patient.
        return (np.abs(contrast.term_weights) * contrast.case_shares * shifts.sum(axis=0)).sum(axis=0)

    def _summarise(self) -> JackknifeSummary:
        contrast = self.contrast
        variance, degrees_of_freedom = self.covariances.compute_variance()
        unseen_shifts = np.array([self._compute_unseen_shift(LOWER), self._compute_unseen_shift(RAISE)])
        # The unseen patient is equally likely to be of any class in the average.
        n_classes = self._sum_to_rows(np.sign(self.part_weights.max(axis=(0, 1))))
        largest_lead = np.ones_like(variance)
        if not self.is_all_or_nothing:
            largest_lead = zero_undefined(self.largest_influence / unseen_shifts.max(axis=0))
        biases = self._sum_to_rows(self._stack(lambda parts: parts.bias))
        gain = self._compute_gain_by_swapping()
        if self.is_unpaired.any():
            gain = np.where(self.is_unpaired, self._compute_gain_by_shuffling(), gain)
        return JackknifeSummary(
            variance=variance,
            bias=(contrast.term_weights * _subtract_sides(biases)).sum(axis=0),
            third_moment=self.cubes,
            concentration=np.minimum(zero_undefined(self.fourth_powers / variance**2), 1),
            degrees_of_freedom=degrees_of_freedom,
            permutation_variance=variance + self._sum_to_rows(gain),
            unseen_squared=self._sum_to_rows(unseen_shifts**2) / n_classes,
            unseen_cubed=self._sum_to_rows(unseen_shifts**3) / n_classes,
            largest_lead=largest_lead.max(keepdims=True) if self.is_by_class else largest_lead,
            patients=1 / self._sum_to_rows(self.part_weights**2 / self.patients).max(axis=(0, 1)),
            is_unpaired=self.is_unpaired,
            is_average=bool(self.is_by_class and n_classes[0] > 1),
            is_all_or_nothing=self.is_all_or_nothing,
            is_of_two_raters=len(contrast.terms) == 1 and not contrast.averages_runs,
        )

    def _compute_best_shortfall(self) -> Floats:
        """Return, for each row, how far the better side's mean lies under 1."""
        values = self._sum_to_rows(zero_undefined(self._estimates))
        weights = np.abs(self.contrast.term_weights)
        return 1 - (weights * values).sum(axis=1).max(axis=0) / weights.sum(axis=0)

    def _find_panel_rows_with_few_cases(self, summary: JackknifeSummary) -> Flags:
        measure = self.contrast.measure
        is_few = has_few_cases(self.contrast) | (summary.variance < _ZERO_VARIANCE)
        if measure.needs == "scores":
            is_few |= summary.patients * self._compute_best_shortfall() < FEW_MISRANKED
        elif measure.outcomes is None:
            # Outside proportions some errors weigh more than others, and a few may outweigh the rest.
            is_few |= summary.concentration > 1 / FEW_INFORMATIVE
        return is_few

    def compute_interval(self, level: float) -> Interval:
        """Return the score interval, with the p value of an exact test where there is one."""
        contrast = self.contrast
        estimate = np.where(np.abs(contrast.estimate) < _ZERO_DIFFERENCE, 0, contrast.estimate)
        summary = self._summarise()
        variance = VarianceFunction.from_jackknife(estimate, summary)
        methods: list[tuple[Method, ...]] = [(Method.SCORE,)] * len(estimate)
        if contrast.panel:
            is_few = self._find_panel_rows_with_few_cases(summary)
            variance = variance.make_constant_where(~is_few)  # with many cases, the published method stands
            methods = [
                (method, Method.AS_SCORE) if uses_score else (method,)
                for method, uses_score in zip(list_reader_methods(contrast), is_few, strict=True)
            ]
        test = run_exact_test(contrast)
        if test is None:
            p_values = variance.compute_p_values()
        else:
            p_values = test.p_values
            methods = [(*row_methods, test.method) for row_methods in methods]
            variance = variance.match_exact_test(p_values, level)
        least, most = contrast.bounds
        low, high = variance.compute_limits(level, span=most - least)
        return Interval(estimate, low, high, methods, p_values)


def _clip_limits(difference: Limits, first: Limits, second: Limits) -> Limits:
    """Return the limits of first − second, clipped to those that the limits of the two sides span."""
    low, high = difference
    least, most = first[0] - second[1], first[1] - second[0]
    # Clipping stops at zero, so that the interval still agrees with its p value.
    if low <= 0 < least:
        least = 0.0
    if most < 0 <= high:
        most = 0.0
    return max(low, least), min(high, most)


def _split_samples_by_side(difference: Contrast) -> list[list[Sample]]:
    """Return the samples that are added and those subtracted, or nothing for a difference of differences."""
    terms = difference.terms
    if not difference.has_two_sides:
        return [[sample for sample, _ in terms[panel]] for panel in difference.panel_slices]
    if difference.n_subtracted:
        return []
    return [[first for first, _ in terms], [second for _, second in terms if second]]


def find_graded_sides(contrasts: Sequence[Contrast]) -> dict[Contrast, list[Contrast]]:
    """Return the two sides of each difference in weighted kappa between raters or panels.

    A side that is among `contrasts` is reused, so that its limits are computed once.
    """
    graded = [contrast for contrast in contrasts if contrast.measure.is_graded and not contrast.why_no_limits]
    known = {
        (contrast.measure, contrast.terms): contrast for contrast in graded if not contrast.is_difference
    }

    def get_side(measure: Measure, samples: list[Sample]) -> Contrast:
        if len(set(samples)) == 1:  # such as a model against readers who all read the same cases
            samples = samples[:1]
        terms = tuple((sample, None) for sample in samples)
        return known.setdefault((measure, terms), Contrast(measure, terms, panel=len(terms) > 1))

    sides = {}
    for contrast in graded:
        if contrast.is_difference and (contrast.paired or contrast.panel):
            samples_by_side = _split_samples_by_side(contrast)
            if samples_by_side:
                sides[contrast] = [get_side(contrast.measure, samples) for samples in samples_by_side]
    return sides


def clip_to_sides(difference: Interval, first: Interval, second: Interval) -> Interval:
    """Return the difference, clipped to what its sides allow. Each interval has one row."""
    limits = [(interval.low.item(), interval.high.item()) for interval in (difference, first, second)]
    low, high = _clip_limits(*limits)
    if (low, high) == limits[0]:
        return difference
    methods = [(*difference.methods[0], Method.CUT_TO_SIDES)]
    return replace(difference, low=np.array([low]), high=np.array([high]), methods=methods)


def clip_group_differences(rows: Sequence[Estimate]) -> list[Estimate]:
    """Return the rows, with each difference in weighted kappa between groups clipped to its groups' rows.

    Groups are resampled apart from their differences, so this can only be done on finished rows.
    """
    if not any(row.key.minus_group for row in rows):
        return list(rows)
    graded = {measure.name for measure in list_measures() if measure.is_graded}
    limits = {row.key: (row.conf_low, row.conf_high) for row in rows if row.key.metric in graded}

    def clip(row: Estimate) -> Estimate:
        key = row.key
        if key.metric not in graded or key.minus_group is None or Method.SCORE not in row.methods:
            return row
        first = limits.get(key._replace(minus_group=None))
        second = limits.get(key._replace(group=key.minus_group, minus_group=None))
        if first is None or second is None:
            return row
        low, high = _clip_limits(limits[key], first, second)
        if (low, high) == limits[key]:
            return row
        return row._replace(conf_low=low, conf_high=high, methods=(*row.methods, Method.CUT_TO_SIDES))

    return [clip(row) for row in rows]
