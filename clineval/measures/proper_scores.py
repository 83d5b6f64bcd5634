"""Measures that sum a term of each case's probabilities: Brier score, log loss, and observed / expected."""

import numpy as np

from clineval.core.cases import Floats, Ints, find_most_probable
from clineval.measures.class_calls import divide_by_all_cases
from clineval.measures.counts import call_counts, count_with_rare_patient
from clineval.measures.discrimination import NOT_OUTPUT
from clineval.measures.measure import measure
from clineval.measures.runs import average_runs_by_case, can_pool_sums
from clineval.measures.sample import Sample, Tally, memoize
from clineval.measures.unseen import NEITHER, Unseen
from clineval.results.metrics import CLIP
from clineval.results.wording import mark_number

NOT_EXCLUSIVE = "the probabilities of $a_case do not sum to 1"
ALL_ZERO = "every probability is 0"
WORST_BRIER = 2


@memoize
def get_top_calls(sample: Sample) -> Ints:
    """Return each case's call, or its most probable class where it has no call with a probability."""
    if sample.rater.confidence is not None:
        return sample.rater.confidence.top_call[sample.rows]
    probabilities = sample.probabilities
    has_call = (sample.calls >= 0) & probabilities.outputs[sample.calls]
    if has_call.all():
        return sample.calls
    likeliest = find_most_probable(probabilities.ranking_scores, probabilities.column_order)
    return np.where(has_call, sample.calls, likeliest)


@memoize
def get_confidence(sample: Sample) -> Floats:
    """Return the probability of each case's top call."""
    if sample.rater.confidence is not None:
        return sample.rater.confidence.values[sample.rows]
    return sample.probabilities.values[np.arange(len(sample)), get_top_calls(sample)]


@memoize
def _get_true_class_probability(sample: Sample) -> Floats:
    return sample.probabilities.values[np.arange(len(sample)), sample.truth]


def _compute_losses(probabilities: Floats) -> Floats:
    return -np.log(np.maximum(probabilities, CLIP))


def _compute_squared_errors(run: Sample) -> Floats:
    errors = run.probabilities.values.T - (np.arange(run.n_classes)[:, None] == run.truth)
    return np.square(errors, out=errors).T


@memoize
def _build_probability_matrix(sample: Sample) -> Floats:
    return sample.build_sum_matrix(sample.probabilities.values)


@memoize
def _sum_probabilities(tally: Tally) -> Floats:
    """Return each class's expected number of cases."""
    return tally.sum_cases(_build_probability_matrix(tally.sample))


@memoize
def _build_error_matrix(sample: Sample) -> Floats:
    return sample.build_sum_matrix(_compute_squared_errors(sample).sum(axis=1))


@memoize
def _build_loss_matrix(sample: Sample) -> Floats:
    return sample.build_sum_matrix(_compute_losses(_get_true_class_probability(sample)))


@memoize
def _sum_losses(tally: Tally) -> Floats:
    return tally.sum_cases(_build_loss_matrix(tally.sample))


def _mask_classes_not_output(sample: Sample, values: Floats) -> Floats:
    return np.where(sample.runs_or_self[0].probabilities.outputs[:, None], values, np.nan)


@memoize
def _sum_squared_errors(tally: Tally) -> Floats:
    """Return the sum over cases and classes, or NaN if the probabilities of a case do not sum to 1."""
    total = tally.sum_cases(_build_error_matrix(tally.sample))
    return total if tally.sample.probabilities.exclusive else np.full_like(total, np.nan)


@measure(
    "brier",
    "Brier score",
    "mean over $cases of the squared errors of the probabilities, summed over classes (0 to 2)",
    needs="probabilities",
    bounds=(0, WORST_BRIER),
    better="lower",
    undefined=NOT_EXCLUSIVE,
)
def brier(tally: Tally, unseen: Unseen) -> Floats:
    """Return the mean over cases of Σ (p_k − y_k)², where y is the one-hot truth (Brier 1950)."""
    return unseen.mean(_sum_squared_errors(tally), call_counts(tally).total, most=WORST_BRIER)


def _explain_no_scaled_brier(sample: Sample, row: int) -> str:
    return "all $cases are of one class" if sample.probabilities.exclusive else NOT_EXCLUSIVE


@measure(
    "scaled_brier",
    "Scaled Brier score",
    "1 − Brier score / the Brier score of always giving the class mix",
    needs="probabilities",
    bounds=(-np.inf, 1),
    by_guessing=lambda sample: 0,
    undefined=_explain_no_scaled_brier,
)
def scaled_brier(tally: Tally, unseen: Unseen) -> Floats:
    """Return the share of the class mix's Brier score that the model removes (Steyerberg et al. 2010)."""
    counts = count_with_rare_patient(tally, unseen) if unseen.raises else call_counts(tally)
    baseline_error = (counts.true * counts.others).sum(axis=0) / counts.total
    squared_error = _sum_squared_errors(tally)
    if unseen.lowers:
        squared_error = squared_error + WORST_BRIER * unseen.patient
    return 1 - squared_error / baseline_error


def _explain_no_log_loss(sample: Sample, row: int = 0) -> str:
    if not sample.probabilities.exclusive:
        return NOT_EXCLUSIVE
    if (sample.present & ~sample.probabilities.outputs).any():
        return "the model gives no probability for some true classes"
    return ""


