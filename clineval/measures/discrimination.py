"""AUROC and average precision: how well each class's probability, or raw score, ranks its cases first.

For one class, its cases are the positives and all others the negatives. The distinct scores of its positives
are its levels, highest first. The negatives between two levels collapse into one sum, so all rankings under
all replicates are one sparse product.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clineval.core.cases import Flags, Floats, Ints
from clineval.measures.bins import NO_BIN, Bins
from clineval.measures.class_calls import explain_missing_side
from clineval.measures.counts import call_counts, find_rarest_and_commonest
from clineval.measures.measure import describe_macro_average, macro_average, measure
from clineval.measures.sample import Sample, Tally, cumsum_in_place, memoize
from clineval.measures.tuning import MACRO_AUROC_STRENGTH, RANDOM_RANK_SHARE
from clineval.measures.unseen import NEITHER, RANK_STREAM, Unseen, get_patient_weight

MEAN_AUROCS = ("macro_auroc", "hand_till_auroc")
NOT_OUTPUT = "the model gives no probability for this class"
# Keeps a PPV defined where no case is flagged, and is lost in rounding otherwise.
_EPSILON = 1e-20


def explain_unrankable(sample: Sample, class_index: int) -> str:
    """Return why a class has no ranking against the rest, or "" if it has one."""
    if not sample.probabilities.outputs[class_index]:
        return NOT_OUTPUT
    return explain_missing_side(sample, class_index)


@memoize
def find_rankable_classes(sample: Sample) -> Flags:
    """Return a mask of the classes that have a score, a positive and a negative."""
    return sample.present & sample.probabilities.outputs & (sample.class_sizes < len(sample))


@memoize
def is_one_ranking(sample: Sample) -> bool:
    """Return whether there are two classes, and the scores of one are only those of the other reversed."""
    probabilities = sample.probabilities
    if probabilities.outputs.sum() != 2 or (sample.present != probabilities.outputs).any():
        return False
    return probabilities.exclusive or not probabilities.values.sum(axis=1).any()


class _Levels(NamedTuple):
    """The levels of all classes, stacked, with the bins that total the weights at each."""

    class_rows: dict[int, slice]
    positives: Bins
    negatives: Bins  # at the level, or between it and the one above
    tied_negatives: Bins | None  # exactly at the level; None if no class has any


def _search_in_order(levels: Floats, values: Floats) -> Ints:
    """Return `np.searchsorted(levels, values)`. Sorting the values first halves the time, for the cache."""
    order = np.argsort(values)
    positions = np.empty(len(values), dtype=np.int64)
    positions[order] = np.searchsorted(levels, values[order])
    return positions


@memoize
def _build_levels(sample: Sample) -> _Levels:
    scores = sample.probabilities.ranking_scores
    positive_bins = np.full(len(sample), NO_BIN)
    rankable = np.flatnonzero(find_rankable_classes(sample))
    negative_bins: NDArray = np.empty((len(sample), len(rankable)), dtype=np.int32, order="F")
    is_tied = np.empty(negative_bins.shape, dtype=bool, order="F")
    class_rows = {}
    n_levels = 0
    for column, index in enumerate(rankable):
        is_positive = sample.truth == index
        negated = -scores[:, index]  # so that the highest score sorts first
        levels = np.unique(negated[is_positive])
        case_levels = _search_in_order(levels, negated)
        is_below_all = case_levels == len(levels)
        positive_bins[is_positive] = n_levels + case_levels[is_positive]
        negative_bins[:, column] = np.where(is_positive | is_below_all, NO_BIN, n_levels + case_levels)
        is_tied[:, column] = negated == levels.take(case_levels, mode="clip")
        class_rows[int(index)] = slice(n_levels, n_levels + len(levels))
        n_levels += len(levels)
    is_tied &= negative_bins >= 0
    tied = sample.build_bins(np.where(is_tied, negative_bins, NO_BIN), n_levels) if is_tied.any() else None
    return _Levels(
        class_rows,
        sample.build_bins(positive_bins, n_levels),
        sample.build_bins(negative_bins, n_levels),
        tied,
    )


@memoize
def _compute_one_patient_shares(sample: Sample) -> NDArray[np.float32]:
    """Return a column of 1 / the patients among the positives at each level."""
    bins = _build_levels(sample).positives.case_bins[:, 0]
    bin_patient_pairs = np.unique((bins * sample.n_patients + sample.patient)[bins >= 0])
    return (1 / np.bincount(bin_patient_pairs // sample.n_patients))[:, None].astype(np.float32)


class _Negatives(NamedTuple):
    """The weights in the bins of negatives of `_Levels`, as levels by replicates."""

    above_or_at: Floats
    tied: Floats | None


@dataclass(frozen=True, eq=False)
class Ranking:
    """One class's weights, as levels by replicates."""

    positives: Floats  # the positives at each level
    _get_negatives: Callable[[], _Negatives]  # of all classes, summed when the first needs them
    _rows: slice

    @cached_property
    def true_positives(self) -> Floats:
        """The true positives, with the level as the threshold."""
        return cumsum_in_place(self.positives.copy())

    @cached_property
    def false_positives(self) -> Floats:
        """The false positives, with the level as the threshold."""
        return cumsum_in_place(self._get_negatives().above_or_at[self._rows])

    @property
    def tied_negatives(self) -> Floats | None:
        """The negatives exactly at each level; None if no class has any."""
        tied = self._get_negatives().tied
        return None if tied is None else tied[self._rows]


