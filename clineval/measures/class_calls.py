"""Measures of calls for each class against the rest."""

import numpy as np

from clineval.core.cases import Floats
from clineval.measures.bins import NO_BIN, Bins
from clineval.measures.counts import call_counts, get_observed_counts
from clineval.measures.measure import NOT_A_TRIAL, Outcomes, measure, proportion
from clineval.measures.sample import Sample, Tally, memoize
from clineval.measures.unseen import Unseen

NO_CASE = "no $case of this class"
NO_OTHER_CASE = "no $case of any other class"


def explain_missing_side(sample: Sample, class_index: int) -> str:
    """Return why a class cannot be set against the rest, or "" if it can."""
    size = sample.class_sizes[class_index]
    if size == 0:
        return NO_CASE
    return NO_OTHER_CASE if size == len(sample) else ""


def proportion_with_extra(successes: Floats, trials: Floats, extra: Floats, succeeds: bool) -> Floats:
    """Return a proportion with `extra` unseen trials, which all succeed or all fail."""
    if succeeds:
        successes = successes + extra
    return successes / (trials + extra)


@proportion(
    "prevalence",
    "Prevalence",
    "$cases of the class / all $cases",
    scope="class",
    better=None,
    describes_mix=True,
)
def prevalence(tally: Tally) -> tuple[Floats, Floats]:
    """Return the cases of each class, and all cases."""
    counts = call_counts(tally)
    return counts.true, counts.total


@memoize
def _get_sensitivity_outcomes(sample: Sample) -> Outcomes:
    classes = np.arange(sample.n_classes)
    return np.where(sample.truth[:, None] == classes, sample.calls[:, None] == classes, NOT_A_TRIAL)


def compute_sensitivity(tally: Tally, unseen: Unseen) -> Floats:
    """Return each class's sensitivity, with an unseen patient of that class who is found or missed."""
    counts = call_counts(tally)
    return proportion_with_extra(counts.tp, counts.true, unseen.in_class, unseen.raises)


@proportion(
    "sensitivity",
    "Sensitivity",
    "TP / (TP + FN)",
    scope="class",
    compute=compute_sensitivity,
    outcomes=_get_sensitivity_outcomes,
    undefined=NO_CASE,
    rests_on_class=True,
)
def sensitivity(tally: Tally) -> tuple[Floats, Floats]:
    """Return TP and TP + FN (Altman and Bland 1994)."""
    counts = call_counts(tally)
    return counts.tp, counts.true


@memoize
def _get_specificity_outcomes(sample: Sample) -> Outcomes:
    classes = np.arange(sample.n_classes)
    return np.where(sample.truth[:, None] != classes, sample.calls[:, None] != classes, NOT_A_TRIAL)


@proportion(
    "specificity",
    "Specificity",
    "TN / (TN + FP)",
    scope="class",
    decimals=3,
    outcomes=_get_specificity_outcomes,
    undefined=NO_OTHER_CASE,
)
def specificity(tally: Tally) -> tuple[Floats, Floats]:
    """Return TN and TN + FP (Altman and Bland 1994)."""
    counts = call_counts(tally)
    return counts.tn, counts.others


@proportion("ppv", "PPV", "TP / (TP + FP)", scope="class", undefined="never predicted")
def ppv(tally: Tally) -> tuple[Floats, Floats]:
    """Return TP and TP + FP (Altman and Bland 1994)."""
    counts = call_counts(tally)
    return counts.tp, counts.called


def _compute_npv(tally: Tally, unseen: Unseen) -> Floats:
    """Return each class's NPV. Under a fixed mix, the favourable patient also displaces missed cases."""
    counts = call_counts(tally)
    missed = counts.fn
    if unseen.raises:
        missed = missed * (1 - unseen.get_displaced_share(counts.true))
    return unseen.mean(counts.tn, counts.tn + missed)


@proportion(
    "npv",
    "NPV",
    "TN / (TN + FN)",
    scope="class",
    decimals=3,
    compute=_compute_npv,
    undefined="always predicted",
)
def npv(tally: Tally) -> tuple[Floats, Floats]:
    """Return TN and TN + FN (Altman and Bland 1994)."""
    counts = call_counts(tally)
    return counts.tn, counts.tn + counts.fn


def f1_with_extra(tally: Tally, extra: Floats, succeeds: bool) -> Floats:
    """Return each class's F1 with `extra` unseen cases, which are all true positives or all errors."""
    counts = call_counts(tally)
    tp, errors = counts.tp, counts.fn + counts.fp
    if succeeds:
        tp = tp + extra
    else:
        errors = errors + extra
    return 2 * tp / (2 * tp + errors)


