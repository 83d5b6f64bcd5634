"""How much of a gap in accuracy between two cohorts comes from their class mixes alone."""

import numpy as np
from scipy.sparse import csc_array

from clineval.core.cases import Floats
from clineval.measures.counts import call_counts
from clineval.measures.measure import measure
from clineval.measures.sample import Sample, Tally, kept, observed
from clineval.measures.unseen import Unseen


@kept
def _classes_of_target(sample: Sample) -> csc_array:
    assert sample.target_rows is not None
    target = Sample(sample.cases, sample.rater, sample.target_rows)
    return target.summing(target.truth, target.n_classes)


@kept
def _shift(tally: Tally) -> Floats:
    """Classes by replicates: the share in the target cohort less the share here. Both were sampled."""
    counts, target = call_counts(tally), _classes_of_target(tally.sample) @ tally.weights
    return target / target.sum(axis=0) - counts.true / counts.total


@measure(
    "mix_effect",
    "Effect of the class mix",
    "accuracy under the class mix of the target cohort − accuracy under the cohort's own",
    needs="two cohorts",
    is_share=True,
    bounds=(-1, 1),
    better=None,
)
def mix_effect(tally: Tally, unseen: Unseen) -> Floats:
    counts, sample = call_counts(tally), tally.sample
    extra = unseen.shared(sample.class_patients)
    is_found = (_shift(observed(sample)) > 0) == unseen.raises
    sensitivity = (counts.tp + extra * is_found) / (counts.true + extra)
    return np.sum((_shift(tally) * sensitivity)[sample.present], axis=0, keepdims=True)