def _sum_negatives(levels: _Levels, weights: Floats) -> _Negatives:
    tied = levels.tied_negatives @ weights if levels.tied_negatives else None
    return _Negatives(levels.negatives @ weights, tied)


@memoize
def compute_rankings(tally: Tally) -> dict[int, Ranking]:
    """Return the ranking of each rankable class, by its index."""
    levels = _build_levels(tally.sample)
    positives = levels.positives @ tally.weights
    get_negatives = cache(partial(_sum_negatives, levels, tally.weights))
    return {index: Ranking(positives[rows], get_negatives, rows) for index, rows in levels.class_rows.items()}


def _dot_over_levels(first: Floats, second: Floats) -> Floats:
    return np.einsum("lb,lb->b", first, second)


def _make_class_rows(tally: Tally) -> Floats:
    """Return classes by replicates of NaN, which a class with no ranking keeps."""
    return np.full((tally.sample.n_classes, tally.weights.shape[1]), np.nan)


def _count_misordered_pairs(ranking: Ranking) -> Floats:
    pairs = _dot_over_levels(ranking.positives, ranking.false_positives).astype(float)
    if ranking.tied_negatives is not None:
        pairs -= _dot_over_levels(ranking.positives, ranking.tied_negatives) / 2
    return pairs


@memoize
def _keep_rarer_of_mirrored_classes(sample: Sample) -> Sample | None:
    """Return the sample with only its rarer class, if it has two and their rankings are exactly reversed."""
    if sample.n_classes != 2 or not sample.present.all():
        return None
    scores = sample.probabilities.ranking_scores
    first, second = scores[np.argsort(scores[:, 0])].T
    rises, stays = first[1:] > first[:-1], second[1:] == second[:-1]
    if not np.where(rises, second[1:] < second[:-1], stays).all():
        return None
    rarer, _ = find_rarest_and_commonest(sample)
    return sample.with_outputs(np.arange(2) == rarer)


@memoize
def _compute_one_vs_rest_auroc(tally: Tally) -> Floats:
    misordered_pairs = _make_class_rows(tally)
    # Two such classes have the same pairs, so one ranking will do. That pays only over many replicates.
    if tally.weights.shape[1] > 1 and (rarer := _keep_rarer_of_mirrored_classes(tally.sample)):
        (ranking,) = compute_rankings(Tally(rarer, tally.weights)).values()
        misordered_pairs[find_rankable_classes(tally.sample)] = _count_misordered_pairs(ranking)
    else:
        for index, ranking in compute_rankings(tally).items():
            misordered_pairs[index] = _count_misordered_pairs(ranking)
    counts = call_counts(tally)
    return 1 - misordered_pairs / (counts.true * counts.others)


