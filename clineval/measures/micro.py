"""The micro AUROC: one ranking of every pair of a case and a class.

A replicate takes the weighted mean of the placements that the cases have in the study, as DeLong's variance
does. With all cases on either side that differs little from ranking them again, which would be slow.
"""

import numpy as np

from clineval.core.cases import Floats
from clineval.measures.discrimination import is_one_ranking, with_unseen_rank
from clineval.measures.measure import measure
from clineval.measures.sample import Sample, Tally, kept
from clineval.measures.unseen import Unseen


@kept
def _placements(sample: Sample) -> Floats:
    """For each case: how far its true class's score and its others are misplaced, and their number."""
    held, weights = sample.probabilities, sample.case_weights
    scores = held.ranking_scores[:, held.outputs]
    is_own = sample.truth[:, None] == np.flatnonzero(held.outputs)
    levels = np.unique(scores[is_own])
    # Even places lie between the levels, and odd places at them.
    place = np.searchsorted(levels, scores)
    place = 2 * place + (scores == np.append(levels, np.nan)[place])
    own, others = (
        np.bincount(place.ravel(), (weights[:, None] * side).ravel(), 2 * len(levels) + 1)
        for side in (is_own, ~is_own)
    )
    own_below = (np.cumsum(own) - own / 2) / own.sum()
    others_above = (np.cumsum(others[::-1])[::-1] - others / 2) / others.sum()
    columns = (others_above[place] * is_own, is_own, own_below[place] * ~is_own, ~is_own)
    return np.column_stack([each.sum(axis=1) for each in columns])


@kept
def _terms(sample: Sample) -> Floats:
    return sample.spread(_placements(sample))


@kept
def _area_and_cases(tally: Tally) -> tuple[Floats, Floats]:
    own_misplaced, own, others_misplaced, others = tally.bulk_sums(_terms(tally.sample))[:, None]
    misplaced, cases = tally.sample.case_weights @ _placements(tally.sample)[:, :2]
    return 1 - (own_misplaced / own + others_misplaced / others - misplaced / cases), own


@measure(
    "micro_auroc",
    "Micro AUROC",
    "AUROC of all the one-vs-rest problems pooled, in which the common classes weigh most",
    needs="scores",
    # One raw score for two classes has no scale on which both could be pooled.
    applies=lambda sample: not (sample.probabilities.are_scores and is_one_ranking(sample)),
    undefined="the model gives no probability for any class with a case, or for no other",
)
def micro_auroc(tally: Tally, unseen: Unseen) -> Floats:
    return with_unseen_rank(*_area_and_cases(tally), unseen.patient, unseen)
