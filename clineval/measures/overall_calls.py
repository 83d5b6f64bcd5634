"""Measures of calls over all classes: accuracy, macro averages, and agreement beyond chance."""

import numpy as np

from clineval.core.cases import Floats, Ints
from clineval.measures.class_calls import compute_sensitivity, f1, f1_with_extra, proportion_with_extra
from clineval.measures.counts import call_counts, count_with_rare_patient, find_rarest_and_commonest
from clineval.measures.measure import Outcomes, describe_macro_average, macro_average, measure, proportion
from clineval.measures.sample import Sample, Tally, memoize
from clineval.measures.tuning import MACRO_F1_STRENGTH
from clineval.measures.unseen import Unseen
from clineval.results.wording import (
    quote_list,
)

ONE_CLASS = "both sides use one and the same class, so chance agreement is 1"


def _dot_over_classes(first: Floats, second: Floats) -> Floats:
    """Return the sum of the products over the classes, as one row of replicates."""
    return np.einsum("kb,kb->b", first, second)[None]


def get_accuracy_outcomes(sample: Sample) -> Outcomes:
    """Return one column, with 1 for each case whose call is right and 0 for the others."""
    return (sample.calls == sample.truth)[:, None].astype(np.int8)


@proportion(
    "accuracy",
    "Accuracy",
    "correct answers / all $cases; $a_case with no answer counts as wrong",
    outcomes=get_accuracy_outcomes,
)
def accuracy(tally: Tally) -> tuple[Floats, Floats]:
    """Return the right calls, and all cases."""
    counts = call_counts(tally)
    return counts.correct, counts.total


@memoize
def _find_commonest_class(sample: Sample) -> int:
    """Return the class with the most cases or, under a target mix, the largest share."""
    if sample.class_weights is not None:
        return int(np.argmax(sample.class_sizes * sample.class_weights))
    _, commonest = find_rarest_and_commonest(sample)
    return commonest


def describe_constant_call(sample: Sample, class_index: int) -> str:
    """Return the remark that names the class which a baseline always predicts."""
    return f"always {quote_list('label', [sample.cases.classes[class_index]])}"


@proportion(
    "no_information_rate",
    "No-information rate",
    "the accuracy of always predicting the largest class",
    better=None,
    remark=lambda sample: describe_constant_call(sample, _find_commonest_class(sample)),
    describes_mix=True,
)
def no_information_rate(tally: Tally) -> tuple[Floats, Floats]:
    """Return the cases of the study's commonest class, and all cases (Kuhn 2008)."""
    counts = call_counts(tally)
    return counts.true[[_find_commonest_class(tally.sample)]], counts.total


def _describe_present_classes(sample: Sample) -> str:
    return describe_macro_average(sample.present)


@measure(
    "balanced_accuracy",
    "Balanced accuracy",
    "mean sensitivity of the classes with at least one $case",
    is_share=True,
    remark=_describe_present_classes,
    is_macro=True,
    rests_on_class=True,
    of_each_class=compute_sensitivity,
    by_guessing=lambda sample: 1 / sample.present.sum(),
)
def balanced_accuracy(tally: Tally, unseen: Unseen) -> Floats:
    """Return the macro average of sensitivity (Brodersen et al. 2010)."""
    counts = call_counts(tally)
    extra = unseen.share_among_classes(tally.sample.class_patients)
    sensitivities = proportion_with_extra(counts.tp, counts.true, extra, unseen.raises)
    return macro_average(sensitivities, tally.sample.present, counts.true)


def _estimate_f1_bias(tally: Tally) -> Floats:
    """Return each class's F1, less what its true positives would be worth in a larger study.

    In a tiny class a true positive stands in its own denominator, so a usual case of a rare class is put in
    its place. And the class is here because it came up more often than usual, so its false positives count
    for more. See "Bias" in docs/intervals.md.
    """
    counts = call_counts(tally)
    patients = tally.sample.class_patients[:, None]
    rarity = np.where(patients > 0, 1 / patients, 0)
    usual_sensitivity = np.nansum(rarity * counts.tp / counts.true, axis=0) / rarity.sum()
    adjusted_tp = counts.tp - (1 - usual_sensitivity) * counts.true * rarity
    adjusted_denominator = counts.true + np.maximum(adjusted_tp, 0) + counts.fp * (1 + rarity**2)
    return np.nan_to_num(2 * counts.tp / (counts.true + counts.called) - 2 * counts.tp / adjusted_denominator)


@measure(
    "macro_f1",
    "Macro F1",
    "mean F1 of the classes with at least one $case",
    remark=_describe_present_classes,
    is_macro=True,
    rests_on_class=True,
    of_each_class=f1,
    bias=_estimate_f1_bias,
)
def macro_f1(tally: Tally, unseen: Unseen) -> Floats:
    """Return the mean of the classes' F1, and not the F1 of their means (Opitz and Burst 2019)."""
    extra = unseen.share_among_classes(tally.sample.class_patients, MACRO_F1_STRENGTH)
    class_f1 = f1_with_extra(tally, extra, unseen.raises)
    return macro_average(class_f1, tally.sample.present, call_counts(tally).true)


@memoize
def _count_patients_by_call(sample: Sample) -> Ints:
    """Return the number of patients who were given each call, or 0 for a class with no case."""
    is_answered = sample.calls >= 0
    patient_call_pairs = np.unique(sample.patient[is_answered] * sample.n_classes + sample.calls[is_answered])
    return np.bincount(patient_call_pairs % sample.n_classes, minlength=sample.n_classes) * sample.present


def _describe_called_classes(sample: Sample) -> str:
    return f"{describe_macro_average(_count_patients_by_call(sample) > 0)} out of {sample.present.sum()}"


