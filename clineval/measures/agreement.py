"""Agreement among a sample's rater and its others, with no reference standard.

A case counts once it has two calls. Missing calls are handled as in Gwet, Handbook of Inter-Rater
Reliability (2014): each case contributes the share of its pairs of diagnoses that agree.
"""

from typing import NamedTuple

import numpy as np

from clineval.core.cases import Floats
from clineval.measures.measure import measure
from clineval.measures.sample import Sample, Tally, kept
from clineval.measures.unseen import Unseen

_KAPPA = {"needs": "agreement", "bounds": (-1, 1), "undefined": "the readers use one class only"}


class _Sums(NamedTuple):
    """Classes by replicates."""

    share: Floats  # of a case's calls that name the class
    agreeing: Floats  # share of a case's ordered pairs in which both name the class
    calls: Floats
    coinciding: Floats  # Krippendorff's count of calls that another call of the case matches


@kept
def _votes(sample: Sample) -> Floats:
    votes = np.zeros((len(sample), sample.n_classes))
    for rater in (sample.rater, *sample.others):
        calls = rater.calls[sample.rows]
        votes[calls >= 0, calls[calls >= 0]] += 1
    return votes


@kept
def _terms(sample: Sample) -> Floats:
    votes = _votes(sample)
    readers = votes.sum(axis=1, keepdims=True)
    coinciding = votes * (votes - 1) / (readers - 1)
    return sample.spread(np.hstack([votes / readers, coinciding / readers, votes, coinciding]))


@kept
def _sums(tally: Tally) -> _Sums:
    return _Sums(*np.split(_terms(tally.sample) @ tally.weights, 4))


def _total(values: Floats) -> Floats:
    return values.sum(axis=0, keepdims=True)


def _observed_and_shares(
    agreeing: Floats, used: Floats, extra: Floats, unseen: Unseen
) -> tuple[Floats, Floats]:
    """On the unseen patient the readers all agree, or all differ, in classes that are otherwise rare."""
    weight = _total(used) + extra
    return (_total(agreeing) + extra * unseen.raises) / weight, used / (
        weight if unseen.raises else _total(used)
    )


@measure(
    "percent_agreement",
    "Observed agreement",
    "share of pairs of diagnoses that agree",
    needs="agreement",
    is_share=True,
)
def percent_agreement(tally: Tally, unseen: Unseen) -> Floats:
    sums = _sums(tally)
    return unseen.mean(_total(sums.agreeing), _total(sums.share))


@measure(
    "fleiss_kappa", "Fleiss' kappa", "agreement beyond that of readers who guess by the pooled mix", **_KAPPA
)
def fleiss_kappa(tally: Tally, unseen: Unseen) -> Floats:
    sums = _sums(tally)
    agreement, shares = _observed_and_shares(sums.agreeing, sums.share, unseen.patient, unseen)
    chance = _total(shares**2)
    return (agreement - chance) / (1 - chance)


@measure(
    "krippendorff_alpha", "Krippendorff's alpha", "1 − observed / expected disagreement, nominal", **_KAPPA
)
def krippendorff_alpha(tally: Tally, unseen: Unseen) -> Floats:
    sums, n_calls = _sums(tally), _votes(tally.sample).sum()
    extra = unseen.patient * n_calls / len(tally.sample)
    agreement, shares = _observed_and_shares(sums.coinciding, sums.calls, extra, unseen)
    return 1 - (1 - agreement) / (1 - _total(shares**2)) * (n_calls - 1) / n_calls


def _classes_used(sample: Sample) -> int:
    return int(_votes(sample).any(axis=0).sum())


def _unused_choices(sample: Sample) -> str:
    if not sample.classes_declared or (used := _classes_used(sample)) == sample.n_classes:
        return ""
    return f"among {sample.n_classes} declared classes, of which the readers used {used}"


@measure(
    "gwet_ac1",
    "Gwet's AC1",
    "agreement beyond chance, with chance small when one class dominates",
    remark=_unused_choices,
    **_KAPPA,
)
def gwet_ac1(tally: Tally, unseen: Unseen) -> Floats:
    """Chance depends on how many classes a reader could choose: those declared or, failing that, used."""
    sums, sample = _sums(tally), tally.sample
    shares = sums.share / _total(sums.share)
    choices = sample.n_classes if sample.classes_declared else _classes_used(sample)
    chance = _total(shares * (1 - shares)) / max(choices - 1, 1)
    return (percent_agreement(tally, unseen) - chance) / (1 - chance)


def _class_disagreement(tally: Tally, unseen: Unseen) -> tuple[Floats, Floats]:
    """On the unseen patient all readers name the class, or half of them do and no two agree on it."""
    sums = _sums(tally)
    named = sums.share + unseen.patient * (1 if unseen.raises else 0.5)
    return named - sums.agreeing - unseen.patient * unseen.raises, named


_OF_CLASS = {"scope": "class", "undefined": "no reader named this class, or none named another"}


@measure("fleiss_kappa", "Fleiss' kappa", "Fleiss' kappa of the class against the rest", **_KAPPA | _OF_CLASS)
def class_fleiss_kappa(tally: Tally, unseen: Unseen) -> Floats:
    disagreeing, named = _class_disagreement(tally, unseen)
    return 1 - disagreeing / (named * (1 - named / (_total(_sums(tally).share) + unseen.patient)))


@measure(
    "specific_agreement",
    "Specific agreement",
    "chance that another reader names the class when one has",
    is_share=True,
    needs="agreement",
    **_OF_CLASS,
)
def specific_agreement(tally: Tally, unseen: Unseen) -> Floats:
    disagreeing, named = _class_disagreement(tally, unseen)
    return 1 - disagreeing / named
