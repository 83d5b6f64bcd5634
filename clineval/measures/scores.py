"""Proper scores, and observed against expected counts."""

from typing import NamedTuple

import numpy as np

from clineval.core.cases import Floats, Ints, find_most_probable
from clineval.measures.class_calls import rate_in_all
from clineval.measures.counts import call_counts, with_rare_patient
from clineval.measures.discrimination import NOT_OUTPUT
from clineval.measures.measure import measure
from clineval.measures.runs import can_be_pooled, mean_by_case
from clineval.measures.sample import Sample, Tally, kept
from clineval.measures.unseen import Unseen
from clineval.results.methods import CLIP

NOT_EXCLUSIVE = "the probabilities of a case do not sum to 1"


@kept
def top_call(sample: Sample) -> Ints:
    """The stated call; the most probable class where there is no call, or no probability for it."""
    if sample.rater.confidence is not None:
        return sample.rater.confidence.top_call[sample.rows]
    held = sample.probabilities
    stated = (sample.calls >= 0) & held.outputs[sample.calls]
    return (
        sample.calls
        if stated.all()
        else np.where(stated, sample.calls, find_most_probable(held.ranking_scores, held.column_order))
    )


@kept
def confidence(sample: Sample) -> Floats:
    if sample.rater.confidence is not None:
        return sample.rater.confidence.values[sample.rows]
    return sample.probabilities.values[np.arange(len(sample)), top_call(sample)]


@kept
def _probability_of_truth(sample: Sample) -> Floats:
    return sample.probabilities.values[np.arange(len(sample)), sample.truth]


def _loss(probabilities: Floats) -> Floats:
    return -np.log(np.maximum(probabilities, CLIP))


class _Sums(NamedTuple):
    expected: Floats
    squared_error: Floats
    loss: Floats


def _squared_errors(run: Sample) -> Floats:
    errors = np.square(run.probabilities.values)
    errors[np.arange(len(run)), run.truth] = (1 - _probability_of_truth(run)) ** 2
    return errors


@kept
def _terms(sample: Sample) -> Floats:
    overall = [_squared_errors(sample).sum(axis=1), _loss(_probability_of_truth(sample))]
    return sample.spread(np.column_stack([sample.probabilities.values, *overall]))


@kept
def _sums(tally: Tally) -> _Sums:
    return _Sums(*np.split(tally.bulk_sums(_terms(tally.sample)), [-2, -1]))


@kept
def _class_error_terms(sample: Sample) -> Floats:
    return sample.spread(mean_by_case(sample, _squared_errors))


@kept
def _class_errors(tally: Tally) -> Floats:
    return tally.bulk_sums(_class_error_terms(tally.sample))


def for_outputs(sample: Sample, values: Floats) -> Floats:
    return np.where(sample.each_run[0].probabilities.outputs[:, None], values, np.nan)


def _squared_error(tally: Tally) -> Floats:
    total = _sums(tally).squared_error
    return total if tally.sample.probabilities.exclusive else total * np.nan


@measure(
    "brier",
    "Brier score",
    "mean over cases of the squared errors of the probabilities, summed over classes (0 to 2)",
    needs="probabilities",
    bounds=(0, 2),
    better="lower",
    undefined=NOT_EXCLUSIVE,
)
def brier(tally: Tally, unseen: Unseen) -> Floats:
    return unseen.mean(_squared_error(tally), call_counts(tally).total, most=2)


@measure(
    "scaled_brier",
    "Scaled Brier score",
    "1 − Brier score / the Brier score of always giving the class mix",
    needs="probabilities",
    bounds=(-np.inf, 1),
    by_guessing=lambda sample: 0,
    undefined=lambda sample, _: (
        "all cases are of one class" if sample.probabilities.exclusive else NOT_EXCLUSIVE
    ),
)
def scaled_brier(tally: Tally, unseen: Unseen) -> Floats:
    counts = with_rare_patient(tally, unseen) if unseen.raises else call_counts(tally)
    reference = (counts.true * counts.others).sum(axis=0) / counts.total
    return 1 - (_squared_error(tally) + 2 * unseen.patient * unseen.lowers) / reference