def _add_unseen_rank(areas: Floats, weight: Floats, extra: Floats, unseen: Unseen) -> Floats:
    """Return AUROCs that rest on `weight` cases, with `extra` more who rank first or at random."""
    if unseen.side == NEITHER:
        return areas
    if unseen.raises:
        return (areas * weight + extra) / (weight + extra)
    uniform = np.exp(-unseen.gamma((1.0,) * len(areas), RANK_STREAM))
    return (areas * weight + extra * uniform) / (weight + extra)


def _add_unseen_to_smaller_side(areas: Floats, tally: Tally, extra: Floats, unseen: Unseen) -> Floats:
    counts = call_counts(tally)
    return _add_unseen_rank(areas, np.minimum(counts.true, counts.others), extra, unseen)


@memoize
def _find_overlapping_cases(sample: Sample) -> list[Flags]:
    """Return masks of the positives that some negative reaches, and of the negatives that reach one."""
    scores = sample.probabilities.ranking_scores
    is_positive = sample.truth[:, None] == np.arange(sample.n_classes)
    lowest_positive = np.where(is_positive, scores, np.inf).min(axis=0)
    highest_negative = np.where(is_positive, -np.inf, scores).max(axis=0)
    return [is_positive & (scores <= highest_negative), ~is_positive & (scores >= lowest_positive)]


@measure(
    "auroc",
    "AUROC",
    "chance that $a_case of the class has a higher probability than another $case; ties count half",
    decimals=3,
    scope="class",
    needs="scores",
    undefined=explain_unrankable,
    rests_on_class=True,
    informative_cases=_find_overlapping_cases,
)
def auroc(tally: Tally, unseen: Unseen) -> Floats:
    """Return each class's one-vs-rest AUROC, as the Mann-Whitney statistic (Hanley and McNeil 1982)."""
    extra = unseen.in_class * RANDOM_RANK_SHARE if unseen.lowers else unseen.in_class
    return _add_unseen_to_smaller_side(_compute_one_vs_rest_auroc(tally), tally, extra, unseen)


def _describe_rankable_classes(sample: Sample) -> str:
    return f"{describe_macro_average(find_rankable_classes(sample))} out of {sample.present.sum()}"


_MACRO_TRAITS = {
    "needs": "scores",
    "undefined": "no class has both a probability and $cases on either side",
    "remark": _describe_rankable_classes,
    "is_macro": True,
    "rests_on_class": True,
}


def _average_rankable_classes(tally: Tally, values: Floats) -> Floats:
    return macro_average(values, find_rankable_classes(tally.sample), call_counts(tally).true)


def _count_rankable_patients(sample: Sample) -> Ints:
    return sample.class_patients * find_rankable_classes(sample)


def _average_aurocs(areas: Floats, tally: Tally, unseen: Unseen) -> Floats:
    """Return the mean of the classes' AUROCs, with the unseen patients of a macro average."""
    if tally.sample.present.sum() == 2:  # both areas rest on the same rare patients
        extra = unseen.patient
    else:
        extra = unseen.share_among_classes(_count_rankable_patients(tally.sample), MACRO_AUROC_STRENGTH)
    return _average_rankable_classes(tally, _add_unseen_to_smaller_side(areas, tally, extra, unseen))


def _find_cases_overlapping_in_any_class(sample: Sample) -> list[Flags]:
    return [np.any(mask, axis=1)[:, None] for mask in _find_overlapping_cases(sample)]


@measure(
    "macro_auroc",
    "Macro AUROC",
    "mean of the one-vs-rest AUROCs",
    by_guessing=lambda sample: 0.5,
    of_each_class=auroc,
    informative_cases=_find_cases_overlapping_in_any_class,
    **_MACRO_TRAITS,
)
def macro_auroc(tally: Tally, unseen: Unseen) -> Floats:
    """Return the mean one-vs-rest AUROC of the rankable classes."""
    return _average_aurocs(_compute_one_vs_rest_auroc(tally), tally, unseen)


