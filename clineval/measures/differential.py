"""Whether the truth is among a rater's first few choices."""

import numpy as np

from clineval.core.cases import Floats, Ints
from clineval.measures.counts import call_counts
from clineval.measures.measure import Outcomes, proportion
from clineval.measures.sample import Sample, Tally, kept

NOT_LISTED = np.iinfo(np.int64).max
DEPTHS = (2, 3, 5)


@kept
def place_of_truth(sample: Sample) -> Ints:
    """1 if the call is right. Among equal probabilities the true class comes last."""
    if sample.rater.ranked is not None:
        listed = sample.rater.ranked[sample.rows] == sample.truth[:, None]
        return np.where(listed.any(axis=1), listed.argmax(axis=1) + 1, NOT_LISTED)
    values, outputs = sample.probabilities.ranking_scores, sample.probabilities.outputs
    every = np.arange(len(sample))
    ahead = (values >= values[every, sample.truth][:, None]) & outputs
    answered = sample.calls >= 0
    ahead[every[answered], sample.calls[answered]] = True
    place = np.where(outputs[sample.truth], ahead.sum(axis=1), NOT_LISTED)
    return np.where(sample.calls == sample.truth, 1, place)


@kept
def _listed_within(tally: Tally) -> Floats:
    """Depths by replicates."""
    within = place_of_truth(tally.sample)[:, None] <= np.array(DEPTHS)
    return tally.sample.spread(within.astype(float)) @ tally.weights


def _ranks_to(sample: Sample, depth: int) -> bool:
    if sample.rater.ranked is not None:
        return depth <= sample.rater.ranked.shape[1] and depth < sample.n_classes
    return bool(depth < sample.probabilities.outputs.sum())


def _declare(depth: int) -> None:
    def listed(sample: Sample) -> Outcomes:
        return (place_of_truth(sample) <= depth)[:, None].astype(np.int8)

    @proportion(
        f"top{depth}_accuracy",
        f"Top-{depth} accuracy",
        f"truth among the first {depth} choices / all cases; a model's ranking counts even if it abstained",
        needs="ranking",
        outcomes=listed,
        applies=lambda sample: _ranks_to(sample, depth),
    )
    def counts(tally: Tally) -> tuple[Floats, Floats]:
        return _listed_within(tally)[[DEPTHS.index(depth)]], call_counts(tally).total


for _depth in DEPTHS:
    _declare(_depth)
