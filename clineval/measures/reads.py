"""Measures of how a reader read: how surely, for how long, with how long a list, and what aid changed.

Each measure of a reader study is a ratio of two sums over the cases. So its function only says what each case
adds to the numerator and to the denominator, with a column for each threshold if it has thresholds.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from clineval.core.cases import Flags, Floats, Ints, Rater
from clineval.measures.measure import UNBOUNDED, declare_metric
from clineval.measures.partial_credit import rank_true_class
from clineval.measures.proper_scores import get_top_calls
from clineval.measures.sample import Sample, Tally, memoize
from clineval.measures.unseen import Unseen

TermFunction = Callable[[Sample], tuple[Floats | Flags, Floats | Flags | float]]
RangeFunction = Callable[[Sample], tuple[float, float]]


class _CaseTerms(NamedTuple):
    numerators: Floats  # cases by rows
    denominators: Floats  # the same, or one column for all rows
    sum_matrix: Floats  # of both


@memoize
def _get_term_cache(sample: Sample) -> dict[TermFunction, _CaseTerms]:
    return {}


@dataclass(frozen=True, eq=False)
class _RatioOfSums:
    """The functions of a `Measure`, made from what each case adds to its numerator and denominator."""

    compute_terms: TermFunction
    get_unseen_range: RangeFunction
    is_share: bool

    def _get_terms(self, sample: Sample) -> _CaseTerms:
        cache = _get_term_cache(sample)
        if self.compute_terms not in cache:
            numerators, denominators = self.compute_terms(sample)
            if np.ndim(denominators) == 0:
                denominators = np.full(len(sample), denominators)
            shape = (len(sample), -1)
            columns: list[np.ndarray] = [np.reshape(numerators, shape), np.reshape(denominators, shape)]
            sum_matrix = sample.build_sum_matrix(np.hstack(columns, dtype=float))
            cache[self.compute_terms] = _CaseTerms(columns[0], columns[1], sum_matrix)
        return cache[self.compute_terms]

    def count(self, tally: Tally) -> tuple[Floats, Floats]:
        """Return the numerators and the denominators, as rows by replicates."""
        terms = self._get_terms(tally.sample)
        if self.compute_terms not in tally.cache:
            tally.cache[self.compute_terms] = tally.sum_cases(terms.sum_matrix)
        sums = tally.cache[self.compute_terms]
        n_rows = terms.numerators.shape[1]
        numerators, denominators = sums[:n_rows], sums[n_rows:]
        if len(denominators) != n_rows:
            denominators = denominators.repeat(n_rows, axis=0)
        return numerators, denominators

    def compute(self, tally: Tally, unseen: Unseen) -> Floats:
        """Return the ratio, with an unseen patient at one end of its range."""
        return unseen.mean(*self.count(tally), *self.get_unseen_range(tally.sample))

    def find_informative_cases(self, sample: Sample) -> list[Flags]:
        """Return masks of a share's successes and failures, or of the cases that count in a mean."""
        numerators, denominators, _ = self._get_terms(sample)
        is_counted = np.broadcast_to(denominators > 0, numerators.shape)
        if not self.is_share:
            return [is_counted]
        is_success = 2 * numerators >= denominators
        return [is_counted & is_success, is_counted & ~is_success]

    def declare(self, name: str, title: str, definition: str, **traits: Any) -> None:
        """Add the ratio to the catalogue."""
        declare_metric(
            name,
            title,
            definition,
            needs="reads",
            binomial=self.is_share,
            compute=self.compute,
            counts=self.count,
            informative_cases=self.find_informative_cases,
            **traits,
        )


def share_of_reads(
    name: str, title: str, definition: str, **traits: Any
) -> Callable[[TermFunction], TermFunction]:
    """Declare a proportion of reads, by a function that returns each case's successes and trials."""

    def declare(compute_terms: TermFunction) -> TermFunction:
        ratio = _RatioOfSums(compute_terms, lambda sample: (0, 1), is_share=True)
        ratio.declare(name, title, definition, **traits)
        return compute_terms

    return declare


def mean_of_reads(
    name: str, title: str, definition: str, get_unseen_range: RangeFunction, **traits: Any
) -> Callable[[TermFunction], TermFunction]:
    """Declare a mean over reads, by a function that returns each case's value and whether it counts.

    `get_unseen_range` returns the least and the greatest value that an unseen patient could have.
    """

    def declare(compute_terms: TermFunction) -> TermFunction:
        ratio = _RatioOfSums(compute_terms, get_unseen_range, is_share=False)
        ratio.declare(name, title, definition, **{"better": None, "decimals": 2} | traits)
        return compute_terms

    return declare