@measure(
    "macro_ppv",
    "Macro PPV",
    "mean PPV of the classes with at least one $case and one prediction",
    is_share=True,
    undefined="no class with $a_case was ever predicted",
    remark=_describe_called_classes,
    is_macro=True,
    rests_on_class=True,
)
def macro_ppv(tally: Tally, unseen: Unseen) -> Floats:
    """Return the macro average of PPV (Sokolova and Lapalme 2009)."""
    counts = call_counts(tally)
    patients_by_call = _count_patients_by_call(tally.sample)
    extra = unseen.share_among_classes(patients_by_call)
    class_ppv = proportion_with_extra(counts.tp, counts.called, extra, unseen.raises)
    return macro_average(class_ppv, patients_by_call > 0, counts.called)


@measure(
    "macro_specificity",
    "Macro specificity",
    "mean specificity of the classes with at least one $case",
    is_share=True,
    undefined="all $cases are of one class",
    remark=_describe_present_classes,
    is_macro=True,
)
def macro_specificity(tally: Tally, unseen: Unseen) -> Floats:
    """Return the macro average of specificity, with an unseen patient of the rarest class."""
    counts = count_with_rare_patient(tally, unseen)
    return macro_average(counts.tn / counts.others, tally.sample.present, counts.true)


def _estimate_weighted_f1_bias(tally: Tally) -> Floats:
    counts = call_counts(tally)
    return _dot_over_classes(_estimate_f1_bias(tally), counts.true) / counts.total


@measure(
    "weighted_f1",
    "Weighted F1",
    "mean F1, each class weighted by its $cases",
    bias=_estimate_weighted_f1_bias,
)
def weighted_f1(tally: Tally, unseen: Unseen) -> Floats:
    """Return the mean F1 weighted by prevalence, with an unseen patient of the rarest class."""
    counts = count_with_rare_patient(tally, unseen)
    f1_times_cases = counts.true * 2 * counts.tp / (counts.true + counts.called)
    return np.nansum(f1_times_cases, axis=0, keepdims=True) / counts.total


@memoize
def _count_chance_agreement(tally: Tally) -> Floats:
    counts = call_counts(tally)
    return _dot_over_classes(counts.true, counts.called)


def _count_agreement(tally: Tally, unseen: Unseen) -> tuple[Floats, Floats, Floats]:
    """Return the observed, the chance and the perfect agreement, each times the squared total.

    The unseen patient is that of `count_with_rare_patient`, but the counts are not copied, since a panel has
    hundreds of pairs.
    """
    counts = call_counts(tally)
    extra = unseen.patient
    rarest, commonest = find_rarest_and_commonest(tally.sample)
    call = rarest if unseen.raises else commonest
    new_chance = extra * (counts.called[rarest] + counts.true[call] + extra * (call == rarest))
    correct = counts.correct + extra if unseen.raises else counts.correct
    total = counts.total + extra
    return correct * total, _count_chance_agreement(tally) + new_chance, total**2


@measure(
    "kappa",
    "Kappa",
    "Cohen's kappa: (accuracy − chance agreement) / (1 − chance agreement)",
    bounds=(-1, 1),
    undefined=ONE_CLASS,
    by_guessing=lambda sample: 0,
)
def kappa(tally: Tally, unseen: Unseen) -> Floats:
    """Return (p_o − p_e) / (1 − p_e) between the reference and the calls (Cohen 1960)."""
    observed, chance, perfect = _count_agreement(tally, unseen)
    return (observed - chance) / (perfect - chance)


@memoize
def _has_varying_truth_and_calls(sample: Sample) -> bool:
    return bool(np.ptp(sample.truth) > 0 and np.ptp(sample.calls) > 0)


@measure(
    "mcc",
    "MCC",
    "Matthews correlation between reference and prediction, in Gorodkin's form for many classes",
    bounds=(-1, 1),
    undefined="the reference or the prediction is the same for every $case",
)
def mcc(tally: Tally, unseen: Unseen) -> Floats:
    """Return the correlation of the one-hot truth and calls (Gorodkin 2004). No call is a further class."""
    counts = count_with_rare_patient(tally, unseen)
    no_call = counts.total - counts.called.sum(axis=0)
    truth_variance = counts.total**2 - _dot_over_classes(counts.true, counts.true)
    call_variance = counts.total**2 - _dot_over_classes(counts.called, counts.called) - no_call**2
    observed, chance, _ = _count_agreement(tally, unseen)
    correlation = (observed - chance) / np.sqrt(truth_variance * call_variance)
    return correlation if _has_varying_truth_and_calls(tally.sample) else np.full_like(correlation, np.nan)


@proportion("answer_rate", "Answer rate", "$cases with an answer / all $cases", better=None)
def answer_rate(tally: Tally) -> tuple[Floats, Floats]:
    """Return the cases with a call, and all cases."""
    counts = call_counts(tally)
    return counts.called.sum(axis=0, keepdims=True), counts.total


@memoize
def _build_family_error_matrix(sample: Sample) -> Floats:
    assert sample.families is not None
    is_error = (sample.calls >= 0) & (sample.calls != sample.truth)
    is_within_family = is_error & (sample.families[sample.calls] == sample.families[sample.truth])
    return sample.build_sum_matrix(np.column_stack([is_within_family, is_error]).astype(float))


@proportion(
    "errors_within_family",
    "Errors within a family",
    "errors within the true class's family / errors",
    better=None,
    applies=lambda sample: sample.families is not None,
    undefined="no error",
)
def errors_within_family(tally: Tally) -> tuple[Floats, Floats]:
    """Return the wrong calls that name the right family, and all wrong calls. No call is not counted."""
    sums = _build_family_error_matrix(tally.sample) @ tally.weights
    return sums[:1], sums[1:]
