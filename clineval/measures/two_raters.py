"""Measures of a sample's rater beside one other: how far they agree, and who was right."""

from clineval.inputs.cases import Flags, Floats
from clineval.measures.counts import cases_where
from clineval.measures.measure import measure, proportion
from clineval.measures.overall_calls import ONE_CLASS, kappa, linear_weighted_kappa, weighted_kappa
from clineval.measures.sample import Sample, Tally
from clineval.measures.unseen import Unseen

_OF_TWO = {"needs": "two raters", "better": None}
_KAPPA = _OF_TWO | {"bounds": (-1, 1), "undefined": ONE_CLASS}


@measure(
    "pairwise_kappa",
    "Cohen's kappa",
    "kappa between two raters; quadratic weights for ordered classes",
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


def _who_was_right(sample: Sample) -> tuple[Flags, Flags]:
    return sample.calls == sample.truth, sample.others[0].calls[sample.rows] == sample.truth


@proportion(
    "wrong_to_right",
    "Wrong to right",
    "reads that were wrong unaided and right aided / paired reads",
    **_OF_TWO,
)
@proportion(
    "only_rater_right",
    "Only the first right",
    "shared cases that only the first rater got right / shared cases",
    **_OF_TWO,
)
def only_first_right(tally: Tally) -> tuple[Floats, Floats]:
    first, second = _who_was_right(tally.sample)
    return cases_where(tally, first & ~second)


@proportion(
    "right_to_wrong",
    "Right to wrong",
    "reads that were right unaided and wrong aided / paired reads",
    **_OF_TWO,
)
@proportion(
    "only_versus_right",
    "Only the second right",
    "shared cases that only the second rater got right / shared cases",
    **_OF_TWO,
)
def only_second_right(tally: Tally) -> tuple[Floats, Floats]:
    first, second = _who_was_right(tally.sample)
    return cases_where(tally, second & ~first)