def is_right(sample: Sample, rater: Rater) -> Flags:
    """Return, for each case of the sample, whether this rater's call is the true class."""
    return rater.calls[sample.rows] == sample.truth


def select_highest(values: Floats, counts: Floats) -> Floats:
    """Return cases by counts, with 1 for so many of the highest values and 0 for the rest.

    Cases that tie at the boundary share what is left of the count.
    """
    ordered = np.sort(values)
    n_lower = np.searchsorted(ordered, values, "left")[:, None]
    n_lower_or_tied = np.searchsorted(ordered, values, "right")[:, None]
    n_higher = len(values) - n_lower_or_tied
    return np.clip((counts - n_higher) / (n_lower_or_tied - n_lower), 0, 1)


def _get_reader_confidence(sample: Sample, reader: Rater) -> Floats:
    assert reader.sureness is not None
    return reader.sureness[sample.rows]


def _is_at_or_above_level(sample: Sample, reader: Rater) -> Flags:
    """Return cases by levels of confidence. A read with no call has no confidence, and reaches none."""
    return _get_reader_confidence(sample, reader)[:, None] >= np.array(sample.thresholds)


_LEVEL_TRAITS = {"scope": "threshold", "undefined": "no read was so sure"}


@share_of_reads(
    "level_accuracy",
    "Accuracy at a level of confidence",
    "right reads / reads with this confidence",
    **_LEVEL_TRAITS | {"undefined": "no read had this confidence"},
)
def level_accuracy(sample: Sample) -> tuple[Flags, Flags]:
    """Return the right reads, and all reads, that reach each level but not the next."""
    reaches_level = _is_at_or_above_level(sample, sample.rater)
    is_at_level = reaches_level.copy()
    is_at_level[:, :-1] &= ~reaches_level[:, 1:]
    return is_at_level & is_right(sample, sample.rater)[:, None], is_at_level


@share_of_reads(
    "sure_share", "Share so sure", "reads with this confidence or more / reads", better=None, **_LEVEL_TRAITS
)
def sure_share(sample: Sample) -> tuple[Flags, float]:
    """Return the reads that reach each level, out of all reads."""
    return _is_at_or_above_level(sample, sample.rater), 1


@share_of_reads(
    "sure_accuracy",
    "Accuracy when so sure",
    "right reads / reads with this confidence or more; of a model, the accuracy of its top prediction on "
    "as many of each $reader's $cases, its most confident",
    **_LEVEL_TRAITS,
)
def sure_accuracy(sample: Sample) -> tuple[Floats | Flags, Floats | Flags]:
    """Return the right reads, and all reads, that reach each level. A model is matched to its other rater."""
    if sample.rater.role != "model":
        is_sure = _is_at_or_above_level(sample, sample.rater)
        return is_sure & is_right(sample, sample.rater)[:, None], is_sure
    reader_counts = _is_at_or_above_level(sample, sample.others[0]).sum(axis=0)
    selected = select_highest(sample.rater.top_scores[sample.rows], reader_counts)
    return selected * (get_top_calls(sample) == sample.truth)[:, None], selected


@memoize
def _get_confidence_range(sample: Sample) -> tuple[float, float]:
    used = np.concatenate([rater.sureness for rater in sample.cases.raters if rater.sureness is not None])
    levels = list(sample.cases.scales.confidence)
    return levels[0], max(levels[-1], float(np.nanmax(used)))


_CONFIDENCE_TRAITS = {"bounds": UNBOUNDED, "sample_bounds": _get_confidence_range}


def _select_confidence(sample: Sample, case_mask: Flags) -> tuple[Floats, Flags]:
    return np.where(case_mask, _get_reader_confidence(sample, sample.rater), 0), case_mask


@mean_of_reads(
    "confidence_when_right",
    "Mean confidence when right",
    "on the $readers' own scale; words count as 1, 2, ... from the least sure",
    _get_confidence_range,
    undefined="no right read",
    **_CONFIDENCE_TRAITS,
)
def confidence_when_right(sample: Sample) -> tuple[Floats, Flags]:
    """Return the confidence of the right reads, and which they are."""
    return _select_confidence(sample, is_right(sample, sample.rater))


@mean_of_reads(
    "confidence_when_wrong",
    "Mean confidence when wrong",
    "the same for wrong reads",
    _get_confidence_range,
    undefined="no wrong read",
    **_CONFIDENCE_TRAITS,
)
def confidence_when_wrong(sample: Sample) -> tuple[Floats, Flags]:
    """Return the confidence of the wrong reads, and which they are."""
    return _select_confidence(sample, ~is_right(sample, sample.rater))


