"""Measures of how a reader read: how surely, for how long, with how long a list, and what aid changed."""

import numpy as np

from clineval.core.cases import Flags, Floats, Ints, Rater
from clineval.measures.by_case import among_the_highest, is_right, mean_of_reads, share_of_reads
from clineval.measures.differential import place_of_truth
from clineval.measures.sample import Sample, kept
from clineval.measures.scores import top_call

_AT_LEVEL = {"scope": "threshold", "undefined": "no read was so sure"}
_ANY = (-np.inf, np.inf)


def _sureness(sample: Sample, reader: Rater) -> Floats:
    assert reader.sureness is not None
    return reader.sureness[sample.rows]


def _reaches(sample: Sample, reader: Rater) -> Flags:
    """Cases by levels. A read with no call has no confidence, and reaches none."""
    return _sureness(sample, reader)[:, None] >= np.array(sample.thresholds)


@share_of_reads(
    "level_accuracy",
    "Accuracy at a level of confidence",
    "right reads / reads with this confidence",
    **_AT_LEVEL | {"undefined": "no read had this confidence"},
)
def level_accuracy(sample: Sample) -> tuple[Flags, Flags]:
    reaches = _reaches(sample, sample.rater)
    at_level = reaches & ~np.pad(reaches[:, 1:], ((0, 0), (0, 1)))
    return at_level & is_right(sample, sample.rater)[:, None], at_level


@share_of_reads(
    "sure_share", "Share so sure", "reads with this confidence or more / reads", better=None, **_AT_LEVEL
)
def sure_share(sample: Sample) -> tuple[Flags, float]:
    return _reaches(sample, sample.rater), 1


@share_of_reads(
    "sure_accuracy",
    "Accuracy when so sure",
    "right reads / reads with this confidence or more; of a model, the accuracy of its top prediction on "
    "as many of each reader's cases, its most confident",
    **_AT_LEVEL,
)
def sure_accuracy(sample: Sample) -> tuple[Floats | Flags, Floats | Flags]:
    if sample.rater.role != "model":
        answered = _reaches(sample, sample.rater)
        return answered & is_right(sample, sample.rater)[:, None], answered
    counts = _reaches(sample, sample.others[0]).sum(axis=0)
    credit = among_the_highest(sample.rater.top_scores[sample.rows], counts)
    return credit * (top_call(sample) == sample.truth)[:, None], credit


@kept
def _ends_of_the_scale(sample: Sample) -> tuple[float, float]:
    used = np.concatenate([each.sureness for each in sample.cases.raters if each.sureness is not None])
    levels = list(sample.cases.scales.confidence)
    return levels[0], max(levels[-1], float(np.nanmax(used)))


_OF_CONFIDENCE = {"bounds": _ANY, "bounds_in": _ends_of_the_scale}


def _confidence_where(sample: Sample, chosen: Flags) -> tuple[Floats, Flags]:
    return np.where(chosen, _sureness(sample, sample.rater), 0), chosen


@mean_of_reads(
    "confidence_when_right",
    "Mean confidence when right",
    "on the readers' own scale; words count as 1, 2, ... from the least sure",
    _ends_of_the_scale,
    undefined="no right read",
    **_OF_CONFIDENCE,
)
def confidence_when_right(sample: Sample) -> tuple[Floats, Flags]:
    return _confidence_where(sample, is_right(sample, sample.rater))


@mean_of_reads(
    "confidence_when_wrong",
    "Mean confidence when wrong",
    "the same for wrong reads",
    _ends_of_the_scale,
    undefined="no wrong read",
    **_OF_CONFIDENCE,
)
def confidence_when_wrong(sample: Sample) -> tuple[Floats, Flags]:
    return _confidence_where(sample, ~is_right(sample, sample.rater))


@kept
def _times(sample: Sample) -> Floats:
    assert sample.rater.duration is not None
    return sample.rater.duration[sample.rows]


def _time_ends(sample: Sample) -> tuple[float, float]:
    return _times(sample).min(), _times(sample).max()


def _log_time_ends(sample: Sample) -> tuple[float, float]:
    return np.log(_times(sample).min()), np.log(_times(sample).max())


@mean_of_reads(
    "mean_reading_time",
    "Mean reading time",
    "in the unit in which it was recorded",
    _time_ends,
    bounds=(0, np.inf),
    better="lower",
    decimals=1,
)
def mean_reading_time(sample: Sample) -> tuple[Floats, float]:
    return _times(sample), 1


# These two are estimated as logarithms, and their analysis turns the rows back.
_IN_LOGS = {"bounds": (0, np.inf), "bounds_in": lambda sample: _ANY, "better": "lower"}


@mean_of_reads(
    "reading_time_ratio",
    "Ratio of reading times",
    "typical time with aid / typical time without, on the cases timed both ways",
    _log_time_ends,
    **_IN_LOGS,
)
@mean_of_reads(
    "typical_reading_time",
    "Typical reading time",
    "the geometric mean, which is near the median and is moved little by a few long reads",
    _log_time_ends,
    decimals=1,
    **_IN_LOGS,
)
def log_reading_time(sample: Sample) -> tuple[Floats, float]:
    return np.log(_times(sample)), 1


def list_lengths(rater: Rater) -> Ints:
    """The diagnoses that a rater names for each case. A model's scores rank all of its classes."""
    if rater.ranked is not None:
        return (rater.ranked >= 0).sum(axis=1)
    if rater.role == "model" and rater.probabilities is not None:
        return rater.probabilities.present * rater.given * rater.probabilities.outputs.sum()
    return (rater.calls >= 0).astype(np.int64)


@kept
def _shared_lengths(sample: Sample) -> Ints:
    return np.minimum(list_lengths(sample.rater), list_lengths(sample.others[0]))[sample.rows]


@share_of_reads(
    "list_accuracy",
    "Truth in the list",
    "lists that hold the true class / lists, where a model's list is as long as the reader's on that case",
)
def list_accuracy(sample: Sample) -> tuple[Flags, float]:
    if sample.rater.role != "model" and sample.rater.ranked is None:
        return is_right(sample, sample.rater), 1
    return place_of_truth(sample) <= _shared_lengths(sample), 1


def _length_ends(sample: Sample) -> tuple[float, float]:
    return 1, min(_shared_lengths(sample).max() + 1, sample.n_classes)


@mean_of_reads(
    "list_length", "Mean length of the list", "diagnoses in those lists", _length_ends, bounds=(1, np.inf)
)
def list_length(sample: Sample) -> tuple[Floats, float]:
    return _shared_lengths(sample).astype(float), 1


@share_of_reads(
    "follows_wrong_model",
    "Right reader follows a wrong model",
    "aided reads that adopted the model's prediction / reads that were right unaided where that was wrong",
    better="lower",
    undefined="no reader was right where the model was wrong",
)
def follows_wrong_model(sample: Sample) -> tuple[Flags, Flags]:
    unaided, model = sample.others
    advice = model.calls[sample.rows]
    at_risk = is_right(sample, unaided) & (advice >= 0) & (advice != sample.truth)
    return at_risk & (sample.calls == advice), at_risk


@share_of_reads(
    "ignores_right_model",
    "Wrong reader ignores a right model",
    "aided reads that were still not right / reads that were not right unaided where the model was right",
    better="lower",
    undefined="no reader was wrong where the model was right",
)
def ignores_right_model(sample: Sample) -> tuple[Flags, Flags]:
    unaided, model = sample.others
    could_gain = ~is_right(sample, unaided) & is_right(sample, model)
    return could_gain & ~is_right(sample, sample.rater), could_gain
