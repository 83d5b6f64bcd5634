"""What a reader and a model would do together, and where they differ.

Unless a docstring says otherwise, the sample's rater is the reader, and the first of its `others` is the
model. Without one the reader is alone. As in reads.py, a function returns what each case adds to a ratio.
"""

import numpy as np

from clineval.core.cases import Flags, Floats, Rater
from clineval.measures.reads import is_right, select_highest, share_of_reads
from clineval.measures.sample import Sample


@share_of_reads(
    "triage_accuracy",
    "Accuracy with triage",
    "accuracy if $a_reader reads this share of the $cases, the model's least confident, and the model "
    "the rest",
    scope="threshold",
)
def triage_accuracy(sample: Sample) -> tuple[Floats, float]:
    """Return whether each case ends up right at each share. The model's abstentions are passed on first."""
    reader_right = is_right(sample, sample.rater)[:, None] * np.ones(len(sample.thresholds))
    if not sample.others:
        return reader_right, 1
    model = sample.others[0]
    uncertainty = np.where(model.calls >= 0, -model.top_scores, np.inf)[sample.rows]
    passed_on = select_highest(uncertainty, np.array(sample.thresholds) * len(sample))
    return passed_on * reader_right + (1 - passed_on) * is_right(sample, model)[:, None], 1


def _is_handed_over(sample: Sample) -> Flags:
    return sample.others[0].calls[sample.rows] < 0


@share_of_reads(
    "handover_rate",
    "Left to the $reader",
    "reads of $cases on which the model gave no answer / reads",
    better="lower",
)
def handover_rate(sample: Sample) -> tuple[Flags, float]:
    """Return the cases on which the model abstained, out of all reads."""
    return _is_handed_over(sample), 1


@share_of_reads(
    "handover_accuracy",
    "Accuracy with handover",
    "accuracy if the model's predictions stand, and $a_reader reads the rest",
)
def handover_accuracy(sample: Sample) -> tuple[Flags, float]:
    """Return whether each case ends up right, if the reader decides only where the model abstained."""
    reader_right = is_right(sample, sample.rater)
    if not sample.others:
        return reader_right, 1
    return np.where(_is_handed_over(sample), reader_right, is_right(sample, sample.others[0])), 1


def _is_sent_to_review(sample: Sample, reader: Rater) -> Flags:
    """Return where the model disagrees with the reader. A model that makes no call disagrees with nobody."""
    model_calls = sample.others[0].calls[sample.rows]
    return (model_calls >= 0) & (model_calls != reader.calls[sample.rows])


@share_of_reads(
    "review_rate", "Sent to review", "reads with which the model disagrees / reads", better="lower"
)
def review_rate(sample: Sample) -> tuple[Flags, float]:
    """Return the reads with which the model disagrees, out of all reads."""
    return _is_sent_to_review(sample, sample.rater), 1


@share_of_reads(
    "errors_flagged",
    "$Readers' errors flagged",
    "wrong reads with which the model disagrees / wrong reads",
    undefined="no wrong read",
)
def errors_flagged(sample: Sample) -> tuple[Flags, Flags]:
    """Return the wrong reads that are sent to review, and all wrong reads."""
    is_wrong = ~is_right(sample, sample.rater)
    return is_wrong & _is_sent_to_review(sample, sample.rater), is_wrong


@share_of_reads(
    "review_ceiling", "Accuracy with a faultless review", "reads that are right or sent to review / reads"
)
def review_ceiling(sample: Sample) -> tuple[Flags, float]:
    """Return whether each case ends up right, if every review finds the truth."""
    return is_right(sample, sample.rater) | _is_sent_to_review(sample, sample.rater), 1


@share_of_reads(
    "review_accuracy",
    "Accuracy with review",
    "accuracy if, where the model disagrees, the unaided diagnosis of another $reader of that $case stands",
)
def review_accuracy(sample: Sample) -> tuple[Floats | Flags, float]:
    """Return the reader's credit for each case, if a random colleague reviews where the model disagrees.

    The rest of `others` are all the readers. Each is a reviewer of the others too, and is credited with both
    parts (Hájek's projection). That leaves the sum over a case's readers as it is, and lets the spread
    between readers hold the luck of both.
    """
    reader_right = is_right(sample, sample.rater)
    if not sample.others:
        return reader_right, 1
    reader_reviewed = _is_sent_to_review(sample, sample.rater)
    reader_stands = reader_right & ~reader_reviewed  # right, and not reviewed

    # Readers by cases.
    panel = sample.others[1:]
    has_read = np.array([reader.given[sample.rows] for reader in panel])
    right = np.array([is_right(sample, reader) for reader in panel])
    reviewed = np.array([_is_sent_to_review(sample, reader) for reader in panel]) & has_read

    n_colleagues = has_read.sum(axis=0) - 1
    n_right = right.sum(axis=0)
    n_reviewed = reviewed.sum(axis=0)
    n_standing = (right & ~reviewed).sum(axis=0)
    as_first_reader = reader_stands + reader_reviewed * (n_right - reader_right) / n_colleagues
    as_reviewer = (n_standing - reader_stands + reader_right * (n_reviewed - reader_reviewed)) / n_colleagues
    n_right_after_review = (reviewed * (n_right - right)).sum(axis=0) / n_colleagues
    panel_mean = (n_standing + n_right_after_review) / (n_colleagues + 1)
    return as_first_reader + as_reviewer - panel_mean, 1


def is_shared_error(truth: np.ndarray, model: np.ndarray, most_readers: np.ndarray) -> Flags:
    """Return, for each case, whether the model and most readers make the same call against the reference."""
    return (truth >= 0) & (model >= 0) & (model != truth) & (model == most_readers)


@share_of_reads(
    "reference_in_doubt",
    "Reference in doubt",
    "$cases that the model and most of their $readers diagnose alike against the reference / $cases read",
    better=None,
)
def reference_in_doubt(sample: Sample) -> tuple[Flags, float]:
    """Return the shared errors, out of all cases. The rater is the model, and the other the majority."""
    return is_shared_error(sample.truth, sample.calls, sample.others[0].calls[sample.rows]), 1


@share_of_reads(
    "own_errors",
    "The model's own errors",
    "the model's errors on $cases that most of their $readers got right / its errors on $cases read",
    better=None,
    undefined="no error",
)
def own_errors(sample: Sample) -> tuple[Flags, Flags]:
    """Return the errors that the majority avoids, and all errors. The rater is the model, as above."""
    is_error = (sample.calls >= 0) & ~is_right(sample, sample.rater)
    return is_error & is_right(sample, sample.others[0]), is_error
