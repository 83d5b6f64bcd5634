"""Agreement between a sample's rater and its `others`: among several, and then between two.

Among several there is no reference standard, and a case counts once it has two calls. Missing calls are
handled as in Gwet, Handbook of Inter-Rater Reliability (2014): each case contributes the share of its pairs
of diagnoses that agree.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from clineval.core.cases import Floats, count_distinct
from clineval.measures.bins import Bins
from clineval.measures.measure import FittedValue, compute_once, declare_metric, measure, proportion
from clineval.measures.overall_calls import ONE_CLASS, kappa
from clineval.measures.partial_credit import linear_weighted_kappa, weighted_kappa
from clineval.measures.sample import Sample, Tally, get_observed_tally, memoize
from clineval.measures.tuning import MIN_PATIENTS_FOR_DELTA_KAPPA
from clineval.measures.unseen import Unseen
from clineval.results.metrics import Method

_KAPPA_TRAITS = {"needs": "agreement", "bounds": (-1, 1), "undefined": "the $readers use one class only"}
_CLASS_TRAITS = {"scope": "class", "undefined": "no $reader named this class, or none named another"}
_PAIR_TRAITS = {"needs": "two raters", "better": None}
_PAIR_KAPPA_TRAITS = _PAIR_TRAITS | {"bounds": (-1, 1), "undefined": ONE_CLASS}


class _VoteSums(NamedTuple):
    """Sums over the cases, as classes by replicates."""

    vote_shares: Floats  # the share of a case's calls that name the class
    agreeing_pairs: Floats  # the share of a case's ordered pairs of calls in which both name the class
    votes: Floats
    coincidences: Floats  # Krippendorff's count of calls that another call of the case matches


@memoize
def _count_votes(sample: Sample) -> Floats:
    """Return how many raters named each class, as cases by classes."""
    votes = np.zeros((len(sample), sample.n_classes))
    for rater in (sample.rater, *sample.others):
        calls = rater.calls[sample.rows]
        is_answered = calls >= 0
        votes[is_answered, calls[is_answered]] += 1
    return votes


@memoize
def _build_vote_matrix(sample: Sample) -> Floats:
    votes = _count_votes(sample)
    n_raters = votes.sum(axis=1, keepdims=True)
    coincidences = votes * (votes - 1) / (n_raters - 1)
    return sample.build_sum_matrix(
        np.hstack([votes / n_raters, coincidences / n_raters, votes, coincidences])
    )


@memoize
def _sum_votes(tally: Tally) -> _VoteSums:
    return _VoteSums(*np.split(_build_vote_matrix(tally.sample) @ tally.weights, len(_VoteSums._fields)))


def _sum_classes(values: Floats) -> Floats:
    return values.sum(axis=0, keepdims=True)


def _compute_observed_and_chance(
    agreeing: Floats, class_totals: Floats, extra: Floats, unseen: Unseen
) -> tuple[Floats, Floats]:
    """Return the observed agreement, and that of raters who guess by the pooled class mix.

    On the unseen patient the readers all agree, or all differ, in classes that are otherwise rare.
    """
    total = _sum_classes(class_totals)
    if unseen.raises:
        observed = (_sum_classes(agreeing) + extra) / (total + extra)
        class_shares = class_totals / (total + extra)
    else:
        observed = _sum_classes(agreeing) / (total + extra)
        class_shares = class_totals / total
    return observed, _sum_classes(class_shares**2)


@measure(
    "percent_agreement",
    "Observed agreement",
    "share of pairs of diagnoses that agree",
    needs="agreement",
    is_share=True,
)
def percent_agreement(tally: Tally, unseen: Unseen) -> Floats:
    """Return the mean over cases of the share of their pairs of calls that agree."""
    sums = _sum_votes(tally)
    return unseen.mean(_sum_classes(sums.agreeing_pairs), _sum_classes(sums.vote_shares))


@measure(
    "fleiss_kappa",
    "Fleiss' kappa",
    "agreement beyond that of $readers who guess by the pooled mix",
    **_KAPPA_TRAITS,
)
def fleiss_kappa(tally: Tally, unseen: Unseen) -> Floats:
    """Return (p_o − p_e) / (1 − p_e), where p_e = Σ π_k² over the pooled class shares (Fleiss 1971)."""
    sums = _sum_votes(tally)
    observed, chance = _compute_observed_and_chance(
        sums.agreeing_pairs, sums.vote_shares, unseen.patient, unseen
    )
    return (observed - chance) / (1 - chance)


@measure(
    "krippendorff_alpha",
    "Krippendorff's alpha",
    "1 − observed / expected disagreement, nominal",
    **_KAPPA_TRAITS,
)
def krippendorff_alpha(tally: Tally, unseen: Unseen) -> Floats:
    """Return 1 − D_o / D_e for nominal classes (Krippendorff 2004)."""
    sums = _sum_votes(tally)
    n_votes = _count_votes(tally.sample).sum()
    extra_votes = unseen.patient * n_votes / len(tally.sample)
    observed, chance = _compute_observed_and_chance(sums.coincidences, sums.votes, extra_votes, unseen)
    return 1 - (1 - observed) / (1 - chance) * (n_votes - 1) / n_votes


def _count_classes_used(sample: Sample) -> int:
    return int(_count_votes(sample).any(axis=0).sum())


def _describe_unused_classes(sample: Sample) -> str:
    n_used = _count_classes_used(sample)
    if not sample.classes_declared or n_used == sample.n_classes:
        return ""
    return f"among {sample.n_classes} declared classes, of which the $readers used {n_used}"


@measure(
    "gwet_ac1",
    "Gwet's AC1",
    "agreement beyond chance, with chance small when one class dominates",
    remark=_describe_unused_classes,
    **_KAPPA_TRAITS,
)
def gwet_ac1(tally: Tally, unseen: Unseen) -> Floats:
    """Return (p_o − p_e) / (1 − p_e), where p_e = Σ π_k (1 − π_k) / (K − 1) (Gwet 2008).

    K is the number of classes that a reader could choose: those declared or, failing that, those used.
    """
    sample = tally.sample
    vote_shares = _sum_votes(tally).vote_shares
    class_shares = vote_shares / _sum_classes(vote_shares)
    n_choices = sample.n_classes if sample.classes_declared else _count_classes_used(sample)
    chance = _sum_classes(class_shares * (1 - class_shares)) / max(n_choices - 1, 1)
    return (percent_agreement(tally, unseen) - chance) / (1 - chance)


def _count_class_disagreement(tally: Tally, unseen: Unseen) -> tuple[Floats, Floats]:
    """Return the ordered pairs in which only the first names each class, and all in which the first does.

    On the unseen patient all readers name the class, or half of them do and no two agree on it.
    """
    sums = _sum_votes(tally)
    if unseen.raises:
        naming = sums.vote_shares + unseen.patient
        return naming - sums.agreeing_pairs - unseen.patient, naming
    naming = sums.vote_shares + unseen.patient / 2
    return naming - sums.agreeing_pairs, naming


@measure(
    "fleiss_kappa",
    "Fleiss' kappa",
    "Fleiss' kappa of the class against the rest",
    **_KAPPA_TRAITS | _CLASS_TRAITS,
)
def class_fleiss_kappa(tally: Tally, unseen: Unseen) -> Floats:
    """Return the kappa of each category (Fleiss 1971)."""
    disagreeing, naming = _count_class_disagreement(tally, unseen)
    total = _sum_classes(_sum_votes(tally).vote_shares) + unseen.patient
    return 1 - disagreeing / (naming * (1 - naming / total))


@measure(
    "specific_agreement",
    "Specific agreement",
    "chance that another $reader names the class when one has",
    is_share=True,
    needs="agreement",
    **_CLASS_TRAITS,
)
def specific_agreement(tally: Tally, unseen: Unseen) -> Floats:
    """Return, for each class, the share of the pairs with a first call of it whose second call agrees."""
    disagreeing, naming = _count_class_disagreement(tally, unseen)
    return 1 - disagreeing / naming


@measure(
    "pairwise_kappa",
    "Cohen's kappa",
    "kappa between two $readers or models; quadratic weights for ordered classes",
    **_PAIR_KAPPA_TRAITS,
)
def pairwise_kappa(tally: Tally, unseen: Unseen) -> Floats:
    """Return the kappa of an `AgreementSample`, in which the other rater stands for the reference."""
    if tally.sample.cases.ordered:
        return weighted_kappa(tally, unseen)
    return kappa(tally, unseen)


declare_metric(
    "pairwise_linear_kappa",
    "Cohen's kappa (linear)",
    "the same with linear weights, for ordered classes",
    compute=linear_weighted_kappa,
    **_PAIR_KAPPA_TRAITS,
)


def can_use_large_sample_kappa(sample: Sample) -> bool:
    """Return whether many patients show disagreement, and many show agreement outside the commonest class."""
    agrees = sample.calls == sample.truth
    agrees_on_rarer_class = agrees & (sample.truth != sample.class_sizes.argmax())
    return all(
        count_distinct(sample.patient[mask]) >= MIN_PATIENTS_FOR_DELTA_KAPPA
        for mask in (~agrees, agrees_on_rarer_class)
    )


def compute_kappa_standard_error(sample: Sample, estimate: float, power: int | None = None) -> float:
    """Return the delta-method standard error of a kappa (Fleiss, Cohen and Everitt 1969).

    With `power`, a disagreement weighs that power of its distance in grades. Unlike statsmodels'
    `cohens_kappa`, it allows for patients, by summing each one's cases first.
    """
    truth_shares = np.bincount(sample.truth, minlength=sample.n_classes) / len(sample)
    call_shares = np.bincount(sample.calls, minlength=sample.n_classes) / len(sample)
    # Each case's disagreement, and each class's mean disagreement with the other side's choices.
    if power is None:
        disagreement = (sample.calls != sample.truth).astype(float)
        with_calls, with_truths = 1 - call_shares, 1 - truth_shares
    else:
        grades = np.arange(sample.n_classes, dtype=float)
        penalties = np.abs(grades[:, None] - grades) ** power
        disagreement = penalties[sample.truth, sample.calls]
        with_calls, with_truths = penalties @ call_shares, penalties @ truth_shares
    by_chance = with_calls[sample.truth] + with_truths[sample.calls]
    influence = ((1 - estimate) * by_chance - disagreement) / (truth_shares @ with_calls)
    return float(np.linalg.norm(np.bincount(sample.patient, influence - influence.mean()))) / len(sample)


def large_sample_kappa(sample: Sample, level: float) -> list[FittedValue]:
    """Return Cohen's kappa with delta-method limits, for a panel with too many pairs to resample."""
    estimate = compute_once(kappa, get_observed_tally(sample)).item()
    half_width = ndtri(0.5 + level / 2) * compute_kappa_standard_error(sample, estimate)
    return [FittedValue(estimate, estimate - half_width, estimate + half_width, Method.DELTA)]


