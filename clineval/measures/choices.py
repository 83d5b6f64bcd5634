"""Measures under locked choices: differentials of any length (prediction sets), and the cut-offs."""

import numpy as np

from clineval.core.cases import Flags, Floats
from clineval.measures.class_calls import NO_CASE, compute_sensitivity, proportion_with_extra, sensitivity
from clineval.measures.counts import call_counts, count_cases_where, sort_classes_by_size
from clineval.measures.measure import UNBOUNDED, declare_metric, measure, proportion
from clineval.measures.partial_credit import rank_true_class
from clineval.measures.sample import Sample, Tally, build_class_bins, memoize
from clineval.measures.unseen import Unseen

_TOP_K = "truth among the k most probable classes, where k is the mean length of the differentials"
_RARE = "the third of the classes that have the fewest $cases"
_CLASS_TRAITS = {"scope": "class", "needs": "lists", "undefined": NO_CASE, "rests_on_class": True}


@memoize
def _get_set_sizes(sample: Sample) -> Floats:
    assert sample.rater.flagged is not None
    return sample.rater.flagged[sample.rows].sum(axis=1, dtype=float)


@memoize
def _find_rarest_third(sample: Sample) -> Flags:
    classes = sort_classes_by_size(sample)
    return np.isin(np.arange(sample.n_classes), classes[: max(1, len(classes) // 3)])


def _sum_rarest_third(sample: Sample, class_values: Floats) -> Floats:
    return class_values[_find_rarest_third(sample)].sum(axis=0, keepdims=True)


def _describe_rarest_third(sample: Sample) -> str:
    count = int(_find_rarest_third(sample).sum())
    return "the rarest class" if count == 1 else f"the {count} rarest classes"


@proportion("set_coverage", "Coverage", "differentials that hold the true class / all $cases", needs="lists")
def set_coverage(tally: Tally) -> tuple[Floats, Floats]:
    """Return the cases whose set holds their true class, and all cases."""
    counts = call_counts(tally)
    return counts.correct, counts.total


@proportion(
    "set_coverage",
    "Coverage",
    "differentials that hold the class / $cases of the class",
    compute=compute_sensitivity,
    **_CLASS_TRAITS,
)
def class_set_coverage(tally: Tally) -> tuple[Floats, Floats]:
    """Return the counts of sensitivity, since a class in the set counts as called."""
    return sensitivity(tally)


@proportion(
    "rare_set_coverage",
    "Coverage of rare classes",
    f"coverage in {_RARE}",
    needs="lists",
    remark=_describe_rarest_third,
)
def rare_set_coverage(tally: Tally) -> tuple[Floats, Floats]:
    """Return the covered cases of the rare classes, and all their cases."""
    counts = call_counts(tally)
    return _sum_rarest_third(tally.sample, counts.tp), _sum_rarest_third(tally.sample, counts.true)


@measure(
    "set_size",
    "Mean length",
    "mean number of classes in a differential",
    needs="lists",
    better="lower",
    bounds=(1, np.inf),
    sample_bounds=lambda sample: (1, sample.n_classes),
    decimals=2,
)
def set_size(tally: Tally, unseen: Unseen) -> Floats:
    """Return the mean size. The unseen patient's set has one class, or one more than the largest seen."""
    sizes = _get_set_sizes(tally.sample)
    total_size = tally.sample.build_sum_matrix(sizes) @ tally.weights
    largest = min(sizes.max() + 1, tally.sample.n_classes)
    return unseen.mean(total_size, call_counts(tally).total, least=1, most=largest)


@proportion("single_set_rate", "One diagnosis", "differentials of one class / all $cases", needs="lists")
def single_set_rate(tally: Tally) -> tuple[Floats, Floats]:
    """Return the cases whose set has just one class, and all cases."""
    return count_cases_where(tally, _get_set_sizes(tally.sample) == 1)


@memoize
def _count_in_top_k(tally: Tally) -> Floats:
    """Return each class's cases that the top k cover. At a mean size of 2.4, the third choice counts 0.4."""
    sample = tally.sample
    credit = np.clip(_get_set_sizes(sample).mean() + 1 - rank_true_class(sample), 0, 1)
    return build_class_bins(sample) @ (sample.build_sum_matrix(credit).T * tally.weights)


@measure("top_k_coverage", "Top-k of that length", _TOP_K, needs="lists", is_share=True)
def top_k_coverage(tally: Tally, unseen: Unseen) -> Floats:
    """Return the coverage of plain top-k lists that are, on average, as long as the sets."""
    return unseen.mean(_count_in_top_k(tally).sum(axis=0, keepdims=True), call_counts(tally).total)


@measure("top_k_coverage", "Top-k of that length", _TOP_K, is_share=True, **_CLASS_TRAITS)
def class_top_k_coverage(tally: Tally, unseen: Unseen) -> Floats:
    """Return the coverage of those top-k lists in each class."""
    class_totals = call_counts(tally).true
    return proportion_with_extra(_count_in_top_k(tally), class_totals, unseen.in_class, unseen.raises)


@measure(
    "rare_top_k_coverage",
    "Top-k in rare classes",
    f"the same in {_RARE}",
    needs="lists",
    remark=_describe_rarest_third,
    is_share=True,
)
def rare_top_k_coverage(tally: Tally, unseen: Unseen) -> Floats:
    """Return the coverage of those top-k lists in the rare classes together."""
    covered = _sum_rarest_third(tally.sample, _count_in_top_k(tally))
    return unseen.mean(covered, _sum_rarest_third(tally.sample, call_counts(tally).true))


declare_metric(
    "cut_off", "Cut-off", "the least confidence at which a model answers", needs="choice", better=None
)
declare_metric(
    "cut_off",
    "Threshold",
    "the least probability or score that counts as the class",
    scope="class",
    needs="choice",
    better=None,
    bounds=UNBOUNDED,
)