@memoize
def _compute_one_vs_one_auroc(tally: Tally) -> Floats:
    """Return each class's mean AUROC against each other class: its AUROC if they all weighed the same."""
    sample = tally.sample
    levels = _build_levels(sample)
    class_totals = call_counts(tally).true
    is_compared = find_rankable_classes(sample)[:, None] & (class_totals > 0)
    class_scale = np.where(is_compared, 1 / class_totals, 0)
    balanced_weights = class_scale.astype(tally.weights.dtype)[sample.cases.truth]
    balanced_weights *= tally.weights
    negatives, tied = _sum_negatives(levels, balanced_weights)
    misordered_pairs = _make_class_rows(tally)
    for index, ranking in compute_rankings(tally).items():
        rows = levels.class_rows[index]
        positives_at_or_below = ranking.true_positives[-1] - ranking.true_positives
        positives_at_or_below += ranking.positives
        misordered_pairs[index] = _dot_over_levels(negatives[rows], positives_at_or_below)
        if tied is not None:
            misordered_pairs[index] -= _dot_over_levels(ranking.positives, tied[rows]) / 2
    return 1 - misordered_pairs * class_scale / (is_compared.sum(axis=0) - 1)


def _compute_class_hand_till(tally: Tally, unseen: Unseen) -> Floats:
    return _add_unseen_to_smaller_side(_compute_one_vs_one_auroc(tally), tally, unseen.in_class, unseen)


@measure(
    "hand_till_auroc",
    "Hand–Till AUROC",
    "mean AUROC over all pairs of classes, which does not depend on the class mix",
    of_each_class=_compute_class_hand_till,
    **_MACRO_TRAITS | {"undefined": "fewer than two classes have both a probability and $a_case"},
)
def hand_till_auroc(tally: Tally, unseen: Unseen) -> Floats:
    """Return the mean one-vs-one AUROC (Hand and Till 2001).

    An unseen patient stands on both sides of the pairs: as a case of one class, and against the others.
    """
    return _average_aurocs(_compute_one_vs_one_auroc(tally), tally, unseen)


def _sum_ppv_with_false_positives(tally: Tally, extra_fp: float) -> Floats:
    """Return each class's sum of the PPVs at its positives, with `extra_fp` negatives ranked first."""
    sums = _make_class_rows(tally)
    for index, ranking in compute_rankings(tally).items():
        flagged = ranking.true_positives + ranking.false_positives
        flagged += extra_fp
        sums[index] = _dot_over_levels(
            ranking.positives, np.divide(ranking.true_positives, flagged, out=flagged)
        )
    return sums


@memoize
def _sum_ppv(tally: Tally) -> Floats:
    return _sum_ppv_with_false_positives(tally, _EPSILON)


@memoize
def _sum_ppv_with_negative_first(tally: Tally) -> Floats:
    return _sum_ppv_with_false_positives(tally, float(get_patient_weight(tally.sample)))


@memoize
def _sum_leave_one_out_ppv(tally: Tally) -> Floats:
    """Return the sums with each patient left out of their own PPV. If no one else is flagged, it is 1/2."""
    class_rows, shares = _build_levels(tally.sample).class_rows, _compute_one_patient_shares(tally.sample)
    sums = _make_class_rows(tally)
    for index, ranking in compute_rankings(tally).items():
        other_tp = ranking.true_positives - ranking.positives * shares[class_rows[index]]
        other_tp += _EPSILON
        flagged = other_tp + ranking.false_positives
        flagged += _EPSILON
        sums[index] = _dot_over_levels(ranking.positives, np.divide(other_tp, flagged, out=flagged))
    return sums


def _compute_average_precision(
    tally: Tally, unseen: Unseen, extra: Floats, sum_for_lower_limit: Callable[[Tally], Floats]
) -> Floats:
    """Return it with `extra` unseen positives: first, with a PPV of 1, or last, with the prevalence."""
    counts = call_counts(tally)
    if unseen.lowers:
        total = sum_for_lower_limit(tally) + extra * counts.true / counts.total
    else:
        total = _sum_ppv(tally) + extra
    return total / (counts.true + extra)


@measure(
    "average_precision",
    "Average precision",
    "mean, over the $cases of the class, of the PPV at that $case's probability; no interpolation",
    scope="class",
    needs="scores",
    undefined=explain_unrankable,
    rests_on_class=True,
)
def average_precision(tally: Tally, unseen: Unseen) -> Floats:
    """Return each class's average precision. It runs high, so the lower limit ranks a negative first."""
    return _compute_average_precision(tally, unseen, unseen.in_class, _sum_ppv_with_negative_first)


