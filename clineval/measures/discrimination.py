"""How well each class's probability, or raw score, ranks its cases above the rest.

A class's distinct scores among its own cases are its levels, highest first. The other cases between two
levels collapse into one sum, so all rankings under all replicates are one sparse product.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from clineval.core.cases import Flags, Floats
from clineval.measures.class_calls import missing_side
from clineval.measures.counts import call_counts
from clineval.measures.measure import mean_of, measure, over_classes
from clineval.measures.sample import Sample, Tally, kept, running_sum
from clineval.measures.tuning import AT_RANDOM_RANK, MACRO_AUROC_STRENGTH
from clineval.measures.unseen import Unseen, any_patient_size

MEAN_AUROCS = ("macro_auroc", "hand_till_auroc")
NOT_OUTPUT = "the model gives no probability for this class"
# Makes the PPV of nobody one half, and adds nothing otherwise.
TRACE = 1e-20


def unrankable(sample: Sample, index: int) -> str:
    return missing_side(sample, index) if sample.probabilities.outputs[index] else NOT_OUTPUT


@kept
def ranked_classes(sample: Sample) -> Flags:
    return sample.present & sample.probabilities.outputs & (sample.class_sizes < len(sample))


@kept
def is_one_ranking(sample: Sample) -> bool:
    """Whether there are two classes, and the scores of one are only those of the other turned round."""
    held = sample.probabilities
    if held.outputs.sum() != 2 or (sample.present != held.outputs).any():
        return False
    return held.exclusive or not held.values.sum(axis=1).any()


class _Levels(NamedTuple):
    of_class: dict[int, slice]
    one_patient: NDArray[np.float32]  # as a share of the class's patients at each level
    own: csc_array  # the class's cases at each level
    reaching: csc_array  # other cases at the level, or between it and the one above
    tied: csc_array  # other cases exactly at the level


@kept
def _levels(sample: Sample) -> _Levels:
    values = sample.probabilities.ranking_scores
    own = np.full(len(sample), -1)
    reaching = np.full(values.shape, -1, dtype=np.int32, order="F")
    is_tied = np.zeros(values.shape, dtype=bool, order="F")
    of_class, start = {}, 0
    for index in np.flatnonzero(ranked_classes(sample)):
        in_class, descending = sample.truth == index, -values[:, index]
        levels = np.unique(descending[in_class])
        level = np.searchsorted(levels, descending)
        own[in_class] = start + level[in_class]
        reaching[:, index] = np.where(in_class | (level == len(levels)), -1, start + level)
        is_tied[:, index] = descending == levels.take(level, mode="clip")
        of_class[int(index)] = slice(start, start + len(levels))
        start += len(levels)
    is_tied &= reaching >= 0
    tied = np.where(is_tied, reaching, -1) if is_tied.any() else np.full_like(own, -1)
    bins: list[NDArray[Any]] = [own, reaching, tied]
    pairs = np.unique((own * sample.n_patients + sample.patient)[own >= 0])
    one_patient = (1 / np.bincount(pairs // sample.n_patients))[:, None].astype(np.float32)
    return _Levels(of_class, one_patient, *(sample.summing(each, start) for each in bins))


@dataclass(frozen=True, eq=False)
class Ranking:
    """One class's levels by replicates."""

    own: Floats
    own_so_far: Floats
    others_so_far: Floats
    tied: Floats | None


@kept
def rankings(tally: Tally) -> dict[int, Ranking]:
    levels = _levels(tally.sample)
    own, reaching = levels.own @ tally.bulk_weights, levels.reaching @ tally.bulk_weights
    tied = levels.tied @ tally.bulk_weights if levels.tied.nnz else None
    return {
        index: Ranking(
            own[span],
            running_sum(own[span].copy()),
            running_sum(reaching[span]),
            None if tied is None else tied[span],
        )
        for index, span in levels.of_class.items()
    }


def _dot(first: Floats, second: Floats) -> Floats:
    return np.einsum("lb,lb->b", first, second)


def _by_class(tally: Tally) -> Floats:
    return np.full((tally.sample.n_classes, tally.weights.shape[1]), np.nan)