@measure(
    "f1",
    "F1",
    "2 TP / (2 TP + FP + FN)",
    scope="class",
    undefined="no $case of this class, and never predicted",
    rests_on_class=True,
)
def f1(tally: Tally, unseen: Unseen) -> Floats:
    """Return the harmonic mean of each class's sensitivity and PPV (van Rijsbergen 1979)."""
    return f1_with_extra(tally, unseen.in_class, unseen.raises)


@measure(
    "lr_positive",
    "LR+",
    "sensitivity / (1 − specificity)",
    scope="class",
    decimals=1,
    bounds=(0, np.inf),
    better=None,
    undefined=lambda sample, index: explain_missing_side(sample, index) or "no false positive",
    rests_on_class=True,
)
def lr_positive(tally: Tally, unseen: Unseen) -> Floats:
    """Return each class's positive likelihood ratio (Deeks and Altman 2004)."""
    counts = call_counts(tally)
    fp = counts.fp
    if unseen.raises:
        fp = unseen.remove_half_patient(fp, get_observed_counts(tally.sample).fp)
    false_positive_rate = proportion_with_extra(fp, counts.others, unseen.second_patient, unseen.lowers)
    return compute_sensitivity(tally, unseen) / false_positive_rate


@measure(
    "lr_negative",
    "LR−",
    "(1 − sensitivity) / specificity",
    scope="class",
    bounds=(0, np.inf),
    better=None,
    undefined=lambda sample, index: explain_missing_side(sample, index) or "no true negative",
    rests_on_class=True,
)
def lr_negative(tally: Tally, unseen: Unseen) -> Floats:
    """Return each class's negative likelihood ratio (Deeks and Altman 2004)."""
    counts = call_counts(tally)
    false_negative_rate = proportion_with_extra(counts.fn, counts.true, unseen.in_class, unseen.raises)
    true_negative_rate = proportion_with_extra(counts.tn, counts.others, unseen.second_patient, unseen.lowers)
    return false_negative_rate / true_negative_rate


def divide_by_all_cases(
    tally: Tally, unseen: Unseen, in_class: Floats, outside_class: Floats | float = 0.0
) -> Floats:
    """Return `(in_class + outside_class) / all cases`, with an unseen patient, as rows by replicates.

    The two counts are classes by replicates, and may have a first axis of thresholds.
    """
    counts = call_counts(tally)
    if unseen.lowers:
        in_class = in_class * (1 - unseen.get_displaced_share(counts.true))
    rates = unseen.mean(in_class + outside_class, counts.total)
    return rates.reshape(-1, rates.shape[-1])


def _compute_call_rate(tally: Tally, unseen: Unseen) -> Floats:
    counts = call_counts(tally)
    return divide_by_all_cases(tally, unseen, counts.tp, counts.fp)


@proportion(
    "alert_rate",
    "Share flagged",
    "(TP + FP) / all $cases",
    scope="class",
    better=None,
    compute=_compute_call_rate,
)
def call_rate(tally: Tally) -> tuple[Floats, Floats]:
    """Return the cases predicted to be of each class, and all cases."""
    counts = call_counts(tally)
    return counts.called, counts.total


@memoize
def _build_answered_bins(sample: Sample) -> Bins:
    return sample.build_bins(np.where(sample.calls >= 0, sample.truth, NO_BIN), sample.n_classes)


@proportion(
    "answer_rate",
    "Answer rate",
    "$cases of the class with an answer / $cases of the class",
    scope="class",
    better=None,
    applies=lambda sample: bool((sample.calls < 0).any()),
    undefined=NO_CASE,
    rests_on_class=True,
)
def class_answer_rate(tally: Tally) -> tuple[Floats, Floats]:
    """Return the answered cases of each true class, and all of its cases."""
    return _build_answered_bins(tally.sample) @ tally.weights, call_counts(tally).true


def compute_alerts_per_case_found(tp: Floats, fp: Floats, observed_tp: Floats, unseen: Unseen) -> Floats:
    """Return (TP + FP) / TP, where the unseen patient is a false positive or a true one."""
    if unseen.raises:
        return 1 + (fp + unseen.patient) / unseen.remove_half_patient(tp, observed_tp)
    return 1 + fp / (tp + unseen.patient)


@measure(
    "alerts_per_case_found",
    "Flagged per $case found",
    "(TP + FP) / TP",
    scope="class",
    decimals=1,
    bounds=(1, np.inf),
    better=None,
    counts=lambda tally: (call_counts(tally).called, call_counts(tally).tp),
    undefined="no $case found",
)
def calls_per_case_found(tally: Tally, unseen: Unseen) -> Floats:
    """Return the reciprocal of each class's PPV."""
    counts = call_counts(tally)
    return compute_alerts_per_case_found(counts.tp, counts.fp, get_observed_counts(tally.sample).tp, unseen)
