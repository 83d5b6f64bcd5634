"""What a reader and a model would do together, and where they part.

The sample's rater is the reader, and the first of its `others` is the model. Without one the reader is alone.
"""

import numpy as np

from clineval.core.cases import Flags, Floats, Rater
from clineval.measures.by_case import among_the_highest, is_right, share_of_reads
from clineval.measures.sample import Sample


@share_of_reads(
    "triage_accuracy",
    "Accuracy with triage",
    "accuracy if a reader reads this share of the cases, the model's least confident, and the model the rest",
    scope="threshold",
)
def triage_accuracy(sample: Sample) -> tuple[Floats, float]:
    by_reader = is_right(sample, sample.rater)[:, None] * np.ones(len(sample.thresholds))
    if not sample.others:
        return by_reader, 1
    model = sample.others[0]
    doubt = np.where(model.calls >= 0, -model.top_scores, np.inf)[sample.rows]
    passed_on = among_the_highest(doubt, np.array(sample.thresholds) * len(sample))
    return passed_on * by_reader + (1 - passed_on) * is_right(sample, model)[:, None], 1


def _is_passed_on(sample: Sample) -> Flags:
    return sample.others[0].calls[sample.rows] < 0


@share_of_reads(
    "handover_rate",
    "Left to the reader",
    "reads of cases on which the model gave no answer / reads",
    better="lower",
)
def handover_rate(sample: Sample) -> tuple[Flags, float]:
    return _is_passed_on(sample), 1


@share_of_reads(
    "handover_accuracy",
    "Accuracy with handover",
    "accuracy if the model's predictions stand, and a reader reads the rest",
)
def handover_accuracy(sample: Sample) -> tuple[Flags, float]:
    by_reader = is_right(sample, sample.rater)
    if not sample.others:
        return by_reader, 1
    return np.where(_is_passed_on(sample), by_reader, is_right(sample, sample.others[0])), 1


def _is_flagged(sample: Sample, reader: Rater) -> Flags:
    """A model that makes no call disagrees with nobody."""
    second = sample.others[0].calls[sample.rows]
    return (second >= 0) & (second != reader.calls[sample.rows])


@share_of_reads(
    "review_rate", "Sent to review", "reads with which the model disagrees / reads", better="lower"
)
def review_rate(sample: Sample) -> tuple[Flags, float]:
    return _is_flagged(sample, sample.rater), 1


@share_of_reads(
    "errors_flagged",
    "Readers' errors flagged",
    "wrong reads with which the model disagrees / wrong reads",
    undefined="no wrong read",
)
def errors_flagged(sample: Sample) -> tuple[Flags, Flags]:
    is_wrong = ~is_right(sample, sample.rater)
    return is_wrong & _is_flagged(sample, sample.rater), is_wrong


@share_of_reads(
    "review_ceiling", "Accuracy with a faultless review", "reads that are right or sent to review / reads"
)
def review_ceiling(sample: Sample) -> tuple[Flags, float]:
    return is_right(sample, sample.rater) | _is_flagged(sample, sample.rater), 1


@share_of_reads(
    "review_accuracy",
    "Accuracy with review",
    "accuracy if, where the model disagrees, the unaided diagnosis of another reader of that case stands",
)
def review_accuracy(sample: Sample) -> tuple[Floats | Flags, float]:
    """The rest of `others` are all the readers.

    Each is a reviewer of the others too, and is credited with both parts (Hajek's projection). That leaves
    the sum over a case's readers as it is, and lets the spread between readers hold the luck of both.
    """
    own_right = is_right(sample, sample.rater)
    if not sample.others:
        return own_right, 1
    readers, own_flag = sample.others[1:], _is_flagged(sample, sample.rater)
    read = np.array([each.given[sample.rows] for each in readers])
    right = np.array([is_right(sample, each) for each in readers])
    flagged = np.array([_is_flagged(sample, each) for each in readers]) & read
    colleagues, stands = read.sum(axis=0) - 1, (right & ~flagged).sum(axis=0)
    own_stands = own_right & ~own_flag
    as_first = own_stands + own_flag * (right.sum(axis=0) - own_right) / colleagues
    as_reviewer = (stands - own_stands + own_right * (flagged.sum(axis=0) - own_flag)) / colleagues
    of_all = (stands + (flagged * (right.sum(axis=0) - right)).sum(axis=0) / colleagues) / (colleagues + 1)
    return as_first + as_reviewer - of_all, 1


# In these two the sample's rater is the model, and the other is the call of most readers.


@share_of_reads(
    "reference_in_doubt",
    "Reference in doubt",
    "cases that the model and most of their readers diagnose alike against the reference / cases read",
    better=None,
)
def reference_in_doubt(sample: Sample) -> tuple[Flags, float]:
    return is_shared_error(sample.truth, sample.calls, sample.others[0].calls[sample.rows]), 1


def is_shared_error(truth: np.ndarray, model: np.ndarray, most_readers: np.ndarray) -> Flags:
    return (truth >= 0) & (model >= 0) & (model != truth) & (model == most_readers)


@share_of_reads(
    "own_errors",
    "The model's own errors",
    "the model's errors on cases that most of their readers got right / its errors on cases read",
    better=None,
    undefined="no error",
)
def own_errors(sample: Sample) -> tuple[Flags, Flags]:
    is_wrong = (sample.calls >= 0) & ~is_right(sample, sample.rater)
    return is_wrong & is_right(sample, sample.others[0]), is_wrong
