"""Measures of a sample's rater beside one other: how far they agree, and who was right."""

from scipy.sparse import csc_array

from clineval.core.cases import Floats
from clineval.measures.measure import measure, proportion
from clineval.measures.overall_calls import ONE_CLASS, kappa
from clineval.measures.sample import Sample, Tally, kept
from clineval.measures.unseen import Unseen
from clineval.measures.weighted_kappa import linear_weighted_kappa, weighted_kappa

_OF_TWO = {"needs": "two raters", "better": None}
_KAPPA = _OF_TWO | {"bounds": (-1, 1), "undefined": ONE_CLASS}


@measure(
    "pairwise_kappa",
    "Cohen's kappa",
    "kappa between two readers or models; quadratic weights for ordered classes",
    **_KAPPA,
)
def pairwise_kappa(tally: Tally, unseen: Unseen) -> Floats:
    return (weighted_kappa if tally.sample.cases.ordered else kappa)(tally, unseen)


measure(
    "pairwise_linear_kappa",
    "Cohen's kappa (linear)",
    "the same with linear weights, for ordered classes",
    **_KAPPA,
)(linear_weighted_kappa)


@kept
def _who_was_right(sample: Sample) -> csc_array:
    """Bins of the cases that both or neither got right, only the first, and only the second."""
    first, second = sample.calls == sample.truth, sample.others[0].calls[sample.rows] == sample.truth
    return sample.summing((first & ~second) + 2 * (second & ~first), 3)


@kept
def _right_alone(tally: Tally) -> Floats:
    return _who_was_right(tally.sample) @ tally.weights


@proportion(
    "wrong_to_right",
    "Wrong to right",
    "reads that were wrong unaided and right aided / paired reads",
    **_OF_TWO,
)
@proportion(
    "only_rater_right",
    "Only the first right",
    "shared cases that only the first got right / shared cases",
    **_OF_TWO,
)
def only_first_right(tally: Tally) -> tuple[Floats, Floats]:
    return _right_alone(tally)[1:2], _right_alone(tally).sum(axis=0, keepdims=True)


@proportion(
    "right_to_wrong",
    "Right to wrong",
    "reads that were right unaided and wrong aided / paired reads",
    **_OF_TWO,
)
@proportion(
    "only_versus_right",
    "Only the second right",
    "shared cases that only the second got right / shared cases",
    **_OF_TWO,
)
def only_second_right(tally: Tally) -> tuple[Floats, Floats]:
    return _right_alone(tally)[2:], _right_alone(tally).sum(axis=0, keepdims=True)