_CONCORDANT, _ONLY_FIRST_RIGHT, _ONLY_SECOND_RIGHT = range(3)


@memoize
def _build_discordance_bins(sample: Sample) -> Bins:
    is_first_right = sample.calls == sample.truth
    is_second_right = sample.others[0].calls[sample.rows] == sample.truth
    bins = np.full(len(sample), _CONCORDANT)
    bins[is_first_right & ~is_second_right] = _ONLY_FIRST_RIGHT
    bins[is_second_right & ~is_first_right] = _ONLY_SECOND_RIGHT
    return sample.build_bins(bins, 3)


@memoize
def _count_discordance(tally: Tally) -> Floats:
    return _build_discordance_bins(tally.sample) @ tally.weights


@proportion(
    "wrong_to_right",
    "Wrong to right",
    "reads that were wrong unaided and right aided / paired reads",
    **_PAIR_TRAITS,
)
@proportion(
    "only_rater_right",
    "Only the first right",
    "shared $cases that only the first got right / shared $cases",
    **_PAIR_TRAITS,
)
def only_first_right(tally: Tally) -> tuple[Floats, Floats]:
    """Return the cases that the sample's rater got right and the other did not, and all cases."""
    counts = _count_discordance(tally)
    return counts[[_ONLY_FIRST_RIGHT]], counts.sum(axis=0, keepdims=True)


@proportion(
    "right_to_wrong",
    "Right to wrong",
    "reads that were right unaided and wrong aided / paired reads",
    **_PAIR_TRAITS,
)
@proportion(
    "only_versus_right",
    "Only the second right",
    "shared $cases that only the second got right / shared $cases",
    **_PAIR_TRAITS,
)
def only_second_right(tally: Tally) -> tuple[Floats, Floats]:
    """Return the cases that the other rater got right and the sample's did not, and all cases."""
    counts = _count_discordance(tally)
    return counts[[_ONLY_SECOND_RIGHT]], counts.sum(axis=0, keepdims=True)
