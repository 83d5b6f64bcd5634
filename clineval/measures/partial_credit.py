"""Measures that give credit for a near miss: weighted kappa for ordered classes, and top-k accuracy.

Weighted kappa uses only the grades that occur in a sample, so declaring a further grade at either end changes
nothing. See "Weighted kappa" in docs/intervals.md.
"""

import numpy as np

from clineval.core.cases import Floats, Ints
from clineval.measures.bins import Bins
from clineval.measures.counts import call_counts
from clineval.measures.measure import measure, proportion
from clineval.measures.overall_calls import ONE_CLASS
from clineval.measures.sample import Sample, Tally, get_observed_tally, memoize
from clineval.measures.tuning import LARGER_ERROR_SHARE
from clineval.measures.unseen import LOWER, NEITHER, PATIENT_STREAM, RAISE, Unseen, get_patient_weight
from clineval.results.metrics import FEW_WITH_ERRORS

LINEAR, QUADRATIC = 1, 2  # the power of the distance

TOP_K = (2, 3, 5)
NOT_LISTED = np.iinfo(np.int64).max  # the rank of a class that the rater leaves out


@memoize
def _find_grades_in_use(sample: Sample) -> slice:
    """Return the classes from the lowest grade to the highest that the reference or the rater used."""
    used = np.concatenate([sample.truth, sample.calls[sample.calls >= 0]])
    return slice(int(used.min()), int(used.max()) + 1)


@memoize
def _get_distances(sample: Sample) -> Ints:
    """Return the distance between each two grades in use."""
    grades = np.arange(sample.n_classes)[_find_grades_in_use(sample)]
    return np.abs(grades[:, None] - grades)


@memoize
def _get_no_call_distance(sample: Sample) -> int:
    """Return the range of the grades in use, or 1 if there is only one, so that no call is always wrong."""
    return max(int(_get_distances(sample).max()), 1)


@memoize
def _get_grade_errors(sample: Sample) -> Floats:
    """Return each case's error in grades."""
    distance = np.abs(sample.truth - sample.calls)
    return np.where(sample.calls < 0, _get_no_call_distance(sample), distance).astype(float)


class _Disagreement:
    """The sums behind one tally's weighted kappa. Each has a column for each replicate."""

    def __init__(self, tally: Tally, power: int) -> None:
        sample = tally.sample
        counts = call_counts(tally)
        grades = _find_grades_in_use(sample)
        true, called = counts.true[grades], counts.called[grades]
        no_call = counts.total - called.sum(axis=0)
        self.penalties = _get_distances(sample).astype(float) ** power
        self.total = counts.total
        self.observed = sample.build_sum_matrix(_get_grade_errors(sample) ** power) @ tally.weights
        # For each grade: its disagreement with all the calls, and that of all the references with it.
        self.with_calls = self.penalties @ called + _get_no_call_distance(sample) ** power * no_call
        self.with_references = self.penalties @ true
        self.all_pairs = (true * self.with_calls).sum(axis=0, keepdims=True)

    def kappa(self) -> Floats:
        """Return 1 − observed / chance disagreement."""
        return 1 - self.observed * self.total / self.all_pairs

    def kappa_with_patient(self, weight: Floats | float, truth: Ints | int, call: Ints | int) -> Floats:
        """Return kappa with one more patient of this weight, reference grade and call."""
        penalty = self.penalties[truth, call, None]
        new_pairs = weight * (self.with_calls[truth] + self.with_references[call] + weight * penalty)
        return 1 - (self.observed + weight * penalty) * (self.total + weight) / (self.all_pairs + new_pairs)


@memoize
def _get_disagreement_cache(tally: Tally) -> dict[int, _Disagreement]:
    """Return the tally's store of sums by power, which both limits share."""
    return {}


def _get_disagreement(tally: Tally, power: int) -> _Disagreement:
    cache = _get_disagreement_cache(tally)
    if power not in cache:
        cache[power] = _Disagreement(tally, power)
    return cache[power]


def _find_largest_unseen_error(sample: Sample) -> float:
    """Return the largest error seen plus one grade, or plus two if too few errors were seen to judge by.

    Allowing any error would make the limits of a rater who only makes near misses several times too wide.
    """
    errors = _get_grade_errors(sample)
    patients_with_errors = len(np.unique(sample.patient[errors > 0]))
    return errors.max() + (2 if patients_with_errors < FEW_WITH_ERRORS else 1)


@memoize
def _choose_unseen_grades(sample: Sample) -> dict[tuple[int, int], tuple[int, int]]:
    """Return, by power and side, the reference grade and the call with which a patient moves kappa most."""
    truths, calls = np.nonzero(_get_distances(sample) <= _find_largest_unseen_error(sample))
    grades = {}
    for power in (LINEAR, QUADRATIC):
        kappas = _get_disagreement(get_observed_tally(sample), power).kappa_with_patient(1.0, truths, calls)
        for side, index in ((LOWER, kappas.argmin()), (RAISE, kappas.argmax())):
            grades[power, side] = (int(truths[index]), int(calls[index]))
    return grades