@kept
def _plain_auroc(tally: Tally) -> Floats:
    misordered, counts = _by_class(tally), call_counts(tally)
    for index, ranking in rankings(tally).items():
        misordered[index] = _dot(ranking.own, ranking.others_so_far)
        if ranking.tied is not None:
            misordered[index] -= _dot(ranking.own, ranking.tied) / 2
    return 1 - misordered / (counts.true * counts.others)


def with_unseen_rank(area: Floats, weight: Floats, extra: Floats, unseen: Unseen) -> Floats:
    """The favourable patient outranks everyone; the unfavourable one stands at a random rank."""
    if not (unseen.raises or unseen.lowers):
        return area
    if unseen.raises:
        return (area * weight + extra) / (weight + extra)
    uniform = np.exp(-unseen.gamma((1.0,) * len(area), 3))
    return (area * weight + extra * uniform) / (weight + extra)


def _auroc_with(tally: Tally, unseen: Unseen, extra: Floats) -> Floats:
    counts = call_counts(tally)
    return with_unseen_rank(_plain_auroc(tally), np.minimum(counts.true, counts.others), extra, unseen)


@kept
def _overlapping(sample: Sample) -> list[Flags]:
    """The cases of each class that some other case reaches, and the other cases that reach one of them."""
    values, own = sample.probabilities.ranking_scores, sample.truth[:, None] == np.arange(sample.n_classes)
    lowest, highest = np.where(own, values, np.inf).min(axis=0), np.where(own, -np.inf, values).max(axis=0)
    return [own & (values <= highest), ~own & (values >= lowest)]


@measure(
    "auroc",
    "AUROC",
    "chance that a case of the class has a higher probability than another case; ties count half",
    decimals=3,
    scope="class",
    needs="scores",
    undefined=unrankable,
    rests_on_class=True,
    informative=_overlapping,
)
def auroc(tally: Tally, unseen: Unseen) -> Floats:
    return _auroc_with(tally, unseen, unseen.in_class * (AT_RANDOM_RANK if unseen.lowers else 1))


def _of_ranked(sample: Sample) -> str:
    return f"{mean_of(ranked_classes(sample))} out of {sample.present.sum()}"


_MACRO = {
    "needs": "scores",
    "undefined": "no class has both a probability and cases on either side",
    "remark": _of_ranked,
    "is_macro": True,
    "rests_on_class": True,
}


def _over_ranked(tally: Tally, values: Floats) -> Floats:
    return over_classes(values, ranked_classes(tally.sample), call_counts(tally).true)


def _shared_among_ranked(sample: Sample, unseen: Unseen, strengths: tuple[float, float] = (1, 1)) -> Floats:
    return unseen.shared(sample.class_patients * ranked_classes(sample), strengths)


@measure(
    "macro_auroc",
    "Macro AUROC",
    "mean of the one-vs-rest AUROCs",
    by_guessing=lambda sample: 0.5,
    of_each_class=auroc,
    informative=lambda sample: [each.any(axis=1, keepdims=True) for each in _overlapping(sample)],
    **_MACRO,
)
def macro_auroc(tally: Tally, unseen: Unseen) -> Floats:
    extra = _shared_among_ranked(tally.sample, unseen, MACRO_AUROC_STRENGTH)
    if tally.sample.present.sum() == 2:  # both areas rest on the same rare patients
        extra = unseen.patient
    return _over_ranked(tally, _auroc_with(tally, unseen, extra))


@kept
def _pairwise_auroc(tally: Tally) -> Floats:
    """Each class's AUROC when every other class weighs the same: its mean AUROC against each of them."""
    sample, levels, ranked = tally.sample, _levels(tally.sample), ranked_classes(tally.sample)
    true = call_counts(tally).true
    held = ranked[:, None] & (true > 0)
    scale = np.where(held, 1 / true, 0)
    weights = scale.astype(tally.bulk_weights.dtype)[sample.cases.truth]
    weights *= tally.bulk_weights
    reaching = levels.reaching @ weights
    tied = levels.tied @ weights if levels.tied.nnz else None
    misordered = _by_class(tally)
    for index, ranking in rankings(tally).items():
        span = levels.of_class[index]
        own_from_here = ranking.own_so_far[-1] - ranking.own_so_far
        own_from_here += ranking.own
        misordered[index] = _dot(reaching[span], own_from_here)
        if tied is not None:
            misordered[index] -= _dot(ranking.own, tied[span]) / 2
    return 1 - misordered * scale / (held.sum(axis=0) - 1)


