"""Measures of calls for each class against the rest."""

import numpy as np
from scipy.sparse import csc_array

from clineval.core.cases import Floats
from clineval.measures.counts import call_counts
from clineval.measures.measure import Outcomes, measure, proportion
from clineval.measures.sample import Sample, Tally, kept, observed
from clineval.measures.unseen import Unseen

NO_CASE = "no case of this class"
NO_OTHER_CASE = "no case of any other class"
NEVER_CALLED = "never predicted"


def missing_side(sample: Sample, index: int) -> str:
    """Why a class cannot be set against the rest; empty if it can."""
    size = sample.class_sizes[index]
    return NO_CASE if size == 0 else NO_OTHER_CASE if size == len(sample) else ""


def share(successes: Floats, trials: Floats, extra: Floats, succeeds: bool) -> Floats:
    """A proportion with some unseen trials, which all succeed or all fail."""
    return (successes + extra if succeeds else successes) / (trials + extra)


@kept
def _found(sample: Sample) -> Outcomes:
    every = np.arange(sample.n_classes)
    return np.where(sample.truth[:, None] == every, sample.calls[:, None] == every, np.int8(-1))


@kept
def _spared(sample: Sample) -> Outcomes:
    every = np.arange(sample.n_classes)
    return np.where(sample.truth[:, None] != every, sample.calls[:, None] != every, np.int8(-1))


@proportion(
    "prevalence",
    "Prevalence",
    "cases of the class / all cases",
    scope="class",
    better=None,
    describes_mix=True,
)
def prevalence(tally: Tally) -> tuple[Floats, Floats]:
    counts = call_counts(tally)
    return counts.true, counts.total


def class_sensitivity(tally: Tally, unseen: Unseen) -> Floats:
    counts = call_counts(tally)
    return share(counts.tp, counts.true, unseen.in_class, unseen.raises)


@proportion(
    "sensitivity",
    "Sensitivity",
    "TP / (TP + FN)",
    scope="class",
    compute=class_sensitivity,
    outcomes=_found,
    undefined=NO_CASE,
    rests_on_class=True,
)
def sensitivity(tally: Tally) -> tuple[Floats, Floats]:
    counts = call_counts(tally)
    return counts.tp, counts.true


@proportion(
    "specificity",
    "Specificity",
    "TN / (TN + FP)",
    scope="class",
    decimals=3,
    outcomes=_spared,
    undefined=NO_OTHER_CASE,
)
def specificity(tally: Tally) -> tuple[Floats, Floats]:
    counts = call_counts(tally)
    return counts.tn, counts.others


@proportion("ppv", "PPV", "TP / (TP + FP)", scope="class", undefined=NEVER_CALLED)
def ppv(tally: Tally) -> tuple[Floats, Floats]:
    counts = call_counts(tally)
    return counts.tp, counts.called


def _npv(tally: Tally, unseen: Unseen) -> Floats:
    counts = call_counts(tally)
    missed = counts.fn * (1 - unseen.displaced(counts.true)) if unseen.raises else counts.fn
    return unseen.mean(counts.tn, counts.tn + missed)


@proportion(
    "npv", "NPV", "TN / (TN + FN)", scope="class", decimals=3, compute=_npv, undefined="always predicted"
)
def npv(tally: Tally) -> tuple[Floats, Floats]:
    counts = call_counts(tally)
    return counts.tn, counts.tn + counts.fn


def f1_with(tp: Floats, errors: Floats, extra: Floats, succeeds: bool) -> Floats:
    twice_tp = 2 * (tp + extra if succeeds else tp)
    return twice_tp / (twice_tp + (errors if succeeds else errors + extra))


@measure(
    "f1",
    "F1",
    "2 TP / (2 TP + FP + FN)",
    scope="class",
    undefined="no case of this class, and never predicted",
    rests_on_class=True,
)
def f1(tally: Tally, unseen: Unseen) -> Floats:
    counts = call_counts(tally)
    return f1_with(counts.tp, counts.fn + counts.fp, unseen.in_class, unseen.raises)


@measure(
    "lr_positive",
    "LR+",
    "sensitivity / (1 − specificity)",
    scope="class",
    decimals=1,
    bounds=(0, np.inf),
    better=None,
    undefined=lambda sample, index: missing_side(sample, index) or "no false positive",
    rests_on_class=True,
)
def lr_positive(tally: Tally, unseen: Unseen) -> Floats:
    counts = call_counts(tally)
    false = unseen.thinned(counts.fp, call_counts(observed(tally.sample)).fp) if unseen.raises else counts.fp
    return class_sensitivity(tally, unseen) / share(false, counts.others, unseen.other_patient, unseen.lowers)


@measure(
    "lr_negative",
    "LR−",
    "(1 − sensitivity) / specificity",
    scope="class",
    bounds=(0, np.inf),
    better=None,
    undefined=lambda sample, index: missing_side(sample, index) or "no true negative",
    rests_on_class=True,
)
def lr_negative(tally: Tally, unseen: Unseen) -> Floats:
    counts = call_counts(tally)
    missed = share(counts.fn, counts.true, unseen.in_class, unseen.raises)
    return missed / share(counts.tn, counts.others, unseen.other_patient, unseen.lowers)


def rate_in_all(tally: Tally, unseen: Unseen, in_class: Floats, outside: Floats | float = 0.0) -> Floats:
    """Cases of the class, and others, as a share of all cases. Any first axis runs over thresholds."""
    counts = call_counts(tally)
    if unseen.lowers:
        in_class = in_class * (1 - unseen.displaced(counts.true))
    rates = unseen.mean(in_class + outside, counts.total)
    return rates.reshape(-1, rates.shape[-1])


def alerts_for_each_found(found: Floats, false: Floats, seen: Floats, unseen: Unseen) -> Floats:
    if unseen.raises:
        return 1 + (false + unseen.patient) / unseen.thinned(found, seen)
    return 1 + false / (found + unseen.patient)


@proportion(
    "alert_rate",
    "Share flagged",
    "(TP + FP) / all cases",
    scope="class",
    better=None,
    compute=lambda tally, unseen: rate_in_all(tally, unseen, call_counts(tally).tp, call_counts(tally).fp),
)
def call_rate(tally: Tally) -> tuple[Floats, Floats]:
    counts = call_counts(tally)
    return counts.called, counts.total


@kept
def _answered_by_class(sample: Sample) -> csc_array:
    return sample.summing(np.where(sample.calls >= 0, sample.truth, -1), sample.n_classes)


@proportion(
    "answer_rate",
    "Answer rate",
    "cases of the class with an answer / cases of the class",
    scope="class",
    better=None,
    applies=lambda sample: bool((sample.calls < 0).any()),
    undefined=NO_CASE,
    rests_on_class=True,
)
def class_answer_rate(tally: Tally) -> tuple[Floats, Floats]:
    return _answered_by_class(tally.sample) @ tally.weights, call_counts(tally).true


@measure(
    "alerts_per_case_found",
    "Flagged per case found",
    "(TP + FP) / TP",
    scope="class",
    decimals=1,
    bounds=(1, np.inf),
    better=None,
    counts=lambda tally: ppv(tally)[::-1],
    undefined="no case found",
)
def calls_per_case_found(tally: Tally, unseen: Unseen) -> Floats:
    counts = call_counts(tally)
    return alerts_for_each_found(counts.tp, counts.fp, call_counts(observed(tally.sample)).tp, unseen)
