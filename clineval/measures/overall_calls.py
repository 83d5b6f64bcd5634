"""Measures of calls over all classes."""

import numpy as np

from clineval.core.cases import Floats, Ints
from clineval.measures.class_calls import class_sensitivity, f1, f1_with, share
from clineval.measures.counts import call_counts, rarest_and_commonest, with_rare_patient
from clineval.measures.measure import Outcomes, mean_of, measure, over_classes, proportion
from clineval.measures.sample import Sample, Tally, kept
from clineval.measures.tuning import MACRO_F1_STRENGTH
from clineval.measures.unseen import Unseen
from clineval.results.quotes import quotes

ONE_CLASS = "both sides use one and the same class, so chance agreement is 1"


def right_calls(sample: Sample) -> Outcomes:
    return (sample.calls == sample.truth)[:, None].astype(np.int8)


@proportion(
    "accuracy",
    "Accuracy",
    "correct answers / all cases; a case with no answer counts as wrong",
    outcomes=right_calls,
)
def accuracy(tally: Tally) -> tuple[Floats, Floats]:
    counts = call_counts(tally)
    return counts.correct, counts.total


@kept
def _commonest(sample: Sample) -> int:
    if sample.class_weights is None:
        return rarest_and_commonest(sample)[1]
    return int(np.argmax(sample.class_sizes * sample.class_weights))


@proportion(
    "no_information_rate",
    "No-information rate",
    "the accuracy of always predicting the commonest class",
    better=None,
    remark=lambda sample: f"always {quotes('label', [sample.cases.classes[_commonest(sample)]])}",
    describes_mix=True,
)
def no_information_rate(tally: Tally) -> tuple[Floats, Floats]:
    counts = call_counts(tally)
    return counts.true[[_commonest(tally.sample)]], counts.total


def _of_present(sample: Sample) -> str:
    return mean_of(sample.present)


@measure(
    "balanced_accuracy",
    "Balanced accuracy",
    "mean sensitivity of the classes with at least one case",
    is_share=True,
    remark=_of_present,
    is_macro=True,
    rests_on_class=True,
    of_each_class=class_sensitivity,
    by_guessing=lambda sample: 1 / sample.present.sum(),
)
def balanced_accuracy(tally: Tally, unseen: Unseen) -> Floats:
    counts, sample = call_counts(tally), tally.sample
    extra = unseen.shared(sample.class_patients)
    return over_classes(share(counts.tp, counts.true, extra, unseen.raises), sample.present, counts.true)


def _f1_bias(tally: Tally) -> Floats:
    """Each class's F1, less what its hits would be worth in a larger study.

    In a tiny class a hit stands in its own denominator, where a usual case of a rare class takes its place.
    And the class is here because it came up more often than usual, so its false positives count for more.
    """
    counts, patients = call_counts(tally), tally.sample.class_patients[:, None]
    rarity = np.where(patients > 0, 1 / patients, 0)
    usual_sensitivity = np.nansum(rarity * counts.tp / counts.true, axis=0) / rarity.sum()
    hits = counts.tp - (1 - usual_sensitivity) * counts.true * rarity
    larger = counts.true + np.maximum(hits, 0) + counts.fp * (1 + rarity**2)
    return np.nan_to_num(2 * counts.tp / (counts.true + counts.called) - 2 * counts.tp / larger)


def _weighted_f1_bias(tally: Tally) -> Floats:
    return _products(_f1_bias(tally), call_counts(tally).true) / call_counts(tally).total


@measure(
    "macro_f1",
    "Macro F1",
    "mean F1 of the classes with at least one case",
    remark=_of_present,
    is_macro=True,
    rests_on_class=True,
    of_each_class=f1,
    runs_high_by=_f1_bias,
)
def macro_f1(tally: Tally, unseen: Unseen) -> Floats:
    counts, sample = call_counts(tally), tally.sample
    extra = unseen.shared(sample.class_patients, MACRO_F1_STRENGTH)
    return over_classes(
        f1_with(counts.tp, counts.fn + counts.fp, extra, unseen.raises), sample.present, counts.true
    )


@kept
def _patients_called(sample: Sample) -> Ints:
    """For each class with a case, the patients given that call."""
    answered = sample.calls >= 0
    pairs = np.unique(sample.patient[answered] * sample.n_classes + sample.calls[answered])
    return np.bincount(pairs % sample.n_classes, minlength=sample.n_classes) * sample.present


