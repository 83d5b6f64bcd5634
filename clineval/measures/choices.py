"""Measures under locked choices: differentials of any length, and the cut-offs themselves."""

import numpy as np

from clineval.core.cases import Flags, Floats, rank_alphabetically
from clineval.measures.class_calls import NO_CASE, class_sensitivity, sensitivity, share
from clineval.measures.counts import call_counts, cases_where
from clineval.measures.differential import place_of_truth
from clineval.measures.measure import described, measure, proportion
from clineval.measures.sample import Sample, Tally, kept
from clineval.measures.unseen import Unseen

_TOP_K = "truth among the k most probable classes, where k is the mean length of the differentials"
_RARE = "the third of the classes that have the fewest cases"


@kept
def _lengths(sample: Sample) -> Floats:
    assert sample.rater.flagged is not None
    return sample.rater.flagged[sample.rows].sum(axis=1, dtype=float)


@kept
def _rarest_third(sample: Sample) -> Flags:
    order = np.lexsort((rank_alphabetically(sample.cases.classes), sample.class_sizes))
    present = order[sample.present[order]]
    return np.isin(np.arange(sample.n_classes), present[: max(1, len(present) // 3)])


def _of_rare(sample: Sample) -> str:
    count = int(_rarest_third(sample).sum())
    return "the rarest class" if count == 1 else f"the {count} rarest classes"


@proportion("set_coverage", "Coverage", "differentials that hold the true class / all cases", needs="lists")
def set_coverage(tally: Tally) -> tuple[Floats, Floats]:
    return call_counts(tally).correct, call_counts(tally).total


proportion(
    "set_coverage",
    "Coverage",
    "differentials that hold the class / cases of the class",
    scope="class",
    needs="lists",
    compute=class_sensitivity,
    undefined=NO_CASE,
    rests_on_class=True,
)(sensitivity)


@proportion(
    "rare_set_coverage", "Coverage of rare classes", f"coverage in {_RARE}", needs="lists", remark=_of_rare
)
def rare_set_coverage(tally: Tally) -> tuple[Floats, Floats]:
    counts, rare = call_counts(tally), _rarest_third(tally.sample)
    return counts.tp[rare].sum(axis=0, keepdims=True), counts.true[rare].sum(axis=0, keepdims=True)


@measure(
    "set_size",
    "Mean length",
    "mean number of classes in a differential",
    needs="lists",
    better="lower",
    bounds=(1, np.inf),
    bounds_in=lambda sample: (1, sample.n_classes),
    decimals=2,
)
def set_size(tally: Tally, unseen: Unseen) -> Floats:
    lengths = _lengths(tally.sample)
    longest = min(lengths.max() + 1, tally.sample.n_classes)
    return unseen.mean(tally.sample.spread(lengths) @ tally.weights, call_counts(tally).total, 1, longest)


@proportion("single_set_rate", "One diagnosis", "differentials of one class / all cases", needs="lists")
def single_set_rate(tally: Tally) -> tuple[Floats, Floats]:
    return cases_where(tally, _lengths(tally.sample) == 1)


@kept
def _in_top_k(tally: Tally) -> Floats:
    """Classes by replicates. At a mean length of 2.4, the third choice counts 0.4."""
    sample = tally.sample
    credit = np.clip(_lengths(sample).mean() + 1 - place_of_truth(sample), 0, 1)
    return sample.summing(sample.truth, sample.n_classes) @ (sample.spread(credit).T * tally.weights)


@measure("top_k_coverage", "Top-k of that length", _TOP_K, needs="lists", is_share=True)
def top_k_coverage(tally: Tally, unseen: Unseen) -> Floats:
    return unseen.mean(_in_top_k(tally).sum(axis=0, keepdims=True), call_counts(tally).total)


@measure(
    "top_k_coverage",
    "Top-k of that length",
    _TOP_K,
    is_share=True,
    scope="class",
    needs="lists",
    undefined=NO_CASE,
    rests_on_class=True,
)
def class_top_k_coverage(tally: Tally, unseen: Unseen) -> Floats:
    return share(_in_top_k(tally), call_counts(tally).true, unseen.in_class, unseen.raises)


@measure(
    "rare_top_k_coverage",
    "Top-k in rare classes",
    f"the same in {_RARE}",
    needs="lists",
    remark=_of_rare,
    is_share=True,
)
def rare_top_k_coverage(tally: Tally, unseen: Unseen) -> Floats:
    rare = _rarest_third(tally.sample)
    return unseen.mean(_in_top_k(tally)[rare].sum(axis=0, keepdims=True), rare_set_coverage(tally)[1])


described("cut_off", "Cut-off", "the least confidence at which a model answers", needs="choice", better=None)
described(
    "cut_off",
    "Threshold",
    "the least probability or score that counts as the class",
    scope="class",
    needs="choice",
    better=None,
    bounds=(-np.inf, np.inf),
)
