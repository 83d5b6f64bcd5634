"""Cohen's kappa with delta-method limits. A large panel has hundreds of pairs, too many to resample."""

import numpy as np
from scipy.special import ndtri

from clineval.measures.measure import Fitted
from clineval.measures.sample import Sample
from clineval.measures.tuning import PLENTY_FOR_KAPPA
from clineval.results.methods import Method


def has_plenty(sample: Sample) -> bool:
    """Whether many patients show disagreement, and many show agreement outside the commonest class."""
    agree = sample.calls == sample.truth
    kinds = (~agree, agree & (sample.truth != sample.class_sizes.argmax()))
    return all(np.count_nonzero(np.bincount(sample.patient[kind])) >= PLENTY_FOR_KAPPA for kind in kinds)


def large_sample_kappa(sample: Sample, level: float) -> list[Fitted]:
    """The variance of Fleiss, Cohen and Everitt (1969), with each patient's cases summed first."""
    first, second = (
        np.bincount(codes, minlength=sample.n_classes) / len(sample) for codes in (sample.truth, sample.calls)
    )
    agree, chance = sample.calls == sample.truth, first @ second
    kappa = (agree.mean() - chance) / (1 - chance)
    influence = (agree - (1 - kappa) * (second[sample.truth] + first[sample.calls])) / (1 - chance)
    by_patient = np.bincount(sample.patient, influence - influence.mean()) / len(sample)
    reach = ndtri(0.5 + level / 2) * np.sqrt(by_patient @ by_patient)
    return [Fitted(kappa, kappa - reach, kappa + reach, Method.DELTA)]
