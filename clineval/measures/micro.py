"""The micro AUROC: one ranking of every pair of a case and a class."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from clineval.inputs.cases import Floats
from clineval.measures.counts import call_counts
from clineval.measures.discrimination import with_unseen_rank
from clineval.measures.measure import measure
from clineval.measures.sample import Sample, Tally, kept, running_sum
from clineval.measures.unseen import Unseen


class _Levels(NamedTuple):
    """The levels are the distinct scores that cases have for their true class, highest first."""

    own: csc_array
    reaching: csc_array  # scores for other classes, at the level or between it and the one above
    tied: csc_array  # those exactly at the level


@kept
def _levels(sample: Sample) -> _Levels:
    held = sample.probabilities
    descending = -held.for_ranking[:, held.outputs]
    is_own = sample.truth[:, None] == np.flatnonzero(held.outputs)
    levels = np.unique(descending[is_own])
    level = np.searchsorted(levels, descending).astype(np.int32)
    reaching = np.where(is_own | (level == len(levels)), -1, level)
    tied = np.where(descending == np.append(levels, np.nan)[level], reaching, -1)
    own = np.where(is_own, level, -1).max(axis=1)
    return _Levels(*(sample.summing(bins, max(len(levels), 1)) for bins in (own, reaching, tied)))


@kept
def _area_and_weight(tally: Tally) -> tuple[Floats, Floats]:
    levels, outputs, counts = _levels(tally.sample), tally.sample.probabilities.outputs, call_counts(tally)
    above = running_sum(levels.reaching @ tally.bulk_weights)
    if levels.tied.nnz:
        above -= levels.tied @ tally.bulk_weights / 2
    misordered = np.einsum("lb,lb->b", levels.own @ tally.bulk_weights, above)
    right = counts.true[outputs].sum(axis=0, keepdims=True)
    return 1 - misordered / (right * (counts.total * outputs.sum() - right)), right


@measure(
    "micro_auroc",
    "Micro AUROC",
    "AUROC of all the one-vs-rest problems pooled, which the common classes dominate",
    needs="scores",
    undefined="the model gives no probability for any class with a case, or for no other",
)
def micro_auroc(tally: Tally, unseen: Unseen) -> Floats:
    return with_unseen_rank(*_area_and_weight(tally), unseen.patient, unseen)