def _pairwise_with(tally: Tally, unseen: Unseen, extra: Floats) -> Floats:
    counts = call_counts(tally)
    return with_unseen_rank(_pairwise_auroc(tally), np.minimum(counts.true, counts.others), extra, unseen)


@measure(
    "hand_till_auroc",
    "Hand–Till AUROC",
    "mean AUROC over all pairs of classes, which does not depend on the class mix",
    of_each_class=lambda tally, unseen: _pairwise_with(tally, unseen, unseen.in_class),
    **_MACRO | {"undefined": "fewer than two classes have both a probability and a case"},
)
def hand_till_auroc(tally: Tally, unseen: Unseen) -> Floats:
    sample = tally.sample
    # An unseen patient stands on both sides of the pairs: as a case of one class, and against the others.
    extra = (
        unseen.patient
        if sample.present.sum() == 2
        else _shared_among_ranked(sample, unseen, MACRO_AUROC_STRENGTH)
    )
    return _over_ranked(tally, _pairwise_with(tally, unseen, extra))


@kept
def _precision_sum(tally: Tally) -> Floats:
    """For each class, the sum of the PPVs at its cases."""
    sums = _by_class(tally)
    for index, ranking in rankings(tally).items():
        flagged = ranking.own_so_far + ranking.others_so_far
        flagged += TRACE
        sums[index] = _dot(ranking.own, np.divide(ranking.own_so_far, flagged, out=flagged))
    return sums


@kept
def _spoiled_sum(tally: Tally) -> Floats:
    """The same with a patient of another class ranked first."""
    sums = _by_class(tally)
    for index, ranking in rankings(tally).items():
        flagged = ranking.own_so_far + ranking.others_so_far
        flagged += float(any_patient_size(tally.sample))
        sums[index] = _dot(ranking.own, np.divide(ranking.own_so_far, flagged, out=flagged))
    return sums


@kept
def _left_out_sum(tally: Tally) -> Floats:
    """The same with each case left out of its own PPV, which it lifts."""
    levels, sums = _levels(tally.sample), _by_class(tally)
    for index, ranking in rankings(tally).items():
        rest = ranking.own_so_far - ranking.own * levels.one_patient[levels.of_class[index]]
        rest += TRACE
        flagged = rest + ranking.others_so_far
        flagged += TRACE
        sums[index] = _dot(ranking.own, np.divide(rest, flagged, out=flagged))
    return sums


def _with_unseen_case(
    tally: Tally, unseen: Unseen, extra: Floats, lowered: Callable[[Tally], Floats]
) -> Floats:
    """The unseen case ranks first, with a PPV of 1, or last, with the prevalence."""
    counts = call_counts(tally)
    total = (
        lowered(tally) + extra * counts.true / counts.total
        if unseen.lowers
        else _precision_sum(tally) + extra
    )
    return total / (counts.true + extra)


@measure(
    "average_precision",
    "Average precision",
    "mean, over the cases of the class, of the PPV at that case's probability; no interpolation",
    scope="class",
    needs="scores",
    undefined=unrankable,
    rests_on_class=True,
)
def average_precision(tally: Tally, unseen: Unseen) -> Floats:
    return _with_unseen_case(tally, unseen, unseen.in_class, _spoiled_sum)


def _lift_by_own_case(tally: Tally) -> Floats:
    return (_precision_sum(tally) - _left_out_sum(tally)) / call_counts(tally).true


@measure(
    "macro_average_precision",
    "Macro average precision",
    "mean of the average precisions",
    of_each_class=average_precision,
    runs_high_by=_lift_by_own_case,
    **_MACRO,
)
def macro_average_precision(tally: Tally, unseen: Unseen) -> Floats:
    """Each rare class's step sum runs high and the mean keeps that bias, so the lower limit takes it out."""
    extra = _shared_among_ranked(tally.sample, unseen)
    return _over_ranked(tally, _with_unseen_case(tally, unseen, extra, _left_out_sum))