def _why_no_log_loss(sample: Sample, _: int = 0) -> str:
    if not sample.probabilities.exclusive:
        return NOT_EXCLUSIVE
    impossible = sample.present & ~sample.probabilities.outputs
    return "the model gives no probability for some true classes" if impossible.any() else ""


@kept
def _worst_loss(sample: Sample) -> float:
    """The largest loss seen or, if more, that of a case whose class the model typically rates lowest."""
    lowest = sample.probabilities.values.min(axis=1, where=sample.probabilities.outputs, initial=1)
    return float(max(_loss(_probability_of_truth(sample)).max(), _loss(lowest).mean()))


def _clipped(sample: Sample) -> str:
    count = (_probability_of_truth(sample) < CLIP).sum()
    return (
        f"probability of the true class raised to {CLIP:f} in {count} of {len(sample)} cases" if count else ""
    )


@measure(
    "log_loss",
    "Log loss",
    "mean of −ln(probability of the true class)",
    needs="probabilities",
    bounds=(0, np.inf),
    better="lower",
    undefined=_why_no_log_loss,
    remark=_clipped,
)
def log_loss(tally: Tally, unseen: Unseen) -> Floats:
    loss = unseen.mean(_sums(tally).loss, call_counts(tally).total, most=_worst_loss(tally.sample))
    return loss * np.nan if _why_no_log_loss(tally.sample) else loss


@measure(
    "brier",
    "Brier score",
    "mean squared error of the class's probability",
    scope="class",
    needs="probabilities",
    decimals=3,
    better="lower",
    undefined=NOT_OUTPUT,
    pools_runs=can_be_pooled,
)
def class_brier(tally: Tally, unseen: Unseen) -> Floats:
    return for_outputs(tally.sample, rate_in_all(tally, unseen, _class_errors(tally)))


def _ratio(observed: Floats, expected: Floats, extra: Floats, unseen: Unseen) -> Floats:
    """The unseen patient is an event that was not expected, or an expected one that did not happen."""
    return (observed + extra) / expected if unseen.raises else observed / (expected + extra)


def _class_counts(tally: Tally) -> tuple[Floats, Floats]:
    return call_counts(tally).true, for_outputs(tally.sample, _sums(tally).expected)


@measure(
    "oe_ratio",
    "O:E",
    "cases of the class / sum of its probabilities; under 1 means over-predicted",
    scope="class",
    needs="probabilities",
    bounds=(0, np.inf),
    better=None,
    counts=_class_counts,
    undefined=lambda sample, index: (
        "every probability is 0" if sample.probabilities.outputs[index] else NOT_OUTPUT
    ),
    rests_on_class=True,
)
def oe_ratio(tally: Tally, unseen: Unseen) -> Floats:
    # Under a target mix, a patient of another class may weigh more than one of this class.
    return _ratio(*_class_counts(tally), np.maximum(unseen.in_class, unseen.patient), unseen)


@kept
def _top_call_terms(sample: Sample) -> Floats:
    return sample.spread(np.column_stack([top_call(sample) == sample.truth, confidence(sample)]))


@kept
def _top_call_counts(tally: Tally) -> tuple[Floats, Floats]:
    """The right top calls, and the sum of the top calls' probabilities."""
    sums = _top_call_terms(tally.sample) @ tally.weights
    return sums[:1], sums[1:]


@measure(
    "top_call_oe_ratio",
    "Top-prediction O:E",
    "correct top predictions / sum of their probabilities; under 1 means over-confident",
    needs="top call",
    bounds=(0, np.inf),
    better=None,
    decimals=2,
    counts=_top_call_counts,
    undefined="every probability is 0",
)
def top_call_oe_ratio(tally: Tally, unseen: Unseen) -> Floats:
    return _ratio(*_top_call_counts(tally), unseen.patient, unseen)


@measure(
    "mean_confidence",
    "Mean confidence",
    "mean probability of the top prediction",
    is_share=True,
    needs="top call",
    better=None,
)
def mean_confidence(tally: Tally, unseen: Unseen) -> Floats:
    return unseen.mean(_top_call_counts(tally)[1], call_counts(tally).total)