@memoize
def _get_unseen_error_shape(sample: Sample) -> float:
    """Return the Gamma shape of the weight of the unseen patient who lowers kappa.

    It is greater where patients differ in their number of slides, since the largest weigh most.
    """
    slides = np.bincount(sample.patient)
    return min(LARGER_ERROR_SHARE * float(np.mean(slides**2) / np.mean(slides) ** 2), 1.0)


def _compute_weighted_kappa(tally: Tally, unseen: Unseen, power: int) -> Floats:
    sample = tally.sample
    disagreement = _get_disagreement(tally, power)
    if unseen.side == NEITHER:
        return disagreement.kappa()
    weight = unseen.patient
    if unseen.lowers:
        weight = unseen.gamma((_get_unseen_error_shape(sample),), PATIENT_STREAM) * get_patient_weight(sample)
    truth, call = _choose_unseen_grades(sample)[power, unseen.side]
    return disagreement.kappa_with_patient(weight, truth, call)


_KAPPA_TRAITS = {
    "bounds": (-1, 1),
    "applies": lambda sample: sample.cases.ordered,
    "undefined": ONE_CLASS,
    "is_graded": True,
}
_NO_CALL_RULE = "no answer is off by the whole range of the grades that occur"


@measure(
    "weighted_kappa",
    "Weighted kappa (quadratic)",
    f"kappa in which a disagreement weighs the square of its distance in grades; {_NO_CALL_RULE}",
    **_KAPPA_TRAITS,
)
def weighted_kappa(tally: Tally, unseen: Unseen) -> Floats:
    """Return 1 − observed / chance disagreement, with weights (i − j)² (Cohen 1968)."""
    return _compute_weighted_kappa(tally, unseen, QUADRATIC)


@measure(
    "linear_weighted_kappa",
    "Weighted kappa (linear)",
    f"kappa in which a disagreement weighs its distance in grades; {_NO_CALL_RULE}",
    **_KAPPA_TRAITS,
)
def linear_weighted_kappa(tally: Tally, unseen: Unseen) -> Floats:
    """Return 1 − observed / chance disagreement, with weights |i − j| (Cohen 1968)."""
    return _compute_weighted_kappa(tally, unseen, LINEAR)


@memoize
def rank_true_class(sample: Sample) -> Ints:
    """Return the true class's rank among each case's choices: 1 if the call is right, up to NOT_LISTED.

    The call always ranks first. Among equal probabilities the true class comes last.
    """
    if sample.rater.ranked is not None:
        is_truth = sample.rater.ranked[sample.rows] == sample.truth[:, None]
        return np.where(is_truth.any(axis=1), is_truth.argmax(axis=1) + 1, NOT_LISTED)
    scores, outputs = sample.probabilities.ranking_scores, sample.probabilities.outputs
    true_class_scores = scores[np.arange(len(sample)), sample.truth]
    is_as_high = (true_class_scores <= scores.T) & outputs[:, None]  # classes by cases
    is_as_high |= np.arange(sample.n_classes)[:, None] == sample.calls
    ranks = is_as_high.sum(axis=0, dtype=np.int16).astype(np.int64)
    ranks[~outputs[sample.truth]] = NOT_LISTED
    return np.where(sample.calls == sample.truth, 1, ranks)


@memoize
def _build_top_k_bins(sample: Sample) -> Bins:
    """Return a bin for each rank up to the largest k, and one for all the later ones."""
    n_bins = max(TOP_K) + 1
    return sample.build_bins(np.minimum(rank_true_class(sample), n_bins) - 1, n_bins)


@memoize
def _count_in_top_k(tally: Tally) -> Floats:
    """Return the cases whose truth is among the first k choices, with a row for each k of TOP_K."""
    by_rank = (_build_top_k_bins(tally.sample) @ tally.weights).astype(float)
    return by_rank.cumsum(axis=0)[np.array(TOP_K) - 1]


def _has_top_k(sample: Sample, k: int) -> bool:
    """Return whether the rater ranks k classes, and these are not all that there are."""
    if sample.rater.ranked is not None:
        return k <= sample.rater.ranked.shape[1] and k < sample.n_classes
    return bool(k < sample.probabilities.outputs.sum())


def _declare_top_k_accuracy(k: int) -> None:
    @proportion(
        f"top{k}_accuracy",
        f"Top-{k} accuracy",
        f"truth among the first {k} choices / all $cases; a model's ranking counts even if it abstained",
        needs="ranking",
        outcomes=lambda sample: (rank_true_class(sample) <= k)[:, None].astype(np.int8),
        applies=lambda sample: _has_top_k(sample, k),
    )
    def top_k_accuracy(tally: Tally) -> tuple[Floats, Floats]:
        return _count_in_top_k(tally)[[TOP_K.index(k)]], call_counts(tally).total


for _k in TOP_K:
    _declare_top_k_accuracy(_k)