@memoize
def _find_worst_loss(sample: Sample) -> float:
    """Return the largest loss seen or, if more, the mean loss of each case's least likely class."""
    lowest = sample.probabilities.values.min(axis=1, where=sample.probabilities.outputs, initial=1)
    largest_seen = _compute_losses(_get_true_class_probability(sample)).max()
    return float(max(largest_seen, _compute_losses(lowest).mean()))


def _describe_clipping(sample: Sample) -> str:
    count = (_get_true_class_probability(sample) < CLIP).sum()
    if not count:
        return ""
    least = mark_number(f"{CLIP:f}")
    return f"probability of the true class raised to {least} in {count} of {len(sample)} $cases"


@measure(
    "log_loss",
    "Log loss",
    "mean of −ln(probability of the true class)",
    needs="probabilities",
    bounds=(0, np.inf),
    better="lower",
    undefined=_explain_no_log_loss,
    remark=_describe_clipping,
)
def log_loss(tally: Tally, unseen: Unseen) -> Floats:
    """Return the mean logarithmic score, with probabilities clipped at CLIP (Good 1952)."""
    worst = 0.0 if unseen.side == NEITHER else _find_worst_loss(tally.sample)
    loss = unseen.mean(_sum_losses(tally), call_counts(tally).total, most=worst)
    return np.full_like(loss, np.nan) if _explain_no_log_loss(tally.sample) else loss


@memoize
def _build_class_error_matrix(sample: Sample) -> Floats:
    return sample.build_sum_matrix(average_runs_by_case(sample, _compute_squared_errors))


@memoize
def _sum_class_errors(tally: Tally) -> Floats:
    return tally.sum_cases(_build_class_error_matrix(tally.sample))


@measure(
    "brier",
    "Brier score",
    "mean squared error of the class's probability",
    scope="class",
    needs="probabilities",
    decimals=3,
    better="lower",
    undefined=NOT_OUTPUT,
    can_pool_runs=can_pool_sums,
)
def class_brier(tally: Tally, unseen: Unseen) -> Floats:
    """Return the mean over cases of (p_k − y_k)² for each class k (Brier 1950)."""
    mean_errors = divide_by_all_cases(tally, unseen, _sum_class_errors(tally))
    return _mask_classes_not_output(tally.sample, mean_errors)


def _compute_oe_ratio(observed: Floats, expected: Floats, extra: Floats, unseen: Unseen) -> Floats:
    """Return O:E with `extra` events that were not expected, or expected ones that did not happen."""
    if unseen.raises:
        return (observed + extra) / expected
    return observed / (expected + extra)


def _count_observed_and_expected(tally: Tally) -> tuple[Floats, Floats]:
    return call_counts(tally).true, _mask_classes_not_output(tally.sample, _sum_probabilities(tally))


@measure(
    "oe_ratio",
    "O:E",
    "$cases of the class / sum of its probabilities; under 1 means over-predicted",
    scope="class",
    needs="probabilities",
    bounds=(0, np.inf),
    better=None,
    counts=_count_observed_and_expected,
    undefined=lambda sample, index: ALL_ZERO if sample.probabilities.outputs[index] else NOT_OUTPUT,
    rests_on_class=True,
)
def oe_ratio(tally: Tally, unseen: Unseen) -> Floats:
    """Return each class's observed over expected cases: its mean calibration (Van Calster et al. 2016)."""
    observed, expected = _count_observed_and_expected(tally)
    # Under a target mix, a patient of another class may weigh more than one of this class.
    return _compute_oe_ratio(observed, expected, np.maximum(unseen.in_class, unseen.patient), unseen)


@memoize
def _build_top_call_matrix(sample: Sample) -> Floats:
    is_right = get_top_calls(sample) == sample.truth
    return sample.build_sum_matrix(np.column_stack([is_right, get_confidence(sample)]))


@memoize
def _count_top_calls(tally: Tally) -> tuple[Floats, Floats]:
    """Return the right top calls, and the sum of the top calls' probabilities."""
    sums = _build_top_call_matrix(tally.sample) @ tally.weights
    return sums[:1], sums[1:]


@measure(
    "top_call_oe_ratio",
    "Top-prediction O:E",
    "correct top predictions / sum of their probabilities; under 1 means over-confident",
    needs="top call",
    bounds=(0, np.inf),
    better=None,
    decimals=2,
    counts=_count_top_calls,
    undefined=ALL_ZERO,
)
def top_call_oe_ratio(tally: Tally, unseen: Unseen) -> Floats:
    """Return the right top calls over the number that their probabilities lead one to expect."""
    observed, expected = _count_top_calls(tally)
    return _compute_oe_ratio(observed, expected, unseen.patient, unseen)


@measure(
    "mean_confidence",
    "Mean confidence",
    "mean probability of the top prediction",
    is_share=True,
    needs="top call",
    better=None,
)
def mean_confidence(tally: Tally, unseen: Unseen) -> Floats:
    """Return the mean probability of the top call, which a calibrated model's accuracy would equal."""
    _, total_confidence = _count_top_calls(tally)
    return unseen.mean(total_confidence, call_counts(tally).total)