def _estimate_average_precision_bias(tally: Tally) -> Floats:
    """Return by how much the positives lift each class's average precision by counting in their own PPV."""
    return (_sum_ppv(tally) - _sum_leave_one_out_ppv(tally)) / call_counts(tally).true


@measure(
    "macro_average_precision",
    "Macro average precision",
    "mean of the average precisions",
    of_each_class=average_precision,
    bias=_estimate_average_precision_bias,
    **_MACRO_TRAITS,
)
def macro_average_precision(tally: Tally, unseen: Unseen) -> Floats:
    """Return the mean over the rankable classes. The lower limit takes out the rare classes' upward bias."""
    extra = unseen.share_among_classes(_count_rankable_patients(tally.sample))
    class_values = _compute_average_precision(tally, unseen, extra, _sum_leave_one_out_ppv)
    return _average_rankable_classes(tally, class_values)


@memoize
def _compute_micro_placements(sample: Sample) -> Floats:
    """Return how far each case's scores are misplaced in one ranking of all the scores of all classes.

    The four columns are the share of the negatives above its positive score, its number of positives (0 or
    1), the summed shares of the positives below its negative scores, and its number of negatives.
    """
    outputs = sample.probabilities.outputs
    scores = sample.probabilities.ranking_scores[:, outputs]
    is_positive = sample.truth[:, None] == np.flatnonzero(outputs)
    levels = np.unique(scores[is_positive])
    # Even bins lie between the levels, and odd bins at them.
    next_level = np.searchsorted(levels, scores)
    bins = 2 * next_level + (scores == np.append(levels, np.nan)[next_level])

    def sum_by_bin(mask: Flags) -> NDArray:
        return np.bincount(bins.ravel(), (sample.case_weights[:, None] * mask).ravel(), 2 * len(levels) + 1)

    positives, negatives = sum_by_bin(is_positive), sum_by_bin(~is_positive)
    positives_below = (np.cumsum(positives) - positives / 2) / positives.sum()
    negatives_above = (np.cumsum(negatives[::-1])[::-1] - negatives / 2) / negatives.sum()
    terms = (
        negatives_above[bins] * is_positive,
        is_positive,
        positives_below[bins] * ~is_positive,
        ~is_positive,
    )
    return np.column_stack([term.sum(axis=1) for term in terms])


@memoize
def _build_micro_matrix(sample: Sample) -> Floats:
    return sample.build_sum_matrix(_compute_micro_placements(sample))


@memoize
def _compute_micro_auroc(tally: Tally) -> tuple[Floats, Floats]:
    """Return the area, and the weight of the positives on which it rests."""
    sample = tally.sample
    sums = tally.sum_cases(_build_micro_matrix(sample))[:, None]
    misplaced_positives, positives, misplaced_negatives, negatives = sums
    observed_misplaced, observed_positives = sample.case_weights @ _compute_micro_placements(sample)[:, :2]
    # Each side's mean placement estimates the shortfall from 1, so the observed shortfall is counted twice.
    both_sides = misplaced_positives / positives + misplaced_negatives / negatives
    return 1 - (both_sides - observed_misplaced / observed_positives), positives


@measure(
    "micro_auroc",
    "Micro AUROC",
    "AUROC of all the one-vs-rest problems pooled, in which the common classes weigh most",
    needs="scores",
    # One raw score for two classes has no scale on which both could be pooled.
    applies=lambda sample: not (sample.probabilities.are_scores and is_one_ranking(sample)),
    undefined="the model gives no probability for any class with $a_case, or for no other",
)
def micro_auroc(tally: Tally, unseen: Unseen) -> Floats:
    """Return the AUROC of one ranking of every pair of a case and a class.

    A replicate reweights the placements that the cases have in the study, as DeLong's variance does. With
    all cases on either side, that differs little from ranking them again, which would be slow.
    """
    area, positives = _compute_micro_auroc(tally)
    return _add_unseen_rank(area, positives, unseen.patient, unseen)