@memoize
def _get_times(sample: Sample) -> Floats:
    assert sample.rater.duration is not None
    return sample.rater.duration[sample.rows]


def _get_time_range(sample: Sample) -> tuple[float, float]:
    return _get_times(sample).min(), _get_times(sample).max()


def _get_log_time_range(sample: Sample) -> tuple[float, float]:
    shortest, longest = _get_time_range(sample)
    return np.log(shortest), np.log(longest)


@mean_of_reads(
    "mean_reading_time",
    "Mean reading time",
    "in the unit in which it was recorded",
    _get_time_range,
    bounds=(0, np.inf),
    better="lower",
    decimals=1,
)
def mean_reading_time(sample: Sample) -> tuple[Floats, float]:
    """Return the time of every read."""
    return _get_times(sample), 1


_LOG_TIME_TRAITS = {"bounds": (0, np.inf), "sample_bounds": lambda sample: UNBOUNDED, "better": "lower"}


@mean_of_reads(
    "reading_time_ratio",
    "Ratio of reading times",
    "typical time with aid / typical time without, on the $cases timed both ways",
    _get_log_time_range,
    **_LOG_TIME_TRAITS,
)
@mean_of_reads(
    "typical_reading_time",
    "Typical reading time",
    "the geometric mean, which is near the median and is moved little by a few long reads",
    _get_log_time_range,
    decimals=1,
    **_LOG_TIME_TRAITS,
)
def log_reading_time(sample: Sample) -> tuple[Floats, float]:
    """Return the logarithm of the time of every read. The analysis turns the finished rows back."""
    return np.log(_get_times(sample)), 1


def count_listed_diagnoses(rater: Rater) -> Ints:
    """Return how many diagnoses a rater names for each case. A model's scores rank all of its classes."""
    if rater.ranked is not None:
        return (rater.ranked >= 0).sum(axis=1)
    if rater.role == "model" and rater.probabilities is not None:
        return np.where(rater.probabilities.present & rater.given, rater.probabilities.outputs.sum(), 0)
    return (rater.calls >= 0).astype(np.int64)


@memoize
def _get_shared_lengths(sample: Sample) -> Ints:
    """Return the length of the shorter of the two raters' lists for each case."""
    lengths = np.minimum(count_listed_diagnoses(sample.rater), count_listed_diagnoses(sample.others[0]))
    return lengths[sample.rows]


@share_of_reads(
    "list_accuracy",
    "Truth in the list",
    "lists that hold the true class / lists, where a model's list is as long as the $reader's on that $case",
)
def list_accuracy(sample: Sample) -> tuple[Flags, float]:
    """Return the lists that hold the true class when cut to the shared length, out of all lists."""
    if sample.rater.role != "model" and sample.rater.ranked is None:
        return is_right(sample, sample.rater), 1
    return rank_true_class(sample) <= _get_shared_lengths(sample), 1


def _get_length_range(sample: Sample) -> tuple[float, float]:
    return 1, min(_get_shared_lengths(sample).max() + 1, sample.n_classes)


@mean_of_reads(
    "list_length",
    "Mean length of the list",
    "diagnoses in those lists",
    _get_length_range,
    bounds=(1, np.inf),
)
def list_length(sample: Sample) -> tuple[Floats, float]:
    """Return the shared length of every list."""
    return _get_shared_lengths(sample).astype(float), 1


@share_of_reads(
    "follows_wrong_model",
    "Right $reader follows a wrong model",
    "aided reads that adopted the model's prediction / reads that were right unaided where that was wrong",
    better="lower",
    undefined="no $reader was right where the model was wrong",
)
def follows_wrong_model(sample: Sample) -> tuple[Flags, Flags]:
    """Return the aided reads that a wrong model misled, and those that it could have."""
    unaided, model = sample.others
    advice = model.calls[sample.rows]
    is_at_risk = is_right(sample, unaided) & (advice >= 0) & (advice != sample.truth)
    return is_at_risk & (sample.calls == advice), is_at_risk


@share_of_reads(
    "ignores_right_model",
    "Wrong $reader ignores a right model",
    "aided reads that were still not right / reads that were not right unaided where the model was right",
    better="lower",
    undefined="no $reader was wrong where the model was right",
)
def ignores_right_model(sample: Sample) -> tuple[Flags, Flags]:
    """Return the aided reads that a right model failed to correct, and those that it could have corrected."""
    unaided, model = sample.others
    could_gain = ~is_right(sample, unaided) & is_right(sample, model)
    return could_gain & ~is_right(sample, sample.rater), could_gain