@measure(
    "macro_ppv",
    "Macro PPV",
    "mean PPV of the classes with at least one case and one prediction",
    is_share=True,
    undefined="no class with a case was ever predicted",
    remark=lambda sample: f"{mean_of(_patients_called(sample) > 0)} out of {sample.present.sum()}",
    is_macro=True,
    rests_on_class=True,
)
def macro_ppv(tally: Tally, unseen: Unseen) -> Floats:
    counts, called = call_counts(tally), _patients_called(tally.sample)
    ppv = share(counts.tp, counts.called, unseen.shared(called), unseen.raises)
    return over_classes(ppv, called > 0, counts.called)


@measure(
    "macro_specificity",
    "Macro specificity",
    "mean specificity of the classes with at least one case",
    is_share=True,
    undefined="all cases are of one class",
    remark=_of_present,
    is_macro=True,
)
def macro_specificity(tally: Tally, unseen: Unseen) -> Floats:
    counts = with_rare_patient(tally, unseen)
    return over_classes(counts.tn / counts.others, tally.sample.present, counts.true)


@measure(
    "weighted_f1", "Weighted F1", "mean F1, each class weighted by its cases", runs_high_by=_weighted_f1_bias
)
def weighted_f1(tally: Tally, unseen: Unseen) -> Floats:
    counts = with_rare_patient(tally, unseen)
    weighted = counts.true * 2 * counts.tp / (counts.true + counts.called)
    return np.nansum(weighted, axis=0, keepdims=True) / counts.total


def _products(first: Floats, second: Floats) -> Floats:
    return np.einsum("kb,kb->b", first, second)[None]


@kept
def _chance(tally: Tally) -> Floats:
    return _products(call_counts(tally).true, call_counts(tally).called)


def _beyond_chance(tally: Tally, unseen: Unseen) -> tuple[Floats, Floats, Floats]:
    """Agreement beyond chance, chance agreement and full agreement, each times the squared total.

    The same as from `with_rare_patient`, without copying the counts: a panel has hundreds of pairs.
    """
    counts, extra = call_counts(tally), unseen.patient
    rarest, commonest = rarest_and_commonest(tally.sample)
    call = rarest if unseen.raises else commonest
    chance = _chance(tally) + extra * (counts.called[rarest] + counts.true[call] + extra * (call == rarest))
    total = counts.total + extra
    return (counts.correct + extra * unseen.raises) * total - chance, chance, total**2


@measure(
    "kappa",
    "Kappa",
    "Cohen's kappa: (accuracy − chance agreement) / (1 − chance agreement)",
    bounds=(-1, 1),
    undefined=ONE_CLASS,
    by_guessing=lambda sample: 0,
)
def kappa(tally: Tally, unseen: Unseen) -> Floats:
    excess, chance, full = _beyond_chance(tally, unseen)
    return excess / (full - chance)


@kept
def _both_vary(sample: Sample) -> bool:
    return bool(np.ptp(sample.truth) and np.ptp(sample.calls))


@measure(
    "mcc",
    "MCC",
    "Matthews correlation between reference and prediction, in Gorodkin's form for many classes",
    bounds=(-1, 1),
    undefined="the reference or the prediction is the same for every case",
)
def mcc(tally: Tally, unseen: Unseen) -> Floats:
    counts = with_rare_patient(tally, unseen)
    no_call = counts.total - counts.called.sum(axis=0)
    truth_spread = counts.total**2 - _products(counts.true, counts.true)
    call_spread = counts.total**2 - _products(counts.called, counts.called) - no_call**2
    correlation = _beyond_chance(tally, unseen)[0] / np.sqrt(truth_spread * call_spread)
    return correlation if _both_vary(tally.sample) else correlation * np.nan


@proportion("answer_rate", "Answer rate", "cases with an answer / all cases", better=None)
def answer_rate(tally: Tally) -> tuple[Floats, Floats]:
    counts = call_counts(tally)
    return counts.called.sum(axis=0, keepdims=True), counts.total


@kept
def _wrong_and_within_family(sample: Sample) -> Floats:
    assert sample.families is not None
    wrong = (sample.calls >= 0) & (sample.calls != sample.truth)
    within = wrong & (sample.families[sample.calls] == sample.families[sample.truth])
    return sample.spread(np.column_stack([within, wrong]).astype(float))


@proportion(
    "errors_within_family",
    "Errors within a family",
    "errors within the true class's family / errors",
    better=None,
    applies=lambda sample: sample.families is not None,
    undefined="no error",
)
def errors_within_family(tally: Tally) -> tuple[Floats, Floats]:
    sums = _wrong_and_within_family(tally.sample) @ tally.weights
    return sums[:1], sums[1:]
